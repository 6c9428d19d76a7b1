"""The number that a float was meant to be."""

from __future__ import annotations

from fractions import Fraction
from typing import Literal, NamedTuple

from flint import fmpq

# Every decimal of this many digits survives a trip through a double.
_TYPED_DIGITS = 15
_NOISE = fmpq(1, 10**12)
# Two fractions with denominators below this differ by 1e-10, so at most one is near a chance.
_DENOMINATORS = 100_000


class Meant(NamedTuple):
    value: fmpq
    case: Literal["typed", "simplest", "binary"]


def as_meant(number: float) -> Meant:
    """A finite float as the decimal that was typed, or a simple fraction near it, or as it is."""
    text = f"{number:.{_TYPED_DIGITS}g}"
    if float(text) == number:
        return Meant(fmpq(*Fraction(text).as_integer_ratio()), "typed")
    binary = fmpq(*number.as_integer_ratio())
    size, radius = abs(binary), abs(binary) * _NOISE
    # Many whole numbers lie near a large float, and the nearest is meant.
    whole = fmpq(round(abs(number)))
    simplest = whole if abs(whole - size) <= radius else simplest_within(size, radius)
    if simplest.q < _DENOMINATORS:
        return Meant(simplest if number > 0 else -simplest, "simplest")
    return Meant(binary, "binary")


def simplest_within(value: fmpq, radius: fmpq) -> fmpq:
    """The fraction of least denominator within `radius` of a larger value.

    It shares the continued fraction of the interval's two ends, up to where they part.
    """
    low, high = value - radius, value + radius
    low_num, low_den, high_num, high_den = int(low.p), int(low.q), int(high.p), int(high.q)
    num, den, last_num, last_den = 1, 0, 0, 1
    while True:
        term = -(-low_num // low_den)
        if term * high_den <= high_num:
            return fmpq(term * num + last_num, term * den + last_den)
        term -= 1
        num, last_num = term * num + last_num, num
        den, last_den = term * den + last_den, den
        low_rest, high_rest = low_num - term * low_den, high_num - term * high_den
        low_num, low_den, high_num, high_den = high_den, high_rest, low_den, low_rest
