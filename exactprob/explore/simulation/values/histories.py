"""A growing list or text, of which the state keeps only what the program asks about.

That may be its length, its last items, its sum or extremes, how often an item occurs, or its
members without their order. Each of these follows from its old value and the item that is added.
"""

from __future__ import annotations

import functools
import sys
from collections import Counter
from collections.abc import Callable, Hashable, Iterable
from fractions import Fraction

import numpy as np

from exactprob.explore.simulation.program.steps import Value
from exactprob.explore.simulation.values.cards import revealed
from exactprob.explore.simulation.values.labels import Cells, Label
from exactprob.explore.simulation.values.paths import Refinement, need, path
from exactprob.explore.simulation.values.places import Members, Place
from exactprob.explore.simulation.values.standins import (
    INTEGERS,
    NUMBERS,
    Scalar,
    StandIn,
    attempt,
    is_a,
)
from exactprob.explore.simulation.values.tallies import Tally, as_float

_SORTABLE = INTEGERS | {str, np.str_, float, np.float64, Fraction}
_FOLDS: dict[str, Callable[..., Value]] = {"sum": sum, "max": max, "min": min}


def joined(texts: Iterable[str]) -> str:
    return "".join(texts)


_EMPTY: dict[Value, Value] = {sum: 0, joined: ""}


def shape_of(item: Value) -> Value:
    """None unless equal items of this shape are alike in every way, and can be sorted."""
    if type(item) in _SORTABLE:
        return type(item) if item == item else None
    if is_a(item, tuple) and all(shapes := tuple(map(shape_of, item))):
        return type(item), shapes
    return None


def is_sorted(items: list[Value]) -> bool:
    shapes = set(map(shape_of, items))
    is_alike = len(shapes) == 1 and None not in shapes
    return is_alike and items in (sorted(items), sorted(items, reverse=True))


class Ending(StandIn):
    """What lists and texts share. `_tail` is shorter than the place keeps only if it is all."""

    __slots__ = ("_counts", "_length", "_place", "_tail")

    def __init__(self, place: Place, tail: Value) -> None:
        self._place, self._tail = place, tail
        self._length: Value = 0
        self._counts: dict[Hashable, Value] = dict.fromkeys(place.counted, 0)

    def _refinement(self) -> Refinement:
        return self._place.keep_order

    def _last(self, count: int) -> Value:
        if count > self._place.tail:
            need(functools.partial(self._place.keep_tail, count))
        return self._tail

    def __len__(self) -> int:
        return int(self._length)

    def __bool__(self) -> bool:
        return bool(self._tail) if self._place.tail else bool(self._length > 0)

    def __getitem__(self, index: Value) -> Value:
        first = index.start if type(index) is slice else index
        last = index.stop if type(index) is slice and index.step is None else None
        is_from_end = type(index) is not slice or (index.step is None and (last or -1) < 0)
        if type(first) is not int or first >= 0 or not is_from_end or last == 0:
            self._stumped_by(first, last)
        return self._last(-first)[index]

    def _count(self, item: Value) -> Value:
        if shape_of(item) is None:
            self._stumped_by(item)
        if item not in self._counts:
            need(functools.partial(self._place.keep_count, item))
        return self._counts[item]


class Text(Ending, Scalar):
    __slots__ = ("_found",)

    def __init__(self, place: Place) -> None:
        super().__init__(place, "")
        self._found = frozenset[str]()

    def __add__(self, more: Value) -> Value:
        more = revealed(more)
        if not is_a(more, str):
            return (more if is_a(more, Scalar) else self)._derived(more)
        text, place, joined = Text(self._place), self._place, self._tail + more
        text._length = self._length + len(more)
        text._tail = joined[-place.tail :] if place.tail else ""
        text._counts = {x: n + more.count(x) for x, n in self._counts.items()}
        text._found = self._found | {pattern for pattern in place.patterns if pattern in joined}
        return text

    def __contains__(self, pattern: Value) -> bool:
        if type(pattern) is not str or not pattern:
            self._stumped_by(pattern)
        if pattern not in self._place.patterns:
            need(functools.partial(self._place.keep_pattern, pattern))
        return pattern in self._found

    def endswith(self, ending: Value, *ends: Value) -> bool:
        if ends:
            self._unanswered()
        longest = max(map(len, ending), default=0) if type(ending) is tuple else len(ending)
        return bool(self._last(longest).endswith(ending))

    def count(self, letter: Value, *ends: Value) -> Value:
        if ends or type(letter) is not str or len(letter) != 1:
            self._unanswered()
        return self._count(letter)


