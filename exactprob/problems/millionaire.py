"""Millionaire as a command and a contest problem, and where its programs go wrong."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable, Iterator, Mapping
from fractions import Fraction
from typing import TYPE_CHECKING, ClassVar

from exactprob.games.millionaire import Millionaire, millionaire
from exactprob.games.result import Result
from exactprob.numbers.rounding import decimal
from exactprob.problems.cases import Arguments, Numbers, Numeral, in_turn, numbers_of
from exactprob.problems.entry import SPECIAL_CHANCES, Contest, Entry, Evidence, Flag

if TYPE_CHECKING:
    import random

    from exactprob.problems.space import Slot

_HELP = """\
You hold MONEY. In each of ROUNDS rounds you stake any part of it, and gain the stake with
chance P or else lose it. You win by ending with at least the goal.

wins is the best chance of that, and stake is an optimal first stake."""

GOAL = 1_000_000

_PLACES = 6
_STEP = "step"


class _MillionaireContest(Contest):
    default_ranges: ClassVar[Mapping[str, tuple[Numeral, Numeral]]] = {
        "rounds": (1, 15),
        "p": (0, 1),
        "money": (1, GOAL),
    }
    aliases: ClassVar[Mapping[str, str]] = {"m": "rounds", "x": "money"}
    circumstantial = (_STEP,)

    def aims(self) -> Mapping[str, Iterable[Numbers]]:
        rounds, p, money = self.slots
        games = zip(
            itertools.cycle(rounds.near(2, 0, 6)), (GOAL * 3 // 5, GOAL // 2, GOAL // 3, GOAL - 1)
        )
        all_rounds = sorted({*rounds.near(*range(15)), rounds.high})
        return {
            "corner": itertools.product(
                (rounds.low, rounds.high), p.chances(0, 1, "0.6"), (money.low, money.high)
            ),
            "special p": (
                (m, x, money.clip(held))
                for m, held in games
                for x in p.chances(*SPECIAL_CHANCES, "0.000001", "0.999999")
            ),
            # The two methods part slowly around 1/2, fastest with half the goal and many rounds.
            "near 1/2": (
                (rounds.near(10)[0], Fraction(1, 2) + Fraction(side, 10**n), money.clip(GOAL // 2))
                for n, side in itertools.product(range(2, 7), (1, -1))
            ),
            "on a step": in_turn(_steps(m, p, money, 0) for m in all_rounds),
            "just below a step": in_turn(_steps(m, p, money, -1) for m in all_rounds),
            "just above a step": in_turn(_steps(m, p, money, 1) for m in all_rounds),
        }

    def draw(self, rng: random.Random) -> Numbers:
        """Few rounds are likelier, since the textbook method takes four times as long with each."""
        rounds, p, money = self.slots
        fewer = min(rounds.draw(rng), rounds.draw(rng))
        return fewer, p.draw_chance(rng, 6), money.draw(rng)

    def extent(self) -> int:
        return self.slots[0].high

    def size(self, arguments: Arguments, text: str) -> tuple[int, int]:
        """Round money is simple money."""
        return int(numbers_of(arguments)[0]), len(text.rstrip("0"))

    def causes(self, evidence: Evidence) -> dict[str, str]:
        """The answer may be right for one unit of money more or less, across a step."""
        if self.modulus or evidence.got is None:
            return evidence.found
        rounds, p, money = numbers_of(evidence.arguments[:3])
        for other in (money - 1, money + 1):
            if other >= 0 and evidence.is_right_for((rounds, p, other, *evidence.arguments[3:])):
                cause = f"the answer is right for money {other}, across the boundary of a step"
                return {_STEP: cause} | evidence.found
        return evidence.found


def _steps(rounds: int, p: Slot, money: Slot, side: int) -> Iterator[Numbers]:
    """Whole amounts at the steps, which are the multiples of GOAL / 2^rounds.

    money * 2^rounds modulo GOAL runs through the multiples of their gcd, so solving that
    congruence for 0 or for one gcd either way gives the amounts nearest to a step.
    """
    shared = math.gcd(2**rounds, GOAL)
    period = GOAL // shared
    # At 1/2 every step is equally high. Elsewhere the lowest or the highest are the tall ones.
    trials: list[tuple[str, Numeral]] = [
        ("0.5", Fraction(2, 5)),
        ("0.9", 0),
        ("0.1", 1),
        ("0.6", Fraction(3, 4)),
        ("0.4", Fraction(1, 4)),
    ]
    residue = side * pow(2**rounds // shared, -1, period) % period
    for chance, share in trials[: 5 if rounds <= 8 else 3 if rounds <= 12 else 1]:
        aim = int(money.low + (money.high - money.low) * share)
        amount = aim + (residue - aim) % period
        yield rounds, p.chance(chance), amount if amount <= money.high else amount - period
    if side and rounds <= 14:
        first = -(-GOAL // 2**rounds)
        yield rounds, p.chance("0.95"), first - 1 if side < 0 else first


def _judged(game: Result, places: int | None) -> str:
    assert isinstance(game, Millionaire)
    return decimal(game.wins, _PLACES if places is None else places)


ENTRY = Entry(
    name="millionaire",
    make=millionaire,
    arguments=("rounds", "p", "money", "goal"),
    required=("rounds", "p", "money"),
    quantities=("wins", "stake"),
    summary="Millionaire, with best play.",
    help=_HELP,
    examples=("3 0.75 600000",),
    flags=(Flag("goal", metavar="AMOUNT", default=str(GOAL)),),
    judged=_judged,
    judge_help="lines of M P X; prints the chance to 6 places",
    contest=_MillionaireContest,
)
