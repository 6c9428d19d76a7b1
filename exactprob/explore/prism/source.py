"""Explore a PRISM model, and evaluate its conditions and rewards on the states found."""

from __future__ import annotations

import collections
import functools
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from flint import fmpq

from exactprob import limits
from exactprob.errors import InputError, brief, note
from exactprob.explore.drawing import call_each
from exactprob.explore.packed import packing
from exactprob.explore.packed.keys import KeyTable
from exactprob.explore.packed.source import BATCH, EDGES, STATES, PackedSource, Rows
from exactprob.explore.prism.assembling import Assembler
from exactprob.explore.prism.commands import Stepper
from exactprob.explore.prism.cone_of_influence import cone_of_influence
from exactprob.explore.prism.ranges import conjuncts, interval_where
from exactprob.explore.prism.valuations import valuation
from exactprob.explore.prism.values import Values
from exactprob.explore.source import Function, Stops, Test, locked
from exactprob.formats.prism.evaluating import evaluate
from exactprob.formats.prism.expressions import Expression
from exactprob.formats.prism.operators import add, multiply
from exactprob.formats.prism.program import Program, RewardItem
from exactprob.formulas.chances import Quantities, flag_as_int
from exactprob.kernels import compiling
from exactprob.kernels.arrays import (
    Flags,
    Ints,
    Longs,
    flagged,
    ints,
    positions,
    where,
    zeros,
)
from exactprob.model.model import Model
from exactprob.model.states import State
from exactprob.sparse.values import Amounts, ValueTable

# Uncompiled, a transition of such a model takes about as long as this many of a solver's.
_EFFORT = 8


@dataclass(frozen=True)
class Holds:
    """A condition as a test. A source runs it compiled; a call needs every variable."""

    expression: Expression

    def __call__(self, state: Sequence[int]) -> bool:
        return bool(evaluate(self.expression, state))


