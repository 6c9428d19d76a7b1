"""Read a value that may be a number or a formula."""

from __future__ import annotations

from flint import fmpq

from exactprob.errors import InputError, brief
from exactprob.formulas.bridge import from_sympy
from exactprob.formulas.conditions import both, where
from exactprob.formulas.parser import parse
from exactprob.formulas.piecewise import Piecewise, Symbolic, assemble, function_of, plain
from exactprob.numbers import reading
from exactprob.numbers.reading import Kind

Quantity = fmpq | Piecewise


def read_quantity(value: object, name: str, kind: Kind = "number") -> Quantity:
    """A number, or a function if there is a symbol in the value."""
    if isinstance(value, Symbolic):
        function = function_of(value)
    elif isinstance(value, str) and not reading.looks_numeric(value):
        function = parse(value, name)
    elif hasattr(value, "is_Symbol") and reading.comes_from(value, "sympy"):
        function = from_sympy(value, name)
    else:
        return reading.read_number(value, name, kind)
    constant = function.cases[0].value
    return constant if not function.symbols and isinstance(constant, fmpq) else function


def as_function(quantity: Quantity) -> Piecewise:
    return quantity if isinstance(quantity, Piecewise) else plain(quantity)


def read_chance_or_formula(value: object, name: str) -> Quantity:
    """A chance. A formula is cut down to where it lies from 0 to 1."""
    chance = read_quantity(value, name, "chance")
    if isinstance(chance, fmpq):
        return chance if 0 <= chance <= 1 else reading.read_chance(chance, name)
    cases = (
        (both(guard, where(x, ">="), where(x, "<=", 1)), x)
        for guard, x in chance.cases
        if not isinstance(x, float)
    )
    bounded = assemble(chance.symbols, cases)
    if not bounded.may_have_value():
        raise InputError(f"{name} must be a chance from 0 to 1, which {brief(value)} never is")
    return bounded
