"""A chain with rates at a given time: proved bounds, or the Laplace transform.

A small chain takes Arb's matrix exponential, whose cost grows with the logarithm of rate times
time, so stiffness does no harm. A large one is uniformised: with L above every state's rate of
leaving, it takes a Poisson number of steps of the chain I + Q/L, and nothing there is negative.
"""

from __future__ import annotations

import itertools
import math
import operator
from collections.abc import Iterator, Sequence
from typing import NamedTuple, cast

import numpy as np
from flint import arb, arb_mat, fmpq

from exactprob import limits
from exactprob.algebra.rings import Scalar, variable
from exactprob.errors import InputError, LimitError
from exactprob.kernels.arrays import Floats, Ints, counting, flagged, owners
from exactprob.model.model import Model
from exactprob.numbers.balls import ball_precision
from exactprob.numbers.enclosure import Enclosure
from exactprob.progress import Task
from exactprob.solvers.dtmc import generating_functions
from exactprob.solvers.dtmc.dtmc import Dtmc
from exactprob.solvers.modes import Enclosed, Exactly, Found, Mode
from exactprob.solvers.objective import AtTime, Chances
from exactprob.sparse.matrix import Matrix
from exactprob.sparse.values import Amounts, ValueTable

_DIGITS, _DOUBLINGS = 12, 5
_ZERO = fmpq(0)
_SMALL, _LARGEST_DENSE = 40, 500
# A value below these is only proved to be so small.
_LEAST_DENSE, _LEAST_SPARSE = fmpq(1, 10**4_000), fmpq(1, 10**250)
_UNDERFLOW = 1e-290
_SECONDS_FOR_AN_EDGE, _SECONDS_FOR_A_STEP = 2e-9, 3e-5


class _Bounds(NamedTuple):
    low: fmpq
    high: fmpq

    def is_narrow(self, digits: int, least: fmpq) -> bool:
        return bool((self.high - self.low) * 10 ** (digits + 1) <= self.low or self.high <= least)


class _Problem(NamedTuple):
    """`rates` has the generator's entries off the diagonal. No amount in a column is negative.

    Wanted are the means of the `last` columns at the time, and of the integrals of the `earned`
    ones; or with no columns, the chance of each state.
    """

    rates: Matrix
    leaving: Amounts
    time: fmpq
    last: Sequence[Amounts]
    earned: Sequence[Amounts]
    digits: int


def _values(amounts: Amounts) -> list[fmpq]:
    """One for each row."""
    table = cast(list[fmpq], amounts.table.scalars())
    return [table[number] for number in amounts.numbers.tolist()]


def _fastest(problem: _Problem) -> fmpq:
    return max(cast(list[fmpq], problem.leaving.table.scalars()))


def _inverse(times: Amounts) -> Amounts:
    return Amounts(times.numbers, ValueTable(1 / x if x else x for x in times.table.scalars()))


def _for_each_unit_of_time(objective: AtTime, leaving: Amounts) -> Amounts | None:
    rewards = objective.rewards
    return rewards and rewards.combined(leaving, operator.mul)


def at_time(model: Model, objective: AtTime, mode: Mode) -> Sequence[Found] | Chances:
    if not isinstance(mode, (Exactly, Enclosed)):
        raise InputError("a chance at a given time is no fraction, so it has no residue")
    if model.symbols:
        raise InputError(
            f"a time bound needs numbers; give {', '.join(model.symbols)} a value, or give the "
            'time as a name, such as "t"'
        )
    leaving = _inverse(objective.times)
    amounts = objective.terminal, _for_each_unit_of_time(objective, leaving)
    last, earned = ([] if x is None else [_part(x, 1), _part(x, -1)] for x in amounts)
    digits = mode.digits if isinstance(mode, Enclosed) else _DIGITS
    rates = generating_functions.scaled(model.matrix, leaving)
    problem = _Problem(rates, leaving, cast(fmpq, objective.time), last, earned, digits)
    one = Amounts.constant(fmpq(1), 1)
    starts = [(model.initial[[i]], one) for i in range(len(model.initial))]
    found = _solve(problem, starts if model.weights is None else [(model.initial, model.weights)])
    if last:
        return [_signed_sum(columns, digits) for columns in found]
    pairs = ((position, i, x) for position, row in enumerate(found) for i, x in enumerate(row))
    return {(position, i): Enclosure(*x, digits) for position, i, x in pairs if x.high}


def _part(amounts: Amounts, sign: int) -> Amounts:
    values = (max(sign * cast(fmpq, x), fmpq(0)) for x in amounts.table.scalars())
    return Amounts(amounts.numbers, ValueTable(values))


