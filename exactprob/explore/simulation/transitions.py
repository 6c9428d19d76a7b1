"""The ways from one frozen state to the next."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from typing import Literal, NamedTuple, TypeAlias

from exactprob.explore.simulation import prelude, results
from exactprob.explore.simulation.frames import Repeat
from exactprob.explore.simulation.freezing import Freezer
from exactprob.explore.simulation.graphs import Accumulated
from exactprob.explore.simulation.machine import Machine, NewStop
from exactprob.explore.simulation.program.steps import Kind, Value
from exactprob.explore.simulation.thawing import Frozen, Thawer
from exactprob.explore.simulation.values.chances import ONE
from exactprob.explore.simulation.values.contents import stand_ins
from exactprob.explore.simulation.values.histories import shape_of
from exactprob.explore.simulation.values.paths import Refinement, TooCoarse
from exactprob.explore.simulation.values.places import WHOLE, Place
from exactprob.explore.simulation.values.tallies import Form, Share, Tally, form_of
from exactprob.explore.simulation.world import World
from exactprob.formulas.reading import Quantity

# What the result is wanted as: a "number", any plain "value", the next "state" of a chain, or
# "frozen" for the caller of a helper. Only the first two may leave a number to rewards.
Wanted: TypeAlias = Literal["number", "value", "state", "frozen"]

# A transition takes about as long as this many steps, apart from its own steps and its values.
_TRANSITION = 14


class Final(NamedTuple):
    """`shape` keeps apart results that are equal, as 1 and 1.0, where the program goes on."""

    result: Hashable
    shape: Hashable = None


class Transition(NamedTuple):
    chance: Quantity
    target: Frozen | Final
    forms: tuple[Form, ...]


class OverBudget(BaseException):
    pass


class Transitions:
    """`effort` counts the steps that were run and the values that were copied, up to `budget`."""

    def __init__(self, world: World, root: Place, wanted: Wanted, budget: int) -> None:
        self.world, self.root, self.wanted = world, root, wanted
        self.machine = Machine(world, root)
        self.effort, self.budget = 0, budget
        # What a moving root holds at the start.
        self.at_start: Callable[[int], Value] = lambda root: self.world.values[root]
        # For the counters that were found in frozen results.
        self.counters: set[Refinement] = set()

    def first(self, arguments: tuple[Value, ...]) -> Transition:
        """To the start of `prelude.outcome`."""
        self.machine.begin([])
        self.machine.begin([self.machine.resolve(prelude.outcome, arguments, {})])
        for root in self.world.named:
            self.world.roots[root].set(self.at_start(root))
        return Transition(ONE, *self._frozen())

    def after(self, state: Frozen, enters: bool = False) -> list[Transition]:
        """All of them; or while the machine wanders, one."""
        machine, found = self.machine, list[Transition]()
        machine.trail = []
        while True:
            try:
                found.append(self._one_way(state, enters))
            except NewStop:
                machine.trail, found = [], []
                continue
            while machine.trail and machine.trail[-1][0] + 1 == machine.trail[-1][1]:
                machine.trail.pop()
            if not machine.trail or machine.wandering:
                return found
            machine.trail[-1][0] += 1

    def loop_at(self, state: Frozen) -> tuple[Repeat, int] | None:
        """If the state is the head of a loop of trials: that loop, and the depth of its frame."""
        make, layout, *_ = state.tokens[-1]
        if make is Thawer.frame and layout.routine.steps[layout.position].kind is not Kind.NEXT:
            return None
        self._thaw(state)
        frame = self.machine.stack[-1]
        iterator = frame.step.run(frame.variables) if frame.step.kind is Kind.NEXT else None
        return (iterator, len(self.machine.stack)) if type(iterator) is Repeat else None

    def where(self, state: Frozen) -> str:
        self.machine.begin(Thawer(self.world.constants).thaw(state)[len(self.world.named) :])
        return self.machine.where()

    def _one_way(self, state: Frozen, enters: bool) -> Transition:
        machine = self.machine
        machine.enters, machine.most_steps = enters, self.budget
        try:
            self._thaw(state)
            machine.run()
            target, forms = self._frozen() if machine.stack else self._final(machine.result)
        finally:
            self.effort += machine.taken + _TRANSITION + self.world.size
            if not self.world.is_unchanged():
                raise TooCoarse(lambda: None)
        if self.effort > self.budget:
            raise OverBudget
        return Transition(machine.chance(), target, forms)

    def _frozen(self) -> tuple[Frozen, tuple[Form, ...]]:
        freezer, roots = Freezer(self.world, self.root), self.world.roots
        values = [(roots[i].get(), self.root.child(i, roots[i].title)) for i in self.world.named]
        frozen = freezer.freeze(values + [(frame, WHOLE) for frame in self.machine.stack])
        self.effort += freezer.size
        return frozen

    def _thaw(self, state: Frozen) -> None:
        values, named = Thawer(self.world.constants).thaw(state), self.world.named
        for root, value in zip(named, values, strict=False):
            self.world.roots[root].set(value)
        self.machine.begin(values[len(named) :])

    def _final(self, result: Value) -> tuple[Final, tuple[Form, ...]]:
        if self.wanted == "frozen":
            return self._frozen_result(result), ()
        if self.wanted == "state":
            state = results.as_state(result)
            return Final(state, shape_of(state)), ()
        if type(result) is Tally:
            return Final(Accumulated(result._signature(), None)), (form_of(result),)
        if type(result) is Share:
            divided = Accumulated(result._den._signature(), result._refinement())
            return Final(divided), (form_of(result._num), form_of(result._den))
        if result is prelude.REJECTED:
            return Final(result), ()
        if self.wanted == "number":
            results.require_number(result)
        return Final(results.plain(result, self.machine.exactly)), ()

    def _frozen_result(self, result: Value) -> Final:
        """A counter in it is made exact only when the whole graph has shown it to be bounded."""
        for _, part in stand_ins(result):
            if type(part) is Tally and not any(hidden.place.grows for hidden in part._terms):
                part._unanswered()
            if type(part) in (Tally, Share):
                self.counters.add(part._refinement())
                return Final(None)
        return Final(Freezer(self.world, self.root).freeze([(result, WHOLE)])[0])
