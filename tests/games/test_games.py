import itertools
import math
import pickle
from fractions import Fraction as F

import oracles
import pytest
from hypothesis import given
from hypothesis import strategies as st

import exactprob as ep
from exactprob.costs import games as costs

CYCLE, RECURRENCE = "ruin_by_cycle_seconds", "ruin_by_recurrence_seconds"

chances = st.sampled_from([F(0), F(1), F(1, 2)]) | st.fractions(0, 1, max_denominator=30)


@pytest.mark.parametrize(
    ("case", "percent", "a_wins", "mean"),
    [
        ("5 3 2 1 0.7", 1, "6569100/598439953", "3392693580/598439953"),
        ("0 0 1 1 0.9", 10, "1/10", "1"),
        ("0 2 1 1 0.5", 25, "1/4", "3"),
        ("49 49 1 1 0.5", 50, "1/2", "2500"),
        ("3 3 0 0 0.5", 0, "0", "inf"),
        ("38 44 0 1 0.99", 100, "1", "4500"),
        ("10 10 4 6 0.6", 48, "14066948/28753085", "40165817/5750617"),
        ("20 20 2 1 1/3", 50, "3474999738368/6895702554447", "73572260650907/328366788307"),
    ],
)
def test_known_ruin(case, percent, a_wins, mean):
    game = ep.ruin(*case.split())
    assert (game.floor_percent, str(game.a_wins), str(game.mean_duration)) == (
        percent,
        a_wins,
        mean,
    )


@pytest.mark.parametrize("method", [CYCLE, RECURRENCE])
@given(st.integers(0, 9), st.integers(0, 9), st.integers(0, 9), st.integers(0, 9), chances)
def test_each_ruin_method_agrees_with_a_dense_solve(method, a, b, c, d, p):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(costs, method, lambda *_: 0)
        game = ep.ruin(a, b, c, d, p)
        found = game.a_wins, game.mean_duration, game.duration_variance
    assert found == oracles.ruin(a, b, c, d, p)
    assert game.endless == (game.mean_duration == math.inf)
    assert game.b_wins == oracles.ruin(b, a, d, c, 1 - p)[0]


@pytest.mark.parametrize("stakes", [(9, 8), (1, 40), (23, 2)])
def test_ruin_methods_agree_on_larger_games(stakes, monkeypatch):
    answers = []
    for cheap, dear in [(CYCLE, RECURRENCE), (RECURRENCE, CYCLE)]:
        monkeypatch.setattr(costs, cheap, lambda *_: 0)
        monkeypatch.setattr(costs, dear, lambda *_: 1)
        game = ep.ruin(170, 131, *stakes, "0.45")
        answers.append((game.a_wins, game.duration_variance))
    assert answers[0] == answers[1]


def test_long_ruin_matches_the_textbook():
    ratio = F(51, 49)
    assert ep.ruin(999, 1999, 1, 1, "0.51").a_wins == (ratio**1000 - 1) / (ratio**3000 - 1)
    assert ep.ruin(10**30, 10**30, 2 * 10**30, 10**30 + 1, "0.3").a_wins == F(7, 10)


def test_published_four_coins():
    game = ep.four_coins()
    assert game.a_wins == F(528375667914210752565971, 2**79)
    assert game.tie == F(9001537608979698176397, 2**78)
    assert ep.four_coins(3, "1/3").a_wins == F(386693, 531441)
    assert ep.four_coins(3, "1/3", "3/4").tie == F(793, 6912)


points = st.integers(-3, 3) | st.sampled_from([F(1, 2), 10**9, 70])
rows = st.lists(st.tuples(points, points), min_size=3, max_size=3)
tables = st.just(oracles.PAYOFFS) | st.lists(rows, min_size=3, max_size=3)


@given(st.integers(0, 5), chances, chances, tables)
def test_four_coins_agrees_with_counting(rounds, p, p_b, payoffs):
    game = ep.four_coins(rounds, p, p_b, payoffs)
    assert (game.a_wins, game.b_wins, game.tie) == oracles.four_coins(rounds, p, p_b, payoffs)
    expected = [(n, *oracles.four_coins(n, p, p_b, payoffs)) for n in range(1, rounds + 1)]
    assert game.table() == expected


@pytest.mark.parametrize("p", [0, F(1, 10), F(49, 100), F(1, 2), F(51, 100), F(3, 4), 1])
def test_millionaire_and_its_stake_agree_with_the_grid(p):
    for rounds, extra in itertools.product(range(7), (0, F(2, 3))):
        goal = 2**rounds
        for money in (k + extra for k in range(goal + 2)):
            game = ep.millionaire(rounds, p, money, goal)
            assert game.wins == oracles.millionaire(rounds, p, money, goal)
            assert 0 <= game.stake <= money
            if rounds:
                won, lost = (
                    oracles.millionaire(rounds - 1, p, money + sign * game.stake, goal)
                    for sign in (1, -1)
                )
                assert p * won + (1 - p) * lost == game.wins


def test_millionaire_corners():
    assert ep.millionaire(7, "1/2", "7812.5").wins == F(1, 128)
    assert ep.millionaire(3, "0.75", 600_000).wins == F(27, 32)
    assert ep.millionaire(3, 0, 0, goal=0).wins == 1


def test_results_are_immutable_values_that_display():
    game = ep.ruin(5, 3, 2, 1, "0.7")
    with pytest.raises(AttributeError):
        game.a_wins = 1
    assert pickle.loads(pickle.dumps(game)) == ep.ruin(5, 3, 2, 1, 0.7)
    assert "6569100/598439953" in repr(game)
    assert "6569100/598439953" in game._repr_html_()
    assert len(repr(ep.ruin(5000, 5000, 2, 1, "0.7"))) < 1000


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ep.ruin(-1, 3, 2, 1, 0.5), "a must be at least 0, not -1"),
        (lambda: ep.ruin(1, 2.5, 2, 1, 0.5), "b must be a whole number, not 2.5"),
        (lambda: ep.ruin(1, 3, True, 1, 0.5), "c must be a number, not True"),
        (lambda: ep.ruin(1, 3, 2, 1, "1.5"), "p must be a chance from 0 to 1, not 3/2"),
        (lambda: ep.ruin(1, 3, 2, 1, "2 + p^2"), "p must be a chance"),
        (lambda: ep.four_coins(p_b=math.nan), "p_b must be a finite number"),
        (lambda: ep.four_coins(payoffs=[[1, 2, 3]] * 3), r"payoffs\[0\]\[0\] is 1"),
        (lambda: ep.millionaire(3, 0.5, -5), "money must be at least 0"),
    ],
)
def test_bad_arguments_are_named(call, message):
    with pytest.raises(ep.InputError, match=message):
        call()
