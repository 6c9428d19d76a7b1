"""The arithmetics that answer a question. A solver is written once, over any of them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Protocol, TypeVar

from exactprob.algebra.rings import Scalar
from exactprob.kernels.arrays import Ints
from exactprob.linear.stepping import Flow
from exactprob.linear.system import LinearSystem

N = TypeVar("N", bound="Number")


class Number(Protocol):
    """It has no order and no test for 0: the graph of the exact chances settles those."""

    def __add__(self: N, other: N, /) -> N: ...
    def __sub__(self: N, other: N, /) -> N: ...
    def __mul__(self: N, other: N, /) -> N: ...
    def __truediv__(self: N, other: N, /) -> N: ...


class Arithmetic(Protocol[N]):
    def number(self, value: Scalar) -> N: ...

    def solve(self, system: LinearSystem, wanted: Ints) -> list[N]: ...

    def flow(self, flow: Flow) -> list[N]: ...

    def share(self, whole: N, weights: Sequence[N]) -> list[N]:
        """The whole, split in proportion to some positive weights."""
        unit = whole / sum(weights[1:], weights[0])
        return [weight * unit for weight in weights]
