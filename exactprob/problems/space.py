"""The inputs of a problem: its parameters, and the range of each."""

from __future__ import annotations

import math
import numbers
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from exactprob.errors import InputError, brief
from exactprob.numbers.reading import exact, read_whole
from exactprob.numbers.rounding import decimal
from exactprob.problems.cases import Numeral, places, places_to_split

if TYPE_CHECKING:
    import random

# A list parameter is held as a tuple, so that inputs can be hashed.
Argument: TypeAlias = Numeral | tuple[Numeral, ...]
Inputs: TypeAlias = tuple[Argument, ...]

_MOST_PLACES, _LONGEST_LIST = 30, 1_000_000


@dataclass(frozen=True)
class Many:
    """A list of values from a range. Its length is a number, or names an earlier parameter."""

    range: object
    length: int | str


class Parameter(NamedTuple):
    """An end or a length that is text names an earlier parameter. Integers have no `places`."""

    name: str
    low: Numeral | str
    high: Numeral | str
    places: int | None
    length: int | str | None

    @property
    def scale(self) -> int:
        """The values are the whole multiples of 1/scale, which are called ticks."""
        return int(10 ** (self.places or 0))

    def value(self, tick: int) -> Numeral:
        return tick if self.places is None else exact(Fraction(tick, self.scale))

    def text(self, argument: Argument) -> str:
        values = argument if isinstance(argument, tuple) else (argument,)
        if self.places is None:
            return " ".join(map(str, values))
        return " ".join(decimal(value, self.places) for value in values)


