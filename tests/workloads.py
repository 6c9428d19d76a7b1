"""Games as a user would write them, shared by the tests and the benchmark."""

import itertools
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
