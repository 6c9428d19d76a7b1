"""Where a chain ends, and where it spends its time in the long run."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from flint import fmpq

from exactprob.costs import engine as costs
from exactprob.kernels.arrays import Ints, counting, flagged, ints, joined, offsets, where
from exactprob.linear.arithmetics import Arithmetic, N
from exactprob.linear.system import LinearSystem
from exactprob.solvers.dtmc.dtmc import Dtmc
from exactprob.solvers.modes import Found
from exactprob.solvers.objective import Chances
from exactprob.sparse.values import Amounts

_FEW_ENDS = 4


def outcomes(dtmc: Dtmc, aliases: Ints | None) -> Chances:
    reached = _reached(dtmc, where(dtmc.model.is_final))
    return dtmc.ask_by_state(reached, lambda way: _arrivals(dtmc, way, reached, []), aliases)


def long_run(dtmc: Dtmc, aliases: Ints | None, times: Amounts | None = None) -> Chances:
    sccs = dtmc.graph.sccs
    classes = [sccs.members(scc) for scc in where(sccs.closed).tolist()]
    members = {int(states[0]): states.tolist() for states in classes}
    reached = _reached(dtmc, joined(where(dtmc.model.is_final), list(members)))

    def question(arithmetic: Arithmetic[N]) -> list[N]:
        visits = dict(zip(members, visits_between_returns(dtmc, arithmetic, classes), strict=True))
        for first, states in members.items() if times is not None else ():
            assert times is not None
            factors = {
                n: arithmetic.number(times.table[n]) for n in times.take(ints(states)).used()
            }
            own = times.numbers[states].tolist()
            visits[first] = [x * factors[n] for x, n in zip(visits[first], own, strict=True)]
        shares: list[N] = []
        arrivals = _arrivals(dtmc, arithmetic, reached, classes)
        for (_, end), chance in zip(reached, arrivals, strict=True):
            shares += arithmetic.share(chance, visits[end]) if end in visits else [chance]
        return shares

    keys = [(position, i) for position, end in reached for i in members.get(end, [end])]
    return dtmc.ask_by_state(keys, question, aliases)


def gain(dtmc: Dtmc, rewards: Amounts, times: Amounts | None = None) -> Sequence[Found]:
    """Each closed class's reward in a round over the round's time, weighted by its chance."""
    sccs = dtmc.graph.sccs
    leaders = sccs.order[sccs.starts[:-1]][sccs.labels]
    is_uneven = (rewards.numbers != rewards.numbers[leaders]) | (times is not None)
    uneven, earns = (
        flagged(len(sccs.closed), sccs.labels[x]) for x in (is_uneven, rewards.signs() != 0)
    )
    mixed = [sccs.members(scc) for scc in where(sccs.closed & uneven & earns).tolist()]
    always = rewards.cleared(where(~(sccs.closed & ~uneven)[sccs.labels]))

    def question(arithmetic: Arithmetic[N]) -> list[N]:
        gains = arithmetic.solve(dtmc.system(always), dtmc.starts)
        for members, visits in rounds(dtmc, arithmetic, mixed):
            earned, length = (weighted(arithmetic, visits, members, x) for x in (rewards, times))
            own = earned * (arithmetic.number(fmpq(1)) / length)
            arrival = dtmc.system(Amounts.indicator(members, dtmc.model.size))
            chances = arithmetic.solve(arrival, dtmc.starts)
            gains = [x + own * chance for x, chance in zip(gains, chances, strict=True)]
        return gains

    return dtmc.ask(question)


def rounds(
    dtmc: Dtmc, arithmetic: Arithmetic[N], classes: Sequence[Ints]
) -> Iterator[tuple[Ints, list[N]]]:
    return zip(classes, visits_between_returns(dtmc, arithmetic, classes), strict=True)


def weighted(
    arithmetic: Arithmetic[N], visits: Sequence[N], members: Ints, amounts: Amounts | None
) -> N:
    """The sum of each member's visits times its amount; or with no amounts, of the visits."""
    zero = arithmetic.number(fmpq(0))
    if amounts is None:
        return sum(visits, zero)
    sums: dict[int, N] = {}
    for number, count in zip(amounts.numbers[members].tolist(), visits, strict=True):
        sums[number] = sums[number] + count if number in sums else count
    terms = (x * arithmetic.number(amounts.table[n]) for n, x in sums.items() if amounts.table[n])
    return sum(terms, zero)


def _reached(dtmc: Dtmc, ends: Ints) -> list[tuple[int, int]]:
    """Each start's position with each end that it may reach."""
    if len(ends) < len(dtmc.starts):
        by_end = ((end, dtmc.may_reach(flagged(dtmc.model.size, [end]))) for end in ends.tolist())
        return sorted(
            (position, end) for end, flags in by_end for position in where(flags).tolist()
        )
    is_end = flagged(dtmc.model.size, ends)
    by_start = ((position, dtmc.reached_from(position)) for position in range(len(dtmc.starts)))
    return [(at, end) for at, states in by_start for end in states[is_end[states]].tolist()]


def _arrivals(
    dtmc: Dtmc, arithmetic: Arithmetic[N], reached: list[tuple[int, int]], classes: list[Ints]
) -> list[N]:
    """The chances of the ends, where a class counts as its first member.

    One solve gives one end from every start, and one of the transpose every end from one start.
    """
    size, matrix, starts = dtmc.model.size, dtmc.passing, dtmc.starts
    if classes:
        leaders = counting(size)
        for members in classes:
            leaders[members] = members[0]
        matrix, starts = matrix.renumbered(leaders, size), leaders[starts]
    by_start: dict[int, list[int]] = {}
    by_end: dict[int, list[int]] = {}
    for position, end in reached:
        by_start.setdefault(position, []).append(end)
        by_end.setdefault(end, []).append(position)
    found: dict[tuple[int, int], N] = {}
    if len(by_end) <= max(len(by_start), _FEW_ENDS if len(matrix.chances) > costs.FEW_EDGES else 1):
        for end, positions in by_end.items():
            system = LinearSystem(matrix, Amounts.indicator(ints([end]), size), True)
            keys = ((position, end) for position in positions)
            found.update(zip(keys, arithmetic.solve(system, starts[positions]), strict=True))
    else:
        transposed = matrix.transposed()
        for position, ends in by_start.items():
            system = LinearSystem(transposed, Amounts.indicator(starts[[position]], size), False)
            keys = ((position, end) for end in ends)
            found.update(zip(keys, arithmetic.solve(system, ints(ends)), strict=True))
    return [found[key] for key in reached]


def visits_between_returns(
    dtmc: Dtmc, arithmetic: Arithmetic[N], classes: Sequence[Ints]
) -> list[list[N]]:
    """In each closed class, each member's mean visits between two visits to the first."""
    if not classes:
        return []
    matrix = dtmc.model.matrix.among(joined(*classes))
    indptr = offsets([len(members) for members in classes])
    is_leader = flagged(matrix.size, indptr[:-1])
    away = matrix.keeping(~is_leader[matrix.graph.indices]).transposed()
    system = LinearSystem(away, Amounts.indicator(indptr[:-1], matrix.size), False)
    visits, one = arithmetic.solve(system, counting(matrix.size)), arithmetic.number(fmpq(1))
    bounds = zip(indptr[:-1].tolist(), indptr[1:].tolist(), strict=True)
    return [visits[begin:end] if end - begin > 1 else [one] for begin, end in bounds]
