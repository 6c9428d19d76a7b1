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

import functools
import itertools
from typing import NamedTuple

import numpy as np
from flint import fmpq

from exactprob.algebra.elements import Element
from exactprob.algebra.ratios import Ratio
from exactprob.costs import engine as costs
from exactprob.kernels import compiling
from exactprob.kernels.arrays import (
    NONE,
    Flags,
    Floats,
    Ints,
    Signs,
    counting,
    flagged,
    ints,
    joined,
    where,
)
from exactprob.linear.exact import methods
from exactprob.linear.verified.floats import DOUBLES
from exactprob.model.topology import Topology
from exactprob.progress import track, without_collections
from exactprob.solvers.mdp.certifying import uses_floats, with_choices
from exactprob.solvers.mdp.game import StochasticGame
from exactprob.solvers.mdp.guessing import MOST_ROUNDS, Rounded
from exactprob.solvers.mdp.policy_iteration import PLAYER, Verdict, switch
from exactprob.solvers.mdp.shaping import Cut, Shaping
from exactprob.solvers.mdp.signs import Sample, Weight, witnesses_in
from exactprob.sparse.values import Amounts, ValueTable

_STEPS_TO_AN_ANCHOR, _FOR_A_RARE_REWARD = 100, 100
# Doubles end at 1e-300.
_MOST_SHAPINGS, _DIGITS_EACH = 25, 10


class Gains(NamedTuple):
    """Each component's gain, a policy that attains them, and the choices with no disadvantage.

    The gains may be off by a `share` of themselves, and then they have one sign.
    """

    gains: Amounts
    policy: Ints
    ties: Flags
    witnesses: list[Element]
    share: fmpq | None = None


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
    @DOUBLES.in_use()
    def optimise(self, hint: Ints | None, share: fmpq | None) -> Gains:
        """With a `share`, the gains need not be exact."""
        game, shaping = self._game, None
        policy = game.first_policy() if hint is None else hint
        cut = self._cut(policy, np.zeros(game.size, np.float64))
        if uses_floats(game, self._sample):
            shaping = Shaping(game, self._of_choices)
            cut, signs = self._guess(shaping, share)
            if share and shaping.is_within(cut.policy, share):
                gains = Amounts(counting(self._count), ValueTable(shaping.gains))
                return Gains(gains, cut.policy[:-1], signs[:-1] >= 0, [], share)
        for _ in track(itertools.count(), "proving the best moves"):
            count = cut.game.matrix.size
            unknown = np.zeros(count, np.int8), np.zeros(count, np.float64)
            signs, merits = shaping.signs(cut) if shaping else unknown
            verdict = Verdict(signs, merits, np.zeros_like)
            if PLAYER not in signs:
                gains, witnesses = self._settle(cut, verdict)
            better = cut.policy.copy()
            if not switch(cut.game, better, verdict, PLAYER):
                break
            cut = self._next(cut, better)
        return Gains(gains, cut.policy[:-1], signs[:-1] == 0, witnesses)

    def _settle(self, cut: Cut, verdict: Verdict) -> tuple[Amounts, list[Element]]:
        """Find the gains, and put the exact signs of the doubtful choices into the verdict.

        The rewards and the lengths are solved apart, since a gain is a long number.
        """
        game, ring = cut.game, self._sample.ring
        doubtful = where((verdict.signs == 0) & ~flagged(game.matrix.size, cut.policy))
        count, system = len(doubtful), with_choices(game, cut.policy, doubtful)
        asked = joined(counting(count) + game.size, game.topology.owners[doubtful], cut.anchors)
        steps = cut.steps.take(joined(cut.policy, doubtful))
        earned = methods.solve(system, asked, ring)
        lengths = methods.solve(system._replace(constants=steps), asked, ring)
        pairs = list(zip(earned.numbers.tolist(), lengths.numbers.tolist(), strict=True))
        gains = [(earned.values[x] / lengths.values[n]).reduced() for x, n in pairs[2 * count :]]

        @functools.cache
        def advantage(worth: tuple[int, int], own: tuple[int, int], component: int) -> Weight:
            more = earned.values[worth[0]] - earned.values[own[0]]
            longer = lengths.values[worth[1]] - lengths.values[own[1]]
            return self._sample.weigh(more - longer * Ratio(ring, *ring.split(gains[component])))

        weights = list(map(advantage, pairs, pairs[count:], self._of_choices[doubtful].tolist()))
        verdict.signs[doubtful] = [x.sign for x in weights]
        verdict.merits[doubtful] = [x.size for x in weights]
        return Amounts(counting(len(gains)), ValueTable(gains)), witnesses_in(weights)

    def _next(self, cut: Cut, better: Ints) -> Cut:
        return self._cut(better[:-1], (better != cut.policy)[:-1].astype(np.float64))

    def _cut(self, policy: Ints, preferred: Floats) -> Cut:
        """The policy is made unichain. The class that stays has the most preferred state."""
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
        return Cut(cut, joined(policy, [game.matrix.size]), anchors)

    def _greatest(self, merits: Floats, among: Flags) -> Ints:
        """In each component, the flagged state of the greatest merit."""
        states = np.flatnonzero(among)
        states = states[np.argsort(-merits[states], kind="stable")]
        return ints(states[np.unique(self._labels[states], return_index=True)[1]])

    def _crowding(self, policy: Ints) -> Floats:
        """Roughly where play gathers. Rounds from a rare anchor would be too long for floats.

        An unusual reward is favoured: if it is the only one, the rounds' rewards need no solving.
        """
        mass = np.ones(self._game.size, np.float64)
        if uses_floats(self._game, self._sample):
            matrix = self._game.matrix.take(policy)
            graph, chances = matrix.graph, matrix.table.doubles[matrix.chances]
            for _ in range(_STEPS_TO_AN_ANCHOR):
                moving = np.repeat(mass, graph.lengths) * chances
                mass = (mass + np.bincount(graph.indices, moving, len(mass))) / 2
            rewards = self._game.rewards.numbers[policy]
            mass[rewards != np.bincount(rewards).argmax()] *= _FOR_A_RARE_REWARD
        return mass

    def _guess(self, shaping: Shaping, share: fmpq | None) -> tuple[Cut, Signs]:
        """From the best play under a slight discount, and deeper while that is of use."""
        game, rounded = self._game, Rounded(self._game, DOUBLES)
        policy, values = game.first_policy(), np.zeros(game.size, np.float64)
        rounded.table = rounded.table * (1 - 1 / (game.size + 100))
        most = costs.opening_sweeps(len(game.matrix.chances), None)
        compiling.expect(most * len(game.matrix.chances) / 20)
        rounded.sweep(policy, values, rounded.rewards - rounded.rewards.min(), most, 16)
        cut, doubts = self._cut(policy, values), None
        for done in track(range(_MOST_SHAPINGS), "guessing the best moves"):
            for _ in range(MOST_ROUNDS):
                if np.array_equal(better := shaping.improved(cut), cut.policy):
                    break
                cut = self._next(cut, better)
            signs, _ = shaping.signs(cut)
            before, doubts = doubts, int((signs >= 0).sum()) - len(cut.policy)
            if share and shaping.is_within(cut.policy, share):
                break
            is_deep = share is None or share * 10 ** (_DIGITS_EACH * done) >= 1
            if is_deep and doubts in (0, before):
                break
        return cut, signs
