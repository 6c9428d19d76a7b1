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
# A size that is only an upper bound would make these bounds absurd.
_STEEP = frozenset((np.power, np.left_shift))
_WORDS = frozenset(map(np.dtype, (np.int64, np.bool_)))
# These functions only move values about, or count them.
_MOVING = re.compile(
    "where|select|choose|take|clip|.*stack|concatenate|(as)?array|copy(to)?|put(mask)?|place|arange"
    "|(zeros|ones|full|empty)(_like)?|broadcast_.*|unique|(a|arg)?(max|min|sort)|searchsorted"
)
_WRITING = frozenset(("copyto", "put", "putmask", "place"))


class Trace:
    """What happens in one call of a user's function, for which it is a context."""

    # A plain array came in, so some of the arithmetic went unseen.
    has_plain = False
    # An array was changed in place, so the sizes that arrays remember may be out of date.
    has_writes = False

    def __enter__(self) -> Trace:
        self._token = _trace.set(self)
        return self

    def __exit__(self, *_: object) -> None:
        _trace.reset(self._token)


_OUTSIDE = Trace()
_OUTSIDE.has_writes = True
_trace = contextvars.ContextVar("trace", default=_OUTSIDE)
_current = _trace.get


class Unbounded(np.ndarray[tuple[int, ...], np.dtype[np.generic]]):
    _size: int | None = None

    def __array_ufunc__(
        self, ufunc: np.ufunc, method: str, *inputs: object, **options: object
    ) -> object:
        if method == "__call__" and not options and (usual := _in_words(ufunc, inputs)) is not None:
            return usual
        outputs = options.pop("out", None)
        if method == "at":  # The first operand is changed at some places, one after another.
            exact = _as_objects(bare(inputs[0]))
            ufunc.at(exact, *map(bare, inputs[1:]))  # type: ignore[arg-type]
            _write(inputs[0], unbounded(exact))
            return None
        operands, bound = [bare(x) for x in inputs], 0
        if ufunc in _BOUNDS and all(map(_is_whole, operands)):
            bound = _bound(ufunc, method, operands)
            options.pop("dtype", None)
        if bound > _LARGEST_WORD or any(map(_is_long, operands)):
            operands = list(map(_as_objects, operands))
        result = unbounded(getattr(ufunc, method)(*operands, **_bare_options(options)))
        if isinstance(outputs, tuple):
            for output, part in zip(
                outputs, result if isinstance(result, tuple) else [result], strict=True
            ):
                _write(output, part, options.get("where", True))
            return outputs if len(outputs) > 1 else outputs[0]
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


def _in_words(ufunc: np.ufunc, inputs: tuple[object, ...]) -> object:
    """The usual case, done quickly: words whose remembered sizes show that the result fits.

    It gives None in any other case.
    """
    operands: list[object] = []
    sizes, bounding = [], _BOUNDS.get(ufunc)
    for given in inputs:
        if type(given) is Unbounded and given.dtype in _WORDS:
            operands.append(given.view(np.ndarray))
            if bounding and given._size is None:
                given._size = _measured(operands[-1])
            sizes.append(given._size)
        elif type(given) is int and abs(given) <= _LARGEST_WORD:
            operands.append(given)
            sizes.append(abs(given))
        else:
            return None
    if not bounding:
        return unbounded(ufunc(*operands))
    if ufunc in _STEEP or _current().has_writes or (bound := bounding(*sizes)) > _LARGEST_WORD:
        return None
    result = unbounded(ufunc(*operands))
    if type(result) is Unbounded:
        result._size = bound
    return result


def coordinates(columns: NDArray[np.int64]) -> list[Unbounded]:
    """The rows of a grid. Measuring them together is quicker than one by one."""
    size, rows = _measured(columns), [row.view(Unbounded) for row in columns]
    for row in rows:
        row._size = size
    return rows


def exactly(function: Callable[..., object], /, *arguments: object, **options: object) -> object:
    """One of NumPy's functions. If it computes whole numbers, it does so again in Python's."""
    name, given = getattr(function, "__name__", ""), [bare(x) for x in arguments]
    if name == "where" and not options and not any(map(_is_long, given)):  # The usual case.
        return unbounded(function(*given))
    _current().has_writes |= name in _WRITING or "out" in options
    named = _bare_options(options)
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
        return (value if value.dtype in _WORDS else _widened(value)).view(Unbounded)
    if type(value) is tuple or type(value) is list:
        return type(value)(map(unbounded, value))
    return int(value) if isinstance(value, np.integer) else value


def bare(value: object) -> object:
    """As NumPy takes it. A plain array was made out of our sight, which the trace notes."""
    if type(value) is Unbounded and value.dtype in _WORDS:
        return value.view(np.ndarray)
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
    return max(int(values.item(values.argmax())), -int(values.item(values.argmin())))


def _bound(ufunc: np.ufunc, method: str, operands: list[object]) -> int:
    if method not in ("__call__", "outer"):
        is_sum = ufunc is np.add and len(operands) == 1
        return _measured(operands[0]) * np.size(operands[0]) if is_sum else _LARGEST_WORD + 1  # type: ignore[arg-type]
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
