"""A user's function with its arguments, as it was when it was handed over."""

from __future__ import annotations

import copy
import functools
import math
import types
from collections.abc import Collection, Hashable, Sequence
from fractions import Fraction
from typing import NamedTuple

from flint import fmpq

from exactprob import limits
from exactprob.errors import ExactProbError, InputError, UndefinedError, brief, note
from exactprob.explore.inspecting import names_read
from exactprob.explore.simulation import draws, prelude, results
from exactprob.explore.simulation.graphs import START, Accumulated, StateGraph
from exactprob.explore.simulation.program.steps import Value
from exactprob.explore.simulation.reading import Reading
from exactprob.explore.simulation.real_runs import (
    generator_states,
    is_another_thread_drawing,
    real_results,
    restore_generators,
)
from exactprob.explore.simulation.rewards import Part
from exactprob.explore.simulation.snapshot import Snapshot
from exactprob.explore.simulation.summaries import Outcomes, Summaries
from exactprob.explore.simulation.transitions import Wanted
from exactprob.explore.simulation.values.places import Place
from exactprob.explore.simulation.values.standins import Ignored
from exactprob.explore.simulation.world import World, parts_of
from exactprob.formulas.piecewise import Piecewise, Symbolic
from exactprob.formulas.reading import Quantity
from exactprob.kernels.arrays import flagged
from exactprob.model.model import Model
from exactprob.numbers.floats import as_meant
from exactprob.sparse.values import Amounts


class Stage(NamedTuple):
    """A `given` or a `map`. Its function is in this extension of the snapshot."""

    is_condition: bool
    extension: int


class Simulation:
    # The reductions that are switched off, by their names in `places.REDUCTIONS`.
    off: Collection[str] = ()

    def __init__(
        self, function: Value, arguments: Sequence[Value], named: dict[str, Value]
    ) -> None:
        self.function, self._names = function, list(named)
        self._given = arguments, named
        self._snapshot = Snapshot(function).extended(function, *arguments, *named.values())
        # The places of the floats that the user has been told about.
        self._noted: set[str] = set()
        self._stages: tuple[Stage, ...] = ()
        self._steps: tuple[tuple[bool, Value], ...] = ()

    def __reduce__(self) -> tuple[object, ...]:
        return _restored, (self.function, *self._given, self._steps)

    @property
    def name(self) -> str:
        return str(getattr(self.function, "__name__", "the simulation"))

    def then(self, is_condition: bool, function: Value) -> Simulation:
        staged = copy.copy(self)
        staged._stages += (Stage(is_condition, len(self._snapshot.given)),)
        staged._steps += ((is_condition, function),)
        staged._snapshot = self._snapshot.extended(_as_it_is_now(function))
        return staged

    def _arguments(self, world: World, *more: Value) -> tuple[Value, ...]:
        given, listed = world.given(0), len(self._given[0]) + 1
        stages = tuple((x.is_condition, *world.given(x.extension)) for x in self._stages)
        named = tuple(zip(self._names, given[listed:], strict=True))
        return stages, given[0], (*given[1:listed], *more), named

    def reading(self, wanted: Wanted, outcomes: Outcomes, unrolls: bool, budget: int) -> Reading:
        off = (*self.off, "trials") if unrolls else self.off
        reading = Reading(World(self._snapshot), Place("", off), wanted, budget)
        Summaries(reading, outcomes)
        return reading

    def read(self, reading: Reading, *more: Value) -> tuple[StateGraph, list[Part]]:
        world = reading.world
        found = reading.read(functools.partial(self._arguments, world, *more), world.installed)
        inexact = reading.machine.inexact | reading.machine.inexact_in_helpers
        for place in inexact.keys() - self._noted:
            self._noted.add(place)
            note(
                f"{place}: the float {inexact[place]!r} is neither a short decimal nor near a "
                "simple fraction, so its binary value is used"
            )
        return found

    def explore(
        self, wanted: Wanted, outcomes: Outcomes, unrolls: bool, budget: int
    ) -> tuple[StateGraph, list[Part]]:
        at_first = generator_states()
        for is_second_try in (False, True):
            reading = self.reading(wanted, outcomes, unrolls, budget)
            before = generator_states()
            graph, parts = self.read(reading)
            if generator_states() == before or is_another_thread_drawing():
                break
            if is_second_try:
                restore_generators(at_first)
                raise InputError(
                    f"{self.name} draws in a way that cannot be followed, as through globals() or "
                    "compiled code; call random's functions by their names"
                )
        if self.function is not prelude.follow and not self._snapshot.has_symbols:
            self._compare_with_real_runs(graph, reading.world)
        return graph, parts

    def _compare_with_real_runs(self, graph: StateGraph, read: World) -> None:
        def run(world: World) -> Value:
            return prelude.outcome(*self._arguments(world))

        try:
            found = real_results(read.anew, run)
        except RecursionError:
            return
        except Exception as error:
            raise InputError(f"a real run of {self.name} raised {brief(error)}") from error
        possible = set(graph.results.values())
        if not any(isinstance(result, Accumulated) for result in possible):
            for result in found:
                value = result if result is prelude.REJECTED else results.plain(result, exactly)
                if value not in possible:
                    raise ExactProbError(
                        f"a real run of {self.name} returned {brief(result)}, which exactprob "
                        "found impossible. If the result does not depend on the order of a set, "
                        "this is a fault of exactprob"
                    )


