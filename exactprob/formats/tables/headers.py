"""Find a matrix that has labels both on top and at the side."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from exactprob.files.tables import TableRow, header_key
from exactprob.formats.tables.cells import (
    IsChance,
    is_fraction,
    is_nothing,
    is_prose,
    starts_a_note,
)
from exactprob.formats.tables.grids import Grid, MatrixLayout, cell_at
from exactprob.formats.tables.labels import Axes, are_labels, is_whole, match, plain_label
from exactprob.numbers.reading import looks_numeric

_BARE_CORNERS = ("", "unnamed:0", "index")
_CORNERS = (*_BARE_CORNERS, "state", "states", "from", "from/to", "from\\to")
_MOST_TITLES = 20


class Labelled(NamedTuple):
    """`at` is the column of the row labels. R leaves the corner out, and it is then None."""

    axes: Axes
    body: list[TableRow]
    at: int
    columns: list[int]
    corner: str | None
    header: tuple[str, ...]

    @property
    def layout(self) -> MatrixLayout:
        bare = self.header if header_key(self.corner or "") in _BARE_CORNERS else ()
        return MatrixLayout("a matrix with labels", self.axes, self.body, self.columns, (), bare)

    @property
    def cells(self) -> list[list[str]]:
        return [[cell_at(row, j) for j in self.columns] for row in self.body]


def under_titles(rows: list[TableRow], is_chance: IsChance) -> Labelled | None:
    """A matrix whose labels match too well for doubt, below any rows that hold no chances."""
    width, found = max(len(row.cells) for row in rows), []
    for start, row in enumerate(rows[:_MOST_TITLES]):
        best = labelled(Grid(rows[start:], is_chance))
        if best and _is_beyond_doubt(best, is_chance):
            found.append(best)
        numbers = sum(map(looks_numeric, row.cells))
        if numbers > 1 or (numbers and len(row.cells) == width):
            break
    return max(found, key=lambda each: each.axes.shared, default=None)


def _is_beyond_doubt(found: Labelled, is_chance: IsChance) -> bool:
    top = found.axes.top
    if found.axes.shared < 2 or looks_numeric(found.corner or ""):
        return False
    if any(label and is_chance(label) and is_fraction(label) for label in top):
        return False
    if not all(map(is_whole, top)):
        return True
    # Numbers under a word may be an edge, or the header of a matrix that has no row labels.
    is_full = all(all(row) for row in found.cells)
    return found.axes.agree and (found.corner is not None or len(top) > 2 or is_full)


def labelled(grid: Grid) -> Labelled | None:
    """The best reading of the first row as column labels, and of some column as row labels."""
    if grid.height < 2:
        return None
    found = (each for each in _readings(grid) if each.body and all(each.axes.side))
    return max(found, key=lambda each: (each.axes.shared, each.axes.agree), default=None)


def _readings(grid: Grid) -> Iterator[Labelled]:
    header, body, margin = grid.rows[0], grid.rows[1:], grid.margin
    known = {plain_label(cell) for cell in header.cells if cell}
    for at in grid.columns:
        corner, label = cell_at(header, at), cell_at(body[0], at)
        is_headed = at < len(header.cells) or not looks_numeric(label)
        is_free = is_headed and not (corner and grid.is_chance(corner))
        if at == margin or (is_free and plain_label(label) in known):
            columns = [j for j in grid.columns if j != at]
            each = _read([cell_at(header, j) for j in columns], body, at, columns, corner)
            if at == margin or _is_label_column(each.axes):
                yield each
    if _lacks_corner(grid):
        columns = list(range(margin + 1, len(header.cells) + 1))
        yield _read(header.cells[margin:], body, margin, columns, None)


def _lacks_corner(grid: Grid) -> bool:
    """Whether the header is a cell short, or starts with a row's label."""
    names = grid.rows[0].cells[grid.margin :]
    if len(names) < grid.width:
        return len(names) == grid.width - 1 > 0 and bool(names[0])
    sides = [cell_at(row, grid.margin) for row in grid.rows[1:]]
    return names == sides and not any(map(grid.is_chance, names))


def _is_label_column(axes: Axes) -> bool:
    """A later column of chances may repeat a label by accident, but not all of them once each."""
    if any(map(looks_numeric, axes.side)):
        return len(axes.side) > 1 and are_labels(axes.side) and axes.shared == len(axes.side)
    return len(set(axes.side)) > 1 and axes.shared > 1


def _read(
    top: list[str], body: list[TableRow], at: int, columns: list[int], corner: str | None
) -> Labelled:
    may_count = header_key(corner or "") in _CORNERS
    axes = match([cell_at(row, at) for row in body], top, may_count)
    if not axes.agree:
        states = set(axes.top) - {""}
        pairs = zip(body, axes.side, strict=True)
        body = [row for row, label in pairs if label in states or not _is_note(row, at)]
        axes = match([cell_at(row, at) for row in body], top, may_count)
    side = [cell_at(row, at) for row in body]
    if body and axes.side == top != side and any(cell_at(body[0], j) in top for j in columns):
        axes = Axes(side, top)  # These row numbers stand beside the real labels.
    return Labelled(axes, body, at, columns, corner, tuple(top))


def _is_note(row: TableRow, at: int) -> bool:
    """Whether a row that names no column is a heading or a note, as pandas' index name is."""
    label, others = cell_at(row, at), row.cells[:at] + row.cells[at + 1 :]
    if looks_numeric(label):
        return False
    is_empty = all(is_prose(cell) or (is_nothing(cell) and cell != "0") for cell in others)
    first = next(filter(None, row.cells))
    return is_empty or (starts_a_note(first) and not first.startswith("#"))
