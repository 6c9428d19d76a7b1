"""The questions about a chain, as linear systems over any ring.

Graph analysis comes first. A closed class is a component that the walk never leaves and in which
the game never ends. Every other component is left surely, so its equations are nonsingular.
"""

from __future__ import annotations

import functools
from collections import defaultdict, deque
from collections.abc import Collection, Iterator, Sequence

from exactprob import limits
from exactprob.algebra.elements import Element
from exactprob.algebra.rings import Ring, Scalar
from exactprob.builders.exploring import Weights
from exactprob.costs.arithmetic import add_seconds
from exactprob.linear.components import components, cycles
from exactprob.linear.system import Quotient, System, solve
from exactprob.progress import Task

# Weights of states, and their denominator.
Distribution = tuple[dict[int, Element], Element]


class Walk:
    """A chain whose chances are weights in one ring. It starts at state 0."""

    def __init__(self, ring: Ring, weights: Weights) -> None:
        self.ring = ring
        self.targets, self.weights, self.totals = weights

    @functools.cached_property
    def blocks(self) -> list[list[int]]:
        return components(self.targets, [0])

    @functools.cached_property
    def cycles(self) -> list[list[int]]:
        return cycles(self.targets, self.blocks)

    @functools.cached_property
    def closed_classes(self) -> list[list[int]]:
        return [b for b in self.cycles if {j for i in b for j in self.targets[i]} <= set(b)]

    @functools.cached_property
    def finals(self) -> list[int]:
        return sorted(b[0] for b in self.blocks if not self.targets[b[0]])

    def indicator(self, states: Collection[int]) -> list[Element]:
        amounts = [self.ring.zero] * len(self.targets)
        for state in states:
            amounts[state] = self.ring.one
        return amounts

    def _constants(self, amounts: Sequence[Element]) -> list[Element]:
        return [x * total if x else x for x, total in zip(amounts, self.totals, strict=True)]

    def collected(self, amounts: Sequence[Element]) -> Scalar:
        """The mean of the sum of the visited states' amounts, which are 0 in closed classes."""
        system = System(
            self.ring, self.totals, self.targets, self.weights, self._constants(amounts)
        )
        return self.ring.quotient(*solve(system, [0], self.blocks)[0])

    def collected_twice(self, amounts: Sequence[Element]) -> tuple[Scalar, Scalar]:
        """`collected`, and the same with each state's own `collected` as its amount.

        An amount picked up at time t counts t + 1 times in the second.
        """
        n = len(self.targets)
        system = System(
            self.ring,
            self.totals * 2,
            [*self.targets, *((i, *(j + n for j in row)) for i, row in enumerate(self.targets))],
            [*self.weights, *((t, *ws) for t, ws in zip(self.totals, self.weights, strict=True))],
            self._constants(amounts) + [self.ring.zero] * n,
        )
        blocks = [b for block in self.blocks for b in (block, [i + n for i in block])]
        once, twice = solve(system, [0, n], blocks)
        return self.ring.quotient(*once), self.ring.quotient(*twice)

    def _visits(self, members: Sequence[int], source: int, returns: bool) -> System:
        """Equations for each state's mean number of visits, divided by its total weight.

        The walk starts at the source and moves on only from the members; unless it `returns`,
        it ends when it would come back to the source.
        """
        n = len(self.targets)
        diagonal = [self.ring.one] * n
        columns: list[list[int]] = [[] for _ in range(n)]
        weights: list[list[Element]] = [[] for _ in range(n)]
        for i in members:
            diagonal[i] = self.totals[i]
            for j, weight in zip(self.targets[i], self.weights[i], strict=True):
                if returns or j != source:
                    columns[j].append(i)
                    weights[j].append(weight)
        return System(self.ring, diagonal, columns, weights, self.indicator([source]))

    def arrivals(self) -> dict[int, Quotient]:
        """For each final state or state of a closed class, the chance to get there first."""
        ends = self.finals + [i for members in self.closed_classes for i in members]
        stopped = set(ends)
        passing = [i for block in self.blocks for i in block if i not in stopped]
        return dict(zip(ends, solve(self._visits(passing, 0, True), ends), strict=True))

    def stationary(self, members: Sequence[int]) -> Distribution:
        """The shares of time in a closed class: the visits between two returns to one state."""
        local = {i: k for k, i in enumerate(members)}
        rows = [[local[j] for j in self.targets[i]] for i in members]
        totals = [self.totals[i] for i in members]
        inner = Walk(self.ring, Weights(rows, [self.weights[i] for i in members], totals))
        everything = range(len(members))
        tops, _ = self.ring.align(solve(inner._visits(everything, 0, False), everything))
        shares = {i: top * total for i, top, total in zip(members, tops, totals, strict=True)}
        return shares, sum(shares.values())

    def long_run(self) -> dict[int, Scalar]:
        ring, arrivals = self.ring, self.arrivals()
        shares = {i: ring.quotient(*arrivals[i]) for i in self.finals}
        for members in self.closed_classes:
            tops, bottom = ring.align([arrivals[i] for i in members])
            reached, below = ring.split(ring.quotient(sum(tops), bottom))
            weights, total = self.stationary(members)
            shares |= {i: ring.quotient(w * reached, total * below) for i, w in weights.items()}
        return shares

    def distributions(self, steps: int, estimate: bool = True) -> Iterator[Distribution]:
        """Where the walk is after 0, 1, ... steps. It stops early once every game is over."""
        if estimate:
            self._require_steps(steps)
        ring = self.ring
        mass, bottom = {0: ring.one}, ring.one
        yield mass, bottom
        with Task("taking steps", limits.size(steps)) as task:
            for step in range(steps):
                totals = {id(self.totals[i]): self.totals[i] for i in mass if self.targets[i]}
                if not totals:
                    return
                factors, scale = ring.align([(ring.one, total) for total in totals.values()])
                factor = dict(zip(totals, factors, strict=True))
                moved: defaultdict[int, Element] = defaultdict(int)
                for i, amount in mass.items():
                    if not self.targets[i]:
                        moved[i] += amount * scale
                        continue
                    share = amount * factor[id(self.totals[i])] if len(factor) > 1 else amount
                    for j, weight in zip(self.targets[i], self.weights[i], strict=True):
                        moved[j] += share * weight
                mass, bottom = moved, bottom * scale
                bits = max(ring.bits(bottom), ring.bits(next(iter(mass.values()))))
                task.update(step, 4 * len(mass) * add_seconds(bits))
                yield mass, bottom

    def _require_steps(self, steps: int) -> None:
        """Once the walk is in a cycle it never dies out, so its numbers grow with every step."""
        looping = [i for members in self.cycles for i in members]
        if not looping:
            return
        job, count = f"taking {limits.count_text(steps)} steps", limits.size(steps)
        sample = [x for i in looping[:50] for x in (self.totals[i], *self.weights[i])]
        bits = self.ring.require_power(job, sample, count)
        edges = sum(len(self.targets[i]) for i in looping)
        seconds = 5e-6 + edges * add_seconds(bits / 2) / 2
        limits.require("work", count * seconds, job)

    def after(self, steps: int) -> Distribution:
        return deque(self.distributions(steps), maxlen=1)[0]
