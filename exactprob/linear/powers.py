"""Long horizons: by repeated squaring, or by the recurrence that the steps obey."""

from __future__ import annotations

import random
from collections.abc import Callable
from typing import Protocol, TypeVar, cast

import numpy as np
from flint import arb, arb_mat, fmpq, fmpz_mat, fmpz_mod_poly_ctx, nmod_mat

from exactprob import limits
from exactprob.algebra.elements import Element
from exactprob.algebra.rings import Ring
from exactprob.costs import engine as costs
from exactprob.kernels.arrays import SLICE, Ints, Longs, Modulus, Numbers, flagged, owners, where
from exactprob.kernels.compiling import Kernel
from exactprob.kernels.words import multiply_add
from exactprob.linear.stepping import Flow
from exactprob.linear.value_iteration import Options
from exactprob.linear.verified.floats import as_options
from exactprob.numbers.balls import ball_precision
from exactprob.progress import track
from exactprob.sparse.graph import Graph, spans
from exactprob.sparse.matrix import Matrix


class _Addable(Protocol):
    def __add__(self: Cell, other: Cell, /) -> Cell: ...


Cell = TypeVar("Cell", bound=_Addable)
Dense = TypeVar("Dense")
_Rows = list[list[Element]]

_WIDEST_SUPPORT = 4_000
# A bound nearer to 0 than this power of two is rounded outwards, to keep its fraction short.
_LEAST_EXPONENT = -(2**22)


def _power(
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
    edges = owners(matrix.graph.first), matrix.graph.targets, matrix.chances
    for i, j, number in zip(*(part.tolist() for part in edges), strict=True):
        rows[i][j] = rows[i][j] + value(number)
    return rows


def exact(flow: Flow, ring: Ring) -> tuple[list[Element], Element]:
    """The powers of some matrices stay short, so the size is judged only once it has grown."""
    used = flow.matrix.values.used()
    weights, total = ring.common(flow.matrix.table[number] for number in used)
    tops, bottom = ring.common(flow.start.table[number] for number in flow.start.numbers.tolist())
    matrix = _dense(flow.matrix, dict(zip(used, weights, strict=True)).__getitem__, ring.zero)

    def times(
        a: tuple[_Rows, Element, int], b: tuple[_Rows, Element, int]
    ) -> tuple[_Rows, Element, int]:
        rows, below, steps = _product(ring, a[0], b[0]), a[1] * b[1], a[2] + b[2]
        entries = [below, *(entry for row in rows for entry in row)]
        if max(map(ring.bits, entries)) < costs.GROWING_BITS:
            shared = below
            for entry in entries:
                shared = shared.gcd(entry)
            return [[entry // shared for entry in row] for row in rows], below // shared, steps
        if a is b:
            sample = [below, max(entries, key=ring.bits)]
            bits = ring.require_power(flow.job, sample, limits.size(flow.steps) / steps)
            size, in_flint = flow.matrix.size, not ring.symbols
            limits.require(
                "work", costs.powering_seconds(flow.steps, size, bits, in_flint), flow.job
            )
            limits.require("memory", costs.powering_megabytes(size, bits), flow.job)
        return rows, below, steps

    (found,), bottom, _ = _power(([tops], bottom, 0), (matrix, total, 1), flow.steps, times)
    return [found[i] for i in flow.wanted.tolist()], bottom


def _product(ring: Ring, left: _Rows, right: _Rows) -> _Rows:
    if not ring.symbols:
        return cast(_Rows, (fmpz_mat(left) * fmpz_mat(right)).tolist())  # type: ignore[arg-type]
    columns = list(zip(*right, strict=True))
    return [
        [
            sum((a * b for a, b in zip(row, column, strict=True) if a), ring.zero)
            for column in columns
        ]
        for row in left
    ]


def modular(flow: Flow, table: Longs, start: Longs, modulus: int) -> list[int]:
    matrix = nmod_mat(_dense(flow.matrix, table.tolist().__getitem__, 0), modulus)
    found = _power(nmod_mat([start.tolist()], modulus), matrix, flow.steps, nmod_mat.__mul__)
    return [int(found[0, i]) for i in flow.wanted.tolist()]


def balls(flow: Flow, bits: int) -> list[tuple[fmpq, fmpq]]:
    """Arb's balls hold the exact result of every operation on them."""
    with ball_precision(bits):
        table, amounts = flow.matrix.table, flow.start.table
        matrix = _dense(flow.matrix, lambda number: arb(cast(fmpq, table[number])), arb(0))
        start = [arb(cast(fmpq, amounts[number])) for number in flow.start.numbers.tolist()]
        found = _power(arb_mat([start]), arb_mat(matrix), flow.steps, arb_mat.__mul__)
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
    seen, rows = np.array(coefficients, np.int64), as_options(matrix)
    stride = SLICE // (len(matrix.chances) + matrix.size) + 1
    for begin in track(range(0, len(seen), stride), "finding a recurrence", len(seen) / stride):
        _horner_steps(table, start, view, vector, moved, seen[begin : begin + stride], rows, prime)
    return vector, seen.tolist()


@Kernel
def _horner_steps(
    table: Numbers,
    start: Numbers,
    view: Numbers,
    vector: Numbers,
    moved: Numbers,
    coefficients: Numbers,
    rows: Options,
    modulus: Modulus,
) -> None:
    """Each coefficient is replaced by the view of the vector after it."""
    for k in range(len(coefficients)):
        for i in range(len(vector)):
            moved[i] = multiply_add(0, start[i], coefficients[k], modulus)
        for i in range(len(vector)):
            for edge in range(rows.first[i], rows.first[i + 1]):
                j = rows.targets[edge]
                moved[j] = multiply_add(moved[j], vector[i], table[rows.chances[edge]], modulus)
        coefficients[k] = 0
        for i in range(len(vector)):
            vector[i] = moved[i]
            coefficients[k] = multiply_add(coefficients[k], vector[i], view[i], modulus)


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
    matrix[owners(graph.first), graph.targets] = 1
    vector = flagged(graph.size, front).astype(np.float32)
    return where(_power(vector, matrix, steps - step, lambda a, b: np.sign(a @ b)) > 0)


def following(graph: Graph, rows: Ints) -> Ints:
    """The targets of some rows, ascending."""
    targets = graph.targets[spans(graph.first, rows)[1]]
    if graph.width < 8 * len(targets) + 1_000:
        return where(flagged(graph.width, targets))
    return np.unique(targets)
