"""What can be asked of a simulation, what it leaves alone, and what is refused."""

import ast
import math
import pickle
import random
import threading
import time
from fractions import Fraction

import numpy as np
import pytest
import simulations
from known_programs import KNOWN, Deck, airplane_seats, risk, square

import exactprob as ep

P = ep.symbol("p")


def table_of(distribution):
    return {line.value: line.pmf for line in distribution.table()}


@pytest.mark.parametrize(("call", "mean"), [(x[0], x[2]) for x in simulations.CASES[:-1]])
def test_the_sixteen_simulations(call, mean):
    node = ast.parse(call, mode="eval").body
    arguments = [P if isinstance(x, ast.Name) else x.value for x in node.args]
    found = ep.from_simulation(getattr(simulations, node.func.id), *arguments).mean
    if "." in mean:
        assert ep.decimal(found, len(mean.partition(".")[2])) == mean
    else:
        assert str(found) == mean


@pytest.mark.parametrize(("function", "arguments", "mean"), KNOWN)
def test_known_means(function, arguments, mean):
    assert ep.from_simulation(function, *arguments).mean == ep.exact(mean)


def test_the_callers_world_stays_as_it_was(capsys):
    log, rng = [], random.Random(5)

    def game(hand, fails):
        simulations.pull_until_rare()
        log.append(hand.pop(rng.randrange(2)))
        print("dealt", Deck().deal())
        return 1 / (log[-1] - fails)

    def seen():
        counters = Deck.made, simulations.pulls, square.cache_info()
        return list(log), list(hand), counters, rng.getstate(), random.getstate(), dict(globals())

    hand = [1, 2]
    before = seen()
    assert ep.from_simulation(game, hand, 0).mean == Fraction(3, 4)
    with pytest.raises(ep.InputError, match=r"test_from_simulation.py, line \d+: .*ZeroDivision"):
        _ = ep.from_simulation(game, hand, 1).mean
    assert seen() == before
    assert capsys.readouterr().out == ""


def test_values_count_as_they_were_handed_over():
    found = []
    for sides in (2, 4):
        die = ep.from_simulation(lambda: random.randint(1, sides))  # noqa: B023
        found.append(die.map(lambda face: face == sides))  # noqa: B023
    assert [x.mean for x in found] == [Fraction(1, 2), Fraction(1, 4)]


def test_symbols():
    def two_heads(p):
        assert 0 <= p <= 1
        seen = ""
        while "HH" not in seen:
            seen += "H" if random.random() < p else "T"
        return len(seen)

    def three_ways(p):
        u = random.random()
        return 1 if u < p / 2 else 2 if u < p else 0

    assert ep.from_simulation(two_heads, P).mean == (1 + P) / P**2
    assert table_of(ep.from_simulation(three_ways, p=P)) == {0: 1 - P, 1: P / 2, 2: P / 2}
    assert ep.from_simulation(lambda: np.random.geometric(P)).variance == (1 - P) / P**2
    assert ep.from_simulation(simulations.table_tennis, P).mean("1/2") == Fraction(1, 2)
    capped = ep.from_simulation(lambda p: random.random() < min(1, 2 * p), P).mean
    assert (capped("1/4"), capped("3/4")) == (Fraction(1, 2), 1)


def test_a_formula_has_no_value_where_the_call_never_returns():
    def wait(p):
        while random.random() >= p:
            pass
        return 5

    mean = ep.from_simulation(wait, P).mean
    assert mean("1/3") == 5
    with pytest.raises(ep.UndefinedError):
        mean(0)


def test_trials_have_their_variance_and_their_distribution():
    def sixes(n):
        return sum(sum(random.randint(1, 6) == 6 for _ in range(n)) for _ in range(20))

    assert ep.from_simulation(sixes, 10**9).variance == Fraction(5, 36) * 20 * 10**9
    heads = ep.from_simulation(lambda: sum(random.random() < 0.5 for _ in range(20)))
    assert table_of(heads) == {k: Fraction(math.comb(20, k), 2**20) for k in range(21)}
    assert (heads.median, heads.moment(2)) == (10, 105)


def test_every_arithmetic():
    steps = ep.from_simulation(simulations.walk, 1, 3, 0.5).map(lambda result: result[1])
    assert (steps.mean, steps.pmf(2), steps.quantile("90%")) == (2, Fraction(1, 4), 4)
    assert 2 in steps.enclosed(12).variance
    assert steps.modulo(7).pmf(2) == 2
    assert steps.pgf("z") == ep.symbol("z") / (2 - ep.symbol("z"))
    assert steps.pmf("n")(3) == Fraction(1, 8)
    assert pickle.loads(pickle.dumps(ep.from_simulation(risk))).mean == Fraction(1955, 2592)


def test_results_that_are_no_numbers(tmp_path):
    words = ep.from_simulation(lambda: random.choice(["n", "$b$", "n", None]))
    assert table_of(words) == {"n": Fraction(1, 2), "$b$": Fraction(1, 4), None: Fraction(1, 4)}
    assert (words.pmf("n"), words.pmf("x")) == (Fraction(1, 2), 0)
    assert words.given(bool).map(len).mean == Fraction(5, 3)
    assert len(words.plot(tmp_path / "words.png").axes[0].get_xticklabels()) == 3
    with pytest.raises(ep.InputError, match="no number"):
        _ = words.mean
    assert ep.from_simulation(lambda: [random.randrange(2), 0.1 + 0.2]).pmf([1, 0.3]) == 0.5


