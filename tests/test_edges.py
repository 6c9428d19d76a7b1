"""Inputs at the edges of the library, each of which could give a wrong number or a raw error."""

import dataclasses
import decimal
import functools
import math
import pickle
import re
import sys
import types
from fractions import Fraction as F
from pathlib import Path

import mpmath
import numpy as np
import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st

import exactprob as ep
from exactprob import limits

p, HALF = ep.symbol("p"), F(1, 2)


def test_formats_that_once_cut_or_padded_the_fraction():
    assert f"{ep.ruin(5, 3, 2, 1, '0.7').a_wins:.4}" == "0.01098"
    assert format(ep.exact("1/4"), "08") == "00000.25"
    assert format(ep.exact(0), ".3e") == "0.000e+00"
    assert format(ep.exact("1e-400") / 3, "+") == "+3.3333333333333333e-401"
    with pytest.raises(ep.InputError, match="no format"):
        format(ep.exact("1/3"), ".1s")


SPEC_PARTS = [
    ["", "<", "*^", "0=", "0<", "="],
    ["", "+", " ", "-"],
    ["", "#"],
    ["", "0"],
    ["", "9", "14"],
    ["", ",", "_"],
    ["", ".0", ".1", ".4", ".20"],
    ["", *"eEfFgG"],
]


@settings(max_examples=1500)
@given(
    st.floats(-1e30, 1e30, allow_subnormal=False) | st.integers(-9999, 9999).map(lambda n: n / 8),
    st.tuples(*map(st.sampled_from, SPEC_PARTS)).map("".join),
)
def test_formats_agree_with_floats(x, spec):
    if not re.fullmatch(r"(<|\*\^)?(9|14)?", spec):
        assert format(ep.exact(F(x)), spec) == format(x + 0.0, spec)


def test_a_goal_that_is_no_state_of_a_table():
    chain = ep.Chain.from_matrix([[0, 1], [0, 1]], "a", labels=["a", "b"])
    for ask in (chain.probability, chain.until, chain.mean_duration):
        with pytest.raises(ep.InputError, match="'B' is not one of the states"):
            ask({"B"})
    assert ep.Chain.from_matrix([[0, 1], [0, 1]], "0", labels=["0", "1"]).probability({1}) == 1


def test_a_goal_that_only_prints_like_a_state_gets_a_warning():
    with pytest.warns(UserWarning, match="goal 1 is never reached, but '1' is"):
        assert ep.Chain("0", {"0": [(1, "1")]}.get).probability({1}) == 0
    with pytest.warns(UserWarning, match="'Win'"):
        assert ep.Decision(0, {0: {"go": [(1, "win")]}}.get).maximize({"Win"}).value == 0


def test_until_gives_the_first_passage():
    weather = ep.Chain("dry", {"dry": [(0.75, "dry"), (0.25, "wet")], "wet": [(1, "dry")]}.get)
    assert weather.mean_duration() == math.inf
    first = weather.until({"wet"})
    assert (first.mean_duration(), first.duration_variance(), first.endless) == (4, 12, 0)
    assert first.until({"dry"}).mean_duration() == 0


@dataclasses.dataclass(unsafe_hash=True)
class Purse:
    coins: int

    @functools.cached_property
    def is_open(self):
        return 0 < self.coins < 4


class Bare:
    def __init__(self, coins):
        self.coins = coins


def spend(purse):
    purse.coins -= 1
    return [(1, purse)] if purse.coins > 0 else []


def spend_and_put_back(purse):
    for change in (1, -1):
        purse.coins += change
        yield HALF, purse
        purse.coins -= change


@pytest.mark.parametrize("step", [spend, spend_and_put_back])
@pytest.mark.parametrize("kind", [Purse, Bare])
def test_a_state_must_not_change_in_place(kind, step):
    with pytest.raises(ep.InputError, match=f"{kind.__name__}.*in place"):
        ep.Chain(kind(2), step).outcomes()


def test_a_mutable_state_that_is_left_alone_is_fine():
    def step(purse):
        return [(HALF, Purse(purse.coins + k)) for k in (1, -1) if purse.is_open]

    assert ep.Chain(Purse(1), step).probability({Purse(4)}) == F(1, 4)


def test_raised_exponents_end_where_they_end():
    assert p("3p²") == 3 * p**2
    assert p("p⁻¹ + p²(1 - p)") == 1 / p + p**2 * (1 - p)
    for text in ("p²3", "p².5", "p²^3", "p^2³", "p² ³"):
        with pytest.raises(ep.InputError):
            p(text)


def test_the_decimal_context_changes_nothing():
    with decimal.localcontext(decimal.Context(prec=3, traps=[decimal.FloatOperation])):
        with pytest.raises(ep.InputError, match="significant digits"):
            ep.exact(1 / 3)
        assert f"{ep.exact(0.123456):.5f}" == "0.12346"
        ep.set_limits(states=12345.0)
    assert limits.limit("states") == 12345


@pytest.mark.parametrize("kind", [sympy.Float, mpmath.mpf])
@pytest.mark.parametrize("text", ["1e-400", "1.23456789e-320", "3e400", "0.1", "0"])
def test_big_floats_keep_their_value(kind, text):
    assert p(kind(text)) == ep.exact(kind(text)) == F(text)
    with pytest.raises(ep.InputError, match="significant digits"):
        p(kind(1) / 3)


