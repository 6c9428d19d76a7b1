"""Exact arithmetic on chances, which are numbers or formulas."""

from __future__ import annotations

import functools
import itertools
import operator
from collections.abc import Callable
from typing import Literal, TypeAlias

from flint import fmpq

from exactprob.formulas import calculus
from exactprob.formulas.conditions import both, restrict, where
from exactprob.formulas.piecewise import Outcomes, Piecewise, Value, bind
from exactprob.formulas.reading import Quantity, as_function

Relation: TypeAlias = Literal["<", "<=", "=", "!=", ">=", ">"]
Operation: TypeAlias = Literal["+", "-", "*", "/"]

ONE, ZERO = fmpq(1), fmpq(0)
RELATIONS: dict[Relation, Callable[..., bool]] = {
    "<": operator.lt,
    "<=": operator.le,
    "=": operator.eq,
    "!=": operator.ne,
    ">=": operator.ge,
    ">": operator.gt,
}
OPPOSITE: dict[Relation, Relation] = {
    "<": ">=",
    "<=": ">",
    "=": "!=",
    "!=": "=",
    ">=": "<",
    ">": "<=",
}
_ON_NUMBERS = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}
_ON_FORMULAS = {
    "+": calculus.add,
    "-": calculus.subtract,
    "*": calculus.multiply,
    "/": calculus.divide,
}
# Odd values from 0 to 1, at which no comparison in a program is likely to turn.
_SAMPLES = tuple(fmpq(n, 100_003) for n in (7, 9_001, 31_013, 47_017, 68_023, 90_007, 99_991))


def combined(first: Quantity, operation: Operation, second: Quantity) -> Quantity:
    if type(first) is fmpq and type(second) is fmpq:
        result: fmpq = _ON_NUMBERS[operation](first, second)
        return result
    return _combined(first, operation, second)


@functools.lru_cache(maxsize=4096)
def _combined(first: Quantity, operation: Operation, second: Quantity) -> Quantity:
    function = _ON_FORMULAS[operation](as_function(first), as_function(second))
    value = function.sole_value()
    return value if isinstance(value, fmpq) and not function.cases[0].guard else function


@functools.lru_cache(maxsize=4096)
def as_chance(function: Piecewise) -> Piecewise:
    """The formula where it lies from 0 to 1. Sums and products keep that condition."""

    def rule(x: Value) -> Outcomes:
        return [] if isinstance(x, float) else [(both(where(x, ">="), where(x, "<=", 1)), x)]

    return bind([function], rule)


@functools.lru_cache(maxsize=4096)
def indicator(gap: Piecewise, relation: Relation) -> tuple[Piecewise | None, bool]:
    """1 where the gap has this relation to 0, and 0 elsewhere; and whether it mostly holds.

    A side that no sample lies on, such as p < 0 or p = 1/2, is left without a value. So a program
    that checks its arguments gives a formula under those conditions. None if it mostly fails.
    """

    def samples_meet(wanted: Relation) -> bool:
        points = itertools.islice(itertools.product(_SAMPLES, repeat=len(gap.symbols)), 400)
        guards = [
            both(guard, where(x, wanted)) for guard, x in gap.cases if not isinstance(x, float)
        ]
        return any(
            restrict(guard, dict(zip(gap.symbols, point, strict=True))) is not None
            for point in points
            for guard in guards
            if guard is not None
        )

    may_fail = samples_meet(OPPOSITE[relation])

    def rule(x: Value) -> Outcomes:
        assert not isinstance(x, float)
        fails = [(where(x, OPPOSITE[relation]), ZERO)] if may_fail else []
        return [(where(x, relation), ONE), *fails]

    return bind([gap], rule) if samples_meet(relation) else None, not may_fail
