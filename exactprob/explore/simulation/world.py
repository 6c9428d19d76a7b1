"""What a simulation can get at from outside: arguments, globals, closures and class attributes.

They are copied when the simulation is handed over. While it is read, the copies take the place of
the originals, which therefore never change. Most stay constant, and are no part of a state. One
that the program is seen to change is `moving` from then on, and is frozen with every state.
"""

from __future__ import annotations

import abc
import builtins
import contextlib
import gc
import itertools
import operator
import sys
import types
from collections.abc import Iterator, Sequence
from typing import Generic

import numpy as np

from exactprob.explore.simulation import libraries
from exactprob.explore.simulation.libraries import Disguise, disguised
from exactprob.explore.simulation.program.steps import Value
from exactprob.explore.simulation.snapshot import ABSENT, LOCK, Remembering, Root, Snapshot
from exactprob.explore.simulation.values.contents import ATOMS, CODE
from exactprob.explore.simulation.values.paths import current
from exactprob.explore.simulation.values.standins import StandIn, is_a

SHARED = (*CODE, Disguise)


def parts_of(value: Value) -> dict[int, Value]:
    """The objects that a value is made of, by their ids."""
    found, pending = {}, [value]
    while pending:
        part = pending.pop()
        if type(part) in ATOMS or id(part) in found or is_a(part, (*SHARED, StandIn, Remembering)):
            continue
        found[id(part)] = part
        if isinstance(part, types.BuiltinFunctionType):
            pending.append(part.__self__)
            continue
        pending += [getattr(part, "__dict__", None), *gc.get_referents(part)]
        if isinstance(part, np.ndarray):
            pending += [part.base, *(part.flat if part.dtype == object else ())]
    return found


class Watch:
    """Whether some objects still hold just what they held."""

    def __init__(self, objects: Sequence[Value]) -> None:
        self._objects = [x for x in objects if type(x) not in (tuple, frozenset)]
        self._sized = [x for x in self._objects if isinstance(x, (list, dict, set))]
        self._dicts = [x for x in self._sized if isinstance(x, dict)]
        self._buffers = [x for x in self._objects if libraries.name_of(type(x)) in _BUFFERS]
        self._held, self._measured = self._contents(), self._measures()
        self.size = len(self._held)

    def _contents(self) -> list[Value]:
        return [*gc.get_referents(*self._objects), *itertools.chain.from_iterable(self._dicts)]

    def _measures(self) -> list[object]:
        return [*map(len, self._sized), *(np.asarray(x).tobytes() for x in self._buffers)]

    def holds(self) -> bool:
        if not self._objects:
            return True
        now = self._contents()
        is_same = len(now) == self.size and all(map(operator.is_, now, self._held))
        return is_same and self._measures() == self._measured


_BUFFERS = ("ndarray", "matrix", "bytearray", "array")


