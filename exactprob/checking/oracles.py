"""Keep an oracle's answers, and the time that finding cases and answering them takes."""

from __future__ import annotations

import contextlib
import math
import time
from collections.abc import Callable, Iterator

from exactprob.checking.comparing import Expected
from exactprob.errors import UndefinedError
from exactprob.problems.cases import Arguments

DEFAULT_BUDGET = 60.0
# However small the budget, a stage may look for cases for this many seconds.
_LEAST_SEARCH = 0.2


class Oracle:
    """Each stage of a check has a share of the budget. A call that has begun is never cut short."""

    def __init__(self, compute: Callable[[Arguments], Expected], budget: float) -> None:
        self.budget, self.was_short = budget, False
        self._compute, self._known = compute, dict[Arguments, Expected | UndefinedError]()
        self._start, self._stage_start, self._until = time.monotonic(), 0.0, math.inf

    @property
    def spent(self) -> float:
        return time.monotonic() - self._start

    @contextlib.contextmanager
    def paused(self) -> Iterator[None]:
        """The candidate's own time is no part of the budget."""
        spent = self.spent
        try:
            yield
        finally:
            self._start = time.monotonic() - spent

    def allow(self, share: float) -> None:
        """Start a stage. What an earlier one overspent is not held against it."""
        self._stage_start = self.spent
        self._until = self._stage_start + share * self.budget

    def can_search(self) -> bool:
        has_time = self.spent < max(self._until, self._stage_start + _LEAST_SEARCH)
        self.was_short |= not has_time
        return has_time

    def can_answer(self, arguments: Arguments) -> bool:
        if self.spent < self._until or arguments in self._known:
            return True
        self.was_short = True
        return False

    def __call__(self, arguments: Arguments) -> Expected:
        known = self._known.get(arguments)
        if known is None:
            try:
                known = self._compute(arguments)
            except UndefinedError as error:
                known = UndefinedError(str(error))  # The original would keep its frames alive.
            self._known[arguments] = known
        if isinstance(known, UndefinedError):
            raise UndefinedError(str(known))
        return known
