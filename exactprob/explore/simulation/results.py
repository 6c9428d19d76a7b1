"""What a simulation returns, as a plain value."""

from __future__ import annotations

import collections
import dataclasses
import enum
import math
import numbers
from collections.abc import Callable, Hashable
from decimal import Decimal
from fractions import Fraction

import numpy as np
from flint import fmpq

from exactprob.errors import InputError, brief
from exactprob.explore.simulation.graphs import Accumulated
from exactprob.explore.simulation.program.steps import Value
from exactprob.explore.simulation.values.cards import revealed
from exactprob.explore.simulation.values.contents import whole
from exactprob.explore.simulation.values.histories import History, Text
from exactprob.explore.simulation.values.standins import StandIn, is_a
from exactprob.explore.simulation.values.tallies import Tally
from exactprob.explore.simulation.values.uniforms import Symbol
from exactprob.formulas.piecewise import Symbolic
from exactprob.numbers.exact import from_flint

_NUMBERS = (numbers.Real, Decimal, np.bool_, Symbolic, Accumulated, type(NotImplemented))


class NoNumberError(InputError):
    """A mean or the like is asked of a result that is no number."""


def is_number(value: object) -> bool:
    return isinstance(value, (int, Fraction, float, Symbolic))


def require_number(value: Value) -> None:
    """Before anything inside a result that has no mean is made exact."""
    value = revealed(value)
    if type(value) in (History, Text) or not (is_a(value, StandIn) or is_a(value, _NUMBERS)):
        kind = {History: list, Text: str}.get(type(value), type(value))
        raise NoNumberError(
            f"the result may be a {kind.__name__}, which is no number; use pmf() or table(), or "
            "pick a number from it with map(), or with an index in --call"
        )


def plain(value: Value, exactly: Callable[[Value], fmpq]) -> Hashable:
    """Floats are read as meant, and a list or a dict becomes a tuple."""
    value = revealed(value)
    if type(value) is Symbol:
        return _Formula(value._function)
    if is_a(value, StandIn):
        value._unanswered()
    if isinstance(value, float) and math.isinf(value):
        return float(value)
    if isinstance(value, (float, np.floating, Fraction, Decimal)):
        number = exactly(value)
        return int(number.p) if number.q == 1 else from_flint(number)
    if isinstance(value, np.generic) or (isinstance(value, np.ndarray) and not value.ndim):
        item: Hashable = value.item()
        return plain(item, exactly) if isinstance(value, np.ndarray) else item
    if isinstance(value, (tuple, list, np.ndarray, collections.deque, set, frozenset, dict)):
        items = [plain(x, exactly) for x in (value.items() if isinstance(value, dict) else value)]
        if isinstance(value, (set, frozenset)):
            return frozenset(items)
        made: Hashable = getattr(type(value), "_make", tuple)(items)
        return made
    if dataclasses.is_dataclass(value) and type(value).__hash__ is None:
        return plain([getattr(value, x.name) for x in dataclasses.fields(value)], exactly)
    return as_state(value)


def equals(wanted: Value, exactly: Callable[[Value], fmpq], value: Value) -> bool:
    """Part by part, so that a counter is asked only whether it has the wanted value."""
    if type(value) is Tally:
        return bool(value == wanted)
    if is_a(value, (tuple, list)) and isinstance(wanted, tuple) and len(value) == len(wanted):
        return all(equals(x, exactly, part) for x, part in zip(wanted, value, strict=True))
    return bool(plain(value, exactly) == wanted)


def as_state(value: Value) -> Hashable:
    """As it is. It must be equal to its copies."""
    value = whole(_face_up(value))
    is_simple = value is None or isinstance(value, (enum.Enum, type))
    hashing: Value = type(value).__hash__
    if not is_simple and hashing in (None, object.__hash__):
        raise InputError(
            f"the result {brief(value)} is no plain value; return a number, a text or a tuple"
        )
    for part in value if isinstance(value, (tuple, frozenset)) else ():
        as_state(part)
    state: Hashable = value
    return state


def _face_up(value: Value) -> Value:
    return tuple(map(_face_up, value)) if type(value) is tuple else revealed(value)


class _Formula(Symbolic):
    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Formula) and self._function == other._function

    def __hash__(self) -> int:
        return hash(self._function)
