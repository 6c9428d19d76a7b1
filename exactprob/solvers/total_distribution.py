"""The distribution of a DTMC's total reward.

The chances come from a larger chain, whose states carry the sum so far. It is finite, as a sum that
can no longer come back within the bound asked about ends the game at once.
"""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Callable, Iterable
from fractions import Fraction
from typing import TypeAlias, cast

import numpy as np
from flint import fmpq

from exactprob.algebra.elements import integer
from exactprob.algebra.rings import INTEGERS
from exactprob.errors import InputError, UndefinedError
from exactprob.explore.rules import Rules
from exactprob.explore.source import Explorer
from exactprob.formulas.piecewise import Piecewise, Symbolic
from exactprob.kernels.arrays import flagged
from exactprob.model.model import Model
from exactprob.model.reachability import least_totals
from exactprob.numbers.exact import from_flint
from exactprob.numbers.reading import exact
from exactprob.solvers import modes
from exactprob.solvers.dtmc import steady_state, totals
from exactprob.solvers.dtmc.dtmc import Dtmc
from exactprob.solvers.modes import Exactly, Found, Mode
from exactprob.solvers.objective import Transient
from exactprob.solvers.parametric import regions
from exactprob.sparse.values import Amounts

Amount: TypeAlias = int | Fraction
# A value, its chance, and the chance of at most that value.
Row: TypeAlias = tuple[Amount, Found, Found]
_BEYOND = "beyond"


