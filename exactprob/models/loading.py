"""Read a game from a file: a list of edges, or a square matrix with or without labels."""

from __future__ import annotations

import contextlib
import functools
import re
from collections.abc import Callable, Iterable, Iterator, Sequence

from exactprob import limits
from exactprob.errors import InputError, brief
from exactprob.files.decoding import Source
from exactprob.files.tables import Header, Row, Table, header_key, tidy
from exactprob.models.exploring import State
from exactprob.models.transitions import Listing
from exactprob.numbers.reading import looks_numeric
from exactprob.progress import track

_SPELLINGS = {
    "from": ("from", "source", "from state", "state"),
    "to": ("to", "target", "to state", "next", "next state"),
    "probability": ("probability", "prob", "chance", "p"),
    "move": ("move", "action"),
}
_COLUMNS = {spelling: column for column, names in _SPELLINGS.items() for spelling in names}
_REQUIRED = ("from", "to", "probability")

Naming = Callable[[str], State]


def load(path: Source, named: Sequence[State], normalise: bool, encoding: str | None) -> Listing:
    """`named` are states that the user gave, the start first. They help to find the encoding."""
    table = Table(path, encoding, [tidy(str(state)) for state in named])
    name = _whole_name if type(named[0]) is int else str
    if header := table.find_header(_COLUMNS, _REQUIRED):
        return _edges(header, table.rows(header.delimiter, header.line), name).checked(normalise)
    delimiter = table.guess_delimiter()
    rows = _labels_first(_body(list(track(table.rows(delimiter), "reading the file"))))
    readings = list(_readings(rows, delimiter, name))
    if not readings:
        raise InputError(
            f"line {rows[0].line}: found neither the header from,to,probability nor a square "
            "matrix with the same labels on its rows and columns; there are "
            f"{len(rows)} rows, of up to {max(len(row.cells) for row in rows)} cells"
        )
    # Where the shape allows several readings, the chances have to sum to 1 in just one.
    valid = []
    for reading in readings if len(readings) > 1 else ():
        with contextlib.suppress(InputError):
            valid.append(reading().checked(False))
    if len(valid) > 1 or (not valid and normalise and len(readings) > 1):
        raise InputError(
            "the file can be read in more than one way; add the header from,to,probability, or "
            "label the matrix's rows and columns and leave the corner empty"
        )
    return valid[0] if valid else readings[0]().checked(normalise)


def _whole_name(text: str) -> State:
    return int(text) if re.fullmatch(r"0|-?[1-9][0-9]{0,99}", text) else text


def _edges(header: Header, rows: Iterable[Row], name: Naming) -> Listing:
    listing = Listing("move" in header.columns)
    most = limits.limit("transitions")
    for count, row in enumerate(track(rows, "reading the file")):
        if count >= most:
            raise limits.refusal("transitions", "this file")
        try:
            cells = header.cells(row)
        except InputError as error:
            raise InputError(f"line {row.line}, {error}") from None
        edge = {column: cells[i] for column, i in header.columns.items()}
        for column, text in edge.items():
            final_loop = column == "move" and edge["from"] == edge["to"]
            if not text and not final_loop:
                raise InputError(f"line {row.line}, column {column}: the cell is empty")
        source, target = name(edge["from"]), name(edge["to"])
        place = f"line {row.line}, column probability"
        listing.add(source, edge.get("move"), target, edge["probability"], place)
    return listing


def _body(rows: list[Row]) -> list[Row]:
    """The rows without the titles above them, or empty columns to their left."""
    if not rows:
        raise InputError("the file is empty")
    width = max(sum(map(bool, row.cells)) for row in rows)

    def is_title(row: Row) -> bool:
        filled = [cell for cell in row.cells if cell]
        narrow = len(filled) == 1 < width or len(filled) < width - 1
        return filled[0].startswith("#") or (narrow and not any(map(_may_be_chance, filled)))

    rows = rows[next((i for i, row in enumerate(rows) if not is_title(row)), 0) :]
    margin = min(next(i for i, cell in enumerate(row.cells) if cell) for row in rows)
    return [Row(line, cells[margin:]) for line, cells in rows]


def _may_be_chance(cell: str) -> bool:
    return looks_numeric(cell) or re.fullmatch(r"[-+*/^(). 0-9pqr]+", cell) is not None


