"""A few unknowns of a large system with no cycles, modulo many small primes side by side.

An unknown is a sum over paths, of a product of chances and a constant. For each prime factor of
the denominators, no path has it more often than the path that has it most often. That gives a
common denominator D. No row is visited twice, so an unknown is at most the sum B of the constants'
sizes. Primes whose product passes 2 D B therefore determine the numerator.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple, cast

import numpy as np
from flint import fmpq, fmpz

from exactprob.kernels.arrays import Floats, IntGrid, Ints, SingleGrid, zeros
from exactprob.kernels.compiling import Kernel
from exactprob.linear.system import LinearSystem
from exactprob.linear.value_iteration import Choices
from exactprob.linear.verified.floats import as_choices
from exactprob.progress import track
from exactprob.sparse.values import Amounts

# A single holds a residue exactly, and a double the sum of 31 products and one more residue.
PRIME_BITS = 24
_TERMS = 16
_FEW_LANES, _LANES, _CACHED_PLACES = 32, 128, 100_000
_MOST_FACTORS, _MOST_VALUES, _LONGEST_DENOMINATOR = 48, 20_000, 4_000


class Size(NamedTuple):
    denominator: fmpz
    bound: fmpz

    @property
    def primes(self) -> int:
        return int(self.bound.bit_length()) // (PRIME_BITS - 1) + 1


def measure(system: LinearSystem, wanted: Ints) -> Size | None:
    """None if the method does not fit, or the denominators have too many factors."""
    matrix, constants = system.matrix, system.constants
    if system.ring.symbols or not system.stochastic or not matrix.graph.is_acyclic:
        return None
    if len(matrix.table) + len(constants.table) > _MOST_VALUES:
        return None
    chances, amounts = _fractions(matrix.values), _fractions(constants)
    factors = _factors({x.q for x in (*chances, *amounts)})
    if factors is None:
        return None
    most = np.zeros((matrix.size, len(factors)), np.int32)
    powers = (_powers(values, factors) for values in (chances, amounts))
    order = matrix.graph.sccs.order
    _heaviest_paths(next(powers), next(powers), constants.numbers, as_choices(matrix), order, most)
    exponents = most[wanted].max(axis=0).tolist()
    if sum(n * f.bit_length() for f, n in zip(factors, exponents, strict=True)) > 2**20:
        return None
    denominator = math.prod((f**n for f, n in zip(factors, exponents, strict=True)), start=fmpz(1))
    largest = max(abs(x).ceil() for x in amounts)
    return Size(denominator, 2 * denominator * (largest * matrix.size + 1))


def _fractions(amounts: Amounts) -> list[fmpq]:
    return [cast(fmpq, amounts.table[number]) for number in range(len(amounts.table))]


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
    denominators = {x.q for x in (*_fractions(matrix.values), *_fractions(constants))}
    primes = list(itertools.islice(_primes(math.lcm(*map(int, denominators))), size.primes))
    rows, order, places = as_choices(matrix), matrix.graph.sccs.order, zeros(matrix.size)
    readers = zeros(matrix.size)
    readers[wanted] = 1
    count = _share_places(rows, order, readers, zeros(matrix.size), places)
    lanes = _FEW_LANES if count > _CACHED_PLACES else _LANES
    values, images = np.zeros((count, lanes), np.float32), []
    for begin in track(range(0, len(primes), lanes), "solving modulo primes", len(primes) / lanes):
        batch = primes[begin : begin + lanes]
        whole = batch + batch[-1:] * (-len(batch) % _FEW_LANES)  # Whole vectors are the quickest.
        chances, amounts = (
            np.stack([table.residues(prime) for prime in whole], axis=1).astype(np.float32)
            for table in tables
        )
        moduli = np.array(whole, np.float64)
        _substitute(
            moduli, 1 / moduli, np.zeros(len(whole), np.float64), chances, amounts,
            constants.numbers, rows, order, places, values,
        )  # fmt: skip
        images.append(values[places[wanted], : len(batch)].astype(np.int64))
    return _recombine(np.concatenate(images, axis=1).tolist(), primes, size.denominator)


def _primes(avoided: int) -> Iterator[int]:
    odd = range(2**PRIME_BITS - 1, 2 ** (PRIME_BITS - 1), -2)
    return (n for n in odd if fmpz(n).is_prime() and avoided % n)


def _recombine(images: list[list[int]], primes: list[int], scale: fmpz) -> list[fmpz]:
    """For each list of residues, the integer nearest to 0 that has `scale` times those."""
    whole = math.prod(primes, start=fmpz(1))
    totals = [fmpz(0)] * len(images)
    for at, prime in enumerate(primes):
        others = whole // prime
        unit = int(scale % prime) * pow(int(others % prime), -1, prime)
        totals = [
            t + others * (row[at] * unit % prime) for t, row in zip(totals, images, strict=True)
        ]
    return [(total + whole // 2) % whole - whole // 2 for total in totals]


@Kernel
def _heaviest_paths(
    chances: IntGrid, amounts: IntGrid, constants: Ints, rows: Choices, order: Ints, most: IntGrid
) -> None:
    for i in order:
        for factor in range(most.shape[1]):
            heaviest = amounts[constants[i], factor]
            for edge in range(rows.indptr[i], rows.indptr[i + 1]):
                weight = chances[rows.chances[edge], factor] + most[rows.indices[edge], factor]
                heaviest = max(heaviest, weight)
            most[i, factor] = min(heaviest, 2**30)


@Kernel
def _share_places(rows: Choices, order: Ints, readers: Ints, free: Ints, places: Ints) -> int:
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
    primes: Floats,
    inverses: Floats,
    sums: Floats,
    chances: SingleGrid,
    amounts: SingleGrid,
    constants: Ints,
    rows: Choices,
    order: Ints,
    places: Ints,
    values: SingleGrid,
) -> None:
    """Every product and sum is a whole number below 2^53, so nothing is rounded.

    Taking off the nearest multiple of the prime, or one next to it, leaves less than the prime.
    """
    for i in order:
        constant, place = constants[i], places[i]
        for lane in range(len(primes)):
            sums[lane] = amounts[constant, lane]
        for begin in range(rows.indptr[i], rows.indptr[i + 1], _TERMS):
            for edge in range(begin, min(begin + _TERMS, rows.indptr[i + 1])):
                chance, j = rows.chances[edge], places[rows.indices[edge]]
                for lane in range(len(primes)):
                    sums[lane] += np.float64(chances[chance, lane]) * np.float64(values[j, lane])
            for lane in range(len(primes)):
                sums[lane] -= np.rint(sums[lane] * inverses[lane]) * primes[lane]
        for lane in range(len(primes)):
            values[place, lane] = sums[lane]
