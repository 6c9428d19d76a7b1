"""Evaluation and interpolation: solve a system in one symbol at many points, modulo primes.

By Cramer's rule each unknown is a quotient of two determinants. The rows bound their degree.
On the unit circle an entry is at most the sum of its coefficients' sizes, so Hadamard's inequality
bounds the determinants there, and with them their coefficients. Enough points and primes for those
bounds determine both exactly, so the result needs no check.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from flint import fmpz, fmpz_poly, nmod_poly

from exactprob import limits
from exactprob.algebra.elements import univariate
from exactprob.costs import engine as costs
from exactprob.kernels.arrays import Longs
from exactprob.linear.exact import crt
from exactprob.linear.exact.sccs.scc import Scc, Solution, pivots
from exactprob.progress import Task

_JOB = "solving at many points"
# An array holds one number for each prime and point; the arrays of one batch take about this much.
_BATCH_BYTES = 60_000_000
_MOST_AT_ONCE = 1024


class _PivotStep(NamedTuple):
    """One pivot, as positions in the store of entries."""

    unknown: int
    pivot: int
    columns: list[int]
    row: Longs
    column: Longs
    updated: Longs


def solve(scc: Scc, wanted: Sequence[int]) -> Solution:
    degree, bound = _bounds(scc)
    limits.require_size(_JOB, bound.bit_length(), degree, degree + 1)
    # An entry gathers fewer than len(rows) products before it is reduced, and must fit 63 bits.
    bits = min(30, (63 - len(scc.rows).bit_length()) // 2)
    needed = bound.bit_length() // (bits - 1) + 1
    entries, steps = _plan(scc, wanted[0] if len(wanted) == 1 else None)
    updates = sum(step.updated.size + 150 for step in steps)
    limits.require("work", costs.interpolation_seconds(needed, degree, updates, len(wanted)), _JOB)
    limits.require("memory", costs.interpolation_megabytes(needed, degree, len(wanted)), _JOB)
    width = max(16, min(_MOST_AT_ONCE, _BATCH_BYTES // (8 * len(entries))))
    primes = crt.primes(bits)
    images: dict[int, Longs] = {}
    failures = 0
    with Task(_JOB, needed) as task:
        while len(images) < needed:
            count = min(needed - len(images), max(1, width // (degree + 1)))
            batch = list(itertools.islice(primes, count))
            for prime, image in _images(entries, steps, wanted, batch, degree, width):
                images[prime] = image
                count -= 1
            failures += count
            if failures > 20 + 10 * len(images):
                raise ZeroDivisionError("the system is singular")
            task.update(len(images))
    by_row = ({m: image[i].tolist() for m, image in images.items()} for i in range(len(wanted) + 1))
    den, *nums = (fmpz_poly(crt.recombine(row)) for row in by_row)
    return [*nums], den


def _bounds(scc: Scc) -> tuple[int, fmpz]:
    """Bounds on the degree, and on twice any coefficient, of the determinants."""
    norm = scc.ring.norm
    rows = [[d, *row.values()] for d, row in zip(scc.diagonal, scc.rows, strict=True)]
    degree = sum(max(univariate(entry).degree() for entry in row) for row in [*rows, scc.constants])
    square = math.prod(sum(norm(entry) ** 2 for entry in row) for row in rows)
    return max(degree, 1), 2 * (fmpz(square).isqrt() + 1) * (1 + sum(map(norm, scc.constants)))


def _plan(scc: Scc, last: int | None) -> tuple[list[fmpz_poly], list[_PivotStep]]:
    """The entries, fill included, and the steps of an elimination. Column -1 is the constants."""
    slots: dict[tuple[int, int], int] = {}
    entries: list[fmpz_poly] = []

    def slot(i: int, j: int) -> int:
        if (i, j) not in slots:
            slots[i, j] = len(entries)
            own = -scc.diagonal[i] if i == j else scc.rows[i].get(j, scc.ring.zero)
            entries.append(univariate(scc.constants[i] if j < 0 else own))
        return slots[i, j]

    steps = []
    with Task(_JOB) as task:
        for k, users, columns in pivots(scc, last):
            row = np.array([slot(k, j) for j in (*columns, -1)], np.int64)
            column = np.array([slot(i, k) for i in users], np.int64)
            updated = np.array([slot(i, j) for i in users for j in (*columns, -1)], np.int64)
            steps.append(_PivotStep(k, slot(k, k), columns, row, column, updated))
            task.update(len(steps), costs.planning_seconds(updated.size))
    return entries, steps


def _images(
    entries: list[fmpz_poly],
    steps: list[_PivotStep],
    wanted: Sequence[int],
    primes: list[int],
    degree: int,
    width: int,
) -> Iterator[tuple[int, Longs]]:
    """The determinants' coefficients modulo each prime at whose points no pivot vanishes."""
    modulus = np.array(primes, np.int64)[:, None]
    points = modulus // 3 + np.arange(degree + 1, dtype=np.int64)
    kinds: dict[tuple[fmpz, ...], int] = {}
    kind = [kinds.setdefault(tuple(entry.coeffs()), len(kinds)) for entry in entries]
    table = np.array(
        [[_evaluate(key, row, m) for row, m in zip(points, primes, strict=True)] for key in kinds],
        np.int64,
    )
    parts = [
        _eliminate(table[:, :, start : start + width][kind], steps, wanted, modulus)
        for start in range(0, degree + 1, width)
    ]
    values = np.concatenate(parts, axis=2)
    coefficients = _interpolate(values, points, modulus)
    return ((m, coefficients[:, i]) for i, m in enumerate(primes) if values[0, i].all())


