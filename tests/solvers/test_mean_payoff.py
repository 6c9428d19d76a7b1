import itertools
import math
import pickle
import random
from fractions import Fraction as F

import pytest
import workloads
from flint import fmpq, fmpq_mat

import exactprob as ep
from exactprob.costs import engine

MACHINE = {
    "good": {"run": [("1/4", "worn", 10), ("3/4", "good", 10)]},
    "worn": {"limp": [(1, "worn", 5)], "repair": [(1, "good", -2)]},
}


def random_table(rng):
    """Sure steps make periods, near targets make several classes, and few rewards make ties."""
    size = rng.randint(1, 6)

    def move(state):
        chances = rng.choice([[1], [1], [F(1, 2)] * 2, [F(1, 3), F(2, 3)]])
        low = max(0, state - rng.choice([0, 1, 1, size]))
        return [
            (c, rng.randint(low, min(size - 1, state + 2)), rng.randint(-2, 2)) for c in chances
        ]

    counts = (rng.choice([0, 1, 1, 2, 2, 2, 2, 3]) or int(not s) for s in range(size))
    return {s: {m: move(s) for m in range(count)} for s, count in enumerate(counts)}


def gains(table, policy):
    """The g of (1 - P) g = 0 and g + (1 - P) h = r, which is unique although h is not."""
    size = len(table)
    system = fmpq_mat(2 * size, 2 * size + 1)
    for s, move in enumerate(policy):
        system[s, s] = system[size + s, s] = system[size + s, size + s] = 1
        for given, target, reward in table[s].get(move, [(1, s, 0)]):
            chance = fmpq(*given.as_integer_ratio())
            system[s, target] -= chance
            system[size + s, size + target] -= chance
            system[size + s, 2 * size] += chance * reward
    solved, _ = system.rref()
    return [F(str(solved[s, 2 * size])) for s in range(size)]


def from_everywhere(table):
    return ep.Decision(dict.fromkeys(table, F(1, len(table))), table.get)


@pytest.mark.parametrize("uses_floats", [False, True])
def test_random_games_against_every_policy(uses_floats, monkeypatch):
    if uses_floats:
        monkeypatch.setattr(engine, "FEW_EDGES", 0)
    rng = random.Random(uses_floats)
    for _ in range(40):
        table = random_table(rng)
        policies = itertools.product(*(moves or [None] for moves in table.values()))
        columns = list(zip(*(gains(table, policy) for policy in policies), strict=True))
        game, (name, pick) = (
            from_everywhere(table),
            rng.choice([("maximize", max), ("minimize", min)]),
        )
        best, right = getattr(game, name)(average=True), list(map(pick, columns))
        assert [best.value_at(s) for s in table] == right
        assert gains(table, [best.policy(s) for s in table]) == right
        assert all(best.policy(s) in (best.moves(s) or [None]) for s in table)
        mean = sum(right) / len(right)
        assert best.value == best.chain().expected(average=True) == mean
        assert mean in getattr(game.enclosed(9), name)(average=True).value
        assert getattr(game.modulo(10007), name)(average=True).value == ep.residue(mean, 10007)


def test_random_games_in_a_symbol():
    rng, p = random.Random(2), ep.symbol("p")

    def at(table, x):
        chances = {F(1, 3): x, F(2, 3): 1 - x}
        return {
            s: {m: [(chances.get(c, c), t, r) for c, t, r in xs] for m, xs in moves.items()}
            for s, moves in table.items()
        }

    for _ in range(10):
        table = random_table(rng)
        value = from_everywhere(at(table, p)).maximize(average=True).value
        for x in (0, F(1, 5), F(1, 2), F(7, 8), 1):
            right = from_everywhere(at(table, x)).maximize(average=True).value
            assert (value(x) if callable(value) else value) == right


def test_a_machine_that_wears():
    game = ep.Decision("good", MACHINE.get)
    best = pickle.loads(pickle.dumps(game.maximize(average=True)))
    assert (best.value, best.moves("worn")) == (F(38, 5), ("repair",))
    assert game.minimize(average=True).value == 5
    ruled_out = {"repair": -math.inf, "limp": 1, "run": 0}
    assert game.maximize(reward=lambda s, move: ruled_out[move], average=True).value == 6
    p = ep.symbol("p")
    table = MACHINE | {"good": {"run": [(p, "worn", 10), (1 - p, "good", 10)]}}
    pieces = ep.Decision("good", table.get).maximize(average=True).pieces
    assert [(str(x.high), x.policy("worn")) for x in pieces] == [("5/7", "repair"), ("1", "limp")]


def test_a_floor_that_restarts_earns_once_a_round():
    steps = workloads.slippery_floor(12).minimize(reward=lambda *_: 1).value
    assert workloads.slippery_floor(12, restarts=True).maximize(average=True).value == 1 / (
        steps + 1
    )


def test_moves_that_differ_far_below_the_last_digit_of_a_double():
    tiny = F(1, 10**60)

    def moves(x):
        steps = [("1/2", (x + 1) % 100), ("1/2", (x + 7) % 100)]
        return {k: [(*step, x + k * tiny) for step in steps] for k in (0, 2, 1)}

    best = ep.Decision(0, moves).maximize(average=True)
    assert best.value == F(99, 2) + 2 * tiny
    bounds = ep.Decision(0, moves).enclosed(70).maximize(average=True).value
    assert best.value in bounds and bounds.high - bounds.low < F(50, 10**70)
    assert {best.moves(x) for x in range(100)} == {(2,)}


def test_a_drawn_start():
    p = ep.symbol("p")
    table = {0: {"a": [(1, 2, 1)], "b": [(1, 1, 0)]}, 1: {"a": [(1, 2, 4)]}}
    game = ep.Decision({1: "1/4", 0: "3/4"}, table.get)
    assert game.minimize().value == game.minimize().chain().expected() == F(7, 4)
    assert game.maximize(within=1).value == game.maximize(within=1).chain().expected() == F(7, 4)
    assert game.minimize().chain().total().pmf(4) == F(1, 4)
    best = ep.Decision({1: p, 0: 1 - p}, table.get).minimize()
    assert best.value == 1 + 3 * p
    assert best.at(1).value == best.at(1).chain().expected() == 4


@pytest.mark.parametrize("other", [{"goal": {0}}, {"payoff": abs}, {"within": 1}, {"discount": 0}])
def test_what_does_not_go_with_an_average(other):
    with pytest.raises(ep.InputError, match="takes no goal, payoff, within or discount"):
        ep.Decision("good", MACHINE.get).maximize(average=True, **other)


def test_an_average_is_for_one_player():
    with pytest.raises(ep.InputError, match="has an opponent"):
        ep.Decision("good", MACHINE.get, opponent={"worn"}).maximize(average=True)
