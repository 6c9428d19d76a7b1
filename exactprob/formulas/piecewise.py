"""A function given by cases. Where no case holds it has no value, so it is never wrong."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple, TypeAlias

from flint import fmpq

from exactprob import limits
from exactprob.algebra import roots
from exactprob.algebra.elements import univariate
from exactprob.algebra.rings import RationalFunction, Scalar, ring_in, substitute, symbols_of
from exactprob.algebra.roots import Algebraic, Real
from exactprob.formulas.conditions import (
    UNIT,
    Guard,
    Span,
    both,
    cells,
    changes_often,
    holds,
    restrict,
    window,
)
from exactprob.formulas.names import merge_symbols

# The only floats are inf and -inf.
Value: TypeAlias = Scalar | float
# What a rule gives: values under guards that exclude each other. None drops the case.
Outcomes: TypeAlias = Iterable[tuple[Guard | None, Value | None]]


class Case(NamedTuple):
    guard: Guard
    value: Value


class SpanValue(NamedTuple):
    """A function's value on one interval."""

    span: Span
    value: Value


class Piecewise(NamedTuple):
    """Cases that exclude each other. No value has a pole where its guard holds."""

    symbols: tuple[str, ...]
    cases: tuple[Case, ...]

    def axis(self) -> str | None:
        """The symbol that the guards depend on, if there is just one."""
        used = symbols_of(c.expression for case in self.cases for c in case.guard)
        return used[0] if len(used) == 1 else None

    def pieces(self) -> list[SpanValue]:
        """The longest intervals with one value each, for guards in at most one symbol."""
        axis = self.axis() or ""
        pieces: list[SpanValue] = []
        last: SpanValue | None = None
        conditions = (c for case in self.cases for c in case.guard)
        for cell in cells(conditions, window(case.guard for case in self.cases)):
            value = self.value_near(cell.sample())
            if value is None:
                last = None
                continue
            if cell.is_point and isinstance(cell.low, fmpq) and not isinstance(value, float):
                value = substitute(value, {axis: cell.low})
                assert value is not None
            piece = SpanValue(cell, value)
            if last is not None and (merged := _merge(last, piece, axis)):
                pieces.pop()
                piece = merged
            pieces.append(last := piece)
        return pieces

    def unit_pieces(self) -> list[SpanValue]:
        """The pieces, cut down to [0, 1]."""
        function = self.given(UNIT.guard(self.axis() or "")) if self.is_crowded() else self
        parts = ((span.on_unit(), value) for span, value in function.pieces())
        return [SpanValue(span, value) for span, value in parts if span is not None]

    def given(self, guard: Guard) -> Piecewise:
        """The function where the guard holds."""
        cut = ((both(own, guard), value) for own, value in self.cases)
        return self._replace(cases=tuple(Case(own, value) for own, value in cut if own is not None))

    def is_crowded(self) -> bool:
        """Whether the guards are in one symbol, and cut the line into too many pieces to list."""
        guards = [case.guard for case in self.cases]
        if self.axis() is None or window(guards) is not None:
            return False
        return any(changes_often(condition) for guard in guards for condition in guard)

    def may_have_value(self) -> bool:
        """False if no case can hold. That may go unnoticed in several symbols, or if crowded."""
        if self.axis() is None:
            return bool(self.cases)
        return self.value_near(fmpq(1, 2)) is not None or self.is_crowded() or bool(self.pieces())

    def value_near(self, point: Real) -> Value | None:
        """The value of the case that holds at a point, for guards in at most one symbol."""
        return next((case.value for case in self.cases if holds(case.guard, point)), None)

    def shared_guard(self) -> Guard:
        first, *others = (case.guard for case in self.cases)
        return tuple(c for c in first if all(c in guard for guard in others))

    def sole_value(self) -> Value | None:
        values = {case.value for case in self.cases}
        return values.pop() if len(values) == 1 else None

    def identity(self) -> Hashable:
        """What two functions share when they differ at most in where they are defined.

        The value inf at a pole counts as the pole, so that a mean of 1/p equals 1/p.
        """
        if (sole := self.sole_value()) is not None:
            return sole
        if self.axis() is None:
            shared = set(self.shared_guard())
            return frozenset((frozenset(guard) - shared, value) for guard, value in self.cases)
        pieces = self.pieces()
        kept = (piece for i, piece in enumerate(pieces) if not _fills_pole(pieces, i))
        first, *rest = (next(run) for _, run in itertools.groupby(kept, lambda x: x.value))
        changes = ((span.low, span.has_low, value) for span, value in rest)
        return (self.axis(), first.value, *changes) if rest else first.value


def _fills_pole(pieces: list[SpanValue], i: int) -> bool:
    span, value = pieces[i]
    return (span.is_point and isinstance(value, float)) and any(
        isinstance(other, RationalFunction)
        and len(other.ring.symbols) == 1
        and roots.is_root(univariate(other.den), span.sample())
        for _, other in pieces[max(0, i - 1) : i + 2]
    )


