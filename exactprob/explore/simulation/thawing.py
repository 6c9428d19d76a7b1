"""Bring a frozen state back to life. Objects are numbered in the order that they were frozen."""

from __future__ import annotations

import collections
import itertools
import types
from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from typing import NamedTuple, TypeAlias, TypeVar

import numpy as np
from flint import fmpq

from exactprob.explore.simulation.frames import UNSET, Closure, Frame, Layout
from exactprob.explore.simulation.hiding import Slots
from exactprob.explore.simulation.program.steps import Routine, Value, Variables
from exactprob.explore.simulation.values.cards import Card, Pool, Unopened
from exactprob.explore.simulation.values.histories import History, Text
from exactprob.explore.simulation.values.labels import Cells, Draw, Label
from exactprob.explore.simulation.values.paths import Refinement
from exactprob.explore.simulation.values.places import Place
from exactprob.explore.simulation.values.sets import rebuilt
from exactprob.explore.simulation.values.standins import Ignored, Unknown
from exactprob.explore.simulation.values.tables import Table
from exactprob.explore.simulation.values.tallies import Tally
from exactprob.explore.simulation.values.uniforms import Interval, Symbol, Uniform
from exactprob.formulas.piecewise import Piecewise
from exactprob.formulas.reading import Quantity

T = TypeVar("T")
Token: TypeAlias = Value
_Counts: TypeAlias = frozenset[tuple[Value, int]]


class Frozen(NamedTuple):
    tokens: tuple[Token, ...]
    # These complete objects that the tokens have made.
    later: tuple[Token, ...]
    slots: Slots

    def places(self) -> tuple[Place, ...]:
        """Those of the hidden numbers, by slot."""
        by_slot = {x.hidden.slot: x.hidden.place for x in self.slots if x.hidden is not None}
        return tuple(by_slot[slot] for slot in range(len(by_slot)))


class Sealed(Unopened):
    """The face of a card, of which each one that is turned gets a copy."""

    def __init__(self, frozen: Frozen, constants: Mapping[int, Value]) -> None:
        self.frozen, self._constants = frozen, constants

    def open(self) -> Value:
        return Thawer(self._constants).thaw(self.frozen)[0]


