"""Explain a wrong answer, but only with facts that were computed for its input."""

from __future__ import annotations

import math
from fractions import Fraction

from exactprob.checking.arguments import rounded
from exactprob.checking.comparing import Expected, Judgement, Standard, judge
from exactprob.checking.ranges import Arguments, numbers_of
from exactprob.checking.subjects import GameSubject, Subject
from exactprob.errors import ExactProbError
from exactprob.games.result import number
from exactprob.games.ruin.game import ruin
from exactprob.numbers.rounding import readable

LONG, ENDLESS, STEP = "long game", "endless", "step"
# These can be true of a failure by chance, so they need the other failures' support.
CIRCUMSTANTIAL = (LONG, ENDLESS, STEP)
LONG_ROUNDS = 20

_HAIR = Fraction(1, 1000)


def mean_rounds(subject: Subject, arguments: Arguments) -> Fraction | float:
    """The mean length of a game of ruin; 0 for any other subject."""
    if isinstance(subject, GameSubject) and subject.name == "ruin":
        return number(ruin(*arguments).mean_duration)
    return Fraction(0)


def causes(
    subject: Subject,
    arguments: Arguments,
    value: Expected,
    judgement: Judgement,
    standard: Standard,
) -> dict[str, str]:
    """The causes by kind."""
    mean = mean_rounds(subject, arguments)
    if mean == math.inf:
        return {ENDLESS: "the game never ends, so nobody wins"}
    found: dict[str, str] = {}
    if judgement.pair is not None and subject.kind != "table":
        got = judgement.pair[1]
        if isinstance(subject, GameSubject) and isinstance(value, Fraction):
            found |= _boundary(subject, value, got) | _step(subject, arguments, got, standard)
        found |= _rounded_input(subject, arguments, got, standard)
    if isinstance(mean, Fraction) and mean >= LONG_ROUNDS and not found:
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
    rounds, p, money = numbers_of(arguments[:3])
    for other in (money - 1, money + 1):
        if other >= 0 and _is_right_for(subject, (rounds, p, other, *arguments[3:]), got, standard):
            return {STEP: f"the answer is right for money {other}, across the boundary of a step"}
    return {}


def _rounded_input(
    subject: Subject, arguments: Arguments, got: Fraction, standard: Standard
) -> dict[str, str]:
    precision = standard.precision
    nearest = tuple(rounded(x, precision.nearest) for x in arguments)
    # An input that rounding leaves alone cannot pass here, since it has just failed.
    if not _is_right_for(subject, nearest, got, standard):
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
    kind = subject.kind_of(expected, got, standard)
    return judge(expected, got, kind, standard).verdict is None
