"""A copy of a function's arguments, and of all the data that its code names."""

from __future__ import annotations

import builtins
import copy
import enum
import functools
import inspect
import io
import operator
import pickle
import threading
import types
from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from exactprob.errors import InputError, brief
from exactprob.explore.inspecting import names_read
from exactprob.explore.simulation import libraries
from exactprob.explore.simulation.frames import Unstarted
from exactprob.explore.simulation.libraries import Disguise, Effect, disguised
from exactprob.explore.simulation.program.steps import Value
from exactprob.explore.simulation.values.contents import ATOMS
from exactprob.explore.simulation.values.paths import current
from exactprob.explore.simulation.values.standins import StandIn, is_a
from exactprob.explore.simulation.values.uniforms import Symbol
from exactprob.formulas.piecewise import Piecewise, Symbolic
from exactprob.formulas.reading import read_quantity


class _Absent(enum.Enum):
    ABSENT = "no value"


ABSENT = _Absent.ABSENT

# The copies stand in the user's own namespaces, so only one simulation is read at a time.
LOCK = threading.RLock()

_NEVER_HOME = ("random", "numpy", "builtins", "functools", "exactprob", "secrets")

_CACHED = type(functools.cache(len))


class Root(NamedTuple):
    """A name in a namespace, or an attribute of a class, a function or a cell."""

    holder: Value
    name: str

    @property
    def title(self) -> str:
        if isinstance(self.holder, types.CellType):
            return "a variable of an outer function"
        return self.name if isinstance(self.holder, dict) else f"{self.holder.__name__}.{self.name}"

    def get(self) -> Value:
        if isinstance(self.holder, (dict, type)):
            space = self.holder if isinstance(self.holder, dict) else vars(self.holder)
            return space.get(self.name, ABSENT)
        try:
            return getattr(self.holder, self.name)
        except ValueError:  # An empty cell.
            return ABSENT

    def set(self, value: Value) -> None:
        if value is self.get():
            return
        is_entry = isinstance(self.holder, dict)
        if value is ABSENT:
            (operator.delitem if is_entry else delattr)(self.holder, self.name)
        else:
            (operator.setitem if is_entry else setattr)(self.holder, self.name, value)


