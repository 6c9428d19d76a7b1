"""The order of a set of whole numbers, which follows from how its table was filled.

A state keeps just a set's members, until the program is seen to go through one whose order may
depend on more. From then on it keeps the order and the size of the table as well.
"""

from __future__ import annotations

import sys

from exactprob.explore.simulation.program.steps import Value
from exactprob.explore.simulation.values.paths import need, path, refuse

# In the smallest table, numbers below this stand in ascending order.
_SMALLEST_TABLE = 8


def note_order_seen(value: Value) -> None:
    if type(value) is set and len(value) > 1 and all(type(x) is int for x in value):
        world = path().world
        if not world.keeps_order_of_sets and not all(0 <= x < _SMALLEST_TABLE for x in value):
            need(world.keep_order_of_sets)


def rebuilt(order: tuple[int, ...], size: int) -> set[int]:
    """A set that goes through its members in this order, if one with this table can be made."""
    fillers = set[int]()
    while sys.getsizeof(set(iter(order))) < size > sys.getsizeof(fillers):
        fillers.add(len(fillers))
    for turn in range(len(order) or 1):
        made = set(range(len(fillers)))
        for filler in fillers:
            made.discard(filler)
        # Members that were pushed past the table's end stand first, and came last.
        made.update(order[turn:] + order[:turn])
        if tuple(made) == order:
            return made
    return refuse("the game may depend on the order of a set; go through sorted() of it instead")