def _as_in(top: list[str], side: list[str]) -> list[str] | None:
    """The column labels as the rows spell them, if they name the same states."""
    if sorted(top) == sorted(side):
        return top
    spellings = {header_key(label): label for label in side}
    matches = len(spellings) == len(side) and sorted(map(header_key, top)) == sorted(spellings)
    return [spellings[header_key(label)] for label in top] if matches else None


def _labels_first(rows: list[Row]) -> list[Row]:
    """Move the row labels to the front, if another column holds the header's names."""
    top = [*rows[0].cells, ""]
    for at, corner in enumerate(top) if not any(map(looks_numeric, top)) else ():
        others = [label for j, label in enumerate(top[:-1]) if j != at]
        side = ["".join(cells[at : at + 1]) for _, cells in rows[1:]]
        if all(side) and _as_in(others, side):
            body = (Row(n, [cells[at], *cells[:at], *cells[at + 1 :]]) for n, cells in rows[1:])
            return [Row(rows[0].line, [corner, *others]), *body]
    return rows


def _may_be_edge(cells: list[str], strictly: bool) -> bool:
    """Where the rows could be a matrix too, an edge has no fraction as a state, nor chance 0."""
    if len(cells) != 3 or not strictly:
        return len(cells) == 3
    return cells[2] != "0" and all(c.isalnum() or not _may_be_chance(c) for c in cells[:2])


def _readings(rows: list[Row], delimiter: str, name: Naming) -> Iterator[Callable[[], Listing]]:
    """Each way to read a table with no known header that fits its shape, the likeliest first."""
    size, width = len(rows), max(len(row.cells) for row in rows)
    first, rest = rows[0].cells, rows[1:]
    sides = [row.cells[0] for row in rows]
    counted = [str(i) for i in range(size + 1)]

    def matrix(
        body: list[Row], side: list[str], top: list[str], skip: int
    ) -> Callable[[], Listing]:
        return functools.partial(_matrix, name, body, side, top, skip)

    def are_labels(cells: list[str]) -> bool:
        return len(set(cells)) == len(cells) > 0 and all(cells)

    # A corner cell stands above the row labels, or is left out as R does.
    for top in [first] if looks_numeric(first[0]) else [first[1:], first]:
        if are_labels(top) and width > len(top) and (spelled := _as_in(top, sides[1:])):
            yield matrix(rest, sides[1:], spelled, 1)
            if not first[0] or not _may_be_chance(first[0]):
                return
    if size > 1 and not first[0] and not any(map(_may_be_chance, first[1:])):
        odd = sorted(set(first[1:]) ^ set(sides[1:])) or [max(sides, key=sides.count)]
        raise InputError(
            f"line {rows[0].line}: each state of a matrix must label one row and one column, "
            f"unlike {', '.join(map(brief, odd[:4]))}"
        )
    numeric = all(map(_may_be_chance, filter(None, sides[1:])))
    numbered = first in (counted[:width], counted[1 : width + 1])
    if len(first) == width == size - 1 and are_labels(first) and numeric:
        if not any(map(looks_numeric, first)):
            yield matrix(rest, first, first, 0)
            return
        yield from [matrix(rest, first, first, 0)] * numbered
    edges = all(_may_be_edge(row.cells, strictly=size == 3) for row in rows)
    if width == size and (numeric or not edges):
        yield matrix(rows, counted[:size], counted[:size], 0)
    if edges and size > 1 and first[2].isalpha() and len(first[2]) > 2:
        raise InputError(
            f"line {rows[0].line}: the header must name the columns from, to, probability"
        )
    if edges:
        header = Header(0, delimiter, list(_REQUIRED), {c: i for i, c in enumerate(_REQUIRED)})
        yield functools.partial(_edges, header, rows, name)
    if width == size + 1 and are_labels(sides) and not any(map(looks_numeric, sides)):
        yield matrix(rows, sides, sides, 1)


def _matrix(name: Naming, rows: list[Row], side: list[str], top: list[str], skip: int) -> Listing:
    listing, targets = Listing(), [name(label) for label in top]
    for source, (line, cells) in track(zip(map(name, side), rows, strict=True), "reading rows"):
        if len(cells) - skip > len(top):
            raise InputError(f"line {line}: there are more cells than the {len(top)} states")
        listing.table.setdefault(source, {})
        for j, (target, cell) in enumerate(zip(targets, cells[skip:], strict=False), skip + 1):
            if cell not in ("", "0"):
                listing.add(source, None, target, cell, f"line {line}, column {j}")
    return listing