class Thawer:
    def __init__(self, constants: Mapping[int, Value]) -> None:
        self._constants = constants
        self._objects: list[Value] = []

    def thaw(self, frozen: Frozen) -> Sequence[Value]:
        self._slots = frozen.slots
        values = self.items(*frozen.tokens)
        if frozen.later:
            self.items(*frozen.later)
        return values

    def value(self, token: Token) -> Value:
        return token[0](self, *token[1:]) if type(token) is tuple else token

    def items(self, *tokens: Token) -> tuple[Value, ...]:
        return tuple([x[0](self, *x[1:]) if type(x) is tuple else x for x in tokens])

    def _new(self, value: T) -> T:
        self._objects.append(value)
        return value

    def _made(self, make: Callable[[], T]) -> T:
        """For an object that can be made only after its parts."""
        number = len(self._objects)
        self._objects.append(None)
        made = self._objects[number] = make()
        return made

    def _pairs(self, tokens: Sequence[Token]) -> Iterator[tuple[Value, Value]]:
        values = self.items(*tokens)
        return zip(values[::2], values[1::2], strict=True)

    def constant(self, value: Value, _: object) -> Value:
        return value

    def singleton(self, value: Value) -> Value:
        return self._new(value)

    def outside(self, key: int) -> Value:
        return self._constants[key]

    def again(self, number: int) -> Value:
        return self._objects[number]

    def unknown(self, place: Place) -> Unknown:
        return Unknown(place.refine)

    def ignored(self, cure: Refinement) -> Ignored:
        return Ignored(cure)

    def symbol(self, function: Piecewise) -> Symbol:
        return Symbol(function)

    def slot(self, index: int) -> Value:
        hidden, offset, kind = self._slots[index]
        return offset if hidden is None else Tally({hidden: 1}, int(offset), kind)

    def members(self, tokens: frozenset[Token]) -> tuple[Value, ...]:
        return self.items(*tokens)

    def a_list(self, items: Token) -> list[Value]:
        made: list[Value] = self._new([])
        made += self.value(items)
        return made

    def a_set(self, members: Token) -> set[Value]:
        made: set[Value] = self._new(set())
        made.update(_in_order(self.value(members)))
        return made

    def ordered_set(self, order: tuple[int, ...], size: int) -> set[int]:
        return self._new(rebuilt(order, size))

    def a_frozenset(self, members: Token) -> frozenset[Value]:
        return frozenset(_in_order(self.value(members)))

    def a_slice(self, ends: Token) -> slice:
        return slice(*self.value(ends))

    def a_dict(self, kind: type, factory: Token, contents: Token, keys: Token) -> Value:
        made = self._new(kind())
        if (default := self.value(factory)) is not None:
            made.default_factory = default
        values = self.value(contents)
        dict.update(made, zip(self.value(keys), values, strict=True))
        return made

    def view_of_dict(self, mapping: Token, name: str, left: int | None) -> Value:
        def make() -> Value:
            view = getattr(self.value(mapping), name)()
            if left is None:
                return view
            collections.deque(itertools.islice(items := iter(view), len(view) - left), 0)
            return items

        return self._made(make)

    def iterator(self, items: Token) -> Value:
        return iter(self.value(items))

    def array(self, data: bytes, dtype: Value, shape: tuple[int, ...]) -> Value:
        return self._new(np.frombuffer(data, dtype).reshape(shape).copy())

    def objects(self, shape: tuple[int, ...], items: Token) -> Value:
        made = self._new(np.empty(shape, object))
        for index, item in zip(np.ndindex(shape), self.value(items), strict=True):
            made[index] = item
        return made

    def view(self, base: Token, shape: Value, dtype: Value, offset: int, strides: Value) -> Value:
        return self._made(lambda: np.ndarray(shape, dtype, self.value(base), offset, strides))

    def instance(self, kind: Value, *attributes: Token) -> Value:
        made: Value = self._new(object.__new__(kind))
        pairs = self._pairs(attributes)
        if not hasattr(kind, "__slots__"):
            made.__dict__.update(pairs)
        for name, value in pairs:
            object.__setattr__(made, name, value)
        return made

    def reduced(self, *parts: Token) -> Value:
        """As pickle does it."""

        def make() -> Value:
            items, entries, function, arguments, state = self.items(*parts)
            made = function(*arguments)
            if state is not None:
                (getattr(made, "__setstate__", None) or vars(made).update)(state)
            if items:
                made.extend(items)
            for key, value in entries:
                made[key] = value
            return made

        return self._made(make)

    def method(self, function: Token, owner: Token) -> Value:
        return types.MethodType(self.value(function), self.value(owner))

    def attribute(self, owner: Token, name: str) -> Value:
        return getattr(self.value(owner), name)

    def frame(self, layout: Layout, *tokens: Token) -> Frame:
        variables = Variables()
        made = Frame(layout.routine, layout.scope, variables, layout.position, layout.is_waiting)
        self._objects.append(made)
        for (name, _), x in zip(layout.live, tokens, strict=True):
            if x is not UNSET:
                variables[name] = x[0](self, *x[1:]) if type(x) is tuple else x
        return made

    def variable(self, frame: int, name: str, value: Token) -> None:
        self._objects[frame].variables[name] = self.value(value)

    def cell(self, *contents: Token) -> types.CellType:
        made = self._new(types.CellType())
        for value in self.items(*contents):
            made.cell_contents = value
        return made

    def closure(self, routine: Routine, defaults: Token, named: Token, *cells: Token) -> Closure:
        made = self._new(Closure(routine, (), None, None))
        made.cells = self.items(*cells)
        made.defaults, made.named_defaults = self.items(defaults, named)
        return made

    def history(self, place: Place, kind: type, role: str, *parts: Token) -> History:
        length, counts, folds, tail, (members, _) = parts
        made = self._new(History(place))
        made._kind, made._role, made._length = kind, role, self.value(length)
        if counts:
            made._counts = dict(zip(place.counted, self.items(*counts), strict=True))
        for fold, token in folds:
            made._folds[fold] = self.value(token)
        if tail:
            made._tail = list(self.value(tail))
        made._members = dict(members)
        return made

    def text(self, place: Place, length: Token, counts: Token, tail: str, found: Value) -> Text:
        made = Text(place)
        made._counts = dict(zip(place.counted, self.items(*counts), strict=True))
        made._length, made._tail, made._found = self.value(length), tail, found
        return made

    def table(self, place: Place, kind: type) -> Table:
        return self._new(Table(place, kind))

    def cells(self, owner: int, domain: Sequence[Hashable], unnamed: _Counts, named: Value) -> None:
        cells = self._objects[owner]._cells = Cells(domain, Counter(dict(unnamed)))
        cells.named = {self._objects[number]: content for number, content in named}

    def label(self, draw: Token, domain: Sequence[Hashable], kind: type | None) -> Label:
        return Label(self.value(draw), domain, kind)

    def draw(self, site: Place, low: int, high: int, is_fresh: bool) -> Draw:
        return self._new(Draw(site, low, high, is_fresh))

    def differences(self, draw: int, others: frozenset[int], *unheld: Token) -> None:
        self.items(*unheld)
        self._objects[draw].differs = {self._objects[number] for number in others}

    def uniform(self, interval: Token, scale: fmpq, shift: Quantity) -> Uniform:
        return Uniform(self.value(interval), scale, shift)

    def interval(self, low: Quantity, high: Quantity) -> Interval:
        return self._new(Interval(low, high))

    def card(self, pool: Token) -> Card:
        return self._made(lambda: Card(self.value(pool)))

    def next_card(self, pool: int) -> Card:
        return self._new(Card(self._objects[pool]))

    def pool(self, site: Place) -> Pool:
        return self._new(Pool(site, [], []))

    def faces(self, pool: int, sealed: _Counts, *others: Token) -> None:
        faces = [*((Sealed(face, self._constants), n) for face, n in sealed), *self._pairs(others)]
        self._objects[pool].faces = [face for face, _ in faces]
        self._objects[pool].counts = [count for _, count in faces]


def _in_order(members: Value) -> Value:
    """So that a set's own order depends on its members alone."""
    return (
        sorted(members)
        if len(set(map(type, members))) == 1 and type(members) is frozenset
        else members
    )