def test_map_and_given_on_a_chains_distributions():
    rolls = ep.Chain(0, lambda x: [] if x else [("1/6", 1), ("5/6", 0)]).duration()
    assert rolls.given(lambda n: n > 3).mean == 9
    assert table_of(rolls.map(lambda n: n % 2)) == {0: Fraction(5, 11), 1: Fraction(6, 11)}
    assert rolls.map(lambda n: 2 * n + 1).variance == 120
    with pytest.raises(ep.UndefinedError, match="never holds"):
        _ = rolls.given(lambda n: n < 0).mean
    stuck = ep.Chain(0, lambda x: [[("1/4", 1), ("3/4", 2)], [(1, 1)], []][x]).duration()
    assert stuck.map(lambda n: n > 5).mean == Fraction(1, 4)
    assert (stuck.map(lambda n: n).mean, stuck.given(math.isfinite).mean) == (math.inf, 1)


def test_two_dice_given_a_six():
    dice = ep.from_simulation(lambda: (random.randint(1, 6), random.randint(1, 6)))
    assert dice.given(lambda pair: 6 in pair).pmf((6, 6)) == Fraction(1, 11)


def test_a_call_that_may_never_return_has_no_mean():
    def game():
        if random.random() < 0.25:
            while random.random() < 2:
                random.choice("ab")
        return 1

    assert ep.from_simulation(game).pmf(1) == Fraction(3, 4)
    with pytest.raises(ep.UndefinedError, match="1/4"):
        _ = ep.from_simulation(game).mean


def test_a_binary_float_gets_a_note():
    with pytest.warns(UserWarning, match=r"line \d+: the float 0.318"):
        mean = ep.from_simulation(lambda: random.random() < 1 / math.pi).mean
    assert mean == Fraction(1 / math.pi)


def never_ends():
    n = 0
    while n >= 0:
        n += 1


def drifts():
    height = 1
    while height > 0:
        height += random.choice((1, 1, -1))
    return True


def branches():
    return 1 if random.random() < 0.6 else branches() * branches()


def draws_by_stealth():
    return Stealth().value


class Stealth:
    @property
    def value(self):
        return globals()["np"[::-1][::-1]].random.randint(2)


@pytest.mark.parametrize(
    ("function", "error", "reason"),
    [
        (simulations.dart, ep.InputError, r"simulations.py, line \d+: .*continuous.*randint"),
        (lambda: random.gauss(0, 1) > 0, ep.InputError, r"line \d+: the value of gauss"),
        (lambda: time.time() % 2 < 1, ep.InputError, r"line \d+: time\(\) reads the clock"),
        (lambda: input(), ep.InputError, r"line \d+: input\(\) asks for input"),
        (lambda: __import__("os").urandom(1)[0], ep.InputError, "foreign code"),
        (lambda: random.randrange(10**9) * 2, ep.LimitError, "1,000,000,000 outcomes"),
        (never_ends, ep.LimitError, r"line \d+: this loop goes on without drawing"),
        (drifts, ep.LimitError, r"what grows is height"),
        (branches, ep.LimitError, r"recursion"),
        (draws_by_stealth, ep.InputError, r"globals|foreign"),
    ],
)
def test_refusals(function, error, reason):
    ep.set_limits(reading=60_000)
    before = pickle.dumps(np.random.get_state())
    with pytest.raises(error, match=reason):
        _ = ep.from_simulation(function).mean
    assert pickle.dumps(np.random.get_state()) == before


def test_a_function_with_no_source_is_enumerated_or_refused():
    space = {}
    exec(
        "from random import *\n"
        "def two(): return randint(1, 6) + choice([0, 1])\n"
        "def wait():\n    while random() < 0.5: pass",
        space,
    )
    assert ep.from_simulation(space["two"]).mean == 4
    with pytest.raises(ep.InputError, match="no source"):
        ep.from_simulation(space["wait"]).table()


def test_a_file_that_was_edited_does_not_count(tmp_path):
    file, space = tmp_path / "game.py", {}
    file.write_text("import random\ndef f():\n    return random.randint(1, 6) < 3\n")
    exec(compile(file.read_text(), str(file), "exec"), space)
    file.write_text(file.read_text().replace("<", ">"))
    assert ep.from_simulation(space["f"]).mean == Fraction(1, 3)


def test_another_thread_goes_on_drawing():
    done, drawn = threading.Event(), []

    def draw():
        while not done.wait(0.001):
            drawn.append(random.randint(1, 6))

    thread = threading.Thread(target=draw)
    thread.start()
    try:
        assert ep.from_simulation(airplane_seats, 20).mean == Fraction(1, 2)
    finally:
        done.set()
        thread.join()
    assert {type(x) for x in drawn} == {int}


def test_chains_and_decisions_from_steps():
    calls = []

    def step(money):
        calls.append(money)
        return money + (1 if random.random() < P else -1) if 0 < money < 4 else None

    chain = ep.Chain.from_simulation(1, step)
    assert chain.probability({4}) == P**3 / (1 - 2 * P + 2 * P**2)
    assert calls == []

    def play(money, stake):
        return money + stake if simulations.pass_line() else money - stake

    game = ep.Decision.from_simulation(2, lambda x: range(1, min(x, 4 - x) + 1), play)
    assert game.maximize(goal={4}).value == Fraction(244, 495)


def test_a_step_must_keep_all_in_its_state():
    memory = [0]

    def step(_):
        memory[0] += random.randint(0, 1)
        return memory[0]

    with pytest.raises(ep.InputError, match="put it in the state"):
        ep.Chain.from_simulation(0, step).after(2)
    with pytest.raises(ep.InputError, match="None after some draws"):
        ep.Chain.from_simulation(0, lambda _: random.choice([None, 1])).outcomes()
