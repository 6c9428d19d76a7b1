"""Read what a user gives as the exact number that they mean."""

from __future__ import annotations

import math
import numbers
import re
import unicodedata
from collections.abc import Iterable
from decimal import Decimal
from fractions import Fraction
from typing import Literal, SupportsFloat

from flint import fmpq, fmpz

from exactprob import limits
from exactprob.errors import InputError, brief
from exactprob.numbers.exact import Exact, from_flint, short

Kind = Literal["number", "whole", "chance"]

_FLOAT_DIGITS = 15
_SIGNS = str.maketrans({"−": "-", "–": "-", "⁄": "/", "∕": "/", "’": "'", "٫": ".", "٪": "%"})
_NUMBER = re.compile(
    r"(?P<sign>[-+]?) *(?:(?P<units>[0-9]+) +(?=[0-9]+ */))?"
    r"(?P<num>[0-9.,][0-9.,_' ]*?(?:[eE][-+]?[0-9]+)?) *"
    r"(?:/ *(?P<den>[0-9.,][0-9.,_' ]*?(?:[eE][-+]?[0-9]+)?) *)?(?P<percent>%?)"
)
_PLAIN = re.compile(r"([0-9]*)(?:\.([0-9]*))?")
_GROUPED = re.compile(
    r"([1-9][0-9]{0,2}([,.' ])[0-9]{3}(?:\2[0-9]{3})*|[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3})"
    r"(?:([.,])([0-9]+))?"
)
# One mark before exactly three digits may separate thousands or decimals.
EITHER = re.compile(r"[-+]?[1-9][0-9]{0,2}([.,])[0-9]{3}")
_DECIMAL = re.compile(r"[-+]?[0-9]*([.,])[0-9]+(?:[eE][-+]?[0-9]+)? ?%?")


def exact(value: object) -> Exact:
    """The exact value of a number or of its text: `exact("70%")` is 7/10."""
    return value if isinstance(value, Exact) else from_flint(read_number(value, "the value"))


def read_number(value: object, name: str, kind: Kind = "number") -> fmpq:
    if isinstance(value, bool):
        raise InputError(f"{name} must be a number, not {value}")
    if isinstance(value, str):
        return _read_text(value, name, kind)
    if isinstance(value, (int, Fraction, fmpq, fmpz, numbers.Rational)):
        return fmpq(int(value.numerator), int(value.denominator))
    if isinstance(value, Decimal):
        return _read_text(str(value), name, kind)

    if hasattr(value, "_mpf_"):
        return _read_big_float(value, name)
    if isinstance(value, numbers.Real):
        return _read_float(value, name)
    raise InputError(f"{name} must be a number, not {brief(value)}")


def read_whole(value: object, name: str, least: int | None = 0) -> int:
    number = read_number(value, name, "whole")
    if number.q != 1:
        raise InputError(f"{name} must be a whole number, not {_as_given(value, number)}")
    if least is not None and number < least:
        raise InputError(f"{name} must be at least {least}, not {_as_given(value, number)}")
    return int(number.p)


def read_amount(value: object, name: str) -> fmpq:
    number = read_number(value, name)
    if number < 0:
        raise InputError(f"{name} must be at least 0, not {_as_given(value, number)}")
    return number


def read_chance(value: object, name: str) -> fmpq:
    number = read_number(value, name, "chance")
    if not 0 <= number <= 1:
        raise InputError(f"{name} must be a chance from 0 to 1, not {_as_given(value, number)}")
    return number


def _as_given(value: object, number: fmpq) -> str:
    return brief(value) if isinstance(value, (str, float)) else short(number)


def comes_from(value: object, library: str) -> bool:
    """Whether a library made the value. Another thread may be half-way through importing it."""
    return any(kind.__module__.partition(".")[0] == library for kind in type(value).__mro__)


def _read_big_float(value: object, name: str) -> fmpq:
    """A float of sympy or mpmath, whose exponent may lie far outside the range of doubles."""
    from mpmath import libmp

    parts = getattr(value, "_mpf_")  # noqa: B009
    if parts in (libmp.finf, libmp.fninf, libmp.fnan):
        raise InputError(f"{name} must be a finite number, not {value}")
    text = libmp.to_str(parts, _FLOAT_DIGITS)
    # sympy keeps the precision. mpmath does not, but its mantissa is at most as long.
    precisions = (getattr(value, "_prec", 53), 53, max(53, parts[3]))
    if any(libmp.from_str(text, bits, "n") == parts for bits in precisions):
        return _read_text(text, name, "number")
    raise InputError(
        f"{name} is the float {brief(value)}, which has more than {_FLOAT_DIGITS} significant "
        "digits and may be rounded. Give it as text or as a fraction"
    )


