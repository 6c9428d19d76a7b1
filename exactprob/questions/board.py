"""An explored game and an objective, laid out as the solver takes them."""

from __future__ import annotations

from functools import cached_property
from typing import NamedTuple

import numpy as np

from exactprob.explore.source import Function, Submodel, Test, symbols_in
from exactprob.formulas.reading import Quantity
from exactprob.kernels.arrays import NONE, Flags, Ints, flagged, positions, where
from exactprob.model.model import Model
from exactprob.model.states import State
from exactprob.model.unrolling import Unrolled, unroll
from exactprob.solvers.mdp.problem import TotalRewardProblem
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

    def __init__(
        self, submodel: Submodel, timed: Unrolled | None, problem: TotalRewardProblem
    ) -> None:
        self.submodel, self.timed, self.problem = submodel, timed, problem
        self.model: Model = submodel.model if timed is None else timed.model
        self.symbols = symbols_in(problem.rewards.table.listed, submodel.symbols)

    @cached_property
    def _positions(self) -> Ints:
        origins = self.submodel.model.origins
        return positions(origins, int(origins.max()) + 1)

    def position(self, state: State) -> int | None:
        """The state's number in the explored game."""
        number = self.submodel.source.find(state)
        is_known = number is not None and number < len(self._positions)
        return (
            int(self._positions[number]) if is_known and self._positions[number] != NONE else None
        )

    def rounds_left(self, node: int) -> int | None:
        return None if self.timed is None else self.timed.rounds_left(node)


def lay_out(submodel: Submodel, objective: Objective) -> Board:
    model, start = submodel.model, int(submodel.starts[0])
    rewards, timed = _rewards(submodel, objective.reward), None
    if objective.within is not None:
        timed = unroll(model, submodel.starts[:1], objective.within)
        model, start, rewards = timed.model, 0, rewards.take(timed.choices)
    finals = where(model.is_final)
    states = finals if timed is None else timed.states[finals]
    payoffs = _payoffs(submodel, objective, flagged(submodel.model.size, states))
    rewards = rewards.replaced(model.moves[finals], payoffs.take(states))
    opposed = flagged(submodel.model.size)
    if objective.opponent is not None:
        opposed = submodel.test(objective.opponent, ~submodel.model.is_final)
    if timed is not None:
        opposed = opposed[timed.states] & ~model.is_final
    if objective.discount is not None:
        submodel = submodel._replace(symbols=symbols_in([objective.discount], submodel.symbols))
        model, opposed = model.discounted(objective.discount), np.append(opposed, False)
        rewards = rewards.followed_by(Amounts.zero(1))
    costly = objective.side < 0 and objective.reward is not None
    problem = TotalRewardProblem(
        model, rewards, opposed, objective.side, costly, start, timed is not None
    )
    return Board(submodel, timed, problem)


def _rewards(submodel: Submodel, reward: Function | None) -> Amounts:
    model = submodel.model
    zero = Amounts.zero(model.matrix.size)
    if reward is None:
        return zero
    choices = where(np.logical_not(model.matrix.graph.is_empty))
    states = model.origins[model.topology.owners[choices]]
    return zero.replaced(
        choices, submodel.source.amounts(reward, "reward", states, model.labels[choices])
    )


def _payoffs(submodel: Submodel, objective: Objective, paid: Flags) -> Amounts:
    if objective.goal is not None:
        return Amounts.one_where(submodel.goals)
    return submodel.amounts(objective.payoff, "payoff", paid)