def _signed_sum(columns: Sequence[_Bounds], digits: int) -> Enclosure:
    parts = [Enclosure(*bounds, digits) for bounds in columns]
    return sum(parts[2::2], parts[0]) - sum(parts[3::2], parts[1])


def _solve(problem: _Problem, starts: Sequence[tuple[Ints, Amounts]]) -> list[list[_Bounds]]:
    size, failure = problem.rates.size, None
    for kind in (np.float64, np.longdouble) if size > _SMALL else ():
        try:
            found = [
                _uniformised(problem, *start, cast(type[np.float64], kind)) for start in starts
            ]
        except LimitError as error:
            failure = error
            break
        if all(x.is_narrow(problem.digits, _LEAST_SPARSE) for row in found for x in row):
            return found
    for doubling in range(_DOUBLINGS + 1) if size <= _LARGEST_DENSE else ():
        found = _dense(problem, starts, doubling)
        if all(x.is_narrow(problem.digits, _LEAST_DENSE) for row in found for x in row):
            return found
    raise failure or LimitError(
        f"a time bound on {size:,} states cannot be proved to {problem.digits} digits; ask for "
        "fewer, as with enclosed(9)"
    )


def _without_the_unreachable(problem: _Problem, start: Ints, row: list[_Bounds]) -> list[_Bounds]:
    reached = problem.rates.graph.search(start, depth=None if problem.time else 0).order
    columns = [*problem.last, *problem.earned]
    possible = [x.take(reached).signs().any() for x in columns] or flagged(len(row), reached)
    return [x if flag else _Bounds(fmpq(0), fmpq(0)) for x, flag in zip(row, possible, strict=True)]


def _dense(
    problem: _Problem, starts: Sequence[tuple[Ints, Amounts]], doubling: int
) -> list[list[_Bounds]]:
    """An integral is the entry of one more state, into which each flows at its amount."""
    rates, size, time = problem.rates, problem.rates.size, problem.time
    width, scale = size + len(problem.earned), int((_fastest(problem) * time).ceil()).bit_length()
    bits = (4 * problem.digits + 2 * scale + 64) << doubling
    limits.require("work", width**3 * (scale + 30) * bits * 1e-10, "this time bound")
    entries = [[fmpq(0)] * width for _ in range(width)]
    edges = zip(owners(rates.graph.indptr), rates.graph.indices, rates.chances, strict=True)
    for i, j, number in edges:
        entries[i][j] += cast(fmpq, rates.table[number]) * time
        entries[i][i] -= cast(fmpq, rates.table[number]) * time
    for j, earned in enumerate(problem.earned, size):
        for i, amount in enumerate(_values(earned)):
            entries[i][j] = amount * time
    with ball_precision(bits):
        power, found = arb_mat(entries).exp(), []
        for states, weights in starts:
            shares = list(zip(states.tolist(), _values(weights), strict=True))
            row = [sum((power[i, j] * x for i, x in shares), arb(0)) for j in range(width)]
            means = [sum(map(operator.mul, row, _values(x)), arb(0)) for x in problem.last]
            bounds = list(map(_ends, means + row[size:] if means else row))
            found.append(_without_the_unreachable(problem, states, bounds))
    return found


def _ends(ball: arb) -> _Bounds:
    def exactly(end: arb) -> fmpq:
        mantissa, exponent = end.man_exp()
        return fmpq(mantissa) * fmpq(2) ** int(exponent)

    if ball.upper() < _LEAST_DENSE:
        return _Bounds(fmpq(0), _LEAST_DENSE)
    if not ball.is_finite():
        return _Bounds(fmpq(0), fmpq(1))
    return _Bounds(
        exactly(ball.lower()) if ball.lower() > _LEAST_DENSE else fmpq(0), exactly(ball.upper())
    )


def _poisson(mean: fmpq) -> Iterator[tuple[arb, arb]]:
    """For n = 0, 1, ...: the chance of n, and a bound on the mean of N over the N above n.

    That mean is `mean` times the chance of n or more, whose terms fall geometrically past the mean.
    """
    chance = (-arb(mean)).exp()
    for n in itertools.count():
        yield chance, (chance / (1 - mean / (n + 1)) if n > mean else arb(1)) * mean
        chance = chance * mean / (n + 1)


