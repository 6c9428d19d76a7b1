"""What the code of a routine's steps calls."""

from __future__ import annotations

import functools
import types
from collections.abc import Callable

from exactprob.explore.simulation.frames import (
    FEWEST_TRIALS,
    Closure,
)
from exactprob.explore.simulation.program.routines import Routines
from exactprob.explore.simulation.program.steps import Value
from exactprob.explore.simulation.values.cards import revealed
from exactprob.explore.simulation.values.contents import whole
from exactprob.explore.simulation.values.paths import need, refuse
from exactprob.explore.simulation.values.standins import (
    Ignored,
    Scalar,
    attempt,
    is_a,
)
from exactprob.explore.simulation.world import World

_CONVERSIONS: dict[int, Callable[[object], str]] = {ord("s"): str, ord("r"): repr, ord("a"): ascii}


class Helpers:
    """What the code of the steps calls."""

    make_slice = slice
    revealed = staticmethod(revealed)
    whole = staticmethod(whole)
    is_a = staticmethod(is_a)

    def __init__(self, world: World) -> None:
        self._world, self.routines = world, Routines(self)

    @staticmethod
    def pack(function: Value, /, *arguments: Value, **named: Value) -> Value:
        return function, arguments, named

    def closure(self, number: int, *parts: Value) -> Closure:
        return Closure(self.routines.inner[number], *parts)

    @staticmethod
    def is_same(first: Value, second: Value) -> bool:
        first, second = revealed(first), revealed(second)
        for one, other in ((first, second), (second, first)):
            if is_a(one, Scalar) and (other is not None or is_a(one, Ignored)):
                one._unanswered()
        is_copied = type(first) in (tuple, frozenset, float) or (type(first) is int and first > 256)
        if is_copied and type(second) is type(first) and first == second:
            refuse("`is` compares two equal values, which may or may not be one object; use ==")
        return first is second

    @staticmethod
    def formatted(value: Value, conversion: int, spec: Value) -> Value:
        def text() -> str:
            return format(_CONVERSIONS[conversion](value) if conversion > 0 else value, str(spec))

        return attempt(text)

    @staticmethod
    def interpolated(template: str, values: Value) -> Value:
        return attempt(lambda: template % whole(values))

    @staticmethod
    def rounds(low: Value, high: Value, more: int) -> range | None:
        """Those of a loop that counts, if they are known and many."""
        is_long = type(low) is int and type(high) is int and high - low >= FEWEST_TRIALS
        return range(high - low + more) if is_long else None

    @staticmethod
    def require_equal(bound: Value, at_first: Value) -> None:
        if bound != at_first:
            refuse("a helper changes the bound of this loop; keep the bound in a local variable")

    def imported(self, value: Value) -> Value:
        is_code = is_a(value, (type, types.FunctionType, types.ModuleType))
        world = self._world
        if is_code and world.snapshot.is_users(value) and id(value) not in world.constants:
            need(functools.partial(world.include, value))
        return value
