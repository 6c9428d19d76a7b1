"""Draw exactly computed points. They become floats here, as the last step."""

from __future__ import annotations

import io
import math
import os
import warnings
from collections.abc import Sequence
from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple

from exactprob.errors import ExactProbError, InputError, brief, printable
from exactprob.output.writing import read_path, require_free, write_file

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

File = str | os.PathLike[str] | None
Coordinate = Fraction | float
LineStyle = Literal["line", "dotted line", "steps", "points", "crosses on top"]

_STYLES: dict[str, dict[str, object]] = {
    "line": {},
    "dotted line": {"marker": "o", "markersize": 3},
    "steps": {"drawstyle": "steps-post"},
    "points": {"linestyle": "", "marker": "o", "markersize": 4},
    "crosses on top": {"linestyle": "", "marker": "x", "color": "red", "markersize": 6},
}


class Series(NamedTuple):
    name: str
    points: Sequence[tuple[Coordinate, Coordinate]]
    style: LineStyle = "line"


class Chart(NamedTuple):
    title: str
    x_label: str
    y_label: str
    series: Sequence[Series]
    marks: Sequence[tuple[Coordinate, str]] = ()
    whole_x: bool = False
    log_y: bool = False
    log_x: bool = False


def require_drawable(file: File, overwrite: bool) -> None:
    """Refuse before any work is done for a chart that could not be drawn or saved."""
    try:
        import matplotlib  # noqa: F401
    except ImportError:
        raise ExactProbError(
            'plots need matplotlib, from the plot extra: run pip install ".[plot]" in your clone '
            "of exactprob, or pip install matplotlib"
        ) from None
    if file is not None:
        if read_path(file).suffix.lower() not in (".png", ".svg"):
            raise InputError(f"the plot file must end in .png or .svg, not {brief(str(file))}")
        require_free(Path(file), overwrite)


def spread(last: int, most: int) -> list[int]:
    """Every integer from 0 to last, or `most` evenly spaced ones where there are more."""
    return sorted({last * i // (most - 1) for i in range(most)})


def draw(chart: Chart, file: File, overwrite: bool) -> Figure:
    require_drawable(file, overwrite)
    from matplotlib.figure import Figure
    from matplotlib.ticker import MaxNLocator

    figure = Figure(figsize=(7, 4.4), dpi=120, layout="constrained")
    axes = figure.add_subplot()
    lines = []
    for series in chart.series:
        xs, ys = ([_to_float(point[i]) for point in series.points] for i in (0, 1))
        style = _STYLES[series.style]
        if series.style == "crosses on top":
            # These points have no height, so they get a row of their own above the others.
            ys, style = [0.97] * len(xs), {**style, "transform": axes.get_xaxis_transform()}
            axes.set_ymargin(0.1)
        lines += axes.plot(xs, ys, **style)  # type: ignore[arg-type]
    for x, text in chart.marks:
        axes.axvline(_to_float(x), color="grey", linestyle="--", linewidth=0.8)
        place = (_to_float(x), 0.98)
        frame = ("data", "axes fraction")
        axes.annotate(_plain(text), place, xycoords=frame, rotation=90, ha="right", va="top")
    axes.set_title(_plain(chart.title), fontsize=10, wrap=True)
    axes.set(xlabel=_plain(chart.x_label), ylabel=_plain(chart.y_label))
    axes.grid(alpha=0.3)
    if chart.log_y:
        axes.set_yscale("log")
    if chart.log_x:
        _set_log_x(axes, [_to_float(x) for series in chart.series for x, _ in series.points])
    if chart.whole_x:
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    if len(lines) > 1:
        axes.legend(lines, [_plain(series.name) for series in chart.series])
    if file is not None:
        image = io.BytesIO()
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing")
            figure.savefig(image, format=Path(file).suffix[1:].lower())
        write_file(file, image.getvalue(), overwrite)
    return figure


def _set_log_x(axes: Axes, xs: Sequence[float]) -> None:
    """With 0 or negative values, the axis is linear up to the smallest size."""
    if min(xs) > 0:
        axes.set_xscale("log")
    else:
        smallest = max(min(abs(x) for x in xs if x), max(map(abs, xs)) / 1e100)
        axes.set_xscale("symlog", linthresh=10.0 ** math.floor(math.log10(smallest)))
    axes.autoscale_view()


def _to_float(value: Coordinate) -> float:
    """The nearest float; one that is too large leaves a gap in the line."""
    return float(value) if -1e300 < value < 1e300 else math.nan


def _plain(text: str) -> str:
    return printable(text).replace("$", r"\$")