def _uniformised(
    problem: _Problem, start: Ints, weights: Amounts, kind: type[np.float64]
) -> list[_Bounds]:
    """Every operation adds or multiplies numbers that are not negative. So after k roundings of
    unit u, with k u below 1/100, a value is within 1.02 k u of its size, but for underflow.

    The integral of a state's chance is the mean of its chances before step N, added up, over L.
    """
    from scipy.sparse import csr_matrix

    def floats(amounts: Amounts) -> Floats:
        table = amounts.table
        values = table.doubles.astype(kind) + (table.remainders if kind is not np.float64 else 0)
        return values[amounts.numbers]

    rates, size = problem.rates, problem.rates.size
    top = _fastest(problem) or fmpq(1)
    mean, nodes = top * problem.time, counting(size)
    steps = limits.size(int(mean.ceil()))
    seconds = len(rates.chances) * _SECONDS_FOR_AN_EDGE + _SECONDS_FOR_A_STEP
    limits.require("work", steps * seconds, "this time bound")
    rests = ValueTable(1 - x / top for x in problem.leaving.table.scalars())
    chain = rates._replace(table=rates.table.scaled(1 / top))
    chain = chain.with_edges(
        nodes, nodes, Amounts(problem.leaving.numbers, rests), size
    ).transposed()
    step = csr_matrix((floats(chain.values), chain.graph.indices, chain.graph.indptr), (size, size))
    columns = np.array([floats(x) for x in (*problem.last, *problem.earned)], kind)
    at, now, before, integral = (np.zeros(size, kind) for _ in range(4))
    at[start], reached = floats(weights), rates.graph.search(start).order
    largest = fmpq(math.ceil(columns.max(initial=1))) * max(1 / top, fmpq(1))

    def values() -> Floats:
        sums = [now] * len(problem.last) + [integral] * len(problem.earned)
        return (
            np.array([_tree_sum(x * y) for x, y in zip(columns, sums, strict=True)], kind)
            if sums
            else now
        )

    with ball_precision(128), Task("taking steps", steps) as task:
        for n, (chance, rest) in enumerate(_poisson(mean)):
            near = float(chance.mid())
            weight = kind(near) + kind(float((chance - near).mid()))
            if weight:
                now += weight * at
            if problem.earned:
                integral += weight * before
                before += at
            if n > mean and not n % 16:
                so_far = values()[
                    [i for i, x in enumerate(columns) if x[reached].any()]
                    if len(columns)
                    else reached
                ]
                least = max(float(so_far.min(initial=1)), float(_LEAST_SPARSE))
                if rest * largest * 10 ** (problem.digits + 3) < least:
                    break
            at = step @ at
            task.update(n)
        lost = arb(_UNDERFLOW) * size * (n + 1) ** 2
        tail = fmpq(*(1.01 * float((rest + lost).upper())).as_integer_ratio()) * largest
    roundings = n * (int(chain.graph.lengths.max()) + 4) + size.bit_length() + 16
    share = fmpq(102, 100) * roundings * fmpq(*np.finfo(kind).eps.as_integer_ratio()) / 2
    found = [fmpq(*x.as_integer_ratio()) for x in values()]
    found[len(problem.last) :] = [
        x / top if problem.earned else x for x in found[len(problem.last) :]
    ]
    low, high = max(1 - share, fmpq(0)), 1 + share
    bounds = [_Bounds(max(x * low - tail, _ZERO), x * high + tail) for x in found]
    return _without_the_unreachable(problem, start, bounds)


def _tree_sum(terms: Floats) -> np.float64:
    """Each term goes through as many additions as the count has bits."""
    while len(terms) > 1:
        terms = np.append(terms[1::2] + terms[:-1:2], terms[len(terms) & ~1 :])
    return cast(np.float64, terms[0])


def transforms(dtmc: Dtmc, objective: AtTime) -> Sequence[Found] | Chances:
    """With rate q out of a state, it is left before a clock of rate s rings with q/(q + s), and
    the transform of the time spent in it is 1/(q + s)."""
    name, leaving = cast(str, objective.time), _inverse(objective.times)
    s, size = variable(name), dtmc.model.size
    stays = Amounts(leaving.numbers, ValueTable(1 / (q + s) for q in leaving.table.scalars()))
    shares = leaving.combined(stays, lambda q, stay: q * stay)
    matrix = generating_functions.scaled(dtmc.model.matrix, shares)
    if objective.terminal is not None:
        earned = _for_each_unit_of_time(objective, leaving) or Amounts.zero(size)
        worth = objective.terminal.combined(earned, lambda x, r: x + r / s)
        constants = worth.combined(stays, lambda x, stay: x * stay)
        return generating_functions.solve(dtmc, name, matrix, constants, dtmc.starts)
    found: dict[tuple[int, int], Scalar] = {}
    for position in range(len(dtmc.starts)):
        source, states = (
            Amounts.indicator(dtmc.starts[[position]], size),
            dtmc.reached_from(position),
        )
        visits = generating_functions.solve(dtmc, name, matrix.transposed(), source, states)
        for i, count in zip(states.tolist(), visits, strict=True):
            found[position, i] = count * stays.table[stays.numbers[i]]
    return dict(found)
