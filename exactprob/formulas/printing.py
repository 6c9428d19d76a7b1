"""Write formulas as a person would: rising powers, 1 - p kept whole, pieces as ranges."""

from __future__ import annotations

import itertools
import math
import re
from collections.abc import Sequence
from typing import Literal

from flint import fmpq, fmpz, fmpz_poly

from exactprob.algebra.elements import Element, multivariate, polynomial, univariate
from exactprob.algebra.rings import RationalFunction, Ring, Scalar, Terms, evaluate_terms, ring_in
from exactprob.algebra.roots import Algebraic, Real
from exactprob.errors import InputError, brief
from exactprob.formulas.conditions import RELATIONS, Condition, Guard, Span
from exactprob.formulas.names import latex_name, latex_names
from exactprob.formulas.piecewise import Case, Piecewise, Value
from exactprob.numbers.exact import from_flint
from exactprob.numbers.rounding import SIGNIFICANT, decimal

FORMS = ("expanded", "factored", "pq")
SHORT_FORMULA = 600

Dialect = Literal["text", "sympy", "latex"]
Product = tuple[fmpz, list[tuple[Terms, int]]]

# Python's compiler recurses once for each term of a flat sum.
_TERMS_IN_A_GROUP = 100
_LATEX_RELATIONS = {"<=": r"\le", ">=": r"\ge", "!=": r"\ne"}


def digits_of(point: Real, places: int | None = None, rounding: str = "half-even") -> str:
    """The point as a decimal. Rounding is monotone, so ends that round alike settle it."""
    if not isinstance(point, Algebraic):
        return decimal(from_flint(point), places, rounding)
    bits = 4 * (SIGNIFICANT if places is None else places) + 16
    while True:
        point.narrow(bits)
        low, high = (decimal(from_flint(x), places, rounding) for x in (point.low, point.high))
        if low == high:
            return low
        bits *= 2


def shorten_formula(text: str) -> str:
    if len(text) <= SHORT_FORMULA:
        return text
    return f"{text[:150]} ... {text[-150:]} (shortened from {len(text):,} characters)"


def latex_cases(rows: Sequence[tuple[str, str]]) -> str:
    lines = r" \\ ".join(f"{value} & {condition}" for value, condition in rows)
    return r"\left\{\begin{array}{ll} " + lines + r" \end{array}\right."


