"""The verdict on a simulation: its bounds against exact sums, and its power."""

import itertools
import json
import math
import pickle
import random
import sys
from fractions import Fraction

import numpy as np
import pytest

import exactprob as ep
from exactprob.checking import bounds, means
from exactprob.checking.bounds import Span
from exactprob.checking.sampling import risk_of_a_case

CRAPS = Fraction(244, 495)
RISK = Fraction(1, 10**6)


def exactly(value):
    return Span(Fraction(value), Fraction(value))


def binomial(n, p):
    return [math.comb(n, k) * p**k * (1 - p) ** (n - k) for k in range(n + 1)]


def geometric(p):
    return ep.Chain(0, lambda done: [] if done else [(p, 1), (1 - p, 0)]).duration()


def uniform(values):
    chance = Fraction(1, len(values))
    chain = ep.Chain("start", lambda s: [(chance, x) for x in values] if s == "start" else [])
    return chain.total(payoff=lambda x: x)


def one_of(values):
    return uniform(range(len(values))).map(values.__getitem__)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(autouse=True)
def few_moments(monkeypatch):
    """Any order is sound, and the high ones take most of the time."""
    monkeypatch.setattr(means, "_HIGHEST_ORDER", 6)


@pytest.fixture(scope="module")
def tosses():
    return geometric(Fraction(1, 2))


@pytest.mark.parametrize("n", [1, 7, 300])
@pytest.mark.parametrize("p", ["0", "1e-9", "1/1000", "1/6", "1/2", "999/1000", "1"])
def test_the_bound_on_a_chance_holds_and_is_nearly_tight(n, p):
    chances = binomial(n, Fraction(p))
    low, high = bounds.likely_shares(exactly(p), n, RISK)
    assert sum(c for k, c in enumerate(chances) if not low <= Fraction(k, n) <= high) <= RISK
    assert all(c > RISK / 1000 for k, c in enumerate(chances) if low <= Fraction(k, n) <= high)


@pytest.mark.parametrize("n", [1, 20, 300])
@pytest.mark.parametrize("p", ["0", "1/100", "1/2"])
def test_the_bound_from_moments_holds(n, p):
    """A trial is 1000 + 3 B, for a B that is 1 with chance p."""
    p = Fraction(p)
    moments = [exactly((1 - p) * 1000**k + p * 1003**k) for k in range(1, 25)]
    low, high = bounds.likely_means(moments, n, RISK)
    outcomes = [(1000 + Fraction(3 * k, n), c) for k, c in enumerate(binomial(n, p))]
    assert sum(c for mean, c in outcomes if not low <= mean <= high) <= RISK
    mean = moments[0].low
    radii = (
        float(sum(c * (x - mean) ** k for x, c in outcomes) / RISK) ** (1 / k)
        for k in range(2, 25, 2)
    )
    assert float(high - mean) == pytest.approx(min(radii))


def test_the_bound_on_the_shape_holds():
    n, risk, p = 30, Fraction(1, 20), [Fraction(1, 2), Fraction(2, 5), Fraction(1, 10)]
    accused = sum(
        math.comb(n, a) * math.comb(n - a, b) * p[0] ** a * p[1] ** b * p[2] ** (n - a - b)
        for a in range(n + 1)
        for b in range(n + 1 - a)
        if bounds.is_misshapen([a, b, n - a - b], [*map(exactly, p)], risk)
    )
    assert 0 < accused <= risk


def test_the_risks_of_all_cases_add_up_to_less_than_the_promise():
    assert sum(batch * risk_of_a_case(batch, batch) for batch in range(1, 100)) < RISK


@pytest.mark.parametrize("oracle", [CRAPS, "244/495", 0.4929, ep.Enclosure("0.4929", "0.493")])
def test_one_chance(oracle, rng):
    def check(p):
        return ep.check(lambda: rng.binomial(10_000, p) / 10_000, oracle, trials=10_000)

    right = check(0.4929)
    assert right.ok
    assert 0.025 < right.detectable_bias < 0.028
    assert check(0.4929 + 0.04).failed == check(0.4929 - 0.04).failed == 1


@pytest.mark.parametrize(
    ("chance", "got", "ok"),
    [
        (0, 0.0, True),
        (0, 1e-5, False),
        (1, 1, True),
        (1, 0.99999, False),
        ("1e-6", 2e-5, True),
        ("1e-6", 2e-4, False),
        ("1e-3", 0.0, False),
        ("0.999", 1.0, False),
        ("1/2", math.nan, False),
        ("1/2", 50.0, False),
        ("1/2", None, False),
    ],
)
def test_rare_events_and_odd_answers(chance, got, ok):
    assert ep.check(lambda: got, chance, trials=100_000).ok == ok


