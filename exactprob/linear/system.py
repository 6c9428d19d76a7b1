"""A sparse linear system of exact values."""

from __future__ import annotations

from typing import NamedTuple

from exactprob.algebra.rings import Ring, ring_in
from exactprob.kernels.arrays import NONE, Ints, positions, where
from exactprob.sparse.matrix import Matrix
from exactprob.sparse.values import Amounts


class LinearSystem(NamedTuple):
    """The equations x = constants + matrix x.

    The matrix has no negative value, and its powers tend to 0; with symbols that holds for some
    value of them. Each SCC is dominant by rows or by columns. So the solution is unique, and no
    pivot is 0, in any order. In a `stochastic` system every row is empty or sums to 1.
    """

    matrix: Matrix
    constants: Amounts
    stochastic: bool

    @property
    def ring(self) -> Ring:
        tables = self.matrix.table, self.constants.table
        return ring_in(tuple(sorted({name for table in tables for name in table.ring.symbols})))

    def needed_for(self, wanted: Ints) -> tuple[LinearSystem, Ints]:
        """The equations that the wanted unknowns depend on, and their numbers there."""
        size = self.matrix.size
        members = where(self.matrix.graph.search(wanted).levels != NONE)
        if len(members) == size:
            return self, wanted
        numbers = positions(members, size)
        matrix = self.matrix.take(members).renumbered(numbers, len(members))
        return LinearSystem(matrix, self.constants.take(members), self.stochastic), numbers[wanted]
