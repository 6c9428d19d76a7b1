"""Slips in a game get a word, and sound games get no false error."""

import os
import random
import secrets
import threading
import warnings
from fractions import Fraction as F

import numpy as np
import pytest

import exactprob as ep
from exactprob.explore.rules import Rules
from exactprob.explore.source import Explorer

own, generator, legacy = random.Random(), np.random.default_rng(), np.random.RandomState()


class Dice:
    def __init__(self):
        self.rng = random.Random()

    def roll(self):
        return self.rng.randint(1, 2)


def fight(roll):
    return ep.Chain(3, lambda hp: [("1/2", hp), ("1/2", hp - int(roll()))] if hp > 0 else [])


@pytest.mark.parametrize(
    "roll",
    [
        lambda: random.randint(1, 2),
        lambda: np.random.randint(1, 3),
        lambda: own.choice([1, 2]),
        lambda: generator.integers(1, 3),
        lambda: legacy.randint(1, 3),
        lambda: np.random.default_rng().integers(1, 3),
        lambda: random.Random().randint(1, 2),
        lambda: random.SystemRandom().randint(1, 2),
        lambda: secrets.randbelow(2) + 1,
        lambda: os.urandom(1)[0] % 2 + 1,
        Dice().roll,
    ],
)
def test_rules_must_not_draw(roll):
    with pytest.raises(ep.InputError, match="at state 3: step draws a random number"):
        fight(roll).mean_duration()


@pytest.mark.parametrize("how", [{"normalise": True}, {"vectorised": True}])
def test_no_function_may_draw(how):
    def noisy(x, *_):
        return x + random.randint(0, 1)

    def step(x):
        yield x < 3, x + 1

    for name, ask in {
        "step": lambda: ep.Chain(0, lambda x: [(x < 3, noisy(x) + 1)], **how).outcomes(),
        "goal": lambda: ep.Chain(0, step, **how).probability(lambda x: noisy(x) > 9),
        "payoff": lambda: ep.Chain(0, step, **how).expected(noisy),
        "reward": lambda: ep.Decision(0, lambda x: {1: step(x)}, **how).maximize(reward=noisy),
        "moves": lambda: ep.Decision(0, lambda x: {1: step(noisy(x))}, **how).maximize({3}),
    }.items():
        with pytest.raises(ep.InputError, match=f"{name} draws a random number"):
            ask()


def test_draws_that_are_not_the_rules_do_no_harm():
    assert fight(lambda: random.Random(5).randint(3, 3)).mean_duration() == 2

    def draw_elsewhere(done=[]):  # noqa: B006
        if not done:
            done.append(thread := threading.Thread(target=random.random))
            thread.start()
            thread.join()
        return 1

    assert fight(draw_elsewhere).mean_duration() == 6


@pytest.mark.parametrize("power", [21, 90, 2000])
def test_a_guess_in_floats_decides_no_error(power):
    ends = F(1, 10**power)
    moves = {
        0: {"loop": [(1, 1)], "leave": [(1, 2)]},
        1: {"back": [(1, 0)]},
        2: {"wait": [(ends, 3), (1 - ends, 2)]},
    }
    rewards = {"loop": 1, "back": -1}
    best = ep.Decision(0, moves.get, opponent={1}).maximize(
        payoff=lambda s: 10, reward=lambda s, move: rewards.get(move, 0)
    )
    assert (best.value, best.policy(0)) == (10, "leave")


def test_a_sum_has_a_residue_though_its_parts_have_none():
    split = ep.Chain(0, {0: [("1/2", 1), ("1/2", 2)]}.get).modulo(1000)
    assert split.total(lambda s: s).cdf(2) == 1
    with pytest.raises(ep.UndefinedError, match="no residue"):
        split.total(lambda s: s).cdf(1)
    late = ep.Chain(0, lambda x: {8: [("1/2", 9), ("1/2", 10)], 10: []}.get(x, [(1, x + 1)]))
    duration = late.modulo(1000).duration()
    assert [duration.cdf(k) for k in range(9)] == [0] * 9
    rules = {0: {"go": [("1/2", 1), ("1/2", 2)]}, 1: {"go": [(1, 2)]}}
    best = ep.Decision(0, rules.get).modulo(1000).maximize({2}, within=3)
    assert best.chain().outcomes() == {2: 1}


def test_a_comparison_is_a_number_to_a_formula():
    r = ep.symbol("r")
    assert (r * (1 > 0), (1 < 0) * r, r + np.True_) == (r, 0, r + 1)


def test_a_source_that_starts_full_gets_a_limit_error():
    def make():
        source = Rules(lambda x: [(1, x + 1)], False)
        source.number(range(50))
        return source

    ep.set_limits(states=100)
    with pytest.raises(ep.LimitError):
        Explorer(make).explore([0], [], None)


TOSS = {"start": [("1/2", "win"), ("1/2", "lose")]}


def test_a_goal_that_is_never_reached_gets_a_warning():
    toss = ep.Chain("start", TOSS.get)
    with pytest.warns(match="the goal 'won' is never reached, but 'win' is"):
        assert toss.probability({"won"}) == 0
    with pytest.warns(match="the goal 'victory' is never reached$"):
        assert (
            ep.Decision("start", {"start": {1: TOSS["start"]}}.get).maximize({"victory"}).value == 0
        )
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert toss.probability({"win", "draw"}) == F(1, 2)
        assert ep.Chain("start", TOSS.get).probability({"win"}, within=0) == 0


def test_a_payoff_that_is_a_state_gets_a_warning():
    toss = ep.Chain("start", TOSS.get)
    with pytest.warns(match="at state 'win': the payoff is the text 'win'"):
        assert toss.expected(lambda s: s).symbols == ("lose", "win")
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert toss.expected(lambda s: "prize") == ep.symbol("prize")


@pytest.mark.parametrize("how", [{"normalise": True}, {"vectorised": True}])
def test_a_wide_game_is_not_called_infinite(how):
    ep.set_limits(transitions=50_000)
    wide = ep.Chain(0, lambda x: [(1, k) for k in range(10_000)], **how)
    with pytest.raises(ep.LimitError, match=r"about [\d,]+ transitions each") as caught:
        wide.long_run()
    assert "infinite" not in str(caught.value)
    assert "vectorised" not in str(caught.value)
