"""An array of independent draws that is not drawn, while NumPy treats all its rows alike.

Arithmetic on such arrays, row by row, is only written down. A sum, a mean or a loop over the rows
then is a loop of independent trials, each of which draws one row of every source and works it out.
A source can be gone through only once, as its rows are forgotten.
"""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from exactprob.explore.simulation import prelude
from exactprob.explore.simulation.frames import Constant, Instead, instead
from exactprob.explore.simulation.program.steps import Value
from exactprob.explore.simulation.values.paths import Refinement
from exactprob.explore.simulation.values.places import Place
from exactprob.explore.simulation.values.standins import (
    ARITHMETIC,
    COMPARISONS,
    NUMBERS,
    StandIn,
    Unknown,
    define,
)
from exactprob.explore.simulation.values.uniforms import Symbol
from exactprob.formulas.piecewise import Piecewise

_REDUCTIONS = {name: getattr(np, name) for name in ("sum", "mean", "max", "min", "any", "all")}
_ON_ONE_AXIS = {sum: np.sum, max: np.max, min: np.min, any: np.any, all: np.all}


class _Earlier(NamedTuple):
    """Among an operation's operands: the result of an earlier one."""

    position: int


@dataclass(frozen=True)
class Operation(Constant):
    function: Value
    operands: tuple[Value, ...]

    def __call__(self, earlier: tuple[Value, ...]) -> Instead:
        operands = (earlier[x.position] if type(x) is _Earlier else x for x in self.operands)
        return instead(self.function, *(Symbol(x) if type(x) is Piecewise else x for x in operands))


def as_element(value: Value) -> Value:
    """With the type that it has in an array."""
    if type(value) is np.ndarray and not value.ndim:
        return value[()]
    return {bool: np.bool_, int: np.int64}.get(type(value), lambda same: same)(value)


class Column(StandIn):
    """Each row is `function(*operands)`, where a Column stands for its own row."""

    def __init__(
        self, site: Place, shape: tuple[int, ...], function: Value, operands: tuple[Value, ...]
    ) -> None:
        self._site, self._function, self._operands = site, function, operands
        self.shape, self._is_spent = shape, False

    def _refinement(self) -> Refinement:
        return self._site.draw_at_once

    def __len__(self) -> int:
        return self.shape[0]

    def _mapped(self, function: Value, *operands: Value) -> Column:
        for operand in operands:
            if type(operand) is Column and operand.shape == self.shape:
                continue
            if type(operand) not in NUMBERS and type(operand) not in (str, Symbol, type):
                self._stumped_by(operand)
        return Column(self._site, self.shape, function, operands)

    def _parts(self) -> Iterator[Column]:
        for operand in self._operands:
            if type(operand) is Column:
                yield from operand._parts()
        yield self

    def _rows(self) -> Instead:
        parts = list({id(part): part for part in self._parts()}.values())
        positions = {id(part): _Earlier(i) for i, part in enumerate(parts)}
        operations = []
        for part in parts:
            if part._is_spent:
                part._unanswered()
            part._is_spent = Column not in map(type, part._operands)
            given = (x._function if type(x) is Symbol else x for x in part._operands)
            operations.append(
                Operation(part._function, tuple(positions.get(id(x), x) for x in given))
            )
        return instead(prelude.rows, len(self), tuple(operations), as_element)

    def _reduced(self, function: Value, axis: Value = None) -> Value:
        rows, *inner = self.shape
        if len(inner) == 1 and axis in (1, -1, None):
            by_row = Column(self._site, (rows,), function, (self,))
            return by_row._reduced(function) if axis is None else by_row
        if inner or axis not in (0, -1, None):
            self._unanswered()
        if any(part._is_spent for part in self._parts()) and function not in (np.any, np.all):
            return Unknown(self._refinement())
        return instead(prelude.consume_rows, function, *self._rows()[:2])

    def astype(self, kind: Value) -> Column:
        if kind not in (int, bool, np.int64) or len(self.shape) > 1:
            self._unanswered()
        return self._mapped(bool if kind is bool else int, self)

    def __getitem__(self, index: Value) -> Column:
        is_pair = type(index) is tuple and len(index) == len(self.shape) == 2
        if not is_pair or index[0] != slice(None) or type(index[1]) is not int:
            self._unanswered()
        return Column(self._site, self.shape[:1], operator.getitem, (self, index[1]))

    def __getattr__(self, name: str) -> Value:
        if name == "size":
            return int(np.prod(self.shape))
        return (
            functools.partial(self._reduced, _REDUCTIONS[name])
            if name in _REDUCTIONS
            else self._unanswered()
        )


def _operator(function: Value, is_second: bool) -> Callable[..., Column]:
    if is_second:
        return lambda self, other: self._mapped(function, other, self)
    return lambda self, *other: self._mapped(function, self, *other)


for _name in (*ARITHMETIC, *COMPARISONS, "and", "or", "xor", "neg", "abs", "invert"):
    _function = getattr(operator, f"__{_name}__")
    define(Column, _name, _operator(_function, False))
    if _name in (*ARITHMETIC, "and", "or", "xor"):
        define(Column, f"r{_name}", _operator(_function, True))
        define(Column, f"i{_name}", StandIn._unanswered)


def call_on_columns(
    function: Value, arguments: tuple[Value, ...], named: dict[str, Value]
) -> Value:
    first = arguments[0]
    column: Column = next(x for x in arguments if type(x) is Column)
    if first is column and len(arguments) <= 2 and set(named) <= {"axis"}:
        if function is np.count_nonzero:
            return column._mapped(operator.ne, column, 0)._reduced(np.sum, *arguments[1:], **named)
        if function in (np.average, *_REDUCTIONS.values()):
            return column._reduced(function, *arguments[1:], **named)
        if function in _ON_ONE_AXIS and len(column.shape) == len(arguments) == 1:
            return column._reduced(_ON_ONE_AXIS[function])
    is_elementwise = isinstance(function, np.ufunc) and function.nin == len(arguments)
    if named or not (is_elementwise or function is abs or (function is np.where and arguments[2:])):
        column._unanswered()
    return column._mapped(function, *arguments)
