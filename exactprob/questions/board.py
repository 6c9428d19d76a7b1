"""An explored game and an objective, laid out as the solver takes them."""

from __future__ import annotations

from functools import cached_property
from typing import NamedTuple

import numpy as np

from exactprob.explore.source import Function, Reach, Test, symbols_in
from exactprob.formulas.reading import Quantity
from exactprob.kernels.arrays import NONE, Flags, Ints, flagged, positions, where
from exactprob.model.model import Model
from exactprob.model.states import State
from exactprob.model.unrolling import Unrolled, unroll
from exactprob.solvers.mdp.problem import Contest
from exactprob.sparse.values import Amounts


class Objective(NamedTuple):
    """`side` is 1 to maximise and -1 to minimise."""

    side: int
    goal: Test | None
    payoff: Function | None
    reward: Function | None
    within: int | None
    discount: Quantity | None = None
    opponent: Test | None = None


class Board:
    """Its nodes are the states; or with a deadline, the states with their rounds left."""

    def __init__(self, reach: Reach, timed: Unrolled | None, contest: Contest) -> None:
        self.reach, self.timed, self.contest = reach, timed, contest
        self.model: Model = reach.model if timed is None else timed.model
        self.symbols = symbols_in(contest.rewards.table.listed, reach.symbols)

    @cached_property
    def _positions(self) -> Ints:
        origins = self.reach.model.origins
        return positions(origins, int(origins.max()) + 1)

    def position(self, state: State) -> int | None:
        """The state's number in the explored game."""
        number = self.reach.source.find(state)
        is_known = number is not None and number < len(self._positions)
        return (
            int(self._positions[number]) if is_known and self._positions[number] != NONE else None
        )

    def rounds_left(self, node: int) -> int | None:
        return None if self.timed is None else self.timed.rounds_left(node)


def lay_out(reach: Reach, objective: Objective) -> Board:
    model, start = reach.model, int(reach.starts[0])
    rewards, timed = _rewards(reach, objective.reward), None
    if objective.within is not None:
        timed = unroll(model, reach.starts[:1], objective.within)
        model, start, rewards = timed.model, 0, rewards.take(timed.options)
    finals = where(model.is_final)
    states = finals if timed is None else timed.states[finals]
    payoffs = _payoffs(reach, objective, flagged(reach.model.size, states))
    rewards = rewards.replaced(model.moves[finals], payoffs.take(states))
    opposed = flagged(reach.model.size)
    if objective.opponent is not None:
        opposed = reach.test(objective.opponent, ~reach.model.is_final)
    if timed is not None:
        opposed = opposed[timed.states] & ~model.is_final
    if objective.discount is not None:
        reach = reach._replace(symbols=symbols_in([objective.discount], reach.symbols))
        model, opposed = model.discounted(objective.discount), np.append(opposed, False)
        rewards = rewards.followed_by(Amounts.zero(1))
    costly = objective.side < 0 and objective.reward is not None
    contest = Contest(model, rewards, opposed, objective.side, costly, start, timed is not None)
    return Board(reach, timed, contest)


def _rewards(reach: Reach, reward: Function | None) -> Amounts:
    model = reach.model
    zero = Amounts.zero(model.matrix.size)
    if reward is None:
        return zero
    options = where(np.logical_not(model.matrix.graph.is_empty))
    states = model.origins[model.choices.owners[options]]
    return zero.replaced(
        options, reach.source.amounts(reward, "reward", states, model.labels[options])
    )


def _payoffs(reach: Reach, objective: Objective, paid: Flags) -> Amounts:
    if objective.goal is not None:
        return Amounts.one_where(reach.goals)
    return reach.amounts(objective.payoff, "payoff", paid)
