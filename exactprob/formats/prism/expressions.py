"""Typed expressions, after constants, formulas, labels and renaming have been put in.

Nodes compare by identity, and a formula that is used twice is one node, so a walk over a tree
should remember where it has been.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal, NamedTuple, TypeAlias

from flint import fmpq

Type: TypeAlias = Literal["bool", "int", "double"]


class Place(NamedTuple):
    file: str
    line: int
    column: int

    def __str__(self) -> str:
        return f"{self.file}, line {self.line}, column {self.column}"


@dataclass(frozen=True, eq=False)
class Expression:
    type: Type
    place: Place

    @property
    def variables(self) -> frozenset[int]:
        """The positions, in the model's list, of the variables that it reads."""
        return frozenset()


@dataclass(frozen=True, eq=False)
class Constant(Expression):
    value: bool | int | fmpq


@dataclass(frozen=True, eq=False)
class Symbol(Expression):
    """A `const double` that has no value."""

    name: str


@dataclass(frozen=True, eq=False)
class Read(Expression):
    variable: int

    @property
    def variables(self) -> frozenset[int]:
        return frozenset([self.variable])


@dataclass(frozen=True, eq=False)
class Operation(Expression):
    """The operators, by their number of operands:

    one: ! neg floor ceil round
    two: - / = != < <= > >= => <=> pow mod log
    two or more: & | + * min max
    an odd number: ? takes condition, value, condition, value, ..., and the value if none holds
    """

    operator: str
    operands: tuple[Expression, ...]
    _variables: frozenset[int] = field(init=False, repr=False)

    def __post_init__(self) -> None:
        read = frozenset[int]().union(*(operand.variables for operand in self.operands))
        object.__setattr__(self, "_variables", read)

    @property
    def variables(self) -> frozenset[int]:
        return self._variables
