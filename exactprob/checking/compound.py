"""Judge an answer that has several values: a list, or a table of percentages."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from fractions import Fraction

from exactprob.checking.comparing import (
    EXTRA,
    MISSING,
    OUT_OF_RANGE,
    UNREADABLE,
    WRONG,
    Judgement,
    Single,
    Standard,
    as_text,
    judge,
    shown,
)
from exactprob.errors import brief
from exactprob.numbers.reading import exact
from exactprob.numbers.rounding import decimal
from exactprob.problems.entry import Percentages


def is_list(value: object) -> bool:
    """Whether it holds values in an order. An array with no dimensions is one number."""
    unordered = isinstance(value, (str, bytes, Mapping, set, frozenset))
    return isinstance(value, Iterable) and not unordered and getattr(value, "ndim", 1) > 0


def flattened(value: object) -> Iterator[object]:
    """The values of a list at any depth, row by row, with text as its words."""
    if isinstance(value, str):
        yield from value.split()
    elif isinstance(value, Iterable) and is_list(value):
        for item in getattr(value, "flat", value):
            yield from flattened(item)
    else:
        yield value


def judge_list(
    expected: list[Single], got: object, judge_one: Callable[[Single, object], Judgement]
) -> Judgement:
    values = [] if got is None else list(flattened(got))
    written = as_text(" ".join(map(as_text, values[:101])))
    whole = Judgement(None, shown(expected, "number"), written)
    if len(values) != len(expected):
        verdict = EXTRA if len(values) > len(expected) else MISSING
        return whole._replace(verdict=verdict, detail=f"{len(values)} values, not {len(expected)}")
    parts = tuple(map(judge_one, expected, values))
    for number, part in enumerate(parts, 1):
        if part.verdict:
            detail = f"value {number} of {len(parts)} is {part.got}, not {part.expected}"
            return part._replace(expected=whole.expected, got=written, detail=detail, parts=parts)
    return whole._replace(parts=parts, is_undecided=any(part.is_undecided for part in parts))


def judge_table(expected: Percentages, got: object, standard: Standard) -> Judgement:
    """Rows of a round and its percentages. Text has a header too."""
    whole = Judgement(None, shown(expected, "table"), "")
    rows = _rows(got)
    if rows is None:
        return whole._replace(verdict=MISSING if got is None else UNREADABLE, got=brief(got))
    if isinstance(got, str) and rows and (header := rows.pop(0)) != expected.header.split():
        return Judgement(WRONG, expected.header, _row_text(header), "the header")
    faults, pairs, width = [], [], 1 + len(expected.columns)
    for (number, chances), row in zip(expected.rows, rows, strict=False):
        if len(row) != width:
            fault = MISSING if len(row) < width else EXTRA
            faults.append(Judgement(fault, f"{width} cells", _row_text(row), f"round {number}"))
            continue
        cells = [judge(number, row[0], "integer", standard)]
        cells += (
            _judge_percent(c, cell, expected.places, standard)
            for c, cell in zip(chances, row[1:], strict=True)
        )
        pairs += [cell.pair for cell in cells[1:] if cell.pair]
        for name, cell in zip(("its number", *expected.columns), cells, strict=True):
            if cell.verdict:
                faults.append(cell._replace(detail=f"round {number}, {name}"))
    worst = max(pairs, key=lambda pair: abs(pair[0] - pair[1]), default=None)
    if faults:
        more = f", and {len(faults) - 1} more cells" if len(faults) > 1 else ""
        return faults[0]._replace(detail=faults[0].detail + more, pair=worst)
    if len(rows) != len(expected.rows):
        whole = whole._replace(verdict=MISSING if len(rows) < len(expected.rows) else EXTRA)
    return whole._replace(got=f"{len(rows)} rows", pair=worst)


def _rows(got: object) -> list[list[object]] | None:
    if isinstance(got, str):
        got = [line.replace("%", " ").split() for line in got.splitlines()]
    if not isinstance(got, Iterable):
        return None
    try:
        rows = [list(row) for row in got]
    except TypeError:
        return None
    return [row for row in rows if row]


def _row_text(row: Sequence[object]) -> str:
    return as_text(" ".join(map(as_text, row)))


def _judge_percent(chance: Fraction, cell: object, places: int, standard: Standard) -> Judgement:
    """A cell is the rounded value, with a tie going either usual way, or is nearer than that."""
    percent = 100 * chance
    rounded = [decimal(percent, places, mode) for mode in ("half-even", "half-up")]
    result = judge(percent, cell, "number", standard)._replace(expected=rounded[0])
    if result.pair is None:
        return result
    value = result.pair[1]
    if not 0 <= value <= 100:
        return result._replace(verdict=OUT_OF_RANGE)
    near = 2 * 10**places * abs(value - percent) < 1
    same = any(value in (exact(text), float(text)) for text in rounded)
    return result._replace(verdict=None) if near or same else result
