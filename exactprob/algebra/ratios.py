"""Quotients that are brought to lowest terms only at the end, as that costs the most."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

from exactprob.algebra.elements import Element, integer
from exactprob.algebra.rings import Ring, Scalar
from exactprob.numbers.exact import Exact, coprime


class Ratio:
    __slots__ = ("bottom", "ring", "top")

    def __init__(self, ring: Ring, top: Element, bottom: Element) -> None:
        self.ring, self.top, self.bottom = ring, top, bottom

    def reduced(self) -> Scalar:
        return self.ring.quotient(self.top, self.bottom)

    def _aligned(self, other: Ratio) -> tuple[list[Element], Element]:
        return self.ring.align([(self.top, self.bottom), (other.top, other.bottom)])

    def __add__(self, other: Ratio) -> Ratio:
        (mine, theirs), bottom = self._aligned(other)
        return Ratio(self.ring, mine + theirs, bottom)

    def __sub__(self, other: Ratio) -> Ratio:
        scale, rest = divmod(self.bottom, other.bottom)
        if not rest:  # As when an option's worth is compared with its state's value.
            return Ratio(self.ring, self.top - other.top * scale, self.bottom)
        (mine, theirs), bottom = self._aligned(other)
        return Ratio(self.ring, mine - theirs, bottom)

    def __mul__(self, other: Ratio) -> Ratio:
        return Ratio(self.ring, self.top * other.top, self.bottom * other.bottom)

    def __truediv__(self, other: Ratio) -> Ratio:
        (mine, theirs), _ = self._aligned(other)
        return Ratio(self.ring, mine, theirs)


def fractions(ratios: Sequence[Ratio]) -> list[Exact]:
    """Ratios of integers in lowest terms. Those over one denominator share its one long gcd."""
    groups: defaultdict[int, dict[int, Ratio]] = defaultdict(dict)
    for ratio in ratios:
        groups[id(ratio.bottom)][id(ratio)] = ratio
    found: dict[int, Exact] = {}
    for group in groups.values():
        found.update(zip(group, _over_one_bottom(list(group.values())), strict=True))
    return [found[id(ratio)] for ratio in ratios]


def _over_one_bottom(ratios: list[Ratio]) -> list[Exact]:
    """A factor that a numerator shares with the denominator, the product of them all has too."""
    bottom = suspect = ratios[0].bottom
    if len(ratios) > 8 and ratios[0].ring.bits(bottom) > 4_000:
        product = ratios[0].ring.one
        for ratio in ratios:
            if product and ratio.top:
                product = divmod(product * ratio.top, bottom)[1]
        suspect = product.gcd(bottom)
    whole, found = _whole(bottom), []
    for ratio in ratios:
        shared = _whole(ratio.top.gcd(suspect if ratio.top else bottom))
        shared = -shared if whole < 0 else shared
        if shared == 1:
            found.append(coprime(_whole(ratio.top), whole))
        else:
            found.append(coprime(_whole(ratio.top // shared), _whole(bottom // shared)))
    return found


def _whole(element: Element) -> int:
    return int(integer(element))
