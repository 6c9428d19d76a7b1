"""What the results of the built-in games share."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from fractions import Fraction
from typing import TYPE_CHECKING, ClassVar, NamedTuple

from flint import fmpq

from exactprob.errors import LimitError
from exactprob.files import escaping
from exactprob.formulas.conditions import Guard, both
from exactprob.formulas.piecewise import Piecewise, Value, assemble, combinations
from exactprob.formulas.printing import Printer, describe
from exactprob.formulas.reading import Quantity, as_function
from exactprob.numbers.exact import Exact
from exactprob.output import charts
from exactprob.output.showing import Style
from exactprob.questions.formula import Answer, Formula, publish

if TYPE_CHECKING:
    from typing_extensions import Self

# From the values of the chances: lists of quantities, each under a guard. None drops a list.
Cases = Iterable[tuple[Guard | None, Sequence[Value]]]


def evaluate(chances: Sequence[Quantity], rule: Callable[..., Cases]) -> list[Answer]:
    """The quantities as numbers, or as formulas if a chance has a symbol."""
    if all(isinstance(chance, fmpq) for chance in chances):
        values = next(values for guard, values in rule(*chances) if guard is not None)
        return [publish(value) for value in values]
    functions = [as_function(chance) for chance in chances]
    guards, rows = [], []
    for outer, chosen in combinations(functions):
        for inner, values in rule(*chosen):
            if inner is not None:
                guards.append(both(outer, inner))
                rows.append(values)
    symbols = [symbol for function in functions for symbol in function.symbols]
    columns = zip(*rows, strict=True)
    return [publish(assemble(symbols, zip(guards, column, strict=True))) for column in columns]


def number(answer: object) -> Exact | float:
    """An answer of a game whose chances are all numbers."""
    assert isinstance(answer, (Exact, float))
    return answer


def plain(amount: Fraction | int | fmpq) -> Fraction | int:
    """An amount as it stands in a state: an int if it is whole."""
    if amount.denominator == 1:
        return int(amount.numerator)
    return publish(amount) if isinstance(amount, fmpq) else amount


class Growth(NamedTuple):
    """Upper bounds on a game's main formula in a plain symbol p, as it is for p below 1/2."""

    degree: int
    # The base-2 logarithm of the Mahler measure of its denominator.
    measure_bits: int


class Result:
    """An immutable game. Each quantity is computed when it is first used."""

    _name: ClassVar[str]
    # What a REPL shows. A formula is plotted for the first.
    _shown: ClassVar[tuple[str, ...]]
    _label: ClassVar[str]
    _arguments: dict[str, object]

    def __init__(self, **arguments: object) -> None:
        vars(self).update(_arguments=arguments, **{f"_{name}": v for name, v in arguments.items()})

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"a result cannot be changed; call {self._name}() again")

    def __delattr__(self, name: str) -> None:
        self.__setattr__(name, None)

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and self._arguments == other._arguments

    def __hash__(self) -> int:
        return hash(tuple(self._arguments.values()))

    def _with(self, **changes: object) -> Self:
        return type(self)(**self._arguments | changes)

    def _call(self) -> str:
        def text(value: object) -> str:
            if isinstance(value, Piecewise):
                return Printer(()).formula(value, short=True)
            return describe(fmpq(value)) if isinstance(value, (int, fmpq)) else str(value)

        given = (f"{name}={text(v)}" for name, v in self._arguments.items() if v is not None)
        return f"{self._name}({', '.join(given)})"

    def _grid(self) -> list[list[str]]:
        try:
            return Style().text_lines({name: getattr(self, name) for name in self._shown})
        except LimitError as error:
            return [[str(error)]]

    def __repr__(self) -> str:
        return self._call() + "\n" + escaping.text_table([["", *row] for row in self._grid()])

    def _repr_html_(self) -> str:
        return escaping.html_table([[self._call()]]) + escaping.html_table(self._grid())

    def plot(
        self, file: charts.File = None, *, ax: charts.Axes | None = None, overwrite: bool = False
    ) -> charts.Figure:
        """Plot the chance of winning, and save it if a .png, .svg or .pdf file is given."""
        charts.require_drawable(file, overwrite)
        if any(isinstance(value, Piecewise) for value in self._arguments.values()):
            formula: Formula = getattr(self, self._shown[0])
            return formula.plot(
                file, ax=ax, title=self._call(), label=self._label, overwrite=overwrite
            )
        return charts.draw(self._chart(), file, overwrite, ax)

    def _growth(self) -> Growth:
        raise NotImplementedError

    def _chart(self) -> charts.Chart:
        raise NotImplementedError