class Printer:
    def __init__(self, symbols: Sequence[str], form: str = "expanded", dialect: Dialect = "text"):
        if form not in FORMS:
            raise InputError(f"form must be one of {', '.join(FORMS)}, not {brief(form)}")
        self.form, self.dialect = form, dialect
        self.latex = dialect == "latex"
        self.complements: dict[str, str] = {}
        for symbol in symbols:
            first = "q" + symbol[1:] if re.fullmatch(r"p(\d*|_\w+)", symbol) else f"q_{symbol}"
            names = itertools.chain([first, f"q_{symbol}"], (f"q{i}" for i in itertools.count(1)))
            taken = {*symbols, *self.complements.values()}
            self.complements[symbol] = next(name for name in names if name not in taken)
        self.symbols = symbols
        shown = [*symbols, *self.complements.values()] if form == "pq" else symbols
        self._looks = latex_names(shown) if self.latex else {}

    def formula(self, function: Piecewise, short: bool = False) -> str:
        rows = [(self.value(value), guard) for guard, value in visible_cases(function)]
        if short:
            rows = [(shorten_formula(text), guard) for text, guard in rows]
        if len(rows) == 1:
            text = rows[0][0]
        elif self.dialect == "sympy":
            text = "Piecewise(" + ", ".join(f"({v}, {self.guard(g)})" for v, g in rows) + ")"
        elif self.latex:
            text = latex_cases([(v, self.guard(g)) for v, g in rows])
        else:
            text = "\n".join(f"{v}  if {self.guard(g)}" for v, g in rows)
        return text

    def with_conditions(self, text: str, domain: Sequence[Guard], is_one_piece: bool) -> str:
        """A formula's text, and then the guards of which one must hold."""
        if self.latex:
            return rf"{text} \quad \textrm{{if }} " + r"\textrm{ or }".join(map(self.guard, domain))
        joint = "  if " if is_one_piece else "\nwhere "
        return text + joint + " or ".join(map(self.guard, domain))

    def legend(self) -> str:
        """What the q of the pq form stands for."""
        pairs = self.complements.items() if self.form == "pq" else ()
        return ", ".join(f"{self.name(q)} = 1 - {self.name(p)}" for p, q in pairs)

    def name(self, symbol: str) -> str:
        if self.dialect == "sympy":  # sympy reads names such as E and N as its own.
            return (
                symbol if re.fullmatch(r"[a-z](\d*|_[a-z0-9])", symbol) else f"Symbol({symbol!r})"
            )
        if not self.latex:
            return str(symbol)
        return self._looks.get(symbol) or latex_name(symbol)

    def value(self, value: Value) -> str:
        if isinstance(value, float):
            word = {"text": "inf", "sympy": "oo", "latex": r"\infty"}[self.dialect]
            return word if value > 0 else "-" + word
        if isinstance(value, fmpq):
            return self._quotient((value.p, []), (value.q, []), [])
        names = [self.name(symbol) for symbol in value.ring.symbols]
        if self.form == "pq":
            others = [self.name(self.complements[symbol]) for symbol in value.ring.symbols]
            names += [f"(1 - {p})" for p in names] if self.dialect == "sympy" else others
        arrange = {"expanded": _expanded, "factored": factored, "pq": _in_p_and_q}[self.form]
        num, den = (arrange(part, value.ring) for part in (value.num, value.den))
        if self.form == "expanded":
            num, den = _spread_signs(num, den)
        return self._quotient(num, den, names)

    def _quotient(self, num: Product, den: Product, names: Sequence[str]) -> str:
        minus = "-" if num[0] * den[0] < 0 else ""
        above, below = self._factors(num, names), self._factors(den, names)
        if below == ["1"]:
            return minus + (self._times(above) if minus else self._bare(above))
        if self.latex:
            return rf"{minus}\frac{{{self._bare(above)}}}{{{self._bare(below)}}}"
        lone = len(below) == 1 and (below[0].startswith("(") or "*" not in below[0])
        return f"{minus}{self._times(above)}/" + (below[0] if lone else f"({self._times(below)})")

    def _times(self, factors: Sequence[str]) -> str:
        return (" " if self.latex else "*").join(factors)

    def _bare(self, factors: Sequence[str]) -> str:
        """The product, without the brackets of a lone sum."""
        text = self._times(factors)
        return text[1:-1] if len(factors) == 1 and isinstance(factors[0], _Sum) else text

    def _factors(self, product: Product, names: Sequence[str]) -> list[str]:
        constant, factors = product
        texts = [str(abs(constant))] if abs(constant) != 1 or not factors else []
        for terms, exponent in factors:
            text = self._sum(terms, names)
            texts.append(self._power(_Sum(f"({text})") if len(terms) > 1 else text, exponent))
        return texts

    def _power(self, base: str, exponent: int) -> str:
        if exponent == 1:
            return base
        pattern = {"text": "{}^{}", "sympy": "{}**{}", "latex": "{}^{{{}}}"}[self.dialect]
        return pattern.format(base, exponent)

    def _sum(self, terms: Terms, names: Sequence[str]) -> str:
        texts = []
        for powers in sorted(terms, key=_term_order):
            c = terms[powers]
            factors = [self._power(name, n) for name, n in zip(names, powers, strict=True) if n]
            factors = factors if factors and abs(c) == 1 else [str(abs(c)), *factors]
            texts.append((" - " if c < 0 else " + ") + self._times(factors))
        size = _TERMS_IN_A_GROUP if self.dialect == "sympy" else len(texts)
        groups = ["".join(texts[i : i + size]) for i in range(0, len(texts), size)]
        groups = [("-" if group[1] == "-" else "") + group[3:] for group in groups]
        return groups[0] if len(groups) == 1 else " + ".join(f"({group})" for group in groups)

    def real(self, point: Real) -> str:
        if not isinstance(point, Algebraic):
            return self.value(point)
        if point.polynomial.degree() == 2:
            return self._surd(point)
        minimal = self._sum(ring_in(("x",)).terms(point.polynomial), ["x"])
        if self.dialect == "sympy":
            return f"CRootOf({minimal}, {point.index()})"
        if self.latex:
            return digits_of(point) + r"\ldots"
        return f"root of ({shorten_formula(minimal)}) near {digits_of(point)}"

    def _surd(self, point: Algebraic) -> str:
        c, b, a = point.polynomial.coeffs()
        radicand, outside = b * b - 4 * a * c, fmpz(1)
        for small in range(2, 200):
            while not radicand % (small * small):
                radicand, outside = radicand // (small * small), outside * small
        shared = math.gcd(int(b), int(outside), int(2 * a))
        root = rf"\sqrt{{{radicand}}}" if self.latex else f"sqrt({radicand})"
        terms = {(0,): -b // shared, (1,): point.side(fmpq(-b, 2 * a)) * outside // shared}
        num: Terms = {powers: k for powers, k in terms.items() if k}
        return self._quotient((fmpz(1), [(num, 1)]), (2 * a // shared, []), [root])

    def guard(self, guard: Guard) -> str:
        if self.dialect == "sympy":
            return " & ".join(f"({self._condition(c)})" for c in guard) or "True"
        texts, rest = [], list(guard)
        while rest:
            first = rest.pop(0)
            text = self._condition(first)
            same = rest and rest[0].expression == first.expression
            if same and first.relation in (">", ">=") and rest[0].relation in ("<", "<="):
                turned = self._relation(first.relation.replace(">", "<"))
                text = f"{self.real(first.bound)} {turned} {self._condition(rest.pop(0))}"
            texts.append(text)
        return (r",\ " if self.latex else " and ").join(texts)

    def span(self, span: Span, symbol: str) -> str:
        return self.guard(span.guard(symbol))

    def _relation(self, relation: str) -> str:
        return _LATEX_RELATIONS.get(relation, relation) if self.latex else relation

    def _condition(self, condition: Condition) -> str:
        left = Printer(self.symbols, "expanded", self.dialect).value(condition.expression)
        right, relation = self.real(condition.bound), condition.relation
        if self.dialect == "sympy" and relation in ("=", "!="):
            return f"{'Eq' if relation == '=' else 'Ne'}({left}, {right})"
        left = shorten_formula(left) if self.dialect == "text" else left
        return f"{left} {self._relation(relation)} {right}"


class _Sum(str):
    """A sum in brackets."""


def visible_cases(function: Piecewise) -> Sequence[Case]:
    """The cases as shown: a lone value stands without its conditions."""
    sole = function.sole_value()
    if sole is not None:
        return [Case((), sole)]
    shared = function.shared_guard() if function.axis() is None else ()
    return [Case(tuple(c for c in guard if c not in shared), v) for guard, v in function.cases]


def with_holes(ranges: Sequence[Guard]) -> list[Guard]:
    """Ascending ranges of one symbol, with x < a or x > a joined as x != a."""
    joined: list[Guard] = []
    for guard in ranges:
        end, start = joined[-1][-1:] if joined else (), guard[:1]
        relations = [condition.relation for condition in (*end, *start)]
        if relations == ["<", ">"] and end[0].bound == start[0].bound:
            guard = (*joined.pop()[:-1], end[0]._replace(signs=RELATIONS["!="]), *guard[1:])
        joined.append(guard)
    return joined


def goes_without_saying(condition: Condition, function: Piecewise) -> bool:
    """Whether it says only that a symbol is a chance, or that a denominator in sight is not 0."""
    usual = {f"{name} {end}" for name in function.symbols for end in (">= 0", "<= 1")}
    if Printer(()).guard((condition,)) in usual:
        return True
    if condition.relation != "!=":
        return False
    factor, bound = condition.expression, condition.bound
    if isinstance(bound, Algebraic):
        if Printer(()).value(factor) not in function.symbols:
            return False
        excluded: Scalar = factor.ring.quotient(bound.polynomial, 1)
    else:
        excluded = factor - bound
    values = (value for _, value in function.cases if isinstance(value, RationalFunction))
    rests = (value.ring.quotient(value.den, 1) / excluded for value in values)
    return any(isinstance(x, fmpq) or polynomial(x.den).is_constant() for x in rests)


def _term_order(powers: tuple[int, ...]) -> tuple[int, list[int]]:
    return sum(powers), [-n for n in powers]


def _positive_first(constant: fmpz, factors: list[tuple[Terms, int]]) -> Product:
    """Turn each factor so that it starts with a plus, as 1 - p does."""
    turned = []
    for terms, exponent in factors:
        if terms[min(terms, key=_term_order)] < 0:
            terms, constant = {k: -c for k, c in terms.items()}, constant * (-1) ** exponent
        turned.append((terms, exponent))
    return constant, turned


def _expanded(element: Element, ring: Ring) -> Product:
    if polynomial(element).is_constant():
        return polynomial(element).leading_coefficient(), []
    return _positive_first(fmpz(1), [(ring.terms(element), 1)])


def _spread_signs(num: Product, den: Product) -> tuple[Product, Product]:
    """Leave no minus outside the brackets of an expanded numerator."""
    if num[0] * den[0] > 0 or not num[1]:
        return num, den
    return (-num[0], [({k: -c for k, c in num[1][0][0].items()}, 1)]), den


def factored(element: Element, ring: Ring) -> Product:
    constant, factors = ring.factor(element)
    constant, terms = _positive_first(constant, [(ring.terms(f), int(n)) for f, n in factors])

    def simplicity(factor: tuple[Terms, int]) -> tuple[object, ...]:
        return len(factor[0]), max(map(_term_order, factor[0])), sum(map(abs, factor[0].values()))

    return constant, sorted(terms, key=simplicity)


def _in_p_and_q(element: Element, ring: Ring) -> Product:
    """Powers of p and q, times a polynomial of one degree in each p and its q together."""
    count = len(ring.symbols)
    doubled = ring_in(tuple(f"{i:04}" for i in range(2 * count)))
    x = [doubled.generator(name) for name in doubled.symbols]
    if count == 1:  # One Taylor shift, which is far quicker than the general substitution.
        coefficients = univariate(element).coeffs()
        n = len(coefficients) - 1
        shifted = fmpz_poly(coefficients[::-1])(fmpz_poly([1, 1]))
        whole = doubled.from_terms({(n - i, i): c for i, c in enumerate(shifted.coeffs())})
    else:
        pairs = [(x[i], x[i] + x[count + i]) for i in range(count)]
        terms = ring.terms(element)
        whole = doubled.zero + evaluate_terms(terms, ring.degrees(element), pairs)
    monomial = multivariate(whole).term_content()
    powers = zip(x, doubled.degrees(monomial), strict=True)
    factors = [(doubled.terms(generator), n) for generator, n in powers if n]
    constant, rest = _expanded(multivariate(whole) // monomial, doubled)
    return constant * monomial.leading_coefficient(), factors + rest


def describe(value: RationalFunction | fmpq) -> str:
    """A value for a message."""
    return shorten_formula(Printer(()).value(value))
