"""The rectangle of cells that a table fills, without the titles, notes and margins around it."""

from __future__ import annotations

import functools
from typing import NamedTuple

from exactprob.files.tables import TableRow
from exactprob.formats.tables.cells import IsChance, is_prose, starts_a_note
from exactprob.formats.tables.labels import Axes


class MatrixLayout(NamedTuple):
    """`columns` are the positions of the cells that the top labels stand for."""

    description: str
    axes: Axes
    body: list[TableRow]
    columns: list[int]
    notes: tuple[str, ...] = ()
    # The top labels as they were written, if the corner does not say what the rows are.
    bare_header: tuple[str, ...] = ()


class Grid:
    def __init__(self, rows: list[TableRow], is_chance: IsChance) -> None:
        self.rows, self.is_chance = rows, is_chance
        self.margin = min(next(i for i, cell in enumerate(row.cells) if cell) for row in rows)
        self.end = max(len(row.cells) for row in rows)
        self.height, self.width = len(rows), self.end - self.margin
        self.columns = list(range(self.margin, self.end))

    @functools.cached_property
    def cells(self) -> list[list[str]]:
        return [[cell_at(row, j) for j in self.columns] for row in self.rows]


def cell_at(row: TableRow, at: int) -> str:
    return row.cells[at] if at < len(row.cells) else ""


def trimmed(rows: list[TableRow], is_chance: IsChance) -> Grid:
    width = max(sum(map(bool, row.cells)) for row in rows)

    def is_title(row: TableRow, below: TableRow) -> bool:
        filled = [cell for cell in row.cells if cell]
        if len(filled) > 1 and next(filter(None, below.cells)) in filled:
            return False  # It labels the next row.
        is_narrow = len(filled) == 1 < width or len(filled) < width - 1
        # MATLAB prints "P =".
        is_mark = filled[0].startswith(("#", "%%")) or filled[-1].endswith("=")
        return is_mark or (is_narrow and not any(map(is_chance, filled)))

    start, end = 0, len(rows)
    while start < end - 1 and is_title(rows[start], rows[start + 1]):
        start += 1
    while start < end - 1 and _is_footnote(rows[end - 1], rows[start]):
        end -= 1
    return Grid(rows[start:end], is_chance)


def _is_footnote(row: TableRow, first: TableRow) -> bool:
    filled = [cell for cell in row.cells if cell]
    is_note = starts_a_note(filled[0]) and not filled[0].startswith("#")
    is_lone = len(filled) == 1 and (starts_a_note(filled[0]) or is_prose(filled[0]))
    return (is_note or is_lone) and filled[0] not in first.cells
