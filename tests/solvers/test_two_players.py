"""Two players and discounts, against trying every pair of policies."""

import itertools
import math
import random
from fractions import Fraction as F

import oracles
import pytest
import workloads
from random_games import decision_table

import exactprob as ep

p, M = ep.symbol("p"), 998244353


def totals(table, policy, payoffs, rewards, is_costly):
    """From each state; None where the total has no meaning."""
    rows = {s: table[s][policy[s]] if table[s] else [] for s in table}
    successors = {s: [t for _, t in rows[s]] for s in rows}
    into = {s: oracles.reaching(successors, [s]) for s in rows}
    closed = {s for s in rows if rows[s] and all(t in into[s] for t in rows if s in into[t])}
    amounts = {s: rewards[s, policy[s]] if rows[s] else payoffs[s] for s in rows}
    limits = {}
    for s in closed:
        members = {t for t in closed if s in into[t]}
        away = {t: [(c, u) for c, u in rows[t] if u != s] for t in members}
        gain = oracles.sparse_totals(away, amounts)[s]
        is_idle = not any(amounts[t] for t in members)
        limits[s] = gain * math.inf if gain else math.inf if is_costly else 0 if is_idle else None
    finite = oracles.sparse_totals(rows, {s: x for s, x in amounts.items() if s not in closed})
    met = {s: {limits[t] for t in closed if s in into[t]} - {0} for s in rows}
    return {
        s: finite[s] if not m else next(iter(m)) if len(m) == 1 else None for s, m in met.items()
    }


def policies(table, states):
    return [
        dict(zip(states, x, strict=True)) for x in itertools.product(*(table[s] for s in states))
    ]


def random_game(seed):
    rng = random.Random(seed)
    laws = [[1], [1], [F(1, 3), F(2, 3)]]
    table = {
        s: {m: [(c, rng.randrange(6)) for c in rng.choice(laws)] for m in range(rng.randint(1, 3))}
        for s in range(4)
    } | {4: {}, 5: {}}
    amounts = [[0], [0], [0, 0, 1], [0, 0, -1], [0, -3, -1, 1, 2]][seed % 5]
    rewards = {(s, m): rng.choice(amounts) for s in table for m in table[s]}
    theirs = set(rng.sample(range(4), 2))
    return table, theirs, {s: rng.randint(-3, 3) for s in table}, rewards


@pytest.mark.parametrize("seed", range(110))
def test_random_games_agree_with_every_pair_of_policies(engine, seed):
    table, theirs, payoffs, rewards = random_game(seed + 1000 * (engine == "plain"))
    game = ep.Decision(0, table.get, opponent=theirs.__contains__)
    given = {"reward": lambda *key: rewards[key]} if seed % 5 else {}
    hers, his = policies(table, sorted({0, 1, 2, 3} - theirs)), policies(table, sorted(theirs))
    for ours, other, play in ((max, min, "maximize"), (min, max, "minimize")):
        is_costly = ours is min and bool(given)

        def value(first, second, is_costly=is_costly):
            return totals(table, first | second, payoffs, rewards, is_costly)[0]

        grid = [[value(first, second) for second in his] for first in hers]
        is_defined = not any(None in row for row in grid)
        try:
            best = getattr(game, play)(payoff=payoffs.get, **given)
        except ep.UndefinedError as error:
            assert not is_defined
            assert "loop through" in str(error)
            continue
        assert not is_defined or best.value == ours(map(other, grid))
        chosen = dict.fromkeys(range(4), 0) | {row.state: row.policy for row in best.table()}
        her, him = ({s: chosen[s] for s in side[0]} for side in (hers, his))
        assert other({value(her, second) for second in his} - {None}) == best.value
        assert ours({value(first, him) for first in hers} - {None}) == best.value
        for row in best.table() if is_defined else ():
            worths = {
                m: rewards[row.state, m] + sum(c * best.value_at(t) for c, t in pairs)
                for m, pairs in table[row.state].items()
            }
            assert row.moves == tuple(m for m in worths if worths[m] == row.value)
        enclosed = getattr(game.enclosed(), play)(payoff=payoffs.get, **given).value
        assert enclosed == best.value if math.isinf(best.value) else best.value in enclosed


