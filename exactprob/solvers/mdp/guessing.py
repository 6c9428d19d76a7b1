"""Propose a policy, in floats. Nothing here is trusted."""

from __future__ import annotations

import contextlib

import numpy as np

from exactprob.costs import engine as costs
from exactprob.kernels.arrays import Floats, Ints, Signs
from exactprob.linear import value_iteration
from exactprob.linear.verified import bounds
from exactprob.linear.verified.floats import Imprecise, Precision, approximate
from exactprob.solvers.mdp.game import Arena
from exactprob.solvers.mdp.policy_iteration import Verdict, improve

_MOST_ROUNDS, _SWEEPS_IN_A_ROUND = 60, 10
# A gap counts once it is this many times its rounding error.
_CLEARLY = 8


class Rounded:
    """An arena in floats. Use it with the precision in use."""

    def __init__(self, arena: Arena, precision: Precision) -> None:
        precision.require(
            20 * len(arena.matrix.chances), arena.matrix.size, "finding the best moves"
        )
        self.arena, self.precision = arena, precision
        self.table, self.rewards = (
            precision.table(arena.matrix.table),
            precision.amounts(arena.rewards),
        )

    def evaluate(self, policy: Ints, rewards: Floats) -> Floats:
        matrix = self.arena.follow(policy).matrix
        return approximate(matrix, self.table, rewards[policy], self.precision)

    def gaps(self, values: Floats, rewards: Floats) -> bounds.Gaps:
        return bounds.gaps(self.arena.options, self.table, rewards, values, self.precision)

    def sweep(self, policy: Ints, values: Floats, rewards: Floats, most: int, units: int) -> None:
        arena = self.arena
        value_iteration.sweep(
            arena.options, arena.choices.states.blocks, self.table, rewards, arena.opposed,
            values, policy, most, units * self.precision.unit,
        )  # fmt: skip


def signs_beyond(values: Floats, margins: Floats | int) -> Signs:
    return (values > margins).astype(np.int8) - (values < -margins).astype(np.int8)


def guess(arena: Arena, precision: Precision, known: Ints | None = None) -> Ints:
    """A proper policy: by value iteration unless one is known, and then by policy iteration."""
    game, policy = (
        Rounded(arena, precision),
        arena.first_policy() if known is None else known.copy(),
    )
    is_acyclic = arena.choices.states.is_acyclic
    if known is None or is_acyclic:
        most = costs.opening_sweeps(len(arena.matrix.chances), precision.digits)
        game.sweep(policy, precision.zeros(arena.size), game.rewards, most, 16)
        policy = arena.repaired(policy)
    with contextlib.suppress(Imprecise):
        for _ in range(0 if is_acyclic else _MOST_ROUNDS):
            values, before = game.evaluate(policy, game.rewards), policy.copy()
            if not improve(arena, policy, _verdict(game, policy, values)):
                break
            if not arena.has_opponent:
                game.sweep(policy, values, game.rewards, _SWEEPS_IN_A_ROUND, 16)
            policy = arena.repaired(policy)
            if np.array_equal(policy, before):
                break
    return policy


def _verdict(game: Rounded, policy: Ints, values: Floats) -> Verdict:
    gaps, errors = game.gaps(values, game.rewards)
    # The policy's own gaps would be 0 if the values were right, so they measure the noise.
    noise = abs(gaps[policy])[game.arena.choices.owners]
    signs = signs_beyond(gaps, _CLEARLY * (errors + noise))
    return Verdict(signs, abs(gaps), lambda states: signs_beyond(values[states], 0))
