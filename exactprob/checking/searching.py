"""Examine a candidate on a problem: aim, climb towards the worst error, and shrink."""

from __future__ import annotations

import heapq
import itertools
import random
from collections.abc import Callable, Sequence
from fractions import Fraction

from exactprob.checking.comparing import Expected, Judgement, Standard
from exactprob.checking.examining import Candidate, Examination, Reply
from exactprob.checking.problem_subject import ProblemSubject
from exactprob.checking.report import Failure, Report
from exactprob.checking.subjects import Subject
from exactprob.checking.trials import RANDOM, Trial
from exactprob.problems.cases import Arguments

_CLIMBING = "near the worst error"
_CLIMBING_SHARE, _ROUNDS, _PEAKS = 0.15, 3, 3
_TRIES_PER_CASE = 20
# Shares of the budget, for climbing and for shrinking.
_CLIMBING_TIME, _SHRINKING_TIME = 0.15, 0.15


def examination_of(subject: Subject, standard: Standard) -> Examination:
    if isinstance(subject, ProblemSubject):
        return ProblemExamination(subject, standard)
    return Examination(subject, standard)


class ProblemExamination(Examination):
    subject: ProblemSubject
    _most_timeouts = 2

    def __init__(self, subject: ProblemSubject, standard: Standard) -> None:
        super().__init__(subject, standard)
        self._tried: set[Arguments] = set()
        self._errors: dict[Arguments, Fraction] = {}
        self._checked: list[Arguments] = []

    def record(
        self, case: Trial, value: Expected, reply: Reply, columns: dict[str, str] | None = None
    ) -> Judgement:
        judgement = super().record(case, value, reply, columns)
        if columns is None:
            self._checked.append(case.arguments)
            # Climbing from a simulation's error would chase its noise.
            if judgement.sight is None and (error := self._severity(judgement)):
                self._errors[case.arguments] = error
        return judgement

    def _severity(self, judgement: Judgement) -> Fraction:
        """The worst error, as a multiple of what would pass."""
        pairs = (part.pair for part in judgement.parts or (judgement,) if part.pair)
        shares = (abs(got - ours) / (self.standard.allowance(ours) or 1) for ours, got in pairs)
        return max(shares, default=Fraction(0))

    def examine(self, candidate: Candidate, count: int, seed: int) -> Report:
        each_round = int(count * _CLIMBING_SHARE / _ROUNDS)
        first = count - _ROUNDS * each_round
        self.put(candidate, self.subject.samples(first))
        self.put(candidate, self.subject.searched(first, seed))
        rng = random.Random(f"climbing {seed}")
        self.subject.oracle.allow(_CLIMBING_TIME)
        for _ in range(_ROUNDS):
            self._climb(candidate, each_round, rng)
        self._add(candidate, RANDOM, count - self.report.cases, lambda: self.subject.draw(rng))
        self._put_smallest_first(candidate)
        # A program that had to be stopped leaves cases out, and has a warning of its own.
        wanted = None if self._gave_up else count
        self.report.warnings += self.subject.shortfalls(self._checked, wanted)
        self.hint_at_trials(candidate)
        self.report._finish(len({failure.verdict for failure in self.report.failures}))
        return self.report

    def put(self, candidate: Candidate, cases: Sequence[Trial]) -> None:
        self._tried.update(case.arguments for case in cases)
        if cases:
            with self.subject.oracle.paused():
                super().put(candidate, cases)

    def _climb(self, candidate: Candidate, count: int, rng: random.Random) -> None:
        if worst := heapq.nlargest(_PEAKS, self._errors, key=self._errors.__getitem__):
            peaks = itertools.cycle(worst)
            self._add(candidate, _CLIMBING, count, lambda: self.subject.near(next(peaks), rng))

    def _add(
        self, candidate: Candidate, family: str, count: int, draw: Callable[[], Arguments | None]
    ) -> None:
        """Put up to so many new cases that have an answer."""
        cases: list[Trial] = []
        for _ in range(0 if self._gave_up else _TRIES_PER_CASE * count):
            arguments = draw()
            if arguments is None or arguments in self._tried:
                continue
            if not self.subject.oracle.can_answer(arguments):
                break
            self._tried.add(arguments)
            if self._value_if_any(arguments) is not None:
                cases.append(Trial(family, arguments))
            if len(cases) == count:
                break
        self.put(candidate, cases)

    def _put_smallest_first(self, candidate: Candidate) -> None:
        """List the smallest failure with each verdict first, shrunk."""
        failures = [finding.failure for finding in self._findings]
        smallest: dict[str, Failure] = {}
        for failure in sorted(failures, key=lambda f: self.subject.size(f.arguments)):
            smallest.setdefault(failure.verdict, failure)
        for failure in smallest.values():
            self.subject.oracle.allow(_SHRINKING_TIME / len(smallest))
            self.report.failures.append(
                self._shrunk(candidate, failure, doubtful=set(), kinds=None)
            )
        self.report.failures += (f for f in failures if f is not smallest[f.verdict])

    def _reply(self, candidate: Candidate, arguments: Arguments) -> Reply:
        with self.subject.oracle.paused():
            return super()._reply(candidate, arguments)
