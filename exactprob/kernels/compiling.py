"""Run a kernel as plain Python, or compiled by numba once a large job has come along.

Importing numba and loading the kernels takes longer than a small job does, so until then a kernel
runs as it is written, on memoryviews. A kernel allocates nothing and checks no bounds.
"""

from __future__ import annotations

import os
import threading
import types
import zlib
from collections.abc import Callable, Iterator, Mapping
from typing import Generic, ParamSpec, TypeVar, cast

import numpy as np

from exactprob import limits
from exactprob.progress import track

P = ParamSpec("P")
R = TypeVar("R")
Helper = TypeVar("Helper", bound=Callable[..., object])

# A model of this many transitions takes about as long uncompiled as numba takes to load.
LARGE = 15_000
_NUMBA_MEGABYTES = 600
_TESTED_NUMBA = (0, 68)
_LARGEST_WORD = 2**63 - 1

# What is compiled for each helper: its own source, or a twin that uses machine words.
_helpers: dict[object, Callable[..., object]] = {}
_modular_helpers: dict[object, Callable[..., object]] = {}
_compiled_helpers: dict[tuple[object, bool], object] = {}
_loaders: list[Callable[[], None]] = []
_lock = threading.RLock()
is_on = False


def helper(function: Helper) -> Helper:
    """Let kernels call this function."""
    _helpers[function] = function
    return function


def compiled_as(twin: Callable[..., object]) -> Callable[[Helper], Helper]:
    """A helper that needs Python's unbounded integers, with a twin that wraps round instead."""

    def register(function: Helper) -> Helper:
        _helpers[function] = twin
        return function

    return register


def for_residues(branch: Callable[..., object]) -> Callable[[Helper], Helper]:
    """A helper for floats too, of which only this branch is compiled where there is a modulus.

    With both, numba would give it one result type, and round every residue to a double.
    """

    def register(function: Helper) -> Helper:
        _modular_helpers[function] = branch
        return helper(function)

    return register


def expect(size: float) -> None:
    """Announce a job of so many steps. EXACTPROB_COMPILE=0 or 1 overrides the choice."""
    global is_on
    choice = os.environ.get("EXACTPROB_COMPILE")
    if is_on or choice == "0" or (size < LARGE and choice != "1"):
        return
    if limits.spare_address_space() < _NUMBA_MEGABYTES:  # LLVM would abort the process.
        return
    with _lock:
        for load in track(list(_loaders), "compiling, once after installing", len(_loaders)):
            load()
        is_on = True


class Kernel(Generic[P, R]):
    """A decorator. One with a `Modulus` is compiled twice: for doubles, and for residues."""

    def __init__(self, source: Callable[P, R]) -> None:
        self._source = source
        kinds = [kind for name, kind in source.__annotations__.items() if name != "return"]
        self._kinds: list[str] = kinds
        self._modulus_at = kinds.index("Modulus") if "Modulus" in kinds else None
        self._numbers_at = next(
            (i for i, k in enumerate(kinds) if k in ("Floats", "Numbers")), None
        )
        self._variants: dict[bool, Callable[..., R]] = {}
        _loaders.append(self._load)

    def __call__(self, *arguments: P.args, **named: P.kwargs) -> R:
        modulus = None if self._modulus_at is None else arguments[self._modulus_at]
        numbers = None if self._numbers_at is None else arguments[self._numbers_at]
        are_objects = isinstance(numbers, np.ndarray) and numbers.dtype == object
        if is_on and not are_objects and not (isinstance(modulus, int) and modulus > _LARGEST_WORD):
            return self._variant(modulus is not None)(*arguments)
        source: Callable[..., R] = self._source
        return source(*map(_plain, arguments))

    def _load(self) -> None:
        self._variant(False)
        if self._modulus_at is not None:
            self._variant(True)

    def _variant(self, modular: bool) -> Callable[..., R]:
        if modular not in self._variants:
            with _lock:
                self._variants[modular] = self._compile(modular)
        return self._variants[modular]

    def _compile(self, modular: bool) -> Callable[..., R]:
        import numba

        function = _with_compiled_helpers(self._source, modular)
        # numba would notice a change to the kernel's own file only. A cache file for each variant
        # also keeps two processes that start at once from mixing their entries up.
        version = zlib.crc32(repr(list(_fingerprint(self._source))).encode())
        function.__qualname__ += f"_{int(modular)}_{version:x}"
        signature = tuple(_numba_type(k, modular, function.__globals__) for k in self._kinds)
        options = {"nogil": True, "error_model": "numpy", "_nrt": False}
        try:
            compiled = _from_cache(function, signature, options) or numba.njit(
                [signature], cache=True, **options
            )(function)
        except Exception:  # No folder can be written to, or the cache is damaged.
            compiled = numba.njit([signature], **options)(function)
        return cast(Callable[..., R], compiled)


