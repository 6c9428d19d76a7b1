"""Notice a user's function that draws random numbers, where it must give one answer for a state."""

from __future__ import annotations

import contextlib
import random
import sys
import types
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from exactprob.errors import InputError
from exactprob.explore.inspecting import is_library, names_read, within_reach
from exactprob.model.states import at, located

T = TypeVar("T")
# The arguments of each call of a function, state first.
Calls = Callable[[], Iterable[tuple[object, ...]]]

# Code that names one of these may draw from a generator that it makes, or that has no state.
_MAKERS = frozenset(("default_rng", "Random", "RandomState", "SystemRandom", "secrets", "urandom"))
_REPEATS = 12


class Generators:
    """Python's and NumPy's own generators, and those that a function can get at."""

    def __init__(self, function: object) -> None:
        self.may_make_one = False
        self._states: list[Callable[[], object]] = [random.getstate]
        numpy = sys.modules.get("numpy.random")
        if numpy is not None:
            self._watch_numpy(numpy, numpy.get_bit_generator())
        for value in within_reach(function):
            if isinstance(value, types.FunctionType) and not is_library(value):
                self.may_make_one |= not _MAKERS.isdisjoint(names_read(value.__code__))
            elif isinstance(value, random.SystemRandom):
                self.may_make_one = True
            elif isinstance(value, random.Random):
                self._states.append(value.getstate)
            elif numpy is not None:
                self._watch_numpy(numpy, getattr(value, "__self__", value))

    def _watch_numpy(self, numpy: types.ModuleType, value: object) -> None:
        if isinstance(value, numpy.Generator):
            value = value.bit_generator
        if isinstance(value, numpy.BitGenerator):
            self._states.append(lambda: _flat(value.state))
        elif isinstance(value, numpy.RandomState):
            self._states.append(lambda: _flat(value.get_state(legacy=False)))

    def states(self) -> list[object]:
        return [state() for state in self._states]


def _flat(state: object) -> object:
    if isinstance(state, dict):
        return list(map(_flat, state.values()))
    return state.tobytes() if hasattr(state, "tobytes") else state


@contextlib.contextmanager
def forbidding_draws(function: Callable[..., object], name: str, calls: Calls) -> Iterator[None]:
    """For a `with` block that makes these calls.

    Another thread may draw meanwhile, so a generator that moved only raises a suspicion. The
    function is to blame if it moves one on every repeat of one call, or asks the system for chance.
    """
    generators, had_numpy = Generators(function), "numpy.random" in sys.modules
    before = generators.states()
    yield
    is_new = not had_numpy and "numpy.random" in sys.modules
    if generators.may_make_one or is_new or generators.states() != before:
        generators = Generators(function)
        for arguments in calls():
            if all(_draws(function, arguments, generators) for _ in range(_REPEATS)):
                raise InputError(
                    f"{at(arguments[0])}: {name} draws a random number, so the answer would change "
                    "from run to run. List every outcome with its chance instead"
                )


def _draws(
    function: Callable[..., object], arguments: tuple[object, ...], generators: Generators
) -> bool:
    asked_system = False

    def watch(frame: types.FrameType, event: str, called: object) -> None:
        nonlocal asked_system
        if event == "c_call":
            asked_system |= getattr(called, "__name__", "") == "urandom"
        elif event == "call" and frame.f_code is random.Random.seed.__code__:
            asked_system |= frame.f_locals["a"] is None

    before, profiler = generators.states(), sys.getprofile()
    sys.setprofile(watch)
    try:
        given = function(*arguments)
        for part in given.values() if isinstance(given, dict) else [given]:
            if isinstance(part, Iterator):  # A generator draws only as it is read.
                list(part)
    finally:
        sys.setprofile(profiler)
    return asked_system or generators.states() != before


def call_each(
    function: Callable[..., object], name: str, calls: Calls, read: Callable[[object], T]
) -> list[T]:
    """What is read from each call. An error names the state."""
    found: list[T] = []
    with forbidding_draws(function, name, calls):
        for arguments in calls():
            try:
                found.append(read(function(*arguments)))
            except Exception as error:
                raise located(error, name, at(arguments[0])) from error
    return found
