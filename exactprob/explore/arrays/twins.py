"""A twin of a user's function, whose tables and NumPy give `Unbounded` arrays too.

Indexing a plain array gives a plain array, whatever the index is, and arithmetic on that would go
unseen. The twin runs the same code with other values for the names that it reads.
"""

from __future__ import annotations

import builtins
import copy
import dis
import functools
import types
from collections.abc import Callable

import numpy as np

from exactprob.explore.arrays.unbounded import Unbounded, exactly, unbounded
from exactprob.explore.inspecting import is_library, names_read, within_reach

# A longer container is not searched for tables.
_MOST_MEMBERS = 1_000
# NumPy's scalars report an overflow in + - and *, but not in these. Python 3.10 has the opcodes.
_SILENT_OPERATORS = frozenset(("**", "**=", "<<", "<<="))
_SILENT_OPCODES = ("_POWER", "_LSHIFT")
_SILENT_NAMES = frozenset(("pow", "power", "square", "left_shift", "add", "multiply", "lcm"))


def twin(function: Callable[..., object]) -> Callable[..., object]:
    return _Twins().of_callable(function)


def may_wrap_silently(function: Callable[..., object]) -> bool:
    """Whether it or a helper has an operation whose overflow a scalar would not report."""
    reached = (x for x in within_reach(function) if isinstance(x, types.FunctionType))
    return any(_wraps_silently(x.__code__) for x in reached if not is_library(x))


def _wraps_silently(code: types.CodeType) -> bool:
    return (
        not _SILENT_NAMES.isdisjoint(code.co_names)
        or any(_wraps_silently(x) for x in code.co_consts if isinstance(x, types.CodeType))
        or any(
            x.argrepr in _SILENT_OPERATORS or x.opname.endswith(_SILENT_OPCODES)
            for x in dis.get_instructions(code)
        )
    )


class _Namespace:
    """A module, whose members are twinned as they are asked for."""

    def __init__(self, module: object, twins: _Twins) -> None:
        self._module, self._twins = module, twins

    def __getattr__(self, name: str) -> object:
        return self._twins.of(getattr(self._module, name))


class _Class(_Namespace):
    """A class that holds tables. It still makes and knows the original's instances."""

    _module: type

    def __call__(self, *arguments: object, **options: object) -> object:
        return self._twins.of(self._module(*arguments, **options))

    def __instancecheck__(self, instance: object) -> bool:
        return isinstance(instance, self._module)


class _Twins:
    def __init__(self) -> None:
        # Each original is held beside its twin, so that its id cannot pass to another object.
        self._made: dict[int, tuple[object, object]] = {}

    def of(self, value: object) -> object:
        """The value itself, if it holds nothing that could make a plain array."""
        if id(value) not in self._made:
            self._made[id(value)] = value, value
            self._made[id(value)] = value, self._make(value)
        return self._made[id(value)][1]

    def _make(self, value: object) -> object:
        if isinstance(value, np.ndarray):
            return value.view(Unbounded)
        if isinstance(value, types.ModuleType):
            return _Namespace(value, self)
        if isinstance(value, types.MethodType):
            return functools.partial(self.of_callable(value.__func__), self.of(value.__self__))
        if isinstance(value, functools.partial):
            named = {name: self.of(x) for name, x in value.keywords.items()}
            return functools.partial(
                self.of_callable(value.func), *map(self.of, value.args), **named
            )
        if isinstance(value, type):
            return self._class(value)
        if isinstance(value, np.ufunc):
            return value
        if callable(value) and hasattr(value, "cache_info"):
            return lambda *arguments, **options: unbounded(value(*arguments, **options))
        if callable(value) and str(getattr(value, "__module__", "")).startswith("numpy"):
            return functools.partial(exactly, value)
        if isinstance(value, types.FunctionType):
            return value if is_library(value) else self._function(value)
        if type(value) in (tuple, list, dict):
            return self._container(value)
        return self._instance(value) if hasattr(value, "__dict__") else value

    def of_callable(self, function: object) -> Callable[..., object]:
        found = self.of(function)
        assert callable(found)
        return found

    def _container(self, value: object) -> object:
        assert isinstance(value, (tuple, list, dict))
        members = list(value.values() if isinstance(value, dict) else value)
        twins = list(map(self.of, members)) if len(members) <= _MOST_MEMBERS else members
        if all(new is old for new, old in zip(twins, members, strict=True)):
            return value
        return (
            dict(zip(value, twins, strict=True)) if isinstance(value, dict) else type(value)(twins)
        )

    def _class(self, kind: type) -> object:
        bases = (base for base in kind.__mro__ if not is_library(base))
        members = (x for base in bases for name, x in vars(base).items() if name[:2] != "__")
        tables = (x for x in members if isinstance(x, (np.ndarray, tuple, list, dict)))
        return _Class(kind, self) if any(self.of(x) is not x for x in tables) else kind

    def _instance(self, value: object) -> object:
        if is_library(type(value)) and not isinstance(value, types.SimpleNamespace):
            return value
        shared = {k: x for k, x in vars(type(value)).items() if isinstance(x, np.ndarray)}
        fields = shared | vars(value)
        twins = self._container(fields)
        if twins is fields:
            return value
        assert isinstance(twins, dict)
        other = copy.copy(value)
        vars(other).update(twins)
        return other

    def _function(self, function: types.FunctionType) -> object:
        def importing(*arguments: object) -> object:
            return self.of(builtins.__import__(*arguments))  # type: ignore[arg-type]

        scope = {"__builtins__": {**vars(builtins), "__import__": importing}}
        cells = tuple(types.CellType() for _ in function.__closure__ or ())
        other = types.FunctionType(function.__code__, scope, function.__name__, None, cells)
        self._made[id(function)] = function, other  # It may call itself.
        for name in names_read(function.__code__) & function.__globals__.keys():
            scope[name] = self.of(function.__globals__[name])  # type: ignore[assignment]
        for cell, original in zip(cells, function.__closure__ or (), strict=True):
            if original != types.CellType():  # It is not empty.
                cell.cell_contents = self.of(original.cell_contents)
        other.__defaults__ = tuple(map(self.of, function.__defaults__ or ()))
        other.__kwdefaults__ = {k: self.of(x) for k, x in (function.__kwdefaults__ or {}).items()}
        return other
