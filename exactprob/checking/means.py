"""What an oracle says of the mean of many trials."""

from __future__ import annotations

import math
import time
from fractions import Fraction
from typing import NamedTuple

from exactprob.checking import bounds
from exactprob.checking.bounds import Span
from exactprob.errors import InputError, LimitError, UndefinedError
from exactprob.numbers.enclosure import Enclosure
from exactprob.numbers.rounding import readable
from exactprob.questions.distribution import Distribution
from exactprob.questions.formula import Formula

# Higher orders would narrow the bound by a few percent. Any order is sound, so slow ones are left.
_HIGHEST_ORDER, _SECONDS_FOR_MOMENTS = 24, 2


class Mean(NamedTuple):
    """The moments of one trial, from the first. A chance needs no other."""

    moments: tuple[Span, ...]

    @property
    def span(self) -> Span:
        return self.moments[0]

    @property
    def is_chance(self) -> bool:
        return len(self.moments) == 1

    def likely(self, trials: int, risk: Fraction) -> Span:
        if self.is_chance:
            return bounds.likely_shares(self.span.shortened(), trials, risk)
        return bounds.likely_means(self.moments, trials, risk)

    def reach(self, likely: Span) -> Fraction:
        """The largest error that would pass."""
        return max(likely.high - self.span.low, self.span.high - likely.low)


def span_of(answer: object) -> Span:
    """An answer of a Distribution."""
    if isinstance(answer, Enclosure):
        return Span(Fraction(answer.low), Fraction(answer.high))
    if isinstance(answer, Formula):
        names = ", ".join(answer.symbols)
        raise InputError(
            f"a simulation needs a number for {names}; give as the oracle a function of {names} "
            "that returns the Distribution, with ranges or cases"
        )
    if isinstance(answer, float) and not math.isfinite(answer):
        raise UndefinedError("the mean or the variance is infinite, so no estimate can be judged")
    if not isinstance(answer, Fraction):
        raise InputError("a simulation cannot be judged by residues; leave out modulo")
    return Span(Fraction(answer), Fraction(answer))


def mean_of(distribution: Distribution) -> Mean:
    moments = [span_of(distribution.mean), span_of(distribution.moment(2))]
    deadline = time.monotonic() + _SECONDS_FOR_MOMENTS
    for order in range(3, _HIGHEST_ORDER + 1):
        try:
            moments.append(span_of(distribution.moment(order)))
        except (LimitError, UndefinedError):
            break
        if order == 4 and _is_yes_or_no(*moments[1:]):
            return Mean((moments[0],))
        if order % 2 == 0 and time.monotonic() > deadline:
            break
    return Mean(tuple(moments))


def _is_yes_or_no(second: Span, third: Span, fourth: Span) -> bool:
    """The mean of X^2 (1 - X)^2 is 0 only if X is always 0 or 1."""
    return second.high - 2 * third.low + fourth.high == 0


def show(span: Span) -> str:
    return readable((span.low + span.high) / 2, digits=9)


def show_ends(span: Span) -> str:
    return f"{readable(span.low, 'floor', 6)} to {readable(span.high, 'ceiling', 6)}"
