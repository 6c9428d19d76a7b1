"""The arithmetic that numbers and formulas share.

An algorithm takes chances as weights over one denominator, works in their ring without dividing,
and asks the ring for one quotient at the end. The ring is the integers when there is no symbol,
and the integer polynomials otherwise, so each algorithm is written once.
"""

from __future__ import annotations

import functools
import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import TypeAlias

from flint import fmpq, fmpq_mpoly_ctx, fmpz, fmpz_mpoly_ctx, fmpz_poly, nmod_poly

from exactprob import limits
from exactprob.algebra.elements import Element, integer, multivariate, polynomial, univariate
from exactprob.algebra.sums import homogeneous

Terms: TypeAlias = dict[tuple[int, ...], fmpz]


class Ring:
    """The integer polynomials in some symbols, each held in FLINT's fastest type for it."""

    def __init__(self, symbols: tuple[str, ...]) -> None:
        self.symbols = symbols
        if len(symbols) > 1:
            self._context = fmpz_mpoly_ctx.get(("x", len(symbols)), "lex")
        self.zero: Element = self.from_terms({})
        self.one: Element = self.zero + 1

    def __reduce__(self) -> tuple[object, ...]:
        return ring_in, (self.symbols,)

    def terms(self, element: Element) -> Terms:
        if len(self.symbols) > 1:
            return {tuple(map(int, powers)): c for powers, c in multivariate(element).terms()}
        if self.symbols:
            return {(i,): c for i, c in enumerate(univariate(element).coeffs()) if c}
        return {(): integer(element)} if element else {}

    def from_terms(self, terms: Mapping[tuple[int, ...], fmpz | int]) -> Element:
        if len(self.symbols) > 1:
            return self._context.from_dict(terms)
        if self.symbols:
            return fmpz_poly([terms.get((i,), 0) for i in range(max(terms, default=(0,))[0] + 1)])
        return fmpz(terms.get((), 0))

    def generator(self, symbol: str) -> Element:
        return self.from_terms({tuple(int(name == symbol) for name in self.symbols): 1})

    def convert(self, element: Element, source: Ring) -> Element:
        """An element of another ring, which uses only symbols that this one has."""
        if source is self:
            return element
        places = [source.symbols.index(s) if s in source.symbols else None for s in self.symbols]
        terms = source.terms(element)
        moved = (tuple(0 if at is None else powers[at] for at in places) for powers in terms)
        return self.from_terms(dict(zip(moved, terms.values(), strict=True)))

    def degrees(self, *elements: Element) -> tuple[int, ...]:
        """The highest power of each symbol."""
        if len(self.symbols) > 1:
            each = zip(*(multivariate(element).degrees() for element in elements), strict=True)
            return tuple(max(0, int(max(powers))) for powers in each)
        if self.symbols:
            return (max(0, *(univariate(element).degree() for element in elements)),)
        return ()

    def residue(self, element: Element, point: int, prime: int) -> int:
        """The value modulo a word-sized prime, where symbol k = 0, 1, ... is point^(k + 1) + k."""
        if len(self.symbols) == 1:
            return int(nmod_poly(univariate(element), prime)(point % prime))
        values = [pow(point, k + 1, prime) + k for k in range(len(self.symbols))]
        total = 0
        for powers, coefficient in self.terms(element).items():
            factors = (pow(x, n, prime) for x, n in zip(values, powers, strict=True))
            total += int(coefficient % prime) * math.prod(factors)
        return total % prime

    def norm(self, element: Element) -> fmpz:
        """The sum of the coefficients' sizes. That of a product is at most the product."""
        if self.symbols:
            return sum(map(abs, polynomial(element).coeffs()), fmpz(0))
        return abs(integer(element))

    def bits(self, element: Element) -> int:
        """About how many bits the element takes."""
        if len(self.symbols) > 1:
            return len(multivariate(element)) * (64 + int(self.norm(element).bit_length()))
        if self.symbols:
            return univariate(element).height_bits() * len(univariate(element))
        return integer(element).height_bits()

    def factor(self, element: Element) -> tuple[fmpz, list[tuple[Element, int]]]:
        """A constant, and the irreducible factors with their exponents."""
        if len(self.symbols) == 1:
            constant, factors = univariate(element).factor()
            return constant, [(factor, int(power)) for factor, power in factors]
        # Over the integers FLINT's wrapper overflows on large coefficients.
        rationals = fmpq_mpoly_ctx.get(("x", len(self.symbols)), "lex")
        scale, parts = rationals.from_dict(self.terms(element)).factor()
        whole = []
        for part, power in parts:
            den = math.lcm(*(int(c.q) for c in part.coeffs()))
            terms = {tuple(map(int, powers)): (c * den).p for powers, c in part.terms()}
            whole.append((self.from_terms(terms), int(power)))
            scale /= fmpz(den) ** power
        return scale.p, whole

    def require_power(self, job: str, elements: Sequence[Element], exponent: float) -> float:
        """The bits in a product of `exponent` of these elements; refuses one past the limits."""
        degrees = [degree * exponent for degree in self.degrees(*elements)]
        limits.require("degree", max(degrees, default=0), job)
        bits = math.log2(max(2, *(int(self.norm(element)) for element in elements))) * exponent
        terms = _count_terms(degrees)
        limits.require_size(job, bits, terms=terms)
        return bits * terms

    def split(self, value: Scalar) -> tuple[Element, Element]:
        if isinstance(value, RationalFunction):
            return self.convert(value.num, value.ring), self.convert(value.den, value.ring)
        return self.one * value.p, self.one * value.q

    def common(self, values: Iterable[Scalar]) -> tuple[list[Element], Element]:
        """The values as numerators over their least common denominator."""
        return self.align([self.split(value) for value in values])

    def align(self, pairs: Sequence[tuple[Element, Element]]) -> tuple[list[Element], Element]:
        """Pairs of a numerator and a denominator, brought over one denominator."""
        total, are_alike = pairs[0][1] if pairs else self.one, True
        for _, den in pairs:
            if den is not total and den != total:
                are_alike = False
                missing = den // den.gcd(total)
                total = total if missing == self.one else total * missing
        if are_alike:
            return [num for num, _ in pairs], total
        return [num if low is total else num * (total // low) for num, low in pairs], total

    def dot(self, first: Sequence[Element], second: Sequence[Element]) -> Element:
        return sum((a * b for a, b in zip(first, second, strict=True) if a), self.zero)

    def cancelled(self, elements: list[Element]) -> list[Element]:
        """Two or more elements, not all 0, without their common factor."""
        shared = elements[0]
        for element in elements[1:]:
            shared = shared.gcd(element)
            if shared == self.one:
                return elements
        return [element // shared for element in elements]

    def quotient(self, num: Element | int, den: Element | int) -> Scalar:
        if not self.symbols:
            assert isinstance(num, (fmpz, int)) and isinstance(den, (fmpz, int))
            return fmpq(num, den)
        num, den = self.zero + num, self.zero + den
        if not den:
            raise ZeroDivisionError
        shared = num.gcd(den)
        if polynomial(den).leading_coefficient() < 0:
            shared = -shared
        num, den = num // shared, den // shared
        degrees = self.degrees(num, den)
        if all(degrees):
            return RationalFunction(self, num, den)
        smaller = ring_in(tuple(s for s, used in zip(self.symbols, degrees, strict=True) if used))
        return smaller.quotient(smaller.convert(num, self), smaller.convert(den, self))


def _count_terms(degrees: Iterable[float]) -> float:
    return math.exp(min(100, sum(math.log(degree + 1) for degree in degrees)))


@functools.cache
def ring_in(symbols: tuple[str, ...]) -> Ring:
    return Ring(tuple(map(str, symbols)))  # A ring is shared, so it keeps the bare names.


INTEGERS = ring_in(())


def symbols_of(values: Iterable[object]) -> tuple[str, ...]:
    rings = {value.ring for value in values if isinstance(value, RationalFunction)}
    return tuple(sorted({symbol for ring in rings for symbol in ring.symbols}))


def ring_of(values: Iterable[object]) -> Ring:
    return ring_in(symbols_of(values))


class RationalFunction:
    """A quotient of coprime integer polynomials that depends on every symbol of its ring.

    A constant is an `fmpq` instead, and the denominator leads with a positive coefficient, so
    equal functions have equal parts. `Ring.quotient` makes them.
    """

    __slots__ = ("_hash", "den", "num", "ring")

    def __init__(self, ring: Ring, num: Element, den: Element) -> None:
        self.ring, self.num, self.den = ring, num, den
        self._hash: int | None = None

    def __reduce__(self) -> tuple[object, ...]:
        return _restore, (self.ring, self.ring.terms(self.num), self.ring.terms(self.den))

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, RationalFunction)
            and self.ring is other.ring
            and bool(self.num == other.num and self.den == other.den)
        )

    def __hash__(self) -> int:
        if self._hash is None:
            num, den = polynomial(self.num), polynomial(self.den)
            self._hash = hash((self.ring.symbols, *num.coeffs(), *den.coeffs()))
        return self._hash

    def _with(self, other: Scalar | int) -> tuple[Ring, Element, Element, Element, Element]:
        if not isinstance(other, RationalFunction):
            return self.ring, self.num, self.den, fmpz(other.numerator), fmpz(other.denominator)
        ring = ring_of((self, other))
        return ring, *ring.split(self), *ring.split(other)

    def __add__(self, other: Scalar | int) -> Scalar:
        ring, a, b, c, d = self._with(other)
        return ring.quotient(a + c, b) if b == d else ring.quotient(a * d + c * b, b * d)

    def __mul__(self, other: Scalar | int) -> Scalar:
        ring, a, b, c, d = self._with(other)
        return ring.quotient(a * c, b * d)

    def __truediv__(self, other: Scalar | int) -> Scalar:
        ring, a, b, c, d = self._with(other)
        return ring.quotient(a * d, b * c)

    def __rtruediv__(self, other: fmpq | int) -> Scalar:
        ring, a, b, c, d = self._with(other)
        return ring.quotient(b * c, a * d)

    def __neg__(self) -> RationalFunction:
        return RationalFunction(self.ring, -self.num, self.den)

    def __sub__(self, other: Scalar | int) -> Scalar:
        return self + -other

    def __rsub__(self, other: fmpq | int) -> Scalar:
        return -self + other

    def __pow__(self, exponent: int) -> Scalar:
        return self.ring.quotient(self.num**exponent, self.den**exponent)

    __radd__, __rmul__ = __add__, __mul__


Scalar: TypeAlias = fmpq | RationalFunction


def _restore(ring: Ring, num: Terms, den: Terms) -> RationalFunction:
    return RationalFunction(ring, ring.from_terms(num), ring.from_terms(den))


@functools.cache
def variable(symbol: str) -> RationalFunction:
    ring = ring_in((symbol,))
    return RationalFunction(ring, ring.generator(symbol), ring.one)


def require_product(factors: Sequence[tuple[Scalar, int]], job: str) -> tuple[float, float]:
    """The degree and digits of a product of powers, estimated; refuses one past the limits."""
    degrees: defaultdict[str, float] = defaultdict(float)
    bits = sparse = 0.0
    for value, exponent in factors:
        ring, times = ring_of([value]), limits.size(exponent)
        parts = ring.split(value)
        for symbol, degree in zip(ring.symbols, ring.degrees(*parts), strict=True):
            degrees[symbol] += degree * times
        bits += math.log2(max(int(ring.norm(part)) for part in parts)) * times
        if ring.symbols:
            sparse += math.log(max(len(polynomial(part)) for part in parts)) * times
    terms = min(_count_terms(degrees.values()), math.exp(min(100, sparse)))
    highest = max(degrees.values(), default=0)
    limits.require_size(job, bits + 64, highest, terms)
    return highest, (bits + 1) * terms * 0.30103


def derivative(value: Scalar, symbol: str) -> Scalar:
    if not isinstance(value, RationalFunction) or symbol not in value.ring.symbols:
        return fmpq(0)
    ring, num, den = value.ring, value.num, value.den

    def slope(part: Element) -> Element:
        if len(ring.symbols) == 1:
            return univariate(part).derivative()
        return multivariate(part).derivative(ring.symbols.index(symbol))

    return ring.quotient(slope(num) * den - num * slope(den), den**2)


def substitute(value: Scalar, point: Mapping[str, Scalar]) -> Scalar | None:
    """The value with its symbols replaced, all at once; None where that divides by zero."""
    if not isinstance(value, RationalFunction):
        return value
    source, parts = value.ring, (value.num, value.den)
    images = [point.get(symbol, variable(symbol)) for symbol in source.symbols]
    degrees = source.degrees(*parts)
    require_product(list(zip(images, degrees, strict=True)), "evaluating this formula")
    if len(images) == 1 and isinstance(images[0], fmpq):
        below = univariate(value.den)(images[0])
        return univariate(value.num)(images[0]) / below if below else None
    ring = ring_of(images)
    pairs = [ring.split(image) for image in images]
    num, den = (evaluate_terms(source.terms(part), degrees, pairs) for part in parts)
    return ring.quotient(num, den) if den else None


def evaluate_terms(
    terms: Terms, degrees: Sequence[int], pairs: Sequence[tuple[Element, Element]]
) -> Element:
    """The polynomial at the quotients x/y of the pairs, times each y to its symbol's degree."""
    if not terms or not degrees:
        return terms.get((), fmpz(0))
    by_power: list[Terms] = [{} for _ in range(degrees[0] + 1)]
    for powers, coefficient in terms.items():
        by_power[powers[0]][powers[1:]] = coefficient
    inner = (evaluate_terms(rest, degrees[1:], pairs[1:]) for rest in by_power)
    return homogeneous(inner, *pairs[0])
