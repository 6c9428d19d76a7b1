"""Results as decimals and residues."""

from __future__ import annotations

import math
from fractions import Fraction

from flint import fmpz

from exactprob import limits
from exactprob.errors import InputError, UndefinedError, brief
from exactprob.numbers.digits import magnitude, scaled
from exactprob.numbers.exact import short, shorten
from exactprob.numbers.reading import exact, read_whole

ROUNDINGS = ("half-even", "half-up", "floor", "ceiling")
SIGNIFICANT = 12


def decimal(value: object, places: int | str | None = None, rounding: str = "half-even") -> str:
    """The value as a decimal, rounded once.

    With `places` it has exactly that many. Without, it has 12 significant digits, or as many more
    as it takes to tell it from 1. "half-up" rounds ties away from zero.
    """
    if rounding not in ROUNDINGS:
        raise InputError(f"rounding must be one of {', '.join(ROUNDINGS)}, not {brief(rounding)}")
    if isinstance(value, float) and math.isinf(value):
        return str(value)
    number = exact(value)
    top, bottom = fmpz(number.numerator), fmpz(number.denominator)
    if places is None:
        return _significant(top, bottom, SIGNIFICANT, rounding)
    count = read_whole(places, "places")
    limits.require("digits", limits.size(count), f"places = {short(count)}")
    return _with_point(scaled(top, bottom, count, rounding), count)


def readable(value: Fraction, rounding: str = "half-even", digits: int = SIGNIFICANT) -> str:
    """A short decimal for people, in which a near-certainty reads 1 - 1.9e-48."""
    top, bottom = fmpz(value.numerator), fmpz(value.denominator)
    gap = bottom - top
    if not gap or abs(gap) * 10**digits > bottom:
        return _significant(top, bottom, digits, rounding)
    if gap < 0:
        return "1 + " + _significant(-gap, bottom, digits, rounding)
    opposite = {"floor": "ceiling", "ceiling": "floor"}.get(rounding, rounding)
    return "1 - " + _significant(gap, bottom, digits, opposite)


def _with_point(rounded: fmpz, places: int) -> str:
    digits = str(abs(rounded)).rjust(places + 1, "0")
    text = f"{digits[:-places]}.{digits[-places:]}" if places else digits
    return "-" + text if rounded < 0 else text


def _significant(top: fmpz, bottom: fmpz, digits: int, rounding: str) -> str:
    if not top:
        return "0"
    places = digits - 1 - magnitude(top, bottom)
    rounded = scaled(top, bottom, places, rounding)
    if top != bottom and 0 <= places <= digits and rounded == fmpz(10) ** places:
        places = 2 - magnitude(bottom - top, bottom)
        rounded = scaled(top, bottom, places, rounding)
    figures = str(abs(rounded))
    exponent = len(figures) - 1 - places
    if exponent >= -5 and places >= 0:
        text = _with_point(rounded, places)
        return text.rstrip("0").rstrip(".") if places else text
    mantissa = _with_point(rounded, len(figures) - 1).rstrip("0").rstrip(".")
    return f"{mantissa}e{exponent:+03d}"


def read_modulus(modulus: object) -> int:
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
