"""The moments of a chain's total, from one system with a layer for each order.

Let m_k be the k-th moment from each state, and r the state's own amount. The total less r is the
total from the next state, so the sum over j of C(k, j) (-r)^(k - j) m_j is P m_k. That gives m_k in
terms of P m_k and the state's own lower moments.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Protocol

import numpy as np
from flint import fmpq

from exactprob import limits
from exactprob.formulas.piecewise import Piecewise
from exactprob.kernels.arrays import Ints, joined, where
from exactprob.linear.arithmetics import Arithmetic, N
from exactprob.linear.arithmetics.intervals import sizes
from exactprob.linear.system import LinearSystem
from exactprob.solvers.dtmc import totals
from exactprob.solvers.dtmc.dtmc import Dtmc
from exactprob.solvers.modes import Enclosed, Found, Undefined
from exactprob.sparse.graph import Graph
from exactprob.sparse.matrix import Matrix
from exactprob.sparse.values import Amounts, ValueTable


class _FromStarts(Protocol):
    def __call__(self, arithmetic: Arithmetic[N], starts: Ints) -> list[N]: ...


def _coefficients(amounts: Amounts, order: int, lower: int, side: int = 1) -> Amounts:
    values = amounts.table.scalars()
    factor = -side * math.comb(order, lower)
    return Amounts(amounts.numbers, ValueTable(factor * (-r) ** (order - lower) for r in values))


def _system(dtmc: Dtmc, amounts: Amounts, order: int) -> LinearSystem:
    """The proof of an enclosure needs a matrix with no negative value. So where one would come,
    each layer gets a twin with the opposite values, and the coefficient's sign picks between them.
    """
    size, rows = dtmc.model.size, where(amounts.signs() != 0)
    has_twins = isinstance(dtmc.mode, Enclosed) and (order > 2 or bool((amounts.signs() < 0).any()))
    sides = (1, -1) if has_twins else (1,)
    width = size * order * len(sides)
    edges = limits.size(len(sides) * order * (len(dtmc.passing.chances) + order * size))
    limits.require_states(limits.size(width), f"a moment of order {order:,}", edges)
    layers, constants = [], []
    for at, (k, side) in enumerate((k, side) for k in range(1, order + 1) for side in sides):
        graph = Graph(dtmc.passing.graph.indptr, dtmc.passing.graph.indices + at * size, width)
        layer = dtmc.passing._replace(graph=graph)
        for j in range(1, k):
            values = _coefficients(amounts.take(rows), k, j, side)
            targets = rows + (j - 1) * len(sides) * size
            if has_twins:
                targets = targets + size * (values.signs() < 0).astype(np.int32)
                values = sizes(values)
            layer = layer.with_edges(rows, targets, values, width)
        layers.append(layer)
        constants.append(_coefficients(amounts, k, 0, side))
    matrix = functools.reduce(Matrix.above, layers)
    return LinearSystem(matrix, functools.reduce(Amounts.followed_by, constants), False)


def _solve(
    dtmc: Dtmc, arithmetic: Arithmetic[N], amounts: Amounts, starts: Ints, orders: Sequence[int]
) -> list[list[N]]:
    system = _system(dtmc, amounts, max(orders))
    stride = system.matrix.size // max(orders)
    values = arithmetic.solve(system, joined(*(starts + (k - 1) * stride for k in orders)))
    return [values[at * len(starts) : (at + 1) * len(starts)] for at in range(len(orders))]


def moment(dtmc: Dtmc, amounts: Amounts, order: int) -> Sequence[Found]:
    def question(arithmetic: Arithmetic[N], starts: Ints) -> list[N]:
        (values,) = _solve(dtmc, arithmetic, amounts, starts, [order])
        # Only amounts of both signs excuse an enclosure that is wide for its own size.
        is_mixed = {-1, 1} <= set(amounts.table.signs()[list(amounts.used())].tolist())
        return values if is_mixed else [x - arithmetic.number(fmpq(0)) for x in values]

    return _with_infinities(dtmc, amounts, question, order % 2 == 0)


def variance(dtmc: Dtmc, amounts: Amounts) -> Sequence[Found]:
    def question(arithmetic: Arithmetic[N], starts: Ints) -> list[N]:
        means, squares = _solve(dtmc, arithmetic, amounts, starts, [1, 2])
        return [square - mean * mean for mean, square in zip(means, squares, strict=True)]

    return _with_infinities(dtmc, amounts, question, True)


def _with_infinities(
    dtmc: Dtmc, amounts: Amounts, question: _FromStarts, is_even: bool
) -> list[Found]:
    """A start that may reach a closed class that earns has an infinite total, or none."""
    earning = dtmc.is_closed & (amounts.signs() != 0)
    is_infinite = dtmc.may_reach(earning)
    starts, doomed = dtmc.starts[~is_infinite], dtmc.starts[is_infinite]
    finite = iter(dtmc.ask(lambda arithmetic: question(arithmetic, starts)) if len(starts) else ())
    from_doomed = replace(dtmc, model=dtmc.model.starting_at(doomed))
    means = iter(totals.expected(from_doomed, amounts) if len(doomed) else ())
    return [
        _infinite(next(means), is_even) if flag else next(finite) for flag in is_infinite.tolist()
    ]


def _infinite(mean: Found, is_even: bool) -> Found:
    limit = mean.sole_value() if isinstance(mean, Piecewise) else mean
    if isinstance(limit, float):
        return math.inf if is_even else limit
    if isinstance(mean, Undefined):
        return mean
    return Undefined("whether the total is finite depends on a symbol; give that a value first")
