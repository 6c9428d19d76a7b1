"""A sympy number for a root whose polynomial is too long to read. Importing this loads sympy."""

from __future__ import annotations

import functools

import sympy
from flint import fmpq
from mpmath.libmp import dps_to_prec

from exactprob.algebra.roots import Algebraic
from exactprob.formulas.bridge import real_to_sympy
from exactprob.formulas.printing import digits_of


class LargeRoot(sympy.CRootOf):  # type: ignore[misc]
    """A CRootOf that prints briefly, and takes its digits from the interval already proved.

    sympy would isolate every real root again to evaluate one. Even the index is found only when
    it is asked for, since that takes all the roots below this one.
    """

    is_real = True
    _root: Algebraic

    def __new__(cls, root: Algebraic) -> LargeRoot:
        number: LargeRoot = sympy.Expr.__new__(cls)
        coefficients = [int(c) for c in reversed(root.polynomial.coeffs())]
        number.poly = sympy.PurePoly(coefficients, sympy.Symbol("x"))
        number._root = root
        return number

    def __reduce_ex__(self, protocol: object) -> tuple[object, ...]:
        return LargeRoot, (self._root,)

    @functools.cached_property
    def index(self) -> int:
        return self._root.index()

    @property
    def func(self) -> object:
        """What rebuilds the number from its `args`."""
        return self._rebuilt

    def _rebuilt(self, *args: object) -> sympy.Expr:
        return self if args == self.args else sympy.CRootOf(*args)

    def _plain(self) -> sympy.Expr:
        # The polynomial is known to be irreducible, which the constructor would check again.
        return sympy.CRootOf._new(self.poly, self.index)

    def __eq__(self, other: object) -> bool:
        if isinstance(other, LargeRoot):
            return self._root == other._root
        return isinstance(other, sympy.CRootOf) and bool(self._plain() == other)

    def __hash__(self) -> int:
        return hash(self._plain())

    def _eval_is_extended_positive(self) -> bool:
        return self._root.side(fmpq(0)) > 0

    def _eval_is_extended_negative(self) -> bool:
        return self._root.side(fmpq(0)) < 0

    def _eval_evalf(self, prec: int, **options: object) -> sympy.Expr:
        return self._close_rational(prec + 8)._evalf(prec)

    def eval_rational(self, dx: object = None, dy: object = None, n: int = 15) -> sympy.Expr:
        """A rational within `dx` of the root, or else one with `n` right digits."""
        if not dx:
            return self._close_rational(dps_to_prec(n + 2))
        tolerance = dx if isinstance(dx, sympy.Rational) else sympy.Rational(str(dx))
        self._root.narrow(int(tolerance.q).bit_length())
        return real_to_sympy(self._root.low)

    def _close_rational(self, bits: int) -> sympy.Expr:
        """A rational with a relative error below 2^-bits. An irrational root is never 0."""
        root, places = self._root, bits + 8
        while (root.high - root.low) * 2**bits > min(abs(root.low), abs(root.high)):
            root.narrow(places)
            places *= 2
        return real_to_sympy(self._root.low)

    def _sympystr(self, printer: object) -> str:
        degree = self._root.polynomial.degree()
        return f"CRootOf(<degree {degree}>, near {digits_of(self._root)})"

    def _latex(self, printer: object) -> str:
        return str(sympy.latex(self.evalf(12))) + r"\ldots"

    def _pretty(self, printer: object) -> object:
        from sympy.printing.pretty.stringpict import prettyForm

        return prettyForm(self._sympystr(printer))

    def _sympyrepr(self, printer: object) -> str:
        return str(sympy.srepr(self._plain()))
