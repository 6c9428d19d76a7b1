"""To and from sympy. It is handed only ints, never FLINT values or a user's text."""

from __future__ import annotations

import functools
import math
from typing import TYPE_CHECKING

from flint import fmpq

from exactprob.algebra.elements import Element, polynomial
from exactprob.algebra.rings import Ring, variable
from exactprob.algebra.roots import Algebraic, Real
from exactprob.errors import InputError, brief
from exactprob.formulas import calculus
from exactprob.formulas.conditions import Condition, Guard
from exactprob.formulas.names import Adopted
from exactprob.formulas.parser import is_symbol_name
from exactprob.formulas.piecewise import Piecewise, Value, plain
from exactprob.formulas.printing import visible_cases
from exactprob.numbers.reading import read_number

if TYPE_CHECKING:
    from sympy import Expr

# A root whose polynomial would print longer than this is given a short repr.
_LONGEST_ROOT = 2_000


def to_sympy(function: Piecewise) -> Expr:
    import sympy

    cases = visible_cases(function)
    if len(cases) == 1:
        expression = _value(cases[0].value)
    else:
        expression = sympy.Piecewise(*((_value(value), _guard(guard)) for guard, value in cases))
    adopted = (name for name in function.symbols if isinstance(name, Adopted))
    originals = {sympy.Symbol(str(name)): name.original for name in adopted}
    return expression.xreplace({ours: own for ours, own in originals.items() if ours != own})


def real_to_sympy(point: Real) -> Expr:
    import sympy

    if not isinstance(point, Algebraic):
        return sympy.Rational.from_coprime_ints(int(point.p), int(point.q))
    if point.polynomial.degree() > 2 and _characters(point) > _LONGEST_ROOT:
        from exactprob.formulas.large_root import LargeRoot

        return LargeRoot(point)
    coefficients = [int(c) for c in reversed(point.polynomial.coeffs())]
    if len(coefficients) == 3 and point.polynomial.height_bits() > 64:
        # Left to itself, sympy would try to factor what stands under the square root.
        a, b, c = coefficients
        root = sympy.Pow(b * b - 4 * a * c, sympy.S.Half, evaluate=False)
        scale = sympy.Rational(point.side(fmpq(-b, 2 * a)), 2 * a)
        offset = sympy.Mul(scale, root, evaluate=False)
        return sympy.Add(sympy.Rational(-b, 2 * a), offset, evaluate=False)
    minimal = sympy.Poly(coefficients, sympy.Symbol("x"))
    return sympy.CRootOf(minimal, point.index(), radicals=len(coefficients) == 3)


def _characters(root: Algebraic) -> float:
    """About how long the root's polynomial is in print."""
    lengths = [c.bit_length() for c in root.polynomial.coeffs() if c]
    return sum(lengths) * math.log10(2) + len(lengths) * len(" + *x**10")


def _value(value: Value) -> Expr:
    import sympy

    if isinstance(value, float):
        return sympy.oo if value > 0 else -sympy.oo
    if isinstance(value, fmpq):
        return real_to_sympy(value)
    num, den = value.num, value.den
    if polynomial(den).coeffs()[-1 if len(value.ring.symbols) > 1 else 0] < 0:
        num, den = -num, -den
    return _polynomial(num, value.ring) / _polynomial(den, value.ring)


def _polynomial(element: Element, ring: Ring) -> Expr:
    import sympy

    terms = {powers: int(c) for powers, c in ring.terms(element).items()}
    return sympy.Poly.from_dict(terms, *map(sympy.Symbol, ring.symbols)).as_expr()


def _guard(guard: Guard) -> Expr:
    import sympy

    return sympy.And(*(relation_to_sympy(_value(c.expression), c) for c in guard))


def relation_to_sympy(left: Expr, condition: Condition) -> Expr:
    import sympy

    relation = "==" if condition.relation == "=" else condition.relation
    return sympy.Rel(left, real_to_sympy(condition.bound), relation)


def from_sympy(expression: Expr, name: str) -> Piecewise:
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
