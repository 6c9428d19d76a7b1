"""Value iteration in floats, one block at a time (Gauss and Seidel). It only ever guesses."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from exactprob.kernels.arrays import SLICE, Flags, Floats, Ints, Longs
from exactprob.kernels.compiling import Kernel, helper
from exactprob.progress import Task
from exactprob.sparse.graph import Blocks


class Options(NamedTuple):
    """State i chooses among the rows from moves[i] up to moves[i + 1] of a matrix."""

    moves: Ints
    first: Ints
    targets: Ints
    chances: Ints


def sweep(
    options: Options,
    blocks: Blocks,
    table: Floats,
    rewards: Floats,
    opposed: Flags,
    values: Floats,
    policy: Ints,
    most: int,
    tolerance: float,
) -> bool:
    """Improve the values and the policy in place. True if every block settled in `most` sweeps."""
    cursor = np.zeros(3, np.int64)
    order, starts, inner = blocks.order, blocks.starts, blocks.inner
    with Task("guessing in floats", len(inner)) as task:
        while cursor[0] < len(inner):
            _sweep(
                table, rewards, values, policy, options, opposed,
                order, starts, inner, cursor, most, tolerance,
            )  # fmt: skip
            task.update(int(cursor[0]))
    return not cursor[2]


@helper
def worth(table: Floats, rewards: Floats, values: Floats, options: Options, option: int) -> float:
    total: float = rewards[option]
    for edge in range(options.first[option], options.first[option + 1]):
        total += table[options.chances[edge]] * values[options.targets[edge]]
    return total


@Kernel
def _sweep(
    table: Floats,
    rewards: Floats,
    values: Floats,
    policy: Ints,
    options: Options,
    opposed: Flags,
    order: Ints,
    starts: Ints,
    inner: Ints,
    cursor: Longs,
    most: int,
    tolerance: float,
) -> None:
    """Sweeps alternate in direction, so that news crosses a long path at once either way.

    A state changes its option only for a clearly better one, so a tie never starts a loop.
    """
    block, done, work = cursor[0], cursor[1], 0
    while block < len(inner) and work < SLICE:
        begin, end, moved = starts[block], starts[block + 1], False
        for step in range(end - begin):
            state = order[end - 1 - step if done % 2 else begin + step]
            held, side = policy[state], -1 if opposed[state] else 1
            best = worth(table, rewards, values, options, held)
            for option in range(options.moves[state], options.moves[state + 1]):
                if option != held:
                    other = worth(table, rewards, values, options, option)
                    if side * (other - best) > 8 * tolerance * abs(best):
                        best, policy[state] = other, option
            moved = moved or abs(best - values[state]) > tolerance * abs(best)
            values[state] = best
            work += (
                1 + options.first[options.moves[state + 1]] - options.first[options.moves[state]]
            )
        done += 1
        if not (moved and inner[block]):
            block, done = block + 1, 0
        elif done == most:
            block, done, cursor[2] = block + 1, 0, 1
    cursor[0], cursor[1] = block, done
