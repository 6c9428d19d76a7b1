"""Turn what transitions add to the hidden numbers into rewards.

Say that from each state s the result is w(s) . x plus a part that does not depend on the state's
hidden numbers x. A transition to t with x' = A x + b then needs w(s) = w(t) A, and adds w(t) . b
for good: that is its reward. The weights w are carried back from the final states. Where two paths
disagree about one, as when a counter is reset, that number cannot stay hidden.
"""

from __future__ import annotations

import functools
from collections.abc import Collection, Hashable, Iterable
from fractions import Fraction
from typing import NamedTuple, TypeAlias

from exactprob.explore.simulation import prelude
from exactprob.explore.simulation.graphs import START, Accumulated, Edge, Row, StateGraph
from exactprob.explore.simulation.values.chances import ONE
from exactprob.explore.simulation.values.paths import TooCoarse
from exactprob.explore.simulation.values.places import Place
from exactprob.explore.simulation.values.tallies import Rational

_Weights: TypeAlias = dict[int, tuple[Rational, ...]]


class Part(NamedTuple):
    """Some final states. On every path to one, the result is its value plus the rewards."""

    finals: frozenset[int]
    weights: _Weights

    def reward(self, edge: Edge) -> Rational:
        weights = self.weights.get(edge.target)
        return (
            sum(w * x.constant for w, x in zip(weights, edge.forms, strict=True)) if weights else 0
        )


NO_REWARDS = Part(frozenset(), {})


class Unequal(TooCoarse):
    """A loop's rounds are not independent trials after all."""

    def __init__(self, site: Place) -> None:
        self.site, self.refinement = site, site.draw_at_once


def parts_of(graph: StateGraph) -> list[Part]:
    """One part if that will do. Else a counter may count on some paths only, as in `n if won`."""
    accepted = [state for state, result in graph.results.items() if result is not prelude.REJECTED]
    counting = [state for state in accepted if isinstance(graph.results[state], Accumulated)]
    if not counting and not any(isinstance(x, float) for x in graph.results.values()):
        return [Part(frozenset(accepted), {})]
    try:
        return [_part(graph, accepted)]
    except TooCoarse:
        if graph.trials or len(accepted) == 1 or graph.acyclic_outcomes() is not None:
            raise
    groups = [[state] for state in counting] + [[x for x in accepted if x not in counting]]
    return [_part(graph, group) for group in groups if group]


def _part(graph: StateGraph, finals: Collection[int]) -> Part:
    ends: _Weights = {}
    for state in finals:
        result = graph.results[state]
        ends[state] = (1,) if isinstance(result, Accumulated) else ()
        if isinstance(result, Accumulated) and result.divisor is not None:
            divisors = Part(frozenset([state]), _weights(graph, {state: (0, 1)}))
            require_equal_trials(graph, divisors)
            divisor = _steady_total(graph, divisors, [Edge(ONE, START, ())], None)
            if not divisor:
                raise TooCoarse(result.divisor)
            ends[state] = (1 / Fraction(divisor), 0)
    return Part(frozenset(finals), _weights(graph, ends))


def _weights(graph: StateGraph, ends: _Weights) -> _Weights:
    arrivals: dict[int, list[tuple[int, Edge]]] = {}
    for state, edge in graph.edges():
        arrivals.setdefault(edge.target, []).append((state, edge))
    weights, pending = dict(ends), list(ends)
    for target in pending:
        for state, edge in arrivals.get(target, ()):
            own: list[Rational] = [0] * len(graph.places[state])
            for weight, form in zip(weights[target], edge.forms, strict=True):
                for slot, factor in form.terms if weight else ():
                    own[slot] += weight * factor
            if state not in weights:
                weights[state] = tuple(own)
                pending.append(state)
            slots = zip(graph.places[state], weights[state], own, strict=True)
            match [place for place, old, new in slots if old != new]:
                case [place]:
                    raise TooCoarse(place.keep_exact)
                case [place, other, *_]:  # They may be two copies of one number.
                    raise TooCoarse(functools.partial(place.pair, other))
    return weights


def _steady_total(graph: StateGraph, part: Part, row: Row, loop: Hashable) -> Rational | None:
    """The rewards' sum from a row to the end, if it is the same on every path."""
    before: dict[int, Rational] = {}
    sums: set[Rational] = set()
    pending: list[tuple[Row, Rational]] = [(row, 0)]
    for edges, so_far in pending:
        for edge in (edge for edge in edges if edge.target in part.weights):
            state, total = edge.target, so_far + part.reward(edge)
            if graph.is_end(state, loop):
                sums.add(total)
            elif state not in before:
                before[state], trials = total, graph.trials.get(state)
                if trials is not None:
                    if (each := _steady_total(graph, part, trials.row, trials.loop)) is None:
                        return None
                    total += trials.times * each
                pending.append((graph.rows[state], total))
            elif before[state] != total:
                return None
    return sums.pop() if len(sums) == 1 else None


def require_equal_trials(graph: StateGraph, part: Part) -> None:
    """Each trial must end at a later head of its loop that goes on just as its own head does.

    The trials are then independent and alike, and what follows the loop is independent of them.
    """

    def outline(head: int) -> Hashable:
        def seen(row: Iterable[Edge]) -> Hashable:
            return tuple((edge.chance, edge.target, part.reward(edge)) for edge in row)

        return seen(graph.trials[head].row), seen(graph.rows[head])

    checked: set[Hashable] = set()
    for head, trials in graph.trials.items():
        if (own := outline(head)) not in checked:
            checked.add(own)
            ends = [
                x for x in graph.reached(trials.row, trials.loop) if graph.is_end(x, trials.loop)
            ]
            heads = list(map(graph.trials.get, ends))
            if not all(x and x.has_begun for x in heads) or any(outline(x) != own for x in ends):
                raise Unequal(trials.site)
