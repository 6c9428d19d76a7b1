"""One path through a stretch of the program, as the stand-ins see it.

A stretch is run again and again from one state. Each draw takes the next option that the trail
names, so the runs together list every way in which the stretch can go.
"""

from __future__ import annotations

import abc
import math
import threading
from collections.abc import Callable, Hashable, Sequence
from typing import NoReturn, Protocol, TypeAlias

import numpy as np
from flint import fmpq

from exactprob.errors import InputError, brief
from exactprob.explore.simulation.program.steps import Value
from exactprob.explore.simulation.values.chances import ONE, as_chance, combined
from exactprob.explore.simulation.values.places import Place
from exactprob.formulas.reading import Quantity
from exactprob.numbers.floats import as_meant

# It makes the states keep more of some value, or raises the error that says why none would do.
Refinement: TypeAlias = Callable[[], None]


def owner_of(refinement: Refinement) -> object:
    """The place, or the world, that it changes."""
    return getattr(getattr(refinement, "func", refinement), "__self__", None)


class TooCoarse(BaseException):
    """The program asked what a stand-in does not know. `except Exception` does not catch it."""

    def __init__(self, refinement: Refinement) -> None:
        self.refinement = refinement


class _World(Protocol):
    keeps_order_of_sets: bool

    def keep_order_of_sets(self) -> None: ...


class Path(abc.ABC):
    world: _World

    def __init__(self) -> None:
        # For each draw so far: the option taken, and how many there are.
        self.trail: list[list[int]] = []
        self.depth = 0
        self.factors: dict[Hashable, Quantity] = {}
        # It outlasts a bare `except` in code that runs natively.
        self.interruption: BaseException | None = None
        self.inexact: dict[str, float] = {}

    @abc.abstractmethod
    def before_draw(self) -> None: ...

    @abc.abstractmethod
    def option(self, count: int) -> int:
        """Which of so many ways this path goes. The caller sets its chance among the factors."""

    @abc.abstractmethod
    def where(self) -> str:
        """The user's file and line."""

    @abc.abstractmethod
    def site(self) -> Place | None:
        """The place of the call that draws. None in native code, which gets plain values."""

    @abc.abstractmethod
    def is_for_a_list(self) -> bool:
        """Whether what is drawn goes straight into a list that is kept in order."""

    @abc.abstractmethod
    def is_catching(self) -> bool:
        """Whether the program would go on after an error here."""

    @abc.abstractmethod
    def stop_soon(self) -> bool:
        """End the stretch after this step, if that can be done."""

    def uniformly(self, count: int) -> int:
        if count == 1:
            return 0
        taken = self.option(count)
        self.factors[self.depth] = fmpq(1, count)
        return taken

    def choose(self, chances: Sequence[Quantity], key: Hashable = None) -> int:
        """A later choice with the same key replaces this one's chance."""
        possible = [i for i, chance in enumerate(chances) if chance != 0]
        taken = possible[self.option(len(possible))] if len(possible) > 1 else possible[0]
        chance = chances[taken]
        checked = chance if isinstance(chance, fmpq) else as_chance(chance)
        self.factors[key or object()] = checked
        return taken

    def among(self, weights: Sequence[int]) -> int:
        possible = [i for i, weight in enumerate(weights) if weight]
        if len(possible) == 1:
            return possible[0]
        taken = possible[self.option(len(possible))]
        self.factors[self.depth] = fmpq(weights[taken], sum(weights))
        return taken

    def chance(self) -> Quantity:
        product: Quantity = ONE
        for factor in self.factors.values():
            product = factor if product is ONE else combined(product, "*", factor)
        return product

    def exactly(self, number: Value) -> fmpq:
        """A number of the program's, with a float read as meant."""
        if isinstance(number, (int, np.integer, np.bool_)):
            return fmpq(int(number))
        if isinstance(number, (float, np.floating)):
            if not math.isfinite(number):
                refuse(f"{brief(number)} is used as a chance or returned")
            value, case = as_meant(float(str(number)))
            if case == "binary":
                self.inexact.setdefault(self.where(), float(number))
            return value
        return fmpq(*map(int, number.as_integer_ratio()))


class _Current(threading.local):
    path: Path | None = None
    # What a call of a library's function does, while this thread is in a simulation.
    caller: Callable[[object, tuple[object, ...], dict[str, object]], object] | None = None


current = _Current()


def path() -> Path:
    if current.path is None:
        raise InputError("a value from inside a simulation was used after it had been read")
    return current.path


def interrupt(signal: BaseException) -> NoReturn:
    path().interruption = signal
    raise signal


def need(refinement: Refinement) -> NoReturn:
    interrupt(TooCoarse(refinement))


def refusal(reason: str) -> Refinement:
    """It is raised only if the value at this line turns out to matter."""
    place = path().where()

    def raise_it() -> None:
        raise InputError(f"{place}: {reason}")

    return raise_it


def refuse(reason: str) -> NoReturn:
    need(refusal(reason))