def test_every_kind_of_oracle(rng):
    def estimate(p):
        return rng.binomial(10_000, float(p)) / 10_000

    def square(p):
        return estimate(p * p)

    def ruin(*case):
        return estimate(ep.ruin(*case).a_wins)

    formula = ep.ruin(0, 0, 1, 1, "p").a_wins
    ranges = {"p": ("0.01", "0.99")}
    checks = [
        (lambda p: estimate(1 - p), formula, {"cases": 30}),
        (lambda p: estimate(1 - p), formula, {"cases": 30, "ranges": ranges}),
        (square, lambda p: p * p, {"cases": ["0.1", "0.7"]}),
        (square, ep.Problem(lambda p: p * p, ranges, samples=[("0.5",)]), {"cases": 30}),
        (ruin, "ruin", {"cases": 20, "ranges": {"a": (1, 5), "b": (1, 5)}}),
    ]
    for right, oracle, options in checks:
        assert ep.check(right, oracle, trials=10_000, **options).ok
        wrong = ep.check(lambda *x, f=right: 0.85 * f(*x), oracle, trials=10_000, **options)
        assert wrong.failed
        assert not any(failure.shrunk_from for failure in wrong.failures)


def test_the_mean_of_an_unbounded_total(tosses, rng, monkeypatch):
    monkeypatch.undo()

    def check(shift):
        return ep.check(lambda: rng.geometric(0.5, 10_000).mean() + shift, tosses, trials=10_000)

    error = math.sqrt(2 / 10_000)
    right = check(0)
    assert right.ok
    assert 5 * error < right.detectable_bias < 6 * error
    assert check(8 * error).failed


def test_float_rounding_is_no_bias():
    assert ep.check(lambda: sum([0.1] * 10**5) / 10**5, uniform(["0.1"]), trials=10**5).ok


def test_a_yes_or_no_distribution_is_a_chance():
    as_law = ep.check(lambda: 0.5, uniform([0, 1]), trials=100)
    assert as_law.detectable_bias == ep.check(lambda: 0.5, "1/2", trials=100).detectable_bias


def test_an_infinite_mean_is_skipped():
    report = ep.check(lambda: 1.0, ep.Chain(0, lambda s: [(1, 0)]).duration(), trials=10)
    assert not report.ok
    assert "infinite" in report.skipped[0].reason


@pytest.mark.parametrize(
    ("got", "outcome"),
    [
        ("0.49", "ok"),
        ("4.9e-1", "ok"),
        ("0.490", "failed"),
        ("0.5", "undecided"),
        ("0", "undecided"),
        ("0.4", "failed"),
        (0.49, "undecided"),
    ],
)
def test_printed_decimals(got, outcome):
    report = ep.check(lambda: got, CRAPS, trials=10**8)
    assert [name for name in ("ok", "failed", "undecided") if getattr(report, name)] == [outcome]


def test_an_estimate_may_seed_itself():
    def estimate(p):
        return (np.random.default_rng(3).random(1_000) < p).mean()

    assert ep.check(estimate, lambda p: p, cases=["0.3"] * 100, trials=1_000).ok


def test_single_draws(tosses, rng):
    def check(draw):
        return ep.check(draw, tosses, draws=5_000)

    right = check(lambda: rng.geometric(0.5))
    assert (right.ok, right.draws) == (True, 5_000)
    assert right.detectable_gap < 0.05
    assert check(lambda: rng.geometric(0.44)).failed
    assert check(lambda: rng.choice([1, 3])).failed


@pytest.mark.parametrize("odd", [0, 2.5, "two", None, math.nan, (1,), 10**12])
def test_one_impossible_draw_is_enough(odd, rng):
    draws = itertools.chain([odd], rng.integers(1, 7, 99))
    assert ep.check(lambda: next(draws), uniform(range(1, 7)), draws=100).failed


def test_a_shape_that_is_only_a_little_wrong_at_each_value(rng):
    weights = np.tile([0.5, 1.5], 100) / 200
    draws = iter(rng.choice(200, 4_000, p=weights))
    law = one_of(range(200))
    assert "do not fit" in ep.check(lambda: next(draws), law, draws=4_000).failures[0].detail


@pytest.mark.parametrize("write", [float, "{:.3f}".format, np.float64, lambda x: x + 0.1 - 0.1])
def test_drawn_floats_are_read_as_meant(write):
    rng, thirds = random.Random(0), [Fraction(k, 3) for k in range(3)]
    law = one_of(thirds) if write is float else uniform(thirds)
    assert ep.check(lambda: write(rng.randrange(3) / 3), law, draws=500).ok


@pytest.mark.parametrize(
    ("values", "given"),
    [
        (["win", None, (1, 0.5)], ["win", None, [1, 0.5]]),
        (["win", None, (1, 2)], ["win\n", "None\n", "1 2\n"]),
        (["01", "1", "n"], ["01", "1", "n"]),
        ([True, False, None], [np.True_, "false", None]),
    ],
)
def test_values_that_are_not_numbers(values, given):
    rng, law = random.Random(0), one_of(values)
    assert ep.check(lambda: rng.choice(given), law, draws=500).ok
    assert ep.check(lambda: rng.choice(given[:2]), law, draws=500).failed
    assert ep.check(lambda: rng.choice([*given * 20, "other"]), law, draws=500).failed


