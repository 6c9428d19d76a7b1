"""Functions of arrays give the value that Python's integers give, or an error."""

import collections
import functools
import random
import types

import numpy as np
import pytest

import exactprob as ep

SIZE = 100
TABLE = np.arange(SIZE + 1)
SMALL = np.arange(SIZE + 1, dtype=np.int8)
settings = types.ModuleType("settings")
settings.table = TABLE


def mean(payoff):
    """Over the states 1 to SIZE."""
    chain = ep.Chain(0, lambda x: [(x == 0, k) for k in range(1, SIZE + 1)], vectorised=True)
    return chain.expected(payoff) * SIZE


def hump(x):
    """It passes 64 bits only in the middle of the range."""
    return x**2 * (100 - x) ** 8 * 16


class Board:
    shared = TABLE

    def __init__(self):
        self.own = {"rows": [TABLE]}

    def worth(self, x):
        return hump(self.own["rows"][0][x]) - hump(self.shared[x]) // 2


def with_local_import(x):
    import numpy

    return hump(numpy.arange(SIZE + 1)[x])


def in_place(x):
    y = x + 0
    small = y * y
    y[:] = x * 10**16
    return y * y + small * 0


@pytest.mark.parametrize(
    ("payoff", "exact"),
    [
        (hump, hump),
        (lambda x: hump(TABLE[x]), hump),
        (lambda x, table=TABLE: hump(table[x]), hump),
        (lambda x: hump(settings.table[x]), hump),
        (lambda x: hump(np.array(range(SIZE + 1))[x]), hump),
        (lambda x: hump(np.asarray(x)), hump),
        (functools.partial(lambda table, x: hump(table[x]), TABLE), hump),
        (Board().worth, lambda x: hump(x) - hump(x) // 2),
        (with_local_import, hump),
        (in_place, lambda x: x * x * 10**32),
        (lambda x: SMALL[x] * SMALL[x], lambda x: x * x),
        (lambda x: x.astype(np.int8) * 100, lambda x: x * 100),
        (lambda x: x.astype(np.uint32) - 200, lambda x: x - 200),
        (lambda x: (x * 2.0**70).astype(int), lambda x: x * 2**70),
        (lambda x: 1 << x, lambda x: 1 << x),
        (lambda x: 3**x % 1000, lambda x: 3**x % 1000),
        (lambda x: TABLE[3**x % 100], lambda x: 3**x % 100),
        (lambda x: np.where(x < 50, x, 2**63), lambda x: x if x < 50 else 2**63),
        (lambda x: np.where(x < 50, 2**x, 0), lambda x: 2**x * (x < 50)),
        (lambda x: np.prod([x] * 11, axis=0), lambda x: x**11),
        (lambda x: np.stack([x << 56] * 3).sum(axis=0), lambda x: 3 * x << 56),
        (lambda x: np.dot(np.array([2**62, 2**62]), np.stack([x, x])), lambda x: x << 63),
        (lambda x: np.polyval([1] + [0] * 12, x), lambda x: x**12),
        (lambda x: abs(x * 0 - 2**62 - 2**62), lambda x: 2**63),
        (lambda x: np.lcm(x, 2**61 - 1), lambda x: x * (2**61 - 1)),
    ],
)
def test_payoffs_are_exact(payoff, exact):
    assert mean(payoff) == sum(map(exact, range(1, SIZE + 1)))


def add_to(x):
    y = x * 2**56
    y += y
    return y


def store(x):
    y = np.zeros(len(x), np.int64)
    y[:] = x**12
    return y


# A library's object, inside which no table is looked for.
HIDDEN = collections.deque([TABLE])


@pytest.mark.parametrize("payoff", [add_to, store, lambda x: HIDDEN[0][x] * 2**62])
def test_what_cannot_be_exact_is_refused(payoff):
    with pytest.raises(ep.InputError, match=r"at state \d+: a number overflows"):
        mean(payoff)


class Tables(Board):
    rows = (TABLE,)


@functools.cache
def cached_table():
    return np.arange(SIZE + 1)


@pytest.mark.parametrize(
    "look_up",
    [
        lambda x: Board.shared[x],
        lambda x: Tables.shared[x],
        lambda x: Tables.rows[0][x] * isinstance(Tables(), Board),
        lambda x: cached_table()[x],
    ],
)
@pytest.mark.parametrize("steep", [hump, lambda x: x**12, lambda x: x << 60])
def test_tables_of_classes_and_caches_are_exact(look_up, steep):
    assert mean(lambda x: steep(look_up(x))) == sum(map(steep, range(1, SIZE + 1)))


@pytest.mark.parametrize(
    "payoff",
    [
        lambda x: HIDDEN[0][x] ** 12,
        lambda x: HIDDEN[0][x] << 60,
        lambda x: np.power(HIDDEN[0][x], 12),
        lambda x: len(x) * 0 + HIDDEN[0][x] * 2**62,
    ],
)
def test_an_overflow_that_could_go_unnoticed_is_refused(payoff):
    with pytest.raises(ep.InputError, match="overflow"):
        mean(payoff)


def test_a_hidden_table_may_be_multiplied():
    assert mean(lambda x: 2 * HIDDEN[0][x]) == SIZE * (SIZE + 1)


def expression(rng, depth):
    if not depth:
        return rng.choice(["x", "x", "T[x]", "(50 - x)", str(rng.choice([3, 10**9, 2**62]))])
    a, b = expression(rng, depth - 1), expression(rng, rng.randrange(depth))
    forms = ["{} + {}", "{} - {}", "{} * {}", "{} * {}", "{} % (abs({}) + 1)", "{} // 7 - {} ** 2"]
    return f"({rng.choice(forms).format(a, b)})"


@pytest.mark.parametrize("seed", range(40))
def test_random_arithmetic(seed):
    text = f"lambda x: x + {expression(random.Random(seed), 4)}"
    exact = eval(text, {"T": TABLE.tolist()})
    assert mean(eval(text, {"T": TABLE})) == sum(map(exact, range(1, SIZE + 1)))


def test_rules_goals_and_rewards():
    def step(x):
        return [((x < 30) * (x**20 % 7 + 1), x + 1), (x < 30, 30 + x**21 % 5)]

    def answers(chain):
        return chain.probability(lambda x: x**15 % 3 == 2), chain.expected(reward=lambda x: x**30)

    plain = ep.Chain(0, step, normalise=True)
    assert answers(ep.Chain(0, step, vectorised=True)) == answers(plain)
