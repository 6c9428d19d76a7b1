"""Results as decimals and residues."""

from __future__ import annotations

import math
import re
from fractions import Fraction

from flint import fmpz

from exactprob import limits
from exactprob.errors import InputError, UndefinedError, brief
from exactprob.numbers.digits import magnitude, scaled, split_at_point
from exactprob.numbers.enclosure import Enclosure
from exactprob.numbers.exact import short, shorten
from exactprob.numbers.reading import exact, read_whole

ROUNDINGS = ("half-even", "half-up", "floor", "ceiling")
SIGNIFICANT = 12

_POWER = re.compile(
    r"(?:(?P<factor>[0-9]{1,30})(?:[eE]\+?|\*(?=[0-9]+[*^])))?"
    r"(?:(?<=[eE+])|(?P<base>[0-9]{1,30})(?:\^|\*\*))"
    r"(?P<exponent>[0-9]{1,3})(?P<offset>[-+][0-9]{1,30})?"
)


def decimal(value: object, places: int | str | None = None, rounding: str = "half-even") -> str:
    """The value as a decimal, rounded once.

    With `places` it has exactly that many. Without, it has 12 significant digits, or as many more
    as it takes to tell it from 1. "half-up" rounds ties away from zero.
    """
    if rounding not in ROUNDINGS:
        raise InputError(f"rounding must be one of {', '.join(ROUNDINGS)}, not {brief(rounding)}")
    if isinstance(value, float) and math.isinf(value):
        return str(value)
    if isinstance(value, Enclosure):
        return _proved_decimal(value, places, rounding)
    number = exact(value)
    num, den = fmpz(number.numerator), fmpz(number.denominator)
    if places is None:
        return _significant(num, den, SIGNIFICANT, rounding)
    count = read_whole(places, "places")
    limits.require("digits", limits.size(count), f"places = {short(count)}")
    return _with_point(scaled(num, den, count, rounding), count)


def _proved_decimal(value: Enclosure, places: int | str | None, rounding: str) -> str:
    """Rounding is monotone, so ends that round alike settle it."""
    if places is None:
        low, high = (significant(end, SIGNIFICANT, rounding) for end in (value.low, value.high))
    else:
        low, high = decimal(value.low, places, rounding), decimal(value.high, places, rounding)
    if low != high:
        raise value.too_wide(f"{SIGNIFICANT} digits" if places is None else f"{places} places")
    return low


def significant(value: Fraction, digits: int, rounding: str) -> str:
    return _significant(fmpz(value.numerator), fmpz(value.denominator), digits, rounding)


def readable(value: Fraction, rounding: str = "half-even", digits: int = SIGNIFICANT) -> str:
    """A short decimal for people, in which a near-certainty reads 1 - 1.9e-48."""
    num, den = fmpz(value.numerator), fmpz(value.denominator)
    gap = den - num
    if not gap or abs(gap) * 10**digits > den:
        return _significant(num, den, digits, rounding)
    if gap < 0:
        return "1 + " + _significant(-gap, den, digits, rounding)
    opposite = {"floor": "ceiling", "ceiling": "floor"}.get(rounding, rounding)
    return "1 - " + _significant(gap, den, digits, opposite)


def _with_point(rounded: fmpz, places: int) -> str:
    text = ".".join(split_at_point(rounded, places)).removesuffix(".")
    return "-" + text if rounded < 0 else text


def _significant(num: fmpz, den: fmpz, digits: int, rounding: str) -> str:
    if not num:
        return "0"
    places = digits - 1 - magnitude(num, den)
    rounded = scaled(num, den, places, rounding)
    if num != den and 0 <= places <= digits and rounded == fmpz(10) ** places:
        places = 2 - magnitude(den - num, den)
        rounded = scaled(num, den, places, rounding)
    figures = str(abs(rounded))
    exponent = len(figures) - 1 - places
    if exponent >= -5 and places >= 0:
        text = _with_point(rounded, places)
        return text.rstrip("0").rstrip(".") if places else text
    mantissa = _with_point(rounded, len(figures) - 1).rstrip("0").rstrip(".")
    return f"{mantissa}e{exponent:+03d}"


def read_modulus(modulus: object) -> int:
    """A whole number, which may be written as problems do: 1e9+7, 10^9+7 or 2**61-1."""
    if isinstance(modulus, str) and (parts := _POWER.fullmatch(modulus.replace(" ", ""))):
        power = int(parts["base"] or 10) ** int(parts["exponent"]) * int(parts["factor"] or 1)
        modulus = power + int(parts["offset"] or 0)
    return read_whole(modulus, "the modulus", least=2)


def residue(value: object, modulus: int | str) -> int:
    """The integer r from 0 to modulus - 1 with r * denominator = numerator, modulo the modulus."""
    base = read_modulus(modulus)
    if isinstance(value, float) and math.isinf(value):
        raise UndefinedError("an infinite value has no residue")
    number = exact(value)
    if math.gcd(number.denominator, base) != 1:
        raise UndefinedError(
            f"there is no residue modulo {short(base)}: the denominator "
            f"{shorten(str(fmpz(number.denominator)))} has no inverse, as they share a factor"
        )
    return number.numerator * pow(number.denominator % base, -1, base) % base