def test_a_function_gives_each_case_its_law(rng):
    assert ep.check(rng.geometric, geometric, cases=["0.3", "1"], draws=1_000).ok
    wrong = ep.check(lambda p: rng.geometric(1 - p), geometric, cases=["0.3"], draws=1_000)
    assert wrong.failures[0].input == "0.3"


def test_an_enclosed_law(rng):
    law = ep.Chain(0, lambda done: [] if done else [("1/3", 1), ("2/3", 0)]).enclosed().duration()
    assert ep.check(lambda: rng.geometric(1 / 3), law, draws=2_000).ok


@pytest.mark.parametrize("calls_a_seed", [50, 10**9])
def test_draws_that_are_seeded_on_each_call_are_not_accused(calls_a_seed):
    clock = itertools.count()

    def roll():
        return random.Random(next(clock) // calls_a_seed).choice([0, 0, 1])

    law = one_of([0, 0, 1])
    report = ep.check(lambda _: roll(), lambda _: law, cases=range(10), draws=500)
    assert (report.ok, report.failed) == (False, 0)
    assert "seeds its generator" in report.undecided[0].reason


def test_a_crash_among_the_draws(tosses):
    draws = iter([1, 2])
    assert ep.check(lambda: next(draws), tosses).failures[0].verdict == "crash"


def test_the_report():
    report = pickle.loads(pickle.dumps(ep.check(lambda: 0.5, "1/2", trials=10_000)))
    assert "a bias above 0.0276 in the mean" in str(report)
    assert json.loads(json.dumps(report.to_dict()))["simulation"] == {
        "false_alarm": 1e-6,
        "detectable_bias": 0.0276,
        "detectable_gap": None,
        "draws": None,
    }
    assert "simulation" not in ep.check(lambda x: x, lambda x: x, cases=[1]).to_dict()


def test_the_hint_at_trials(rng):
    for options in ({"cases": ["0.3"]}, {"ranges": {"p": ("0.1", "0.9")}, "cases": 5}):
        assert "trials=N" in str(ep.check(lambda p: rng.random(), lambda p: p, **options))
        assert "trials" not in str(ep.check(lambda p: 2.0, lambda p: p, **options))


@pytest.mark.parametrize(
    ("oracle", "options", "cause"),
    [
        (6, {"trials": 10}, "a chance or a Distribution, not 6"),
        (lambda n: "text", {"trials": 10, "cases": [1]}, "a chance or a Distribution"),
        ([1], {"trials": 10}, "must be a chance"),
        ("1/2", {}, "give trials"),
        (CRAPS, {}, "give trials"),
        (CRAPS, {"trials": 0}, "at least 1"),
        (CRAPS, {"trials": 2.5}, "whole number"),
        (CRAPS, {"trials": True}, "whole number"),
        (CRAPS, {"trials": 10, "draws": 10}, "not both"),
        (CRAPS, {"trials": 10, "modulus": 7}, "modulus"),
        (CRAPS, {"trials": 10, "ranges": {"n": (1, 2)}}, "ranges cannot"),
        ("ruin", {"trials": 10, "prints": "percent"}, "percent"),
        ("ruin", {"draws": 10}, "must give a Distribution"),
        (ep.Problem(lambda: CRAPS, {}, modulus=7), {"trials": 10}, "modulus"),
        (lambda _: uniform([1]), {"cases": [1], "modulus": 7}, "residue"),
        (ep.Chain(0, lambda s: [] if s else [(1, 1)]).modulo(7).duration(), {}, "residues"),
        (
            ep.Chain(0, lambda s: [] if s else [("p", 1), ("1-p", 0)]).duration(),
            {},
            "function of p",
        ),
    ],
)
def test_errors_name_the_cause(oracle, options, cause):
    with pytest.raises(ep.InputError, match=cause):
        ep.check(lambda *_: 0.5, oracle, **options)


def test_the_command(command, tmp_path):
    problem = tmp_path / "coin.py"
    problem.write_text(
        "import exactprob as ep\n"
        "coin = ep.Chain(2, lambda s: [('1/2', 0), ('1/2', 1)] if s == 2 else [])\n"
        "problem = ep.Problem(lambda: coin.total(payoff=lambda s: s), {})\n"
    )

    def check(printed, *options):
        program = sys.executable, "-SIc", f"print({printed!r})"
        return command("check", str(problem), *options, "--", *program)

    done = check("0.503", "--trials", "10000", "--format", "json")
    assert json.loads(done.stdout)["simulation"]["detectable_bias"] < 0.03
    impossible = check("2", "--draws", "3")
    assert (impossible.returncode, "impossible value" in impossible.stdout) == (1, True)
    assert check("1", "--draws", "30").returncode == 2
