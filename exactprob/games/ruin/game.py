"""The rules of ruin with unequal stakes."""

from __future__ import annotations

import math
from functools import cached_property

from flint import fmpq

from exactprob import limits
from exactprob.algebra.rings import Scalar, ring_of
from exactprob.errors import InputError
from exactprob.formulas.conditions import where
from exactprob.formulas.piecewise import Value
from exactprob.formulas.reading import Quantity, read_chance
from exactprob.games.result import Cases, Result, evaluate
from exactprob.games.ruin import cycle, recurrence, series
from exactprob.games.ruin.band import Band
from exactprob.numbers.reading import read_whole
from exactprob.output.charts import Chart, Series, spread
from exactprob.questions.formula import Answer, Formula

_JOB = "this game of ruin"
# How many terms of the series in `series.py` each quantity needs.
_CHANCE, _MEAN, _VARIANCE = 1, 2, 3


def ruin(a: object, b: object, c: object, d: object, p: object) -> Ruin:
    """A holds a and B holds b. On heads, with chance p, A pays B c; on tails B pays A d.

    The first player who owes a payment and cannot make it loses.
    """
    amounts = {
        name: read_whole(value, name) for name, value in zip("abcd", (a, b, c, d), strict=True)
    }
    return Ruin(**amounts, p=read_chance(p, "p"))


class Ruin(Result):
    _name, _label = "ruin", "chance that A wins"
    _shown = ("a_wins", "b_wins", "endless", "mean_duration")
    _a: int
    _b: int
    _c: int
    _d: int
    _p: Quantity

    @cached_property
    def a_wins(self) -> Answer:
        return self._quantity(_CHANCE)

    @cached_property
    def b_wins(self) -> Answer:
        return 1 - self.endless - self.a_wins

    @cached_property
    def endless(self) -> Answer:
        """The chance that nobody ever loses, which takes a stake of 0."""

        def rule(p: Scalar) -> Cases:
            moving = p * min(self._c, 1) + (1 - p) * min(self._d, 1)
            return [(where(moving, "="), [fmpq(1)]), (where(moving, "!="), [fmpq(0)])]

        return evaluate([self._p], rule)[0]

    @cached_property
    def mean_duration(self) -> Answer:
        """The mean number of tosses, the last one included."""
        return self._quantity(_MEAN)

    @cached_property
    def duration_variance(self) -> Answer:
        return self._quantity(_VARIANCE)

    @cached_property
    def floor_percent(self) -> int:
        """floor(100 * a_wins), which is what the judges ask for."""
        if isinstance(self.a_wins, Formula):
            raise InputError("floor_percent needs a number for p, not a formula")
        return int(100 * self.a_wins.numerator // self.a_wins.denominator)

    def _quantity(self, order: int) -> Answer:
        def rule(p: Scalar) -> Cases:
            a_pays, b_pays = bool(self._c and p), bool(self._d and 1 - p)
            never: Value = fmpq(0) if order == _CHANCE else math.inf
            if a_pays and b_pays:
                yield (), [_two_sided(self._a, self._b, self._c, self._d, p, order)]
            elif a_pays or b_pays:
                # Only one player pays, so the game waits for so many tosses of one kind.
                count, chance = (self._a // self._c, p) if a_pays else (self._b // self._d, 1 - p)
                mean = (count + 1) / chance
                value = [fmpq(int(b_pays)), mean, mean * (1 - chance) / chance][order - 1]
                yield where(chance, "!="), [value]
                yield where(chance, "="), [never]
            else:
                yield (), [never]

        return evaluate([self._p], rule)[0]

    def _chart(self) -> Chart:
        total = self._a + self._b
        points = [
            (x, Ruin(**self._arguments | {"a": x, "b": total - x}).a_wins)
            for x in sorted({self._a, *spread(total, 201 if total <= 20_000 else 41)})
        ]
        curves = [
            Series(self._label, points, "dotted line" if total <= 60 else "line"),
            Series("this game", [(self._a, self.a_wins)], "points"),
        ]
        money = f"A's starting money, out of {total:,}"
        return Chart(self._call(), money, self._label, curves, whole_x=True)


def _two_sided(a: int, b: int, c: int, d: int, p: Scalar, order: int) -> Scalar:
    """A's chance, or the mean or the variance of the duration, when both players may pay."""
    ring, unit = ring_of([p]), math.gcd(c, d)
    heads, total = ring.split(p)
    discounted = series.Series([total, total, ring.zero][:order]) if order > _CHANCE else total
    size, start, below = a // unit + b // unit + 1, a // unit, int(order > _CHANCE)
    band = Band(
        ring, size, start, c // unit, d // unit, heads, total - heads, discounted, below, 1, order
    )
    states = cycle.path_length(band) if size < band.period else size
    bits = ring.require_power(_JOB, [heads, band.tails, total], limits.size(states) * order)
    if size < band.period:
        top, bottom = cycle.solve_path(band, states)
    else:
        methods = [
            (cycle.seconds(band, bits), cycle.solve),
            (recurrence.seconds(band, bits), recurrence.solve),
        ]
        seconds, solve = min(methods, key=lambda method: method[0])
        limits.require("work", seconds * order, _JOB)
        limits.require("memory", min(band.period, size / band.period + 1) * bits / 2e6, _JOB)
        top, bottom = solve(band)
    n, m = ([series.term(part, i) for i in range(order)] for part in (top, bottom))
    if order == _CHANCE:
        return ring.quotient(n[0], m[0])
    # The game surely ends, so n[0] = m[0], and the quotient is 1 - mean e + triangular e^2.
    mean = ring.quotient(m[1] - n[1], m[0])
    if order == _MEAN:
        return mean
    above, under = ring.split(mean)
    triangular = ring.quotient((n[2] - m[2]) * under + above * m[1], m[0] * under)
    return 2 * triangular - mean - mean**2
