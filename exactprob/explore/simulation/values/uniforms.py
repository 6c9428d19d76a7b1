"""Symbols, and the continuous draw that is only compared with numbers."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable

from flint import fmpq

from exactprob import limits
from exactprob.explore.simulation.program.steps import Value
from exactprob.explore.simulation.values.chances import (
    ONE,
    OPPOSITE,
    RELATIONS,
    ZERO,
    Operation,
    Relation,
    combined,
    indicator,
)
from exactprob.explore.simulation.values.paths import Refinement, path, refusal
from exactprob.explore.simulation.values.standins import NUMBERS, Scalar, StandIn, define, is_a
from exactprob.explore.simulation.values.tallies import define_comparisons
from exactprob.formulas.conditions import where
from exactprob.formulas.piecewise import Outcomes, Piecewise, bind
from exactprob.formulas.reading import Quantity, as_function

_OPERATIONS: dict[str, Operation] = {"add": "+", "sub": "-", "mul": "*", "truediv": "/"}


def quantity(value: Value) -> Quantity | None:
    """None for what is no number."""
    if type(value) is Symbol:
        return value._function
    if is_a(value, StandIn) and type(value) is not Uniform:
        value._unanswered()
    return path().exactly(value) if type(value) in NUMBERS else None


def as_value(given: Quantity) -> Value:
    return Symbol(given) if isinstance(given, Piecewise) else int(given.p) / int(given.q)


class Symbol(Scalar):
    """A formula in the symbols. Its arithmetic is exact."""

    __slots__ = ("_function",)
    _blame = 0

    def __init__(self, function: Piecewise) -> None:
        self._function = function

    def _refinement(self) -> Refinement:
        return refusal(
            "a symbol can be added, multiplied, divided, compared and used as a chance, and "
            "nothing else; give it a value"
        )

    def _combined(self, operation: Operation, other: Value, is_second: bool) -> Value:
        if type(other) is Uniform:
            return NotImplemented
        if (given := quantity(other)) is None:
            self._unanswered()
        first, second = (given, self._function) if is_second else (self._function, given)
        return as_value(combined(first, operation, second))

    def __neg__(self) -> Value:
        return self._combined("*", -1, False)

    def __pow__(self, exponent: Value) -> Value:
        if type(exponent) is not int or not 0 <= exponent <= limits.limit("degree"):
            return self._derived(exponent)
        return math.prod([self] * exponent)

    def __bool__(self) -> bool:
        return bool(self._compared("!=", 0))

    def _compared(self, relation: Relation, other: Value) -> Value:
        """Both ways are taken, each with a chance that is 1 where it holds and 0 elsewhere."""
        if type(other) is Uniform:
            return NotImplemented
        if (given := quantity(other)) is None:
            return RELATIONS[relation](0, other)
        gap = combined(self._function, "-", given)
        if isinstance(gap, fmpq):
            return RELATIONS[relation](gap, 0)
        sides = [indicator(gap, wanted)[0] or ZERO for wanted in (OPPOSITE[relation], relation)]
        return bool(path().choose(sides))


def extreme(is_least: bool, first: Value, second: Value) -> Value:
    """The lesser or the greater of two formulas, as one formula in pieces."""
    given = [as_function(x) for x in map(quantity, (first, second)) if x is not None]

    def rule(a: Value, b: Value) -> Outcomes:
        return [
            (where(a - b, "<="), a if is_least else b),
            (where(a - b, ">"), b if is_least else a),
        ]

    return Symbol(bind(given, rule))


class Interval:
    """Where a draw from 0 to 1 lies. Given the comparisons so far it is uniform there."""

    def __init__(self, low: Quantity = ZERO, high: Quantity = ONE) -> None:
        self.low, self.high = low, high
        self._length = combined(high, "-", low)

    def split(self, cuts: list[Quantity]) -> int:
        """Which part the draw lies in, between ascending cuts inside the interval."""
        ends = [self.low, *cuts, self.high]
        lengths = (combined(high, "-", low) for low, high in itertools.pairwise(ends))
        part = path().choose([combined(x, "/", self._length) for x in lengths], key=self)
        self.low, self.high = ends[part], ends[part + 1]
        return part

    def is_below(self, cut: Quantity) -> bool:
        """A formula is taken to lie inside, which becomes a condition of the answer."""
        above, below = combined(cut, "-", self.high), combined(self.low, "-", cut)
        if _is_never_negative(above) or _is_never_negative(below):
            return _is_never_negative(above)
        return self.split([cut]) == 0


def _is_never_negative(gap: Quantity) -> bool:
    if isinstance(gap, fmpq):
        return bool(gap >= 0)
    where_it_holds, holds_mostly = indicator(gap, ">=")
    return holds_mostly and where_it_holds is not None and not path().choose([where_it_holds])


class Uniform(Scalar):
    """`shift + scale * u`, for a real u from 0 to 1."""

    __slots__ = ("_interval", "_scale", "_shift")
    _blame = 0

    def __init__(self, interval: Interval, scale: fmpq = ONE, shift: Quantity = ZERO) -> None:
        self._interval, self._scale, self._shift = interval, scale, shift

    def _refinement(self) -> Refinement:
        return refusal(
            "the value of a continuous draw matters here, so the game has no finite set of "
            "states. Such a draw can be scaled, compared with a number, and floored; draw whole "
            "numbers instead, as with randint"
        )

    def _combined(self, operation: Operation, other: Value, is_second: bool) -> Value:
        is_constant = type(other) in NUMBERS or (type(other) is Symbol and operation in "+-")
        if not is_constant or (operation == "/" and (is_second or not other)):
            return self._derived(other)
        given = quantity(other)
        assert given is not None
        if operation == "-" and is_second:
            return Uniform(self._interval, -self._scale, combined(given, "-", self._shift))
        scale = self._scale if operation in "+-" else combined(self._scale, operation, given)
        shift = combined(self._shift, operation, given)
        assert isinstance(scale, fmpq)
        return Uniform(self._interval, scale, shift) if scale else as_value(shift)

    def __neg__(self) -> Value:
        return self._combined("*", -1, False)

    def _compared(self, relation: Relation, other: Value) -> Value:
        if other is self:
            return RELATIONS[relation](0, 0)
        if type(other) is float and math.isinf(other):
            return RELATIONS[relation](0, other)
        if (given := quantity(other)) is None:
            self._unanswered()
        if relation in ("=", "!="):
            return relation == "!="
        cut = combined(combined(given, "-", self._shift), "/", self._scale)
        is_less = self._interval.is_below(cut) == (self._scale > 0)
        return is_less == (relation in ("<", "<="))

    def __bool__(self) -> bool:
        return True

    def __floor__(self) -> int:
        low, high, shift = self._interval.low, self._interval.high, self._shift
        if not (isinstance(low, fmpq) and isinstance(high, fmpq) and isinstance(shift, fmpq)):
            self._unanswered()
        least, most = sorted((shift + self._scale * low, shift + self._scale * high))
        limits.require("states", limits.size(int((most - least).ceil())), "one draw")
        wholes = range(int(least.floor()) + 1, int(most.ceil()))
        self._interval.split([*sorted((whole - shift) / self._scale for whole in wholes)])
        middle = combined(combined(self._interval.low, "+", self._interval.high), "/", fmpq(2))
        assert isinstance(middle, fmpq)
        return int((shift + self._scale * middle).floor())

    def __ceil__(self) -> int:
        return self.__floor__() + 1

    def __int__(self) -> int:
        whole = self.__floor__()
        return whole + (whole < 0)

    __trunc__ = __int__

    def __round__(self, places: Value = None) -> Value:
        if places is None:
            return math.floor(self._combined("+", 0.5, False))
        return round(self._combined("*", 10**places, False)) / 10**places

    def __floordiv__(self, other: Value) -> Value:
        if type(other) not in NUMBERS or not other:
            return self._derived(other)
        return float(math.floor(self._combined("/", other, False)))


def _arithmetic(operation: Operation, is_second: bool) -> Callable[..., Value]:
    return lambda self, other: self._combined(operation, other, is_second)


for _kind in (Symbol, Uniform):
    define_comparisons(_kind)
    for _name, _operation in _OPERATIONS.items():
        define(_kind, _name, _arithmetic(_operation, False))
        define(_kind, f"r{_name}", _arithmetic(_operation, True))
