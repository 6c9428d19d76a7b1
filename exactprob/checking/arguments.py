"""A case's arguments in their three forms: exact, as floats, and written for a report."""

from __future__ import annotations

import copy
import numbers
import re
import sys
from collections.abc import Callable, Iterable
from fractions import Fraction

from exactprob.checking.values import INTEGER, is_integer, value_of
from exactprob.errors import InputError, UndefinedError, brief
from exactprob.numbers.exact import short
from exactprob.numbers.reading import exact
from exactprob.problems.cases import as_decimal, places

# Reading these as one number would lose something: 5 500, 0011, 1/02, 1_0, 1,2 and 10.100.200.
_MORE_THAN_A_NUMBER = re.compile(r"\S\s+\S|(^|/)[-+]?0\d|[_'’]|[1-9]0*,|\.\d*\.|,\d*,")


def read_argument(value: object) -> object:
    """Numbers become exact, at any depth. Text does if it is plainly one number."""
    if isinstance(value, str):
        return read_text(value)
    if isinstance(value, numbers.Number) or hasattr(value, "_mpf_") or is_integer(value):
        return read_numeric(value)
    if _is_array(value, "iub") or _holds_words(value):
        return value
    return _map_inside(value, read_argument)


def read_text(text: str) -> Fraction | str:
    if _MORE_THAN_A_NUMBER.search(text.strip()):
        return text
    try:
        return exact(text)
    except InputError:
        return text


def read_numeric(value: object) -> object:
    """A float stands for the short decimal that was typed, or else for its binary value."""
    if isinstance(value, bool) or _is_array(value, "iubfO"):
        return value
    try:
        number = exact(value)
    except InputError:
        binary = None if isinstance(value, (str, complex)) else value_of(value)
        return binary if isinstance(binary, Fraction) else value
    return int(number) if hasattr(value, "__index__") else number


def _holds_words(value: object) -> bool:
    """Rows of a grid, such as ["101", "110"], are words. ["1/2", "1"] holds numbers."""
    if not isinstance(value, (list, tuple, set, frozenset)):
        return False
    if not all(isinstance(item, str) for item in value):
        return False
    if all(INTEGER.fullmatch(item) for item in value):
        return True
    return any(isinstance(read_text(item), str) for item in value)


def as_floats(value: object) -> object:
    """A copy with a double for each fraction, at any depth."""
    if isinstance(value, Fraction):
        return as_double(value)
    mapped = _map_inside(value, as_floats)
    numpy = sys.modules.get("numpy")
    if numpy is not None and isinstance(mapped, numpy.ndarray) and mapped.dtype == object:
        all_doubles = all(isinstance(item, float) for item in mapped.flat)
        return mapped.astype(float) if all_doubles else mapped
    return mapped


def as_double(value: object) -> object:
    if not isinstance(value, (int, Fraction)):
        return value
    try:
        return float(value)
    except OverflowError:
        raise UndefinedError("the input is too large for a double") from None


def map_fractions(value: object, change: Callable[[Fraction], object]) -> object:
    """A copy in fresh containers, with each fraction changed, at any depth."""
    if isinstance(value, Fraction):
        return change(value)
    return _map_inside(value, lambda item: map_fractions(item, change))


def _is_array(value: object, kinds: str) -> bool:
    numpy = sys.modules.get("numpy")
    return numpy is not None and isinstance(value, numpy.ndarray) and value.dtype.kind in kinds


def _map_inside(value: object, change: Callable[[object], object]) -> object:
    """A container of the same type with each item changed; anything else as it is."""
    if isinstance(value, tuple) and hasattr(value, "_make"):
        return value._make(map(change, value))
    if isinstance(value, dict):
        mapping = copy.copy(value)
        mapping.clear()
        for key, item in value.items():
            mapping[key if isinstance(key, str) else change(key)] = change(item)
        return mapping
    for container in (list, tuple, set, frozenset):
        if type(value) is container and isinstance(value, Iterable):
            return container(map(change, value))
    numpy = sys.modules.get("numpy")
    if numpy is None or not isinstance(value, numpy.ndarray):
        return value
    if not _is_array(value, "fO"):
        return value.copy()
    array = numpy.empty(value.shape, object)
    for index, item in numpy.ndenumerate(value):
        array[index] = change(item)
    return array


def written(value: object) -> str:
    if not isinstance(value, Fraction):
        return brief(map_fractions(value, _Label))
    if abs(value) >= 1e300:
        return short(value)
    if places(value) is not None:
        return as_decimal(value)
    return repr(float(value)) if float(value) == value else short(value)


def typed(value: object) -> str:
    """As a program reads it: in full, and a list as its values with spaces."""
    if isinstance(value, Fraction):
        is_double = abs(value) < 1e300 and float(value) == value
        return written(value) if places(value) is not None or is_double else str(Fraction(value))
    if isinstance(value, Iterable) and not isinstance(value, str):
        return " ".join(map(typed, value))
    return str(value)


class _Label:
    """Stands in for a fraction inside a container, so that it prints as it would alone."""

    def __init__(self, value: Fraction) -> None:
        self._value = value

    def __repr__(self) -> str:
        return written(self._value)
