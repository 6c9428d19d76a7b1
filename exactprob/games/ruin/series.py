"""Power series cut off after a few terms, which carry the moments of the duration along.

With w(1 + e) in place of the total weight w, every round is discounted by 1/(1 + e). The value of
ending at all is then E[(1 + e)^-T] = 1 - E[T] e + E[T(T + 1)/2] e^2 - ...
"""

from __future__ import annotations

from collections.abc import Iterable

from exactprob.algebra.elements import Element


class Series:
    __slots__ = ("terms",)

    def __init__(self, terms: Iterable[Element]) -> None:
        self.terms = list(terms)

    def __bool__(self) -> bool:
        return any(self.terms)

    def __add__(self, other: Element) -> Series:
        if isinstance(other, Series):
            return Series(a + b for a, b in zip(self.terms, other.terms, strict=True))
        return Series([self.terms[0] + other, *self.terms[1:]])

    def __mul__(self, other: Element) -> Series:
        if not isinstance(other, Series):
            return Series(term * other for term in self.terms)
        a, b = self.terms, other.terms
        return Series(sum(a[i] * b[n - i] for i in range(n + 1)) for n in range(len(a)))

    def __pow__(self, exponent: int) -> Series:
        if exponent == 1:
            return self
        half = self ** (exponent // 2)
        return half * half * (self if exponent % 2 else 1)

    def __floordiv__(self, divisor: Element) -> Series:
        return Series(term // divisor for term in self.terms)

    __radd__, __rmul__ = __add__, __mul__


def term(value: Element, n: int) -> Element:
    """The coefficient of e^n in a series or in a plain element."""
    if isinstance(value, Series):
        return value.terms[n]
    return value * int(n == 0)
