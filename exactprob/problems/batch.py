"""A file with one game on each row. It streams, and a bad row is kept, with its error."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

from exactprob.errors import ExactProbError, InputError, brief
from exactprob.files.doubles import as_shown
from exactprob.files.surveying import cell_name
from exactprob.files.tables import Table, TableRow, settle_row
from exactprob.formulas.reading import read_chance_or_formula
from exactprob.games.result import Result
from exactprob.games.ruin.purses import read_amount_or_infinity
from exactprob.numbers.reading import read_amount, read_whole
from exactprob.problems.entry import Entry
from exactprob.progress import track

_READERS = {
    "a": read_amount_or_infinity,
    "b": read_amount_or_infinity,
    "p": read_chance_or_formula,
    "p_b": read_chance_or_formula,
    "money": read_amount,
    "goal": read_amount,
}
# In a file, a word such as n/a is a slip and not a formula.
_SYMBOL = re.compile(r"[pq]([0-9]*|_?[ab])")


def _near_miss(written: str, absent: Collection[str]) -> str | None:
    """The absent column that a header such as "Goal ($)", "round" or "P (B)" may mean."""
    words = re.findall("[a-z]+", written.casefold())
    if words[:2] == ["p", "b"]:
        return "p_b" if "p_b" in absent else None
    stems = {name.rstrip("s"): name for name in absent}
    first = words[0].rstrip("s") if words else ""
    return stems.get("p" if first in ("prob", "probability", "chance", "bia") else first)


class Entered(NamedTuple):
    """A row: its cells under their names, and its game or else what is wrong with it."""

    line: int
    cells: dict[str, str]
    texts: dict[str, str]
    game: Result | None
    error: str | None


class GameFile:
    """`extra` columns are required too. `defaults` stand in for columns that the file lacks."""

    def __init__(
        self,
        entry: Entry,
        table: Table,
        defaults: Mapping[str, object],
        outputs: Collection[str],
        extra: tuple[str, ...] = (),
    ) -> None:
        self.entry, self.table, self.defaults = entry, table, defaults
        wanted = {name: name for name in entry.arguments + extra}
        self.header = table.require_header(wanted, entry.required + extra)
        self.marks = table.decimal_marks(self.header, wanted)
        known = {i: name for name, i in self.header.columns.items()}
        taken = {name + end for name in outputs for end in ("", "_decimal", "_residue")}
        self.names: list[str] = []
        for i, written in enumerate(self.header.names):
            name = known.get(i) or written or f"column_{i + 1}"
            while i not in known and (name in taken or name in self.names):
                name += "_input"
            self.names.append(name)
            if i not in known and (meant := _near_miss(written, wanted.keys() - known.values())):
                raise InputError(
                    f"line {self.header.line}: the column {brief(written)} would be ignored, and "
                    f"the default used; call it {meant}, or something unlike that"
                )

    def __iter__(self) -> Iterator[Entered]:
        for row in track(self.table.rows(self.header.delimiter, self.header.line), "reading rows"):
            cells = dict(zip(self.names, row.cells + [""] * len(self.names), strict=False))
            try:
                texts, game = self._read(row)
            except ExactProbError as error:
                yield Entered(row.line, cells, {}, None, f"line {row.line}, {error}")
            else:
                yield Entered(row.line, cells, texts, game, None)

    def _read(self, row: TableRow) -> tuple[dict[str, str], Result]:
        cells = self.header.cells(row)
        try:
            texts = settle_row(
                {name: cells[i] for name, i in self.header.columns.items()}, self.marks
            )
        except InputError as error:
            raise InputError(f"column {error}") from None
        given = {n: t for n, t in texts.items() if n in self.entry.arguments and (t or n != "p_b")}
        if self.table.is_workbook:
            given = {name: as_shown(text) for name, text in given.items()}
        for name, text in given.items():
            try:
                if not text:
                    raise InputError("the cell is empty")
                value = _READERS.get(name, read_whole)(text, name)
                if not all(map(_SYMBOL.fullmatch, getattr(value, "symbols", ()))):
                    raise InputError(f"{brief(text)} is neither a number nor a formula in p")
            except ExactProbError as error:
                cell = cell_name(row.line, self.header.columns[name])
                place = (
                    f"column {name}, cell {cell}" if self.table.is_workbook else f"column {name}"
                )
                raise InputError(f"{place}: {error}") from None
        return texts, self.entry.make(**{**self.defaults, **given})
