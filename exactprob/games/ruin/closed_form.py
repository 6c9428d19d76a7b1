"""Ruin with stakes of 1 and a symbol for a purse: the textbook's formulas, in sympy."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING, NoReturn

import sympy
from flint import fmpq

from exactprob.errors import InputError
from exactprob.formulas.bridge import to_sympy
from exactprob.formulas.piecewise import Piecewise
from exactprob.formulas.reading import as_function
from exactprob.games.ruin.game import Ruin
from exactprob.output import charts

if TYPE_CHECKING:
    from sympy import Expr

_HALF = sympy.Rational(1, 2)


class ClosedFormRuin(Ruin):
    """Each quantity is a sympy expression, which holds for whole purses from 0 on."""

    @cached_property
    def _forms(self) -> dict[str, Expr]:
        a, b, p = map(_expression, (self._a, self._b, self._p))
        if b == sympy.oo:
            return _against_endless_purse(a + 1, p, "b_wins")
        if a == sympy.oo:
            return _against_endless_purse(b + 1, 1 - p, "a_wins")
        return _between_purses(a + 1, b + 1, p)

    @cached_property
    def a_wins(self) -> Expr:
        return self._forms["a_wins"]

    @cached_property
    def b_wins(self) -> Expr:
        return self._forms["b_wins"]

    @cached_property
    def endless(self) -> Expr:
        return self._forms["endless"]

    @cached_property
    def mean_duration(self) -> Expr:
        return self._forms["mean_duration"]

    @cached_property
    def duration_variance(self) -> Expr:
        return self._forms["duration_variance"]

    def chain(self) -> NoReturn:
        raise InputError("a chain needs numbers for the purses")

    def _equations(self, of_duration: bool) -> NoReturn:
        raise InputError("the equations need numbers for the purses")

    def _growth(self) -> NoReturn:
        raise InputError("code needs numbers for the purses")

    def plot(
        self, file: charts.File = None, *, ax: charts.Axes | None = None, overwrite: bool = False
    ) -> NoReturn:
        raise InputError("a plot needs numbers for the purses")

    def _grid(self) -> list[list[str]]:
        return [[name, str(self._forms[name])] for name in self._shown]


def _expression(value: float | fmpq | Piecewise) -> Expr:
    if isinstance(value, float):
        return sympy.oo
    return to_sympy(as_function(fmpq(value) if isinstance(value, int) else value))


def _between_purses(i: Expr, j: Expr, p: Expr) -> dict[str, Expr]:
    """A loses on being i payments behind, and B on being j behind.

    The moments are from Wald's two identities, and from the mean length of the games that A wins.
    """
    q, n = 1 - p, i + j
    r, fall = p / q, p - q
    wins = (1 - r**i) / (1 - r**n)
    mean = (i - n * wins) / fall
    mean_if_won = (i * (1 + r**i) / (1 - r**i) - n * (1 + r**n) / (1 - r**n)) / fall
    square_loss = wins * j**2 + (1 - wins) * i**2
    timed_loss = i * mean - n * wins * mean_if_won
    variance = (4 * p * q * mean - square_loss + 2 * fall * timed_loss) / fall**2 - mean**2

    def pieces(at_0: Expr, at_1: Expr, at_half: Expr, otherwise: Expr) -> Expr:
        special = zip((at_0, at_1, at_half), (0, 1, _HALF), strict=True)
        return sympy.Piecewise(*((x, sympy.Eq(p, at)) for x, at in special), (otherwise, True))

    return {
        "a_wins": pieces(1, 0, i / n, wins),
        "b_wins": pieces(0, 1, j / n, (r**i - r**n) / (1 - r**n)),
        "endless": sympy.S.Zero,
        "mean_duration": pieces(j, i, i * j, mean),
        "duration_variance": pieces(0, 0, i * j * (i**2 + j**2 - 2) / 3, variance),
    }


def _against_endless_purse(i: Expr, p: Expr, winner: str) -> dict[str, Expr]:
    """The finite purse pays with chance p, and loses on being i payments behind."""
    q = 1 - p

    def ruined(never: Expr, maybe: Expr, surely: Expr) -> Expr:
        return sympy.Piecewise((never, sympy.Eq(p, 0)), (maybe, p < _HALF), (surely, True))

    def if_falling(value: Expr) -> Expr:
        return sympy.Piecewise((value, p > _HALF), (sympy.oo, True))

    return dict.fromkeys(("a_wins", "b_wins"), sympy.S.Zero) | {
        winner: ruined(0, (p / q) ** i, 1),
        "endless": ruined(1, 1 - (p / q) ** i, 0),
        "mean_duration": if_falling(i / (p - q)),
        "duration_variance": if_falling(4 * p * q * i / (p - q) ** 3),
    }
