"""The best play of a game with a symbol: a policy for each interval of its values."""

from __future__ import annotations

import functools
from collections.abc import Callable, Hashable, Iterator
from typing import TypeVar

from flint import fmpq

from exactprob.algebra.roots import approximate
from exactprob.errors import InputError, UndefinedError, brief
from exactprob.explore.source import Submodel
from exactprob.formulas.bridge import real_to_sympy
from exactprob.formulas.printing import Printer
from exactprob.kernels.arrays import Ints
from exactprob.model.states import State
from exactprob.numbers.exact import short
from exactprob.numbers.reading import read_chance
from exactprob.questions.formula import Formula, publish
from exactprob.questions.strategy import Restart, Strategy, defined, given_by, height
from exactprob.solvers.modes import Exactly, Mode
from exactprob.solvers.policies import IntervalPolicy, PiecewisePolicy, Policy

T = TypeVar("T")


def as_strategy(submodel: Submodel, policy: Policy, restart: Restart, mode: Mode) -> Strategy:
    kind = PiecewiseStrategy if isinstance(policy, PiecewisePolicy) else Strategy
    return kind(submodel, policy, restart, mode)


def _no_restart(state: State, rounds_left: int) -> Strategy:
    raise InputError("play from the start never has these rounds left in this state")


class Piece(Strategy):
    """The best play while the symbol lies strictly between `low` and `high`."""

    _best: IntervalPolicy

    @property
    def low(self) -> object:
        return real_to_sympy(self._best.stretch.low)

    @property
    def high(self) -> object:
        return real_to_sympy(self._best.stretch.high)

    def _range(self) -> str:
        return Printer(()).span(self._best.stretch.span, self._best.model.symbols[0])

    def _middle(self) -> fmpq:
        return approximate(self._best.stretch.span.sample())

    def _plot_note(self) -> str:
        return f"at {self._best.model.symbols[0]} = {short(self._middle())}, in {self._range()}"

    def _heights(self, nodes: Ints) -> list[float]:
        middle = publish(self._middle())
        return [height(x(middle) if isinstance(x, Formula) else x) for x in self._values(nodes)]

    def __repr__(self) -> str:
        return f"for {self._range()}, {super().__repr__()}"


class PiecewiseStrategy(Strategy):
    """The best play of a game with a symbol. Its values are formulas over [0, 1].

    `moves` and `policy` answer where all pieces agree and the value never jumps; otherwise ask a
    piece, or `at`.
    """

    _best: PiecewisePolicy

    @property
    def _symbol(self) -> str:
        return self._best.partition.symbol

    @functools.cached_property
    def pieces(self) -> tuple[Piece, ...]:
        """The intervals with one policy each, ascending."""
        pieces = (Piece(self._submodel, x, _no_restart, Exactly()) for x in self._best.pieces())
        return tuple(given_by(piece, self, "_piece", i) for i, piece in enumerate(pieces))

    def _piece(self, position: int) -> Piece:
        """Stored pieces name this method."""
        return self.pieces[position]

    def at(self, *value: object, **named: object) -> Strategy:
        """The best play at one value of the symbol, as in `at(p="0.4")`, with the ties there."""
        symbol = self._symbol
        if len(value) + len(named) != 1 or set(named) - {symbol}:
            raise InputError(f"at() takes one value, for {symbol}")
        point = read_chance((*value, *named.values())[0], symbol)
        if (policy := self._best.at(point)) is None:
            raise UndefinedError(f"at {symbol} = {short(point)} a chance is negative or undefined")

        def restart(state: State, rounds_left: int) -> Strategy:
            other = self._restart(state, rounds_left)
            return other.at(publish(point)) if isinstance(other, PiecewiseStrategy) else other

        pinned = defined(Strategy(self._submodel, policy, restart, Exactly()))
        return given_by(pinned, self, "at", publish(point))

    def _plot_note(self) -> str:
        raise InputError(
            f"this best play depends on {self._symbol}; plot one of .pieces, "
            f".at({self._symbol}=...), or the formula .value"
        )

    def _agreed(self, answer: Callable[[Piece], T], node: int) -> T:
        answers = [answer(piece) for piece in self.pieces]
        if any(other != answers[0] for other in answers) or self._best.jumps(node):
            raise InputError(
                f"the best move in state {brief(self._best.model.state(node))} depends on "
                f"{self._symbol}; ask one of .pieces, or .at({self._symbol}=...)"
            )
        return answers[0]

    def _moves(self, node: int) -> tuple[Hashable, ...]:
        return self._agreed(lambda piece: piece._moves(node), node)

    def _policy(self, node: int) -> Hashable:
        return self._agreed(lambda piece: piece._policy(node), node)

    def _records(self, most: int | None = None) -> Iterator[dict[str, object]]:
        for piece in self.pieces:
            for record in piece._records(most):
                yield {"range": piece._range(), **record}
