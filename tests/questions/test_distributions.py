import json
import math
import random
from collections import defaultdict
from fractions import Fraction as F

import oracles
import pytest
import sympy
import workloads
from random_games import SHAPES, chain_rows

import exactprob as ep

p, z, HALF, M = ep.symbol("p"), ep.symbol("z"), F(1, 2), 998244353


def test_two_heads():
    fair, biased = workloads.two_heads().duration(), workloads.two_heads(p).duration()
    assert (fair.pgf("z"), fair.mean, fair.variance, fair.median) == (
        z**2 / (4 - 2 * z - z**2),
        6,
        22,
        4,
    )
    assert [fair.pmf(n) * 2**n for n in range(1, 9)] == [0, 1, 1, 2, 3, 5, 8, 13]
    assert (fair.pmf("5/2"), fair.cdf("5/2"), fair.cdf(-1)) == (0, F(1, 4), 0)
    assert (fair.pmf("n").recurrence, fair.cdf("n")(4)) == ((HALF, F(1, 4)), HALF)
    assert (fair.quantile(0), fair.quantile(1), fair.pgf("z").derivative()(1)) == (2, math.inf, 6)
    assert biased.pgf("z") == p**2 * z**2 / (1 - (1 - p) * z - p * (1 - p) * z**2)
    assert (biased.pgf()(p=0, z=1), biased.pgf()(p="0.1", z=1)) == (0, 1)
    assert biased.pgf().derivative("z")(p=HALF, z=1) == 6
    assert (biased.pmf(3), biased.moment(3)(HALF)) == (p**2 * (1 - p), fair.moment(3))
    with pytest.raises(ep.InputError, match="give p a value"):
        biased.quantile(HALF)
    with pytest.raises(ep.InputError, match="another name"):
        biased.pgf("p")


def test_chutes_and_ladders():
    chain = workloads.chutes_and_ladders()
    turns = chain.duration()
    assert (turns.median, turns.quantile("95%")) == (32, 89)
    assert turns.pgf("z").derivative()(1) == chain.mean_duration()


def test_a_game_that_may_never_end():
    chain = ep.Chain(0, {0: [("1/3", "won"), ("2/3", 1)], 1: [(1, 1)]}.get)
    steps = chain.duration()
    assert (steps.cdf(1), steps.median, steps.quantile("1/3")) == (F(1, 3), math.inf, 1)
    assert (steps.moment(3), steps.pgf()(1), len(steps.table())) == (math.inf, F(1, 3), 2)
    idle = chain.total(payoff=lambda _: 5)
    assert ([tuple(line) for line in idle.table(9)], idle.median) == (
        [(0, F(2, 3), F(2, 3)), (5, F(1, 3), 1)],
        0,
    )
    losing = chain.total(reward=lambda _: -1)
    assert (losing.cdf(-9), losing.median, losing.quantile(1)) == (F(2, 3), -math.inf, -1)
    assert (losing.moment(2), losing.moment(3)) == (math.inf, -math.inf)


def test_an_infinite_game_has_chances_but_no_closed_form():
    steps = ep.Chain(1, lambda x: [(HALF, x - 1), (HALF, x + 1)] * (x > 0)).duration()
    assert (steps.pmf(5), steps.quantile("0.8")) == (F(1, 16), 15)
    ep.set_limits(states=1000)
    with pytest.raises(ep.LimitError, match="no such closed form"):
        steps.pmf("n")


def exploding(sign=1, six=F(1, 6)):
    def roll(face):
        return [(six, 6)] + [((1 - six) / 5, k) for k in range(1, 6)] if face in (0, 6) else []

    return ep.Chain(0, roll).total(payoff=lambda face: sign * face, reward=lambda face: sign * face)


def test_the_exploding_die():
    score = exploding()
    assert (score.mean, score.pmf(8), score.pmf(6), score.median) == (F(21, 5), F(1, 36), 0, 3)
    assert (score.quantile("99%"), score.pmf("n")(14), score.pgf()(1)) == (16, F(1, 216), 1)
    assert exploding(six=p).pmf(8) == p * (1 - p) / 5
    assert exploding(HALF).cdf("3.6") == score.cdf(7)
    debt = exploding(-1)
    assert (debt.pmf(-8), debt.cdf(-6), debt.median, debt.pgf()(2)) == (
        F(1, 36),
        F(1, 6),
        -4,
        score.pgf()(HALF),
    )
    with pytest.raises(ep.InputError, match="no least value"):
        debt.table(0)


