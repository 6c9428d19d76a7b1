"""The one rounding step, which every decimal goes through."""

import math

from flint import fmpz


def scaled(top: fmpz, bottom: fmpz, places: int, rounding: str) -> fmpz:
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


def magnitude(top: fmpz, bottom: fmpz) -> int:
    """floor(log10 |top/bottom|), found exactly from an estimate that is never too high."""
    low = math.floor((top.bit_length() - bottom.bit_length()) * math.log10(2)) - 2
    return low + len(str(scaled(abs(top), bottom, -low, "floor"))) - 1
