"""Residues and enclosures, each against the exact answer."""

import math
import pickle
import random
from fractions import Fraction as F

import oracles
import pytest
import workloads
from random_games import SHAPES, chain_rows, decision_table

import exactprob as ep
from exactprob.costs import engine as costs
from exactprob.solvers import modes

M, HALF = 998244353, F(1, 2)
MODULI = [2, 3, 5, 7, 11, 25, 143, M, 2**61 - 1, 2**63 - 1, 2**63]


def chain_questions(rng, rows):
    goal, steps = set(rng.sample(sorted(rows), 2)), rng.choice([0, 3, 60])
    amounts = {state: F(rng.randint(-3, 3), rng.choice([1, 2])) for state in rows}
    return [
        lambda chain: chain.probability(goal),
        lambda chain: chain.probability(goal, steps),
        lambda chain: chain.until(goal).mean_duration(),
        lambda chain: chain.mean_duration(given=lambda _: True),
        lambda chain: chain.duration_variance(),
        lambda chain: chain.endless,
        lambda chain: chain.expected(amounts.get, amounts.get),
        lambda chain: chain.expected(amounts.get, amounts.get, within=steps),
        lambda chain: chain.outcomes(),
        lambda chain: chain.long_run(),
        lambda chain: chain.after(steps),
        lambda chain: chain.each().probability(goal, 4),
    ]


def play_questions(rng, table):
    goal = set(rng.sample(sorted(table), 2))
    payoffs = {state: rng.randint(-3, 3) for state in table}
    costs = {(s, m): rng.choice([0, 1, F(1, 3)]) for s in table for m in table[s]}
    mixed = {key: rng.choice([0, -2, -2, 1]) for key in costs}
    return [
        lambda game: game.maximize(goal),
        lambda game: game.minimize(goal),
        lambda game: game.maximize(goal, within=9),
        lambda game: game.maximize(payoff=payoffs.get),
        lambda game: game.minimize(payoff=payoffs.get),
        lambda game: game.minimize(reward=lambda *key: costs[key]),
        lambda game: game.maximize(payoff=payoffs.get, reward=lambda *key: -costs[key]),
        lambda game: game.maximize(payoff=payoffs.get, reward=lambda *key: mixed[key]),
    ]


def attempt(function, *arguments):
    try:
        answer = function(*arguments)
    except ep.UndefinedError:
        return None
    return answer if isinstance(answer, dict) else {0: answer}


def residues(answers, modulus):
    return {
        key: x if isinstance(x, float) else ep.residue(x, modulus) for key, x in answers.items()
    }


def assert_encloses(enclosure, exact, digits, is_mixed=False):
    if isinstance(exact, float):
        assert enclosure == exact
    else:
        assert enclosure.low <= exact <= enclosure.high
        assert (enclosure.high - enclosure.low) * 10**digits <= (10**4 if is_mixed else abs(exact))


@pytest.mark.parametrize("seed", range(22))
def test_chains(engine, seed):
    rng, modulus = random.Random(seed), MODULI[seed % len(MODULI)]
    rows = chain_rows(rng, SHAPES[seed % len(SHAPES)], rng.choice([6, 24, 45]))
    chain, digits = ep.Chain(0, rows.get), rng.choice([3, 12, 20, 50])
    for number, question in enumerate(chain_questions(rng, rows)):
        exact, enclosed = attempt(question, chain), attempt(question, chain.enclosed(digits))
        expected = exact and attempt(residues, exact, modulus)
        assert attempt(question, chain.modulo(modulus)) == expected
        assert (exact is None, list(exact or ())) == (enclosed is None, list(enclosed or ()))
        for key in exact or ():
            assert_encloses(enclosed[key], exact[key], digits, number in (6, 7))


