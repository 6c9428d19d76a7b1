"""A uniform draw whose value is never fixed, as the program only compares it.

A draw is used in one of three ways, and any other use has it made at once.

- It is compared with whole numbers. Given the outcomes it is uniform on the range that is left.
- It is compared with other draws for equality. Say y is known to differ just from some draws that
  all differ from each other. Whatever the others' values, y is then uniform on the n - k values
  that those k leave. So it equals an x that differs from them all with chance 1/(n - k), and as
  n - k is constant, summing y out leaves the others uniform on what is known of them.
- It picks a cell of one table: a set, a list or a dict. A fresh draw is independent of the table,
  so it meets each cell with chance 1/n. Cells that no living draw points to can be told apart by
  their contents alone, so the table keeps just how many hold each value.
"""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Hashable, Sequence

import numpy as np

from exactprob.explore.simulation.program.steps import Value
from exactprob.explore.simulation.values.chances import RELATIONS, Relation
from exactprob.explore.simulation.values.paths import Refinement, need, path
from exactprob.explore.simulation.values.places import Place
from exactprob.explore.simulation.values.standins import INTEGERS, Scalar
from exactprob.explore.simulation.values.tallies import define_comparisons


class Draw:
    """A position from 0 up to a count. `low` and `high` are the ends of what is left of that."""

    def __init__(self, site: Place, low: int, high: int, is_fresh: bool = True) -> None:
        self.site, self.low, self.high, self.is_fresh = site, low, high, is_fresh
        self.same_as: Draw | None = None
        # None unless it has been compared with other draws.
        self.differs: set[Draw] | None = None

    def root(self) -> Draw:
        return self if self.same_as is None else self.same_as.root()

    def equals(self, other: Draw, count: int) -> bool:
        if self is other or other in (self.differs or ()):
            return self is other
        for draw in (self, other):
            if draw.is_fresh:
                draw.is_fresh, draw.differs = False, set()
        for x, y in ((self, other), (other, self)):
            if x.differs is not None and y.differs is not None and y.differs <= x.differs:
                if not y.is_simplicial():
                    continue
                if path().among([1, count - len(y.differs) - 1]):
                    x.differs.add(y)
                    y.differs.add(x)
                    return False
                for third in y.differs:
                    (third.differs or set()).discard(y)
                y.same_as = x
                return True
        return need(self.site.draw_at_once)

    def is_simplicial(self) -> bool:
        others = self.differs or set()
        return all(len(others & (x.differs or set())) == len(others) - 1 for x in others)


class Label(Scalar):
    """The member of `domain` at a drawn position. The members are distinct."""

    __slots__ = ("_domain", "_draw", "_kind")
    _blame = 2

    def __init__(self, draw: Draw, domain: Sequence[Hashable], kind: type | None) -> None:
        self._draw, self._domain, self._kind = draw, domain, kind

    def _refinement(self) -> Refinement:
        return self._draw.site.draw_at_once

    def __add__(self, other: Value) -> Value:
        domain = self._domain
        if type(other) is not int or not isinstance(domain, range):
            return self._derived(other)
        shifted = range(domain.start + other, domain.stop + other, domain.step)
        return Label(self._draw, shifted, self._kind)

    __radd__ = __add__

    def __sub__(self, other: Value) -> Value:
        return self + -other if type(other) is int else self._derived(other)

    def _compared(self, relation: Relation, other: Value) -> Value:
        draw, domain = self._draw.root(), self._domain
        is_numpy = self._kind is np.int64 or type(other) is np.int64
        if type(other) is Label and relation in ("=", "!=") and other._domain == domain:
            truth = np.bool_ if is_numpy or other._kind is np.int64 else bool
            return truth(draw.equals(other._draw.root(), len(domain)) == (relation == "="))
        is_narrowed = draw.high - draw.low < len(domain)
        is_whole = type(other) in INTEGERS and isinstance(domain, range) and domain.step == 1
        if not is_whole or not (draw.is_fresh or is_narrowed):
            self._stumped_by(other)
        assert isinstance(domain, range)
        at = int(other) - domain.start
        cuts = {"<": [at], ">=": [at], "<=": [at + 1], ">": [at + 1]}.get(relation, [at, at + 1])
        ends = [draw.low, *(cut for cut in cuts if draw.low < cut < draw.high), draw.high]
        if len(ends) > 2:
            part = path().among([high - low for low, high in itertools.pairwise(ends)])
            draw.low, draw.high, draw.is_fresh = ends[part], ends[part + 1], False
        return (np.bool_ if is_numpy else bool)(RELATIONS[relation](draw.low, at))


define_comparisons(Label)


class Cells:
    """A table with a cell for each member of a domain."""

    def __init__(self, domain: Sequence[Hashable], unnamed: Counter[Value]) -> None:
        self.domain, self.unnamed = domain, unnamed
        self.named: dict[Draw, Value] = {}

    def contents(self) -> Counter[Value]:
        return self.unnamed + Counter(self.named.values())

    def find(self, label: Label) -> Draw:
        """The key in `named` of the cell that the label points to."""
        draw = label._draw.root()
        if label._domain != self.domain or not (draw.is_fresh or draw in self.named):
            label._unanswered()
        if draw in self.named:
            return draw
        values, others = list(self.unnamed), list(self.named)
        taken = path().among([*self.unnamed.values(), *(1 for _ in others)])
        draw.is_fresh = False
        if taken >= len(values):
            draw.same_as = others[taken - len(values)]
            return draw.same_as
        self.unnamed[values[taken]] -= 1
        self.named[draw] = values[taken]
        return draw
