"""A bag holds w white and b black mice. A princess and a dragon draw in turn, and the first white
one wins. After each of the dragon's draws a random mouse escapes. If no white one is drawn, the
dragon wins. What is the chance of the princess, who starts? (Codeforces 148D)
"""

from fractions import Fraction

import exactprob as ep


def princess_wins(w, b):
    """Nobody sees the escaped mice, so each draw is as if they were still in the bag."""
    chance, all_black = Fraction(0), Fraction(1)
    for draw in range(b + 1):
        if draw + draw // 2 >= w + b:  # The bag is empty.
            break
        white = Fraction(w, w + b - draw)
        if draw % 2 == 0:
            chance += all_black * white
        all_black *= 1 - white
    return chance


problem = ep.Problem(
    princess_wins, ranges={"w": (0, 1000), "b": (0, 1000)}, samples=[(1, 3), (5, 5)]
)
