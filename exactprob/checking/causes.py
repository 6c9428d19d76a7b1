"""Explain a wrong answer, but only with facts that were computed for its input."""

from __future__ import annotations

import math
from fractions import Fraction
from typing import Any

from exactprob.checking.comparing import Judgement, Standard, judge
from exactprob.checking.ranges import Arguments
from exactprob.checking.subjects import GameSubject, Subject
from exactprob.errors import ExactProbError
from exactprob.numbers.rounding import readable

LONG, ENDLESS, STEP = "long game", "endless", "step"
# These can be true of a failure by chance, so they need the other failures' support.
CIRCUMSTANTIAL = (LONG, ENDLESS, STEP)
LONG_ROUNDS = 20

_HAIR = Fraction(1, 1000)


def mean_rounds(subject: Subject, arguments: Arguments) -> Any:
    """The mean length of a game of ruin; None for any other subject."""
    if isinstance(subject, GameSubject) and subject.name == "ruin":
        return subject.entry.make(*arguments).mean_duration
    return None


def causes(
    subject: Subject, arguments: Arguments, value: Any, judgement: Judgement, standard: Standard
) -> dict[str, str]:
    """The causes by kind."""
    mean = mean_rounds(subject, arguments)
    if mean == math.inf:
        return {ENDLESS: "the game never ends, so nobody wins"}
    found: dict[str, str] = {}
    if judgement.pair is not None and subject.kind != "table":
        got = judgement.pair[1]
        if isinstance(subject, GameSubject):
            found |= _boundary(subject, value, got) | _step(subject, arguments, got, standard)
        found |= _rounded_input(subject, arguments, got, standard)
    if mean is not None and mean >= LONG_ROUNDS and not found:
        found[LONG] = f"the game lasts {readable(mean, digits=6)} rounds on average"
    return found


def _boundary(subject: GameSubject, value: Fraction, got: Fraction) -> dict[str, str]:
    """The answer is the integer just across a boundary that the exact value touches."""
    percent = 100 * value
    nearest = round(percent)
    gap = abs(percent - nearest)
    if not subject.floors or gap > _HAIR or got != (nearest if percent < nearest else nearest - 1):
        return {}
    if not gap:
        return {"boundary": f"the exact value sits on the boundary: 100 P is exactly {nearest}"}
    side = "below" if percent < nearest else "above"
    return {side: f"100 P is only {readable(gap, digits=3)} {side} the boundary {nearest}"}


def _step(
    subject: GameSubject, arguments: Arguments, got: Fraction, standard: Standard
) -> dict[str, str]:
    """The answer is right for one unit of money more or less, across a step."""
    if subject.name != "millionaire" or subject.modulus:
        return {}
    rounds, p, money = arguments[:3]
    for other in (money - 1, money + 1):
        if other >= 0 and _is_right_for(subject, (rounds, p, other, *arguments[3:]), got, standard):
            return {STEP: f"the answer is right for money {other}, across the boundary of a step"}
    return {}


def _rounded_input(
    subject: Subject, arguments: Arguments, got: Fraction, standard: Standard
) -> dict[str, str]:
    precision = standard.precision
    rounded = tuple(precision.nearest(x) if isinstance(x, Fraction) else x for x in arguments)
    if rounded == arguments or not _is_right_for(subject, rounded, got, standard):
        return {}
    what = "the input" if subject.chance_at is None else "p"
    kind = "double" if precision.name == "float64" else precision.name
    return {"input": f"rounding {what} to a {kind} is already enough to change the answer to this"}


def _is_right_for(
    subject: Subject, arguments: Arguments, got: Fraction, standard: Standard
) -> bool:
    try:
        expected = subject.answer(subject.value(arguments))
    except ExactProbError:
        return False
    return judge(expected, got, subject.kind_of(expected, got), standard).verdict is None
