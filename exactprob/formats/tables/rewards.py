"""The `reward` column of an edge list. It is read only for a question about rewards."""

from __future__ import annotations

from collections.abc import Mapping

from flint import fmpq

from exactprob.errors import ExactProbError, InputError, brief
from exactprob.formats.tables.draft import TWO_NUMBERS, RewardCell
from exactprob.formats.tables.listing import Move, Rewards
from exactprob.formulas import calculus
from exactprob.formulas.chances import Quantities, total_of
from exactprob.formulas.piecewise import Symbolic
from exactprob.formulas.reading import Quantity, read_quantity
from exactprob.model.states import State
from exactprob.numbers.exact import from_flint
from exactprob.numbers.reading import EITHER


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
            _require_one_reading(given, has_semicolons)
            given = given or 0
        return known.values[known.add(given, "the reward")]
    except ExactProbError as error:
        raise type(error)(f"{cell.place}: {error}") from None


def _require_one_reading(text: str, has_semicolons: bool) -> None:
    if TWO_NUMBERS.fullmatch(text.lstrip("+-")):
        raise InputError(f"the reward {brief(text)} holds two numbers; keep one")
    parts = EITHER.fullmatch(text)
    if parts and (parts[1] == "," or has_semicolons):
        raise InputError(
            f"the reward {brief(text)} may have a decimal mark or a thousands mark; leave a "
            "thousands mark out, or add a fourth decimal"
        )