def exactly(number: Value) -> fmpq:
    is_exact = hasattr(number, "as_integer_ratio") and "float" not in type(number).__name__
    return (
        fmpq(*map(int, number.as_integer_ratio()))
        if is_exact
        else as_meant(float(str(number))).value
    )


def of_total(model: Model, amounts: Amounts) -> Simulation:
    """A walk through a chain that adds up its states' amounts, for `map` and `given` to follow."""
    if model.weights is not None:
        model, amounts = model.from_one_start(), amounts.followed_by(Amounts.zero(1))
    matrix, sccs = model.matrix, model.matrix.graph.sccs
    indptr, signs = matrix.graph.indptr.tolist(), amounts.signs()
    gains, loses = (flagged(model.size, sccs.labels[signs == side]) for side in (1, -1))
    table: list[tuple[Value, ...]] = []
    for state, label in enumerate(sccs.labels.tolist()):
        amount, edges = (
            _as_value(amounts.table.entry(amounts.numbers[state])),
            slice(*indptr[state : state + 2]),
        )
        if sccs.closed[label] and not model.is_final[state]:
            if gains[label] and loses[label]:
                raise UndefinedError("this total may go up and down for ever, so it has no value")
            table.append((math.inf if gains[label] else -math.inf if loses[label] else 0, (), ()))
        else:
            chances = tuple(_as_value(matrix.table.entry(x)) for x in matrix.chances[edges])
            table.append((amount, tuple(matrix.graph.indices[edges].tolist()), chances))
    return Simulation(prelude.follow, (draws.weighted, tuple(table), int(model.initial[0])), {})


def _as_value(entry: Value) -> Value:
    if isinstance(entry, Piecewise):
        return Symbolic(entry)
    return int(entry.p) if entry.q == 1 else Fraction(int(entry.p), int(entry.q))


class Stepper:
    """Reads one step of a chain or a game at a time, with what it has learnt from the others."""

    def __init__(self, simulation: Simulation, outcomes: Outcomes) -> None:
        self._simulation, self._outcomes = simulation, outcomes
        self._reading = simulation.reading("state", outcomes, False, limits.limit("reading"))
        self._reading.at_start = self._forgotten

    def __call__(self, *arguments: Value) -> list[tuple[Quantity, Hashable]]:
        graph, _ = self._simulation.read(self._reading, *arguments)
        if graph.trapped(graph.rows[START]):
            raise InputError(f"{self._simulation.name} may never return")
        return [(chance, graph.results[state]) for state, chance in self._outcomes(graph).items()]

    def _forgotten(self, root: int) -> Value:
        """What a step leaves in a global is no part of the state, so the next must not read it."""
        world = self._reading.world

        def refuse() -> None:
            raise InputError(
                f"{self._simulation.name} changes {world.roots[root].title} and depends on it; "
                "put it in the state"
            )

        parts = parts_of(world.values[root]).values()
        if not all(type(part) in (list, set, dict, tuple) for part in parts):
            refuse()
        return Ignored(refuse)


def _restored(
    function: Value, arguments: Value, named: dict[str, Value], steps: Value
) -> Simulation:
    simulation = Simulation(function, arguments, named)
    for is_condition, stage in steps:
        simulation = simulation.then(is_condition, stage)
    return simulation


def _as_it_is_now(function: Value) -> Value:
    """A twin with globals of its own, as the simulation may have had other values in them."""
    if not isinstance(function, types.FunctionType):
        return function
    names, own = names_read(function.__code__), function.__globals__
    space = {name: x for name, x in own.items() if name in names or name.startswith("__")}
    cells = [types.CellType(cell.cell_contents) for cell in function.__closure__ or ()]
    twin = types.FunctionType(function.__code__, space, None, function.__defaults__, tuple(cells))
    twin.__kwdefaults__ = function.__kwdefaults__
    return twin
