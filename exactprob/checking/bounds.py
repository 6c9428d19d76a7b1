"""Proved bounds on what independent trials may do. A `risk` is the chance that one is broken.

Every step is exact or in balls, and a comparison of balls is true only if it is certain.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

from flint import arb, fmpq

from exactprob.numbers.balls import ball_precision

_BITS = 128
# Central moments are small differences of large raw ones.
_MOMENT_BITS = 2_048
# An edge is found to within about a millionth of one trial.
_HALVINGS = 20


class Span(NamedTuple):
    low: Fraction
    high: Fraction

    def complement(self) -> Span:
        return Span(1 - self.high, 1 - self.low)

    def distance(self, value: Fraction) -> Fraction:
        return max(self.low - value, value - self.high, Fraction(0))

    def shortened(self) -> Span:
        """Rounded outwards, as an exact chance may have thousands of digits."""
        scale = 2**_BITS
        low = self.low.numerator * scale // self.low.denominator
        high = -(-self.high.numerator * scale // self.high.denominator)
        return Span(Fraction(max(low, 0), scale), Fraction(min(high, scale), scale))


def is_unlikely(share: Fraction, chance: Span, trials: int, risk: Fraction) -> bool:
    """Whether so many trials, each from 0 to 1, should not have this mean. Half the risk a side.

    For X in [0, 1] with mean p, convexity gives E exp(tX) <= 1 - p + p exp(t). Markov's inequality
    for exp(t * sum), at the best t, then gives P(mean >= a) <= exp(-n KL(a, p)) for a > p, where
    KL(a, p) = a ln(a/p) + (1-a) ln((1-a)/(1-p)); and likewise below p (Chernoff and Hoeffding).
    KL grows as a and p part, so the end of the span that is nearest to a speaks for all of it.
    """
    nearest = min(max(share, chance.low), chance.high)
    if nearest == share:
        return False
    if nearest in (0, 1):
        return True
    with ball_precision(_BITS):
        pairs = (share, nearest), (1 - share, 1 - nearest)
        divergence = sum((_ball(a) * _ball(a / p).log() for a, p in pairs if a), arb(0))
        return bool(trials * divergence > _ball(2 / risk).log())


def likely_shares(chance: Span, trials: int, risk: Fraction) -> Span:
    """Every mean outside this span `is_unlikely`."""

    def edge(inner: Fraction, outer: Fraction) -> Fraction:
        for _ in range(_HALVINGS + trials.bit_length()):
            middle = (inner + outer) / 2
            if is_unlikely(middle, chance, trials, risk):
                outer = middle
            else:
                inner = middle
        return outer

    return Span(edge(chance.low, Fraction(0)), edge(chance.high, Fraction(1)))


def visible_gap(trials: int, risk: Fraction) -> Fraction:
    """A mean further than this from any chance `is_unlikely`, as KL(a, p) >= 2 (a - p)^2."""
    with ball_precision(_BITS):
        return _upper((_ball(2 / risk).log() / (2 * trials)).sqrt())


def likely_means(moments: Sequence[Span], trials: int, risk: Fraction) -> Span:
    """Where the mean of so many trials lies, from the moments of one, of orders 1, 2 and so on.

    Let S be the sum of the trials less its mean. For any even k, Markov's inequality gives
    P(|S| > r) < E S^k / r^k, which is the risk at r = (E S^k / risk)^(1/k); the least r is taken.
    E S^k is exact, as the cumulants of independent trials add up. The values need no bound.
    """
    with ball_precision(_MOMENT_BITS):
        raw = [arb(1), *(_ball(low).union(_ball(high)) for low, high in moments)]
        cumulants, central = [arb(0)], [arb(1)]
        for order in range(1, len(raw)):
            cumulants.append(raw[order] - _from_lower_orders(cumulants, raw, order))
        of_sum = [arb(0), arb(0), *(trials * cumulant for cumulant in cumulants[2:])]
        for order in range(1, len(raw)):
            central.append(of_sum[order] + _from_lower_orders(of_sum, central, order))
        ceilings = {k: _upper(central[k]) for k in range(2, len(raw), 2)}
    with ball_precision(_BITS):
        radii = (_upper(_ball(x / risk).root(k)) if x else x for k, x in ceilings.items())
        radius = min(radii) / trials
    return Span(moments[0].low - radius, moments[0].high + radius)


def _from_lower_orders(cumulants: Sequence[arb], moments: Sequence[arb], order: int) -> arb:
    """A moment less the cumulant of its order: compare coefficients in M' = K' M, for M = exp K."""
    terms = (
        math.comb(order - 1, j - 1) * cumulants[j] * moments[order - j] for j in range(1, order)
    )
    return sum(terms, arb(0))


def is_misshapen(counts: Sequence[int], chances: Sequence[Span], risk: Fraction) -> bool:
    """Whether the counts of all the values stray too far together, though each may be near.

    Let P be the chance of the n draws, and Q their chance from a Polya urn that starts with weight
    n p for each value. Q sums to at most 1 over the possible draws, so E Q/P <= 1, and by Markov's
    inequality P(Q/P > 1/risk) < risk. A value drawn k times gives Q/P the factors n + j/p for
    j < k, which are least at the high end of p's span, and the divisors are n + j for j < n.
    """
    draws = sum(counts)
    with ball_precision(_BITS):
        evidence = arb(draws).lgamma() - arb(2 * draws).lgamma()
        for count, (_, high) in zip(counts, chances, strict=True):
            if count and not high:
                return True
            if count:
                weight = _ball(draws * high)
                evidence += (weight + count).lgamma() - weight.lgamma() - count * _ball(high).log()
        return bool(evidence > -_ball(risk).log())


def _ball(value: Fraction) -> arb:
    return arb(fmpq(value.numerator, value.denominator))


def _upper(ball: arb) -> Fraction:
    mantissa, exponent = ball.upper().man_exp()
    return int(mantissa) * Fraction(2) ** int(exponent)
