"""A simulation's states as a chain with rewards, whose total is what the simulation returns."""

from __future__ import annotations

import functools
import math
from collections.abc import Collection, Hashable, Sequence
from dataclasses import replace
from fractions import Fraction
from typing import TypeAlias, cast

from flint import fmpq

from exactprob.errors import UndefinedError
from exactprob.explore.rules import Rules
from exactprob.explore.simulation.graphs import START, Accumulated, Edge, Row, StateGraph
from exactprob.explore.simulation.rewards import NO_REWARDS, Part
from exactprob.explore.simulation.values.chances import ONE, ZERO, combined
from exactprob.explore.simulation.values.tallies import Form
from exactprob.explore.source import Explorer, Submodel
from exactprob.formulas.piecewise import Piecewise, Symbolic, bind
from exactprob.formulas.reading import Quantity, read_quantity
from exactprob.kernels.arrays import counting, flagged, ints
from exactprob.solvers.modes import Exactly, Found
from exactprob.solvers.objective import (
    NonTermination,
    Reachability,
    TotalReward,
    Transient,
    Variance,
)
from exactprob.solvers.solve import solve

# A state of the graph; or a reward, with the state that comes after it.
Node: TypeAlias = int | tuple[int | Fraction, int]
FIRST, _RISING, _FALLING = -1, -2, -3


def as_given(value: Quantity) -> object:
    return Symbolic(value) if isinstance(value, Piecewise) else value


class RewardChain:
    """The whole call; or one trial of a loop, from the row that starts it.

    A loop of n trials inside it is one step that earns n times a trial's mean. The trials are
    independent of each other and of the rest, so it adds n times a trial's variance too.
    """

    def __init__(
        self, graph: StateGraph, part: Part, first: Row | None = None, loop: Hashable = None
    ) -> None:
        self.graph, self.part, self._loop = graph, part, loop
        self._first = graph.rows[START] if first is None else first
        self._trials: dict[int, tuple[Quantity, Quantity]] = {}
        self.trapped = frozenset(graph.trapped(self._first, loop))

    def step(self, node: Node) -> list[tuple[object, Node]]:
        if isinstance(node, tuple):
            return [(ONE, node[1])]
        if node in (_RISING, _FALLING):
            return [(ONE, node)]
        if self.graph.is_end(node, self._loop):
            return []
        row = self._first if node == FIRST else self.graph.rows[node]
        return [(as_given(edge.chance), self._after(edge)) for edge in row]

    def _after(self, edge: Edge) -> Node:
        """A call that never returns counts as one that returns infinity."""
        result = self.graph.results.get(edge.target)
        if self.part.weights and (edge.target in self.trapped or isinstance(result, float)):
            return _FALLING if result == -math.inf else _RISING
        reward = self.part.reward(edge)
        return (reward, edge.target) if reward else edge.target

    def reward(self, node: Node) -> object:
        if isinstance(node, tuple):
            return node[0]
        return as_given(self._loop_moments(node)[0]) if node >= 0 else _EARNINGS[node]

    def added_variance(self, node: Node) -> object:
        return 0 if isinstance(node, tuple) else as_given(self._loop_moments(node)[1])

    def payoff(self, node: int) -> object:
        result = self.graph.results.get(node, 0)
        return 0 if isinstance(result, Accumulated) else result

    def _loop_moments(self, node: int) -> tuple[Quantity, Quantity]:
        trials = self.graph.trials.get(node)
        if trials is None or not self.part.weights:
            return ZERO, ZERO
        if node not in self._trials:
            one = RewardChain(self.graph, self.part, trials.row, trials.loop)
            submodel, times = one.explore(), fmpq(trials.times)
            rewards, inner = (submodel.rewards(x, False) for x in (one.reward, one.added_variance))
            objectives = TotalReward(rewards), Variance(rewards), TotalReward(inner)
            mean, own, added = (_finite(solve(submodel.model, x, Exactly())[0]) for x in objectives)
            variance = combined(own, "+", added)
            self._trials[node] = combined(mean, "*", times), combined(variance, "*", times)
        return self._trials[node]

    def explore(self) -> Submodel:
        return Explorer(functools.partial(Rules, self.step, False)).explore([FIRST], (), None)

    def where_it_returns(self) -> RewardChain:
        """With a symbol it may never return at some values, at which it then has no answers."""
        if self.trapped or not any(isinstance(e.chance, Piecewise) for _, e in self.graph.edges()):
            return self
        endless = _finite(solve(self.explore().model, NonTermination(), Exactly())[0])
        if isinstance(endless, Piecewise) and endless.sole_value() != 0:
            sure = bind([endless], lambda chance: [((), ONE if chance == 0 else None)])
            self._first = [x._replace(chance=combined(x.chance, "*", sure)) for x in self._first]
        return self


