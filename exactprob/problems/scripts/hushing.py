"""Run a script's statement with no output and no input, and notice if it draws."""

from __future__ import annotations

import contextlib
import io
import os
import random
import sys
import types
import warnings
from collections.abc import Iterable, Iterator
from typing import NoReturn

import numpy as np

DRAWS, ASKS = "a random draw", "input"
_SEED_BITS = 128


class Stopped(BaseException):
    """Its text is DRAWS or ASKS."""


class _NoInput(io.StringIO):
    was_asked = False

    def read(self, *_: object) -> NoReturn:
        self.was_asked = True
        raise Stopped(ASKS)

    readline = readlines = __next__ = read

    @property
    def buffer(self) -> _NoInput:  # type: ignore[override]
        return self


@contextlib.contextmanager
def hushed(file: str) -> Iterator[None]:
    """As if the file were run with no arguments."""
    before, stdin = (sys.stdin, sys.stdout, sys.stderr, sys.argv), _NoInput()
    with open(os.devnull, "w", encoding="utf-8") as nowhere, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        sys.stdin, sys.stdout, sys.stderr, sys.argv = stdin, nowhere, nowhere, [file]
        try:
            yield
        finally:
            sys.stdin, sys.stdout, sys.stderr, sys.argv = before
    if stdin.was_asked:  # The script caught the signal.
        raise Stopped(ASKS)


@contextlib.contextmanager
def without_draws(values: Iterable[object]) -> Iterator[None]:
    """Python's draws are stopped at once. NumPy's show only in the state of a generator."""
    has_drawn = False

    def watch(frame: types.FrameType, event: str, called: object) -> None:
        nonlocal has_drawn
        if event == "c_call" and _is_draw(frame, called):
            has_drawn = True
            raise Stopped(DRAWS)

    kinds = (np.random.Generator, np.random.RandomState)
    generators = [np.random.mtrand._rand, *(x for x in values if issubclass(type(x), kinds))]
    before, profiler = list(map(_state, generators)), sys.getprofile()
    sys.setprofile(watch)
    try:
        yield
    finally:
        sys.setprofile(profiler)
    if has_drawn or before != list(map(_state, generators)):
        raise Stopped(DRAWS)


def _is_draw(frame: types.FrameType, called: object) -> bool:
    name = getattr(called, "__name__", "")
    if name == "urandom":  # NumPy seeds a new generator so.
        return frame.f_locals.get("k") != _SEED_BITS
    is_method = isinstance(getattr(called, "__self__", None), random.Random)
    return is_method and name in ("random", "getrandbits")


def _state(generator: object) -> object:
    bits = getattr(generator, "bit_generator", None) or generator._bit_generator  # type: ignore[attr-defined]
    return [x.tobytes() if isinstance(x, np.ndarray) else x for x in bits.state["state"].values()]