class PrismSource(PackedSource):
    def __init__(self, program: Program, wanted: frozenset[int] | None) -> None:
        self._program = program
        self._assembler = Assembler(program.variables, cone_of_influence(program, wanted))
        self._stepper = Stepper(program, self._assembler)
        self._deadlock = len(self._stepper.commands)
        self._deadlocks: list[Ints] = []
        self._edges = 0
        self.symbols = program.symbols
        super().__init__(self._assembler.packing, has_moves=True)

    @locked
    def states(self, numbers: Ints) -> list[State]:
        return list(self._assembler.states(self.table.keys(numbers)))

    @functools.cached_property
    def _command_names(self) -> dict[int, str]:
        """By the command's identity, since a renamed module shares its lines with another."""
        counts, names = collections.Counter[str](), {}
        for command in self._program.commands:
            counts[command.module] += 1
            names[id(command)] = f"{command.module}.{counts[command.module]}"
        return names

    def move(self, number: int) -> Hashable:
        commands = [self._stepper.commands[i] for i in self._stepper.labels[number]]
        if not commands:
            return "deadlock"
        return f"[{commands[0].action}] " + " ".join(self._command_names[id(c)] for c in commands)

    def _keys(self, states: Sequence[State]) -> Longs | None:
        length = len(self._assembler.columns)
        if not all(isinstance(state, tuple) and len(state) == length for state in states):
            return None
        try:
            columns = np.asarray(states).reshape(len(states), length).T
        except ValueError:
            return None
        if columns.size and columns.dtype.kind not in "bi":
            return None
        return packing.pack_if_fits(self.packing, columns.astype(np.int64))

    def number(self, states: Sequence[State]) -> Ints:
        keys = self._keys(states)
        if keys is None:
            raise InputError(f"{brief(states[0])} does not give each variable a value in its range")
        return self.table.number(keys)

    def expand(self, numbers: Ints, stopped: Flags) -> Rows:
        compiling.expect(_EFFORT * (self._edges + len(numbers)))
        rows = self._stepper.step(self.table.keys(numbers), stopped)
        last_labels = rows.labels[rows.choice_ends[: rows.counts[STATES]] - 1]
        if len(stuck := numbers[: len(last_labels)][last_labels == self._deadlock]):
            if not self._deadlocks:
                note(f"a deadlock gets a self-loop; the first is {self.state(stuck[0])}")
            self._deadlocks.append(stuck)
        self._edges += int(rows.counts[EDGES])
        return rows

    def scout(self, first: int, stops: Stops) -> None:
        conditions = [t.given.expression for t in stops.tests if isinstance(t.given, Holds)]
        if len(conditions) == len(stops.tests):
            self._stepper.scout(self.table, first, conditions)

    def chance_table(self) -> ValueTable:
        return ValueTable(self._stepper.chances.listed)

    @locked
    def deadlocks(self, numbers: Ints) -> Flags:
        return flagged(len(self), np.concatenate([ints([]), *self._deadlocks]))[numbers]

    @locked
    def test(self, test: Test, numbers: Ints) -> Flags:
        given = test.given
        if isinstance(given, Holds):
            return self._holds(given.expression, numbers)
        if isinstance(given, frozenset):
            members = [number for number in map(self.find, given) if number is not None]
            return flagged(len(self), ints(members))[numbers]

        def verdict(found: object) -> bool:
            if found is None:
                raise InputError(f"{test.name} returned None")
            return bool(found)

        calls = functools.partial(self._arguments, numbers, None)
        return np.array(call_each(given, test.name, calls, verdict), np.bool_)

    @locked
    def amounts(self, function: Function, name: str, numbers: Ints, moves: Ints | None) -> Amounts:
        quantities = Quantities()

        def amount(given: object) -> int:
            return quantities.add(flag_as_int(given), f"the {name}")

        found = call_each(function, name, lambda: self._arguments(numbers, moves), amount)
        return Amounts(ints(found), ValueTable(quantities.values))

    def _arguments(self, numbers: Ints, moves: Ints | None) -> Iterator[tuple[object, ...]]:
        for first in range(0, len(numbers), BATCH):
            for i, state in enumerate(self.states(numbers[first : first + BATCH]), first):
                yield (state,) if moves is None else (state, self.move(moves[i]))

    def _holds(self, condition: Expression, numbers: Ints) -> Flags:
        return self._assembler.values(condition, self.table.keys(numbers)).astype(np.bool_)

    def _numbered(self, expression: Expression, numbers: Ints, values: Values) -> Ints:
        """It is evaluated once for each combination of the variables that it reads."""
        mask = np.array(self._assembler.mask_of(expression.variables), np.int64)
        distinct, found = KeyTable(self.table.width), zeros(len(numbers))
        results: list[int] = []
        for first in range(0, len(numbers) if expression.variables else 1, BATCH):
            keys = self.table.keys(numbers[first : first + BATCH])
            own = found[first : first + BATCH] = distinct.number((keys & mask).reshape(-1))
            new = where(own >= len(results))
            witnesses = keys[new[np.unique(own[new], return_index=True)[1]]]
            results += self._assembler.at_each(
                witnesses, lambda state, _: values.number(evaluate(expression, state))
            )
        return ints(results)[found]

    def _earned(self, items: Sequence[RewardItem], numbers: Ints, values: Values) -> Ints:
        total = zeros(len(numbers))
        for item in items:
            rows = where(self._holds(item.guard, numbers))
            amounts = self._numbered(item.value, numbers[rows], values)
            total[rows] = values.combined(add, total[rows], amounts)
        return total

    @locked
    def rewards(self, items: Sequence[RewardItem], model: Model) -> Amounts:
        """What each choice earns. A dtmc earns the mean over its choices."""
        values, by_action = Values(first=0), collections.defaultdict(list)
        for item in items:
            by_action[item.action].append(item)
        live, lengths = where(~model.is_final), np.diff(model.moves)
        per_state = zeros(model.size)
        per_state[live] = self._earned(by_action.pop(None, []), model.origins[live], values)
        total, origins = np.repeat(per_state, lengths), np.repeat(model.origins, lengths)
        for action, own in by_action.items():
            # A final state's label is NONE, which picks the last share.
            shares = ints([*(values.number(share) for share in self._shares(action)), 0])
            rows = where((shares != 0)[model.labels])
            earned = self._earned(own, origins[rows], values)
            if not self._program.has_choices:
                earned = values.combined(multiply, earned, shares[model.labels[rows]])
            total[rows] = values.combined(add, total[rows], earned)
        used = where(flagged(len(values.listed), total))
        renumbered = positions(used, len(values.listed))
        return Amounts(renumbered[total], ValueTable(values.listed[i] for i in used))

    def _shares(self, action: str | None) -> list[fmpq]:
        """For each label, how much of it has this action."""
        has_it = [command.action == action for command in self._stepper.commands]
        return [
            fmpq(sum(has_it[i] for i in label), len(label) or 1) for label in self._stepper.labels
        ]


def initial_states(program: Program, wanted: frozenset[int] | None) -> list[State]:
    """Variables get their values one by one, and each condition is tried as soon as it can be."""
    kept = cone_of_influence(program, wanted)
    if program.initial is None:
        variables = [program.variables[position] for position in kept]
        starts = (bool(v.start) if v.is_boolean else v.start for v in variables)
        return [valuation(tuple(v.name for v in variables), starts)]
    assembler, waiting = Assembler(program.variables, kept), list(conjuncts(program.initial))
    keys = np.zeros((1, assembler.width), np.int64)
    for column, position in enumerate(kept):
        variable = program.variables[position]
        low, high = variable.low, variable.high
        for condition in waiting:
            if condition.variables == {position} and (span := interval_where(condition, variable)):
                low, high = max(low, span[0]), min(high, span[1])
        count = max(high - low + 1, 0)
        limits.require_states(max(len(keys), 1) * count, "the search for the initial states")
        fields = np.arange(count, dtype=np.int64) + (low - variable.low if count else 0)
        fields = np.tile(fields << assembler.packing.shifts[column], len(keys))
        keys = np.repeat(keys, count, axis=0)
        keys[:, assembler.packing.words[column]] |= fields
        # A condition may rely on those before it, as in x>0 & 1/x<1.
        while waiting and max(waiting[0].variables, default=0) <= position:
            keys = keys[assembler.values(waiting.pop(0), keys) != 0]
        for condition in waiting:
            if max(condition.variables, default=0) == position and assembler.is_safe(condition):
                keys = keys[assembler.values(condition, keys) != 0]
    for condition in waiting:
        keys = keys[assembler.values(condition, keys) != 0]
    if not len(keys):
        raise InputError(f"{program.initial.place}: no state satisfies init ... endinit")
    return list(assembler.states(keys))
