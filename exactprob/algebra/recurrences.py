"""The coefficients of a rational generating function: one at a time, and as sums of powers.

A polynomial is a list of its coefficients, from the constant up.
"""

from __future__ import annotations

import functools
import itertools
import math
from typing import NamedTuple, TypeAlias

from flint import fmpq, fmpz, fmpz_poly

from exactprob import limits
from exactprob.algebra.elements import Element, integer, multivariate
from exactprob.algebra.rings import Ring, Scalar, Terms, ring_in, ring_of, symbols_of
from exactprob.costs.arithmetic import multiply_seconds

Whole: TypeAlias = list[Element]
# Over the field of fractions, and with no leading zero.
Fractional: TypeAlias = list[Scalar]

_TERM = "this term of the sequence"
_FORM = "the closed form of this sequence"
_ZERO, _ONE = fmpq(0), fmpq(1)


class RationalSeries(NamedTuple):
    """The power series num/den in z. The constant term of `den` is not zero."""

    ring: Ring
    num: Whole
    den: Whole


class RootTerm(NamedTuple):
    """The sum of n^j weights[j](r) r^n / minimal'(r), over j and the roots r of `minimal`."""

    minimal: Whole
    weights: list[Fractional]


def series_of(value: Scalar, variable: str) -> RationalSeries:
    ring = ring_in(tuple(name for name in symbols_of([value]) if name != variable))
    joint = ring_in((*ring.symbols, variable))
    num, den = (_by_powers(part, joint, ring) for part in joint.split(value))
    assert den[0], "a generating function has no pole at 0"
    return RationalSeries(ring, num, den)


def _by_powers(element: Element, joint: Ring, ring: Ring) -> Whole:
    """The coefficients of the last symbol."""
    groups: list[Terms] = [{} for _ in range(joint.degrees(element)[-1] + 1)]
    for powers, coefficient in joint.terms(element).items():
        groups[powers[-1]][powers[:-1]] = coefficient
    return [ring.from_terms(group) for group in groups]


def _joined(coefficients: Whole, ring: Ring) -> tuple[Ring, Element]:
    """The polynomial as an element of a ring with one more symbol, which nobody can name."""
    joint = ring_in((*ring.symbols, "#"))
    terms = {(*k, i): c for i, part in enumerate(coefficients) for k, c in ring.terms(part).items()}
    return joint, joint.from_terms(terms)


def recurrence(series: RationalSeries) -> list[Scalar]:
    """The shortest recurrence of a series in lowest terms.

    A recurrence holds for large n just when its polynomial times the series is a polynomial,
    which is when the reduced denominator divides it.
    """
    return [series.ring.quotient(-c, series.den[0]) for c in series.den[1:]]


