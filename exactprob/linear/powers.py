"""Long horizons: by repeated squaring, or by the recurrence that the steps obey."""

from __future__ import annotations

import random
from collections.abc import Callable
from typing import NamedTuple, TypeVar, cast

import numpy as np
from flint import arb, arb_mat, fmpq, fmpz_mat, fmpz_mod_poly_ctx, nmod_mat

from exactprob import limits
from exactprob.algebra.elements import Element
from exactprob.algebra.rings import Ring
from exactprob.costs import engine as costs
from exactprob.kernels.arrays import SLICE, Longs, Modulus, Numbers, owners
from exactprob.kernels.compiling import Kernel
from exactprob.kernels.words import multiply_add
from exactprob.linear.stepping import Flow
from exactprob.numbers.balls import ball_precision
from exactprob.progress import track
from exactprob.sparse.matrix import Csr, Matrix

Cell = TypeVar("Cell", Element, int, arb)
Dense = TypeVar("Dense")
_Rows = list[list[Element]]

# A bound nearer to 0 than this power of two is rounded outwards, to keep its fraction short.
_LEAST_EXPONENT = -(2**22)


class _Horner(NamedTuple):
    """For Horner's rule: `vector` is the result so far, and `moved` is room for the next."""

    start: Numbers
    view: Numbers
    vector: Numbers
    moved: Numbers


def power(
    vector: Dense, matrix: Dense, steps: int, times: Callable[[Dense, Dense], Dense]
) -> Dense:
    for bit in track(range(steps.bit_length()), "squaring the matrix", steps.bit_length()):
        if bit:
            matrix = times(matrix, matrix)
        if steps >> bit & 1:
            vector = times(vector, matrix)
    return vector


def _dense(matrix: Matrix, value: Callable[[int], Cell], zero: Cell) -> list[list[Cell]]:
    rows = [[zero] * matrix.size for _ in range(matrix.size)]
    edges = owners(matrix.graph.indptr), matrix.graph.indices, matrix.chances
    for i, j, number in zip(*(part.tolist() for part in edges), strict=True):
        rows[i][j] = rows[i][j] + value(number)
    return rows


def exact(flow: Flow, ring: Ring) -> tuple[list[Element], Element]:
    """The powers of some matrices stay short, so the size is judged only once it has grown."""
    used = flow.matrix.values.used()
    weights, total = ring.common(flow.matrix.table[number] for number in used)
    nums, den = ring.common(flow.start.table[number] for number in flow.start.numbers.tolist())
    matrix = _dense(flow.matrix, dict(zip(used, weights, strict=True)).__getitem__, ring.zero)

    def times(
        a: tuple[_Rows, Element, int], b: tuple[_Rows, Element, int]
    ) -> tuple[_Rows, Element, int]:
        rows, below, steps = _product(ring, a[0], b[0]), a[1] * b[1], a[2] + b[2]
        entries = [below, *(entry for row in rows for entry in row)]
        if max(map(ring.bits, entries)) < costs.GROWING_BITS:
            below, *flat = ring.cancelled(entries)
            width = len(rows[0])
            return [flat[at : at + width] for at in range(0, len(flat), width)], below, steps
        if a is b:
            sample = [below, max(entries, key=ring.bits)]
            bits = ring.require_power(flow.job, sample, limits.size(flow.steps) / steps)
            size, in_flint = flow.matrix.size, not ring.symbols
            limits.require(
                "work", costs.powering_seconds(flow.steps, size, bits, in_flint), flow.job
            )
            limits.require("memory", costs.powering_megabytes(size, bits), flow.job)
        return rows, below, steps

    (found,), den, _ = power(([nums], den, 0), (matrix, total, 1), flow.steps, times)
    return [found[i] for i in flow.wanted.tolist()], den


def _product(ring: Ring, left: _Rows, right: _Rows) -> _Rows:
    if not ring.symbols:
        return cast(_Rows, (fmpz_mat(left) * fmpz_mat(right)).tolist())  # type: ignore[arg-type]
    columns = list(zip(*right, strict=True))
    return [[ring.dot(row, column) for column in columns] for row in left]


