"""Real algebraic numbers: isolate them, order them, and take signs at them, all exactly."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Iterable, Iterator
from typing import TypeAlias

from flint import fmpq, fmpq_poly, fmpz, fmpz_poly

_EASY_DEGREE = 100
_FEW_ROOTS = 10
_GRID = 64


def sign(value: fmpq | fmpz) -> int:
    return int(value > 0) - int(value < 0)


class Algebraic:
    """The one root between `low` and `high` of an irreducible polynomial of degree 2 or more.

    It is irrational, so no rational is ever a root. The interval narrows as needed.
    """

    def __init__(self, coefficients: list[fmpz], low: fmpq, high: fmpq) -> None:
        self.polynomial = fmpz_poly(coefficients)
        self.low, self.high = low, high
        self._sign_below = sign(self.polynomial(low))

    def __reduce__(self) -> tuple[object, ...]:
        return Algebraic, (self.polynomial.coeffs(), self.low, self.high)

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Algebraic)
            and self.polynomial == other.polynomial
            and self.side(other.low) > 0 > self.side(other.high)
        )

    def __hash__(self) -> int:
        return hash(tuple(self.polynomial.coeffs()))

    def side(self, point: fmpq) -> int:
        """The sign of self - point."""
        low, high = self.low, self.high  # Another thread may move them, to other true bounds.
        if low < point < high:
            return 1 if sign(self.polynomial(point)) == self._sign_below else -1
        return 1 if point <= low else -1

    def halve(self) -> None:
        middle = (self.low + self.high) / 2
        if self.side(middle) > 0:
            self.low = middle
        else:
            self.high = middle

    def narrow(self, bits: int) -> None:
        """Make the interval shorter than 2^-bits. mpmath guesses, and exact signs confirm."""
        radius = fmpq(1, fmpz(2) ** (bits + 2))
        while (width := self.high - self.low) > 2 * radius:
            if bits > 128 and width < fmpq(1, 2**60):
                guess = self._newton(bits + 8)
                if self.side(guess - radius) > 0 > self.side(guess + radius):
                    self.low = max(self.low, guess - radius)
                    self.high = min(self.high, guess + radius)
                    return
            for _ in range(16):
                self.halve()

    def _newton(self, bits: int) -> fmpq:
        import mpmath

        floats = mpmath.MPContext()  # The module's own precision is shared by every thread.
        floats.prec = bits + self.polynomial.height_bits() + 64
        coefficients = [floats.mpf(int(c)) for c in reversed(self.polynomial.coeffs())]
        start = self.low
        x = floats.mpf(int(start.p)) / int(start.q)
        for _ in range(bits.bit_length()):
            value, slope = floats.polyval(coefficients, x, derivative=True)
            x -= (step := value / slope if slope else 0)
            if abs(step) < floats.ldexp(1, -(bits * 2 // 3)):
                break
        return fmpq(int(floats.ldexp(x, bits)), fmpz(2) ** bits)

    def index(self) -> int:
        """How many real roots of the polynomial lie below this one."""
        cuts = [cut for cut in _whole_line(self.polynomial) if cut < self.low]
        return sum(1 for _ in _isolate(self.polynomial, [*cuts, self.low]))


Real: TypeAlias = fmpq | Algebraic


def compare(a: Real, b: Real) -> int:
    """The sign of a - b."""
    if not isinstance(a, Algebraic):
        return -b.side(a) if isinstance(b, Algebraic) else sign(a - b)
    if not isinstance(b, Algebraic):
        return a.side(b)
    if a == b:
        return 0
    bits = 16
    while a.high > b.low and b.high > a.low:
        a.narrow(bits)
        b.narrow(bits)
        bits *= 2
    return 1 if a.low >= b.high else -1


def ascending(points: Iterable[Real]) -> list[Real]:
    return sorted(set(points), key=functools.cmp_to_key(compare))


def approximate(point: Real, bits: int = 80) -> fmpq:
    if isinstance(point, Algebraic):
        point.narrow(bits)
        return point.low
    return point


def gap(low: Real, high: Real) -> tuple[fmpq, fmpq]:
    """Two rationals with low <= first < second <= high, given low < high."""
    while True:
        first = low.high if isinstance(low, Algebraic) else low
        second = high.low if isinstance(high, Algebraic) else high
        if first < second:
            return first, second
        compare(low, high)  # Parts the two intervals, which may then still touch.
        for end in (low, high):
            if isinstance(end, Algebraic):
                end.halve()


def inside(low: Real | None, high: Real | None) -> fmpq:
    """A rational strictly between the ends. None is no end."""
    if low is not None and high is not None:
        return sum(gap(low, high), fmpq(0)) / 2
    if low is not None:
        return approximate(low, 1) + 1
    return fmpq(0) if high is None else approximate(high, 1) - 1


def bernstein(polynomial: fmpz_poly, low: fmpq, high: fmpq, degree: int) -> list[fmpq]:
    """The c[i] with polynomial = sum of c[i] t^i (1 - t)^(degree - i), as t goes low to high."""

    def backwards(source: fmpq_poly) -> list[fmpq]:
        return [source[i] for i in range(degree, -1, -1)]

    on_unit = fmpq_poly(polynomial)(fmpq_poly([low, high - low]))
    return backwards(fmpq_poly(backwards(on_unit))(fmpq_poly([1, 1])))


def _sign_changes(polynomial: fmpz_poly, low: fmpq, high: fmpq) -> int:
    """Descartes' bound on the roots strictly between the ends. A bound of 0 or 1 is exact."""
    # These are the Bernstein coefficients, reversed, times one positive number.
    on_unit = fmpq_poly(polynomial)(fmpq_poly([low, high - low])).numer()
    shifted = fmpz_poly(on_unit.coeffs()[::-1])(fmpz_poly([1, 1]))
    return _changes(shifted.coeffs())


