"""Keep a user's text as text in CSV, DOT, LaTeX, HTML and the terminal."""

import csv
import io
import re
import textwrap
from collections.abc import Callable, Iterable, Sequence

from flint import fmpz

from exactprob.errors import brief, printable

_PLAIN_NUMBER = re.compile(r"[-+]?([0-9]{1,15}|[0-9]*[.,][0-9]+|[0-9.]+[eE][-+]?[0-9]+)%?")
# A formula, a date such as 1/4 or 1-2, an integer that would lose digits, or our own guard.
_CONVERTED = re.compile(r"\s*[-=+@'＝＋－＠]|[\t\r\n]|\s*[0-9]+(\s*[-/]\s*[0-9]+\s*$|[0-9]{15})")
_LATEX = str.maketrans(
    {character: "\\" + character for character in "#$%&_{}"}
    | {character: "{" + character + "}" for character in "[]*`"}
    | {
        "\\": r"\textbackslash{}",
        "^": r"\textasciicircum{}",
        "~": r"\textasciitilde{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        '"': r"\texttt{\char34}",
    }
)


def label(value: object) -> str:
    """The name of a state or a move."""
    if type(value) is int:
        return str(fmpz(value))
    try:
        return str(value)
    except ValueError:  # It holds an integer past the interpreter's digit limit.
        return brief(value)


def guard(cell: str) -> str:
    """Put an apostrophe before a cell that a spreadsheet would convert or evaluate."""
    return "'" + cell if _CONVERTED.match(cell) and not _PLAIN_NUMBER.fullmatch(cell) else cell


def unguard(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _CONVERTED.match(cell, 1) else cell


def csv_line(cells: Iterable[str]) -> str:
    line = io.StringIO()
    # The writer quotes a cell that holds any character of its own line end.
    csv.writer(line, lineterminator="\r\n").writerow(map(guard, cells))
    return line.getvalue()[:-2] + "\n"


def dot(text: str) -> str:
    escaped = printable(text).replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;")
    return f'"{escaped}"'


def latex(text: str) -> str:
    return printable(text).translate(_LATEX)


def text_table(rows: Sequence[Sequence[str]]) -> str:
    """Rows as aligned columns. No cell is wrapped or cut, so each can be copied."""
    cells = [[printable(cell) for cell in row] for row in rows]
    width: Callable[[str], int] = len
    if not all(cell.isascii() for row in cells for cell in row):
        from rich.cells import cell_len

        width = cell_len
    widths = [min(max(map(width, column)), 60) for column in zip(*cells, strict=True)]
    return "\n".join(
        "  ".join(c + " " * (w - width(c)) for c, w in zip(row, widths, strict=True)).rstrip()
        for row in cells
    )


def html_table(rows: Iterable[Sequence[str]]) -> str:
    from html import escape

    def line(row: Sequence[str]) -> str:
        # Jupyter typesets text between dollars unless this class tells it not to.
        cell = '<td class="tex2jax_ignore mathjax_ignore" style="text-align:left">{}</td>'
        return "<tr>" + "".join(cell.format(escape(text)) for text in row) + "</tr>"

    return "<table>" + "".join(map(line, rows)) + "</table>"


def tex_lines(line: str) -> str:
    """TeX reads lines of limited length. In mathematics a line end is ignored, even in a number."""
    line = re.sub(r"([0-9]{90})(?=[0-9])", r"\1 ", line)
    return textwrap.fill(line, 100, break_long_words=False, break_on_hyphens=False)
