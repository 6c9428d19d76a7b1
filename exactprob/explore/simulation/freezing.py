"""A running program's state as a hashable value, in which equal states are equal.

A token is a tuple whose first member is the method of `Thawer` that brings it back, or else a
constant that stands for itself. An object is numbered when it is first met, so two names for it
stay two names for one.
"""

from __future__ import annotations

import collections
import gc
import itertools
import math
import sys
import types
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence

import numpy as np

from exactprob.explore.simulation.frames import UNSET, Closure, Constant, Frame, Repeat
from exactprob.explore.simulation.hiding import hidden_numbers
from exactprob.explore.simulation.libraries import Disguise
from exactprob.explore.simulation.program.steps import Value
from exactprob.explore.simulation.snapshot import Remembering
from exactprob.explore.simulation.thawing import Frozen, Sealed, Thawer, Token
from exactprob.explore.simulation.values.cards import (
    Card,
    Pool,
    ShuffledArray,
    is_face_down,
    revealed,
)
from exactprob.explore.simulation.values.columns import Column
from exactprob.explore.simulation.values.contents import ATOMS
from exactprob.explore.simulation.values.histories import History, Text, is_sorted, summary_of
from exactprob.explore.simulation.values.labels import Cells, Draw, Label
from exactprob.explore.simulation.values.paths import refuse
from exactprob.explore.simulation.values.places import FEW, ITEMS, WHOLE, Level, Members, Place
from exactprob.explore.simulation.values.standins import Ignored, StandIn, Unknown, is_a
from exactprob.explore.simulation.values.tables import Counts, Table
from exactprob.explore.simulation.values.tallies import KINDS, Form, Share, Tally
from exactprob.explore.simulation.values.uniforms import Interval, Symbol, Uniform
from exactprob.explore.simulation.world import SHARED, World

_FEW_KEYS = 16
_LIST_ITERATORS: tuple[type, ...] = (type(iter([])), type(iter(())))
_VIEWS = {type(getattr({}, name)()): name for name in ("keys", "values", "items")}
_VIEW_ITERATORS = {type(iter(getattr({}, name)())): name for name in _VIEWS.values()}
_CONSTANTS = (*SHARED, Repeat, Remembering, Place, np.generic, types.MethodDescriptorType)
_THEMSELVES = frozenset((type(None), type, range, Disguise, types.ModuleType))
_EXACT, _NOTHING = Level.EXACT, Level.NOTHING
# To hide a number takes as long as to copy so many values.
_HIDING = 4


