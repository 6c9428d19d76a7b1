"""Read a purse: a whole number, infinity, or a formula in symbols."""

from __future__ import annotations

import contextlib
import math

from exactprob.errors import InputError
from exactprob.formulas.piecewise import Piecewise
from exactprob.formulas.reading import read_quantity
from exactprob.numbers.reading import comes_from, read_whole


def read_amount_or_infinity(value: object, name: str) -> int | float:
    is_spelt = isinstance(value, (str, float)) or comes_from(value, "sympy")
    text = str(value).strip().lower().removeprefix("+") if is_spelt else ""
    return math.inf if text in ("inf", "infinity", "oo", "∞") else read_whole(value, name)


def read_purse(value: object, name: str, has_unit_stakes: bool) -> int | float | Piecewise:
    try:
        return read_amount_or_infinity(value, name)
    except InputError as error:
        formula = None
        with contextlib.suppress(InputError):
            formula = read_quantity(value, name)
        if not isinstance(formula, Piecewise) or not formula.symbols:
            raise
        if not has_unit_stakes:
            raise InputError(f"{error}. A symbol for a purse needs stakes of 1") from None
        return formula
