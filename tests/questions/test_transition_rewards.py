import math
import pickle
from fractions import Fraction as F

import numpy as np
import pytest
import sympy

import exactprob as ep


def tosses(left):
    """Two tosses, each of which pays 4 or nothing."""
    return [("1/4", left - 1, 4), ("3/4", left - 1)] if left else []


def bets(left):
    return {"safe": [(1, left - 1, "1/2")], "bold": tosses(left)} if left else {}


def listed(table, **options):
    return ep.Decision(0, table.get, **options)


def test_they_count_with_no_argument_and_add_to_reward():
    chain = ep.Chain(2, tosses)
    assert chain.expected() == 2
    assert chain.expected(lambda s: 10, lambda s: s) == 15
    assert chain.expected(within=1) == chain.until({1}).expected() == 1
    assert chain.expected(within="n")(5) == 2
    assert chain.expected(discount="1/2") == F(3, 2)
    assert chain.each().expected() == {2: 2, 1: 1, 0: 0}
    assert chain.modulo(7).expected(discount="1/2") == 5
    assert 2 in chain.enclosed(9).expected()
    assert chain.probability({0}) == 1 and chain.mean_duration() == 2


def test_a_total_has_each_reward_and_not_their_mean():
    total, z = ep.Chain(2, tosses).total(reward=lambda s: 1), ep.symbol("z")
    rows = [(2, F(9, 16)), (6, F(3, 8)), (10, F(1, 16))]
    assert [line[:2] for line in total.table(10)] == rows
    assert (total.mean, total.variance, total.median) == (4, 6, 2)
    assert total.moment(3) == sum(chance * x**3 for x, chance in rows)
    assert total.pgf() == z**2 * ((3 + z**4) / 4) ** 2
    assert total.given(lambda x: x > 2).map(lambda x: x // 2).mean == F(23, 7)
    assert 6 in total.enclosed(9).variance


def test_symbols_and_transitions_that_cannot_happen():
    p, r = ep.symbol("p"), ep.symbol("r")
    steps = {0: [(0, 5, "no number"), (p, 0, r), (1 - p, 1)], 2: [(1, 1, "q")]}
    chain = ep.Chain(0, steps.get)
    assert chain.each([2]).expected() == {2: ep.symbol("q")}
    assert chain.expected()(p="1/3", r=4) == 2
    assert chain.total().variance(p="1/2", r=3) == 18
    assert ep.Chain(0, {0: [(0, 1, 9), (1, 1, 4), (3, 2)]}.get, normalise=True).expected() == 1


def test_best_play():
    game = ep.Decision(2, bets)
    assert (game.maximize().value, game.minimize().value) == (2, 1)
    assert game.maximize(within=1).value == 1 and game.maximize(within=0).value == 0
    assert game.maximize(discount="1/2").value == F(3, 2)
    assert game.maximize(reward=lambda s, move: move == "safe").value == 3
    assert game.maximize({0}).moves(2) == ("safe", "bold")
    assert ep.Decision(2, bets, opponent={1}).maximize().value == F(3, 2)
    assert game.maximize().chain().total().variance == 6
    assert game.maximize({0}, within=1).chain().expected() == F(1, 2)
    assert pickle.loads(pickle.dumps(game.maximize(within=1).chain())).total().variance == 3
    assert listed({0: {"wait": [(1, 0)], "go": [(1, 1, 5)]}}).minimize().value == 5


def test_a_strategy_with_a_symbol_keeps_them():
    p = ep.symbol("p")
    best = listed({0: {"safe": [(1, 1, 1)], "bold": [(1 - p, 1, 0), (p, 1, 4 * p)]}}).maximize()
    assert [piece.policy(0) for piece in best.pieces] == ["safe", "bold"]
    assert [best.chain().expected()(x) for x in ("1/4", "3/4")] == [1, F(9, 4)]
    assert best.at("3/4").chain().total().pmf(3) == F(3, 4)
    assert best.at(1).chain().expected() == 4


@pytest.mark.parametrize("worst", [-math.inf, "-inf", -sympy.oo, np.float32("-inf")])
def test_an_infinite_reward_rules_out_a_move(worst):
    game = listed({0: {"bad": [(1, 2, worst)], "good": [(1, 1, 3)]}, 2: {"x": [(1, 1, worst)]}})
    best = game.maximize()
    assert (best.value, best.moves(0), best.chain().expected()) == (3, ("good",), 3)
    assert game.maximize({2}).value == 1
    with pytest.raises(ep.InputError, match="state 0: the reward of move 'bad' must be a finite"):
        game.minimize()
    with pytest.raises(ep.InputError, match="state 0: the reward must be a finite"):
        ep.Chain(0, {0: [(1, 1, worst)]}.get).total().pmf(0)


def test_moves_that_a_function_rules_out():
    table = {0: {"jump": [(1, 2)], "walk": [(1, 1)]}, 1: {"walk": [(1, 2)]}, 2: {"fly": [(1, 3)]}}

    def cost(state, move):
        return 1 if move == "walk" else math.inf

    assert listed(table).minimize(reward=cost, within=2).value == 2
    assert listed(table, opponent={0, 1, 2}).maximize(reward=cost, within=2).value == 2
    with pytest.raises(ep.InputError, match="state 2: an infinite reward rules out every move"):
        listed(table).minimize(reward=cost)
    arrays = ep.Decision(3, lambda x: {k: [(x > 0, x - k)] for k in (1, 2)}, vectorised=True)
    assert arrays.minimize(reward=lambda x, k: np.where(k > x, np.inf, k * k)).value == 3


def test_errors():
    with pytest.raises(ep.InputError, match="state 0: a reward must be"):
        ep.Chain(0, {0: [(1, 1, None)]}.get).expected()
    with pytest.raises(ep.InputError, match="a reward may be a third item"):
        ep.Chain(0, {0: [(1, 1, 2, 3)]}.get).expected()
    with pytest.raises(ep.InputError, match="no reward of its own; use reward="):
        ep.Chain(1, lambda x: [(x > 0, x - 1, 2)], vectorised=True).expected()
    with pytest.raises(ep.InputError, match="either goal"):
        listed({0: {"go": [(1, 1)]}}).maximize(within=3)


def test_a_drawn_start_and_a_loop_that_never_settles():
    total = ep.Chain({2: "1/2", 1: "1/2"}, tosses).total()
    assert (total.mean, total.variance, total.pmf(8)) == (F(3, 2), F(19, 4), F(1, 32))
    assert total.map(bool).pmf(False) == F(21, 32)
    with pytest.raises(ep.UndefinedError, match="the loop through 0 has"):
        ep.Chain(0, {0: [("1/2", 0, 1), ("1/2", 0, -1)]}.get).total().moment(1)
