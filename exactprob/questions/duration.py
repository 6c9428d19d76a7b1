"""The distribution of the number of steps."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Sequence
from fractions import Fraction
from typing import cast

from exactprob import limits
from exactprob.algebra.rings import INTEGERS
from exactprob.errors import UndefinedError
from exactprob.explore.source import Submodel
from exactprob.kernels.arrays import NONE, where
from exactprob.numbers.enclosure import Enclosure
from exactprob.questions.distribution import Amount, Distribution, Line, require_numbers
from exactprob.questions.game import AnyAnswer, as_answer
from exactprob.questions.walking import NO_AMOUNTS, Walking
from exactprob.solvers.dtmc import totals, transient
from exactprob.solvers.dtmc.dtmc import Dtmc
from exactprob.solvers.modes import Enclosed, Exactly, Found
from exactprob.sparse.values import Amounts

# Someone who asks for this many single chances is making a table, which one pass gives.
_ASKED_BEFORE_A_TABLE, _LONGEST_KEPT_TABLE = 3, 2_048
# A quantile this early is found without exploring the whole game, which may be infinite.
_EARLY = 128
_PLOTTED, _MOST_BARS = Fraction(99, 100), 2_000


class Duration(Distribution):
    _name = "number of steps"

    def __init__(self, chain: Walking) -> None:
        super().__init__(chain)
        self._kept: list[Line] = []
        self._asked = 0

    def _exactly(self) -> Duration:
        is_exact = isinstance(self._chain._mode, Exactly)
        return self if is_exact else Duration(self._chain._view(_mode=Exactly()))

    def _amounts(self, submodel: Submodel) -> Amounts:
        return Amounts.one_where(~submodel.model.is_final)

    def _chance(self, value: Amount, is_cumulative: bool) -> AnyAnswer:
        steps = math.floor(value)
        if steps < 0 or (steps != value and not is_cumulative):
            return self._constant(0)
        self._asked += 1
        is_next = steps <= min(2 * len(self._kept) + 2 * self._asked + 32, _LONGEST_KEPT_TABLE)
        if len(self._kept) <= steps and is_next and self._asked > _ASKED_BEFORE_A_TABLE:
            # Looking ahead is safe only where it explores nothing new.
            submodel = self._chain._explore(depth=steps + 1)
            is_whole = self._chain._explore(depth=steps + 2).model.size == submodel.model.size
            # A later chance may have no residue, which is no concern of this one.
            with contextlib.suppress(UndefinedError):
                if is_whole:
                    self._lines(steps + steps // 4 if submodel.symbols else 2 * steps + 4)
        if steps < len(kept := self._kept):
            return kept[steps].cdf if is_cumulative else kept[steps].pmf
        # One step further tells the games that end at the last step from those that go on.
        submodel = self._chain._explore(depth=steps + 1)

        def question(dtmc: Dtmc, _: Amounts) -> Sequence[Found]:
            return transient.ended(dtmc, steps, is_cumulative)

        return cast(AnyAnswer, self._chain._one(submodel, question, True))

    def _lines(self, last: Amount) -> list[Line]:
        steps, kept = math.floor(last), self._kept
        if steps >= len(kept):
            limits.require("memory", limits.size(steps) * 1e-3, "a table this long")

            def question(dtmc: Dtmc, _: Amounts) -> dict[int, Found]:
                return dict(enumerate(transient.endings(dtmc, steps)))

            found = self._chain._ask(
                self._chain._explore(depth=steps + 1), question, True, NO_AMOUNTS
            )
            chances = [as_answer(result) for result in found.values()]
            kept = [Line(n, chances[n], chances[steps + 1 + n]) for n in range(steps + 1)]
            self._kept = kept
        return kept[: max(steps + 1, 0)]

    def _reaches(self, steps: int, share: Fraction) -> bool:
        """Bounds settle it quickly, unless the cdf is very near the share."""
        bounds = Duration(self._chain._view(_mode=Enclosed(12)))._chance(steps, True)
        assert isinstance(bounds, Enclosure)
        chance = cast(Fraction, self._chance(steps, True)) if share in bounds else bounds.low
        return chance >= share and chance > 0

    def _ends_too_seldom(self, share: Fraction) -> bool:
        """The cdf rises to the chance of ending, and gets there only if no loop comes first."""
        submodel = self._chain._explore()
        require_numbers(submodel, "a quantile")
        dtmc, graph = (
            Dtmc(submodel.model, submodel.starts, Exactly(), INTEGERS),
            submodel.model.matrix.graph,
        )
        ending = 1 - cast(Fraction, totals.chance(dtmc, dtmc.is_closed)[0])
        if ending != share or not ending:
            return ending < share or not ending
        may_end = graph.reversed[0].search(where(submodel.model.is_final)).levels != NONE
        return bool((may_end & (graph.sccs.inner[graph.sccs.labels] > 0)).any())

    def _quantile(self, share: Fraction) -> int | float:
        low, high = -1, 1
        while True:
            require_numbers(self._chain._explore(depth=high + 1), "a quantile")
            if self._reaches(high, share):
                break
            if high == _EARLY and self._ends_too_seldom(share):
                return math.inf
            low, high = high, 2 * high
        while high - low > 1:
            middle = (low + high) // 2
            low, high = (low, middle) if self._reaches(middle, share) else (middle, high)
        return high

    def _most(self) -> Sequence[Line]:
        submodel = self._chain._explore()
        require_numbers(submodel, "a table with no last value")
        endless = self._chain._one(submodel, lambda dtmc, _: totals.chance(dtmc, dtmc.is_closed))
        last = self._quantile(_PLOTTED * (1 - cast(Fraction, endless)))
        return self._lines(0 if endless == 1 else int(min(last, _MOST_BARS)))
