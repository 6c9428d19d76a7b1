"""Quotients that are brought to lowest terms only at the end, as that costs the most."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

from exactprob.algebra.elements import Element, integer
from exactprob.algebra.rings import Ring, Scalar
from exactprob.numbers.exact import Exact, coprime


class Ratio:
    __slots__ = ("den", "num", "ring")

    def __init__(self, ring: Ring, num: Element, den: Element) -> None:
        self.ring, self.num, self.den = ring, num, den

    def reduced(self) -> Scalar:
        return self.ring.quotient(self.num, self.den)

    def _aligned(self, other: Ratio) -> tuple[list[Element], Element]:
        return self.ring.align([(self.num, self.den), (other.num, other.den)])

    def __add__(self, other: Ratio) -> Ratio:
        (mine, theirs), den = self._aligned(other)
        return Ratio(self.ring, mine + theirs, den)

    def __sub__(self, other: Ratio) -> Ratio:
        scale, rest = divmod(self.den, other.den)
        if not rest:  # As when a choice's worth is compared with its state's value.
            return Ratio(self.ring, self.num - other.num * scale, self.den)
        (mine, theirs), den = self._aligned(other)
        return Ratio(self.ring, mine - theirs, den)

    def __mul__(self, other: Ratio) -> Ratio:
        return Ratio(self.ring, self.num * other.num, self.den * other.den)

    def __truediv__(self, other: Ratio) -> Ratio:
        (mine, theirs), _ = self._aligned(other)
        return Ratio(self.ring, mine, theirs)


def fractions(ratios: Sequence[Ratio]) -> list[Exact]:
    """Ratios of integers in lowest terms. Those over one denominator share its one long gcd."""
    groups: defaultdict[int, dict[int, Ratio]] = defaultdict(dict)
    for ratio in ratios:
        groups[id(ratio.den)][id(ratio)] = ratio
    found: dict[int, Exact] = {}
    for group in groups.values():
        found.update(zip(group, _over_one_den(list(group.values())), strict=True))
    return [found[id(ratio)] for ratio in ratios]


def _over_one_den(ratios: list[Ratio]) -> list[Exact]:
    """A factor that a numerator shares with the denominator, the product of them all has too."""
    den = suspect = ratios[0].den
    if len(ratios) > 8 and ratios[0].ring.bits(den) > 4_000:
        product = ratios[0].ring.one
        for ratio in ratios:
            if product and ratio.num:
                product = divmod(product * ratio.num, den)[1]
        suspect = product.gcd(den)
    whole, found = int(integer(den)), []
    for ratio in ratios:
        shared = ratio.num.gcd(suspect if ratio.num else den)
        shared = -shared if whole < 0 else shared
        below = whole if shared == ratio.ring.one else int(integer(den // shared))
        found.append(coprime(int(integer(ratio.num // shared)), below))
    return found
