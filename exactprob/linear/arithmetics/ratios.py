"""Exact arithmetic: in the rationals, or in the rational functions of some symbols."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Sequence

from exactprob import limits
from exactprob.algebra.ratios import Ratio
from exactprob.algebra.rings import Ring, Scalar
from exactprob.costs import engine as costs
from exactprob.errors import LimitError
from exactprob.kernels.arrays import Ints, where
from exactprob.linear import ordering, powers, stepping
from exactprob.linear.exact import methods
from exactprob.linear.stepping import Flow
from exactprob.linear.system import LinearSystem
from exactprob.linear.weights import WeighedRows

_SAMPLE = 50


class Ratios:
    """If it `advises`, a refusal names the other arithmetics that would do."""

    def __init__(self, ring: Ring, advises: bool = False) -> None:
        self.ring, self._advises = ring, advises and not ring.symbols

    def number(self, value: Scalar) -> Ratio:
        return Ratio(self.ring, *self.ring.split(value))

    def solve(self, system: LinearSystem, wanted: Ints) -> list[Ratio]:
        try:
            numbers, values = methods.solve(system, wanted, self.ring)
            return [values[number] for number in numbers.tolist()]
        except LimitError as error:
            budget = min(limits.limit("work") / costs.word_seconds(1), costs.PLANNED_FOR_ADVICE)
            fits = self._advises and ordering.plan(system.matrix.graph, budget) is not None
            raise limits.advised(error, fits, self._advises) from None

    def share(self, whole: Ratio, weights: Sequence[Ratio]) -> list[Ratio]:
        ring = self.ring
        nums, _ = ring.align([(weight.num, weight.den) for weight in weights])
        above, below = ring.split(whole.reduced())
        den = sum(nums, ring.zero) * below
        return [Ratio(ring, num * above, den) for num in nums]

    def flow(self, flow: Flow) -> list[Ratio]:
        try:
            return self._flow(flow)
        except LimitError as error:
            size, edges = flow.matrix.size, len(flow.matrix.chances)
            by_steps = costs.word_seconds(limits.size(flow.steps) * edges)
            in_words = min(by_steps, costs.recurrence_seconds(flow.steps, size, edges))
            in_balls = min(by_steps, costs.fixed_powering_seconds(flow.steps, size, 256))
            modulo, enclosed = (
                self._advises and s <= limits.limit("work") for s in (in_words, in_balls)
            )
            raise limits.advised(error, modulo, enclosed) from None

    def _flow(self, flow: Flow) -> list[Ratio]:
        ring, wanted = self.ring, flow.wanted.tolist()
        if self._prefers_powers(flow):
            nums, den = powers.exact(flow, ring)
            return [Ratio(ring, num, den) for num in nums]
        vectors = stepping.exact_vectors(flow, ring)
        kept = vectors if flow.trail else deque(vectors, maxlen=1)
        return [Ratio(ring, mass.get(i, ring.zero), den) for mass, den in kept for i in wanted]

    def _prefers_powers(self, flow: Flow) -> bool:
        """Refuses a flow that is too long for either. Numbers grow with each step in a cycle."""
        graph, ring, steps = flow.matrix.graph, self.ring, limits.size(flow.steps)
        looping = where(graph.sccs.inner[graph.sccs.labels] > 0)
        rows = WeighedRows(flow.matrix, ring)
        distributions = (rows[i][1] for i in looping[:: 1 + len(looping) // _SAMPLE].tolist())
        sample = [x for weights, total in distributions for x in (total, *weights)] or [ring.one]
        growth = math.log2(int(max(map(ring.norm, sample))))
        terms = math.prod(1 + degree * steps for degree in ring.degrees(*sample))
        bits = limits.size(int(min(growth * steps * terms, 1e30)))
        by_steps = costs.stepping_seconds(steps, int(graph.lengths[looping].sum()), bits)
        by_powers = costs.powering_seconds(flow.steps, graph.size, bits, not ring.symbols)
        # Powers may stay short, so they are tried even where long ones would be refused.
        is_small = costs.powering_seconds(flow.steps, graph.size, costs.GROWING_BITS, True) < 2
        too_long = by_steps > limits.limit("work")
        if not flow.trail and (by_powers < by_steps or (is_small and too_long)):
            if not is_small:
                limits.require("work", by_powers, flow.job)
                limits.require("memory", costs.powering_megabytes(graph.size, bits), flow.job)
            return True
        if growth:
            ring.require_power(flow.job, sample, steps)
        limits.require("work", by_steps, flow.job)
        return False
