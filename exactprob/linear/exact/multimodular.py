"""The multimodular method: a few unknowns of an acyclic system, modulo many primes at once.

An unknown is a sum over paths, of a product of chances and a constant. For each prime factor of
the denominators, no path has it more often than the path that has it most often. That gives a
common denominator D. No row is visited twice, so an unknown is at most the sum B of the constants'
sizes. Primes whose product passes 2 D B therefore determine the numerator.
"""

from __future__ import annotations

import itertools
import math
from typing import NamedTuple, cast

import numpy as np
from flint import fmpq, fmpz

from exactprob.kernels.arrays import Floats, IntGrid, Ints, SingleGrid, zeros
from exactprob.kernels.compiling import Kernel
from exactprob.linear.exact import crt
from exactprob.linear.system import LinearSystem
from exactprob.progress import track
from exactprob.sparse.matrix import Csr

# A single holds a residue exactly, and a double the sum of 31 products and one more residue.
PRIME_BITS = 24
_TERMS = 16
_NARROW_BATCH, _WIDE_BATCH, _CACHED_PLACES = 32, 128, 100_000
_MOST_FACTORS, _MOST_VALUES, _LONGEST_DENOMINATOR = 48, 20_000, 4_000


class Size(NamedTuple):
    denominator: fmpz
    bound: fmpz

    @property
    def primes(self) -> int:
        return int(self.bound.bit_length()) // (PRIME_BITS - 1) + 1


class _Moduli(NamedTuple):
    """Some primes, and a column for each in the tables of residues. `sums` is scratch."""

    primes: Floats
    inverses: Floats
    sums: Floats
    chances: SingleGrid
    amounts: SingleGrid


def measure(system: LinearSystem, wanted: Ints) -> Size | None:
    """None if the method does not fit, or the denominators have too many factors."""
    matrix, constants = system.matrix, system.constants
    if system.ring.symbols or not system.stochastic or not matrix.graph.is_acyclic:
        return None
    if len(matrix.table) + len(constants.table) > _MOST_VALUES:
        return None
    chances, amounts = (cast(list[fmpq], x.table.scalars()) for x in (matrix, constants))
    factors = _factors({x.q for x in (*chances, *amounts)})
    if factors is None:
        return None
    most = np.zeros((matrix.size, len(factors)), np.int32)
    powers = (_powers(values, factors) for values in (chances, amounts))
    order = matrix.graph.sccs.order
    _heaviest_paths(next(powers), next(powers), constants.numbers, matrix.csr, order, most)
    exponents = most[wanted].max(axis=0).tolist()
    if sum(n * f.bit_length() for f, n in zip(factors, exponents, strict=True)) > 2**20:
        return None
    denominator = math.prod((f**n for f, n in zip(factors, exponents, strict=True)), start=fmpz(1))
    largest = max(abs(x).ceil() for x in amounts)
    return Size(denominator, 2 * denominator * (largest * matrix.size + 1))


