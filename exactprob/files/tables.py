"""The one reader of tables as people save them. It streams, after a look at the first lines."""

from __future__ import annotations

import contextlib
import csv
import functools
import itertools
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from exactprob.errors import InputError, brief
from exactprob.files.decoding import Location, read_content
from exactprob.files.escaping import unguard
from exactprob.files.printouts import is_printout, printed_rows
from exactprob.files.surveying import cell_name
from exactprob.files.workbooks import read_sheet
from exactprob.numbers.reading import decimal_marks, looks_numeric, settle

# A comma comes late, as it may be a decimal mark where another of these separates the cells.
_DELIMITERS = ("\t", ";", ",", "|", " ")
_HEAD_LINES = 500
_HEAD_CHARACTERS = 2_000_000
_MARKDOWN_RULE = re.compile(r"[ :|]*-{2,}[-+ :|]*|(?:\|? *:-+:? *)+\|?|\|(?:-\|)+")


class TableRow(NamedTuple):
    line: int
    cells: list[str]


class Header(NamedTuple):
    """`names` are as written; `columns` gives the position of each column that was asked for."""

    line: int
    delimiter: str
    names: list[str]
    columns: dict[str, int]

    def cells(self, row: TableRow) -> list[str]:
        """The row's cells, one for each name."""
        extra = row.cells[len(self.names) :]
        if any(extra):
            hint = "; a decimal comma needs quotes here" if self.delimiter == "," else ""
            raise InputError(
                f"column {len(row.cells)}: {brief(extra[-1])} lies beyond the "
                f"{len(self.names)} columns of the header{hint}"
            )
        return row.cells + [""] * (len(self.names) - len(row.cells))


@functools.lru_cache(maxsize=4096)
def header_key(name: str) -> str:
    return re.sub(r"[\s_-]+", "", unicodedata.normalize("NFKC", name).casefold())


def tidy(text: str) -> str:
    """A cell without outer spaces, and with its accents composed, so that equal names match."""
    return text.strip() if text.isascii() else unicodedata.normalize("NFC", text).strip()


