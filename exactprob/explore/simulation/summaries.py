"""A helper that only draws and returns is read once for each list of arguments.

It gets plain values and changes nothing outside, so each call is one independent draw from the
distribution of its result.
"""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Hashable, Sequence
from typing import NamedTuple, TypeAlias, cast

from exactprob.errors import ExactProbError
from exactprob.explore.simulation.calling import NOT_SUMMARISED
from exactprob.explore.simulation.graphs import START, StateGraph
from exactprob.explore.simulation.machine import NewStop
from exactprob.explore.simulation.program.steps import Kind, Routine, Value
from exactprob.explore.simulation.reading import Reading
from exactprob.explore.simulation.thawing import Frozen, Thawer
from exactprob.explore.simulation.values.histories import shape_of
from exactprob.explore.simulation.values.paths import TooCoarse, interrupt, owner_of
from exactprob.explore.simulation.values.places import Place
from exactprob.explore.simulation.values.uniforms import Symbol
from exactprob.formulas.reading import Quantity

# The chance of each final state. The solvers lie above this package, so it is handed in.
Outcomes: TypeAlias = Callable[[StateGraph], dict[int, Quantity]]

_MOST_SUMMARIES, _MOST_FAILURES, _DEEPEST = 200, 6, 4


class _Summary(NamedTuple):
    chances: list[Quantity]
    results: list[Frozen]


class _Helper:
    """The reading of one function, and its summaries by the arguments."""

    def __init__(self, reading: Reading) -> None:
        self.reading = reading
        self.known: dict[Hashable, _Summary | None] = {}
        self.failures = 0


class Summaries:
    def __init__(
        self, reading: Reading, outcomes: Outcomes, callers: tuple[Value, ...] = ()
    ) -> None:
        self._reading, self._outcomes, self._callers = reading, outcomes, callers
        self._helpers: dict[Value, _Helper] = {}
        self._copies = reading.world.values
        if "helpers" not in reading.root.off and len(callers) < _DEEPEST:
            reading.machine.summarise = self._result
            reading.on_refinement = self._forget

    def _forget(self, place: Place | None) -> None:
        """A result's stand-ins have their places in the helper's own reading."""
        for function, helper in list(self._helpers.items()):
            if self._copies is not self._reading.world.values:
                del self._helpers[function]
            elif place is not None and place.root is not self._reading.root:
                if helper.reading.on_refinement is not None:
                    helper.reading.on_refinement(place)
                helper.known = {key: None for key, found in helper.known.items() if found is None}
        self._copies = self._reading.world.values

    def _result(
        self, function: Value, arguments: Sequence[Value], named: dict[str, Value]
    ) -> Value:
        helper, reading = self._helpers.get(function), self._reading
        if helper is not None and helper.failures >= _MOST_FAILURES:
            return NOT_SUMMARISED
        shapes = list(map(self._key, (*arguments, *named.values())))
        if reading.world.moving or None in shapes or function in self._callers:
            return NOT_SUMMARISED
        if not self._may_recur() or reading.machine.is_catching():
            return NOT_SUMMARISED
        if helper is None:
            helper = self._helpers[function] = self._new_helper(function)
        key = *shapes, *named
        if key not in helper.known and len(helper.known) < _MOST_SUMMARIES:
            helper.known[key] = self._summary(helper, function, arguments, named)
            if helper.known[key] is not None:
                interrupt(NewStop())  # The ways from this state are listed anew.
        if (summary := helper.known.get(key)) is None:
            return NOT_SUMMARISED
        taken = reading.machine.option(len(summary.chances))
        reading.machine.factors[object()] = summary.chances[taken]
        return Thawer(reading.world.constants).thaw(summary.results[taken])[0]

    def _key(self, argument: Value) -> Hashable:
        if type(argument) is Symbol:
            return argument._function
        if argument is None or id(argument) in self._reading.world.constants:
            return id(argument)
        return (shape, argument) if (shape := shape_of(argument)) else None

    def _may_recur(self) -> bool:
        """A call that is made once gains nothing."""
        frames = self._reading.machine.stack
        return any(x.position in _inside_loops(x.routine) for x in frames[1:]) or (
            len(frames) > 1 and bool(self._callers)
        )

    def _new_helper(self, function: Value) -> _Helper:
        outer = self._reading
        inner = Reading(outer.world, Place("", outer.root.off), "frozen", 0)
        inner.machine.helpers = outer.machine.helpers
        Summaries(inner, self._outcomes, (*self._callers, function))
        return _Helper(inner)

    def _summary(
        self, helper: _Helper, function: Value, arguments: Sequence[Value], named: dict[str, Value]
    ) -> _Summary | None:
        outer, inner = self._reading, helper.reading
        inner.effort, inner.budget = 0, (outer.budget - outer.effort) * 4 // 5
        try:
            graph, _ = inner.read(
                lambda: ((), function, arguments, (*named.items(),)), self._unchanged
            )
        except ExactProbError:
            helper.failures = _MOST_FAILURES
            return None
        except _Disturbed as signal:
            interrupt(TooCoarse(signal.refinement))
        finally:
            outer.effort += inner.effort
        # A single draw gains nothing, and could no longer be put off.
        is_worth_it = 2 * len(graph.results) + 4 < sum(map(len, graph.rows))
        if not is_worth_it or graph.trapped(graph.rows[START]):
            helper.failures += 1
            return None
        outer.machine.inexact_in_helpers |= inner.machine.inexact | inner.machine.inexact_in_helpers
        chances = self._outcomes(graph)
        return _Summary([*chances.values()], [cast(Frozen, graph.results[x]) for x in chances])

    @contextlib.contextmanager
    def _unchanged(self) -> Value:
        """The world stays installed. If it has to change, the outer reading starts again."""
        world = self._reading.world
        try:
            yield
        except TooCoarse as signal:
            if not world.is_unchanged() or owner_of(signal.refinement) is world:
                raise _Disturbed(signal.refinement) from None
            raise


class _Disturbed(BaseException):
    def __init__(self, refinement: Callable[[], None]) -> None:
        self.refinement = refinement


@functools.lru_cache(maxsize=256)
def _inside_loops(routine: Routine) -> frozenset[int]:
    jumps = ((x.label.position, i) for i, x in enumerate(routine.steps) if x.kind is Kind.JUMP)
    return frozenset(position for first, last in jumps for position in range(first, last))
