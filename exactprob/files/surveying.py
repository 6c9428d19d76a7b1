"""Look through a workbook as a stream, before it is loaded.

The loader lays each sheet out as a full rectangle, so a few bytes can ask for gigabytes. It also
gives errors, and formulas that were never computed, as empty cells, which would count as 0.
"""

from __future__ import annotations

import io
import posixpath
import re
import zlib
from collections.abc import Callable
from typing import TYPE_CHECKING
from xml.parsers import expat

from exactprob.errors import InputError

if TYPE_CHECKING:
    import zipfile

MAX_BYTES = 200_000_000
MAX_CELLS = 10_000_000

_ERROR = "holds an error in place of a value"
_UNSTORED = "holds a formula with no stored value; open the workbook in a spreadsheet and save it"
_REFERENCE = re.compile(r"([A-Za-z]{1,9})([0-9]{1,18})")

Attributes = dict[str, str]


def cell_name(line: int, column: int) -> str:
    """B3 for line 3 and column 1."""
    letters, rest = "", column + 1
    while rest:
        rest, letter = divmod(rest - 1, 26)
        letters = chr(ord("A") + letter) + letters
    return f"{letters}{line}"


def too_large(cause: str) -> InputError:
    return InputError(f"the workbook is too large, as it {cause}; save the table as CSV")


def survey(data: bytes) -> dict[str, str]:
    """The first unreadable cell of each sheet that has one. Refuses an oversized workbook."""
    import zipfile

    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            if sum(part.file_size for part in archive.infolist()) > MAX_BYTES:
                raise too_large(f"unpacks to over {MAX_BYTES // 10**6} MB")
            if "content.xml" in archive.namelist():
                sheets = _OpenSheets()
                _walk(archive, "content.xml", sheets.start)
                return sheets.faults
            return _survey_excel(archive)
    except InputError:
        raise
    except (
        *(zipfile.BadZipFile, zlib.error, expat.ExpatError),
        *(KeyError, ValueError, EOFError, RuntimeError, OSError),
    ):
        raise InputError("this is an archive, but no readable .xlsx or .ods workbook") from None


def _local(name: str) -> str:
    return name.rpartition(":")[2]


def _walk(
    archive: zipfile.ZipFile,
    part: str,
    start: Callable[[str, Attributes], None],
    text: Callable[[str], None] | None = None,
) -> None:
    def refuse_entities(*_: object) -> None:
        raise too_large("defines XML entities")

    parser = expat.ParserCreate()
    parser.StartElementHandler = lambda tag, attributes: start(_local(tag), attributes)
    parser.CharacterDataHandler = text
    parser.EntityDeclHandler = refuse_entities
    with archive.open(part) as stream:
        parser.ParseFile(stream)


def _elements(archive: zipfile.ZipFile, part: str, wanted: str) -> list[Attributes]:
    found: list[Attributes] = []

    def start(tag: str, attributes: Attributes) -> None:
        if tag == wanted:
            found.append({_local(name): value for name, value in attributes.items()})

    _walk(archive, part, start)
    return found


def _survey_excel(archive: zipfile.ZipFile) -> dict[str, str]:
    links = _elements(archive, "xl/_rels/workbook.xml.rels", "Relationship")
    parts = {link["Id"]: posixpath.join("/xl", link["Target"]).lstrip("/") for link in links}
    faults = {}
    for entry in _elements(archive, "xl/workbook.xml", "sheet"):
        sheet = _ExcelSheet()
        _walk(archive, parts[entry["id"]], sheet.start, sheet.text)
        sheet.close_cell()
        if sheet.fault:
            faults[entry["name"]] = sheet.fault
    return faults


class _Extent:
    """The rectangle from A1 that holds a sheet's values, after the cells of `earlier` sheets."""

    def __init__(self, earlier: int = 0) -> None:
        self._height = self._width = 0
        self._earlier = self.cells = earlier

    def include(self, line: int, column: int) -> None:
        self._height, self._width = max(self._height, line), max(self._width, column + 1)
        self.cells = self._earlier + self._height * self._width
        if self.cells > MAX_CELLS:
            raise too_large(f"spans over {MAX_CELLS:,} cells")


class _ExcelSheet:
    def __init__(self) -> None:
        self.fault = ""
        self._extent = _Extent()
        self._line, self._column = 0, -1
        self._tag = self._type = ""
        self._awaits_value = False

    def start(self, tag: str, attributes: Attributes) -> None:
        self._tag = tag
        if tag == "row":
            self.close_cell()
            self._line, self._column = int(attributes.get("r", self._line + 1)), -1
        elif tag == "c":
            self.close_cell()
            self._move_to(attributes.get("r", ""))
            self._type = attributes.get("t", "")
            if self._type == "e":
                self._report(_ERROR)
        elif tag in ("f", "v", "is"):
            self._extent.include(self._line, self._column)
            if tag == "f":
                self._awaits_value = True
            elif tag == "is" or self._type == "str":  # A formula may give empty text.
                self._awaits_value = False

    def text(self, text: str) -> None:
        if self._tag == "v" and text.strip():
            self._awaits_value = False

    def close_cell(self) -> None:
        if self._awaits_value:
            self._report(_UNSTORED)
        self._awaits_value = False

    def _move_to(self, reference: str) -> None:
        if not reference:
            self._column += 1
            return
        parts = _REFERENCE.fullmatch(reference)
        if parts is None:
            raise ValueError(reference)
        column = 0
        for letter in parts[1].upper():
            column = 26 * column + ord(letter) - ord("A") + 1
        self._line, self._column = int(parts[2]), column - 1

    def _report(self, fault: str) -> None:
        self.fault = self.fault or f"cell {cell_name(self._line, self._column)} {fault}"


class _OpenSheets:
    """All sheets of an .ods file. They are loaded together, so their sizes add up."""

    def __init__(self) -> None:
        self.faults: dict[str, str] = {}
        self._name, self._extent = "", _Extent()
        self._line = self._last_line = self._next_column = 0

    def start(self, tag: str, attributes: Attributes) -> None:
        if tag == "table":
            self._name, self._extent = attributes.get("table:name", ""), _Extent(self._extent.cells)
            self._last_line = 0
        elif tag == "table-row":
            self._line, self._next_column = self._last_line + 1, 0
            self._last_line += _repeats(attributes, "rows")
        elif tag in ("table-cell", "covered-table-cell"):
            self._cell(attributes)

    def _cell(self, attributes: Attributes) -> None:
        column = self._next_column
        self._next_column += _repeats(attributes, "columns")
        has_value = any(name.startswith("office:") for name in attributes)
        has_formula = "table:formula" in attributes
        if not has_value and not has_formula:
            return
        self._extent.include(self._last_line, self._next_column - 1)
        is_text = attributes.get("office:value-type") == "string"
        is_stored = is_text or any(name.endswith("value") for name in attributes)
        is_error = attributes.get("calcext:value-type") == "error"
        if is_error or (has_formula and not is_stored):
            fault = _ERROR if is_error else _UNSTORED
            self.faults.setdefault(self._name, f"cell {cell_name(self._line, column)} {fault}")


def _repeats(attributes: Attributes, direction: str) -> int:
    return max(1, int(attributes.get(f"table:number-{direction}-repeated", 1)))
