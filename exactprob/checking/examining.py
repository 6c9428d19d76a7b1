"""Put a candidate through its cases, and shrink a few of its failures."""

from __future__ import annotations

import contextlib
import dataclasses
import itertools
import math
from collections import Counter
from collections.abc import Collection, Generator, Sequence
from fractions import Fraction
from typing import NamedTuple, Protocol

from exactprob import limits
from exactprob.checking import causes
from exactprob.checking.comparing import (
    FLOOD,
    TIMEOUT,
    UNREADABLE,
    WRONG,
    Expected,
    Judgement,
    RandomAnswer,
    Sight,
    Standard,
    shown,
)
from exactprob.checking.draws import hashable
from exactprob.checking.game_subject import GameSubject
from exactprob.checking.report import Failure, Report
from exactprob.checking.sampling import Sampling, risk_of_a_case
from exactprob.checking.subjects import Subject
from exactprob.checking.trials import Trial
from exactprob.errors import UndefinedError
from exactprob.numbers.exact import short
from exactprob.problems.cases import Arguments
from exactprob.progress import track

_EXAMPLES = 4
_MOST_RUNAWAYS = 3
_MOST_ROWS_KEPT = 2_000
_RERUNS = 3


class Reply(NamedTuple):
    """What a candidate gave, in one call or `drawn` in many, or the verdict on how it failed to."""

    got: object
    reproduce: str
    verdict: str | None = None
    detail: str = ""
    as_written: str | None = None
    drawn: Sequence[object] = ()


class Candidate(Protocol):
    # The calls that a lone Distribution gets.
    default_draws: int

    def replies(self, inputs: Sequence[Arguments]) -> Generator[Reply, None, None]: ...


class Attempt(NamedTuple):
    """A case that was put to a candidate, with its exact value and what came of it."""

    case: Trial
    value: Expected
    reply: Reply
    judgement: Judgement


class Finding(NamedTuple):
    """A failure, with the kinds of its causes."""

    failure: Failure
    kinds: tuple[str, ...]

    def likeness(self) -> object:
        return self.failure.verdict, self.kinds

    def without(self, kinds: set[str]) -> Finding:
        pairs = zip(self.kinds, self.failure.causes, strict=True)
        kept = {kind: cause for kind, cause in pairs if kind not in kinds}
        return Finding(dataclasses.replace(self.failure, causes=tuple(kept.values())), tuple(kept))


