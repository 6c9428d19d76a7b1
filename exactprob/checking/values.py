"""The exact value of whatever a candidate prints or returns."""

from __future__ import annotations

import math
import numbers
import re
import sys
from decimal import Decimal
from fractions import Fraction
from typing import SupportsFloat

from flint import fmpz

from exactprob.errors import ExactProbError
from exactprob.numbers.reading import exact

INTEGER = re.compile("[-+]?[0-9]+")

_DECIMAL = re.compile(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]{1,4})?")
_NAN = re.compile(r"[-+]?(nan(\(\w*\))?|1\.#(IND|QNAN)0*)", re.IGNORECASE)
_INFINITE = re.compile(r"[-+]?(inf|infinity|∞|1\.#INF0*)", re.IGNORECASE)
_LONGEST_DECIMAL = 10_000
# A short Decimal or mpf with a larger exponent would take minutes to write out as a fraction.
_LARGEST_EXPONENT = 1_000_000


def value_of(got: object) -> Fraction | float | None:
    """A printed word or a returned number, exactly; nan or inf; or None if it is no number."""
    try:
        return _printed(got) if isinstance(got, str) else _returned(_unwrapped(got))
    except (TypeError, ValueError, ArithmeticError, ExactProbError):
        return None


def is_integer(got: object) -> bool:
    """Whether an answer is written as an integer, or is a whole number of an exact type."""
    if isinstance(got, str):
        return INTEGER.fullmatch(got.strip()) is not None
    return bool(getattr(_unwrapped(got), "denominator", None) == 1)


def _unwrapped(got: object) -> object:
    """The number in a NumPy array that holds just one."""
    numpy = sys.modules.get("numpy")
    if numpy is not None and isinstance(got, numpy.ndarray) and got.size == 1:
        return got.flat[0]
    return got


def _printed(word: str) -> Fraction | float | None:
    if INTEGER.fullmatch(word):
        return Fraction(int(fmpz(word.lstrip("+"))))
    if _NAN.fullmatch(word):
        return math.nan
    if _INFINITE.fullmatch(word):
        return -math.inf if word[0] == "-" else math.inf
    if len(word) < _LONGEST_DECIMAL and _DECIMAL.fullmatch(word):
        return exact(word)
    return None


def _returned(got: object) -> Fraction | float | None:
    """No type goes through a double if it can tell its own value, which may be longer or larger."""
    if isinstance(got, bool):
        return None
    if hasattr(got, "denominator"):
        return exact(got)
    if isinstance(got, Decimal) and got and abs(got.adjusted()) > _LARGEST_EXPONENT:
        return None
    if hasattr(got, "_mpf_"):
        negative, mantissa, exponent, _ = got._mpf_
        if mantissa:
            return _binary(-int(mantissa) if negative else int(mantissa), int(exponent))
    if hasattr(got, "as_integer_ratio"):
        try:
            num, den = got.as_integer_ratio()
        except (OverflowError, ValueError):
            pass  # It is infinite or nan, which a double holds as well.
        else:
            return Fraction(int(num), int(den))
    if isinstance(got, numbers.Complex) and not isinstance(got, numbers.Real):
        return None if got.imag else _returned(got.real)
    if not isinstance(got, SupportsFloat):
        return None
    double = float(got)
    return Fraction(double) if math.isfinite(double) else double


def _binary(mantissa: int, exponent: int) -> Fraction | None:
    if abs(exponent + mantissa.bit_length()) > _LARGEST_EXPONENT * math.log2(10):
        return None
    return mantissa * Fraction(2) ** exponent
