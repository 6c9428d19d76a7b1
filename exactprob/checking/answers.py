"""An exact answer: as an oracle gives it, as a program must print it, and as a file holds it."""

from __future__ import annotations

import contextlib
import math
import numbers
import operator
from fractions import Fraction
from typing import SupportsIndex

from exactprob.checking.arguments import read_text
from exactprob.checking.comparing import Expected, RandomAnswer, Single, Standard
from exactprob.checking.compound import flattened, is_list
from exactprob.checking.values import is_integer
from exactprob.errors import InputError, UndefinedError
from exactprob.numbers.enclosure import Enclosure
from exactprob.numbers.reading import exact
from exactprob.numbers.rounding import decimal, residue
from exactprob.problems.entry import Percentages
from exactprob.questions.distribution import Distribution
from exactprob.questions.formula import Formula


def read_answer(value: object) -> Expected:
    """What an exact function returned."""
    return [*map(_read_single, flattened(value))] if is_list(value) else _read_single(value)


def _read_single(value: object) -> Single:
    if isinstance(value, Enclosure):
        return value.low if value.low == value.high else value
    if isinstance(value, Distribution):
        raise InputError(
            "a Distribution is an answer only alone, and only to check a simulation against; "
            "return a number, such as its mean"
        )
    if isinstance(value, Formula):
        raise InputError(f"each case must give a number for {', '.join(value.symbols)}")
    if isinstance(value, str):
        number = read_text(value)
        return int(number) if isinstance(number, Fraction) and is_integer(value) else number
    if isinstance(value, bool):
        return value
    if isinstance(value, SupportsIndex):
        return operator.index(value)
    for infinity in (math.inf, -math.inf):
        if value == infinity:
            return infinity
    is_numpy_float = isinstance(value, numbers.Real) and hasattr(value, "dtype")
    if isinstance(value, float) or is_numpy_float:
        raise InputError(f"it returned the float {value}, which is not exact")
    return exact(value)


def singles(value: Expected) -> list[Single]:
    if isinstance(value, (Percentages, RandomAnswer)):
        return []
    return value if isinstance(value, list) else [value]


def midpoint(value: Single) -> Fraction | None:
    """None for text or an infinity."""
    if isinstance(value, Enclosure):
        return Fraction(value.low + value.high) / 2
    return Fraction(value) if isinstance(value, (int, Fraction)) else None


def printed(value: Single, modulus: int | None, floors: bool) -> Single:
    """What a program must give: the residue, floor(100 * value), or the value itself."""
    if isinstance(value, str):
        return value
    if modulus:
        if isinstance(value, Enclosure):
            raise InputError("an enclosure has no residue; give an exact answer, or no modulus")
        return residue(int(value) if isinstance(value, bool) else value, modulus)
    if not floors or isinstance(value, float):
        return value
    if not isinstance(value, Enclosure):
        return math.floor(100 * value)
    if math.floor(100 * value.low) != math.floor(100 * value.high):
        raise value.too_wide("its whole percentage")
    return math.floor(100 * value.low)


def file_text(value: Single, places: int, standard: Standard) -> str:
    """An enclosure may have fewer places, if those that are proved leave the tolerance whole."""
    if isinstance(value, str):
        return value
    if isinstance(value, int):
        return decimal(int(value), 0)
    if not isinstance(value, Enclosure):
        return decimal(value, places)
    allowance = standard.allowance(max(value.low, -value.high, Fraction(0)))
    for count in range(places, -1, -1):
        if count < places and allowance * 10**count < 100:
            break
        with contextlib.suppress(UndefinedError):
            return decimal(value, count)
    raise value.too_wide(f"{places} places")
