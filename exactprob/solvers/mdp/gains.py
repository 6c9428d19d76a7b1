"""The best mean reward per step inside each maximal end component, by policy iteration.

A policy here is unichain: each component has one closed class, and in it an anchor. Cut play where
it enters an anchor. The gain g is then the reward of a round from the anchor, over its length. With
g taken off every reward, the totals h up to the cut solve an ordinary system, and are 0 at anchors.

If no choice has a positive advantage in that game, then reward + the mean of h afterwards is at
most g + h everywhere. Summed over n steps, no play earns more than n g and a constant: g is best.

Otherwise switch. A closed class with a switched state gains more than g. If there is none, the old
class is the only one, g stays, and h rises. So no policy comes twice (Puterman, Markov Decision
Processes, 9.5.1).
"""

from __future__ import annotations

import contextlib
import itertools
import operator
from typing import NamedTuple

import numpy as np
from flint import fmpq

from exactprob.algebra.elements import Element
from exactprob.costs import engine as costs
from exactprob.kernels.arrays import NONE, Flags, Floats, Ints, counting, flagged, ints, joined
from exactprob.linear.arithmetics.ratios import Ratios
from exactprob.linear.verified.floats import DOUBLES, Imprecise
from exactprob.model.topology import Topology
from exactprob.progress import track, without_collections
from exactprob.solvers.mdp.certifying import Proof, uses_floats
from exactprob.solvers.mdp.game import StochasticGame
from exactprob.solvers.mdp.guessing import MOST_ROUNDS, SWEEPS_IN_A_ROUND, Rounded, judged
from exactprob.solvers.mdp.policy_iteration import PLAYER, switch
from exactprob.solvers.mdp.signs import Sample
from exactprob.sparse.values import Amounts, ValueTable

_STEPS_TO_AN_ANCHOR = 100


class Gains(NamedTuple):
    """Each component's gain, a policy that attains them, and the choices with no disadvantage."""

    gains: Amounts
    policy: Ints
    ties: Flags
    witnesses: list[Element]


