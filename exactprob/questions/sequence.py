"""An answer for every n at once."""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING

from flint import fmpq

from exactprob.algebra import recurrences, rings
from exactprob.algebra.recurrences import RationalSeries
from exactprob.algebra.rings import RationalFunction, Scalar
from exactprob.errors import InputError, LimitError, brief
from exactprob.formulas.conditions import Guard, both, where
from exactprob.formulas.names import Adopted, merge_symbols
from exactprob.formulas.parser import is_symbol_name
from exactprob.formulas.piecewise import Piecewise, Symbolic, assemble, compose, function_of, plain
from exactprob.formulas.printing import shorten_formula
from exactprob.formulas.reading import read_quantity
from exactprob.numbers.reading import comes_from, looks_numeric, read_whole
from exactprob.questions.formula import Answer, Formula, publish, typeset

if TYPE_CHECKING:
    from sympy import Expr

    from exactprob.formulas.closed_forms import SequenceForm


class Sequence:
    """An exact sequence s(0), s(1), ..., held as its rational generating function.

    `sympy.sympify(s)`, `s.latex()` and `str(s)` give a closed form for every n >= 0. `==` compares
    the terms, and neither the conditions nor the name of n.
    """

    __iter__ = None  # It never ends.

    def __init__(self, generating: Piecewise, variable: str, index: object) -> None:
        name = _name_of(index)
        if name is None:
            raise InputError(f"the index must be a name such as 'n', not {brief(index)}")
        self._chances = tuple(symbol for symbol in generating.symbols if symbol != variable)
        if name in self._chances:
            raise InputError(
                f"{brief(str(name))} is a symbol in the chances; give the index another name"
            )
        self._generating = generating._replace(symbols=merge_symbols([*self._chances, variable]))
        self._variable, self._index, self._given = variable, name, index

    @property
    def symbols(self) -> tuple[str, ...]:
        """The symbols in the chances. The index is not among them."""
        return tuple(map(str, self._chances))

    @property
    def conditions(self) -> str:
        """Where the terms have values, such as "0 <= p <= 1"; empty if everywhere."""
        return Formula(self._generating).conditions

    @property
    def recurrence(self) -> tuple[Answer, ...]:
        """The shortest (c1, ..., ck) with s(n) = c1 s(n-1) + ... + ck s(n-k) for large n.

        It is proved, not fitted: it is read off the reduced denominator of the generating function.
        With symbols it holds under all the conditions, though a shorter one may at some points.
        """
        rows = [recurrences.recurrence(series) for _, series in self._cases]
        return tuple(
            self._answer([row[i] if i < len(row) else fmpq(0) for row in rows])
            for i in range(max(map(len, rows)))
        )

    def __call__(self, n: object, /, **chances: object) -> Answer:
        """The exact term, as in `s(10)` or `s(10, p="1/2")`."""
        place = read_whole(n, str(self._index))
        if strange := set(chances) - set(self.symbols):
            raise InputError(f"the sequence has no chance called {brief(min(strange))}")
        numbers = {k: v for k, v in chances.items() if isinstance(read_quantity(v, k), fmpq)}
        if numbers:  # They go in first, so that no long formula is made only to be evaluated.
            fixed = Formula(self._generating)(**numbers)
            assert isinstance(fixed, Formula)
            others = {name: value for name, value in chances.items() if name not in numbers}
            return Sequence(function_of(fixed), self._variable, self._given)(place, **others)
        value = self._answer([recurrences.term(series, place) for _, series in self._cases])
        return value(**chances) if chances and isinstance(value, Formula) else value

    @functools.cached_property
    def _cases(self) -> list[tuple[Guard, RationalSeries]]:
        cases = []
        for guard, value in self._generating.cases:
            assert not isinstance(value, float)
            cases.append((guard, recurrences.series_of(value, self._variable)))
        return cases

    def _answer(self, values: list[Scalar]) -> Answer:
        """The answer that has these values in the cases."""
        if not self._chances:
            return publish(values[0])
        pairs = zip(self._cases, values, strict=True)
        outcomes = ((both(guard, _off_poles(value)), value) for (guard, _), value in pairs)
        return publish(assemble(self._chances, outcomes))

    @functools.cached_property
    def _form(self) -> SequenceForm:
        from exactprob.formulas.closed_forms import SequenceForm

        return SequenceForm(self._generating, self._variable, self._index)

    def latex(self) -> str:
        """The closed form, in LaTeX that needs no package."""
        return self._form.latex()

    def __str__(self) -> str:
        return self._form.text()

    def __repr__(self) -> str:
        try:
            return shorten_formula(str(self))
        except LimitError:
            return f"<a sequence in {self._index} whose closed form is past the limits>"

    def _repr_latex_(self) -> str | None:
        try:
            return typeset(self.latex())
        except LimitError:
            return None

    def _latex(self, printer: object) -> str:
        """For sympy.latex."""
        return self.latex()

    def _sympy_(self) -> Expr:
        return self._form.expression()

    def _identity(self) -> Formula:
        """The generating function, in a variable that no chance can be called."""
        return Formula(compose(self._generating, {self._variable: plain(rings.variable("_"))}))

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Sequence):
            return NotImplemented
        return self._identity() == other._identity()

    def __hash__(self) -> int:
        return hash(self._identity())

    def __reduce__(self) -> tuple[object, ...]:
        return Sequence, (self._generating, self._variable, self._given)


def is_index(value: object) -> bool:
    """Whether the value names an index, as "n" and a symbol do and a number does not."""
    return _name_of(value) is not None


def _name_of(value: object) -> str | None:
    if isinstance(value, str):
        name = value.strip()
        return name if is_symbol_name(name) and not looks_numeric(name) else None
    if isinstance(value, Symbolic):
        function = function_of(value)
        lone = function.sole_value()
        return next((name for name in function.symbols if lone == rings.variable(name)), None)
    if comes_from(value, "sympy") and getattr(value, "is_Symbol", False):
        return Adopted(getattr(value, "name", ""), value)
    return None


def _off_poles(value: Scalar) -> Guard | None:
    if not isinstance(value, RationalFunction):
        return ()
    return where(value.ring.quotient(value.den, 1), "!=")
