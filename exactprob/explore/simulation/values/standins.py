"""The base of the stand-ins, and the one for a value of which nothing is known."""

from __future__ import annotations

import abc
import sys
from collections.abc import Callable
from decimal import Decimal
from fractions import Fraction
from typing import NoReturn, TypeVar

import numpy as np

from exactprob.explore.simulation.program.routines import STEP
from exactprob.explore.simulation.program.steps import Value
from exactprob.explore.simulation.values.chances import Relation
from exactprob.explore.simulation.values.paths import Refinement, TooCoarse, need, path

T = TypeVar("T")

INTEGERS = frozenset((int, bool, np.int64, np.int32, np.bool_))
NUMBERS = INTEGERS | {float, np.float64, np.float32, Fraction, Decimal}
COMPARISONS: dict[str, Relation] = {
    "lt": "<",
    "le": "<=",
    "eq": "=",
    "ne": "!=",
    "ge": ">=",
    "gt": ">",
}
ARITHMETIC = ("add", "sub", "mul", "truediv", "floordiv", "mod", "pow")
BINARY = (*ARITHMETIC, "divmod", "matmul", "and", "or", "xor", "lshift", "rshift")
UNARY = ("neg", "pos", "abs", "round", "floor", "ceil", "trunc")
# All that Python may ask of an object.
OPERATIONS = (
    *COMPARISONS,
    *BINARY,
    *(f"r{name}" for name in BINARY),
    *UNARY,
    *("invert", "bool", "int", "float", "complex", "index", "hash", "str", "repr", "format"),
    *("len", "iter", "next", "reversed", "contains", "getitem", "setitem", "delitem", "call"),
    *("reduce_ex", "enter", "exit"),
)


def is_a(value: object, kind: type | tuple[type, ...]) -> bool:
    """Unlike isinstance, it asks the value nothing."""
    return issubclass(type(value), kind)


class StandIn:
    """Whatever a subclass does not answer makes the reading start again, keeping more."""

    __slots__ = ()
    # NumPy then leaves mixed arithmetic to the stand-in.
    __array_ufunc__ = None

    @abc.abstractmethod
    def _refinement(self) -> Refinement: ...

    def _unanswered(self, *_: object, **__: object) -> NoReturn:
        need(self._refinement())

    def _stumped_by(self, *operands: Value) -> NoReturn:
        """An operand that was left out is to blame first."""
        unknown = [x for x in operands if is_a(x, Scalar) and x._blame % 2]
        blamed: StandIn = unknown[0] if unknown else self
        blamed._unanswered()

    def __getattr__(self, name: str) -> Value:
        self._unanswered()

    @property  # type: ignore[misc]
    def __class__(self) -> Value:
        """isinstance asks for it."""
        self._unanswered()


def define(kind: type, name: str, method: Callable[..., object]) -> None:
    setattr(kind, f"__{name}__", method)


for _name in OPERATIONS:
    define(StandIn, _name, StandIn._unanswered)


class Scalar(StandIn):
    """It stands for a number or a text, so arithmetic on it changes nothing else."""

    __slots__ = ()
    # Of two operands, that with the higher number is made exact first: nothing known, a label, a
    # tally, and last what can only be refused.
    _blame = 1

    def _derived(self, other: Value = 0) -> Unknown:
        """The result of an operation that the stand-in cannot follow.

        An error in it would go unseen, so it has to be worked out where errors are caught.
        """
        is_plain = type(other) in NUMBERS or type(other) is str or is_a(other, Scalar)
        blamed: Scalar = other if is_a(other, Scalar) and other._blame > self._blame else self
        if not is_plain or path().is_catching() or not _is_called_by_a_step():
            blamed._unanswered()
        return Unknown(blamed._refinement())


def _is_called_by_a_step() -> bool:
    frame = sys._getframe()
    while frame.f_back and frame.f_globals.get("__name__", "").startswith(_PACKAGE):
        if frame.f_code.co_name in (STEP, attempt.__name__):
            return True
        frame = frame.f_back
    return frame.f_code.co_name == STEP


_PACKAGE = __name__.rpartition(".values")[0]

for _name in (*ARITHMETIC, *(f"r{name}" for name in ARITHMETIC), "neg", "pos", "abs"):
    define(Scalar, _name, Scalar._derived)


class Unknown(Scalar):
    """A number or a text that has been left out. It is never None, True or False."""

    __slots__ = ("_cure",)
    _blame = 3

    def __init__(self, cure: Refinement) -> None:
        self._cure = cure

    def _refinement(self) -> Refinement:
        return self._cure


class Ignored(Unknown):
    """What only shows or logs, such as a plot. Using it changes nothing that the game reads."""

    __slots__ = ()

    def __getattr__(self, name: str) -> Value:
        return self._unanswered() if name.startswith("__") else self

    def __call__(self, *_: object, **__: object) -> Ignored:
        return self

    __getitem__ = __setitem__ = __enter__ = __call__

    def __exit__(self, *_: object) -> None:
        pass


def attempt(function: Callable[..., T], *arguments: object, **named: object) -> T | Unknown:
    """For a function that changes nothing: what it cannot tell matters only if it is used."""
    try:
        return function(*arguments, **named)
    except TooCoarse as signal:
        if path().is_catching():
            raise
        path().interruption = None
        return Unknown(signal.refinement)
