"""Proved bounds on the solution of a system, from a guess in floats.

Let x be any guess at the solution y of y = c + P y, and let `need` be at least the size of its gap
c + P x - x in every row. Suppose that r >= need + P r. The error d = y - x satisfies
|d| <= need + P |d|, so r - |d| >= P (r - |d|) >= P^n (r - |d|), which tends to 0. Hence |d| <= r.

Nothing is assumed about how x and r were found, or about how fast the game ends. Only two gaps are
computed, each with a bound on its own rounding: a sum of n products of rounded values is wrong by
at most n + 2 roundings of the sum of its terms' sizes (Higham, Accuracy and Stability of Numerical
Algorithms, 3.1), and by `tiny` for each term or factor that underflows.
"""

from __future__ import annotations

from typing import NamedTuple

from flint import fmpq

from exactprob.kernels.arrays import Floats
from exactprob.kernels.compiling import Kernel, helper
from exactprob.kernels.words import exact_product, exact_sum
from exactprob.linear.system import System
from exactprob.linear.value_iteration import Options
from exactprob.linear.verified.floats import (
    DOUBLES,
    Imprecise,
    Precision,
    approximate,
    as_options,
    to_fraction,
)
from exactprob.sparse.values import Amounts, ValueTable

_TRIES = 3


class Gaps(NamedTuple):
    """By how much each option beats its state's value, and by how much that may be wrong."""

    gaps: Floats
    errors: Floats


class Bounds(NamedTuple):
    """Each unknown lies within its radius of the exact sum of its parts."""

    parts: list[Floats]
    radii: Floats

    def of(self, i: int) -> tuple[fmpq, fmpq]:
        centre = sum((to_fraction(part[i]) for part in self.parts), fmpq(0))
        radius = to_fraction(self.radii[i])
        return centre - radius, centre + radius


def gaps(
    options: Options, table: Floats, rewards: Floats, values: Floats, precision: Precision
) -> Gaps:
    found = Gaps(precision.zeros(len(rewards)), precision.zeros(len(rewards)))
    _gaps(table, rewards, values, found.gaps, found.errors, options, precision.unit, precision.tiny)
    return found


def precise_gaps(options: Options, table: ValueTable, rewards: Amounts, values: Floats) -> Gaps:
    """As `gaps`, with what each operation on doubles loses carried along."""
    high, low = rewards.table.doubles[rewards.numbers], rewards.table.remainders[rewards.numbers]
    _precise_gaps(
        table.doubles, table.remainders, high, low, values, options, DOUBLES.unit, DOUBLES.tiny
    )
    return Gaps(high, low)


def enclose(system: System, precision: Precision) -> Bounds:
    """Raises Imprecise if the proof fails. Call it with the precision in use."""
    matrix, options = system.matrix, as_options(system.matrix)
    table, constants = precision.table(matrix.table), precision.amounts(system.constants)
    parts, doubt = [approximate(matrix, table, constants.copy(), precision)], None
    if precision.doubled:  # The error solves the same system, with the gaps as its constants.
        constants, doubt = precise_gaps(options, matrix.table, system.constants, parts[0])
        parts.append(approximate(matrix, table, constants.copy(), precision))
    need, unit, tiny = constants, precision.unit, precision.tiny
    _needs(table, need, parts[-1], options, unit, tiny)
    if doubt is not None:
        need += doubt
    slack = need / 2
    slack += need
    slack += 10**6 * tiny
    for _ in range(_TRIES):
        radii = approximate(matrix, table, slack, precision)
        if _covers(table, need, radii, options, unit, tiny):
            return Bounds(parts, radii)
        excess, errors = gaps(options, table, need, radii, precision)
        slack = 2 * (need + abs(excess)) + 8 * errors
    raise Imprecise


@helper
def _gap(
    table: Floats,
    reward: float,
    values: Floats,
    options: Options,
    state: int,
    option: int,
    unit: float,
    tiny: float,
) -> tuple[float, float]:
    total, size, factors = reward, abs(reward), abs(reward)
    for edge in range(options.first[option], options.first[option + 1]):
        value = values[options.targets[edge]]
        term = table[options.chances[edge]] * value
        total, size, factors = total + term, size + abs(term), factors + abs(value)
    gap, roundings = total - values[state], options.first[option + 1] - options.first[option] + 3
    return gap, roundings * (unit * (size + abs(gap)) + tiny * (1 + factors))


@Kernel
def _gaps(
    table: Floats,
    rewards: Floats,
    values: Floats,
    gaps: Floats,
    errors: Floats,
    options: Options,
    unit: float,
    tiny: float,
) -> None:
    for state in range(len(values)):
        for option in range(options.moves[state], options.moves[state + 1]):
            found = _gap(table, rewards[option], values, options, state, option, unit, tiny)
            gaps[option], errors[option] = found


@Kernel
def _needs(
    table: Floats, constants: Floats, values: Floats, rows: Options, unit: float, tiny: float
) -> None:
    """Each constant is replaced by a bound on the size of its row's gap."""
    for i in range(len(values)):
        gap, error = _gap(table, constants[i], values, rows, i, i, unit, tiny)
        constants[i] = abs(gap) + error


@Kernel
def _covers(
    table: Floats, need: Floats, radii: Floats, rows: Options, unit: float, tiny: float
) -> bool:
    """The rounding of `need` itself, three units at most, is within a second helping of errors."""
    for i in range(len(radii)):
        gap, error = _gap(table, need[i], radii, rows, i, i, unit, tiny)
        if not gap + 2 * error <= 0:
            return False
    return True


@Kernel
def _precise_gaps(
    table: Floats,
    remainders: Floats,
    high: Floats,
    low: Floats,
    values: Floats,
    options: Options,
    unit: float,
    tiny: float,
) -> None:
    """Turns the two parts of each reward into its gap and the gap's error.

    The 3n + 2 small parts of a row of n terms are each within a unit of `size`, and are summed
    with as many roundings, or three more for the remainders.
    """
    for state in range(len(values)):
        for option in range(options.moves[state], options.moves[state + 1]):
            size, factors = abs(high[option]) + abs(values[state]), 1.0
            total, lost = exact_sum(high[option], -values[state])
            lost += low[option]
            for edge in range(options.first[option], options.first[option + 1]):
                value, chance = values[options.targets[edge]], options.chances[edge]
                term, of_product = exact_product(table[chance], value)
                total, of_sum = exact_sum(total, term)
                lost += of_product + of_sum + remainders[chance] * value
                size, factors = size + abs(term), factors + abs(value)
            high[option] = total + lost
            roundings = 3.0 * (options.first[option + 1] - options.first[option]) + 6
            second_order = (roundings * unit) ** 2 * size
            low[option] = 2 * unit * abs(high[option]) + second_order + roundings * tiny * factors
