"""Chances, durations and expected totals of a chain: one result for each start."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np
from flint import fmpq

from exactprob.algebra.rings import Scalar
from exactprob.formulas import calculus
from exactprob.formulas.conditions import both
from exactprob.formulas.conditions import where as condition
from exactprob.formulas.piecewise import Piecewise, assemble, plain
from exactprob.kernels.arrays import Flags, Ints, counting, flagged, joined, where, zeros
from exactprob.linear.arithmetics import Arithmetic, N
from exactprob.linear.arithmetics.ratios import Ratios
from exactprob.linear.system import System
from exactprob.solvers.dtmc import steady_state
from exactprob.solvers.dtmc.dtmc import Walk
from exactprob.solvers.modes import Finite, Found, Undefined, constant
from exactprob.sparse.graph import Graph
from exactprob.sparse.values import Amounts, ValueTable

_CANCELS = "has rewards that cancel on average and never settle"
_OPPOSES = "and another earn and lose without bound"


def collected(walk: Walk, amounts: Amounts, starts: Ints | None = None) -> Sequence[Finite]:
    wanted = walk.starts if starts is None else starts

    def question(arithmetic: Arithmetic[N]) -> list[N]:
        return arithmetic.solve(walk.system(amounts), wanted)

    return walk.ask(question) if len(wanted) else []


def chance(walk: Walk, ends: Flags) -> Sequence[Found]:
    """Of coming to one of some states, each of which is final or closed."""
    if not ends.any():
        return [constant(walk.mode, 0)] * len(walk.starts)
    return collected(walk, Amounts.one_where(ends))


def _filled(flags: Flags, values: Sequence[Found], other: Found) -> list[Found]:
    rest = iter(values)
    return [next(rest) if flag else other for flag in flags.tolist()]


def _steps(walk: Walk) -> Amounts:
    return Amounts.one_where(~walk.model.is_final)


def mean_duration(walk: Walk) -> list[Found]:
    ends = ~walk.may_reach(walk.is_closed)
    return _filled(ends, collected(walk, _steps(walk), walk.starts[ends]), math.inf)


def _twice(walk: Walk, amounts: Amounts) -> System:
    """The system, and after it the same with each state's own unknown as its amount.

    An amount picked up at time t counts t + 1 times in the second half.
    """
    matrix, size = walk.passing, walk.model.size
    shifted = Graph(matrix.graph.first, matrix.graph.targets + size, 2 * size)
    ones = Amounts(zeros(size), ValueTable([fmpq(1)]))
    second = matrix._replace(graph=shifted).with_edges(
        counting(size), counting(size), ones, 2 * size
    )
    return System(matrix.above(second), amounts.followed_by(Amounts.zero(size)), False)


def mean_duration_given(walk: Walk, finals: Flags) -> list[Found]:
    is_possible = walk.may_reach(finals)
    starts = walk.starts[is_possible]

    def question(arithmetic: Arithmetic[N]) -> list[N]:
        system = _twice(walk, Amounts.one_where(finals))
        values = arithmetic.solve(system, joined(starts, starts + walk.model.size))
        pairs = zip(values[: len(starts)], values[len(starts) :], strict=True)
        zero, one = arithmetic.number(fmpq(0)), arithmetic.number(fmpq(1))
        return [
            zero if is_over else weighted / chance - one
            for (chance, weighted), is_over in zip(pairs, finals[starts].tolist(), strict=True)
        ]

    impossible = Undefined("the mean is undefined: no final state satisfies `given`")
    return _filled(is_possible, walk.ask(question) if len(starts) else [], impossible)


def expected(walk: Walk, amounts: Amounts) -> Sequence[Found]:
    """A closed class that earns makes the total infinite, with the sign of its gain per step."""
    earning = where(walk.is_closed & (amounts.signs() != 0))
    if not len(earning):
        return collected(walk, amounts)
    labels, passing = walk.graph.blocks.labels, amounts.cleared(earning)
    limits = {block: _limit(walk, amounts, block) for block in np.unique(labels[earning]).tolist()}
    kinds: dict[Piecewise, list[int]] = {}
    for block, limit in limits.items():
        kinds.setdefault(limit, []).append(block)
    met = {limit: walk.may_reach(np.isin(labels, blocks)) for limit, blocks in kinds.items()}
    is_finite = ~flagged(len(walk.starts))
    for flags in met.values() if not walk.ring.symbols else ():
        is_finite &= ~flags
    finite = _filled(is_finite, collected(walk, passing, walk.starts[is_finite]), fmpq(0))
    return [
        _with_limits(walk, position, value, {x: kinds[x] for x in met if met[x][position]})
        for position, value in enumerate(finite)
    ]


def _limit(walk: Walk, amounts: Amounts, block: int) -> Piecewise:
    """The total of staying in a closed class. It has no value where the rewards just cancel."""
    members = walk.graph.blocks.members(block)
    earned: list[Scalar] = [amounts.table[number] for number in amounts.numbers[members].tolist()]
    signs = {x > 0 if isinstance(x, fmpq) else None for x in earned if x}
    if signs in ({True}, {False}):
        return plain(math.inf if True in signs else -math.inf)
    arithmetic = Ratios(walk.ring)
    visits = steady_state.visits_between_returns(walk, arithmetic, [members])
    shares = arithmetic.share(arithmetic.number(fmpq(1)), visits[0])
    terms = (share * arithmetic.number(x) for share, x in zip(shares, earned, strict=True) if x)
    gain = sum(terms, arithmetic.number(fmpq(0))).reduced()
    idle = both(*(condition(x, "=") for x in earned))
    return assemble((), [*calculus.signed_infinity(gain), (idle, fmpq(0))])


def _with_limits(
    walk: Walk, position: int, finite: Found, limits: dict[Piecewise, list[int]]
) -> Found:
    if not limits:
        return finite
    total = plain(finite)  # type: ignore[arg-type]
    for limit, blocks in limits.items():
        total = calculus.add(total, limit)
        if not total.cases:
            reached = walk.graph.blocks.labels[walk.reached_from(position)]
            block = int(reached[np.isin(reached, blocks)][0])
            loop = walk.model.name_loop(walk.graph.blocks.members(block))
            cause = _OPPOSES if limit.cases else _CANCELS
            return Undefined(f"the expected total is undefined: {loop} {cause}")
    return total if walk.ring.symbols else total.cases[0].value
