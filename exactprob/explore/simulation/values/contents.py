"""The stand-ins inside a value."""

from __future__ import annotations

import collections
import enum
import types
from collections.abc import Iterator

import numpy as np

from exactprob.explore.simulation.program.steps import Value
from exactprob.explore.simulation.values.cards import Card, revealed
from exactprob.explore.simulation.values.standins import NUMBERS, StandIn, is_a

ATOMS = NUMBERS | {str, bytes, complex, type(None), range, np.str_}
CONTAINERS = (list, tuple, set, frozenset, dict, collections.deque)
CODE = (type, types.FunctionType, types.ModuleType, enum.Enum, np.dtype, np.ufunc)


def whole(value: Value) -> Value:
    """The value for code that knows no stand-ins: with none inside it."""
    value = revealed(value)
    for holder, part in stand_ins(value):
        if type(part) is not Card or type(holder) is not list:
            part._unanswered()
        holder[:] = map(revealed, holder)
        whole(holder)
    return value


def stand_ins(value: Value) -> Iterator[tuple[Value, StandIn]]:
    """Each one inside a value, with what holds it."""
    seen, pending = set(), [(None, value)]
    while pending:
        holder, part = pending.pop()
        if type(part) in ATOMS or id(part) in seen or is_a(part, CODE):
            continue
        seen.add(id(part))
        if is_a(part, StandIn):
            yield holder, part
        elif is_a(part, CONTAINERS):
            inside = [*part, *part.values()] if isinstance(part, dict) else part
            if not set(map(type, inside)) <= ATOMS:
                pending += [(part, item) for item in inside]
        else:
            attributes = {} if hasattr(part, "__wrapped__") else getattr(part, "__dict__", {})
            pending += [(part, item) for item in attributes.values()]
