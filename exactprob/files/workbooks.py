"""One sheet of an .xlsx or .ods workbook, as rows of text."""

from __future__ import annotations

import datetime
import io
import re
from typing import TYPE_CHECKING

from exactprob.errors import InputError, brief
from exactprob.files.surveying import MAX_BYTES, survey, too_large

if TYPE_CHECKING:
    from python_calamine import CalamineWorkbook


def read_sheet(data: bytes, sheet: str | int | None) -> list[list[str]]:
    """Every row from the first, so that positions are those that the spreadsheet shows."""
    from python_calamine import CalamineError, CalamineWorkbook

    if len(data) > MAX_BYTES:
        raise too_large(f"is over {MAX_BYTES // 10**6} MB")
    faults = survey(data)
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        name = _choose(book, sheet)
        if name in faults:
            raise InputError(f"sheet {brief(name)}, {faults[name]}")
        rows = book.get_sheet_by_name(name).to_python(skip_empty_area=False)
    except CalamineError as error:
        raise InputError(f"the workbook cannot be read: {brief(str(error))}") from None
    except OverflowError:
        raise InputError("a cell is formatted as a time, but is too large for one") from None
    return [[_text(value) for value in row] for row in rows]


def _choose(book: CalamineWorkbook, sheet: str | int | None) -> str:
    from python_calamine import SheetTypeEnum

    names = [each.name for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
    listed = brief(names)[1:-1]
    if sheet is None:
        filled = [name for name in names if book.get_sheet_by_name(name).start is not None]
        if len(filled) > 1:
            raise InputError(
                f"the workbook has the sheets {listed}; name one with --sheet or sheet="
            )
        if not names:
            raise InputError("the workbook has no sheets")
        return (filled or names)[0]
    if not isinstance(sheet, (str, int)):
        raise InputError(f"the sheet must be a name, not {brief(sheet)}")
    for name in sorted(names, key=lambda name: name != sheet):
        if name.casefold().strip() == str(sheet).casefold().strip():
            return name
    raise InputError(f"there is no sheet {brief(sheet)}; the workbook has {listed}")


def _text(value: object) -> str:
    if isinstance(value, float):
        text = repr(value).removesuffix(".0")
        # A fourth decimal keeps the point of 1.234 from being taken for a thousands mark.
        return text + "0" if re.fullmatch(r"-?[1-9][0-9]{0,2}\.[0-9]{3}", text) else text
    if isinstance(value, datetime.date):
        return value.isoformat()
    return str(value)
