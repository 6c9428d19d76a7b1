"""The distribution of what a simulation returns."""

from __future__ import annotations

import contextlib
import functools
import itertools
import math
import threading
from collections.abc import Callable, Hashable, Sequence
from fractions import Fraction
from typing import cast

from exactprob import limits
from exactprob.errors import InputError, UndefinedError, brief
from exactprob.explore.rules import Rules
from exactprob.explore.simulation import results
from exactprob.explore.simulation.simulation import Simulation, exactly
from exactprob.explore.simulation.transitions import Wanted
from exactprob.explore.source import Function, Submodel
from exactprob.formulas.piecewise import Symbolic
from exactprob.numbers.reading import looks_numeric
from exactprob.questions import sequence
from exactprob.questions.asking import BaseChain
from exactprob.questions.distribution import Distribution, Line, require_numbers
from exactprob.questions.game import from_source, require_function
from exactprob.questions.total import Total
from exactprob.questions.views import AnyAnswer, as_answer
from exactprob.solvers import modes, simulations
from exactprob.solvers.modes import Exactly, Found, Mode
from exactprob.solvers.objective import (
    NonTermination,
    Objective,
    TotalReward,
    Transient,
    Values,
    Variance,
)
from exactprob.solvers.simulations import FIRST, RewardChain
from exactprob.solvers.total_distribution import Amount
from exactprob.sparse.values import Amounts

# Merely showing a distribution takes no more steps than this.
_STEPS_TO_SHOW = 300_000


def from_simulation(function: Function, /, *arguments: object, **named: object) -> Distribution:
    """The exact distribution of what `function(*arguments, **named)` returns.

    The function draws with `random` or `numpy.random`, and a chance may be a symbol. It is read
    when a question is asked, with its arguments and globals as they are now.
    """
    require_function("the simulation", function)
    return simulated(Simulation(function, arguments, named), Exactly())


def simulated(simulation: Simulation, mode: Mode) -> Simulated:
    return Simulated(_Readings(simulation), mode)


class _Readings:
    """Views in other arithmetics share these."""

    def __init__(self, simulation: Simulation) -> None:
        self.simulation, self._lock = simulation, threading.Lock()
        self.known: dict[bool, tuple[RewardChain, BaseChain]] = {}

    def __reduce__(self) -> tuple[object, ...]:
        return _Readings, (self.simulation,)

    def get(
        self, wanted: Wanted, unrolls: bool, budget: int | None = None
    ) -> tuple[RewardChain, BaseChain]:
        """Unless it is unrolled, a loop of trials that add up gives a mean and a variance only."""
        with self._lock:
            if not self.known:
                self.known[False] = self._read(wanted, False, budget)
            walk, _ = first = self.known[False]
            if not (unrolls and walk.graph.trials and walk.part.weights):
                return first
            if True not in self.known:
                self.known[True] = self._read(wanted, True, budget)
            return self.known[True]

    def _read(
        self, wanted: Wanted, unrolls: bool, budget: int | None
    ) -> tuple[RewardChain, BaseChain]:
        budget = budget or limits.limit("reading")
        found = self.simulation.explore(wanted, simulations.outcomes, unrolls, budget)
        walk = simulations.chain_of(*found)
        rules = functools.partial(Rules, walk.step, False)
        return walk, from_source(BaseChain, rules, FIRST, Exactly())


