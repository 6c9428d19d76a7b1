"""The function of time that has a given rational Laplace transform."""

from __future__ import annotations

import sympy
from sympy import Expr, Symbol


def inverse(transform: Expr, s: Symbol, t: Symbol) -> Expr:
    """The sum of the residues of transform * e^(s t), one irreducible factor's roots at a time."""
    num, den = sympy.fraction(sympy.cancel(transform))
    root, terms = sympy.Dummy("r"), []
    for factor, power in sympy.factor_list(den)[1]:
        if not factor.has(s):
            continue
        # The factor without its root's own s - r, by Horner's scheme.
        rest = sympy.quo(factor - factor.subs(s, root), s - root, s)
        regular = num / sympy.cancel(den / factor**power) / rest**power
        for order in range(power):
            slope = sympy.diff(regular, s, power - 1 - order).subs(s, root)
            scale = sympy.factorial(order) * sympy.factorial(power - 1 - order)
            lowest = sympy.Poly(factor.subs(s, root), root)
            terms.append(t**order * _over_roots(_reduced(slope / scale, lowest), lowest, t))
    return sympy.Add(*terms)


def _reduced(value: Expr, lowest: sympy.Poly) -> sympy.Poly:
    """As a polynomial in the root, of a degree below the factor's."""
    num, den = (
        sympy.Poly(x, lowest.gen, field=True) for x in sympy.fraction(sympy.together(value))
    )
    return (num * den.invert(lowest.to_field())).rem(lowest)


def _over_roots(weight: sympy.Poly, lowest: sympy.Poly, t: Symbol) -> Expr:
    root = lowest.gen
    if lowest.degree() > 2:
        return sympy.RootSum(
            lowest, sympy.Lambda(root, weight.as_expr() * sympy.exp(root * t)), auto=False
        )
    if lowest.degree() == 1:
        rate = sympy.factor(-lowest.nth(0) / lowest.nth(1))
        return sympy.factor(weight.nth(0)) * sympy.exp(rate * t)
    middle = sympy.factor(-lowest.nth(1) / lowest.nth(2) / 2)
    square = sympy.factor(middle**2 - lowest.nth(0) / lowest.nth(2))
    even, odd = sympy.factor(weight.nth(0) + weight.nth(1) * middle), sympy.factor(weight.nth(1))
    if square.is_negative:
        speed = sympy.sqrt(-square)
        waves = even * sympy.cos(speed * t) - odd * speed * sympy.sin(speed * t)
        return 2 * sympy.exp(middle * t) * waves
    gaps = sympy.sqrt(square), -sympy.sqrt(square)
    return sympy.Add(*((even + odd * gap) * sympy.exp((middle + gap) * t) for gap in gaps))
