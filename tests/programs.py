"""Right and faulty solutions. As a script: python programs.py NAME [--code-jam]."""

import math
import sys
from fractions import Fraction


def _eliminate(a, b, c, d, p, broke=lambda x: x < 0):
    """A's chance, in whatever arithmetic p has."""
    if (c == 0 or p == 0) and (d == 0 or p == 1):
        return 0 * p
    total, rows = a + b, {}
    for x in range(total + 1):
        rows[x] = row = {}
        for y, chance in ((x - c, p), (x + d, 1 - p)):
            y = "lost" if broke(y) else "won" if broke(total - y) else y
            row[y] = row.get(y, 0) + chance
    for x in [*(x for x in range(total + 1) if x != a), a]:
        row = rows.pop(x)
        row.pop(x, None)
        row = {y: chance / sum(row.values()) for y, chance in row.items() if chance}
        for other in rows.values():
            for y, chance in row.items() if (weight := other.pop(x, 0)) else ():
                other[y] = other.get(y, 0) + weight * chance
    return row.get("won", 0 * p)


def exact_floor(a, b, c, d, p):
    return math.floor(100 * _eliminate(a, b, c, d, Fraction(repr(p))))


def plain_floor(*game):
    return math.floor(100 * _eliminate(*game))


def epsilon_floor(*game):
    return math.floor(100 * _eliminate(*game) + 1e-9)


def clamped_floor(a, b, c, d, p, epsilon=1e-9):
    certain = (c == 0 or p == 0) and d > 0 and p < 1
    return 100 if certain else min(99, math.floor(100 * _eliminate(a, b, c, d, p) + epsilon))


def tiny_epsilon(*game):
    return clamped_floor(*game, epsilon=1e-13)


def cut_off(a, b, c, d, p):
    mass, won = {a: 1.0}, 0.0
    for _ in range(1000):
        previous, mass = mass, {}
        for x, weight in previous.items():
            for y, share in ((x - c, weight * p), (x + d, weight * (1 - p))):
                won += share * (y > a + b)
                if 0 <= y <= a + b:
                    mass[y] = mass.get(y, 0) + share
        if sum(mass.values()) < 1e-5:
            break
    return math.floor(100 * won)


def zero_loses(a, b, c, d, p):
    return math.floor(100 * _eliminate(a, b, c, d, Fraction(repr(p)), lambda x: x <= 0))


def endless_is_even(a, b, c, d, p):
    return 50 if c == d == 0 else exact_floor(a, b, c, d, p)


def stake_of_everything(a, b, c, d, p):
    return exact_floor(a, b, c + (c == a + b > 0), d, p)


def capped_stakes(a, b, c, d, p):
    return exact_floor(a, b, min(c, 64), min(d, 64), p)


def truncated_p(a, b, c, d, p):
    return exact_floor(a, b, c, d, int(p * 100) / 100 if p == round(p, 2) else p)


def bold_past_one_half(rounds, p, money):
    return (bold_everywhere if p < 0.501 else closed_form)(rounds, p, money)


def _bold(rounds, p, k):
    chance = 0
    for i in range(rounds):
        chance = p + (1 - p) * chance if k >> i & 1 else p * chance
    return 1.0 if k >= 2**rounds else chance


def _best(rounds, p, k):
    if p <= 0.5:
        return _bold(rounds, p, k)
    chance = 0
    for losses in range(rounds + 1):
        count = min(k, math.comb(rounds, losses))
        chance, k = chance + count * p ** (rounds - losses) * (1 - p) ** losses, k - count
    return chance


def closed_form(rounds, p, money):
    return _best(rounds, p, money * 2**rounds // 10**6)


def six_places(*game):
    return f"{closed_form(*game):.6f}"


def five_places(*game):
    return f"{closed_form(*game):.5f}"


def bold_everywhere(rounds, p, money):
    return _bold(rounds, p, money * 2**rounds // 10**6)


def strict_step(rounds, p, money):
    return 1.0 if money == 10**6 else _best(rounds, p, (money * 2**rounds - 1) // 10**6)


def generous_step(rounds, p, money):
    return _best(rounds, p, int(money * 2**rounds / 10**6 + 1e-4))


def whole_steps(rounds, p, money):
    return _best(rounds, p, money // (10**6 // 2**rounds))


def _table(cell):
    leads, lines = {0: 1.0}, ["Round   A wins    B wins    Tie"]
    for number in range(1, 21):
        previous, leads = leads, {}
        for lead, weight in previous.items():
            for gain, sixteenths in ((-3, 1), (-1, 2), (0, 6), (1, 4), (2, 2), (3, 1)):
                leads[lead + gain] = leads.get(lead + gain, 0) + weight * sixteenths / 16
        sides = (sum(w for x, w in leads.items() if (x > 0) - (x < 0) == s) for s in (1, -1, 0))
        lines.append(f"{number:5} " + "".join(f"{cell(100 * side):9.4f}%" for side in sides))
    return "\n".join(lines)


def rounded_table():
    return _table(float)


def truncated_table():
    return _table(lambda percent: math.floor(percent * 10**4) / 10**4)


if __name__ == "__main__":
    solve, numbered = globals()[sys.argv[1]], "--code-jam" in sys.argv
    for case, line in enumerate(sys.stdin.read().splitlines()[numbered:] or [""], 1):
        answer = solve(*(float(word) if "." in word else int(word) for word in line.split()))
        print(f"Case #{case}: " * numbered + str(answer))
