"""How a simulation is checked: what its oracle may be, and how the risk is shared out."""

from __future__ import annotations

import math
from fractions import Fraction
from typing import NamedTuple

from exactprob.checking.answers import read_answer
from exactprob.checking.bounds import Span
from exactprob.checking.comparing import FALSE_ALARM, Expected, as_text
from exactprob.checking.draws import Law
from exactprob.checking.estimates import Estimate
from exactprob.checking.means import Mean, mean_of
from exactprob.errors import InputError
from exactprob.numbers.enclosure import Enclosure
from exactprob.numbers.reading import read_whole
from exactprob.questions.distribution import Distribution


class Sampling(NamedTuple):
    """A call gives the mean of so many `trials`, or else a Distribution gets `draws` calls."""

    trials: int | None = None
    draws: int | None = None

    def read(self, answer: object) -> Expected:
        """What an oracle returned."""
        if isinstance(answer, Distribution):
            return Law(answer) if self.trials is None else Estimate(mean_of(answer), self.trials)
        value = read_answer(answer)
        if self.draws is not None:
            raise InputError(
                f"with draws, the oracle must give a Distribution, not {as_text(value)}"
            )
        return value if self.trials is None else Estimate(Mean((_chance(value),)), self.trials)

    def draws_for(self, cases: int, alone: int) -> int:
        """By default the work grows only with the root of the number of cases."""
        return self.draws or math.ceil(alone / math.sqrt(cases))


def read_sampling(trials: object, draws: object) -> Sampling:
    if trials is not None and draws is not None:
        raise InputError(
            "give trials if a call returns the mean of many, or draws if it draws one; not both"
        )
    for name, count in (("trials", trials), ("draws", draws)):
        if isinstance(count, bool):
            raise InputError(f"{name} must be a whole number, not {count}")
    return Sampling(
        None if trials is None else read_whole(trials, "trials", least=1),
        None if draws is None else read_whole(draws, "draws", least=1),
    )


def risk_of_a_case(batch: int, cases: int) -> Fraction:
    """For one of so many cases, in the batch with this number, from 1.

    The sum of 1 / (b (b + 1)) over any number of batches is below 1, so by the union bound a right
    candidate fails some case with a chance below FALSE_ALARM. That needs no independence between
    cases, only that none is chosen by the answers to others or judged twice. So the cases of a
    simulation are neither pooled, nor climbed from, nor shrunk.
    """
    return FALSE_ALARM / (batch * (batch + 1) * cases)


def _chance(value: Expected) -> Span:
    ends = (value.low, value.high) if isinstance(value, Enclosure) else (value, value)
    low, high = (Fraction(x) if isinstance(x, (int, Fraction)) else None for x in ends)
    if low is None or high is None or high < 0 or low > 1:
        raise InputError(
            f"with trials, the oracle must give a chance or a Distribution, not {as_text(value)}. "
            "A mean does not tell how far an estimate may stray; give the Distribution, "
            "such as chain.duration()"
        )
    return Span(max(low, Fraction(0)), min(high, Fraction(1)))
