"""The distribution of a payoff and rewards added up."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import cast

from exactprob import released
from exactprob.errors import InputError, UndefinedError
from exactprob.explore.rewards import as_states, require_finite
from exactprob.explore.source import Function, Submodel
from exactprob.kernels.arrays import counting
from exactprob.model.model import Model
from exactprob.questions.asking import BaseChain
from exactprob.questions.distribution import MOST, Distribution, Line, require_numbers
from exactprob.questions.game import total_reward
from exactprob.questions.views import AnyAnswer, as_answer
from exactprob.solvers.modes import Exactly, Found, Mode, Modulo, converted
from exactprob.solvers.objective import TotalDistribution
from exactprob.solvers.total_distribution import Amount, Totals
from exactprob.sparse.values import Amounts

_Tally = released.Record  # A release stored one with each total that had been asked.


class Total(Distribution):
    _name = "total"

    def __init__(self, chain: BaseChain, payoff: Function | None, reward: Function | None) -> None:
        super().__init__(chain)
        self._payoff, self._reward = payoff, reward

    def __reduce__(self) -> tuple[object, ...]:
        return Total, (self._chain, self._payoff, self._reward)

    def _in_mode(self, mode: Mode) -> Total:
        return Total(self._chain._view(mode), self._payoff, self._reward)

    def _rewards(self, submodel: Submodel) -> Amounts:
        model, stated = submodel.model, submodel.stated_rewards(self._reward, takes_move=False)
        rewards = require_finite(model, stated, counting(model.size))
        return total_reward(submodel, self._payoff, rewards).rewards

    def _counted(self, submodel: Submodel) -> tuple[Model, Amounts]:
        model, rewards = super()._counted(submodel)
        earned = submodel.transition_rewards
        return (model, rewards) if earned is None else as_states(model, rewards, earned)

    @functools.cached_property
    def _totals(self) -> Totals:
        model, rewards = self._counted(self._chain._explore())
        return self._chain._solve(model, TotalDistribution(rewards))

    def _require_whole(self, is_signed: bool) -> None:
        self._chain._explore_for_series()
        if not self._totals.is_whole:
            raise InputError(
                "a generating function or a formula in n needs whole payoffs and rewards"
            )
        if self._totals.may_be_negative and not is_signed:
            raise InputError("a formula in n needs a total that is never negative")

    def _ask(self, question: Callable[[Totals], Sequence[Found]]) -> list[AnyAnswer]:
        try:
            return list(map(as_answer, question(self._totals)))
        except UndefinedError:  # Chances that have no residue may add up to one that has.
            if not isinstance(self._chain._mode, Modulo):
                raise
        exact = question(self._in_mode(Exactly())._totals)
        return [as_answer(converted(chance, self._chain._mode)) for chance in exact]

    def _chance(self, value: Amount, is_cumulative: bool) -> AnyAnswer:
        return self._ask(lambda totals: [totals.chance(value, is_cumulative)])[0]

    def _lines(self, last: Amount) -> list[Line]:
        values: list[Amount] = []

        def chances(totals: Totals) -> list[Found]:
            rows = totals.rows(last)
            values[:] = [value for value, _, _ in rows]
            return [chance for _, *pair in rows for chance in pair]

        found = self._ask(chances)
        return list(map(Line, values, found[::2], found[1::2]))

    def _quantile(self, share: Fraction) -> Amount | float:
        require_numbers(self._chain._explore(), "a quantile")
        return self._totals.quantile(share)

    def _most(self) -> Sequence[Line]:
        require_numbers(self._chain._explore(), "a table with no last value")
        return [Line(*cast(Line, row)) for row in self._totals.most(MOST)]
