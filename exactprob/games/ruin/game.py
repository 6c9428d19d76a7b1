"""The rules of ruin with unequal stakes."""

from __future__ import annotations

import math
from functools import cached_property
from typing import TYPE_CHECKING, TypeAlias

from flint import fmpq

from exactprob import limits
from exactprob.algebra.elements import Element
from exactprob.algebra.rings import Scalar, ring_of
from exactprob.costs import games as costs
from exactprob.errors import InputError
from exactprob.formulas.conditions import where
from exactprob.formulas.piecewise import Piecewise
from exactprob.formulas.reading import Quantity, read_chance_or_formula
from exactprob.games.result import Cases, Growth, Result, evaluate, number
from exactprob.games.ruin import cycle, recurrence, series
from exactprob.games.ruin.band import Band
from exactprob.games.ruin.purses import read_purse
from exactprob.numbers.enclosure import Enclosure
from exactprob.numbers.exact import Exact
from exactprob.numbers.reading import read_whole
from exactprob.output.charts import Chart, Series, spread
from exactprob.questions.formula import Answer, publish

if TYPE_CHECKING:
    from exactprob.questions.chain import Chain
    from exactprob.questions.equations import Equations

_JOB = "this game of ruin"
# How many terms of the series in `series.py` each quantity needs.
CHANCE, MEAN, VARIANCE = 1, 2, 3
_A_WINS, _B_WINS = "A wins", "B wins"

# Only an endless purse gives an enclosure.
Figure: TypeAlias = Answer | Enclosure


def ruin(a: object, b: object, c: object, d: object, p: object) -> Ruin:
    """A holds a and B holds b. On heads, with chance p, A pays B c; on tails B pays A d.

    The first player who owes a payment and cannot make it loses. A purse may be math.inf, or with
    stakes of 1 a symbol such as "a".
    """
    stakes = {"c": read_whole(c, "c"), "d": read_whole(d, "d")}
    has_unit_stakes = set(stakes.values()) == {1}
    purses = {"a": read_purse(a, "a", has_unit_stakes), "b": read_purse(b, "b", has_unit_stakes)}
    arguments = {**purses, **stakes, "p": read_chance_or_formula(p, "p")}
    if any(isinstance(purse, Piecewise) for purse in purses.values()):
        from exactprob.games.ruin.closed_form import ClosedFormRuin

        return ClosedFormRuin(**arguments)
    if math.inf in purses.values():
        from exactprob.games.ruin.unbounded import UnboundedRuin

        return UnboundedRuin(**arguments)
    return Ruin(**arguments)