def modular(flow: Flow, table: Longs, start: Longs, modulus: int) -> list[int]:
    matrix = nmod_mat(_dense(flow.matrix, table.tolist().__getitem__, 0), modulus)
    found = power(nmod_mat([start.tolist()], modulus), matrix, flow.steps, nmod_mat.__mul__)
    return [int(found[0, i]) for i in flow.wanted.tolist()]


def balls(flow: Flow, bits: int) -> list[tuple[fmpq, fmpq]]:
    """Arb's balls hold the exact result of every operation on them."""
    with ball_precision(bits):
        table, amounts = flow.matrix.table, flow.start.table
        matrix = _dense(flow.matrix, lambda number: arb(cast(fmpq, table[number])), arb(0))
        start = [arb(cast(fmpq, amounts[number])) for number in flow.start.numbers.tolist()]
        found = power(arb_mat([start]), arb_mat(matrix), flow.steps, arb_mat.__mul__)
        entries = [found[0, i] for i in flow.wanted.tolist()]
        return [(-_above(-x.lower()), _above(x.upper())) for x in entries]


def _above(point: arb) -> fmpq:
    mantissa, exponent = point.man_exp()
    if exponent + mantissa.bit_length() < _LEAST_EXPONENT:
        return fmpq(2) ** _LEAST_EXPONENT if mantissa > 0 else fmpq(0)
    limits.require_size("this enclosure", limits.size(int(exponent)))
    return fmpq(mantissa) * fmpq(2) ** int(exponent)


def recurrence(flow: Flow, table: Longs, start: Longs, prime: int) -> list[int] | None:
    """If start * f(matrix) = 0, then X^steps may be taken modulo f. None if no f was found.

    Berlekamp and Massey guess f from a random view of the first steps, and the product checks it.
    """
    size, rng, polynomials = flow.matrix.size, random.Random(0), fmpz_mod_poly_ctx(prime)
    annihilator = polynomials(1)
    for _ in range(20):
        view = np.array([rng.randrange(prime) for _ in range(size)], np.int64)
        _, seen = _horner(flow.matrix, table, start, [1] + [0] * 2 * size, view, prime)
        found = polynomials.minpoly(seen)
        annihilator = annihilator * found // annihilator.gcd(found)
        coefficients = [int(c) for c in reversed(annihilator.coeffs())]
        if not _horner(flow.matrix, table, start, coefficients, view, prime)[0].any():
            rest = polynomials([0, 1]).pow_mod(flow.steps, annihilator)
            coefficients = [int(c) for c in reversed(rest.coeffs())]
            vector, _ = _horner(flow.matrix, table, start, coefficients, view, prime)
            return [int(residue) for residue in vector[flow.wanted]]
    return None


def _horner(
    matrix: Matrix, table: Longs, start: Longs, coefficients: list[int], view: Longs, prime: int
) -> tuple[Longs, list[int]]:
    """start * f(matrix), and the view of each partial result."""
    vector, moved = np.zeros(matrix.size, np.int64), np.zeros(matrix.size, np.int64)
    seen, rows = np.array(coefficients, np.int64), matrix.csr
    vectors = _Horner(start, view, vector, moved)
    stride = SLICE // (len(matrix.chances) + matrix.size) + 1
    for begin in track(range(0, len(seen), stride), "finding a recurrence", len(seen) / stride):
        _horner_steps(table, vectors, seen[begin : begin + stride], rows, prime)
    return vector, seen.tolist()


@Kernel
def _horner_steps(
    table: Numbers, vectors: _Horner, coefficients: Numbers, rows: Csr, modulus: Modulus
) -> None:
    """Each coefficient is replaced by the view of the vector after it."""
    start, view, vector, moved = vectors
    for k in range(len(coefficients)):
        for i in range(len(vector)):
            moved[i] = multiply_add(0, start[i], coefficients[k], modulus)
        for i in range(len(vector)):
            for edge in range(rows.indptr[i], rows.indptr[i + 1]):
                j = rows.indices[edge]
                moved[j] = multiply_add(moved[j], vector[i], table[rows.chances[edge]], modulus)
        coefficients[k] = 0
        for i in range(len(vector)):
            vector[i] = moved[i]
            coefficients[k] = multiply_add(coefficients[k], vector[i], view[i], modulus)
