"""Keep an oracle's answers, and the time that it takes."""

from __future__ import annotations

import math
import time
from collections.abc import Callable

from exactprob.checking.comparing import Expected
from exactprob.errors import UndefinedError
from exactprob.problems.ranges import Arguments

DEFAULT_BUDGET = 60.0


class Oracle:
    """Each stage of a check has a share of the budget. A call that has begun is never cut short."""

    def __init__(self, compute: Callable[[Arguments], Expected], budget: float) -> None:
        self.budget, self.spent, self.was_short = budget, 0.0, False
        self._compute, self._until = compute, math.inf
        self._known: dict[Arguments, Expected | UndefinedError] = {}

    def allow(self, share: float) -> None:
        """Start a stage. What an earlier one overspent is not held against it."""
        self._until = self.spent + share * self.budget

    def can_answer(self, arguments: Arguments) -> bool:
        if self.spent < self._until or arguments in self._known:
            return True
        self.was_short = True
        return False

    def __call__(self, arguments: Arguments) -> Expected:
        known = self._known.get(arguments)
        if known is None:
            start = time.monotonic()
            try:
                known = self._compute(arguments)
            except UndefinedError as error:
                known = UndefinedError(str(error))  # The original would keep its frames alive.
            self._known[arguments] = known
            self.spent += time.monotonic() - start
        if isinstance(known, UndefinedError):
            raise UndefinedError(str(known))
        return known
