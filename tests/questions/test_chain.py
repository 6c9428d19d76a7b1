import itertools
import math
import random
from fractions import Fraction as F

import numpy as np
import oracles
import pytest
import sympy
import workloads

import exactprob as ep

p, HALF = ep.symbol("p"), F(1, 2)


def listed(start, table):
    return ep.Chain(start, table.get)


def test_the_fair_walk():
    chain = workloads.walk(1, 4, HALF)
    assert chain.probability({4}) == F(1, 4)
    assert (chain.mean_duration(), chain.duration_variance()) == (3, 8)
    assert chain.mean_duration(given=lambda x: x == 4) == 5
    assert chain.long_run() == chain.outcomes() == {0: F(3, 4), 4: F(1, 4)}
    assert chain.after(2) == {0: HALF, 1: F(1, 4), 3: F(1, 4)}
    assert chain.probability({1}) == 1
    assert chain.probability({9}) == 0
    with pytest.raises(ep.UndefinedError):
        chain.mean_duration(given={9})
    wide = workloads.walk(30, 60, HALF)
    assert (wide.mean_duration(), wide.duration_variance()) == (900, 2 * 900 * 899 // 3)


def test_endless_games_are_answers():
    chain = listed(0, {0: [("1/3", "won"), ("2/3", 1)], 1: [(1, 2)], 2: [(1, 1)]})
    assert (chain.probability({"won"}), chain.endless) == (F(1, 3), F(2, 3))
    assert chain.mean_duration() == chain.duration_variance() == math.inf
    assert chain.mean_duration(given={"won"}) == 1
    assert chain.long_run() == {"won": F(1, 3), 1: F(1, 3), 2: F(1, 3)}
    assert chain.expected(payoff=lambda _: 6, reward=lambda s: s == 0) == 3
    assert chain.expected(reward={0: 0, 1: 1, 2: -2}.get) == -math.inf
    with pytest.raises(ep.UndefinedError, match="loop through 1, 2"):
        chain.expected(reward={0: 0, 1: 1, 2: -1}.get)


def test_published_small_cases():
    assert listed(0, {0: [(0.7, 1), (0.2, 2), (0.1, 1), (0, [])]}).outcomes()[1] == F(4, 5)
    assert listed(0, {0: [("1/4", 1), ("3/4", 0)]}).expected(reward=lambda _: -1) == -4
    assert workloads.walk(2, 4, p).probability({4}, within=4) == p**2 + 2 * p**3 - 2 * p**4
    tiny = workloads.walk(1, 3000, F(49, 100)).probability({3000})
    assert ep.decimal(tiny).startswith("3.079964475")
    assert len(str(tiny).split("/")[1]) == 5123


def test_three_gamblers():
    chain, first = workloads.three_gamblers(24)
    assert chain.mean_duration() == F(3 * 6 * 8 * 10, 24)
    outcomes = chain.outcomes()
    assert sum(outcomes.values()) == 1
    assert chain.probability(first) == sum(x for money, x in outcomes.items() if first(money))


def test_parrondo():
    def wins_b(capital):
        return F(1, 10) if capital == 0 else F(3, 4)

    def shares(wins):
        return ep.Chain(
            0, lambda x: [(wins(x), (x + 1) % 3), (1 - wins(x), (x - 1) % 3)]
        ).long_run()

    assert shares(wins_b) == {0: F(5, 13), 1: F(2, 13), 2: F(6, 13)}
    mixed = shares(lambda x: (HALF + wins_b(x)) / 2)
    assert sum(share * (wins_b(x) - HALF) for x, share in mixed.items()) == F(18, 709)


def test_the_bouncing_board():
    chain = ep.Chain(0, lambda x: [("1/5", 10 - abs(10 - x - roll)) for roll in range(1, 6)])
    assert ep.residue(chain.probability({10}, within=6), 998244353) == 184124175


def test_a_deadline_works_on_an_infinite_game():
    chain = ep.Chain(0, lambda x: [(HALF, x + 1), (HALF, x - 1)])
    assert chain.after(100)[0] == F(math.comb(100, 50), 2**100)
    assert chain.probability(lambda x: x > 0, within=100) == 1 - F(math.comb(100, 50), 2**100)
    assert workloads.four_coins(2)[0].after(10**12) == workloads.four_coins(2)[0].outcomes()


def test_toss_until_heads():
    chain = listed("toss", {"toss": [(p, "heads"), (1 - p, "toss")]})
    finishes = chain.probability({"heads"})
    assert (finishes(0), finishes("0.001"), finishes(1), chain.endless(0)) == (0, 1, 1, 1)
    assert (chain.mean_duration(), chain.mean_duration()(0)) == (1 / p, math.inf)
    assert isinstance(chain.probability({"toss"}), ep.Formula)
    with pytest.raises(ep.UndefinedError, match="0 < p <= 1"):
        chain.mean_duration(given={"heads"})(0)


def test_several_symbols():
    duel = listed("a", {"a": [("x", "A"), ("1 - x", "b")], "b": [("y", "B"), ("1 - y", "a")]})
    first = duel.probability({"A"})
    assert first == p("x/(x + y - x*y)")
    assert first(x="1/2", y="1/2") == F(2, 3)
    with pytest.raises(ep.UndefinedError, match="x > 0"):
        first(x=0, y=0)
    assert duel.probability({"A"}, within=3)(x=0, y=0) == 0


def test_a_symbol_may_decide_the_sign_of_an_endless_total():
    coin = [(p, 1), (1 - p, -1)]
    total = listed(1, {1: coin, -1: coin}).expected(reward=lambda x: x)
    assert (total("0.4"), total("0.6"), total(0)) == (-math.inf, math.inf, -math.inf)
    with pytest.raises(ep.UndefinedError):
        total("1/2")
    assert workloads.walk(1, 4, HALF).expected(payoff=lambda x: x * p, reward=lambda _: "c") == p(
        "p + 3c"
    )


@pytest.mark.parametrize("chance", [F(7, 10), p, ep.millionaire(3, p, 600_000).wins])
def test_built_in_games_agree_with_their_chains(chance):
    for a, b, c, d in [(5, 3, 2, 1), (20, 25, 3, 4), (3, 3, 0, 1)]:
        (chain, won), game = workloads.ruin(a, b, c, d, chance), ep.ruin(a, b, c, d, chance)
        assert chain.probability(won) == game.a_wins
        assert chain.endless == game.endless
        assert chain.mean_duration() == game.mean_duration
        assert chain.duration_variance() == game.duration_variance
    chain, won = workloads.four_coins(6, chance)
    assert chain.probability(won) == ep.four_coins(6, chance).a_wins


def test_a_wide_board_in_p():
    chain, left = workloads.board(9, p)
    formula, outcomes = chain.probability(left), chain.outcomes()
    for x in (F(0), F(2, 7), F(1)):
        numeric = workloads.board(9, x)[0]
        assert formula(x) == numeric.probability(left)
        assert {s: f(x) for s, f in outcomes.items() if f(x)} == numeric.outcomes()


def test_a_wide_chain_too_slow_for_doubles():
    def step(square):
        x, y = square
        if x < 30:
            away = [(F(1, 2000), (x + 1, y)), (F(999, 2000), (max(x - 1, 0), y))]
            return away + [(F(1, 8), (x, (y + turn) % 7)) for turn in (1, 2, 3, 5)]
        return None

    line = ep.Chain(0, lambda x: [(c, s[0]) for c, s in step((x, 0)) or ()])
    assert ep.Chain((0, 0), step).mean_duration() == line.mean_duration() > 10**89


def random_matrix(rng, size, split):
    matrix = [[0] * size for _ in range(size)]
    for row in matrix:
        if rng.random() < 0.85:
            for chance in rng.choice([[1], [F(1, 3), F(2, 3)], split]):
                row[rng.randrange(size)] += chance
    return matrix


def chain_of(matrix):
    return ep.Chain(0, lambda i: [(chance, j) for j, chance in enumerate(matrix[i]) if chance])


@pytest.mark.parametrize("seed", range(150))
def test_random_chains_agree_with_a_dense_solve(seed):
    rng = random.Random(seed)
    size = rng.randint(2, 16)
    matrix = random_matrix(rng, size, [F(1, 7), F(2, 7), F(4, 7)])
    chain, finals = chain_of(matrix), [int(not any(row)) for row in matrix]
    stopped = [*matrix[:-1], [0] * size]
    assert chain.probability({size - 1}) == oracles.collected(stopped, [0] * (size - 1) + [1])[0]
    ends = oracles.collected(matrix, finals)
    assert chain.endless == 1 - ends[0] == 1 - sum(chain.outcomes().values())
    if ends[0]:
        assert (
            chain.mean_duration(given=lambda _: True)
            == oracles.collected(matrix, ends)[0] / ends[0] - 1
        )
    if ends[0] == 1:
        live = oracles.reachable(matrix, 0)
        means = oracles.collected(matrix, [i in live and not f for i, f in enumerate(finals)])
        squares = oracles.collected(
            matrix, [max(2 * mean - 1, 0) * (i in live) for i, mean in enumerate(means)]
        )
        assert (chain.mean_duration(), chain.duration_variance()) == (
            means[0],
            squares[0] - means[0] ** 2,
        )
    lazy = (np.array(matrix, float) + np.diag(finals) + np.eye(size)) / 2
    limit = np.linalg.matrix_power(lazy, 2**22)[0]
    assert [float(chain.long_run().get(i, 0)) for i in range(size)] == pytest.approx(
        limit, abs=1e-6
    )


@pytest.mark.parametrize("seed", range(40))
def test_random_formulas_agree_with_numbers(seed):
    matrix = random_matrix(random.Random(seed), 6, [p / 2, (1 - p) * p, (1 - p) ** 2 + p / 2])
    questions = [
        lambda chain: {0: chain.probability({5}), 1: chain.probability({4}, within=3)},
        lambda chain: {0: chain.mean_duration(), 1: chain.duration_variance(), 2: chain.endless},
        ep.Chain.long_run,
        ep.Chain.outcomes,
        lambda chain: chain.after(4),
    ]
    for x, question in itertools.product((0, F(2, 7), 1), questions):
        numeric = chain_of([[(cell + 0 * p)(x) for cell in row] for row in matrix])
        found = {k: (f + 0 * p)(x) for k, f in question(chain_of(matrix)).items()}
        assert {k: v for k, v in found.items() if v} == {
            k: v for k, v in question(numeric).items() if v
        }


@pytest.mark.parametrize(
    ("pairs", "message"),
    [
        (lambda: [("1/3", 1), ("1/3", 2)], "sum to 2/3"),
        (lambda: [("3/2", 1), ("-1/2", 2)], "-1/2 is negative"),
        (lambda: [(p, 1), ("q", 2)], r"sum to p \+ q"),
        (lambda: [(p, 1), (-p, 2), (1, 3)], "negative"),
        (lambda: [(1, [1])], r"\[1\] is not hashable"),
        (lambda: [(1, 2, 3, 4)], r"pair, not \(1, 2, 3, 4\)"),
        (lambda: (1, 2), "pair, not 1"),
        (lambda: {(1, 2): 1}, "pairs, not"),
        (lambda: [(True, 2)], "not True"),
        (lambda: [(1 / 3, 1), (2 / 3, 2)], '"1/3"'),
        (lambda: 1 / 0, "step raised ZeroDivisionError"),
    ],
)
def test_errors_name_the_state(pairs, message):
    chain = ep.Chain("a", lambda s: [(1, "bad")] if s == "a" else pairs() if s == "bad" else [])
    with pytest.raises(ep.InputError, match=f"state 'bad'.*{message}"):
        chain.outcomes()


@pytest.mark.parametrize("kind", [list, np.array, sympy.Matrix, lambda m: np.array(m, np.float32)])
def test_from_matrix(kind):
    rows = kind([[0.1, 0.2, 0.7], [0, 1, 0], [0, 0, 0]])
    assert ep.Chain.from_matrix(rows, 0).outcomes() == {1: F(2, 9), 2: F(7, 9)}
    assert ep.Chain.from_matrix(rows, "a", labels=["a", "b", "c"]).probability({"b"}) == F(2, 9)


@pytest.mark.parametrize(("kind", "name"), [(ep.Chain, "step"), (ep.Decision, "moves")])
def test_the_rules_must_be_a_function(kind, name):
    with pytest.raises(ep.InputError, match=f"{name} must be a function, not None"):
        kind(0, None)


def test_rows_are_normalised_only_on_request():
    rows = [[0.333] * 3, [0, 1, 0], [0, 0, 1]]
    with pytest.raises(ep.InputError, match=r"state 0.*999/1000.*0\.999.*normalise"):
        ep.Chain.from_matrix(rows, 0)
    assert ep.Chain.from_matrix(rows, 0, normalise=True).mean_duration() == F(3, 2)
    with pytest.raises(ep.InputError, match="needs 2 columns"):
        ep.Chain.from_matrix([[1, 0], [1]], 0)