class Examination:
    # Shrinking a failure stops after so many.
    _most_timeouts = 1

    def __init__(self, subject: Subject, standard: Standard) -> None:
        self.subject, self.standard = subject, standard
        self.report = Report(standard, subject.names)
        self._findings: list[Finding] = []
        self._passed: list[Arguments] = []
        self._runaways = self._batches = 0
        self._risk = Fraction(0)

    def _value(self, arguments: Arguments) -> Expected:
        """The exact value, or UndefinedError if the case has no answer or cannot be put."""
        self.subject.given(arguments)
        value = self.subject.value(arguments)
        self.subject.answer(value)
        return value

    def _judge(self, value: Expected, reply: Reply) -> Judgement:
        expected = self.subject.answer(value)
        if isinstance(value, RandomAnswer):
            if not reply.verdict:
                return value.judge(reply.drawn or [reply.got], self._risk, self.standard)
            got = str(reply.got)
            return Judgement(reply.verdict, value.expected, got, reply.detail, sight=Sight())
        if reply.verdict:
            kind = self.subject.kind_of(expected, reply.got, self.standard)
            return Judgement(reply.verdict, shown(expected, kind), str(reply.got), reply.detail)
        judgement = self.subject.judge(expected, reply.got, self.standard)
        return judgement._replace(got=reply.as_written or judgement.got)

    def _finding(self, attempt: Attempt, columns: dict[str, str] | None = None) -> Finding:
        case, value, reply, judgement = attempt
        found: dict[str, str] = {}
        if not isinstance(value, RandomAnswer):
            found = causes.causes(self.subject, case.arguments, value, judgement, self.standard)
        failure = Failure(
            input=self.subject.text(case.arguments),
            expected=judgement.expected,
            got=judgement.got,
            verdict=judgement.verdict or "",
            family=case.family,
            exact=short(value) if isinstance(value, (int, Fraction)) else "",
            detail=judgement.detail,
            causes=tuple(found.values()),
            reproduce=reply.reproduce,
            arguments=case.arguments,
            columns=columns,
        )
        return Finding(failure, tuple(found))

    def record(
        self, case: Trial, value: Expected, reply: Reply, columns: dict[str, str] | None = None
    ) -> Judgement:
        subject, arguments = self.subject, case.arguments
        judgement = self._judge(value, reply)
        self.report._count(case, subject.text(arguments), judgement)
        if judgement.verdict and (columns is None or len(self._findings) < _MOST_ROWS_KEPT):
            self._findings.append(self._finding(Attempt(case, value, reply, judgement), columns))
        elif not judgement.verdict and len(self._passed) < _MOST_ROWS_KEPT:
            self._passed.append(arguments)
        return judgement

    def _answered(self, cases: Sequence[Trial]) -> list[tuple[Trial, Expected]]:
        """The cases that can be checked, with their values. The report lists the others."""
        answered = []
        for case in track(cases, "answering the cases", len(cases)):
            try:
                answered.append((case, self._value(case.arguments)))
            except UndefinedError as error:
                self.report._skip(self.subject.text(case.arguments), str(error))
        return answered

    def examine(self, candidate: Candidate, count: int, seed: int) -> Report:
        """Check so many cases of the subject's choosing."""
        cases = self.subject.cases(count, seed)
        for text, reason in self.subject.left_out:
            self.report._skip(text, reason)
        self.put(candidate, cases)
        self.hint_at_trials(candidate)
        return self.finish(candidate)

    def put(self, candidate: Candidate, cases: Sequence[Trial]) -> None:
        answered = self._answered(cases)
        inputs = [case.arguments for case, _ in answered]
        total = self.report.cases + len(inputs)
        if answered:
            self._batches += 1
            self._risk = risk_of_a_case(self._batches, len(answered))
        with contextlib.closing(self._replies(candidate, answered)) as replies:
            pairs = zip(answered, replies, strict=True)
            for (case, value), reply in track(pairs, "checking", len(inputs)):
                if self.record(case, value, reply).verdict in (TIMEOUT, FLOOD):
                    self._runaways += 1
                if self._gave_up and self.report.cases < total:
                    self.report.warnings.append(
                        f"the program had to be stopped {self._runaways} times, so the last "
                        f"{total - self.report.cases} cases were not run"
                    )
                    break

    def _replies(
        self, candidate: Candidate, answered: Sequence[tuple[Trial, Expected]]
    ) -> Generator[Reply, None, None]:
        sampling = self.subject.sampling or Sampling()
        for is_drawn, group in itertools.groupby(answered, lambda pair: _is_drawn(pair[1])):
            inputs = [case.arguments for case, _ in group]
            if is_drawn:
                draws = sampling.draws_for(len(answered), candidate.default_draws)
                yield from (_drawn(candidate, arguments, draws) for arguments in inputs)
            else:
                yield from candidate.replies(inputs)

    def hint_at_trials(self, candidate: Candidate) -> None:
        """Run a few failures again. The last are the least special, so the likeliest to vary."""
        if self.report.is_statistical or self._gave_up:
            return
        failures = (finding.failure for finding in reversed(self._findings))
        wrong = [failure for failure in failures if failure.verdict in (WRONG, UNREADABLE)]
        for failure in itertools.islice(itertools.cycle(wrong), _RERUNS):
            reply = self._reply(candidate, failure.arguments)
            if reply.verdict:
                return
            again = self._judge(self._value(failure.arguments), reply).got
            if again != failure.got:
                self.report.warnings.append(
                    f"one input gave {failure.got} and then {again}. If this is a simulation, say "
                    "how many trials it averages, with trials=N or --trials N"
                )
                return

    @property
    def _gave_up(self) -> bool:
        return self._runaways >= _MOST_RUNAWAYS

    def finish(self, candidate: Candidate | None = None) -> Report:
        """Put one failure of each sort first, shrunk if the candidate can be run again."""
        doubtful = self._doubtful_causes()
        findings = [finding.without(doubtful) for finding in self._findings]
        sorts: dict[object, int] = {}
        for i, finding in enumerate(findings):
            sorts.setdefault(finding.likeness(), i)
        chosen = [*sorts.values()][:_EXAMPLES]
        chosen += [i for i in range(min(len(findings), 2)) if i not in chosen and len(chosen) < 2]
        failures = [finding.failure for finding in findings]
        if candidate is not None:
            for i in (i for i in chosen if failures[i].verdict not in (TIMEOUT, FLOOD)):
                taken = {failure.input for j, failure in enumerate(failures) if j != i}
                failures[i] = self._shrunk(
                    candidate, failures[i], doubtful, findings[i].kinds, taken
                )
        rest = (failure for i, failure in enumerate(failures) if i not in chosen)
        self.report.failures = [*(failures[i] for i in chosen), *rest]
        self.report._finish(len(chosen))
        return self.report

    def _doubtful_causes(self) -> set[str]:
        """A circumstance explains nothing if many fail without it, or pass in spite of it."""
        if not isinstance(self.subject, GameSubject):
            return set()
        contest = self.subject.contest
        counts = Counter(kind for finding in self._findings for kind in finding.kinds or [""])
        doubtful = {kind for kind in contest.circumstantial if counts[kind] <= 10 * counts[""]}
        if contest.measured and contest.measured not in doubtful:
            cases = (f.failure.arguments for f in self._findings if contest.measured in f.kinds)
            failed = sorted(map(contest.measure, cases))
            typical, passed = failed[len(failed) // 2], map(contest.measure, self._passed)
            if sum(typical <= degree < math.inf for degree in passed) > len(failed) / 2:
                doubtful.add(contest.measured)
        return doubtful

    def _shrunk(
        self,
        candidate: Candidate,
        first: Failure,
        doubtful: set[str],
        kinds: tuple[str, ...] | None,
        taken: Collection[str] = (),
    ) -> Failure:
        """The simplest case found with the same verdict, and these `kinds` of causes if given.

        An input that is `taken` is in the report already, so the next simplest stands in for it.
        """
        if self.report.is_statistical:
            return first
        alike: list[Attempt] = []
        timeouts = 0

        def fails(arguments: Arguments) -> bool:
            nonlocal timeouts
            if timeouts == self._most_timeouts or (value := self._value_if_any(arguments)) is None:
                return False
            reply = self._reply(candidate, arguments)
            judgement = self._judge(value, reply)
            timeouts += judgement.verdict == TIMEOUT
            if judgement.verdict != first.verdict:
                return False
            attempt = Attempt(Trial(first.family, arguments), value, reply, judgement)
            if kinds is not None and self._finding(attempt).without(doubtful).kinds != kinds:
                return False
            if self.subject.text(arguments) not in taken:
                alike.append(attempt)
            return True

        self.subject.shrink(first.arguments, fails)
        best = self._finding(alike[-1]).without(doubtful).failure if alike else first
        is_same = best.input == first.input
        return best if is_same else dataclasses.replace(best, shrunk_from=first.input)

    def _value_if_any(self, arguments: Arguments) -> Expected | None:
        try:
            return self._value(arguments)
        except UndefinedError:
            return None

    def _reply(self, candidate: Candidate, arguments: Arguments) -> Reply:
        (reply,) = candidate.replies([arguments])
        return reply


def _is_drawn(value: Expected) -> bool:
    return isinstance(value, RandomAnswer) and value.is_drawn


def _drawn(candidate: Candidate, arguments: Arguments, draws: int) -> Reply:
    """What so many calls gave, or else the first that failed."""
    limits.require("memory", limits.size(draws) * 2e-4, "this many draws")
    drawn = []
    with contextlib.closing(candidate.replies([arguments] * draws)) as replies:
        for reply in replies:
            if reply.verdict:
                return reply
            # The candidate may hand back one list each time, and change it in between.
            drawn.append(hashable(reply.got))
    return reply._replace(drawn=drawn)
