"""The layouts that fit a table with no header of edge columns. Each is tested on its own."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from exactprob.errors import InputError
from exactprob.files.tables import TableRow
from exactprob.formats.tables import headers
from exactprob.formats.tables.cells import (
    are_complete,
    chance_test,
    is_fraction,
    rough_size,
    rough_sum,
)
from exactprob.formats.tables.columns import FLAG
from exactprob.formats.tables.grids import Grid, MatrixLayout, trimmed
from exactprob.formats.tables.headers import Labelled
from exactprob.formats.tables.labels import (
    Axes,
    are_labels,
    is_counting,
    is_whole,
    require_no_total_row,
)
from exactprob.numbers.reading import looks_numeric


class EdgeLayout(NamedTuple):
    body: list[TableRow]
    description: str = "a list of edges"


Layout = MatrixLayout | EdgeLayout


def layouts(rows: list[TableRow]) -> list[Layout]:
    """Each layout that fits. A row that is surely a header is data in none of them."""
    if not rows:
        raise InputError("the file is empty")
    is_chance = chance_test(cell for row in rows for cell in row.cells)
    if found := headers.under_titles(rows, is_chance):
        return [found.layout]
    grid = trimmed(rows, is_chance)
    found = headers.labelled(grid)
    if found and _is_surely_header(grid, found):
        return [found.layout]
    fitting: list[Layout] = [found.layout] if found and _may_be_header(grid, found) else []
    fitting += filter(None, (_under_header(grid), _beside_labels(grid), _bare(grid)))
    if _are_edges(grid, bool(fitting)):
        if not fitting and (rival := _rival_of_edges(grid)):
            fitting.append(rival)
        body = [TableRow(line, cells[grid.margin :]) for line, cells in grid.rows]
        fitting.append(EdgeLayout(body))
    if not fitting:
        if grid.width == 3 and not all(grid.cells[-1]):
            require_no_total_row(grid.cells[-1], f"line {grid.rows[-1].line}")
        raise _misfit(grid)
    return fitting


def generator_layouts(rows: list[TableRow]) -> list[Layout]:
    """In a square of numbers with * or - all down its diagonal, the first of those is no corner.

    Unless it is: the first row and the first column may hold the same labels.
    """
    grid = trimmed(rows, chance_test(cell for row in rows for cell in row.cells)) if rows else None
    if grid is None or grid.height != grid.width:
        return layouts(rows)
    top, side = grid.cells[0][1:], [row[0] for row in grid.cells[1:]]
    is_marked = all(row[i] in ("*", "-") for i, row in enumerate(grid.cells))
    if not (is_marked and all(looks_numeric(cell) or not cell for cell in top)):
        return layouts(rows)
    counted = [str(i) for i in range(grid.height)]
    bare = MatrixLayout("a matrix without labels", Axes(counted, counted), grid.rows, grid.columns)
    if len(top) < 2 or not are_labels(top) or sorted(top) != sorted(side):
        return [bare]
    return [
        bare,
        MatrixLayout("a matrix with labels", Axes(side, top), grid.rows[1:], grid.columns[1:]),
    ]


def _has_fractions(grid: Grid, cells: Sequence[str]) -> bool:
    return any(grid.is_chance(cell) and is_fraction(cell) for cell in cells)


def _are_chances(grid: Grid, rows: Sequence[Sequence[str]]) -> bool:
    return all(grid.is_chance(cell) for row in rows for cell in row)


def _is_surely_header(grid: Grid, found: Labelled) -> bool:
    """Whether the first row labels the columns, even if the row labels do not match it."""
    side, named = found.axes.side, [label for label in found.axes.top if label]
    if not named or _has_fractions(grid, named) or looks_numeric(found.corner or ""):
        return False
    if found.corner == "":
        # A lone 1 after a blank may be a certain step.
        return len(named) > 1 or not grid.is_chance(named[0]) or len(side) > len(found.columns)
    if any(map(looks_numeric, named)):
        is_wide = found.corner is not None and grid.width > 3 and grid.height <= grid.width
        return is_wide and are_labels(named) and found.axes.shared > 0
    if not any(map(grid.is_chance, side)):
        return found.axes.shared > 0 or _are_chances(grid, [row[:1] for row in found.cells])
    # The first column may hold chances, under a header that names every column.
    is_square = found.corner is not None and grid.height == grid.width + 1
    has_word = not all(map(grid.is_chance, [found.corner or "", *named]))
    return found.axes.shared > 0 and (found.axes.agree or (has_word and not is_square))


def _may_be_header(grid: Grid, found: Labelled) -> bool:
    side, top = found.axes
    if not (are_labels(top) and are_labels(side) and _are_chances(grid, found.cells)):
        return False
    if looks_numeric(found.corner or ""):
        return found.axes.agree and (_heads_chances(grid) or _frames_counts(grid))
    is_part = set(side) < set(top) or (bool(found.corner) and set(top) < set(side))
    return found.axes.agree or (is_part and not _has_fractions(grid, top))


def _heads_chances(grid: Grid) -> bool:
    """Whether a first row of different whole numbers is unlike the rows of chances below."""
    first, *rest = grid.cells
    if not (rest and are_labels(first) and all(map(is_whole, first))) or are_complete([first]):
        return False
    is_square = len(rest) == len(first)
    if len(first) > 2 and (is_counting(first) or is_square) and are_complete(rest):
        return True
    if len(first) < 3 and not (is_square or is_counting(sorted(first))):
        return False
    # Rows of zeros and ones may as well be counts.
    return any(
        are_complete(rows) and any(rough_size(cell) not in (0, 1) for row in rows for cell in row)
        for rows in (rest, [row[1:] for row in rest])
    )


def _frames_counts(grid: Grid) -> bool:
    """Whether both the first row and the first column count, and no symmetry explains it."""
    columns = [list(column) for column in zip(*grid.cells, strict=True)]
    first = grid.cells[0]
    return len(first) > 3 and first == columns[0] and is_counting(first) and columns != grid.cells


def _under_header(grid: Grid) -> MatrixLayout | None:
    if grid.height != grid.width + 1:
        return None
    first, *rest = grid.cells
    if not are_labels(first) or not _are_chances(grid, [row[:1] for row in rest]):
        return None
    if all(map(is_whole, first)):
        fits = is_counting(first) or _heads_chances(grid)
    elif any(map(looks_numeric, first)):
        fits = not _has_fractions(grid, first) and _are_chances(grid, rest)
    else:
        fits = not (_are_chances(grid, [first]) and _has_fractions(grid, first))
    return _with_header(grid) if fits else None


def _with_header(grid: Grid) -> MatrixLayout:
    axes = Axes(grid.cells[0], grid.cells[0])
    return MatrixLayout("a matrix under a header", axes, grid.rows[1:], grid.columns)


def _beside_labels(grid: Grid) -> MatrixLayout | None:
    if grid.width != grid.height + 1:
        return None
    side, rest = [row[0] for row in grid.cells], [row[1:] for row in grid.cells]
    if not are_labels(side) or not _are_chances(grid, rest[:1]):
        return None
    if any(map(looks_numeric, side)):
        # Numbers at the side may be the first column of a matrix that lacks its last row.
        are_spare = are_complete(rest) and not are_complete(grid.cells)
        if grid.height < 2 or _has_fractions(grid, side) or not are_spare:
            return None
    return _with_side(grid)


def _with_side(grid: Grid) -> MatrixLayout:
    side = [row[0] for row in grid.cells]
    return MatrixLayout("a matrix with row labels", Axes(side, side), grid.rows, grid.columns[1:])


def _bare(grid: Grid) -> MatrixLayout | None:
    if grid.width != grid.height or _heads_chances(grid):
        return None
    if not _are_chances(grid, [grid.cells[0], [row[0] for row in grid.cells]]):
        return None
    counted = [str(i) for i in range(grid.height)]
    may_be_header = grid.height > 2 and is_counting(grid.cells[0])
    notes = (
        (f"line {grid.rows[0].line} was read as counts, not as labels",) if may_be_header else ()
    )
    axes = Axes(counted, counted)
    return MatrixLayout("a matrix without labels", axes, grid.rows, grid.columns, notes)


def _are_edges(grid: Grid, has_rival: bool) -> bool:
    if grid.width != 3 or not all(all(row) for row in grid.cells):
        return False
    rows = grid.cells
    chance = rows[0][2]
    if len(rows) > 1 and not grid.is_chance(chance) and not re.search(r"[-−+*/]", chance):
        return False
    sources, targets = ({row[i] for row in rows} for i in (0, 1))
    fractions = {cell for cell in sources | targets if grid.is_chance(cell) and not cell.isalnum()}
    if has_rival:
        return not fractions and _are_plain_edges(rows)
    if _is_broken_matrix(grid, bool(fractions)) or _starts_with_sizes(rows):
        return False
    if _rival_of_edges(grid) and not _are_plain_edges(rows):
        return False
    decimals = [cell for cell in fractions & targets if looks_numeric(cell) and not is_whole(cell)]
    return bool(sources & targets) or not decimals


def _are_plain_edges(rows: list[list[str]]) -> bool:
    """Whether the rows have none of the oddities that a matrix has when it is read as edges."""
    taken = [row for row in rows if rough_size(row[2]) != 0]
    has_idle_source = {row[0] for row in taken} != {row[0] for row in rows}
    if has_idle_source or len(taken) < len(rows) == 3:
        return False
    if len(rows) > 1 and all(row == rows[0] for row in rows):
        return False
    are_numbers = [[looks_numeric(cell) for cell in row] for row in rows]
    has_words_on_top = len(rows) > 1 and not any(are_numbers[0]) and all(map(all, are_numbers[1:]))
    has_words_beside = len(rows) == 2 and are_numbers == [[False, True, True]] * 2
    return not (has_words_on_top or has_words_beside)


def _is_broken_matrix(grid: Grid, has_fractions: bool) -> bool:
    """Whether these are complete rows of a matrix that lacks a row or a column."""
    rows = grid.cells
    if _heads_chances(grid) and (has_fractions or grid.height == 3):
        return True
    are_percentages = rough_sum(rows[0]) > 2 and any(row[2] != "100" for row in rows)
    return (has_fractions or are_percentages) and are_complete(rows)


def _starts_with_sizes(rows: list[list[str]]) -> bool:
    """Matrix Market files start with the numbers of rows, columns and entries."""
    height, width, entries = rows[0]
    if height != width or entries != str(len(rows) - 1) or len(rows) < 3:
        return False
    return all(rough_size(cell) <= rough_size(height) for row in rows for cell in row[:2])


def _rival_of_edges(grid: Grid) -> MatrixLayout | None:
    """A matrix of counts with numbers as labels: too unsure to be read, yet as likely as edges."""
    if grid.height not in (2, 4) or not all(is_whole(cell) for row in grid.cells for cell in row):
        return None
    first, *rest = grid.cells
    if grid.height == 2:
        return _with_side(grid) if first[0] != rest[0][0] else None
    is_apart = not set(first) & {cell for row in rest for cell in row[:2]}
    return _with_header(grid) if are_labels(first) and is_apart else None


def _misfit(grid: Grid) -> InputError:
    line, first = grid.rows[0].line, grid.rows[0].cells[grid.margin :]
    if grid.width == 3 and _starts_with_sizes(grid.cells):
        return InputError(f"line {line} seems to give sizes; replace it with from,to,probability")
    if not _are_chances(grid, [first]):
        for row, cells in zip(grid.rows[1:], grid.cells[1:], strict=True):
            if cells == grid.cells[0]:
                return InputError(f"line {row.line} starts a second table; keep one in the file")
            if not first[0] and not cells[0]:
                return InputError(f"line {row.line}: the row has no label")
    is_header = not any(map(grid.is_chance, first)) or _heads_chances(grid)
    if is_header and grid.height > 1:
        return InputError(
            f"line {line}: the header must name the columns from, to, probability, or else the "
            f"states of a square matrix; it has {len(first)} names over {grid.height - 1} rows. "
            f"Label the rows too, if some states have none, or name the columns with {FLAG}"
        )
    return InputError(
        f"line {line}: found neither the header from,to,probability nor a square matrix with the "
        f"same labels on its rows and columns; there are {grid.height} rows, of up to "
        f"{grid.width} cells. To name the columns of a list of edges, use {FLAG}"
    )