_EARNINGS = {FIRST: 0, _RISING: 1, _FALLING: -1}


def _finite(result: Found) -> Quantity:
    if isinstance(result, Piecewise):
        return bind([result], lambda x: [((), None if isinstance(x, float) else x)])
    return read_quantity(result, "a result")


def outcomes(graph: StateGraph) -> dict[int, Quantity]:
    """The exact chance of each final state."""
    if not graph.trials and (found := graph.acyclic_outcomes()) is not None:
        return found
    model = RewardChain(graph, NO_REWARDS).where_it_returns().explore().model
    chances = solve(model, Transient(None), Exactly())
    return {cast(int, model.state(i)): _finite(chance) for (_, i), chance in chances.items()}


def chain_of(graph: StateGraph, parts: Sequence[Part]) -> RewardChain:
    """Given that the call ends in one of the parts."""
    if len(parts) == 1 and len(parts[0].finals) == len(graph.results):
        return RewardChain(graph, parts[0]).where_it_returns()
    if not any(part.finals for part in parts):
        raise UndefinedError("the condition of given() never holds")
    if parts[0].weights:
        return _conditioned(graph, parts)
    chances = {state: x for state, x in outcomes(graph).items() if state in parts[0].finals}
    first = [
        Edge(share, state, ())
        for state, share in zip(chances, _shares(chances.values()), strict=True)
    ]
    results = {state: graph.results[state] for state in chances}
    return RewardChain(replace(graph, results=results, trials={}), parts[0], first)


def _shares(chances: Collection[Quantity]) -> list[Quantity]:
    total = functools.reduce(lambda a, b: combined(a, "+", b), chances)
    return [combined(chance, "/", total) for chance in chances]


def _conditioned(graph: StateGraph, parts: Sequence[Part]) -> RewardChain:
    """Pick a part by its chance, and then follow the chain given that it ends in that part.

    With h the chance to end there, that chain goes from s to t with p h(t) / h(s) (Doob).
    """
    submodel = RewardChain(graph, NO_REWARDS).where_it_returns().explore()
    model, size = submodel.model.starting_at(counting(submodel.model.size)), len(graph.rows)
    states = cast(list[int], submodel.states(model.initial))
    joint, starts = StateGraph(), []
    for number, part in enumerate(parts):
        goal = flagged(model.size, ints([i for i, x in enumerate(states) if x in part.finals]))
        found = solve(model, Reachability(goal), Exactly())
        chance_from = dict(zip(states, map(_finite, found), strict=True))
        chance_from[START], shift = chance_from[FIRST], number * size
        starts.append(chance_from[START])
        for state, row in enumerate(graph.rows):
            edges = [edge for edge in row if edge.target in part.weights]
            weights = [combined(x.chance, "*", chance_from[x.target]) for x in edges]
            shares = zip(edges, _shares(weights) if edges else (), strict=True)
            joint.rows.append(
                [Edge(p, x.target + shift, (Form((), part.reward(x)),)) for x, p in shares]
            )
            if state in part.finals:
                joint.results[state + shift] = graph.results[state]
    first = [Edge(p, i * size, (Form((), 0),)) for i, p in enumerate(_shares(starts))]
    everywhere: dict[int, tuple[int | Fraction, ...]] = dict.fromkeys(range(len(joint.rows)), (1,))
    return RewardChain(joint, Part(frozenset(joint.results), everywhere), first)
