"""A tabular gymnasium environment, whose P[state][action] lists (chance, next, reward, is over)."""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterable, Mapping
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from exactprob.errors import InputError, brief
from exactprob.model.states import State, at
from exactprob.numbers.exact import from_flint
from exactprob.numbers.floats import as_meant

Table = dict[State, dict[Hashable, list[tuple[object, State, object]]]]

# Rounded chances may miss 1 by this much, as single floats do.
_ROUNDING = Fraction(1, 10**6)


class _Outcome(NamedTuple):
    chance: Fraction
    state: State
    reward: object
    is_over: bool


def read_start(env: object) -> int | dict[int, Fraction]:
    given = getattr(_tabular(env), "initial_state_distrib", None)
    if given is None:
        raise InputError("the environment has no initial_state_distrib; give start=")
    chances = {state: x for state, x in enumerate(_chances(given)) if x}
    return next(iter(chances)) if len(chances) == 1 else chances


def read_table(env: object, starts: Iterable[State]) -> Table:
    """The moves of every state. One that play can enter only by ending there has none.

    If play may both end in a state and go on from it, ending there is the state (state, "end").
    """
    listed = {_plain(state): _moves(state, moves) for state, moves in _items(_tabular(env).P)}
    pending = list(starts)
    live = set(pending)
    for state in pending:
        if state not in listed:
            raise InputError(f"the environment's P has no state {brief(state)}")
        ahead = (x for outcomes in listed[state].values() for x in outcomes)
        new = {x.state for x in ahead if x.chance and not x.is_over} - live
        live |= new
        pending += new
    table: Table = {state: {} for state in listed}

    def transition(outcome: _Outcome) -> tuple[object, State, object]:
        state = (
            (outcome.state, "end") if outcome.is_over and outcome.state in live else outcome.state
        )
        table.setdefault(state, {})
        return outcome.chance, state, outcome.reward

    for state in pending:
        table[state] = {move: list(map(transition, xs)) for move, xs in listed[state].items()}
    return table


def _tabular(env: object) -> Any:
    inner = getattr(env, "unwrapped", env)
    if not isinstance(getattr(inner, "P", None), (Mapping, list, tuple)):
        raise InputError(
            f"{brief(inner)} has no table P of its transitions; give a tabular environment, "
            'such as gymnasium.make("FrozenLake-v1")'
        )
    if getattr(inner, "fickle_passenger", False):
        raise InputError("the environment's P leaves out what a fickle passenger does")
    return inner


def _items(table: Any) -> Iterable[tuple[Any, Any]]:
    return table.items() if isinstance(table, Mapping) else enumerate(table)


def _moves(state: State, moves: object) -> dict[Hashable, list[_Outcome]]:
    found = {}
    try:
        for move, given in _items(moves):
            outcomes = zip(_chances(chance for chance, *_ in given), given, strict=True)
            found[_plain(move)] = [
                _Outcome(chance, _plain(after), _number(reward), bool(is_over))
                for chance, (_, after, reward, is_over) in outcomes
            ]
    except (TypeError, ValueError, OverflowError):
        raise InputError(
            f"{at(state)}: P must list (chance, next state, reward, terminated) for each action, "
            f"not {brief(moves)}"
        ) from None
    return found


def _chances(given: Iterable[object]) -> list[Fraction]:
    chances = [Fraction(_number(chance)) for chance in given]
    total = sum(chances, Fraction(0))
    return [x / total for x in chances] if 0 < abs(total - 1) < _ROUNDING else chances


def _number(given: object) -> Any:
    if isinstance(given, (float, np.floating)) and math.isfinite(given):
        return from_flint(as_meant(float(str(given))).value)
    return _plain(given)


def _plain(given: Any) -> Any:
    return given.item() if isinstance(given, np.generic) else given