def _factors(denominators: set[fmpz]) -> list[fmpz] | None:
    """Coprime numbers whose powers make up every denominator."""
    factors: list[fmpz] = []
    pending = sorted(denominators, reverse=True)
    if pending[0].bit_length() > _LONGEST_DENOMINATOR:
        return None
    while pending and len(factors) <= _MOST_FACTORS:
        number = pending.pop()
        sharing = next((f for f in factors if f.gcd(number) != 1), None)
        if sharing is not None:
            shared = sharing.gcd(number)
            factors.remove(sharing)
            pending += [number // shared, sharing // shared, shared]
        elif number != 1:
            factors.append(number)
    return None if pending else factors


def _powers(values: list[fmpq], factors: list[fmpz]) -> IntGrid:
    def power(number: fmpz, factor: fmpz) -> int:
        return next(n for n in itertools.count() if number % factor ** (n + 1))

    known = {q: [power(q, factor) for factor in factors] for q in {x.q for x in values}}
    return np.array([known[x.q] for x in values], np.int32).reshape(len(values), len(factors))


def solve(system: LinearSystem, wanted: Ints, size: Size) -> list[fmpz]:
    """The numerators over the size's denominator."""
    matrix, constants = system.matrix, system.constants
    tables = matrix.table, constants.table
    denominators = {cast(fmpq, x).q for table in tables for x in table.scalars()}
    usable = crt.primes(PRIME_BITS, avoided=math.lcm(*map(int, denominators)))
    primes = list(itertools.islice(usable, size.primes))
    rows, order, places = matrix.csr, matrix.graph.sccs.order, zeros(matrix.size)
    readers = zeros(matrix.size)
    readers[wanted] = 1
    count = _share_places(rows, order, readers, zeros(matrix.size), places)
    width = _NARROW_BATCH if count > _CACHED_PLACES else _WIDE_BATCH
    values, images = np.zeros((count, width), np.float32), dict[int, list[int]]()
    for begin in track(range(0, len(primes), width), "solving modulo primes", len(primes) / width):
        batch = primes[begin : begin + width]
        whole = batch + batch[-1:] * (-len(batch) % _NARROW_BATCH)  # Whole vectors are quickest.
        chances, amounts = (
            np.stack([table.residues(prime) for prime in whole], axis=1).astype(np.float32)
            for table in tables
        )
        doubles = np.array(whole, np.float64)
        moduli = _Moduli(doubles, 1 / doubles, np.zeros_like(doubles), chances, amounts)
        _substitute(moduli, constants.numbers, rows, order, places, values)
        for prime, residues in zip(batch, values[places[wanted]].T.astype(np.int64), strict=False):
            images[prime] = (residues * int(size.denominator % prime)).tolist()
    return crt.recombine(images)


@Kernel
def _heaviest_paths(
    chances: IntGrid, amounts: IntGrid, constants: Ints, rows: Csr, order: Ints, most: IntGrid
) -> None:
    for i in order:
        for factor in range(most.shape[1]):
            heaviest = amounts[constants[i], factor]
            for edge in range(rows.indptr[i], rows.indptr[i + 1]):
                weight = chances[rows.chances[edge], factor] + most[rows.indices[edge], factor]
                heaviest = max(heaviest, weight)
            most[i, factor] = min(heaviest, 2**30)


@Kernel
def _share_places(rows: Csr, order: Ints, readers: Ints, free: Ints, places: Ints) -> int:
    """Give each unknown a place that none still needed has, so that all fit in the cache."""
    for j in rows.indices:
        readers[j] += 1
    count, spare = 0, 0
    for i in order:
        for edge in range(rows.indptr[i], rows.indptr[i + 1]):
            readers[rows.indices[edge]] -= 1
            if not readers[rows.indices[edge]]:
                free[spare] = places[rows.indices[edge]]
                spare += 1
        if spare:
            spare -= 1
            places[i] = free[spare]
        else:
            places[i] = count
            count += 1
    return count


@Kernel
def _substitute(
    moduli: _Moduli, constants: Ints, rows: Csr, order: Ints, places: Ints, values: SingleGrid
) -> None:
    """Every product and sum is a whole number below 2^53, so nothing is rounded.

    Taking off the nearest multiple of the prime, or one next to it, leaves less than the prime.
    """
    primes, inverses, sums, chances, amounts = moduli
    for i in order:
        constant, place = constants[i], places[i]
        for k in range(len(primes)):
            sums[k] = amounts[constant, k]
        for begin in range(rows.indptr[i], rows.indptr[i + 1], _TERMS):
            for edge in range(begin, min(begin + _TERMS, rows.indptr[i + 1])):
                chance, j = rows.chances[edge], places[rows.indices[edge]]
                for k in range(len(primes)):
                    sums[k] += np.float64(chances[chance, k]) * np.float64(values[j, k])
            for k in range(len(primes)):
                sums[k] -= np.rint(sums[k] * inverses[k]) * primes[k]
        for k in range(len(primes)):
            values[place, k] = sums[k]
