"""The `reward` column of an edge list. It is read only for a question about rewards."""

from __future__ import annotations

from collections.abc import Mapping

from flint import fmpq

from exactprob.errors import ExactProbError, InputError
from exactprob.formats.tables.draft import RewardCell, require_one_reading
from exactprob.formats.tables.listing import Move, Rewards
from exactprob.formulas import calculus
from exactprob.formulas.chances import Quantities, total_of
from exactprob.formulas.piecewise import Symbolic
from exactprob.formulas.reading import Quantity, read_quantity
from exactprob.model.states import State
from exactprob.numbers.exact import from_flint


def mean_rewards(
    cells: Mapping[tuple[State, Move], list[RewardCell]],
    chances: Mapping[tuple[State, Move], list[object]],
    has_semicolons: bool,
) -> Rewards:
    known = Quantities()
    means: Rewards = {}
    for key, distribution in chances.items():
        amounts = [_read(cell, known, has_semicolons) for cell in cells.get(key, ())]
        weights = (read_quantity(chance, "the chance") for chance in distribution)
        mean = total_of([calculus.times(w, x) for w, x in zip(weights, amounts, strict=True)])
        means[key] = from_flint(mean) if isinstance(mean, fmpq) else Symbolic(mean)
    return means


def _read(cell: RewardCell, known: Quantities, has_semicolons: bool) -> Quantity:
    if len(cell.given) > 1:
        raise InputError("the header has two columns for reward")
    (given,) = cell.given
    try:
        if isinstance(given, str):
            require_one_reading("the reward", given, has_semicolons)
            given = given or 0
        return known.values[known.add(given, "the reward")]
    except ExactProbError as error:
        raise type(error)(f"{cell.place}: {error}") from None
