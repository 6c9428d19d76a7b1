"""Policy iteration, for one player or two, given a way to judge a proper policy.

Let v be the values of a pair of policies. An option's advantage is its worth under v less its
state's value, and it is tight if that is 0. Each round takes the first of these steps that applies.

1. The opponent switches to options with a negative advantage.
2. The opponent traps play where v > 0: he can stay there for ever by tight options, which pays 0.
3. The player switches to options with a positive advantage.
4. The player traps play where v < 0, whatever tight options the opponent takes.

Steps 1 and 2 lower v, so they end, and then the opponent's policy is a best reply. Only then does
the player change hers, since improving both at once can cycle. Under her new policy v rises on
average with every move, against any reply. A loop that play keeps to has only tight options, so it
is an old loop, where v <= 0, or her trap. So the best reply's values are at least v, and higher
where she switched. No policy of hers comes twice.

When no step applies, v solves the optimality equations, but so may other values. The traps settle
it. Against her policy v never falls on average, and by step 2 endless play has v <= 0: so she gets
at least v. Since step 4 fails, the opponent has tight options that surely lead out of v < 0, and he
takes those. Then v never rises on average and endless play has v >= 0: so she gets at most v.

With one player, a switch could close a loop only if that gained on average, and those are found
beforehand. With two, no loop may have rewards.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from exactprob.kernels.arrays import NONE, Floats, Ints, Signs, flagged, where
from exactprob.solvers.mdp.game import Arena

PLAYER, OPPONENT = 1, -1


class Verdict(NamedTuple):
    """The sign of each advantage; a rough rank of their sizes; and a way to the values' signs."""

    signs: Signs
    merits: Floats
    value_signs: Callable[[Ints], Signs]


def improve(arena: Arena, policy: Ints, verdict: Verdict) -> bool:
    """Change the policy in place. False if it is the best; the opponent may still swap ties."""
    sides = (OPPONENT, PLAYER) if arena.has_opponent else (PLAYER,)
    return any(
        switch(arena, policy, verdict, side) or _trap(arena, policy, verdict, side)
        for side in sides
    )


def switch(arena: Arena, policy: Ints, verdict: Verdict, side: int) -> bool:
    better = where(verdict.signs == side)
    better = better[arena.opposed[arena.choices.owners[better]] == (side == OPPONENT)]
    better = better[np.argsort(verdict.merits[better], kind="stable")]
    policy[arena.choices.owners[better]] = better  # The last of a state's, the greatest, stays.
    return len(better) > 0


def _trap(arena: Arena, policy: Ints, verdict: Verdict, side: int) -> bool:
    choices, is_empty = arena.choices, arena.matrix.graph.is_empty
    if arena.must_end or -side not in arena.rewards.signs() or choices.states.is_acyclic:
        return False
    own, tight = arena.opposed == (side == OPPONENT), verdict.signs == 0
    is_own = own[choices.owners]
    if side == OPPONENT:
        tight &= is_own | flagged(len(tight), policy)
    allowed = tight & ~is_empty & (arena.is_free | ~is_own)
    exits = choices.having(tight & is_empty & ~is_own)
    found = choices.attract(exits, allowed, own)
    if len(suspects := where(~found.reached)):
        exits[suspects[verdict.value_signs(suspects) != -side]] = True
        found = choices.attract(exits, allowed, own)
    if not found.reached.all():
        trapped = ~found.reached & own
        policy[trapped] = choices.pick(allowed & ~found.hit)[trapped]
        return bool(trapped.any())
    if side == PLAYER:
        leaving = ~own & (found.policy != NONE)
        policy[leaving] = found.policy[leaving]
    return False
