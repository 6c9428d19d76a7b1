"""The states of a PRISM model. A named tuple would refuse names such as `pass` and `_x`."""

from __future__ import annotations

import functools
import operator
from collections.abc import Iterable
from typing import ClassVar


class Valuation(tuple[int, ...]):
    __slots__ = ()
    _fields: ClassVar[tuple[str, ...]] = ()

    def __repr__(self) -> str:
        pairs = zip(self._fields, self, strict=True)
        return "(" + ", ".join(f"{name}={value}" for name, value in pairs) + ")"

    def __reduce__(self) -> tuple[object, ...]:
        return valuation, (self._fields, tuple(self))


@functools.cache
def valuation_type(names: tuple[str, ...]) -> type[Valuation]:
    attributes = {
        name: property(operator.itemgetter(column))
        for column, name in enumerate(names)
        if not name.startswith("__")
    }
    return type("Valuation", (Valuation,), {**attributes, "__slots__": (), "_fields": names})


def valuation(names: tuple[str, ...], values: Iterable[int]) -> Valuation:
    return valuation_type(names)(values)
