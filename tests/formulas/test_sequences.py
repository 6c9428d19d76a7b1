"""Sequences: terms, recurrences and closed forms, against plain series division."""

import pickle
import random
import shutil
import subprocess
import sys
from fractions import Fraction

import pytest
import sympy

import exactprob as ep
from exactprob.formulas.piecewise import assemble, function_of, plain
from exactprob.formulas.reading import read_chance_or_formula
from exactprob.questions.sequence import is_index

p, z = ep.symbol("p"), ep.symbol("z")
N, P = sympy.symbols("n p")
ONE = z * 0 + 1
UNIT = read_chance_or_formula(p, "p").cases[0].guard


def sequence(formula, index="n"):
    function = function_of(formula)
    guard = UNIT if "p" in function.symbols else ()
    generating = plain(function.cases[0].value)
    cases = [(guard, generating.cases[0].value)]
    return ep.Sequence(assemble(function.symbols, cases), "z", index)


def in_z(coefficients):
    return sum((c * z**i for i, c in enumerate(coefficients)), z * 0)


def expand(top, factors, count):
    terms = [Fraction(c) for c in [*top, *[0] * count][:count]]
    for factor in factors:
        for n in range(count):
            known = sum(c * terms[n - i] for i, c in enumerate(factor) if 0 < i <= n)
            terms[n] = (terms[n] - known) / factor[0]
    return terms


def built(top, factors):
    formula = in_z(top)
    for factor in factors:
        formula /= in_z(factor)
    return sequence(formula)


def is_close(expression, value):
    return abs(sympy.N(expression, 40) - sympy.Rational(value)) < 1e-25


@pytest.mark.parametrize("seed", range(30))
def test_random_numeric(seed):
    rng = random.Random(seed)
    top = [rng.randint(-4, 4) for _ in range(rng.randint(1, 8))]
    factors = []
    for _ in range(rng.randint(0, 3)):
        factor = [rng.randint(1, 4)] + [rng.randint(-3, 3) for _ in range(rng.randint(1, 4))]
        factors += [factor] * rng.choice([1, 1, 2, 3])
    s, terms = built(top, factors), expand(top, factors, 30)
    assert [s(n) for n in range(30)] == terms
    assert terms[-1] == sum(c * terms[-2 - i] for i, c in enumerate(s.recurrence))
    form = sympy.sympify(s)
    assert all(is_close(form.subs("n", n), terms[n]) for n in (0, 1, 2, 5, 11))


@pytest.mark.parametrize("seed", range(12))
def test_random_in_p(seed):
    rng = random.Random(seed)

    def lines(count):
        return [(rng.randint(-1, 1), rng.randint(-2, 2)) for _ in range(count)]

    top, factors = lines(rng.randint(1, 4)), []
    for _ in range(2):
        factor = [(rng.randint(1, 2), rng.choice([0, 0, 1])), *lines(rng.randint(1, 3))]
        factors += [factor] * (rng.randint(1, 2) if len(factor) < 4 else 1)

    def at(x):
        first, *others = ([a + b * x for a, b in part] for part in (top, *factors))
        return first, others

    s = built(*at(p))
    form = sympy.sympify(s)
    for x in (Fraction(0), Fraction(1, 2), Fraction(1), Fraction(13, 101)):
        terms, fixed = expand(*at(x), 7), form.subs(P, sympy.Rational(x))
        for n in (0, 1, 6):
            assert s(n, p=x) == s(n)(p=x) == terms[n]
            value = fixed.subs(N, n)
            assert (value is sympy.nan and x.denominator < 3) or is_close(value, terms[n])


def test_two_heads_in_a_row():
    s = sequence(z**2 / (4 - 2 * z - z**2))
    assert s.recurrence == (Fraction(1, 2), Fraction(1, 4))
    assert sympy.expand(sympy.sympify(s).subs(N, 10)) == sympy.fibonacci(9) / 2**10
    assert s(10**6).denominator.bit_length() > 999_000
    with pytest.raises(ep.LimitError):
        s(10**12)