@pytest.mark.parametrize("seed", range(30))
def test_best_play(engine, seed):
    rng, modulus = random.Random(seed), MODULI[seed % len(MODULI)]
    table = decision_table(rng, SHAPES[seed % 5], rng.choice([5, 12, 40]))
    game, digits = ep.Decision(0, table.get), rng.choice([3, 9, 20, 40])
    for number, question in enumerate(play_questions(rng, table)):
        if (exact := attempt(question, game)) is None:
            assert attempt(question, game.enclosed(digits)) is None
            continue
        best, enclosed = exact[0], question(game.enclosed(digits))
        found = attempt(lambda ask=question: ask(game.modulo(modulus)).value)
        assert found == attempt(residues, {0: best.value}, modulus)
        assert_encloses(enclosed.value, best.value, digits, number in (3, 4, 6, 7))
        for ours, theirs in zip(enclosed.table(), best.table(), strict=True):
            assert_encloses(ours.value, theirs.value, digits, number in (3, 4, 6, 7))
            assert set(theirs.moves) <= set(ours.moves) >= {ours.policy}


@pytest.mark.parametrize("seed", range(20))
def test_the_policy_attains_a_value_inside_the_enclosure(engine, seed, monkeypatch):
    monkeypatch.setattr("exactprob.solvers.mdp.optimal.optimise", None)  # No exact fallback.
    table = decision_table(random.Random(seed), SHAPES[seed % 5], 40)
    table = {s: moves | {"wait": [(1, s)]} if moves else moves for s, moves in table.items()}
    best = ep.Decision(0, table.get).enclosed([9, 20][seed % 2]).maximize({40})
    rows = best.table()
    policy = dict.fromkeys(table, "wait") | {row.state: row.policy for row in rows}
    values = oracles.policy_values(table, policy, {40: 1}, {})
    assert all(values[row.state] in row.value for row in rows)


def haddad_monmege(n, p=F(7, 10)):
    def step(x):
        if x == n:
            return [(p, n - 1), (1 - p, n + 1)]
        return [(HALF, x + (1 if x > n else -1)), (HALF, n)] if 0 < x < 2 * n else []

    return ep.Chain(n, step)


@pytest.mark.parametrize("n", [20, 100, 300])
def test_a_chain_on_which_value_iteration_stops_far_from_the_answer(engine, n, monkeypatch):
    monkeypatch.setattr(modes.Enclosed, "_exactly", None)
    chain = haddad_monmege(n).enclosed()
    assert_encloses(chain.probability({0}), F(7, 10), 12)
    assert_encloses(chain.mean_duration(), 3 * 2 ** (n - 1) - 2, 12)


def test_chances_below_doubles_and_a_thousand_digits(engine, monkeypatch):
    monkeypatch.setattr(modes.Enclosed, "_exactly", None)
    tiny = F(1, 10**400)
    chain = ep.Chain(0, {0: [(tiny, 1), (HALF, 0), (HALF - tiny, 2)]}.get).enclosed()
    assert_encloses(chain.probability({1}), 2 * tiny, 12)
    assert_encloses(chain.probability({1}, within=2), 3 * tiny / 2, 12)
    assert str(chain.probability({1})) == "2.00000000000e-400"
    assert chain.probability({7}) == 0
    walk = workloads.walk(1, 3000, F(1, 4))
    assert_encloses(walk.enclosed().probability({3000}), walk.probability({3000}), 12)
    short = workloads.walk(1, 30, F(2, 5))
    assert_encloses(short.enclosed(1000).mean_duration(), short.mean_duration(), 1000)


def test_horizons_of_any_length(engine):
    steps, swap = 10**18, ep.Chain(0, lambda x: [("1/3", x), ("2/3", 1 - x)])
    assert swap.modulo(M).after(steps)[0] == (1 + pow(-3, -steps, M)) * pow(2, -1, M) % M
    assert HALF in swap.enclosed(30).after(steps)[1]
    done = workloads.two_heads().enclosed().probability({2}, steps)
    assert (done.low < 1 <= done.high, ep.decimal(done, 9)) == (True, "1.000000000")
    assert ep.Chain(0, lambda x: [(1, 1 - x)]).modulo(6).after(steps + 1) == {1: 1}