def _merge(left: SpanValue, right: SpanValue, axis: str) -> SpanValue | None:
    span = Span(left.span.low, right.span.high, left.span.has_low, right.span.has_high)
    if left.value == right.value:
        return SpanValue(span, left.value)
    for point, interval in ((left, right), (right, left)):
        if point.span.is_point and agree(point.value, interval.value, axis, point.span.sample()):
            return SpanValue(span, interval.value)
    return None


def agree(a: Value, b: Value, symbol: str, point: Real) -> bool:
    """Whether both have a value at the point, and the same one."""
    if isinstance(a, float) or isinstance(b, float):
        return isinstance(a, float) and isinstance(b, float) and a == b
    if not isinstance(point, Algebraic):
        first, second = (substitute(value, {symbol: point}) for value in (a, b))
        return first is not None and first == second
    if symbols_of((a, b)) not in ((), (symbol,)):
        return False
    ring = ring_in((symbol,))
    (a_num, a_den), (b_num, b_den) = ring.split(a), ring.split(b)
    if any(roots.is_root(univariate(den), point) for den in (a_den, b_den)):
        return False
    return roots.is_root(univariate(a_num * b_den - b_num * a_den), point)


def plain(value: Value) -> Piecewise:
    """A polynomial or a constant, everywhere."""
    return Piecewise(symbols_of([value]), (Case((), value),))


def may_hold(guard: Guard | None) -> bool:
    return guard is not None and Piecewise((), (Case(guard, fmpq(0)),)).may_have_value()


def assemble(symbols: Iterable[str], outcomes: Outcomes) -> Piecewise:
    """The function with these cases; those in one symbol become merged, ascending intervals.

    A crowded function keeps its guards as they are, which say the same.
    """
    cases = (Case(g, value) for g, value in outcomes if g is not None and value is not None)
    function = Piecewise(merge_symbols(symbols), tuple(cases))
    axis = function.axis() if len(function.cases) > 1 else None
    if axis is None or function.is_crowded():
        return function
    merged = (Case(span.guard(axis), value) for span, value in function.pieces())
    return Piecewise(function.symbols, tuple(merged))


def combinations(operands: Sequence[Piecewise]) -> Iterator[tuple[Guard, list[Value]]]:
    """Each choice of one case from every operand that can hold at once."""
    choices: Iterable[Sequence[Case]] = itertools.product(*(f.cases for f in operands))
    count = math.prod(len(f.cases) for f in operands)
    if count > 1:
        conditions = [c for f in operands for case in f.cases for c in case.guard]
        listable = len(symbols_of(c.expression for c in conditions)) == 1
        windows = (window(case.guard for case in f.cases) for f in operands)
        within = next(filter(None, windows), None) if listable else None
        if listable and (within is not None or not any(f.is_crowded() for f in operands)):
            points = (cell.sample() for cell in cells(conditions, within))
            found = ([c for f in operands for c in f.cases if holds(c.guard, x)] for x in points)
            choices = dict.fromkeys(tuple(cases) for cases in found if len(cases) == len(operands))
        else:
            limits.require("work", limits.size(count) * 0.01, "combining formulas with pieces")
    for cases in choices:
        guard = both(*(case.guard for case in cases))
        if guard is not None:
            yield guard, [case.value for case in cases]


def bind(operands: Sequence[Piecewise], rule: Callable[..., Outcomes]) -> Piecewise:
    """The function that is `rule` of the operands' values, wherever all of them have one."""
    outcomes = (
        (both(guard, inner), value)
        for guard, values in combinations(operands)
        for inner, value in rule(*values)
    )
    return assemble((symbol for f in operands for symbol in f.symbols), outcomes)


def _at(value: Scalar, images: Mapping[str, Scalar], axis: str | None) -> Scalar | None:
    """A point merges with an interval if their values agree once the axis alone is replaced."""
    found = substitute(value, images)
    if found is None and axis is not None and isinstance(images.get(axis), fmpq):
        on_axis = substitute(value, {axis: images[axis]})
        return None if on_axis is None else substitute(on_axis, images)
    return found


def compose(function: Piecewise, point: Mapping[str, Piecewise]) -> Piecewise:
    """The function with symbols replaced by functions, all at once."""

    def rule(*values: Value) -> Outcomes:
        images = {s: v for s, v in zip(point, values, strict=True) if not isinstance(v, float)}
        if len(images) < len(point):
            return
        for guard, value in function.cases:
            if (rest := restrict(guard, images)) is not None:
                there = value if isinstance(value, float) else _at(value, images, function.axis())
                yield rest, there

    result = bind(list(point.values()), rule)
    symbols = [*result.symbols, *(name for name in function.symbols if name not in point)]
    return result._replace(symbols=merge_symbols(symbols))


class Symbolic:
    """The base of the public Formula, by which the modules beneath it know one."""

    __slots__ = ("_function",)

    def __init__(self, function: Piecewise) -> None:
        self._function = function


def function_of(formula: Symbolic) -> Piecewise:
    return formula._function
