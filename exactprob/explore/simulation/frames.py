"""The calls in progress, and the functions and loops that a running program makes."""

from __future__ import annotations

import functools
import types
from dataclasses import dataclass
from typing import NamedTuple, cast

from exactprob.explore.simulation import prelude
from exactprob.explore.simulation.program.steps import Kind, Routine, Step, Value, Variables
from exactprob.explore.simulation.values.paths import current, refuse
from exactprob.explore.simulation.values.places import Place

# Variables of a frame that has taken over from its callers: see `Machine._take_over`.
ADDED, INSTEAD = ".added", ".instead"
FINISHED = -1
# A shorter loop is unrolled, which keeps its whole distribution.
FEWEST_TRIALS = 16
UNSET = object()


@dataclass(eq=False)
class Layout:
    """A frame apart from its values: where it stands, and its variables that may still be read."""

    routine: Routine
    scope: Place
    position: int
    is_waiting: bool
    live: tuple[tuple[str, Place], ...]
    idle_cells: tuple[str, ...]


class Frame:
    """A call in progress. That of a generator function is also the generator."""

    __slots__ = ("is_waiting", "position", "routine", "scope", "variables")

    def __init__(
        self,
        routine: Routine,
        scope: Place,
        variables: Variables,
        position: int = 0,
        is_waiting: bool = False,
    ) -> None:
        self.routine, self.scope, self.variables = routine, scope, variables
        self.position, self.is_waiting = position, is_waiting

    @property
    def step(self) -> Step:
        return self.routine.steps[self.position]

    def layout(self) -> Layout:
        key = self.position, self.is_waiting, ADDED in self.variables, INSTEAD in self.variables
        found = self.scope.layouts.get(key)
        if found is None:
            found = self.scope.layouts[key] = self._new_layout()
        return cast(Layout, found)

    def _new_layout(self) -> Layout:
        routine, scope, step = self.routine, self.scope, self.step
        names = step.live_while_waiting if self.is_waiting else step.live
        names += tuple(name for name in (ADDED, INSTEAD) if name in self.variables)
        idle = tuple(name for name in routine.cells + routine.free if name not in names)
        if self.position == FINISHED:
            names = idle = ()
        for name in prelude.PASSED_ON if routine.file == prelude.__file__ else ():
            scope.keep_whole(name)
        # An object's place is where it is first met, and a variable names it better.
        ordered = sorted(names, key=lambda name: name.startswith("."))
        live = tuple((name, scope.child(name, self._title(name))) for name in ordered)
        return Layout(routine, scope, self.position, self.is_waiting, live, idle)

    def _title(self, name: str) -> str:
        """For messages. Without one, a variable goes by the name of its frame."""
        if self.routine.file == prelude.__file__:
            return ""
        loops = (x for x in self.routine.steps if x.target == name and x.kind is Kind.ITERATE)
        return next((f"the loop of line {x.line}" for x in loops), "" if name[0] == "." else name)

    def __iter__(self) -> Frame:
        return self

    def __next__(self) -> Value:
        assert current.caller is not None
        return current.caller(self, (), {})

    def send(self, *_: Value) -> None:
        refuse("a generator's send, throw and close are not read; loop over it, or call next()")

    throw = close = send


class Closure:
    """An inner function, which native code can call too."""

    __slots__ = ("_bind", "cells", "defaults", "named_defaults", "routine")

    def __init__(
        self,
        routine: Routine,
        cells: tuple[types.CellType, ...],
        defaults: tuple[Value, ...] | None,
        named_defaults: dict[str, Value] | None,
    ) -> None:
        self.routine, self.cells = routine, cells
        self.defaults, self.named_defaults = defaults or None, named_defaults or None
        self._bind: types.FunctionType | None = None

    def __call__(self, /, *arguments: Value, **named: Value) -> Value:
        assert current.caller is not None
        return current.caller(self, arguments, named)

    def frame(self, scope: Place, arguments: tuple[Value, ...], named: dict[str, Value]) -> Frame:
        routine = self.routine
        if self._bind is None:
            self._bind = types.FunctionType(routine.binder, {}, routine.name, self.defaults)
            self._bind.__kwdefaults__, self._bind.__qualname__ = self.named_defaults, routine.name
        variables = Variables(self._bind(*arguments, **named))
        for name in routine.cells:
            variables[name] = types.CellType(*([variables[name]] if name in variables else []))
        if self.cells:
            variables.update(zip(routine.free, self.cells, strict=True))
        return Frame(routine, scope, variables)


class Unstarted:
    """In place of a generator from outside that has not run yet: its function and arguments."""

    def __init__(self, function: Value, arguments: dict[str, Value]) -> None:
        self.function, self.arguments = function, arguments
        self.generator: Value = None

    def __iter__(self) -> Value:
        if self.generator is None:
            make = functools.partial(self.function, **self.arguments)
            self.generator = (
                current.caller(make, (), {}) if current.path and current.caller else make()
            )
        return self.generator

    def __next__(self) -> Value:
        return next(iter(self))


class Constant:
    """The base of our own frozen dataclasses, which a state holds as they are."""


class Repeat(NamedTuple):
    """The iterator of a loop that is taken for `count` independent trials. It has no position."""

    loop: Place
    times: int
    has_begun: bool = False


class Instead(NamedTuple):
    """A call of a library's function that is to be read as this other call."""

    function: Value
    arguments: tuple[Value, ...]
    named: dict[str, Value]


def instead(function: Value, /, *arguments: Value, **named: Value) -> Instead:
    return Instead(function, arguments, named)