class Simulated(Distribution):
    """A result that accumulates is a chain's total. Any other has a finite table of outcomes."""

    _name = "result"

    def __init__(self, readings: _Readings, mode: Mode) -> None:
        self._readings, self._own_mode = readings, mode

    def __reduce__(self) -> tuple[object, ...]:
        return Simulated, (self._readings, self._own_mode)

    def __repr__(self) -> str:
        return f"<Distribution of the result of {self._readings.simulation.name}>"

    @property
    def _mode(self) -> Mode:
        return self._own_mode

    def _in_mode(self, mode: Mode) -> Simulated:
        return Simulated(self._readings, mode)

    def _as_simulation(self) -> Simulation:
        return self._readings.simulation

    def _read(self, wanted: Wanted, unrolls: bool = True) -> tuple[RewardChain, BaseChain]:
        walk, chain = self._readings.get(wanted, unrolls)
        if wanted == "number":
            for value in walk.graph.results.values():
                results.require_number(value)
        return walk, chain._view(self._mode)

    @property
    def _chain(self) -> BaseChain:  # type: ignore[override]
        return self._read("value")[1]

    @functools.cached_property
    def _total(self) -> Total:
        walk, chain = self._read("number")
        return Total(chain, walk.payoff, walk.reward)

    @property
    def _accumulates(self) -> bool:
        return bool(self._read("value", unrolls=False)[0].part.weights)

    def _is_small(self) -> bool:
        self._readings.get("value", True, _STEPS_TO_SHOW)
        return len(self._read("value")[0].graph.rows) <= 1_000

    def _rewards(self, submodel: Submodel) -> Amounts:
        return self._total._rewards(submodel)

    def _require_whole(self, is_signed: bool) -> None:
        self._total._require_whole(is_signed)

    def _of_rewards(self, objective: Callable[[Amounts], Objective[Values]]) -> AnyAnswer:
        walk, chain = self._read("number", unrolls=objective not in (TotalReward, Variance))
        submodel = chain._explore()
        if walk.trapped:
            endless = as_answer(chain._view(Exactly())._solve(submodel.model, NonTermination())[0])
            raise UndefinedError(
                f"with chance {brief(endless)} the call never returns, so its result has no "
                "moments; pmf() gives the chance of each result"
            )
        rewards = Total(chain, walk.payoff, walk.reward)._rewards(submodel)
        found = chain._solve(submodel.model, objective(rewards))[0]
        if objective is Variance and walk.graph.trials:
            inside = TotalReward(submodel.rewards(walk.added_variance, takes_move=False))
            found = modes.add(self._mode, found, chain._solve(submodel.model, inside)[0])
        return as_answer(found)

    @functools.cached_property
    def _outcomes(self) -> dict[Hashable, Found]:
        """By ascending value, as far as the values have an order."""
        walk, chain = self._read("value", unrolls=False)
        model = chain._explore().model
        chances = chain._solve(model, Transient(None)).items()
        found = {walk.graph.results[cast(int, model.state(i))]: x for (_, i), x in chances}
        values = sorted(found, key=repr)
        with contextlib.suppress(TypeError):
            values = sorted(values)  # type: ignore[type-var]
        if any(isinstance(value, Symbolic) for value in values):
            raise InputError("a result with a symbol in it has moments only")
        return {value: found[value] for value in values}

    def _sum(self, chances: Sequence[Found]) -> AnyAnswer:
        add = functools.partial(modes.add, self._mode)
        return as_answer(functools.reduce(add, chances or [modes.constant(self._mode, 0)]))

    def pmf(self, value: object) -> AnyAnswer | sequence.Sequence:
        """The chance of exactly this result, which may be any plain value."""
        wanted = results.plain(value, exactly)
        if isinstance(wanted, tuple) and not self._readings.known:
            # The other parts of such a result may have no bound.
            return self.map(functools.partial(results.equals, wanted, exactly)).pmf(True)
        has_numbers = self._accumulates or all(map(results.is_number, self._outcomes))
        if has_numbers and isinstance(wanted, str) and self._is_numeric_text(wanted):
            return super().pmf(value)
        if self._accumulates:
            return (
                self._chance(cast(Amount, wanted), False)
                if results.is_number(wanted)
                else self._sum([])
            )
        return self._sum([self._outcomes[wanted]] if wanted in self._outcomes else [])

    @staticmethod
    def _is_numeric_text(text: str) -> bool:
        return sequence.is_index(text) or looks_numeric(text)

    def _chance(self, value: Amount, is_cumulative: bool) -> AnyAnswer:
        self._read("number", unrolls=False)
        if self._accumulates:
            return self._total._chance(value, is_cumulative)
        listed = cast(dict[Amount, Found], self._outcomes).items()
        return self._sum([c for x, c in listed if x == value or (is_cumulative and x < value)])

    def _rows(self) -> list[Line]:
        chances = list(self._outcomes.values())
        sums = itertools.accumulate(chances, functools.partial(modes.add, self._mode))
        values = cast(list[Amount], self._outcomes)
        return list(map(Line, values, map(as_answer, chances), map(as_answer, sums)))

    def table(self, last: object = None) -> list[Line]:
        """Rows with `value`, `pmf` and `cdf`: up to the last, or all, or else over 99%."""
        if last is None and not self._accumulates:
            return self._rows()
        if last is None and self._total._totals.is_bounded:
            return self._total._lines(self._total._totals.highest)
        return super().table(last)

    def _lines(self, last: Amount) -> list[Line]:
        self._read("number", unrolls=False)
        if self._accumulates:
            return self._total._lines(last)
        return [line for line in self._rows() if line.value <= last]

    def _most(self) -> Sequence[Line]:
        return self._total._most()

    def _quantile(self, share: Fraction) -> Amount | float:
        require_numbers(self._read("number", unrolls=False)[1]._explore(), "a quantile")
        if self._accumulates:
            return self._total._quantile(share)
        return next((x.value for x in self._rows() if cast(Fraction, x.cdf) >= share), math.inf)
