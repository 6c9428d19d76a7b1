"""What the built-in games' methods cost. `bits` is the size of the answer throughout."""

from __future__ import annotations

import math
from typing import NamedTuple

from exactprob.costs.arithmetic import add_seconds, multiply_seconds
from exactprob.limits import size

# Up to this lead, a dense polynomial in FLINT beats a dictionary of the sums that occur.
WIDEST_DENSE_LEAD = 31
# Up to this many rounds, a plot of four coins can afford every one.
MOST_PLOTTED_ROUNDS = 1_000


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def ruin_by_cycle_seconds(states: int, period: int, symbols: int, bits: float) -> float:
    n, length = size(states), size(period)
    unknowns = n / length + 1
    entry = bits / unknowns ** (1 + symbols)
    paths = n * (3e-6 + 3 * add_seconds(entry) + unknowns * length * 2e-11)
    characteristic = unknowns**3 * n * 1e-10
    products = 3 * unknowns**2 * multiply_seconds(max(entry, n / 4))
    return paths + characteristic + products


def ruin_by_recurrence_seconds(stake: int, period: int, symbols: int, bits: float) -> float:
    """`stake` is the smaller of the two."""
    unknowns = size(stake)
    entry = bits / unknowns ** (1 + symbols)
    powers = size(period) ** 2 * (2 * multiply_seconds(entry) + 2e-6)
    if symbols:
        return powers + unknowns**3 * multiply_seconds(bits / 4)
    return powers + unknowns**3 * bits * 4e-11 + 10 * (unknowns - 1) * multiply_seconds(bits)


def ruin_megabytes(states: int, period: int, bits: float) -> float:
    return min(period, states / period + 1) * bits / 2e6


def ruin_plotted_points(money: int) -> int:
    return 201 if money <= 20_000 else 41


def leads_by_rounds(rounds: int, leads: int, spread: int, symbols: int, bits: float) -> Cost:
    """Going round by round, with so many different leads, the outer two `spread` units apart."""
    n = size(rounds)
    sums = min(n * size(spread) + 1, size(math.comb(int(n) + leads - 1, leads - 1)))
    seconds = n * sums * leads * _lead_seconds(symbols, bits) / 2
    return Cost(seconds, sums * (bits / 2e6 + 3e-4) + n * bits / 2e6)


def leads_by_power(last: int, leads: int, spread: int, symbols: int, bits: float) -> Cost:
    """Finding a power's coefficients up to the `last`, of which a window of `spread` is kept."""
    seconds = size(max(last, 0)) * leads * _lead_seconds(symbols, bits)
    return Cost(seconds, size(min(last, spread)) * bits / 8e6)


def _lead_seconds(symbols: int, bits: float) -> float:
    return add_seconds(bits) * (6 if symbols else 1)


def millionaire_seconds(bits: float) -> float:
    return 100 * multiply_seconds(bits)


def millionaire_counting_seconds(rounds: int) -> float:
    """Going through the binomial coefficients, which have up to `rounds` bits."""
    n = size(rounds)
    return 10 * n * add_seconds(n)


def millionaire_plotted_steps(rounds: int) -> int:
    halvings = 10 if rounds <= 2_000 else 5
    return 1 << min(rounds, halvings)
