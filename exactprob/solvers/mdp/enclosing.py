"""Enclose the value of best play, and find policies that attain values inside the enclosure.

Fix one side's policy, and the other side plays alone. Suppose that U beats every choice of that
game strictly: reward + the mean of U afterwards < U. Then the rewards so far plus U falls on
average with each move, by a fixed amount at least. So no way of playing gets more than U: one that
surely ends gets less, and any other loses without bound. Each side's guessed policy thus gives a
bound that it is sure to attain, and the value lies between the two.

U is found by solving the game with a small bonus on every choice, and then checked with the
rounding errors of `linear/verified/bounds.py`. No U beats a loop that earns nothing, so each such
end component is first drawn together into one state, which may stop for 0 where play need not end.
"""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from exactprob.kernels.arrays import NONE, Flags, Floats, Ints, counting, ints, where
from exactprob.linear.arithmetics.intervals import Interval, Intervals, Prior, sizes
from exactprob.linear.verified import bounds
from exactprob.linear.verified.bounds import Bounds
from exactprob.linear.verified.floats import DOUBLES, FloatFormat, Imprecise
from exactprob.model.topology import Topology
from exactprob.solvers.mdp.game import StochasticGame, carried
from exactprob.solvers.mdp.guessing import Rounded, guess
from exactprob.solvers.mdp.problem import Solution
from exactprob.solvers.modes import Enclosed, Found

_BONUS, _LEAST_BONUS = 8, 50
_MOST_ROUNDS, _SWEEPS_IN_A_ROUND = 20, 30


def upper_bounds(game: StochasticGame, policy: Ints, precision: FloatFormat) -> Bounds:
    """For a game with no opponent. Where no reward can be reached, the bound is exactly 0."""
    alive = game.topology.states.reaches(game.topology.having(~game.is_free))
    smaller, leaders = _without_idle_loops(game)
    if smaller is not game:
        policy = guess(smaller, precision)
    parts = _beating(Rounded(smaller, precision), policy.copy())
    zeros = precision.zeros(game.size)
    return Bounds([np.where(alive, part[leaders], zeros) for part in parts], zeros)


def _without_idle_loops(game: StochasticGame) -> tuple[StochasticGame, Ints]:
    """Within such a loop the player gets anywhere for nothing, so its states share one value."""
    loops, leaders = game.topology.end_components(game.is_free), counting(game.size)
    members = where(loops.labels != NONE)
    if not len(members):
        return game, leaders
    _, firsts, numbers = np.unique(loops.labels[members], return_index=True, return_inverse=True)
    leaders[members] = members[firsts][numbers]
    kept = where(~loops.choices)
    stopping = members[leaders[members] != members] if game.must_end else members
    smaller, _ = game.regrouped(kept, leaders[game.topology.owners[kept]], stopping)
    matrix = smaller.matrix.renumbered(leaders, game.size)
    topology = Topology(smaller.topology.moves, matrix.graph)
    ending = topology.pick(matrix.graph.is_empty)
    towards = topology.attract(ending != NONE, np.ones(matrix.size, np.bool_)).policy
    fallback = ints(np.where(ending != NONE, ending, towards))
    if NONE in fallback:
        raise Imprecise
    return replace(smaller, topology=topology, matrix=matrix, fallback=fallback), leaders


def _beating(rounded: Rounded, policy: Ints) -> list[Floats]:
    """Parts whose exact sum beats every choice."""
    game, precision, rewards = rounded.game, rounded.precision, rounded.rewards
    values, parts, doubt = rounded.evaluate(policy, rewards), [], precision.zeros(len(rewards))
    # With its residuals as rewards, the game is one for what the values lack.
    if precision.doubled:
        parts = [values]
        rewards, doubt = bounds.precise_residuals(
            game.choices, game.matrix.table, game.rewards, values
        )
        values = rounded.evaluate(policy, rewards)
    bonus = _BONUS * (rounded.residuals(values, rewards).errors + doubt)
    if precision.digits:  # Where nothing is rounded, the inequality must still be strict.
        bonus += precision.unit**_LEAST_BONUS
    for done in range(_MOST_ROUNDS):
        lifted = rewards + bonus
        if done % 2:
            policy = game.repaired(policy)
            values = rounded.evaluate(policy, lifted)
        else:
            rounded.sweep(policy, values, lifted, _SWEEPS_IN_A_ROUND, 1)
        residuals, errors = rounded.residuals(values, rewards)
        errors += doubt
        beaten = residuals + 2 * errors < 0
        if beaten.all():
            return [*parts, values]
        bonus = np.maximum(bonus, _BONUS * errors)
        if done % 2:  # The policy's own choices can miss only through the noise of solving.
            bonus[policy[~beaten[policy]]] *= 4
    raise Imprecise


