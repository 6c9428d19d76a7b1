"""The fraction that users get, and its conversions to and from FLINT."""

from __future__ import annotations

import numbers
from collections.abc import Callable
from fractions import Fraction
from typing import Protocol, cast

from flint import fmpq, fmpz

from exactprob.numbers import specs

SHORT_DIGITS = 120
# A fraction with a longer denominator is hard to size up by eye.
_PLAIN_DENOMINATOR = 99


class _Page(Protocol):
    def text(self, text: str, /) -> None: ...


class _Coprime:
    """Fraction copies any Rational as it is, which skips its quadratic gcd."""

    def __init__(self, numerator: int, denominator: int) -> None:
        self.numerator, self.denominator = numerator, denominator


numbers.Rational.register(_Coprime)


class Exact(Fraction):
    """A Fraction that prints at any size. Arithmetic on it gives another."""

    __slots__ = ()

    def __str__(self) -> str:
        return exact_text(self)

    __repr__ = __str__

    def __format__(self, spec: str) -> str:
        """As for a float, as in f"{x:.3f}", and rounded correctly. Padding keeps the fraction."""
        return format(str(self), spec) if specs.is_padding(spec) else specs.formatted(self, spec)

    def _repr_pretty_(self, page: _Page, _: bool) -> None:
        """For IPython and notebooks: a long fraction has its decimal beside it."""
        from exactprob.numbers.rounding import readable

        is_long = self.denominator > (_PLAIN_DENOMINATOR if abs(self) < 100 else 1)
        page.text(f"{short(self)}  ({readable(self)})" if is_long else str(self))

    def _latex(self, printer: object) -> str:
        """For sympy.latex, which would otherwise take this for one of its own rationals."""
        num, den = fmpz(abs(self.numerator)), fmpz(self.denominator)
        text = str(num) if den == 1 else rf"\frac{{{num}}}{{{den}}}"
        return "-" + text if self < 0 else text

    def _sympystr(self, printer: object) -> str:
        return str(self)

    def __reduce__(self) -> tuple[object, ...]:
        return _from_hex, (hex(self.numerator), hex(self.denominator))

    def __copy__(self) -> Exact:
        return self

    def __deepcopy__(self, memo: object) -> Exact:
        return self


def _keeping_type(name: str) -> Callable[..., object]:
    inherited = getattr(Fraction, name)

    def method(*operands: object) -> object:
        result = inherited(*operands)
        return Exact(result) if type(result) is Fraction else result

    return method


for _name in ("add", "sub", "mul", "truediv", "mod"):
    setattr(Exact, f"__{_name}__", _keeping_type(f"__{_name}__"))
    setattr(Exact, f"__r{_name}__", _keeping_type(f"__r{_name}__"))
for _name in ("pow", "neg", "pos", "abs"):
    setattr(Exact, f"__{_name}__", _keeping_type(f"__{_name}__"))


def coprime(numerator: int, denominator: int) -> Exact:
    """The fraction of two coprime integers, the second positive."""
    return Exact(cast(numbers.Rational, _Coprime(numerator, denominator)))


def _from_hex(numerator: str, denominator: str) -> Exact:
    return coprime(int(numerator, 16), int(denominator, 16))


def from_flint(value: fmpq | fmpz) -> Exact:
    return coprime(int(value.numerator), int(value.denominator))


def exact_text(value: Fraction | int) -> str:
    num = str(fmpz(value.numerator))
    return num if value.denominator == 1 else f"{num}/{fmpz(value.denominator)}"


def shorten(digits: str, most: int = SHORT_DIGITS) -> str:
    """A long integer by its two ends and its length."""
    if len(digits) <= most:
        return digits
    return f"{digits[:20]}...{digits[-20:]} ({len(digits.lstrip('-')):,} digits)"


def short(value: Fraction | fmpq | int) -> str:
    """The fraction, each side shortened if it is long."""
    num = shorten(str(fmpz(value.numerator)))
    if value.denominator == 1:
        return num
    den = shorten(str(fmpz(value.denominator)))
    return f"{num} / {den}" if "..." in num + den else f"{num}/{den}"