def _evaluate(coefficients: Sequence[fmpz], points: Longs, prime: int) -> Longs:
    values = np.zeros_like(points)
    for c in reversed(nmod_poly(list(coefficients), prime).coeffs()):
        values = (values * points + int(c)) % prime
    return values


def _eliminate(
    store: Longs, steps: list[_PivotStep], wanted: Sequence[int], modulus: Longs
) -> Longs:
    """The determinant, then the wanted unknowns times it. A zero pivot makes the first 0."""
    determinant = np.ones_like(store[0])
    for step in steps:
        pivot = -store[step.pivot] % modulus
        determinant = determinant * pivot % modulus
        row = store[step.row] = store[step.row] % modulus * _inverse(pivot, modulus) % modulus
        products = (store[step.column] % modulus)[:, None] * row
        store[step.updated] += products.reshape(-1, *pivot.shape)
    unknowns: dict[int, Longs] = {}
    missing = set(wanted)
    for step in reversed(steps):
        *weights, value = store[step.row]
        for j, weight in zip(step.columns, weights, strict=True):
            value = value + weight * unknowns[j]
        unknowns[step.unknown] = value % modulus
        missing.discard(step.unknown)
        if not missing:
            break
    return np.array([determinant] + [unknowns[i] * determinant % modulus for i in wanted], np.int64)


def _inverse(values: Longs, modulus: Longs) -> Longs:
    """Inverses along each row from one true inversion (Montgomery), by a tree of products."""
    if values.shape[1] == 1:
        pairs = zip(values[:, 0].tolist(), modulus[:, 0].tolist(), strict=True)
        return np.array([[pow(x, -1, m) if x else 0] for x, m in pairs], np.int64)
    width = values.shape[1]
    half = (width + 1) // 2
    left, right = values[:, :half], np.ones_like(values[:, :half])
    right[:, : width - half] = values[:, half:]
    joint = _inverse(left * right % modulus, modulus)
    return (np.concatenate([joint * right, joint * left], axis=1) % modulus)[:, :width]


def _interpolate(values: Longs, points: Longs, modulus: Longs) -> Longs:
    """Newton's forward differences; the points of a prime are consecutive integers."""
    differences, count = values.copy(), values.shape[2]
    for k in range(1, count):
        differences[..., k:] = (differences[..., k:] - differences[..., k - 1 : -1]) % modulus
    inverses = _inverse(
        np.tile(np.arange(1, count + 1, dtype=np.int64), (len(modulus), 1)), modulus
    )
    result = np.zeros_like(values)
    for k in range(count - 1, -1, -1):
        scaled = result[..., : count - k] * inverses[:, k, None] % modulus
        lower = np.concatenate([differences[..., k, None], scaled[..., :-1]], axis=2)
        result[..., : count - k] = (lower - scaled * points[:, k, None]) % modulus
    return result
