"""A built-in game as the subject of a check. Its own file chooses the cases and the causes."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from exactprob import limits
from exactprob.checking.answers import read_answer
from exactprob.checking.arguments import (
    as_double,
)
from exactprob.checking.comparing import (
    AnswerKind,
    Expected,
)
from exactprob.checking.subjects import JUDGE_TOLERANCES, Subject, rounder
from exactprob.checking.trials import DEFAULT_CASES, Trial, choose
from exactprob.problems.entry import Entry, Percentages
from exactprob.problems.ranges import Arguments, numbers_of, within


class GameSubject(Subject):
    kind: AnswerKind = "chance"
    default_tolerances = JUDGE_TOLERANCES
    rounded_input = "p"

    def __init__(
        self,
        entry: Entry,
        ranges: Mapping[str, object] | None,
        prints: str | None,
        modulus: int | None,
    ) -> None:
        self.entry, self.names, self.modulus = entry, entry.arguments, modulus
        self.contest = entry.contest(entry, ranges, prints, modulus)
        self.problem, self.floors = self.contest.problem(), self.contest.floors
        if self.contest.tabulates:
            self.kind, self.default_tolerances = "table", ("0", "0")

    def cases(self, count: int | None, seed: int) -> list[Trial]:
        seconds = (count or DEFAULT_CASES) * (limits.size(self.contest.extent()) / 20_000) ** 2
        limits.require("work", seconds, "answering the cases in these ranges")
        return choose(self.contest.aims(), self.contest.draw, self.size, count, seed)

    def value(self, arguments: Arguments) -> Expected:
        value = self.contest.value(arguments)
        return value if isinstance(value, Percentages) else read_answer(value)

    def given(self, arguments: Arguments) -> Arguments:
        pairs = zip(self.names, super().given(arguments), strict=False)
        return tuple(
            as_double(x) if name == "p" and self.kind != "table" else x for name, x in pairs
        )

    def size(self, arguments: Arguments) -> tuple[int, int]:
        return self.contest.size(arguments, self.text(arguments))

    def smaller(self, arguments: Arguments) -> Iterator[Arguments]:
        case, ranges = numbers_of(arguments), self.contest.ranges
        for i, (value, (low, _)) in enumerate(zip(case, ranges, strict=True)):
            changed = ((*case[:i], x, *case[i + 1 :]) for x in rounder(value, low))
            yield from (other for other in changed if within(other, ranges))
