"""Draw the value and the policy of a best play, over a line or a plane of states."""

from __future__ import annotations

import itertools
import math
import re
from collections import Counter
from collections.abc import Hashable, Sequence
from decimal import Decimal
from fractions import Fraction
from numbers import Real
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from exactprob.errors import InputError, brief
from exactprob.files import escaping
from exactprob.output import charts

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.cm import ScalarMappable
    from matplotlib.colors import Colormap
    from matplotlib.figure import Figure

_MOST_DOTS = 150
_MOST_CELLS = 2_000_000
_MOST_COLOURS = 9
_MOST_TICKS = 20
_LONGEST_NAME = 28
_OVER_COLOUR = "0.88"
_INFINITIES = ((math.inf, "inf", "crimson", "^", 0.97), (-math.inf, "-inf", "black", "v", 0.03))

Place = tuple[float, ...]


class Spot(NamedTuple):
    """One state. Its best moves start with the policy's, and are none if the game is over."""

    place: Place
    value: float
    moves: tuple[Hashable, ...]


def as_number(value: object) -> float | None:
    """The float for a number that an axis can show."""
    if not isinstance(value, (int, float, Fraction, Decimal, Real)):
        return None
    try:
        number = float(value)
    except (OverflowError, ValueError):
        return None
    return number if abs(number) < 1e300 else None


def as_place(value: object) -> Place | None:
    """The coordinates of a number or a pair of numbers."""
    parts = value if isinstance(value, (tuple, list)) and len(value) <= 2 else (value,)
    numbers = tuple(x for x in map(as_number, parts) if x is not None)
    return numbers if 0 < len(numbers) == len(parts) else None


def draw(
    spots: Sequence[Spot],
    labels: Sequence[str],
    note: str,
    file: charts.File,
    overwrite: bool,
    ax: object,
) -> Figure:
    """`labels` names each coordinate of the places, and `note` is a second line for the titles."""
    left, right = _two_axes(ax)
    spots = sorted(spots, key=lambda spot: spot.place)
    if len(labels) == 1:
        _value_curve(spots, left)
        _move_dots(spots, right)
        right.set_xlim(left.get_xlim())
    else:
        _value_map(spots, left)
        _move_map(spots, right)
    for axes, title in ((left, "Value"), (right, "Best moves")):
        axes.set_title(f"{title}\n{charts.plain(note)}".strip(), fontsize=10)
        for i, (axis, label) in enumerate(zip((axes.xaxis, axes.yaxis), labels, strict=False)):
            axis.set_label_text(label)
            if all(spot.place[i].is_integer() for spot in spots):
                charts.whole_ticks(axis)
    return charts.saved(left, file, overwrite)


def _two_axes(ax: object) -> tuple[Axes, Axes]:
    """One given Axes keeps the left half of its place, and a new one takes the right."""
    if ax is None:
        figure = charts.new_figure(11)
        return figure.add_subplot(1, 2, 1), figure.add_subplot(1, 2, 2)
    if isinstance(ax, (tuple, list, np.ndarray)):
        if len(ax) != 2:
            raise InputError(f"ax must be one matplotlib Axes or two, not {len(ax)}")
        return charts.read_axes(ax[0]), charts.read_axes(ax[1])
    left = charts.read_axes(ax)
    if (place := left.get_subplotspec()) is None:
        raise InputError("this Axes is not a subplot and cannot be split; give ax=(value, policy)")
    halves = place.subgridspec(1, 2)
    left.set_subplotspec(halves[0])
    return left, left.figure.add_subplot(halves[1])


def _value_curve(spots: Sequence[Spot], axes: Axes) -> None:
    xs = [spot.place[0] for spot in spots]
    ys = [spot.value if math.isfinite(spot.value) else math.nan for spot in spots]
    axes.plot(xs, ys, marker="o" if len(xs) <= _MOST_DOTS else "", markersize=3)
    for infinity, name, colour, marker, height in _INFINITIES:
        if there := [spot.place[0] for spot in spots if spot.value == infinity]:
            row, frame = [height] * len(there), axes.get_xaxis_transform()
            axes.plot(there, row, marker, color=colour, transform=frame, label=name)
            axes.set_ymargin(0.12)
            _legend(axes)
    axes.set_ylabel("value")
    axes.grid(alpha=0.3)


def _move_dots(spots: Sequence[Spot], axes: Axes) -> None:
    heights = _heights(list(dict.fromkeys(move for spot in spots for move in spot.moves)), axes)
    taken = [(spot.place[0], heights[move]) for spot in spots for move in spot.moves[:1]]
    tied = [(spot.place[0], heights[move]) for spot in spots for move in spot.moves[1:]]
    size = 3.5 if len(spots) <= _MOST_DOTS else 2
    for dots, name, colour in ((taken, "policy", "C0"), (tied, "as good", "C1")):
        if dots:
            (line,) = axes.plot(*zip(*dots, strict=True), "o", ms=size, color=colour, label=name)
            line.set(rasterized=len(dots) > 5_000, zorder=3 if dots is taken else 2)
    if tied:
        _legend(axes)
    axes.set_ylabel("move")
    axes.grid(alpha=0.3)