def _changes(values: Iterable[fmpq | fmpz]) -> int:
    signs = [value > 0 for value in values if value]
    return sum(a != b for a, b in itertools.pairwise(signs))


def _isolate(factor: fmpz_poly, cuts: list[fmpq]) -> Iterator[Algebraic]:
    pending = list(itertools.pairwise(cuts))
    while pending:
        low, high = pending.pop()
        changes = _sign_changes(factor, low, high)
        if changes == 1:
            yield Algebraic(factor.coeffs(), low, high)
        elif changes:
            pending += [(low, (low + high) / 2), ((low + high) / 2, high)]


def _root_bound(factor: fmpz_poly) -> fmpq:
    """A power of two above Fujiwara's bound, 2 max |a[n - k] / a[n]|^(1/k)."""
    lead, *rest = (c.bit_length() for c in reversed(factor.coeffs()))
    return fmpq(2) ** max(1, *((bits - lead) // k + 3 for k, bits in enumerate(rest, 1)))


def _whole_line(factor: fmpz_poly) -> list[fmpq]:
    """Ascending cuts that have every real root between the first and the last."""
    far = _root_bound(factor)
    return [-far, fmpq(-1), fmpq(0), fmpq(1), far]


def real_roots(polynomial: fmpz_poly, within: tuple[fmpq, fmpq] | None = None) -> list[Real]:
    """The distinct real roots of a non-zero polynomial, ascending; or those in a closed range."""
    if within is not None and not _sign_changes(polynomial, *within):
        return [end for end in within if not polynomial(end)]
    roots: list[Real] = []
    for factor, _ in polynomial.factor()[1]:
        if factor.degree() == 1:
            root = fmpq(-factor[0], factor[1])
            if within is None or within[0] <= root <= within[1]:
                roots.append(root)
        else:
            roots += _isolate(factor, list(within or _whole_line(factor)))
    return ascending(roots)


def has_many_far_roots(polynomial: fmpz_poly) -> bool:
    """Whether it is plainly slow to isolate and order the real roots outside [0, 1].

    Sign changes on a grid count some of them. This only chooses between two right methods.
    """
    if polynomial.degree() <= _EASY_DEGREE:
        return False
    distances = [fmpq(k, _GRID - k) for k in range(1, _GRID)]
    grid = [*(-x for x in reversed(distances)), *(1 + x for x in distances)]
    return _changes(polynomial(x) for x in grid) > _FEW_ROOTS


def is_root(polynomial: fmpz_poly, point: Real) -> bool:
    if not isinstance(point, Algebraic):
        return not polynomial(point)
    # The point's own polynomial is irreducible, so it divides any other with that root.
    return not polynomial.gcd(point.polynomial).is_constant()


def sign_at(polynomial: fmpz_poly, point: Real) -> int:
    if not isinstance(point, Algebraic):
        return sign(polynomial(point))
    if is_root(polynomial, point):
        return 0
    while _sign_changes(polynomial, point.low, point.high):
        for _ in range(4):
            point.halve()
    return sign(polynomial((point.low + point.high) / 2))
