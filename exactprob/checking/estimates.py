"""Judge a candidate that gives the mean of many trials."""

from __future__ import annotations

import re
from collections.abc import Sequence
from fractions import Fraction

from exactprob.checking.comparing import (
    WRONG,
    AnswerKind,
    Judgement,
    RandomAnswer,
    Sight,
    Standard,
    judge,
)
from exactprob.checking.means import Mean, show, show_ends

_DECIMAL = re.compile(r"[-+]?[0-9]*\.?([0-9]*)(?:[eE]([-+]?[0-9]{1,4}))?")
# A program that prints fewer than two places may as well have dropped zeros as have rounded.
_PLAIN_ROUNDING = Fraction(1, 200)


class Estimate(RandomAnswer):
    """One run is judged alone, so it does no harm if the candidate seeds itself on every call."""

    def __init__(self, mean: Mean, trials: int) -> None:
        self.mean, self.trials, self.expected = mean, trials, show(mean.span)

    def judge(self, answers: Sequence[object], risk: Fraction, standard: Standard) -> Judgement:
        (got,) = answers
        kind: AnswerKind = "chance" if self.mean.is_chance else "number"
        read = judge(self.mean.span.low, counted_as_number(got), kind, standard)
        read = read._replace(expected=self.expected, sight=Sight())
        if read.pair is None or read.verdict not in (None, WRONG):
            return read
        value, likely = read.pair[1], self.mean.likely(self.trials, risk)
        # Each addition of doubles may lose a part in 2^53 of the sum.
        slack = standard.allowance(value) + abs(value) * self.trials / 2**52
        excess, rounding = likely.distance(value) - slack, last_place(got) / 2
        allowed = rounding if isinstance(got, str) and rounding <= _PLAIN_ROUNDING else 0
        read = read._replace(verdict=None, sight=Sight(self.mean.reach(likely) + slack + allowed))
        if excess <= allowed:
            return read
        detail = f"the mean of {self.trials:,} trials should be from {show_ends(likely)}"
        if excess <= rounding:
            detail += f", and {read.got} is not, unless it was rounded; give more digits"
            return read._replace(is_undecided=True, detail=detail)
        return read._replace(verdict=WRONG, detail=detail)


def counted_as_number(got: object) -> object:
    """True counts 1, whether it is Python's, NumPy's or printed."""
    if isinstance(got, str):
        return {"true": "1", "false": "0"}.get(got.strip().lower(), got)
    is_numpy_bool = getattr(got, "dtype", None) == "bool" and getattr(got, "size", 0) == 1
    return int(bool(got)) if isinstance(got, bool) or is_numpy_bool else got


def last_place(got: object) -> Fraction:
    """The unit of the last digit of text, or of a float that is not whole. Otherwise 0."""
    if isinstance(got, float) and not got.is_integer():
        got = repr(float(got))
    match = _DECIMAL.fullmatch(got.strip()) if isinstance(got, str) else None
    return Fraction(10) ** (int(match[2] or 0) - len(match[1])) if match else Fraction(0)
