"""Rules that are given as a function that draws the next state."""

from __future__ import annotations

import functools
from collections.abc import Hashable, Iterable, Mapping
from typing import TypeVar

from exactprob.errors import InputError, brief
from exactprob.explore.rules import Rules
from exactprob.explore.simulation.simulation import Simulation, Stepper
from exactprob.explore.source import Function
from exactprob.model.states import State
from exactprob.questions.game import Game, from_source, read_start, require_function
from exactprob.solvers.modes import Exactly
from exactprob.solvers.simulations import as_given, outcomes

G = TypeVar("G", bound=Game)
_Pairs = list[tuple[object, State]]


def from_draws(
    kind: type[G], start: object, name: str, draw: Function, moves: Function | None
) -> G:
    require_function(name, draw)
    make = functools.partial(_rules, Simulation(draw, (), {}), moves)
    return from_source(kind, make, read_start(start), Exactly())


def _rules(simulation: Simulation, moves: Function | None) -> Rules:
    stepper = Stepper(simulation, outcomes)

    def pairs(*arguments: object) -> _Pairs:
        return [(as_given(chance), state) for chance, state in stepper(*arguments)]

    def step(state: State) -> _Pairs:
        found = pairs(state)
        is_over = [after is None for _, after in found]
        if any(is_over) and not all(is_over):
            raise InputError(
                "step returns None after some draws and a state after others; return a final "
                "state instead, and None when it is called with that"
            )
        return [] if all(is_over) else found

    def choices(state: State) -> dict[Hashable, _Pairs]:
        assert moves is not None
        listed = () if state is None else moves(state)
        if isinstance(listed, (str, Mapping)) or not isinstance(listed, Iterable | None):
            raise InputError(f"moves must return a list of moves, not {brief(listed)}")
        return {move: pairs(state, move) for move in (() if listed is None else listed)}

    return Rules(step, False) if moves is None else Rules(choices, True)
