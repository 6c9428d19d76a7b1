"""Which of a state's whole numbers and floats are hidden, and what is still known of them."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

from exactprob.explore.simulation.program.steps import Value
from exactprob.explore.simulation.values.paths import need
from exactprob.explore.simulation.values.places import Level, Place
from exactprob.explore.simulation.values.standins import INTEGERS
from exactprob.explore.simulation.values.tallies import Form, Hidden, Tally, form_of, kind_of


class Number(NamedTuple):
    """`offset`, plus a hidden number if there is one."""

    hidden: Hidden | None
    offset: Value
    kind: type


Slots: TypeAlias = tuple[Number, ...]


def hidden_numbers(found: Sequence[tuple[Place, Value]]) -> tuple[Slots, tuple[Form, ...]]:
    """For numbers at places that keep a summary: what they thaw to, and the hidden ones' forms."""
    groups: dict[Place | int, list[int]] = {}
    for index, (place, _) in enumerate(found):
        key = _first_twin(found, index) if place.leader is None else place.group()
        groups.setdefault(key, []).append(index)
    numbers: dict[int, Number] = {}
    forms: list[Form] = []
    for members in groups.values():
        values = [found[index][1] for index in members]
        hidden, offsets = _hide(found[members[0]][0].group(), values, len(forms))
        for index, value, offset in zip(members, values, offsets, strict=True):
            numbers[index] = Number(hidden, offset, _kind(value, hidden))
        if hidden is not None:
            forms.append(form_of(values[0]))
    return tuple(numbers[index] for index in range(len(found))), tuple(forms)


def _first_twin(found: Sequence[tuple[Place, Value]], index: int) -> int:
    """The first number that is a copy of this one, and of which nothing else is kept."""
    place, value = found[index]
    for earlier, (other, number) in enumerate(found[:index] if place.twins else ()):
        is_bare = all(not (x.window or x.leader) and x.modulus == 1 for x in (place, other))
        is_whole = kind_of(value) is kind_of(number) is int
        if other in place.twins and is_bare and is_whole and form_of(value) == form_of(number):
            return _first_twin(found, earlier)
    return index


def _kind(value: Value, hidden: Hidden | None) -> type:
    """A total that starts at 0 and gains floats counts as a float all along, which tells less."""
    kind = kind_of(value)
    if hidden is None or hidden.place.window or hidden.place.leader or hidden.modulus > 1:
        return kind
    hidden.place.kinds.add(kind)
    return kind if len(hidden.place.kinds) == 1 else float


def _hide(place: Place, values: list[Value], slot: int) -> tuple[Hidden | None, list[Value]]:
    """A group is hidden as one number and the differences from it, once all are past the window."""
    first, *others = values
    tallies = [value for value in values if type(value) is Tally]
    if place.level is Level.EXACT:
        return _kept(values, tallies)
    if place.window is None and place.modulus == 1 and not others:
        return Hidden(slot, place), [0]
    offsets = [0, *(value - first for value in others if kind_of(value) in INTEGERS)]
    is_related = len(offsets) == len(values) and all(type(x) in INTEGERS for x in offsets)
    if not is_related or kind_of(first) not in INTEGERS:
        return _kept(values, tallies)
    low, high = -math.inf, math.inf
    if place.window is not None:
        least, most = place.window[1] + 1 - min(offsets), place.window[0] - 1 - max(offsets)
        if (tallies and _is_below(first, most)) or (not tallies and first <= most):
            high = most
        elif first >= least:
            low = least
        else:
            return _kept(values, tallies)
    residue = first % place.modulus
    return Hidden(slot, place, low, high, place.modulus, int(residue)), offsets


def _is_below(number: Tally, most: int) -> bool:
    return number._bounds()[1] <= most


def _kept(values: list[Value], tallies: list[Tally]) -> tuple[None, list[Value]]:
    if tallies:
        need(tallies[0]._refinement())
    return None, values
