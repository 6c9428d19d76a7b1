"""Matrices and lists of edges that are Python objects: lists, arrays, DataFrames and sparse."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from numbers import Real
from typing import Protocol, TypeGuard

import numpy as np

from exactprob import limits
from exactprob.errors import InputError, brief
from exactprob.files.tables import header_key
from exactprob.formats.tables import edges, graphs, sparse
from exactprob.formats.tables.cells import ROUNDING, rough_size
from exactprob.formats.tables.columns import REQUIRED, Columns
from exactprob.formats.tables.draft import Draft
from exactprob.formats.tables.edges import Edge
from exactprob.formats.tables.labels import Axes, are_labels, is_whole, match, require_no_total_row
from exactprob.formats.tables.listing import Listing
from exactprob.formats.tables.matrices import LabelledMatrix, draft_matrix, require_row_labels
from exactprob.formats.tables.settling import Units
from exactprob.model.states import State, require_hashable
from exactprob.progress import without_collections


class _Frame(Protocol):
    index: Iterable[State]
    columns: Iterable[State]

    def items(self) -> Iterable[tuple[State, Iterable[object]]]: ...


def _is_frame(value: object) -> TypeGuard[_Frame]:
    frame = getattr(sys.modules.get("pandas"), "DataFrame", None)
    return frame is not None and isinstance(value, frame)


@without_collections()
def read_matrix(
    rows: object,
    labels: Iterable[State] | None = None,
    *,
    normalise: bool = False,
    transpose: bool = False,
    rates: bool = False,
) -> Listing:
    if _is_frame(rows):
        draft = _draft_frame(rows, labels, transpose, rates)
    elif sparse.is_sparse(rows):
        draft = sparse.draft_sparse(rows, _names(labels, sparse.size_of(rows)), transpose)
    else:
        draft = draft_lists(rows, labels, transpose)
    return Units(normalise, rates).finish(draft)


def _cells(value: object, name: str) -> list[object]:
    masks = sys.modules.get("numpy.ma")
    if masks is not None and masks.is_masked(value):
        raise InputError(f"{name} has masked cells; fill them first")
    if getattr(value, "ndim", 0) and hasattr(value, "__array__"):
        return list(value.__array__())  # Not tolist(), which would widen a float32's 0.7.
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, (str, bytes, Mapping, set)) or not isinstance(value, Iterable):
        raise InputError(f"{name} must be a list, not {brief(value)}")
    return list(value)


def _state(value: object, name: str) -> State:
    require_hashable(value, name)
    return value.item() if isinstance(value, np.generic) else value


def _names(labels: Iterable[State] | None, size: int) -> Sequence[State]:
    if labels is None:
        return range(size)
    names = [_state(label, "the label") for label in _cells(labels, "labels")]
    if not len(set(names)) == len(names) == size:
        raise InputError(f"labels must be {size} different states, one for each row")
    return names


def draft_lists(matrix: object, labels: Iterable[State] | None, transpose: bool) -> Draft:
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


def _draft_frame(
    frame: _Frame, labels: Iterable[State] | None, transpose: bool, rates: bool
) -> Draft:
    index, columns = _same_depth(list(frame.index), list(frame.columns))
    limits.require("transitions", len(index) * len(columns), "this matrix")
    by_column = [_cells(column, "a column") for _, column in frame.items()]
    is_numbered = index == list(range(len(index)))
    if is_numbered and columns and _holds_labels(columns, by_column[0]):
        index = [_state(label, "the label") for label in by_column[0]]
        columns, by_column, is_numbered = columns[1:], by_column[1:], False
    axes = match([str(label) for label in index], [str(label) for label in columns], True)
    # A label that was not respelt keeps its type, and that of the rows comes first.
    states: dict[str, State] = {str(label): label for label in columns + index}
    if labels is not None:
        names = _names(labels, len(index))
        if len(index) == len(columns) and not axes.agree and (is_numbered or not axes.shared):
            axes = Axes(axes.side, axes.side)  # The caller's labels stand for both, in order.
        if set(names) != {states.get(text, text) for text in axes.side}:
            states |= dict(zip(axes.side, names, strict=True))
    rows = [[column[i] for column in by_column] for i in range(len(index))]
    notes = _blank_gaps(rows, transpose, rates)
    matrix = LabelledMatrix(axes, rows, "the DataFrame", lambda i, j: f"row {i}, column {j}")
    if labels is None and getattr(frame.index, "name", None) is None:
        require_row_labels(matrix, [str(label) for label in columns])
    draft = draft_matrix(matrix, lambda text: states.get(text, text), transpose)
    draft.notes += notes
    return draft


def _same_depth(index: list[State], columns: list[State]) -> tuple[list[State], list[State]]:
    """The labels without the outer levels that never change, unless they match as they are."""
    if set(index) & set(columns):
        return index, columns
    return _inner(index), _inner(columns)


def _inner(labels: list[State]) -> list[State]:
    levels = [label for label in labels if isinstance(label, tuple) and label]
    is_wrapped = len(levels) == len(labels) and len({label[:-1] for label in levels}) == 1
    return [label[-1] for label in levels] if is_wrapped else labels


def _is_gap(cell: object) -> bool:
    return (
        cell is None or type(cell).__name__ == "NAType" or (isinstance(cell, Real) and cell != cell)
    )


def _blank_gaps(rows: list[list[object]], transpose: bool, rates: bool) -> list[str]:
    """Empty the NaN that a pivot leaves, but for those that may stand for an unknown chance."""
    gaps = [(i, j) for i, row in enumerate(rows) for j, cell in enumerate(row) if _is_gap(cell)]
    if not gaps:
        return []
    for i, j in gaps:
        rows[i][j] = ""
    for k in sorted({j if transpose else i for i, j in gaps if not rates}):
        cells = [row[k] for row in rows] if transpose else rows[k]
        sizes = [size for size in map(rough_size, cells) if size > 0]
        if not all(map(float.is_integer, sizes)) and sum(sizes) < 1 - ROUNDING:
            raise InputError(
                f"{'column' if transpose else 'row'} {k}: a chance is NaN, and the others sum to "
                "less than 1; fill it in"
            )
    return ["NaN was read as 0"]


def _holds_labels(columns: list[State], first: list[object]) -> bool:
    """Whether the row labels are the first column, as read_csv leaves them without index_col."""
    side, top = [str(cell) for cell in first], [str(label) for label in columns]
    if len(side) >= len(top) or not are_labels(side) or is_whole(top[0]):
        return False
    return match(side, top[1:], may_count=False).shared == len(side)


@without_collections()
def read_edges(
    rows: object,
    *,
    has_moves: bool,
    normalise: bool = False,
    rates: bool = False,
    columns: Mapping[str, object] | None = None,
) -> Listing:
    roles = Columns(columns, rates)
    if graphs.is_graph(rows):
        # A graph's weights are relative.
        units = Units(normalise or not rates, rates)
        return units.finish(graphs.draft_graph(rows, has_moves, roles)).earning()
    listing = Units(normalise, rates).finish(_draft_rows(rows, has_moves, roles))
    return listing if _is_frame(rows) else listing.earning()


def _draft_rows(rows: object, has_moves: bool, roles: Columns) -> Draft:
    columns = ("from", "move", "to", "probability") if has_moves else REQUIRED
    extra_names: list[str] = []
    if getattr(getattr(rows, "index", None), "nlevels", 1) > 1 and hasattr(rows, "reset_index"):
        is_bare = not _is_frame(rows) or len(list(rows.columns)) < len(columns)
        rows = rows.reset_index() if is_bare else rows  # As stack() and groupby() leave edges.
    if _is_frame(rows):
        if list(rows.index) == list(rows.columns) != list(range(len(columns))):
            raise InputError("the DataFrame is a matrix; read it with Chain.from_matrix")
        names = [str(name) for name in rows.columns]
        places = _frame_columns(names, columns, roles)
        extra = [j for j in range(len(names)) if j not in places]
        extra_names = [roles.extra_name(names[j]) for j in extra]
        cells = [_cells(column, "a column") for _, column in rows.items()]
        records = [list(row) for row in zip(*(cells[j] for j in places + extra), strict=True)]
    elif roles.named:
        raise InputError("columns names those of a DataFrame or a graph, and a list has no names")
    else:
        records = [_cells(row, f"row {i}") for i, row in enumerate(_cells(rows, "the edges"))]
        extra_names = ["reward"] if any(len(row) > len(columns) for row in records) else []
    listed = _edges(records, columns, len(extra_names))
    return edges.draft_edges(listed, has_moves, extra_names)


def _frame_columns(names: list[str], columns: Sequence[str], roles: Columns) -> list[int]:
    """The positions of the columns: by their names, or in order if the names say nothing else."""
    found: list[str | None] = []
    roles.require_among(names, "the DataFrame")
    for wanted in roles.spellings():
        found = [wanted.get(header_key(name)) for name in names]
        if "move" in found and "move" not in columns:
            raise InputError("the DataFrame has a move column; read it with Decision.from_edges")
        if all(found.count(column) == 1 for column in columns):
            return [found.index(column) for column in columns]
    in_order = zip(found, columns, strict=False)
    if len(names) == len(columns) and all(name in (None, column) for name, column in in_order):
        return list(range(len(columns)))
    hint = ", or use rates=True" if "rate" in map(header_key, names) and not roles.rates else ""
    raise InputError(
        f"the DataFrame needs the columns {', '.join(columns)}, not {brief(names)}; name them "
        f"with columns={{'from': ..., 'to': ..., 'probability': ...}}{hint}"
    )


def _edges(records: list[list[object]], columns: Sequence[str], extra: int) -> Iterator[Edge]:
    for i, cells in enumerate(records):
        if len(cells) not in (len(columns), len(columns) + extra):
            raise InputError(
                f"row {i} must be ({', '.join(columns)}), not {brief(tuple(cells))}; a reward may "
                "come last"
            )
        edge = dict(zip(columns, cells, strict=False))
        if any(edge[end] is not None and _is_gap(edge[end]) for end in ("from", "to")):
            require_no_total_row(cells, f"row {i}")
        source, target = (_end(edge[end], f"row {i}: the state") for end in ("from", "to"))
        move = _state(edge.get("move"), f"row {i}: the move")
        extras = tuple("" if _is_gap(cell) else cell for cell in cells[len(columns) :])
        yield Edge(source, move, target, edge["probability"], f"row {i}", extras or ("",) * extra)


def _end(value: object, name: str) -> State:
    state = _state(value, name)
    if state is not None and _is_gap(state):
        raise InputError(f"{name} is missing")
    return state
