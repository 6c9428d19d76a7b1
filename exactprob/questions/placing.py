"""Where a plot of a best play puts each state."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

from exactprob.errors import InputError, brief
from exactprob.model.states import State
from exactprob.numbers.reading import read_whole
from exactprob.output.policies import Place, as_place
from exactprob.solvers.policies import Policy

Placer = Callable[[State], object]

_ADVICE = "give states=, a function from a state to a number or a pair, or to None to leave it out"


class Layout(NamedTuple):
    """A place for each node that is drawn, the names of the axes, and what the titles add."""

    places: dict[int, Place]
    labels: tuple[str, ...]
    note: str = ""


def lay_out(best: Policy, states: Placer | None, rounds_left: object) -> Layout:
    if states is not None and not callable(states):
        raise InputError(f"states cannot be {brief(states)}; {_ADVICE}")
    left = None if rounds_left is None else read_whole(rounds_left, "rounds_left")
    places = _places(best, _nodes(best, left), states)
    is_line = len(next(iter(places.values()))) == 1
    first = best.model.state(next(iter(places)))
    names = getattr(first if states is None else states(first), "_fields", ())
    labels: tuple[str, ...] = ("state",) if is_line else ("first number", "second number")
    if len(names) == len(labels):
        labels = tuple(names)
    if best.unrolled is None:
        return Layout(places, labels)
    if left is not None:
        return Layout(places, labels, f"rounds left: {left}")
    if is_line:
        timed = {k: (*place, float(best.rounds_left(k) or 0)) for k, place in places.items()}
        return Layout(timed, ("state", "rounds left"))
    # Nodes come in the order of play, so a place's first one has the most rounds left.
    firsts = {place: node for node, place in reversed(places.items())}
    return Layout({node: place for place, node in firsts.items()}, labels, "when first reached")


def _nodes(best: Policy, left: int | None) -> Sequence[int]:
    if left is None:
        return range(best.model.size)
    if best.unrolled is None:
        raise InputError("rounds_left needs a deadline; give within= to maximize or minimize")
    nodes = [node for node in range(best.model.size) if best.rounds_left(node) == left]
    if not nodes:
        raise InputError(f"play from the start never has rounds_left = {brief(left)}")
    return nodes


def _places(best: Policy, nodes: Sequence[int], states: Placer | None) -> dict[int, Place]:
    places: dict[int, Place] = {}
    owners: dict[Place, State] = {}
    for node in nodes:
        state = best.model.state(node)
        place = _place(state, states, bool(best.model.is_final[node]))
        if place is None:
            continue
        if (owner := owners.setdefault(place, state)) != state:
            raise InputError(
                f"the states {brief(owner)} and {brief(state)} would be drawn at one place; "
                "let states= give None for one of them"
            )
        places[node] = place
    if not places:
        raise InputError(f"there is no state to draw; {_ADVICE}")
    if len(set(map(len, owners))) > 1:
        raise InputError(f"a plot cannot mix numbers and pairs; {_ADVICE}")
    return places


def _place(state: State, states: Placer | None, is_final: bool) -> Place | None:
    if states is None:
        place = as_place(state)
        if place is None and not is_final:
            raise InputError(f"the state {brief(state)} is no number or pair of numbers; {_ADVICE}")
        return place
    given = states(state)
    place = as_place(given)
    if place is None and given is not None:
        raise InputError(
            f"states gave {brief(given)} for {brief(state)}, "
            "but must give a number, a pair of numbers or None"
        )
    return place
