"""Read the cells of a matrix whose labels are known, leaving out its totals and remarks."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from exactprob.errors import InputError, brief
from exactprob.formats.tables.cells import (
    ROUNDING,
    WORD,
    are_complete,
    are_wholes,
    is_nothing,
    is_prose,
    rough_size,
    rough_sum,
)
from exactprob.formats.tables.draft import Draft
from exactprob.formats.tables.labels import Axes, are_numbered, is_counting, is_total, require_match
from exactprob.model.states import State
from exactprob.progress import track

_LETTERS = re.compile(r"[^\W\d_]{2}")
_UNNAMED = re.compile(r"Unnamed: [0-9]+")
_SAMPLE_SIZE = re.compile(r"n|(?i:counts?|obs\.?|observations|issuers|sample[ _]size|year)")


class LabelledMatrix(NamedTuple):
    """Each row has a cell for each column. `place` names a cell by its two positions."""

    axes: Axes
    rows: Sequence[Sequence[object]]
    header_place: str
    place: Callable[[int, int], str]

    def with_columns(self, kept: Sequence[int]) -> LabelledMatrix:
        if len(kept) == len(self.axes.top):
            return self
        axes = Axes(self.axes.side, [self.axes.top[j] for j in kept])
        rows = [[row[j] for j in kept] for row in self.rows]
        return LabelledMatrix(axes, rows, self.header_place, lambda i, j: self.place(i, kept[j]))

    def with_rows(self, kept: Sequence[int]) -> LabelledMatrix:
        axes = Axes([self.axes.side[i] for i in kept], self.axes.top)
        rows = [self.rows[i] for i in kept]
        return LabelledMatrix(axes, rows, self.header_place, lambda i, j: self.place(kept[i], j))

    def transposed(self) -> LabelledMatrix:
        axes, rows = Axes(self.axes.top, self.axes.side), list(zip(*self.rows, strict=True))
        return LabelledMatrix(axes, rows, self.header_place, lambda i, j: self.place(j, i))

    def column(self, j: int) -> list[object]:
        return [row[j] for row in self.rows]


def draft_matrix(matrix: LabelledMatrix, name: Callable[[str], State], transpose: bool) -> Draft:
    draft, kind = Draft(is_matrix=True), "row" if transpose else "column"
    matrix = _without_remarks(matrix, draft.notes)
    matrix = _without_totals(matrix.transposed() if transpose else matrix, draft.notes)
    require_match(matrix.axes, matrix.header_place)
    if (stray := _stray_column(matrix)) is not None:
        raise InputError(
            f"{matrix.header_place}: the {kind} {brief(stray)} seems to hold totals or sizes, "
            "not chances; remove it, or give that state both a row and a column"
        )
    targets = [name(label) for label in matrix.axes.top]
    for i, row in enumerate(track(matrix.rows, "reading rows", len(matrix.rows))):
        source = name(matrix.axes.side[i])
        draft.states[source] = None
        for j, cell in enumerate(row):
            if not is_nothing(cell):
                draft.add(source, None, targets[j], cell, matrix.place(i, j))
    draft.states.update(dict.fromkeys(targets))
    return draft


def require_row_labels(matrix: LabelledMatrix, header: Sequence[str]) -> None:
    """Refuse to scale an oblong table that has only the numbering that R and pandas give to any.

    It may be a matrix laid out in one row. A tally of numbered states is spared, as its final
    states have no rows.
    """
    height, width = len(matrix.rows), len(header)
    if height == width or not (header and is_counting(matrix.axes.side) and are_numbered(header)):
        return
    sizes = [rough_size(cell) for row in matrix.rows for cell in row if not is_nothing(cell)]
    is_tally = is_counting(header) and all(map(float.is_integer, sizes))
    has_symbols = any(map(math.isnan, sizes))
    adds_up = are_complete(matrix.rows) or are_complete(matrix.transposed().rows)
    if not (is_tally or has_symbols or adds_up):
        raise InputError(
            f"{matrix.header_place}: this is no square matrix, as it is {height} by {width}, and "
            "nothing labels its rows, which do not sum to 1; give each state a row, or give the "
            "rows and columns the same names"
        )


def _without_remarks(matrix: LabelledMatrix, notes: list[str]) -> LabelledMatrix:
    """The matrix without its columns of words or of row numbers."""
    side, kept, worded = set(matrix.axes.side), [], []
    for j, label in enumerate(matrix.axes.top):
        is_named = bool(label) and not _UNNAMED.fullmatch(label)
        cells = [] if is_named and label in side else matrix.column(j)
        filled = [cell for cell in cells if not is_nothing(cell)]
        if filled and all(map(_is_wordy, filled)):
            worded += [j] if is_named else []
        elif is_named:
            kept.append(j)
        elif filled and not is_counting([str(cell) for cell in cells]):
            raise InputError(f"{matrix.place(cells.index(filled[0]), j)}: the column has no label")
    rest = matrix.with_columns(kept)
    for j in worded:
        if _holds_symbols(matrix, j, rest):
            kept.append(j)
        else:
            notes.append(
                f"the column {brief(matrix.axes.top[j])} holds no chances and was left out"
            )
    return matrix.with_columns(sorted(kept))


def _is_wordy(cell: object) -> bool:
    """Words, and neither a formula nor a gap such as NA in a column of numbers."""
    if not isinstance(cell, str) or re.search(r"[*^+/]", cell):
        return False
    is_gap = cell.casefold() in ("na", "nan", "null", "none", "inf")
    return not is_gap and _LETTERS.search(cell) is not None


def _holds_symbols(matrix: LabelledMatrix, at: int, rest: LabelledMatrix) -> bool:
    """Whether a column of words gives the chances of a final state, as alpha beside 1 - alpha."""
    texts = [str(cell) for cell in matrix.column(at)]
    if any(map(is_prose, texts)) or are_complete(rest.rows):
        return False
    symbols = {word for row in rest.rows for cell in row for word in WORD.findall(str(cell))}
    if symbols.isdisjoint(WORD.findall(" ".join(texts))):
        raise InputError(
            f"{matrix.header_place}: the column {brief(matrix.axes.top[at])} may hold remarks or "
            "symbols; remove it, or give its state a row"
        )
    return True


def _without_totals(matrix: LabelledMatrix, notes: list[str]) -> LabelledMatrix:
    side, top = matrix.axes
    totals = [j for j, label in enumerate(top) if is_total(label) and _holds_totals(matrix, j)]
    matrix = matrix.with_columns([j for j in range(len(top)) if j not in totals])
    rows = [i for i, label in enumerate(side) if not is_total(label) or label in matrix.axes.top]
    left_out = {top[j] for j in totals} | (set(side) - {side[i] for i in rows})
    notes += [f"the totals under {brief(label)} were left out" for label in sorted(left_out)]
    return matrix.with_rows(rows)


def _holds_totals(matrix: LabelledMatrix, at: int) -> bool:
    side, top = matrix.axes
    is_margin = at == len(top) - 1 > 1 and side[-1:] == [top[at]]
    if top[at] in side and not is_margin:
        return False
    pairs = [
        (rough_size(row[at]), rough_sum(row)) for row in matrix.rows if not is_nothing(row[at])
    ]
    if not pairs or are_wholes([total for _, total in pairs], 1e-9):
        return False  # The rows need this column to be complete.
    return all(math.isclose(total - own, own, rel_tol=ROUNDING) for own, total in pairs)


def _stray_column(matrix: LabelledMatrix) -> str | None:
    """A column of totals or sample sizes, which scaling would turn into a state."""
    side, top = set(matrix.axes.side), matrix.axes.top
    suspects = [j for j, label in enumerate(top) if label not in side]
    if len(side) > 2 and top and top[-1] in side:
        suspects.append(len(top) - 1)
    if not suspects:
        return None
    sums = [rough_sum(row) for row in matrix.rows]
    if are_wholes(sums):
        return None
    for j in suspects:
        own = [rough_size(cell) for cell in matrix.column(j)]
        is_stray = _is_margin(own, sums) if top[j] in side else _is_spare(top[j], own, sums)
        if any(own) and is_stray:
            return top[j]
    return None


def _repeats_the_rest(own: list[float], sums: list[float]) -> bool:
    return all(math.isclose(2 * size, total) for size, total in zip(own, sums, strict=True))


def _is_margin(own: list[float], sums: list[float]) -> bool:
    """Whether a last column and a last row are both totals, under a name that we do not know."""
    has_grand_total = math.isclose(own[-1], sum(own[:-1])) or min(own) == 100
    return all(own) and has_grand_total and _repeats_the_rest(own, sums)


def _is_spare(label: str, own: list[float], sums: list[float]) -> bool:
    """A column with no row is a final state, unless the rows are complete without it."""
    if is_total(label) or _SAMPLE_SIZE.fullmatch(label):
        return True
    pairs = list(zip(own, sums, strict=True))
    is_needed = any(size and are_wholes([total], 0.001) for size, total in pairs)
    is_surplus = are_wholes([total - size for size, total in pairs]) and not is_needed
    return len(own) > 1 and (is_surplus or _repeats_the_rest(own, sums))
