"""The sign of a sum of independent, equally distributed whole leads."""

from __future__ import annotations

import math
from collections import defaultdict, deque
from collections.abc import Iterator, Mapping

from flint import fmpz_poly

from exactprob import limits
from exactprob.algebra.elements import Element, integer
from exactprob.algebra.rings import Ring
from exactprob.costs import games as costs
from exactprob.progress import track

_JOB = "this game of four coins"

# The weight of each lead in one round. No weight is zero.
Leads = Mapping[int, Element]
# The weights of a positive, a negative and a zero sum.
Standings = tuple[Element, Element, Element]


def _unit(leads: Leads) -> int:
    return math.gcd(*(lead - min(leads) for lead in leads)) or 1


def _spread(leads: Leads) -> int:
    return (max(leads) - min(leads)) // _unit(leads)


def _bits(ring: Ring, leads: Leads, rounds: int) -> float:
    total = sum(leads.values(), ring.zero)
    return ring.require_power(_JOB, [*leads.values(), total], limits.size(rounds))


def _table_cost(ring: Ring, leads: Leads, rounds: int) -> costs.Cost:
    bits = _bits(ring, leads, rounds)
    return costs.leads_by_rounds(rounds, len(leads), _spread(leads), len(ring.symbols), bits)


def _require(cost: costs.Cost) -> None:
    limits.require("work", cost.seconds, _JOB)
    limits.require("memory", cost.megabytes, _JOB)


def after(ring: Ring, leads: Leads, rounds: int) -> Standings:
    """The signs after the last round, summed from whichever end is nearer to zero."""
    if max(leads) < -min(leads):
        behind, ahead, level = after(ring, {-lead: w for lead, w in leads.items()}, rounds)
        return ahead, behind, level
    bits, unit = _bits(ring, leads, rounds), _unit(leads)
    last, rest = divmod(-min(leads) * rounds, unit)
    cost = costs.leads_by_power(last, len(leads), _spread(leads), len(ring.symbols), bits)
    if _table_cost(ring, leads, rounds).seconds < cost.seconds:
        return deque(each_round(ring, leads, rounds), maxlen=1)[0]
    _require(cost)
    behind = level = ring.zero
    powers = {(lead - min(leads)) // unit: weight for lead, weight in leads.items()}
    for k, weight in enumerate(_power_coefficients(powers, rounds, last + 1)):
        if k == last and not rest:
            level = weight
        else:
            behind = behind + weight
    return sum(leads.values(), ring.zero) ** rounds - behind - level, behind, level


def _power_coefficients(a: Leads, n: int, count: int) -> Iterator[Element]:
    """The first coefficients c of P^n, where P has the coefficients a.

    P (P^n)' = n P' P^n gives k a[0] c[k] = the sum over j > 0 of ((n + 1) j - k) a[j] c[k - j]
    (J. C. P. Miller; Knuth, The Art of Computer Programming, 4.7).
    """
    higher, width = [(j, weight) for j, weight in sorted(a.items()) if j], max(a) + 1
    window: dict[int, Element] = {}
    for k in track(range(count), "adding up the rounds", count):
        terms = (window[k - j] * (((n + 1) * j - k) * weight) for j, weight in higher if j <= k)
        window[k] = sum(terms, a[0] * 0) // (k * a[0]) if k else a[0] ** n
        window.pop(k - width, None)
        yield window[k]


def each_round(ring: Ring, leads: Leads, rounds: int) -> Iterator[Standings]:
    """The signs after each round from the first."""
    _require(_table_cost(ring, leads, rounds))
    narrow = not ring.symbols and max(map(abs, leads)) <= costs.WIDEST_DENSE_LEAD
    method = _by_polynomials(leads) if narrow else _by_sums(ring, leads)
    for _, signs in zip(track(range(rounds), "playing the rounds", rounds), method, strict=False):
        yield signs


def _by_sums(ring: Ring, leads: Leads) -> Iterator[Standings]:
    sums = {0: ring.one}
    while True:
        previous, sums = sums, defaultdict(lambda: ring.zero)
        for total, weight in previous.items():
            for lead, chance in leads.items():
                sums[total + lead] += weight * chance
        yield (
            sum((weight for total, weight in sums.items() if total > 0), ring.zero),
            sum((weight for total, weight in sums.items() if total < 0), ring.zero),
            sums.get(0, ring.zero),
        )


def _by_polynomials(leads: Leads) -> Iterator[Standings]:
    """As `_by_sums`, with the inner loops in FLINT."""
    low = min(0, *leads)
    weights = {lead: integer(weight) for lead, weight in leads.items()}
    step = fmpz_poly([weights.get(lead, 0) for lead in range(low, max(leads) + 1)])
    sums, zero = fmpz_poly([1]), 0
    while True:
        sums, zero = sums * step, zero - low
        yield sums.right_shift(zero + 1)(1), sums.truncate(zero)(1), sums[zero]
