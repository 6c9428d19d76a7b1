"""The part of a game that is left when infinite rewards rule out some moves."""

from __future__ import annotations

from dataclasses import replace

from exactprob.errors import InputError
from exactprob.explore.rewards import infinite, on_transitions
from exactprob.explore.source import Function, Submodel
from exactprob.kernels.arrays import NONE, Flags, Ints, counting, flagged, owners, positions, where
from exactprob.model.model import Model
from exactprob.model.states import at
from exactprob.sparse.values import Amounts


def available(
    submodel: Submodel, reward: Function | None, maximizes: Flags, depth: int | None
) -> tuple[Submodel, Amounts]:
    """What the start reaches by the moves that are available, and the reward of each choice.

    A move is ruled out by -inf in a state whose player `maximizes`, and elsewhere by inf.
    """
    model, own = submodel.model, submodel.stated_rewards(reward, takes_move=True)
    earned = on_transitions(submodel.earned, model)
    ruled_out = flagged(model.matrix.size)
    for sign, movers in ((-1, maximizes), (1, ~maximizes)):
        worst = infinite(own, sign)
        if earned is not None:
            worst[owners(model.matrix.graph.indptr)[infinite(earned, sign)]] = True
        ruled_out |= worst & movers[model.topology.owners]
    if not ruled_out.any():
        return submodel, submodel.with_transition_rewards(own)
    is_stuck = ~model.topology.having(~ruled_out)
    kept = ~ruled_out | is_stuck[model.topology.owners]
    model, own = model.keeping(kept), own.take(where(kept))
    levels = model.topology.states.search(model.initial, is_stuck, depth).levels
    members = where(levels != NONE)
    ended = levels[members] == (NONE if depth is None else min(depth, model.size))
    for state in members[is_stuck[members] & ~ended][:1].tolist():
        raise InputError(
            f"{at(model.state(state))}: an infinite reward rules out every move. Give no moves "
            "if the game is over there, or rule out the moves that lead there"
        )
    part = model.among(members, ended)
    own = own.take(_same_choices(model, part, members)).cleared(part.moves[where(ended)])
    arrays = {name: getattr(part, name) for name in ("moves", "matrix", "origins", "labels")}
    model = replace(model, initial=positions(members, model.size)[model.initial], **arrays)
    submodel = replace(submodel, model=model, goals=submodel.goals[members])
    return submodel, submodel.with_transition_rewards(own)


def _same_choices(whole: Model, part: Model, members: Ints) -> Ints:
    """The whole's number for each choice of a part, whose states are these members."""
    shifts = whole.moves[members] - part.moves[:-1]
    return counting(part.matrix.size) + shifts[part.topology.owners]
