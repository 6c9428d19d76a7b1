"""Sums, checks and shares of chances, which may be numbers or formulas."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from fractions import Fraction

import numpy as np
from flint import fmpq

from exactprob.errors import InputError
from exactprob.formulas import calculus
from exactprob.formulas.piecewise import Piecewise, Symbolic, bind, function_of
from exactprob.formulas.printing import Printer, describe
from exactprob.formulas.reading import Quantity, as_function, read_quantity
from exactprob.numbers.reading import Kind


def reading_key(value: object) -> Hashable:
    """Equal keys mean equal readings. The type keeps True from 1, and 0.1 from its binary value."""
    if type(value) is Fraction:
        return value.as_integer_ratio()
    if type(value) is fmpq:
        return int(value.p), int(value.q)
    return function_of(value) if isinstance(value, Symbolic) else (type(value), value)


class Quantities:
    """Distinct numbers and formulas, numbered in the order they came."""

    def __init__(self) -> None:
        self.values: list[Quantity] = []
        self._numbers: dict[Hashable, int] = {}

    def add(self, given: object, name: str, kind: Kind = "number") -> int:
        key = reading_key(given)
        try:
            return self._numbers[key]
        except (KeyError, TypeError):
            self.values.append(read_quantity(given, name, kind))
        self._numbers[key] = len(self.values) - 1
        return len(self.values) - 1


def total_of(chances: Sequence[Quantity]) -> Quantity:
    if all(isinstance(chance, fmpq) for chance in chances):
        return sum(chances, fmpq(0))
    total = bind([as_function(chance) for chance in chances], lambda *xs: [((), sum(xs))])
    constant = total.sole_value()
    return constant if isinstance(constant, fmpq) else total


def describe_quantity(value: Quantity) -> str:
    return describe(value) if isinstance(value, fmpq) else Printer(()).formula(value, short=True)


def require_distribution(chances: Sequence[Quantity]) -> None:
    for chance in chances:
        if isinstance(chance, fmpq) and chance < 0:
            raise InputError(f"the chance {describe(chance)} is negative")
        if isinstance(chance, Piecewise) and any(isinstance(v, float) for _, v in chance.cases):
            raise InputError("a chance is infinite")
    total = total_of(chances)
    if total != 1:
        raise InputError(f"the chances sum to {describe_quantity(total)}, not 1")


def flag_as_int(value: object) -> object:
    """A comparison may serve as a weight, a payoff or a reward."""
    return int(value) if isinstance(value, (bool, np.bool_)) else value


def normalised(weights: Sequence[Quantity]) -> list[Quantity]:
    """Relative weights as chances. Weights that are all 0 stay so."""
    for weight in weights:
        if isinstance(weight, fmpq) and weight < 0:
            raise InputError(f"the weight {describe(weight)} is negative")
    total = total_of(weights)
    if total == 0 and any(weight != 0 for weight in weights):
        raise InputError("the weights sum to 0, so one is negative")
    return [weight if total in (0, 1) else quotient(weight, total) for weight in weights]


def quotient(value: Quantity, total: Quantity) -> Quantity:
    if isinstance(value, fmpq) and isinstance(total, fmpq):
        return value / total
    share = calculus.divide(as_function(value), as_function(total))
    constant = share.cases[0].value
    return constant if not share.symbols and isinstance(constant, fmpq) else share
