"""Ruin as a command and a contest problem, and where its programs go wrong."""

from __future__ import annotations

import itertools
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from fractions import Fraction
from typing import TYPE_CHECKING, ClassVar

from exactprob.games.result import Result, number
from exactprob.games.ruin.game import Ruin, ruin
from exactprob.numbers.rounding import decimal, readable
from exactprob.problems.cases import Arguments, Numbers, Numeral, in_turn
from exactprob.problems.entry import SPECIAL_CHANCES, Contest, Entry, Evidence, Flag

if TYPE_CHECKING:
    import random

    from exactprob.problems.space import Slot
    from exactprob.questions.equations import Equations

_HELP = """\
Player A holds A and player B holds B. A coin shows heads with chance P. On heads A pays C to
B; on tails B pays D to A. The first who owes a payment and cannot make it loses.

floor_percent is floor(100 * a_wins). P may be a symbol or an expression, such as p or 1-p.
A purse may be inf, or with stakes of 1 a symbol."""

_LONG, _ENDLESS = "long game", "endless"
_LONG_ROUNDS = 20
_HAIR = Fraction(1, 1000)
# The search for boundaries stays among games that solve in well under a millisecond.
_FAR = 60
# Gaps to a boundary are grouped by their first digit's place, to meet an epsilon of any size.
_GAP_PLACES = (3, 5, 7, 9, 12, 15, 25)


