"""A program's distribution, by running it once for each sequence of draws. It uses no exactprob."""

import contextlib
import io
import itertools
from collections import Counter
from fractions import Fraction

# random() gives the middle of a quarter, which is exact for programs that cut it at quarters only.
_PARTS = 4


class TooManyPaths(Exception):
    pass


class Replay:
    """It takes the part of the module `random`."""

    def __init__(self, most_paths):
        self._left = most_paths

    def distribution(self, run):
        found, self._pending = Counter(), [()]
        while self._pending:
            self._left -= 1
            if self._left < len(self._pending):
                raise TooManyPaths
            self._script, self._taken, self._chance = self._pending.pop(), (), Fraction(1)
            result = run()
            found[result] += self._chance
        return found

    def _index(self, weights):
        if len(self._taken) < len(self._script):
            index = self._script[len(self._taken)]
        else:
            index, *others = (i for i, weight in enumerate(weights) if weight)
            self._pending += [(*self._taken, other) for other in others]
        self._taken += (index,)
        self._chance *= Fraction(weights[index], sum(weights))
        return index

    def choice(self, items):
        return items[self._index([1] * len(items))]

    def randrange(self, *ends):
        return self.choice(range(*ends))

    def randint(self, low, high):
        return self.randrange(low, high + 1)

    def getrandbits(self, count):
        return self.randrange(2**count)

    def random(self):
        return (self.randrange(_PARTS) + 0.5) / _PARTS

    def uniform(self, low, high):
        return low + (high - low) * self.random()

    def choices(self, items, weights=None, *, cum_weights=None, k=1):
        if cum_weights:
            weights = [high - low for low, high in itertools.pairwise([0, *cum_weights])]
        return [items[self._index(weights or [1] * len(items))] for _ in range(k)]

    def sample(self, items, k):
        left = list(items)
        return [left.pop(self.randrange(len(left))) for _ in range(k)]

    def shuffle(self, items):
        items[:] = self.sample(items, len(items))


def enumerated(text, most_paths):
    """The chance of each result of a generated program's main()."""
    space, replay = {"__name__": __name__}, Replay(most_paths)
    exec(text, space)
    space["random"] = replay

    def run():
        space["G"], space["LOG"], space["Guard"].entered = 1, [], 0
        return space["main"]()

    with contextlib.redirect_stdout(io.StringIO()):
        found = _after_trials(space, replay) if "TRIALS" in space else replay.distribution(run)
    return {_as_meant(result): chance for result, chance in found.items()}


def _after_trials(space, replay):
    """A trial is replayed once from each state, as all the paths of the loop are too many."""
    states, rows = {(0, 0, 0): Fraction(1)}, {}
    for _ in range(space["TRIALS"]):
        before, states = states, Counter()
        for state, chance in before.items():
            if state not in rows:
                rows[state] = replay.distribution(lambda state=state: space["trial"](*state))
            for target, step in rows[state].items():
                states[target] += chance * step
    found = Counter()
    for state, chance in states.items():
        found[space["result"](*state)] += chance
    return found


def _as_meant(result):
    return Fraction(result).limit_denominator(1000) if isinstance(result, float) else result
