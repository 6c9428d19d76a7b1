"""Whether a chance is above 0, and whether it is 1. The graph alone says so."""

from __future__ import annotations

import numpy as np

from exactprob.kernels.arrays import Flags, flagged
from exactprob.model.model import Model
from exactprob.progress import track
from exactprob.questions.prism.tasks import Task


def is_possible(task: Task, side: int) -> Flags:
    """For each start. `side` is 1 for the greatest chance and -1 for the least."""
    model, goals = task.submodel.model, task.submodel.goals
    if task.steps is not None:
        return _possible_within(model, goals, side, task.steps)[task.submodel.starts]
    return _possible(model, goals, side)[task.submodel.starts]


def is_certain(task: Task, side: int) -> Flags:
    model, goals = task.submodel.model, task.submodel.goals
    if task.steps is not None:
        certain = ~_possible_within(model, ~goals, -side, task.steps)
    elif side > 0 and model.matrix.size > model.size:
        certain = model.topology.prob1e(goals)[1].reached
    else:
        certain = ~_possible(model, ~_possible(model, goals, -1), 1)
    return certain[task.submodel.starts]


def _possible(model: Model, goals: Flags, side: int) -> Flags:
    forced = ~flagged(model.size) if side < 0 else None
    return model.topology.attract(goals, ~flagged(model.matrix.size), forced).reached


def _possible_within(model: Model, goals: Flags, side: int, steps: int) -> Flags:
    """Whether play may be at a goal when it ends, or else after the steps."""

    def earlier(aims: Flags) -> Flags:
        leading, topology = model.matrix.graph.leads_to(aims), model.topology
        may = topology.having(leading) if side > 0 else ~topology.having(~leading)
        return np.where(model.is_final, goals, may)

    # The sets repeat in the end, and Brent's method finds their period.
    found, marked, marked_at = goals, goals, 0
    for done in track(range(1, min(steps, 2**62) + 1), "following the steps"):
        found = earlier(found)
        if np.array_equal(found, marked):
            for _ in range((steps - done) % (done - marked_at)):
                found = earlier(found)
            break
        if done > 2 * marked_at:
            marked, marked_at = found, done
    return found
