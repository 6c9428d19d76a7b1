"""Sets, dicts and counts of which a state keeps only how many hold each value."""

from __future__ import annotations

from collections import Counter

import numpy as np

from exactprob.explore.simulation.program.steps import Value
from exactprob.explore.simulation.values.histories import History
from exactprob.explore.simulation.values.labels import Cells, Label
from exactprob.explore.simulation.values.paths import Refinement, path
from exactprob.explore.simulation.values.places import Members, Place
from exactprob.explore.simulation.values.standins import (
    StandIn,
    Unknown,
)


class Table(StandIn):
    """A set or a dict whose keys are labels. A cell holds () or (value,)."""

    __slots__ = ("_cells", "_kind", "_place")

    def __init__(self, place: Place, kind: type) -> None:
        self._place, self._kind = place, kind
        self._cells: Cells | None = None

    def _refinement(self) -> Refinement:
        return self._place.keep_order

    def _cell(self, key: Value, new: tuple[Value, ...] | None = None) -> tuple[Value, ...]:
        if self._kind is np.ndarray:
            self._unanswered()
        if type(key) is not Label or (new and type(new[0]) not in (int, bool, type(None))):
            self._stumped_by(key, *(new or ()))
        if self._cells is None:
            self._cells = Cells(key._domain, Counter({(): len(key._domain)}))
        draw = self._cells.find(key)
        old: tuple[Value, ...] = self._cells.named[draw]
        self._cells.named[draw] = old if new is None else new
        return old

    def _as(self, kind: type) -> Table:
        return self if self._kind is kind else self._unanswered()

    def __contains__(self, key: Value) -> bool:
        return bool(self._cell(key))

    @property
    def size(self) -> int:
        return len(self._as(np.ndarray))

    def __len__(self) -> int:
        return len(self._cells.domain) - self._cells.contents()[()] if self._cells else 0

    def __bool__(self) -> bool:
        return self._unanswered() if self._kind is np.ndarray else len(self) > 0

    def __eq__(self, other: Value) -> bool:
        """Only the set of all the labels is the same set under every renaming."""
        if self._kind is not set or type(other) is not set or not other:
            self._unanswered()
        if self._cells is not None and other != set(self._cells.domain):
            self._unanswered()
        return len(self) == len(other)

    def __ne__(self, other: Value) -> bool:
        return not self == other

    __hash__ = StandIn._unanswered

    def add(self, key: Value) -> None:
        self._as(set)._cell(key, (True,))

    def discard(self, key: Value) -> None:
        self._as(set)._cell(key, ())

    def __setitem__(self, key: Value, value: Value) -> None:
        self._as(dict)._cell(key, (value,))

    def __getitem__(self, key: Value) -> Value:
        return (self._as(dict)._cell(key) or self._unanswered())[0]

    def get(self, key: Value, default: Value = None) -> Value:
        return (self._as(dict)._cell(key) or (default,))[0]


class Counts(StandIn):
    """A Counter of a history. The order of its keys, which breaks ties, is not known."""

    __slots__ = ("_history", "_members", "_place")

    def __init__(self, history: History, members: Members = Members.MULTISET) -> None:
        self._history, self._members, self._place = history, members, history._place

    @property
    def _pairs(self) -> list[tuple[Value, int]]:
        """The keys of labels are None."""
        history, cells = self._history, self._history._cells
        history._require(self._members)
        if history._role == "members" and cells is not None:
            return [(None, n) for n in sorted(cells.contents().elements()) if n]
        return list(Counter(history._items(self._members)).items())

    def _refinement(self) -> Refinement:
        return self._place.keep_order

    def __len__(self) -> int:
        return len(self._pairs)

    def __getitem__(self, key: Value) -> Value:
        return self._history.count(key)

    def get(self, key: Value, default: Value = None) -> Value:
        return self[key] if (type(default) is int and not default) or key in self else default

    def __contains__(self, key: Value) -> bool:
        return key in self._history

    def total(self) -> Value:
        return self._history._length

    def values(self) -> History:
        place = self._place.child(Counts)
        if place.members is Members.ORDERED or place.tail:
            self._unanswered()
        history = History(place)
        history.extend(count for _, count in self._pairs)
        history._kind = type({}.values())
        return history

    def _unique(self) -> Value:
        """As np.unique gives them; of labels, just so many."""
        if any(key is None for key, _ in self._pairs):
            table = Table(self._place, np.ndarray)
            table._cells = Cells(range(len(self)), Counter({(True,): len(self)}))
            return table
        return np.array([key for key, _ in self._pairs])

    def most_common(self, count: Value = None) -> list[tuple[Value, int]]:
        counts = sorted((n for _, n in self._pairs), reverse=True)
        keys = {n: key for key, n in self._pairs if counts.count(n) == 1 and key is not None}
        return [(keys.get(n, Unknown(self._refinement())), n) for n in counts[:count]]


def as_set(history: History) -> Value:
    history._require(Members.DISTINCT)
    if history._role != "members" and path().world.keeps_order_of_sets:
        history._unanswered()
    if history._role != "members":
        return set(history._items(Members.DISTINCT))
    assert history._cells is not None
    table = Table(history._place, set)
    present = sum(n for count, n in history._cells.contents().items() if count)
    absent = len(history._cells.domain) - present
    table._cells = Cells(history._cells.domain, Counter({(): absent, (True,): present}))
    return table
