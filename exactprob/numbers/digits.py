"""The one rounding step, which every decimal goes through."""

import math

from flint import fmpz


def scaled(num: fmpz, den: fmpz, places: int, rounding: str) -> fmpz:
    """num/den times 10^places, rounded to an integer."""
    if places >= 0:
        num *= fmpz(10) ** places
    else:
        den *= fmpz(10) ** -places
    floor, rest = divmod(num, den)
    if not rest or rounding == "floor":
        return floor
    if rounding == "ceiling" or 2 * rest > den:
        return floor + 1
    if 2 * rest < den:
        return floor
    return floor + (floor % 2 if rounding == "half-even" else int(num > 0))


def magnitude(num: fmpz, den: fmpz) -> int:
    """floor(log10 |num/den|), found exactly from an estimate that is never too high."""
    low = math.floor((num.bit_length() - den.bit_length()) * math.log10(2)) - 2
    return low + len(str(scaled(abs(num), den, -low, "floor"))) - 1


def split_at_point(rounded: fmpz, places: int) -> tuple[str, str]:
    digits = str(abs(rounded)).rjust(places + 1, "0")
    return digits[: len(digits) - places], digits[len(digits) - places :]
