"""Cut [0, 1] into the intervals on which one solution of a game with choices is optimal.

A sample point only suggests a policy. That policy is solved as a formula, and it is proved optimal
up to the nearest root, on either side, of any witness. What is left over is treated the same way.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from flint import fmpq, fmpz

from exactprob.algebra import roots
from exactprob.algebra.elements import Element, univariate
from exactprob.algebra.rings import RationalFunction
from exactprob.algebra.roots import Algebraic, Real
from exactprob.errors import InputError, UndefinedError
from exactprob.formulas.conditions import Span, cells
from exactprob.formulas.printing import describe
from exactprob.kernels.arrays import counting
from exactprob.progress import Task
from exactprob.solvers.mdp import optimal
from exactprob.solvers.mdp.problem import Solution, TotalRewardProblem
from exactprob.solvers.modes import Exactly
from exactprob.solvers.parametric.regions import Valuation, at_point, chosen, formulas_in, near

_UNIT = fmpq(0), fmpq(1)
_TRIES_WHERE_UNDEFINED = 3


class Stretch(NamedTuple):
    """An open interval, or a point if the ends are equal; and the play there."""

    low: Real
    high: Real
    play: Solution

    @property
    def span(self) -> Span:
        is_point = self.low == self.high
        return Span(self.low, self.high, is_point, is_point)


def with_values(problem: TotalRewardProblem, valuation: Valuation) -> TotalRewardProblem:
    model = problem.model.with_chances(chosen(problem.model.matrix.table, valuation))
    rewards = problem.rewards._replace(table=chosen(problem.rewards.table, valuation))
    return problem._replace(model=model, rewards=rewards)


def solve_at(problem: TotalRewardProblem, valuation: Valuation) -> Solution:
    there = with_values(problem, valuation)
    return optimal.solve(there, Exactly(), there.sample())


class Partition:
    """Empty until `cut` is called."""

    def __init__(self, problem: TotalRewardProblem, symbol: str) -> None:
        self.problem, self.symbol = problem, symbol
        self.intervals: list[Stretch] = []
        self.points: list[Stretch] = []
        # Where the graph or the sign of a loop's earnings changes, the value may jump.
        self.jumps: set[Real] = set()
        self._chances = formulas_in(problem.model.matrix.table)
        self._formulas = formulas_in(problem.model.matrix.table, problem.rewards.table)
        self._roots: dict[tuple[fmpz, ...], list[Real]] = {}

    def cut(self) -> Partition:
        self.jumps = self._graph_changes()
        pending = list(itertools.pairwise(roots.ascending(self.jumps)))
        with Task("finding the pieces") as task:
            while pending:
                low, high = pending.pop()
                if stretch := self._stretch(low, high):
                    self.intervals.append(stretch)
                    pending += [
                        (a, b) for a, b in ((low, stretch.low), (stretch.high, high)) if a != b
                    ]
                task.update(len(self.intervals))
        if not self.intervals:
            raise InputError(f"for every {self.symbol} from 0 to 1, a chance is negative")
        order = roots.ascending(stretch.low for stretch in self.intervals)
        self.intervals.sort(key=lambda stretch: order.index(stretch.low))
        self.points = list(self._points())
        return self

    def _graph_changes(self) -> set[Real]:
        conditions = (c for f in self._formulas for case in f.cases for c in case.guard)
        points = {cell.sample() for cell in cells(conditions) if cell.is_point and cell.on_unit()}
        nums = (v.num for f in self._chances for _, v in f.cases if isinstance(v, RationalFunction))
        return points | set(_UNIT) | set(self._zeros(nums))

    def _zeros(self, elements: Iterable[Element]) -> Iterator[Real]:
        for polynomial in map(univariate, elements):
            key = tuple((polynomial // polynomial.content()).coeffs())
            if key not in self._roots:
                self._roots[key] = roots.real_roots(polynomial, _UNIT)
            yield from self._roots[key]

    def values_near(self, point: fmpq) -> tuple[Valuation, Valuation] | None:
        """The formulas' values around a point, and at it; None if the game is not valid there."""
        around = near(self._formulas, point)
        there = at_point(around, {self.symbol: point})
        if len(there) < len(self._formulas):
            return None
        is_negative = any(isinstance(x := there[f], fmpq) and x < 0 for f in self._chances)
        return None if is_negative else (around, there)

    def _stretch(self, low: Real, high: Real) -> Stretch | None:
        undefined, start = 0, self.problem.start
        for point in _samples(low, high):
            if (values := self.values_near(point)) is None:
                return None
            suggested = solve_at(self.problem, values[1])
            if objection := suggested.objection(start):
                if (undefined := undefined + 1) < _TRIES_WHERE_UNDEFINED:
                    continue
                raise UndefinedError(f"at {self.symbol} = {describe(point)}, {objection.reason}")
            around = with_values(self.problem, values[0])
            hint = suggested.moves(counting(around.model.size))[0].copy()
            play = optimal.solve(around, Exactly(), around.sample(point), hint)
            jumps = set(self._zeros(play.validity.jumps))
            ends = {low, high} | jumps | set(self._zeros(play.validity.witnesses))
            if point not in ends:
                self.jumps |= jumps
                line = roots.ascending([*ends, point])
                return Stretch(line[line.index(point) - 1], line[line.index(point) + 1], play)
        raise AssertionError("the samples never run out")

    def _is_smooth(self, point: Real) -> bool:
        """Without cycles, and with chances in one piece, the value is continuous everywhere."""
        whole = all(len(f.cases) == 1 and f.value_near(point) is not None for f in self._formulas)
        return (
            isinstance(point, Algebraic) and whole and self.problem.model.topology.states.is_acyclic
        )

    def _points(self) -> Iterator[Stretch]:
        """The ends of the intervals. Away from a jump the value is continuous."""
        ends = {end: stretch.play for stretch in self.intervals for end in stretch[:2]}
        for end, beside in ends.items():
            if end not in self.jumps or self._is_smooth(end):
                yield Stretch(end, end, beside)
            elif not isinstance(end, Algebraic) and (values := self.values_near(end)):
                play = solve_at(self.problem, values[1])
                if not play.objection(self.problem.start):
                    yield Stretch(end, end, play)


def _samples(low: Real, high: Real) -> Iterator[fmpq]:
    """Ever more rationals strictly between the ends, with small denominators."""
    first, second = roots.gap(low, high)
    denominator = 7 * (1 / (second - first)).ceil()
    for step in itertools.count():
        yield fmpq(((first + second) * (denominator + step) / 2).floor(), denominator + step)
