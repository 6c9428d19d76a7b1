"""Plots of formulas and of best plays, and where two formulas cross."""

import math
from collections import namedtuple

import pytest
import sympy
from matplotlib.figure import Figure

import exactprob as ep
from exactprob.errors import InputError, UndefinedError, WholeIntervalError
from exactprob.output import charts

p = ep.symbol("p")


def gambler(chance="2/5", goal=8):
    def moves(money):
        stakes = range(1, min(money, goal - money) + 1)
        return {k: [(chance, money + k), (f"1 - {chance}", money - k)] for k in stakes}

    return ep.Decision(3, moves)


def walk(state):
    x, y = state[:2]
    steps = {"_right": [(1, (x + 1, y, *state[2:]))], "$up^$": [(1, (x, y + 1, *state[2:]))]}
    return steps if max(x, y) < 3 else {}


def legend(axes):
    return [text.get_text() for text in axes.get_legend().get_texts()]


def test_formulas_cross():
    half = sympy.Rational(1, 2)
    assert p.solve(1 - p) == p.solve("1 - p") == p.solve(1 - sympy.Symbol("p")) == [half]
    assert ep.ruin(3, 3, 0, 1, p).a_wins.solve(1 - p) == [0, 1]
    mean = ep.Chain(0, {0: [(p, 1), (1 - p, 0)]}.get).mean_duration()
    assert mean.solve(math.inf) == [0]
    assert mean.solve(2 * mean - 2) == [0, half]
    with pytest.raises(WholeIntervalError, match="the other one"):
        p.solve(p)
    with pytest.raises(InputError, match="formula in p"):
        p.solve("r")


def test_plots_draw_on_given_axes_and_save_pdf(tmp_path):
    for i, thing in enumerate([p, ep.ruin(2, 2, 1, 1, "0.4"), gambler().maximize(goal={8})]):
        figure = Figure()
        axes = figure.add_subplot()
        assert thing.plot(tmp_path / f"{i}.pdf", ax=axes) is figure
        assert axes.lines
        assert (tmp_path / f"{i}.pdf").read_bytes().startswith(b"%PDF")
        with pytest.raises(InputError, match="Axes"):
            thing.plot(ax=figure)


def test_bars_stand_on_zero():
    series = charts.Series("", [(k, 1 / k) for k in range(1, 2001)], "bars")
    (axes,) = charts.draw(charts.Chart("", "", "", [series]), None, False).axes
    assert axes.get_ylim()[0] == 0
    assert len(axes.collections[0].get_paths()) == 2000


def test_a_pole_runs_out_of_the_frame():
    f = (1 + p) / p**2
    for between in ((0, 1), ("0.001", 1), (-1, 2)):
        assert 2 < f.plot(between=between).axes[0].get_ylim()[1] < 100
    low, high = (1 / (2 * p * p - 1)).plot().axes[0].get_ylim()
    assert -20 < low < -1 < 1 < high < 20
    assert f.plot(log=True).axes[0].get_yscale() == "log"


def test_bad_ranges_are_refused():
    for bad in ({"between": (1, 0)}, {"between": 1}, {"between": (-2, -1), "log": True}):
        with pytest.raises(InputError):
            p.plot(**bad)
    with pytest.raises(UndefinedError, match="no value"):
        ep.ruin(1, 1, 1, 1, p).a_wins.plot(between=(2, 3))


def test_a_line_of_states_shows_values_and_ties():
    best = gambler(goal=16).maximize(goal={16})
    value, moves = best.plot().axes
    assert all(y == float(best.value_at(int(x))) for x, y in value.lines[0].get_xydata())
    drawn = {(x, y) for line in moves.lines for x, y in line.get_xydata()}
    assert drawn == {(row.state, move) for row in best.table() for move in row.moves}


def test_a_slice_is_a_map_with_a_legend():
    best = ep.Decision((0, 0, "a"), walk).maximize(payoff=lambda s: s[0] + s[1])
    figure = best.plot(states=lambda s: s[:2])
    assert legend(figure.axes[1]) == [r"\$up^\$", r"\$up^\$ or _right", "_right", "game over"]
    for states in (None, 3, lambda s: s[0], lambda s: None, lambda s: s):
        with pytest.raises(InputError, match="states"):
            best.plot(states=states)


def test_a_named_tuple_names_the_axes():
    place = namedtuple("Place", "tens units")
    axes = gambler().maximize(goal={8}).plot(states=lambda x: place(*divmod(x, 3))).axes[0]
    assert (axes.get_xlabel(), axes.get_ylabel()) == ("tens", "units")


def test_deadlines_enclosures_and_symbols():
    timed = gambler().maximize(goal={8}, within=3)
    assert timed.plot().axes[0].get_ylabel() == "rounds left"
    assert "rounds left: 2" in timed.plot(rounds_left=2).axes[0].get_title()
    with pytest.raises(InputError, match="never"):
        timed.plot(rounds_left=4)
    gambler().enclosed().maximize(goal={8}).plot()
    symbolic = gambler("p").maximize(goal={8})
    for best in (symbolic.at("0.4"), symbolic.pieces[0]):
        assert all(0 <= y <= 1 for y in best.plot().axes[0].lines[0].get_ydata())
    with pytest.raises(InputError, match="pieces"):
        symbolic.plot()
