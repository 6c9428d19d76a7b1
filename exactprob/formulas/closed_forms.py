"""A sequence's closed form. This module imports sympy, so it is itself imported on first use."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple, TypeAlias

import sympy
from flint import fmpq, fmpz
from sympy import Expr
from sympy.printing.latex import LatexPrinter
from sympy.printing.str import StrPrinter

from exactprob.algebra import recurrences
from exactprob.algebra.elements import Element, univariate
from exactprob.algebra.recurrences import RationalSeries, RootTerm
from exactprob.algebra.rings import Ring, Scalar, ring_of, variable
from exactprob.errors import InputError
from exactprob.formulas.bridge import from_sympy, real_to_sympy, relation_to_sympy
from exactprob.formulas.conditions import Guard, both, where
from exactprob.formulas.names import Adopted, latex_names
from exactprob.formulas.piecewise import Piecewise, may_hold
from exactprob.formulas.printing import Printer, factored, latex_cases, visible_cases

Symbols: TypeAlias = Mapping[str, Expr]


class _Clause(NamedTuple):
    """The term at n = `place`; or, if that is None, at every n that is not in `early`."""

    value: Expr
    guard: Guard
    place: int | None
    early: list[int]


class SequenceForm:
    """Rows, of which the first that applies gives the term. Where none does, there is no value."""

    def __init__(self, generating: Piecewise, z: str, index: str) -> None:
        self._index = index
        self._chances = [name for name in generating.symbols if name != z]
        self._symbols = {name: _symbol(name) for name in (*self._chances, index)}
        self._rows: list[_Clause] = []
        for shown, value in visible_cases(generating):
            assert not isinstance(value, float)
            guards = [case.guard for case in generating.cases if case.value == value]
            self._rows += self._rows_of(recurrences.series_of(value, z), shown, guards)

    def _rows_of(
        self, series: RationalSeries, shown: Guard, guards: list[Guard]
    ) -> Iterator[_Clause]:
        early, root_terms = recurrences.early_places(series), recurrences.root_terms(series)
        for n in early:
            yield _Clause(_factored(recurrences.term(series, n), self._symbols), shown, n, early)
        parts = (
            _root_term(root_term, series.ring, self._symbols, self._index)
            for root_term in root_terms
        )
        guard = both(shown, *_exclusions(root_terms, series.ring, guards))
        if guard is not None:
            yield _Clause(sympy.Add(*parts), guard, None, early)

    def expression(self) -> Expr:
        pairs = [(row.value, sympy.And(*self._relations(row))) for row in self._rows]
        if len(pairs) == 1 and pairs[0][1] is sympy.true:
            return pairs[0][0]
        return sympy.Piecewise(*pairs, evaluate=False)

    def _relations(self, row: _Clause) -> Iterator[Expr]:
        if row.place is not None:
            yield sympy.Eq(self._symbols[self._index], row.place, evaluate=False)
        for condition in row.guard:
            yield relation_to_sympy(_expanded(condition.expression, self._symbols), condition)

    def text(self) -> str:
        printer, lines = Printer(self._chances), []
        for row in self._rows:
            value = _TextPrinter().doprint(row.value).replace("**", "^")
            parts = [*_places(row, self._index, ">=", "!="), printer.guard(row.guard)]
            condition = " and ".join(filter(None, parts))
            lines.append(f"{value}  if {condition}" if condition else value)
        return "\n".join(lines)

    def latex(self) -> str:
        looks = latex_names(list(self._symbols))
        names = {symbol: looks[name] for name, symbol in self._symbols.items()}
        values = _LatexPrinter({"symbol_names": names, "inv_trig_style": "full"})
        printer, rows = Printer(list(self._symbols), dialect="latex"), []
        for row in self._rows:
            parts = [*_places(row, looks[self._index], r"\ge", r"\ne"), printer.guard(row.guard)]
            rows.append((str(values.doprint(row.value)), r",\ ".join(filter(None, parts))))
        if len(rows) == 1:
            return r", \quad ".join(filter(None, rows[0]))
        return latex_cases(rows)


def _places(row: _Clause, n: str, at_least: str, unequal: str) -> list[str]:
    if row.place is not None:
        return [f"{n} = {row.place}"]
    start = sum(i == place for i, place in enumerate(row.early))
    others = ", ".join(map(str, row.early[start:]))
    return [f"{n} {at_least} {start}" if start else "", f"{n} {unequal} {others}" if others else ""]


def _exclusions(
    root_terms: list[RootTerm], ring: Ring, guards: list[Guard]
) -> Iterator[Guard | None]:
    """Conditions that keep every denominator in the root terms from vanishing.

    No more is needed. Under them the closed form is continuous in the chances, as the term is,
    and the two agree on a dense set. A root may even be 0, with 0^0 = 1.
    """
    if not ring.symbols:
        return
    divisors = [ring.common(weight)[1] for root_term in root_terms for weight in root_term.weights]
    divisors += [root_term.minimal[-1] for root_term in root_terms]
    divisors += [
        recurrences.discriminant(m.minimal, ring) for m in root_terms if len(m.minimal) > 2
    ]
    for divisor in divisors:
        for factor, _ in ring.factor(divisor)[1]:
            value = ring.quotient(factor, 1)
            if any(may_hold(both(guard, where(value, "="))) for guard in guards):
                yield _nonzero(value)


def _nonzero(value: Scalar) -> Guard | None:
    """The condition, solved for its symbol if it is linear in one."""
    ring = ring_of([value])
    if len(ring.symbols) == 1 and (line := univariate(ring.split(value)[0])).degree() == 1:
        return where(variable(ring.symbols[0]), "!=", fmpq(-line[0], line[1]))
    return where(value, "!=")


def _root_term(root_term: RootTerm, ring: Ring, symbols: Symbols, index: str) -> Expr:
    n = symbols[index]
    if len(root_term.minimal) == 3:
        return _quadratic(root_term, ring, symbols, n)
    if len(root_term.minimal) == 2:
        lead, root = ring.quotient(root_term.minimal[1], 1), ring.quotient(*root_term.minimal)
        factor = _in_n((w[0] / lead if w else fmpq(0) for w in root_term.weights), symbols, n)
        return factor * _factored(-root, symbols) ** n
    minimal = [_polynomial(c, ring, symbols) for c in root_term.minimal]
    parts = []
    for j, weight in enumerate(root_term.weights):
        if weight:
            nums, den = ring.common(weight)
            total = PowerSum(minimal, [_polynomial(c, ring, symbols) for c in nums], n)
            parts.append(_factored(ring.quotient(1, den), symbols) * n**j * total)
    return sympy.Add(*parts)


def _quadratic(root_term: RootTerm, ring: Ring, symbols: Symbols, n: Expr) -> Expr:
    """At the roots r = (-b ± sqrt(d))/2a, (u + v r)/(2a r + b) is v/2a ± (u - v b/2a)/sqrt(d)."""
    c, b, a = root_term.minimal
    outside, inside = recurrences.square_part(b * b - a * c * 4, ring)
    middle, radicand = ring.quotient(-b, a * 2), ring.quotient(inside, 1)
    pairs = [[*weight, fmpq(0), fmpq(0)][:2] for weight in root_term.weights]
    even = _in_n((v * ring.quotient(1, a * 2) for _, v in pairs), symbols, n)
    odd = _in_n(((u + v * middle) * ring.quotient(1, outside) for u, v in pairs), symbols, n)
    centre, spread = (_factored(x, symbols) for x in (middle, ring.quotient(outside, a * 2)))
    if not ring.symbols and isinstance(radicand, fmpq) and radicand < 0:
        # FLINT's factors lead with a > 0, so the root with the plus lies above the real axis.
        size = sympy.sqrt(_factored(ring.quotient(c, a), symbols))
        angle, root = n * sympy.acos(centre / size), sympy.sqrt(real_to_sympy(-radicand))
        return size**n * (2 * even * sympy.cos(angle) + 2 * odd / root * sympy.sin(angle))
    root = sympy.sqrt(_expanded(radicand, symbols))
    return sympy.Add(
        *((even + s * odd / root) * (centre + s * spread * root) ** n for s in (1, -1))
    )


def _in_n(coefficients: Iterable[Scalar], symbols: Symbols, n: Expr) -> Expr:
    return sympy.Add(*(_factored(c, symbols) * n**j for j, c in enumerate(coefficients)))


def _symbol(name: str) -> Expr:
    return name.original if isinstance(name, Adopted) else sympy.Symbol(str(name))


def _polynomial(element: Element, ring: Ring, symbols: Symbols) -> Expr:
    letters = [symbols[name] for name in ring.symbols]
    terms = ring.terms(element).items()
    return sympy.Add(*(sympy.Mul(int(c), *map(sympy.Pow, letters, powers)) for powers, c in terms))


def _expanded(value: Scalar, symbols: Symbols) -> Expr:
    ring = ring_of([value])
    num, den = (_polynomial(part, ring, symbols) for part in ring.split(value))
    return num / den


def _factored(value: Scalar, symbols: Symbols) -> Expr:
    """A product whose factors start with a plus, as 1 - p does."""
    if isinstance(value, fmpq):
        return real_to_sympy(value)
    ring, parts = value.ring, []
    for element, side in ((value.num, 1), (value.den, -1)):
        constant, factors = factored(element, ring)
        parts += [_polynomial(ring.from_terms(f), ring, symbols) ** (side * n) for f, n in factors]
        parts.append(sympy.Integer(int(constant)) ** side)
    return sympy.Mul(*parts)


class PowerSum(sympy.RootSum):  # type: ignore[misc]
    """The sum of weight(r) r^n / minimal'(r) over the roots r of `minimal`.

    sympy would sum by symmetric functions, which takes minutes at a small degree. This keeps the
    coefficients and n as its arguments, and becomes the exact value as soon as n is a number.
    """

    __slots__ = ()
    auto = True

    def __new__(cls, minimal: Iterable[Expr], weight: Iterable[Expr], n: Expr) -> Expr:
        below, above, n = sympy.Tuple(*minimal), sympy.Tuple(*weight), sympy.sympify(n, strict=True)
        if below[-1] == 0 or sympy.Tuple(below, above).has(sympy.nan, sympy.zoo):
            return sympy.nan
        if n.is_Integer and n >= 0:
            return _summed(below, above, int(n))
        return Expr.__new__(cls, below, above, n)

    @property
    def args(self) -> tuple[Expr, ...]:
        return tuple(self._args)

    def _hashable_content(self) -> tuple[Expr, ...]:
        return self.args

    @property
    def free_symbols(self) -> set[Expr]:
        return set(sympy.Tuple(*self.args).free_symbols)

    @property
    def root(self) -> Expr:
        taken = {symbol.name for symbol in self.free_symbols}
        names = itertools.chain("rxw", (f"r{i}" for i in itertools.count(1)))
        return sympy.Symbol(next(name for name in names if name not in taken))

    def _at_root(self, coefficients: Iterable[Expr]) -> Expr:
        root = self.root
        return sympy.Add(*(c * root**i for i, c in enumerate(coefficients)))

    @property
    def expr(self) -> Expr:
        return self._at_root(self.args[0])

    @property
    def poly(self) -> Expr:
        return sympy.PurePoly(self.expr, self.root)

    @property
    def fun(self) -> Expr:
        minimal, weight, n = self.args
        slope = self._at_root(i * c for i, c in enumerate(minimal) if i)
        return sympy.Lambda(self.root, self._at_root(weight) * self.root**n / slope)

    def doit(self, **hints: object) -> Expr:
        return self

    def _eval_evalf(self, prec: int) -> None:
        """It has no value until n is whole, and then it is exact."""

    def _eval_derivative(self, x: Expr) -> None:
        """RootSum's rule would miss that the roots move with the chances."""


