"""A program as a candidate: one run for each case, or many cases in Code Jam's format."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Generator, Sequence
from concurrent.futures import ThreadPoolExecutor

from exactprob.checking.comparing import EXTRA, MISSING, TIMEOUT, UNREADABLE
from exactprob.checking.examining import Reply
from exactprob.checking.processes import Run, Supervisor
from exactprob.checking.subjects import Subject
from exactprob.problems.cases import Arguments

_CASES_IN_A_RUN = 20


class ProgramCandidate:
    default_draws = 1_000

    def __init__(
        self, supervisor: Supervisor, subject: Subject, jobs: int | None, code_jam: bool
    ) -> None:
        self.supervisor, self.subject, self.code_jam = supervisor, subject, code_jam
        self.jobs = min(jobs or _cores(), 64)

    def replies(self, inputs: Sequence[Arguments]) -> Generator[Reply, None, None]:
        texts = [self.subject.input_text(arguments) for arguments in inputs]
        size = _CASES_IN_A_RUN if self.code_jam else 1
        groups = [texts[i : i + size] for i in range(0, len(texts), size)]
        pool = ThreadPoolExecutor(self.jobs)
        try:
            for group, replies in zip(groups, pool.map(self._run, groups), strict=True):
                yield from replies if len(replies) == len(group) else self._blame(group, replies[0])
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
            self.supervisor.kill_runs()
            pool.shutdown()

    def _blame(self, group: list[str], whole: Reply) -> Generator[Reply, None, None]:
        """A run of many cases failed as a whole: run each alone, to find the one at fault."""
        blamed = whole.verdict == TIMEOUT  # Many right cases may take longer than one.
        for number, text in enumerate(group, 1):
            (reply,) = self._run([text])
            blamed = blamed or reply.verdict is not None
            if number == len(group) and not blamed:
                reply = whole._replace(
                    detail=f"{whole.detail}, only with {number} cases in one run"
                )
            yield reply

    def _run(self, texts: list[str]) -> list[Reply]:
        """A reply for each case, or a single one if the run failed as a whole."""
        text = texts[0] and f"{texts[0]}\n"
        if self.code_jam:
            text = "".join(f"{line}\n" for line in (len(texts), *texts))
        run = self.supervisor.run(text)
        command = shlex.join(self.supervisor.command)
        if text.count("\n") > 1:
            line = f"printf '%s\\n' {shlex.join(text.splitlines())} | {command}"
        else:
            line = f"echo {shlex.quote(texts[0])} | {command}" if text else f"{command} </dev/null"
        run, answers = _numbered_answers(run, len(texts)) if self.code_jam else (run, [run.output])
        if run.verdict:
            return [Reply(run.output.strip()[:100], line, run.verdict, run.detail)]
        return [Reply(answer, line) for answer in answers]


def _cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return cores or 1


def _numbered_answers(run: Run, count: int) -> tuple[Run, list[str]]:
    before, *parts = re.split(r"Case\s*#([0-9]{1,9}):", run.output)
    if run.verdict is None and (before.strip() or parts[::2] != [str(i + 1) for i in range(count)]):
        found = len(parts) // 2
        verdict = EXTRA if found > count or (found and before.strip()) else UNREADABLE
        verdict = MISSING if found < count and not before.strip() else verdict
        run = run._replace(verdict=verdict, detail=f"expected Case #1: to Case #{count}:")
    return run, parts[1::2]