def test_growth_is_refused_only_where_there_is_some():
    assert sequence(z / (1 - z) ** 2)(10**40) == 10**40
    assert sequence(1 + z)(10**40) == 0
    for formula in (1 / (1 - z - z**2), 1 / (1 - p * z)):
        with pytest.raises(ep.LimitError):
            sequence(formula)(10**12)


def test_swapping_states_need_no_condition():
    s = sequence(p * z / (1 - z) / (1 - (1 - 2 * p) * z))
    assert sympy.sympify(s) == (1 - (1 - 2 * P) ** N) / 2
    assert s.conditions == s(3).conditions == "0 <= p <= 1"


def test_colliding_roots_are_excluded():
    s = sequence(1 / (1 - p * z) / (1 - z / 2))
    assert str(s).endswith("if p != 1/2")
    assert sympy.sympify(s).subs({P: sympy.S.Half, N: 3}) is sympy.nan
    assert s(3, p="1/2") == Fraction(1, 2)


def test_root_sums_take_values_in_any_order():
    s = sequence(1 / (1 - p * z - z**3))
    form, root = sympy.sympify(s), sympy.sqrt(2) / 2
    assert form.has(sympy.RootSum)
    assert pickle.loads(pickle.dumps(form)) == form
    assert form.subs(N, 7) == sympy.sympify(s(7))
    assert form.subs(P, root).subs(N, 7) == form.subs(N, 7).subs(P, root)


def test_a_large_denominator():
    rng = random.Random(1)
    bottom = [6**80] + [rng.randint(-(3**i), 3**i) * 6 ** (80 - i) for i in range(1, 81)]
    s = built([1, 2, 3], [bottom, [1, -1]])
    assert sympy.sympify(s).subs(N, 200) == s(200) == expand([1, 2, 3], [bottom, [1, -1]], 201)[-1]
    assert len(repr(s)) < 700
    assert r"\sum" in s.latex()


def test_the_index():
    k = sympy.Symbol("k", integer=True)
    assert sympy.sympify(sequence(1 / (2 - z), k)).free_symbols == {k}
    assert all(map(is_index, ["n", k, ep.symbol("n")]))
    assert not any(map(is_index, [3, "3", "1e3", "inf", None, p + 1, k + 1, sympy.Integer(3)]))
    for index in ("p", P, "2n"):
        with pytest.raises(ep.InputError):
            sequence(1 / (1 - p * z), index)


def test_is_index_does_not_import_sympy():
    code = "import sys, exactprob.questions.sequence as s; s.is_index('n'); "
    code += "print('sympy' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"


def test_pickle_and_compare():
    s = sequence(1 / (1 - p * z))
    assert str(s) == "p^n"
    assert pickle.loads(pickle.dumps(s)) == s != sequence(ONE)
    assert len({s, sequence(1 / (1 - p * z), "k")}) == 1


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_latex_compiles(tmp_path):
    bottoms = [ONE, 3 - z + z**2, (2 - z) ** 3, 1 - p * z - p * z**2, (1 - z - p * z**3) ** 2]
    forms = [sequence(z**3 / bottom, n).latex() for bottom in bottoms for n in ("n", "turn_no")]
    body = "\n".join(rf"\[{form}\]" for form in forms)
    source = rf"\documentclass{{article}}\begin{{document}}{body}\end{{document}}"
    (tmp_path / "a.tex").write_text(source)
    command = ["pdflatex", "-halt-on-error", "-interaction=batchmode", "a.tex"]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True, timeout=60)


@pytest.mark.parametrize("seed", range(12))
def test_random_chains(seed):
    rng = random.Random(seed)
    chance = p if seed % 2 else Fraction(1, 3)
    moves = [
        [(chance / 2, x + 1), (chance / 2, rng.randrange(5)), (1 - chance, rng.randrange(4))]
        for x in range(4)
    ]
    chain = ep.Chain(0, lambda x: moves[x] if x < 4 else [])
    s = chain.probability({4}, within="n")
    form = sympy.sympify(s).subs(P, sympy.Rational(13, 101))
    for n in range(8):
        stepped = chain.probability({4}, within=n)
        assert s(n) == stepped
        value = stepped(p="13/101") if isinstance(stepped, ep.Formula) else stepped
        assert is_close(form.subs(N, n), value)
