"""Format specifications, as in f"{x:.3f}": what a float would give, but rounded correctly."""

from __future__ import annotations

import re
import sys
from fractions import Fraction

from flint import fmpz

from exactprob import limits
from exactprob.errors import InputError, brief
from exactprob.numbers.digits import magnitude, scaled, split_at_point

_SPEC = re.compile(
    r"(?:(?P<fill>.)?(?P<align>[<>=^]))?(?P<sign>[-+ ])?(?P<no_minus_zero>z)?(?P<point>#)?"
    r"(?P<zeros>0)?(?P<width>[0-9]*)(?P<groups>[,_])?(?:\.(?P<precision>[0-9]+))?"
    r"(?P<type>[eEfFgGn%]?)",
    re.DOTALL,
)
# Padding alone keeps the fraction, unless the fill could be read as a part of it.
_PADDING = re.compile(r"(?:[^0-9]?[<>^])?(?:[1-9][0-9]*)?s?", re.DOTALL)
_REPR_DIGITS = 17


def is_padding(spec: str) -> bool:
    return _PADDING.fullmatch(spec) is not None


def formatted(value: Fraction, spec: str) -> str:
    parts = _SPEC.fullmatch(spec)
    if parts is None:
        raise InputError(f"{brief(spec)} is no format for a fraction; use one for a float, as .3f")
    precision = None if parts["precision"] is None else int(parts["precision"])
    limits.require("digits", limits.size(precision or 0), f"the format {brief(spec)}")
    whole, rest = _figures(abs(value), parts["type"].lower(), precision, bool(parts["point"]))
    shows_zero = not (whole + rest.partition("e")[0]).strip("0.%")
    sign = (parts["sign"] or "").strip("-")
    if value < 0 and not (shows_zero and parts["no_minus_zero"]):
        sign = "-"
    return _laid_out(parts, sign, whole, rest.upper() if parts["type"].isupper() else rest)


def _figures(size: Fraction, kind: str, precision: int | None, point: bool) -> tuple[str, str]:
    """The digits before the decimal point, and all that follows them."""
    num, den = fmpz(size.numerator), fmpz(size.denominator)
    if not kind and precision is None:
        if not size or sys.float_info.min < size < sys.float_info.max:
            text = format(float(size), "#" if point else "")
            cut = len(text) - len(text.lstrip("0123456789"))
            return text[:cut], text[cut:]
        precision = _REPR_DIGITS
    precision = 6 if precision is None else precision
    if kind in ("f", "%"):
        rounded = scaled(num * 100 if kind == "%" else num, den, precision, "half-even")
        whole, decimals = split_at_point(rounded, precision)
        return whole, _after_point(decimals, point) + kind.strip("f")
    count = precision + 1 if kind == "e" else max(precision, 1)
    rounded, exponent = _significant(num, den, count)
    fixed = kind != "e" and -4 <= exponent < (count if kind else count - 1)
    whole, decimals = split_at_point(rounded, count - 1 - exponent if fixed else count - 1)
    if kind != "e" and not point:
        decimals = decimals.rstrip("0")
    if fixed and not kind:
        decimals = decimals or "0"
    return whole, _after_point(decimals, point) + ("" if fixed else f"e{exponent:+03d}")


def _significant(num: fmpz, den: fmpz, count: int) -> tuple[fmpz, int]:
    """The first `count` digits, rounded, and the power of ten of the first."""
    exponent = magnitude(num, den) if num else 0
    rounded = scaled(num, den, count - 1 - exponent, "half-even")
    return (rounded // 10, exponent + 1) if rounded == fmpz(10) ** count else (rounded, exponent)


def _after_point(decimals: str, point: bool) -> str:
    return "." + decimals if decimals or point else ""


def _laid_out(parts: re.Match[str], sign: str, whole: str, rest: str) -> str:
    fill = parts["fill"] or ("0" if parts["zeros"] else " ")
    align = parts["align"] or ("=" if parts["zeros"] else ">")
    width, mark = int(parts["width"] or 0), parts["groups"] or ""
    if align == "=" and fill == "0":
        room = width - len(sign) - len(rest)
        whole = whole.zfill(3 * room // 4 + 1 if mark else room)
    cuts = range(len(whole) % 3 or 3, len(whole) + 1, 3)
    body = mark.join(whole[max(0, cut - 3) : cut] for cut in cuts) + rest
    if align == "=":
        return sign + body.rjust(width - len(sign), fill)
    return format(sign + body, f"{fill}{align}{width or ''}")
