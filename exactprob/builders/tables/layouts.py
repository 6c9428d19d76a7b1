"""Recognise a table that has no header of edge columns, from its structure."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from exactprob.builders.tables import labels
from exactprob.builders.tables.labels import Axes, are_labels, is_counting, is_whole
from exactprob.builders.tables.matrices import are_wholes, rough_size
from exactprob.errors import InputError
from exactprob.files.tables import Row, header_key
from exactprob.numbers.reading import looks_numeric

_ARITHMETIC = re.compile(r"[-−+*/^(). \w]+")
_COMPLEMENT = re.compile(r"(?:^|\()\s*(?:1|[01]?\.[0-9]+|[0-9]+/[0-9]+)\s*[-−][\s(0-9.*]*[^\W\d]")
_WORD = re.compile(r"[^\W\d]\w*")
_CORNERS = ("", "unnamed:0", "index", "state", "states", "from", "from/to", "from\\to")

IsChance = Callable[[str], bool]


class MatrixLayout(NamedTuple):
    """`columns` are the positions of the cells that the top labels stand for."""

    description: str
    axes: Axes
    body: list[Row]
    columns: list[int]
    label_column: int | None = None


class EdgeLayout(NamedTuple):
    body: list[Row]
    description: str = "a list of edges"


Layout = MatrixLayout | EdgeLayout


def layouts(all_rows: list[Row]) -> list[Layout]:
    """Each layout that fits. A row that is surely a header is data in none of them."""
    is_chance = _chance_test(all_rows)
    rows = _without_titles(all_rows, is_chance)
    margin = min(next(i for i, cell in enumerate(row.cells) if cell) for row in rows)
    first = rows[0].cells[margin:]
    labelled = _labelled(rows, margin, is_chance)
    if labelled and _is_surely_header(first, labelled, is_chance):
        return [labelled]
    found: list[Layout] = [labelled] if labelled and _may_be_header(first, labelled) else []
    found += _unlabelled(rows, margin, is_chance)
    if _are_edges([row.cells[margin:] for row in rows], is_chance, bool(found) or len(rows) == 3):
        found.append(EdgeLayout([Row(line, cells[margin:]) for line, cells in rows]))
    if not found:
        raise _misfit(rows, margin, is_chance)
    return found


def _chance_test(rows: list[Row]) -> IsChance:
    """Tell chances from labels. A word is a symbol if it is p, q or r, or some cell is 1 - it."""
    complements = {cell for row in rows for cell in row.cells if _COMPLEMENT.search(cell)}
    symbols = {word for cell in complements for word in _WORD.findall(cell)} | set("pqr")

    def is_chance(cell: str) -> bool:
        if looks_numeric(cell):
            return True
        words = _WORD.findall(cell)
        are_known = all(word in symbols or set(word) <= symbols for word in words)
        return are_known and _ARITHMETIC.fullmatch(cell) is not None

    return is_chance


def _without_titles(rows: list[Row], is_chance: IsChance) -> list[Row]:
    """The rows without the titles above them, or the lines of prose below."""
    if not rows:
        raise InputError("the file is empty")
    width = max(sum(map(bool, row.cells)) for row in rows)

    def is_title(row: Row, below: Row) -> bool:
        filled = [cell for cell in row.cells if cell]
        is_narrow = len(filled) == 1 < width or len(filled) < width - 1
        labels_a_row = next(filter(None, below.cells)) in filled and len(filled) > 1
        is_prose = is_narrow and not labels_a_row and not any(map(is_chance, filled))
        return is_prose or (filled[0].startswith("#") and not labels_a_row)

    start = 0
    while start < len(rows) - 1 and is_title(rows[start], rows[start + 1]):
        start += 1
    rows = rows[start:]
    while len(rows) > 1 and _is_footnote(rows[-1], rows[0]):
        rows.pop()
    return rows


def _is_footnote(row: Row, first: Row) -> bool:
    text = row.cells[0]
    is_prose = text.startswith("#") or re.search(r"[^\W\d]{2}:? \w", text) is not None
    return len(row.cells) == 1 and is_prose and text not in first.cells


def _cell(row: Row, at: int) -> str:
    return row.cells[at] if at < len(row.cells) else ""


def _labelled(rows: list[Row], margin: int, is_chance: IsChance) -> MatrixLayout | None:
    """The best reading of the first row as column labels, and of some column as row labels."""
    header, body = rows[0], rows[1:]
    if not body:
        return None
    width = max(len(row.cells) for row in rows)
    known = {labels.plain_label(cell) for cell in header.cells}
    found = []
    for at in range(margin, width):
        corner, label = _cell(header, at), _cell(body[0], at)
        may_hold_labels = labels.plain_label(label) in known and not is_chance(corner or "none")
        if at == margin or may_hold_labels:
            columns = [j for j in range(margin, width) if j != at]
            top = [_cell(header, j) for j in columns]
            found.append(_with_labels(body, at, columns, top, header_key(corner) in _CORNERS))
    if _lacks_corner(header, body, margin, is_chance):
        columns = list(range(margin + 1, len(header.cells) + 1))
        found.append(_with_labels(body, margin, columns, header.cells[margin:], True))
    # A later column of chances may repeat a label by accident, but not all of them once each.
    fitting = [
        layout
        for layout in found
        if all(layout.axes.side) and (layout.label_column == margin or _is_label_column(layout))
    ]
    return max(fitting, key=lambda layout: layout.axes.shared, default=None)


def _lacks_corner(header: Row, body: list[Row], margin: int, is_chance: IsChance) -> bool:
    """R leaves the corner out, so its header is a cell short, or starts with a row's label."""
    names = header.cells[margin:]
    excess = max(len(row.cells) for row in body) - len(header.cells)
    names_the_rows = names == [_cell(row, margin) for row in body]
    if excess < 1:
        return names_the_rows and not any(map(is_chance, names))
    return excess == 1 and bool(names[0])


