"""A game with choices and an objective, laid out for the optimiser."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

from flint import fmpq

from exactprob import limits
from exactprob.algebra.rings import Scalar, ring_of
from exactprob.builders import exploring
from exactprob.builders.exploring import Goal, State, Weights
from exactprob.builders.laws import Quantities
from exactprob.errors import UndefinedError
from exactprob.formulas.piecewise import Value
from exactprob.formulas.reading import Quantity
from exactprob.model import loops
from exactprob.progress import track
from exactprob.solvers.play.optimising import Optimum, Policy, Problem


class Objective(NamedTuple):
    maximize: bool
    goal: Goal | None
    payoff: Callable[[State], Any] | None
    reward: Callable[[State, Any], Any] | None
    within: int | None


class Node(NamedTuple):
    """A state by its number, with the rounds left if there is a deadline."""

    state: int
    rounds_left: int | None


class Arena:
    """With a deadline the game is unrolled: its nodes are states with their rounds left."""

    def __init__(
        self,
        start: State,
        moves: Callable[[State], Any],
        symbols: Iterable[str],
        objective: Objective,
    ) -> None:
        self.rules, self.objective = moves, objective
        self.graph = graph = exploring.explore(
            start, moves, symbols, decision=True, goal=objective.goal, depth=objective.within
        )
        self.nodes = [Node(i, None) for i in range(len(graph.states))]
        self.options = [graph.options(i) for i in range(len(graph.states))]
        # For each option of a node, the option of the graph that it repeats.
        self.source: Sequence[int] = range(len(graph.moves))
        if objective.within is not None:
            self._unroll(objective.within)
        self.numbers = {node: k for k, node in enumerate(self.nodes)}
        self._read_amounts()
        self.quantities: list[Quantity] = [*graph.laws.chances.values, *self.amounts.values]
        self.symbols = graph.symbols(self.amounts.values)

    def _unroll(self, within: int) -> None:
        graph, job = self.graph, f"a deadline of {limits.count_text(within)} rounds"
        if self._may_cycle():
            limits.require("states", limits.size(within), job)
        self.nodes, self.options = [], []
        source: list[int] = []
        layer = [0]
        for left in track(range(within, -1, -1), "unrolling the rounds", limits.size(within)):
            following: set[int] = set()
            for state in layer:
                own = graph.options(state) if left else range(0)
                self.nodes.append(Node(state, left))
                self.options.append(range(len(source), len(source) + len(own)))
                source += own
                following.update(*(graph.targets[option] for option in own))
            limits.require("states", len(self.nodes), job)
            limits.require("transitions", 2 * len(source), job)
            if not (layer := sorted(following)):
                break
        self.source = source

    @property
    def has_loops(self) -> bool:
        """Whether play can come back to a node."""
        return self.objective.within is None and self._may_cycle()

    def _may_cycle(self) -> bool:
        targets = self.graph.targets
        return any(
            len(part) > 1 or any(part[0] in targets[o] for o in self.options[part[0]])
            for part in loops.parts(dict(enumerate(self.options)), targets)
        )

    def _read_amounts(self) -> None:
        graph, (_, goal, payoff, reward, _) = self.graph, self.objective
        self.amounts = amounts = Quantities()
        zero, one = amounts.add(0, "zero"), amounts.add(1, "one")
        self.rewards = [zero] * len(graph.moves)
        for i, state in enumerate(graph.states) if reward else ():
            for option in graph.options(i):
                move = graph.moves[option]
                self.rewards[option] = exploring.amount(amounts, reward, "reward", state, move)
        self.payoffs = [zero] * len(graph.states)
        for i in {
            node.state for node, own in zip(self.nodes, self.options, strict=True) if not own
        }:
            if goal is None:
                self.payoffs[i] = exploring.amount(amounts, payoff, "payoff", graph.states[i])
            elif i in graph.goals:
                self.payoffs[i] = one

    def solve(
        self, values: Sequence[Scalar], sample: fmpq | None = None, hint: Policy | None = None
    ) -> Solved:
        """The optimum when the quantities have these values. Minimising maximises the negative."""
        ring, count = ring_of(values), len(self.graph.laws.chances.values)
        weights = self._spread(self.graph.weigh(ring, values[:count]))
        tops, scale = ring.common(values[count:])
        if ring.symbols:
            weights = _positive_at(weights, sample)
        if (scale(sample) if ring.symbols else scale) < 0:
            tops, scale = [-top for top in tops], -scale
        if not self.objective.maximize:
            tops, scale = [-top for top in tops], -scale
        states = self.graph.states
        problem = Problem(
            ring,
            self.options,
            weights,
            [tops[self.rewards[option]] for option in self.source],
            [tops[self.payoffs[node.state]] for node in self.nodes],
            not self.objective.maximize and self.objective.reward is not None,
            sample,
            lambda members: exploring.name_loop(states, [self.nodes[k].state for k in members]),
        )
        return Solved(Optimum(problem, hint), scale, self.objective.maximize)

    def _spread(self, weights: Weights) -> Weights:
        if self.objective.within is None:
            return weights
        targets = [
            [self.numbers[j, left - 1] for j in weights.targets[self.source[option]]]  # type: ignore[index, operator]
            for (_, left), own in track(zip(self.nodes, self.options, strict=True), "unrolling")
            for option in own
        ]
        return Weights(targets, *([column[o] for o in self.source] for column in weights[1:]))


def _positive_at(weights: Weights, sample: fmpq | None) -> Weights:
    for option, total in enumerate(weights.totals):
        if total(sample) < 0:
            weights.totals[option] = -total
            weights.weights[option] = [-weight for weight in weights.weights[option]]
    return weights


class Solved(NamedTuple):
    optimum: Optimum
    scale: Any
    maximize: bool

    def _require_defined(self, node: int) -> None:
        if node in self.optimum.undefined:
            raise UndefinedError(self.optimum.undefined[node])

    def value(self, node: int) -> Value:
        self._require_defined(node)
        if (infinity := self.optimum.infinite.get(node)) is not None:
            return infinity if self.maximize else -infinity
        top, bottom = self.optimum.values[node]
        return self.optimum.ring.quotient(top, bottom * self.scale)

    def ties(self, node: int) -> Sequence[int]:
        self._require_defined(node)
        return self.optimum.ties.get(node, ())

    def choice(self, node: int) -> int | None:
        self._require_defined(node)
        return self.optimum.idle.get(node, self.optimum.policy.get(node))
