"""A game without choices."""

from __future__ import annotations

import copy
import functools
import math
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any

from flint import fmpq

from exactprob.algebra.rings import INTEGERS, Scalar
from exactprob.builders import exploring, tables
from exactprob.builders.exploring import Goal, Graph, State, read_goal
from exactprob.builders.laws import Quantities
from exactprob.errors import InputError, UndefinedError, brief
from exactprob.files.decoding import Source
from exactprob.formulas import calculus
from exactprob.formulas.conditions import both, where
from exactprob.formulas.piecewise import Piecewise, Value, assemble, plain
from exactprob.linear.components import components, cycles
from exactprob.numbers.reading import read_whole
from exactprob.output import charts, drawing
from exactprob.questions.formula import Answer, publish
from exactprob.solvers.chains.walk import Walk
from exactprob.solvers.symbolic import regions
from exactprob.solvers.symbolic.regions import Question

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Step = Callable[[State], Iterable[tuple[Any, State]] | None]


class Chain:
    """A game of pure chance.

    `step(state)` returns or yields (chance, next state) pairs, and nothing when the game is over.
    A state is any hashable value. Wherever a goal is taken, so is a set of states.
    """

    def __init__(self, start: State, step: Step) -> None:
        exploring.require_rules(start, "step", step)
        self._start, self._step = start, step
        self._symbols: Iterable[str] = ()
        self._find: Callable[[State, str], State] | None = None

    @classmethod
    def from_matrix(
        cls,
        rows: Any,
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
        return cls._listed(listing, start)

    @classmethod
    def from_edges(cls, rows: object, start: State, *, normalise: bool = False) -> Chain:
        """A chain from (from, to, chance) triples, or a DataFrame of them."""
        return cls._listed(tables.read_edges(rows, has_moves=False, normalise=normalise), start)

    @classmethod
    def from_file(
        cls,
        path: Source,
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
        return cls._listed(listing, start)

    @classmethod
    def _listed(cls, listing: tables.Listing, start: State) -> Chain:
        chain = cls(listing.find(start, "the start"), listing.step)
        chain._symbols, chain._find = listing.symbols, listing.find
        return chain

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update({"_find": None} | {k: v for k, v in state.items() if k != "_graph"})

    def __repr__(self) -> str:
        return f"<Chain from {brief(self._name(self._start))}>"

    def _name(self, state: State) -> State:
        """The state as the user's functions know it."""
        return state

    def _named(self, function: Callable[[State], Any] | None) -> Callable[[State], Any] | None:
        return function

    def _explore(self, goal: Goal | None = None, depth: int | None = None) -> Graph:
        goal = self._named(goal)
        return exploring.explore(self._start, self._step, self._symbols, goal=goal, depth=depth)

    @functools.cached_property
    def _graph(self) -> Graph:
        return self._explore()

    def _by_state(self, graph: Graph, answers: dict[int, Answer]) -> dict[State, Answer]:
        result: dict[State, Answer] = {}
        for number in sorted(answers):
            name = self._name(graph.states[number])
            result[name] = result[name] + answers[number] if name in result else answers[number]
        return result

    def until(self, goal: Goal) -> Chain:
        """The game that ends on reaching a goal, so that its duration is the first passage."""
        test = self._named(self._goal(goal))
        assert test is not None
        view = copy.copy(self)
        vars(view).pop("_graph", None)
        vars(view).pop("endless", None)
        view._step = lambda state: None if test(state) else self._step(state)
        return view

    def _goal(self, goal: Goal, name: str = "goal") -> Goal:
        return read_goal(goal, name, self._find)

    def probability(self, goal: Goal, within: object = None) -> Answer:
        """The chance of reaching a goal, ever or in at most `within` steps. The start counts."""
        steps = None if within is None else read_whole(within, "within")
        graph = self._explore(self._goal(goal), steps)
        if self._find is None:
            exploring.warn_of_near_miss(goal, map(self._name, graph.states))

        def chance(walk: Walk) -> Scalar:
            if steps is None:
                return walk.collected(walk.indicator(graph.goals))
            mass, bottom = walk.after(steps)
            return walk.ring.quotient(sum(mass.get(i, 0) for i in graph.goals), bottom)

        return _one(graph, chance, steps is not None or _is_continuous(graph))

    def outcomes(self) -> dict[State, Answer]:
        """The chance of ending in each final state."""

        def chances(walk: Walk, _: object) -> dict[int, Scalar]:
            arrivals = walk.arrivals()
            return {i: walk.ring.quotient(*arrivals[i]) for i in walk.finals}

        return self._each(chances)

    def long_run(self) -> dict[State, Answer]:
        """The long-run share of time in each state that has one. A finished game stays put."""
        return self._each(lambda walk, _: walk.long_run())

    def _each(self, question: Question) -> dict[State, Answer]:
        graph = self._graph
        return self._by_state(graph, ask(graph, question, continuous=_is_continuous(graph)))

    def after(self, steps: object) -> dict[State, Answer]:
        """The chance of each state after so many steps. A finished game stays put."""
        count = read_whole(steps, "steps")
        graph = self._explore(depth=count)

        def chances(walk: Walk, _: object) -> dict[int, Scalar]:
            mass, bottom = walk.after(count)
            return {i: walk.ring.quotient(top, bottom) for i, top in mass.items()}

        return self._by_state(graph, ask(graph, chances, continuous=True))

    @functools.cached_property
    def endless(self) -> Answer:
        """The chance that the game never ends."""

        def chance(walk: Walk) -> Scalar:
            return (
                1 - walk.collected(walk.indicator(walk.finals)) if walk.closed_classes else fmpq(0)
            )

        return _one(self._graph, chance, _is_continuous(self._graph))

    def mean_duration(self, given: Goal | None = None) -> Answer:
        """The mean number of steps; or that of the games whose final state satisfies `given`."""
        if given is None:
            return self._duration(False)
        graph, test = self._graph, self._named(self._goal(given, "given"))
        assert test is not None
        ends = (i for i, row in enumerate(graph.targets) if not row)
        wanted = [i for i in ends if exploring.call(test, "given", graph.states[i], convert=bool)]

        def mean(walk: Walk) -> Scalar:
            chance, weighted = walk.collected_twice(walk.indicator(wanted))
            if not chance:
                raise UndefinedError("the mean is undefined: no final state satisfies `given`")
            return weighted / chance - 1

        return _one(graph, mean, False)

    def duration_variance(self) -> Answer:
        """The variance of the number of steps; infinite if the game may never end."""
        return self._duration(True)

    def _duration(self, variance: bool) -> Answer:
        def moment(walk: Walk) -> Value:
            if walk.closed_classes:
                return math.inf
            steps = walk.indicator([i for i, row in enumerate(walk.targets) if row])
            if not variance:
                return walk.collected(steps)
            mean, triangular = walk.collected_twice(steps)  # The mean of T(T + 1)/2.
            return 2 * triangular - mean - mean * mean

        return _one(self._graph, moment, _is_continuous(self._graph))

    def expected(
        self,
        payoff: Callable[[State], Any] | None = None,
        reward: Callable[[State], Any] | None = None,
    ) -> Answer:
        """The mean of payoff(final state) plus reward(state) for each step taken from a state.

        An endless game has no payoff, and goes on earning its rewards.
        """
        exploring.require_callable(payoff=payoff, reward=reward)
        graph, amounts = self._graph, Quantities()
        ending, going = (self._named(payoff), "payoff"), (self._named(reward), "reward")
        numbers = [
            exploring.amount(amounts, *(going if row else ending), state)
            for state, row in zip(graph.states, graph.targets, strict=True)
        ]

        def mean(walk: Walk, values: Sequence[Scalar]) -> dict[None, Value | Piecewise]:
            tops, bottom = walk.ring.common(values)
            earned = [tops[number] for number in numbers]
            scale = walk.ring.quotient(walk.ring.one, bottom)
            loops = [c for c in walk.closed_classes if any(earned[i] for i in c)]
            looping = {i for members in loops for i in members}
            passing = [walk.ring.zero if i in looping else x for i, x in enumerate(earned)]
            finite = walk.collected(passing) * scale
            return {
                None: _unbounded(graph, walk, loops, earned, scale, finite) if loops else finite
            }

        return ask(graph, mean, amounts.values, _is_continuous(graph))[None]

    def dot(self) -> str:
        """The chain as Graphviz source."""
        return drawing.dot(self._graph)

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
        count = None if steps is None else read_whole(steps, "steps")
        depth = None if count is None else count + 1
        graphs = {"finished": self._graph if depth is None else self._explore(depth=depth)}
        if goal is not None:
            graphs["goal reached"] = self._explore(self._goal(goal), depth)
        walks = {}
        for name, graph in graphs.items():
            if graph.symbols():
                raise InputError("this chain has a symbol; plot one of its formulas instead")
            chances: Any = graph.laws.chances.values
            walk = Walk(INTEGERS, graph.weigh(INTEGERS, chances))
            walks[name] = walk, set(walk.finals) if name == "finished" else graph.goals
        return charts.draw(drawing.finishing_chart(walks, count), file, overwrite)


def ask(
    graph: Graph, question: Question, amounts: Any = (), continuous: bool = False
) -> dict[Any, Answer]:
    answers = regions.ask(graph, question, amounts, continuous)
    return {name: publish(value) for name, value in answers.items()}


def _one(graph: Graph, question: Callable[[Walk], Value], continuous: bool) -> Answer:
    return ask(graph, lambda walk, _: {None: question(walk)}, continuous=continuous)[None]


def _is_continuous(graph: Graph) -> bool:
    """Whether a graph with symbols has no cycle, so that its answers are polynomials."""
    return bool(graph.symbols()) and not cycles(graph.targets, components(graph.targets, [0]))


def _unbounded(
    graph: Graph,
    walk: Walk,
    loops: Sequence[list[int]],
    earned: Sequence[Any],
    scale: Scalar,
    finite: Scalar,
) -> Value | Piecewise:
    """The total from closed classes that earn: infinite, with the sign of their gain per step."""
    total = plain(finite)
    for members in loops:
        signs = set() if walk.ring.symbols else {earned[i] > 0 for i in members if earned[i]}
        if len(signs) == 1:
            gain: Scalar = fmpq(1 if signs.pop() else -1)
        else:
            shares, whole = walk.stationary(members)
            gain = scale * walk.ring.quotient(sum(shares[i] * earned[i] for i in members), whole)
        idle = both(*(where(walk.ring.quotient(earned[i], walk.ring.one), "=") for i in members))
        part = assemble((), [*calculus.signed_infinity(gain), (idle, fmpq(0))])
        total = calculus.add(total, part)
        if not total.cases:
            cause = "has rewards that cancel on average and never settle"
            if part.cases:
                cause = "and another earn and lose without bound"
            loop = exploring.name_loop(graph.states, members)
            raise UndefinedError(f"the expected total is undefined: {loop} {cause}")
    return total if walk.ring.symbols else total.cases[0].value


class TimedChain(Chain):
    """A chain over (state, rounds left), whose questions are still about the states alone."""

    def _name(self, state: State) -> State:
        return state[0]

    def _named(self, function: Callable[[State], Any] | None) -> Callable[[State], Any] | None:
        return function and (lambda state: function(state[0]))
