"""The chart of a formula against its symbol."""

from __future__ import annotations

import math

from flint import fmpq

from exactprob.algebra import roots
from exactprob.algebra.rings import substitute
from exactprob.formulas.piecewise import Piecewise
from exactprob.formulas.printing import Printer, digits_of
from exactprob.numbers.exact import from_flint
from exactprob.output.charts import Chart, Coordinate, Series

_POINTS = 256


def chart(function: Piecewise, symbol: str, title: str, y_label: str) -> Chart:
    """Each piece is its own stretch of line, so a jump is not drawn as a slope."""
    line: list[tuple[Coordinate, Coordinate]] = []
    dots: list[tuple[Coordinate, Coordinate]] = []
    breakpoints = {}
    for span, value in function.unit_pieces():
        assert span.low is not None and span.high is not None
        for end in (span.low, span.high):
            if end not in (0, 1):
                name = Printer(()).real(end)
                breakpoints[end] = f"{symbol} = {name if len(name) < 20 else digits_of(end, 6)}"
        if isinstance(value, float):
            continue
        low, high = roots.approximate(span.low), roots.approximate(span.high)
        grid = (fmpq(i, _POINTS) for i in range(_POINTS))
        for x in (low, *(x for x in grid if low < x < high), high):
            y = substitute(value, {symbol: x})
            if isinstance(y, fmpq):
                (dots if span.is_point else line).append((from_flint(x), from_flint(y)))
        line.append((math.nan, math.inf))
    series = [Series(y_label, line)]
    if dots:
        series.append(Series("at one point", dots, "points"))
    marks = [(from_flint(roots.approximate(end)), name) for end, name in breakpoints.items()]
    return Chart(title, symbol, y_label, series, marks)
