"""What a notebook shows, and the plots of chains that are endless or large."""

import pickle
import shutil
from fractions import Fraction
from types import SimpleNamespace

import pytest

import exactprob as ep
from exactprob.errors import ExactProbWarning

p, r = ep.symbol("p"), ep.symbol("r")
TOSSES = ep.Chain(0, lambda run: [("1/2", run + 1), ("1/2", 0)] if run < 2 else [])
WEATHER = ep.Chain("sun", {"sun": [("0.9", "sun"), ("0.1", "<rain>")], "<rain>": [(1, "sun")]}.get)


def test_a_formula_in_several_symbols_prints_its_conditions():
    f = ep.Chain(0, {0: [(p, 1), (r, 2), (1 - p - r, 0)]}.get).probability({1})
    assert str(f) == repr(f) == f"p/(p + r)  if {f.conditions}"
    assert r"\textrm{if }" in f._repr_latex_()
    assert f.text() == str(p / (p + r)) == "p/(p + r)"
    assert str(p * r / r) == "p  if r != 0"
    assert [str(p / r), str(p / (r * r - 2)), str(p / r / (1 - r))] == [
        f.text() for f in (p / r, p / (r * r - 2), p / r / (1 - r))
    ]
    assert "if" not in str(ep.four_coins(1, p, r).tie)


def test_a_figure_shows_without_pyplot():
    assert TOSSES.plot()._repr_png_().startswith(b"\x89PNG")


@pytest.mark.skipif(not shutil.which("dot"), reason="Graphviz is not installed")
def test_a_graph_shows_as_a_picture():
    assert "&lt;rain&gt;" in WEATHER.dot()._repr_mimebundle_()["image/svg+xml"]
    assert type(pickle.loads(pickle.dumps(WEATHER.dot()))) is str


def test_without_graphviz_a_graph_says_what_to_install(monkeypatch):
    monkeypatch.setenv("PATH", "")
    assert "Install Graphviz" in WEATHER.dot()._repr_mimebundle_()["text/plain"]


def test_a_long_fraction_shows_its_decimal():
    shown = []
    for text in ("1/3", "6569100/598439953", "1000"):
        ep.exact(text)._repr_pretty_(SimpleNamespace(text=shown.append), False)
    assert shown == ["1/3", "6569100/598439953  (0.0109770411669)", "1000"]


def test_a_distribution_shows_its_moments_and_rows():
    for chain in (TOSSES, TOSSES.modulo(101), TOSSES.enclosed()):
        assert all(word in chain.duration()._repr_html_() for word in (">22", ">median<", ">cdf<"))
    assert ">inf<" in WEATHER.duration()._repr_html_()
    assert "1/p" in ep.Chain(0, {0: [(p, 1), (1 - p, 0)]}.get).duration()._repr_html_()
    infinite = ep.Chain(1, lambda n: [("1/2", 2 * n), ("1/2", 2 * n + 1)])
    assert "ask for" in infinite.duration()._repr_html_()


def test_an_endless_chain_plots_its_states_or_its_goal():
    sun, rain = WEATHER.plot().axes[0].lines
    assert [*sun.get_ydata()[:3], rain.get_ydata()[1]] == pytest.approx([1, 0.9, 0.91, 0.1])
    (goal,) = WEATHER.plot(goal={"<rain>"}).axes[0].lines
    assert goal.get_ydata()[-2] < 0.99 <= goal.get_ydata()[-1]


def test_a_flat_plot_says_why():
    line = ep.Chain(0, lambda n: [(1, n + 1)] if n < 9 else [])
    with pytest.warns(ExactProbWarning, match="within 3 steps"):
        line.plot(steps=3)


def test_a_plot_needs_no_long_fractions():
    chance = Fraction(1, 3**40) + Fraction(1, 50)
    chain = ep.Chain(0, {0: [(chance, 1), (1 - chance, 0)]}.get)
    ep.set_limits(digits=1000)
    assert chain.plot().axes[0].lines[0].get_ydata()[100] == pytest.approx(1 - 0.98**100)
