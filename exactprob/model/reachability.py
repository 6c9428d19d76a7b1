"""What the graph alone says about reaching states."""

from __future__ import annotations

import numpy as np

from exactprob.kernels.arrays import Ints, flagged, owners, where
from exactprob.linear.powers import power
from exactprob.progress import track
from exactprob.sparse.graph import Graph, spans

_WIDEST_SUPPORT = 4_000


def support(graph: Graph, sources: Ints, steps: int) -> Ints:
    """The nodes at the end of some path of exactly so many edges. These sets come to repeat."""
    front, mark, marked_at, step = sources, sources, 0, 0
    patience = 8 * graph.size + 100 if graph.size <= _WIDEST_SUPPORT else steps
    for _ in track(range(min(steps, patience, 2**62)), "following the steps"):
        if step == steps:
            break
        front, step = following(graph, front), step + 1
        if np.array_equal(front, mark):  # Brent: the mark moves on at each power of two.
            steps = step + (steps - step) % (step - marked_at)
        if step & (step - 1) == 0:
            mark, marked_at = front, step
    if step == steps:
        return front
    matrix = np.zeros((graph.size, graph.size), np.float32)
    matrix[owners(graph.indptr), graph.indices] = 1
    vector = flagged(graph.size, front).astype(np.float32)
    return where(power(vector, matrix, steps - step, lambda a, b: np.sign(a @ b)) > 0)


def following(graph: Graph, rows: Ints) -> Ints:
    """The targets of some rows, ascending."""
    targets = graph.indices[spans(graph.indptr, rows)[1]]
    if graph.width < 8 * len(targets) + 1_000:
        return where(flagged(graph.width, targets))
    return np.unique(targets)
