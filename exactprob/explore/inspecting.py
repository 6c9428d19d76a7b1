"""What a user's function can get at, as far as the names in its code tell."""

from __future__ import annotations

import functools
import sys
import types
from collections.abc import Iterator

_LIBRARIES = sys.stdlib_module_names | {"exactprob", "numpy", "scipy", "sympy", "mpmath", "pandas"}


def is_library(thing: object) -> bool:
    """Whether a function or a class comes with Python or with a library that we know."""
    return str(getattr(thing, "__module__", "")).partition(".")[0] in _LIBRARIES


@functools.lru_cache(maxsize=1024)
def names_read(code: types.CodeType) -> frozenset[str]:
    """The globals and attributes that some code names, inner functions included."""
    inner = (names_read(c) for c in code.co_consts if isinstance(c, types.CodeType))
    return frozenset(code.co_names).union(*inner)


def within_reach(function: object) -> Iterator[object]:
    """The function, the values of the names that it reads, and theirs. Containers stay shut."""
    seen, pending, names = {id(function)}, [function], frozenset[str]()
    while pending:
        value = pending.pop()
        yield value
        found: list[object] = []
        if isinstance(value, types.FunctionType) and not is_library(value):
            own = names_read(value.__code__)
            names |= own
            found += [value.__globals__[name] for name in own if name in value.__globals__]
            found += [c.cell_contents for c in value.__closure__ or () if c != types.CellType()]
            found += [*(value.__defaults__ or ()), *(value.__kwdefaults__ or {}).values()]
        elif isinstance(value, (types.MethodType, types.BuiltinMethodType)):
            found += [value.__self__, getattr(value, "__func__", None)]  # Its names come first.
        elif isinstance(value, functools.partial):
            found += [value.func, *value.args, *value.keywords.values()]
        elif isinstance(value, type) or not is_library(type(value)):
            owner = value if isinstance(value, type) else type(value)
            if not is_library(owner):
                members = {**vars(owner), **getattr(value, "__dict__", {})}
                found += [x for name, x in members.items() if name in names or name == "__call__"]
        for other in found:
            if id(other) not in seen:
                seen.add(id(other))
                pending.append(other)
