"""Decimals and residues. This is the one place where a result is rounded."""

from __future__ import annotations

import math
from fractions import Fraction

from flint import fmpz

from exactprob import limits
from exactprob.errors import InputError, UndefinedError, brief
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
    return _with_point(_scaled(top, bottom, count, rounding), count)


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


def _scaled(top: fmpz, bottom: fmpz, places: int, rounding: str) -> fmpz:
    """top/bottom times 10^places, rounded to an integer."""
    if places >= 0:
        top *= fmpz(10) ** places
    else:
        bottom *= fmpz(10) ** -places
    floor, rest = divmod(top, bottom)
    if not rest or rounding == "floor":
        return floor
    if rounding == "ceiling" or 2 * rest > bottom:
        return floor + 1
    if 2 * rest < bottom:
        return floor
    return floor + (floor % 2 if rounding == "half-even" else int(top > 0))


def _with_point(scaled: fmpz, places: int) -> str:
    digits = str(abs(scaled)).rjust(places + 1, "0")
    text = f"{digits[:-places]}.{digits[-places:]}" if places else digits
    return "-" + text if scaled < 0 else text


def _magnitude(top: fmpz, bottom: fmpz) -> int:
    """floor(log10 |top/bottom|), found exactly from an estimate that is never too high."""
    low = math.floor((top.bit_length() - bottom.bit_length()) * math.log10(2)) - 2
    return low + len(str(_scaled(abs(top), bottom, -low, "floor"))) - 1


def _significant(top: fmpz, bottom: fmpz, digits: int, rounding: str) -> str:
    if not top:
        return "0"
    places = digits - 1 - _magnitude(top, bottom)
    scaled = _scaled(top, bottom, places, rounding)
    if top != bottom and 0 <= places <= digits and scaled == fmpz(10) ** places:
        places = 2 - _magnitude(bottom - top, bottom)
        scaled = _scaled(top, bottom, places, rounding)
    figures = str(abs(scaled))
    exponent = len(figures) - 1 - places
    if exponent >= -5 and places >= 0:
        text = _with_point(scaled, places)
        return text.rstrip("0").rstrip(".") if places else text
    mantissa = _with_point(scaled, len(figures) - 1).rstrip("0").rstrip(".")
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
