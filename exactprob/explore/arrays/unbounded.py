"""Arrays of whole numbers that never overflow.

A user's function gets its states as `Unbounded` arrays. Each operation on them bounds its result
from the sizes of its operands. If the bound fits a word, NumPy does the work as usual, and
otherwise Python's integers do. So every array holds exact values, as words or else as objects.
"""

from __future__ import annotations

import contextlib
import contextvars
import math
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import DTypeLike, NDArray

from exactprob.errors import InputError

Values = NDArray[np.generic]
OVERFLOW = "a number overflows the 64 bits of an array; leave out vectorised=True"
_LARGEST_WORD = 2**63 - 1
_MOST_BITS = 100_000


def _within_bits(bits: int, value: Callable[[], int]) -> int:
    if bits > _MOST_BITS:
        raise InputError(OVERFLOW)
    return value()


# A bound on the size of a result, from the sizes of the operands. No other ufunc can give a whole
# number that is out of the range of its operands' type.
_BOUNDS: dict[object, Callable[..., int]] = {
    np.add: lambda a, b: a + b,
    np.subtract: lambda a, b: a + b,
    np.multiply: lambda a, b: a * b,
    np.lcm: lambda a, b: a * b,
    np.square: lambda a: a * a,
    np.power: lambda a, b: _within_bits(max(a - 1, 0).bit_length() * b, lambda: a**b),
    np.left_shift: lambda a, b: _within_bits(b, lambda: a << b),
    np.negative: abs,
    np.absolute: abs,
    np.gcd: max,
    np.floor_divide: max,
    np.divmod: max,
    np.matmul: lambda a, b: _LARGEST_WORD + 1,
}
# These functions only move values about, or count them.
_MOVING = re.compile(
    "where|select|choose|take|clip|.*stack|concatenate|(as)?array|copy(to)?|put(mask)?|place|arange"
    "|(zeros|ones|full|empty)(_like)?|broadcast_.*|unique|(a|arg)?(max|min|sort)|searchsorted"
)
_WRITING = frozenset(("copyto", "put", "putmask", "place"))


@dataclass
class Trace:
    """What happened in one call of a user's function."""

    # A plain array came in, so some of the arithmetic went unseen.
    has_plain: bool = False
    # An array was changed in place, so the sizes that arrays remember may be out of date.
    has_writes: bool = False


_trace: contextvars.ContextVar[Trace | None] = contextvars.ContextVar("trace", default=None)


@contextlib.contextmanager
def tracing() -> Iterator[Trace]:
    token = _trace.set(trace := Trace())
    try:
        yield trace
    finally:
        _trace.reset(token)


def _current() -> Trace:
    return _trace.get() or Trace(has_writes=True)


class Unbounded(np.ndarray[tuple[int, ...], np.dtype[np.generic]]):
    _size: int | None = None

    def __array_ufunc__(
        self, ufunc: np.ufunc, method: str, *inputs: object, **options: object
    ) -> object:
        outputs = options.pop("out", None)
        if method == "at":  # The first operand is changed at some places, one after another.
            exact = _as_objects(bare(inputs[0]))
            ufunc.at(exact, *map(bare, inputs[1:]))  # type: ignore[arg-type]
            _write(inputs[0], unbounded(exact))
            return None
        operands, bound = [bare(x) for x in inputs], None
        if ufunc in _BOUNDS and all(map(_is_whole, operands)):
            bound = _bound(ufunc, method, inputs, operands)
            options.pop("dtype", None)
        if (bound or 0) > _LARGEST_WORD or any(map(_is_long, operands)):
            operands = list(map(_as_objects, operands))
        result = unbounded(getattr(ufunc, method)(*operands, **_bare_options(options)))
        if isinstance(outputs, tuple):
            for output, part in zip(
                outputs, result if isinstance(result, tuple) else [result], strict=True
            ):
                _write(output, part, options.get("where", True))
            return outputs if len(outputs) > 1 else outputs[0]
        if isinstance(result, Unbounded) and bound is not None and bound <= 2**62:
            result._size = bound
        return result

    def __array_function__(  # type: ignore[override]
        self,
        function: Callable[..., object],
        kinds: object,
        arguments: tuple[object, ...],
        options: Mapping[str, object],
    ) -> object:
        return exactly(function, *arguments, **options)

    def __getitem__(self, index: object) -> object:  # type: ignore[override]
        return unbounded(self.view(np.ndarray)[bare(index)])  # type: ignore[call-overload]

    def __setitem__(self, index: object, value: object) -> None:
        _current().has_writes = True
        self.view(np.ndarray)[bare(index)] = _fitted(value, self.dtype)  # type: ignore[call-overload]

    def __iter__(self) -> Iterator[object]:
        return map(unbounded, self.view(np.ndarray))

    def astype(self, dtype: DTypeLike, *_: object, **__: object) -> object:  # type: ignore[override]
        values = self.view(np.ndarray)
        if np.dtype(dtype).kind not in "iu":
            return values.astype(dtype).view(Unbounded)
        if values.dtype.kind in "fO" and (abs(values[abs(values) < math.inf]) >= 2**63).any():
            return unbounded(np.frompyfunc(int, 1, 1)(values))
        return unbounded(values.astype(np.int64))

    def dot(self, other: object) -> object:  # type: ignore[override]
        return exactly(np.dot, self, other)

    def fill(self, value: object) -> None:
        self[...] = value

    def put(self, *arguments: object, **options: object) -> None:
        exactly(np.put, self, *arguments, **options)


