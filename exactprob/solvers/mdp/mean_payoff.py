"""The best mean reward per step, for any structure of classes.

Play surely ends, or in the end keeps to one maximal end component, where it can earn that
component's best gain and no more (`gains.py`). So draw each component together into one state,
which may stop and be paid that gain. What is left is a total reward in a game that surely ends.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np
from flint import fmpq

from exactprob.kernels.arrays import NONE, Flags, Ints, blank, counting, flagged, ints, where
from exactprob.model.model import Model
from exactprob.numbers.enclosure import Enclosure, ends
from exactprob.solvers.mdp.gains import Components, Gains
from exactprob.solvers.mdp.game import carried
from exactprob.solvers.mdp.problem import Solution, TotalRewardProblem
from exactprob.solvers.mdp.signs import Sample, Validity
from exactprob.solvers.modes import Enclosed, Found, Mode
from exactprob.sparse.values import Amounts

Solver = Callable[[TotalRewardProblem, Mode, Sample], Solution]

# The digits by which the gains and the total are each narrower than an enclosure must be.
_SPARE = 2


class MeanPayoff(Solution):
    """A component is drawn into its first state, the leader. Its other states are left final."""

    def __init__(
        self,
        problem: TotalRewardProblem,
        mode: Mode,
        sample: Sample,
        hint: Ints | None,
        solve: Solver,
    ) -> None:
        game, model = problem.game(), problem.model
        self._topology = topology = game.topology
        self._inside, labels = topology.end_components(~game.matrix.graph.is_empty)
        members, self._leaders = where(labels != NONE), counting(game.size)
        _, firsts, numbers = np.unique(labels[members], return_index=True, return_inverse=True)
        labels[members], self._leaders[members] = numbers, members[firsts][numbers]

        inner, origins = game.keeping(self._inside)
        best = Gains(Amounts.zero(0), inner.first_policy(), flagged(len(origins)), [])
        share = fmpq(1, 10 ** (mode.digits + _SPARE)) if isinstance(mode, Enclosed) else None
        if len(members):
            start = None if hint is None else carried(hint, origins, inner)
            best = Components(inner, labels, sample).optimise(start, share)
        self._staying = origins[best.policy]
        self._tight = flagged(game.matrix.size, origins[best.ties & (origins != NONE)])

        exits = where(~self._inside)
        drawn, self._origins = game.regrouped(exits, self._leaders[topology.owners[exits]], members)
        stops = drawn.topology.moves[1:][members[firsts]] - 1
        gains = best.gains.times(problem.side)
        payoffs = Amounts.zero(drawn.matrix.size).replaced(stops, gains)
        matrix = drawn.matrix.renumbered(self._leaders, game.size)
        parts = drawn.topology.moves, matrix, model.origins, blank(matrix.size), model.names
        smaller = Model(*parts, self._leaders[model.initial])
        total = TotalRewardProblem(smaller, payoffs, problem.opposed, problem.side, costly=False)
        self._mode, self._share = mode, best.share
        if best.share and isinstance(mode, Enclosed):
            mode = Enclosed(mode.digits + _SPARE)
        self._total = solve(total, mode, sample)
        self.validity = Validity([*best.witnesses, *self._total.validity.witnesses])
        self._latest: tuple[Ints, tuple[Ints, Flags]] | None = None

    def values(self, states: Ints) -> Sequence[Found]:
        leaders, places = np.unique(self._leaders[states], return_inverse=True)
        found = list(map(self._widened, self._total.values(leaders)))
        return [found[place] for place in places.tolist()]

    def _widened(self, value: Found) -> Found:
        """Payoffs of one sign that are off by a share put the value off by no more than that."""
        if not self._share:
            return value
        assert isinstance(value, Enclosure) and isinstance(self._mode, Enclosed)
        low, high = ends(value)
        low, high = low - abs(low) * self._share, high + abs(high) * self._share
        return Enclosure(low, high, self._mode.digits)

    def moves(self, states: Ints) -> tuple[Ints, Flags]:
        policy, ties = self._total.moves(self._leaders[states])
        latest = self._latest
        if latest is None or latest[0] is not policy:
            self._latest = latest = policy, self._spread(policy, ties)
        return latest[1]

    def _spread(self, drawn_policy: Ints, drawn_ties: Flags) -> tuple[Ints, Flags]:
        """A component that stops keeps to its best loop. Any other makes for its exit."""
        topology, chosen = self._topology, self._origins[drawn_policy]
        stays = chosen[self._leaders] == NONE
        leaving = topology.pick(flagged(len(self._inside), chosen[chosen != NONE]))
        towards = topology.attract(leaving != NONE, self._inside).policy
        policy = np.where(stays, self._staying, np.where(leaving == NONE, towards, leaving))
        exits = flagged(len(self._inside), self._origins[drawn_ties & (self._origins != NONE)])
        return ints(policy), exits | np.where(stays[topology.owners], self._tight, self._inside)
