"""The pattern of a sparse matrix, as a directed graph."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from exactprob.kernels.arrays import NONE, Flags, Ints, blank, flagged, offsets, owners, zeros
from exactprob.kernels.compiling import Kernel


class Blocks(NamedTuple):
    """The strongly connected components, each after all that it leads to.

    Block b holds order[starts[b]:starts[b + 1]], and `labels` gives each node's block. `inner`
    counts the edges within a block, and a `closed` one has such edges and no others.
    """

    order: Ints
    starts: Ints
    labels: Ints
    inner: Ints
    closed: Flags

    def members(self, block: int) -> Ints:
        return self.order[self.starts[block] : self.starts[block + 1]]

    @property
    def are_single(self) -> bool:
        """Whether the only cycles are loops from a node to itself."""
        return len(self.inner) == len(self.order)


class Search(NamedTuple):
    """The nodes that were reached, nearest first; and every node's distance, or NONE."""

    order: Ints
    levels: Ints


@dataclass(frozen=True, eq=False)
class Graph:
    """Row i leads to targets[first[i]:first[i + 1]], among `width` nodes. Edges may repeat."""

    first: Ints
    targets: Ints
    width: int

    @property
    def size(self) -> int:
        return len(self.first) - 1

    @property
    def lengths(self) -> Ints:
        return self.first[1:] - self.first[:-1]

    @cached_property
    def is_empty(self) -> Flags:
        return np.equal(self.first[1:], self.first[:-1])

    def row(self, i: int) -> Ints:
        return self.targets[self.first[i] : self.first[i + 1]]

    @cached_property
    def blocks(self) -> Blocks:
        labels, order, starts = zeros(self.size), zeros(self.size), zeros(self.size + 1)
        stack, path, cursors = zeros(self.size), zeros(self.size), zeros(self.size)
        count = _tarjan(self.first, self.targets, labels, stack, path, cursors, order, starts)
        inner, leaves = zeros(count), flagged(count)
        _survey(self.first, self.targets, labels, inner, leaves)
        return Blocks(order, starts[: count + 1], labels, inner, (inner > 0) & ~leaves)

    @property
    def is_acyclic(self) -> bool:
        return not self.blocks.inner.any()

    def search(self, starts: Ints, stops: Flags | None = None, depth: int | None = None) -> Search:
        """Breadth first, not going on from a stop or from the given depth."""
        order, levels = zeros(self.width), blank(self.width)
        stops = flagged(self.width) if stops is None else stops
        depth = self.width if depth is None else min(depth, self.width)
        count = _search(self.first, self.targets, starts, stops, depth, order, levels)
        return Search(order[:count], levels)

    def leads_to(self, aims: Flags) -> Flags:
        """For each row, whether one of its targets is an aim."""
        found = flagged(self.size)
        _leads_to(self.first, self.targets, aims, found)
        return found

    @cached_property
    def reversed(self) -> tuple[Graph, Ints]:
        """The graph with its edges turned round, and for each its position in this one."""
        first, picks = zeros(self.width + 2), zeros(len(self.targets))
        _sort_by_target(self.targets, first, picks)
        return Graph(first[:-1], owners(self.first)[picks], self.size), picks


def spans(first: Ints, rows: Ints) -> tuple[Ints, Ints]:
    """Some runs laid end to end: their offsets, and where each of their items was."""
    gathered = offsets(first[rows + 1] - first[rows])
    picks = zeros(gathered[-1])
    _fill_spans(first, rows, picks)
    return gathered, picks


@Kernel
def _fill_spans(first: Ints, rows: Ints, picks: Ints) -> None:
    count = 0
    for row in rows:
        for item in range(first[row], first[row + 1]):
            picks[count] = item
            count += 1


@Kernel
def _tarjan(
    first: Ints,
    targets: Ints,
    low: Ints,
    stack: Ints,
    path: Ints,
    cursors: Ints,
    order: Ints,
    starts: Ints,
) -> int:
    """Tarjan's algorithm without recursion. It leaves each node's block in `low`.

    `low` is 0 for an unseen node, and otherwise the lowest position on the stack, from 1, that the
    node is known to reach. A finished node is past every position. Later nodes are tried first, as
    a game mostly moves on to later states; the blocks then come in the order of memory.
    """
    size, blocks, placed = len(low), 0, 0
    for root in range(size - 1, -1, -1):
        if low[root]:
            continue
        stack[0], low[root], path[0], cursors[0] = root, 1, 1, first[root]
        height, depth = 1, 0
        while depth >= 0:
            position = path[depth]
            node, edge = stack[position - 1], cursors[depth]
            while edge < first[node + 1] and low[targets[edge]]:
                low[node] = min(low[node], low[targets[edge]])
                edge += 1
            if edge < first[node + 1]:
                cursors[depth] = edge  # Coming back, this edge is looked at again.
                child = targets[edge]
                stack[height] = child
                height, depth = height + 1, depth + 1
                low[child], path[depth], cursors[depth] = height, height, first[child]
                continue
            depth -= 1
            if low[node] == position:
                while height >= position:
                    height -= 1
                    order[placed] = stack[height]
                    low[stack[height]] = size + 1 + blocks
                    placed += 1
                blocks += 1
                starts[blocks] = placed
    for node in range(size):
        low[node] -= size + 1
    return blocks


@Kernel
def _survey(first: Ints, targets: Ints, labels: Ints, inner: Ints, leaves: Flags) -> None:
    for node in range(len(labels)):
        block, inside = labels[node], 0
        for edge in range(first[node], first[node + 1]):
            inside += labels[targets[edge]] == block
        inner[block] += inside
        if inside < first[node + 1] - first[node]:
            leaves[block] = True


@Kernel
def _search(
    first: Ints, targets: Ints, starts: Ints, stops: Flags, depth: int, order: Ints, levels: Ints
) -> int:
    count = 0
    for node in starts:
        if levels[node] == NONE:
            order[count], levels[node] = node, 0
            count += 1
    done = 0
    while done < count:
        node = order[done]
        done += 1
        if stops[node] or levels[node] == depth:
            continue
        for edge in range(first[node], first[node + 1]):
            if levels[targets[edge]] == NONE:
                order[count], levels[targets[edge]] = targets[edge], levels[node] + 1
                count += 1
    return count


@Kernel
def _leads_to(first: Ints, targets: Ints, aims: Flags, found: Flags) -> None:
    for row in range(len(found)):
        for edge in range(first[row], first[row + 1]):
            if aims[targets[edge]]:
                found[row] = True


@Kernel
def _sort_by_target(targets: Ints, first: Ints, picks: Ints) -> None:
    for target in targets:
        first[target + 2] += 1
    for node in range(2, len(first)):
        first[node] += first[node - 1]
    for edge in range(len(targets)):
        picks[first[targets[edge] + 1]] = edge
        first[targets[edge] + 1] += 1