def exactly(function: Callable[..., object], /, *arguments: object, **options: object) -> object:
    """One of NumPy's functions. If it computes whole numbers, it does so again in Python's."""
    name = getattr(function, "__name__", "")
    _current().has_writes |= name in _WRITING or "out" in options
    given, named = [bare(x) for x in arguments], _bare_options(options)
    if _is_integer(named.get("dtype")):
        named["dtype"] = np.int64
    if any(map(_is_long, given)):
        given = [np.array(x, object) if type(x) is int else x for x in given]
    result = function(*given, **named)
    if (
        isinstance(result, (np.ndarray, np.integer))
        and _is_integer(result.dtype)
        and not _MOVING.fullmatch(name)
    ):
        with contextlib.suppress(TypeError, IndexError):  # It wants words, as indices.
            wide = [x if isinstance(x, int) else _as_objects(x) for x in given]
            result = function(*wide, **{k: x for k, x in named.items() if k != "dtype"})
    return unbounded(result)


def unbounded(value: object) -> object:
    """Arrays become Unbounded ones, of words if their numbers fit; and NumPy's ints, Python's."""
    if isinstance(value, np.ndarray):
        return _widened(value).view(Unbounded)
    if type(value) is tuple or type(value) is list:
        return type(value)(map(unbounded, value))
    return int(value) if isinstance(value, np.integer) else value


def bare(value: object) -> object:
    """As NumPy takes it. A plain array was made out of our sight, which the trace notes."""
    if isinstance(value, np.ndarray):
        if type(value) is not Unbounded and value.ndim:
            _current().has_plain = True
        return _widened(value.view(np.ndarray)) if value.dtype != object else np.asarray(value)
    if isinstance(value, (tuple, list)):
        return (list if isinstance(value, list) else tuple)(map(bare, value))
    return int(value) if isinstance(value, np.integer) else value


def _bare_options(options: Mapping[str, object]) -> dict[str, object]:
    return {name: bare(value) for name, value in options.items()}


def _is_long(value: object) -> bool:
    return type(value) is int and abs(value) > _LARGEST_WORD


def _is_integer(dtype: object) -> bool:
    return dtype is not None and np.dtype(dtype).kind in "iu"  # type: ignore[call-overload]


def _widened(values: Values) -> Values:
    if values.dtype.kind not in "iuO" or values.dtype == np.int64:
        return values
    if values.dtype.kind == "i":
        return values.astype(np.int64)
    items = values.reshape(-1).tolist()
    if all(type(x) is int and -_LARGEST_WORD - 1 <= x <= _LARGEST_WORD for x in items):
        return values.astype(np.int64)
    return values.astype(object)


def _is_whole(value: object) -> bool:
    if isinstance(value, (np.ndarray, np.generic)):
        if value.dtype == object:
            return all(isinstance(x, int) for x in value.reshape(-1).tolist())
        return value.dtype.kind in "biu"
    return (
        all(map(_is_whole, value)) if isinstance(value, (tuple, list)) else isinstance(value, int)
    )


def _as_objects(value: object) -> object:
    return np.asarray(value).astype(object) if _is_whole(value) else value


def _measured(value: object) -> int:
    if isinstance(value, int):
        return abs(value)
    values = np.asarray(value)
    if values.dtype == np.bool_ or not values.size:
        return 1
    return max(int(values.max()), -int(values.min()))


def _bound(ufunc: np.ufunc, method: str, inputs: tuple[object, ...], operands: list[object]) -> int:
    if method not in ("__call__", "outer"):
        is_sum = ufunc is np.add and len(operands) == 1
        return _measured(operands[0]) * np.size(operands[0]) if is_sum else _LARGEST_WORD + 1  # type: ignore[arg-type]
    if not _current().has_writes and ufunc is not np.power and ufunc is not np.left_shift:
        for given, operand in zip(inputs, operands, strict=True):
            if type(given) is Unbounded and given._size is None:
                given._size = _measured(operand)
        pairs = zip(inputs, operands, strict=True)
        sizes = (x._size if type(x) is Unbounded else _measured(y) for x, y in pairs)
        if (bound := _BOUNDS[ufunc](*sizes)) <= _LARGEST_WORD:
            return bound
    return _BOUNDS[ufunc](*map(_measured, operands))


def _fitted(value: object, dtype: np.dtype[np.generic]) -> object:
    """A value that is to be stored in an array of this type."""
    value = bare(value)
    is_word = isinstance(value, np.ndarray) and value.dtype == np.int64
    if dtype.kind in "iu" and not (is_word and dtype == np.int64):
        values, limits = np.asarray(value), np.iinfo(dtype)  # type: ignore[type-var]
        if values.size and not limits.min <= values.min() <= values.max() < limits.max + 1:
            raise InputError(OVERFLOW)
        return values.astype(dtype) if values.dtype == object else value
    return value


def _write(target: object, value: object, where: object = True) -> None:
    assert isinstance(target, np.ndarray)
    _current().has_writes = True
    bare(target)
    plain = target.view(np.ndarray)
    np.copyto(plain, _fitted(value, plain.dtype), where=bare(where))  # type: ignore[arg-type]
