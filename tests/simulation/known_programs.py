"""Simulations as people write them, each with its published or worked-out mean."""

import collections
import enum
import functools
import itertools
import logging
import math
import random
import statistics
import time
from dataclasses import dataclass
from fractions import Fraction

import numpy as np
import pytest

KNOWN = []


def has_mean(mean, *arguments):
    def register(function):
        KNOWN.append(pytest.param(function, arguments, mean, id=function.__name__))
        return function

    return register


@has_mean("21/5")
def recursion_that_adds():
    face = random.randint(1, 6)
    return face + recursion_that_adds() if face == 6 else face


@has_mean(2)
def recursion_that_counts(tosses=1):
    return tosses if random.random() < 0.5 else recursion_that_counts(tosses + 1)


@has_mean("6/11")
def turns_by_parity():
    turn = 0
    while random.randint(1, 6) != 6:
        turn += 1
    return turn % 2 == 0


@has_mean(Fraction(5, 6) ** 10)
def a_counter_compared_at_the_end():
    return sum(1 for _ in iter(lambda: random.randint(1, 6), 6)) >= 10


@has_mean("1/6", 10**6)
def trials_in_an_array(n):
    rng = np.random.default_rng(1)
    first, second = rng.integers(1, 7, size=n), rng.integers(1, 7, size=n)
    return ((first + second) == 7).sum() / n


@has_mean("1/6", 10**6)
def trials_in_rows(n):
    return (np.random.randint(1, 7, size=(n, 2)).sum(axis=1) == 7).mean()


@has_mean("0.710208", 300)
def a_loop_over_rows(n):
    won = 0
    for series in np.random.random(size=(n, 7)):
        won += np.count_nonzero(series < 0.6) > 3
    return won / float(n)


@has_mean("7/6")
def an_array_that_is_read_twice():
    rolls = np.random.randint(1, 3, size=2)
    return int(rolls.sum() == 4) + int(rolls.max() == 2) + (rolls.min() == 2) * Fraction(2, 3)


@has_mean("1/6", 10**6)
def trials_in_a_list_with_progress(n):
    results, started = [], time.time()
    for i in range(n):
        results.append(random.randint(1, 6) == 6)
        if i % 1000 == 0:
            print(i, time.time() - started, sum(results) / len(results))
    return sum(results) / len(results)


@has_mean("1/6", 10**6)
def trials_in_a_while_loop(n):
    done = wins = 0
    while done < n:
        wins += random.randint(1, 6) == 6
        done += 1
    return wins / done


@has_mean("3/4", 100)
def trials_that_add_floats(n):
    total = 0
    for _ in range(n):
        if random.random() < 0.5:
            total += 1.5
    return total / n


@has_mean(11)
def floats_are_the_programs_own():
    total, steps = 0.0, 0
    while total < 1:
        total += random.choice([0.1])
        steps += 1
    return steps


BIRTHDAYS = 1 - math.prod(Fraction(365 - i, 365) for i in range(12))


@has_mean(BIRTHDAYS, 12)
def birthdays_seen(n):
    seen = []
    for _ in range(n):
        if (day := random.randint(1, 365)) in seen:
            return True
        seen.append(day)
    return False


@has_mean(BIRTHDAYS, 12)
def birthdays_in_pairs(n):
    days = [random.randint(1, 365) for _ in range(n)]
    return any(a == b for a, b in itertools.combinations(days, 2))


@has_mean(BIRTHDAYS, 12)
def birthdays_on_a_calendar(n):
    days = [0] * 366
    for _ in range(n):
        days[random.choice(range(1, 366))] += 1
    return max(days) >= 2


@has_mean(BIRTHDAYS, 12)
def birthdays_unique(n):
    return len(np.unique(np.random.randint(0, 365, n))) < n


@has_mean(BIRTHDAYS, 12)
def birthdays_counted(n):
    return collections.Counter(random.choices(range(365), k=n)).most_common(1)[0][1] > 1


@has_mean(sum(Fraction(30, k) for k in range(1, 31)), 30)
def coupons_ticked_off(n):
    has, bought = [False] * n, 0
    while not all(has):
        has[random.randint(1, n) - 1] = True
        bought += 1
    return bought


class Suit(enum.Enum):
    RED = 1
    BLACK = 2


@dataclass(frozen=True)
class Card:
    rank: int
    suit: Suit


