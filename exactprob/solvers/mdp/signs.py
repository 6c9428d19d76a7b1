"""The signs that a proof of best play rests on."""

from __future__ import annotations

import math

from flint import fmpq

from exactprob.algebra.elements import Element, integer
from exactprob.algebra.ratios import Ratio
from exactprob.algebra.rings import RationalFunction, Ring, Scalar


class Sample:
    """With a symbol, every sign is taken at one point, and its polynomial is kept as a witness.

    The solution holds for as long as no witness changes its sign. Where one of the `jumps` does,
    the value may not even be continuous.
    """

    def __init__(self, ring: Ring, point: fmpq | None = None) -> None:
        self.ring, self.point = ring, point
        self.witnesses: list[Element] = []
        self.jumps: list[Element] = []

    def _at_point(self, value: Scalar) -> fmpq:
        if not isinstance(value, RationalFunction):
            return value
        assert self.point is not None
        self.witnesses.append(value.num)
        return value.ring.at(value.num, self.point) / value.ring.at(value.den, self.point)

    def sign(self, value: Scalar) -> int:
        there = self._at_point(value)
        return int(there > 0) - int(there < 0)

    def weigh(self, ratio: Ratio) -> tuple[int, float]:
        """The sign, and about the logarithm of the size."""
        if not ratio.num:
            return 0, 0
        if self.ring.symbols:
            there = self._at_point(ratio.reduced())
            num, den = there.p, there.q
        else:
            num, den = integer(ratio.num), integer(ratio.den)
        if not num:
            return 0, 0
        return 1 if (num > 0) == (den > 0) else -1, _log(num) - _log(den)

    def may_jump(self) -> None:
        """The witnesses so far decided whether a total is finite."""
        self.jumps += self.witnesses
        self.witnesses = []


def _log(number: Element) -> float:
    spare = max(0, integer(number).bit_length() - 60)
    return math.log2(abs(int(integer(number) >> spare))) + spare
