import contextlib
import csv
import itertools
import json
import math
import random
from fractions import Fraction as F

import pytest
import sympy
import workloads

import exactprob as ep

p = ep.symbol("p")


def listed(start, table):
    return ep.Decision(start, lambda state: table.get(state, {}))


def by_move(rewards):
    return lambda _, move: rewards.get(move, 0)


def test_published_small_cases():
    repeat = {
        "A": [("3/10", "won"), ("1/10", "lost"), ("3/5", 0)],
        "B": [(0.5, "won"), (0.5, "lost")],
    }
    best = listed(0, {0: repeat}).maximize(goal={"won"})
    assert (best.value, best.policy(0), best.policy("won")) == (F(3, 4), "A", None)
    trap = {
        0: {"A": [("1/4", "end"), ("3/4", 0)], "B": [(1, "trap")]},
        "trap": {"on": [(1, "trap")]},
    }
    best = listed(0, trap).minimize(reward=by_move({"A": 1, "B": "1/2"}))
    assert (best.value, best.moves(0), best.value_at("trap")) == (4, ("A",), math.inf)


@pytest.mark.parametrize("least", [0, 1])
def test_the_gambler(least):
    game, won = workloads.gambler(100, F(2, 5), 25, least)
    best = game.maximize(goal=won)
    assert best.value == best.chain().probability(won) == F(4, 25)
    assert (best.moves(51)[1 - least :], best.moves(64)[1 - least :]) == ((1, 49), (11, 14, 36))
    assert all(best.policy(x) for x in range(1, 100))


def test_the_favoured_gambler():
    game, won = workloads.gambler(100, F(11, 20))
    best = game.maximize(goal=won)
    assert {best.moves(x) for x in range(1, 100)} == {(1,)}


def test_with_a_deadline_the_policy_depends_on_the_rounds_left():
    game = listed(0, {0: {"wait": [(1, 0)], "bet": [("2/5", "won"), ("3/5", "lost")]}})
    best = game.maximize(goal={"won"}, within=3)
    assert best.value == best.chain().probability({"won"}) == F(2, 5)
    assert (best.moves(0), best.moves(0, rounds_left=1), best.moves(0, 0)) == (
        ("wait", "bet"),
        ("bet",),
        (),
    )
    assert best.value_at("won", 3) == 1
    assert best.chain().outcomes() == {"won": F(2, 5), "lost": F(3, 5)}
    assert game.minimize(goal={"won"}).value == 0


def test_a_deadline_ends_an_infinite_game_and_pays_there():
    game = ep.Decision(1, lambda x: {"keep": [(1, x)], "bet": [(0.6, 2 * x), (0.4, 0)]})
    assert game.maximize(payoff=lambda x: x, within=10).value == F(6, 5) ** 10


def test_loops_that_earn():
    game = listed(0, {0: {"out": [(1, "end")], "up": [(1, 1)]}, 1: {"down": [(1, 0)]}})
    gains = game.maximize(reward=by_move({"up": 2, "down": -1}))
    assert (gains.value, gains.policy(0)) == (math.inf, "up")
    assert game.maximize(reward=by_move({"up": 1, "down": -2, "out": -5})).value == -5
    assert game.maximize(payoff=lambda _: -5).value == 0
    assert game.minimize(reward=by_move({"up": 1, "down": -2})).value == -math.inf
    assert game.minimize(reward=by_move({"out": 5})).value == 5
    assert game.maximize(reward=by_move({"up": 1, "down": -1, "out": 7})).value == 7
    with pytest.raises(ep.UndefinedError, match="loop through 0, 1"):
        game.maximize(reward=by_move({"up": 1, "down": -1}))
    split = {0: {"go": [(0.5, 1), (0.5, 2)]}, 1: {"up": [(1, 1)]}, 2: {"down": [(1, 2)]}}
    with pytest.raises(ep.UndefinedError, match=r"loop through 1 .* loop through 2"):
        listed(0, split).maximize(reward=by_move({"up": 1, "down": -1}))


