"""Propose a policy, in floats. Nothing here is trusted."""

from __future__ import annotations

import contextlib

import numpy as np

from exactprob.costs import engine as costs
from exactprob.kernels.arrays import Floats, Ints, Signs
from exactprob.linear import value_iteration
from exactprob.linear.verified import bounds
from exactprob.linear.verified.floats import FloatFormat, Imprecise, approximate
from exactprob.solvers.mdp.game import StochasticGame
from exactprob.solvers.mdp.policy_iteration import Verdict, improve

MOST_ROUNDS, SWEEPS_IN_A_ROUND = 60, 10
# A residual counts once it is this many times its rounding error.
_CLEARLY = 8


class Rounded:
    """A game in floats. Use it with the precision in use."""

    def __init__(self, game: StochasticGame, precision: FloatFormat) -> None:
        precision.require(20 * len(game.matrix.chances), game.matrix.size, "finding the best moves")
        self.game, self.precision = game, precision
        self.table = precision.table(game.matrix.table)
        self.rewards = precision.amounts(game.rewards)

    def evaluate(self, policy: Ints, rewards: Floats) -> Floats:
        matrix = self.game.follow(policy).matrix
        return approximate(matrix, self.table, rewards[policy], self.precision)

    def residuals(self, values: Floats, rewards: Floats) -> bounds.Residuals:
        return bounds.residuals(self.game.choices, self.table, rewards, values, self.precision)

    def sweep(self, policy: Ints, values: Floats, rewards: Floats, most: int, units: int) -> None:
        game, tolerance = self.game, units * self.precision.unit
        equations = value_iteration.Bellman(game.choices, self.table, rewards, game.opposed)
        value_iteration.sweep(equations, game.topology.states.sccs, values, policy, most, tolerance)


def signs_beyond(values: Floats, margins: Floats | int) -> Signs:
    return (values > margins).astype(np.int8) - (values < -margins).astype(np.int8)


def guess(game: StochasticGame, precision: FloatFormat, known: Ints | None = None) -> Ints:
    """A proper policy: by value iteration unless one is known, and then by policy iteration."""
    rounded = Rounded(game, precision)
    policy = game.first_policy() if known is None else known.copy()
    is_acyclic = game.topology.states.is_acyclic
    if known is None or is_acyclic:
        most = costs.opening_sweeps(len(game.matrix.chances), precision.digits)
        rounded.sweep(policy, precision.zeros(game.size), rounded.rewards, most, 16)
        policy = game.repaired(policy)
    with contextlib.suppress(Imprecise):
        for _ in range(0 if is_acyclic else MOST_ROUNDS):
            values, before = rounded.evaluate(policy, rounded.rewards), policy.copy()
            if not improve(game, policy, judged(rounded, policy, values)):
                break
            if not game.has_opponent:
                rounded.sweep(policy, values, rounded.rewards, SWEEPS_IN_A_ROUND, 16)
            policy = game.repaired(policy)
            if np.array_equal(policy, before):
                break
    return policy


def judged(rounded: Rounded, policy: Ints, values: Floats) -> Verdict:
    residuals, errors = rounded.residuals(values, rounded.rewards)
    # The policy's own residuals would be 0 if the values were right, so they measure the noise.
    noise = abs(residuals[policy])[rounded.game.topology.owners]
    signs = signs_beyond(residuals, _CLEARLY * (errors + noise))
    return Verdict(signs, abs(residuals), lambda states: signs_beyond(values[states], 0))
