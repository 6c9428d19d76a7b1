"""Policy iteration, for one player or two, given a way to judge a proper policy.

Let v be the values of a pair of policies. A choice's advantage is its worth under v less its
state's value, and it is tight if that is 0. Each round takes the first of these steps that applies.

1. The opponent switches to choices with a negative advantage.
2. The opponent traps play where v > 0: he can stay there for ever by tight choices, which pays 0.
3. The player switches to choices with a positive advantage.
4. The player traps play where v < 0, whatever tight choices the opponent takes.

Steps 1 and 2 lower v, so they end, and then the opponent's policy is a best reply. Only then does
the player change hers, since improving both at once can cycle. Under her new policy v rises on
average with every move, against any reply. A loop that play keeps to has only tight choices, so it
is an old loop, where v <= 0, or her trap. So the best reply's values are at least v, and higher
where she switched. No policy of hers comes twice.

When no step applies, v solves the optimality equations, but so may other values. The traps settle
it. Against her policy v never falls on average, and by step 2 endless play has v <= 0: so she gets
at least v. Since step 4 fails, the opponent has tight choices that surely lead out of v < 0, and he
takes those. Then v never rises on average and endless play has v >= 0: so she gets at most v.

With one player, a switch could close a loop only if that gained on average, and those are found
beforehand. With two, no loop may have rewards.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from exactprob.kernels.arrays import NONE, Floats, Ints, Signs, flagged, where
from exactprob.solvers.mdp.game import StochasticGame

PLAYER, OPPONENT = 1, -1


class Verdict(NamedTuple):
    """The sign of each advantage; a rough rank of their sizes; and a way to the values' signs."""

    signs: Signs
    merits: Floats
    value_signs: Callable[[Ints], Signs]


def improve(game: StochasticGame, policy: Ints, verdict: Verdict) -> bool:
    """Change the policy in place. False if it is the best; the opponent may still swap ties."""
    sides = (OPPONENT, PLAYER) if game.has_opponent else (PLAYER,)
    return any(
        switch(game, policy, verdict, side) or _trap(game, policy, verdict, side) for side in sides
    )


def switch(game: StochasticGame, policy: Ints, verdict: Verdict, side: int) -> bool:
    better = where(verdict.signs == side)
    better = better[game.opposed[game.topology.owners[better]] == (side == OPPONENT)]
    better = better[np.argsort(verdict.merits[better], kind="stable")]
    policy[game.topology.owners[better]] = better  # The last of a state's, the greatest, stays.
    return len(better) > 0


def _trap(game: StochasticGame, policy: Ints, verdict: Verdict, side: int) -> bool:
    topology, is_empty = game.topology, game.matrix.graph.is_empty
    if game.must_end or -side not in game.rewards.signs() or topology.states.is_acyclic:
        return False
    own, tight = game.opposed == (side == OPPONENT), verdict.signs == 0
    is_own = own[topology.owners]
    if side == OPPONENT:
        tight &= is_own | flagged(len(tight), policy)
    allowed = tight & ~is_empty & (game.is_free | ~is_own)
    exits = topology.having(tight & is_empty & ~is_own)
    found = topology.attract(exits, allowed, own)
    if len(suspects := where(~found.reached)):
        exits[suspects[verdict.value_signs(suspects) != -side]] = True
        found = topology.attract(exits, allowed, own)
    if not found.reached.all():
        trapped = ~found.reached & own
        policy[trapped] = topology.pick(allowed & ~found.hit)[trapped]
        return bool(trapped.any())
    if side == PLAYER:
        leaving = ~own & (found.policy != NONE)
        policy[leaving] = found.policy[leaving]
    return False
