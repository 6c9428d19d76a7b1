"""The mean reward in floats, to any depth: what they have found is moved into the rewards.

For any g and h, the rewards r - g + P h - h have the same advantages as r, under every policy.
If g and h nearly solve a policy's equations, its own new rewards are tiny. They are kept exactly,
so floats can go on from there, and each round tells apart choices that are many digits closer.

Let a policy's own rewards be at most d in size, and let no cut round last longer than T on average.
Then its gain is at most d, and its totals at most 2 d T. So each choice's advantage is within
d + 4 d T of its reward. And if no choice's reward is above d, no play gains more than d.
"""

from __future__ import annotations

import contextlib
from typing import NamedTuple

import numpy as np
from flint import fmpq
from numpy.typing import NDArray

from exactprob.kernels.arrays import Floats, Ints, Signs, owners
from exactprob.linear.system import LinearSystem
from exactprob.linear.verified import bounds
from exactprob.linear.verified.floats import DOUBLES, Imprecise, to_fraction
from exactprob.solvers.mdp.game import StochasticGame
from exactprob.solvers.mdp.guessing import SWEEPS_IN_A_ROUND, Rounded, judged, signs_beyond
from exactprob.solvers.mdp.policy_iteration import PLAYER, switch
from exactprob.sparse.values import Amounts, to_double


class Cut(NamedTuple):
    """A game in which entering an anchor leads to one more, final state; and a proper policy."""

    game: StochasticGame
    policy: Ints
    anchors: Ints

    @property
    def steps(self) -> Amounts:
        return Amounts.one_where(~self.game.matrix.graph.is_empty)


class Shaping:
    """`components` numbers the anchor of each choice of a cut game; past the last means none."""

    def __init__(self, game: StochasticGame, components: Ints) -> None:
        self._game, self._components = game, components
        self._exact = np.array(game.rewards.table.scalars(), object)[game.rewards.numbers]
        self._chances = np.array(game.matrix.table.scalars(), object)[game.matrix.chances]
        self._rewards: Floats = np.append(DOUBLES.amounts(game.rewards), 0)
        # What has been taken off the gain of each component.
        self.gains = _exactly(np.zeros(components[-1], np.float64))

    def _evaluate(self, rounded: Rounded, cut: Cut) -> tuple[Floats, Floats]:
        """The gain of each component, and a 0; and each state's total with the gain taken off."""
        earned = rounded.evaluate(cut.policy, self._rewards)
        lengths = rounded.evaluate(cut.policy, DOUBLES.amounts(cut.steps))
        gains = np.append(earned[cut.anchors] / lengths[cut.anchors], 0)
        return gains, rounded.evaluate(cut.policy, self._rewards - gains[self._components])

    def improved(self, cut: Cut) -> Ints:
        """A round of policy iteration, which is not trusted."""
        rounded, better = Rounded(cut.game, DOUBLES), cut.policy.copy()
        with contextlib.suppress(Imprecise):
            gains, values = self._evaluate(rounded, cut)
            rounded.rewards = self._rewards - gains[self._components]
            if switch(cut.game, better, judged(rounded, cut.policy, values), PLAYER):
                rounded.sweep(better, values, rounded.rewards, SWEEPS_IN_A_ROUND, 16)
        return better

    def signs(self, cut: Cut) -> tuple[Signs, Floats]:
        """Shape once more. The proved signs of the advantages, 0 if in doubt; and their sizes."""
        margin = np.inf
        with contextlib.suppress(Imprecise):
            gains, values = self._evaluate(Rounded(cut.game, DOUBLES), cut)
            self._take_off(_exactly(gains), _exactly(values))
            system = LinearSystem(
                cut.game.follow(cut.policy).matrix, cut.steps.take(cut.policy), True
            )
            (lengths,), radii = bounds.enclose(system, DOUBLES)
            margin = 1.01 * abs(self._rewards[cut.policy]).max() * (1 + 4 * (lengths + radii).max())
        return signs_beyond(self._rewards, np.asarray(margin)), np.log2(abs(self._rewards))

    def is_within(self, policy: Ints, share: fmpq) -> bool:
        """Whether the `gains` have one sign, and each lies within this share of itself of both the
        policy's gain and the best."""
        error = 1.01 * max(abs(self._rewards[policy]).max(), self._rewards.max())
        least = max(min(self.gains), -max(self.gains))
        return bool(np.isfinite(error) and least > 0 and to_fraction(error) <= share * least)

    def _take_off(self, gains: NDArray[np.object_], totals: NDArray[np.object_]) -> None:
        graph = self._game.matrix.graph
        self.gains += gains[:-1]
        shaped = self._exact - gains[self._components[:-1]] - totals[self._game.topology.owners]
        np.add.at(shaped, owners(graph.indptr), self._chances * totals[graph.indices])
        self._exact, self._rewards = shaped, np.array([*map(to_double, shaped), 0.0], np.float64)


def _exactly(values: Floats) -> NDArray[np.object_]:
    return np.array(list(map(to_fraction, values.tolist())), object)
