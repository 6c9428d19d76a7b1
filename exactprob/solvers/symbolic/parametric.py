"""Cut [0, 1] into the intervals on which one solution of a game with choices is optimal.

A sample point only suggests a policy. That policy is solved as a formula, and it is proved optimal
up to the nearest root, on either side, of any witness. What is left over is treated the same way.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from flint import fmpq, fmpz_poly

from exactprob.algebra import roots
from exactprob.algebra.rings import RationalFunction, Scalar, substitute
from exactprob.algebra.roots import Algebraic, Real
from exactprob.errors import InputError, UndefinedError
from exactprob.formulas.conditions import Span, cells, point_span
from exactprob.formulas.piecewise import Piecewise
from exactprob.formulas.printing import describe
from exactprob.progress import Task
from exactprob.solvers.play.arena import Arena, Solved

_UNIT = fmpq(0), fmpq(1)
_TRIES_WHERE_UNDEFINED = 3


class Stretch(NamedTuple):
    """An open interval or a point, and the solution there."""

    span: Span
    solved: Solved


class Partition:
    def __init__(self, arena: Arena) -> None:
        self.arena, self.symbol = arena, arena.symbols[0]
        self._roots: dict[tuple[Any, ...], list[Real]] = {}
        self.intervals: list[Stretch] = []
        # Where the graph or the sign of a loop's earnings changes, the value may jump.
        self.jumps = self._graph_changes()
        pending = list(itertools.pairwise(roots.ascending(self.jumps)))
        with Task("finding the pieces") as task:
            while pending:
                low, high = pending.pop()
                if stretch := self._stretch(low, high):
                    self.intervals.append(stretch)
                    rest = ((low, stretch.span.low), (stretch.span.high, high))
                    pending += [(a, b) for a, b in rest if a != b]  # type: ignore[misc]
                task.update(len(self.intervals))
        if not self.intervals:
            raise InputError(f"for every {self.symbol} from 0 to 1, a chance is negative")
        order = roots.ascending(s.span.low for s in self.intervals if s.span.low is not None)
        self.intervals.sort(key=lambda stretch: order.index(stretch.span.low))  # type: ignore[arg-type]
        self.points = list(self._points())

    def _graph_changes(self) -> set[Real]:
        functions = [q for q in self.arena.quantities if isinstance(q, Piecewise)]
        conditions = (c for f in functions for case in f.cases for c in case.guard)
        points = {cell.sample() for cell in cells(conditions) if cell.is_point and cell.on_unit()}
        chances = (q for q in self.arena.graph.laws.chances.values if isinstance(q, Piecewise))
        tops = (v.top for f in chances for _, v in f.cases if isinstance(v, RationalFunction))
        return points | set(_UNIT) | set(self._zeros(tops))

    def _zeros(self, polynomials: Iterable[fmpz_poly]) -> Iterator[Real]:
        for polynomial in polynomials:
            key = tuple((polynomial // polynomial.content()).coeffs())
            if key not in self._roots:
                self._roots[key] = roots.real_roots(polynomial, _UNIT)
            yield from self._roots[key]

    def values_near(self, point: fmpq) -> tuple[list[Scalar], list[Scalar]] | None:
        """The quantities as formulas around a point, and at it; None if the game is not valid."""
        near: list[Any] = [
            q.value_near(point) if isinstance(q, Piecewise) else q for q in self.arena.quantities
        ]
        if any(value is None or isinstance(value, float) for value in near):
            return None
        there: list[Any] = [substitute(value, {self.symbol: point}) for value in near]
        count = len(self.arena.graph.laws.chances.values)
        return None if any(chance < 0 for chance in there[:count]) else (near, there)

    def _stretch(self, low: Real, high: Real) -> Stretch | None:
        undefined = 0
        for sample in _samples(low, high):
            if (values := self.values_near(sample)) is None:
                return None
            try:
                hint = self.arena.solve(values[1]).optimum.policy
            except UndefinedError as error:
                if (undefined := undefined + 1) < _TRIES_WHERE_UNDEFINED:
                    continue
                raise UndefinedError(f"at {self.symbol} = {describe(sample)}, {error}") from None
            solved = self.arena.solve(values[0], sample, hint)
            jumps = set(self._zeros(solved.optimum.loop_witnesses))
            ends = {low, high} | jumps | set(self._zeros(solved.optimum.witnesses))
            if sample not in ends:
                self.jumps |= jumps
                line = roots.ascending([*ends, sample])
                at = line.index(sample)
                return Stretch(Span(line[at - 1], line[at + 1], False, False), solved)
        raise AssertionError("the samples never run out")

    def _is_smooth(self, point: Real) -> bool:
        """Without cycles, and with chances in one piece, the value is continuous everywhere."""
        functions = [q for q in self.arena.quantities if isinstance(q, Piecewise)]
        whole = all(len(f.cases) == 1 and f.value_near(point) is not None for f in functions)
        return isinstance(point, Algebraic) and whole and not self.arena.has_loops

    def _points(self) -> Iterator[Stretch]:
        """The ends of the intervals. Away from a jump the value is continuous."""
        ends = {end: s.solved for s in self.intervals for end in (s.span.low, s.span.high)}
        for end, beside in ends.items():
            if end is not None and (end not in self.jumps or self._is_smooth(end)):
                yield Stretch(point_span(end), beside)
            elif end is not None and not isinstance(end, Algebraic):
                try:
                    if values := self.values_near(end):
                        yield Stretch(point_span(end), self.arena.solve(values[1]))
                except UndefinedError:
                    continue


def _samples(low: Real, high: Real) -> Iterator[fmpq]:
    """Ever more rationals strictly between the ends, with small denominators."""
    first, second = roots.gap(low, high)
    denominator = 7 * (1 / (second - first)).ceil()
    for step in itertools.count():
        yield fmpq(((first + second) * (denominator + step) / 2).floor(), denominator + step)
