"""Two fractions that are proved to hold an exact answer."""

from __future__ import annotations

from fractions import Fraction

from flint import fmpq

from exactprob.errors import InputError, UndefinedError
from exactprob.numbers import specs
from exactprob.numbers.digits import magnitude, scaled
from exactprob.numbers.exact import Exact, from_flint
from exactprob.numbers.reading import read_number

_ZERO = fmpq(0)


class Enclosure:
    """The exact value lies from `low` to `high`. It prints at most `digits` digits, all proved.

    Arithmetic with numbers and other enclosures gives an enclosure of the result.
    """

    __slots__ = ("_high", "_low", "digits")

    def __init__(self, low: object, high: object, digits: int = 12) -> None:
        self._low = low if isinstance(low, fmpq) else read_number(low, "low")
        self._high = high if isinstance(high, fmpq) else read_number(high, "high")
        self.digits = digits
        if self._low > self._high:
            raise InputError("the low end of an enclosure must not be above its high end")

    @property
    def low(self) -> Exact:
        return from_flint(self._low)

    @property
    def high(self) -> Exact:
        return from_flint(self._high)

    def __contains__(self, value: object) -> bool:
        if isinstance(value, float):
            return self.low <= value <= self.high
        other = _enclosing(value)
        return bool(self._low <= other._low and other._high <= self._high)

    def __float__(self) -> float:
        return float(from_flint((self._low + self._high) / 2))

    def __eq__(self, other: object) -> bool:
        """Equal ends; or the one number that both ends are."""
        if isinstance(other, Enclosure):
            return ends(self) == ends(other)
        return self.low == other and self.high == other

    def __hash__(self) -> int:
        return hash(self.low if self._low == self._high else (self.low, self.high))

    def __bool__(self) -> bool:
        if self._low != self._high and 0 in self:
            raise self.too_wide("whether it is 0")
        return bool(self._low)

    def __reduce__(self) -> tuple[object, ...]:
        return Enclosure, (self.low, self.high, self.digits)

    def too_wide(self, question: str) -> UndefinedError:
        return UndefinedError(
            f"the enclosure {self} is too wide to tell {question}; ask for more digits, "
            "or for the exact answer"
        )

    def _between(self, other: Enclosure, *corners: fmpq) -> Enclosure:
        return Enclosure(min(corners), max(corners), min(self.digits, other.digits))

    def __neg__(self) -> Enclosure:
        return Enclosure(-self._high, -self._low, self.digits)

    def __add__(self, value: object) -> Enclosure:
        other = _enclosing(value, self.digits)
        return self._between(other, self._low + other._low, self._high + other._high)

    def __sub__(self, value: object) -> Enclosure:
        return self + -_enclosing(value, self.digits)

    def __rsub__(self, value: object) -> Enclosure:
        return -self + value

    def __mul__(self, value: object) -> Enclosure:
        other = _enclosing(value, self.digits)
        return self._between(other, *(a * b for a in ends(self) for b in ends(other)))

    def __truediv__(self, value: object) -> Enclosure:
        other = _enclosing(value, self.digits)
        if 0 in other:
            raise ZeroDivisionError("the divisor may be 0")
        return self._between(other, *(a / b for a in ends(self) for b in ends(other)))

    def __rtruediv__(self, value: object) -> Enclosure:
        return _enclosing(value, self.digits) / self

    __radd__, __rmul__ = __add__, __mul__

    def __format__(self, spec: str) -> str:
        if specs.is_padding(spec):
            return format(str(self), spec)
        low, high = (specs.formatted(end, spec) for end in (self.low, self.high))
        if low != high:
            raise self.too_wide(f"its digits in the format {spec}")
        return low

    def __str__(self) -> str:
        """Rounding is monotone, so digits on which both ends agree are the exact value's."""
        if self._low == self._high == 0:
            return "0"
        for count in self._digit_counts():
            low, high = (_figures(end, count) for end in (self.low, self.high))
            if low == high:
                return low
        reach = max(-self._low, self._high)
        places = -magnitude(reach.p, reach.q)
        return f"0 ± {scaled(reach.p, reach.q, places, 'ceiling')}e{-places:+03d}"

    __repr__ = __str__

    def _digit_counts(self) -> list[int]:
        """One digit more than was asked for settles a value that lies half-way between two."""
        if 0 in self:
            return []
        if self._low == self._high:
            return [self.digits]
        ratio = abs(self._low) / (self._high - self._low)
        most = min(self.digits, magnitude(ratio.p, ratio.q) + 2)
        return [most, most + 1, *range(most - 1, 0, -1)] if most > 0 else []


def ends(enclosure: Enclosure) -> tuple[fmpq, fmpq]:
    return enclosure._low, enclosure._high


def least_size(enclosure: Enclosure) -> fmpq:
    """The smallest absolute value in the enclosure."""
    return max(enclosure._low, -enclosure._high, _ZERO)


def _enclosing(value: object, digits: int = 12) -> Enclosure:
    return value if isinstance(value, Enclosure) else Enclosure(value, value, digits)


def _figures(value: Fraction, count: int) -> str:
    return specs.formatted(value, f"#.{count}g").replace(".e", "e").removesuffix(".")
