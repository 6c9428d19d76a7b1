"""The values of a dtmc."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Sequence

from flint import fmpq

from exactprob.algebra.rings import INTEGERS
from exactprob.explore.source import Submodel, symbols_in
from exactprob.kernels.arrays import Flags, flagged, where
from exactprob.linear.arithmetics import Arithmetic, N
from exactprob.questions.game import AnyAnswer, as_answer, require_numbers
from exactprob.questions.prism.tasks import Task
from exactprob.questions.walking import NO_AMOUNTS
from exactprob.solvers.dtmc import steady_state, totals, transient
from exactprob.solvers.dtmc.dtmc import Dtmc
from exactprob.solvers.modes import Found, Mode
from exactprob.solvers.parametric import regions
from exactprob.sparse.values import Amounts


def values(task: Task, mode: Mode) -> list[AnyAnswer]:
    submodel = task.submodel
    if task.steps is not None:
        total = functools.partial(transient.total, steps=task.steps)
        return _ask(submodel, total, task.rewards.followed_by(task.last), mode, is_bounded=True)
    if task.costly:
        return _ask(submodel, _cost, task.rewards, mode)
    return _ask(submodel, lambda dtmc, _: totals.chance(dtmc, submodel.goals), NO_AMOUNTS, mode)


def long_run(submodel: Submodel, holds: Flags, mode: Mode) -> list[AnyAnswer]:
    return _ask(submodel, lambda dtmc, _: _share(dtmc, holds), NO_AMOUNTS, mode)


def _ask(
    submodel: Submodel,
    question: Callable[[Dtmc, Amounts], Sequence[Found]],
    amounts: Amounts,
    mode: Mode,
    is_bounded: bool = False,
) -> list[AnyAnswer]:
    model, symbols = submodel.model, symbols_in(amounts.table.listed, submodel.symbols)
    require_numbers(mode, symbols)
    if not symbols:
        return list(map(as_answer, question(Dtmc(model, submodel.starts, mode, INTEGERS), amounts)))

    def numbered(dtmc: Dtmc, there: Amounts) -> dict[int, Found]:
        return dict(enumerate(question(dtmc, there)))

    continuous = is_bounded or model.matrix.graph.is_acyclic
    found = regions.ask(model, submodel.starts, amounts, symbols, numbered, continuous)
    return list(map(as_answer, found.values()))


def _cost(dtmc: Dtmc, amounts: Amounts) -> list[Found]:
    ends = ~dtmc.may_reach(dtmc.is_closed)
    finite = iter(totals.collected(dtmc, amounts, dtmc.starts[ends]))
    return [next(finite) if surely else math.inf for surely in ends.tolist()]


def _share(dtmc: Dtmc, holds: Flags) -> Sequence[Found]:
    """The long-run share of time in some states: each closed class's, weighted by its chance."""
    sccs = dtmc.graph.sccs
    meets, misses = (flagged(len(sccs.closed), sccs.labels[x]) for x in (holds, ~holds))
    mixed = [sccs.members(scc) for scc in where(sccs.closed & meets & misses).tolist()]
    always = Amounts.one_where((sccs.closed & ~misses)[sccs.labels])

    def question(arithmetic: Arithmetic[N]) -> list[N]:
        zero, one = arithmetic.number(fmpq(0)), arithmetic.number(fmpq(1))
        shares = arithmetic.solve(dtmc.system(always), dtmc.starts)
        classes = zip(
            mixed, steady_state.visits_between_returns(dtmc, arithmetic, mixed), strict=True
        )
        for members, visits in classes:
            inside, outside = (
                sum((visits[i] for i in where(flags).tolist()), zero)
                for flags in (holds[members], ~holds[members])
            )
            share = arithmetic.share(one, [inside, outside])[0]
            arrival = dtmc.system(Amounts.indicator(members, dtmc.model.size))
            chances = arithmetic.solve(arrival, dtmc.starts)
            shares = [x + share * chance for x, chance in zip(shares, chances, strict=True)]
        return shares

    return dtmc.ask(question)