@pytest.mark.parametrize("seed", range(25))
def test_deadlines_and_discounts(engine, seed):
    table, theirs, payoffs, rewards = random_game(5 * seed + 4)
    game, factor = ep.Decision(0, table.get, opponent=theirs), F(seed % 4, 4)
    given = {"payoff": payoffs.get, "reward": lambda *key: rewards[key], "discount": factor}

    def improved(values):
        return {
            s: (min if s in theirs else max)(
                rewards[s, m] + factor * sum(c * values[t] for c, t in pairs)
                for m, pairs in moves.items()
            )
            if moves
            else payoffs[s]
            for s, moves in table.items()
        }

    assert game.maximize(**given, within=3).value == improved(improved(improved(payoffs)))[0]
    values = {s: ep.Decision(s, table.get, opponent=theirs).maximize(**given).value for s in table}
    assert improved(values) == values
    assert game.modulo(M).maximize(**given).value == ep.residue(values[0], M)
    assert game.maximize(**given | {"discount": p}).value(factor) == values[0]


@pytest.mark.parametrize("seed", range(30))
def test_formulas_agree_with_numbers(seed):
    table, theirs, payoffs, rewards = random_game(seed)
    given = {"payoff": payoffs.get, "reward": lambda *key: abs(rewards[key])}

    def game(x):
        chance = {1: 1, F(1, 3): x, F(2, 3): 1 - x}
        moves = {
            s: {m: [(chance[c], t) for c, t in ps] for m, ps in ms.items()}
            for s, ms in table.items()
        }
        return ep.Decision(0, moves.get, opponent=theirs)

    value = game(p).maximize(**given).value
    for x in (F(k, 6) for k in range(7)):
        assert (value(x) if callable(value) else value) == game(x).maximize(**given).value


@pytest.mark.parametrize("seed", range(12))
def test_large_games_are_enclosed_without_big_numbers(engine, seed, monkeypatch):
    rng = random.Random(seed)
    table = decision_table(rng, ["band", "clusters", "scattered"][seed % 3], 60)
    table = {s: ms | {"wait": [(1, s)]} if ms and s % 7 == 3 else ms for s, ms in table.items()}
    game, payoffs = ep.Decision(0, table.get, opponent=lambda s: s % 3 == 1), {60: 2, 61: 1}
    exact = game.maximize(payoff=payoffs.get)
    monkeypatch.setattr("exactprob.solvers.mdp.optimal.optimise", None)
    rows = game.enclosed([9, 20][seed % 2]).maximize(payoff=payoffs.get).table()
    assert all(exact.value_at(row.state) in row.value for row in rows)


def test_pig():
    for vectorised in (True, False):
        game, won = workloads.pig(20, vectorised)
        assert game.maximize(won).value == F(15116544, 24557443)
    assert F(15116544, 24557443) in game.enclosed().maximize(won).value


def test_a_discounted_chain():
    walk = workloads.walk(1, 4, F(1, 2))
    assert walk.expected(payoff=lambda x: x == 4, discount="1/2") == F(1, 56)
    assert walk.expected(payoff=lambda x: x == 4, discount="d")(d="1/2") == F(1, 56)
    assert walk.expected(abs, abs, within=2, discount="0.9") == 1 + F(9, 10) + F(81, 100)
    forever = ep.Chain(0, lambda _: [(1, 0)]).expected(reward=lambda _: 1, discount="d")
    assert (forever(0), forever("0.9"), forever(1)) == (1, 10, math.inf)
    with pytest.raises(ep.InputError, match="discount must be"):
        walk.expected(abs, discount=2)
