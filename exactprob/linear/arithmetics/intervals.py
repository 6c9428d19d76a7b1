"""Arithmetic on proved bounds, found in floats of one precision."""

from __future__ import annotations

from typing import NamedTuple, cast

import numpy as np
from flint import fmpq

from exactprob import limits
from exactprob.algebra.rings import Scalar
from exactprob.costs import engine as costs
from exactprob.kernels import compiling
from exactprob.kernels.arrays import Ints, where
from exactprob.linear import powers, stepping
from exactprob.linear.arithmetics import Arithmetic
from exactprob.linear.stepping import Flow
from exactprob.linear.system import LinearSystem
from exactprob.linear.verified import bounds
from exactprob.linear.verified.floats import FloatFormat, Imprecise, to_fraction
from exactprob.numbers.enclosure import Enclosure, ends, least_size
from exactprob.sparse.values import Amounts, ValueTable

_ZERO = fmpq(0)
_SHORT_TABLE = 1_000


class Interval(NamedTuple):
    """`terms` is at most the sum of the sizes of the terms that were added to make the value."""

    enclosure: Enclosure
    terms: fmpq = _ZERO

    @property
    def size(self) -> fmpq:
        return max(least_size(self.enclosure), self.terms)

    def is_narrow(self, scale: fmpq) -> bool:
        low, high = ends(self.enclosure)
        return bool((high - low) * scale <= self.size)

    def __add__(self, other: Interval) -> Interval:  # type: ignore[override]
        return Interval(self.enclosure + other.enclosure, self.size + other.size)

    def __sub__(self, other: Interval) -> Interval:
        """A difference, such as a variance, is wanted to its own size."""
        return Interval(self.enclosure - other.enclosure)

    def __mul__(self, other: Interval) -> Interval:  # type: ignore[override]
        return Interval(self.enclosure * other.enclosure, self.size * other.size)

    def __truediv__(self, other: Interval) -> Interval:
        if not least_size(other.enclosure):
            raise Imprecise
        return Interval(self.enclosure / other.enclosure)


class Prior(NamedTuple):
    """What is known of every value beforehand. An end of None is no end."""

    low: fmpq | None
    high: fmpq | None

    @staticmethod
    def of_totals(amounts: Amounts, is_paid_once: bool) -> Prior:
        """Totals keep the sign that all amounts share, and one amount stays among the amounts."""
        if is_paid_once and len(amounts.table) < _SHORT_TABLE:
            values = [_ZERO, *(cast(fmpq, amounts.table[number]) for number in amounts.used())]
            return Prior(min(values), max(values))
        signs = amounts.table.signs()[list(amounts.used())]
        return Prior(None if (signs < 0).any() else _ZERO, None if (signs > 0).any() else _ZERO)

    @property
    def is_mixed(self) -> bool:
        return (self.low is None or self.low < 0) and (self.high is None or self.high > 0)

    def clip(self, low: fmpq, high: fmpq) -> tuple[fmpq, fmpq]:
        return (
            low if self.low is None else max(low, self.low),
            high if self.high is None else min(high, self.high),
        )


def sizes(amounts: Amounts) -> Amounts:
    table = amounts.table
    listed = (abs(cast(fmpq, value)) for value in table.listed)
    return Amounts(amounts.numbers, ValueTable(listed, abs(table.nums), table.dens))


class Intervals(Arithmetic[Interval]):
    """Use it with the precision in use. It raises Imprecise where that cannot prove anything."""

    def __init__(self, precision: FloatFormat, digits: int) -> None:
        self.precision, self.digits = precision, digits
        self.scale = fmpq(10) ** digits

    def between(self, low: fmpq, high: fmpq, terms: fmpq = _ZERO) -> Interval:
        return Interval(Enclosure(low, high, self.digits), terms)

    def number(self, value: Scalar) -> Interval:
        return self.between(cast(fmpq, value), cast(fmpq, value))

    def solve(self, system: LinearSystem, wanted: Ints) -> list[Interval]:
        graph, paying = system.matrix.graph, system.constants.signs() != 0
        is_paid_once = system.stochastic and not (paying & ~graph.is_empty).any()
        known = Prior.of_totals(system.constants, is_paid_once)
        proved = bounds.enclose(system, self.precision)
        found = [self.between(*known.clip(*proved.of(i))) for i in wanted.tolist()]
        if not all(interval.size for interval in found):
            for at in where(~graph.reaches(paying)[wanted]).tolist():
                found[at] = self.number(_ZERO)
        if known.is_mixed and not all(interval.is_narrow(self.scale) for interval in found):
            terms = self.solve(system._replace(constants=sizes(system.constants)), wanted)
            found = [x._replace(terms=t.size) for x, t in zip(found, terms, strict=True)]
        return found

    def flow(self, flow: Flow) -> list[Interval]:
        known = Prior.of_totals(flow.matrix.values.followed_by(flow.start), False)
        chances = sizes(flow.matrix.values).table
        positive = flow._replace(
            matrix=flow.matrix._replace(table=chances), start=sizes(flow.start)
        )
        digits = self.precision.digits or (32 if self.precision.doubled else 16)
        bits = 4 * digits + 2 * flow.steps.bit_length() + 32
        products = limits.size(flow.steps) * (len(flow.matrix.chances) + 1)
        by_steps = costs.float_seconds(products, self.precision.digits)
        by_powers = costs.fixed_powering_seconds(flow.steps, flow.matrix.size, bits)
        if not flow.trail and by_powers < by_steps:
            limits.require("work", by_powers, flow.job)
            limits.require("memory", costs.powering_megabytes(flow.matrix.size, bits), flow.job)
            pairs = powers.balls(flow, bits)
            terms = [low for low, _ in (pairs if known.low == 0 else powers.balls(positive, bits))]
        else:
            limits.require("work", by_steps, flow.job)
            compiling.expect(products / 50)
            pairs, terms = self._stepped(flow, flow if known.low == 0 else positive)
        return [
            self.between(*known.clip(*pair), max(size, _ZERO))
            for pair, size in zip(pairs, terms, strict=True)
        ]

    def _stepped(self, flow: Flow, positive: Flow) -> tuple[list[tuple[fmpq, fmpq]], list[fmpq]]:
        """An entry is a sum over paths, and each path's product goes through n roundings at most.

        With n units below 1/8, the error is within 2n units of the computed sum of the products'
        sizes (Higham, 3.1). An underflow loses `tiny`, times a value and a gain of `reach` each.
        """
        precision = self.precision
        if precision.doubled:
            raise Imprecise
        table, start = precision.table(positive.matrix.table), precision.amounts(positive.start)
        totals, roundings = stepping.fixed(positive, table, start)
        values = totals
        if flow is not positive:
            signed = precision.table(flow.matrix.table), precision.amounts(flow.start)
            values, _ = stepping.fixed(flow, *signed)
        share = 2 * roundings * to_fraction(precision.unit)
        if share > fmpq(1, 4):
            raise Imprecise
        largest = (1 + to_fraction(np.max(part, initial=0)) for part in (table, start))
        reach = (1 + flow.steps) * next(largest) * next(largest) * flow.matrix.size
        operations = 4 * (1 + flow.steps) * (1 + len(flow.matrix.chances))
        lost = fmpq(1, 10**300) * operations * reach**2
        pairs, terms = [], []
        for value, total in zip(map(to_fraction, values), map(to_fraction, totals), strict=True):
            # A decimal's exponent has room for any flow that can be stepped through.
            error = share * total + (lost if precision.digits is None else 0)
            pairs.append((value - error, value + error))
            terms.append(total - error)
        return pairs, terms
