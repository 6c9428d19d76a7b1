"""Primes to work modulo, and the way back by the Chinese remainder theorem (CRT)."""

import math
from collections.abc import Iterator, Mapping

from flint import fmpz, fmpz_poly


def primes(bits: int, avoided: int = 1) -> Iterator[int]:
    """Those of this length that do not divide `avoided`, descending."""
    odd = range(2**bits - 1, 2 ** (bits - 1), -2)
    return (n for n in odd if fmpz(n).is_prime() and avoided % n)


def recombine(images: Mapping[int, list[int]]) -> list[fmpz]:
    """The integers nearest to 0 that have these residues. A polynomial serves as a vector."""
    whole, total = math.prod(images, start=fmpz(1)), fmpz_poly()
    for prime, residues in images.items():
        others = whole // prime
        total += fmpz_poly(residues) * (others * pow(int(others % prime), -1, prime))
    return [(total[i] + whole // 2) % whole - whole // 2 for i in range(len(residues))]
