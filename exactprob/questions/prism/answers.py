"""Answers from exact values, and from other answers."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import cast

from flint import fmpq

from exactprob.formulas.piecewise import Piecewise, function_of
from exactprob.numbers.enclosure import Enclosure
from exactprob.questions.formula import Formula, publish
from exactprob.questions.game import AnyAnswer, as_answer, require_numbers
from exactprob.solvers.modes import Enclosed, Exactly, Mode, Modulo, constant

_SPARE_DIGITS = 12


def unpublished(answer: AnyAnswer) -> fmpq | Piecewise:
    """Of an exact and finite answer."""
    if isinstance(answer, Formula):
        return function_of(answer)
    assert isinstance(answer, Fraction)
    return fmpq(answer.numerator, answer.denominator)


def published(value: int | fmpq | Piecewise) -> AnyAnswer:
    return publish(fmpq(value) if isinstance(value, int) else value)


def in_mode(exact: AnyAnswer, mode: Mode) -> AnyAnswer:
    if isinstance(mode, Exactly) or isinstance(exact, float):
        return exact
    value = unpublished(exact)
    if isinstance(value, Piecewise):
        require_numbers(mode, value.symbols)
        return exact
    return as_answer(constant(mode, value))


def complements(chances: Callable[[Mode], Sequence[AnyAnswer]], mode: Mode) -> list[AnyAnswer]:
    """One minus each chance."""
    if isinstance(mode, Modulo):
        return [(1 - cast(int, residue)) % mode.modulus for residue in chances(mode)]
    if isinstance(mode, Enclosed):
        # The subtraction loses digits near 1. Where it loses too many, the exact answer is taken.
        close = cast(Sequence[Enclosure], chances(Enclosed(mode.digits + _SPARE_DIGITS)))
        ends = [(1 - x.high, 1 - x.low) for x in close]
        if all((high - low) * 10 ** (mode.digits + 1) <= low for low, high in ends):
            bounds = ((fmpq(*x.as_integer_ratio()) for x in pair) for pair in ends)
            return [Enclosure(low, high, mode.digits) for low, high in bounds]
    return [in_mode(cast(AnyAnswer, 1 - chance), mode) for chance in chances(Exactly())]
