"""The signs that a proof of best play rests on."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from flint import fmpq

from exactprob.algebra import roots
from exactprob.algebra.elements import Element, integer, univariate
from exactprob.algebra.ratios import Ratio
from exactprob.algebra.rings import RationalFunction, Ring, Scalar


class Validity(NamedTuple):
    """A solution in a symbol holds for as long as none of these polynomials changes its sign.

    Where one of the `jumps` does, the value may not even be continuous.
    """

    witnesses: Sequence[Element] = ()
    jumps: Sequence[Element] = ()


class Weight(NamedTuple):
    """A sign, about the logarithm of the size, and the polynomial that has the sign, if any."""

    sign: int
    size: float
    witnesses: Sequence[Element] = ()


class Sample(NamedTuple):
    """With a symbol, every sign is taken at one point."""

    ring: Ring
    point: fmpq | None = None

    def _at_point(self, value: Scalar) -> fmpq:
        if not isinstance(value, RationalFunction):
            return value
        assert self.point is not None
        return univariate(value.num)(self.point) / univariate(value.den)(self.point)

    def sign(self, value: Scalar) -> int:
        return roots.sign(self._at_point(value))

    def weigh(self, ratio: Ratio) -> Weight:
        if not ratio.num:
            return Weight(0, 0)
        witnesses: list[Element] = []
        if self.ring.symbols:
            there = self._at_point(value := ratio.reduced())
            num, den, witnesses = there.p, there.q, witnesses_of([value])
        else:
            num, den = integer(ratio.num), integer(ratio.den)
        if not num:
            return Weight(0, 0, witnesses)
        return Weight(1 if (num > 0) == (den > 0) else -1, _log(num) - _log(den), witnesses)


def witnesses_of(values: Iterable[object]) -> list[Element]:
    return [value.num for value in values if isinstance(value, RationalFunction)]


def witnesses_in(weights: Iterable[Weight]) -> list[Element]:
    return [witness for weight in weights for witness in weight.witnesses]


def _log(number: Element) -> float:
    spare = max(0, integer(number).bit_length() - 60)
    return math.log2(abs(int(integer(number) >> spare))) + spare
