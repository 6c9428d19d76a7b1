"""The distribution of a payoff and rewards added up.

The chances come from a larger chain, whose states carry the sum so far. It is finite, as a sum that
can no longer come back within the bound asked about ends the game at once.
"""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import NamedTuple, cast

import numpy as np
from flint import fmpq

from exactprob.algebra.elements import integer
from exactprob.algebra.rings import INTEGERS
from exactprob.errors import InputError, UndefinedError
from exactprob.explore.rules import Rules
from exactprob.explore.source import Function, Submodel
from exactprob.formulas.piecewise import Piecewise, Symbolic
from exactprob.kernels.arrays import flagged
from exactprob.numbers.exact import from_flint
from exactprob.numbers.reading import exact
from exactprob.questions.distribution import Amount, Distribution, Line, require_numbers
from exactprob.questions.game import AnyAnswer, from_source
from exactprob.questions.walking import Walking, visit_amounts
from exactprob.solvers.dtmc import steady_state
from exactprob.solvers.dtmc.extremes import least_totals
from exactprob.solvers.dtmc.totals import chance
from exactprob.solvers.modes import Exactly, Modulo
from exactprob.sparse.values import Amounts

_BEYOND = "beyond"
_PLOTTED = Fraction(99, 100)


class _Tally(NamedTuple):
    """The amounts in whole ticks, times a `side` that leaves the total with a least value.

    A state that `ends` is final, or in a closed class that earns nothing. `is_bounded` says
    whether the finite totals have a greatest too.
    """

    submodel: Submodel
    ticks: list[int]
    scale: int
    side: int
    ends: list[bool]
    least: list[float]
    is_bounded: bool

    @property
    def lowest(self) -> float:
        return self.least[int(self.submodel.starts[0])]

    def value(self, ticks: int) -> Amount:
        value = exact(Fraction(self.side * ticks, self.scale))
        return int(value) if value.denominator == 1 else value


