"""A game given as a list: a matrix, or a file of edges."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

from flint import fmpq

from exactprob import limits
from exactprob.errors import ExactProbError, InputError, brief
from exactprob.files.decoding import Source
from exactprob.files.tables import Header, Row, Table, tidy
from exactprob.formulas import algebra
from exactprob.formulas.formula import publish
from exactprob.formulas.piecewise import Piecewise
from exactprob.formulas.reading import Quantity, as_function
from exactprob.models.exploring import State, require_hashable
from exactprob.models.laws import Quantities, require_distribution, total_of
from exactprob.numbers.reading import looks_numeric
from exactprob.numbers.rounding import decimal
from exactprob.progress import track

_SPELLINGS = {
    "from": ("from", "source", "from state", "state"),
    "to": ("to", "target", "to state", "next", "next state"),
    "probability": ("probability", "prob", "chance", "p"),
    "move": ("move", "action"),
}
_COLUMNS = {spelling: column for column, names in _SPELLINGS.items() for spelling in names}
_REQUIRED = ("from", "to", "probability")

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
    if hasattr(value, "toarray"):
        value = value.toarray()
    if getattr(value, "ndim", 0):  # Not tolist(), which would widen a float32's 0.7.
        return list(value.__array__())
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, (str, bytes, Mapping, set)) or not isinstance(value, Iterable):
        raise InputError(f"{name} must be a list, not {brief(value)}")
    return list(value)


def from_file(
    path: Source, named: Sequence[State], normalise: bool, encoding: str | None
) -> Listing:
    """`named` are states that the user gave, the start first. They help to find the encoding."""
    table = Table(path, encoding, [tidy(str(state)) for state in named])
    name = _whole_name if type(named[0]) is int else str
    header = table.find_header(_COLUMNS, _REQUIRED)
    if header is not None:
        return _edges(header, table.rows(header.delimiter, header.line), name).checked(normalise)
    delimiter = table.guess_delimiter()
    rows = _body(list(track(table.rows(delimiter), "reading the file")))
    readings = list(_readings(rows, delimiter, name))
    if not readings:
        raise InputError(
            f"line {rows[0].line}: found neither the header from,to,probability nor a square "
            f"matrix; there are {len(rows)} rows, of up to {max(len(r.cells) for r in rows)} cells"
        )
    valid = []
    for reading in readings if len(readings) > 1 else ():
        with contextlib.suppress(InputError):
            valid.append(reading().checked(False))
    if len(valid) > 1 or (not valid and normalise and _is_three_by_three(rows)):
        raise InputError(
            "the file can be read both as a matrix and as a list of edges; add the header "
            "from,to,probability, or label the matrix's rows and columns"
        )
    return valid[0] if valid else readings[0]().checked(normalise)


def _whole_name(text: str) -> State:
    return int(text) if re.fullmatch(r"0|-?[1-9][0-9]{0,99}", text) else text


def _edges(header: Header, rows: Iterable[Row], name: Callable[[str], State]) -> Listing:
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
        place = f"line {row.line}, column probability"
        listing.add(
            name(edge["from"]), edge.get("move"), name(edge["to"]), edge["probability"], place
        )
    return listing


def _body(rows: list[Row]) -> list[Row]:
    """The rows without a title above them, or empty columns to their left."""
    if not rows:
        raise InputError("the file is empty")
    while len(rows) > 1 and _is_title(rows[0].cells):
        rows = rows[1:]
    margin = min(next(i for i, cell in enumerate(row.cells) if cell) for row in rows)
    return [Row(line, cells[margin:]) for line, cells in rows]


def _is_title(cells: list[str]) -> bool:
    filled = [cell for cell in cells if cell]
    return (len(filled) == 1 and not looks_numeric(filled[0])) or filled[0].startswith("#")


def _is_three_by_three(rows: list[Row]) -> bool:
    """Whether three rows of numbers, with whole ones in two columns, could be edges."""
    return len(rows) == 3 and all(
        len(cells) == 3 and cells[0].isdigit() and cells[1].isdigit() for _, cells in rows
    )


def _readings(
    rows: list[Row], delimiter: str, name: Callable[[str], State]
) -> Iterator[Callable[[], Listing]]:
    """Each way to read a table with no known header that fits its shape, the likeliest first."""
    size, width = len(rows), max(len(row.cells) for row in rows)
    first, rest = rows[0].cells, rows[1:]
    sides, under = [row.cells[0] for row in rows], [row.cells[0] for row in rest]
    counted = [str(i) for i in range(size)]

    def matrix(
        body: list[Row], side: list[str], top: list[str], skip: int
    ) -> Callable[[], Listing]:
        return lambda: _matrix(body, [*map(name, side)], [*map(name, top)], skip)

    def distinct(labels: list[str]) -> bool:
        return len(set(labels)) == len(labels) > 0 and all(labels)

    # A corner cell stands above the row labels, or is left out as R does.
    for top in (first[1:], first):
        corner_fits = top is first or not looks_numeric(first[0])
        if corner_fits and distinct(top) and sorted(top) == sorted(under):
            yield matrix(rest, under, top, 1)
            return
    worded = not all(
        looks_numeric(side) or re.search(r"[-+*/^]|^p$", side) for side in sides if side
    )
    if width == size and not worded:
        yield matrix(rows, counted, counted, 0)
    if width == 3 and all(len(row.cells) == 3 for row in rows):
        header = Header(0, delimiter, list(_REQUIRED), {c: i for i, c in enumerate(_REQUIRED)})
        yield lambda: _edges(header, rows, name)
    if len(first) == width == size - 1 and distinct(first):
        yield matrix(rest, first, first, 0)
    if width == size + 1 and distinct(sides) and not all(map(looks_numeric, sides)):
        yield matrix(rows, sides, sides, 1)
    if width == size and worded:
        yield matrix(rows, counted, counted, 0)


def _matrix(rows: list[Row], side: list[State], top: list[State], skip: int) -> Listing:
    listing = Listing()
    for source, (line, cells) in track(zip(side, rows, strict=True), "reading the matrix"):
        if len(cells) - skip > len(top):
            raise InputError(f"line {line}: there are more cells than the {len(top)} states")
        listing.table.setdefault(source, {})
        for j, (target, cell) in enumerate(zip(top, cells[skip:], strict=False), skip + 1):
            if cell not in ("", "0"):
                listing.add(source, None, target, cell, f"line {line}, column {j}")
    return listing
