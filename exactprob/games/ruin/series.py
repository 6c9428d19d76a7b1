"""Power series cut off after a few terms, which carry the moments of the duration along.

With w(1 + e) in place of the total weight w, every round is discounted by 1/(1 + e). The value of
ending at all is then E[(1 + e)^-T] = 1 - E[T] e + E[T(T + 1)/2] e^2 - ...
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import cast

from exactprob.algebra.elements import Element


class PowerSeries:
    __slots__ = ("terms",)

    def __init__(self, terms: Iterable[Element]) -> None:
        self.terms = list(terms)

    def __bool__(self) -> bool:
        return any(self.terms)

    def __add__(self, other: PowerSeries | Element | int) -> PowerSeries:
        if isinstance(other, PowerSeries):
            return PowerSeries(a + b for a, b in zip(self.terms, other.terms, strict=True))
        return PowerSeries([self.terms[0] + other, *self.terms[1:]])

    def __mul__(self, other: PowerSeries | Element | int) -> PowerSeries:
        if not isinstance(other, PowerSeries):
            return PowerSeries(term * other for term in self.terms)
        a, b = self.terms, other.terms
        return PowerSeries(
            sum((a[i] * b[n - i] for i in range(n)), a[n] * b[0]) for n in range(len(a))
        )

    def __pow__(self, exponent: int) -> PowerSeries:
        if exponent == 1:
            return self
        half = self ** (exponent // 2)
        square = half * half
        return square * self if exponent % 2 else square

    def __floordiv__(self, divisor: Element) -> PowerSeries:
        return PowerSeries(term // divisor for term in self.terms)

    __radd__, __rmul__ = __add__, __mul__


def power_series(terms: Iterable[Element]) -> Element:
    """A series to stand in for an element, where only +, *, ** and // by an element are used."""
    return cast(Element, PowerSeries(terms))


def term(value: Element, n: int) -> Element:
    """The coefficient of e^n in a series or in a plain element."""
    if isinstance(value, PowerSeries):
        return value.terms[n]
    return value if n == 0 else value * 0
