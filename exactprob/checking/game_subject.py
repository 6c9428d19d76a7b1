"""A built-in game as the subject of a check. Its own file chooses the cases and the causes."""

from __future__ import annotations

from collections.abc import Callable

from exactprob import limits
from exactprob.checking.arguments import as_double
from exactprob.checking.comparing import AnswerKind, Expected
from exactprob.checking.search import shrinking
from exactprob.checking.subjects import JUDGE_TOLERANCES, SHRINKING_RUNS, Subject
from exactprob.checking.trials import DEFAULT_CASES, Trial, choose
from exactprob.problems.cases import Arguments, numbers_of
from exactprob.problems.entry import Contest, Percentages


class GameSubject(Subject):
    kind: AnswerKind = "chance"
    default_tolerances: tuple[str, str] | None = JUDGE_TOLERANCES
    rounded_input = "p"

    def __init__(self, contest: Contest) -> None:
        self.contest, self.names, self.modulus = contest, contest.entry.arguments, contest.modulus
        self.problem, self.floors = contest.problem, contest.floors
        if contest.tabulates:
            self.kind, self.default_tolerances = "table", ("0", "0")

    def cases(self, count: int | None, seed: int) -> list[Trial]:
        seconds = (count or DEFAULT_CASES) * (limits.size(self.contest.extent()) / 20_000) ** 2
        limits.require("work", seconds, "answering the cases in these ranges")
        aimed = {
            family: [case for case in cases if case in self.problem.space]
            for family, cases in self.contest.aims().items()
        }
        return choose(aimed, self.contest.draw, self.size, count, seed)

    def value(self, arguments: Arguments) -> Expected:
        value = self.contest.value(arguments)
        return value if isinstance(value, Percentages) else self._read_answer(value)

    def given(self, arguments: Arguments) -> Arguments:
        pairs = zip(self.names, super().given(arguments), strict=False)
        return tuple(
            as_double(x) if name == "p" and self.kind != "table" else x for name, x in pairs
        )

    def size(self, arguments: Arguments) -> tuple[int, ...]:
        return self.contest.size(arguments, self.text(arguments)) or super().size(arguments)

    def shrink(self, arguments: Arguments, fails: Callable[[Arguments], bool]) -> None:
        fails(arguments)  # If it shared a run with other cases, it now gets a command of its own.
        shrinking.shrink(
            self.problem.space, numbers_of(arguments), fails, SHRINKING_RUNS, self.size
        )
