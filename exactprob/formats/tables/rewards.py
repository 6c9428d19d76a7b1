"""The `reward` column of an edge list. It is read only when its rewards are wanted."""

from __future__ import annotations

import math
from collections.abc import Mapping
from numbers import Rational
from typing import NamedTuple

from flint import fmpq

from exactprob.errors import ExactProbError, InputError
from exactprob.formats.tables.draft import RewardCell, require_one_reading
from exactprob.formats.tables.listing import Move, Rewarded
from exactprob.formulas.chances import Quantities, flag_as_int
from exactprob.formulas.piecewise import Symbolic
from exactprob.model.states import State
from exactprob.numbers.exact import from_flint

_INFINITIES = {
    sign + word: -math.inf if sign in ("-", "−") else math.inf
    for sign in ("", "+", "-", "−")
    for word in ("inf", "infinity", "oo", "∞")
}


class Unread(NamedTuple):
    """A transition whose chance is settled."""

    chance: object
    target: State
    reward: RewardCell


def read_rewards(
    choices: Mapping[tuple[State, Move], list[Unread]], has_semicolons: bool
) -> Rewarded:
    known = Quantities()
    rewarded: Rewarded = {}
    for (state, move), transitions in choices.items():
        if transitions:
            rewarded.setdefault(state, {})[move] = [
                (chance, target, _read(cell, known, has_semicolons))
                for chance, target, cell in transitions
            ]
    return rewarded


# The pickles of an earlier release name this function, and never call it.
mean_rewards = read_rewards


def _read(cell: RewardCell, known: Quantities, has_semicolons: bool) -> object:
    if len(cell.given) > 1:
        raise InputError("the header has two columns for reward")
    (given,) = cell.given
    if not isinstance(given, Rational) and (infinity := _INFINITIES.get(str(given).lower())):
        return infinity
    try:
        if isinstance(given, str):
            require_one_reading("the reward", given, has_semicolons)
            given = given or 0
        reward = known.values[known.add(flag_as_int(given), "the reward")]
    except ExactProbError as error:
        raise type(error)(f"{cell.place}: {error}") from None
    return from_flint(reward) if isinstance(reward, fmpq) else Symbolic(reward)