class Deck:
    made = 0

    def __init__(self):
        Deck.made += 1
        self.cards = [Card(rank, suit) for rank in range(5) for suit in Suit for _ in "ab"]
        random.shuffle(self.cards)

    def deal(self):
        return self.cards.pop()

    @property
    def coin(self):
        return random.randint(0, 1)


@has_mean("3/19")
def a_pair_of_objects():
    deck = Deck()
    return deck.deal().rank == deck.deal().rank


@has_mean("1/2")
def a_property_that_draws():
    return Deck().coin


@has_mean("3641/5760")
def a_fixed_point():
    hats = list(range(8))
    random.shuffle(hats)
    return any(owner == hat for owner, hat in enumerate(hats))


@has_mean("2/3", 10**5)
def doors_that_are_shuffled_again(n):
    doors, wins = ["car", "goat", "goat"], 0
    for _ in range(n):
        random.shuffle(doors)
        wins += doors[0] != "car"
    return wins / n


def dice(count):
    rolls = [random.randint(1, 6) for _ in range(count)]
    rolls.sort(reverse=True)
    return rolls


def losses(attackers, defenders):
    pairs = zip(dice(attackers), dice(defenders), strict=False)
    return collections.Counter(attack > defence for attack, defence in pairs)


@has_mean("1955/2592")
def risk():
    attackers = 2
    while attackers:
        if losses(attackers, 1)[True]:
            return True
        attackers -= 1
    return False


@has_mean("1/2", 40)
def airplane_seats(n):
    free = list(range(n))
    for passenger in range(n - 1):
        free.remove(passenger if passenger and passenger in free else random.choice(free))
    return free == [n - 1]


def rolling():
    while True:
        yield random.randint(1, 6)


ROLLS = rolling()


@has_mean(7)
def a_generator_from_outside():
    return next(ROLLS) + next(ROLLS)


@has_mean("1/4")
def a_window_of_tosses():
    last = collections.deque(maxlen=3)
    while "".join(last) not in ("HHT", "THH"):
        last.append(random.choice("HT"))
    return last[0] == "H"


@has_mean("8/9")
def a_counter_that_counts_only_in_wins():
    money, steps = 1, 0
    while 0 < money < 3:
        money += random.choice((-1, 1))
        steps += 1
        logging.info("at %s", money)
    return steps if money else 0


@has_mean("1/2")
def an_import_inside():
    from random import random as unit

    return unit() < 0.5


@functools.cache
def square(n):
    return n * n


@has_mean("91/6")
def a_cached_helper():
    return square(random.randint(1, 6))


@has_mean("7/2")
def a_floored_uniform():
    return int(random.random() * 6) + 1


@has_mean("505/64")
def the_order_of_a_set():
    numbers = set()
    for _ in range(3):
        numbers.add(random.choice([0, 8, 16, 1]))
    return next(iter(numbers))


def three_numbers():
    return {random.choice([0, 8, 16, 1]) for _ in range(3)}


@has_mean("505/32")
def the_order_of_a_helpers_set():
    return sum(next(iter(three_numbers())) for _ in range(2))


@has_mean("1/2", 10**6)
def trials_in_a_counter(n):
    return collections.Counter(random.choice("HT") for _ in range(n))["H"] / n


@has_mean("7/2", 10**6)
def the_mean_of_statistics(n):
    return statistics.mean(max(random.randint(1, 6), 0) for _ in range(n))


@has_mean(1 - Fraction(17711, 2**20))
def tosses_that_are_joined():
    return "HH" in "".join(random.choice("HT") for _ in range(20))


@has_mean("39/2")
def tosses_that_are_gone_through():
    tosses, changes, last = [random.randint(0, 1) for _ in range(40)], 0, None
    for toss in tosses:
        changes += last is not None and toss != last
        last = toss
    return changes


Point = collections.namedtuple("Point", "x y")


@has_mean("3/2")
def a_named_tuple():
    point = Point(0, 0)
    for _ in range(4):
        point = point._replace(x=point.x + random.choice([-1, 1]))
    return abs(point.x)


@has_mean("1/200", 200)
def a_permutation_that_is_looked_into(n):
    return (np.random.permutation(n) + 1)[7] == n


@has_mean(4)
def a_loop_over_count():
    for tries in itertools.count(1):
        if random.getrandbits(2) == 0:
            return tries
    return None


@has_mean("5/4")
def a_key_that_draws():
    return sorted([1, 2], key=lambda _: random.randint(0, 1))[0]
