"""Judge one answer against the exact one. Only exact arithmetic decides."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from fractions import Fraction
from typing import Literal, NamedTuple

from exactprob.checking.arguments import read_text
from exactprob.checking.values import INTEGER, is_integer, value_of
from exactprob.errors import InputError, brief
from exactprob.numbers.exact import Exact, short
from exactprob.numbers.reading import exact, read_amount
from exactprob.numbers.rounding import decimal, readable
from exactprob.problems.judge import TABLE_HEADER, TABLE_PLACES
from exactprob.questions.formula import publish

WRONG = "wrong answer"
NAN, INFINITE, OUT_OF_RANGE = "nan", "inf", "chance outside 0..1"
MISSING, EXTRA, UNREADABLE = "missing output", "extra output", "unreadable output"
CRASH, TIMEOUT, FLOOD = "crash", "timeout", "output limit"

# Both "integer" and "whole" must be equal, but only the first must be written as an integer.
AnswerKind = Literal["integer", "whole", "chance", "number", "text", "table"]
# An exact answer: a number, an infinity, text, or rows of a round and three chances.
Expected = int | Fraction | float | str | list[tuple[int, Fraction, Fraction, Fraction]]


class Precision(NamedTuple):
    """A float format. `slack` is how far rounding may push a chance past 0 or 1."""

    name: str
    bits: int
    least_exponent: int
    slack: Fraction

    @property
    def least_normal(self) -> Fraction:
        return Fraction(2) ** self.least_exponent

    @property
    def largest(self) -> Fraction:
        return (2 - Fraction(2) ** (1 - self.bits)) * Fraction(2) ** (1 - self.least_exponent)

    def _rounded(self, value: Fraction) -> tuple[int, int]:
        """The mantissa and exponent of the nearest number with this many bits."""
        import mpmath

        nearest = mpmath.fdiv(value.numerator, value.denominator, prec=self.bits)
        negative, mantissa, exponent, _ = nearest._mpf_
        return -int(mantissa) if negative else int(mantissa), int(exponent)

    def nearest(self, value: Fraction) -> Fraction:
        mantissa, exponent = self._rounded(value)
        return mantissa * Fraction(2) ** exponent

    def ulp(self, value: Fraction) -> Fraction:
        """The spacing of floats at the value."""
        mantissa, exponent = self._rounded(value)
        leading = exponent + mantissa.bit_length() - 1 if value else self.least_exponent
        return Fraction(2) ** (max(leading, self.least_exponent) + 1 - self.bits)


PRECISIONS = {
    "float64": Precision("float64", 53, -1022, Fraction(1, 2**43)),
    "float32": Precision("float32", 24, -126, Fraction(1, 2**19)),
}


_DEFAULT_TOLERANCES = {"float64": ("1e-12", "1e-9"), "float32": ("1e-6", "1e-5")}


class Standard(NamedTuple):
    """An answer passes within either tolerance. With neither it must be exact."""

    absolute: Fraction
    relative: Fraction
    precision: Precision
    was_asked_for: bool = False


def read_standard(
    abs_tol: object, rel_tol: object, precision: str, default: tuple[str, str] | None
) -> Standard:
    """The defaults apply only if neither tolerance is given. Without any, the precision decides."""
    if precision not in PRECISIONS:
        raise InputError(f"precision must be float64 or float32, not {brief(precision)}")

    def read(value: object, name: str) -> Exact:
        text = repr(float(value)) if isinstance(value, float) else value
        return exact(publish(read_amount(0 if value is None else text, name)))

    was_asked_for = abs_tol is not None or rel_tol is not None
    if not was_asked_for:
        abs_tol, rel_tol = default or _DEFAULT_TOLERANCES[precision]
    absolute, relative = read(abs_tol, "abs_tol"), read(rel_tol, "rel_tol")
    return Standard(absolute, relative, PRECISIONS[precision], was_asked_for)


class Judgement(NamedTuple):
    """No verdict is a pass. `pair` is the exact value and the one given, where both are finite."""

    verdict: str | None
    expected: str
    got: str
    detail: str = ""
    pair: tuple[Fraction, Fraction] | None = None


def shown(expected: Expected, kind: AnswerKind) -> str:
    if isinstance(expected, list):
        return f"a table of {len(expected)} rounds"
    if isinstance(expected, (float, str)):
        return _as_text(expected)
    if kind in ("integer", "whole"):
        return short(expected)
    return readable(Fraction(expected), digits=17)


def _as_text(got: object) -> str:
    try:
        text = short(got) if isinstance(got, (int, Fraction)) else str(got).strip()
    except ValueError:  # It holds an integer that is too long for str.
        text = brief(got)
    return text if len(text) <= 200 else text[:200] + "..."


def kind_by_value(expected: Expected, got: object, standard: Standard) -> AnswerKind:
    """How to compare, where no game says so.

    Two integers must be equal, whatever the tolerance. A float gets the tolerance, unless none was
    asked for and it is a wrong integer where the format has room for the right one.
    """
    if isinstance(expected, str):
        return "text"
    if is_integer(expected) and is_integer(got):
        return "integer"
    if isinstance(expected, int) and not standard.was_asked_for:
        value = value_of(got.strip() if isinstance(got, str) else got)
        if is_integer(value) and abs(expected) <= 2**standard.precision.bits:
            return "whole"
    return "number"


def judge(expected: Expected, got: object, kind: AnswerKind, standard: Standard) -> Judgement:
    """`got` is a program's output, or a function's result."""
    if isinstance(expected, list):
        return _judge_table(expected, got, standard)
    result = Judgement(None, shown(expected, kind), _as_text(got))
    if isinstance(expected, bool) and isinstance(got, bool):
        return result._replace(verdict=None if got == expected else WRONG)
    words = _words(got)
    count = len(expected.split()) if isinstance(expected, str) else 1
    if len(words) != count:
        return result._replace(verdict=EXTRA if len(words) > count else MISSING)
    if isinstance(expected, str):
        pairs = zip(expected.split(), words, strict=True)
        right = all(_is_same_word(ours, theirs, standard) for ours, theirs in pairs)
        return result._replace(verdict=None if right else WRONG)
    value = value_of(words[0])
    if value is None:
        return result._replace(verdict=UNREADABLE, detail="it is not a number")
    if isinstance(value, float):
        return _judge_special(result, expected, value, standard.precision)
    if isinstance(expected, float):
        return result._replace(verdict=WRONG)
    if kind == "integer" and isinstance(got, str) and not is_integer(got):
        return result._replace(verdict=UNREADABLE, detail="an integer was expected")
    pair = Fraction(expected), value
    return result._replace(verdict=_verdict(*pair, kind, standard), pair=pair)


def _words(got: object) -> Sequence[object]:
    if isinstance(got, str):
        return got.split()
    return [] if got is None else [got]


def _is_same_word(expected: str, got: object, standard: Standard) -> bool:
    """Words must be the same, but that a decimal among them gets the tolerance."""
    number, value = read_text(expected), value_of(got)
    if isinstance(number, str) or INTEGER.fullmatch(expected) or not isinstance(value, Fraction):
        return expected == (got if isinstance(got, str) else _as_text(got))
    return _is_close(number, value, standard)


def _judge_special(
    result: Judgement, expected: Fraction | float, value: float, precision: Precision
) -> Judgement:
    if math.isnan(value):
        return result._replace(verdict=NAN)
    if value == expected:
        return result
    if not isinstance(expected, float) and abs(expected) > precision.largest:
        detail = f"overflow, as the true value is past the largest {precision.name}"
        return result._replace(verdict=INFINITE, detail=detail)
    return result._replace(verdict=INFINITE)


def _verdict(
    expected: Fraction, value: Fraction, kind: AnswerKind, standard: Standard
) -> str | None:
    slack = standard.precision.slack
    if kind == "chance" and not -slack <= value <= 1 + slack:
        return OUT_OF_RANGE
    if kind in ("integer", "whole"):
        return None if value == expected else WRONG
    return None if _is_close(expected, value, standard) else WRONG


def _is_close(expected: Fraction, value: Fraction, standard: Standard) -> bool:
    error = abs(value - expected)
    if error <= standard.absolute or error <= standard.relative * abs(expected):
        return True
    return bool(standard.relative) and is_underflow(expected, value, standard)


def is_underflow(expected: Fraction, value: Fraction, standard: Standard) -> bool:
    """Whether a relative tolerance is missed below the normal floats, where none can be kept."""
    is_tiny = max(abs(expected), abs(value)) < standard.precision.least_normal
    return is_tiny and abs(value - expected) > standard.relative * abs(expected)


def _judge_table(
    expected: list[tuple[int, Fraction, Fraction, Fraction]], got: object, standard: Standard
) -> Judgement:
    """Rows of a round and three percentages. Text has a header too."""
    whole = Judgement(None, shown(expected, "table"), "")
    rows = _rows(got)
    if rows is None:
        return whole._replace(verdict=MISSING if got is None else UNREADABLE, got=brief(got))
    if isinstance(got, str) and rows and (header := rows.pop(0)) != TABLE_HEADER.split():
        return Judgement(WRONG, TABLE_HEADER, _row_text(header), "the header")
    faults, pairs = [], []
    for (number, *chances), row in zip(expected, rows, strict=False):
        if len(row) != 4:
            fault = MISSING if len(row) < 4 else EXTRA
            faults.append(Judgement(fault, "4 cells", _row_text(row), f"round {number}"))
            continue
        cells = [judge(number, row[0], "integer", standard)]
        cells += (
            _judge_percent(c, cell, standard) for c, cell in zip(chances, row[1:], strict=True)
        )
        pairs += [cell.pair for cell in cells[1:] if cell.pair]
        for name, cell in zip(("its number", "A wins", "B wins", "tie"), cells, strict=True):
            if cell.verdict:
                faults.append(cell._replace(detail=f"round {number}, {name}"))
    worst = max(pairs, key=lambda pair: abs(pair[0] - pair[1]), default=None)
    if faults:
        more = f", and {len(faults) - 1} more cells" if len(faults) > 1 else ""
        return faults[0]._replace(detail=faults[0].detail + more, pair=worst)
    if len(rows) != len(expected):
        whole = whole._replace(verdict=MISSING if len(rows) < len(expected) else EXTRA)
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
    return _as_text(" ".join(map(_as_text, row)))


def _judge_percent(chance: Fraction, cell: object, standard: Standard) -> Judgement:
    """A cell is the rounded value, with a tie going either usual way, or is nearer than that."""
    percent = 100 * chance
    rounded = [decimal(percent, TABLE_PLACES, mode) for mode in ("half-even", "half-up")]
    result = judge(percent, cell, "number", standard)._replace(expected=rounded[0])
    if result.pair is None:
        return result
    value = result.pair[1]
    if not 0 <= value <= 100:
        return result._replace(verdict=OUT_OF_RANGE)
    near = 2 * 10**TABLE_PLACES * abs(value - percent) < 1
    same = any(value in (exact(text), float(text)) for text in rounded)
    return result._replace(verdict=None) if near or same else result
