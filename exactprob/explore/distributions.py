"""Read and check the chances of a step. Games repeat a few lists, so each is read once."""

from __future__ import annotations

import itertools
from collections.abc import Hashable, Sequence
from fractions import Fraction

from flint import fmpq

from exactprob.formulas.chances import (
    Quantities,
    flag_as_int,
    normalised,
    reading_key,
    require_distribution,
)
from exactprob.formulas.piecewise import Piecewise, Symbolic

# The number of a list of chances, and which of the chances as given are not zero, unless all.
Reading = tuple[int, Sequence[bool] | None]

_REMEMBERED = 4096


class Distributions:
    """The distinct lists of chances of a game, as numbers into `chances`. The first is empty."""

    def __init__(self, normalise: bool) -> None:
        self.chances = Quantities()
        self.distributions: list[tuple[int, ...]] = [()]
        # The numbers of distributions that drop nothing, by the ids of their chances as given.
        self.by_identity: dict[tuple[int, ...], int] = {(): 0}
        self.normalise, self._weights = normalise, Quantities()
        self._by_value: dict[Hashable, Reading] = {}
        # Holding the chances keeps their ids from passing to other objects.
        self._held: list[Sequence[object]] = []

    def read(self, given: Sequence[object]) -> tuple[Reading, bool]:
        """The distribution, and whether it is new."""
        try:
            key: Hashable = tuple(map(Fraction.as_integer_ratio, given))  # type: ignore[arg-type]
        except AttributeError:  # Not all of them are fractions.
            key = tuple(map(reading_key, given))
        try:
            distribution, is_new = self._by_value[key], False
        except (KeyError, TypeError):
            distribution, is_new = self._add(given), True
            self._by_value[key] = distribution
        if distribution[1] is None and len(self._held) < _REMEMBERED:
            self.by_identity[tuple(map(id, given))] = distribution[0]
            self._held.append(given)
        return distribution, is_new

    def _add(self, given: Sequence[object]) -> Reading:
        if self.normalise:
            weights = [self._weights.add(flag_as_int(weight), "a weight") for weight in given]
            shares = normalised([self._weights.values[number] for number in weights])
            given = [share if isinstance(share, fmpq) else Symbolic(share) for share in shares]
        numbers = [self.chances.add(chance, "a chance", "chance") for chance in given]
        values = [self.chances.values[number] for number in numbers]
        kept = [(v.sole_value() if isinstance(v, Piecewise) else v) != 0 for v in values]
        if self.normalise and not any(kept):
            return 0, kept
        require_distribution(values)
        self.distributions.append(tuple(itertools.compress(numbers, kept)))
        return len(self.distributions) - 1, None if all(kept) else kept
