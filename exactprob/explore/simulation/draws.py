"""The draws of `random`, each as a choice between options with exact chances."""

from __future__ import annotations

import functools
import itertools
import math
import operator
import sys
from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import cast

from flint import fmpq

from exactprob import limits
from exactprob.explore.simulation import prelude
from exactprob.explore.simulation.frames import Constant, instead
from exactprob.explore.simulation.program.steps import Value
from exactprob.explore.simulation.values.cards import Card, Pool, revealed
from exactprob.explore.simulation.values.chances import combined
from exactprob.explore.simulation.values.histories import History, shape_of
from exactprob.explore.simulation.values.labels import Draw, Label
from exactprob.explore.simulation.values.paths import path
from exactprob.explore.simulation.values.places import WHOLE, Members, Place
from exactprob.explore.simulation.values.standins import is_a
from exactprob.explore.simulation.values.uniforms import Interval, Uniform, quantity
from exactprob.formulas.chances import total_of

# A hand up to this size is drawn at once, where its order can be left out.
_HAND = 10
_FEW_FACES, _MOST_MULTISETS = 20, 100_000


@dataclass(frozen=True)
class _Die(Constant):
    """The pool of a face-down draw that is independent of all others."""

    site: Place
    domain: Sequence[Hashable]
    kind: type | None

    def take(self) -> Value:
        value = self.domain[path().uniformly(len(self.domain))]
        return value if self.kind is None else self.kind(value)


def pick(domain: Sequence[Hashable], kind: type | None = None) -> Value:
    """One of some distinct values, as that kind of number if one is given."""
    site, count = path().site(), len(domain)
    if site is not None and site.is_lazy and count > 2 and "labels" not in site.off:
        path().before_draw()  # So that the tables that it may meet are stand-ins by now.
        return Label(Draw(site, 0, count), domain, kind)
    if site is None or "shuffles" in site.off:
        return _Die(WHOLE, domain, kind).take()
    # In a list that is kept in order, it costs no states until it is looked at.
    path().before_draw()
    die = _Die(site.child(_Die), domain, kind)
    return Card(cast(Pool, die)) if die.site.is_lazy and path().is_for_a_list() else die.take()


def whole(number: Value) -> int:
    """Until Python 3.12 a float that is whole would do."""
    return int(number) if is_a(number, float) and number.is_integer() else operator.index(number)


def randrange(start: Value, stop: Value = None, step: Value = 1, kind: type | None = None) -> Value:
    domain = range(whole(start)) if stop is None else range(whole(start), whole(stop), whole(step))
    if not domain:
        raise ValueError(f"empty {domain} to draw from")
    if abs(domain.stop - domain.start) > sys.maxsize:
        raise limits.refusal("reading", "a draw from so many numbers")
    return pick(domain, kind)


def randint(a: Value, b: Value) -> Value:
    return randrange(a, whole(b) + 1)


def choice(seq: Value) -> Value:
    items = seq._items() if type(seq) is History else seq
    if not len(items):
        raise IndexError("Cannot choose from an empty sequence")
    if type(items) is range:
        return pick(items)
    if not is_a(items, (list, tuple, str)) or not _are_alike(items):
        return revealed(items[path().uniformly(len(items))])
    counts = Counter(items)
    if len(counts) == len(items):
        return pick(tuple(items))
    return list(counts)[path().among(list(counts.values()))]


def _are_alike(items: Sequence[Value]) -> bool:
    shapes = set(map(shape_of, items))
    return len(shapes) == 1 and None not in shapes


def weighted(items: Value, weights: Value, must_sum_to_one: bool = False) -> Value:
    exact = [quantity(revealed(weight)) for weight in weights]
    given = [weight for weight in exact if weight is not None]
    if len(exact) != len(items) or len(given) < len(exact):
        raise ValueError("there must be one number as a weight for each member")
    total = total_of(given)
    if any(isinstance(weight, fmpq) and weight < 0 for weight in given) or total == 0:
        raise ValueError("the weights must not be negative, or all 0")
    if must_sum_to_one and isinstance(total, fmpq) and abs(total - 1) > fmpq(1, 10**8):
        raise ValueError("probabilities do not sum to 1")
    return revealed(items[path().choose([combined(weight, "/", total) for weight in given])])


