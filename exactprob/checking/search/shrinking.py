"""Make a failing input as simple as it can be while it still fails."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial

from exactprob.checking.search.ticks import Ticks, fitted, simplest, ticks_of
from exactprob.problems.space import Inputs, Space

# The values of a longer list are made simpler only all together.
_SHORT_LIST = 12


def size(space: Space, inputs: Inputs) -> tuple[int, ...]:
    """The lists' lengths, the whole numbers' sizes, the decimals' places, and then their sizes."""
    lengths = wholes = places = decimals = 0
    for parameter, ticks in zip(space.parameters, ticks_of(space, inputs), strict=True):
        listed = [ticks] if isinstance(ticks, int) else ticks
        lengths += 0 if isinstance(ticks, int) else len(ticks)
        if parameter.places is None:
            wholes += sum(map(abs, listed))
        else:
            places += sum(
                len(str(tick % parameter.scale + parameter.scale).rstrip("0")) for tick in listed
            )
            decimals += sum(map(abs, listed))
    return lengths, wholes, places, decimals


def shrink(
    space: Space,
    inputs: Inputs,
    fails: Callable[[Inputs], bool],
    runs: int = 200,
    order: Callable[[Inputs], tuple[int, ...]] | None = None,
    has_time: Callable[[], bool] = lambda: True,
) -> Inputs:
    """Only inputs that come earlier in the `order`, which defaults to `size`, are tried.

    A move proposes ticks and the space fits them to its ranges, so no move needs to know how the
    parameters depend on each other.
    """
    shrinker = _Shrinker(
        space, inputs, fails, runs, order or partial(size, space), has_time, bool(order)
    )
    before = None
    while shrinker.best != before and shrinker.runs:
        before = shrinker.best
        for at, parameter in enumerate(space.parameters):
            if parameter.length is None:
                shrinker.simplify(at, None)
                shrinker.drop_values(at)
        for at in range(len(space.parameters)):
            shrinker.simplify_list(at)
    return shrinker.best


@dataclass
class _Shrinker:
    space: Space
    best: Inputs
    fails: Callable[[Inputs], bool]
    runs: int
    order: Callable[[Inputs], tuple[int, ...]]
    has_time: Callable[[], bool]
    # Whether a round whole number can be simpler than a smaller one, as in an order by text.
    likes_round: bool
    tried: set[Inputs] = field(default_factory=set)

    @property
    def ticks(self) -> list[Ticks]:
        return ticks_of(self.space, self.best)

    def _accepts(self, ticks: list[Ticks]) -> bool:
        if not self.has_time():
            self.runs = 0
        other = fitted(self.space, ticks) if self.runs else None
        if other is None or other in self.tried or self.order(other) >= self.order(self.best):
            return False
        self.tried.add(other)
        self.runs -= 1
        if self.fails(other):
            self.best = other
        return self.best is other

    def _accepts_tick(self, at: int, item: int | None, tick: int) -> bool:
        if not self.runs:
            return False
        ticks = self.ticks
        own = ticks[at]
        ticks[at] = (
            tick if item is None or isinstance(own, int) else [*own[:item], tick, *own[item + 1 :]]
        )
        return self._accepts(ticks)

    def simplify(self, at: int, item: int | None) -> None:
        """Try the simplest values and the round ones, and then halve the way to the simplest."""
        own, parameter = self.ticks[at], self.space.parameters[at]
        failing = own if isinstance(own, int) else own[item or 0]
        passing = simplest(self.space.slot(self.best[:at]))
        for tick in _simple_ticks(failing, passing, parameter.places, self.likes_round):
            if self._accepts_tick(at, item, tick):
                return
        while abs(failing - passing) > 1 and parameter.places is None:
            middle = (failing + passing) // 2
            # The neighbour is tried too, as a problem may allow only odd or only even values.
            tries = (tick for tick in (middle, middle + 1) if tick != failing)
            found = next((tick for tick in tries if self._accepts_tick(at, item, tick)), None)
            failing, passing = (failing, middle) if found is None else (found, passing)

    def drop_values(self, at: int) -> None:
        """If this parameter is a length, take runs of values out of its lists."""
        lists = [i for i, p in enumerate(self.space.parameters) if p.length == self.space.names[at]]
        length = self.ticks[at]
        assert isinstance(length, int)
        count = length // 2 if lists else 0
        while count:
            begin = 0
            while begin + count <= length and length <= _SHORT_LIST * count:
                ticks = self.ticks
                for i in lists:
                    own = ticks[i]
                    assert not isinstance(own, int)
                    ticks[i] = [*own[:begin], *own[begin + count :]]
                ticks[at] = length - count
                if self._accepts(ticks):
                    length -= count
                else:
                    begin += count
            count = 2 if count == 3 else count // 2

    def simplify_list(self, at: int) -> None:
        own, parameter = self.ticks[at], self.space.parameters[at]
        if isinstance(own, int) or not own:
            return
        lowest = simplest(self.space.slot(self.best[:at]))
        constants = (lowest, lowest + 1, parameter.scale // 2, own[0], min(own), max(own))
        rounded = ([round(tick, -n) for tick in own] for n in range(parameter.places or 0, 0, -1))
        for simpler in (*([tick] for tick in constants), *rounded):
            self._accepts([*self.ticks[:at], simpler, *self.ticks[at + 1 :]])
        for item in range(len(own) if len(own) <= _SHORT_LIST else 0):
            self.simplify(at, item)


def _simple_ticks(tick: int, lowest: int, places: int | None, likes_round: bool) -> Iterator[int]:
    yield lowest
    if places is None:
        yield from (lowest + step if tick > lowest else lowest - step for step in (1, 2))
        yield from (round(tick, -n) for n in range(len(str(tick)) - 1, 0, -1) if likes_round)
    else:
        yield 10**places // 2
        yield from (round(tick, -n) for n in range(places, 0, -1))
        yield lowest + 1
