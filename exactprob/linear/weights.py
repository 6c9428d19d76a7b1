"""The rows of a matrix as whole weights over a total, for arithmetic that does not divide."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import TypeAlias

from exactprob.algebra.elements import Element
from exactprob.algebra.rings import Ring
from exactprob.sparse.matrix import Matrix
from exactprob.sparse.values import ValueTable

# A numerator and a denominator, not always in lowest terms.
Quotient: TypeAlias = tuple[Element, Element]
Weighing: TypeAlias = tuple[list[Element], Element]

_REMEMBERED = 2**16


def splitter(table: ValueTable, ring: Ring) -> Callable[[int], Quotient]:
    return functools.lru_cache(_REMEMBERED)(lambda number: ring.split(table[number]))


class WeighedRows:
    """Games repeat a few lists of chances, so each is weighed once."""

    def __init__(self, matrix: Matrix, ring: Ring) -> None:
        self._indptr, self._indices = matrix.graph.indptr.data, matrix.graph.indices.data
        self._chances = matrix.chances.data
        split = splitter(matrix.table, ring)

        @functools.lru_cache(_REMEMBERED)
        def weigh(chances: bytes) -> Weighing:
            return ring.align([split(number) for number in memoryview(chances).cast("i")])

        self._weigh = weigh

    def __getitem__(self, row: int) -> tuple[list[int], Weighing]:
        """The row's targets, and their weights with the total."""
        span = slice(self._indptr[row], self._indptr[row + 1])
        return self._indices[span].tolist(), self._weigh(self._chances[span].tobytes())
