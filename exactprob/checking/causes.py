"""Explain a wrong answer, but only with facts that were computed for its input."""

from __future__ import annotations

import math
from collections.abc import Callable
from fractions import Fraction

from exactprob.checking.answers import midpoint, singles
from exactprob.checking.arguments import map_fractions
from exactprob.checking.comparing import INFINITE, NAN, Expected, Judgement, Standard
from exactprob.checking.game_subject import GameSubject
from exactprob.checking.problem_subject import ProblemSubject, inputs_of
from exactprob.checking.search import symptoms
from exactprob.checking.subjects import Subject
from exactprob.errors import ExactProbError
from exactprob.problems.cases import Arguments
from exactprob.problems.entry import Evidence


def causes(
    subject: Subject,
    arguments: Arguments,
    value: Expected,
    judgement: Judgement,
    standard: Standard,
) -> dict[str, str]:
    """The causes by kind."""
    got = None if judgement.pair is None or subject.kind == "table" else judgement.pair[1]
    at = next((i for i, part in enumerate(judgement.parts) if part.verdict), 0)

    def is_right_for(other: Arguments) -> bool:
        """Whether the first wrong value would be right for other arguments."""
        try:
            expected = singles(subject.answer(subject.value(other)))[at]
        except (ExactProbError, IndexError):
            return False
        again = subject.judge(expected, got, standard)
        return again.verdict is None and not again.is_undecided

    found = {} if got is None else _rounded_input(subject, arguments, is_right_for, standard)
    if isinstance(subject, GameSubject):
        return subject.contest.causes(Evidence(arguments, value, got, is_right_for, found))
    if isinstance(subject, ProblemSubject):
        return found | _symptoms(subject, arguments, value, at, judgement)
    return found


def _symptoms(
    subject: ProblemSubject, arguments: Arguments, value: Expected, at: int, judgement: Judgement
) -> dict[str, str]:
    got: Fraction | float
    if judgement.pair is not None:
        got = judgement.pair[1]
    elif judgement.verdict in (NAN, INFINITE):
        got = math.nan if judgement.verdict == NAN else math.inf
    else:
        return {}
    expected = midpoint(singles(subject.answer(value))[at])
    if expected is None:
        return {}
    return symptoms.explain(expected, got, inputs_of(arguments), subject.modulus)


def _rounded_input(
    subject: Subject,
    arguments: Arguments,
    is_right_for: Callable[[Arguments], bool],
    standard: Standard,
) -> dict[str, str]:
    precision = standard.precision
    nearest = tuple(map_fractions(x, precision.nearest) for x in arguments)
    if isinstance(subject, ProblemSubject) and not subject.oracle.can_answer(nearest):
        return {}
    # An input that rounding leaves alone cannot pass here, since it has just failed.
    if not is_right_for(nearest):
        return {}
    kind = "double" if precision.name == "float64" else precision.name
    what = subject.rounded_input
    return {"input": f"rounding {what} to a {kind} is already enough to change the answer to this"}
