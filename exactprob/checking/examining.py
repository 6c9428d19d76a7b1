"""Put a candidate through its cases, and shrink a few of its failures."""

from __future__ import annotations

import contextlib
import dataclasses
from collections.abc import Generator, Sequence
from typing import Any, NamedTuple, Protocol

from exactprob.checking import causes
from exactprob.checking.comparing import FLOOD, TIMEOUT, Judgement, Standard, judge, shown
from exactprob.checking.ranges import Arguments, Case
from exactprob.checking.report import Failure, Report
from exactprob.checking.subjects import Subject
from exactprob.numbers.exact import short
from exactprob.progress import track

_EXAMPLES = 4
_SHRINKING_RUNS = 40
_MOST_RUNAWAYS = 3
_MOST_ROWS_KEPT = 2_000


class Reply(NamedTuple):
    """What a candidate gave, or else the verdict on how it failed to."""

    got: Any
    reproduce: str
    verdict: str | None = None
    detail: str = ""
    as_written: str | None = None


class Candidate(Protocol):
    def replies(self, inputs: Sequence[Arguments]) -> Generator[Reply, None, None]: ...


class Finding(NamedTuple):
    """A failure, with the kinds of its causes."""

    failure: Failure
    kinds: tuple[str, ...]

    def likeness(self) -> object:
        return self.failure.verdict, self.kinds


class Examination:
    def __init__(self, subject: Subject, standard: Standard) -> None:
        self.subject, self.standard = subject, standard
        self.report = Report(standard)
        self._findings: list[Finding] = []

    def _judge(self, arguments: Arguments, reply: Reply) -> tuple[Any, Judgement]:
        value = self.subject.value(arguments)
        expected = self.subject.answer(value)
        kind = self.subject.kind_of(expected, reply.got)
        if reply.verdict:
            return value, Judgement(reply.verdict, shown(expected, kind), reply.got, reply.detail)
        judgement = judge(expected, reply.got, kind, self.standard)
        return value, judgement._replace(got=reply.as_written or judgement.got)

    def _finding(self, case: Case, reply: Reply, value: Any, judgement: Judgement) -> Finding:
        found = causes.causes(self.subject, case.arguments, value, judgement, self.standard)
        failure = Failure(
            input=self.subject.text(case.arguments),
            expected=judgement.expected,
            got=judgement.got,
            verdict=judgement.verdict or "",
            family=case.family,
            exact="" if isinstance(value, (list, float)) else short(value),
            detail=judgement.detail,
            causes=tuple(found.values()),
            reproduce=reply.reproduce,
            arguments=case.arguments,
        )
        return Finding(failure, tuple(found))

    def record(self, case: Case, reply: Reply, columns: dict[str, str] | None = None) -> Judgement:
        subject, arguments = self.subject, case.arguments
        value, judgement = self._judge(arguments, reply)
        place = arguments[subject.chance_at or 0] if arguments else None
        kind = subject.kind_of(subject.answer(value), reply.got)
        self.report._count(case.family, subject.text(arguments), place, kind, judgement)
        if judgement.verdict and (columns is None or len(self._findings) < _MOST_ROWS_KEPT):
            failure, kinds = self._finding(case, reply, value, judgement)
            self._findings.append(Finding(dataclasses.replace(failure, columns=columns), kinds))
        return judgement

    def run(self, candidate: Candidate, cases: Sequence[Case]) -> Report:
        runaways = 0
        with contextlib.closing(candidate.replies([case.arguments for case in cases])) as replies:
            for case, reply in track(zip(cases, replies, strict=True), "checking", len(cases)):
                runaways += self.record(case, reply).verdict in (TIMEOUT, FLOOD)
                if runaways == _MOST_RUNAWAYS and self.report.cases < len(cases):
                    self.report.warnings.append(
                        f"the program had to be stopped {runaways} times, so the last "
                        f"{len(cases) - self.report.cases} cases were not run"
                    )
                    break
        return self.finish(candidate if cases[0].family != "given" else None)

    def finish(self, candidate: Candidate | None = None) -> Report:
        """Put one failure of each sort first, shrunk if the candidate can be run again."""
        unexplained = [f for f in self._findings if not f.kinds]
        # Length explains nothing if short games fail without a cause too.
        blames_length = 10 * len(unexplained) < sum(causes.LONG in f.kinds for f in self._findings)
        sorts: dict[object, int] = {}
        findings = self._findings if blames_length else [*map(_without_length, self._findings)]
        for i, finding in enumerate(findings):
            sorts.setdefault(finding.likeness(), i)
        chosen = [*sorts.values()][:_EXAMPLES]
        chosen += [i for i in range(min(len(findings), 2)) if i not in chosen and len(chosen) < 2]
        failures = [finding.failure for finding in findings]
        for i in chosen if candidate else ():
            assert candidate is not None
            small = self._shrink(candidate, findings[i], blames_length)
            if small.input == failures[i].input or all(f.input != small.input for f in failures):
                failures[i] = small
        rest = (failure for i, failure in enumerate(failures) if i not in chosen)
        self.report.failures = [*(failures[i] for i in chosen), *rest]
        self.report._finish(len(chosen))
        return self.report

    def _shrink(self, candidate: Candidate, first: Finding, blames_length: bool) -> Failure:
        """Take any simpler input that fails in the same way, until none does."""
        best, size = first.failure, self.subject.size
        if best.verdict in (TIMEOUT, FLOOD):
            return best
        tried: set[Arguments] = set()
        pending = [best.arguments, *self.subject.smaller(best.arguments)]
        while pending and len(tried) < _SHRINKING_RUNS:
            arguments = pending.pop(0)
            if tried and (arguments in tried or size(arguments) >= size(best.arguments)):
                continue
            tried.add(arguments)
            (reply,) = candidate.replies([arguments])
            value, judgement = self._judge(arguments, reply)
            if judgement.verdict == TIMEOUT:
                break
            if judgement.verdict == best.verdict:
                finding = self._finding(Case(best.family, arguments), reply, value, judgement)
                finding = finding if blames_length else _without_length(finding)
                if finding.kinds == first.kinds:
                    best, pending = finding.failure, list(self.subject.smaller(arguments))
        same = best.input == first.failure.input
        return best if same else dataclasses.replace(best, shrunk_from=first.failure.input)


def _without_length(finding: Finding) -> Finding:
    if causes.LONG not in finding.kinds:
        return finding
    failure = dataclasses.replace(finding.failure, causes=finding.failure.causes[:-1])
    return Finding(failure, finding.kinds[:-1])
