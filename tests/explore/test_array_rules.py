"""Rules on arrays give what the same rules give one state at a time."""

import collections
import random
from fractions import Fraction as F

import numpy as np
import pytest
import workloads

import exactprob as ep


def both(kind, start, rules):
    return kind(start, rules, normalise=True), kind(start, rules, vectorised=True)


def random_pairs(rng, scale):
    terms = [[rng.randint(0, 9) for _ in range(7)] for _ in range(rng.randint(1, 4))]

    def pairs(state):
        x, y = state[0] // scale, state[1]
        alive = (x + 2 * y) % 11 != 10
        return [
            ((a * x + b * y + c) % 4 * alive, (((x * d + e) % 13 - 6) * scale, (y + f * x + g) % 9))
            for a, b, c, d, e, f, g in terms
        ]

    return pairs


@pytest.mark.parametrize("seed", range(25))
def test_random_chains(engine, seed):
    rng = random.Random(seed)
    step = random_pairs(rng, rng.choice([1, 10**6, 10**18]))

    def answers(chain):
        return [
            chain.probability(lambda s: (s[0] > 0) & (s[1] == 4), within=2),
            chain.until({(0, 3), (0, 5), "no state"}).after(4),
            chain.probability(lambda s: s[1] == 7),
            chain.each([(0, 1), (0, 8)]).expected(lambda s: s[1] - 2, lambda s: s[1] % 2, within=5),
            chain.long_run(),
            chain.each().endless,
        ]

    plain, arrays = both(ep.Chain, (0, 0), step)
    assert answers(plain) == answers(arrays)
    assert {type(part) for state in arrays.long_run() for part in state} == {int}


@pytest.mark.parametrize("seed", range(15))
def test_random_games_with_choices(engine, seed):
    rng = random.Random(seed)
    options = {name: random_pairs(rng, 1) for name in ("a", 2, None)}

    def answers(game):
        rewards = {"a": 1, 2: F(1, 3), None: 0}
        return [
            game.maximize(lambda s: s[1] == 7, within=2).table(),
            game.minimize({(1, 1), (2, 2)}).table(),
            game.minimize(reward=lambda s, m: rewards[m] * (1 if m == 2 else s[1])).table(),
            game.maximize(payoff=lambda s: s[1] / 4).chain().probability(lambda s: s[1] > 4) >= 0,
        ]

    plain, arrays = both(ep.Decision, (0, 0), lambda s: {m: f(s) for m, f in options.items()})
    assert answers(plain) == answers(arrays)


def test_the_plates():
    exact = workloads.plates(12, normalise=True).mean_duration()
    assert workloads.plates(12, vectorised=True).mean_duration() == exact
    assert workloads.plates(1, normalise=True).mean_duration() == 3
    chain, won = workloads.four_coins_in_arrays(60)
    assert chain.probability(won) == ep.four_coins(60).a_wins


def test_relative_weights():
    p = ep.symbol("p")
    assert ep.Chain(0, {0: [(p, 1), (2, 2)]}.get, normalise=True).probability({1}) == p / (p + 2)
    assert ep.Chain(0, lambda x: [(0, [])], normalise=True).outcomes() == {0: 1}
    assert ep.Chain(
        0, lambda x: [(x < 2, x + 1), (0.5, -1)][: 2 * (x >= 0)], normalise=True
    ).outcomes() == {-1: 1}
    with pytest.raises(ep.InputError, match="state 0: the weight -1 is negative"):
        ep.Chain(0, lambda x: [(-1, 1), (-1, 2)], normalise=True).outcomes()


def test_ints_named_tuples_generators_and_huge_weights():
    def step(x):
        after = x + 1
        yield (x < 3) * 2**60, after
        after += 1
        yield x < 3, np.where(x < 3, after, 2**63 - 1)

    chance = F(2**60, 2**60 + 1)
    assert ep.Chain(1, step, vectorised=True).outcomes() == {
        4: chance * (1 - chance),
        3: 1 - chance + chance**2,
    }
    Square = collections.namedtuple("Square", "x y")
    chain = ep.Chain(Square(0, 0), lambda s: [(s.x < 2, Square(s.x + 1, -5))], vectorised=True)
    assert [state.y for state in chain.outcomes()] == [-5]


def add_in_place(x):
    x += 1
    return [(x < 9, x)]


TABLE = np.arange(100)


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (lambda x: [(0.5, x + 1)], "state 1: .*weight must be whole, not 0.5"),
        (lambda x: [(F(1, 2), x + 1)], "must be whole"),
        (lambda x: [(1, x / 2)], "next state must be whole"),
        (lambda x: [(1, (x, x))], "must be one int"),
        (lambda x: [(np.ones(77, int), x)], r"shape \(77,\)"),
        (lambda x: [(3 - x, x + 2), (1, x + 1)], "state 4: a weight is negative"),
        (lambda x: [(2**62, x), (2**62, x)], "sum past"),
        (lambda x: [(1, 2 * x), (1, 2 * x + 1)] if x < 50 else [], "np.where"),
        (lambda x: [(1, TABLE[x] + 1), (1, x + 7)], "state 1\\d\\d: step raised IndexError"),
        (lambda x: [(x > 0, x * 1000)], "overflows"),
        (lambda x: [(x * 10**10 * 10**10, 0)], "overflows"),
        (lambda x: [(3 ** (x * 10**12) % 7, 0)], "overflows"),
        (add_in_place, "in place"),
        (lambda x: {1: x}, "pairs, not"),
    ],
)
def test_faults_are_named(step, message):
    with pytest.raises(ep.InputError, match=message):
        ep.Chain(1, step, vectorised=True).outcomes()


def test_starts_goals_and_limits():
    for start in ("a", (), (1, 0.5), 2**63):
        with pytest.raises(ep.InputError, match="an int or a tuple of ints"):
            ep.Chain(start, lambda s: [], vectorised=True)
    line = ep.Chain(3 * 10**9, lambda x: [(1, x + 1), (1, x + 2)], vectorised=True)
    assert line.probability(lambda x: x * x * x < 0, within=3) == 0
    ep.set_limits(states=1000)
    with pytest.raises(ep.LimitError, match="may be infinite"):
        line.outcomes()
    assert line.probability({3 * 10**9 + 2}, within=9) == F(3, 4)
