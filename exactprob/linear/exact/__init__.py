"""Exact unknowns of a system, over the integers or the polynomials. This chooses the method.

Every method is exact, so the choice affects only the time.

| system                                   | method       | why                                |
|------------------------------------------|--------------|------------------------------------|
| large, no cycles, few and short answers  | lanes        | machine words all the way          |
| large, with many equal values            | merging      | big numbers once for each value    |
| any other, or what merging leaves        | substitution | block by block; see blocks/choice  |
"""

from __future__ import annotations

from typing import NamedTuple, cast

import numpy as np

from exactprob.algebra.elements import Element
from exactprob.algebra.ratios import Ratio
from exactprob.algebra.rings import Ring
from exactprob.costs import engine as costs
from exactprob.kernels import compiling
from exactprob.kernels.arrays import Ints, counting, flagged, joined, positions, where
from exactprob.linear.exact import lumping, multimodular, substitution
from exactprob.linear.system import System


class Unknowns(NamedTuple):
    """Wanted unknown k is values[numbers[k]]. Equal numbers mean equal values."""

    numbers: Ints
    values: list[Ratio]

    def listed(self) -> list[Ratio]:
        return [self.values[number] for number in self.numbers.tolist()]


def solve(system: System, wanted: Ints, ring: Ring) -> Unknowns:
    system, wanted = system.needed_for(wanted)
    edges = len(system.matrix.chances)
    # Uncompiled, a row with no cycle takes as long to merge as to solve in integers.
    is_plain = not compiling.is_on and not ring.symbols and system.matrix.graph.blocks.are_single
    if edges < costs.FEW_EDGES or not system.stochastic or is_plain:
        return _substitute(system, wanted, ring)
    few = compiling.is_on and not ring.symbols and costs.are_few(len(wanted), system.matrix.size)
    size = multimodular.measure(system, wanted) if few else None
    values = len(system.matrix.table) + len(system.constants.table)
    seconds = np.inf if size is None else costs.lanes_seconds(edges, values, size.primes)
    merged = lumping.merge(system) if seconds > costs.merging_seconds(edges) else None
    left = len((merged.system if merged else system).matrix.chances)
    if size is not None and seconds < costs.substitution_seconds(left, size.bound.bit_length()):
        bottom = cast(Element, size.denominator)
        tops = multimodular.solve(system, wanted, size)
        return Unknowns(
            counting(len(wanted)), [Ratio(ring, cast(Element, t), bottom) for t in tops]
        )
    solution = None if merged is None else _solve_merged(merged, wanted, ring)
    return solution or _substitute(system, wanted, ring)


def _solve_merged(merged: lumping.Merged, wanted: Ints, ring: Ring) -> Unknowns | None:
    count = len(merged.checks)
    asked = joined(merged.checks, merged.claims, merged.classes[wanted])
    numbers, values = _substitute(merged.system, asked, ring)
    for check, claim in zip(numbers[:count], numbers[count : 2 * count], strict=True):
        if (values[check] - values[claim]).top:
            return None
    return Unknowns(numbers[2 * count :], values)


def _substitute(system: System, wanted: Ints, ring: Ring) -> Unknowns:
    distinct = where(flagged(system.matrix.size, wanted))
    values = substitution.solve(system, distinct, ring)
    return Unknowns(positions(distinct, system.matrix.size)[wanted], values)
