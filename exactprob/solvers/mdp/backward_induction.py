"""Best play of a game with no cycles, state by state from the end, in big numbers.

It needs no guess, and keeps a value only while an earlier state still needs it.
"""

from __future__ import annotations

from exactprob.algebra.ratios import Ratio
from exactprob.kernels.arrays import NONE, Flags, Ints, flagged, zeros
from exactprob.linear.exact.substitution import last_uses, mean, watch
from exactprob.linear.weights import Quotient, WeighedRows, splitter
from exactprob.progress import Task
from exactprob.solvers.mdp.game import Arena
from exactprob.solvers.mdp.signs import Sample


def induct(arena: Arena, sample: Sample, wanted: Ints) -> tuple[Ints, Flags, dict[int, Ratio]]:
    """A policy, the options that tie with it, and the wanted values."""
    ring, graph, moves = sample.ring, arena.choices.states, arena.choices.moves.data
    rows, reward = WeighedRows(arena.matrix, ring), splitter(arena.rewards.table, ring)
    rewards, opposed, last_use = (
        arena.rewards.numbers.data,
        arena.opposed.data,
        last_uses(graph, wanted),
    )
    policy, ties = zeros(arena.size), flagged(arena.matrix.size)
    values: dict[int, Quotient] = {}
    with Task("finding the best moves", arena.size) as task:
        for done, state in enumerate(graph.blocks.order.tolist()):
            worths, read = [], []
            for option in range(moves[state], moves[state + 1]):
                targets, law = rows[option]
                worth = mean(ring, law, [values[j] for j in targets], reward(rewards[option]))
                worths.append(Ratio(ring, *worth))
                read += targets
            best = _best(worths, -1 if opposed[state] else 1, sample)
            policy[state] = moves[state] + best[0]
            for at in best:
                ties[moves[state] + at] = True
            value = worths[best[0]].top, worths[best[0]].bottom
            if last_use[state] != NONE:
                values[state] = value
            if not done % 16:
                watch(task, ring, value, done, 16 * len(read))
            for j in read:
                if last_use[j] == done:
                    values.pop(j, None)
    return policy, ties, {state: Ratio(ring, *values[state]) for state in wanted.tolist()}


def _best(worths: list[Ratio], side: int, sample: Sample) -> list[int]:
    kept, best = len(sample.witnesses), [0]
    for at in range(1, len(worths)):
        sign = side * sample.weigh(worths[at] - worths[best[0]])[0]
        if sign >= 0:
            best = [at] if sign else [*best, at]
    if sample.ring.symbols and best[0]:  # Only the comparisons with the best one need to last.
        del sample.witnesses[kept:]
        for worth in worths:
            sample.weigh(worth - worths[best[0]])
    return best
