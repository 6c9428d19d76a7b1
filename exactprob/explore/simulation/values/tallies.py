"""A number that the state leaves out, while the program only adds to it and scales it.

It is a linear form in hidden numbers. What each step adds to them becomes a reward, so a counter
costs no states. Of a hidden whole number the state may still know that it lies beyond a window, and
its residue: that decides `count > 10` and `turn % 2`.
"""

from __future__ import annotations

import functools
import math
import operator
from fractions import Fraction
from typing import NamedTuple, TypeAlias

import numpy as np

from exactprob.explore.simulation.program.steps import Value
from exactprob.explore.simulation.values.chances import RELATIONS, Relation
from exactprob.explore.simulation.values.paths import Refinement, need, path
from exactprob.explore.simulation.values.places import Place
from exactprob.explore.simulation.values.standins import (
    COMPARISONS,
    INTEGERS,
    Scalar,
    Unknown,
    attempt,
    define,
    is_a,
)

Rational: TypeAlias = int | Fraction
# The kinds of number that a tally may be.
KINDS = frozenset((int, float, Fraction, np.int64, np.float64))


class Hidden(NamedTuple):
    """One of a state's hidden numbers, with what the state knows of it."""

    slot: int
    place: Place
    low: float = -math.inf
    high: float = math.inf
    modulus: int = 1
    residue: int = 0


class Form(NamedTuple):
    """A constant, plus a multiple of the hidden number in each of some slots."""

    terms: tuple[tuple[int, Rational], ...]
    constant: Rational


class Tally(Scalar):
    __slots__ = ("_constant", "_kind", "_terms")

    def __init__(self, terms: dict[Hidden, Rational], constant: Rational, kind: type) -> None:
        self._terms, self._constant, self._kind = terms, constant, kind

    def _refinement(self) -> Refinement:
        return next(iter(self._terms)).place.keep_exact

    def _signature(self) -> frozenset[tuple[Place, Rational]]:
        return frozenset((hidden.place, factor) for hidden, factor in self._terms.items())

    def _plus(self, other: Value, sign: int) -> Value:
        if type(other) is int:
            return Tally(self._terms, self._constant + sign * other, self._kind)
        if not _is_linear(other):
            return self._derived(other)
        kind = _resulting(operator.add, self._kind, kind_of(other))
        if type(other) is not Tally:
            return Tally(self._terms, self._constant + sign * rational(other), kind)
        terms = dict(self._terms)
        for hidden, factor in other._terms.items():
            terms[hidden] = terms.get(hidden, 0) + sign * factor
        terms = {hidden: factor for hidden, factor in terms.items() if factor}
        constant = self._constant + sign * other._constant
        if terms:
            return Tally(terms, constant, kind)
        # The difference of two floats has their rounding errors in it.
        return kind(constant) if kind in INTEGERS else self._derived()

    def _times(self, factor: Rational, kind: type) -> Value:
        if not factor:
            return kind(0)
        terms = {hidden: factor * old for hidden, old in self._terms.items()}
        return Tally(terms, factor * self._constant, kind)

    def __add__(self, other: Value) -> Value:
        return self._grown()._plus(other, 1)

    def __sub__(self, other: Value) -> Value:
        return self._grown()._plus(other, -1)

    def _grown(self) -> Tally:
        for hidden in self._terms:
            hidden.place.grows = True
        return self

    def __rsub__(self, other: Value) -> Value:
        return (-self)._plus(other, 1)

    def __neg__(self) -> Value:
        return self._times(-1, self._kind)

    def __abs__(self) -> Value:
        return attempt(lambda: self if self._compared(">=", 0) else -self)

    def __mul__(self, other: Value) -> Value:
        if type(other) is Tally or not _is_linear(other):
            return self._derived(other)
        return self._times(rational(other), _resulting(operator.mul, self._kind, type(other)))

    __radd__, __rmul__ = __add__, __mul__

    def __truediv__(self, other: Value) -> Value:
        if type(other) is Tally:
            return other.__rtruediv__(self)
        if not _is_linear(other) or not other:
            return self._derived(other)
        kind = _resulting(operator.truediv, self._kind, type(other))
        return self._times(1 / Fraction(rational(other)), kind)

    def __rtruediv__(self, other: Value) -> Value:
        unknown = self._derived(other)
        return Share(other, self) if _is_linear(other) else unknown

    def __mod__(self, modulus: Value) -> Value:
        if self._kind not in INTEGERS or type(modulus) is not int or modulus <= 0:
            return self._derived(modulus)
        for hidden, factor in self._terms.items():
            if factor * hidden.modulus % modulus:
                self._derived()
                return Unknown(functools.partial(hidden.place.keep_residue, modulus))
        known = sum(factor * hidden.residue for hidden, factor in self._terms.items())
        return self._kind((known + self._constant) % modulus)

    def __bool__(self) -> bool:
        return bool(self._compared("!=", 0))

    def _bounds(self) -> tuple[Rational | float, Rational | float]:
        ends = [sorted((f * hidden.low, f * hidden.high)) for hidden, f in self._terms.items()]
        return sum(x for x, _ in ends) + self._constant, sum(x for _, x in ends) + self._constant

    def _compared(self, relation: Relation, other: Value) -> Value:
        """Floats round as they add up, so only their exact values can be compared."""
        if other is None or type(other) is str:
            return RELATIONS[relation](0, other)
        if is_a(other, Scalar) and other._blame > self._blame:
            other._unanswered()
        if self._kind not in INTEGERS or not _is_linear(other):
            self._unanswered()
        if type(other) is Tally and other._kind not in INTEGERS:
            other._unanswered()
        gap = self._plus(other if type(other) in (Tally, int) else Fraction(other * 1), -1)
        truth = np.bool_ if np.int64 in (self._kind, kind_of(other)) else bool
        if type(gap) is not Tally:
            return truth(RELATIONS[relation](gap, 0))
        low, high = gap._bounds()
        # All values between the bounds have the sign of a bound, or are 0.
        verdicts = {RELATIONS[relation](x, 0) for x in (low, high, max(low, min(high, 0)))}
        if len(verdicts) > 1:
            need(gap._deciding())
        return truth(verdicts.pop())

    def _deciding(self) -> Refinement:
        """What would tell this number's sign."""
        (hidden, factor), *others = self._terms.items()
        if others:
            return functools.partial(hidden.place.join, others[0][0].place)
        turn = -Fraction(self._constant) / factor
        is_above = hidden.place.seen is None or turn >= hidden.place.seen[0]
        edge = math.ceil(turn) if is_above else math.floor(turn)
        return functools.partial(hidden.place.widen, edge)