class _Sandwich(NamedTuple):
    policy: Ints
    lower: Bounds
    upper: Bounds
    precision: FloatFormat


class Bounded(Solution):
    """The precision rises when a state is asked about whose enclosure is too wide.

    The policy may then change, to one that attains the narrower enclosures.
    """

    def __init__(
        self, game: StochasticGame, mode: Enclosed, side: int, exactly: Callable[[], Solution]
    ) -> None:
        self._game, self._mode, self._side, self._exactly = game, mode, side, exactly
        self._precisions = mode.precisions()
        self._latest: _Sandwich | None = None
        self._policy: Ints | None = None
        self._exact: Solution | None = None
        self._ties: Flags | None = None
        self._lock = threading.RLock()

    @cached_property
    def _prior(self) -> Prior:
        game = self._game
        is_paid_once = bool((game.is_free | game.matrix.graph.is_empty).all())
        return Prior.of_totals(game.rewards, is_paid_once)

    def _rise(self) -> None:
        self._latest = self._ties = None
        for precision in self._precisions:
            with contextlib.suppress(Imprecise), precision.in_use():
                if self._policy is None or precision.digits:
                    rough = precision if precision.digits else DOUBLES
                    self._policy = guess(self._game, rough, self._policy)
                self._latest = self._sandwich(self._policy, precision)
                return
        self._exact = self._exactly()

    def _sandwich(self, policy: Ints, precision: FloatFormat) -> _Sandwich:
        game = self._game
        if not game.has_opponent:
            lower = bounds.enclose(game.follow(policy), precision)
            return _Sandwich(policy, lower, upper_bounds(game, policy, precision), precision)
        above, below = (self._reply(side, policy, precision) for side in (game, game.negated()))
        return _Sandwich(
            policy, Bounds([-part for part in below.parts], below.radii), above, precision
        )

    @staticmethod
    def _reply(game: StochasticGame, policy: Ints, precision: FloatFormat) -> Bounds:
        alone, origins = game.against(policy)
        return upper_bounds(alone, carried(policy, origins, alone), precision)

    def _intervals(self, sandwich: _Sandwich, states: Ints) -> list[Interval] | None:
        """None unless all are narrow."""
        arithmetic = Intervals(sandwich.precision, self._mode.digits)
        ends = ((sandwich.lower.of(i)[0], sandwich.upper.of(i)[1]) for i in states.tolist())
        found = [arithmetic.between(*self._prior.clip(*pair)) for pair in ends]
        if self._prior.is_mixed and not all(x.is_narrow(arithmetic.scale) for x in found):
            system = self._game.follow(sandwich.policy)
            with sandwich.precision.in_use():
                terms = arithmetic.solve(system._replace(constants=sizes(system.constants)), states)
            found = [x._replace(terms=t.size) for x, t in zip(found, terms, strict=True)]
        if all(interval.is_narrow(arithmetic.scale) for interval in found):
            return found
        if sandwich.precision.digits and not all(interval.size for interval in found):
            self._precisions = iter(())  # No precision narrows an enclosure of exactly 0 enough.
        return None

    def values(self, states: Ints) -> Sequence[Found]:
        with self._lock:
            while self._exact is None:
                with contextlib.suppress(Imprecise):
                    found = None if self._latest is None else self._intervals(self._latest, states)
                    if found is not None:
                        return [x.enclosure if self._side > 0 else -x.enclosure for x in found]
                self._rise()
            return self._exact.values(states)

    def moves(self, states: Ints) -> tuple[Ints, Flags]:
        with self._lock:
            self.values(states)
            if self._latest is None:
                assert self._exact is not None
                return self._exact.moves(states)
            if self._ties is None:
                with self._latest.precision.in_use():
                    self._ties = self._not_worse(self._latest)
            return self._latest.policy, self._ties

    def _not_worse(self, sandwich: _Sandwich) -> Flags:
        """The choices that the bounds cannot tell from the best."""
        rounded, owners = Rounded(self._game, sandwich.precision), self._game.topology.owners
        low, high = (sum(b.parts[1:], b.parts[0]) for b in (sandwich.lower, sandwich.upper))
        width = 2 * (abs(high - low) + sandwich.lower.radii + rounded.precision.unit * abs(high))
        residuals, errors = rounded.residuals(high, rounded.rewards)
        spread, _ = rounded.residuals(width, rounded.precision.zeros(len(residuals)))
        close: Flags = abs(residuals) <= 2 * (errors + abs(spread) + 2 * width[owners])
        close[sandwich.policy] = True
        return close
