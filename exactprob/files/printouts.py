"""Matrices as R, NumPy and MATLAB print or spell them."""

from __future__ import annotations

import re

_R_LABEL = re.compile(r"\[(?:,([0-9]+)|([0-9]+),)\]")
_R_LINE = re.compile(r"\s*(?:##|#>)?\s*(?:\[,[0-9]+\]\s+\[,|\[[0-9]+,\]\s)")
_OPENING = re.compile(r"\s*(?:\w+\s*=\s*)?(?:[\w.]+\()?\[")
_CLOSING = re.compile(r"\]\)?;?\s*\Z")
_INNER_ROW = re.compile(r"\[([^\[\]]*)\]")


def is_printout(head: list[str]) -> bool:
    text = "".join(head)
    return any(map(_R_LINE.match, head)) or _OPENING.match(text) is not None


def printed_rows(lines: list[str]) -> list[tuple[int, list[str]]]:
    """The cells of each row, with its line; nothing if the brackets enclose no matrix."""
    if any(map(_R_LINE.match, lines)):
        return _from_r(lines)
    text = "".join(lines)
    opening, closing = _OPENING.match(text), _CLOSING.search(text)
    if opening is None or closing is None:
        return []
    start, end = opening.end(), closing.start()
    is_nested = "[" in text[start:end]
    if re.search(r"[^\s,]" if is_nested else r"\]", _INNER_ROW.sub("", text[start:end])):
        return []
    rows, line, seen = [], 1, 0
    for row in (_INNER_ROW if is_nested else re.compile(r"([^;\n]+)")).finditer(text, start, end):
        line, seen = line + text.count("\n", seen, row.start()), row.start()
        cells = row[1].strip().rstrip(",").split("," if "," in row[1] else None)
        if cells:
            rows.append((line, [cell.strip().strip("\"'") for cell in cells]))
    return rows


def _from_r(lines: list[str]) -> list[tuple[int, list[str]]]:
    rows: list[tuple[int, list[str]]] = []
    for number, line in enumerate(lines, 1):
        text = re.sub(r"^\s*(?:##|#>)", "", line)
        cells = _R_LABEL.sub(r"\1\2", text).split()
        if cells and not text.startswith((">", "+", "```", "# ")):
            is_header = "[," in text or not (rows or _R_LINE.match(text))
            rows.append((number, ["", *cells] if is_header else cells))
    return rows
