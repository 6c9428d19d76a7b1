"""Matrices and lists of edges that are Python objects: lists, arrays, DataFrames and sparse."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Protocol, TypeGuard

from exactprob import limits
from exactprob.builders.states import State, require_hashable
from exactprob.builders.tables import edges, sparse, sums
from exactprob.builders.tables.draft import Draft
from exactprob.builders.tables.edges import Edge
from exactprob.builders.tables.labels import are_labels, is_whole, match
from exactprob.builders.tables.listing import Listing
from exactprob.builders.tables.matrices import Matrix, draft_matrix
from exactprob.errors import InputError, brief
from exactprob.files.tables import header_key


class _Frame(Protocol):
    index: Iterable[State]
    columns: Iterable[State]

    def items(self) -> Iterable[tuple[State, Iterable[object]]]: ...


def _is_frame(value: object) -> TypeGuard[_Frame]:
    frame = getattr(sys.modules.get("pandas"), "DataFrame", None)
    return frame is not None and isinstance(value, frame)


def read_matrix(
    rows: object,
    labels: Iterable[State] | None = None,
    *,
    normalise: bool = False,
    transpose: bool = False,
) -> Listing:
    if _is_frame(rows):
        draft = _draft_frame(rows, labels, transpose)
    elif sparse.is_sparse(rows):
        draft = sparse.draft_sparse(rows, _names(labels, sparse.size_of(rows)), transpose)
    else:
        draft = _draft_lists(rows, labels, transpose)
    return sums.finish(draft, normalise)


def _cells(value: object, name: str) -> list[object]:
    if getattr(value, "ndim", 0) and hasattr(value, "__array__"):
        return list(value.__array__())  # Not tolist(), which would widen a float32's 0.7.
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, (str, bytes, Mapping, set)) or not isinstance(value, Iterable):
        raise InputError(f"{name} must be a list, not {brief(value)}")
    return list(value)


def _state(value: object, name: str) -> State:
    require_hashable(value, name)
    is_numpy = type(value).__module__ == "numpy"
    state: State = value.item() if is_numpy and hasattr(value, "item") else value
    return state


def _names(labels: Iterable[State] | None, size: int) -> Sequence[State]:
    if labels is None:
        return range(size)
    names = [_state(label, "the label") for label in _cells(labels, "labels")]
    if not len(set(names)) == len(names) == size:
        raise InputError(f"labels must be {size} different states, one for each row")
    return names


def _draft_lists(matrix: object, labels: Iterable[State] | None, transpose: bool) -> Draft:
    rows = _cells(matrix, "the matrix")
    limits.require("transitions", len(rows) ** 2, "this matrix")
    names = _names(labels, len(rows))
    draft = Draft(is_matrix=True)
    draft.states.update(dict.fromkeys(names))
    for i, (name, row) in enumerate(zip(names, rows, strict=True)):
        cells = _cells(row, "a row of the matrix")
        if len(cells) != len(rows):
            raise InputError(
                f"row {i}, state {brief(name)}: the matrix has {len(rows)} rows, so it needs "
                f"{len(rows)} columns, not {len(cells)}"
            )
        for j, (other, cell) in enumerate(zip(names, cells, strict=True)):
            if isinstance(cell, float) and not cell:
                continue
            if transpose:
                draft.add(other, None, name, cell, f"column {j}, row {i}")
            else:
                draft.add(name, None, other, cell, f"row {i}, column {j}")
    return draft


def _draft_frame(frame: _Frame, labels: Iterable[State] | None, transpose: bool) -> Draft:
    index, columns = list(frame.index), list(frame.columns)
    limits.require("transitions", len(index) * len(columns), "this matrix")
    by_column = [_cells(column, "a column") for _, column in frame.items()]
    if index == list(range(len(index))) and columns and _holds_labels(columns, by_column[0]):
        index = [_state(label, "the label") for label in by_column[0]]
        columns, by_column = columns[1:], by_column[1:]
    axes = match([str(label) for label in index], [str(label) for label in columns], True)
    # A label that was not respelt keeps its type, and that of the rows comes first.
    states: dict[str, State] = {str(label): label for label in columns + index}
    if labels is not None:
        names = _names(labels, len(index))
        if set(names) != {states.get(text, text) for text in axes.side}:
            states |= dict(zip(axes.side, names, strict=True))
    rows = [[column[i] for column in by_column] for i in range(len(index))]
    matrix = Matrix(axes, rows, "the DataFrame", lambda i, j: f"row {i}, column {j}")
    return draft_matrix(matrix, lambda text: states.get(text, text), transpose)


def _holds_labels(columns: list[State], first: list[object]) -> bool:
    """Whether the row labels are the first column, as read_csv leaves them without index_col."""
    side, top = [str(cell) for cell in first], [str(label) for label in columns]
    if len(side) >= len(top) or not are_labels(side) or is_whole(top[0]):
        return False
    return match(side, top[1:], may_count=False).shared == len(side)


def read_edges(rows: object, *, has_moves: bool, normalise: bool = False) -> Listing:
    columns = ("from", "move", "to", "probability") if has_moves else edges.REQUIRED
    extra_names: list[str] = []
    if _is_frame(rows):
        names = [str(name) for name in rows.columns]
        places = _frame_columns(names, columns)
        extra = [j for j in range(len(names)) if j not in places]
        extra_names = [names[j] for j in extra]
        cells = [_cells(column, "a column") for _, column in rows.items()]
        records = list[object](zip(*(cells[j] for j in places + extra), strict=True))
    else:
        records = _cells(rows, "the edges")
    listed = _edges(records, columns, len(extra_names))
    return sums.finish(edges.draft_edges(listed, has_moves, extra_names), normalise)


def _frame_columns(names: list[str], columns: Sequence[str]) -> list[int]:
    """The positions of the columns: by their names, or in order if the names say nothing else."""
    found: list[str | None] = []
    for wanted in edges.spellings():
        keys = {header_key(spelling): column for spelling, column in wanted.items()}
        found = [keys.get(header_key(name)) for name in names]
        if "move" in found and "move" not in columns:
            raise InputError("the DataFrame has a move column; read it with Decision.from_edges")
        if all(found.count(column) == 1 for column in columns):
            return [found.index(column) for column in columns]
    in_order = zip(found, columns, strict=False)
    if len(names) == len(columns) and all(name in (None, column) for name, column in in_order):
        return list(range(len(columns)))
    raise InputError(f"the DataFrame needs the columns {', '.join(columns)}, not {brief(names)}")


def _edges(records: list[object], columns: Sequence[str], extra: int) -> Iterator[Edge]:
    for i, record in enumerate(records):
        cells = _cells(record, f"row {i}")
        if len(cells) != len(columns) + extra:
            raise InputError(f"row {i} must be ({', '.join(columns)}), not {brief(record)}")
        edge = dict(zip(columns, cells, strict=False))
        source, target = (_end(edge[end], f"row {i}: the state") for end in ("from", "to"))
        move = _state(edge.get("move"), f"row {i}: the move")
        extras = tuple(map(str, cells[len(columns) :]))
        yield Edge(source, move, target, edge["probability"], f"row {i}", extras)


def _end(value: object, name: str) -> State:
    state = _state(value, name)
    if (isinstance(state, float) and state != state) or type(state).__name__ == "NAType":
        raise InputError(f"{name} is missing")
    return state
