"""Run the real function a few times, as a check on the reading."""

from __future__ import annotations

import contextlib
import pickle
import random
import sys
import time
import types
from collections.abc import Callable

import numpy as np

from exactprob.explore.simulation.libraries import Disguise, Effect, effect_of, module_of, name_of
from exactprob.explore.simulation.libraries import undisguised as real
from exactprob.explore.simulation.program.steps import Value
from exactprob.explore.simulation.snapshot import Remembering
from exactprob.explore.simulation.values.paths import current
from exactprob.explore.simulation.world import World

_RUNS, _MOST_LINES = 12, 20_000
_PAUSE = 0.05


class _GaveUp(BaseException):
    """The runs take long, or would do more than draw and print."""


class _RealDraws:
    """From generators of our own, so that the caller's stay as they are."""

    def __init__(self) -> None:
        self._lines = 0
        self._generators = random.Random(0), np.random.RandomState(0), np.random.default_rng(0)

    def __call__(self, function: Value, arguments: Value, named: dict[str, Value]) -> Value:
        if type(function) is Remembering:
            return function.cached(*arguments, **named)
        effect, name = effect_of(function), name_of(function)
        if effect is Effect.PURE:
            return function(*map(real, arguments), **named)
        if name in ("print", "seed", "sleep"):
            return None
        if effect is not Effect.DRAWS:
            raise _GaveUp
        python, legacy, modern = self._generators
        owner = getattr(function, "__self__", function)
        is_modern = name == "default_rng" or isinstance(owner, np.random.Generator)
        is_numpy = "numpy" in module_of(owner)
        generator = modern if is_modern else legacy if is_numpy else python
        if isinstance(function, type) or name == "default_rng":
            return Disguise(generator)
        if not hasattr(generator, name):
            raise _GaveUp
        return getattr(generator, name)(*arguments, **named)

    def trace(self, frame: types.FrameType, event: str, _: object) -> Value:
        self._lines += 1
        if self._lines > _MOST_LINES:
            raise _GaveUp
        return self.trace


def real_results(make_world: Callable[[], World], run: Callable[[World], Value]) -> list[Value]:
    draws, found = _RealDraws(), []
    before, tracer = current.caller, sys.gettrace()
    with contextlib.suppress(_GaveUp):
        for _ in range(_RUNS):
            world = make_world()
            with world.installed():
                current.caller = draws
                sys.settrace(draws.trace)
                try:
                    found.append(run(world))
                finally:
                    sys.settrace(tracer)
                    current.caller = before
    return found


def generator_states() -> tuple[Value, Value]:
    """Those of the global generators, which no reading may move."""
    return random.getstate(), pickle.dumps(np.random.get_state(legacy=False))


def restore_generators(states: tuple[Value, Value]) -> None:
    random.setstate(states[0])
    np.random.set_state(pickle.loads(states[1]))


def is_another_thread_drawing() -> bool:
    before = generator_states()
    time.sleep(_PAUSE)
    return generator_states() != before
