"""Arithmetic modulo a number.

The fractions whose denominators are coprime to the modulus form a ring, and taking residues
respects its sums and products. So a computation that only ever divides by such a unit gives the
residue of the exact answer. Any other division raises NotInvertible.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import cast

from flint import fmpq, fmpz

from exactprob import limits
from exactprob.algebra.rings import Scalar
from exactprob.costs import engine as costs
from exactprob.kernels import compiling
from exactprob.kernels.arrays import Ints, Longs
from exactprob.linear import powers, sparse_lu, stepping
from exactprob.linear.arithmetics import Arithmetic
from exactprob.linear.stepping import Flow
from exactprob.linear.system import LinearSystem
from exactprob.linear.verified.floats import require_plan
from exactprob.sparse.values import NO_RESIDUE, Amounts


class NotInvertible(ArithmeticError):
    """Its text says what shares a factor with the modulus."""


class Residue:
    __slots__ = ("modulus", "value")

    def __init__(self, value: int, modulus: int) -> None:
        self.value, self.modulus = value % modulus, modulus

    def __add__(self, other: Residue) -> Residue:
        return Residue(self.value + other.value, self.modulus)

    def __sub__(self, other: Residue) -> Residue:
        return Residue(self.value - other.value, self.modulus)

    def __mul__(self, other: Residue) -> Residue:
        return Residue(self.value * other.value, self.modulus)

    def __truediv__(self, other: Residue) -> Residue:
        if math.gcd(other.value, self.modulus) != 1:
            raise NotInvertible("a divisor")
        return Residue(self.value * pow(other.value, -1, self.modulus), self.modulus)


class Residues(Arithmetic[Residue]):
    def __init__(self, modulus: int) -> None:
        self.modulus = modulus

    def _wrapped(self, values: Sequence[int]) -> list[Residue]:
        return [Residue(value, self.modulus) for value in values]

    def _table(self, amounts: Amounts) -> Longs:
        table = amounts.table.residues(self.modulus)
        if NO_RESIDUE in table and NO_RESIDUE in table[amounts.numbers]:
            raise NotInvertible("the denominator of a chance or an amount")
        return table

    def number(self, value: Scalar) -> Residue:
        num, den = self._wrapped([int(cast(fmpq, value).p), int(cast(fmpq, value).q)])
        return num / den

    def solve(self, system: LinearSystem, wanted: Ints) -> list[Residue]:
        matrix, constants = system.matrix, system.constants
        plan = require_plan(matrix, costs.word_seconds(1))
        compiling.expect(plan.work / 20)
        table, amounts = self._table(matrix.values), self._table(constants)[constants.numbers]
        values = sparse_lu.solve(matrix, plan.order, table, amounts, self.modulus)
        if values is None:
            raise NotInvertible("a pivot")
        return self._wrapped(values[wanted].tolist())

    def flow(self, flow: Flow) -> list[Residue]:
        size, edges, modulus = flow.matrix.size, len(flow.matrix.chances), self.modulus
        table, start = self._table(flow.matrix.values), self._table(flow.start)[flow.start.numbers]
        by_steps = costs.word_seconds(limits.size(flow.steps) * (edges + 1))
        by_powers = math.inf if flow.trail else costs.fixed_powering_seconds(flow.steps, size, 64)
        by_recurrence = costs.recurrence_seconds(flow.steps, size, edges)
        if not flow.trail and by_recurrence < min(by_steps, by_powers) and fmpz(modulus).is_prime():
            limits.require("work", by_recurrence, flow.job)
            compiling.expect(size * edges / 5)
            if (found := powers.recurrence(flow, table, start, modulus)) is not None:
                return self._wrapped(found)
        limits.require("work", min(by_steps, by_powers), flow.job)
        if by_powers < by_steps:
            limits.require("memory", costs.powering_megabytes(size, 0), flow.job)
            return self._wrapped(powers.modular(flow, table, start, modulus))
        compiling.expect(flow.steps * edges / 50)
        return self._wrapped(stepping.fixed(flow, table, start, modulus)[0].tolist())