def _is_label_column(layout: MatrixLayout) -> bool:
    side = layout.axes.side
    if any(map(looks_numeric, side)) and len(side) < 2:
        return False
    return are_labels(side) and layout.axes.shared == len(side)


def _with_labels(
    body: list[Row], at: int, columns: list[int], top: list[str], may_count: bool
) -> MatrixLayout:
    side = [_cell(row, at) for row in body]
    axes = labels.match(side, top, may_count)
    if axes.side == top != side and any(_cell(body[0], j) in top for j in columns):
        axes = Axes(side, top)  # These row numbers stand beside the real labels.
    return MatrixLayout("a matrix with labels", axes, body, columns, at)


def _is_surely_header(first: list[str], layout: MatrixLayout, is_chance: IsChance) -> bool:
    side, top = layout.axes
    if first[0] and is_chance(first[0]) and layout.label_column == min(layout.columns or [1]) - 1:
        return False
    if layout.axes.agree:
        return True
    has_own_corner = header_key(first[0]) in _CORNERS or len(first) == len(top)
    if not has_own_corner and len(first) == len(side) and all(map(is_chance, side)):
        return False  # The header may name every column of a square of chances.
    named = [cell for cell in first[1:] if cell]
    if not named:
        return False
    if not any(map(is_chance, named)):
        # Without row labels, the first column holds chances.
        has_side = layout.axes.shared > 0 or not first[0] or not any(map(is_chance, side))
        cells = [_cell(row, j) for row in layout.body for j in layout.columns[:1]]
        return has_side and (layout.axes.shared > 0 or not first[0] or any(map(is_chance, cells)))
    numbers = [cell for cell in named if is_chance(cell)]
    are_names = len(top) > 1 and are_labels(named) and all(map(is_whole, numbers))
    if not first[0]:
        return are_names and len(named) == len(top) and are_labels(side)
    # Three cells such as start,2,1 could be an edge.
    return are_names and len(first) > 3 and layout.axes.shared > 0


def _may_be_header(first: list[str], layout: MatrixLayout) -> bool:
    side, top = layout.axes
    has_corner = len(first) > len(top)
    if has_corner and looks_numeric(first[0]):
        cells = [cell for row in layout.body for cell in row.cells]
        has_fractions = not all(map(is_whole, filter(None, cells)))
        is_law = are_wholes([sum(map(rough_size, first))])
        return layout.axes.agree and all(map(is_whole, first)) and has_fractions and not is_law
    is_part = are_labels(side) and set(side) < set(top) and all(map(is_whole, top))
    return are_labels(top) and (layout.axes.agree or is_part)


