"""Read the cells of a matrix whose labels are known, leaving out its totals and remarks."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from exactprob.builders.states import State
from exactprob.builders.tables.draft import Draft
from exactprob.builders.tables.labels import Axes, is_counting, is_total, require_match
from exactprob.errors import ExactProbError, InputError, brief
from exactprob.numbers.exact import from_flint
from exactprob.numbers.reading import read_number
from exactprob.progress import track

_NOTHING = ("", "0", "-", "–", "—")
_PROSE = re.compile(r"[^\W\d_]{2}")
_ROUNDING = 0.025


class Matrix(NamedTuple):
    """Each row has a cell for each column. `place` names a cell by its two positions."""

    axes: Axes
    rows: Sequence[Sequence[object]]
    header_place: str
    place: Callable[[int, int], str]


def draft_matrix(matrix: Matrix, name: Callable[[str], State], transpose: bool) -> Draft:
    draft = Draft(is_matrix=True)
    side, top = matrix.axes
    columns = _state_columns(matrix, draft.notes)
    kept = [top[j] for j in columns]
    rows = [i for i, label in enumerate(side) if label in kept or not is_total(label)]
    if len(rows) < len(side):
        draft.notes.append("the row of totals was left out")
    require_match(Axes([side[i] for i in rows], kept), matrix.header_place)
    if not transpose:
        _require_no_stray_column(matrix, rows, columns)
    targets = {j: name(top[j]) for j in columns}
    for i in track(rows, "reading rows", len(rows)):
        source = name(side[i])
        draft.states[source] = None
        for j, target in targets.items():
            cell = matrix.rows[i][j]
            if not _is_nothing(cell):
                ends = (target, source) if transpose else (source, target)
                draft.add(ends[0], None, ends[1], cell, matrix.place(i, j))
    draft.states.update(dict.fromkeys(targets.values()))
    return draft


def _is_nothing(cell: object) -> bool:
    return isinstance(cell, str) and cell in _NOTHING


def rough_size(cell: object) -> float:
    """A cell as a float, or NaN. It serves to recognise totals, and never becomes a chance."""
    if _is_nothing(cell):
        return 0.0
    try:
        return float(str(cell))
    except ValueError:
        pass
    try:
        return float(from_flint(read_number(cell, "a cell", "chance")))
    except (ExactProbError, OverflowError):
        return math.nan


def are_wholes(sums: Sequence[float], tolerance: float = _ROUNDING) -> bool:
    """Whether all sums but the zeros are near 1, or all near 100."""
    filled = [total for total in sums if total]
    return bool(filled) and any(
        all(math.isclose(total, whole, rel_tol=tolerance) for total in filled) for whole in (1, 100)
    )


def _state_columns(matrix: Matrix, notes: list[str]) -> list[int]:
    side, top = set(matrix.axes.side), matrix.axes.top
    columns = []
    for j, label in enumerate(top):
        if label in side and label:
            columns.append(j)
            continue
        cells = [row[j] for row in matrix.rows]
        filled = [cell for cell in cells if not _is_nothing(cell)]
        if filled and all(map(_is_remark, filled)):
            notes.append(f"the column {brief(label)} holds no chances and was left out")
        elif label:
            columns.append(j)
        elif filled and not is_counting([str(cell) for cell in cells]):
            raise InputError(f"{matrix.place(cells.index(filled[0]), j)}: the column has no label")
    for j in [j for j in columns if is_total(top[j])]:
        is_margin = j == columns[-1] and len(columns) > 2 and matrix.axes.side[-1:] == [top[j]]
        if (is_margin or top[j] not in side) and _is_sum_of_others(matrix, j, columns):
            notes.append(f"the column {brief(top[j])} holds totals and was left out")
            columns.remove(j)
    return columns


def _is_remark(cell: object) -> bool:
    """Words, and neither a formula nor a gap such as NA in a column of numbers."""
    if not isinstance(cell, str) or re.search(r"[*^+/]", cell):
        return False
    is_gap = cell.casefold() in ("na", "nan", "null", "none", "inf")
    return not is_gap and _PROSE.search(cell) is not None


def _sums_without(rows: Sequence[Sequence[object]], at: int, columns: list[int]) -> list[float]:
    return [math.fsum(_finite(row[j]) for j in columns if j != at) for row in rows]


def _finite(cell: object) -> float:
    size = rough_size(cell)
    return size if abs(size) < 1e300 else math.nan


def _is_sum_of_others(matrix: Matrix, at: int, columns: list[int]) -> bool:
    rows = [row for row in matrix.rows if not _is_nothing(row[at])]
    sums = _sums_without(rows, at, columns)
    own = [rough_size(row[at]) for row in rows]
    pairs = list(zip(sums, own, strict=True))
    if not rows or are_wholes([others + size for others, size in pairs], 1e-9):
        return False  # The rows need this column to be complete.
    return all(math.isclose(others, size, rel_tol=_ROUNDING) for others, size in pairs)


def _require_no_stray_column(matrix: Matrix, kept: list[int], columns: list[int]) -> None:
    """Refuse a column of totals or sample sizes, which scaling would turn into a state."""
    side, top = set(matrix.axes.side), matrix.axes.top
    rows = [matrix.rows[i] for i in kept]
    suspects = [j for j in columns if top[j] not in side]
    if len(rows) > 2 and columns and top[columns[-1]] in side:
        suspects.append(columns[-1])
    if not suspects or len(rows) < 2:
        return
    sums = _sums_without(rows, -1, columns)
    if are_wholes(sums):
        return
    for j in suspects:
        own = [_finite(row[j]) for row in rows]
        is_stray = _is_margin(own, sums) if top[j] in side else _is_spare(top[j], own, sums)
        if any(own) and is_stray:
            raise InputError(
                f"{matrix.header_place}: the column {brief(top[j])} seems to be no state, as the "
                "rows are complete without it; remove it"
            )


def _repeats_the_rest(own: list[float], sums: list[float]) -> bool:
    return all(math.isclose(2 * size, total) for size, total in zip(own, sums, strict=True))


def _is_margin(own: list[float], sums: list[float]) -> bool:
    """Whether a last column and a last row are both totals, under a name that we do not know."""
    has_grand_total = math.isclose(own[-1], sum(own[:-1])) or min(own) == 100
    return all(own) and has_grand_total and _repeats_the_rest(own, sums)


def _is_spare(label: str, own: list[float], sums: list[float]) -> bool:
    """A column with no row is a final state, unless the rows are complete without it."""
    pairs = list(zip(own, sums, strict=True))
    is_needed = any(size and are_wholes([total], 0.001) for size, total in pairs)
    others = [total - size for size, total in pairs]
    is_surplus = are_wholes(others) and not is_needed
    return is_total(label) or is_surplus or _repeats_the_rest(own, sums)
