"""The explored states of a simulation, with what each transition does to the hidden numbers."""

from __future__ import annotations

from collections import deque
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

from exactprob.explore.simulation.values.chances import ONE, ZERO, combined
from exactprob.explore.simulation.values.paths import Refinement
from exactprob.explore.simulation.values.places import Place
from exactprob.explore.simulation.values.tallies import Form, Rational
from exactprob.formulas.reading import Quantity

START = 0


class Edge(NamedTuple):
    """`forms` give the target's hidden numbers in terms of the source's."""

    chance: Quantity
    target: int
    forms: tuple[Form, ...]


Row: TypeAlias = list[Edge]


class Trials(NamedTuple):
    """At the head of a loop of trials: the row that starts one. The state's own row leaves."""

    site: Place
    depth: int
    times: int
    has_begun: bool
    row: Row

    @property
    def loop(self) -> Hashable:
        return self.site, self.depth


class Accumulated(NamedTuple):
    """A result that is the final state's hidden number, or the quotient of its two."""

    signature: frozenset[tuple[Place, Rational]]
    # For a quotient: what makes its divisor exact.
    divisor: Refinement | None


@dataclass
class StateGraph:
    rows: list[Row] = field(default_factory=list)
    # By state, the places of its hidden numbers.
    places: list[tuple[Place, ...]] = field(default_factory=list)
    results: dict[int, Hashable] = field(default_factory=dict)
    trials: dict[int, Trials] = field(default_factory=dict)

    def add(self, row: Row, places: tuple[Place, ...]) -> None:
        self.rows.append(row)
        self.places.append(places)

    def is_end(self, state: int, loop: Hashable) -> bool:
        """Of the whole call, or with a loop, of one of its trials."""
        return state in self.results or (state in self.trials and self.trials[state].loop == loop)

    def reached(self, row: Row, loop: Hashable = None) -> list[int]:
        """The states from a row up to the ends, passing over inner loops of trials."""
        found = dict.fromkeys(edge.target for edge in row)
        pending = deque(found)
        while pending:
            state = pending.popleft()
            if state < len(self.rows) and not self.is_end(state, loop):
                new = [edge.target for edge in self.rows[state] if edge.target not in found]
                found.update(dict.fromkeys(new))
                pending += dict.fromkeys(new)
        return list(found)

    def edges(self) -> Iterator[tuple[int, Edge]]:
        rows = [*enumerate(self.rows), *((head, x.row) for head, x in self.trials.items())]
        return ((state, edge) for state, row in rows for edge in row)

    def trapped(self, row: Row, loop: Hashable = None) -> list[int]:
        """Those of the reached states from which no path leads to an end."""
        states = self.reached(row, loop)
        before: dict[int, list[int]] = {state: [] for state in states}
        for state in states:
            for edge in () if self.is_end(state, loop) else self.rows[state]:
                before[edge.target].append(state)
        pending = [state for state in states if self.is_end(state, loop)]
        while pending:
            pending += before.pop(pending.pop(), ())
        return list(before)

    def acyclic_outcomes(self) -> dict[int, Quantity] | None:
        """The chance of each final state; None if there is a cycle."""
        waiting = [0] * len(self.rows)
        for _, edge in self.edges():
            waiting[edge.target] += 1
        chances: dict[int, Quantity] = {START: ONE}
        ready = [] if waiting[START] else [START]
        for state in ready:
            for chance, target, _ in self.rows[state]:
                more = combined(chances[state], "*", chance)
                chances[target] = combined(chances.get(target, ZERO), "+", more)
                waiting[target] -= 1
                if not waiting[target]:
                    ready.append(target)
        return {x: chances[x] for x in self.results} if len(ready) == len(self.rows) else None
