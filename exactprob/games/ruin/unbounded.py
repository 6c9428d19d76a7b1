"""Ruin against a purse that never runs out."""

from __future__ import annotations

import math
from functools import cached_property
from typing import TYPE_CHECKING

from flint import fmpq

from exactprob import limits
from exactprob.algebra.rings import Scalar, ring_of
from exactprob.errors import InputError, LimitError, UndefinedError
from exactprob.formulas.conditions import where
from exactprob.games.result import Cases, Growth, evaluate
from exactprob.games.ruin import wiener_hopf
from exactprob.games.ruin.game import CHANCE, MEAN, VARIANCE, Figure, Ruin, one_sided
from exactprob.games.ruin.wiener_hopf import JOB, Walk
from exactprob.numbers.enclosure import Enclosure
from exactprob.output import charts
from exactprob.output.showing import Style
from exactprob.questions.formula import publish

if TYPE_CHECKING:
    from exactprob.questions.chain import Chain

_SOLVERS = {CHANCE: wiener_hopf.ruin_chance, MEAN: wiener_hopf.mean, VARIANCE: wiener_hopf.variance}


class UnboundedRuin(Ruin):
    """One purse, or both, is infinite. The game is a walk of the money in the other."""

    @cached_property
    def a_wins(self) -> Figure:
        return self._zero if self._b == math.inf else self._ruined

    @cached_property
    def b_wins(self) -> Figure:
        return self._zero if self._a == math.inf else self._ruined

    @cached_property
    def endless(self) -> Figure:
        """The chance that nobody ever loses."""
        return 1 - self._ruined

    @cached_property
    def _zero(self) -> Figure:
        return evaluate([self._p], lambda _: [((), [fmpq(0)])])[0]

    @cached_property
    def _ruined(self) -> Figure:
        return self._quantity(CHANCE)

    def _walk(self, p: Scalar) -> Walk:
        if self._a == self._b:  # Nobody can run out, as if nobody paid.
            return Walk(0, 0, 0, p)
        unit = math.gcd(self._c, self._d) or 1
        if self._b == math.inf:
            return Walk(self._a // unit, self._c // unit, self._d // unit, p)
        return Walk(self._b // unit, self._d // unit, self._c // unit, 1 - p)

    def _quantity(self, order: int) -> Figure:
        if isinstance(self._p, fmpq) and _needs_roots(walk := self._walk(self._p), order):
            value = wiener_hopf.solve(walk, _SOLVERS[order])
            return value if isinstance(value, Enclosure) else publish(value)
        return evaluate([self._p], lambda p: _cases(self._walk(p), order))[0]

    def chain(self) -> Chain:
        """The game as an infinite Chain. A state is A's money, or at the end "B wins"."""
        if self._a == math.inf:
            raise InputError("a state of the chain is A's money, so let B have the endless purse")
        return super().chain()

    def plot(
        self, file: charts.File = None, *, ax: charts.Axes | None = None, overwrite: bool = False
    ) -> charts.Figure:
        raise InputError(
            "a plot of ruin shares out the whole money, which is infinite; give a large purse, "
            "or plot one of the formulas in p"
        )

    def _grid(self) -> list[list[str]]:
        lines = []
        for name in self._shown:
            try:
                lines += Style().text_lines({name: getattr(self, name)})
            except (LimitError, UndefinedError) as error:
                lines.append([name, str(error)])
        return lines

    def _growth(self) -> Growth:
        return Growth(degree=0, measure_bits=0)  # No bound is known, so none is used.


def _needs_roots(walk: Walk, order: int) -> bool:
    if not (walk.down and walk.up and walk.p and 1 - walk.p):
        return False
    if order == CHANCE:
        return where(walk.fall, "<") is not None
    return walk.down > 1 and where(walk.fall, ">") is not None


def _cases(walk: Walk, order: int) -> Cases:
    """The answers that are rational functions. Ruin is sure unless the walk drifts up."""
    if not (walk.down and walk.p):
        yield (), [fmpq(0) if order == CHANCE else math.inf]
    elif not (walk.up and 1 - walk.p):
        yield from one_sided(walk.start // walk.down, walk.p, fmpq(1), order)
    elif order == CHANCE:
        yield where(walk.fall, ">="), [fmpq(1)]
        if (rising := where(walk.fall, "<")) is not None:
            yield rising, [_chance_with_unit_gains(walk)]
    else:
        yield where(walk.fall, "<="), [math.inf]
        if (falling := where(walk.fall, ">")) is not None:
            _require_unit(walk.down, "duration", "pays")
            # The walk ends at -1, after start + 1 independent falls of one step.
            mean = (walk.start + 1) / walk.fall
            yield falling, [mean if order == MEAN else mean * walk.step_variance / walk.fall**2]


def _chance_with_unit_gains(walk: Walk) -> Scalar:
    """Survival has the generating function (q - down p)/(q - t + p t^(down + 1))."""
    _require_unit(walk.up, "chance of ruin", "is paid")
    start, down, p, q = walk.start, walk.down, walk.p, 1 - walk.p
    ring = ring_of([p])
    heads, total = ring.split(p)
    ring.require_power(JOB, [heads, total - heads, total], limits.size(start + 1))
    if down == 1:
        return (p / q) ** (start + 1)
    cycle = -p * q ** min(down, start)  # With down > start, it is only multiplied by 0.
    paths: Scalar = fmpq(0)
    for k in reversed(range(start // (down + 1) + 1)):
        paths = paths * cycle + math.comb(start - down * k, k)
    return 1 - (q - down * p) * paths / q ** (start + 1)


def _require_unit(stake: int, quantity: str, verb: str) -> None:
    if stake > 1:
        raise UndefinedError(
            f"the {quantity} has a formula in p only if the stake that the finite purse {verb} "
            "divides the other; here it needs the roots of a polynomial, so give a number for p"
        )