def _read_float(value: SupportsFloat, name: str) -> fmpq:
    """A float stands for the decimal that was typed, where only one short decimal gives it."""
    if not math.isfinite(value):
        raise InputError(f"{name} must be a finite number, not {value}")
    most, text = _FLOAT_DIGITS, repr(float(value))
    if type(value) is not float and comes_from(value, "numpy"):
        import numpy

        if isinstance(value, (numpy.float16, numpy.float32)):
            most = int(numpy.finfo(value.dtype).precision)
            text = repr(float(numpy.format_float_scientific(value, unique=True)))
    significant = re.sub("[^0-9]", "", text.partition("e")[0]).strip("0")
    if float(value) == value and len(significant) <= most:
        return _read_text(text, name, "number")
    near = Fraction(float(value)).limit_denominator(10**6)
    meant = str(near) if near and math.isclose(near, value, rel_tol=10.0 ** (2 - most)) else text
    raise InputError(
        f"{name} is the float {text}, which has more than {most} significant digits and may be "
        f'rounded. Give it as text, such as "{meant}", or as Fraction(x) for its binary value'
    )


def _normalise(text: str) -> str:
    if not text.isascii():
        # A space keeps 1½ from becoming 11/2. Raised digits stay, lest 10² become 102.
        text = "".join(_normalise_character(character) for character in text)
    return " ".join(text.split())


def _normalise_character(character: str) -> str:
    if character.isdecimal():
        return str(unicodedata.decimal(character))
    form = unicodedata.decomposition(character)
    if form.startswith("<fraction>"):
        character = " " + unicodedata.normalize("NFKC", character)
    elif form.startswith(("<wide>", "<small>")):
        character = unicodedata.normalize("NFKC", character)
    return character.translate(_SIGNS)


def looks_numeric(text: str) -> bool:
    return _NUMBER.fullmatch(_normalise(text)) is not None


def _read_text(text: str, name: str, kind: Kind) -> fmpq:
    if text.isascii() and text.isdigit() and len(text) < 100:
        return fmpq(int(text))
    parts = _NUMBER.fullmatch(_normalise(text))
    if parts is None:
        raise InputError(f"{name} must be a number such as 7, 0.7, 7/10 or 70%, not {brief(text)}")
    if parts["den"] or parts["percent"]:
        kind = "chance" if kind == "chance" and not parts["den"] else "number"
    value = _read_decimal(parts["num"], text, name, kind)
    if parts["den"]:
        den = _read_decimal(parts["den"], text, name, kind)
        if not den:
            raise InputError(f"{name} divides by zero: {brief(text)}")
        value /= den
    if parts["units"]:
        if value >= 1 or len(parts["num"]) == 3:  # 1 500/3000 could be one half.
            raise InputError(f"{name} has a space inside a number: {brief(text)}")
        value += fmpz(parts["units"])
    if parts["percent"]:
        value /= 100
    return -value if parts["sign"] == "-" else value


def _read_decimal(token: str, text: str, name: str, kind: Kind) -> fmpq:
    digits, _, exponent = token.lower().partition("e")
    digits = re.sub(r"(?<=[0-9])_(?=[0-9])", "", digits)
    if "," in digits and EITHER.fullmatch(digits):
        if kind == "number":
            raise ambiguous(text, name)
        digits = digits.replace(",", "" if kind == "whole" else ".")
    grouped = _GROUPED.fullmatch(digits)
    if grouped and not _PLAIN.fullmatch(digits) and grouped[3] != (grouped[2] or ","):
        digits = re.sub("[^0-9]", "", grouped[1]) + "." + (grouped[4] or "")
    plain = _PLAIN.fullmatch(digits.replace(",", "."))
    if plain is None or not (plain[1] or plain[2]):
        raise InputError(f"{name} has a misplaced separator: {brief(text)}")
    decimals = plain[2] or ""
    power = (int(fmpz(exponent.lstrip("+"))) if exponent else 0) - len(decimals)
    limits.require("digits", limits.size(abs(power)) + len(digits), f"{name} = {brief(text)}")
    whole = fmpz(plain[1] + decimals)
    return fmpq(whole * fmpz(10) ** power) if power >= 0 else fmpq(whole, fmpz(10) ** -power)


def ambiguous(text: str, name: str) -> InputError:
    mark = "comma" if "," in text else "point"
    return InputError(
        f"{name} = {brief(text)} is ambiguous: the {mark} could separate thousands or decimals. "
        "Write thousands without a separator, or give the decimals a fourth digit"
    )


def decimal_marks(texts: Iterable[str]) -> frozenset[str]:
    """The marks that surely separate decimals in these numbers."""
    return frozenset(
        match[1]
        for text in texts
        if (match := _DECIMAL.fullmatch(text)) and not EITHER.fullmatch(text)
    )


def settle(text: str, name: str, marks: frozenset[str]) -> str:
    """Rewrite 1,234 or 1.234 by the decimal marks that the numbers around it use."""
    match = EITHER.fullmatch(text)
    if match is None or not marks:
        return text
    if len(marks) > 1:
        raise ambiguous(text, name)
    return text.replace(match[1], "." if match[1] in marks else "")
