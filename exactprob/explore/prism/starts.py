"""The initial states of a model."""

from __future__ import annotations

import numpy as np

from exactprob import limits
from exactprob.errors import InputError
from exactprob.explore.prism.assembling import Assembler
from exactprob.explore.prism.cone_of_influence import cone_of_influence
from exactprob.explore.prism.ranges import conjuncts, interval_where
from exactprob.explore.prism.valuations import valuation
from exactprob.formats.prism.program import Program
from exactprob.model.states import State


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