class Freezer:
    def __init__(self, world: World, root: Place) -> None:
        self._world, self._root, self._constants = world, root, world.constants
        self._numbers: dict[int, int] = {}
        self._held: list[Value] = []
        self._hidden: list[tuple[Place, Value]] = []
        # What depends on whether anything else holds an object waits until the rest is known.
        self._later: tuple[list[Callable[[], Token]], ...] = ([], [], [], [], [])
        self.size = 0

    def freeze(self, values: Iterable[tuple[Value, Place]]) -> tuple[Frozen, tuple[Form, ...]]:
        """The state, and its hidden numbers as forms in those of the state before."""
        tokens = tuple([self.token(value, place) for value, place in values])
        later = []
        while queue := next(filter(None, self._later), None):
            later.append(queue.pop(0)())
        slots, forms = hidden_numbers(self._hidden) if self._hidden else ((), ())
        return Frozen(tokens, tuple(later), slots), forms

    def token(self, value: Value, place: Place) -> Token:
        self.size += 1
        kind = type(value)
        if kind is int or kind is str:
            return value if place.level is _EXACT else self._scalar(value, place)
        if kind in _THEMSELVES:
            return value
        key = id(value)
        if key in self._constants:
            return value if is_a(value, SHARED) else (Thawer.outside, key)
        if key in self._numbers:
            return Thawer.again, self._numbers[key]
        method, is_mutable = _METHODS.get(kind) or self._method_for(kind)
        if is_mutable:
            self._numbers[key] = len(self._held)
            self._held.append(value)
        return method(self, value, place)

    def _method_for(self, kind: type) -> tuple[_Method, bool]:
        if issubclass(kind, Constant):
            return (lambda _, value, __: value), False
        if issubclass(kind, _CONSTANTS) or kind in ATOMS:
            return Freezer._constant, False
        return Freezer._instance if self._world.is_record(kind) else Freezer._object, True

    def _constant(self, value: Value, _: Place) -> Token:
        """Its type keeps 1.0 apart from 1."""
        is_closure = type(value) is types.FunctionType and value.__closure__
        if is_closure and self._world.snapshot.is_users(value):
            refuse("a function that native code made is kept across a draw; define it with def")
        return Thawer.constant, value, type(value)

    def _scalar(self, value: Value, place: Place) -> Token:
        kind, level = type(value), place.level
        is_known = kind is not Tally and kind is not Unknown and kind is not Share
        if level is not _EXACT and not place.varies:
            if place.first is place and is_known:
                place.first = value
            place.varies = not is_known or type(place.first) is not kind or place.first != value
        if is_known and (level is _EXACT or not place.varies):
            return value if kind is int or kind is str else (Thawer.constant, value, kind)
        if kind is int or kind is np.int64:
            place.see(int(value))
        if level is _NOTHING:
            return Thawer.unknown, place
        if kind is Unknown or kind is Share or level is _EXACT:
            value._unanswered()
        if kind is str:
            return value if place.members else self._text(summary_of(value, place), place)
        if is_known and not math.isfinite(value):
            return Thawer.constant, value, kind
        window = place.window if kind is int and place.leader is None else None
        if window is not None and window[0] <= value <= window[1]:
            return value
        self._hidden.append((place, value))
        self.size += _HIDING
        return Thawer.slot, len(self._hidden) - 1

    def _items(self, values: Sequence[Value], place: Place) -> Token:
        if len(values) <= FEW:
            tokens = list(map(self.token, values, place.firsts()))
        else:
            inner, kinds = place.child(ITEMS), frozenset(map(type, values))
            if len(kinds) == 1 and kinds <= ATOMS and (inner.level is _EXACT or bool in kinds):
                self.size += len(values) // 16
                return Thawer.constant, tuple(values), kinds
            tokens = [self.token(value, inner) for value in values]
        if tuple in map(type, tokens):
            return Thawer.items, *tokens
        return Thawer.constant, tuple(tokens), None

    def _unordered(self, members: Iterable[Value]) -> Token:
        members = list(map(revealed, members))
        if all(type(x) is int or type(x) is str for x in members):
            return Thawer.constant, frozenset(members), frozenset
        before = len(self._held)
        tokens = [self.token(member, WHOLE) for member in members]
        return (
            (Thawer.members, frozenset(tokens))
            if len(self._held) == before
            else (Thawer.items, *tokens)
        )

    def _is_summarised(self, value: Value, place: Place) -> bool:
        """A list whose length changes is, and so is one that a label may be about to index."""
        if place.members is Members.ORDERED:
            return False
        lengths = place.child(len)
        if lengths.first is lengths:
            lengths.first = len(value)
        is_blank = len(value) > FEW and len(set(map(id, value))) == 1 and type(value[0]) in ATOMS
        lengths.varies = lengths.varies or lengths.first != len(value) or not value or is_blank
        if place.members is Members.MULTISET and place.child(sorted).varies and is_sorted(value):
            return False
        return lengths.varies

    def _list(self, value: list[Value], place: Place) -> Token:
        if not self._is_summarised(value, place):
            return Thawer.a_list, self._items(value, place)
        is_asked = place.members or place.folds or place.counted
        if is_asked and any(is_face_down(x) or type(x) is Label for x in value):
            return Thawer.a_list, self._items(value, place)  # Summing these up would draw.
        return self._history(summary_of(value, place), place)

    def _history(self, value: History, outer: Place) -> Token:
        place, number = value._place, len(self._held) - 1
        if value._becomes is not None:
            place.child(sorted).varies = True
            if value._kind is not list:
                return self._array(value._becomes, outer)
            return Thawer.a_list, self._items(value._becomes, WHOLE)
        length = self.token(value._length, WHOLE if value._is_whole else place.child("length"))
        counts = [self.token(n, place.child(("count", x))) for x, n in value._counts.items()]
        folds = [(fold, self.token(x, place.child(fold))) for fold, x in value._folds.items()]
        members = frozenset(value._members.items()), frozenset(map(type, value._members))
        self.size += 4 + len(value._members) // 4
        tail = self._items(value._tail, place.child("tail")) if value._tail else None
        self._wait_for_cells(number, value._cells)
        parts = length, tuple(counts), tuple(folds), tail, members
        return Thawer.history, place, value._kind, value._role, *parts

    def _text(self, value: Text, outer: Place) -> Token:
        place = value._place
        if outer.level is Level.NOTHING:
            outer.varies = True
            return Thawer.unknown, outer
        counts = [self.token(n, place.child(("count", x))) for x, n in value._counts.items()]
        length = self.token(value._length, place.child("length"))
        return Thawer.text, place, length, tuple(counts), value._tail, value._found

    def _table(self, value: Table, _: Place) -> Token:
        self._wait_for_cells(len(self._held) - 1, value._cells)
        return Thawer.table, value._place, value._kind

    def _wait_for_cells(self, owner: int, cells: Cells | None) -> None:
        def token(cells: Cells) -> Token:
            unnamed, named = Counter(cells.unnamed), []
            for draw, content in cells.named.items():
                if id(draw) in self._numbers:
                    named.append((self._numbers[id(draw)], content))
                else:
                    unnamed[content] += 1
            return (
                Thawer.cells,
                owner,
                cells.domain,
                frozenset((+unnamed).items()),
                frozenset(named),
            )

        if cells is not None:
            self._later[3].append(lambda: token(cells))

    def _set(self, value: set[Value], place: Place) -> Token:
        if not value and place.members is not Members.ORDERED and "labels" not in place.off:
            return Thawer.table, place, set
        if self._world.keeps_order_of_sets and all(type(x) is int for x in value):
            return Thawer.ordered_set, tuple(value), sys.getsizeof(value)
        return Thawer.a_set, self._unordered(value)

    def _dict(self, value: dict[Value, Value], place: Place) -> Token:
        is_plain = type(value) is dict
        if is_plain and not value and place.members is not Members.ORDERED:
            return Thawer.table, place, dict
        factory = self.token(getattr(value, "default_factory", None), WHOLE)
        keys = list(map(revealed, value))
        if len(keys) > _FEW_KEYS or not all(type(key) in ATOMS for key in keys):
            contents = self._items(list(value.values()), place)
        else:
            named = zip(keys, value.values(), strict=True)
            contents = Thawer.items, *[self.token(x, place.child(("key", k))) for k, x in named]
        return Thawer.a_dict, type(value), factory, contents, self._items(keys, WHOLE)

    def _frame(self, frame: Frame, _: Place) -> Token:
        layout, variables, number = frame.layout(), frame.variables, len(self._held) - 1
        tokens: list[Token] = []
        for name, place in layout.live:
            value = variables.get(name, UNSET)
            if type(value) in _LIST_ITERATORS:
                self._wait_for_iterator(number, name, value, place)
                value = UNSET
            tokens.append(value if value is UNSET else self.token(value, place))
        for name in layout.idle_cells:
            self._wait_for_cell(number, name, variables[name])
        return Thawer.frame, layout, *tokens

    def _wait_for_cell(self, frame: int, name: str, cell: types.CellType) -> None:
        """The frame will write it before reading it, so its value counts only if it is shared."""

        def token() -> Token:
            if id(cell) in self._numbers or id(cell) in self._constants:
                return Thawer.variable, frame, name, self.token(cell, WHOLE)
            self._numbers[id(cell)] = len(self._held)
            self._held.append(cell)
            return Thawer.variable, frame, name, (Thawer.cell,)

        self._later[2].append(token)

    def _wait_for_iterator(self, frame: int, name: str, iterator: Value, place: Place) -> None:
        """If nothing else holds its list, the items that it has passed are of no account."""

        def token() -> Token:
            _, (items,), *done = iterator.__reduce__()
            if any(id(x) in self._numbers or id(x) in self._constants for x in (iterator, items)):
                return Thawer.variable, frame, name, self.token(iterator, place)
            rest = self._items(items[sum(done) :], place)
            return Thawer.variable, frame, name, (Thawer.iterator, rest)

        self._later[0].append(token)

    def _cell(self, cell: types.CellType, place: Place) -> Token:
        return Thawer.cell, *(self.token(x, place) for x in gc.get_referents(cell))

    def _closure(self, value: Closure, _: Place) -> Token:
        scope, named = (
            self._root.child(value.routine),
            zip(value.routine.free, value.cells, strict=True),
        )
        cells = [self.token(cell, scope.child(name, name)) for name, cell in named]
        defaults = self.token(value.defaults, WHOLE), self.token(value.named_defaults, WHOLE)
        return Thawer.closure, value.routine, *defaults, *cells

    def _method(self, method: Value, place: Place) -> Token:
        owner = method.__self__
        if owner is None or type(owner) is types.ModuleType:
            return method
        if type(method) is types.MethodType and not is_a(owner, StandIn):
            return Thawer.method, self.token(method.__func__, WHOLE), self.token(owner, place)
        return Thawer.attribute, self.token(owner, place), method.__name__

    def _card(self, card: Card, place: Place) -> Token:
        if not is_face_down(card):
            return self.token(card._card_face, place)
        self._numbers[id(card)] = len(self._held)
        self._held.append(card)
        pool = card._card_pool
        if id(pool) in self._numbers:
            return Thawer.next_card, self._numbers[id(pool)]
        return Thawer.card, self.token(pool, WHOLE)

    def _pool(self, pool: Pool, _: Place) -> Token:
        number = len(self._held) - 1
        self._later[1].append(lambda: self._faces(number, pool))
        return Thawer.pool, pool.site

    def _faces(self, number: int, pool: Pool) -> Token:
        """A face that nothing else holds is sealed: kept frozen, and merged with its equals."""
        place, sealed = pool.site.child("face"), Counter[Frozen]()
        inside = Counter[int]()
        tried: list[tuple[Value, int, Frozen | None, Mapping[int, int]]] = []
        for face, count in self._flattened(pool):
            if type(face) is Sealed:
                sealed[face.frozen] += count
                continue
            alone = Freezer(self._world, self._root)
            frozen, _ = alone.freeze([(face, place)])
            inside.update(dict.fromkeys(alone._numbers, count))
            tried.append(
                (face, count, None if frozen.slots or frozen.later else frozen, alone._numbers)
            )
            self.size += alone.size
        tokens: list[Token] = []
        for face, count, found, parts in tried:
            if found is not None and all(inside[x] == 1 and x not in self._numbers for x in parts):
                sealed[found] += count
            else:
                tokens += self.token(face, place), count
        self.size += len(sealed)
        return Thawer.faces, number, frozenset(sealed.items()), *tokens

    def _flattened(self, pool: Pool) -> list[tuple[Value, int]]:
        """Shuffling all the face-down cards of a pool again is shuffling its faces."""
        faces = [(face, n) for face, n in zip(pool.faces, pool.counts, strict=True) if n]
        older = Counter(x._card_pool for x, n in faces if is_face_down(x) and n == 1)
        for old, cards in older.items():
            if type(old) is Pool and cards == sum(old.counts) and id(old) not in self._numbers:
                faces = [(x, n) for x, n in faces if not is_face_down(x) or x._card_pool is not old]
                faces += self._flattened(old)
        return faces

    def _label(self, label: Label, place: Place) -> Token:
        if place.level is Level.NOTHING and "slicing" not in place.off:
            place.varies = True
            return Thawer.unknown, place
        return Thawer.label, self.token(label._draw.root(), WHOLE), label._domain, label._kind

    def _draw(self, draw: Draw, _: Place) -> Token:
        def token(number: int, others: set[Draw]) -> Token:
            """A draw that nothing holds stays, unless it can be summed out."""
            self.size += len(others)
            unheld = [x for x in others if id(x) not in self._numbers and not x.is_simplicial()]
            kept = [self.token(x, WHOLE) for x in unheld]
            living = frozenset(self._numbers[id(x)] for x in others if id(x) in self._numbers)
            return Thawer.differences, number, living, *kept

        if (others := draw.differs) is not None:
            number = len(self._held) - 1
            self._later[4].append(lambda: token(number, others))
        return Thawer.draw, draw.site, draw.low, draw.high, draw.is_fresh

    def _uniform(self, value: Uniform, place: Place) -> Token:
        if place.level is Level.NOTHING:
            place.varies = True
            return Thawer.unknown, place
        return Thawer.uniform, self.token(value._interval, WHOLE), value._scale, value._shift

    def _array(self, array: Value, place: Place) -> Token:
        if array.dtype == object:
            return Thawer.objects, array.shape, self._items(list(array.flat), place)
        self.size += array.size // 16
        base = array.base
        if isinstance(base, np.ndarray) and base.flags.c_contiguous and base.dtype != object:
            offset = array.__array_interface__["data"][0] - base.__array_interface__["data"][0]
            layout = array.shape, array.dtype, offset, array.strides
            return Thawer.view, self.token(base, WHOLE), *layout
        if isinstance(base, np.ndarray):
            refuse("a view of an array in column order is kept across a draw; copy() it")
        return Thawer.array, array.tobytes(), array.dtype, array.shape

    def _object(self, value: Value, place: Place) -> Token:
        kind = type(value)
        if kind in _VIEWS or kind in _VIEW_ITERATORS:
            mapping = next((x for x in gc.get_referents(value) if isinstance(x, dict)), {})
            left = value.__length_hint__() if kind in _VIEW_ITERATORS else None
            name = _VIEWS.get(kind) or _VIEW_ITERATORS[kind]
            return Thawer.view_of_dict, self.token(mapping, place), name, left
        try:
            if isinstance(recipe := value.__reduce_ex__(4), str):
                return Thawer.singleton, value
            make, arguments, *rest = recipe
        except (TypeError, ValueError):
            refuse(f"a {kind.__name__} is kept across a draw, and cannot be copied; use a list")
        state, items, entries = (*rest, None, None, None)[:3]
        inner = place if is_a(value, (tuple, collections.deque)) else WHOLE
        added = self._items([*(items or ())], inner), self._items([*(entries or ())], WHOLE)
        made = (
            self.token(make, WHOLE),
            self._items(arguments, inner if is_a(value, tuple) else WHOLE),
        )
        return Thawer.reduced, *added, *made, self.token(state, WHOLE)

    def _stand_in(self, value: Value, _: Place) -> Token:
        names = getattr(type(value), "__slots__", ()) or vars(value)
        tokens = ((name, self.token(getattr(value, name), WHOLE)) for name in names)
        return Thawer.instance, type(value), *itertools.chain.from_iterable(tokens)

    def _instance(self, value: Value, _: Place) -> Token:
        kind: Value = type(value)
        attributes = dict(getattr(value, "__dict__", ()))
        for base in kind.__mro__[:-1] if hasattr(kind, "__slots__") else ():
            for name, slot in vars(base).items():
                if isinstance(slot, types.MemberDescriptorType) and hasattr(value, name):
                    attributes[name] = slot.__get__(value)
        places = self._root.child(kind)
        tokens: list[Token] = []
        for name, attribute in attributes.items():
            tokens += name, self.token(attribute, places.child(name, name))
        return Thawer.instance, kind, *tokens