def _unlabelled(rows: list[Row], margin: int, is_chance: IsChance) -> list[Layout]:
    """The matrices that lack labels on top, at the side, or both."""
    size, end = len(rows), max(len(row.cells) for row in rows)
    width, columns = end - margin, list(range(margin, end))
    first = rows[0].cells[margin:]
    sides = [_cell(row, margin) for row in rows]
    side_holds_chances = all(map(is_chance, filter(None, sides[1:])))
    if len(first) == width == size - 1 and are_labels(first) and side_holds_chances:
        are_formulas = all(map(is_chance, first)) and any(map(_COMPLEMENT.search, first))
        if is_counting(first) or not (are_formulas or any(map(looks_numeric, first))):
            return [MatrixLayout("a matrix under a header", Axes(first, first), rows[1:], columns)]
        return []
    if width == size and side_holds_chances and all(map(is_chance, filter(None, first))):
        if _numbers_the_columns(first):
            return []
        counted = [str(i) for i in range(size)]
        return [MatrixLayout("a matrix without labels", Axes(counted, counted), rows, columns)]
    are_names = are_labels(sides) and not any(map(looks_numeric, sides))
    are_names = are_names or _numbers_the_rows([row.cells[margin:] for row in rows])
    if width == size + 1 and are_names and all(map(is_chance, filter(None, first[1:]))):
        axes = Axes(sides, sides)
        return [MatrixLayout("a matrix with row labels", axes, rows, columns[1:], margin)]
    return []


def _numbers_the_rows(rows: list[list[str]]) -> bool:
    """Whether the first column counts, beside decimals that are complete without it."""
    if len(rows) < 2 or not is_counting([cells[0] if cells else "" for cells in rows]):
        return False
    has_decimals = any(not cell.isalnum() for cells in rows for cell in cells[1:-1])
    are_complete = are_wholes([sum(map(rough_size, cells[1:])) for cells in rows])
    needs_first = are_wholes([sum(map(rough_size, cells)) for cells in rows])
    return has_decimals and are_complete and not needs_first


def _numbers_the_columns(first: Sequence[str]) -> bool:
    return len(first) > 2 and is_counting(sorted(first, key=lambda cell: (len(cell), cell)))


def _are_edges(rows: list[list[str]], is_chance: IsChance, strictly: bool) -> bool:
    """Where the rows could be a matrix too, an edge has no fraction as a state, nor chance 0."""
    if any(len(cells) != 3 for cells in rows):
        return False
    chance = rows[0][2]
    if len(rows) > 1 and not is_chance(chance) and not re.search(r"[-−+*/]", chance):
        return False
    if _numbers_the_columns(rows[0]) and len(rows) == 3 and rows[0][2] != "1":
        return False
    sources, targets = ({cells[i] for cells in rows} for i in (0, 1))
    fractions = {cell for cell in sources | targets if not cell.isalnum() and is_chance(cell)}
    if strictly:
        return not fractions and all(cells[2] != "0" for cells in rows)
    # Nor are the rows of a matrix that lacks a row or its header taken for edges.
    for data in (rows, rows[1:] if _numbers_the_columns(rows[0]) else rows):
        sums = [sum(map(rough_size, cells)) for cells in data]
        if are_wholes(sums) and (fractions or sums[0] > 2):
            return False
    decimals = {cell for cell in fractions if looks_numeric(cell) and not is_whole(cell)}
    return bool(sources & targets) or not decimals & targets


def _misfit(rows: list[Row], margin: int, is_chance: IsChance) -> InputError:
    line, first = rows[0].line, rows[0].cells[margin:]
    width = max(len(row.cells) for row in rows) - margin
    is_header = not any(map(is_chance, first)) or _numbers_the_columns(first)
    if is_header and len(rows) > 1:
        return InputError(
            f"line {line}: the header must name the columns from, to, probability, or else the "
            f"states of a square matrix; it has {len(first)} names over {len(rows) - 1} rows. "
            "Label the rows too, if some states have none"
        )
    return InputError(
        f"line {line}: found neither the header from,to,probability nor a square matrix with the "
        f"same labels on its rows and columns; there are {len(rows)} rows, of up to {width} cells"
    )
