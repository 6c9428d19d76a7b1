"""The best play of a game with a symbol: a policy for each interval of its values."""

from __future__ import annotations

import functools
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import TypeVar

import numpy as np
from flint import fmpq

from exactprob.algebra.rings import RationalFunction, substitute
from exactprob.algebra.roots import approximate
from exactprob.errors import InputError, UndefinedError, brief
from exactprob.formulas import calculus
from exactprob.formulas.bridge import real_to_sympy
from exactprob.formulas.piecewise import Piecewise, Value, agree, assemble
from exactprob.formulas.printing import Printer
from exactprob.formulas.reading import as_function
from exactprob.kernels.arrays import Ints, counting, ints, offsets
from exactprob.model.states import State
from exactprob.numbers.exact import from_flint, short
from exactprob.numbers.reading import read_chance
from exactprob.questions.board import Board
from exactprob.questions.formula import publish
from exactprob.questions.game import AnyAnswer, as_answer
from exactprob.questions.strategy import Restart, Strategy, defined, given_by, height
from exactprob.solvers.mdp.problem import Solution
from exactprob.solvers.modes import Exactly, Undefined
from exactprob.solvers.parametric.partition import Partition, Stretch, solve_at
from exactprob.solvers.parametric.regions import Valuation, as_value, chosen
from exactprob.sparse.graph import Graph
from exactprob.sparse.matrix import Matrix
from exactprob.sparse.values import ValueTable

T = TypeVar("T")


def _values_on(play: Solution, nodes: Ints) -> list[Value | None]:
    found = [None if isinstance(x, Undefined) else as_value(x) for x in play.values(nodes)]
    return [value for value in found if not isinstance(value, Piecewise)]


def _joined(board: Board, parts: Iterable[tuple[Stretch, Value | None]]) -> Piecewise:
    symbol = board.symbols[0]
    return assemble(board.symbols, ((stretch.span.guard(symbol), x) for stretch, x in parts))


def _formulas(board: Board, stretches: Sequence[Stretch], nodes: Ints) -> list[AnyAnswer]:
    columns = zip(*(_values_on(stretch.play, nodes) for stretch in stretches), strict=True)
    functions = (_joined(board, zip(stretches, column, strict=True)) for column in columns)
    return [
        as_answer(function if function.cases else stretches[0].play.objection(node) or function)
        for node, function in zip(nodes.tolist(), functions, strict=True)
    ]


def _no_restart(state: State, rounds_left: int) -> Strategy:
    raise InputError("play from the start never has these rounds left in this state")


class Piece(Strategy):
    """The best play while the symbol lies strictly between `low` and `high`."""

    def __init__(self, board: Board, stretch: Stretch) -> None:
        super().__init__(board, stretch.play, _no_restart, Exactly())
        self._stretch = stretch

    @property
    def low(self) -> object:
        return real_to_sympy(self._stretch.low)

    @property
    def high(self) -> object:
        return real_to_sympy(self._stretch.high)

    def _range(self) -> str:
        return Printer(()).span(self._stretch.span, self._board.symbols[0])

    def _values(self, nodes: Ints) -> Sequence[AnyAnswer]:
        return _formulas(self._board, [self._stretch], nodes)

    def _middle(self) -> fmpq:
        return approximate(self._stretch.span.sample())

    def _plot_note(self) -> str:
        return f"at {self._board.symbols[0]} = {short(self._middle())}, in {self._range()}"

    def _heights(self, nodes: Ints) -> list[float]:
        point = {self._board.symbols[0]: self._middle()}
        formulas = _values_on(self._play, nodes)
        values = (substitute(x, point) if isinstance(x, RationalFunction) else x for x in formulas)
        return [height(from_flint(x) if isinstance(x, fmpq) else x) for x in values]

    def __repr__(self) -> str:
        return f"for {self._range()}, {super().__repr__()}"