class Slot(NamedTuple):
    """What a parameter may be, once the earlier ones are known: its ends in ticks, and length.

    All that chooses or shrinks cases sees a range in this form, however its ends were written.
    """

    low: int
    high: int
    length: int | None
    scale: int

    @property
    def is_empty(self) -> bool:
        return self.length != 0 and (self.low > self.high or (self.length or 0) < 0)

    def clip(self, tick: int) -> int:
        return min(max(tick, self.low), self.high)

    def near(self, *offsets: int) -> list[int]:
        """Ticks counted from the low end."""
        return list(dict.fromkeys(self.clip(self.low + offset) for offset in offsets))

    def chance(self, value: Numeral | str) -> Fraction:
        """The nearest value that the slot holds."""
        return Fraction(self.clip(round(Fraction(value) * self.scale)), self.scale)

    def chances(self, *values: Numeral | str) -> list[Fraction]:
        return list(dict.fromkeys(map(self.chance, values)))

    def draw(self, rng: random.Random) -> int:
        return rng.randint(self.low, self.high)

    def draw_chance(self, rng: random.Random, digits: int) -> Fraction:
        width = Fraction(self.high - self.low, self.scale)
        step = self.scale // 10 ** places_to_split(width, digits)
        tick = step * rng.randint(self.low // step, -(-self.high // step))
        return Fraction(self.clip(tick), self.scale)


class Space:
    def __init__(self, parameters: Sequence[Parameter]) -> None:
        self.parameters = tuple(parameters)
        self.names = tuple(parameter.name for parameter in self.parameters)

    @staticmethod
    def read(ranges: object) -> Space:
        """A range is a pair, text such as "0..49", or a Many of one."""
        if not isinstance(ranges, Mapping):
            raise InputError(f"ranges must be a dict of name: (low, high), not {brief(ranges)}")
        parameters: list[Parameter] = []
        for name, given in ranges.items():
            if not isinstance(name, str) or not name.isidentifier():
                raise InputError(f"a parameter's name must be like n or p_b, not {brief(name)}")
            parameters.append(_read_parameter(name, given, parameters))
        return Space(parameters)

    def replaced(self, ranges: Mapping[str, object]) -> Space:
        """With other ranges for some parameters. A list stays one; a decimal keeps its places."""
        if unknown := [name for name in ranges if name not in self.names]:
            known = ", ".join(self.names) or "none"
            raise InputError(f"there is no range {brief(unknown[0])}; the ranges are: {known}")
        parameters: list[Parameter] = []
        for old in self.parameters:
            new = old
            if old.name in ranges:
                new = _read_parameter(old.name, ranges[old.name], parameters)
                if old.places is None and new.places is not None:
                    raise InputError(f"{old.name} is whole, so the ends of its range must be")
                finest = None if old.places is None else max(old.places, new.places or 0)
                new = new._replace(
                    places=finest, length=old.length if new.length is None else new.length
                )
            parameters.append(new)
        return Space(parameters)

    def slot(self, earlier: Sequence[Argument]) -> Slot:
        """For the parameter that comes after these arguments."""
        parameter = self.parameters[len(earlier)]

        def known(end: Numeral | str) -> Numeral:
            value = earlier[self.names.index(end)] if isinstance(end, str) else end
            assert not isinstance(value, tuple)
            return value

        low, high = (known(end) * parameter.scale for end in (parameter.low, parameter.high))
        length = None if parameter.length is None else int(known(parameter.length))
        return Slot(math.ceil(low), math.floor(high), length, parameter.scale)

    def fault(self, inputs: Sequence[object], bounded: bool = True) -> str | None:
        """Why these are not inputs of the space; None if they are. Ends count if `bounded`."""
        if len(inputs) != len(self.parameters):
            return f"it needs {len(self.parameters)} values, for {', '.join(self.names)}"
        known: list[Argument] = []
        for parameter, argument in zip(self.parameters, inputs, strict=True):
            slot = self.slot(known)
            values = argument if isinstance(argument, tuple) else (argument,)
            if slot.length != (len(values) if isinstance(argument, tuple) else None):
                wanted = "one number" if slot.length is None else f"a list of {slot.length} numbers"
                return f"{parameter.name} must be {wanted}"
            for value in values:
                if not isinstance(value, (int, Fraction)) or (value * parameter.scale) % 1:
                    most = parameter.places
                    kind = f"have {most} places at most" if most else "be whole"
                    return f"{parameter.name} must {kind}, unlike {brief(value)}"
                if bounded and not slot.low <= value * parameter.scale <= slot.high:
                    low, high = (parameter.text(parameter.value(tick)) for tick in slot[:2])
                    return f"{parameter.name} must lie from {low} to {high}, unlike {brief(value)}"
            known.append(argument)  # type: ignore[arg-type]
        return None

    def __contains__(self, inputs: Sequence[object]) -> bool:
        return self.fault(inputs) is None

    def read_inputs(self, given: object, name: str) -> Inputs:
        """A user's case, as exact numbers. It need not lie in the ranges."""
        listed = list(given) if isinstance(given, (tuple, list)) else [given]
        if len(self.parameters) == 1 and self.parameters[0].length is not None:
            listed = listed if listed and isinstance(listed[0], (tuple, list)) else [listed]
        if len(listed) != len(self.parameters):
            raise InputError(
                f"{name} {brief(given)} needs a value for each of {', '.join(self.names)}"
            )
        return tuple(
            tuple(_read_value(x, p) for x in value)
            if isinstance(value, (tuple, list))
            else _read_value(value, p)
            for p, value in zip(self.parameters, listed, strict=True)
        )


def _read_value(value: object, parameter: Parameter) -> Numeral:
    return read_whole(value, parameter.name, None) if parameter.places is None else exact(value)


def _read_parameter(name: str, given: object, earlier: Sequence[Parameter]) -> Parameter:
    scalars = {parameter.name: parameter for parameter in earlier if parameter.length is None}
    length = None
    if isinstance(given, Many):
        length, given = _read_length(name, given.length, scalars), given.range
    pair = given.split("..") if isinstance(given, str) else given
    if not isinstance(pair, (tuple, list)) or len(pair) != 2:
        raise InputError(
            f"the range of {name} must be (low, high) or LOW..HIGH, not {brief(given)}"
        )
    (low, low_places), (high, high_places) = (_read_end(name, end, scalars) for end in pair)
    if not isinstance(low, str) and not isinstance(high, str) and low > high:
        raise InputError(f"the range of {name} is empty: {brief(given)}")
    written = [count for count in (low_places, high_places) if count is not None]
    return Parameter(name, low, high, max(written, default=None), length)


def _read_length(name: str, length: object, scalars: Mapping[str, Parameter]) -> int | str:
    if isinstance(length, str) and length in scalars and scalars[length].places is None:
        longest = _largest(length, scalars)
    elif isinstance(length, str) and length.isidentifier():
        raise InputError(
            f"the length of {name} must name an earlier whole number, not {brief(length)}"
        )
    else:
        longest = length = read_whole(length, f"the length of {name}")
    if longest > _LONGEST_LIST:
        raise InputError(f"the list {name} may have {_LONGEST_LIST:,} values at most")
    return length


def _largest(end: Numeral | str, scalars: Mapping[str, Parameter]) -> Numeral:
    return _largest(scalars[end].high, scalars) if isinstance(end, str) else end


def _read_end(
    name: str, end: object, scalars: Mapping[str, Parameter]
) -> tuple[Numeral | str, int | None]:
    """The end, and the places that it is written with."""
    if isinstance(end, str) and end.strip().isidentifier():
        if end.strip() not in scalars:
            raise InputError(f"the range of {name} names {brief(end)}, which is no earlier number")
        return end.strip(), scalars[end.strip()].places
    if isinstance(end, numbers.Integral) and not isinstance(end, bool):
        return int(end), None
    try:
        value = exact(end)
    except InputError as error:
        raise InputError(f"in the range of {name}, {error}") from None
    needed = places(value, _MOST_PLACES)
    if needed is None:
        raise InputError(f"an end of the range of {name} must be a short decimal, not {brief(end)}")
    written = re.fullmatch(r"\s*[-+]?[0-9]*\.([0-9]+)\s*", str(end))
    # 1e9 is a whole number, though Python writes that float as 1000000000.0.
    if written is None or (isinstance(end, float) and abs(end) >= 1000 and not needed):
        return (value, needed) if needed else (int(value), None)
    return value, len(written[1])
