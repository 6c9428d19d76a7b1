"""The gambler who needs 100 and wins a stake with chance 2/5. Writes gambler.png."""

import sys

import exactprob as ep


def moves(money):
    stakes = range(1, min(money, 100 - money) + 1)
    return {stake: [("2/5", money + stake), ("3/5", money - stake)] for stake in stakes}


best = ep.Decision(25, moves).maximize(goal={100})
print("from 25:", best.value)
print("best stakes at 51:", best.moves(51))
print("best stakes at 64:", best.moves(64))

try:
    best.plot("gambler.png")
except ep.ExactProbError as error:
    sys.exit(str(error))
