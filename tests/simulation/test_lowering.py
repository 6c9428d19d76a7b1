"""Forms whose steps must keep Python's order and scopes."""

import random
from fractions import Fraction

import pytest

import exactprob as ep

total = 0


def adds_to_a_global():
    global total
    total += random.randrange(2)
    return total


def spreads_a_mapping():
    named = {"a": 0}

    def change():
        named["a"] = 5
        return random.randrange(2)

    return (lambda a, b: a + b)(**named, b=change())


def forgets_an_error():
    error = 1
    try:  # noqa: SIM105
        error //= random.randrange(2)
    except ZeroDivisionError as error:
        pass
    try:
        return error
    except NameError:
        return 0


def catches_an_error_of_print():
    coin = random.randrange(2)
    try:
        print(1 / coin)
    except ZeroDivisionError:
        return 0
    return 1


def counts_only_to_print():
    count = 0
    while random.random() < 0.5:
        count += 1
        if count * count % 7 == 2:
            print("at", count)
    return random.randrange(2)


@pytest.mark.parametrize(
    "coin",
    [
        adds_to_a_global,
        spreads_a_mapping,
        forgets_an_error,
        catches_an_error_of_print,
        counts_only_to_print,
    ],
)
def test_each_is_a_fair_coin(coin):
    assert ep.from_simulation(coin).mean == Fraction(1, 2)


def test_a_generator_that_cleans_up_is_refused():
    def game():
        closed = []

        def coins():
            try:
                yield random.randrange(2)
            finally:
                closed.append(1)

        return next(coins()) + len(closed)

    with pytest.raises(ep.InputError, match="yields inside"):
        ep.from_simulation(game).table()
