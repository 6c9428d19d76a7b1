"""The rules of four coins. Only A's lead matters, so the game is a sum of leads."""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sized
from functools import cached_property
from typing import Any, NamedTuple

from exactprob.algebra.elements import Element
from exactprob.algebra.rings import INTEGERS, Ring, Scalar, ring_of
from exactprob.errors import InputError, brief
from exactprob.formulas.reading import Quantity, read_chance
from exactprob.games import leads
from exactprob.games.result import Cases, Result, evaluate
from exactprob.numbers.reading import read_number, read_whole
from exactprob.output.charts import Chart, Series, spread
from exactprob.questions.formula import Answer, publish

# Rows are A's coins and columns B's: two heads, one, none. A cell is (A's points, B's points).
PAYOFFS = (
    ((1, 0), (1, -1), (2, -1)),
    ((0, 1), (0, 0), (1, 0)),
    ((-1, 2), (0, 0), (0, -1)),
)
_WHOLE_TABLE = 1_000


class Round(NamedTuple):
    round: int
    a_wins: Answer
    b_wins: Answer
    tie: Answer


def four_coins(
    rounds: object = 20, p: object = "1/2", p_b: object = None, payoffs: Any = None
) -> FourCoins:
    """Each round A and B toss two coins each and score by a table. The higher total wins.

    A's coins show heads with chance p, and B's with p_b, which defaults to p. `payoffs` has a row
    for A's HH, HT or TH, and TT, a column for B's, and (A's points, B's points) in each cell.
    """
    return FourCoins(
        rounds=read_whole(rounds, "rounds"),
        p=read_chance(p, "p"),
        p_b=None if p_b is None else read_chance(p_b, "p_b"),
        payoffs=None if payoffs is None else _read_payoffs(payoffs, "payoffs", (3, 3, 2)),
    )


def _read_payoffs(value: Any, name: str, shape: tuple[int, ...]) -> Any:
    if not shape:
        return publish(read_number(value, name))
    listed = isinstance(value, Sized) and not isinstance(value, (str, bytes, set, Mapping))
    if not listed or len(value) != shape[0]:
        raise InputError(
            f"payoffs must be 3 rows of 3 pairs of points, but {name} is {brief(value)}"
        )
    return tuple(_read_payoffs(item, f"{name}[{i}]", shape[1:]) for i, item in enumerate(value))


class FourCoins(Result):
    _name, _label = "four_coins", "chance that A wins"
    _shown = ("a_wins", "b_wins", "tie")
    _rounds: int
    _p: Quantity
    _p_b: Quantity | None
    _payoffs: Any

    @property
    def a_wins(self) -> Answer:
        return self._last_round[0]

    @property
    def b_wins(self) -> Answer:
        return self._last_round[1]

    @property
    def tie(self) -> Answer:
        return self._last_round[2]

    def table(self) -> list[Round]:
        """The three chances if the game stopped after each round."""
        return [Round(i + 1, *self._each_round[3 * i : 3 * i + 3]) for i in range(self._rounds)]

    @cached_property
    def _last_round(self) -> list[Answer]:
        return self._chances(lambda ring, weights: [leads.after(ring, weights, self._rounds)])

    @cached_property
    def _each_round(self) -> list[Answer]:
        return self._chances(lambda ring, weights: leads.each_round(ring, weights, self._rounds))

    def _chances(
        self, method: Callable[[Ring, leads.Leads], Iterable[leads.Signs]]
    ) -> list[Answer]:
        def rule(p: Scalar, p_b: Scalar) -> Cases:
            ring, chances = ring_of([p, p_b]), []
            for signs in method(ring, self._leads(ring, p, p_b)):
                total = sum(signs)
                chances += [ring.quotient(weight, total) for weight in signs]
            return [((), chances)]

        return evaluate([self._p, self._p if self._p_b is None else self._p_b], rule)

    def _leads(self, ring: Ring, p: Scalar, p_b: Scalar) -> leads.Leads:
        cells = itertools.chain(*(self._payoffs or PAYOFFS))
        whole, _ = INTEGERS.common(read_number(a - b, "a lead") for a, b in cells)
        tosses = itertools.product(_two_coins(ring, p), _two_coins(ring, p_b))
        weights: defaultdict[int, Element] = defaultdict(int)
        for lead, (first, second) in zip(whole, tosses, strict=True):
            weights[int(lead)] += first * second
        return {lead: weight for lead, weight in weights.items() if weight}

    def _chart(self) -> Chart:
        if self._rounds <= _WHOLE_TABLE:
            rows = self.table()
        else:
            games = (FourCoins(**self._arguments | {"rounds": n}) for n in spread(self._rounds, 25))
            rows = [Round(game._rounds, *game._last_round) for game in games if game._rounds]
        style: Any = "dotted line" if len(rows) <= 60 else "line"
        curves = [
            Series(name, [(row.round, row[i]) for row in rows], style)
            for i, name in enumerate(("A wins", "B wins", "tie"), 1)
        ]
        return Chart(self._call(), "round", "chance", curves, whole_x=True)


def _two_coins(ring: Ring, p: Scalar) -> tuple[Element, Element, Element]:
    heads, total = ring.split(p)
    tails = total - heads
    return heads * heads, 2 * heads * tails, tails * tails
