"""A game without choices."""

from __future__ import annotations

import functools
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, TypeAlias, TypeVar, cast

from exactprob.algebra.rings import INTEGERS
from exactprob.builders import tables
from exactprob.builders.source import Function, Reach, Test, symbols_in
from exactprob.builders.states import State
from exactprob.errors import InputError, brief
from exactprob.files import decoding
from exactprob.kernels.arrays import counting, where
from exactprob.linear.table import Amounts
from exactprob.numbers.reading import read_whole
from exactprob.output import charts, drawing
from exactprob.questions.game import (
    AnyAnswer,
    Game,
    Goal,
    as_answer,
    from_listing,
    require_functions_if_given,
    within_memory,
)
from exactprob.solvers.chains import horizons, limiting, totals
from exactprob.solvers.chains.walk import Walk
from exactprob.solvers.modes import Exactly, Found, Modulo, Undefined
from exactprob.solvers.symbolic import regions

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Key = TypeVar("Key", bound=Hashable)
# After `each`, an answer is a dictionary by start.
One: TypeAlias = AnyAnswer | dict[State, AnyAnswer]
ByState: TypeAlias = dict[State, AnyAnswer] | dict[State, dict[State, AnyAnswer]]

_NO_AMOUNTS = Amounts.zero(0)


class Chain(Game):
    """A game of pure chance.

    `step(state)` returns or yields (chance, next state) pairs, and nothing when the game is over.
    A state is any hashable value. Wherever a goal is taken, so is a set of states.

    With `normalise` the chances are relative weights. With `vectorised` they are whole weights, a
    state is an int or a tuple of ints, and every function gets arrays of many states at once.
    """

    _until: tuple[Test, ...] = ()
    _is_each = False
    # The starts of `each`, unless they are the states that the game reaches.
    _starts: tuple[State, ...] | None = None

    def __init__(
        self, start: State, step: Function, *, normalise: bool = False, vectorised: bool = False
    ) -> None:
        self._use_rules(start, "step", step, normalise, vectorised)

    @classmethod
    def from_matrix(
        cls,
        rows: object,
        start: State,
        *,
        labels: Sequence[State] | None = None,
        normalise: bool = False,
        transpose: bool = False,
    ) -> Chain:
        """A chain from a square matrix: lists, NumPy, SciPy sparse, sympy or a DataFrame.

        States count from 0, or are labels. A row of zeros, or with only a certain loop to itself,
        is a final state.
        """
        listing = tables.read_matrix(rows, labels, normalise=normalise, transpose=transpose)
        return from_listing(cls, listing, start)

    @classmethod
    def from_edges(cls, rows: object, start: State, *, normalise: bool = False) -> Chain:
        """A chain from (from, to, chance) triples, or a DataFrame of them."""
        listing = tables.read_edges(rows, has_moves=False, normalise=normalise)
        return from_listing(cls, listing, start)

    @classmethod
    def from_file(
        cls,
        path: decoding.Location,
        start: State,
        *,
        normalise: bool = False,
        encoding: str | None = None,
        sheet: str | None = None,
        transpose: bool = False,
    ) -> Chain:
        """A chain from an edge list or a matrix. States are text, or ints if the start is one."""
        listing = tables.read_file(
            path, [start], normalise=normalise, encoding=encoding, sheet=sheet, transpose=transpose
        )
        if listing.has_moves:
            raise InputError("the file has a move column; read it with Decision.from_file")
        return from_listing(cls, listing, start)

    def __repr__(self) -> str:
        return f"<Chain from {'each start' if self._is_each else brief(self._start)}>"

    def until(self, goal: Goal) -> Chain:
        """The game that ends on reaching a goal, so that its duration is the first passage."""
        return self._view(_until=(*self._until, self._test(goal, "goal")))

    def each(self, starts: Iterable[State] | None = None) -> Chain:
        """The game from many starts at once: every answer becomes {start: answer}.

        The default is every state that can be reached. Those without an answer are left out.
        """
        if starts is None:
            return self._view(_is_each=True, _starts=None)
        if isinstance(starts, (str, bytes)) or not isinstance(starts, Iterable):
            raise InputError(f"starts must be a collection of states, not {brief(starts)}")
        known = tuple(dict.fromkeys(self._known(state, "the start") for state in starts))
        if not known:
            raise InputError("starts is empty; give one state at least")
        return self._view(_is_each=True, _starts=known)

    def probability(self, goal: Goal, within: object = None) -> One:
        """The chance of reaching a goal, ever or in at most `within` steps. The start counts."""
        steps = None if within is None else read_whole(within, "within")
        reach = self._explore(self._test(goal, "goal"), steps)
        if steps is None:
            return self._one(reach, lambda walk, _: totals.chance(walk, reach.goals))
        return self._one(reach, lambda walk, _: horizons.chance(walk, reach.goals, steps), True)

    def outcomes(self) -> ByState:
        """The chance of ending in each final state."""
        return self._by_state(self._explore(), limiting.outcomes)

    def long_run(self) -> ByState:
        """The long-run share of time in each state that has one. A finished game stays put."""
        return self._by_state(self._explore(), limiting.long_run)

    def after(self, steps: object) -> ByState:
        """The chance of each state after so many steps. A finished game stays put."""
        count = read_whole(steps, "steps")
        reach = self._explore(depth=count)
        return self._by_state(reach, lambda walk: horizons.after(walk, count), True)

    @functools.cached_property
    def endless(self) -> One:
        """The chance that the game never ends."""
        return self._one(self._explore(), lambda walk, _: totals.chance(walk, walk.is_closed))

    def mean_duration(self, given: Goal | None = None) -> One:
        """The mean number of steps; or that of the games whose final state satisfies `given`."""
        test, reach = None if given is None else self._test(given, "given"), self._explore()
        if test is None:
            return self._one(reach, lambda walk, _: totals.mean_duration(walk))
        finals = reach.test(test, reach.model.is_final)
        return self._one(reach, lambda walk, _: totals.mean_duration_given(walk, finals), False)

    def duration_variance(self) -> One:
        """The variance of the number of steps; infinite if the game may never end."""
        return self._one(self._explore(), lambda walk, _: totals.duration_variance(walk))

    def expected(
        self,
        payoff: Function | None = None,
        reward: Function | None = None,
        *,
        within: object = None,
    ) -> One:
        """The mean of payoff(last state) plus reward(state) for each step taken from a state.

        A deadline `within` ends the game wherever it is. An endless game has no payoff, and goes
        on earning its rewards.
        """
        require_functions_if_given(payoff=payoff, reward=reward)
        steps = None if within is None else read_whole(within, "within")
        reach = self._explore(depth=steps)
        is_final = is_paid = reach.model.is_final
        if steps is not None:
            is_paid = is_final | horizons.at_deadline(reach.model, reach.starts, steps)
        payoffs, finals = reach.amounts(payoff, "payoff", is_paid), where(is_final)
        visits = reach.amounts(reward, "reward", ~is_final).replaced(finals, payoffs.take(finals))
        if steps is None:
            return self._one(reach, totals.expected, amounts=visits)
        total = functools.partial(horizons.total, steps=steps)
        return self._one(reach, total, True, visits.followed_by(payoffs))

    def dot(self) -> str:
        """The chain as Graphviz source."""
        reach = self._explore()
        return drawing.dot(reach.model, [] if self._is_each else reach.starts.tolist())

    def plot(
        self,
        file: charts.File = None,
        *,
        goal: Goal | None = None,
        steps: object = None,
        overwrite: bool = False,
    ) -> Figure:
        """Plot the chance of having finished, and of having reached a goal, against the steps."""
        charts.require_drawable(file, overwrite)
        if self._is_each:
            raise InputError("a plot is of one start; call plot() without each()")
        count = None if steps is None else read_whole(steps, "steps")
        depth = None if count is None else count + 1
        reaches = {"finished": self._explore(depth=depth)}
        if goal is not None:
            reaches["goal reached"] = self._explore(self._test(goal, "goal"), depth)
        curves = {}
        for name, reach in reaches.items():
            if reach.symbols:
                raise InputError("this chain has a symbol; plot one of its formulas instead")
            ends = reach.model.is_final if name == "finished" else reach.goals
            curves[name] = Walk(reach.model, reach.starts, Exactly(), INTEGERS), ends
        return charts.draw(drawing.finishing_chart(curves, count), file, overwrite)

    def _explore(self, goal: Test | None = None, depth: int | None = None) -> Reach:
        starts: Sequence[State] = self._starts or [self._start]
        tests = self._until if goal is None else (*self._until, goal)
        if not self._is_each or self._starts:
            return self._reach(starts, tests, depth)
        whole = self._reach(starts, self._until, None)
        if goal is None and depth is None:
            return whole._replace(starts=counting(whole.model.size))
        return self._reach(whole.source.states(whole.model.origins), tests, depth)

    def _ask(
        self,
        reach: Reach,
        question: Callable[[Walk, Amounts], Mapping[Key, Found]],
        continuous: bool | None,
        amounts: Amounts,
    ) -> Mapping[Key, Found]:
        """By default an answer is continuous in the chances if the game has no cycle."""
        model, symbols = reach.model, symbols_in(amounts.table.listed, reach.symbols)
        self._require_numbers(symbols)
        if not symbols:
            return question(Walk(model, reach.starts, self._mode, INTEGERS), amounts)
        continuous = model.matrix.graph.is_acyclic if continuous is None else continuous
        return regions.ask(model, reach.starts, amounts, symbols, question, continuous)

    @within_memory()
    def _one(
        self,
        reach: Reach,
        question: Callable[[Walk, Amounts], Sequence[Found]],
        continuous: bool | None = None,
        amounts: Amounts = _NO_AMOUNTS,
    ) -> One:
        found = self._ask(
            reach, lambda *given: dict(enumerate(question(*given))), continuous, amounts
        )
        if not self._is_each:
            return as_answer(found[0])
        answers: dict[State, AnyAnswer] = {}
        starts = reach.source.states(reach.model.origins[reach.starts])
        for start, result in zip(starts, found.values(), strict=True):
            if start not in answers and (self._starts or not isinstance(result, Undefined)):
                answers[start] = as_answer(result)
        return answers or as_answer(found[0])

    @within_memory()
    def _by_state(
        self,
        reach: Reach,
        question: Callable[[Walk], limiting.Chances],
        continuous: bool | None = None,
    ) -> ByState:
        found = self._ask(reach, lambda walk, _: question(walk), continuous, _NO_AMOUNTS)
        spreads: list[dict[State, AnyAnswer]] = [{} for _ in reach.starts]
        keys = sorted(found)
        states = reach.source.states(reach.model.origins[[i for _, i in keys]])
        for key, state in zip(keys, states, strict=True):
            spread, chance = spreads[key[0]], as_answer(found[key])
            # Under a policy with a deadline, one state may be met with different rounds left.
            spread[state] = self._sum(spread[state], chance) if state in spread else chance
        if not self._is_each:
            return spreads[0]
        starts = reach.source.states(reach.model.origins[reach.starts])
        by_start: dict[State, dict[State, AnyAnswer]] = {}
        for start, spread in zip(starts, spreads, strict=True):
            by_start.setdefault(start, spread)
        return by_start

    def _sum(self, first: AnyAnswer, second: AnyAnswer) -> AnyAnswer:
        total = cast(AnyAnswer, first + second)
        if isinstance(self._mode, Modulo) and isinstance(total, int):
            return total % self._mode.modulus
        return total