def test_sympy_symbols_keep_their_identity():
    first, second = sympy.Dummy("p"), sympy.Dummy("p")
    with pytest.raises(ep.InputError, match="two different sympy symbols"):
        ep.four_coins(1, first, second).tie(1)
    with pytest.raises(ep.InputError, match="two different sympy symbols"):
        ep.Chain(0, {0: [(first, 1), (1 - first, 2)], 1: [(second, 3), (1 - second, 2)]}.get).after(
            2
        )
    for own in (first, sympy.Symbol("p", positive=True)):
        toss = {0: [(own, 1), (1 - own, 2)]}
        for formula in (
            ep.ruin(0, 0, 1, 1, own).b_wins,
            ep.Chain(0, toss.get).probability({1}),
            ep.Decision(0, {0: {"toss": toss[0]}}.get).maximize({1}).value,
        ):
            assert sympy.sympify(pickle.loads(pickle.dumps(2 * formula))) == 2 * own
    assert sympy.sympify(p) == sympy.Symbol("p")


def test_every_integer_array_names_its_type():
    """NumPy's default integer has 32 bits on some systems."""
    import ast

    makers = {"array", "arange", "full", "zeros", "ones", "empty"}
    for path in Path(ep.__file__).parent.rglob("*.py"):
        if "simulation" in path.parts:
            continue  # Its arrays stand for the user's own, so they take NumPy's default too.
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            is_maker = isinstance(node, ast.Call) and getattr(node.func, "attr", "") in makers
            if is_maker and ast.unparse(node.func.value) == "np":
                assert len(node.args) > 1 or node.keywords, (path.name, ast.unparse(node))


@pytest.mark.parametrize("names", [("p1", "p_1"), ("θ", "theta"), ("μ", "µ"), ("θ1", "θ_1")])
def test_symbols_look_different_in_latex(names):
    text = (ep.symbol(names[0]) + ep.symbol(names[1])).latex()
    assert text.isascii()
    assert len(set(text.split(" + "))) == 2


def test_sympy_typesets_our_answers():
    assert sympy.latex(ep.exact("-1/3")) == r"-\frac{1}{3}"
    assert sympy.latex(p / 2) == r"\frac{p}{2}"
    assert (1 - ep.symbol("θ")).latex("pq") == r"q_{\theta}"


def test_factoring_large_coefficients_in_two_symbols():
    formula = p("(p + r/3^21)(p + r/5^14)")
    assert p(formula.text("factored")) == formula
    assert formula.text("factored").count("(") == 2


def test_a_half_imported_library_is_not_consulted(monkeypatch):
    narrow = np.float64(0.7)
    monkeypatch.setitem(sys.modules, "sympy", types.ModuleType("sympy"))
    assert ep.ruin(0, 0, 1, 1, narrow).a_wins == F(3, 10)
    monkeypatch.setitem(sys.modules, "numpy", types.ModuleType("numpy"))
    assert ep.ruin(0, 0, 1, 1, 0.7).a_wins == F(3, 10)


def test_an_endless_loop_earns_nothing_where_its_rewards_vanish():
    total = ep.Chain(0, lambda x: [(1, 0)]).expected(reward=lambda x: p)
    assert (total(0), total("1/2"), total(-1)) == (0, math.inf, -math.inf)
    later = ep.Chain(1, lambda x: [(1, 0)]).expected(reward=lambda x: 5 if x else p * p - HALF * p)
    assert (later(0), later("1/2"), later("1/4")) == (5, 5, -math.inf)


def test_an_undefined_state_that_best_play_avoids_does_no_harm():
    table = {
        "s": {"gain": [(1, "s")], "go": [(1, "t")]},
        "t": {"toss": [(HALF, "s"), (HALF, "u")]},
        "u": {"lose": [(1, "u")]},
    }
    best = ep.Decision("s", table.get).maximize(
        reward=lambda _, m: {"gain": 1, "lose": -1}.get(m, 0)
    )
    assert (best.value, best.moves("s"), best.value_at("u")) == (math.inf, ("gain",), -math.inf)
    assert [row.state for row in best.table()] == ["s", "u"]
    with pytest.raises(ep.UndefinedError, match="opposite signs"):
        best.value_at("t")


@pytest.mark.parametrize("file", [3.5, "a\0b.png", b"a.png", "", "\ud800.png"])
def test_a_bad_path_is_bad_input(file):
    best = ep.Decision(0, {}.get).maximize({0})
    for write in (best.to_csv, best.to_json, p.plot):
        with pytest.raises(ep.InputError):
            write(file)


@pytest.mark.parametrize("value", [[1], True, 1j, "many", math.nan, 10**5000, 0], ids=type)
def test_a_bad_limit_is_bad_input(value):
    with pytest.raises(ep.InputError, match="limit states"):
        ep.set_limits(states=value)


def test_a_huge_count_has_no_noise():
    with pytest.raises(ep.LimitError, match="1e400 steps"):
        ep.Chain(0, lambda x: [("1/3", 0), ("2/3", 1 - x)]).after(10**400)
    assert limits.count_text(10**20 + 1) == "100,000,000,000,000,000,001"


def test_the_memory_watch_sees_memory_given_back():
    block = b"x" * 200_000_000
    held = limits.resident_megabytes()
    del block
    assert limits.resident_megabytes() < held - 150
