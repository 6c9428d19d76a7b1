"""What a script's value holds."""

from __future__ import annotations

import contextlib
import gc
import types
from fractions import Fraction

import numpy as np

_SHARED = (type, types.ModuleType, types.FunctionType, types.BuiltinFunctionType)
_CONSTANT = (int, float, complex, str, bytes, range, type(None))


def is_data(value: object) -> bool:
    """Whether it holds no code."""
    if type(value) in (list, tuple, set, frozenset, dict):
        with contextlib.suppress(RecursionError):
            return all(map(is_data, gc.get_referents(value)))
    return issubclass(type(value), (*_CONSTANT, np.number, Fraction))


def changeable_parts(value: object) -> set[int]:
    """The ids of the value and of all that it holds, but for constants and code."""
    seen: dict[int, object] = {}
    pending = [value]
    while pending:
        part = pending.pop()
        if id(part) not in seen and not issubclass(type(part), _SHARED + _CONSTANT):
            seen[id(part)] = part
            pending += [part.base] if type(part) is np.ndarray else gc.get_referents(part)
    return {key for key, part in seen.items() if type(part) not in (tuple, frozenset)}
