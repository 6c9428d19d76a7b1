"""The chart of a formula against its symbol."""

from __future__ import annotations

import math
from collections.abc import Sequence
from fractions import Fraction

from flint import fmpq

from exactprob.algebra import roots
from exactprob.algebra.elements import univariate
from exactprob.algebra.rings import RationalFunction, substitute
from exactprob.errors import InputError, UndefinedError, brief
from exactprob.formulas.conditions import Span
from exactprob.formulas.piecewise import Piecewise, SpanValue
from exactprob.formulas.printing import Printer, digits_of
from exactprob.numbers.exact import from_flint
from exactprob.numbers.reading import read_number
from exactprob.output.charts import Chart, Coordinate, Series, to_float

_POINTS = 256
# The share of the points, those nearest to a pole, that may run out of the frame.
_CUT_OFF, _CUT_OFF_IN_LOG = 0.15, 0.02
# A pole outside the range matters only to a formula that grows past this.
_LARGE = 1_000
_GAP = (math.nan, math.inf)

Point = tuple[Coordinate, Coordinate]
Range = tuple[fmpq, fmpq]


def read_range(between: object) -> Range:
    if not isinstance(between, (tuple, list)) or len(between) != 2:
        raise InputError(f"between must be a pair (low, high), not {brief(between)}")
    low, high = (read_number(end, "an end of between") for end in between)
    if low >= high:
        raise InputError(f"between must be (low, high) with low below high, not {brief(between)}")
    if not _float(low) < _float(high):
        raise InputError(f"the range {brief(between)} is too narrow or too wide to draw")
    return low, high


def chart(
    function: Piecewise, symbol: str, title: str, y_label: str, between: Range, log: bool
) -> Chart:
    """Each piece is its own stretch of line, so a jump is not drawn as a slope."""
    pieces = _pieces(function, symbol, between)
    line: list[Point] = []
    dots: list[Point] = []
    for piece in pieces:
        if piece.span.is_point:
            dots += _points(piece, symbol, between)
        else:
            line += [*_points(piece, symbol, between), _GAP]
    if log:
        line, dots = [p if p[1] > 0 else _GAP for p in line], [p for p in dots if p[1] > 0]
        if not dots and set(line) <= {_GAP}:
            raise InputError("log=True needs values above 0, and the formula has none here")
    series = [Series(y_label, line)]
    if dots:
        series.append(Series("at one point", dots, "points"))
    poles = [pole for piece in pieces for pole in _poles(piece)]
    if any(abs(to_float(y)) > _LARGE for _, y in line):
        poles += _poles_beside(pieces, between)
    frame = _frame([*line, *dots], poles, between, log) if poles else None
    marks = _marks(pieces, symbol, between)
    return Chart(title, symbol, y_label, series, marks, log_y=log, y_range=frame)


def _pieces(function: Piecewise, symbol: str, between: Range) -> list[SpanValue]:
    span = Span(*between, True, True)
    inside = function.given(span.guard(symbol))
    pieces = inside.pieces() if inside.cases else []
    if not pieces:
        raise UndefinedError(
            f"the formula has no value for {Printer(()).span(span, symbol)}; "
            "choose a range that meets its .conditions"
        )
    return pieces


def _ends(span: Span) -> tuple[roots.Real, roots.Real]:
    assert span.low is not None and span.high is not None
    return span.low, span.high


def _poles(piece: SpanValue) -> list[fmpq]:
    """A piece has no pole inside it, so only its ends can be poles."""
    if not isinstance(piece.value, RationalFunction):
        return []
    den = univariate(piece.value.den)
    return [roots.approximate(end) for end in _ends(piece.span) if roots.is_root(den, end)]


def _poles_beside(pieces: Sequence[SpanValue], between: Range) -> list[fmpq]:
    """The poles just outside the range, of the pieces that reach its ends."""
    low, high = between
    margin = (high - low) / 20
    sides = ((pieces[0], low, (low - margin, low)), (pieces[-1], high, (high, high + margin)))
    return [
        roots.approximate(pole)
        for (span, value), end, side in sides
        if end in span and isinstance(value, RationalFunction)
        for pole in roots.real_roots(univariate(value.den), side)
    ]


def _points(piece: SpanValue, symbol: str, between: Range) -> list[Point]:
    """The piece on an even grid, and ever closer to a pole so that its line leaves the frame."""
    if isinstance(piece.value, float):
        return []
    low, high = (roots.approximate(end) for end in _ends(piece.span))
    step, poles = (between[1] - between[0]) / _POINTS, _poles(piece)
    places = {low, high, *(between[0] + i * step for i in range(_POINTS))}
    for pole in poles:
        reach = min(step, high - low)
        places |= {pole + side * reach / 2**k for side in (1, -1) for k in range(1, 12)}
    inside = sorted(x for x in places if low <= x <= high and x not in poles)
    values = ((x, substitute(piece.value, {symbol: x})) for x in inside)
    return [(from_flint(x), from_flint(y)) for x, y in values if isinstance(y, fmpq)]


def _frame(
    points: Sequence[Point], poles: Sequence[fmpq], between: Range, log: bool
) -> tuple[float, float] | None:
    """Heights that show the points away from the poles, and leave room to run off."""
    places = {_float(pole) for pole in poles}
    share = _CUT_OFF_IN_LOG if log else _CUT_OFF
    near = share * (_float(between[1]) - _float(between[0])) / len(places)
    drawn = [(to_float(x), to_float(y)) for x, y in points]
    heights = [(x, math.log10(y) if log else y) for x, y in drawn if y > (0 if log else -math.inf)]
    far = [y for x, y in heights if all(abs(x - place) >= near for place in places)]
    if not far or min(far) == max(far):
        return None
    low, high, every = min(far), max(far), [y for _, y in heights]
    room, margin = (high - low) / 4, (high - low) / 20
    low, high = max(low - room, min(every) - margin), min(high + room, max(every) + margin)
    return (10 ** max(low, -300), 10 ** min(high, 300)) if log else (low, high)


def _marks(pieces: Sequence[SpanValue], symbol: str, between: Range) -> list[tuple[Fraction, str]]:
    marks = []
    for end in dict.fromkeys(end for span, _ in pieces for end in _ends(span)):
        if end not in between:
            name = Printer(()).real(end)
            text = f"{symbol} = {name if len(name) < 20 else digits_of(end, 6)}"
            marks.append((Fraction(from_flint(roots.approximate(end))), text))
    return marks


def _float(value: fmpq) -> float:
    return to_float(from_flint(value))
