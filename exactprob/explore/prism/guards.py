"""An index of guards: for each value of a variable, a bit for each command that it allows."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from exactprob.errors import ExactProbError
from exactprob.explore.prism.assembling import Assembler
from exactprob.explore.prism.ranges import conjuncts, interval_where
from exactprob.formats.prism.evaluating import evaluate
from exactprob.formats.prism.expressions import Constant, Expression
from exactprob.formats.prism.program import Variable
from exactprob.kernels.arrays import NONE, Flags, LongGrid, Longs

BITS = 62
# A variable with more values than 2 to this power shares each row among several.
_ROW_BITS = 10
_MOST_VALUES_TRIED = 32


class Guards(NamedTuple):
    """Variable columns[i] has its rows from firsts[i] on. `rests` is the code still to be run."""

    every: Longs
    columns: Longs
    shifts: Longs
    firsts: Longs
    rows: Longs
    rests: Longs


def index(guards: Sequence[Expression], assembler: Assembler) -> Guards:
    every = np.zeros(len(guards) // BITS + 1, np.int64)
    tables: dict[int, LongGrid] = {}
    rests = []
    for number, guard in enumerate(guards):
        word, bit = number // BITS, 1 << number % BITS
        every[word] |= bit
        rest = []
        for condition in conjuncts(guard):
            if isinstance(condition, Constant) and condition.value:
                continue
            is_decided = False
            if len(condition.variables) == 1:
                (position,) = condition.variables
                variable = assembler.variables[position]
                if (allowed := _allowed_rows(condition, position, variable)) is not None:
                    if position not in tables:
                        tables[position] = np.full((len(allowed), len(every)), -1, np.int64)
                    tables[position][~allowed, word] &= ~bit
                    is_decided = not _shift(variable)
            if not is_decided:
                rest.append(condition)
        rests.append(assembler.assemble(*rest) if rest else NONE)
    return Guards(
        every,
        np.array([assembler.columns[position] for position in tables], np.int64),
        np.array([_shift(assembler.variables[position]) for position in tables], np.int64),
        np.cumsum([0, *(table.size for table in tables.values())], dtype=np.int64),
        np.concatenate([every[:0], *(table.reshape(-1) for table in tables.values())]),
        np.array(rests, np.int64),
    )


def _shift(variable: Variable) -> int:
    return max((variable.high - variable.low).bit_length() - _ROW_BITS, 0)


def _allowed_rows(condition: Expression, position: int, variable: Variable) -> Flags | None:
    low, shift = variable.low, _shift(variable)
    allowed = np.zeros((variable.high - low >> shift) + 1, np.bool_)
    if interval := interval_where(condition, variable):
        if interval[0] <= interval[1]:
            allowed[interval[0] - low >> shift : (interval[1] - low >> shift) + 1] = True
        return allowed
    if len(allowed) > _MOST_VALUES_TRIED:
        return None
    try:
        allowed[:] = [evaluate(condition, {position: low + i}) for i in range(len(allowed))]
    except ExactProbError:  # It is an error only if a state gets that far.
        return None
    return allowed
