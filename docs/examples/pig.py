"""Pig: roll and add 2 to 6 to the turn's total, or lose it on a 1; or hold, and bank it."""

from collections import namedtuple

import exactprob as ep

GOAL = 50
Turn = namedtuple("Turn", "score total")


def moves(state):
    mine, theirs, total, turn = state
    if mine + total >= GOAL:
        return {}
    rolls = [("1/6", (mine, theirs, total + face, turn)) for face in range(2, 7)]
    hold = [(1, (theirs, mine + total, 0, 1 - turn))]
    return {"roll": [("1/6", (theirs, mine, 0, 1 - turn)), *rolls], "hold": hold}


game = ep.Decision((0, 0, 0, 0), moves, opponent=lambda state: state[3] == 1)
best = game.maximize(goal=lambda state: state[3] == 0 and state[0] + state[2] >= GOAL)
print("the first player wins with", ep.decimal(best.value, 12))
# When to hold, by your score and the turn's total, while the other has nothing.
best.plot("pig.png", states=lambda s: None if s[1] or s[3] else Turn(s[0], s[2]), overwrite=True)
