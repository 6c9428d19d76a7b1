"""Solve a system in big numbers one SCC at a time, keeping only what is still needed."""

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
from exactprob.linear.exact.sccs.methods import solve_scc
from exactprob.linear.exact.sccs.scc import Scc
from exactprob.linear.system import LinearSystem
from exactprob.linear.weights import Quotient, WeighedRows, Weighing, splitter
from exactprob.progress import Task, without_collections
from exactprob.sparse.graph import Graph

_LOOK_EVERY, _SURELY = 16, 3


def last_uses(graph: Graph, wanted: Ints) -> list[int]:
    """For each node, the last SCC that reads it. Dropping it then keeps memory to the front."""
    last = blank(graph.size)
    np.maximum.at(last, graph.indices, graph.sccs.labels[owners(graph.indptr)])
    last[wanted] = graph.size
    uses: list[int] = last.tolist()
    return uses


def mean(
    ring: Ring, distribution: Weighing, values: Sequence[Quotient], constant: Quotient
) -> Quotient:
    """The constant plus the values' mean under the distribution."""
    if not values:
        return constant
    weights, total = distribution
    if constant[0]:
        weights, values = [*weights, total], [*values, constant]
    nums, den = ring.align(values)
    return sum(map(mul, weights[1:], nums[1:]), weights[0] * nums[0]), den * total


def watch(task: Task, ring: Ring, value: Quotient, done: int, operations: int) -> None:
    bits = ring.bits(value[0]) + ring.bits(value[1])
    limits.require_size("this answer", bits / 2)
    seconds = operations * add_seconds(bits)
    task.update(done, seconds)
    # The numbers seldom get shorter, so what is left will cost about this much at least.
    if seconds * ((task.total or 0) - done) / _LOOK_EVERY > _SURELY * limits.limit("work"):
        raise limits.refusal("work", task.job)


def solve(system: LinearSystem, wanted: Ints, ring: Ring) -> list[Ratio]:
    graph = system.matrix.graph
    order, starts, inner = (part.tolist() for part in (*graph.sccs[:2], graph.sccs.inner))
    last_use, rows = last_uses(graph, wanted), WeighedRows(system.matrix, ring)
    constants, amount = system.constants.numbers.data, splitter(system.constants.table, ring)
    values: dict[int, Quotient] = {}
    with Task("solving", len(inner)) as task, without_collections():
        for scc, is_cycle in enumerate(inner):
            i = order[starts[scc]]
            if is_cycle:
                members = sorted(order[starts[scc] : starts[scc + 1]])
                asked = [k for k, j in enumerate(members) if last_use[j] > scc]
                sides = [amount(constants[j]) for j in members]
                read = _solve_cycle(ring, rows, members, sides, asked, values)
            else:
                read, distribution = rows[i]
                if last_use[i] != NONE:
                    values[i] = mean(
                        ring, distribution, [values[j] for j in read], amount(constants[i])
                    )
            if scc % _LOOK_EVERY == _LOOK_EVERY - 1 and i in values:
                watch(task, ring, values[i], scc, _LOOK_EVERY * len(read))
            for j in read:
                if last_use[j] == scc:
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
    sources = [k for k, (num, _) in enumerate(constants) if num]
    nums, scale = ring.align([values[j] for j in outside] + [constants[k] for k in sources])
    known = dict(zip(outside, nums, strict=False))
    own = dict(zip(sources, nums[len(outside) :], strict=True))
    scc = Scc(ring, [], [], [])
    for k, (targets, (weights, total)) in enumerate(equations):
        row: dict[int, Element] = {}
        constant = own[k] * total if k in own else ring.zero
        for j, weight in zip(targets, weights, strict=True):
            column = local.get(j)
            if column is None:
                constant = constant + weight * known[j]
            else:
                row[column] = row[column] + weight if column in row else weight
        scc.diagonal.append(total - row.pop(k) if k in row else total)
        scc.rows.append(row)
        scc.constants.append(constant)
    numerators, den = solve_scc(scc, asked)
    # Unreduced, a long row of small SCCs would outgrow its answer.
    den, *numerators = ring.cancelled([den * scale, *numerators])
    values.update((members[k], (num, den)) for k, num in zip(asked, numerators, strict=True))
    return outside
