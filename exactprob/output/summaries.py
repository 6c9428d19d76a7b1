"""A distribution at a glance, for a notebook."""

from __future__ import annotations

from collections.abc import Sequence
from fractions import Fraction

from exactprob.files.escaping import html_table
from exactprob.numbers.exact import short
from exactprob.numbers.rounding import readable
from exactprob.output.charts import spread
from exactprob.output.showing import Style

_MOST_ROWS, _LONGEST_FRACTION = 16, 24


def html(title: str, facts: dict[str, object], lines: Sequence[tuple[object, ...]]) -> str:
    """The lines are (value, pmf, cdf). Of many, evenly spaced ones are shown."""
    text = html_table([[title]]) + html_table([[name, _cell(x)] for name, x in facts.items()])
    if not lines:
        return text
    rows = [[*map(_cell, lines[i])] for i in spread(len(lines) - 1, _MOST_ROWS)]
    text += html_table([["value", "pmf", "cdf"], *rows])
    return text + html_table([[f"{len(rows)} of the {len(lines):,} rows of table()"]])


def _cell(value: object) -> str:
    if isinstance(value, Fraction) and len(short(value)) > _LONGEST_FRACTION:
        return f"about {readable(value)}"
    return Style().text(value)
