"""A game with choices and an objective, as every step of the solver takes it."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from exactprob.kernels.arrays import NONE, Flags, Ints, flagged, ints, joined, offsets, where
from exactprob.linear.system import LinearSystem
from exactprob.linear.value_iteration import Choices
from exactprob.model.topology import Topology
from exactprob.sparse.matrix import Matrix
from exactprob.sparse.values import Amounts


@dataclass(frozen=True, eq=False)
class StochasticGame:
    """The player wants the greatest expected sum of rewards, and the opponent the least.

    An empty choice ends the game, and its reward is the payoff. Play that never ends gets its
    rewards; but if it `must_end`, a loop that breaks even is worth minus infinity, and if it
    `must_go_on`, plus infinity.

    A policy is a choice for each state. It is proper if it earns nothing in any closed class, and
    has none if play must end. Where some policy is not proper, `fallback` is one that is.
    """

    topology: Topology
    matrix: Matrix
    rewards: Amounts
    opposed: Flags
    must_end: bool = False
    must_go_on: bool = False
    fallback: Ints | None = None
    _followed: dict[bytes, LinearSystem] = field(default_factory=dict, init=False, repr=False)

    @property
    def size(self) -> int:
        return self.topology.size

    @cached_property
    def has_opponent(self) -> bool:
        return bool(self.opposed.any())

    @cached_property
    def is_free(self) -> Flags:
        return np.equal(self.rewards.signs(), 0)

    @property
    def choices(self) -> Choices:
        return Choices(self.topology.moves, *self.matrix.csr)

    def first_policy(self) -> Ints:
        return (self.topology.moves[:-1] if self.fallback is None else self.fallback).copy()

    def follow(self, policy: Ints) -> LinearSystem:
        """The equations of a proper policy. The latest are kept, with their analysis."""
        key = policy.tobytes()
        system = self._followed.get(key)
        if system is None:
            matrix = self.matrix.take(policy)
            matrix = matrix.emptied(matrix.graph.is_closed)
            system = LinearSystem(matrix, self.rewards.take(policy), True)
            self._followed.clear()
            self._followed[key] = system
        return system

    def repaired(self, policy: Ints) -> Ints:
        """A proper policy that differs only where this one is sure to get stuck in a bad loop.

        A closed class of the result with an unchanged state holds that state's way to an end or to
        a harmless loop. Any other is a closed class of the fallback.
        """
        if self.fallback is None:
            return policy
        graph = self.matrix.take(policy).graph
        closed = graph.is_closed
        earning = flagged(self.size, graph.sccs.labels[~self.is_free[policy]])
        bad = closed if self.must_end else closed & earning[graph.sccs.labels]
        if not bad.any():
            return policy
        escapes = graph.reaches(graph.is_empty | (closed & ~bad))
        return ints(np.where(escapes, policy, self.fallback))

    def keeping(self, allowed: Flags, may_stop: Flags | None = None) -> tuple[StochasticGame, Ints]:
        """With these choices, and where each came from.

        A state that may stop, or is left with none, gets an empty choice for nothing, from NONE.
        """
        stopping = ~self.topology.having(allowed)
        if may_stop is not None:
            stopping |= may_stop
        return self.regrouped(where(allowed), self.topology.owners[allowed], where(stopping))

    def regrouped(self, choices: Ints, owners: Ints, stopping: Ints) -> tuple[StochasticGame, Ints]:
        owners = joined(owners, stopping)
        origins = joined(choices, np.full(len(stopping), NONE, np.int32))
        origins = origins[np.argsort(owners, kind="stable")]
        rows = np.where(origins == NONE, np.int32(self.matrix.size), origins)
        matrix = self.matrix.padded(1).take(rows)
        rewards = self.rewards.followed_by(Amounts.zero(1)).take(rows)
        topology = Topology(offsets(np.bincount(owners, minlength=self.size)), matrix.graph)
        return StochasticGame(topology, matrix, rewards, self.opposed, self.must_end), origins

    def negated(self) -> StochasticGame:
        """The same game, with the players' parts swapped."""

        opposed = ~self.opposed & ~self.topology.having(self.matrix.graph.is_empty)
        return replace(self, rewards=self.rewards.times(-1), opposed=opposed)

    def against(self, policy: Ints) -> tuple[StochasticGame, Ints]:
        """The game for one that is left when the opponent keeps to a policy."""
        allowed = ~self.opposed[self.topology.owners] | flagged(self.matrix.size, policy)
        game, origins = self.keeping(allowed)
        return replace(game, opposed=flagged(self.size)), origins


def carried(policy: Ints, origins: Ints, game: StochasticGame) -> Ints:
    """A policy of the game that a game was cut from, as far as the game has its choices."""
    kept = flagged(max(int(policy.max(initial=0)), int(origins.max())) + 2, policy)[origins]
    own = game.topology.pick(kept)
    return ints(np.where(own == NONE, game.first_policy(), own))