def random_table(rng, splits):
    def pairs():
        return [(chance, rng.randrange(6)) for chance in rng.choice(splits)]

    return {s: {(s, m): pairs() for m in range(rng.randint(1, 3))} for s in range(4)}


def total(table, policy, start, payoff, rewards, must_end):
    chain = ep.Chain(start, lambda s: table[s][policy[s]] if s in table else [])
    value = chain.expected(payoff, lambda s: rewards[policy[s]])
    return math.inf if must_end and chain.endless and value != -math.inf else value


@pytest.mark.parametrize("seed", range(250))
def test_random_games_agree_with_trying_every_policy(seed):
    rng = random.Random(seed)
    table = random_table(rng, [[1], [1], [F(1, 3), F(2, 3)]])
    amounts = rng.choice([[0], [0, 0, 1], [0, 0, -1], [0, -3, -1, 1, 2]])
    rewards = {move: rng.choice(amounts) for moves in table.values() for move in moves}
    payoff = {4: rng.randint(-3, 3), 5: rng.randint(-3, 3)}.get
    for pick, name in ((max, "maximize"), (min, "minimize")):
        policies = list(itertools.product(*table.values()))
        values, undefined = [], False
        for policy in policies:
            try:
                values.append(total(table, policy, 0, payoff, rewards, pick is min))
            except ep.UndefinedError:
                undefined = True
        try:
            best = getattr(listed(0, table), name)(payoff=payoff, reward=by_move(rewards))
        except ep.UndefinedError:
            assert len(amounts) == 5 or (pick is min and -1 in amounts)
            continue
        if undefined and pick is min and not values:
            assert best.value == math.inf
            continue
        assert best.value == pick(values)
        policy = {row.state: row.policy for row in best.table()}
        with contextlib.suppress(*[ep.UndefinedError] * (best.value == math.inf and pick is min)):
            assert total(table, policy, 0, payoff, rewards, pick is min) == best.value
        for row in best.table():
            worth = {
                move: rewards[move] + sum(c * best.value_at(s) for c, s in pairs)
                for move, pairs in table[row.state].items()
            }
            assert row.moves == tuple(move for move in worth if worth[move] == row.value)


@pytest.mark.parametrize("seed", range(60))
def test_random_formulas_agree_with_numbers(seed):
    rng = random.Random(seed)
    table = random_table(rng, [[p, 1 - p], [p * p, 1 - p * p], [F(1, 2), F(1, 2)], [1]])
    rewards = {move: rng.randint(1, 4) for moves in table.values() for move in moves}
    name, objective = rng.choice(
        [
            ("maximize", {"goal": {4}}),
            ("minimize", {"goal": {4}}),
            ("maximize", {"goal": {4}, "within": 3}),
            ("minimize", {"reward": by_move(rewards)}),
            ("maximize", {"reward": by_move(rewards)}),
        ]
    )
    best = getattr(listed(0, table), name)(**objective)
    value = best.value + 0 * p
    if "goal" in objective:
        assert best.chain().probability({4}) == value
    for x in (F(k, 12) for k in range(13)):
        numeric = {
            s: {m: [((c + 0 * p)(x), t) for c, t in pairs] for m, pairs in moves.items()}
            for s, moves in table.items()
        }
        assert value(x) == getattr(listed(0, numeric), name)(**objective).value


def test_pieces_have_exact_ends_and_their_own_policy():
    def bet(chance):
        return [(chance, "won"), (1 - chance, "lost")]

    call = listed(0, {0: {"heads": bet(p), "tails": bet(1 - p)}}).maximize(goal={"won"})
    assert str(call.value) == "1 - p  if 0 <= p <= 1/2\np  if 1/2 < p <= 1"
    assert call.at(p="1/2").moves(0) == ("heads", "tails")
    with pytest.raises(ep.InputError, match="depends on p"):
        call.policy(0)
    best = listed(0, {0: {"square": bet(p * p), "half": bet(F(1, 2))}}).maximize(goal={"won"})
    root = sympy.sqrt(2) / 2
    assert [(x.low, x.high, x.policy(0), x.value) for x in best.pieces] == [
        (0, root, "half", F(1, 2)),
        (root, 1, "square", p * p),
    ]
    assert best.pieces[1].chain().probability({"won"}) == p * p
    assert sympy.sympify(best.value).has(root)
    with pytest.raises(ep.InputError, match="one symbol"):
        listed(0, {0: {"a": bet(p), "b": bet(ep.symbol("r"))}}).maximize(goal={"won"})