class History(Ending):
    """A list; or a NumPy array that was made from one, which only answers questions."""

    __slots__ = ("_becomes", "_cells", "_folds", "_kind", "_members", "_role")

    def __init__(self, place: Place) -> None:
        super().__init__(place, [])
        self._kind: type = list
        self._folds: dict[Value, Value] = {x: _EMPTY[x] for x in place.folds if x in _EMPTY}
        self._members: dict[Value, int] = {}
        # By the role "members" they say how often each label is an item. By "items" they are the
        # list's own positions, which labels index.
        self._cells: Cells | None = None
        self._role = ""
        # The real list that takes this one's part from the next state on.
        self._becomes: Value = None

    @property
    def _is_whole(self) -> bool:
        """Whether its members tell its length."""
        return self._place.members is Members.MULTISET

    def _require(self, members: Members) -> None:
        if self._place.members < members:
            need(functools.partial(self._place.keep_members, members))

    def __bool__(self) -> bool:
        return self._unanswered() if self._kind is np.ndarray else super().__bool__()

    def _require_list(self) -> None:
        if self._kind is not list:
            self._unanswered()

    def append(self, item: Value) -> None:
        self._require_list()
        place = self._place
        if place.folds or place.counted or place.members:
            item = revealed(item)
        self._length += 1
        self._tail = [*self._tail, item][-place.tail :] if place.tail else []
        for fold in place.folds:
            self._fold_in(fold, item)
        if (place.counted or place.members) and shape_of(item) is None and type(item) is not Label:
            self._stumped_by(item)
        for counted in place.counted:
            self._counts[counted] += int(item == counted)
        if place.members:
            self._add_member(item)

    def _fold_in(self, fold: Callable[..., object], item: Value) -> None:
        is_fit = is_a(item, str) if fold is joined else type(item) in NUMBERS
        if not is_fit and not is_a(item, Scalar):
            self._unanswered()
        if fold in _EMPTY:
            self._folds[fold] += item
        else:
            self._folds[fold] = attempt(fold, self._folds.get(fold, item), item)

    def _add_member(self, item: Value) -> None:
        most = 1 if self._place.members == Members.DISTINCT else sys.maxsize
        if type(item) is Label:
            cells = self._cells_as("members", item)
            draw = cells.find(item)
            cells.named[draw] = min(cells.named[draw] + 1, most)
            return
        if self._role == "members":
            assert self._cells is not None
            need(self._place.child(Cells).draw_at_once)
        if shape_of(next(iter(self._members), item)) != shape_of(item) or self._role:
            self._unanswered()
        self._members[item] = min(self._members.get(item, 0) + 1, most)

    def _cells_as(self, role: str, label: Label) -> Cells:
        domain = label._domain
        if not self._place.child(Cells).is_lazy or self._role not in ("", role):
            label._unanswered()
        if self._cells is None and role == "members":
            if self._members:
                label._unanswered()
            self._cells = Cells(domain, Counter({0: len(domain)}))
        elif self._cells is None:
            self._cells = self._positions(label)
        self._role = role
        return self._cells

    def _positions(self, label: Label) -> Cells:
        """The label must reach all the positions, unless they all hold the same."""
        domain, members, place = label._domain, Counter(self._members), self._place
        is_inside = isinstance(domain, range) and min(domain) >= 0 and max(domain) < members.total()
        if not is_inside or place.tail or (len(domain) < members.total() and len(members) > 1):
            label._unanswered()
        reached = Counter(dict.fromkeys(members, len(domain))) if len(members) == 1 else +members
        self._members = members - reached
        return Cells(domain, reached)

    def extend(self, items: Iterable[Value]) -> None:
        for item in list(items):
            self.append(item)

    def __iadd__(self, items: Iterable[Value]) -> History:
        self.extend(items)
        return self

    def __getitem__(self, index: Value) -> Value:
        if type(index) is not Label:
            self._require_list()
            return super().__getitem__(index)
        self._require(Members.MULTISET)
        cells = self._cells_as("items", index)
        return cells.named[cells.find(index)]

    def __setitem__(self, index: Value, item: Value) -> None:
        if type(index) is not Label:
            self._stumped_by(index)
        old = self[index]
        if shape_of(item) is None or (item == old and shape_of(item) != shape_of(old)):
            self._stumped_by(item)
        assert self._cells is not None
        if any(x == item and shape_of(x) != shape_of(item) for x in self._cells.contents()):
            self._unanswered()
        self._cells.named[self._cells.find(index)] = item

    def _items(self, members: Members = Members.MULTISET) -> list[Value]:
        """In ascending order."""
        self._require(members)
        if self._role == "members":
            need(self._place.child(Cells).draw_at_once)
        counts = self._cells.contents() + Counter(self._members) if self._cells else self._members
        return sorted([item for item, count in counts.items() for _ in range(count)])

    def __contains__(self, item: Value) -> bool:
        self._require(Members.DISTINCT)
        if type(item) is Label:
            cells = self._cells_as("members", item)
            return bool(cells.named[cells.find(item)])
        if is_a(item, Scalar):
            item._unanswered()
        return item in self._items(Members.DISTINCT)

    def count(self, item: Value) -> Value:
        self._require_list()
        if type(item) is Label or self._place.members == Members.MULTISET:
            self._require(Members.MULTISET)
            if type(item) is not Label:
                return self._items().count(item)
            cells = self._cells_as("members", item)
            return cells.named[cells.find(item)]
        return self._count(revealed(item))

    def remove(self, item: Value) -> None:
        self._require_list()
        items = self._items()
        if self._place.tail or self._role:
            self._unanswered()
        items.remove(item)
        History.__init__(self, self._place)
        self.extend(items)

    def sort(self, *, key: Value = None, reverse: Value = False) -> None:
        items = self._items()
        if key is not None or self._role or not path().stop_soon():
            self._unanswered()
        self._becomes = sorted(items, reverse=reverse) if self._kind is list else np.array(items)

    def _folded(self, fold: Callable[..., Value]) -> Value:
        """A sum of floats depends on their order, which only a tally may overlook."""
        enough = Members.MULTISET if fold is sum else Members.DISTINCT
        if fold is joined and (self._role or self._place.members is Members.MULTISET):
            self._unanswered()
        if self._place.members >= enough and fold is not joined:
            result = fold(self._items(Members.DISTINCT))
        elif fold not in self._place.folds:
            need(functools.partial(self._place.keep_fold, fold))
        else:
            result = self._folds[fold] if fold in self._folds else fold([])
        if fold is sum and type(result) in (float, np.float64):
            self._unanswered()
        return result

    def _folded_by_numpy(self, fold: Callable[..., Value]) -> Value:
        result = self._folded(fold)
        return result + np.int64(0) if type(result) in (int, Tally) else result

    def __getattr__(self, name: str) -> Value:
        if self._kind is not np.ndarray or name not in _FOLDS:
            self._unanswered()

        def method(*more: Value, **named: Value) -> Value:
            return self._unanswered() if more or named else self._folded_by_numpy(_FOLDS[name])

        return method

    def mean(self, *more: Value, **named: Value) -> Value:
        if self._kind is not np.ndarray or more or named:
            self._unanswered()
        return self._mean()

    def _mean(self) -> Value:
        return as_float(self._folded(sum)) / self._length


def summary_of(value: Value, place: Place) -> Value:
    if type(value) is str:
        return Text(place) + value
    history = History(place)
    history.extend(value)
    return history


def length_of(collection: Value) -> Value:
    return collection._length if is_a(collection, Ending) else len(collection)
