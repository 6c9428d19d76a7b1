"""Call a user's function on arrays of states, and check what it gives."""

from __future__ import annotations

import contextlib
import itertools
import numbers
from collections.abc import Callable, Hashable, Iterable, Mapping
from fractions import Fraction
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from exactprob.errors import InputError, brief
from exactprob.explore.arrays.twins import may_wrap_silently, twin
from exactprob.explore.arrays.unbounded import OVERFLOW, Trace, Values, bare, coordinates
from exactprob.explore.source import Function
from exactprob.kernels.arrays import Ints, LongGrid, ints
from exactprob.model.states import State, at, located

T = TypeVar("T")

_LONGEST_LIST = 100_000
_UNSEEN = (
    "an array is made out of sight, so an overflow could go unnoticed; make the array outside "
    "the function and give it a name, or leave out vectorised=True"
)


class Shape(NamedTuple):
    """A state is one int, or a tuple of `length` of them. The start's class makes such tuples."""

    length: int
    make: Callable[[Iterable[object]], State] | None

    @staticmethod
    def of(start: State) -> Shape:
        shape = Shape(1, None)
        if isinstance(start, tuple):
            shape = Shape(len(start), getattr(start, "_make", tuple))
        if not shape.length or shape.coordinates(start) is None:
            raise InputError(
                "with vectorised=True a state is an int or a tuple of ints of 64 bits, "
                f"unlike the start {brief(start)}"
            )
        return shape

    def coordinates(self, state: object) -> list[int] | None:
        parts = (state,) if self.make is None else state
        if not isinstance(parts, tuple) or len(parts) != self.length:
            return None
        whole = [int(part) for part in parts if isinstance(part, numbers.Integral)]
        fit = len(whole) == self.length and all(-(2**63) <= part < 2**63 for part in whole)
        return whole if fit else None

    def equal_to(self, state: object) -> list[int] | None:
        """The coordinates of the state that equals this one, as 3 equals 3.0 in a set."""
        parts = state if isinstance(state, tuple) else (state,)
        with contextlib.suppress(TypeError, ValueError, ArithmeticError):
            whole = tuple(int(part) for part in parts)
            if whole == parts:
                return self.coordinates(whole if isinstance(state, tuple) else whole[0])
        return None

    def joined(self, parts: Iterable[object]) -> State:
        return next(iter(parts)) if self.make is None else self.make(parts)


class Step(NamedTuple):
    """What the rules gave for some states. Move m has the pairs from ends[m - 1] up to ends[m].

    grid[pair, 0] holds a pair's weights, and grid[pair, 1:] its next states' coordinates.
    """

    moves: list[Hashable]
    ends: Ints
    grid: NDArray[np.int64]

    def chances(self, column: int) -> dict[tuple[Hashable, ...], Fraction]:
        """One state's chance of each move's next states, however the pairs are laid out."""
        found: dict[tuple[Hashable, ...], Fraction] = {}
        rows, spans = self.grid[:, :, column].tolist(), itertools.pairwise([0, *self.ends.tolist()])
        for move, (begin, end) in zip(self.moves, spans, strict=True):
            pairs = [row for row in rows[begin:end] if row[0] > 0]
            total = sum(weight for weight, *_ in pairs)
            for weight, *target in pairs:
                key = (move, *target)
                found[key] = found.get(key, 0) + Fraction(weight, total)
        return found


class Caller:
    """A user's function, for the batches of one exploration, or for just one."""

    def __init__(self, function: Function, name: str, shape: Shape) -> None:
        self.function, self.name, self._shape = function, name, shape
        self._twin: Function | None = None
        # The states of each batch, for the check that the function draws no random number.
        self.batches: list[Ints] = []

    def __call__(self, columns: LongGrid, read: Callable[[object, int], T]) -> T:
        """If the function fails, halving the batch finds a state that it fails on."""
        columns.flags.writeable = False  # With arrays, x += 1 would change the state itself.
        try:
            with np.errstate(divide="ignore", invalid="ignore"):  # These may have weight 0.
                return self._without_overflow(columns, read)
        except MemoryError as error:
            raise located(error, self.name, "with arrays of states") from None
        except Exception as error:
            failure = _explained(error, self.name)
        for half in np.array_split(columns, 2, axis=1) if columns.shape[1] > 1 else ():
            self(half.copy(), read)
        place = at(self._shape.joined(columns[:, 0].tolist()))
        raise located(failure, self.name, place) from failure

    def _without_overflow(self, columns: LongGrid, read: Callable[[object, int], T]) -> T:
        """A result counts once all the arithmetic that led to it has been seen.

        Plain arrays may come even from the twin, out of compiled code, say. Then each state is
        tried alone, in which case NumPy's numbers are scalars, and report an overflow themselves.
        Where even that cannot show one, the function is refused.
        """
        function, self._twin = self._twin or self.function, None
        while True:
            with Trace() as trace:
                found = read(function(self._shape.joined(coordinates(columns))), columns.shape[1])
            if function is not self.function and not trace.has_writes:
                self._twin = function  # What its tables remember of their sizes still holds.
            if not trace.has_plain:
                return found
            if function is not self.function or (function := twin(function)) is self.function:
                break
        for column in columns.T:
            try:
                with np.errstate(over="raise"):
                    read(self.function(self._shape.joined(column)), 1)
            except (FloatingPointError, OverflowError):
                raise
            except Exception as error:  # It needs arrays.
                raise InputError(_UNSEEN) from error
        if may_wrap_silently(self.function):
            raise InputError(_UNSEEN)
        return found

    def gives(
        self, column: LongGrid, read: Callable[[object, int], T], is_right: Callable[[T], object]
    ) -> bool:
        """Whether the result for one state is right. Plain arrays are quicker, and mostly do."""
        with contextlib.suppress(Exception), np.errstate(all="ignore"):
            if is_right(read(self.function(self._shape.joined(column.copy())), 1)):
                return True
        return bool(is_right(self(column, read)))


