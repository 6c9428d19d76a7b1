"""The gambler who needs 100 and wins a stake with chance 2/5. Writes gambler.png."""

import sys

from matplotlib.figure import Figure

import exactprob as ep


def moves(money):
    stakes = range(1, min(money, 100 - money) + 1)
    return {stake: [("2/5", money + stake), ("3/5", money - stake)] for stake in stakes}


best = ep.Decision(25, moves).maximize(goal={100})
print("from 25:", best.value)
print("best stakes at 51:", best.moves(51))
print("best stakes at 64:", best.moves(64))

ties = [(row.state, stake) for row in best.table() for stake in row.moves]
figure = Figure(figsize=(7, 4), layout="constrained")
axes = figure.add_subplot(xlabel="money", ylabel="stake", title="Every optimal stake")
axes.scatter(*zip(*ties, strict=True), s=9)
try:
    with open("gambler.png", "xb") as file:
        figure.savefig(file, format="png")
except FileExistsError:
    sys.exit("gambler.png exists already, and was left as it is")
