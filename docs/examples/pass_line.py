"""A Monte Carlo script, as such scripts are written."""

import random


def roll():
    return random.randint(1, 6) + random.randint(1, 6)


def craps():
    """Whether the pass line wins, and the number of rolls."""
    point, rolls = roll(), 1
    if point in (2, 3, 7, 11, 12):
        return point in (7, 11), rolls
    while True:
        throw = roll()
        rolls += 1
        if throw in (point, 7):
            return throw == point, rolls


TRIALS = 1_000_000
print(sum(craps()[0] for _ in range(TRIALS)) / TRIALS)
