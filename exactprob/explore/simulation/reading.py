"""Explore a call's states, keeping more of them whenever a stand-in is asked too much."""

from __future__ import annotations

import contextlib
import itertools
import random
from collections import Counter
from collections.abc import Callable, Iterator

from exactprob import limits
from exactprob.errors import InputError, LimitError
from exactprob.explore.simulation import prelude, results, rewards
from exactprob.explore.simulation.calling import Crash
from exactprob.explore.simulation.graphs import START, Accumulated, Edge, Row, StateGraph, Trials
from exactprob.explore.simulation.growth import growing_variables
from exactprob.explore.simulation.program.steps import Value
from exactprob.explore.simulation.rewards import NO_REWARDS, Part, Unequal
from exactprob.explore.simulation.thawing import Frozen
from exactprob.explore.simulation.transitions import Final, OverBudget, Transition, Transitions
from exactprob.explore.simulation.values.paths import Refinement, TooCoarse, current, owner_of
from exactprob.explore.simulation.values.places import Place
from exactprob.progress import Task, without_collections

_WALKS, _LONGEST_WALK, _STALE_WALK, _TRIALS_WALKED = 2, 2_000, 40, 3
_SECOND_CHANCES, _FIRST_LOOK = 2, 64
_JOB = "reading this simulation"


class Reading(Transitions):
    # It is told of each place that keeps more from now on.
    on_refinement: Callable[[Place | None], None] | None = None
    # Whether the last exploration needed no refinement.
    _is_settled = False
    # The most effort that an exploration has lost by starting again.
    _wasted = 0

    def read(
        self,
        arguments: Callable[[], tuple[Value, ...]],
        installed: Callable[[], contextlib.AbstractContextManager[object]],
    ) -> tuple[StateGraph, list[Part]]:
        """The arguments are those of `prelude.outcome`, from the world's present copies."""
        mismatches = Counter[Place]()
        while True:
            try:
                with installed(), self._running():
                    first = self.first(arguments())
                    if not self._is_settled:
                        self._wander(first.target)
                    graph = self._explore(first)
                parts = self._parts(graph)
                self._is_settled, self._wasted = True, 0
                return graph, parts
            except Unequal as signal:
                # States that were frozen before a place was seen to vary may be to blame.
                mismatches[signal.site] += 1
                if mismatches[signal.site] > _SECOND_CHANCES:
                    self._refine(signal.refinement)
            except TooCoarse as signal:
                self._refine(signal.refinement)
            except Crash as crash:
                # A loop of trials is explored for any number of rounds, which it may not have.
                is_doubtful = self._loops and not isinstance(crash.error, LimitError)
                if not is_doubtful:
                    self.world.refresh()
                    raise crash.error from crash.error.__cause__
                self._refine(self._loops.pop().draw_at_once)

    def _refine(self, refinement: Refinement) -> None:
        self.world.refresh()
        self._is_settled = False
        refinement()
        place = owner_of(refinement)
        if self.on_refinement is not None:
            self.on_refinement(place if isinstance(place, Place) else None)

    @contextlib.contextmanager
    def _running(self) -> Iterator[None]:
        before = current.path, current.caller
        current.path, current.caller = self.machine, self.machine.call_from_native_code
        self.machine.inexact.clear()
        self.counters.clear()
        self._loops: set[Place] = set()
        self._states: list[Frozen | Final] = []
        try:
            yield
        except OverBudget:
            raise self._too_large("reading") from None
        finally:
            current.path, current.caller = before

    def _wander(self, start: Frozen | Final) -> None:
        """Random walks learn what the states must keep, before much is explored in vain."""
        self.machine.wandering = random.Random(self.effort)
        walks, enough = itertools.count(), self.effort + self._wasted // 4
        try:
            while next(walks) < _WALKS or self.effort < enough:
                self._walk(start)
        finally:
            self.machine.wandering = None

    def _walk(self, state: Frozen | Final) -> None:
        seen, stale, rounds = set[Frozen](), 0, Counter[Place]()
        while isinstance(state, Frozen) and stale < _STALE_WALK and len(seen) < _LONGEST_WALK:
            stale = stale + 1 if state in seen else 0
            seen.add(state)
            self._states.append(state)
            enters = False
            if head := self.loop_at(state):
                self._loops.add(loop := head[0].loop)
                rounds[loop] += 1
                enters = rounds[loop] % (_TRIALS_WALKED + 1) != 0
            state = self.after(state, enters)[0].target

    def _explore(self, first: Transition) -> StateGraph:
        graph, began, next_look = StateGraph(), self.effort, _FIRST_LOOK
        numbers: dict[Frozen | Final, int] = {}
        # The graph's start comes before the first state, so that all that is added is on an edge.
        states = self._states = [first.target]

        def row(transitions: list[Transition]) -> Row:
            edges = []
            for chance, target, forms in transitions:
                number = numbers.setdefault(target, len(states))
                if number == len(states):
                    states.append(target)
                edges.append(Edge(chance, number, forms))
            return edges

        graph.add(row([first]), ())
        most_states = limits.limit("states")
        with Task(_JOB) as task, without_collections():
            while (number := len(graph.rows)) < len(states):
                state = states[number]
                if isinstance(state, Final):
                    graph.results[number] = state.result
                    graph.add([], ())
                    continue
                if head := self.loop_at(state):
                    (site, times, has_begun), depth = head
                    self._loops.add(site)
                    entering = row(self.after(state, enters=True))
                    graph.trials[number] = Trials(site, depth, times, has_begun, entering)
                graph.add(row(self.after(state)), state.places())
                task.update(number)
                self._wasted = max(self._wasted, self.effort - began)
                if len(states) > most_states:
                    raise self._too_large("states")
                if number >= next_look:
                    next_look *= 2
                    rewards.require_equal_trials(graph, NO_REWARDS)
        return graph

    def _parts(self, graph: StateGraph) -> list[Part]:
        rewards.require_equal_trials(graph, NO_REWARDS)
        if self.counters and graph.acyclic_outcomes() is None:
            raise LimitError("the result has a counter that may have no bound")
        if self.counters:
            raise TooCoarse(self.counters.pop())
        returned = [x for x in graph.results.values() if x is not prelude.REJECTED]
        counted = [x for x in returned if isinstance(x, Accumulated)]
        if counted and not all(
            isinstance(x, Accumulated) or results.is_number(x) for x in returned
        ):
            raise TooCoarse(next(iter(counted[0].signature))[0].keep_exact)
        is_conditioned = bool(counted) and len(returned) < len(graph.results)
        for trials in {(x.loop, x.row[0].target): x for x in graph.trials.values()}.values():
            if is_conditioned or graph.trapped(trials.row, trials.loop):
                raise TooCoarse(trials.site.draw_at_once)
        if not graph.results:
            state = self._states[graph.trapped(graph.rows[START])[-1]]
            assert isinstance(state, Frozen)
            raise InputError(f"{self.where(state)}: this loop never ends, whatever is drawn")
        parts = rewards.parts_of(graph)
        rewards.require_equal_trials(graph, parts[0])
        return parts

    def _too_large(self, limit: str) -> LimitError:
        refusal = limits.refusal(limit, _JOB)
        if self.wanted in ("state", "frozen"):
            return LimitError(f"the game may be infinite; {refusal}")
        frozen = [state for state in self._states if isinstance(state, Frozen)]
        where = self.where(frozen[-1]) if frozen else self.machine.where()
        return LimitError(f"{where}: {growing_variables(frozen, self.world, self.root)}; {refusal}")
