"""Solve a sparse system one strongly connected block at a time, and only for what is asked."""

from __future__ import annotations

from collections.abc import Sequence
from operator import mul
from typing import NamedTuple

from exactprob import limits
from exactprob.algebra.elements import Element
from exactprob.algebra.rings import Ring
from exactprob.costs.arithmetic import add_seconds
from exactprob.linear.blocks.block import Block
from exactprob.linear.blocks.choice import solve_block
from exactprob.linear.components import components
from exactprob.progress import Task

# A numerator and a denominator, not always in lowest terms.
Quotient = tuple[Element, Element]


class System(NamedTuple):
    """The equations diagonal[i] x[i] = constants[i] + the sum of weights[i][k] x[columns[i][k]].

    A row may name a column twice, or its own. Each block is either as `Block` requires, or
    closed with constants of zero; then its unknowns are zero, the least solution.
    """

    ring: Ring
    diagonal: Sequence[Element]
    columns: Sequence[Sequence[int]]
    weights: Sequence[Sequence[Element]]
    constants: Sequence[Element]


def solve(
    system: System, wanted: Sequence[int], blocks: Sequence[Sequence[int]] | None = None
) -> list[Quotient]:
    """The wanted unknowns. `blocks` are the system's components, if the caller has them."""
    ring, diagonal, columns, weights, constants = system
    if blocks is None:
        blocks = components(columns, wanted)
    # A value is dropped after the last block that reads it, so memory follows the front.
    last_use = [-1] * len(diagonal)
    for position, members in enumerate(blocks):
        for i in members:
            for j in columns[i]:
                last_use[j] = position
    for i in wanted:
        last_use[i] = len(blocks)
    tops: list[Element] = [None] * len(diagonal)
    bottoms: list[Element] = [None] * len(diagonal)
    with Task("solving", len(blocks)) as task:
        for position, members in enumerate(blocks):
            i = members[0]
            row = columns[i]
            if len(members) > 1 or i in row:
                asked = [k for k, j in enumerate(members) if last_use[j] > position]
                _solve_cycle(system, members, asked, tops, bottoms)
                row = [j for i in members for j in columns[i]]
            elif row:
                above, below = [tops[j] for j in row], [bottoms[j] for j in row]
                low = below[0]
                if below.count(low) < len(below):
                    above, low = ring.align(list(zip(above, below, strict=True)))
                start = constants[i] * low if constants[i] else ring.zero
                tops[i], bottoms[i] = sum(map(mul, weights[i], above), start), low * diagonal[i]
            else:
                tops[i], bottoms[i] = constants[i], diagonal[i]
            if position % 16 == 15 and bottoms[i] is not None:
                bits = ring.bits(tops[i]) + ring.bits(bottoms[i])
                limits.require_size("this answer", bits / 2)
                task.update(position, 16 * len(row) * add_seconds(bits))
            for j in row:
                if last_use[j] == position:
                    tops[j] = bottoms[j] = None
    return [(tops[i], bottoms[i]) for i in wanted]


def _solve_cycle(
    system: System,
    members: Sequence[int],
    asked: list[int],
    tops: list[Element],
    bottoms: list[Element],
) -> None:
    if not asked:
        return
    ring, local = system.ring, {i: k for k, i in enumerate(members)}
    outside = list({j for i in members for j in system.columns[i] if j not in local})
    aligned, scale = ring.align([(tops[j], bottoms[j]) for j in outside])
    known = dict(zip(outside, aligned, strict=True))
    block = Block(ring, [], [], [])
    for k, i in enumerate(members):
        row: dict[int, Element] = {}
        constant = system.constants[i] * scale
        for j, weight in zip(system.columns[i], system.weights[i], strict=True):
            column = local.get(j)
            if column is None:
                constant = constant + weight * known[j]
            else:
                row[column] = row[column] + weight if column in row else weight
        block.diagonal.append(system.diagonal[i] - row.pop(k, 0))
        block.rows.append(row)
        block.constants.append(constant)
    numerators, denominator = solve_block(block, asked)
    denominator = denominator * scale
    if len(asked) <= 2:  # Unreduced, a long row of small blocks would outgrow its answer.
        shared = denominator.gcd(numerators[0]).gcd(numerators[-1])
        numerators, denominator = [top // shared for top in numerators], denominator // shared
    for k, top in zip(asked, numerators, strict=True):
        tops[members[k]], bottoms[members[k]] = top, denominator