class _RuinContest(Contest):
    default_ranges: ClassVar[Mapping[str, tuple[Numeral, Numeral]]] = {
        "a": (0, 49),
        "b": (0, 49),
        "c": (0, 100),
        "d": (0, 100),
        "p": (0, 1),
    }
    has_percent = True
    circumstantial = (_LONG, _ENDLESS)
    measured = _LONG

    def aims(self) -> Mapping[str, Iterable[Numbers]]:
        a, b, c, d, p = self.slots
        paying = [r._replace(low=r.clip(1)) for r in (c, d)]
        (c1, c2), (d1, d2) = ((r.low, r.clip(r.low + 1)) for r in paying)
        moneys = [(a.low, b.low), (a.clip(a.low + 3), b.clip(b.low + 2)), (a.high, b.high)]
        idle = [(0, 0), (0, d1), (c1, 0), (0, d.high), (c.high, 0)]
        on, below, above = _boundaries(self.slots, paying)
        return {
            "corner": itertools.product(*((r.low, r.high) for r in (a, b, c, d)), p.chances(0, 1)),
            "zero stake": (
                (*moneys[(i + j) % 3], *stakes, x)
                for (i, x), (j, stakes) in itertools.product(
                    enumerate(p.chances("0.5", "0", "1", "0.999", "0.001")), enumerate(idle)
                )
            ),
            "special p": (
                (*game, x)
                for game in [(*moneys[1], c1, d1), (*moneys[2], c1, d1), (*moneys[1], c2, d1)]
                for x in p.chances(*SPECIAL_CHANCES)
            ),
            "last payment": _last_payments(self.slots, paying),
            "large stake": _large_stakes(self.slots, paying),
            "inexact p": (
                (a.low, b.low, c1, d1, Fraction(n, 100))
                for n in range(100)
                if int(n / 100 * 100) < n
            ),
            "on a boundary": on,
            "just below a boundary": below,
            "just above a boundary": above,
            "long game": (
                (a.high // part, b.high, down, up, p.chance(round(Fraction(up, down + up), 2)))
                for part in (1, 3)
                for down, up in [(c1, d1), (c2, d1), (c1, d2), (c2, d2), (c1, d1 + 3), (c1 + 2, d2)]
                if down + up
            ),
        }

    def draw(self, rng: random.Random) -> Numbers:
        """Large stakes end a game at once, so half of the draws have small ones."""
        a, b, c, d, p = self.slots
        stakes = (
            [r._replace(high=r.clip(r.low + 9)) for r in (c, d)] if rng.random() < 0.5 else [c, d]
        )
        return *(r.draw(rng) for r in (a, b, *stakes)), p.draw_chance(rng, 2)

    def extent(self) -> int:
        return sum(money.high for money in self.slots[:2])

    def measure(self, arguments: Arguments) -> Fraction | float:
        return number(ruin(*arguments).mean_duration)

    def causes(self, evidence: Evidence) -> dict[str, str]:
        mean, found = self.measure(evidence.arguments), evidence.found
        if isinstance(mean, float):
            return {_ENDLESS: "the game never ends, so nobody wins"}
        if self.floors and isinstance(evidence.value, Fraction) and evidence.got is not None:
            found = _crossed_boundary(100 * evidence.value, evidence.got) | found
        if mean >= _LONG_ROUNDS and not found:
            return {_LONG: f"the game lasts {readable(mean, digits=6)} rounds on average"}
        return found


def _crossed_boundary(percent: Fraction, got: Fraction) -> dict[str, str]:
    """The answer is the integer just across a boundary that the exact value touches."""
    nearest = round(percent)
    gap = abs(percent - nearest)
    if gap > _HAIR or got != (nearest if percent < nearest else nearest - 1):
        return {}
    if not gap:
        return {"boundary": f"the exact value sits on the boundary: 100 P is exactly {nearest}"}
    side = "below" if percent < nearest else "above"
    return {side: f"100 P is only {readable(gap, digits=3)} {side} the boundary {nearest}"}


def _last_payments(slots: Sequence[Slot], paying: Sequence[Slot]) -> Iterator[Numbers]:
    """Holdings that just cover a stake or just fall short, with stakes that share a factor too."""
    a, b, _, _, p = slots
    chances = itertools.cycle(p.chances("0.37", "0.62", "0.45"))
    for i, j in [(0, 1), (2, 1), (3, 5), (a.high - 1, 6)]:
        c, d = paying[0].near(i)[0], paying[1].near(j)[0]
        for extra_a, extra_b in [
            (0, 0),
            (-1, 0),
            (0, -1),
            (-1, -1),
            (1, 0),
            (0, 1),
            (c + 1, d - 1),
        ]:
            yield a.clip(c + extra_a), b.clip(d + extra_b), c, d, next(chances)


def _large_stakes(slots: Sequence[Slot], paying: Sequence[Slot]) -> Iterator[Numbers]:
    """Stakes around all the money there is, against a small stake that comes up more often."""
    a, b, _, _, p = slots
    c, d = paying
    for held, other in [(a.clip(1), b.clip(1)), (a.clip(9), b.clip(7)), (a.high, b.high)]:
        for stake in (held + other, held + other + 1, (held + other) * 4 // 5):
            small, rare = 1 + stake // 8, Fraction(13 if stake > 9 else 37, 100)
            yield held, other, c.clip(stake), d.clip(small), p.chance(rare)
            yield held, other, c.clip(small), d.clip(stake), p.chance(1 - rare)


def _boundaries(
    slots: Sequence[Slot], paying: Sequence[Slot]
) -> tuple[list[Numbers], list[Numbers], list[Numbers]]:
    """Cases whose percentage is whole, a hair below a whole number, and a hair above one."""
    whole: defaultdict[object, list[Numbers]] = defaultdict(list)
    near: dict[bool, defaultdict[object, list[Numbers]]] = {
        side: defaultdict(list) for side in (True, False)
    }
    for case in dict.fromkeys(_candidates(slots, paying)):
        percent = 100 * _chance(case[:4], case[4])
        nearest = round(percent)
        gap = abs(percent - nearest)
        if not gap and 0 < nearest < 100:
            # Doubles miss a boundary when p, or the answer itself, rounds to the wrong side.
            rounded = _chance(case[:4], Fraction(float(case[4])))
            misses = 100 * rounded < nearest, 100 * float(rounded) < nearest
            whole[misses, min(case[0] + case[1], 30) // 8].append(case)
        elif gap and (depth := sum(gap * 10**n < 1 for n in _GAP_PLACES)):
            near[percent < nearest][-depth, nearest in (0, 100)].append(case)
    on = itertools.islice(in_turn(whole.values()), 50)
    below, above = (
        list(in_turn(group[:: 1 + len(group) // most] for _, group in sorted(near[side].items())))
        for side, most in ((True, 4), (False, 2))
    )
    return list(on), below, above


def _candidates(slots: Sequence[Slot], paying: Sequence[Slot]) -> Iterator[Numbers]:
    a, b, _, _, p = slots
    (c1, *cs), (d1, *ds) = (r.near(0, 1) for r in paying)
    stakes = [(c1, d1), *((c, d1) for c in cs), *((c1, d) for d in ds)]
    # One toss decides, so the answer is 1 - p.
    for hundredths in sorted(range(1, 100), key=lambda n: n % 10 > 0):
        yield a.low, b.low, c1, d1, p.chance(Fraction(hundredths, 100))
    # A fair walk ends at a + 1 out of a + b + 2.
    for size in (4, 5, 10, 20, 25, 50, 100):
        for held in range(size - 1):
            yield (
                a.clip(held * c1),
                b.clip((size - 2 - held) * c1),
                c1,
                d1,
                p.chance(Fraction(1, 2)),
            )
    # After the first toss only a long run of one side could turn the game: 1 - p, and a hair.
    for run, x in itertools.product(
        range(3, 40, 2), p.chances("0.1", "0.5", "0.27", "0.9", "0.73")
    ):
        yield a.low, b.clip(run * c1), c1, paying[1].clip(run * c1), x
        yield a.clip(run * d1), b.low, paying[0].clip(run * d1), d1, x
    # Against a drift the answer tends to a simple limit, the faster the more the other side holds.
    rich = (4, 7, 11, 16, 24, 35, _FAR)
    moneys = [
        *itertools.product(a.near(0, 1), b.near(*rich)),
        *itertools.product(a.near(*rich), b.near(0, 1)),
    ]
    moneys += zip(a.near(*rich), b.near(*rich), strict=False)
    twentieths = p.chances(*(f"{k}/20" for k in (1, 2, 4, 5, 8, 10, 12, 15, 16, 18, 19)))
    for money, stake, x in itertools.product(moneys, stakes, twentieths):
        yield *money, *stake, x
    for target in (13, 50, 71):
        game = (a.near(4)[0], b.near(3)[0], *stakes[-1])
        yield from ((*game, x) for x in _crossing(game, target, p))


def _chance(game: Numbers, p: Numeral) -> Fraction:
    a, b, c, d = game
    return Fraction(number(ruin(a, b, c, d, p).a_wins))


def _crossing(game: Numbers, percent: int, p: Slot) -> list[Numeral]:
    """The six-place chances between which the percentage, which falls with p, passes a value."""
    low, high = math.ceil(p.chance(0) * 10**6), math.floor(p.chance(1) * 10**6)
    while high - low > 1:
        middle = (low + high) // 2
        if 100 * _chance(game, Fraction(middle, 10**6)) >= percent:
            low = middle
        else:
            high = middle
    return [p.chance(Fraction(n, 10**6)) for n in (low, high)]


def _judged(game: Result, places: int | None) -> str:
    assert isinstance(game, Ruin)
    return str(game.floor_percent) if places is None else decimal(game.a_wins, places)


def _equations(game: Result, extra: tuple[str, ...]) -> Equations:
    assert isinstance(game, Ruin)
    return game._equations(of_duration="mean_duration" in extra)


ENTRY = Entry(
    name="ruin",
    make=ruin,
    arguments=(*"abcdp",),
    required=(*"abcdp",),
    quantities=("a_wins", "b_wins", "endless", "floor_percent"),
    summary="Ruin with unequal stakes.",
    help=_HELP,
    examples=("5 3 2 1 0.7", "5 3 2 1 p --solve 1/2"),
    flags=(
        Flag(
            "duration",
            "Also give the mean and variance of the tosses.",
            quantities=("mean_duration", "duration_variance"),
        ),
        Flag(
            "equations",
            "Print the linear system for A's chance, or with --duration for the mean.",
            equations=_equations,
        ),
    ),
    judged=_judged,
    judge_help="lines of a b c d p; prints floor(100 * P), or with --places P itself",
    contest=_RuinContest,
)
