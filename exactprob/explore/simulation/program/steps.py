"""The steps of a routine. None has a call inside it, so a draw is always near a step's start."""

from __future__ import annotations

import ast
import enum
import types
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeAlias

# Whatever the user's program holds. It is checked by running it, as Python does.
Value: TypeAlias = Any


class Variables(dict[str, Value]):
    """A frame's variables. One that an inner function shares is held in a cell."""

    def __missing__(self, name: str) -> Value:
        raise UnboundLocalError(f"{name} is used before it has a value")


class Kind(enum.Enum):
    DO = "run a statement"
    JUMP = "go to the label"
    UNLESS = "go to the label if the expression is false"
    CALL = "call, and put the result in the target"
    ITERATE = "put an iterator of the expression in the target"
    NEXT = "put the iterator's next item in the target, or go to the label"
    YIELD = "hand the expression to the loop that asked"
    RETURN = "end the routine"


@dataclass(eq=False)
class Label:
    position: int = -1


@dataclass(eq=False)
class Handler:
    """Where an error goes, and its variable. It `catches` unless it only cleans up."""

    label: Label
    variable: str
    catches: bool


@dataclass(eq=False)
class Tail:
    """All that is left after a call: return its result plus `added`, or else a constant."""

    added: Callable[[Variables], tuple[Value, ...]]
    constant: ast.Constant | None


@dataclass(eq=False)
class Step:
    kind: Kind
    node: ast.stmt | ast.expr
    line: int
    handler: Handler | None
    target: str = ""
    label: Label = field(default_factory=Label)
    # For ITERATE: no break or return leaves the loop.
    runs_to_its_end: bool = False
    # The rest is filled in when the routine is compiled.
    run: Callable[[Variables], Value] = field(init=False)
    reads: frozenset[str] = frozenset()
    # The variables that may still be read: before this step, and while it waits for a callee.
    live: tuple[str, ...] = ()
    live_while_waiting: tuple[str, ...] = ()
    tail: Tail | None = None


@dataclass(eq=False)
class Routine:
    """`cells` are its variables that inner functions share, and `free` those of outer ones."""

    name: str
    file: str
    binder: types.CodeType
    cells: tuple[str, ...]
    free: tuple[str, ...]
    is_generator: bool
    steps: list[Step] = field(default_factory=list)
