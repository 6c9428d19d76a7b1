"""What a candidate is checked against, and the simplest such thing: an exact function."""

from __future__ import annotations

import contextlib
import inspect
from collections.abc import Callable, Iterable

from exactprob.checking.answers import file_text, printed, read_answer, singles
from exactprob.checking.arguments import (
    as_floats,
    map_fractions,
    read_argument,
    read_numeric,
    typed,
    written,
)
from exactprob.checking.comparing import (
    AnswerKind,
    Expected,
    Judgement,
    RandomAnswer,
    Standard,
    judge,
    kind_by_value,
)
from exactprob.checking.compound import judge_list, judge_table
from exactprob.checking.sampling import Sampling
from exactprob.checking.trials import GIVEN, Trial
from exactprob.errors import ExactProbError, InputError, UndefinedError, brief
from exactprob.problems.cases import Arguments
from exactprob.problems.entry import Percentages

JUDGE_TOLERANCES = ("1e-6", "1e-6")
# Where no budget of time bounds the shrinking of a failure.
SHRINKING_RUNS = 60


class Subject:
    kind: AnswerKind = "number"
    names: tuple[str, ...] = ()
    modulus: int | None = None
    # Whether the answer is floor(100 * value).
    floors = False
    # Without a judge's tolerances, they follow the precision.
    default_tolerances: tuple[str, str] | None = None
    # What a cause calls the numbers that a program has to round.
    rounded_input = "the input"
    # Inputs that `cases` aimed at and had to leave out, with the reasons.
    left_out: tuple[tuple[str, str], ...] = ()
    # Only a candidate that can be run may be a simulation.
    sampling: Sampling | None = None
    _read_argument = staticmethod(read_numeric)

    def cases(self, count: int | None, seed: int) -> list[Trial]:
        raise InputError(
            "to check against a function, give ranges={...}, or its inputs as cases=[...]"
        )

    def read_cases(self, cases: Iterable[object]) -> list[Trial]:
        """The user's cases: tuples of arguments, or single ones."""
        listed = (case if isinstance(case, (tuple, list)) else (case,) for case in cases)
        return [Trial(GIVEN, tuple(map(self._read_argument, case))) for case in listed]

    def value(self, arguments: Arguments) -> Expected:
        """The exact value that the answer is derived from. UndefinedError skips the case."""
        raise NotImplementedError

    def _read_answer(self, answer: object) -> Expected:
        value = read_answer(answer) if self.sampling is None else self.sampling.read(answer)
        if isinstance(value, RandomAnswer) and (self.modulus or self.floors):
            raise InputError("a simulation gives no residue or whole percentage to compare")
        return value

    def answer(self, value: Expected) -> Expected:
        if isinstance(value, (Percentages, RandomAnswer)):
            return value
        answers = [printed(single, self.modulus, self.floors) for single in singles(value)]
        return answers if isinstance(value, list) else answers[0]

    def answer_text(self, arguments: Arguments, places: int, standard: Standard) -> str:
        answers = singles(self.answer(self.value(arguments)))
        return " ".join(file_text(single, places, standard) for single in answers) + "\n"

    def kind_of(self, expected: Expected, got: object, standard: Standard) -> AnswerKind:
        if isinstance(expected, str):
            return "text"
        if self.modulus or self.floors:
            return "integer"
        return kind_by_value(expected, got, standard) if self.kind == "number" else self.kind

    def judge(self, expected: Expected, got: object, standard: Standard) -> Judgement:
        assert not isinstance(expected, RandomAnswer)
        if isinstance(expected, Percentages):
            return judge_table(expected, got, standard)
        if isinstance(expected, list):
            return judge_list(
                expected, got, lambda ours, theirs: self.judge(ours, theirs, standard)
            )
        return judge(expected, got, self.kind_of(expected, got, standard), standard)

    def text(self, arguments: Arguments) -> str:
        """For the report."""
        return " ".join(map(written, arguments))

    def input_text(self, arguments: Arguments) -> str:
        """For a program."""
        return typed(arguments)

    def given(self, arguments: Arguments) -> Arguments:
        """The arguments as a Python candidate gets them: ints, and floats for other numbers."""
        return tuple(map(as_floats, arguments))

    def call(self, candidate: Callable[..., object], given: Arguments) -> object:
        return candidate(*given)

    def size(self, arguments: Arguments) -> tuple[int, ...]:
        """Smaller is simpler: the whole numbers' sum, then the length of the text."""
        return sum(abs(x) for x in arguments if type(x) is int), len(self.text(arguments))

    def shrink(self, arguments: Arguments, fails: Callable[[Arguments], bool]) -> None:
        """Try simpler cases than one of `cases`. The last that `fails` is the simplest."""
        raise NotImplementedError


class FunctionSubject(Subject):
    _read_argument = staticmethod(read_argument)

    def __init__(self, oracle: Callable[..., object], modulus: int | None) -> None:
        self.oracle, self.modulus = oracle, modulus
        with contextlib.suppress(TypeError, ValueError):
            self.names = tuple(inspect.signature(oracle).parameters)

    def value(self, arguments: Arguments) -> Expected:
        # A function that changes its input must not change the case.
        copies = [map_fractions(argument, lambda same: same) for argument in arguments]
        try:
            return self._read_answer(self.oracle(*copies))
        except UndefinedError:
            raise
        except Exception as error:
            cause = error if isinstance(error, ExactProbError) else f"it raised {brief(error)}"
            raise InputError(
                f"the exact function failed on {self.text(arguments)}: {cause}"
            ) from error


class ConstantSubject(Subject):
    """One chance or Distribution, for a simulation that needs no arguments."""

    _read_argument = staticmethod(read_argument)

    def __init__(self, oracle: object) -> None:
        self.oracle = oracle

    def cases(self, count: int | None, seed: int) -> list[Trial]:
        return [Trial(GIVEN, ())]

    def value(self, arguments: Arguments) -> Expected:
        return self._read_answer(self.oracle)
