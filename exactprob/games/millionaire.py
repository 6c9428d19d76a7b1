"""Millionaire, in closed form. docs/games.md proves both branches.

Only k = floor(money * 2^rounds / goal) matters: the money can turn k of the 2^rounds sequences of
wins and losses into a success.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator
from fractions import Fraction
from functools import cached_property
from typing import TYPE_CHECKING

from flint import fmpq, fmpz

from exactprob import limits
from exactprob.algebra.rings import Scalar, ring_of
from exactprob.algebra.sums import homogeneous, nested_sum
from exactprob.costs import games as costs
from exactprob.formulas.conditions import where
from exactprob.formulas.reading import Quantity, read_chance_or_formula
from exactprob.games.result import Cases, Growth, Result, evaluate, number, plain
from exactprob.numbers.reading import read_amount, read_whole
from exactprob.output.charts import Chart, Series
from exactprob.progress import track
from exactprob.questions.formula import Answer, publish

if TYPE_CHECKING:
    from exactprob.questions.decision import Decision

_JOB = "this game of Millionaire"
_HALF = fmpq(1, 2)

# The rounds left, and the money.
_State = tuple[int, Fraction | int]


def millionaire(rounds: object, p: object, money: object, goal: object = 1_000_000) -> Millionaire:
    """Each round, stake any part of your money: gain it with chance p, or else lose it.

    You win by ending with at least `goal`.
    """
    return Millionaire(
        rounds=read_whole(rounds, "rounds"),
        p=read_chance_or_formula(p, "p"),
        money=read_amount(money, "money"),
        goal=read_amount(goal, "goal"),
    )


class Millionaire(Result):
    _name, _label = "millionaire", "best chance of reaching the goal"
    _shown = ("wins", "stake")
    _rounds: int
    _p: Quantity
    _money: fmpq
    _goal: fmpq

    @cached_property
    def wins(self) -> Answer:
        """The chance of winning under best play."""

        def rule(p: Scalar) -> Cases:
            if not self._sequences(p):
                yield (), [fmpq(1 if self._money >= self._goal else 0)]
                return
            for relation, play in (("<=", self._bold), (">", self._likeliest)):
                if (guard := where(p, relation, _HALF)) is not None:
                    yield guard, [play(p)]

        return evaluate([self._p], rule)[0]

    @cached_property
    def stake(self) -> Answer:
        """An optimal first stake; 0 when the result is already certain."""

        def rule(p: Scalar) -> Cases:
            if not self._sequences(_HALF):
                yield (), [fmpq(0)]
                return
            yield where(p, "<=", _HALF), [min(self._money, self._goal - self._money)]
            if (guard := where(p, ">", _HALF)) is not None:
                yield guard, [self._likeliest_stake()]

        return evaluate([self._p], rule)[0]

    def decision(self) -> Decision:
        """The game as a Decision. A state is (rounds left, money), and a move is a stake.

        With r rounds left the money is a multiple of goal / 2^r. The start is rounded down to one,
        which costs nothing. The game ends when the rounds or the money run out, or at the goal.
        """
        from exactprob.questions.decision import Decision

        if self._money >= self._goal:
            return Decision((self._rounds, plain(self._money)), self._moves)
        k, sequences = self._sequences(_HALF), fmpz(2) ** self._rounds
        # The second round alone has about this many.
        transitions = limits.size(int(min(k, sequences - k))) ** 2 / 4
        limits.require("transitions", transitions, f"{_JOB} as a Decision")
        return Decision((self._rounds, plain(self._goal * k / sequences)), self._moves)

    def _moves(self, state: _State) -> dict[Fraction | int, list[tuple[object, _State]]]:
        """A stake splits k units into those that follow a win and those that follow a loss."""
        left, money = state[0], read_amount(state[1], "money")
        if not left or not 0 < money < self._goal:
            return {}
        unit, p = self._goal / fmpz(2) ** left, publish(self._p)
        k, q = int((money / unit).floor()), 1 - p
        moves: dict[Fraction | int, list[tuple[object, _State]]] = {}
        for won in range((k + 1) // 2, min(k, 1 << (left - 1)) + 1):
            stake = (2 * won - k) * unit
            up, down = plain(money + stake), plain(money - stake)
            moves[plain(stake)] = [(p, (left - 1, up)), (q, (left - 1, down))]
        return moves

    def _sequences(self, p: Scalar) -> fmpz:
        """k, or 0 if the goal is reached already. Refuses a game too large for this p."""
        ring = ring_of([p])
        heads, total = ring.split(p)
        weights = [heads, total - heads, total]
        bits = ring.require_power(_JOB, weights, limits.size(self._rounds))
        limits.require("work", costs.millionaire_seconds(bits), _JOB)
        if self._money >= self._goal:
            return fmpz(0)
        return (self._money * fmpz(2) ** self._rounds / self._goal).floor()

    def _bold(self, p: Scalar) -> Scalar:
        """Stake all that the goal needs. From the top, each binary digit of k is one round."""
        ring = ring_of([p])
        heads, total = ring.split(p)
        digits = format(int(self._sequences(p)), f"0{self._rounds}b").rstrip("0")
        steps = {"1": (heads, total - heads, total), "0": (ring.zero, heads, total)}
        rounds = track((steps[digit] for digit in digits), "playing the rounds", len(digits))
        return ring.quotient(nested_sum(rounds), total ** len(digits))

    def _covered(self) -> Iterator[tuple[fmpz, fmpz]]:
        """For 0, 1, ... losses: how many such sequences the money covers, and out of how many."""
        limits.require("work", costs.millionaire_counting_seconds(self._rounds), _JOB)
        left, count = self._sequences(_HALF), fmpz(1)
        for losses in track(range(self._rounds + 1), "counting sequences", self._rounds // 2):
            yield min(left, count), count
            if (left := left - count) <= 0:
                return
            count = count * (self._rounds - losses) // (losses + 1)

    def _likeliest(self, p: Scalar) -> Scalar:
        """The total chance of the k sequences with the fewest losses."""
        ring = ring_of([p])
        heads, total = ring.split(p)
        losses = -1

        def counts() -> Iterator[fmpz]:
            nonlocal losses
            for covered, _ in self._covered():
                losses += 1
                yield covered

        chance = homogeneous(counts(), total - heads, heads) * heads ** (self._rounds - losses)
        return ring.quotient(chance, total**self._rounds)

    def _likeliest_stake(self) -> fmpq:
        """The stake is the surplus of covered sequences that start with a win over the others.

        With j the most losses, the full classes give a surplus of C(n - 1, j - 1). The last class
        is filled first with its C(n - 1, j) sequences that start with a win.
        """
        losses, (covered, count) = deque(enumerate(self._covered()), maxlen=1)[0]
        loss_first = count * losses // self._rounds
        win_first = min(covered, count - loss_first)
        surplus = loss_first + win_first - (covered - win_first)
        return self._goal * surplus / fmpz(2) ** self._rounds

    def _growth(self) -> Growth:
        """Bold play gives a polynomial with whole coefficients."""
        return Growth(degree=self._rounds, measure_bits=0)

    def _chart(self) -> Chart:
        steps = costs.millionaire_plotted_steps(self._rounds)
        amounts = [self._goal * k / steps for k in range(steps + 1)]
        points = [(publish(x), number(self._with(money=x).wins)) for x in amounts]
        curves = [
            Series(self._label, points, "steps" if self._rounds <= 10 else "line"),
            Series("this game", [(publish(self._money), number(self.wins))], "points"),
        ]
        return Chart(self._call(), "money", self._label, curves)
