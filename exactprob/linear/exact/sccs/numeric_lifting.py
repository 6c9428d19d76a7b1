"""Numeric lifting for large integer systems: doubles guess digits, integers keep the remainder.

After every step A X + r = 2^e b holds exactly, whatever the guesses were. Continued fractions
turn X/2^e into a candidate N/D, which is accepted on one of two proofs.

- Substitution: A N = D b.
- The bound: the product H of an M-matrix's diagonal bounds its determinant and every cofactor.
  So the true x has a denominator det <= H and lies within H |r| / (det 2^e) of X/2^e. If N/D lies
  within slack/2^e of it and 2^e > H D (slack + |r|), the two are closer than 1/(D det), and equal.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import cast

import numpy as np
from flint import fmpz, fmpz_poly
from scipy import sparse
from scipy.sparse.linalg import splu

from exactprob import limits
from exactprob.algebra.elements import integer
from exactprob.costs import engine as costs
from exactprob.kernels.arrays import Numbers
from exactprob.linear.exact.sccs.scc import Scc, Solution
from exactprob.progress import Task

_JOB = "refining a large system"
# Guesses aim at this many bits, and may stray up to _STRAY more before doubles are given up.
_GUESS_BITS, _STRAY = 48, 4
_LEAST_SHIFT = 8
_MOST_KEPT = 8_000_000


class _Unfit(Exception):
    """Doubles cannot guide this system."""


class _Expansion:
    """The digits of the solution in base 2^shift."""

    def __init__(self, scc: Scc) -> None:
        self.starts = np.cumsum([0] + [len(row) + 1 for row in scc.rows], dtype=np.int64)
        self.columns = np.array([j for i, row in enumerate(scc.rows) for j in (i, *row)], np.int64)
        weights = [
            w for d, row in zip(scc.diagonal, scc.rows, strict=True) for w in (-d, *row.values())
        ]
        entries = list(map(int, cast(list[fmpz], weights)))
        # Short entries stay exact as doubles, and no row of them sums past a word.
        are_short = max(max(entries), -min(entries)) < 2**31
        self.entries: Numbers = -np.array(entries, np.int64 if are_short else object)
        self.diagonal: Numbers = self.entries[self.starts[:-1]]
        self._require_room()
        growth = self._factor()
        self.slack = 1 << (growth + _STRAY + 4)
        self.shift = _GUESS_BITS - growth
        norm = int(np.add.reduceat(abs(self.entries), self.starts[:-1]).max())
        # With |z| <= cap and |r| < 2^62, r - A z cannot overflow an int64.
        room = min(_GUESS_BITS, 62 - _STRAY - norm.bit_length())
        self.native = room - growth >= max(_LEAST_SHIFT, self.shift // 3)
        if self.native:
            self.shift = room - growth
            self.matrix = self._sparse(self.entries.astype(np.int64))
            self.diagonal = self.diagonal.astype(float)
        if self.shift < _LEAST_SHIFT:
            raise _Unfit
        self.cap = 2.0 ** (self.shift + growth + _STRAY)
        self.remainder: Numbers = np.zeros(len(scc.rows), np.int64 if self.native else object)
        self.constants = [int(integer(c)) for c in scc.constants]
        self.whole_digits = max(c.bit_length() for c in self.constants) // self.shift + 1

    def _sparse(self, entries: Numbers) -> sparse.csr_matrix:
        size = len(self.diagonal)
        return sparse.csr_matrix((entries, self.columns, self.starts), (size, size), copy=True)

    def _require_room(self) -> None:
        """The factors may hold a dense square as wide as the widest front of the search."""
        rows = np.repeat(np.arange(len(self.diagonal), dtype=np.int64), np.diff(self.starts))
        reach = np.arange(len(self.diagonal), dtype=np.int64)
        np.maximum.at(reach, np.minimum(rows, self.columns), np.maximum(rows, self.columns))
        width = float(np.cumsum(1 - np.bincount(reach)).max())
        limits.require("memory", costs.factor_megabytes(width), _JOB)

    def _factor(self) -> int:
        """Factor the matrix with its diagonal scaled to 1; the bits that solving may lose."""
        try:
            scaled = (self.entries / np.repeat(self.diagonal, np.diff(self.starts))).astype(float)
            # The transpose is in SuperLU's layout already, and its transposed solve is the quicker.
            self.factors = splu(
                self._sparse(scaled).T, "MMD_AT_PLUS_A", 0.0, options={"SymmetricMode": True}
            )
        except (OverflowError, RuntimeError):
            raise _Unfit from None
        # The inverse has no negative entry, so this solution bounds its effect on a remainder.
        effect = self.factors.solve(np.add.reduceat(abs(scaled), self.starts[:-1]), "T")
        if not (effect.min() > 0 and effect.max() < 2.0**_GUESS_BITS):
            raise _Unfit
        return max(1, math.ceil(math.log2(effect.max())))

    def digits(self) -> Iterator[Numbers]:
        """The first `whole_digits` steps feed in b, a digit at a time, so it may have any size."""
        mask = (1 << self.shift) - 1
        for place in range(self.shift * (self.whole_digits - 1), -1, -self.shift):
            fed = [((abs(c) >> place) & mask) * (1 if c > 0 else -1) for c in self.constants]
            yield self._step(np.array(fed, self.remainder.dtype))
        while True:
            yield self._step(0)

    def _step(self, fed: Numbers | int) -> Numbers:
        if self.native and abs(self.remainder).max() >= 1 << (61 - self.shift):
            raise _Unfit
        target = self.remainder * (1 << self.shift) + fed
        guess = self.factors.solve(np.asarray(target / self.diagonal, dtype=float), "T")
        if not abs(guess).max() <= self.cap:
            raise _Unfit
        digit: Numbers = np.rint(guess).astype(np.int64)
        if self.native:
            self.remainder = target - self.matrix @ digit
        else:
            products = self.entries * digit.astype(object)[self.columns]
            self.remainder = target - np.add.reduceat(products, self.starts[:-1])
        return digit

    def recover(self, digits: Numbers, earlier: Solution | None) -> Solution | None:
        """For each column of digits, a fraction within slack/2^e; all over one denominator.

        That of an earlier candidate is most likely right, which saves its continued fraction.
        """
        scale = fmpz(2) ** (self.shift * (len(digits) - self.whole_digits))
        base, largest = fmpz(2) ** self.shift, int((scale // (self.slack << 16)).isqrt())
        nums: list[fmpz] = []
        den = integer(earlier[1]) if earlier else fmpz(1)
        for column in digits[::-1].T:
            scaled = fmpz_poly(column.tolist())(base) * den
            num = (2 * scaled + scale) // (2 * scale)
            if abs(scaled - num * scale) > self.slack * den:
                near = Fraction(int(scaled), int(scale)).limit_denominator(
                    max(1, largest // int(den))
                )
                num, missing = fmpz(near.numerator), near.denominator
                den *= missing
                if abs(scaled * missing - num * scale) > self.slack * den:
                    return None
                nums = [other * missing for other in nums]
            nums.append(num)
        return [*nums], den


def solve(scc: Scc, wanted: Sequence[int]) -> Solution | None:
    """The proved solution, or None if the system is too ill-conditioned for doubles."""
    try:
        return _lift(scc, _Expansion(scc), list(wanted))
    except _Unfit:
        return None


def _lift(scc: Scc, expansion: _Expansion, wanted: list[int]) -> Solution:
    size, shift, stream = len(scc.rows), expansion.shift, expansion.digits()
    # One bit more than the estimate in floats, whose error is far smaller, makes it a bound.
    bound = math.ceil(math.fsum(map(math.log2, expansion.diagonal.tolist()))) + 1
    enough = (2 * bound + 2 * expansion.slack.bit_length() + 64) // shift + 1
    seconds = costs.lifting_step_seconds(expansion.factors.nnz, expansion.native)
    many = 4 * len(wanted) > size
    kept: slice | list[int] = slice(None)
    digits: list[Numbers] = []
    places, found = 128 // shift + 1, None
    with Task(_JOB, enough) as task:
        while True:
            if not many and kept is not wanted and places * size > _MOST_KEPT:
                digits, kept = [digit[wanted] for digit in digits], wanted
            while len(digits) < expansion.whole_digits + places:
                digits.append(next(stream)[kept])
                task.update(len(digits) - expansion.whole_digits, seconds)
            table = np.array(digits, np.int64)
            found = (
                None
                if many
                else expansion.recover(table if kept is wanted else table[:, wanted], found)
            )
            proof = enough
            if found is not None:
                error = expansion.slack + sum(map(abs, expansion.remainder.tolist()))
                proof = (bound + integer(found[1]).bit_length() + error.bit_length()) // shift + 1
                if places >= proof:
                    return found
            if many or (found and kept is not wanted and 4 * places < proof):
                whole = expansion.recover(table, found)
                if whole is not None and scc.is_solved_by(*whole):
                    return [whole[0][i] for i in wanted], whole[1]
            if places >= 2 * enough:
                raise _Unfit
            if places * shift > 1000:  # The answer is not one of the short ones.
                limits.require("work", seconds * enough / 2, _JOB)
            places = min(2 * places, proof + 1) if places < proof else 2 * places