def _comparison(relation: Relation) -> Value:
    return lambda self, other: self._compared(relation, other)


def define_comparisons(kind: type) -> None:
    for name, relation in COMPARISONS.items():
        define(kind, name, _comparison(relation))


define_comparisons(Tally)


class Share(Scalar):
    """A quotient of tallies, as wins / games. It can be returned if the divisor never varies."""

    __slots__ = ("_den", "_num")

    def __init__(self, num: Value, den: Tally) -> None:
        self._num, self._den = num, den

    def _refinement(self) -> Refinement:
        return self._den._refinement()

    def __mul__(self, other: Value) -> Value:
        return Share(self._num * other, self._den) if _is_constant(other) else self._derived(other)

    def __add__(self, other: Value) -> Value:
        if not _is_constant(other):
            return self._derived(other)
        return Share(self._num + other * self._den, self._den)

    def __sub__(self, other: Value) -> Value:
        return self + -other if _is_constant(other) else self._derived(other)

    def __rsub__(self, other: Value) -> Value:
        return self * -1 + other

    __radd__, __rmul__ = __add__, __mul__


def as_float(number: Value) -> Value:
    if type(number) is Tally:
        return Tally(number._terms, number._constant, float)
    return number if type(number) is Share else float(number)


def rational(number: Value) -> Rational:
    if type(number) is int:
        return number
    exact = path().exactly(number)
    return int(exact.p) if exact.q == 1 else Fraction(int(exact.p), int(exact.q))


def form_of(number: Value) -> Form:
    if type(number) is not Tally:
        return Form((), rational(number))
    return Form(tuple((x.slot, factor) for x, factor in number._terms.items()), number._constant)


def _is_constant(value: Value) -> bool:
    return type(value) in INTEGERS or (type(value) in KINDS and math.isfinite(value))


def _is_linear(value: Value) -> bool:
    return type(value) is Tally or _is_constant(value)


def kind_of(number: Value) -> type:
    return number._kind if type(number) is Tally else type(number)


def _resulting(operation: Value, first: Value, second: Value) -> type:
    return type(operation(first(1), second(1)))
