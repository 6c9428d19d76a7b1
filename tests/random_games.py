"""Seeded games of the shapes that the solvers tell apart."""

from fractions import Fraction as F

LAWS = [[1], [F(1, 2)] * 2, [F(1, 3), F(2, 3)], [F(1, 7), F(2, 7), F(4, 7)]]
SHAPES = ["layers", "band", "ring", "clusters", "scattered", "twins"]


def successor(rng, shape, state, size):
    """Past `size` lie the final states."""
    if shape == "layers":
        return min(state + rng.randint(1, 9), size + rng.randrange(2))
    if shape == "band":
        return abs(state + rng.randint(-2, 2))
    if shape == "ring":
        return (state + rng.randint(1, 3)) % size if rng.random() < 0.98 else size + state % 2
    if shape == "clusters":
        return min(state // 8 * 8 + rng.randrange(10), size + rng.randrange(2))
    return rng.randrange(size + 2)


def pairs(rng, shape, state, size):
    return [(chance, successor(rng, shape, state, size)) for chance in rng.choice(LAWS)]


def chain_rows(rng, shape, size):
    if shape == "twins":  # Three copies of each state, which mix freely.
        rows = chain_rows(rng, "band", size // 3)
        return {
            3 * state + copy: [(c, 3 * target + rng.randrange(3)) for c, target in row]
            for state, row in rows.items()
            for copy in range(3)
        }
    rows = {state: pairs(rng, shape, state, size) for state in range(size)}
    return rows | {size: [], size + 1: []}


def decision_table(rng, shape, size):
    table = {
        state: {move: pairs(rng, shape, state, size) for move in range(rng.randint(1, 3))}
        for state in range(size)
    }
    return table | {size: {}, size + 1: {}}
