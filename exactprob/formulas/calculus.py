"""Arithmetic, derivatives and equations on functions given by cases."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import TypeVar

from flint import fmpq

from exactprob.algebra import rings, roots
from exactprob.algebra.elements import polynomial, univariate
from exactprob.algebra.rings import RationalFunction, Scalar, require_product
from exactprob.errors import UndefinedError
from exactprob.formulas.conditions import Condition, Span, point_span, where
from exactprob.formulas.piecewise import Outcomes, Piecewise, Value, agree, assemble, bind, plain
from exactprob.formulas.printing import digits_of

S = TypeVar("S", fmpq, Scalar)

_JOB = "this formula"


def add(f: Piecewise, g: Piecewise) -> Piecewise:
    return bind([f, g], _add)


def subtract(f: Piecewise, g: Piecewise) -> Piecewise:
    return bind([f, g], lambda a, b: _add(a, -b))


def complement(f: Piecewise) -> Piecewise:
    return subtract(plain(fmpq(1)), f)


def multiply(f: Piecewise, g: Piecewise) -> Piecewise:
    return bind([f, g], _multiply)


def times(a: S | Piecewise, b: fmpq | Piecewise) -> S | Piecewise:
    """As `multiply`, for factors that may be scalars. Two scalars give a scalar."""
    if not isinstance(a, Piecewise) and not isinstance(b, Piecewise):
        return a * b
    return multiply(*(x if isinstance(x, Piecewise) else plain(x) for x in (a, b)))


def divide(f: Piecewise, g: Piecewise) -> Piecewise:
    return multiply(f, bind([g], _invert))


def power(f: Piecewise, exponent: int) -> Piecewise:
    def rule(a: Value) -> Outcomes:
        if isinstance(a, float):
            return [((), (a if exponent % 2 else math.inf) if exponent else None)]
        require_product([(a, abs(exponent))], _JOB)
        # Past the limits only 0, 1 and -1 are left, whose powers repeat.
        count = abs(exponent) if abs(exponent) < 2**40 else 2 + exponent % 2
        return [((), a**count)]

    return bind([f if exponent >= 0 else bind([f], _invert)], rule)


def _add(a: Value, b: Value) -> Outcomes:
    if isinstance(a, float) or isinstance(b, float):
        infinities = {value for value in (a, b) if isinstance(value, float)}
        return [((), infinities.pop())] if len(infinities) == 1 else []
    dens = (polynomial(v.den) for v in (a, b) if isinstance(v, RationalFunction))
    if not all(den.is_constant() for den in dens):
        require_product([(a, 1), (b, 1)], _JOB)
    return [((), a + b)]


def _multiply(a: Value, b: Value) -> Outcomes:
    if isinstance(a, float):
        return [((), a * b)] if isinstance(b, float) else signed_infinity(b if a > 0 else -b)
    if isinstance(b, float):
        return _multiply(b, a)
    require_product([(a, 1), (b, 1)], _JOB)
    return [((), a * b)]


def signed_infinity(factor: Scalar) -> Outcomes:
    return [(where(factor, ">"), math.inf), (where(factor, "<"), -math.inf)]


def _invert(a: Value) -> Outcomes:
    """The guard outlives cancellation, so p/p still has no value at 0."""
    if isinstance(a, float):
        return [((), fmpq(0))]
    return [(where(a, "!="), 1 / a)] if a else []


def derivative(f: Piecewise, symbol: str) -> Piecewise:
    """The derivative. It has no value at a jump or a corner, and is one-sided at an outer end."""
    return assemble(f.symbols, _slopes(f, symbol))


def _slopes(f: Piecewise, symbol: str) -> Outcomes:
    def slope(value: Value) -> Value | None:
        return None if isinstance(value, float) else rings.derivative(value, symbol)

    if f.axis() != symbol or len(f.cases) == 1 or f.is_crowded():
        shared = f.shared_guard()
        for guard, value in f.cases:
            inner = tuple(
                Condition(c.expression, c.bound, c.signs - {0})
                if c not in shared and symbol in c.expression.ring.symbols
                else c
                for c in guard
            )
            yield inner if all(c.signs for c in inner) else None, slope(value)
        return
    pieces = f.pieces()
    for i, (span, value) in enumerate(pieces):
        own = slope(value)
        if span.is_point or own is None:
            continue
        yield span._replace(has_low=False, has_high=False).guard(symbol), own
        for end, closed, j in ((span.low, span.has_low, i - 1), (span.high, span.has_high, i + 1)):
            if end is None or not closed:
                continue
            if 0 <= j < len(pieces) and end in (pieces[j].span.low, pieces[j].span.high):
                other = slope(pieces[j].value)
                joined = agree(value, pieces[j].value, symbol, end)
                if other is None or not (joined and agree(own, other, symbol, end)):
                    continue
            yield point_span(end).guard(symbol), own


def mismatch(f: Piecewise, g: Piecewise) -> Piecewise:
    """A function that is 0 just where the two are equal, even if both are infinite there."""

    def rule(a: Value, b: Value) -> Outcomes:
        if isinstance(a, float) and isinstance(b, float) and a == b:
            return [((), fmpq(0))]
        return _add(a, -b)

    return bind([f, g], rule)


def solutions(f: Piecewise, target: fmpq) -> Iterator[Span]:
    """The points and intervals of [0, 1] where a function of one symbol equals the target."""
    for span, value in f.unit_pieces():
        if isinstance(value, float):
            continue
        difference = value - target
        if isinstance(difference, RationalFunction):
            zeros = roots.real_roots(univariate(difference.num), (fmpq(0), fmpq(1)))
            for zero in zeros:
                if zero in span:
                    yield point_span(zero)
                elif zero in (span.low, span.high) and _is_open_question(f, zero):
                    raise UndefinedError(
                        f"the formula tends to the value at {digits_of(zero)}, but has no value "
                        "there, so that point may or may not be a solution"
                    )
        elif not difference:
            yield span


def _is_open_question(f: Piecewise, point: roots.Real) -> bool:
    """A game is solved on its own where a chance is zero, but only at rational points."""
    return isinstance(point, roots.Algebraic) and f.value_near(point) is None
