"""How a question about a chain is put to the solver, and its results are named."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import TypeAlias, TypeVar, cast

from exactprob.algebra.rings import INTEGERS
from exactprob.errors import InputError, LimitError, UndefinedError, brief, note
from exactprob.explore.source import Function, Submodel, Test, symbols_in
from exactprob.formulas.names import merge_symbols
from exactprob.formulas.piecewise import Piecewise, plain
from exactprob.kernels.arrays import Flags, counting, where
from exactprob.model.states import State
from exactprob.numbers.rounding import residue
from exactprob.questions.game import (
    AnyAnswer,
    Game,
    as_answer,
    within_memory,
)
from exactprob.solvers.dtmc import steady_state
from exactprob.solvers.dtmc.dtmc import Dtmc
from exactprob.solvers.modes import Exactly, Found, Modulo, Undefined
from exactprob.solvers.parametric import regions
from exactprob.sparse.values import Amounts

Key = TypeVar("Key", bound=Hashable)
# After `each`, an answer is a dictionary by start.
One: TypeAlias = AnyAnswer | dict[State, AnyAnswer]
ByState: TypeAlias = dict[State, AnyAnswer] | dict[State, dict[State, AnyAnswer]]

NO_AMOUNTS = Amounts.zero(0)


def visit_amounts(
    submodel: Submodel, payoff: Function | None, reward: Function | None, is_paid: Flags
) -> tuple[Amounts, Amounts]:
    """What a visit to each state adds to the total; and the payoffs of the states that are paid."""
    is_final = submodel.model.is_final
    payoffs, finals = submodel.amounts(payoff, "payoff", is_paid), where(is_final)
    rewards = submodel.amounts(reward, "reward", ~is_final)
    return rewards.replaced(finals, payoffs.take(finals)), payoffs


class Walking(Game):
    _until: tuple[Test, ...] = ()
    _is_each = False
    # The starts of `each`, unless they are the states that the game reaches.
    _starts: tuple[State, ...] | None = None

    def _explore(self, goal: Test | None = None, depth: int | None = None) -> Submodel:
        starts: Sequence[State] = self._starts or [self._start]
        tests = self._until if goal is None else (*self._until, goal)
        if not self._is_each or self._starts:
            return self._reach(starts, tests, depth)
        whole = self._reach(starts, self._until, None)
        self._warn_of_unreached(whole)
        if goal is None and depth is None:
            return whole._replace(starts=counting(whole.model.size))
        return self._reach(whole.source.states(whole.model.origins), tests, depth)

    def _warn_of_unreached(self, whole: Submodel) -> None:
        if whole.model.size >= len(self._listed):
            return
        reached = set(whole.source.states(whole.model.origins))
        missed = [state for state in self._listed if state not in reached]
        note(
            f"the start cannot reach {brief(missed)}, which each() leaves out; to get them, "
            "name all the states, as in each(states)"
        )

    def _ask(
        self,
        submodel: Submodel,
        question: Callable[[Dtmc, Amounts], Mapping[Key, Found]],
        continuous: bool | None,
        amounts: Amounts,
    ) -> Mapping[Key, Found]:
        """By default an answer is continuous in the chances if the game has no cycle."""
        model, symbols = submodel.model, symbols_in(amounts.table.listed, submodel.symbols)
        self._require_numbers(symbols)
        if not symbols:
            return question(Dtmc(model, submodel.starts, self._mode, INTEGERS), amounts)
        continuous = model.matrix.graph.is_acyclic if continuous is None else continuous
        return regions.ask(model, submodel.starts, amounts, symbols, question, continuous)

    @within_memory()
    def _one(
        self,
        submodel: Submodel,
        question: Callable[[Dtmc, Amounts], Sequence[Found]],
        continuous: bool | None = None,
        amounts: Amounts = NO_AMOUNTS,
    ) -> One:
        found = self._ask(
            submodel, lambda *given: dict(enumerate(question(*given))), continuous, amounts
        )
        if not self._is_each:
            return as_answer(found[0])
        answers: dict[State, AnyAnswer] = {}
        starts = submodel.source.states(submodel.model.origins[submodel.starts])
        for start, result in zip(starts, found.values(), strict=True):
            if start not in answers and (self._starts or not isinstance(result, Undefined)):
                answers[start] = as_answer(result)
        return answers or as_answer(found[0])

    @within_memory()
    def _by_state(
        self,
        submodel: Submodel,
        question: Callable[[Dtmc], steady_state.Chances],
        continuous: bool | None = None,
    ) -> ByState:
        try:
            return self._spreads(submodel, question, continuous)
        except UndefinedError:  # One state's chances may have no residue until they are added up.
            if not isinstance(self._mode, Modulo) or self._is_each:
                raise
            modulus = self._mode.modulus
        exact = self._view(_mode=Exactly())._spreads(submodel, question, continuous)
        residues: dict[State, AnyAnswer] = {s: residue(x, modulus) for s, x in exact.items()}
        return residues

    def _spreads(
        self,
        submodel: Submodel,
        question: Callable[[Dtmc], steady_state.Chances],
        continuous: bool | None,
    ) -> ByState:
        found = self._ask(submodel, lambda dtmc, _: question(dtmc), continuous, NO_AMOUNTS)
        spreads: list[dict[State, AnyAnswer]] = [{} for _ in submodel.starts]
        keys = sorted(found)
        states = submodel.source.states(submodel.model.origins[[i for _, i in keys]])
        for key, state in zip(keys, states, strict=True):
            spread, chance = spreads[key[0]], as_answer(found[key])
            # Under a policy with a deadline, one state may be met with different rounds left.
            spread[state] = self._sum(spread[state], chance) if state in spread else chance
        if not self._is_each:
            return spreads[0]
        starts = submodel.source.states(submodel.model.origins[submodel.starts])
        by_start: dict[State, dict[State, AnyAnswer]] = {}
        for start, spread in zip(starts, spreads, strict=True):
            by_start.setdefault(start, spread)
        return by_start

    def _sum(self, first: AnyAnswer, second: AnyAnswer) -> AnyAnswer:
        total = cast(AnyAnswer, first + second)
        if isinstance(self._mode, Modulo) and isinstance(total, int):
            return total % self._mode.modulus
        return total

    def _explore_for_series(self, goal: Test | None = None) -> Submodel:
        if not isinstance(self._mode, Exactly):
            raise InputError("a formula is exact, so it does not go with modulo() or enclosed()")
        try:
            return self._explore(goal)
        except LimitError as error:
            raise LimitError(
                "a game with infinitely many states has no such closed form, and this one may "
                f"have: {error}"
            ) from None

    def _variable(
        self, submodel: Submodel, wanted: str | None, amounts: Amounts = NO_AMOUNTS
    ) -> str:
        """The name of a generating function's variable."""
        taken = symbols_in(amounts.table.listed, submodel.symbols)
        if wanted in taken:
            raise InputError(f"{wanted} is a symbol of the game; give the variable another name")
        return wanted or "z" + "_" * max(map(len, taken), default=0)

    def _series(
        self,
        submodel: Submodel,
        question: Callable[[Dtmc, Amounts], Mapping[Key, Found]],
        name: str,
        continuous: bool | None,
        amounts: Amounts = NO_AMOUNTS,
    ) -> dict[Key, Piecewise]:
        functions = {}
        for key, result in self._ask(submodel, question, continuous, amounts).items():
            value = regions.as_value(result)
            function = value if isinstance(value, Piecewise) else plain(value)
            functions[key] = function._replace(symbols=merge_symbols([*function.symbols, name]))
        return functions
