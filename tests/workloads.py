"""Games as a user would write them, shared by the tests and the benchmark."""

import functools
import itertools
from collections import Counter
from fractions import Fraction

from oracles import PAYOFFS

import exactprob as ep


def walk(start, top, up, down_by=1):
    """From 0 to top, exclusive."""
    down = 1 - up
    return ep.Chain(start, lambda x: [(up, x + 1), (down, x - down_by)] if 0 < x < top else [])


def ruin(a, b, c, d, p):
    q = 1 - p

    def step(x):
        if 0 <= x <= a + b:
            yield p, max(x - c, -1)
            yield q, min(x + d, a + b + 1)

    return ep.Chain(a, step), lambda x: x > a + b


def four_coins(rounds, p=Fraction(1, 2)):
    coins = [p * p, 2 * p * (1 - p), (1 - p) * (1 - p)]
    cells = [
        (coins[i] * coins[j], a - b)
        for i, row in enumerate(PAYOFFS)
        for j, (a, b) in enumerate(row)
    ]

    def step(state):
        played, lead = state
        return [(chance, (played + 1, lead + gain)) for chance, gain in cells if played < rounds]

    return ep.Chain((0, 0), step), lambda state: state[0] == rounds and state[1] > 0


def three_gamblers(total):
    sixth = Fraction(1, 6)

    def step(money):
        if all(money):
            for payer, payee in itertools.permutations(range(3), 2):
                after = list(money)
                after[payer] -= 1
                after[payee] += 1
                yield sixth, tuple(after)

    a, b = total // 4, total // 3
    return ep.Chain((a, b, total - a - b), step), lambda money: money[0] == 0


def board(side, p):
    right, left, quarter = p / 2, (1 - p) / 2, Fraction(1, 4)

    def step(square):
        x, y = square
        if 0 < x < side and 0 < y < side:
            yield from [(right, (x + 1, y)), (left, (x - 1, y))]
            yield from [(quarter, (x, y + 1)), (quarter, (x, y - 1))]

    return ep.Chain((side // 2, side // 3), step), lambda square: square[0] == 0


def gambler(goal, p, start=None, least=1):
    q = 1 - p

    def moves(x):
        stakes = range(least, min(x, goal - x) + 1) if 0 < x < goal else ()
        return {stake: [(p, x + stake), (q, x - stake)] for stake in stakes}

    return ep.Decision(start or goal // 3, moves), lambda x: x == goal


def slippery_floor(side):
    ahead, aside = Fraction(4, 5), Fraction(1, 10)

    def moves(square):
        x, y = square

        def to(dx, dy):
            return min(max(x + dx, 0), side), min(max(y + dy, 0), side)

        return {
            (dx, dy): [(ahead, to(dx, dy)), (aside, to(dy, dx)), (aside, to(-dy, -dx))]
            for dx, dy in ((1, 0), (-1, 0), (0, 1), (0, -1))
            if square != (side, side)
        }

    return ep.Decision((0, 0), moves)


@functools.cache
def risk_losses(attackers, defenders):
    """For so many dice on each side, the chance of each pair of losses."""
    counts = Counter()
    for dice in itertools.product(range(6), repeat=attackers + defenders):
        pairs = zip(sorted(dice[:attackers])[::-1], sorted(dice[attackers:])[::-1], strict=False)
        lost = sum(mine <= theirs for mine, theirs in pairs)
        counts[lost, min(attackers, defenders) - lost] += 1
    return [(Fraction(n, counts.total()), losses) for losses, n in counts.items()]


def risk(armies):
    losses = {(a, d): risk_losses(a, d) for a in (1, 2, 3) for d in (1, 2)}

    def step(state):
        a, d = state
        return [(c, (a - i, d - j)) for c, (i, j) in losses.get((min(a, 3), min(d, 2)), ())]

    starts = itertools.product(range(1, armies + 1), repeat=2)
    return ep.Chain((armies, armies), step).each(starts), lambda state: state[1] == 0


def ring(squares):
    sixth = Fraction(1, 6)
    return ep.Chain(0, lambda x: [(sixth, (x + k) % squares) for k in range(1, 7) if x != 1])


def reflecting_walk(top):
    up, down = Fraction(2, 5), Fraction(3, 5)
    return ep.Chain(0, lambda x: [(up, min(x + 1, top)), (down, max(x - 1, 0))])


def quit_or_climb(top):
    def moves(x):
        if x in ("quit", top):
            return {}
        return {"quit": [(1, "quit")], "climb": [("9/10", x + 1), ("1/10", max(x - 1, 0))]}

    return ep.Decision(0, moves), lambda x: 2 if x == top else 1


def two_heads(p=Fraction(1, 2)):
    return ep.Chain(0, lambda run: [(p, run + 1), (1 - p, 0)] if run < 2 else [])
