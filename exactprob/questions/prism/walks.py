"""The values of a dtmc."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Sequence

from flint import fmpq

from exactprob.algebra.rings import INTEGERS
from exactprob.explore.source import Reach, symbols_in
from exactprob.kernels.arrays import Flags, flagged, where
from exactprob.linear.arithmetics import Arithmetic, N
from exactprob.questions.game import AnyAnswer, as_answer, require_numbers
from exactprob.questions.prism.tasks import Task
from exactprob.questions.walking import NO_AMOUNTS
from exactprob.solvers.dtmc import steady_state, totals, transient
from exactprob.solvers.dtmc.dtmc import Walk
from exactprob.solvers.modes import Found, Mode
from exactprob.solvers.parametric import regions
from exactprob.sparse.values import Amounts


def values(task: Task, mode: Mode) -> list[AnyAnswer]:
    reach = task.reach
    if task.steps is not None:
        total = functools.partial(transient.total, steps=task.steps)
        return _ask(reach, total, task.rewards.followed_by(task.last), mode, is_bounded=True)
    if task.costly:
        return _ask(reach, _cost, task.rewards, mode)
    return _ask(reach, lambda walk, _: totals.chance(walk, reach.goals), NO_AMOUNTS, mode)


def long_run(reach: Reach, holds: Flags, mode: Mode) -> list[AnyAnswer]:
    return _ask(reach, lambda walk, _: _share(walk, holds), NO_AMOUNTS, mode)


def _ask(
    reach: Reach,
    question: Callable[[Walk, Amounts], Sequence[Found]],
    amounts: Amounts,
    mode: Mode,
    is_bounded: bool = False,
) -> list[AnyAnswer]:
    model, symbols = reach.model, symbols_in(amounts.table.listed, reach.symbols)
    require_numbers(mode, symbols)
    if not symbols:
        return list(map(as_answer, question(Walk(model, reach.starts, mode, INTEGERS), amounts)))

    def numbered(walk: Walk, there: Amounts) -> dict[int, Found]:
        return dict(enumerate(question(walk, there)))

    continuous = is_bounded or model.matrix.graph.is_acyclic
    found = regions.ask(model, reach.starts, amounts, symbols, numbered, continuous)
    return list(map(as_answer, found.values()))


def _cost(walk: Walk, amounts: Amounts) -> list[Found]:
    ends = ~walk.may_reach(walk.is_closed)
    finite = iter(totals.collected(walk, amounts, walk.starts[ends]))
    return [next(finite) if surely else math.inf for surely in ends.tolist()]


def _share(walk: Walk, holds: Flags) -> Sequence[Found]:
    """The long-run share of time in some states: each closed class's, weighted by its chance."""
    blocks = walk.graph.blocks
    meets, misses = (flagged(len(blocks.closed), blocks.labels[x]) for x in (holds, ~holds))
    mixed = [blocks.members(block) for block in where(blocks.closed & meets & misses).tolist()]
    always = Amounts.one_where((blocks.closed & ~misses)[blocks.labels])

    def question(arithmetic: Arithmetic[N]) -> list[N]:
        zero, one = arithmetic.number(fmpq(0)), arithmetic.number(fmpq(1))
        shares = arithmetic.solve(walk.system(always), walk.starts)
        classes = zip(
            mixed, steady_state.visits_between_returns(walk, arithmetic, mixed), strict=True
        )
        for members, visits in classes:
            inside, outside = (
                sum((visits[i] for i in where(flags).tolist()), zero)
                for flags in (holds[members], ~holds[members])
            )
            share = arithmetic.share(one, [inside, outside])[0]
            arrival = walk.system(Amounts.indicator(members, walk.model.size))
            chances = arithmetic.solve(arrival, walk.starts)
            shares = [x + share * chance for x, chance in zip(shares, chances, strict=True)]
        return shares

    return walk.ask(question)