def test_loops_that_gain_and_lose_leave_the_moments():
    law = [(F(1, 3), 1), (F(1, 3), -1), (F(1, 3), "end")]
    total = ep.Chain(0, lambda x: law * (x != "end")).total(reward=lambda x: x)
    assert (total.mean, total.variance, total.moment(3)) == (0, 2, 0)
    with pytest.raises(ep.UndefinedError, match="moments only"):
        total.pmf(0)


@pytest.mark.parametrize("seed", range(20))
def test_random_totals_agree_with_following_every_path(seed):
    rng = random.Random(seed)
    rows = chain_rows(rng, "layers", 25)
    amounts = {state: F(rng.randint(-2, 3), rng.choice([1, 1, 2])) for state in rows}
    front, chances = {(0, 0): F(1)}, defaultdict(F)
    while front:
        earlier, front = front, defaultdict(F)
        for (state, earned), mass in earlier.items():
            for chance, target in rows[state]:
                front[target, earned + amounts[state]] += mass * chance
            if not rows[state]:
                chances[earned + amounts[state]] += mass
    chain = ep.Chain(0, rows.get)
    total, enclosed, residues = (
        c.total(amounts.get, amounts.get) for c in (chain, chain.enclosed(), chain.modulo(M))
    )
    assert {line.value: line.pmf for line in total.table(99)} == chances
    assert total.median == min(
        x for x in chances if sum(c for y, c in chances.items() if y <= x) >= HALF
    )
    for order in range(5):
        moment = sum(value**order * chance for value, chance in chances.items())
        assert (total.moment(order), residues.moment(order)) == (moment, ep.residue(moment, M))
        assert moment in enclosed.moment(order)
    assert total.cdf(1) in enclosed.cdf(1)
    assert residues.cdf(1) == ep.residue(total.cdf(1), M)


@pytest.mark.parametrize("seed", range(18))
def test_random_durations_agree_with_stepping(seed):
    rows = chain_rows(random.Random(seed), SHAPES[seed % len(SHAPES)], 6)
    chain = ep.Chain(0, rows.get)
    spreads = [oracles.spread_after(rows, 0, n) for n in range(13)]
    cdf = [sum(mass for state, mass in spread.items() if not rows[state]) for spread in spreads]
    steps, counted = chain.duration(), chain.total(reward=lambda _: 1)
    assert [line.cdf for line in steps.table(12)] == cdf == [counted.cdf(n) for n in range(13)]
    assert [chain.duration().pmf(n) for n in (1, 12)] == [cdf[1] - cdf[0], cdf[12] - cdf[11]]
    assert all(
        x in line.cdf for x, line in zip(cdf, chain.enclosed().duration().table(12), strict=True)
    )
    assert [steps.quantile(q) for q in ("1/4", "0.9")] == [
        counted.quantile(q) for q in ("1/4", "0.9")
    ]
    assert [steps.cdf("n")(n) for n in range(13)] == cdf
    assert {s: x for s, f in chain.after("n").items() if (x := f(7))} == spreads[7]
    assert chain.expected(abs, abs, within="n")(5) == chain.expected(abs, abs, within=5)


def test_two_states_that_swap():
    other = ep.Chain(0, lambda x: [(p, 1 - x), (1 - p, x)]).after("n")[1]
    closed = sympy.sympify(other).subs("p", sympy.Rational(1, 5))
    assert [closed.subs("n", n) for n in range(5)] == [(1 - F(3, 5) ** n) / 2 for n in range(5)]


def test_the_plot_and_each():
    figure = workloads.two_heads().duration().plot(last=4)
    assert figure.axes[0].get_xlabel() == "number of steps"
    assert {s: d.median for s, d in workloads.two_heads().each().duration().items()} == {
        0: 4,
        1: 1,
        2: 0,
    }


def test_the_command(command):
    text = "from,to,probability\n0,1,1/2\n0,0,1/2\n1,2,1/2\n1,0,1/2\n"
    solve = "solve", "-", "--start", "0", "--goal", "2", "--format", "json"
    found = json.loads(command(*solve, "--distribution", "--quantile", "95%", stdin=text).stdout)
    assert (found["quantiles"][0]["steps"]["exact"], found["distribution"][4]["cdf"]["exact"]) == (
        "15",
        "1/2",
    )
    found = json.loads(command(*solve, "--within", "n", stdin=text).stdout)
    assert sympy.simplify(sympy.sympify(found["probability"]["exact"]).subs("n", 4)) == HALF
    assert len(found["recurrence"]) == 3
