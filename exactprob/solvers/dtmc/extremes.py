"""How little a chain's total can be, from each state."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Sequence

from exactprob.progress import track
from exactprob.sparse.graph import Graph


def least_totals(graph: Graph, amounts: Sequence[int]) -> list[float] | None:
    """Over the ways that end; inf where none does. None if a loop on such a way loses.

    An empty row ends the game. This is Bellman and Ford's method, SCC by SCC: a best way that
    has as many steps inside an SCC as the SCC has states must hold a loop that loses.
    """
    entries, labels = graph.reversed[0], graph.sccs.labels.tolist()
    least: list[float] = [math.inf] * graph.size
    steps = [0] * graph.size
    for scc in track(
        range(len(graph.sccs.inner)), "finding the least total", len(graph.sccs.inner)
    ):
        members = graph.sccs.members(scc).tolist()
        for i in members:
            least[i] = amounts[i] + min(
                (least[j] for j in graph.row(i).tolist() if labels[j] != scc),
                default=0 if graph.is_empty[i] else math.inf,
            )
        queue = deque(i for i in members if graph.sccs.inner[scc] and least[i] < math.inf)
        waiting = set(queue)
        while queue:
            waiting.remove(j := queue.popleft())
            for i in entries.row(j).tolist():
                if labels[i] == scc and amounts[i] + least[j] < least[i]:
                    least[i], steps[i] = amounts[i] + least[j], steps[j] + 1
                    if steps[i] >= len(members):
                        return None
                    if i not in waiting:
                        waiting.add(i)
                        queue.append(i)
    return least
