import math
import pickle
from fractions import Fraction as F

import pytest
import sympy
from hypothesis import given
from hypothesis import strategies as st

import exactprob as ep

p, r = ep.symbol("p"), ep.symbol("r")
P = sympy.Symbol("p")
points = st.fractions(0, 1, max_denominator=1000)
small = st.integers(0, 7)
expressions = st.sampled_from([p, 1 - p, p / 2, p * p, 1 / (1 + p)])


def assert_matches_numbers(game, names, chance, point):
    for x in (point, 0, F(1, 2), 1):
        for name in names:
            assert getattr(game(chance), name)(p=x) == getattr(game(chance(p=x)), name)


@given(small, small, small, small, expressions, points)
def test_ruin(a, b, c, d, chance, point):
    names = ["a_wins", "b_wins", "endless", "mean_duration", "duration_variance"]
    assert_matches_numbers(lambda x: ep.ruin(a, b, c, d, x), names, chance, point)


@given(st.integers(0, 5), expressions, points)
def test_four_coins(rounds, chance, point):
    assert_matches_numbers(lambda x: ep.four_coins(rounds, x), ["a_wins", "tie"], chance, point)
    two = ep.four_coins(rounds, chance, "r").b_wins
    assert two(p=point, r="1/3") == ep.four_coins(rounds, chance(point), "1/3").b_wins


@given(small, st.integers(0, 1_100_000), expressions, points)
def test_millionaire(rounds, money, chance, point):
    assert_matches_numbers(
        lambda x: ep.millionaire(rounds, x, money), ["wins", "stake"], chance, point
    )


def test_published_formulas():
    assert ep.four_coins(1, p).a_wins == -(p**4) + 2 * p**3 + p**2 - 2 * p + 1
    assert ep.four_coins(2, P).table()[0].tie == 2 * P**4 - 2 * P**3 - 2 * P**2 + 2 * P
    assert ep.millionaire(2, "p", 750_000).wins == 2 * p - p**2
    pieces = ep.millionaire(3, p, 600_000).wins
    assert str(pieces) == "p  if 0 <= p <= 1/2\n3*p^2 - 2*p^3  if 1/2 < p <= 1"
    assert isinstance(sympy.sympify(pieces), sympy.Piecewise)
    assert sympy.sympify(pieces).subs(P, sympy.Rational(3, 4)) == sympy.Rational(27, 32)


def test_the_ends_of_zero_stake_ruin():
    game = ep.ruin(3, 3, 0, 1, p)
    assert (game.a_wins("0.99"), game.a_wins(1), game.mean_duration(1)) == (1, 0, math.inf)
    assert game.a_wins != 1
    assert game.a_wins + game.b_wins + game.endless == 1
    assert game.mean_duration == 4 / (1 - p)
    assert sympy.sympify(game.a_wins).subs(P, 1) == 0
    assert ep.ruin(3, 3, 0, 0, p).mean_duration == math.inf


def test_a_formula_has_no_value_outside_its_conditions():
    for formula, point in [(ep.ruin(1, 1, 1, 1, 2 * p).a_wins, "0.6"), (p / p, 0), (1 / p, 0)]:
        with pytest.raises(ep.UndefinedError, match="condition"):
            formula(p=point)
    assert ep.ruin(1, 1, 1, 1, 2 * p).a_wins.conditions == "0 <= p <= 1/2"
    with pytest.raises(ep.UndefinedError):
        p / (p - p)
    with pytest.raises(ep.InputError, match="has no 'x'"):
        p(x=1)


def test_formulas_are_values():
    for f in (ep.millionaire(3, p * p, 600_000).wins, (p + r) / (p - r), p - p + F(1, 2)):
        again = pickle.loads(pickle.dumps(f))
        assert (again, hash(again)) == (f, hash(f))
        assert f * 2 - f == f
    assert hash(p - p + F(1, 2)) == hash(F(1, 2))
    assert P + p == F(2) * p == p / 0.5
    assert (p * r)(r=2) == 2 * p
    assert (p - r)(p=r, r=p) == r - p


@given(points)
def test_one_games_answer_is_anothers_chance(x):
    inner = ep.millionaire(3, p, 600_000).wins
    outer = ep.millionaire(4, 1 - inner * inner, 300_000).wins
    assert outer(x) == ep.millionaire(4, 1 - inner(x) ** 2, 300_000).wins
    assert outer == ep.millionaire(4, p, 300_000).wins(1 - inner * inner)


@given(points, points)
def test_pieces_in_two_symbols(x, y):
    assert ep.millionaire(3, p * r, 600_000).wins(x, y) == ep.millionaire(3, x * y, 600_000).wins


def test_equal_pieces_in_two_symbols():
    m = ep.millionaire(3, p, 600_000).wins
    for a, b in [
        (ep.millionaire(3, p * r, 600_000).wins, m(p * r)),
        (ep.ruin(1, 1, 0, 1, p * r).a_wins, ep.ruin(1, 1, 0, 1, p).a_wins(p * r)),
        (m + m(r) - m(r), m),
    ]:
        assert (a, hash(a)) == (b, hash(b))
        assert a != b + p


def test_composing_at_an_irrational_breakpoint():
    f = ep.millionaire(3, p * p, 600_000).wins
    assert "sqrt(2)/2" in str(f)
    for x in ("0.1", "0.49", "0.5", "0.7"):
        assert f(1 - p * p)(x) == f(1 - F(x) ** 2)


