"""A game given as a list of its transitions, or as a matrix."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from flint import fmpq

from exactprob import limits
from exactprob.builders.laws import Quantities, require_distribution, total_of
from exactprob.errors import ExactProbError, InputError, brief
from exactprob.files.tables import tidy
from exactprob.formulas import algebra
from exactprob.formulas.formula import publish
from exactprob.formulas.piecewise import Piecewise
from exactprob.formulas.reading import Quantity, as_function
from exactprob.models.exploring import State, require_hashable
from exactprob.numbers.rounding import decimal
from exactprob.progress import track

Pairs = list[tuple[Any, State]]


class Listing:
    """The moves of every state. A chain has the one move None."""

    def __init__(self, has_moves: bool = False) -> None:
        self.has_moves = has_moves
        self.table: dict[State, dict[Any, Pairs]] = {}
        self.symbols: set[str] = set()
        self._chances = Quantities()
        self._places: dict[tuple[State, Any], str] = {}

    def add(self, source: State, move: Any, target: State, chance: object, place: str) -> None:
        try:
            value = self._chances.values[self._chances.add(chance, "the chance", "chance")]
        except ExactProbError as error:
            raise type(error)(f"{place}, state {brief(source)}: {error}") from None
        pairs = self.table.setdefault(source, {}).setdefault(move, [])
        self.table.setdefault(target, {})
        self._places.setdefault((source, move), place.partition(",")[0])
        if isinstance(value, Piecewise):
            self.symbols.update(value.symbols)
        if value != 0:
            pairs.append((value, target))

    def checked(self, normalise: bool) -> Listing:
        """Check every state, reachable or not, and put the chances in the form that users give."""
        for state, moves in track(self.table.items(), "checking the chances", len(self.table)):
            for move, pairs in moves.items():
                try:
                    chances = _distribution([c for c, _ in pairs], normalise, self.has_moves)
                except InputError as error:
                    named = f", move {brief(move)}" if self.has_moves else ""
                    place = self._places[state, move]
                    raise InputError(f"{place}, state {brief(state)}{named}: {error}") from None
                pairs[:] = [(publish(c), to) for c, (_, to) in zip(chances, pairs, strict=True)]
            if all(target == state for pairs in moves.values() for _, target in pairs):
                moves.clear()
        return self

    def step(self, state: State) -> Pairs | None:
        return self.table[state].get(None)

    def find(self, state: State, name: str) -> State:
        require_hashable(state, name)
        for spelling in (state, tidy(str(state))):
            if spelling in self.table:
                return spelling
        known = ", ".join(brief(s) for s, _ in zip(self.table, range(8), strict=False))
        known = known or "the file has none"
        more = ", ..." if len(self.table) > 8 else ""
        raise InputError(f"{name} {brief(state)} is not one of the states: {known}{more}")


def _distribution(chances: list[Quantity], normalise: bool, required: bool) -> list[Quantity]:
    if not chances and not required:
        return chances
    total = total_of(chances)
    if (
        normalise
        and total not in (0, 1)
        and not any(isinstance(c, fmpq) and c < 0 for c in chances)
    ):
        scaled = [algebra.divide(as_function(c), as_function(total)) for c in chances]
        return [f if f.symbols else f.cases[0].value for f in scaled]  # type: ignore[misc]
    if total == 1:
        require_distribution(chances)
    else:
        seen = f" (they come to {decimal(publish(total))})" if isinstance(total, fmpq) else ""
        advice = ". To scale them, use --normalise or normalise=True" if total else ""
        require_distribution(chances, seen + advice)
    return chances


def from_matrix(matrix: Any, labels: Sequence[State] | None, normalise: bool) -> Listing:
    rows = [_cells(row, "a row of the matrix") for row in _cells(matrix, "the matrix")]
    limits.require("transitions", len(rows) ** 2, "this matrix")
    names = range(len(rows)) if labels is None else _cells(labels, "labels")
    for name in names:
        require_hashable(name, "the label")
    if not len(set(names)) == len(names) == len(rows):
        raise InputError(f"labels must be {len(rows)} different states, one for each row")
    listing = Listing()
    for i, (name, row) in enumerate(zip(names, rows, strict=True)):
        if len(row) != len(rows):
            raise InputError(
                f"row {i}, state {brief(name)}: the matrix has {len(rows)} rows, so it needs "
                f"{len(rows)} columns, not {len(row)}"
            )
        for j, (target, cell) in enumerate(zip(names, row, strict=True)):
            listing.add(name, None, target, cell, f"row {i}, column {j}")
    return listing.checked(normalise)


def _cells(value: Any, name: str) -> list[Any]:
    if getattr(value, "ndim", 0):  # Not tolist(), which would widen a float32's 0.7.
        return list(value.__array__())
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, (str, bytes, Mapping, set)) or not isinstance(value, Iterable):
        raise InputError(f"{name} must be a list, not {brief(value)}")
    return list(value)
