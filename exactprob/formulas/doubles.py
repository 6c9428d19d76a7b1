"""Turn a formula into tables that doubles can evaluate with a proved error.

On a range from a to b put t = (p - a)/(b - a), and write the numerator and the denominator, at one
degree n, as sums of c[i] t^i (1 - t)^(n - i). With s = t/(1 - t) their quotient is that of two
polynomials in s, and s <= 1 on the first half of the range; the second half uses 1/s. Then s
carries 3 roundings and a coefficient 1, so Horner's rule leaves each term within a factor
1 +- delta, delta = (5n + 4) 2^-53 (Higham, Accuracy and Stability of Numerical Algorithms, 5.1).

If no coefficient of the denominator is negative, and those of the numerator that have the rarer
sign are at most K times the denominator's, the error is at most 2 delta (|f| + K). A range is
halved until that is within the tolerance.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import NamedTuple

from flint import fmpq

from exactprob.algebra import roots
from exactprob.algebra.elements import polynomial, univariate
from exactprob.algebra.rings import (
    RationalFunction,
    Scalar,
    evaluate_terms,
    ring_in,
    substitute,
)
from exactprob.errors import ExactProbError
from exactprob.formulas.conditions import Span
from exactprob.formulas.piecewise import Piecewise
from exactprob.numbers.exact import from_flint

TOLERANCE = fmpq(1, 10**12)
_ROUNDOFF = fmpq(101, 100 * 2**53)  # The extra 1% covers second-order terms and underflow.
_WIDEST = fmpq(10) ** 280
_DEEPEST = 16
# Past this degree 2 delta alone is more than the tolerance.
HIGHEST_DEGREE = int(((TOLERANCE / (2 * _ROUNDOFF) - 4) / 5).floor())


class Segment(NamedTuple):
    """For first <= p <= last, the value is num(s)/den(s) with s = (p - a)/(b - p)."""

    first: float
    last: float
    a: float
    b: float
    num: list[float]
    den: list[float]


def refusal(cause: str) -> ExactProbError:
    return ExactProbError(
        f"doubles cannot hold this formula to 1e-12: {cause}. Evaluate it exactly instead"
    )


def rational(x: float) -> fmpq:
    return fmpq(*x.as_integer_ratio())


def _double(value: fmpq) -> float:
    if abs(value) > _WIDEST:
        raise refusal("its coefficients are too large")
    return float(from_flint(value))


def _end_doubles(span: Span) -> tuple[float, float] | None:
    """The least and the greatest double in a span of [0, 1]."""
    ends = []
    for end, inwards in ((span.low, 2.0), (span.high, -1.0)):
        assert end is not None
        near = _double(roots.approximate(end, 1100))
        tries = (math.nextafter(near, 1 - inwards), near, math.nextafter(near, inwards))
        inner = next((x for x in tries if rational(x) in span), None)
        if inner is None:
            return None
        ends.append(inner + 0.0)  # Adding 0.0 turns -0.0 into 0.0.
    return ends[0], ends[1]


def segments(function: Piecewise) -> Iterator[Segment]:
    """Ascending segments that cover every double of [0, 1] where the function has a value."""
    for span, value in function.unit_pieces():
        if (ends := _end_doubles(span)) is None:
            continue
        first, last = ends
        if first == last and isinstance(value, RationalFunction):
            value = substitute(value, {function.symbols[0]: rational(first)}) or fmpq(0)
        if isinstance(value, RationalFunction):
            # An open end may be a pole, and measuring from the pole keeps the relative error low.
            a, b = (
                _double(end) if isinstance(end, fmpq) and end == rational(_double(end)) else inner
                for end, inner in ((span.low, first), (span.high, last))
            )
            for part in _split(value, a, b, 0):
                yield part._replace(first=max(first, part.first), last=min(last, part.last))
        else:
            constant = value if isinstance(value, float) else _double(value)
            yield Segment(first, last, -1.0, 2.0, [constant], [1.0])


def _split(value: RationalFunction, a: float, b: float, depth: int) -> Iterator[Segment]:
    (degree,) = value.ring.degrees(value.num, value.den)
    allowed = TOLERANCE / (2 * (5 * degree + 4) * _ROUNDOFF) - 1
    if degree > HIGHEST_DEGREE:
        raise refusal(f"its degree, {degree:,}, is too high")
    num, den = (
        roots.bernstein(univariate(part), rational(a), rational(b), degree)
        for part in (value.num, value.den)
    )
    if min(den) < 0:
        num, den = [-c for c in num], [-c for c in den]
    stable = min(den) >= 0 and any(
        all(side * c <= allowed * d for c, d in zip(num, den, strict=True)) for side in (1, -1)
    )
    if stable:
        scale = min(d for d in den if d)
        # Beside a pole, a coefficient that underflows may be all of the value.
        least = 0 if den[0] and den[-1] else scale / _WIDEST
        if all(least <= abs(c) <= _WIDEST * scale for c in num + den if c):
            yield Segment(a, b, a, b, *([_double(c / scale) for c in part] for part in (num, den)))
            return
    middle = (a + b) / 2
    if depth == _DEEPEST or not a < middle < b:
        raise refusal(f"no stable form was found near {middle:.6g}")
    yield from _split(value, a, middle, depth + 1)
    yield from _split(value, middle, b, depth + 1)


def tensor_terms(function: Piecewise) -> tuple[tuple[int, ...], list[tuple[float, list[int]]]]:
    """A polynomial in several symbols as its degrees, and terms c * p^i (1 - p)^(n - i) * ...

    Each symbol costs a term 2n + 1 roundings, the coefficient 1, and the sum one for each term.
    """
    (guard, value), *others = function.cases
    expressions = [
        side * (c.expression - c.bound)
        for c in guard
        for side in c.signs - {0}
        if isinstance(c.bound, fmpq) and 0 in c.signs and len(c.signs) == 2
    ]
    if (
        others
        or isinstance(value, float)
        or len(expressions) < len(guard)
        or not all(min(_tensor(x, function.symbols)[1].values()) >= 0 for x in expressions)
    ):
        raise _not_polynomial()
    degrees, terms = _tensor(value, function.symbols)
    bernstein = [c / math.prod(map(math.comb, degrees, powers)) for powers, c in terms.items()]
    excess = min(max(bernstein, default=fmpq(0)), -min(bernstein, default=fmpq(0)))
    roundings = sum(2 * n + 1 for n in degrees) + len(terms) + 1
    if roundings * _ROUNDOFF * (1 + 2 * max(excess, fmpq(0))) > TOLERANCE:
        raise refusal("it has too many terms, or they cancel")
    rows = [(_double(c), list(powers)) for powers, c in sorted(terms.items())]
    return degrees, rows or [(0.0, [0] * len(degrees))]


def _not_polynomial() -> ExactProbError:
    return ExactProbError(
        "code in several symbols is given only for one polynomial that holds for all values from "
        "0 to 1. Give all symbols but one a value first"
    )


def _tensor(
    value: Scalar, symbols: tuple[str, ...]
) -> tuple[tuple[int, ...], dict[tuple[int, ...], fmpq]]:
    ring = ring_in(symbols)
    num, den = ring.split(value)
    if not polynomial(den).is_constant():
        raise _not_polynomial()
    degrees = ring.degrees(num)
    pairs = [(x, x + 1) for x in map(ring.generator, symbols)]
    terms = ring.terms(ring.zero + evaluate_terms(ring.terms(num), degrees, pairs))
    scale = polynomial(den).leading_coefficient()
    return degrees, {powers: fmpq(c, scale) for powers, c in terms.items()}