def choices(
    population: Value, weights: Value = None, *, cum_weights: Value = None, k: Value = 1
) -> Value:
    if weights is None and cum_weights is None:
        return several(k, same, choice, population)
    if weights is None:
        sums = [0, *cum_weights]
        weights = [high - low for low, high in itertools.pairwise(sums)]
    if type(k) is int and k == 1:
        return [weighted(population, weights)]
    return several(k, same, weighted, population, tuple(weights))


def several(count: Value, finish: Value, draw: Value, *arguments: Value) -> Value:
    """A list of independent draws, which `finish` is then called with."""
    site = path().site()
    place = WHOLE if site is None else site.child("list")
    if place.members is Members.ORDERED:
        return instead(prelude.repeated, [], count, finish, draw, *arguments)
    history = History(place)
    faces = _faces(draw, *arguments) if place.members is Members.MULTISET and not place.tail else ()
    if not faces or math.comb(count + len(faces) - 1, count) > _MOST_MULTISETS:
        return instead(prelude.repeated, history, count, finish, draw, *arguments)
    # With no order to keep, the count of each face in turn is binomial among the draws left.
    for done, face in enumerate(faces):
        history.extend([face] * (times := path().among(_binomial(count, len(faces) - done))))
        count -= times
    return instead(finish, history)


def _faces(draw: Value, *arguments: Value) -> Sequence[Value]:
    """Those of a uniform draw, if they are few."""
    if draw is randrange:
        low, high, _, kind = arguments
        return list(map(kind, range(whole(low), whole(high)))) if high - low <= _FEW_FACES else ()
    items = arguments[0]
    is_few = draw is choice and is_a(items, (list, tuple, str, range)) and len(items) <= _FEW_FACES
    return items if is_few and _are_alike(items) else ()


@functools.lru_cache(maxsize=1024)
def _binomial(draws: int, faces: int) -> list[int]:
    return [math.comb(draws, k) * (faces - 1) ** (draws - k) for k in range(draws + 1)]


def same(value: Value) -> Value:
    return value


def face_down(items: Value) -> list[Value]:
    items = items._items() if type(items) is History else list(items)
    faces: dict[Hashable, Value] = {}
    counts = Counter[Hashable]()
    for item in items:
        key = (shape, item) if (shape := shape_of(item)) else id(item)
        faces[key] = item
        counts[key] += 1
    pool = Pool(path().site() or WHOLE, list(faces.values()), list(counts.values()))
    return [Card(pool) for _ in items]


def _may_wait() -> bool:
    site = path().site()
    return site is not None and site.is_lazy and "shuffles" not in site.off


def shuffle(x: Value) -> Value:
    if type(x) is History:
        x._unanswered()
    if type(x) is not list or not _may_wait():
        return instead(prelude.overwrite, x, face_down(x.copy() if hasattr(x, "shape") else x))
    x[:] = face_down(x)
    return None


def sample(population: Value, k: Value, *, counts: Value = None) -> Value:
    if counts is not None:
        population = [x for x, n in zip(population, counts, strict=True) for _ in range(n)]
    cards, count = face_down(population), operator.index(k)
    if not 0 <= count <= len(cards):
        raise ValueError("Sample larger than population or is negative")
    if count > _HAND and _may_wait():
        return cards[:count]
    return instead(prelude.consume, same, cards[:count])


def uniform(a: Value = 0, b: Value = 1) -> Value:
    fresh = Uniform(Interval())
    return fresh if type(a) is type(b) is int and (a, b) == (0, 1) else fresh * (b - a) + a


def trial(chance: Value) -> int:
    given = quantity(chance)
    if given is None or (isinstance(given, fmpq) and not 0 <= given <= 1):
        raise ValueError("a chance must be from 0 to 1")
    return path().choose([combined(fmpq(1), "-", given), given])


def binomial(n: Value = 1, p: Value = 0.5) -> Value:
    return instead(prelude.successes, whole(n), trial, p)


MODELS: dict[str, Callable[..., Value]] = {
    "random": lambda: uniform(),
    "uniform": uniform,
    "randint": randint,
    "randrange": randrange,
    "randbelow": randrange,
    "getrandbits": lambda k: randrange(1 << k),
    "choice": choice,
    "choices": choices,
    "shuffle": shuffle,
    "sample": sample,
    "binomialvariate": binomial,
}
