"""Solve a system in big numbers one block at a time, keeping only what is still needed."""

from __future__ import annotations

from collections.abc import Sequence
from operator import mul

import numpy as np

from exactprob import limits
from exactprob.algebra.elements import Element
from exactprob.algebra.ratios import Ratio
from exactprob.algebra.rings import Ring
from exactprob.costs.arithmetic import add_seconds
from exactprob.kernels.arrays import NONE, Ints, blank, owners
from exactprob.linear.exact.sccs.methods import solve_block
from exactprob.linear.exact.sccs.scc import Block
from exactprob.linear.system import System
from exactprob.linear.weights import Quotient, WeighedRows, Weighing, splitter
from exactprob.progress import Task, without_collections
from exactprob.sparse.graph import Graph

_LOOK_EVERY, _SURELY = 16, 3


def last_uses(graph: Graph, wanted: Ints) -> list[int]:
    """For each node, the last block that reads it. Dropping it then keeps memory to the front."""
    last = blank(graph.size)
    np.maximum.at(last, graph.targets, graph.blocks.labels[owners(graph.first)])
    last[wanted] = graph.size
    uses: list[int] = last.tolist()
    return uses


def mean(ring: Ring, law: Weighing, values: Sequence[Quotient], constant: Quotient) -> Quotient:
    """The constant plus the values' mean under the law."""
    if not values:
        return constant
    weights, total = law
    if constant[0]:
        weights, values = [*weights, total], [*values, constant]
    tops, bottom = ring.align(values)
    return sum(map(mul, weights[1:], tops[1:]), weights[0] * tops[0]), bottom * total


def watch(task: Task, ring: Ring, value: Quotient, done: int, operations: int) -> None:
    bits = ring.bits(value[0]) + ring.bits(value[1])
    limits.require_size("this answer", bits / 2)
    seconds = operations * add_seconds(bits)
    task.update(done, seconds)
    # The numbers seldom get shorter, so what is left will cost about this much at least.
    if seconds * ((task.total or 0) - done) / _LOOK_EVERY > _SURELY * limits.limit("work"):
        raise limits.refusal("work", task.job)


def solve(system: System, wanted: Ints, ring: Ring) -> list[Ratio]:
    graph = system.matrix.graph
    order, starts, inner = (part.tolist() for part in (*graph.blocks[:2], graph.blocks.inner))
    last_use, rows = last_uses(graph, wanted), WeighedRows(system.matrix, ring)
    constants, amount = system.constants.numbers.data, splitter(system.constants.table, ring)
    values: dict[int, Quotient] = {}
    with Task("solving", len(inner)) as task, without_collections():
        for block, is_cycle in enumerate(inner):
            i = order[starts[block]]
            if is_cycle:
                members = sorted(order[starts[block] : starts[block + 1]])
                asked = [k for k, j in enumerate(members) if last_use[j] > block]
                sides = [amount(constants[j]) for j in members]
                read = _solve_cycle(ring, rows, members, sides, asked, values)
            else:
                read, law = rows[i]
                if last_use[i] != NONE:
                    values[i] = mean(ring, law, [values[j] for j in read], amount(constants[i]))
            if block % _LOOK_EVERY == _LOOK_EVERY - 1 and i in values:
                watch(task, ring, values[i], block, _LOOK_EVERY * len(read))
            for j in read:
                if last_use[j] == block:
                    values.pop(j, None)
    return [Ratio(ring, *values[i]) for i in wanted.tolist()]


def _solve_cycle(
    ring: Ring,
    rows: WeighedRows,
    members: list[int],
    constants: list[Quotient],
    asked: list[int],
    values: dict[int, Quotient],
) -> list[int]:
    """Store the asked members' values, and give the unknowns outside that were read."""
    local, equations = {i: k for k, i in enumerate(members)}, [rows[i] for i in members]
    outside = list({j for targets, _ in equations for j in targets}.difference(local))
    if not asked:
        return outside
    sources = [k for k, (top, _) in enumerate(constants) if top]
    tops, scale = ring.align([values[j] for j in outside] + [constants[k] for k in sources])
    known = dict(zip(outside, tops, strict=False))
    own = dict(zip(sources, tops[len(outside) :], strict=True))
    block = Block(ring, [], [], [])
    for k, (targets, (weights, total)) in enumerate(equations):
        row: dict[int, Element] = {}
        constant = own[k] * total if k in own else ring.zero
        for j, weight in zip(targets, weights, strict=True):
            column = local.get(j)
            if column is None:
                constant = constant + weight * known[j]
            else:
                row[column] = row[column] + weight if column in row else weight
        block.diagonal.append(total - row.pop(k) if k in row else total)
        block.rows.append(row)
        block.constants.append(constant)
    numerators, bottom = solve_block(block, asked)
    numerators, bottom = _cancelled(ring, numerators, bottom * scale)
    values.update((members[k], (top, bottom)) for k, top in zip(asked, numerators, strict=True))
    return outside


def _cancelled(ring: Ring, tops: list[Element], bottom: Element) -> tuple[list[Element], Element]:
    """Unreduced, a long row of small blocks would outgrow its answer."""
    shared = bottom
    for top in tops:
        shared = shared.gcd(top)
        if shared == ring.one:
            return tops, bottom
    return [top // shared for top in tops], bottom // shared
