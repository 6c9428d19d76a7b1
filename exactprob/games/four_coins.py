"""The rules of four coins. Only A's lead matters, so the game is a sum of leads."""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence, Sized
from fractions import Fraction
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple, cast

from flint import fmpq

from exactprob.algebra.elements import Element, integer
from exactprob.algebra.rings import INTEGERS, Ring, Scalar, ring_of
from exactprob.costs import games as costs
from exactprob.errors import InputError, brief
from exactprob.formulas.reading import Quantity, read_chance_or_formula
from exactprob.games import leads
from exactprob.games.result import Cases, Growth, Result, evaluate, number, plain
from exactprob.numbers.reading import read_number, read_whole
from exactprob.output.charts import Chart, LineStyle, Series, spread
from exactprob.questions.formula import Answer, Formula, publish

if TYPE_CHECKING:
    from exactprob.questions.chain import Chain

# Rows are A's coins and columns B's: two heads, one, none. A cell is (A's points, B's points).
PAYOFFS = (
    ((1, 0), (1, -1), (2, -1)),
    ((0, 1), (0, 0), (1, 0)),
    ((-1, 2), (0, 0), (0, -1)),
)

Payoffs = Sequence[Sequence[Sequence[Fraction | int]]]
# The rounds left, and A's lead.
_State = tuple[int, Fraction | int]


class Round(NamedTuple):
    round: int
    a_wins: Answer
    b_wins: Answer
    tie: Answer


def four_coins(
    rounds: object = 20, p: object = "1/2", p_b: object = None, payoffs: object = None
) -> FourCoins:
    """Each round A and B toss two coins each and score by a table. The higher total wins.

    A's coins show heads with chance p, and B's with p_b, which defaults to p. `payoffs` has a row
    for A's HH, HT or TH, and TT, a column for B's, and (A's points, B's points) in each cell.
    """
    return FourCoins(
        rounds=read_whole(rounds, "rounds"),
        p=read_chance_or_formula(p, "p"),
        p_b=None if p_b is None else read_chance_or_formula(p_b, "p_b"),
        payoffs=None if payoffs is None else _read_payoffs(payoffs, "payoffs", (3, 3, 2)),
    )


def _read_payoffs(value: object, name: str, shape: tuple[int, ...]) -> object:
    """One level of the table, whose name is for messages."""
    if not shape:
        return publish(read_number(value, name))
    is_list = isinstance(value, Sized) and not isinstance(value, (str, bytes, set, Mapping))
    if not (is_list and isinstance(value, Iterable) and len(cast(Sized, value)) == shape[0]):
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
    _payoffs: Payoffs | None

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

    def chain(self) -> Chain:
        """The game as a Chain. A state is (rounds left, A's points less B's)."""
        from exactprob.questions.chain import Chain

        return Chain((self._rounds, 0), self._step)

    def _step(self, state: _State) -> list[tuple[object, _State]]:
        left, lead = state
        gains = self._gains.items() if left else ()
        return [(chance, (left - 1, plain(lead + gain))) for gain, chance in gains]

    @cached_property
    def _gains(self) -> dict[Fraction | int, Fraction | Formula]:
        """The chance of each change of A's lead in one round."""
        coins = publish(self._p), publish(self._p if self._p_b is None else self._p_b)
        tosses = itertools.product(*((p * p, 2 * p * (1 - p), (1 - p) * (1 - p)) for p in coins))
        cells = itertools.chain(*(self._payoffs or PAYOFFS))
        gains: dict[Fraction | int, Fraction | Formula] = {}
        for (a, b), (first, second) in zip(cells, tosses, strict=True):
            gains[a - b] = gains.get(a - b, 0) + first * second
        return gains

    @cached_property
    def _last_round(self) -> list[Answer]:
        return self._chances(lambda ring, weights: [leads.after(ring, weights, self._rounds)])

    @cached_property
    def _each_round(self) -> list[Answer]:
        return self._chances(lambda ring, weights: leads.each_round(ring, weights, self._rounds))

    def _chances(
        self, method: Callable[[Ring, leads.Leads], Iterable[leads.Standings]]
    ) -> list[Answer]:
        def rule(p: Scalar, p_b: Scalar) -> Cases:
            ring, chances = ring_of([p, p_b]), []
            for signs in method(ring, self._leads(ring, p, p_b)):
                total = sum(signs, ring.zero)
                chances += [ring.quotient(weight, total) for weight in signs]
            return [((), chances)]

        return evaluate([self._p, self._p if self._p_b is None else self._p_b], rule)

    def _leads(self, ring: Ring, p: Scalar, p_b: Scalar) -> leads.Leads:
        cells = itertools.chain(*(self._payoffs or PAYOFFS))
        whole, _ = INTEGERS.common(read_number(a - b, "a lead") for a, b in cells)
        tosses = itertools.product(_two_coins(ring, p), _two_coins(ring, p_b))
        weights: defaultdict[int, Element] = defaultdict(lambda: ring.zero)
        for lead, (first, second) in zip(whole, tosses, strict=True):
            weights[int(integer(lead))] += first * second
        return {lead: weight for lead, weight in weights.items() if weight}

    def _growth(self) -> Growth:
        """A polynomial, over the denominator of a fixed chance for each of that player's tosses."""
        fixed = sum(p.q.bit_length() for p in (self._p, self._p_b) if isinstance(p, fmpq))
        return Growth(degree=4 * self._rounds, measure_bits=2 * self._rounds * fixed)

    def _chart(self) -> Chart:
        if self._rounds <= costs.MOST_PLOTTED_ROUNDS:
            rows = self.table()
        else:
            games = (self._with(rounds=n) for n in spread(self._rounds, 25))
            rows = [Round(game._rounds, *game._last_round) for game in games if game._rounds]
        style: LineStyle = "dotted line" if len(rows) <= 60 else "line"
        curves = [
            Series("A wins", [(row.round, number(row.a_wins)) for row in rows], style),
            Series("B wins", [(row.round, number(row.b_wins)) for row in rows], style),
            Series("tie", [(row.round, number(row.tie)) for row in rows], style),
        ]
        return Chart(self._call(), "round", "chance", curves, whole_x=True)


def _two_coins(ring: Ring, p: Scalar) -> tuple[Element, Element, Element]:
    heads, total = ring.split(p)
    tails = total - heads
    return heads * heads, 2 * heads * tails, tails * tails