def _from_cache(
    function: types.FunctionType, signature: tuple[object, ...], options: Mapping[str, object]
) -> object:
    """The kernel as it was last compiled, or None.

    numba's own way first loads all that compiling needs, which takes 0.4 s and 50 MB. This goes
    round that by private names, so only in the release of numba that it is tested with.
    """
    import numba

    if numba.version_info.short != _TESTED_NUMBA:
        return None
    from numba.core.compiler_lock import global_compiler_lock

    dispatcher = numba.njit(cache=True, **options)(function)
    with global_compiler_lock:
        stored = dispatcher._cache._load_overload(signature, dispatcher.targetctx)
    if stored is None:
        return None
    dispatcher.add_overload(stored)
    dispatcher.disable_compile()
    return dispatcher


def _plain(argument: object) -> object:
    """A memoryview gives Python's numbers, which are quicker than NumPy's and never overflow."""
    if isinstance(argument, np.ndarray):
        return argument if argument.dtype == object else argument.data
    if isinstance(argument, tuple):
        record: Callable[..., object] = type(argument)
        return record(*map(_plain, argument))
    return argument.item() if isinstance(argument, np.generic) else argument


def _called_helpers(function: Callable[..., object]) -> Iterator[tuple[str, object]]:
    for name in function.__code__.co_names:
        value = function.__globals__.get(name)
        if isinstance(value, types.FunctionType) and value in _helpers:
            yield name, value


def _fingerprint(function: Callable[..., object]) -> Iterator[object]:
    code = function.__code__
    constants = (function.__globals__.get(name) for name in code.co_names)
    yield code.co_code, code.co_consts, [c for c in constants if isinstance(c, (int, float))]
    for _, called in _called_helpers(function):
        yield from _fingerprint(_helpers[called])


def _with_compiled_helpers(function: Callable[..., object], modular: bool) -> types.FunctionType:
    import numba

    scope = dict(function.__globals__)
    for name, called in _called_helpers(function):
        if (called, modular) not in _compiled_helpers:
            options = {"error_model": "numpy", "_nrt": False, "no_cpython_wrapper": True}
            branch = _modular_helpers.get(called) if modular else None
            source = _with_compiled_helpers(branch or _helpers[called], modular)
            _compiled_helpers[called, modular] = numba.njit(
                no_cfunc_wrapper=True, forceinline=True, **options
            )(source)
        scope[name] = _compiled_helpers[called, modular]
    return types.FunctionType(function.__code__, scope)


def _numba_type(kind: str, modular: bool, scope: dict[str, object]) -> object:
    from numba import types as numba

    known = {
        "int": numba.int64,
        "float": numba.float64,
        "bool": numba.boolean,
        "Ints": numba.int32[::1],
        "Longs": numba.int64[::1],
        "Signs": numba.int8[::1],
        "Flags": numba.boolean[::1],
        "Floats": numba.float64[::1],
        "IntGrid": numba.int32[:, ::1],
        "LongGrid": numba.int64[:, ::1],
        "SingleGrid": numba.float32[:, ::1],
        "Numbers": numba.int64[::1] if modular else numba.float64[::1],
        "Modulus": numba.int64 if modular else numba.none,
    }
    if kind in known:
        return known[kind]
    record = cast(type, scope[kind])  # A named tuple of arrays.
    fields = [getattr(field, "__forward_arg__", field) for field in record.__annotations__.values()]
    return numba.BaseTuple.from_types([known[str(field)] for field in fields], record)
