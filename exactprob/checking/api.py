"""Check a Python function."""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterable, Mapping, Sequence

from exactprob.checking.arguments import read_cases
from exactprob.checking.comparing import CRASH, read_standard
from exactprob.checking.examining import Examination, Reply
from exactprob.checking.ranges import DEFAULT_CASES, Arguments
from exactprob.checking.report import Report
from exactprob.checking.subjects import (
    FormulaSubject,
    FunctionSubject,
    GameSubject,
    Subject,
)
from exactprob.errors import InputError, brief
from exactprob.numbers.reading import read_whole
from exactprob.questions.formula import Formula


def check(
    candidate: Callable[..., object],
    oracle: str | Formula | Callable[..., object],
    *,
    cases: int | Iterable[object] | None = None,
    abs_tol: object = None,
    rel_tol: object = None,
    seed: int = 0,
    ranges: Mapping[str, object] | None = None,
    prints: str | None = None,
    modulus: int | None = None,
    precision: str = "float64",
) -> Report:
    """Check a floating-point function against a built-in game, a formula or an exact function.

    `cases` is a number of cases to choose, or the cases themselves: tuples of arguments, or single
    values. The oracle gets them exactly; the candidate gets ints and floats. An answer passes
    within either tolerance. `ranges`, `prints` and `modulus` are for the built-in games. A case
    that has no answer, or that no double can hold, is skipped, and the report says so.
    """
    if not callable(candidate):
        raise InputError(f"the candidate must be a function, not {brief(candidate)}")
    subject: Subject
    if isinstance(oracle, str):
        subject = GameSubject(oracle, ranges, prints, modulus)
    elif (ranges, prints, modulus) != (None, None, None):
        raise InputError("ranges, prints and modulus are only for the built-in games")
    elif callable(oracle):
        subject = FormulaSubject(oracle) if isinstance(oracle, Formula) else FunctionSubject(oracle)
    else:
        raise InputError(
            f"the oracle must be a game's name, a formula or a function, not {brief(oracle)}"
        )
    standard = read_standard(abs_tol, rel_tol, precision, subject.default_tolerances)
    if isinstance(cases, Iterable) and not isinstance(cases, str):
        chosen = read_cases(cases, subject.read)
    else:
        count = read_whole(DEFAULT_CASES if cases is None else cases, "cases", least=1)
        chosen = subject.cases(count, read_whole(seed, "seed", least=None))
    if not chosen:
        raise InputError("cases is empty, so there is nothing to check")
    return Examination(subject, standard).run(_Function(candidate, subject), chosen)


class _Function:
    def __init__(self, function: Callable[..., object], subject: Subject) -> None:
        self.function, self.subject = function, subject

    def replies(self, inputs: Sequence[Arguments]) -> Generator[Reply, None, None]:
        name = getattr(self.function, "__name__", "")
        name = name if name.isidentifier() else "candidate"
        for arguments in map(self.subject.given, inputs):
            call = f"{name}({', '.join(map(brief, arguments))})"
            try:
                reply = Reply(self.function(*arguments), call)
            except (Exception, SystemExit) as error:
                reply = Reply(brief(error), call, CRASH, f"it raised {type(error).__name__}")
            yield reply