class PiecewiseStrategy(Strategy):
    """The best play of a game with a symbol. Its values are formulas over [0, 1].

    `moves` and `policy` answer where all pieces agree and the value never jumps; otherwise ask a
    piece, or `at`.
    """

    def __init__(self, board: Board, restart: Restart) -> None:
        if len(board.symbols) > 1:
            raise InputError(
                "the best play can be a formula in one symbol only, but the game has more than "
                f"one: {', '.join(board.symbols)}; give the others a value"
            )
        self._symbol = str(board.symbols[0])
        self._partition = Partition(board.problem, self._symbol).cut()
        self._stretches = self._partition.intervals + self._partition.points
        super().__init__(board, self._partition.intervals[0].play, restart, Exactly())

    @functools.cached_property
    def pieces(self) -> tuple[Piece, ...]:
        """The intervals with one policy each, ascending."""
        merged: list[Stretch] = []
        inner = {stretch.low for stretch in self._partition.points} - self._partition.jumps
        nodes = counting(self._board.model.size)
        for stretch in self._partition.intervals:
            joins = merged and merged[-1].high == stretch.low and stretch.low in inner
            if joins and np.array_equal(
                merged[-1].play.moves(nodes)[1], stretch.play.moves(nodes)[1]
            ):
                stretch = merged.pop()._replace(high=stretch.high)
            merged.append(stretch)
        pieces = (Piece(self._board, stretch) for stretch in merged)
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
        if (values := self._partition.values_near(point)) is None:
            raise UndefinedError(f"at {symbol} = {short(point)} a chance is negative or undefined")

        def restart(state: State, rounds_left: int) -> Strategy:
            other = self._restart(state, rounds_left)
            return other.at(publish(point)) if isinstance(other, PiecewiseStrategy) else other

        pinned = defined(_Pinned(self._board, values[1], restart))
        return given_by(pinned, self, "at", publish(point))

    def _values(self, nodes: Ints) -> Sequence[AnyAnswer]:
        return _formulas(self._board, self._stretches, nodes)

    def _followed(self) -> tuple[Matrix, tuple[str, ...]]:
        """Each choice's chances count where it is the policy, and are 0 elsewhere."""
        whole, nodes = self._board.model.matrix, counting(self._board.model.size)
        policies = [stretch.play.moves(nodes)[0].tolist() for stretch in self._stretches]
        numbers: dict[tuple[tuple[bool, ...], int], int] = {}
        lengths, targets, chances = [], [], []
        for node in nodes.tolist():
            edges = 0
            for choice in dict.fromkeys(policy[node] for policy in policies):
                taken = tuple(policy[node] == choice for policy in policies)
                for edge in range(*whole.graph.indptr[choice : choice + 2]):
                    chances.append(
                        numbers.setdefault((taken, int(whole.chances[edge])), len(numbers))
                    )
                    targets.append(whole.graph.indices[edge])
                    edges += 1
            lengths.append(edges)
        table = ValueTable(self._chance_where(taken, number) for taken, number in numbers)
        graph = Graph(offsets(lengths), ints(targets), len(nodes))
        return Matrix(graph, ints(chances), table), self._board.symbols

    def _chance_where(self, taken: Sequence[bool], number: int) -> Piecewise:
        chance = self._board.model.matrix.table.entry(number)
        assert isinstance(chance, (fmpq, Piecewise))
        share = _joined(
            self._board, zip(self._stretches, (fmpq(int(x)) for x in taken), strict=True)
        )
        return calculus.multiply(share, as_function(chance))

    def _plot_note(self) -> str:
        raise InputError(
            f"this best play depends on {self._symbol}; plot one of .pieces, "
            f".at({self._symbol}=...), or the formula .value"
        )

    def _agreed(self, answer: Callable[[Piece], T], node: int) -> T:
        answers = [answer(piece) for piece in self.pieces]
        if any(other != answers[0] for other in answers) or self._jumps(node):
            raise InputError(
                f"the best move in state {brief(self._board.model.state(node))} depends on "
                f"{self._symbol}; ask one of .pieces, or .at({self._symbol}=...)"
            )
        return answers[0]

    def _jumps(self, node: int) -> bool:
        for point in self._partition.points:
            for interval in self._partition.intervals:
                if point.low in (interval.low, interval.high):
                    (there,), (beside,) = (
                        _values_on(x.play, ints([node])) for x in (point, interval)
                    )
                    if (
                        there is None
                        or beside is None
                        or not agree(there, beside, self._symbol, point.low)
                    ):
                        return True
        return False

    def _moves(self, node: int) -> tuple[Hashable, ...]:
        return self._agreed(lambda piece: piece._moves(node), node)

    def _policy(self, node: int) -> Hashable:
        return self._agreed(lambda piece: piece._policy(node), node)

    def _records(self, most: int | None = None) -> Iterator[dict[str, object]]:
        for piece in self.pieces:
            for record in piece._records(most):
                yield {"range": piece._range(), **record}


class _Pinned(Strategy):
    """The best play of a game with a symbol, at one value of it."""

    def __init__(self, board: Board, valuation: Valuation, restart: Restart) -> None:
        super().__init__(board, solve_at(board.problem, valuation), restart, Exactly())
        self._valuation = valuation

    def _followed(self) -> tuple[Matrix, tuple[str, ...]]:
        matrix, _ = super()._followed()
        return matrix._replace(table=chosen(matrix.table, self._valuation)).without_zeros(), ()
