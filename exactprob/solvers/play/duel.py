"""Two players, where play can keep to a loop whose rewards matter.

With a discount every game ends, and one near enough to 1 has policies that are best for all nearer
ones (Blackwell). Such a pair is only a guess. Each policy is then answered by the other side's
exact best reply, as a game for one. The value lies between the two replies' values; so where they
are equal it is proved, and each policy attains it against anything. Where a reply's total has no
meaning, the error names its loop.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from flint import fmpq

from exactprob.algebra.rings import INTEGERS, RationalFunction
from exactprob.errors import LimitError
from exactprob.kernels.arrays import Flags, Ints, counting, flagged, ints, where
from exactprob.linear.floats import DOUBLES
from exactprob.linear.table import Amounts, ValueTable
from exactprob.solvers.modes import Exactly, Found, Mode, Undefined
from exactprob.solvers.play.arena import Arena
from exactprob.solvers.play.contest import Contest, Play
from exactprob.solvers.play.guessing import guess
from exactprob.solvers.play.optimum import optimise
from exactprob.solvers.play.signs import Sample

Solver = Callable[[Contest, Mode, Sample], Play]

# The discounts are 1 - 2^-bits. Doubles serve for the first.
_BITS = (24, 64, 128, 256, 512, 1024, 2048, 4096)


class _Reply(NamedTuple):
    """One side's best play against the other's policy, whose options are these of the whole."""

    contest: Contest
    options: Ints
    play: Play
    values: Sequence[Found]


class Duel:
    def __init__(self, policy: Ints, replies: Sequence[_Reply], valued: Play) -> None:
        self._policy, self._replies, self._valued = policy, replies, valued
        tied = [reply.options[reply.play.moves(counting(len(policy)))[1]] for reply in replies]
        count = 1 + max(int(reply.options.max()) for reply in replies)
        self._ties = flagged(count, np.concatenate(tied))

    def objection(self, state: int) -> Undefined | None:
        values = (reply.values[state] for reply in self._replies)
        return next((value for value in values if isinstance(value, Undefined)), None)

    def values(self, states: Ints) -> Sequence[Found]:
        objections = [self.objection(state) for state in states.tolist()]
        defined = ints([s for s, no in zip(states.tolist(), objections, strict=True) if not no])
        found = iter(self._valued.values(defined))
        return [objection or next(found) for objection in objections]

    def moves(self, states: Ints) -> tuple[Ints, Flags]:
        return self._policy, self._ties


def solve(contest: Contest, mode: Mode, sample: Sample, hint: Ints | None, alone: Solver) -> Duel:
    """With a symbol, the hint is the pair that was proved at the sample."""
    earlier = ints([])
    for policy in _candidates(contest) if hint is None else [hint]:
        replies = [_reply(contest, policy, fixed, sample, alone) for fixed in (True, False)]
        pairs = list(zip(replies[0].values, replies[1].values, strict=True))
        defined = [pair for pair in pairs if not any(isinstance(x, Undefined) for x in pair)]
        gaps = [pair for pair in defined if pair[0] != pair[1]]
        if hint is not None:  # Formulas that meet only at the sample mark it as a breakpoint.
            sample.witnesses += [
                x.top for a, b in gaps if isinstance(x := _gap(a, b), RationalFunction)
            ]
        # A nearer discount might avoid a loop with no meaning, so wait until the pair stays.
        elif gaps or (len(defined) < len(pairs) and not np.array_equal(policy, earlier)):
            earlier = policy
            continue
        valued = replies[0].play
        if not isinstance(mode, Exactly):
            valued = alone(replies[0].contest, mode, sample)
        return Duel(policy, replies, valued)
    raise LimitError(
        "no pair of policies could be proved best for the rewards on this game's loops; "
        "give a discount below 1, or a deadline"
    )


def _gap(first: Found, second: Found) -> object:
    kinds = (fmpq, RationalFunction)
    return first - second if isinstance(first, kinds) and isinstance(second, kinds) else None


def _candidates(contest: Contest) -> Iterator[Ints]:
    policy = None
    for bits in _BITS:
        arena = _discounted(contest, bits)
        if policy is None:
            with DOUBLES.in_use():
                policy = guess(arena, DOUBLES)
        else:
            policy = optimise(arena, Sample(INTEGERS), ints([]), policy.copy())[0]
        yield policy[:-1]


def _discounted(contest: Contest, bits: int) -> Arena:
    """If endless play is costly, each step costs a hair: far less than 1, far more than 2^-bits."""
    rewards, model = contest.rewards, contest.model
    if contest.costly:
        moving, hair = where(~model.matrix.graph.is_empty), fmpq(1, 2 ** (bits // 2))
        raised = ValueTable(rewards.table[number] + hair for number in range(len(rewards.table)))
        rewards = rewards.replaced(moving, Amounts(rewards.numbers[moving], raised))
    return contest._replace(
        model=model.discounted(1 - fmpq(1, 2**bits)),
        rewards=rewards.followed_by(Amounts.zero(1)),
        opposed=np.append(contest.opposed, False),
        costly=False,
    ).arena()


def _reply(
    contest: Contest, policy: Ints, is_opponent_fixed: bool, sample: Sample, alone: Solver
) -> _Reply:
    model = contest.model
    is_fixed = (contest.opposed == is_opponent_fixed)[model.choices.owners]
    kept = ~is_fixed | flagged(model.matrix.size, policy)
    game = contest._replace(
        model=model.keeping(kept),
        rewards=contest.rewards.take(where(kept)),
        opposed=flagged(model.size),
        side=contest.side if is_opponent_fixed else -contest.side,
    )
    own = Sample(sample.ring, sample.point)
    play = alone(game, Exactly(), own)
    sample.witnesses += own.witnesses
    sample.jumps += own.jumps
    return _Reply(game, where(kept), play, play.values(counting(model.size)))
