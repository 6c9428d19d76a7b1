"""The chart of a chain against the steps.

Its points are found in doubles. They are sums of products of chances, so nothing cancels, and their
relative error is at most a rounding for each operation: far less than a pixel.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Mapping
from typing import cast

import numpy as np
from flint import fmpq
from numpy.typing import NDArray

from exactprob import limits
from exactprob.errors import note
from exactprob.files import escaping
from exactprob.kernels.arrays import NONE, Flags, where
from exactprob.numbers.exact import from_flint
from exactprob.output.charts import Chart, Series
from exactprob.solvers.dtmc.dtmc import Dtmc

_SHORTEST, _LONGEST, _ENDLESS = 10, 2_000, 30
_MOST_STATES = 6
_SECONDS_FOR_AN_EDGE = 1e-8


def chart(curves: Mapping[str, tuple[Dtmc, Flags]], steps: int | None) -> Chart:
    """A curve for each kind of end that can happen; with none, for each of the likeliest states."""
    possible = {name: (dtmc, ends) for name, (dtmc, ends) in curves.items() if ends.any()}
    dtmc, _ = next(iter(curves.values()))
    if steps is not None:
        work = limits.size(steps) * len(dtmc.graph.indices) * _SECONDS_FOR_AN_EDGE
        limits.require("memory", limits.size(steps) * 1e-3, "a plot of so many steps")
        limits.require("work", work, "a plot of so many steps")
    if not possible:
        if len(curves) > 1:
            note("the goal is never reached")
        return _states_chart(dtmc, _ENDLESS if steps is None else steps)
    if steps is None:
        steps = max(_steps_needed(*curve) for curve in possible.values())
    series, is_flat = [], True
    # A goal that is never reached keeps its curve, which then says just that.
    for name in (name for name in curves if name in possible or name != "finished"):
        dtmc, ends = curves[name]
        arrivals = (float(at[ends].sum()) for at in itertools.islice(_spreads(dtmc), steps + 1))
        chances = list(itertools.accumulate(arrivals))
        series.append(Series(name, list(enumerate(chances)), "steps"))
        is_flat &= not chances[-1]
    if is_flat:
        note(f"the chance is too small to show within {steps:,} steps; give more as steps=")
    if "finished" not in possible:
        return Chart("The game never ends", "steps", "chance of the goal", series, whole_x=True)
    label = "chance" if len(series) > 1 else "chance of having finished"
    return Chart("How soon the game ends", "steps", label, series, whole_x=True)


def _spreads(dtmc: Dtmc) -> Iterator[NDArray[np.float64]]:
    """The chance of each state at each step. What comes to a final state is there for one step."""
    from scipy.sparse import csr_matrix

    matrix, size = dtmc.model.matrix, dtmc.model.size
    numbers, places = np.unique(matrix.chances, return_inverse=True)
    chances = np.array([float(from_flint(cast(fmpq, matrix.table.entry(n)))) for n in numbers])
    arrays = chances[places], matrix.graph.indices, matrix.graph.indptr
    step = csr_matrix(arrays, shape=(size, size), copy=True).T.tocsr()
    at = np.zeros(size)
    at[dtmc.starts[0]] = 1
    while True:
        yield at
        at = step @ at


def _steps_needed(dtmc: Dtmc, ends: Flags) -> int:
    """Until what has arrived is 99% of all that still may."""
    may_arrive = (dtmc.graph.reversed[0].search(where(ends)).levels != NONE) & ~ends
    arrived = 0.0
    for steps, at in enumerate(itertools.islice(_spreads(dtmc), _LONGEST + 1)):
        arrived += at[ends].sum()
        if 99 * at.sum(where=may_arrive) <= arrived:
            return max(steps, _SHORTEST)
    return _LONGEST


def _states_chart(dtmc: Dtmc, steps: int) -> Chart:
    visits = np.zeros(dtmc.model.size)
    for at in itertools.islice(_spreads(dtmc), steps + 1):
        visits += at
    shown = np.argsort(-visits, kind="stable")[:_MOST_STATES].tolist()
    rows = [at[shown].tolist() for at in itertools.islice(_spreads(dtmc), steps + 1)]
    series = [
        Series(escaping.label(dtmc.model.state(state)), list(enumerate(column)), "dotted line")
        for state, column in zip(shown, zip(*rows, strict=True), strict=True)
    ]
    title = "The game never ends: the chance of its likeliest states"
    return Chart(title, "steps", "chance", series, whole_x=True)