def test_derivatives():
    f = ep.ruin(2, 2, 2, 1, p).a_wins
    assert sympy.cancel(sympy.sympify(f.derivative()) - sympy.sympify(f).diff(P)) == 0
    assert (p * r**2).derivative("r") == 2 * p * r
    slope = ep.millionaire(3, p, 600_000).wins.derivative()
    assert (slope(0), slope("3/4"), slope(1)) == (1, F(9, 8), 0)
    with pytest.raises(ep.UndefinedError):
        slope("1/2")


def test_solve():
    (root,) = ep.ruin(5, 3, 2, 1, p).a_wins.solve("1/2")
    assert str(root.evalf(30)).startswith("0.36381486425843744")
    assert (p * (1 - p)).solve(0) == [0, 1]
    assert (p * (1 - p)).solve("1/4") == [sympy.Rational(1, 2)]
    assert (p * p).solve("1/2") == [sympy.sqrt(2) / 2]
    assert ep.millionaire(3, p, 600_000).wins.solve("1/2") == [sympy.Rational(1, 2)]
    assert ep.ruin(3, 3, 0, 1, p).a_wins.solve(0) == [1]
    assert p.solve(2) == []
    assert float((p * p).solve("2e-500")[0].evalf(20) * 10**250) == pytest.approx(math.sqrt(2))
    with pytest.raises(ep.WholeIntervalError, match="0 <= p < 1"):
        ep.ruin(3, 3, 0, 1, p).a_wins.solve(1)


@given(st.lists(st.integers(-9, 9), min_size=2, max_size=7).filter(lambda c: any(c[1:])))
def test_roots_agree_with_sympy(coefficients):
    f = sum(c * p**i for i, c in enumerate(coefficients))
    roots = sympy.Poly(coefficients[::-1], P).real_roots()
    expected = sorted({float(x) for x in roots if 0 <= x <= 1})
    assert [float(x) for x in f.solve(0)] == pytest.approx(expected)


def test_forms():
    f = p**2 * (1 - p) * (3 - 2 * p) / (2 * (1 - 2 * p + 2 * p**2))
    assert f.text() == "(3*p^2 - 5*p^3 + 2*p^4)/(2 - 4*p + 4*p^2)"
    assert f.text("factored") == "p^2*(1 - p)*(3 - 2*p)/(2*(1 - 2*p + 2*p^2))"
    assert f.text("pq") == "p^2*q*(p + 3*q)/(2*(p^2 + q^2))"
    assert (1 / (1 - p)).latex() == r"\frac{1}{1 - p}"
    assert f._repr_latex_().startswith("$")


polynomials = st.lists(st.tuples(st.integers(-3, 3), st.integers(0, 2), st.integers(0, 2))).map(
    lambda terms: sum((c * p**i * r**j for c, i, j in terms[:3]), p - p)
)


@given(polynomials, polynomials.filter(bool), polynomials)
def test_every_form_reads_back(a, b, c):
    f, one = a * c / b, p / p
    assert one(p=1) * p(f.text()) == f == p(f.text("factored"))
    complements = {"q": 1 - p, "q_r": 1 - r, "p": p, "r": r}
    assert (p(f.text("pq")) * one)(**complements) == f


def test_a_huge_formula_prints_but_does_not_flood():
    f = ep.ruin(1000, 1000, 2, 1, p).a_wins
    assert len(str(f)) > 100_000
    assert len(repr(f)) < 1000
    assert f._repr_latex_() is None


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("1 - p^2", 1 - p * p),
        ("-p**2", -(p * p)),
        ("2p(1-p)", 2 * p * (1 - p)),
        ("p²/2 − 10%", p * p / 2 - F(1, 10)),
        ("2^-1*p", p / 2),
        ("p^2^3", p**8),
        ("0.1*E", ep.symbol("E") / 10),
        ("0,5*p", p / 2),
    ],
)
def test_parser(text, value):
    assert p(text) == value


@pytest.mark.parametrize(
    "text",
    [
        *["__import__('os')", "p.x", "sqrt(p)", "p^p", "p^0.5", "1/(p-p)", "(p", "p +", "1/2p"],
        *["p q", "nan", "p^(9^9^9)", "(" * 99 + "p" + ")" * 99, "p+" * 6000 + "p", "(1+p)^9999"],
        "(a+b+c+d+e+f+g)^500",
    ],
    ids=lambda text: text[:20],
)
def test_parser_refuses(text):
    with pytest.raises(ep.ExactProbError):
        p(text)


@given(st.text() | st.text("pq0129+-*/^(). %e,", max_size=14))
def test_any_text_is_a_formula_or_an_error(text):
    try:
        assert isinstance(p(text), (ep.Formula, F))
    except ep.ExactProbError as error:
        assert str(error)


trees = st.recursive(
    st.sampled_from(["p", "1", "2", "7"]),
    lambda inner: (
        st.tuples(inner, st.sampled_from("+-*/"), inner).map(" ".join)
        | inner.map("({})".format)
        | inner.map("-({})^2".format)
    ),
    max_leaves=8,
)


@given(trees)
def test_the_parser_agrees_with_sympy(text):
    expected = sympy.sympify(text).subs(P, sympy.Rational(5, 13))
    try:
        found = (p(text) + 0 * p)("5/13")
    except ep.InputError:
        assert "/" in text
    else:
        assert found == expected
