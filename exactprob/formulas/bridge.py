"""To and from sympy. It is handed only ints, never FLINT values or a user's text."""

from __future__ import annotations

import functools
from typing import Any

from flint import fmpq

from exactprob.algebra.elements import Element
from exactprob.algebra.rings import Ring, variable
from exactprob.algebra.roots import Algebraic, Real
from exactprob.errors import InputError, brief
from exactprob.formulas import calculus
from exactprob.formulas.conditions import Guard
from exactprob.formulas.names import Adopted
from exactprob.formulas.parser import is_symbol_name
from exactprob.formulas.piecewise import Piecewise, Value, plain
from exactprob.formulas.printing import visible_cases
from exactprob.numbers.reading import read_number


def to_sympy(function: Piecewise) -> Any:
    import sympy

    cases = visible_cases(function)
    if len(cases) == 1:
        expression = _value(cases[0].value)
    else:
        expression = sympy.Piecewise(*((_value(value), _guard(guard)) for guard, value in cases))
    adopted = (name for name in function.symbols if isinstance(name, Adopted))
    originals = {sympy.Symbol(str(name)): name.original for name in adopted}
    return expression.xreplace({ours: own for ours, own in originals.items() if ours != own})


def real_to_sympy(point: Real) -> Any:
    import sympy

    if not isinstance(point, Algebraic):
        return sympy.Rational.from_coprime_ints(int(point.p), int(point.q))
    coefficients = [int(c) for c in reversed(point.polynomial.coeffs())]
    polynomial = sympy.Poly(coefficients, sympy.Symbol("x"))
    if len(coefficients) == 3 and point.polynomial.height_bits() > 64:
        # Left to itself, sympy would try to factor what stands under the square root.
        a, b, c = coefficients
        root = sympy.Pow(b * b - 4 * a * c, sympy.S.Half, evaluate=False)
        scale = sympy.Rational(point.side(fmpq(-b, 2 * a)), 2 * a)
        offset = sympy.Mul(scale, root, evaluate=False)
        return sympy.Add(sympy.Rational(-b, 2 * a), offset, evaluate=False)
    return sympy.CRootOf(polynomial, point.index(), radicals=len(coefficients) == 3)


def _value(value: Value) -> Any:
    import sympy

    if isinstance(value, float):
        return sympy.oo if value > 0 else -sympy.oo
    if isinstance(value, fmpq):
        return real_to_sympy(value)
    top, bottom = value.top, value.bottom
    if bottom.coeffs()[-1 if len(value.ring.symbols) > 1 else 0] < 0:
        top, bottom = -top, -bottom
    return _polynomial(top, value.ring) / _polynomial(bottom, value.ring)


def _polynomial(polynomial: Element, ring: Ring) -> Any:
    import sympy

    terms = {powers: int(c) for powers, c in ring.terms(polynomial).items()}
    return sympy.Poly.from_dict(terms, *map(sympy.Symbol, ring.symbols)).as_expr()


def _guard(guard: Guard) -> Any:
    import sympy

    return sympy.And(
        *(
            sympy.Rel(_value(c.expression), real_to_sympy(c.bound), {"=": "=="}.get(r, r))
            for c in guard
            for r in [c.relation]
        )
    )


def from_sympy(expression: Any, name: str) -> Piecewise:
    if expression.is_Symbol and is_symbol_name(expression.name):
        return plain(variable(expression.name))._replace(
            symbols=(Adopted(expression.name, expression),)
        )
    if expression.is_Rational:
        return plain(fmpq(int(expression.p), int(expression.q)))
    if expression.is_Float:
        return plain(read_number(expression, name))
    if expression.is_Add or expression.is_Mul:
        parts = [from_sympy(argument, name) for argument in expression.args]
        return functools.reduce(calculus.add if expression.is_Add else calculus.multiply, parts)
    if expression.is_Pow and expression.exp.is_Integer:
        result = calculus.power(from_sympy(expression.base, name), int(expression.exp))
        if result.cases:
            return result
    raise InputError(
        f"{name} must be a rational number or a rational expression in symbols, "
        f"but it holds {brief(expression)}"
    )
