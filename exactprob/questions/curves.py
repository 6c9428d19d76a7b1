"""The chart of a chain against the steps."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Mapping

import numpy as np

from exactprob import limits
from exactprob.errors import note
from exactprob.files import escaping
from exactprob.kernels.arrays import Flags, Floats
from exactprob.model.model import Model
from exactprob.output.charts import Chart, Series
from exactprob.solvers.modes import Exactly
from exactprob.solvers.objective import Sketch
from exactprob.solvers.solve import solve

_SHORTEST, _LONGEST, _ENDLESS = 10, 2_000, 30
_MOST_STATES = 6
_SECONDS_FOR_AN_EDGE = 1e-8


def chart(curves: Mapping[str, tuple[Model, Flags]], steps: int | None) -> Chart:
    """A curve for each kind of end that can happen; with none, for each of the likeliest states."""
    possible = {name: (model, ends) for name, (model, ends) in curves.items() if ends.any()}
    model, _ = next(iter(curves.values()))
    if steps is not None:
        work = limits.size(steps) * len(model.matrix.chances) * _SECONDS_FOR_AN_EDGE
        limits.require("memory", limits.size(steps) * 1e-3, "a plot of so many steps")
        limits.require("work", work, "a plot of so many steps")
    if not possible:
        if len(curves) > 1:
            note("the goal is never reached")
        return _states_chart(model, _ENDLESS if steps is None else steps)
    if steps is None:
        steps = max(_steps_needed(*curve) for curve in possible.values())
    series, is_flat = [], True
    # A goal that is never reached keeps its curve, which then says just that.
    for name in (name for name in curves if name in possible or name != "finished"):
        model, ends = curves[name]
        arrivals = (float(at[ends].sum()) for at in _spreads(model, steps))
        chances = list(itertools.accumulate(arrivals))
        series.append(Series(name, list(enumerate(chances)), "steps"))
        is_flat &= not chances[-1]
    if is_flat:
        note(f"the chance is too small to show within {steps:,} steps; give more as steps=")
    if "finished" not in possible:
        return Chart("The game never ends", "steps", "chance of the goal", series, whole_x=True)
    label = "chance" if len(series) > 1 else "chance of having finished"
    return Chart("How soon the game ends", "steps", label, series, whole_x=True)


def _spreads(model: Model, steps: int) -> Iterator[Floats]:
    return itertools.islice(solve(model, Sketch(), Exactly()), steps + 1)


def _steps_needed(model: Model, ends: Flags) -> int:
    """Until what has arrived is 99% of all that still may."""
    may_arrive = model.matrix.graph.reaches(ends) & ~ends
    arrived = 0.0
    for steps, at in enumerate(_spreads(model, _LONGEST)):
        arrived += at[ends].sum()
        if 99 * at.sum(where=may_arrive) <= arrived:
            return max(steps, _SHORTEST)
    return _LONGEST


def _states_chart(model: Model, steps: int) -> Chart:
    visits = np.zeros(model.size, np.float64)
    for at in _spreads(model, steps):
        visits += at
    shown = np.argsort(-visits, kind="stable")[:_MOST_STATES].tolist()
    rows = [at[shown].tolist() for at in _spreads(model, steps)]
    series = [
        Series(escaping.label(model.state(state)), list(enumerate(column)), "dotted line")
        for state, column in zip(shown, zip(*rows, strict=True), strict=True)
    ]
    title = "The game never ends: the chance of its likeliest states"
    return Chart(title, "steps", "chance", series, whole_x=True)
