"""The fractions behind numbers that were saved as doubles."""

from __future__ import annotations

import math
import re

from flint import fmpq, fmpz

from exactprob.numbers.floats import simplest_within

# A fraction this simple is most unlikely to match 15 digits by accident.
SIMPLE_DENOMINATOR = 10**6

_SAVED_DIGITS = 15
# Programs that save 15 digits drop the zeros at their end, as in 0.037037037037037 for 1/27.
_LEAST_DIGITS = 13
_MOST_DIGITS = 60
_DECIMAL = re.compile(r"\+?([0-9]*)[.,]([0-9]+)(?:[eE]([-+]?[0-9]{1,2}))? ?(%?)")


def fraction_behind(text: str) -> fmpq | None:
    """The simplest fraction that rounds to a long decimal; None for any other text."""
    parts = _DECIMAL.fullmatch(text)
    if parts is None:
        return None
    digits = (parts[1] + parts[2]).lstrip("0")
    if not _LEAST_DIGITS <= len(digits.rstrip("0")) <= _MOST_DIGITS:
        return None
    unit = fmpq(10) ** (int(parts[3] or 0) - len(parts[2]))
    value = fmpz(digits) * unit
    radius = unit / 2 / 10 ** max(0, _SAVED_DIGITS - len(digits))
    double = int(value.p) / int(value.q)
    error = abs(fmpq(*double.as_integer_ratio()) - value)
    if error <= radius:  # The text is that of a double, which was itself rounded.
        radius += fmpq(*math.ulp(double).as_integer_ratio()) / 2
    fraction = simplest_within(value, radius)
    return fraction / 100 if parts[4] else fraction


def double_behind(text: str) -> float | None:
    """The double that a program saved in full as this text; None for any other text."""
    text = text.replace(",", ".").lower()
    if _DECIMAL.fullmatch(text) is None or text.endswith("%"):
        return None
    double = float(text)
    return double if text in (repr(double), f"{double:.17g}", f"{double:.18e}") else None


def as_shown(text: str) -> str:
    """A workbook's number as its owner sees it: 1/3 for =1/3, and 3/10 for =1-0.7."""
    if fraction_behind(text) is None or text.endswith("%") or "," in text:
        return text
    shown = f"{float(text):.{_SAVED_DIGITS}g}"
    fraction = fraction_behind(shown)
    if fraction is None:
        return shown
    return str(fraction) if fraction.p * fraction.q <= SIMPLE_DENOMINATOR**2 // 100 else text
