"""Judge one answer against the exact one. Only exact arithmetic decides."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from fractions import Fraction
from typing import Any, Literal, NamedTuple

from exactprob.errors import ExactProbError, InputError, brief
from exactprob.formats.judge import TABLE_HEADER, TABLE_PLACES
from exactprob.formulas.formula import publish
from exactprob.numbers.exact import Exact, short
from exactprob.numbers.reading import exact, read_amount
from exactprob.numbers.rounding import decimal, readable

WRONG = "wrong answer"
NAN, INFINITE, OUT_OF_RANGE = "nan", "inf", "chance outside 0..1"
MISSING, EXTRA, UNREADABLE = "missing output", "extra output", "unreadable output"
CRASH, TIMEOUT, FLOOD = "crash", "timeout", "output limit"

Kind = Literal["integer", "chance", "number", "table"]

_DECIMAL = re.compile(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]{1,4})?")
_NAN = re.compile(r"[-+]?(nan(\(\w*\))?|1\.#(IND|QNAN)0*)", re.IGNORECASE)
_INFINITE = re.compile(r"[-+]?(inf|infinity|∞|1\.#INF0*)", re.IGNORECASE)


class Precision(NamedTuple):
    """A float format. `slack` is how far rounding may push a chance past 0 or 1."""

    name: str
    bits: int
    least_exponent: int
    slack: Fraction

    def _rounded(self, value: Fraction) -> Any:
        import mpmath

        return mpmath.fdiv(value.numerator, value.denominator, prec=self.bits)

    def nearest(self, value: Fraction) -> Fraction:
        negative, mantissa, exponent, _ = self._rounded(value)._mpf_
        return Fraction(-int(mantissa) if negative else int(mantissa)) * Fraction(2) ** int(
            exponent
        )

    def ulp(self, value: Fraction) -> Fraction:
        """The spacing of floats at the value."""
        _, _, exponent, length = self._rounded(value)._mpf_
        leading = int(exponent + length - 1) if value else self.least_exponent
        return Fraction(2) ** (max(leading, self.least_exponent) + 1 - self.bits)


PRECISIONS = {
    "float64": Precision("float64", 53, -1022, Fraction(1, 2**43)),
    "float32": Precision("float32", 24, -126, Fraction(1, 2**19)),
}


class Standard(NamedTuple):
    """An answer passes within either tolerance. With neither it must be exact."""

    absolute: Fraction
    relative: Fraction
    precision: Precision


def read_standard(
    abs_tol: object, rel_tol: object, precision: str, default: tuple[str, str]
) -> Standard:
    """The defaults apply only if neither tolerance is given."""
    if precision not in PRECISIONS:
        raise InputError(f"precision must be float64 or float32, not {brief(precision)}")

    def read(value: object, name: str) -> Exact:
        text = repr(float(value)) if isinstance(value, float) else value
        return exact(publish(read_amount(0 if value is None else text, name)))

    if abs_tol is None and rel_tol is None:
        abs_tol, rel_tol = default
    return Standard(read(abs_tol, "abs_tol"), read(rel_tol, "rel_tol"), PRECISIONS[precision])


class Judgement(NamedTuple):
    """No verdict is a pass. `pair` is the exact value and the one given, where both are finite."""

    verdict: str | None
    expected: str
    got: str
    detail: str = ""
    pair: tuple[Fraction, Fraction] | None = None


def shown(expected: Any, kind: Kind) -> str:
    if kind == "table":
        return f"a table of {len(expected)} rounds"
    if isinstance(expected, float):
        return str(expected)
    return short(expected) if kind == "integer" else readable(expected, digits=17)


def _clipped(text: str) -> str:
    return text if len(text) <= 200 else text[:200] + "..."


def _value(got: Any) -> Fraction | float | None:
    """A printed word or a returned number, exactly; nan or inf; or None if it is no number."""
    if isinstance(got, str):
        if _NAN.fullmatch(got):
            return math.nan
        if _INFINITE.fullmatch(got):
            return -math.inf if got[0] == "-" else math.inf
        return exact(got) if len(got) < 10_000 and _DECIMAL.fullmatch(got) else None
    if isinstance(got, bool):
        return None
    try:
        if hasattr(got, "denominator"):
            return exact(got)
        if hasattr(got, "as_integer_ratio") and math.isfinite(got):
            return Fraction(*got.as_integer_ratio())
        if hasattr(got, "_mpf_") and math.isfinite(got):
            return exact(str(got))
        return _value(float(got)) if math.isfinite(got) else float(got)
    except (TypeError, ValueError, ExactProbError):
        return None


def judge(expected: Any, got: Any, kind: Kind, standard: Standard) -> Judgement:
    """`got` is a program's output, or a function's result."""
    if kind == "table":
        return _judge_table(expected, got, standard)
    words = got.split() if isinstance(got, str) else [] if got is None else [got]
    text = (
        got.strip()
        if isinstance(got, str)
        else short(got)
        if isinstance(got, (int, Fraction))
        else str(got)
    )
    result = Judgement(None, shown(expected, kind), _clipped(text))
    if len(words) != 1:
        return result._replace(verdict=EXTRA if words else MISSING)
    value = _value(words[0])
    if value is None:
        return result._replace(verdict=UNREADABLE, detail="it is not a number")
    if isinstance(value, float):
        return result._replace(verdict=None if value == expected else _special(value))
    if isinstance(expected, float):
        return result._replace(verdict=WRONG)
    if kind == "integer" and isinstance(got, str) and not re.fullmatch("[-+]?[0-9]+", words[0]):
        return result._replace(verdict=UNREADABLE, detail="an integer was expected")
    slack = standard.precision.slack
    if kind == "chance" and not -slack <= value <= 1 + slack:
        return result._replace(verdict=OUT_OF_RANGE, pair=(expected, value))
    right = value == expected if kind == "integer" else _is_close(expected, value, standard)
    return result._replace(verdict=None if right else WRONG, pair=(expected, value))


def _special(value: float) -> str:
    return NAN if math.isnan(value) else INFINITE


def _is_close(expected: Fraction, value: Fraction, standard: Standard) -> bool:
    error = abs(value - expected)
    if error <= standard.absolute or error <= standard.relative * abs(expected):
        return True
    # Below the normal floats no program can keep a relative tolerance.
    least = Fraction(2) ** standard.precision.least_exponent
    return bool(standard.relative) and max(abs(expected), abs(value)) < least


def _judge_table(expected: Sequence[Sequence[Any]], got: Any, standard: Standard) -> Judgement:
    """Rows of a round and three percentages. Text has a header too."""
    whole = Judgement(None, shown(expected, "table"), "")
    try:
        rows = (
            [line.replace("%", " ").split() for line in got.splitlines()]
            if isinstance(got, str)
            else [list(row) for row in got]
        )
    except TypeError:
        return whole._replace(verdict=MISSING if got is None else UNREADABLE, got=brief(got))
    rows = [row for row in rows if row]
    if isinstance(got, str) and rows and (header := rows.pop(0)) != TABLE_HEADER.split():
        return Judgement(WRONG, TABLE_HEADER, _clipped(" ".join(header)), "the header")
    faults, pairs = [], []
    for (number, *chances), row in zip(expected, rows, strict=False):
        if len(row) != 4:
            fault = MISSING if len(row) < 4 else EXTRA
            text = _clipped(" ".join(map(str, row)))
            faults.append(Judgement(fault, "4 cells", text, f"round {number}"))
            continue
        cells = [judge(number, row[0], "integer", standard)]
        cells += (
            _judge_percent(c, cell, standard) for c, cell in zip(chances, row[1:], strict=True)
        )
        pairs += [cell.pair for cell in cells[1:] if cell.pair]
        for name, cell in zip(("its number", "A wins", "B wins", "tie"), cells, strict=True):
            faults += [cell._replace(detail=f"round {number}, {name}")] * bool(cell.verdict)
    worst = max(pairs, key=lambda pair: abs(pair[0] - pair[1]), default=None)
    if faults:
        more = f", and {len(faults) - 1} more cells" * (len(faults) > 1)
        return faults[0]._replace(detail=faults[0].detail + more, pair=worst)
    verdict = (
        None if len(rows) == len(expected) else MISSING if len(rows) < len(expected) else EXTRA
    )
    return whole._replace(verdict=verdict, got=f"{len(rows)} rows", pair=worst)


def _judge_percent(chance: Fraction, cell: Any, standard: Standard) -> Judgement:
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