class Snapshot:
    """Some objects, and all that their code names, as they are now."""

    def __init__(self, function: object) -> None:
        self.roots: list[Root] = []
        self.given: list[dict[str, Value]] = []
        self.scanned: dict[int, Value] = {}
        # Where new names may appear.
        self.spaces: list[Value] = []
        self.has_symbols = False
        self._home = libraries.module_of(function).partition(".")[0]
        self._names = frozenset[str]()
        self._kept: list[Value] = []
        self._verdicts: dict[Value, bool] = {}
        self._data, self._taken = b"", 0
        self._memo: Value = {}

    def is_users(self, thing: Value) -> bool:
        if type(thing) is not type and type(thing) is not types.FunctionType:
            return self._is_users(thing)
        if thing not in self._verdicts:
            self._verdicts[thing] = self._is_users(thing)
        return self._verdicts[thing]

    def _is_users(self, thing: Value) -> bool:
        module = libraries.module_of(thing)
        if isinstance(thing, type) and module == "builtins":  # As for a class made by exec.
            return (
                "__dict__" in vars(thing)
                and getattr(builtins, thing.__name__, None) is not thing
                and thing not in vars(types).values()
            )
        is_home = module.partition(".")[0] == self._home and self._home not in _NEVER_HOME
        return is_home or not libraries.is_installed(module)

    def extended(self, *values: Value) -> Snapshot:
        """With more objects. What has been copied already stays as it was then."""
        new = copy.copy(self)
        new.roots, new.spaces, new._kept = [*self.roots], [*self.spaces], [*self._kept]
        new.scanned, new.given = dict(self.scanned), [*self.given, {}]
        file = io.BytesIO()
        pickler = _Pickler(file, new)
        pickler.memo = self._memo
        with LOCK:
            new.given[-1].update((f"argument {i + 1}", x) for i, x in enumerate(values))
            new.roots += [Root(new.given[-1], name) for name in new.given[-1]]
            while new._taken < len(new.roots) or new._add_members_of_modules():
                new._dump(pickler, new.roots[new._taken])
                new._taken += 1
        new._data, new._memo = self._data + file.getvalue(), pickler.memo.copy()
        return new

    def _dump(self, pickler: pickle.Pickler, root: Root) -> None:
        value = root.get()
        if value is ABSENT and isinstance(root.holder, dict):
            value = libraries.DISGUISED_BUILTINS.get(root.name, ABSENT)
        try:
            pickler.dump(value)
        except Exception as error:
            raise InputError(
                f"the simulation's {root.name} cannot be copied: {brief(error)}"
            ) from error

    def copies(self) -> list[Value]:
        unpickler = _Unpickler(io.BytesIO(self._data), self._kept)
        return [unpickler.load() for _ in self.roots]

    def keep(self, value: Value) -> int | None:
        """The number of what takes an object's place, unless it is copied."""
        kind = type(value)
        if kind in ATOMS or kind in (list, dict, tuple, set, frozenset, np.ndarray):
            return None
        kept = self._substitute(value)
        if kept is None:
            return None
        self._kept.append(kept)
        return len(self._kept) - 1

    def _substitute(self, value: Value) -> Value:
        if is_a(value, (StandIn, Disguise, np.dtype)):
            return value
        if isinstance(value, Fraction):  # Such as an answer of ours.
            return Fraction(*value.as_integer_ratio())
        if isinstance(value, Symbolic) or hasattr(type(value), "is_Symbol"):
            given = read_quantity(value, "a symbol")
            self.has_symbols = True
            return Symbol(given) if isinstance(given, Piecewise) else None
        if isinstance(value, (type, types.FunctionType, types.ModuleType, enum.Enum)):
            code = type(value) if isinstance(value, enum.Enum) else value
            if self.is_users(code):
                self._scan(code)
            elif not libraries.module_of(code).startswith(("exactprob.explore", "numpy._core")):
                return disguised(value) if code is value else value
            return value
        if isinstance(value, _CACHED) and self.is_users(value.__wrapped__):
            self._substitute(value.__wrapped__)
            return Remembering(value.__wrapped__)
        if _is_unstarted(value):
            return None
        owner = getattr(value, "__self__", None)
        if isinstance(owner or value, libraries.GENERATORS):
            return Disguise(value)
        if isinstance(value, types.BuiltinFunctionType) and isinstance(owner, types.ModuleType):
            return disguised(value) if value.__module__ != "numpy._core.multiarray" else value
        if self.is_users(type(value)):
            return None
        home = value if callable(value) and owner is None else type(owner or value)
        is_pure = self.is_users(home) or libraries.effect_of(home) is Effect.PURE
        if is_pure and isinstance(value, np.ufunc):
            return value
        is_data = is_pure and not libraries.module_of(home).startswith("scipy.stats")
        return None if is_data and not isinstance(value, Iterator) else Disguise(value)

    def _scan(self, code: Value) -> None:
        if id(code) in self.scanned:
            return
        self.scanned[id(code)] = code
        if isinstance(code, types.FunctionType):
            names = names_read(code.__code__)
            self._names |= names
            self._add(code.__globals__, sorted(names))
            self._add(vars(code), [name for name in vars(code) if not name.startswith("__")])
            self._add(code, [x for x in ("__defaults__", "__kwdefaults__") if getattr(code, x)])
            for cell in code.__closure__ or ():
                self.scanned[id(cell)] = cell
                self._add(cell, ["cell_contents"])
            self.spaces.append(vars(code))
        elif isinstance(code, type):
            self._scan_class(code)

    def _scan_class(self, kind: type) -> None:
        for base in filter(self.is_users, kind.__bases__):
            self._scan(base)
        self.spaces.append(kind)
        members = [(x, y) for x, y in vars(kind).items() if not x.startswith("__annotate")]
        for name, member in members:
            parts = [getattr(member, x, None) for x in ("__func__", "fget", "fset", "func")]
            for part in (member, type(member), *parts):
                if isinstance(part, (type, types.FunctionType)) and self.is_users(part):
                    self._scan(part)
            is_data = not hasattr(member, "__get__") and not name.startswith(("__", "_abc"))
            if isinstance(member, _CACHED) or (is_data and not issubclass(kind, enum.Enum)):
                self._add(kind, [name])

    def _add(self, holder: Value, names: Sequence[str]) -> None:
        known = {root.name for root in self.roots if root.holder is holder}
        self.roots += [Root(holder, x) for x in names if x not in known and x != "__builtins__"]

    def _add_members_of_modules(self) -> bool:
        for module in list(self.scanned.values()):
            if isinstance(module, types.ModuleType):
                self._add(vars(module), sorted(self._names))
        return self._taken < len(self.roots)


class Remembering:
    """In place of a cached function, whose cache must not learn what we ask it."""

    def __init__(self, function: Value) -> None:
        self.function, self.cached = function, functools.cache(function)

    def __get__(self, owner: Value, _: type) -> Value:
        return self if owner is None else types.MethodType(self, owner)

    def __call__(self, /, *arguments: Value, **named: Value) -> Value:
        return (Disguise(self) if current.caller else self.function)(*arguments, **named)


def _is_unstarted(value: Value) -> bool:
    is_generator = isinstance(value, types.GeneratorType) and not value.gi_code.co_freevars
    return is_generator and inspect.getgeneratorstate(value) == inspect.GEN_CREATED


class _Pickler(pickle.Pickler):
    def __init__(self, file: io.BytesIO, snapshot: Snapshot) -> None:
        super().__init__(file, protocol=3)
        self._snapshot = snapshot

    def reducer_override(self, value: Value) -> Value:
        if not _is_unstarted(value):
            return NotImplemented
        frame = value.gi_frame
        function = types.FunctionType(value.gi_code, frame.f_globals)
        return Unstarted, (function, dict(frame.f_locals))

    def persistent_id(self, value: Value) -> int | None:
        return self._snapshot.keep(value)


class _Unpickler(pickle.Unpickler):
    def __init__(self, file: io.BytesIO, kept: list[Value]) -> None:
        super().__init__(file)
        self._kept = kept

    def persistent_load(self, number: int) -> Value:
        return self._kept[number]