def test_a_long_horizon_by_its_recurrence(engine, monkeypatch):
    monkeypatch.setattr(costs, "recurrence_seconds", lambda *size: 0)
    cycle = ep.Chain(0, lambda x: [(HALF, (x + 1) % 40), (HALF, (x + 2) % 40)])
    assert cycle.modulo(M).after(9_000) == {
        x: ep.residue(F(ways, 2**9_000), M) for x, ways in enumerate(ways_round(40, 9_000))
    }


def ways_round(squares, steps):
    counts, ways = [0] * squares, 1
    for doubles in range(steps + 1):
        counts[(steps + doubles) % squares] += ways
        ways = ways * (steps - doubles) // (doubles + 1)
    return counts


def test_what_is_zero_modulo_m_changes_nothing():
    assert ep.Chain(0, {0: [("7/8", 1), ("1/8", 2)]}.get).modulo(7).outcomes() == {1: 0, 2: 1}
    stuck = ep.Chain(0, {0: [("1/8", 0), ("7/16", 1), ("7/16", 2)]}.get).modulo(7)
    assert stuck.probability({1}) == 4
    with pytest.raises(ep.UndefinedError, match="share a factor"):
        stuck.mean_duration()
    with pytest.raises(ep.LimitError, match=r"shares a factor with the modulus 2.*exact answer"):
        workloads.two_heads().modulo(2).after(10**18)


@pytest.mark.parametrize("text", ["1e9+7", "10^9+7", "10**9 + 7", 1e9 + 7, "1,000,000,007"])
def test_moduli_as_problems_write_them(text):
    assert workloads.two_heads().modulo(text).probability({2}, 2) == 250000002
    assert (ep.residue(-1, "2^61-1"), ep.residue(-1, "119*2^23+1")) == (2**61 - 2, M - 1)


def test_bad_views():
    chain = workloads.two_heads(ep.symbol())
    for view in (
        lambda: chain.modulo(1),
        lambda: chain.modulo(2**63 + 1),
        lambda: chain.enclosed(0),
    ):
        with pytest.raises(ep.InputError):
            view()
    with pytest.raises(ep.InputError, match="give p a value"):
        chain.modulo(M).mean_duration()


def test_an_enclosure_shows_only_proved_digits():
    third = ep.Enclosure("0.33331", "0.33334")
    assert (str(third), f"{third:.3f}", ep.decimal(third, 4)) == ("0.3333", "0.333", "0.3333")
    assert (float(third), F(1, 3) in third, (1 - 2 * third).low) == (0.333325, True, F("0.33332"))
    assert str(ep.Enclosure("-1e-20", "2.5e-20")) == "0 ± 3e-20"
    assert pickle.loads(pickle.dumps(third)) == third
    for wide in (lambda: ep.decimal(third, 5), lambda: f"{third:.9f}", lambda: ep.decimal(third)):
        with pytest.raises(ep.UndefinedError, match="ask for more digits"):
            wide()
    assert ep.Chain(0, lambda x: [(1, x)]).enclosed().mean_duration() == math.inf


def test_a_refusal_names_what_would_fit():
    with pytest.raises(ep.LimitError, match=r"modulo\(m\).*enclosed\(digits\)"):
        workloads.dense_chain(20).after(10**18)
    ep.set_limits(digits=50)
    with pytest.raises(ep.LimitError, match=r"modulo\(m\).*enclosed\(digits\)"):
        workloads.ring(500).mean_duration()
    assert float(workloads.ring(500).enclosed().mean_duration()) == pytest.approx(416.952380952)


def test_contest_problems_at_small_sizes():
    chain, last = workloads.queue(5)
    found = list(chain.modulo(M).probability(last).values())
    assert found == [235530465, 792768557, 258531487, 238597268, 471060930]
    assert workloads.hits(280).modulo(M).mean_duration() == ep.residue(
        workloads.hits(280).mean_duration(), M
    )
    chain, goals = workloads.rock_scissors_paper(2, 1, 2)
    assert [chain.probability(goal) for goal in goals] == [F(3, 20), F(3, 10), F(11, 20)]
