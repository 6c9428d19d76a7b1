"""A CSR matrix of exact values."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from exactprob import limits
from exactprob.kernels.arrays import NONE, Flags, Ints, offsets, positions
from exactprob.sparse.graph import Graph, spans
from exactprob.sparse.values import Amounts, ValueTable


class Csr(NamedTuple):
    """A matrix as kernels take it. Each chance is a number in the matrix's table."""

    indptr: Ints
    indices: Ints
    chances: Ints


class Matrix(NamedTuple):
    """A graph with a value on each edge. Values on repeated edges add up."""

    graph: Graph
    chances: Ints
    table: ValueTable

    @property
    def size(self) -> int:
        return self.graph.size

    @property
    def values(self) -> Amounts:
        return Amounts(self.chances, self.table)

    @property
    def csr(self) -> Csr:
        return Csr(self.graph.indptr, self.graph.indices, self.chances)

    def take(self, rows: Ints) -> Matrix:
        indptr, picks = spans(self.graph.indptr, rows)
        graph = Graph(indptr, self.graph.indices[picks], self.graph.width)
        return Matrix(graph, self.chances[picks], self.table)

    def renumbered(self, numbers: Ints, width: int) -> Matrix:
        return self._replace(graph=Graph(self.graph.indptr, numbers[self.graph.indices], width))

    def keeping(self, edges: Flags) -> Matrix:
        graph = Graph(
            offsets(edges)[self.graph.indptr], self.graph.indices[edges], self.graph.width
        )
        return Matrix(graph, self.chances[edges], self.table)

    def emptied(self, rows: Flags) -> Matrix:
        if not (rows & ~self.graph.is_empty).any():
            return self
        return self.keeping(np.repeat(~rows, self.graph.lengths))

    def among(self, members: Ints) -> Matrix:
        """The square matrix of these nodes alone."""
        inner = self.take(members).renumbered(positions(members, self.graph.width), len(members))
        return inner.keeping(inner.graph.indices != NONE)

    def transposed(self) -> Matrix:
        graph, picks = self.graph.reversed
        return Matrix(graph, self.chances[picks], self.table)

    def above(self, lower: Matrix) -> Matrix:
        """These rows, and then those."""
        limits.require_indexable(len(self.chances) + len(lower.chances))
        indptr = np.concatenate([self.graph.indptr[:-1], lower.graph.indptr + len(self.chances)])
        indices = np.concatenate([self.graph.indices, lower.graph.indices])
        graph = Graph(indptr, indices, max(self.graph.width, lower.graph.width))
        return Matrix(graph, *self.values.followed_by(lower.values))

    def with_edges(self, rows: Ints, indices: Ints, values: Amounts, width: int) -> Matrix:
        """One more edge at the end of each of some ascending rows."""
        ends = self.graph.indptr[rows + 1]
        lengths = self.graph.lengths
        lengths[rows] += 1
        numbers, table = self.values.followed_by(values)
        count = len(self.chances)
        graph = Graph(offsets(lengths), np.insert(self.graph.indices, ends, indices), width)
        return Matrix(graph, np.insert(numbers[:count], ends, numbers[count:]), table)

    def padded(self, count: int) -> Matrix:
        """With so many more empty rows."""
        indptr = np.concatenate([self.graph.indptr, np.full(count, len(self.chances), np.int32)])
        return self._replace(graph=Graph(indptr, self.graph.indices, self.graph.width))

    def without_zeros(self) -> Matrix:
        is_zero = self.table.signs() == 0
        return self.keeping(~is_zero[self.chances]) if is_zero.any() else self