def _heights(moves: Sequence[Hashable], axes: Axes) -> dict[Hashable, float]:
    """Numbers stand at their own height. Other moves get a labelled row each."""
    if numbers := _numbered(moves):
        if all(number.is_integer() for number in numbers.values()):
            charts.whole_ticks(axes.yaxis)
        return numbers
    rows = charts.spread(len(moves) - 1, _MOST_TICKS) if moves else []
    axes.set_yticks(rows, [_name([moves[row]]) for row in rows])
    axes.set_ylim(-0.5, max(len(moves), 1) - 0.5)
    return {move: row for row, move in enumerate(moves)}


def _numbered(moves: Sequence[Hashable]) -> dict[Hashable, float]:
    """Each move as a number, or nothing if some move is not one."""
    numbers = {m: x for m in moves if not isinstance(m, bool) and (x := as_number(m)) is not None}
    return numbers if len(numbers) == len(moves) else {}


def _value_map(spots: Sequence[Spot], axes: Axes) -> None:
    finite = [spot.value if math.isfinite(spot.value) else math.nan for spot in spots]
    if not all(map(math.isnan, finite)):
        axes.figure.colorbar(_cells(spots, finite, "viridis", axes), ax=axes)
    for infinity, name, colour, _, _ in _INFINITIES:
        if _region(spots, [spot.value == infinity for spot in spots], name, colour, axes):
            _legend(axes)


def _move_map(spots: Sequence[Spot], axes: Axes) -> None:
    """A colour for each set of best moves; for many numbers, a scale of the policy's move."""
    sets = [frozenset(spot.moves) for spot in spots]
    counts = Counter(moves for moves in sets if moves)
    numbers = _numbered(list(frozenset[Hashable]().union(*counts)))
    if len(counts) > _MOST_COLOURS and numbers:
        taken = [numbers[spot.moves[0]] if spot.moves else math.nan for spot in spots]
        axes.figure.colorbar(_cells(spots, taken, "plasma", axes), ax=axes, label="policy")
    else:
        common = [moves for moves, _ in counts.most_common(_MOST_COLOURS)]
        names = {moves: _name(list(moves)) for moves in common}
        colours = (f"C{i}" for i in range(10) if i != 7)  # C7 is grey.
        for moves, colour in zip(sorted(common, key=names.__getitem__), colours, strict=False):
            _region(spots, [own == moves for own in sets], names[moves], colour, axes)
        _region(spots, [bool(own) and own not in names for own in sets], "others", "0.4", axes)
    _region(spots, [not own for own in sets], "game over", _OVER_COLOUR, axes)
    if axes.lines:
        _legend(axes)


def _region(
    spots: Sequence[Spot], inside: Sequence[bool], name: str, colour: str, axes: Axes
) -> bool:
    """Fill some cells with one colour, which a legend will name. False if there are none."""
    from matplotlib.colors import ListedColormap

    if any(inside):
        _cells(spots, [0 if x else math.nan for x in inside], ListedColormap([colour]), axes)
        axes.plot([], [], "s", color=colour, markersize=8, label=name)
    return any(inside)


def _cells(
    spots: Sequence[Spot], shades: Sequence[float], colours: str | Colormap, axes: Axes
) -> ScalarMappable:
    """A cell for each spot, or a dot if the places lie on no grid of a drawable size."""
    places = np.array([spot.place for spot in spots], np.float64)
    (xs, columns), (ys, rows) = (np.unique(places[:, i], return_inverse=True) for i in (0, 1))
    if len(xs) * len(ys) > _MOST_CELLS:
        x, y = places.T
        return axes.scatter(x, y, s=4, c=shades, cmap=colours, linewidths=0, rasterized=True)
    grid = np.full((len(ys), len(xs)), math.nan)
    grid[rows, columns] = shades
    return axes.pcolorfast(_edges(xs.tolist()), _edges(ys.tolist()), grid, cmap=colours)


def _edges(centres: list[float]) -> list[float]:
    if len(centres) == 1:
        return [centres[0] - 0.5, centres[0] + 0.5]
    middles = [(a + b) / 2 for a, b in itertools.pairwise(centres)]
    return [2 * centres[0] - middles[0], *middles, 2 * centres[-1] - middles[-1]]


def _name(moves: Sequence[Hashable]) -> str:
    numbers = _numbered(moves)
    ordered = sorted(moves, key=lambda move: (numbers.get(move, 0), escaping.label(move)))
    text = " or ".join(map(escaping.label, ordered)) or brief(moves[0])
    return charts.plain(text if len(text) <= _LONGEST_NAME else text[: _LONGEST_NAME - 3] + "...")


def _legend(axes: Axes) -> None:
    """Below the axes, where it hides no state. Names are given, as "_x" would be left out."""
    named = [line for line in axes.lines if not re.fullmatch(r"_child\d+", str(line.get_label()))]
    names = [str(line.get_label()) for line in named]
    columns = 2 if max(map(len, names)) > 12 else 4
    axes.legend(
        named, names, loc="upper center", bbox_to_anchor=(0.5, -0.15), ncols=columns, frameon=False
    )
