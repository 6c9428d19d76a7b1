"""The linear system behind a chance or a mean duration, for a handout."""

from __future__ import annotations

import itertools
import math
from collections.abc import Hashable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, overload

from exactprob.errors import LimitError
from exactprob.formulas import bridge
from exactprob.formulas.reading import as_function
from exactprob.kernels.arrays import Flags, where
from exactprob.model.model import Model
from exactprob.output.subscripts import natural_order, subscripts
from exactprob.output.systems import Row, System

if TYPE_CHECKING:
    from sympy import Eq, Symbol

MOST_EQUATIONS, _MOST_TERMS = 2_000, 40_000
# The first letter that starts no symbol of a chance names the unknowns.
_CHANCE_LETTERS, _DURATION_LETTERS = "PUVWXYZ", "TMUVWXYZ"


class Equations(Sequence["Eq"]):
    """A sequence of sympy equations, one for each state."""

    def __init__(self, states: Sequence[Hashable], system: System) -> None:
        self._states, self._system = states, system

    @property
    def unknowns(self) -> dict[Hashable, Symbol]:
        """Each state's symbol, in the order of the equations."""
        return dict(zip(self._states, self._symbols, strict=True))

    def latex(self) -> str:
        """Displayed equations, for the body of a document. They need no package."""
        return self._system.page()

    def __len__(self) -> int:
        return len(self._states)

    @overload
    def __getitem__(self, index: int) -> Eq: ...
    @overload
    def __getitem__(self, index: slice) -> list[Eq]: ...
    def __getitem__(self, index: int | slice) -> Eq | list[Eq]:
        return self._equations[index]

    def __repr__(self) -> str:
        return "\n".join(self._system.lines())

    def _repr_latex_(self) -> str:
        return f"$${self._system.array()}$$"

    def _document(self) -> dict[str, list[dict[str, str]]]:
        """What the command prints as JSON or CSV."""
        rows = zip(self._system.subscripts, self._system.sides(), strict=True)
        records = [{"state": x.text, "unknown": left, "equals": right} for x, (left, right) in rows]
        return {"equations": records}

    @cached_property
    def _symbols(self) -> list[Symbol]:
        import sympy

        return [sympy.Symbol(self._system.name(i)) for i in range(len(self))]

    @cached_property
    def _equations(self) -> list[Eq]:
        import sympy

        system, equations = self._system, []
        chances = {chance for row in system.rows for chance, _ in row.terms}
        names = tuple(system.symbols)
        factors = {c: bridge.to_sympy(as_function(c)._replace(symbols=names)) for c in chances}
        for symbol, row in zip(self._symbols, system.rows, strict=True):
            constant = sympy.oo if row.constant == math.inf else sympy.Integer(row.constant)
            terms = (factors[chance] * self._symbols[j] for chance, j in row.terms)
            equations.append(sympy.Eq(symbol, sympy.Add(constant, *terms), evaluate=False))
        return equations


def equations(model: Model, goals: Flags | None) -> Equations:
    """The system for the chance of the goals, which are final; without them, for the mean duration.

    A state whose own equation would leave its value open is given that value instead.
    """
    require_short(model.size, len(model.matrix.graph.indices))
    met = [model.state(i) for i in range(model.size)]
    order = natural_order(met)
    places = {i: place for place, i in enumerate(order)}
    known = _known_durations(model) if goals is None else _known_chances(model, goals)
    step = 1 if goals is None else 0
    terms = {i: [(chance, places[j]) for j, chance in model.successors(i).items()] for i in order}
    rows = [Row(known[i]) if i in known else Row(step, terms[i]) for i in order]
    letter = _letter(_DURATION_LETTERS if goals is None else _CHANCE_LETTERS, model.symbols)
    states = [met[i] for i in order]
    return Equations(states, System(letter, subscripts(states), rows, model.symbols))


def require_short(states: int, terms: int = 0) -> None:
    if states > MOST_EQUATIONS or terms > _MOST_TERMS:
        raise LimitError(
            f"this system is too long to write out: the most is {MOST_EQUATIONS:,} equations with "
            f"{_MOST_TERMS:,} terms in all. Show a smaller game, or ask for the answer itself"
        )


def _known_chances(model: Model, goals: Flags) -> dict[int, int | float]:
    hopeless = where(~model.matrix.graph.reaches(goals))
    return dict.fromkeys(hopeless.tolist(), 0) | dict.fromkeys(where(goals).tolist(), 1)


def _known_durations(model: Model) -> dict[int, int | float]:
    graph, finals = model.matrix.graph, where(model.is_final)
    endless = where(graph.reaches(~graph.reaches(model.is_final)))
    return dict.fromkeys(endless.tolist(), math.inf) | dict.fromkeys(finals.tolist(), 0)


def _letter(letters: str, symbols: Sequence[str]) -> str:
    names = (letter * n for n in itertools.count(1) for letter in letters)
    return next(name for name in names if not any(s.startswith(name) for s in symbols))
