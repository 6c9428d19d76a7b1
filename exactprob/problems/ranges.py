"""The ranges of the built-in games, whose chances may have any number of places."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from fractions import Fraction
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from exactprob.errors import InputError, brief
from exactprob.numbers.reading import read_chance, read_whole
from exactprob.numbers.rounding import decimal
from exactprob.questions.formula import publish

if TYPE_CHECKING:
    import random

Number = int | Fraction
Numbers = tuple[Number, ...]
Arguments = tuple[object, ...]

T = TypeVar("T")

_MOST_PLACES = 15


def places(value: Fraction) -> int | None:
    """How many decimals the value has, if it is a short decimal."""
    return next((n for n in range(_MOST_PLACES + 1) if not 10**n % value.denominator), None)


def as_decimal(value: Fraction | int) -> str:
    return decimal(value, places(Fraction(value)))


class Range(NamedTuple):
    low: Number
    high: Number

    def clip(self, value: Number) -> Number:
        return min(max(value, self.low), self.high)

    def near(self, *offsets: int) -> list[int]:
        """Whole values counted from the low end."""
        return list(dict.fromkeys(int(self.clip(self.low + offset)) for offset in offsets))

    def chances(self, *texts: str) -> list[Fraction]:
        return list(dict.fromkeys(Fraction(self.clip(Fraction(text))) for text in texts))

    def draw_whole(self, rng: random.Random) -> int:
        return rng.randint(int(self.low), int(self.high))

    def digits(self, least: int) -> int:
        """So many places, or more if the range is too narrow for that."""
        while 0 < (self.high - self.low) * 10**least < 10 and least < _MOST_PLACES:
            least += 1
        return least

    def draw_chance(self, rng: random.Random, digits: int) -> Fraction:
        scale = 10 ** self.digits(digits)
        low, high = math.floor(self.low * scale), math.ceil(self.high * scale)
        return Fraction(self.clip(Fraction(rng.randint(low, high), scale)))


CHANCE = Range(Fraction(0), Fraction(1))
SPECIAL_CHANCES = ("0.5", "0", "1", "0.49", "0.51", "0.499999", "0.500001", "0.01", "0.99")


def read_ranges(
    defaults: Mapping[str, Range], given: Mapping[str, object] | None, aliases: Mapping[str, str]
) -> list[Range]:
    """The ranges in argument order. A given one is a pair, or text such as "0..49"."""
    ranges = dict(defaults)
    for written, ends in (given or {}).items():
        name = aliases.get(str(written).lower(), str(written).lower())
        if name not in ranges:
            known = ", ".join(ranges) or "none"
            raise InputError(f"there is no range {brief(written)}; this game's ranges are: {known}")
        pair = ends.split("..") if isinstance(ends, str) else ends
        if not isinstance(pair, (tuple, list)) or len(pair) != 2:
            raise InputError(f"the range of {name} must be LOW..HIGH, not {brief(ends)}")
        low, high = (
            publish(read_chance(end, name)) if name == "p" else read_whole(end, name)
            for end in pair
        )
        if low > high or places(Fraction(low)) is None or places(Fraction(high)) is None:
            raise InputError(
                f"the range of {name} must go from a short decimal up to another, not {brief(ends)}"
            )
        ranges[name] = Range(low, high)
    return list(ranges.values())


def numbers_of(arguments: Arguments) -> Numbers:
    """The arguments of a case that was chosen from ranges, which are all numbers."""
    numbers = tuple(x for x in arguments if isinstance(x, (int, Fraction)))
    assert len(numbers) == len(arguments)
    return numbers


def within(arguments: Numbers, ranges: Sequence[Range]) -> bool:
    return all(low <= x <= high for x, (low, high) in zip(arguments, ranges, strict=True))


def in_turn(groups: Iterable[Iterable[T]]) -> Iterator[T]:
    """The first of each group, then the second of each, and so on."""
    for layer in itertools.zip_longest(*groups):
        yield from (item for item in layer if item is not None)
