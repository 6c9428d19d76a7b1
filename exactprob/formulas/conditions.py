"""Conditions on symbols, and the cells into which conditions on one symbol cut the line."""

from __future__ import annotations

import functools
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from flint import fmpq

from exactprob.algebra import roots
from exactprob.algebra.elements import Element, polynomial, univariate
from exactprob.algebra.rings import RationalFunction, Scalar, substitute, variable
from exactprob.algebra.roots import Algebraic, Real
from exactprob.algebra.sums import homogeneous

RELATIONS = {
    "<": frozenset({-1}),
    "<=": frozenset({-1, 0}),
    "=": frozenset({0}),
    "!=": frozenset({-1, 1}),
    ">=": frozenset({0, 1}),
    ">": frozenset({1}),
}


class Condition(NamedTuple):
    """The sign of `expression - bound` is one of `signs`. It is false at a pole."""

    expression: RationalFunction
    bound: Real
    signs: frozenset[int]

    @property
    def relation(self) -> str:
        return next(name for name, signs in RELATIONS.items() if signs == self.signs)


# Conditions that must all hold. Where a guard is optional, None is one that never holds.
Guard = tuple[Condition, ...]
# A closed range of one symbol.
Window = tuple[fmpq, fmpq]


def where(expression: Scalar, relation: str, bound: Real | int = 0) -> Guard | None:
    return _guard(expression, fmpq(bound) if isinstance(bound, int) else bound, RELATIONS[relation])


def _guard(expression: Scalar | None, bound: Real, signs: frozenset[int]) -> Guard | None:
    if not isinstance(expression, RationalFunction):
        return () if expression is not None and roots.compare(expression, bound) in signs else None
    if len(expression.ring.symbols) > 1 and isinstance(bound, fmpq):
        # Several symbols have no cells, so only conditions written alike are known to be alike.
        expression, bound = expression - bound, fmpq(0)
        assert isinstance(expression, RationalFunction)
        if polynomial(expression.num).leading_coefficient() < 0:
            expression, signs = -expression, frozenset(-sign for sign in signs)
    if bound == 0:  # Multiples of one chance are one condition.
        num, den = _primitive(expression.num), _primitive(expression.den)
        expression = RationalFunction(expression.ring, num, den)
    return (Condition(expression, bound, signs),)


def _primitive(element: Element) -> Element:
    whole = polynomial(element)
    return whole // whole.content()  # type: ignore[union-attr]  # FLINT's stubs lack one.


def both(*guards: Guard | None) -> Guard | None:
    allowed: dict[tuple[RationalFunction, Real], frozenset[int]] = {}
    for guard in guards:
        if guard is None:
            return None
        for expression, bound, signs in guard:
            allowed[expression, bound] = allowed.get((expression, bound), signs) & signs
    if not all(allowed.values()):
        return None
    return tuple(Condition(*key, signs) for key, signs in allowed.items())


def restrict(guard: Guard, point: Mapping[str, Scalar]) -> Guard | None:
    """What is left of the guard when symbols are replaced."""
    return both(*(_guard(substitute(c.expression, point), c.bound, c.signs) for c in guard))


class Span(NamedTuple):
    """An interval of the line, which may be one point. An end of None is no end."""

    low: Real | None
    high: Real | None
    has_low: bool
    has_high: bool

    @property
    def is_point(self) -> bool:
        return self.has_low and self.low == self.high

    def sample(self) -> Real:
        if self.is_point and self.low is not None:
            return self.low
        return roots.inside(self.low, self.high)

    def __contains__(self, point: Real) -> bool:  # type: ignore[override]
        above = 1 if self.low is None else roots.compare(point, self.low)
        below = 1 if self.high is None else roots.compare(self.high, point)
        past_low = above >= 0 if self.has_low else above > 0
        before_high = below >= 0 if self.has_high else below > 0
        return past_low and before_high

    def guard(self, symbol: str) -> Guard:
        x = variable(symbol)
        ends = [
            (self.low, ">=" if self.has_low else ">"),
            (self.high, "<=" if self.has_high else "<"),
        ]
        return both(*(where(x, relation, end) for end, relation in ends if end is not None)) or ()

    def on_unit(self) -> Span | None:
        """The part that lies in [0, 1]."""
        zero, one = fmpq(0), fmpq(1)
        low, has_low = (zero, True) if zero in self else (self.low, self.has_low)
        high, has_high = (one, True) if one in self else (self.high, self.has_high)
        is_inside = all(end is not None and end in UNIT for end in (low, high))
        return Span(low, high, has_low, has_high) if is_inside else None


