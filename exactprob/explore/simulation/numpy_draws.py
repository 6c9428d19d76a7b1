"""The draws of `numpy.random` and its generators, with the types that they give."""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from exactprob.explore.simulation import draws, prelude
from exactprob.explore.simulation.frames import Constant, Instead, instead
from exactprob.explore.simulation.program.steps import Value
from exactprob.explore.simulation.values.cards import ShuffledArray, revealed
from exactprob.explore.simulation.values.columns import Column
from exactprob.explore.simulation.values.contents import whole
from exactprob.explore.simulation.values.histories import History
from exactprob.explore.simulation.values.paths import path, refuse
from exactprob.explore.simulation.values.standins import is_a
from exactprob.explore.simulation.values.uniforms import Symbol, Uniform


def _shape(size: Value) -> tuple[int, ...]:
    return tuple(map(operator.index, size if is_a(size, (tuple, list)) else [size]))


@dataclass(frozen=True)
class AsArray(Constant):
    shape: tuple[int, ...]
    dtype: Value = None

    def __call__(self, items: Value) -> Value:
        if type(items) is History and len(self.shape) == 1:
            items._kind = np.ndarray
            return items
        if any(type(item) is Uniform for item in items):
            array = np.empty(len(items), object)
            for position, item in enumerate(items):
                array[position] = item
            return array.reshape(self.shape)
        return np.array(whole(items), self.dtype).reshape(self.shape + np.shape(items)[1:])


def _sized(size: Value, dtype: Value, draw: Value, *arguments: Value) -> Value:
    """One draw, or an array of them."""
    if any(is_a(x, (list, np.ndarray)) for x in arguments) and dtype is not None:
        refuse("a draw has an array as a parameter; draw one number at a time")
    if size is None:
        return instead(draw, *arguments)
    shape, site = _shape(size), path().site()
    is_lazy = site is not None and site.child(Column).is_lazy and "trials" not in site.off
    if site and is_lazy and dtype is not None and shape and min(shape) > 0:
        return Column(
            site.child(Column), shape, _sized, (shape[1:] or None, dtype, draw, *arguments)
        )
    return draws.several(math.prod(shape), AsArray(shape, dtype), draw, *arguments)


def randint(low: Value, high: Value = None, size: Value = None, dtype: Value = int) -> Value:
    kind = None if size is None and dtype is int else np.dtype(dtype).type
    ends = (0, low) if high is None else (low, high)
    return _sized(size, dtype, draws.randrange, *ends, 1, kind)


def integers(
    low: Value,
    high: Value = None,
    size: Value = None,
    dtype: Value = np.int64,
    endpoint: bool = False,
) -> Value:
    low, high = (0, low) if high is None else (low, high)
    return randint(low, high + endpoint, size, dtype)


def random_integers(low: Value, high: Value = None, size: Value = None) -> Value:
    low, high = (1, low) if high is None else (low, high)
    return randint(low, high + 1, size)


def choice(
    a: Value, size: Value = None, replace: bool = True, p: Value = None, *, shuffle: bool = True
) -> Value:
    is_count = is_a(a, (int, np.integer))
    members = tuple(np.arange(a) if is_count else _as_numpy(a))
    if is_count and size is None:
        members = tuple(range(a))
    if not replace and size is not None:
        if p is not None:
            refuse("a weighted sample without replacement is not read; draw one member at a time")
        finish = AsArray(_shape(size))
        cards = draws.face_down(members)
        if math.prod(_shape(size)) > len(cards):
            raise ValueError("Cannot take a larger sample than population when replace is False")
        site = path().site()
        may_wait = site is not None and site.is_lazy and "shuffles" not in site.off
        if site and may_wait and len(_shape(size)) == 1 and np.ndim(members[0]) == 0:
            return ShuffledArray(site, tuple(cards[: math.prod(_shape(size))]))
        return instead(prelude.consume, finish, cards[: math.prod(_shape(size))])
    # Only an array of numbers or texts is left undrawn.
    dtype = type(members[0]) if members and isinstance(members[0], (np.number, np.str_)) else None
    if p is None:
        return _sized(size, dtype, draws.choice, members)
    weights = tuple(whole(x) if type(x) is not Symbol else x for x in p)
    return _sized(
        size,
        None if Symbol in map(type, weights) else dtype,
        draws.weighted,
        members,
        weights,
        True,
    )


def _as_numpy(items: Value) -> Value:
    listed = items._items() if type(items) is History else items
    return np.array([revealed(x) for x in listed] if is_a(listed, list) else listed)


def permutation(x: Value) -> Value:
    count = x if is_a(x, (int, np.integer)) else len(x)
    return choice(x, count, replace=False)


def uniform(low: Value = 0, high: Value = 1, size: Value = None) -> Value:
    return _sized(size, float, draws.uniform, low, high)


def _geometric(p: Value) -> Instead:
    return instead(prelude.failures, 1, draws.trial, p, 1)


def _negative_binomial(n: Value, p: Value) -> Instead:
    return instead(prelude.failures, draws.whole(n), draws.trial, p)


def _hypergeometric(good: Value, bad: Value, count: Value) -> Instead:
    return instead(prelude.consume, sum, draws.face_down([1] * good + [0] * bad)[:count])


def _multinomial(n: Value, pvals: Value) -> Value:
    *others, _ = pvals
    weights, kinds = (*others, max(1 - sum(others), 0)), len(pvals)
    finish = functools.partial(_tallied, kinds)
    return draws.several(n, finish, draws.weighted, range(kinds), weights)


def _tallied(kinds: int, items: Value) -> Value:
    return np.array([operator.index(items.count(kind)) for kind in range(kinds)])


MODELS: dict[str, Callable[..., Value]] = {
    **dict.fromkeys(
        ("random", "random_sample", "sample", "ranf"), lambda size=None: uniform(size=size)
    ),
    "rand": lambda *shape: uniform(size=shape or None),
    "uniform": uniform,
    "randint": randint,
    "integers": integers,
    "random_integers": random_integers,
    "choice": choice,
    "shuffle": draws.shuffle,
    "permutation": permutation,
    "binomial": lambda n, p, size=None: _sized(size, int, draws.binomial, n, p),
    "geometric": lambda p, size=None: _sized(size, int, _geometric, p),
    "negative_binomial": lambda n, p, size=None: _sized(size, int, _negative_binomial, n, p),
    "hypergeometric": lambda ngood, nbad, nsample, size=None: _sized(
        size, int, _hypergeometric, ngood, nbad, nsample
    ),
    "multinomial": lambda n, pvals, size=None: _sized(size, None, _multinomial, n, tuple(pvals)),
}