class World:
    """A snapshot's copies, for one reading."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot, self.roots = snapshot, list(snapshot.roots)
        self.moving: list[int] = []
        self.keeps_order_of_sets = False
        self._modules: dict[str, Value] = {}
        self._records: dict[type, bool] = {}
        self._changed: list[int] = []
        self._copy()

    def _copy(self) -> None:
        self.values = self.snapshot.copies()
        self.values += [ABSENT] * (len(self.roots) - len(self.values))
        self._parts = list(map(parts_of, self.values))
        moved = {
            key for i in self.moving for key in self._parts[i] if _is_mutable(self._parts[i][key])
        }
        sharing = [i for i, parts in enumerate(self._parts) if not moved.isdisjoint(parts)]
        if not set(sharing) <= set(self.moving):
            self.moving = sorted({*self.moving, *sharing})
            self._copy()
            return
        given = list(map(id, self.snapshot.given))
        # An argument is in the state as a variable of its function.
        self.named = [i for i in self.moving if id(self.roots[i].holder) not in given]
        self._steady = [i for i in range(len(self.roots)) if i not in self.moving]
        self.constants = {key: x for i in self._steady for key, x in self._parts[i].items()}
        self.watch = Watch(list(self.constants.values()))
        self._watches = [Watch(list(self._parts[i].values())) for i in self._steady]
        self.constants |= self.snapshot.scanned
        entries = [i for i in self._steady if isinstance(self.roots[i].holder, dict)]
        self._others = [i for i in self._steady if not isinstance(self.roots[i].holder, dict)]
        self.size = self.watch.size // 16 + len(entries) // 16 + len(self._others) // 4
        self._holders = [self.roots[i].holder for i in entries]
        self._names = [self.roots[i].name for i in entries]
        self._expected = [self.values[i] for i in entries]

    def is_record(self, kind: type) -> bool:
        """Whether the objects of a class are nothing but their attributes."""
        if kind not in self._records:
            is_users = self.snapshot.is_users
            bases = (base for base in kind.__mro__[:-1] if not is_users(base))
            self._records[kind] = is_users(kind) and all(x in (abc.ABC, Generic) for x in bases)
        return self._records[kind]

    def given(self, number: int) -> list[Value]:
        """The copies of the objects of one of the snapshot's extensions."""
        holder = self.snapshot.given[number]
        return [x for root, x in zip(self.roots, self.values, strict=True) if root.holder is holder]

    def keep_order_of_sets(self) -> None:
        """With fresh copies, so that every helper is read anew as well."""
        self.keeps_order_of_sets = True
        self._copy()

    def include(self, value: Value) -> None:
        """For code that the program got at in a way that no name told of."""
        self.snapshot = self.snapshot.extended(value)
        self.roots, self.moving = list(self.snapshot.roots), []
        self._copy()

    @contextlib.contextmanager
    def installed(self) -> Iterator[None]:
        with LOCK, self._disguising_imports():
            originals = [root.get() for root in self.roots]
            self._spaces = [_names_in(space) for space in self.snapshot.spaces]
            self._sizes = list(map(len, self._spaces))
            before = list(map(set, self._spaces))
            try:
                for root, value in zip(self.roots, self.values, strict=True):
                    root.set(value)
                yield
            finally:
                self._changed = self._changes()
                for root, value in zip(self.roots, originals, strict=False):
                    root.set(value)
                for space, names in zip(self.snapshot.spaces, before, strict=True):
                    for name in set(_names_in(space)) - names:
                        self._adopt(Root(space, name))

    @contextlib.contextmanager
    def _disguising_imports(self) -> Iterator[None]:
        """For an import inside one of the user's functions."""
        real = builtins.__import__

        def importing(name: str, space: Value = None, *more: Value, **named: Value) -> Value:
            caller, current.caller = current.caller, None
            try:
                module = real(name, space, *more, **named)
            finally:
                current.caller = caller
            importer = sys._getframe(1).f_globals
            is_ours = caller is not None and any(x.holder is importer for x in self.roots)
            if not is_ours or self.snapshot.is_users(module):
                return module
            return self._modules.setdefault(module.__name__, disguised(module))

        vars(builtins)["__import__"] = importing
        try:
            yield
        finally:
            builtins.__import__ = real

    def is_unchanged(self) -> bool:
        """Apart from what is moving. It puts that back first."""
        for i in self.moving:
            self.roots[i].set(self.values[i])
        now = map(dict.get, self._holders, self._names, itertools.repeat(ABSENT))
        return (
            all(map(operator.is_, now, self._expected))
            and all([self.roots[i].get() is self.values[i] for i in self._others])  # noqa: C419
            and list(map(len, self._spaces)) == self._sizes
            and self.watch.holds()
        )

    def _changes(self) -> list[int]:
        watched = zip(self._steady, self._watches, strict=True)
        return [i for i, w in watched if self.roots[i].get() is not self.values[i] or not w.holds()]

    def _adopt(self, root: Root) -> None:
        """A name that the program gave to a class or a function."""
        if not root.name.startswith("__"):
            root.set(ABSENT)
            self.roots.append(root)
            self._changed.append(len(self.roots) - 1)

    def refresh(self) -> None:
        """After a reading that was cut short: the copies that it changed move from now on."""
        changed, self._changed = self._changed, []
        if changed:
            self.moving = sorted({*self.moving, *changed})
            self._copy()

    def anew(self) -> World:
        """With nothing changed, for a real run."""
        if self.moving or self._changed:
            self._copy()
        return self


def _names_in(space: Value) -> Value:
    return space if isinstance(space, dict) else vars(space)


def _is_mutable(part: Value) -> bool:
    return type(part) not in (tuple, frozenset, types.BuiltinFunctionType, types.MethodType)