class Table:
    """A text file, or one sheet of a workbook, whose cells need no delimiter."""

    def __init__(
        self,
        source: Location,
        encoding: str | None = None,
        names: Sequence[str] = (),
        *,
        sheet: str | int | None = None,
    ) -> None:
        self._head: list[str] = []
        self._sheet: list[TableRow] = []
        self._previews: dict[str, list[TableRow]] = {}
        content = read_content(source, encoding, names)
        first = next(content, "")
        self._rest = (line for line in content if isinstance(line, str))
        self.is_workbook = isinstance(first, bytes)
        if isinstance(first, bytes):
            list(content)  # Reading to the end closes the file.
            self._sheet = _filled(enumerate(read_sheet(first, sheet), 1))
        elif sheet is not None:
            raise InputError("only a workbook has sheets, and this is a text file")
        else:
            self._read_head(first)
        if not self._sheet and not any(line.strip() for line in self._head):
            raise InputError(f"the {'sheet' if self.is_workbook else 'file'} is empty")

    def _read_head(self, first: str) -> None:
        filled = characters = 0
        for line in itertools.chain([first], self._rest):
            self._head.append(line)
            filled, characters = filled + bool(line.strip(" ,;\t\n")), characters + len(line)
            if filled >= _HEAD_LINES or characters > _HEAD_CHARACTERS:
                break

    def preview(self, delimiter: str) -> list[TableRow]:
        """The first rows, as this delimiter splits them."""
        if self.is_workbook:
            return self._sheet[:_HEAD_LINES]
        if delimiter not in self._previews:
            rows = self._previews[delimiter] = []
            with contextlib.suppress(InputError):  # The real pass reports it, if it matters.
                rows.extend(_split(self._head, delimiter, 0, strict=False))
        return self._previews[delimiter]

    def place(self, line: int, column: int, name: str) -> str:
        """A cell, for a message. `name` is what its column is called in a text file."""
        if self.is_workbook:
            return f"line {line}, cell {cell_name(line, column)}"
        return f"line {line}, column {name}"

    def find_header(self, wanted: Mapping[str, str], required: Collection[str]) -> Header | None:
        """The first row with the required columns. `wanted` maps each spelling to its column."""
        spellings = {header_key(spelling): column for spelling, column in wanted.items()}
        best: Header | None = None
        for delimiter in _DELIMITERS if required else _DELIMITERS[:-1]:
            for line, cells in self.preview(delimiter):
                keys = [spellings.get(header_key(cell)) for cell in cells]
                columns = {key: i for i, key in enumerate(keys) if key}
                if columns and all(name in columns for name in required):
                    if twice := next((key for key in columns if keys.count(key) > 1), None):
                        raise InputError(f"line {line}: the header has two columns for {twice}")
                    if best is None or len(columns) > len(best.columns):
                        best = Header(line, delimiter, cells, columns)
                    break
            if best and delimiter == "|":  # Spaces separate cells only if nothing else does.
                break
        if best:
            self._require_only_titles_above(best)
        return best

    def _require_only_titles_above(self, header: Header) -> None:
        for line, cells in self.preview(header.delimiter):
            if line >= header.line:
                return
            own = [cells[i] for i in header.columns.values() if i < len(cells) and cells[i]]
            if len(own) == len(header.columns) and 3 * sum(map(looks_numeric, own)) >= len(own):
                raise InputError(
                    f"line {line} looks like data, but the header is on line {header.line}"
                )

    def require_header(self, wanted: Mapping[str, str], required: Collection[str]) -> Header:
        if header := self.find_header(wanted, required):
            return header
        missing = [name for name in required if not self.find_header(wanted, [name])]
        if 0 < len(missing) < len(required):
            raise InputError(f"the header has no column {', '.join(missing)}")
        names = ", ".join(required or dict.fromkeys(wanted.values()))
        raise InputError(f"no header line was found; it must name the columns {names}")

    def guess_delimiter(self) -> str:
        """The first delimiter that splits most lines, for a table with no known header."""
        for delimiter in _DELIMITERS:
            rows = [row.cells for row in self.preview(delimiter)]
            split = Counter(len(cells) > 1 for cells in rows if not cells[0].startswith("# "))
            if split[True] >= max(split[False], 1):
                return delimiter
        return "\t"

    def printed_rows(self) -> list[TableRow]:
        """The rows of a matrix in brackets or from R's console; none for any other table."""
        if not is_printout(self._head):
            return []
        self._head.extend(self._rest)
        return _filled(printed_rows(self._head))

    def first_cells(self, header: Header, columns: Collection[str]) -> list[str]:
        """The cells of these columns, over the first lines."""
        places = [header.columns[name] for name in columns if name in header.columns]
        rows = (row.cells for row in self.preview(header.delimiter) if row.line > header.line)
        return [cells[i] for cells in rows for i in places if i < len(cells)]

    def decimal_marks(self, header: Header, columns: Collection[str]) -> frozenset[str]:
        marks = decimal_marks(self.first_cells(header, columns))
        # Semicolons come with decimal commas, so 1.234 is then in doubt until a cell settles it.
        return marks or frozenset(".," if header.delimiter == ";" else "")

    def rows(self, delimiter: str, after: int = 0) -> Iterator[TableRow]:
        """The rows that hold something, past a line. They can be read only once."""
        if self.is_workbook:
            return (row for row in self._sheet if row.line > after)
        return _split(itertools.chain(self._head[after:], self._rest), delimiter, after, True)


def settle_row(texts: Mapping[str, str], marks: frozenset[str] = frozenset()) -> dict[str, str]:
    """Named numbers, with 1,234 and 1.234 settled by their own row, or else by the file."""
    marks = decimal_marks(texts.values()) or marks
    return {name: settle(text, name, marks) for name, text in texts.items()}


def _trimmed(raw: Iterable[str]) -> list[str]:
    cells = [unguard(tidy(cell)) for cell in raw]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _filled(rows: Iterable[tuple[int, list[str]]]) -> list[TableRow]:
    return [TableRow(line, cells) for line, raw in rows if (cells := _trimmed(raw))]


def _without_markdown(line: str) -> str:
    """A line of a Markdown table without its bold and code marks, or nothing for the rule."""
    if _MARKDOWN_RULE.fullmatch(line.strip()):
        return ""
    return re.sub(r"(?<![^| ])(\*\*|`)([^|*`]+)\1(?= *(?:\||$))", r"\2", line)


def _split(lines: Iterable[str], delimiter: str, skipped: int, strict: bool) -> Iterator[TableRow]:
    """Rows without their empty last cells, each with the line that it starts on."""
    if delimiter == " ":
        lines = (line.strip() for line in lines)
    elif delimiter == "|":
        lines = map(_without_markdown, lines)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)
    line = skipped + 1
    try:
        for raw in reader:
            cells = _trimmed(raw)
            if cells and not (len(cells) == 1 and cells[0].startswith("```")):  # A code fence.
                yield TableRow(line, cells)
            line = skipped + reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"line {line}: a quote is out of place or not closed ({error})") from None