def test_an_end_where_the_best_move_changes():
    table = {0: {"retry": [(p, 1), (1 - p, 0)], "toss": [(0.5, 1), (0.5, 2)]}}
    best = listed(0, table).maximize({1})
    assert best.value(0) == best.chain().probability({1})(0) == F(1, 2)
    assert (best.pieces[0].policy(0), best.at(0).policy(0)) == ("retry", "toss")
    with pytest.raises(ep.InputError, match="depends on p"):
        best.policy(0)


def test_a_root_at_an_irrational_end_is_never_missed():
    x = 2 * p * p
    once = listed(0, {0: {"bet": [(x, 1), (1 - x, 2)]}}).maximize({1})
    assert once.value.solve(1) == [sympy.sqrt(2) / 2]
    with pytest.raises(ep.UndefinedError, match="may or may not"):
        ep.Chain(0, {0: [(x, 1), (1 - x, 0)]}.get).mean_duration().solve(1)


def test_a_piece_too_narrow_for_sampling_is_found():
    peak = F(1, 2) + F(1, 10**40) - (p - F(1, 3)) ** 2 / 4
    table = {0: {"flat": [(0.5, 1), (0.5, 2)], "peak": [(peak, 1), (1 - peak, 2)]}}
    pieces = listed(0, table).maximize(goal={1}).pieces
    assert [piece.policy(0) for piece in pieces] == ["flat", "peak", "flat"]


def test_a_symbol_may_decide_whether_a_loop_gains():
    game = listed(0, {0: {"bet": [(1, 0)], "leave": [(1, 1)]}})
    value = game.maximize(reward=by_move({"bet": 2 * p - 1, "leave": 3})).value
    assert [value(x) for x in ("0.4", "0.5", "0.6")] == [3, 3, math.inf]


@pytest.mark.parametrize("rounds", range(1, 6))
def test_millionaire_on_its_grid(rounds):
    goal = 2**rounds
    for money in {1, goal // 3 + 1, goal * 3 // 5, goal - 1}:
        game, won = workloads.gambler(goal, p, money, least=0)
        best = game.maximize(goal=won, within=rounds)
        assert best.value == ep.millionaire(rounds, p, money, goal).wins


def test_a_policy_prints_and_exports(tmp_path):
    best = listed(
        "=x", {"=x": {"a": [(0.25, 1), (0.75, 2)], "b": [(0.25, 1), (0.75, 3)]}}
    ).maximize({1})
    assert str(best).split("\n")[1].split() == ["=x", "a", "a,", "b", "1/4", "(0.25)"]
    assert list(csv.reader(best.to_csv().splitlines()))[1] == ["'=x", "a", "a; b", "'1/4", "0.25"]
    best.to_json(tmp_path / "policy.json")
    assert json.loads((tmp_path / "policy.json").read_text())["policy"][0]["moves"] == ["a", "b"]
    with pytest.raises(ep.InputError, match="already exists"):
        best.to_csv(tmp_path / "policy.json")


def test_errors_name_the_state_and_the_move():
    with pytest.raises(ep.InputError, match=r"state 0: move 'a': the chances sum to 1/2"):
        listed(0, {0: {"a": [(0.5, 1)]}}).maximize({1})
    with pytest.raises(ep.InputError, match="either goal"):
        listed(0, {}).maximize()
    with pytest.raises(ep.InputError, match="not reached"):
        listed(0, {}).maximize({0}).value_at(1)