class Total(Distribution):
    _name = "total"

    def __init__(self, chain: Walking, payoff: Function | None, reward: Function | None) -> None:
        super().__init__(chain)
        self._payoff, self._reward = payoff, reward
        self._widest: tuple[float, dict[object, AnyAnswer]] = (-math.inf, {})

    def __setstate__(self, state: dict[str, object]) -> None:
        vars(self).update(state, _widest=(-math.inf, {}))
        vars(self).pop("_tally", None)

    def _exactly(self) -> Total:
        if isinstance(self._chain._mode, Exactly):
            return self
        return Total(self._chain._view(_mode=Exactly()), self._payoff, self._reward)

    def _amounts(self, submodel: Submodel) -> Amounts:
        return visit_amounts(submodel, self._payoff, self._reward, submodel.model.is_final)[0]

    @functools.cached_property
    def _tally(self) -> _Tally:
        submodel = self._chain._explore()
        amounts, matrix = self._amounts(submodel), submodel.model.matrix
        values = {number: amounts.table.entry(number) for number in amounts.used()}
        if not all(isinstance(value, fmpq) for value in values.values()):
            raise InputError("a total with a symbol in its payoff or reward has moments only")
        nums, scale = INTEGERS.common(cast(fmpq, value) for value in values.values())
        whole = dict(zip(values, (int(integer(num)) for num in nums), strict=True))
        ticks = [whole[number] for number in amounts.numbers.tolist()]
        sccs = matrix.graph.sccs
        earns = flagged(matrix.size, sccs.labels[amounts.signs() != 0])[sccs.labels]
        is_closed = sccs.closed[sccs.labels]
        graph = matrix.emptied(is_closed & ~earns).graph
        least = {side: least_totals(graph, [side * tick for tick in ticks]) for side in (1, -1)}
        drifts = {tick > 0 for tick, flag in zip(ticks, is_closed, strict=True) if flag and tick}
        for side, found in least.items():
            if found is not None and drifts <= {side > 0}:
                sided, is_bounded = [side * tick for tick in ticks], least[-side] is not None
                ends = graph.is_empty.tolist()
                return _Tally(submodel, sided, int(integer(scale)), side, ends, found, is_bounded)
        raise UndefinedError(
            "this total has loops that gain and loops that lose, so its values are without bound "
            "both ways; it has moments only"
        )

    def _require_whole(self, is_signed: bool) -> None:
        self._chain._explore_for_series()
        tally = self._tally
        if tally.scale != 1:
            raise InputError(
                "a generating function or a formula in n needs whole payoffs and rewards"
            )
        may_be_negative = tally.lowest < 0 if tally.side > 0 else any(tally.ticks)
        if may_be_negative and not is_signed:
            raise InputError("a formula in n needs a total that is never negative")

    def _spread(self, bound: int) -> dict[object, AnyAnswer]:
        """The chance of each total in ticks up to the bound at least, and of lying beyond."""
        known_up_to, known = self._widest
        if known_up_to >= bound:
            return known
        tally = self._tally
        matrix, start = tally.submodel.model.matrix, int(tally.submodel.starts[0])
        first, targets, numbers = (
            matrix.graph.indptr.data,
            matrix.graph.indices.data,
            matrix.chances.data,
        )

        @functools.cache
        def given(number: int) -> object:
            value = matrix.table.entry(number)
            return (
                Symbolic(value) if isinstance(value, Piecewise) else from_flint(cast(fmpq, value))
            )

        def state(node: int, earned: int) -> object:
            if earned + tally.least[node] > bound:
                return _BEYOND
            return earned + tally.ticks[node] if tally.ends[node] else (node, earned)

        def step(here: object) -> list[tuple[object, object]]:
            if not isinstance(here, tuple):
                return []
            node, earned = here[0], here[1] + tally.ticks[here[0]]
            edges = range(first[node], first[node + 1])
            return [(given(numbers[edge]), state(targets[edge], earned)) for edge in edges]

        make = functools.partial(Rules, step, False, symbols=tally.submodel.symbols)
        sums = from_source(Walking, make, state(start, 0), self._chain._mode)
        found = cast(
            dict[object, AnyAnswer], sums._by_state(sums._explore(), steady_state.outcomes)
        )
        self._widest = bound, found
        return found

    def _sum(self, chances: Sequence[AnyAnswer]) -> AnyAnswer:
        return functools.reduce(self._chain._sum, chances) if chances else self._constant(0)

    def _chance(self, value: Amount, is_cumulative: bool) -> AnyAnswer:
        try:
            return self._summed(value, is_cumulative)
        except UndefinedError:  # Chances that have no residue may add up to one that has.
            if not isinstance(self._chain._mode, Modulo):
                raise
        return self._constant(cast(Fraction, self._exactly()._summed(value, is_cumulative)))

    def _summed(self, value: Amount, is_cumulative: bool) -> AnyAnswer:
        tally = self._tally
        ticks = value * tally.scale * tally.side
        spread = self._spread(math.floor(ticks))
        if not is_cumulative:
            return self._sum([c for total, c in spread.items() if total == ticks])
        if tally.side > 0:
            return self._sum([c for t, c in spread.items() if isinstance(t, int) and t <= ticks])
        return self._sum([c for t, c in spread.items() if not isinstance(t, int) or t >= ticks])

    def _between(self, bound: int) -> list[Line]:
        """The lines of the totals that are at most so many ticks, by ascending value."""
        tally, spread = self._tally, self._spread(bound)
        totals = sorted(
            (t for t in spread if isinstance(t, int) and t <= bound), reverse=tally.side < 0
        )
        listed = set(totals)
        below = [c for t, c in spread.items() if t not in listed and tally.side < 0]
        sums = itertools.accumulate([*below, *(spread[t] for t in totals)], self._chain._sum)
        cumulative = list(sums)[len(below) :]
        return [
            Line(tally.value(t), spread[t], cdf) for t, cdf in zip(totals, cumulative, strict=True)
        ]

    def _lines(self, last: Amount) -> list[Line]:
        try:
            return self._up_to(last)
        except UndefinedError:  # The chance that has no residue may be none of the table's.
            if not isinstance(self._chain._mode, Modulo):
                raise
        return [
            Line(value, self._constant(cast(Fraction, pmf)), self._constant(cast(Fraction, cdf)))
            for value, pmf, cdf in self._exactly()._up_to(last)
        ]

    def _up_to(self, last: Amount) -> list[Line]:
        tally = self._tally
        if tally.side > 0:
            return self._between(math.floor(last * tally.scale))
        if not tally.is_bounded:
            raise InputError("this total has no least value to start a table from; use pmf and cdf")
        return [line for line in self._between(self._greatest()) if line.value <= last]

    def _greatest(self) -> int:
        """More ticks than any finite total has, if they are bounded: no loop adds to one."""
        return sum(map(abs, self._tally.ticks))

    def _covering(self, is_enough: Callable[[Fraction], bool]) -> list[Line]:
        """Ever more lines, until the chance of lying beyond them is small enough or cannot fall."""
        tally = self._tally
        require_numbers(tally.submodel, "a quantile, or a table with no last value,")
        submodel = math.gcd(*tally.ticks) or 1
        while tally.lowest < math.inf:
            bound = int(tally.lowest) + submodel
            lines = self._between(bound)
            beyond = 1 - sum(cast(Fraction, line.pmf) for line in lines)
            if is_enough(Fraction(beyond)) or (tally.is_bounded and bound >= self._greatest()):
                return lines
            submodel *= 2
        return []

    @functools.cached_property
    def _infinite(self) -> Fraction:
        """The chance that the total is infinite."""
        submodel = self._tally.submodel
        require_numbers(submodel, "a quantile, or a table with no last value,")
        doomed = np.array([least == math.inf for least in self._tally.least], np.bool_)
        return cast(
            Fraction,
            self._chain._one(submodel, lambda dtmc, _: chance(dtmc, doomed & dtmc.is_closed)),
        )

    def _quantile(self, share: Fraction) -> Amount | float:
        tally, infinite = self._tally, self._infinite
        if tally.side < 0:
            if (share <= infinite and infinite) or (not share and not tally.is_bounded):
                return -math.inf
            lines = self._covering(lambda beyond: beyond < share or not beyond)
        else:
            if (
                share > 1 - infinite
                or infinite == 1
                or (share == 1 - infinite and not tally.is_bounded)
            ):
                return math.inf
            lines = self._covering(lambda beyond: 1 - beyond >= share)
        return next(line.value for line in lines if cast(Fraction, line.cdf) >= share)

    def _most(self) -> Sequence[Line]:
        infinite = self._infinite
        return self._covering(lambda beyond: 1 - beyond >= _PLOTTED * (1 - infinite))