_Method = Callable[[Freezer, Value, Place], Hashable]
_IMMUTABLE: dict[type, _Method] = {
    **dict.fromkeys((*KINDS, Tally, Unknown, Share), Freezer._scalar),
    bool: lambda _, value, __: (Thawer.constant, value, bool),
    types.FunctionType: Freezer._constant,
    tuple: Freezer._items,
    frozenset: lambda self, value, _: (Thawer.a_frozenset, self._unordered(value)),
    slice: lambda self, x, _: (Thawer.a_slice, self._items((x.start, x.stop, x.step), WHOLE)),
    types.MethodType: Freezer._method,
    types.BuiltinMethodType: Freezer._method,
    Symbol: lambda _, value, __: (Thawer.symbol, value._function),
    Ignored: lambda _, value, __: (Thawer.ignored, value._cure),
    Text: Freezer._text,
    Card: Freezer._card,
    Label: Freezer._label,
    Uniform: Freezer._uniform,
}
_MUTABLE: dict[type, _Method] = {
    list: Freezer._list,
    set: Freezer._set,
    **dict.fromkeys((dict, Counter, collections.defaultdict), Freezer._dict),
    np.ndarray: Freezer._array,
    types.CellType: Freezer._cell,
    Frame: Freezer._frame,
    Closure: Freezer._closure,
    History: Freezer._history,
    Table: Freezer._table,
    Counts: Freezer._stand_in,
    Column: Freezer._stand_in,
    ShuffledArray: Freezer._stand_in,
    Pool: Freezer._pool,
    Draw: Freezer._draw,
    Interval: lambda _, value, __: (Thawer.interval, value.low, value.high),
}
_METHODS = {
    **{kind: (method, False) for kind, method in _IMMUTABLE.items()},
    **{kind: (method, True) for kind, method in _MUTABLE.items()},
}
