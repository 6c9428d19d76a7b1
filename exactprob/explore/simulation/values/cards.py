"""A shuffle that is drawn only as it is looked at.

After a shuffle each position holds a face-down card of one pool. Given the cards that have been
turned, the others are in a uniform order whatever was done with their positions. So a card that is
turned is a uniform draw from what is left of the pool.
"""

from __future__ import annotations

import abc
import builtins
import math
import numbers
import operator
from collections.abc import Callable

from exactprob.explore.simulation.program.steps import Value
from exactprob.explore.simulation.values.paths import Refinement, path
from exactprob.explore.simulation.values.places import Place
from exactprob.explore.simulation.values.standins import BINARY, OPERATIONS, StandIn, define, is_a


class Unopened(abc.ABC):
    """A face that is made only when it is turned."""

    @abc.abstractmethod
    def open(self) -> Value: ...


class Pool:
    """Equal faces stand once, with their count."""

    def __init__(self, site: Place, faces: list[Value], counts: list[int]) -> None:
        self.site, self.faces, self.counts = site, faces, counts

    def take(self) -> Value:
        taken = path().among(self.counts)
        self.counts[taken] -= 1
        face = self.faces[taken]
        return face.open() if is_a(face, Unopened) else face


class Card(StandIn):
    """It turns when anything is asked of it, and then passes every question to its face."""

    __slots__ = ("_card_face", "_card_pool")

    def __init__(self, pool: Pool) -> None:
        object.__setattr__(self, "_card_pool", pool)
        object.__setattr__(self, "_card_face", self)

    def _refinement(self) -> Refinement:
        pool: Pool = self._card_pool
        return pool.site.draw_at_once

    def __getattr__(self, name: str) -> Value:
        return getattr(revealed(self), name)

    def __setattr__(self, name: str, value: Value) -> None:
        setattr(revealed(self), name, value)

    @property  # type: ignore[misc]
    def __class__(self) -> Value:
        return revealed(self).__class__


def is_face_down(value: Value) -> bool:
    return type(value) is Card and value._card_face is value


def revealed(value: Value) -> Value:
    while type(value) is Card:
        if value._card_face is value:
            object.__setattr__(value, "_card_face", value._card_pool.take())
        value = value._card_face
    return value


def _passing_on(name: str) -> Callable[..., Value] | None:
    for home, spelling in ((operator, f"__{name}__"), (builtins, name), (math, name)):
        if hasattr(home, spelling):
            function = getattr(home, spelling)
            return lambda *operands, **named: function(*map(revealed, operands), **named)
    if reflected := getattr(operator, f"__{name[1:]}__", None):
        return lambda second, first: reflected(first, revealed(second))
    return None


for _name in (*OPERATIONS, *(f"i{name}" for name in BINARY if name != "divmod")):
    if _name != "exit" and (_method := _passing_on(_name)):
        define(Card, _name, _method)


class ShuffledArray(StandIn):
    """A NumPy array of face-down cards plus a constant, while it is only looked into."""

    def __init__(self, site: Place, cards: tuple[Card, ...], shift: int = 0) -> None:
        self._site, self._cards, self._shift = site, cards, shift

    def _refinement(self) -> Refinement:
        return self._site.draw_at_once

    def __len__(self) -> int:
        return len(self._cards)

    def __add__(self, shift: Value) -> ShuffledArray:
        if type(shift) is not int:
            self._stumped_by(shift)
        return ShuffledArray(self._site, self._cards, self._shift + shift)

    def __getitem__(self, index: Value) -> Value:
        if type(index) is slice:
            return ShuffledArray(self._site, self._cards[index], self._shift)
        if type(index) is bool or not is_a(index, numbers.Integral):
            self._stumped_by(index)
        face = revealed(self._cards[index])
        return face + self._shift if self._shift else face

    __iadd__ = StandIn._unanswered
