"""Powers and logarithms of fractions, where they are fractions again."""

from __future__ import annotations

from flint import fmpq, fmpz

from exactprob.algebra.rings import require_product

JOB = "this power"


def whole_power(base: fmpq, exponent: int) -> fmpq:
    """The base is not 0 if the exponent is negative."""
    if exponent and base in (0, 1, -1):
        return base if exponent % 2 else abs(base)
    require_product([(base, abs(exponent))], JOB)
    return base**exponent


def rational_power(base: fmpq, exponent: fmpq) -> fmpq | None:
    """The power of a positive base, or None if it is irrational."""
    num, den = _root(base.p, int(exponent.q)), _root(base.q, int(exponent.q))
    if num is None or den is None:
        return None
    return whole_power(fmpq(num, den), int(exponent.p))


def _root(number: fmpz, degree: int) -> fmpz | None:
    if degree >= number.bit_length():
        return number if number == 1 else None
    root = number.root(degree)
    return root if root**degree == number else None


def rational_logarithm(number: fmpq, base: fmpq) -> fmpq | None:
    """The logarithm of a positive number, or None if it is irrational.

    It is rational just when both are powers of one fraction, and then dividing one by the other
    is Euclid's algorithm on their exponents.
    """
    sign = 1 if (number < 1) == (base < 1) else -1
    x, y = max(number, 1 / number), max(base, 1 / base)
    # The number is x**a * y**b, and the base is x**c * y**d.
    a, b, c, d = 1, 0, 0, 1
    while x != 1:
        if x.p < y.p:
            x, y, a, b, c, d = y, x, b, a, d, c
        times = max(1, (x.p.bit_length() - 1) // y.p.bit_length())
        divisor = y**times
        if x.p % divisor.p or x.q % divisor.q or x < divisor:
            return None
        x, b, d = x / divisor, b + a * times, d + c * times
    return fmpq(sign * b, d)
