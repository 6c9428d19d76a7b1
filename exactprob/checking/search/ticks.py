"""Inputs as the search sees them: whole numbers of their parameters' smallest steps."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from typing import TypeAlias

from exactprob.problems.space import Argument, Inputs, Slot, Space

Ticks: TypeAlias = int | Sequence[int]
# From a parameter's position and what it may be, the ticks wanted for it.
Chooser: TypeAlias = Callable[[int, Slot], Ticks]


def build(space: Space, choose: Chooser) -> Inputs | None:
    """Ticks are clipped to their range, and a list is repeated or cut to its length.

    None if the earlier choices leave some parameter no value.
    """
    inputs: list[Argument] = []
    for at, parameter in enumerate(space.parameters):
        slot = space.slot(inputs)
        if slot.is_empty:
            return None
        if slot.length == 0:
            inputs.append(())
            continue
        chosen = choose(at, slot)
        ticks = [chosen] if isinstance(chosen, int) else chosen or [simplest(slot)]
        values = {tick: parameter.value(slot.clip(tick)) for tick in set(ticks)}
        if slot.length is None:
            inputs.append(values[ticks[0]])
        else:
            repeated = itertools.islice(itertools.cycle(ticks), slot.length)
            inputs.append(tuple(values[tick] for tick in repeated))
    return tuple(inputs)


def fitted(space: Space, ticks: Sequence[Ticks]) -> Inputs | None:
    return build(space, lambda at, _: ticks[at])


def ticks_of(space: Space, inputs: Inputs) -> list[Ticks]:
    return [
        [int(x * p.scale) for x in value] if isinstance(value, tuple) else int(value * p.scale)
        for p, value in zip(space.parameters, inputs, strict=True)
    ]


def simplest(slot: Slot) -> int:
    return slot.clip(0)
