"""Draw points. Exact ones become floats here, as the last step."""

from __future__ import annotations

import itertools
import math
import os
from collections.abc import Sequence
from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple

from exactprob.errors import ExactProbError, InputError, brief, printable
from exactprob.output.writing import read_path, require_free, write_file

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes as Axes
    from matplotlib.axis import Axis
    from matplotlib.figure import Figure as Figure

File = str | os.PathLike[str] | None
Coordinate = Fraction | float
LineStyle = Literal["line", "dotted line", "steps", "points", "crosses on top", "bars"]

_MOST_SEPARATE_BARS, _MOST_NAMES, _LONGEST_NAME = 60, 36, 24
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
    y_range: tuple[float, float] | None = None
    # If the places 0, 1, 2 and so on stand for things that are no numbers.
    x_names: Sequence[str] = ()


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
        if read_path(file).suffix.lower() not in (".png", ".svg", ".pdf"):
            raise InputError(
                f"the plot file must end in .png, .svg or .pdf, not {brief(str(file))}"
            )
        require_free(Path(file), overwrite)


def spread(last: int, most: int) -> list[int]:
    """Every integer from 0 to last, or `most` evenly spaced ones where there are more."""
    return sorted({last * i // (most - 1) for i in range(most)})


def draw(chart: Chart, file: File, overwrite: bool, ax: Axes | None = None) -> Figure:
    """Draw on `ax`, or on a new figure. The whole figure is saved and returned."""
    require_drawable(file, overwrite)
    axes = new_figure(7).add_subplot() if ax is None else read_axes(ax)
    paint(chart, axes)
    return saved(axes, file, overwrite)


def new_figure(width: float) -> Figure:
    from exactprob.output.figure import Figure

    return Figure(figsize=(width, 4.4), dpi=120, layout="constrained")


def read_axes(ax: object) -> Axes:
    from matplotlib.axes import Axes

    if not isinstance(ax, Axes):
        raise InputError(f"ax must be one matplotlib Axes, not {brief(ax)}")
    return ax


def saved(axes: Axes, file: File, overwrite: bool) -> Figure:
    """The figure that holds the axes, which is also saved if a file is given."""
    from matplotlib.figure import Figure

    from exactprob.output.figure import image_of

    figure = axes.figure.figure  # Axes may lie in a subfigure.
    assert isinstance(figure, Figure)
    if file is not None:
        write_file(file, image_of(figure, Path(file).suffix[1:].lower()), overwrite)
    return figure


def paint(chart: Chart, axes: Axes) -> None:
    drawn = [_paint_series(series, axes) for series in chart.series]
    for x, text in chart.marks:
        axes.axvline(to_float(x), color="grey", linestyle="--", linewidth=0.8)
        place = (to_float(x), 0.98)
        frame = ("data", "axes fraction")
        axes.annotate(plain(text), place, xycoords=frame, rotation=90, ha="right", va="top")
    if chart.title:
        axes.set_title(plain(chart.title), fontsize=10, wrap=True)
    axes.set(xlabel=plain(chart.x_label), ylabel=plain(chart.y_label), axisbelow=True)
    axes.grid(alpha=0.3)
    if chart.log_y:
        axes.set_yscale("log")
    if chart.y_range is not None:
        axes.set_ylim(*chart.y_range)
    if chart.log_x:
        _set_log_x(axes, [to_float(x) for series in chart.series for x, _ in series.points])
    if chart.whole_x:
        whole_ticks(axes.xaxis)
    if chart.x_names:
        shown = spread(len(chart.x_names) - 1, _MOST_NAMES)
        names = [plain(chart.x_names[i][:_LONGEST_NAME]) for i in shown]
        axes.set_xticks(shown, names, rotation=90 if sum(map(len, names)) > 60 else 0)
    if len(drawn) > 1:
        axes.legend(drawn, [plain(series.name) for series in chart.series])


def whole_ticks(axis: Axis) -> None:
    from matplotlib.ticker import MaxNLocator

    axis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10], integer=True, min_n_ticks=1))


def _paint_series(series: Series, axes: Axes) -> Artist:
    xs, ys = ([to_float(point[i]) for point in series.points] for i in (0, 1))
    if series.style == "bars":
        return _paint_bars(xs, ys, axes)
    style = {**_STYLES[series.style], "label": plain(series.name)}
    if series.style == "crosses on top":
        # These points have no height, so they get a row of their own above the others.
        ys, style = [0.97] * len(xs), {**style, "transform": axes.get_xaxis_transform()}
        axes.set_ymargin(0.1)
    return axes.plot(xs, ys, **style)[0]  # type: ignore[arg-type]


def _paint_bars(xs: Sequence[float], ys: Sequence[float], axes: Axes) -> Artist:
    """Each bar has an edge, so it shows even if it is thinner than a pixel."""
    from matplotlib.collections import PolyCollection

    bars = [(x, y) for x, y in zip(xs, ys, strict=True) if y and math.isfinite(x + y)]
    places = sorted({x for x, _ in bars})
    gap = min((b - a for a, b in itertools.pairwise(places)), default=1.0)
    # Gaps between many bars would show as stripes.
    half = gap * (0.35 if len(places) <= _MOST_SEPARATE_BARS else 0.5)
    shapes = [[(x - half, 0), (x - half, y), (x + half, y), (x + half, 0)] for x, y in bars]
    colour = f"C{len(axes.lines) + len(axes.collections)}"
    collection = PolyCollection(shapes, color=colour, linewidth=0.7)
    collection.sticky_edges.y.append(0)
    axes.add_collection(collection)
    if len(places) == 1:
        axes.update_datalim([(places[0] - 2, 0), (places[0] + 2, 0)])
    axes.autoscale_view()
    return collection


def _set_log_x(axes: Axes, xs: Sequence[float]) -> None:
    """With 0 or negative values, the axis is linear up to the smallest size."""
    if min(xs) > 0:
        axes.set_xscale("log")
    else:
        smallest = max(min(abs(x) for x in xs if x), max(map(abs, xs)) / 1e100)
        axes.set_xscale("symlog", linthresh=10.0 ** math.floor(math.log10(smallest)))
    axes.autoscale_view()


def to_float(value: Coordinate) -> float:
    """The nearest float; one that is too large leaves a gap in the line."""
    return float(value) if -1e300 < value < 1e300 else math.nan


def plain(text: str) -> str:
    return printable(text).replace("$", r"\$")
