"""What the functions of libraries do, as far as a simulation goes.

Only what is known to depend on its arguments alone is run. So a draw cannot hide in foreign code.
"""

from __future__ import annotations

import builtins
import enum
import functools
import operator
import random
import sys
import sysconfig
import types

import numpy as np

from exactprob.explore.simulation.program.steps import Value
from exactprob.explore.simulation.values.paths import current, refuse
from exactprob.explore.simulation.values.standins import NUMBERS, define


class Effect(enum.Enum):
    PURE = "it depends on its arguments alone"
    DRAWS = "it draws, or makes a generator"
    SHOWS = "it only shows, logs or waits"
    CLOCK = "reads the clock"
    INPUT = "asks for input"
    FOREIGN = "is foreign code, which may draw or depend on the machine"


GENERATORS = (random.Random, np.random.Generator, np.random.RandomState)
_PURE = (
    *("builtins", "math", "cmath", "operator", "itertools", "functools", "collections", "heapq"),
    *("bisect", "copy", "fractions", "decimal", "statistics", "string", "re", "enum", "typing"),
    *("dataclasses", "abc", "numbers", "types", "contextlib", "textwrap", "array", "__future__"),
)
_PURE_IN_PART = ("numpy", "scipy", "networkx", "json")
_SHOWING = ("logging", "warnings", "pprint", "matplotlib", "pylab", "seaborn", "tqdm", "IPython")
_BY_NAME = {
    "builtins.print": Effect.SHOWS,
    "builtins.input": Effect.INPUT,
    "time.sleep": Effect.SHOWS,
    "io.write": Effect.SHOWS,
    "io.flush": Effect.SHOWS,
    "ipykernel.write": Effect.SHOWS,
    "sys.setrecursionlimit": Effect.SHOWS,
    "statistics.samples": Effect.FOREIGN,
    "statistics.kde_random": Effect.FOREIGN,
    **dict.fromkeys(
        (f"builtins.{x}" for x in ("open", "eval", "exec", "id", "globals", "locals", "exit")),
        Effect.FOREIGN,
    ),
}
DISGUISED_BUILTINS = {
    name: getattr(builtins, name) for name in ("print", "input", "open", "eval", "exec", "id")
}
# Parts of the names of those libraries' functions that draw, or use files.
_TELLING = (
    *("rand", "rvs", "sampl", "shuffle", "permut", "bootstrap", "monte", "qmc", "generators"),
    *("load", "dump", "save", "file", "read", "write", "txt", "memmap", "datetime"),
)
_INSTALLED = tuple({sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")})


def module_of(thing: Value) -> str:
    if isinstance(thing, types.ModuleType):
        return thing.__name__
    if isinstance(thing, types.FunctionType):
        return str(thing.__globals__.get("__name__", ""))
    if isinstance(thing, types.MethodType):
        return module_of(thing.__func__)
    owner = getattr(thing, "__objclass__", None) or getattr(thing, "__self__", None)
    if owner is not None and not isinstance(thing, type):
        if isinstance(owner, types.ModuleType):
            return str(thing.__module__ or owner.__name__)
        kinds = (owner if isinstance(owner, type) else type(owner)).__mro__
        return next((k for k in kinds if thing.__name__ in vars(k)), type).__module__
    return str(getattr(thing, "__module__", None) or type(thing).__module__)


@functools.lru_cache(maxsize=1024)
def is_installed(module: str) -> bool:
    """Whether a module comes with Python or was installed beside it."""
    package = module.partition(".")[0]
    if package in ("exactprob", *sys.builtin_module_names) or package.startswith("_cython"):
        return True
    file = getattr(sys.modules.get(package), "__file__", None) or ""
    return package != "__main__" and (file.startswith(_INSTALLED) or "-packages" in file)


def name_of(function: Value) -> str:
    return str(getattr(function, "__name__", type(function).__name__))


def effect_of(thing: Value) -> Effect:
    """Of a library's function, class, module or object."""
    if isinstance(getattr(thing, "__self__", thing), GENERATORS):
        return Effect.DRAWS
    return _effect(module_of(thing), name_of(thing))


@functools.lru_cache(maxsize=4096)
def _effect(module: str, name: str) -> Effect:
    package = module.partition(".")[0].lstrip("_") if module != "__future__" else module
    if module.startswith(("random", "secrets", "numpy.random")) and package in _DRAWING:
        return Effect.DRAWS
    if known := _BY_NAME.get(f"{package}.{name}"):
        return known
    if package in _PURE or package in ("pydecimal", "collections_abc"):
        return Effect.PURE
    if package in _PURE_IN_PART:
        is_telling = any(part in f"{module}.{name}" for part in _TELLING)
        return Effect.FOREIGN if is_telling else Effect.PURE
    if package in _SHOWING:
        return Effect.SHOWS
    return Effect.CLOCK if package in ("time", "datetime", "timeit") else Effect.FOREIGN


_DRAWING = ("random", "secrets", "numpy")


class Disguise:
    """A library's module, function or object, whose calls come to the simulation in progress.

    The user's globals hold these while a simulation is read, so code that runs natively draws
    through us as well. To any other thread it is the real thing.
    """

    def __init__(self, real: Value) -> None:
        self.__wrapped__ = real

    def __getattr__(self, name: str) -> Value:
        found = vars(self)[name] = disguised(getattr(self.__wrapped__, name))
        return found

    def __call__(self, /, *arguments: Value, **named: Value) -> Value:
        if current.caller is None:
            return self.__wrapped__(*map(undisguised, arguments), **named)
        return current.caller(self.__wrapped__, arguments, named)

    def __instancecheck__(self, value: object) -> bool:
        return isinstance(undisguised(value), self.__wrapped__)

    @property  # type: ignore[misc]
    def __class__(self) -> Value:
        return type(self.__wrapped__)


def _refusing(operation: Value) -> Value:
    def method(self: Disguise, *operands: Value) -> Value:
        if current.caller is not None:
            refuse(
                f"a {type(self.__wrapped__).__name__} from outside the function is used, which "
                "cannot be copied; make it inside, or use a list or a dict"
            )
        return operation(self.__wrapped__, *operands)

    return method


for _operation in (iter, next, len, operator.getitem, operator.setitem, operator.contains):
    define(Disguise, _operation.__name__, _refusing(_operation))
define(Disguise, "bool", lambda self: not hasattr(self.__wrapped__, "__len__") or bool(len(self)))


def disguised(thing: Value) -> Value:
    if thing is None or type(thing) in NUMBERS or type(thing) in (str, bytes, complex):
        return thing
    if isinstance(thing, type) and issubclass(thing, BaseException):
        return thing
    is_module = isinstance(thing, types.ModuleType)
    is_code = isinstance(thing, (type, np.ufunc)) or (
        callable(thing) and hasattr(thing, "__name__")
    )
    if is_module and module_of(thing).partition(".")[0] in _PURE_IN_PART:
        return Disguise(thing)
    return thing if (is_module or is_code) and effect_of(thing) is Effect.PURE else Disguise(thing)


def undisguised(thing: Value) -> Value:
    return thing.__wrapped__ if type(thing) is Disguise else thing
