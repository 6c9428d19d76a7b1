"""Craps: 7 or 11 wins at once, 2, 3 or 12 loses, and any other roll must recur before a 7."""

import exactprob as ep

ROLLS = [first + second for first in range(1, 7) for second in range(1, 7)]


def after(point, roll):
    if point == "first roll":
        return "won" if roll in (7, 11) else "lost" if roll in (2, 3, 12) else roll
    return "won" if roll == point else "lost" if roll == 7 else point


def step(point):
    if point not in ("won", "lost"):
        return [("1/36", after(point, roll)) for roll in ROLLS]
    return []


craps = ep.Chain("first roll", step)
print("chance of winning:", craps.probability({"won"}))
print("mean number of rolls:", craps.mean_duration())
