"""Explore rules that take arrays of states."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from typing import NamedTuple, TypeVar

import numpy as np
from flint import fmpq

from exactprob.errors import InputError, brief
from exactprob.explore.arrays import calling
from exactprob.explore.arrays.calling import Shape, Step
from exactprob.explore.arrays.unbounded import Values
from exactprob.explore.drawing import forbidding_draws
from exactprob.explore.packed import packing
from exactprob.explore.packed.keys import KeyTable
from exactprob.explore.packed.packing import Packing
from exactprob.explore.packed.source import BATCH, Batch, PackedSource
from exactprob.explore.source import Function, Test, locked
from exactprob.formulas.chances import Quantities, flag_as_int
from exactprob.kernels.arrays import NONE, Flags, Ints, LongGrid, Longs, flagged, ints, zeros
from exactprob.kernels.compiling import Kernel
from exactprob.model.states import State, at
from exactprob.sparse.values import WORD, Amounts, ValueTable

T = TypeVar("T")

_GATHERED, _OUTSIDE, _BAD_WEIGHT = range(3)
_CHOICES, _EDGES, _STATE = range(3)
# Besides these calls, a batch is sampled for mixed states if it is full.
_FIRST_CALLS, _SAMPLE_EVERY = 16, 16
_MOST_PAIRS_AT_ONCE = 400_000


class _Gathered(NamedTuple):
    """As a `Batch`, before its packed states and its (weight, total) pairs have numbers."""

    choice_ends: Ints
    moves: Ints
    edge_ends: Ints
    keys: Longs
    fractions: Longs


class ArrayRules(PackedSource):
    least_batch = 64

    def __init__(self, rules: Function, has_moves: bool, start: State) -> None:
        self._shape = Shape.of(start)
        super().__init__(packing.roomy([(0, 0)] * self._shape.length), has_moves)
        self._rules, self._name = rules, "moves" if has_moves else "step"
        self._fractions = KeyTable(2)
        self._move_numbers: dict[tuple[type, Hashable], int] = {}
        self._move_names: list[Hashable] = []
        self._sets: dict[frozenset[State], KeyTable] = {}
        self._calls: dict[str, int] = {}
        self._most_states = 16

    def __setstate__(self, state: dict[str, object]) -> None:
        """A release counted its calls in another form."""
        vars(self).update(state, _calls={})

    @locked
    def states(self, numbers: Ints) -> list[State]:
        return list(map(self._shape.joined, self.columns(numbers).T.tolist()))

    def move(self, number: int) -> Hashable:
        return self._move_names[number]

    def _as_columns(self, states: Sequence[list[int]]) -> LongGrid:
        return np.array(states, np.int64).reshape(len(states), self._shape.length).T

    def _keys(self, states: Sequence[State]) -> Longs | None:
        listed = [found for state in states if (found := self._shape.equal_to(state)) is not None]
        if len(listed) < len(states):
            return None
        return packing.pack_if_fits(self.packing, self._as_columns(listed))

    def number(self, states: Sequence[State]) -> Ints:
        listed = [self._shape.coordinates(state) for state in states]
        if None in listed:
            raise InputError(
                f"the start {brief(states[listed.index(None)])} is unlike the game's own"
            )
        columns = self._as_columns([coordinates for coordinates in listed if coordinates])
        if not packing.fits(self.packing, columns).all():
            self._repack(columns)
        return self.table.number(packing.pack(self.packing, columns))

    def _repack(self, more: LongGrid) -> None:
        """Make room for more states. Their numbers stay the same."""
        known = packing.unpack(self.packing, self.table.keys(slice(None)))
        every = np.concatenate([known, more], axis=1)
        ranges = zip(every.min(axis=1).tolist(), every.max(axis=1).tolist(), strict=True)
        layout = packing.roomy(list(ranges))
        table = KeyTable(packing.width_of(layout))
        table.number(packing.pack(layout, known))
        self.packing, self.table = layout, table

    def _is_sampled(self, name: str, count: int) -> bool:
        calls = self._calls[name] = self._calls.get(name, -1) + 1
        return count > 1 and (calls < _FIRST_CALLS or not calls % _SAMPLE_EVERY or count >= BATCH)

    def _call(
        self, function: Function, name: str, columns: LongGrid, read: Callable[[object, int], T]
    ) -> T:
        with forbidding_draws(function, name, lambda: [(self._shape.joined(columns),)]):
            return calling.call(function, name, self._shape, columns, read)

    def _values(self, function: Function, name: str, numbers: Ints) -> Values:
        def read(given: object, count: int) -> Values:
            if given is None:
                raise InputError(f"{name} returned None")
            return np.broadcast_to(calling.each(given, count, f"what {name} gave"), count)

        columns = self.columns(numbers)
        values = self._call(function, name, columns, read)
        if self._is_sampled(name, len(numbers)):
            sample = calling.extremes(columns)
            sample = sample[values[sample] == values[sample]]  # A nan is refused when it is read.
            for i in set(sample.tolist()):
                alone = calling.call(function, name, self._shape, columns[:, [i]], read)
                if alone[0] != values[i]:
                    raise calling.mixes_states(name, self.state(numbers[i]))
        return values

    @locked
    def test(self, test: Test, numbers: Ints) -> Flags:
        if not len(numbers):
            return flagged(0)
        if not isinstance(test.given, frozenset):
            return self._values(test.given, test.name, numbers).astype(np.bool_)
        if test.given not in self._sets:
            members = [c for state in test.given if (c := self._shape.equal_to(state))]
            self._sets = {
                **dict(list(self._sets.items())[-8:]),
                test.given: KeyTable(self._shape.length),
            }
            self._sets[test.given].number(self._as_columns(members).T.reshape(-1))
        keys = np.ascontiguousarray(self.columns(numbers).T).reshape(-1)
        return self._sets[test.given].number(keys, adding=False) > NONE

    @locked
    def amounts(self, function: Function, name: str, numbers: Ints, moves: Ints | None) -> Amounts:
        if moves is None:
            return self._amounts(function, name, numbers)
        found = Amounts.zero(len(numbers))
        order = ints(np.argsort(moves, kind="stable"))
        for rows in (
            np.split(order, np.flatnonzero(np.diff(moves[order])) + 1) if len(order) else ()
        ):
            move = self.move(moves[rows[0]])
            own = self._amounts(lambda state, move=move: function(state, move), name, numbers[rows])
            found = found.replaced(rows, own)
        return found

    def _amounts(self, function: Function, name: str, numbers: Ints) -> Amounts:
        if not len(numbers):
            return Amounts.zero(0)
        values = self._values(function, name, numbers)
        if values.dtype.kind in "bi" and not (abs(values.astype(np.float64)) >= WORD).any():
            distinct = KeyTable(1)
            found = distinct.number(values.astype(np.int64))
            nums = distinct.keys(slice(None)).reshape(-1)
            return Amounts(found, ValueTable((), nums, np.ones_like(nums)))
        quantities, listed = Quantities(), []
        is_uniform = values.strides == (0,)
        for number, value in zip(
            numbers.tolist(), values[: 1 if is_uniform else None], strict=False
        ):
            try:
                listed.append(quantities.add(flag_as_int(value), f"the {name}"))
            except InputError as error:
                raise InputError(f"{at(self.state(number))}: {error}") from None
        return Amounts(zeros(len(numbers)) + ints(listed), ValueTable(quantities.values))

    def _step(self, numbers: Ints) -> Step:
        shape, columns = self._shape, self.columns(numbers)
        if not len(numbers):
            return Step([], ints([]), np.zeros((0, shape.length + 1, 0), np.int64))
        read = calling.read_step(shape, self.has_moves)
        step = self._call(self._rules, self._name, columns, read)
        for i in (0, len(numbers) - 1) if self._is_sampled(self._name, len(numbers)) else ():
            alone = calling.call(self._rules, self._name, shape, columns[:, [i]], read)
            if alone.chances(0) != step.chances(i):
                raise calling.mixes_states(self._name, self.state(numbers[i]))
        return step

    def expand(self, numbers: Ints, stopped: Flags) -> Batch:
        numbers, stopped = numbers[: self._most_states], stopped[: self._most_states]
        step = self._step(numbers[~stopped])
        pairs, _, count = step.grid.shape
        self._most_states = min(BATCH, _MOST_PAIRS_AT_ONCE // (pairs + 1) + 16)
        grid = step.grid.reshape(-1, max(count, 1))
        room = len(numbers) + len(step.moves) * count
        choice_ends, moves, edge_ends = zeros(len(numbers)), zeros(room), zeros(room)
        fractions, cursor = np.empty(2 * pairs * count, np.int64), np.zeros(3, np.int64)
        while True:
            keys = np.zeros(pairs * count * self.table.width, np.int64)
            rows = _Gathered(choice_ends, moves, edge_ends, keys, fractions)
            status = _gather(grid, step.ends, stopped, self.packing, self.table.width, rows, cursor)
            if status == _GATHERED:
                break
            if status == _BAD_WEIGHT:
                place = at(self.state(numbers[cursor[_STATE]]))
                raise InputError(f"{place}: a weight is negative, or the weights sum past 2^63")
            self._repack(
                np.moveaxis(step.grid[:, 1:], 1, 0)[:, step.grid[:, 0] != 0].astype(np.int64)
            )
        choices, edges = cursor[_CHOICES], cursor[_EDGES]
        labels = moves[:choices]
        if self.has_moves:
            labels = ints([*map(self._move_number, step.moves), NONE])[labels]
        targets = self.table.number(keys[: edges * self.table.width])
        chances = self._fractions.number(fractions[: 2 * edges])
        return Batch(choice_ends, labels, edge_ends[:choices], targets, chances)

    def _move_number(self, move: Hashable) -> int:
        number = self._move_numbers.setdefault((type(move), move), len(self._move_names))
        if number == len(self._move_names):
            self._move_names.append(move.item() if isinstance(move, np.generic) else move)
        return number

    def chance_table(self) -> ValueTable:
        nums, dens = self._fractions.keys(slice(None)).T
        if dens.max(initial=0) >= WORD:
            return ValueTable(map(fmpq, nums.tolist(), dens.tolist()))
        return ValueTable((), np.ascontiguousarray(nums), np.ascontiguousarray(dens))


@Kernel
def _gather(
    grid: LongGrid,
    ends: Ints,
    stopped: Flags,
    layout: Packing,
    width: int,
    gathered: _Gathered,
    cursor: Longs,
) -> int:
    """List each state's transitions: the packed next state, the weight and the total."""
    choice_ends, moves, edge_ends, keys, fractions = gathered
    rows, choices, edges, column = len(layout.lows) + 1, 0, 0, 0
    for state in range(len(stopped)):
        cursor[_STATE], before, begin = state, choices, 0
        for move in range(0 if stopped[state] else len(ends)):
            total = 0
            for pair in range(begin, ends[move]):
                if not 0 <= grid[pair * rows, column] <= 2**63 - 1 - total:
                    return _BAD_WEIGHT
                total += grid[pair * rows, column]
            for pair in range(begin, ends[move]):
                if grid[pair * rows, column] == 0:
                    continue
                for c in range(rows - 1):
                    value = grid[pair * rows + 1 + c, column]
                    if layout.masks[c] >= 0 and not layout.lows[c] <= value <= layout.highs[c]:
                        return _OUTSIDE
                    keys[edges * width + layout.words[c]] |= (
                        value - layout.lows[c]
                    ) << layout.shifts[c]
                fractions[2 * edges], fractions[2 * edges + 1] = grid[pair * rows, column], total
                edges += 1
            if total:
                moves[choices], edge_ends[choices] = move, edges
                choices += 1
            begin = ends[move]
        if choices == before:
            moves[choices], edge_ends[choices] = NONE, edges
            choices += 1
        choice_ends[state] = choices
        column += 0 if stopped[state] else 1
    cursor[_CHOICES], cursor[_EDGES] = choices, edges
    return _GATHERED