def _summed(minimal: Expr, weight: Expr, n: int) -> Expr:
    found = sympy.Tuple(minimal, weight).free_symbols
    symbols = {symbol.name: symbol for symbol in found}
    try:
        below, above = ([_scalar(c) for c in part] for part in (minimal, weight))
    except InputError:
        return _stepped(list(minimal), list(weight), n)
    if len(symbols) < len(found):
        return _stepped(list(minimal), list(weight), n)
    return _expanded(recurrences.root_sum(below, above, n), symbols)


def _scalar(expression: Expr) -> Scalar:
    value = from_sympy(expression, "a coefficient").cases[0].value
    assert not isinstance(value, float)
    return value


def _stepped(minimal: list[Expr], weight: list[Expr], n: int) -> Expr:
    """For coefficients such as sqrt(2): the leading one of x^n weight modulo minimal."""
    rest = weight + [sympy.S.Zero] * (len(minimal) - 1 - len(weight))
    for _ in range(n):
        carry = rest.pop() / minimal[-1]
        rest = [sympy.expand(x - carry * c) for x, c in zip([0, *rest], minimal[:-1], strict=True)]
    return rest[-1] / minimal[-1]


class _TextPrinter(StrPrinter):  # type: ignore[misc]
    """Python refuses to print an int of over 4,300 digits, and FLINT does not."""

    def _print_Rational(self, number: Expr) -> str:
        return str(fmpq(number.p, number.q))

    _print_Integer = _print_Rational

    def _print_PowerSum(self, total: PowerSum) -> str:
        body, equation = self._print(total.fun.expr), self._print(total.expr)
        return f"sum({body} over the roots {total.root} of {equation})"


class _LatexPrinter(LatexPrinter):  # type: ignore[misc]
    def _print_Rational(self, number: Expr) -> str:
        if number.q == 1:
            return str(fmpz(number.p))
        sign = "- " if number.p < 0 else ""
        return rf"{sign}\frac{{{fmpz(abs(number.p))}}}{{{fmpz(number.q)}}}"

    def _print_PowerSum(self, total: PowerSum) -> str:
        root, body, equation = map(self._print, (total.root, total.fun.expr, total.expr))
        return rf"\left(\sum_{{{root} \,:\, {equation} = 0}} {body}\right)"
