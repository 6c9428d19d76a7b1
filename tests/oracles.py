"""Slow, obvious solutions in plain fractions. They share no code with the package."""

import functools
import itertools
import math
from collections import defaultdict
from fractions import Fraction

PAYOFFS = [
    [(1, 0), (1, -1), (2, -1)],
    [(0, 1), (0, 0), (1, 0)],
    [(-1, 2), (0, 0), (0, -1)],
]


def gauss(matrix, constants):
    rows = [[*map(Fraction, row), Fraction(c)] for row, c in zip(matrix, constants, strict=True)]
    for k in range(len(rows)):
        swap = next(i for i in range(k, len(rows)) if rows[i][k])
        rows[k], rows[swap] = rows[swap], rows[k]
        rows[k] = [x / rows[k][k] for x in rows[k]]
        for i, row in enumerate(rows):
            if i != k and row[k]:
                rows[i] = [x - row[k] * y for x, y in zip(row, rows[k], strict=True)]
    return [row[-1] for row in rows]


def ruin(a, b, c, d, p):
    """A's chance, and the mean and the variance of the duration."""
    if (c == 0 or p == 0) and (d == 0 or p == 1):
        return 0, math.inf, math.inf
    states = range(a + b + 1)
    matrix = [
        [(x == y) - p * (y == x - c) - (1 - p) * (y == x + d) for y in states] for x in states
    ]
    wins = gauss(matrix, [(1 - p) * (x + d > a + b) for x in states])
    means = gauss(matrix, [1 for _ in states])
    squares = gauss(matrix, [2 * mean - 1 for mean in means])
    return wins[a], means[a], squares[a] - means[a] ** 2


def four_coins(rounds, p, p_b, payoffs=PAYOFFS):
    leads = {0: Fraction(1)}
    for _ in range(rounds):
        previous, leads = leads, defaultdict(Fraction)
        for tails in itertools.product((0, 1), repeat=4):
            coins = zip(tails, (p, p, p_b, p_b), strict=True)
            chance = math.prod(1 - bias if tail else bias for tail, bias in coins)
            a, b = payoffs[tails[0] + tails[1]][tails[2] + tails[3]]
            for lead, weight in previous.items():
                leads[lead + a - b] += weight * chance
    ahead = sum(weight for lead, weight in leads.items() if lead > 0)
    return ahead, 1 - ahead - leads.get(0, 0), leads.get(0, 0)


@functools.cache
def millionaire_grid(rounds, p):
    """The best chance with k/2^rounds of the goal, for every k, trying every stake."""
    if rounds == 0:
        return [Fraction(0), Fraction(1)]
    later, top = millionaire_grid(rounds - 1, p), 2**rounds
    return [
        max(
            p * later[(k + stake) // 2] + (1 - p) * later[(k - stake) // 2]
            for stake in range(min(k, top - k) + 1)
        )
        for k in range(top + 1)
    ]


def millionaire(rounds, p, money, goal):
    return millionaire_grid(rounds, p)[min(2**rounds, Fraction(money) * 2**rounds // goal)]


def reachable(matrix, source):
    seen = [source]
    for i in seen:
        seen += [j for j, chance in enumerate(matrix[i]) if chance and j not in seen]
    return set(seen)


def collected(matrix, amounts):
    """From each state, the mean sum of the amounts of the states visited. Final rows are zero."""
    states = range(len(matrix))
    live = [any(amounts[j] for j in reachable(matrix, i)) for i in states]
    return gauss([[(i == j) - matrix[i][j] * live[i] for j in states] for i in states], amounts)


def reaching(successors, aims):
    """The states from which an aim can be reached."""
    found, pending = set(aims), list(aims)
    entries = defaultdict(list)
    for state, targets in successors.items():
        for target in targets:
            entries[target].append(state)
    while pending:
        fresh = set(entries[pending.pop()]) - found
        found |= fresh
        pending += fresh
    return found


def sparse_totals(rows, amounts):
    """As `collected`, for rows given as {state: [(chance, next state), ...]}, by elimination."""
    earning = [state for state in rows if amounts.get(state)]
    live = reaching({s: [t for _, t in pairs] for s, pairs in rows.items()}, earning)
    equations = {state: defaultdict(Fraction, {None: amounts.get(state, 0)}) for state in live}
    for state in live:
        for chance, target in rows[state]:
            if target in live:
                equations[state][target] += chance
    order = [state for state in rows if state in live]
    for at, state in enumerate(order):
        stay = 1 - Fraction(equations[state].pop(state, 0))
        own = equations[state] = {key: x / stay for key, x in equations[state].items()}
        for other in order[at + 1 :]:
            if weight := equations[other].pop(state, 0):
                for key, x in own.items():
                    equations[other][key] += weight * x
    values = dict.fromkeys(rows, Fraction(0)) | {None: 1}
    for state in reversed(order):
        values[state] = sum(x * values[key] for key, x in equations[state].items())
    del values[None]
    return values


def spread_after(rows, start, steps):
    spread = {start: Fraction(1)}
    for _ in range(steps):
        earlier, spread = spread, defaultdict(Fraction)
        for state, mass in earlier.items():
            for chance, target in rows[state] or [(1, state)]:
                spread[target] += mass * chance
    return dict(spread)


def policy_values(table, policy, payoffs, rewards):
    """`table` is {state: {move: pairs}}. No loop of the policy may earn anything."""
    rows = {state: moves[policy[state]] if moves else [] for state, moves in table.items()}
    amounts = {s: rewards.get((s, policy[s]), 0) if rows[s] else payoffs.get(s, 0) for s in rows}
    return sparse_totals(rows, amounts)


def best_within(table, payoffs, rewards, rounds, pick):
    values = {state: payoffs.get(state, 0) for state in table}
    for _ in range(rounds):
        values = {
            state: pick(
                rewards.get((state, move), 0) + sum(c * values[t] for c, t in pairs)
                for move, pairs in moves.items()
            )
            if moves
            else payoffs.get(state, 0)
            for state, moves in table.items()
        }
    return values