def _explained(failure: Exception, name: str) -> Exception:
    if isinstance(failure, ValueError) and "truth value of an array" in str(failure):
        return InputError(f"{name} gets arrays; use &, | and np.where in place of and, or and if")
    if isinstance(failure, (FloatingPointError, OverflowError)):
        return InputError(OVERFLOW)
    if isinstance(failure, ValueError) and "read-only" in str(failure):
        return InputError(f"{name} changes its state in place; write x = x + 1 in place of x += 1")
    return failure


def each(value: object, count: int, name: str) -> Values:
    """A scalar, or an array with a value for each state."""
    values = np.asarray(bare(value))
    if values.shape not in ((), (count,)):
        raise InputError(f"{name} has the shape {values.shape}, but there are {count} states")
    return values


def read_step(shape: Shape, has_moves: bool) -> Callable[[object, int], Step]:
    def read(given: object, count: int) -> Step:
        by_move: Mapping[Hashable, object] = {None: given}
        if has_moves:
            if not isinstance(given, Mapping) and given not in (None, [], ()):
                raise InputError(f"moves must return a dict of move: pairs, not {brief(given)}")
            by_move = given if isinstance(given, Mapping) else {}
        blocks: list[Values] = []
        ends = []
        for move, pairs in by_move.items():
            try:
                for pair in _pairs(pairs):
                    blocks.append(_block(pair, shape, count))
                    if len(blocks) > _LONGEST_LIST:
                        raise InputError(f"there are more than {_LONGEST_LIST:,} pairs")
            except InputError as error:
                raise InputError(f"move {brief(move)}: {error}" if has_moves else error) from None
            ends.append(len(blocks))
        grid = np.array(blocks, np.int64).reshape(len(blocks), shape.length + 1, count)
        return Step(list(by_move), ints(ends), grid)

    return read


def _pairs(given: object) -> Iterable[object]:
    if given is None:
        return ()
    if isinstance(given, (Mapping, str, bytes)) or not isinstance(given, Iterable):
        raise InputError(f"expected (weight, next state) pairs, not {brief(given)}")
    return given


def _block(pair: object, shape: Shape, count: int) -> Values:
    """A copy, as a generator may go on to change the arrays that it gave."""
    if not isinstance(pair, (tuple, list)) or len(pair) != 2:
        has_third = isinstance(pair, (tuple, list)) and len(pair) == 3
        advice = ". With vectorised=True a transition has no reward of its own; use reward="
        raise InputError(
            f"expected a (weight, next state) pair, not {brief(pair)}{advice if has_third else ''}"
        )
    weight, state = pair
    parts = (state,) if shape.make is None else state
    if isinstance(state, tuple) != (shape.make is not None) or len(parts) != shape.length:
        wanted = "one int" if shape.make is None else f"a tuple of {shape.length} ints"
        raise InputError(f"a next state must be {wanted}, as the start is, not {brief(state)}")
    block: Values = np.empty((shape.length + 1, count), np.int64)
    for row, value in enumerate((weight, *parts)):
        name = "a next state" if row else "a weight"
        values = each(value, count, name)
        if values.dtype == object and row:  # A next state of weight 0 may hold anything.
            values = np.where(block[0] != 0, values, 0)
        if values.dtype.kind not in "ib":
            _require_whole(values, name)
        block[row] = values
    return block


def _require_whole(values: Values, name: str) -> None:
    items = values.reshape(-1)[: None if values.dtype.kind in "uO" else 1].tolist()
    for item in items:
        if not isinstance(item, numbers.Integral):
            raise InputError(
                f"with vectorised=True {name} must be whole, not {brief(item)}. Weights are "
                "relative, so write 1 and 2 for 1/3 and 2/3, and // in place of /"
            )
        if not -(2**63) <= int(item) < 2**63:
            raise InputError(OVERFLOW)


def extremes(columns: LongGrid) -> set[int]:
    """A few states, with the least and the greatest of each coordinate among them."""
    count = columns.shape[1]
    spread = [0, count // 3, count // 2, 2 * count // 3, count - 1]
    return {*columns.argmin(axis=1).tolist(), *columns.argmax(axis=1).tolist(), *spread}
