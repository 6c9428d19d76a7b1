"""Enclose the value of best play, and find policies that attain values inside the enclosure.

Fix one side's policy, and the other side plays alone. Suppose that U beats every option of that
game strictly: reward + the mean of U afterwards < U. Then the rewards so far plus U falls on
average with each move, by a fixed amount at least. So no way of playing gets more than U: one that
surely ends gets less, and any other loses without bound. Each side's guessed policy thus gives a
bound that it is sure to attain, and the value lies between the two.

U is found by solving the game with a small bonus on every option, and then checked with the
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
from exactprob.linear.verified.floats import DOUBLES, Imprecise, Precision
from exactprob.model.topology import Choices
from exactprob.solvers.mdp.game import Arena, carried
from exactprob.solvers.mdp.guessing import Rounded, guess
from exactprob.solvers.mdp.optimum import Optimum
from exactprob.solvers.modes import Enclosed, Finite

_BONUS, _LEAST_BONUS = 8, 50
_MOST_ROUNDS, _SWEEPS_IN_A_ROUND = 20, 30


def upper_bounds(arena: Arena, policy: Ints, precision: Precision) -> Bounds:
    """For a game with no opponent. Where no reward can be reached, the bound is exactly 0."""
    alive = (
        arena.choices.states.reversed[0].search(arena.choices.owners[~arena.is_free]).levels != NONE
    )
    smaller, leaders = _without_idle_loops(arena)
    if smaller is not arena:
        policy = guess(smaller, precision)
    parts = _beating(Rounded(smaller, precision), policy.copy())
    zeros = precision.zeros(arena.size)
    return Bounds([np.where(alive, part[leaders], zeros) for part in parts], zeros)


def _without_idle_loops(arena: Arena) -> tuple[Arena, Ints]:
    """Within such a loop the player gets anywhere for nothing, so its states share one value."""
    loops, leaders = arena.choices.end_components(arena.is_free), counting(arena.size)
    members = where(loops.labels != NONE)
    if not len(members):
        return arena, leaders
    _, firsts, numbers = np.unique(loops.labels[members], return_index=True, return_inverse=True)
    leaders[members] = members[firsts][numbers]
    kept = where(~loops.options)
    stopping = members[leaders[members] != members] if arena.must_end else members
    smaller, _ = arena.regrouped(kept, leaders[arena.choices.owners[kept]], stopping)
    matrix = smaller.matrix.renumbered(leaders, arena.size)
    choices = Choices(smaller.choices.moves, matrix.graph)
    ending = choices.pick(matrix.graph.is_empty)
    towards = choices.attract(ending != NONE, np.ones(matrix.size, np.bool_)).policy
    fallback = ints(np.where(ending != NONE, ending, towards))
    if NONE in fallback:
        raise Imprecise
    return replace(smaller, choices=choices, matrix=matrix, fallback=fallback), leaders


def _beating(game: Rounded, policy: Ints) -> list[Floats]:
    """Parts whose exact sum beats every option."""
    arena, precision, rewards = game.arena, game.precision, game.rewards
    values, parts, doubt = game.evaluate(policy, rewards), [], precision.zeros(len(rewards))
    if precision.doubled:  # With its gaps as rewards, the game is one for what the values lack.
        parts = [values]
        rewards, doubt = bounds.precise_gaps(
            arena.options, arena.matrix.table, arena.rewards, values
        )
        values = game.evaluate(policy, rewards)
    bonus = _BONUS * (game.gaps(values, rewards).errors + doubt)
    if precision.digits:  # Where nothing is rounded, the inequality must still be strict.
        bonus += precision.unit**_LEAST_BONUS
    for done in range(_MOST_ROUNDS):
        lifted = rewards + bonus
        if done % 2:
            policy = arena.repaired(policy)
            values = game.evaluate(policy, lifted)
        else:
            game.sweep(policy, values, lifted, _SWEEPS_IN_A_ROUND, 1)
        gaps, errors = game.gaps(values, rewards)
        errors += doubt
        beaten = gaps + 2 * errors < 0
        if beaten.all():
            return [*parts, values]
        bonus = np.maximum(bonus, _BONUS * errors)
        if done % 2:  # The policy's own options can miss only through the noise of solving.
            bonus[policy[~beaten[policy]]] *= 4
    raise Imprecise


class _Sandwich(NamedTuple):
    policy: Ints
    lower: Bounds
    upper: Bounds
    precision: Precision


class Bounded:
    """The precision rises when a state is asked about whose enclosure is too wide.

    The policy may then change, to one that attains the narrower enclosures.
    """

    def __init__(
        self, arena: Arena, mode: Enclosed, side: int, exactly: Callable[[], Optimum]
    ) -> None:
        self._arena, self._mode, self._side, self._exactly = arena, mode, side, exactly
        self._precisions = mode.precisions()
        self._latest: _Sandwich | None = None
        self._policy: Ints | None = None
        self._exact: Optimum | None = None
        self._ties: Flags | None = None
        self._lock = threading.RLock()

    @cached_property
    def _prior(self) -> Prior:
        arena = self._arena
        is_paid_once = bool((arena.is_free | arena.matrix.graph.is_empty).all())
        return Prior.of_totals(arena.rewards, is_paid_once)

    def _rise(self) -> None:
        self._latest = self._ties = None
        for precision in self._precisions:
            with contextlib.suppress(Imprecise), precision.in_use():
                if self._policy is None or precision.digits:
                    rough = precision if precision.digits else DOUBLES
                    self._policy = guess(self._arena, rough, self._policy)
                self._latest = self._sandwich(self._policy, precision)
                return
        self._exact = self._exactly()

    def _sandwich(self, policy: Ints, precision: Precision) -> _Sandwich:
        arena = self._arena
        if not arena.has_opponent:
            lower = bounds.enclose(arena.follow(policy), precision)
            return _Sandwich(policy, lower, upper_bounds(arena, policy, precision), precision)
        above, below = (self._reply(game, policy, precision) for game in (arena, arena.negated()))
        return _Sandwich(
            policy, Bounds([-part for part in below.parts], below.radii), above, precision
        )

    @staticmethod
    def _reply(arena: Arena, policy: Ints, precision: Precision) -> Bounds:
        alone, origins = arena.against(policy)
        return upper_bounds(alone, carried(policy, origins, alone), precision)

    def _intervals(self, sandwich: _Sandwich, states: Ints) -> list[Interval] | None:
        """None unless all are narrow."""
        arithmetic = Intervals(sandwich.precision, self._mode.digits)
        ends = ((sandwich.lower.of(i)[0], sandwich.upper.of(i)[1]) for i in states.tolist())
        found = [arithmetic.between(*self._prior.clip(*pair)) for pair in ends]
        if self._prior.is_mixed and not all(x.is_narrow(arithmetic.scale) for x in found):
            system = self._arena.follow(sandwich.policy)
            with sandwich.precision.in_use():
                terms = arithmetic.solve(system._replace(constants=sizes(system.constants)), states)
            found = [x._replace(terms=t.size) for x, t in zip(found, terms, strict=True)]
        if all(interval.is_narrow(arithmetic.scale) for interval in found):
            return found
        if sandwich.precision.digits and not all(interval.size for interval in found):
            self._precisions = iter(())  # No precision narrows an enclosure of exactly 0 enough.
        return None

    def values(self, states: Ints) -> Sequence[Finite]:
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
        """The options that the bounds cannot tell from the best."""
        game, owners = Rounded(self._arena, sandwich.precision), self._arena.choices.owners
        low, high = (sum(b.parts[1:], b.parts[0]) for b in (sandwich.lower, sandwich.upper))
        width = 2 * (abs(high - low) + sandwich.lower.radii + game.precision.unit * abs(high))
        gaps, errors = game.gaps(high, game.rewards)
        spread, _ = game.gaps(width, game.precision.zeros(len(gaps)))
        close: Flags = abs(gaps) <= 2 * (errors + abs(spread) + 2 * width[owners])
        close[sandwich.policy] = True
        return close