class Components:
    """A game whose choices all stay in their end components, which `labels` number from 0.

    Any other state is final, and has the label NONE.
    """

    def __init__(self, game: StochasticGame, labels: Ints, sample: Sample) -> None:
        self._game, self._labels, self._sample = game, labels, sample
        self._count = int(labels.max()) + 1
        # By choice of a cut game. What is in no component has the number after the last.
        by_choice = joined(labels[game.topology.owners], [NONE])
        self._of_choices = ints(np.where(by_choice == NONE, self._count, by_choice))

    @without_collections()
    def optimise(self, hint: Ints | None) -> Gains:
        policy = self._game.first_policy() if hint is None else hint
        if hint is None and uses_floats(self._game, self._sample):
            with DOUBLES.in_use():
                policy = self._guess()
        preferred = np.zeros(self._game.size)
        for _ in track(itertools.count(), "proving the best moves"):
            cut, before, anchors = self._cut(policy, preferred)
            gains = self._gains(cut, before, anchors)
            net = cut.rewards.combined(gains.take(self._of_choices), operator.sub)
            game = StochasticGame(cut.topology, cut.matrix, net, cut.opposed)
            proof, after = Proof(game, before, self._sample), before.copy()
            verdict = proof.verdict(ints([]))
            if not switch(game, after, verdict, PLAYER):
                break
            policy, preferred = after[:-1], (after != before)[:-1].astype(np.float64)
        return Gains(gains, before[:-1], verdict.signs[:-1] == 0, proof.witnesses)

    def _gains(self, cut: StochasticGame, policy: Ints, anchors: Ints) -> Amounts:
        """For each component, and then a 0."""
        arithmetic, system = Ratios(self._sample.ring), cut.follow(policy)
        steps = Amounts.one_where(~system.matrix.graph.is_empty)
        earned = arithmetic.solve(system, anchors)
        lengths = arithmetic.solve(system._replace(constants=steps), anchors)
        gains = [(x / length).reduced() for x, length in zip(earned, lengths, strict=True)]
        return Amounts(counting(self._count + 1), ValueTable([*gains, fmpq(0)]))

    def _cut(self, policy: Ints, preferred: Floats) -> tuple[StochasticGame, Ints, Ints]:
        """The game in which entering an anchor leads to one more, final state; a unichain policy
        for that game; and the anchors. The class that stays has the most preferred state.
        """
        game, graph = self._game, self._game.matrix.take(policy).graph
        leaders = self._greatest(preferred, graph.is_closed)
        recurrent = np.isin(graph.sccs.labels, graph.sccs.labels[leaders])
        arrives = graph.reaches(recurrent)
        towards = game.topology.attract(arrives, ~flagged(game.matrix.size)).policy
        policy = ints(np.where(towards == NONE, policy, towards))
        anchors = self._greatest(self._crowding(policy), recurrent)
        targets = counting(game.size)
        targets[anchors] = game.size
        matrix = game.matrix.renumbered(targets, game.size + 1).padded(1)
        topology = Topology(joined(game.topology.moves, [matrix.size]), matrix.graph)
        rewards = game.rewards.followed_by(Amounts.zero(1))
        cut = StochasticGame(topology, matrix, rewards, flagged(game.size + 1))
        return cut, joined(policy, [game.matrix.size]), anchors

    def _greatest(self, merits: Floats, among: Flags) -> Ints:
        """In each component, the flagged state of the greatest merit."""
        states = np.flatnonzero(among)
        states = states[np.argsort(-merits[states], kind="stable")]
        return ints(states[np.unique(self._labels[states], return_index=True)[1]])

    def _crowding(self, policy: Ints) -> Floats:
        """Roughly where play gathers. Rounds from a rare anchor would be too long for floats."""
        mass = np.ones(self._game.size)
        if uses_floats(self._game, self._sample):
            matrix = self._game.matrix.take(policy)
            graph, chances = matrix.graph, matrix.table.doubles[matrix.chances]
            for _ in range(_STEPS_TO_AN_ANCHOR):
                moving = np.repeat(mass, graph.lengths) * chances
                mass = (mass + np.bincount(graph.indices, moving, len(mass))) / 2
        return mass

    def _guess(self) -> Ints:
        """The same iteration in floats, from the best play under a slight discount."""
        game, rounded = self._game, Rounded(self._game, DOUBLES)
        policy, preferred = game.first_policy(), np.zeros(game.size)
        rounded.table = rounded.table * (1 - 1 / (game.size + 100))
        most = costs.opening_sweeps(len(game.matrix.chances), None)
        rounded.sweep(policy, preferred, rounded.rewards - rounded.rewards.min(), most, 16)
        with contextlib.suppress(Imprecise):
            for _ in range(MOST_ROUNDS):
                cut, before, anchors = self._cut(policy, preferred)
                policy, after = before[:-1], _improved(cut, before, anchors, self._of_choices)
                if np.array_equal(before, after):
                    break
                policy, preferred = after[:-1], (after != before)[:-1].astype(np.float64)
        return policy


def _improved(cut: StochasticGame, policy: Ints, anchors: Ints, components: Ints) -> Ints:
    """One round in floats."""
    rounded, better = Rounded(cut, DOUBLES), policy.copy()
    earned = rounded.evaluate(policy, rounded.rewards)
    lengths = rounded.evaluate(policy, (~cut.matrix.graph.is_empty).astype(np.float64))
    gains = np.append(earned[anchors] / lengths[anchors], 0)
    rounded.rewards = rounded.rewards - gains[components]
    values = rounded.evaluate(policy, rounded.rewards)
    if switch(cut, better, judged(rounded, policy, values), PLAYER):
        rounded.sweep(better, values, rounded.rewards, SWEEPS_IN_A_ROUND, 16)
    return better
