"""Where programs for the built-in games go wrong, derived from the ranges and the exact answers."""

from __future__ import annotations

import itertools
import math
import random
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction

from exactprob.checking.ranges import Number, Numbers, Range, in_turn, within
from exactprob.games.result import number
from exactprob.games.ruin.game import ruin

GOAL = 1_000_000

_SPECIAL_CHANCES = ("0.5", "0", "1", "0.49", "0.51", "0.499999", "0.500001", "0.01", "0.99")
# The search for boundaries stays among games that solve in well under a millisecond.
_FAR = 60
# Gaps to a boundary are grouped by their first digit's place, to meet an epsilon of any size.
_GAP_PLACES = (3, 5, 7, 9, 12, 15, 25)


def ruin_cases(ranges: Sequence[Range]) -> dict[str, list[Numbers]]:
    a, b, c, d, p = ranges
    paying = [Range(r.clip(max(r.low, 1)), r.high) for r in (c, d)]
    (c1, c2), (d1, d2) = ((r.low, r.clip(r.low + 1)) for r in paying)
    moneys = [(a.low, b.low), (a.clip(a.low + 3), b.clip(b.low + 2)), (a.high, b.high)]
    idle = [(0, 0), (0, d1), (c1, 0), (0, d.high), (c.high, 0)]
    on, below, above = _boundaries(ranges, paying)
    families: dict[str, Iterable[Numbers]] = {
        "corner": itertools.product(*ranges),
        "zero stake": (
            (*moneys[(i + j) % 3], *stakes, x)
            for (i, x), (j, stakes) in itertools.product(
                enumerate(p.chances("0.5", "0", "1", "0.999", "0.001")), enumerate(idle)
            )
        ),
        "special p": (
            (*game, x)
            for game in [(*moneys[1], c1, d1), (*moneys[2], c1, d1), (*moneys[1], c2, d1)]
            for x in p.chances(*_SPECIAL_CHANCES)
        ),
        "last payment": _last_payments(ranges, paying),
        "large stake": _large_stakes(ranges, paying),
        "inexact p": (
            (a.low, b.low, c1, d1, Fraction(n, 100)) for n in range(100) if int(n / 100 * 100) < n
        ),
        "on a boundary": on,
        "just below a boundary": below,
        "just above a boundary": above,
        "long game": (
            (a.high // part, b.high, down, up, p.clip(round(Fraction(up, down + up), 2)))
            for part in (1, 3)
            for down, up in [(c1, d1), (c2, d1), (c1, d2), (c2, d2), (c1, d1 + 3), (c1 + 2, d2)]
            if down + up
        ),
    }
    return {name: [x for x in cases if within(x, ranges)] for name, cases in families.items()}


def _last_payments(ranges: Sequence[Range], paying: Sequence[Range]) -> Iterator[Numbers]:
    """Holdings that just cover a stake or just fall short, with stakes that share a factor too."""
    a, b, _, _, p = ranges
    chances = itertools.cycle(p.chances("0.37", "0.62", "0.45"))
    for i, j in [(0, 1), (2, 1), (3, 5), (int(a.high) - 1, 6)]:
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


def _large_stakes(ranges: Sequence[Range], paying: Sequence[Range]) -> Iterator[Numbers]:
    """Stakes around all the money there is, against a small stake that comes up more often."""
    a, b, _, _, p = ranges
    c, d = paying
    for held, other in [(a.clip(1), b.clip(1)), (a.clip(9), b.clip(7)), (a.high, b.high)]:
        for stake in (held + other, held + other + 1, (held + other) * 4 // 5):
            small, rare = 1 + stake // 8, Fraction(13 if stake > 9 else 37, 100)
            yield held, other, c.clip(stake), d.clip(small), p.clip(rare)
            yield held, other, c.clip(small), d.clip(stake), p.clip(1 - rare)


def _boundaries(
    ranges: Sequence[Range], paying: Sequence[Range]
) -> tuple[list[Numbers], list[Numbers], list[Numbers]]:
    """Cases whose percentage is whole, a hair below a whole number, and a hair above one."""
    whole: defaultdict[object, list[Numbers]] = defaultdict(list)
    near: dict[bool, defaultdict[object, list[Numbers]]] = {
        side: defaultdict(list) for side in (True, False)
    }
    for case in dict.fromkeys(_candidates(ranges, paying)):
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


def _candidates(ranges: Sequence[Range], paying: Sequence[Range]) -> Iterator[Numbers]:
    a, b, _, _, p = ranges
    (c1, *cs), (d1, *ds) = (r.near(0, 1) for r in paying)
    stakes = [(c1, d1), *((c, d1) for c in cs), *((c1, d) for d in ds)]
    # One toss decides, so the answer is 1 - p.
    for hundredths in sorted(range(1, 100), key=lambda n: n % 10 > 0):
        yield a.low, b.low, c1, d1, p.clip(Fraction(hundredths, 100))
    # A fair walk ends at a + 1 out of a + b + 2.
    for size in (4, 5, 10, 20, 25, 50, 100):
        for held in range(size - 1):
            yield a.clip(held * c1), b.clip((size - 2 - held) * c1), c1, d1, p.clip(Fraction(1, 2))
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


def _chance(game: Numbers, p: Number) -> Fraction:
    a, b, c, d = game
    return Fraction(number(ruin(a, b, c, d, p).a_wins))


def _crossing(game: Numbers, percent: int, p: Range) -> list[Number]:
    """The six-place chances between which the percentage, which falls with p, passes a value."""
    low, high = math.ceil(p.low * 10**6), math.floor(p.high * 10**6)
    while high - low > 1:
        middle = (low + high) // 2
        if 100 * _chance(game, Fraction(middle, 10**6)) >= percent:
            low = middle
        else:
            high = middle
    return [p.clip(Fraction(n, 10**6)) for n in (low, high)]


def random_ruin(ranges: Sequence[Range], rng: random.Random) -> Numbers:
    """Large stakes end a game at once, so half of the draws have small ones."""
    a, b, c, d, p = ranges
    stakes = [Range(r.low, r.clip(r.low + 9)) for r in (c, d)] if rng.random() < 0.5 else [c, d]
    return *(r.draw_whole(rng) for r in (a, b, *stakes)), p.draw_chance(rng, 2)


def millionaire_cases(ranges: Sequence[Range]) -> dict[str, list[Numbers]]:
    rounds, p, money = ranges
    games = zip(
        itertools.cycle(rounds.near(2, 0, 6)), (GOAL * 3 // 5, GOAL // 2, GOAL // 3, GOAL - 1)
    )
    all_rounds = sorted({*rounds.near(*range(15)), int(rounds.high)})
    families: dict[str, Iterable[Numbers]] = {
        "corner": itertools.product(rounds, (*p, *p.chances("0.6")), money),
        "special p": (
            (m, x, money.clip(held))
            for m, held in games
            for x in p.chances(*_SPECIAL_CHANCES, "0.000001", "0.999999")
        ),
        # The two methods part slowly around 1/2, and fastest with half the goal and many rounds.
        "near 1/2": (
            (rounds.near(10)[0], Fraction(1, 2) + Fraction(side, 10**n), money.clip(GOAL // 2))
            for n, side in itertools.product(range(2, 7), (1, -1))
        ),
        "on a step": in_turn(_steps(m, p, money, 0) for m in all_rounds),
        "just below a step": in_turn(_steps(m, p, money, -1) for m in all_rounds),
        "just above a step": in_turn(_steps(m, p, money, 1) for m in all_rounds),
    }
    return {name: [x for x in cases if within(x, ranges)] for name, cases in families.items()}


def _steps(rounds: int, p: Range, money: Range, side: int) -> Iterator[Numbers]:
    """Whole amounts at the steps, which are the multiples of GOAL / 2^rounds.

    money * 2^rounds modulo GOAL runs through the multiples of their gcd, so solving that
    congruence for 0 or for one gcd either way gives the amounts nearest to a step.
    """
    shared = math.gcd(2**rounds, GOAL)
    period = GOAL // shared
    # At 1/2 every step is equally high. Elsewhere the lowest or the highest are the tall ones.
    trials: list[tuple[str, Number]] = [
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
        yield rounds, p.chances(chance)[0], amount if amount <= money.high else amount - period
    if side and rounds <= 14:
        first = -(-GOAL // 2**rounds)
        yield rounds, p.chances("0.95")[0], first - 1 if side < 0 else first


def random_millionaire(ranges: Sequence[Range], rng: random.Random) -> Numbers:
    """Few rounds are likelier, since the textbook method takes four times as long with each."""
    rounds, p, money = ranges
    fewer = min(rounds.draw_whole(rng), rounds.draw_whole(rng))
    return fewer, p.draw_chance(rng, 6), money.draw_whole(rng)