class Totals:
    """It counts the rewards in whole ticks, times a side that leaves the total with a least value.

    A state that `_ends` is final, or in a closed class that earns nothing. `is_bounded` says
    whether the finite totals have a greatest too. `quantile` and `most` need exact numbers.
    """

    def __init__(self, model: Model, rewards: Amounts, mode: Mode) -> None:
        self._model, self._mode = model, mode
        self._widest: tuple[float, dict[object, Found]] = (-math.inf, {})
        values = {number: rewards.table.entry(number) for number in rewards.used()}
        if not all(isinstance(value, fmpq) for value in values.values()):
            raise InputError("a total with a symbol in its payoff or reward has moments only")
        nums, scale = INTEGERS.common(cast(fmpq, value) for value in values.values())
        whole = dict(zip(values, (int(integer(num)) for num in nums), strict=True))
        ticks = [whole[number] for number in rewards.numbers.tolist()]
        sccs = model.matrix.graph.sccs
        earns = flagged(model.size, sccs.labels[rewards.signs() != 0])[sccs.labels]
        is_closed = sccs.closed[sccs.labels]
        graph = model.matrix.emptied(is_closed & ~earns).graph
        least = {side: least_totals(graph, [side * tick for tick in ticks]) for side in (1, -1)}
        drifts = {tick > 0 for tick, flag in zip(ticks, is_closed, strict=True) if flag and tick}
        for side, found in least.items():
            if found is not None and drifts <= {side > 0}:
                self._side, self._least, self.is_bounded = side, found, least[-side] is not None
                self._ticks, self._scale = [side * tick for tick in ticks], int(integer(scale))
                self._ends, self._lowest = graph.is_empty.tolist(), found[int(model.initial[0])]
                return
        raise UndefinedError(
            "this total has loops that gain and loops that lose, so its values are without bound "
            "both ways; it has moments only"
        )

    @property
    def is_whole(self) -> bool:
        return self._scale == 1

    @property
    def may_be_negative(self) -> bool:
        return self._lowest < 0 if self._side > 0 else any(self._ticks)

    @property
    def highest(self) -> Amount:
        """For bounded totals: none that is finite is greater."""
        return Fraction(self._greatest(), self._scale)

    def chance(self, value: Amount, is_cumulative: bool) -> Found:
        ticks = value * self._scale * self._side
        spread = self._spread(math.floor(ticks)).items()
        if not is_cumulative:
            return self._sum(c for total, c in spread if total == ticks)
        if self._side > 0:
            return self._sum(c for t, c in spread if isinstance(t, int) and t <= ticks)
        return self._sum(c for t, c in spread if not isinstance(t, int) or t >= ticks)

    def rows(self, last: Amount) -> list[Row]:
        if self._side > 0:
            return self._between(math.floor(last * self._scale))
        if not self.is_bounded:
            raise InputError("this total has no least value to start a table from; use pmf and cdf")
        return [row for row in self._between(self._greatest()) if row[0] <= last]

    def quantile(self, share: Fraction) -> Amount | float:
        infinite = self._infinite
        if self._side < 0:
            if (share <= infinite and infinite) or (not share and not self.is_bounded):
                return -math.inf
            rows = self._covering(lambda beyond: beyond < share or not beyond)
        else:
            is_never_met = share == 1 - infinite and not self.is_bounded
            if share > 1 - infinite or infinite == 1 or is_never_met:
                return math.inf
            rows = self._covering(lambda beyond: 1 - beyond >= share)
        return next(value for value, _, cdf in rows if cast(Fraction, cdf) >= share)

    def most(self, share: Fraction) -> list[Row]:
        """The rows of at least this share of the finite totals."""
        return self._covering(lambda beyond: 1 - beyond >= share * (1 - self._infinite))

    def _spread(self, bound: int) -> dict[object, Found]:
        """The chance of each total in ticks up to the bound at least, and of lying beyond."""
        known_up_to, known = self._widest
        if known_up_to >= bound:
            return known
        matrix, ticks, least, ends = self._model.matrix, self._ticks, self._least, self._ends
        indptr, indices = matrix.graph.indptr.data, matrix.graph.indices.data
        numbers = matrix.chances.data

        @functools.cache
        def given(number: int) -> object:
            value = matrix.table.entry(number)
            return (
                Symbolic(value) if isinstance(value, Piecewise) else from_flint(cast(fmpq, value))
            )

        def state(node: int, earned: int) -> object:
            if earned + least[node] > bound:
                return _BEYOND
            return earned + ticks[node] if ends[node] else (node, earned)

        def step(here: object) -> list[tuple[object, object]]:
            if not isinstance(here, tuple):
                return []
            node, earned = here[0], here[1] + ticks[here[0]]
            edges = range(indptr[node], indptr[node + 1])
            return [(given(numbers[edge]), state(indices[edge], earned)) for edge in edges]

        explorer = Explorer(lambda: Rules(step, False, symbols=self._model.symbols))
        sums = explorer.explore([state(int(self._model.initial[0]), 0)], (), None).model
        chances = regions.evaluate(
            sums, Transient(None), self._mode, lambda dtmc, _: steady_state.outcomes(dtmc, None)
        )
        assert isinstance(chances, dict)
        found: dict[object, Found] = {sums.state(i): chance for (_, i), chance in chances.items()}
        self._widest = bound, found
        return found

    def _add(self, first: Found, second: Found) -> Found:
        return modes.add(self._mode, first, second)

    def _sum(self, chances: Iterable[Found]) -> Found:
        return functools.reduce(self._add, list(chances) or [modes.constant(self._mode, 0)])

    def _between(self, bound: int) -> list[Row]:
        """The rows of the totals that are at most so many ticks, by ascending value."""
        spread, is_negated = self._spread(bound), self._side < 0
        ticks = sorted((t for t in spread if isinstance(t, int) and t <= bound), reverse=is_negated)
        listed = set(ticks)
        below = [c for t, c in spread.items() if t not in listed and is_negated]
        sums = list(itertools.accumulate([*below, *(spread[t] for t in ticks)], self._add))
        values = (exact(Fraction(self._side * t, self._scale)) for t in ticks)
        return [
            (int(value) if value.denominator == 1 else value, spread[t], cdf)
            for t, value, cdf in zip(ticks, values, sums[len(below) :], strict=True)
        ]

    def _greatest(self) -> int:
        """More ticks than any finite total has, if they are bounded: no loop adds to one."""
        return sum(map(abs, self._ticks))

    def _covering(self, is_enough: Callable[[Fraction], bool]) -> list[Row]:
        """Ever more rows, until the chance of lying beyond them is small enough or cannot fall."""
        width = math.gcd(*self._ticks) or 1
        while self._lowest < math.inf:
            bound = int(self._lowest) + width
            rows = self._between(bound)
            beyond = 1 - sum(cast(Fraction, chance) for _, chance, _ in rows)
            if is_enough(Fraction(beyond)) or (self.is_bounded and bound >= self._greatest()):
                return rows
            width *= 2
        return []

    @functools.cached_property
    def _infinite(self) -> Fraction:
        """The chance that the total is infinite."""
        dtmc = Dtmc(self._model, Exactly(), INTEGERS)
        doomed = (np.array(self._least, object) == math.inf) & dtmc.is_closed
        return cast(Fraction, totals.collected(dtmc, Amounts.one_where(doomed))[0])
