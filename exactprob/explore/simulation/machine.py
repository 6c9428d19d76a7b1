"""Run a program's steps from one state to the next."""

from __future__ import annotations

import ast
import functools
import operator
import random
import types
from collections.abc import Sequence
from typing import cast

import numpy as np

from exactprob import limits
from exactprob.errors import ExactProbError, InputError, LimitError, brief
from exactprob.explore.simulation.calling import Calls, Crash
from exactprob.explore.simulation.frames import (
    ADDED,
    FEWEST_TRIALS,
    FINISHED,
    INSTEAD,
    Frame,
    Repeat,
)
from exactprob.explore.simulation.program.steps import Kind, Step, Value
from exactprob.explore.simulation.values.cards import revealed
from exactprob.explore.simulation.values.columns import Column
from exactprob.explore.simulation.values.contents import stand_ins
from exactprob.explore.simulation.values.paths import interrupt, need, refuse
from exactprob.explore.simulation.values.places import Place
from exactprob.explore.simulation.values.sets import note_order_seen
from exactprob.explore.simulation.values.standins import (
    Unknown,
    attempt,
    is_a,
)
from exactprob.explore.simulation.values.tallies import Tally
from exactprob.explore.simulation.world import World

_DEEPEST_STACK, _MOST_DRAWS_IN_A_STEP = 1_000, 400
_MOST_ROUNDS = 24
_DO, _UNLESS = Kind.DO, Kind.UNLESS
_EXHAUSTED = object()


class NewStop(BaseException):
    """A step was found to draw, so there has to be a state before it."""


