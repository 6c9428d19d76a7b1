"""The linear system of a game of ruin."""

from __future__ import annotations

from typing import NamedTuple

from exactprob.algebra.elements import Element
from exactprob.algebra.rings import Ring


class Band(NamedTuple):
    """total v(x) = heads v(x - down) + tails v(x + up), for 0 <= x < size; v(start) is wanted.

    v is `below` under 0 and `above` from `size` on. The stakes are positive and coprime, and the
    weights are not zero. With an `order` above 1, `total` is a series with that many terms.
    """

    ring: Ring
    size: int
    start: int
    down: int
    up: int
    heads: Element
    tails: Element
    total: Element
    below: int
    above: int
    order: int

    @property
    def period(self) -> int:
        """Both moves add `up` modulo this number."""
        return self.down + self.up

    def mirrored(self) -> Band:
        """The same system as the other player sees it."""
        return self._replace(
            start=self.size - 1 - self.start,
            down=self.up,
            up=self.down,
            heads=self.tails,
            tails=self.heads,
            below=self.above,
            above=self.below,
        )
