"""Read a game from a file: settle its layout, then read its cells under that layout."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import NoReturn

from exactprob.errors import InputError
from exactprob.files.decoding import Location
from exactprob.files.tables import Header, Table, TableRow, header_key, tidy
from exactprob.formats.tables import edges, tra
from exactprob.formats.tables.cells import starts_a_note
from exactprob.formats.tables.columns import EXTRAS, FLAG, REQUIRED, Columns
from exactprob.formats.tables.draft import Draft
from exactprob.formats.tables.edges import Edge
from exactprob.formats.tables.grids import MatrixLayout
from exactprob.formats.tables.json_files import draft_json
from exactprob.formats.tables.labels import require_no_total_row, whole_name
from exactprob.formats.tables.layouts import Layout, generator_layouts, layouts
from exactprob.formats.tables.listing import Listing
from exactprob.formats.tables.matrices import LabelledMatrix, draft_matrix, require_row_labels
from exactprob.formats.tables.settling import Units
from exactprob.formulas.piecewise import Piecewise
from exactprob.model.states import State
from exactprob.numbers.reading import looks_numeric
from exactprob.progress import track, without_collections

Naming = Callable[[str], State]

_NO_MATRIX = "only a matrix can be transposed, and this file is a list of edges"


@without_collections()
def read_file(
    path: Location,
    named: Sequence[State],
    *,
    normalise: bool = False,
    encoding: str | None = None,
    sheet: str | int | None = None,
    transpose: bool = False,
    rates: bool = False,
    columns: Mapping[str, object] | None = None,
) -> Listing:
    """`named` are states that the user gave, the start first. They help to find the encoding.

    A reward column waits for `Listing.earning`.
    """
    units, roles = Units(normalise, rates), Columns(columns, rates)
    named = [state for x in named for state in (x if isinstance(x, dict) else [x])]
    name: Naming = whole_name if named and type(named[0]) is int else str
    if str(path).lower().endswith(".json"):
        if sheet is not None or roles.named:
            raise InputError("a JSON file has no sheets, and no columns to name")
        draft = draft_json(path, encoding, name, transpose)
    else:
        spelt = [tidy(str(state)) for state in (*named, *roles.named.values())]
        table = Table(path, encoding, spelt, sheet=sheet)
        if header := _edge_header(table, roles):
            draft = _edge_list(table, header, table.rows(header.delimiter, header.line), name)
            draft.has_semicolons = header.delimiter == ";"
        else:
            tra.require_readable_heading(table, rates)
            if tra.is_tra(table, by_name=str(path).lower().endswith(".tra")):
                draft = tra.draft_tra(table, name, rates)
            else:
                draft = _headerless(table, name, transpose, units)
    if transpose and not draft.is_matrix:
        raise InputError(_NO_MATRIX)
    return units.finish(draft)


def _edge_header(table: Table, roles: Columns) -> Header | None:
    required = {*REQUIRED, *roles.named}
    headers = (table.find_header(wanted, required) for wanted in roles.spellings())
    header = next(filter(None, headers), None)
    if not roles.named:
        return None if header is None or _labels_the_rows(table, header) else header
    if header is None:
        _refuse_header(table, roles)
    own = {role: i for role, i in header.columns.items() if role not in EXTRAS}
    return header._replace(names=list(map(roles.extra_name, header.names)), columns=own)


def _refuse_header(table: Table, roles: Columns) -> NoReturn:
    """Say what the likeliest header lacks."""
    *_, wanted = roles.spellings()
    rows = table.preview(table.guess_delimiter())
    if not rows:
        raise InputError("no header line was found")
    line, names = max(rows, key=lambda row: len(wanted.keys() & set(map(header_key, row.cells))))
    roles.require_among(names, f"line {line}: the header")
    found = {wanted.get(header_key(name)) for name in names}
    missing = " or ".join(role for role in REQUIRED if role not in found) or "each role"
    raise InputError(f"line {line}: the header has no column for {missing}; name it with {FLAG}")


def _labels_the_rows(table: Table, header: Header) -> bool:
    """Whether this is a matrix whose states have the names of edge columns, such as next and p."""
    rows = [row.cells for row in table.preview(header.delimiter) if row.line > header.line]
    has_numbers = all(looks_numeric(cell) for cells in rows for cell in cells[1:] if cell)
    return has_numbers and sorted(cells[0] for cells in rows) == sorted(header.names[1:])


def _headerless(table: Table, name: Naming, transpose: bool, units: Units) -> Draft:
    delimiter = table.guess_delimiter()
    rows = table.printed_rows() or list(track(table.rows(delimiter), "reading the file"))
    try:
        fitting = generator_layouts(rows) if units.rates else layouts(rows)
        draft = _only_reading(fitting, lambda layout: _draft(table, layout, name, transpose), units)
    except InputError:
        if header := _edge_header(table, Columns(rates=True)):
            raise InputError(
                f"line {header.line}: the header has rates; use --rates or rates=True, or if they "
                f"are chances, {FLAG}"
            ) from None
        if header := table.find_header(next(Columns().spellings()), ("from", "to")):
            role = "rate" if units.rates else "probability"
            raise InputError(
                f"line {header.line}: the header has no column {role}; name it with {FLAG}"
            ) from None
        raise
    if units.rates and not draft.is_matrix:
        _require_no_header(draft)
    draft.has_semicolons = delimiter == ";" and not table.is_workbook
    return draft


def _require_no_header(draft: Draft) -> None:
    """No sum gives away a header such as i,j,q, which reads as an edge with a symbol for a rate."""
    ((source, _), first), *others = draft.spreads.items()
    ends = {state for (origin, _), row in others for state in (origin, *row.targets)}
    is_apart = len(first.targets) == 1 and ends.isdisjoint([source, *first.targets])
    if is_apart and isinstance(draft.values[first.chances[0]], Piecewise):
        raise InputError(
            f"{first.place} may be a header or an edge; add the header from,to,rate, or name the "
            f"columns with {FLAG}"
        )


def _only_reading(fitting: list[Layout], read: Callable[[Layout], Draft], units: Units) -> Draft:
    """Where the structure allows several layouts, the chances must add up in just one."""
    if len(fitting) == 1:
        return read(fitting[0])
    sound = []
    for layout in fitting:
        with contextlib.suppress(InputError):
            draft = read(layout)
            if units.fit(draft):
                draft.notes.append(f"the file was read as {layout.description}")
                sound.append(draft)
    # Counts need not add up, and a few zeros and ones do so by accident.
    if len(sound) == 1 and not (
        units.normalise and all(value in (0, 1) for value in sound[0].values)
    ):
        return sound[0]
    readings = " or as ".join(layout.description for layout in fitting)
    fault = "its rates are sound" if units.rates else "its chances sum to 1"
    fault = "" if sound else f", and {fault} in none"
    hint = "" if sound or units.rates else ". If these are rates, use --rates or rates=True"
    raise InputError(
        f"the file can be read in more than one way, as {readings}{fault}; add the header "
        f"from,to,{'rate' if units.rates else 'probability'}, or label the matrix's rows and "
        f"columns and leave the corner empty{hint}"
    )


def _draft(table: Table, layout: Layout, name: Naming, transpose: bool) -> Draft:
    if isinstance(layout, MatrixLayout):
        matrix = _matrix(table, layout)
        require_row_labels(matrix, layout.bare_header)
        draft = draft_matrix(matrix, name, transpose)
        draft.notes += layout.notes
        return draft
    if transpose:
        raise InputError(_NO_MATRIX)
    columns = {column: i for i, column in enumerate(REQUIRED)}
    return _edge_list(table, Header(0, "", list(columns), columns), layout.body, name)


def _matrix(table: Table, layout: MatrixLayout) -> LabelledMatrix:
    body, columns = layout.body, layout.columns
    end = max(columns, default=0) + 1
    padded = (row.cells + [""] * (end - len(row.cells)) for row in body)
    cells = [[row[j] for j in columns] for row in padded]

    def place(i: int, j: int) -> str:
        return table.place(body[i].line, columns[j], str(columns[j] + 1))

    return LabelledMatrix(layout.axes, cells, f"the matrix from line {body[0].line}", place)


def _edge_list(table: Table, header: Header, rows: Iterable[TableRow], name: Naming) -> Draft:
    own = set(header.columns.values())
    # A column with no name holds the row numbers that pandas and R write.
    extra = {i: written for i, written in enumerate(header.names) if written and i not in own}
    listed = _edges(table, header, rows, name, list(extra))
    return edges.draft_edges(listed, "move" in header.columns, list(extra.values()))


def _edges(
    table: Table, header: Header, rows: Iterable[TableRow], name: Naming, extra: list[int]
) -> Iterator[Edge]:
    at = header.columns["probability"]
    is_rate = header_key(header.names[at]) == "rate"
    for row in rows:
        if len(row.cells) == 1 and starts_a_note(row.cells[0]):
            continue
        try:
            cells = header.cells(row)
        except InputError as error:
            raise InputError(f"line {row.line}, {error}") from None
        edge = {column: cells[i] for column, i in header.columns.items()}
        for column, text in edge.items():
            is_final_loop = column == "move" and edge["from"] == edge["to"]
            if not text and not is_final_loop:
                require_no_total_row(cells, f"line {row.line}")
                place = table.place(row.line, header.columns[column], column)
                raise InputError(f"{place}: the cell is empty")
        place = table.place(row.line, at, "rate" if is_rate else "probability")
        source, target = name(edge["from"]), name(edge["to"])
        extras = tuple(cells[i] for i in extra)
        yield Edge(source, edge.get("move"), target, edge["probability"], place, extras)
