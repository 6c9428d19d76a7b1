"""The formula that users hold."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable
from typing import TYPE_CHECKING, TypeAlias, overload

from flint import fmpq

from exactprob.algebra.rings import RationalFunction, Scalar, variable
from exactprob.errors import ExactProbError, InputError, UndefinedError, WholeIntervalError, brief
from exactprob.formulas import bridge, calculus
from exactprob.formulas.conditions import Guard, Span, restrict
from exactprob.formulas.parser import is_symbol_name
from exactprob.formulas.piecewise import Piecewise, Symbolic, Value, compose, function_of, plain
from exactprob.formulas.printing import Printer, describe, goes_without_saying, with_holes
from exactprob.formulas.reading import as_function, read_quantity
from exactprob.numbers.exact import Exact, from_flint
from exactprob.numbers.reading import read_whole
from exactprob.output import charts, graphs

if TYPE_CHECKING:
    from sympy import Expr

_TYPESET_CHARACTERS = 5_000


def _operator(
    operation: Callable[[Piecewise, Piecewise], Piecewise], swap: bool = False
) -> Callable[[Formula, object], Formula]:
    def method(self: Formula, other: object) -> Formula:
        if getattr(other, "ndim", None):  # A NumPy array applies us to each of its cells.
            return NotImplemented  # type: ignore[no-any-return]
        mine, theirs = self._function, _read_operand(other, "the other operand")
        return _defined(operation(theirs, mine) if swap else operation(mine, theirs))

    return method


class Formula(Symbolic):
    """An exact function of its symbols: a rational function in lowest terms, or pieces of such.

    It has a value only under the conditions it was derived under. `==` compares values, and not
    those conditions.
    """

    __slots__ = ()
    _op_priority = 20.0  # sympy leaves mixed arithmetic to us, which keeps the conditions.

    @property
    def symbols(self) -> tuple[str, ...]:
        return tuple(map(str, self._function.symbols))

    @property
    def conditions(self) -> str:
        """Where the formula has a value, such as "0 <= p <= 1"; empty if everywhere."""
        return " or ".join(map(Printer(()).guard, self._domain()))

    def _domain(self) -> list[Guard]:
        function = self._function
        axis = function.axis()
        if axis is None or function.is_crowded():
            return [case.guard for case in function.cases]
        spans: list[Span] = []
        for span, _ in function.pieces():
            if spans and spans[-1].high == span.low and (spans[-1].has_high or span.has_low):
                span = spans.pop()._replace(high=span.high, has_high=span.has_high)
            spans.append(span)
        return [span.guard(axis) for span in spans]

    def _shown(self, printer: Printer, short: bool = False) -> str:
        """With several symbols, it has the conditions that its pieces do not show."""
        function = self._function
        text = printer.formula(function, short)
        if len(self.symbols) < 2:
            return text
        is_one_piece = function.sole_value() is not None
        shared = [function.shared_guard()] if function.axis() is None else []
        domain = self._domain() if is_one_piece else shared
        if is_one_piece and function.axis() is not None:
            domain = with_holes(domain)
        if all(goes_without_saying(c, function) for guard in domain for c in guard):
            return text
        return printer.with_conditions(text, domain, is_one_piece)

    def __call__(self, /, *values: object, **named: object) -> Answer:
        """The exact value, as in `f(p="0.7")`. A formula in gives the composition."""
        if len(values) > len(self.symbols) or set(self.symbols[: len(values)]) & set(named):
            raise InputError(f"too many values for a formula in {', '.join(self.symbols)}")
        given = dict(zip(self.symbols, values, strict=False)) | named
        strange = set(given) - set(self.symbols)
        if strange and not set(self.symbols) <= set(given):
            raise InputError(
                f"the formula is in {', '.join(self.symbols)}, and has no {brief(min(strange))}"
            )
        point = {name: _read(given[name], name) for name in self.symbols if name in given}
        result = compose(self._function, point)
        if not result.cases:
            raise self._outside(point)
        return Formula(result) if result.symbols else publish(result.cases[0].value)

    def _outside(self, point: dict[str, Piecewise]) -> UndefinedError:
        values = {name: f.cases[0].value for name, f in point.items()}
        finite = {name: v for name, v in values.items() if not isinstance(v, float)}
        place = ", ".join(f"{name} = {describe(value)}" for name, value in finite.items())
        return UndefinedError(
            f"the formula has no value at {place}: it holds under the condition "
            + (self._broken(finite) or self.conditions or "that its symbols are finite")
        )

    def _broken(self, point: dict[str, Scalar]) -> str:
        shared = self._function.shared_guard() if self._function.axis() is None else ()
        return Printer(()).guard(tuple(c for c in shared if restrict((c,), point) is None))

    __add__, __radd__ = _operator(calculus.add), _operator(calculus.add, True)
    __sub__, __rsub__ = _operator(calculus.subtract), _operator(calculus.subtract, True)
    __mul__, __rmul__ = _operator(calculus.multiply), _operator(calculus.multiply, True)
    __truediv__, __rtruediv__ = _operator(calculus.divide), _operator(calculus.divide, True)

    def __neg__(self) -> Formula:
        return self * -1

    def __pos__(self) -> Formula:
        return self

    def __pow__(self, exponent: int) -> Formula:
        return _defined(calculus.power(self._function, read_whole(exponent, "the exponent", None)))

    def _identity(self) -> Hashable:
        identity = self._function.identity()
        return from_flint(identity) if isinstance(identity, fmpq) else identity

    def __eq__(self, other: object) -> bool:
        if isinstance(other, Formula):
            mine, theirs = self._identity(), other._identity()
            if mine != theirs and frozenset in (type(mine), type(theirs)):
                # Pieces in several symbols have no standard form.
                return calculus.subtract(self._function, other._function).sole_value() == 0
            return mine == theirs
        if hasattr(other, "free_symbols"):
            try:
                return self == Formula(_read(other, "the other operand"))
            except ExactProbError:
                return bool(self._sympy_() == other)
        return self._identity() == other

    def __hash__(self) -> int:
        identity = self._identity()
        return hash("pieces" if isinstance(identity, (tuple, frozenset)) else identity)

    def __bool__(self) -> bool:
        return self != 0

    def __float__(self) -> float:
        constant = self._identity()
        if not isinstance(constant, (Exact, float)):
            raise TypeError("a formula is not one number; evaluate it first, as in f(p='1/2')")
        return float(constant)

    def __reduce__(self) -> tuple[object, ...]:
        return Formula, (self._function,)

    def derivative(self, symbol: str | Formula | None = None) -> Formula:
        """The derivative, which has no value at a jump or a corner."""
        name = only_symbol(self, "derivative() without a symbol") if symbol is None else symbol
        name = str(getattr(name, "name", name))
        if name not in self.symbols:
            raise InputError(f"the formula is in {', '.join(self.symbols)}, not in {brief(name)}")
        return _defined(calculus.derivative(self._function, name))

    def solve(self, value: object) -> list[Expr]:
        """Every p from 0 to 1 where the formula equals a number or another formula.

        They are ascending sympy numbers.
        """
        spans = solutions(self, value)
        if not all(span.is_point for span in spans):
            ranges = " and for ".join(Printer(()).span(span, self.symbols[0]) for span in spans)
            other = Formula(_read_operand(value, "the value"))
            name = "the other one" if other.symbols else repr(other)
            raise WholeIntervalError(f"the formula equals {name} on a whole interval: for {ranges}")
        return [bridge.real_to_sympy(span.sample()) for span in spans]

    def text(self, form: str = "expanded") -> str:
        """The whole formula, in the form "expanded", "factored" or "pq" (with q = 1 - p)."""
        return Printer(self.symbols, form).formula(self._function)

    def latex(self, form: str = "expanded") -> str:
        return Printer(self.symbols, form, "latex").formula(self._function)

    def code(self, language: str = "python") -> str:
        """A function `f` in "python" or "c" doubles, within 1e-12 of the formula on [0, 1]."""
        from exactprob.formulas.code import source

        return source(self._function, language)

    def plot(
        self,
        file: charts.File = None,
        *,
        ax: charts.Axes | None = None,
        between: tuple[object, object] = (0, 1),
        log: bool = False,
        title: str = "",
        label: str = "value",
        overwrite: bool = False,
    ) -> charts.Figure:
        """Plot the formula over a range, and save it if a .png, .svg or .pdf file is given.

        `log` makes the axis of the values logarithmic.
        """
        charts.require_drawable(file, overwrite)
        name, ends = only_symbol(self, "a plot"), graphs.read_range(between)
        chart = graphs.chart(self._function, name, title, label, ends, log)
        return charts.draw(chart, file, overwrite, ax)

    def __str__(self) -> str:
        return self._shown(Printer(self.symbols))

    def __repr__(self) -> str:
        return self._shown(Printer(self.symbols), short=True)

    def _repr_latex_(self) -> str | None:
        return typeset(self._shown(Printer(self.symbols, dialect="latex")))

    def _latex(self, printer: object) -> str:
        """For sympy.latex."""
        return self.latex()

    def _sympy_(self) -> Expr:
        return bridge.to_sympy(self._function)


# The only floats are inf and -inf. An answer is a formula if a symbol went in.
Answer: TypeAlias = Exact | float | Formula


def typeset(latex: str) -> str | None:
    return f"$\\displaystyle {latex}$" if len(latex) < _TYPESET_CHARACTERS else None


def symbol(name: str = "p") -> Formula:
    """A symbol to use in place of a chance."""
    if not isinstance(name, str) or not is_symbol_name(name):
        raise InputError(f"a symbol's name must be like p, p_b or rate, not {brief(name)}")
    return Formula(plain(variable(name)))


@overload
def publish(value: fmpq) -> Exact: ...
@overload
def publish(value: Piecewise) -> Formula: ...
@overload
def publish(value: Value | Piecewise) -> Answer: ...
def publish(value: Value | Piecewise) -> Answer:
    """A result as users get it. No FLINT value leaves the package."""
    if isinstance(value, Piecewise):
        return _defined(value)
    assert not isinstance(value, RationalFunction), "a formula needs its conditions"
    return from_flint(value) if isinstance(value, fmpq) else value


def solutions(formula: Formula, value: object) -> list[Span]:
    name, other = only_symbol(formula, "solving"), _read_operand(value, "the value")
    if set(other.symbols) - {name}:
        raise InputError(
            f"the value must be a number or a formula in {name}, but it is in "
            + ", ".join(other.symbols)
        )
    if not other.symbols and isinstance(number := other.sole_value(), fmpq):
        return list(calculus.solutions(function_of(formula), number))
    gap = calculus.mismatch(function_of(formula), other)
    return list(calculus.solutions(gap, fmpq(0))) if gap.cases else []


def only_symbol(formula: Formula, job: str) -> str:
    if len(formula.symbols) != 1:
        raise InputError(
            f"{job} needs a formula in one symbol, but this one is in "
            f"{', '.join(formula.symbols)}; give the others a value first"
        )
    return formula.symbols[0]


def _read(value: object, name: str) -> Piecewise:
    return as_function(read_quantity(value, name))


def _read_operand(value: object, name: str) -> Piecewise:
    """A number, a formula, an infinity, or a comparison's 0 or 1."""
    if type(value).__name__ in ("bool", "bool_"):  # NumPy's too, which is not imported here.
        value = int(bool(value))
    return plain(value) if isinstance(value, float) and math.isinf(value) else _read(value, name)


def _defined(function: Piecewise) -> Formula:
    if not function.cases:
        raise UndefinedError("the result has no value anywhere, as 1/0 and inf - inf have none")
    return Formula(function)
