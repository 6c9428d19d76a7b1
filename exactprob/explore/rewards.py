"""Rewards on transitions, and rewards that are infinite."""

from __future__ import annotations

import itertools
import math
from dataclasses import replace
from typing import cast

import numpy as np
from flint import fmpq

from exactprob.errors import InputError, brief
from exactprob.formulas import calculus
from exactprob.formulas.chances import flag_as_int, total_of
from exactprob.formulas.piecewise import Piecewise, Symbolic, plain
from exactprob.formulas.reading import Quantity
from exactprob.kernels.arrays import NONE, Flags, Ints, counting, flagged, ints, joined, where
from exactprob.model.model import Model
from exactprob.model.states import at
from exactprob.numbers.reading import comes_from
from exactprob.sparse.graph import Graph
from exactprob.sparse.matrix import Matrix
from exactprob.sparse.values import Amounts, ValueTable

_INFINITIES = {plain(math.inf): 1, plain(-math.inf): -1}
_SPELLINGS = {
    sign + word: Symbolic(plain(-math.inf if sign == "-" else math.inf))
    for sign in ("", "+", "-")
    for word in ("inf", "infinity", "oo")
}


def as_reward(given: object) -> object:
    """An infinity becomes a constant formula, which a table of values can hold."""
    if type(given) is int:
        return given
    is_infinite = isinstance(given, (float, np.floating)) and math.isinf(given)
    if is_infinite or isinstance(given, str):
        return _SPELLINGS.get(str(given).strip().lower(), given)
    if getattr(given, "is_infinite", None) is True and comes_from(given, "sympy"):
        return _SPELLINGS.get(str(given), given)
    return flag_as_int(given)


def on_transitions(stated: Matrix | None, model: Model) -> Amounts | None:
    """The rewards of a model's transitions, or None if it has none.

    `stated` has a row for each of the source's labels. Its first value stands for no reward.
    """
    if stated is None:
        return None
    numbers = stated.take(model.labels[~model.matrix.graph.is_empty]).chances
    if not numbers.any():
        return None
    # Other values, and their symbols, belong to parts of the game that other questions explored.
    used, places = np.unique(joined([0], numbers), return_inverse=True)
    return Amounts(ints(places[1:]), ValueTable(map(stated.table.entry, used.tolist())))


def infinite(rewards: Amounts, sign: int) -> Flags:
    table = rewards.table
    signs = [_INFINITIES.get(x, 0) if isinstance(x, Piecewise) else 0 for x in table.listed]
    return flagged(len(table), where(np.equal(signs, sign)) + len(table.nums))[rewards.numbers]


def require_finite(model: Model, rewards: Amounts, choices: Ints) -> Amounts:
    """The rewards belong to these choices. Their table comes back with no infinity."""
    is_finite = [not isinstance(x, Piecewise) or x not in _INFINITIES for x in rewards.table.listed]
    if all(is_finite):
        return rewards
    for sign in (1, -1):
        for choice in choices[infinite(rewards, sign)][:1].tolist():
            move = model.move(choice) if model.matrix.size > model.size else None
            raise InputError(
                f"{at(model.state(model.topology.owners[choice]))}: the reward"
                f"{'' if move is None else f' of move {brief(move)}'} must be a finite number, "
                f"not {sign * math.inf}. A move may be ruled out by -inf for a player who "
                "maximizes, and by inf for one who minimizes"
            )
    listed = (x if ok else fmpq(0) for x, ok in zip(rewards.table.listed, is_finite, strict=True))
    return rewards._replace(table=rewards.table.relisted(listed))


def with_means(matrix: Matrix, by_choice: Amounts, by_transition: Amounts) -> Amounts:
    """Each choice's own reward, plus the mean of its transitions' rewards."""
    terms = matrix.values.combined(by_transition, calculus.times)
    numbers, table = by_choice.followed_by(terms)
    own, others = numbers[: matrix.size].tolist(), numbers[matrix.size :].tolist()
    sums: dict[tuple[int, ...], int] = {}
    rows = zip(own, itertools.pairwise(matrix.graph.indptr.tolist()), strict=True)
    found = [sums.setdefault((first, *others[a:b]), len(sums)) for first, (a, b) in rows]
    totals = (total_of([cast(Quantity, table.entry(number)) for number in row]) for row in sums)
    distinct: dict[Quantity, int] = {}
    kinds = ints([distinct.setdefault(total, len(distinct)) for total in totals])
    return Amounts(kinds[found], ValueTable(distinct))


def as_states(chain: Model, by_state: Amounts, by_transition: Amounts) -> tuple[Model, Amounts]:
    """A chain with the same total, all of it on states: a reward is a stop on the way.

    Transitions with the same target and the same reward share their stop.
    """
    matrix, table = chain.matrix, by_transition.table
    entries = map(table.entry, range(len(table)))
    is_free = np.array([isinstance(x, fmpq) and not x for x in entries], np.bool_)
    earning = where(~is_free[by_transition.numbers])
    keys = matrix.graph.indices[earning].astype(np.int64) * len(table)
    stops, numbers = np.unique(keys + by_transition.numbers[earning], return_inverse=True)
    targets, rewards = map(ints, divmod(stops, len(table)))
    count, size = len(stops), chain.size + len(stops)
    indices = matrix.graph.indices.copy()
    indices[earning] = chain.size + numbers
    before = matrix._replace(graph=Graph(matrix.graph.indptr, indices, size))
    onwards = Matrix(Graph(counting(count + 1), targets, size), *Amounts.constant(fmpq(1), count))
    longer = replace(
        chain,
        moves=counting(size + 1),
        matrix=before.above(onwards),
        origins=joined(chain.origins, chain.origins[targets]),
        labels=joined(chain.labels, np.full(count, NONE)),
    )
    return longer, by_state.followed_by(Amounts(rewards, table))
