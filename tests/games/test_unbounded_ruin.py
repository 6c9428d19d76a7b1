"""Ruin against an endless purse, and as a closed form in the purses."""

import itertools
import json
import math
import pickle
import subprocess
import sys
from fractions import Fraction as F

import pytest
import sympy

import exactprob as ep

INF = math.inf
NAMES = ("a_wins", "b_wins", "endless", "mean_duration", "duration_variance")


def test_known_answers():
    game = ep.ruin(0, INF, 1, 1, "1/4")
    assert (game.b_wins, game.endless, game.a_wins) == (F(1, 3), F(2, 3), 0)
    assert ep.ruin(1, "inf", 1, 1, "3/4").mean_duration == 4
    root = ep.ruin(2, INF, 1, 2, "1/2").b_wins
    assert (root.low + 2) ** 2 < 5 < (root.high + 2) ** 2
    assert str(root) == "0.236067977500"
    assert ep.ruin(INF, 2, 2, 1, "1/2").floor_percent == 23
    assert pickle.loads(pickle.dumps(game)) == game


@pytest.mark.parametrize(
    ("a", "c", "d", "p"),
    [
        (a, c, d, p)
        for a, (c, d) in zip(itertools.cycle((0, 7, 3)), [(1, 1), (2, 1), (1, 3), (4, 6), (5, 3)])
        for p in ("1/10", "19/20")
    ],
)
def test_a_large_purse_is_nearly_endless(a, c, d, p):
    game, large = ep.ruin(a, INF, c, d, p), ep.ruin(a, 400, c, d, p)
    mirror = ep.ruin(INF, a, d, c, 1 - F(p))
    assert float(game.b_wins) == pytest.approx(float(large.b_wins), rel=1e-14)
    assert (mirror.a_wins, mirror.b_wins, mirror.endless) == (game.b_wins, 0, game.endless)
    for name in NAMES[3:]:
        expected = float(getattr(large, name)) if game.endless == 0 else INF
        assert float(getattr(game, name)) == pytest.approx(expected, rel=1e-14)


def test_the_chance_is_that_of_following_the_walk():
    masses, ruined = {4: 1.0}, 0.0
    for _ in range(300):
        moved = {x: 0.0 for y in masses for x in (y - 2, y + 3)}
        for x, mass in masses.items():
            moved[x - 2] += mass / 3
            moved[x + 3] += mass * 2 / 3
        ruined += sum(mass for x, mass in moved.items() if x < 0)
        masses = {x: mass for x, mass in moved.items() if x >= 0}
    assert float(ep.ruin(4, INF, 2, 3, "1/3").b_wins) == pytest.approx(ruined, rel=1e-12)


def test_rational_roots_give_fractions():
    assert ep.ruin(2, INF, 1, 2, "3/7").b_wins == F(1, 8)
    game, large = ep.ruin(3, INF, 2, 1, "4/7"), ep.ruin(3, 200, 2, 1, "4/7")
    for name in NAMES[3:]:
        assert isinstance(getattr(game, name), F)
        assert abs(getattr(game, name) - getattr(large, name)) < 1e-30


def test_digits_are_proved_at_both_ends():
    game = ep.ruin(5, INF, 2, 3, F(3, 5) - F(1, 10**80))
    assert 0 < game.endless.high - game.endless.low < game.endless.low / 10**12
    tiny = ep.ruin(10**4, INF, 2, 3, "1/10").b_wins
    assert 0 < tiny.high - tiny.low < tiny.low / 10**12


def test_stakes_of_0_and_sure_coins():
    for c, d, p in itertools.product((0, 2), (0, 3), (0, "1/3", 1)):
        both = ep.ruin(INF, INF, c, d, p)
        assert [getattr(both, name) for name in NAMES] == [0, 0, 1, INF, INF]
        game, finite = ep.ruin(5, INF, c, d, p), ep.ruin(5, 50, c, d, p)
        if not c or not p:
            assert (game.b_wins, game.endless, game.mean_duration) == (0, 1, INF)
        elif not d or p == 1:
            assert all(getattr(game, name) == getattr(finite, name) for name in NAMES)
    fair = ep.ruin(5, INF, 2, 3, "3/5")
    assert (fair.b_wins, fair.mean_duration) == (1, INF)


@pytest.mark.parametrize(
    ("c", "d", "names"), [(1, 1, NAMES), (6, 2, NAMES[:3]), (1, 2, NAMES[3:]), (2, 0, NAMES)]
)
def test_formulas_agree_with_numbers(c, d, names):
    for a, name in itertools.product((1, 19), names):
        formula = getattr(ep.ruin(a, INF, c, d, "p"), name)
        for p in (0, "1/10", "1/4", "1/2", "2/3", "9/10", 1):
            assert formula(p) == getattr(ep.ruin(a, INF, c, d, p), name)


def test_refusals():
    game = ep.ruin(2, INF, 1, 2, "p")
    with pytest.raises(ep.UndefinedError, match="give a number"):
        _ = game.b_wins
    assert "mean_duration" in repr(game)
    with pytest.raises(ep.InputError, match="infinite"):
        game.plot()
    with pytest.raises(ep.InputError, match="stakes of 1"):
        ep.ruin("a", 3, 1, 2, "p")
    with pytest.raises(ep.InputError):
        ep.ruin(-INF, 3, 1, 1, "p")
    for c, d, a in ((10**9, 10**9 + 1, 5), (1, 1, 10**30), (2, 3, 10**30)):
        with pytest.raises(ep.LimitError):
            _ = ep.ruin(a, INF, c, d, "1/3").b_wins


@pytest.mark.parametrize("purses", [("a", "b"), (2, "b"), ("a", INF), (INF, "b")])
def test_closed_forms_agree_with_numbers(purses):
    game, values = ep.ruin(*purses, 1, 1, "p"), {"a": 2, "b": 4}
    for p in map(sympy.Rational, ("0", "1/3", "1/2", "4/5", "1")):
        plain = ep.ruin(*(values.get(x, x) for x in purses), 1, 1, p)
        fixed = ep.ruin(*purses, 1, 1, p)
        for name in NAMES:
            expected = sympy.sympify(getattr(plain, name))
            assert sympy.sympify(getattr(game, name)).subs({"p": p}).subs(values) == expected
            assert sympy.sympify(getattr(fixed, name)).subs(values) == expected


def test_the_command():
    def run(arguments):
        command = [sys.executable, "-m", "exactprob", "ruin", *arguments.split()]
        return subprocess.run(command, capture_output=True, text=True, check=False)

    document = json.loads(run("2 inf 1 2 1/2 --duration --format json").stdout)
    assert document["b_wins"]["decimal"] == "0.236067977500"
    assert document["mean_duration"]["exact"] == "inf"
    assert "--mod needs a fraction" in run("2 inf 1 2 1/2 --mod 7").stderr
    assert "(a + 1)/(a + b + 2)" in run("a b 1 1 1/2").stdout