def term(series: RationalSeries, n: int) -> Scalar:
    """The coefficient of z^n."""
    ring, num, den = series.ring, series.num[: n + 1], series.den[: n + 1]
    if len(den) == 1:
        return ring.quotient(num[n], den[0]) if n < len(num) else _ZERO
    # With scale * z for z, the denominator starts with 1 and nothing needs dividing.
    scale, first = _scale(den, ring), den[0]
    if scale != ring.one:
        ring.require_power(_TERM, [scale], limits.size(n))
    num = [c * scale**i for i, c in enumerate(num)]
    den = [c * scale**i // first for i, c in enumerate(den)]
    found = _by_halving(num, den, n, ring)
    return ring.quotient(found, first if scale == ring.one else first * scale**n)


def _scale(den: Whole, ring: Ring) -> Element:
    """A small c such that den[0] divides each den[i] c^i."""
    scale = ring.one
    for i, coefficient in enumerate(den[1:], 1):
        missing = den[0] // den[0].gcd(coefficient * scale**i)
        constant, factors = ring.factor(missing) if ring.symbols else (integer(missing), [])
        for prime, power in abs(constant).factor(trial_limit=1000):
            scale *= int(prime) ** -(-power // i)
        for factor, power in factors:
            scale *= factor ** -(-power // i)
    return scale


def _by_halving(num: Whole, den: Whole, n: int, ring: Ring) -> Element:
    """Bostan and Mori's method: times den(-z), the denominator is even, and n halves."""
    while n and num:
        _require_growth(den, n, ring)
        mirror = [-c if i % 2 else c for i, c in enumerate(den)]
        num = _every_other(num, mirror, n % 2, n, ring)
        den = _every_other(den, mirror, 0, n, ring)
        n //= 2
    return num[0] if num else ring.zero


def _every_other(a: Whole, b: Whole, start: int, last: int, ring: Ring) -> Whole:
    """The coefficients of a product at start, start + 2, ..., up to `last`."""
    places = range(start, min(last + 1, len(a) + len(b) - 1), 2)
    if not ring.symbols:
        product = fmpz_poly([integer(c) for c in a]) * fmpz_poly([integer(c) for c in b])
        return [product[k] for k in places]
    overlaps = ((k, range(max(0, k - len(b) + 1), min(k + 1, len(a)))) for k in places)
    return [sum((a[i] * b[k - i] for i in overlap), ring.zero) for k, overlap in overlaps]


def _require_growth(den: Whole, n: int, ring: Ring) -> None:
    """Refuse a term that the largest root makes too long.

    Coefficient i is a sum of C(k, i) products of i roots, which bounds that root from below.
    Each halving squares the roots, so the bound is sharp long before the numbers are large.
    """
    order, count = len(den) - 1, limits.size(n)
    bits, degrees = 0.0, [0.0] * len(ring.symbols)
    for i, c in enumerate(den):
        if i and c:
            excess = math.log2(int(ring.norm(c))) - math.log2(math.comb(order, i))
            bits = max(bits, excess * count / i)
            degrees = [max(d, e * count / i) for d, e in zip(degrees, ring.degrees(c), strict=True)]
    terms = math.prod(min(degree, 1e9) + 1 for degree in degrees)
    limits.require_size(_TERM, bits, max(degrees, default=0), terms)
    size = bits * terms
    limits.require("memory", 2 * order * size / 1e6, _TERM)
    limits.require("work", 4 * order * multiply_seconds(size), _TERM)


def early_places(series: RationalSeries) -> list[int]:
    """The n at which the root terms do not add up to the term."""
    whole, _ = _divide(*(_over_field(part, series.ring) for part in (series.num, series.den)))
    return [n for n, c in enumerate(whole) if c != 0]


def root_terms(series: RationalSeries) -> list[RootTerm]:
    """One root term for each irreducible factor of the denominator, by partial fractions.

    With x = 1/z, the sum of s(n) x^(-n-1) is a proper fraction, and s(n) is the sum of the
    residues of x^n times that fraction.
    """
    ring = series.ring
    num, den = _over_field(series.num, ring), _over_field(series.den, ring)
    if len(den) == 1:
        return []
    _, proper = _divide(num, den)
    num = _trim((proper + [_ZERO] * (len(den) - 1 - len(proper)))[::-1])
    den = den[::-1]
    found = []
    for minimal, times in _factors(series.den[::-1], ring):
        base = _over_field(minimal, ring)
        repeated = _power(base, times)
        rest, _ = _divide(den, repeated)
        # The largest factor comes last, where the rest is a constant and easy to invert.
        part = _quotient_modulo(num, rest, repeated)
        num, _ = _divide(_subtract(num, _multiply(part, rest)), repeated)
        den = rest
        found.append(RootTerm(minimal, _weights(part, base, times)))
    return found


def _factors(coefficients: Whole, ring: Ring) -> list[tuple[Whole, int]]:
    joint, element = _joined(coefficients, ring)
    factors = [(_by_powers(f, joint, ring), times) for f, times in joint.factor(element)[1]]
    return sorted((f for f in factors if len(f[0]) > 1), key=lambda f: (len(f[0]) - 1) * f[1])


def _weights(num: Fractional, base: Fractional, times: int) -> list[Fractional]:
    """Write num/base^times as a sum of n^j weight/base, from the highest j down."""
    weights = []
    slope = [_ZERO, *derivative(base)]
    for j in range(times - 1, 0, -1):
        # Modulo base, j uses of _times_n multiply a numerator by j! (x base')^j.
        leading = _multiply([fmpq(math.factorial(j))], _power(slope, j))
        weights.append(image := _quotient_modulo(num, leading, base))
        for exponent in range(1, j + 1):
            image = _times_n(image, base, exponent)
        num, _ = _divide(_subtract(num, image), base)
    return [num, *reversed(weights)]


def _times_n(num: Fractional, base: Fractional, exponent: int) -> Fractional:
    """If F = num/base^exponent stands for s(n), -(xF)' stands for n s(n): its numerator."""
    shifted = [_ZERO, *num]
    first = _multiply([c * exponent for c in shifted], derivative(base))
    return _subtract(first, _multiply(derivative(shifted), base))


def discriminant(coefficients: Whole, ring: Ring) -> Element:
    """What vanishes where two roots meet, for a polynomial with symbols."""
    order = len(coefficients) - 1
    size = ring.require_power(_FORM, coefficients, 2 * order)
    limits.require("work", order**2 * multiply_seconds(size), _FORM)
    joint, element = _joined(coefficients, ring)
    return _by_powers(multivariate(element).discriminant(len(ring.symbols)), joint, ring)[0]


def root_sum(minimal: Fractional, weight: Fractional, n: int) -> Scalar:
    """The sum of weight(r) r^n / minimal'(r) over the roots; `weight` has the lower degree."""
    ring = ring_of([*minimal, *weight])
    padded = weight + [_ZERO] * (len(minimal) - 1 - len(weight))
    parts, _ = ring.common([*padded[::-1], *minimal[::-1]])
    return term(RationalSeries(ring, parts[: len(padded)], parts[len(padded) :]), n)


def square_part(element: Element, ring: Ring) -> tuple[Element, Element]:
    """A polynomial as outside^2 * inside."""
    constant, factors = ring.factor(element) if ring.symbols else (fmpz(1), [])
    outside = ring.one * int(abs(constant).isqrt()) if abs(constant).is_square() else ring.one
    for factor, power in factors:
        outside *= factor ** (power // 2)
    return outside, element // outside**2


def _over_field(coefficients: Whole, ring: Ring) -> Fractional:
    return _trim([ring.quotient(c, 1) for c in coefficients])


def _trim(a: Fractional) -> Fractional:
    while a and a[-1] == 0:
        a.pop()
    return a


def derivative(a: Fractional) -> Fractional:
    return [c * i for i, c in enumerate(a) if i]


def _subtract(a: Fractional, b: Fractional) -> Fractional:
    return _trim([x - y for x, y in itertools.zip_longest(a, b, fillvalue=_ZERO)])


def _multiply(a: Fractional, b: Fractional) -> Fractional:
    product: Fractional = [_ZERO] * (len(a) + len(b) - 1)
    for (i, x), (j, y) in itertools.product(enumerate(a), enumerate(b)):
        product[i + j] += x * y
    return _trim(product)


def _power(a: Fractional, exponent: int) -> Fractional:
    return functools.reduce(_multiply, [a] * exponent)


def _divide(a: Fractional, b: Fractional) -> tuple[Fractional, Fractional]:
    rest, whole = list(a), []
    while len(rest) >= len(b):
        whole.append(c := rest.pop() / b[-1])
        for i, y in enumerate(b[:-1], len(rest) - len(b) + 1):
            rest[i] -= c * y
    return whole[::-1], _trim(rest)


def _quotient_modulo(num: Fractional, den: Fractional, modulus: Fractional) -> Fractional:
    """By Euclid's algorithm, in which a = u den and b = v den modulo the coprime modulus."""
    a, b = modulus, _divide(den, modulus)[1]
    u: Fractional = []
    v: Fractional = [_ONE]
    while True:
        b, v = [c / b[-1] for c in b], [c / b[-1] for c in v]
        if len(b) == 1:
            return _divide(_multiply(_divide(num, modulus)[1], v), modulus)[1]
        ring = ring_of(b)
        size = max(ring.bits(part) for c in b for part in ring.split(c))
        limits.require("work", 300 * len(modulus) * len(b) * multiply_seconds(size), _FORM)
        whole, rest = _divide(a, b)
        a, b, u, v = b, rest, v, _subtract(u, _multiply(whole, v))
