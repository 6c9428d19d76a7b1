"""Draw from 26 red cards worth +1 and 26 black ones worth -1, and stop when you like."""

from fractions import Fraction

import exactprob as ep


def moves(deck):
    if deck in ("stopped", (0, 0)):
        return {}
    red, black = deck
    draw = [
        (Fraction(red, red + black), (red - 1, black)),
        (Fraction(black, red + black), (red, black - 1)),
    ]
    return {"stop": [(1, "stopped")], "draw": draw}


def reward(deck, move):
    red, black = deck
    return black - red if move == "stop" else 0


best = ep.Decision((26, 26), moves).maximize(reward=reward)
print("best mean:", best.value, "or about", ep.decimal(best.value, 4))
print("with 1 red and 2 black left:", best.moves((1, 2)))
