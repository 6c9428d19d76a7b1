"""How much a state keeps of each variable, attribute and item.

Every place starts by keeping nothing, and a stand-in takes its value's part. A stand-in answers
only what would be the same for every value that it stands for. Asked anything else, it has its
place keep more, and the reading starts again. So whatever a finished reading has decided, the
program decides too; and what is still left out, neither the control flow nor the result needs.
"""

from __future__ import annotations

import enum
import math
from collections.abc import Callable, Collection, Hashable

REDUCTIONS = ("slicing", "accumulators", "histories", "labels", "shuffles", "trials", "helpers")
# In a collection up to this long, each position has a place of its own.
FEW, ITEMS = 4, "items"
_CREEP, _MARGIN = 3, 6
_DEEPEST, _MOST_WIDENINGS, _LARGEST_MODULUS, _MOST_COUNTED = 6, 6, 1_000, 4


class Level(enum.IntEnum):
    """Of a number or a text."""

    NOTHING = 0
    SUMMARY = 1
    EXACT = 2


class Members(enum.IntEnum):
    """Of a collection."""

    NOTHING = 0
    DISTINCT = 1
    MULTISET = 2
    ORDERED = 3


class Place:
    def __init__(self, name: str, off: Collection[str], parent: Place | None = None) -> None:
        self.name, self.off = name, off
        self._depth: int = 0 if parent is None else parent._depth + 1
        # All the places of a reading whose windows had to grow by a little, the latest last.
        self._creeping: list[Place] = [] if parent is None else parent._creeping
        self.root: Place = self if parent is None else parent.root
        self._children: dict[Hashable, Place] = {}
        self._firsts: tuple[Place, ...] = ()
        self.level = Level.NOTHING
        if "slicing" in off:
            self.refine()
        # A constant costs no states, so nothing is left out until a second value is seen.
        self.first: object = self
        self.varies = False
        # For a whole number: the range in which it is kept, and its residue that is kept outside.
        self.seen: tuple[int, int] | None = None
        self.window: tuple[int, int] | None = None
        self.modulus, self._widenings = 1, 0
        # Whether anything was added to its hidden number. If not, it is a die more than a counter.
        self.grows = False
        # Whether it serves all the items of a long collection.
        self.is_shared = False
        self.kinds: set[type] = set()
        # Places whose numbers are compared keep their differences. This one speaks for them all.
        self.leader: Place | None = None
        # Places that hold one hidden number between them, whenever their numbers are equal.
        self.twins: set[Place] = set()
        # For a collection or a text.
        self.members = Members.ORDERED if "histories" in off else Members.NOTHING
        self.tail = 0
        self.folds: tuple[Callable[..., object], ...] = ()
        self.counted: tuple[Hashable, ...] = ()
        self.patterns: tuple[str, ...] = ()
        # For the frames of a routine: what `Frame.layout` has worked out.
        self.layouts: dict[Hashable, object] = {}
        # For a draw, or a loop of trials: whether it is put off, or summed up.
        self.is_lazy = True

    def child(self, key: Hashable, name: str = "") -> Place:
        found = self._children.get(key)
        if found is None:
            if self._depth >= _DEEPEST:
                return self
            found = self._children[key] = Place(name or self.name, self.off, self)
            found.is_shared = key == ITEMS
        return found

    def keep_whole(self, key: Hashable) -> None:
        self._children[key] = WHOLE

    def firsts(self) -> tuple[Place, ...]:
        """Those of a short collection's positions."""
        shared = self._children.get(ITEMS)
        if shared is not None and shared.level is Level.EXACT:
            return (shared,) * FEW
        if not self._firsts:
            self._firsts = tuple(map(self.child, range(FEW)))
        return self._firsts

    def refine(self) -> None:
        is_next = self.level == Level.NOTHING and "accumulators" not in self.off
        self.level = Level.SUMMARY if is_next else Level.EXACT

    def keep_exact(self) -> None:
        self.level = Level.EXACT

    def keep_order(self) -> None:
        self.members, self.level = Members.ORDERED, Level.EXACT

    def draw_at_once(self) -> None:
        self.is_lazy = False

    def keep_members(self, members: Members) -> None:
        if members <= self.members:
            self.keep_order()
        self.members = max(self.members, members)
        if members == Members.MULTISET:
            self.folds = self.counted = ()

    def keep_tail(self, length: int) -> None:
        self._count_widening()
        self.tail = max(self.tail, length)

    def keep_fold(self, fold: Callable[..., object]) -> None:
        self.folds += (fold,)

    def keep_count(self, item: Hashable) -> None:
        if len(self.counted) < _MOST_COUNTED:
            self.counted += (item,)
        else:
            self.keep_members(Members.MULTISET)

    def keep_pattern(self, pattern: str) -> None:
        self.keep_tail(len(pattern))
        self.patterns += (pattern,)

    def see(self, number: int) -> None:
        low, high = self.seen or (number, number)
        if self.seen is None or not low <= number <= high:
            self.seen = min(low, number), max(high, number)

    def widen(self, number: int) -> None:
        """Keep the numbers from those that were seen up to this one."""
        self._count_widening()
        if self.is_shared and not self.grows:
            self.keep_exact()
        if self.window is not None and 0 < number - self.window[1] <= _CREEP:
            self._creeping.append(self)
        ends = (number, *(self.window or ()), *(self.seen or ()))
        margin = 0 if self.grows else _MARGIN
        self.window = min(ends) - margin, max(ends) + margin
        # A window that creeps up follows another number, as one score does in a win by two.
        if self._creeping.count(self) >= _CREEP and self.leader is None:
            others = (place.group() for place in reversed(self._creeping) if place is not self)
            self.join(next(others, self))

    def keep_residue(self, modulus: int) -> None:
        joint = math.lcm(self.modulus, modulus)
        if joint == self.modulus or joint > _LARGEST_MODULUS:
            self.keep_exact()
        self.modulus = joint

    def join(self, other: Place) -> None:
        if self.leader is self and other is self:
            self.keep_exact()
        self.leader = other.leader = self
        self._widenings = 0
        for number in other.seen or ():
            self.see(number)
        if ends := (*(self.window or ()), *(other.window or ())):
            self.window = min(ends), max(ends)

    def pair(self, other: Place) -> None:
        if other in self.twins:
            self.keep_exact()
        self.twins.add(other)
        other.twins.add(self)

    def group(self) -> Place:
        place = self
        while place.leader is not None and place.leader is not place:
            place = place.leader
        return place

    def _count_widening(self) -> None:
        """A number that is compared with ever new ones is better kept whole."""
        self._widenings += 1
        if self._widenings > _MOST_WIDENINGS:
            self.keep_order()


class _Whole(Place):
    """It keeps all of a value, and of its parts."""

    def child(self, key: Hashable, name: str = "") -> Place:
        return self


WHOLE = _Whole("", REDUCTIONS)