class Ruin(Result):
    _name, _label = "ruin", "chance that A wins"
    _shown = ("a_wins", "b_wins", "endless", "mean_duration")
    _a: int
    _b: int
    _c: int
    _d: int
    _p: Quantity

    @cached_property
    def a_wins(self) -> Figure:
        return self._quantity(CHANCE)

    @cached_property
    def b_wins(self) -> Figure:
        return 1 - self.endless - self.a_wins

    @cached_property
    def endless(self) -> Figure:
        """The chance that nobody ever loses, which takes a stake of 0."""

        def rule(p: Scalar) -> Cases:
            a_pays = p if self._c else fmpq(0)
            b_pays = 1 - p if self._d else fmpq(0)
            moving = a_pays + b_pays
            return [(where(moving, "="), [fmpq(1)]), (where(moving, "!="), [fmpq(0)])]

        return evaluate([self._p], rule)[0]

    @cached_property
    def mean_duration(self) -> Figure:
        """The mean number of tosses, the last one included."""
        return self._quantity(MEAN)

    @cached_property
    def duration_variance(self) -> Figure:
        return self._quantity(VARIANCE)

    @cached_property
    def floor_percent(self) -> int:
        """floor(100 * a_wins), which is what the judges ask for."""
        chance = self.a_wins
        if isinstance(chance, Enclosure):
            if math.floor(100 * chance.low) != math.floor(100 * chance.high):
                raise chance.too_wide("its whole percent")
            chance = chance.low
        if not isinstance(chance, Exact):
            raise InputError("floor_percent needs a number for p and each purse, not a formula")
        return int(100 * chance.numerator // chance.denominator)

    def chain(self) -> Chain:
        """The game as a Chain. A state is A's money, or at the end "A wins" or "B wins"."""
        from exactprob.questions.chain import Chain

        return Chain(self._a, self._step)

    @cached_property
    def _coin(self) -> tuple[object, object]:
        heads = publish(self._p)
        return heads, 1 - heads

    def _step(self, money: int | str) -> list[tuple[object, int | str]]:
        if isinstance(money, str):
            return []
        less, more = money - self._c, money + self._d
        after = less if less >= 0 else _B_WINS, more if more <= self._a + self._b else _A_WINS
        return [(p, state) for p, state in zip(self._coin, after, strict=True) if p != 0]

    def _equations(self, of_duration: bool) -> Equations:
        """The states are counted first, so that a huge game is refused without being explored."""
        from exactprob.questions.equations import require_short

        waiting: list[int | str] = [self._a]
        seen = set(waiting)
        while waiting:
            new = {state for _, state in self._step(waiting.pop())} - seen
            seen |= new
            waiting += new
            require_short(len(seen))
        return self.chain().equations(None if of_duration else lambda state: state == _A_WINS)

    def _quantity(self, order: int) -> Figure:
        def rule(p: Scalar) -> Cases:
            a_pays, b_pays = bool(self._c and p), bool(self._d and 1 - p)
            if a_pays and b_pays:
                yield (), [_two_sided(self._a, self._b, self._c, self._d, p, order)]
            elif a_pays or b_pays:
                count, chance = (self._a // self._c, p) if a_pays else (self._b // self._d, 1 - p)
                yield from one_sided(count, chance, fmpq(int(b_pays)), order)
            else:
                yield (), [fmpq(0) if order == CHANCE else math.inf]

        return evaluate([self._p], rule)[0]

    def _growth(self) -> Growth:
        """The denominator divides the system's determinant, of degree `states` at most.

        Where |p| = 1 a row's entries have sizes that sum to 1 + |p| + |1 - p| <= 4, so the
        determinant is at most 4^states there, and so is its Mahler measure.
        """
        unit = math.gcd(self._c, self._d) or 1
        states = self._a // unit + self._b // unit + 1
        return Growth(degree=states, measure_bits=2 * states)

    def _chart(self) -> Chart:
        total = self._a + self._b
        points = [
            (x, number(self._with(a=x, b=total - x).a_wins))
            for x in sorted({self._a, *spread(total, costs.ruin_plotted_points(total))})
        ]
        curves = [
            Series(self._label, points, "dotted line" if total <= 60 else "line"),
            Series("this game", [(self._a, number(self.a_wins))], "points"),
        ]
        money = f"A's starting money, out of {total:,}"
        return Chart(self._call(), money, self._label, curves, whole_x=True)


def one_sided(count: int, chance: Scalar, payoff: fmpq, order: int) -> Cases:
    """Only one player pays, and can do so `count` times, so the game waits for one toss more."""
    mean = (count + 1) / chance
    values = {CHANCE: payoff, MEAN: mean, VARIANCE: mean * (1 - chance) / chance}
    yield where(chance, "!="), [values[order]]
    yield where(chance, "="), [fmpq(0) if order == CHANCE else math.inf]


def _two_sided(a: int, b: int, c: int, d: int, p: Scalar, order: int) -> Scalar:
    """A's chance, or the mean or the variance of the duration, when both players may pay."""
    ring, unit = ring_of([p]), math.gcd(c, d)
    heads, total = ring.split(p)
    if order == CHANCE:
        discounted, below = total, 0
    else:
        discounted, below = series.power_series([total, total, ring.zero][:order]), 1
    size, start = a // unit + b // unit + 1, a // unit
    band = Band(
        ring, size, start, c // unit, d // unit, heads, total - heads, discounted, below, 1, order
    )
    states = cycle.path_length(band) if size < band.period else size
    bits = ring.require_power(_JOB, [heads, band.tails, total], limits.size(states) * order)
    if size < band.period:
        num, den = cycle.solve_path(band, states)
    else:
        num, den = _solve_cheaply(band, bits)
    n, m = ([series.term(part, i) for i in range(order)] for part in (num, den))
    if order == CHANCE:
        return ring.quotient(n[0], m[0])
    # The game surely ends, so n[0] = m[0], and the quotient is 1 - mean e + triangular e^2.
    mean = ring.quotient(m[1] - n[1], m[0])
    if order == MEAN:
        return mean
    above, under = ring.split(mean)
    triangular = ring.quotient((n[2] - m[2]) * under + above * m[1], m[0] * under)
    return 2 * triangular - mean - mean**2


def _solve_cheaply(band: Band, bits: float) -> tuple[Element, Element]:
    symbols, stake = len(band.ring.symbols), min(band.up, band.down)
    by_cycle = costs.ruin_by_cycle_seconds(band.size, band.period, symbols, bits)
    by_recurrence = costs.ruin_by_recurrence_seconds(stake, band.period, symbols, bits)
    limits.require("work", min(by_cycle, by_recurrence) * band.order, _JOB)
    limits.require("memory", costs.ruin_megabytes(band.size, band.period, bits), _JOB)
    return cycle.solve(band) if by_cycle <= by_recurrence else recurrence.solve(band)
