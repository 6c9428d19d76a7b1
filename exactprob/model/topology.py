"""Graph analysis for games with choices: where play can stay for ever, and where it can get out."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from exactprob.kernels.arrays import (
    NONE,
    Flags,
    Ints,
    blank,
    flagged,
    ints,
    offsets,
    owners,
    where,
    zeros,
)
from exactprob.kernels.compiling import Kernel
from exactprob.sparse.graph import Graph, spans


class Attraction(NamedTuple):
    """The states that may get to an aim, a choice by which each does, and all such choices."""

    reached: Flags
    policy: Ints
    hit: Flags


class EndComponents(NamedTuple):
    """The choices inside the components, and each state's component or NONE."""

    choices: Flags
    labels: Ints


@dataclass(frozen=True, eq=False)
class Topology:
    """State i has the rows of `choices` from moves[i] up to moves[i + 1]."""

    moves: Ints
    choices: Graph

    @property
    def size(self) -> int:
        return len(self.moves) - 1

    @cached_property
    def owners(self) -> Ints:
        return owners(self.moves)

    @cached_property
    def states(self) -> Graph:
        """Where each state may lead, by any choice."""
        if self.choices.size == self.size:
            return self.choices
        return Graph(self.choices.indptr[self.moves], self.choices.indices, self.size)

    def having(self, choices: Flags) -> Flags:
        return flagged(self.size, self.owners[choices])

    def pick(self, choices: Flags) -> Ints:
        """Each state's first choice among these, or NONE."""
        chosen, backwards = blank(self.size), where(choices)[::-1]
        chosen[self.owners[backwards]] = backwards
        return chosen

    def attract(self, aims: Flags, allowed: Flags, forced: Flags | None = None) -> Attraction:
        """From where an aim is reached with some chance, by allowed choices.

        A forced state wants to avoid that, so it counts only once every choice of it does.
        """
        needed = np.ones(self.size, np.int32)
        if forced is not None:
            counts = np.bincount(self.owners[allowed], minlength=self.size)
            needed[forced] = counts[forced]
        found = Attraction(aims | (needed == 0), blank(self.size), flagged(len(allowed)))
        entries = self.choices.reversed[0]
        _attract(
            entries.indptr, entries.indices, self.owners, allowed, needed, zeros(self.size), found
        )
        return found

    def staying(self, allowed: Flags) -> Flags:
        """The allowed choices by which play can keep to allowed choices for ever."""
        allowed = allowed & ~self.choices.is_empty
        leaving = self.attract(flagged(self.size), allowed, ~flagged(self.size))
        return allowed & ~leaving.hit

    def end_components(self, allowed: Flags) -> EndComponents:
        """The largest sets of states and choices in which play can stay and visit everything."""
        while not self.states.is_acyclic and (allowed := self.staying(allowed)).any():
            rows = where(allowed)
            indptr, picks = spans(self.choices.indptr, rows)
            targets = self.choices.indices[picks]
            graph = Graph(indptr[offsets(allowed)[self.moves]], targets, self.size)
            labels, edge_rows = graph.sccs.labels, rows[owners(indptr)]
            crossing = edge_rows[labels[targets] != labels[self.owners[edge_rows]]]
            if not len(crossing):
                return EndComponents(allowed, ints(np.where(self.having(allowed), labels, NONE)))
            allowed[crossing] = False
        return EndComponents(flagged(len(allowed)), blank(self.size))

    def prob1e(self, aims: Flags) -> tuple[Flags, Attraction]:
        """The choices that keep an aim certain to be reached, and a policy that does reach one."""
        safe = ~flagged(self.choices.size)
        lost = flagged(self.size)
        while not ((found := self.attract(aims, safe)).reached | lost).all():
            doomed = self.attract(~found.reached, safe & ~aims[self.owners], ~aims)
            lost = doomed.reached
            safe &= ~lost[self.owners] & ~self.choices.leads_to(lost)
        return safe, found


@Kernel
def _attract(
    indptr: Ints,
    choices: Ints,
    owners: Ints,
    allowed: Flags,
    needed: Ints,
    queue: Ints,
    found: Attraction,
) -> None:
    count, done = 0, 0
    for state in range(len(queue)):
        if found.reached[state]:
            queue[count] = state
            count += 1
    while done < count:
        for entry in range(indptr[queue[done]], indptr[queue[done] + 1]):
            choice = choices[entry]
            if not allowed[choice] or found.hit[choice]:
                continue
            found.hit[choice], state = True, owners[choice]
            needed[state] -= 1
            if needed[state] == 0 and not found.reached[state]:
                found.reached[state], found.policy[state], queue[count] = True, choice, state
                count += 1
        done += 1
