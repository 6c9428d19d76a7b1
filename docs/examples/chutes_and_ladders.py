"""Chutes and Ladders: one die, from 0 to exactly 100. A roll that overshoots wastes the turn."""

import exactprob as ep

LADDERS = {1: 38, 4: 14, 9: 31, 21: 42, 28: 84, 36: 44, 51: 67, 71: 91, 80: 100}
CHUTES = {16: 6, 47: 26, 49: 11, 56: 53, 62: 19, 64: 60, 87: 24, 93: 73, 95: 75, 98: 78}
JUMPS = LADDERS | CHUTES


def step(square):
    if square < 100:
        for landing in range(square + 1, square + 7):
            yield "1/6", JUMPS.get(landing, landing) if landing <= 100 else square


board = ep.Chain(0, step)
print("mean turns:", board.mean_duration())
print("that is about", ep.decimal(board.mean_duration(), 2))
print("done within 20 turns:", ep.decimal(board.probability({100}, within=20), 4))
