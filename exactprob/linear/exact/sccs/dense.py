"""Small dense systems."""

from __future__ import annotations

from collections.abc import Sequence
from typing import cast

from flint import fmpq_mat, fmpz_mat

from exactprob.algebra.elements import Element, integer
from exactprob.algebra.rings import Ring
from exactprob.linear.exact.sccs.scc import Scc, Solution
from exactprob.progress import track

# FLINT reduces every unknown to lowest terms, which costs more than a tiny elimination does.
_SMALLEST_FOR_FLINT = 7


def solve(scc: Scc, wanted: Sequence[int]) -> Solution:
    matrix = [[scc.ring.zero] * len(scc.rows) for _ in scc.rows]
    for i, row in enumerate(scc.rows):
        matrix[i][i] = scc.diagonal[i]
        for j, weight in row.items():
            matrix[i][j] = -weight
    nums, den = solve_matrix(scc.ring, matrix, scc.constants)
    return [nums[i] for i in wanted], den


def solve_matrix(
    ring: Ring, matrix: Sequence[Sequence[Element]], constants: Sequence[Element]
) -> Solution:
    """Every unknown of any nonsingular system over the ring."""
    if ring.symbols or len(matrix) < _SMALLEST_FOR_FLINT:
        return _bareiss(ring, [[*row, c] for row, c in zip(matrix, constants, strict=True)])
    left = fmpz_mat([[integer(entry) for entry in row] for row in matrix])
    solution = left.solve(fmpz_mat([[integer(constant)] for constant in constants]))
    nums, den = cast(fmpq_mat, solution).numer_denom()
    return [*nums.entries()], den


def _bareiss(ring: Ring, rows: list[list[Element]]) -> Solution:
    """Every entry stays a minor of the matrix, so every division is exact."""
    size, previous = len(rows), ring.one
    for k in track(range(size), "solving a dense system", size):
        swap = next(i for i in range(k, size) if rows[i][k])
        rows[k], rows[swap] = rows[swap], rows[k]
        pivot = rows[k]
        for row in rows[k + 1 :]:
            for j in range(k + 1, size + 1):
                row[j] = (row[j] * pivot[k] - row[k] * pivot[j]) // previous
        previous = pivot[k]
    nums = [row[size] for row in rows]
    for k in range(size - 2, -1, -1):
        known = sum(rows[k][j] * nums[j] for j in range(k + 1, size))
        nums[k] = (rows[k][size] * previous - known) // rows[k][k]
    return nums, previous