UNIT = Span(fmpq(0), fmpq(1), True, True)


def point_span(point: Real) -> Span:
    return Span(point, point, True, True)


def window(guards: Iterable[Guard]) -> Window | None:
    """A range outside which none of these guards in one symbol holds, if they plainly show one.

    Its ends are whole, so most functions share the window from 0 to 1, and the roots found in it.
    """
    lows, highs = [], []
    for guard in guards:
        starts, stops = _linear_ends(guard, 1), _linear_ends(guard, -1)
        if not starts or not stops:
            return None
        lows.append(max((x.low if isinstance(x, Algebraic) else x).floor() for x in starts))
        highs.append(min((x.high if isinstance(x, Algebraic) else x).ceil() for x in stops))
    if not lows:
        return None
    low = min(lows)
    return fmpq(low), fmpq(max(low + 1, *highs))


def _linear_ends(guard: Guard, side: int) -> list[Real]:
    """The points that a linear condition keeps the symbol above (side 1) or below (side -1)."""
    ends: list[Real] = []
    for expression, bound, signs in guard:
        num, den = univariate(expression.num), univariate(expression.den)
        if num.degree() != 1 or not den.is_constant() or -side * roots.sign(num[1]) in signs:
            continue
        if _is_symbol(expression):
            ends.append(bound)
        elif isinstance(bound, fmpq):
            ends.append((bound * den[0] - num[0]) / num[1])
    return ends


def _is_symbol(expression: RationalFunction) -> bool:
    return univariate(expression.num).is_gen() and univariate(expression.den).is_one()


@functools.lru_cache(maxsize=256)
def changes_often(condition: Condition) -> bool:
    """Whether a condition in one symbol changes too often outside [0, 1] to list the places."""
    expression, bound = condition.expression, condition.bound
    near = roots.approximate(bound, 16)
    meets = expression.num * int(near.q) - expression.den * int(near.p)
    return any(roots.has_many_far_roots(univariate(part)) for part in (meets, expression.den))


def cells(conditions: Iterable[Condition], within: Window | None = None) -> Iterator[Span]:
    """Open intervals and the points between them, ascending. No condition changes inside one.

    With the `window` of some guards among the conditions, changes outside it are not looked for.
    They all fall in the two unbounded cells, where those guards are false throughout.
    """
    low = None
    points = (x for c in set(conditions) for x in _critical(c.expression, c.bound, within))
    for point in roots.ascending(points):
        yield Span(low, point, False, False)
        yield point_span(point)
        low = point
    yield Span(low, None, False, False)


@functools.lru_cache(maxsize=256)
def _critical(expression: RationalFunction, bound: Real, within: Window | None) -> list[Real]:
    """The poles of the expression, and the points where it meets the bound or a conjugate."""
    if _is_symbol(expression):
        return [bound] if within is None or bound in Span(*within, True, True) else []
    minimal = bound.polynomial.coeffs() if isinstance(bound, Algebraic) else [-bound.p, bound.q]
    meets = homogeneous(minimal, expression.num, expression.den)
    poles = roots.real_roots(univariate(expression.den), within)
    return roots.real_roots(univariate(meets), within) + poles


def holds(guard: Guard, point: Real) -> bool:
    """Whether a guard in one symbol holds at the point."""
    return all(_side(c.expression, c.bound, point) in c.signs for c in guard)


def _side(expression: RationalFunction, bound: Real, point: Real) -> int | None:
    """The sign of expression(point) - bound; None at a pole."""
    if _is_symbol(expression):
        return roots.compare(point, bound)
    num, den = univariate(expression.num), univariate(expression.den)
    below = roots.sign_at(den, point)
    if not below:
        return None

    def against(rational: fmpq) -> int:
        return below * roots.sign_at(num * rational.q - den * rational.p, point)

    if not isinstance(bound, Algebraic):
        return against(bound)
    meets = univariate(homogeneous(bound.polynomial.coeffs(), num, den))
    conjugate = roots.is_root(meets, point)
    while against(bound.low) > 0 > against(bound.high):
        if conjugate:
            return 0
        bound.halve()
    return 1 if against(bound.low) > 0 else -1