class Machine(Calls):
    """A stretch begins with the one step that may draw, and ends before the next such `stop`."""

    def __init__(self, world: World, root: Place) -> None:
        super().__init__(world, root)
        self.stops: set[Step] = set()
        self.result: Value = None
        self.taken, self.most_steps = 0, 0
        # For a stretch that begins at the head of a loop of trials: whether to run one more.
        self.enters = False
        self.inexact_in_helpers: dict[str, float] = {}
        # While it is set, each draw goes one way at random.
        self.wandering: random.Random | None = None
        self._outer: Step | None = None
        self._is_first = self._must_stop = False

    def begin(self, stack: Sequence[Frame]) -> None:
        self.stack, self.depth, self.factors = list(stack), 0, {}
        self.taken = self._native_depth = self._remembering = self._rounds = 0
        self._starts = {frame: frame.position for frame in stack}
        self.interruption, self._must_stop = None, False

    def before_draw(self) -> None:
        if self._remembering:
            refuse("a cached function draws, so its first result would stand; remove the cache")
        if not self._is_first:
            assert self._outer is not None
            self.stops.add(self._outer)
            interrupt(NewStop())

    def option(self, count: int) -> int:
        self.before_draw()
        if self.depth == len(self.trail):
            if count > self.most_steps // 16:
                cause = limits.refusal(
                    "reading", f"one draw with {limits.count_text(count)} outcomes"
                )
                interrupt(Crash(LimitError(f"{self.where()}: {cause}")))
            if self.depth > _MOST_DRAWS_IN_A_STEP:
                refuse(
                    "code that runs natively draws again and again. It has no source, or is a "
                    "property or an operator; make it an ordinary function in a file or a cell"
                )
            self.trail.append([self.wandering.randrange(count) if self.wandering else 0, count])
        self.depth += 1
        return self.trail[self.depth - 1][0]

    def stop_soon(self) -> bool:
        self._must_stop = not self._native_depth
        return self._must_stop

    def run(self, base: int = 0) -> None:
        """Until a stop; or for a call from native code, until the stack is back at its base."""
        stack, stops = self.stack, self.stops
        while len(stack) > base:
            frame = stack[-1]
            step = frame.routine.steps[frame.position]
            if not base:
                if self.taken and (step in stops or self._must_stop):
                    break
                self._outer, self._is_first = step, not self.taken
            self.taken += 1
            kind = step.kind
            try:
                if kind is _DO:
                    step.run(frame.variables)
                    frame.position += 1
                elif kind is _UNLESS:
                    holds = step.run(frame.variables)
                    frame.position = frame.position + 1 if holds else step.label.position
                else:
                    _HANDLERS[kind._name_](self, frame, step, base)
            except Exception as error:
                self._unwind(error, step, base)
        if self.interruption is not None:
            raise self.interruption

    def _jump(self, frame: Frame, step: Step, _: int) -> None:
        if step.label.position <= frame.position:
            self._require_patience()
            # Paths that go round their draw's loop for long may meet, given states to meet in.
            if step.label.position <= self._starts.get(frame, -1) <= frame.position:
                self._rounds += 1
                if (
                    self._rounds > _MOST_ROUNDS
                    and not self._native_depth
                    and step not in self.stops
                ):
                    self.stops.add(step)
                    interrupt(NewStop())
        frame.position = step.label.position

    def _require_patience(self) -> None:
        if self.taken > self.most_steps:
            cause = limits.refusal("reading", "following it")
            text = f"{self.where()}: this loop goes on without drawing, and may never end; {cause}"
            interrupt(Crash(LimitError(text)))

    def _iterate(self, frame: Frame, step: Step, _: int) -> None:
        """A loop over a range keeps just the part of it that is left."""
        items = revealed(step.run(frame.variables))
        note_order_seen(items)
        may_end = step.runs_to_its_end or frame.routine.is_generator
        if type(items) is Column:
            items = self.resolve(*items._rows())
        elif type(items) is not range:
            items = iter(items)
        elif may_end and len(items[:FEWEST_TRIALS]) == FEWEST_TRIALS:
            site = self.site()
            if site and site.is_lazy and "trials" not in site.off:
                items = Repeat(site, (items[-1] - items[0]) // items.step + 1)
        self._deliver(frame, step, items)

    def _next(self, frame: Frame, step: Step, _: int) -> None:
        iterator = step.run(frame.variables)
        if type(iterator) is range:
            item = iterator[0] if iterator else _EXHAUSTED
            frame.variables[cast(ast.Name, step.node).id] = iterator[1:]
        elif type(iterator) is Repeat:
            if self._native_depth:
                need(iterator.loop.draw_at_once)
            self.before_draw()
            frame.variables[cast(ast.Name, step.node).id] = iterator._replace(has_begun=True)
            item = Unknown(iterator.loop.draw_at_once) if self.enters else _EXHAUSTED
        elif type(iterator) is Frame and iterator.position != FINISHED:
            self._push(iterator)
            return
        else:
            item = _EXHAUSTED if type(iterator) is Frame else revealed(next(iterator, _EXHAUSTED))
        self._deliver(frame, step, item)

    def _deliver(self, frame: Frame, step: Step, value: Value) -> None:
        frame.is_waiting = False
        if value is _EXHAUSTED:
            frame.position = step.label.position
        else:
            frame.variables[step.target] = value
            frame.position += 1

    def _leave(self, frame: Frame, step: Step, base: int) -> None:
        """A return or a yield."""
        value, variables = step.run(frame.variables), frame.variables
        if INSTEAD in variables:
            value = variables[INSTEAD]
        if ADDED in variables:
            value = value + variables[ADDED]
        if step.kind is Kind.YIELD:
            frame.position += 1
        elif frame.routine.is_generator:
            frame.position, value = FINISHED, _EXHAUSTED
        self.stack.pop()
        if len(self.stack) == base:
            self.result = value
        else:
            caller = self.stack[-1]
            self._deliver(caller, caller.routine.steps[caller.position], value)

    def _push(self, frame: Frame) -> None:
        if len(self.stack) >= _DEEPEST_STACK:
            interrupt(Crash(LimitError(f"{self.where()}: {_ENDLESS_RECURSION}")))
        self._require_patience()
        self.stack[-1].is_waiting = True
        self.stack.append(frame)

    def _call(self, frame: Frame, step: Step, _: int) -> None:
        found = self.resolve(*step.run(frame.variables))
        self.taken += 1  # A call takes longer than other steps.
        if type(found) is not Frame or found.routine.is_generator:
            self._deliver(frame, step, found)
        elif step.tail is None or not self._take_over(frame, step, found):
            self._push(found)

    def _take_over(self, caller: Frame, step: Step, callee: Frame) -> bool:
        """A recursive call that is only added to, or whose result is dropped, needs no caller.

        So recursion that may go on for ever is a loop. Whole numbers add up in any order.
        """
        assert step.tail is not None
        if not any(frame.routine is callee.routine for frame in self.stack):
            return False
        old, new = caller.variables, callee.variables
        added = [*step.tail.added(old), *([old[ADDED]] if ADDED in old else [])]
        if not all(type(x) in (int, bool, Tally, Unknown) or is_a(x, np.integer) for x in added):
            return False
        if INSTEAD in old:
            new[INSTEAD], added = old[INSTEAD], [old[ADDED]] if ADDED in old else []
        elif step.tail.constant is not None:
            new[INSTEAD] = step.tail.constant.value
        if added:
            new[ADDED] = attempt(functools.reduce, operator.add, added)
        self._require_patience()
        self.stack[-1] = callee
        return True

    def call_from_native_code(
        self, function: Value, arguments: tuple[Value, ...], named: dict[str, Value]
    ) -> Value:
        """No state can lie inside such a call, so its draws are listed by running it again."""
        self._native_depth += 1
        caller, base = self.stack[-1], len(self.stack)
        try:
            is_next = type(function) is Frame
            found = function if is_next else self.resolve(function, arguments, named)
            if type(found) is not Frame or (found.routine.is_generator and not is_next):
                return found
            self.result = _EXHAUSTED
            if found.position != FINISHED:
                self._push(found)
                self.run(base)
            if self.result is _EXHAUSTED:
                raise StopIteration
            return self.result
        finally:
            self._native_depth -= 1
            caller.is_waiting = False

    def _unwind(self, error: Exception, step: Step, base: int) -> None:
        if self.interruption is not None:
            raise self.interruption
        place = self.where()
        if isinstance(error, (ExactProbError, RecursionError, MemoryError)):
            interrupt(Crash(_located(error, place)))
        if (
            isinstance(error, (TypeError, AttributeError, ValueError))
            and step.kind is not Kind.JUMP
        ):
            self._suspect_stand_ins(step)
        while len(self.stack) > base:
            frame = self.stack[-1]
            handler = frame.routine.steps[frame.position].handler
            if handler is not None:
                frame.variables[handler.variable] = error.with_traceback(None)
                frame.position, frame.is_waiting = handler.label.position, False
                return
            self.stack.pop().position = FINISHED
        if base:
            raise error
        interrupt(Crash(_located(error, place)))

    def _suspect_stand_ins(self, step: Step) -> None:
        """Native code may have refused a stand-in for its type, where the value would do."""
        variables = self.stack[-1].variables
        if not isinstance(step.node, ast.Raise):
            read = [variables[name] for name in step.reads if name in variables]
            read += [x.cell_contents for x in read if type(x) is types.CellType and x != _EMPTY]
            for _, stand_in in stand_ins(read):
                stand_in._unanswered()


def _located(error: Exception, place: str) -> ExactProbError:
    if isinstance(error, ExactProbError):
        return type(error)(f"{place}: {error}")
    if isinstance(error, (RecursionError, MemoryError)):
        return LimitError(f"{place}: the simulation ran into a {type(error).__name__}")
    failure = InputError(f"{place}: with a chance above 0, the simulation raises {brief(error)}")
    failure.__cause__ = error
    return failure


_EMPTY = types.CellType()
_ENDLESS_RECURSION = (
    "the recursion gets ever deeper, and each call still has work to do; write it as a loop"
)
_HANDLERS = {
    Kind.JUMP.name: Machine._jump,
    Kind.CALL.name: Machine._call,
    Kind.ITERATE.name: Machine._iterate,
    Kind.NEXT.name: Machine._next,
    Kind.YIELD.name: Machine._leave,
    Kind.RETURN.name: Machine._leave,
}
