"""The types of a ring's members. FLINT's integers and integer polynomials share no base class."""

from __future__ import annotations

from typing import TYPE_CHECKING, Protocol

from flint import fmpz, fmpz_mpoly, fmpz_poly

if TYPE_CHECKING:
    from typing_extensions import Self


class Element(Protocol):
    """A FLINT integer or integer polynomial. It mixes with ints and with its own ring's members.

    It is false when it is zero. FLINT's stubs leave `__bool__` out, so it cannot be listed here.
    """

    def __add__(self, other: Self | int, /) -> Self: ...
    def __radd__(self, other: int, /) -> Self: ...
    def __sub__(self, other: Self | int, /) -> Self: ...
    def __rsub__(self, other: int, /) -> Self: ...
    def __mul__(self, other: Self | int, /) -> Self: ...
    def __rmul__(self, other: int, /) -> Self: ...
    def __floordiv__(self, other: Self | int, /) -> Self: ...
    def __divmod__(self, other: Self | int, /) -> tuple[Self, Self]: ...
    def __neg__(self) -> Self: ...
    def __pow__(self, exponent: int, /) -> Self: ...
    def gcd(self, other: Self, /) -> Self: ...


def integer(element: Element) -> fmpz:
    """A member of the ring with no symbol, by its own type."""
    assert isinstance(element, fmpz)
    return element


def univariate(element: Element) -> fmpz_poly:
    """A member of a ring with one symbol, by its own type."""
    assert isinstance(element, fmpz_poly)
    return element


def multivariate(element: Element) -> fmpz_mpoly:
    """A member of a ring with several symbols, by its own type."""
    assert isinstance(element, fmpz_mpoly)
    return element


def polynomial(element: Element) -> fmpz_poly | fmpz_mpoly:
    """A member of a ring with any symbols, by its own type."""
    assert isinstance(element, (fmpz_poly, fmpz_mpoly))
    return element
