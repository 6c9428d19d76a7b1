"""The best play of a game with choices, as users read it."""

from __future__ import annotations

import contextlib
import functools
import itertools
import json
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, cast

from flint import fmpq

from exactprob.builders.exploring import State, require_hashable
from exactprob.errors import InputError, UndefinedError, brief
from exactprob.files import escaping
from exactprob.formulas.bridge import real_to_sympy
from exactprob.formulas.piecewise import Value, agree, assemble
from exactprob.formulas.printing import Printer
from exactprob.numbers.exact import short
from exactprob.numbers.reading import read_chance, read_whole
from exactprob.output.charts import File
from exactprob.output.showing import Style
from exactprob.output.writing import write_file
from exactprob.questions.chain import Chain, TimedChain
from exactprob.questions.formula import Answer, publish
from exactprob.solvers.play.arena import Arena, Node, Solved
from exactprob.solvers.symbolic.parametric import Partition, Stretch

_ROWS_IN_A_REPR = 30


class Choice(NamedTuple):
    """One row of a policy."""

    state: State
    rounds_left: int | None
    policy: Any
    moves: tuple[Any, ...]
    value: Answer


def best_play(arena: Arena) -> Strategy:
    if len(arena.symbols) > 1:
        raise InputError(
            "the best play can be a formula in one symbol only, but the game has more than one: "
            f"{', '.join(arena.symbols)}; give the others a value"
        )
    if arena.symbols:
        return PiecewiseStrategy(arena)
    numbers: Any = arena.quantities
    return Strategy(arena, arena.solve(numbers))


class Strategy:
    """An optimal way to play. With a deadline, `rounds_left` defaults to the whole deadline."""

    def __init__(self, arena: Arena, solved: Solved) -> None:
        self._arena, self._solved = arena, solved
        self._restarts: dict[Node, Strategy] = {}

    @functools.cached_property
    def value(self) -> Answer:
        """The best value from the start."""
        return self._value(0)

    def value_at(self, state: State, rounds_left: object = None) -> Answer:
        strategy, node = self._find(state, rounds_left)
        return strategy._value(node)

    def moves(self, state: State, rounds_left: object = None) -> tuple[Any, ...]:
        """Every move that is best now, given best play afterwards; none if the game is over."""
        strategy, node = self._find(state, rounds_left)
        return strategy._moves(node)

    def policy(self, state: State, rounds_left: object = None) -> Any:
        """One best move, such that always following these attains the value; None if over."""
        strategy, node = self._find(state, rounds_left)
        option = strategy._choice(node)
        return None if option is None else strategy._name(option)

    def _value(self, node: int) -> Answer:
        return publish(self._solved.value(node))

    def _moves(self, node: int) -> tuple[Any, ...]:
        return tuple(map(self._name, self._solved.ties(node)))

    def _choice(self, node: int) -> int | None:
        return self._solved.choice(node)

    def _name(self, option: int) -> Any:
        return self._arena.graph.moves[self._arena.source[option]]

    def _find(self, state: State, rounds_left: object) -> tuple[Strategy, int]:
        arena, within = self._arena, self._arena.objective.within
        require_hashable(state, "the state")
        if state not in arena.graph.numbers:
            raise InputError(f"the state {brief(state)} is not reached from the start")
        if within is None and rounds_left is not None:
            raise InputError("rounds_left needs a deadline; give within= to maximize or minimize")
        left = within if rounds_left is None else read_whole(rounds_left, "rounds_left")
        node = Node(arena.graph.numbers[state], left)
        if node in arena.numbers:
            return self, arena.numbers[node]
        if node not in self._restarts:  # Play from the start never has these rounds left here.
            objective = arena.objective._replace(within=left)
            self._restarts[node] = self._restart(
                Arena(state, arena.rules, arena.symbols, objective)
            )
        return self._restarts[node], 0

    def _restart(self, arena: Arena) -> Strategy:
        return best_play(arena)

    def _chances(self) -> Sequence[Answer]:
        return [publish(chance) for chance in self._arena.graph.laws.chances.values]

    def _shares(self, node: int) -> Mapping[int | None, Answer]:
        """The options that the policy takes at a node, each with 1 where it is taken, else 0."""
        return {self._choice(node): 1}

    def chain(self) -> Chain:
        """The game under `policy`. It ends at a goal, and at the deadline."""
        arena, graph, chances = self._arena, self._arena.graph, self._chances()
        timed = arena.objective.within is not None

        def step(key: Any) -> Iterator[tuple[Any, State]]:
            state, left = key if timed else (key, 0)
            node = arena.numbers[Node(graph.numbers[state], left if timed else None)]
            for choice, share in self._shares(node).items():
                if choice is not None:
                    for number, target in graph.pairs(arena.source[choice]):
                        following = graph.states[target]
                        yield share * chances[number], (following, left - 1) if timed else following

        start = graph.states[0]
        return TimedChain((start, arena.objective.within), step) if timed else Chain(start, step)

    def table(self) -> list[Choice]:
        """A row for each state in which there is a move to make."""
        return list(self._choices())

    def _choices(self) -> Iterator[Choice]:
        arena = self._arena
        nodes = [k for k, own in enumerate(arena.options) if own]
        nodes = [k for k in nodes if k not in self._solved.optimum.undefined]
        with contextlib.suppress(TypeError):  # States with no order stay as they were found.
            nodes = sorted(nodes, key=lambda k: (-(arena.nodes[k][1] or 0), self._state(k)))
        for k in nodes:
            option = self._choice(k)
            assert option is not None
            left = arena.nodes[k].rounds_left
            yield Choice(self._state(k), left, self._name(option), self._moves(k), self._value(k))

    def _state(self, node: int) -> State:
        return self._arena.graph.states[self._arena.nodes[node].state]

    def _records(self) -> Iterator[dict[str, Any]]:
        for row in self._choices():
            record: dict[str, Any] = {"state": escaping.label(row.state)}
            if row.rounds_left is not None:
                record["rounds_left"] = str(row.rounds_left)
            record["policy"] = escaping.label(row.policy)
            yield record | {"moves": [escaping.label(m) for m in row.moves], "value": row.value}

    def to_csv(self, file: File = None, *, overwrite: bool = False) -> str:
        """The policy as CSV text, which is also saved if a file is given."""
        return _saved("".join(Style().csv_lines(self._records())), file, overwrite)

    def to_json(self, file: File = None, *, overwrite: bool = False) -> str:
        """The value and the policy as JSON text, which is also saved if a file is given."""
        content = Style().json({"value": self.value, "policy": list(self._records())})
        return _saved(json.dumps(content, indent=2, ensure_ascii=False) + "\n", file, overwrite)

    def _grid(self, most: float) -> list[list[str]]:
        records = (
            self._records()
            if most == math.inf
            else itertools.islice(self._records(), int(most) + 1)
        )
        grid = Style().text_grid(records)
        return grid if len(grid) <= most + 1 else [*grid[:-1], ["..."] * len(grid[0])]

    def __str__(self) -> str:
        return escaping.text_table(self._grid(math.inf)) or "no moves to make"

    def __repr__(self) -> str:
        return f"value: {Style().text(self.value)}\n" + escaping.text_table(
            self._grid(_ROWS_IN_A_REPR)
        )

    def _repr_html_(self) -> str:
        value = escaping.html_table([["value", Style().text(self.value)]])
        return value + escaping.html_table(self._grid(_ROWS_IN_A_REPR))


def _saved(text: str, file: File, overwrite: bool) -> str:
    if file is not None:
        write_file(file, text.encode("utf-8", "backslashreplace"), overwrite)
    return text


class Piece(Strategy):
    """The best play while the symbol lies strictly between `low` and `high`."""

    def __init__(self, arena: Arena, stretch: Stretch) -> None:
        super().__init__(arena, stretch.solved)
        self._span = stretch.span

    @property
    def low(self) -> Any:
        return real_to_sympy(self._span.low)  # type: ignore[arg-type]

    @property
    def high(self) -> Any:
        return real_to_sympy(self._span.high)  # type: ignore[arg-type]

    def _range(self) -> str:
        return Printer(()).span(self._span, self._arena.symbols[0])

    def _value(self, node: int) -> Answer:
        guard = self._span.guard(self._arena.symbols[0])
        return publish(assemble(self._arena.symbols, [(guard, self._solved.value(node))]))

    def _restart(self, arena: Arena) -> Strategy:
        raise InputError("play from the start never has these rounds left in this state")

    def __repr__(self) -> str:
        return f"for {self._range()}, {super().__repr__()}"


class PiecewiseStrategy(Strategy):
    """The best play of a game with a symbol. Its values are formulas over [0, 1].

    `moves` and `policy` answer where all pieces agree and the value never jumps;
     otherwise ask a piece, or `at`.
    """

    def __init__(self, arena: Arena) -> None:
        self._partition = Partition(arena)
        super().__init__(arena, self._partition.intervals[0].solved)

    @functools.cached_property
    def pieces(self) -> tuple[Piece, ...]:
        """The intervals with one policy each, ascending."""
        merged: list[Stretch] = []
        points = {stretch.span.low: stretch.solved for stretch in self._partition.points}
        for span, solved in self._partition.intervals:
            if merged and merged[-1].span.high == span.low and span.low in points:
                before = merged[-1].solved
                inner = span.low not in self._partition.jumps
                if inner and before.optimum.ties == solved.optimum.ties:
                    span, solved = merged.pop().span._replace(high=span.high), before
            merged.append(Stretch(span, solved))
        return tuple(Piece(self._arena, stretch) for stretch in merged)

    def at(self, *value: object, **named: object) -> Strategy:
        """The best play at one value of the symbol, as in `at(p="0.4")`, with the ties there."""
        symbol = self._arena.symbols[0]
        if len(value) + len(named) != 1 or set(named) - {symbol}:
            raise InputError(f"at() takes one value, for {symbol}")
        point = read_chance((*value, *named.values())[0], symbol)
        if (values := self._partition.values_near(point)) is None:
            raise UndefinedError(f"at {symbol} = {short(point)} a chance is negative or undefined")
        return _Pinned(self._arena, point, values[1])

    def _joined(self, part: Callable[[Solved], Value]) -> Answer:
        """The formula that is `part` of the solution on each interval and at each end."""
        stretches = self._partition.intervals + self._partition.points
        symbols = self._arena.symbols
        cases = ((span.guard(symbols[0]), part(solved)) for span, solved in stretches)
        return publish(assemble(symbols, cases))

    def _value(self, node: int) -> Answer:
        return self._joined(lambda solved: solved.value(node))

    def _shares(self, node: int) -> Mapping[int | None, Answer]:
        def share(option: int | None) -> Answer:
            return self._joined(lambda solved: fmpq(int(solved.choice(node) == option)))

        stretches = self._partition.intervals + self._partition.points
        options = dict.fromkeys(stretch.solved.choice(node) for stretch in stretches)
        return {option: share(option) for option in options}

    def _agreed(self, answers: list[Any], node: int) -> Any:
        symbol, partition = self._arena.symbols[0], self._partition
        jumps = (
            not agree(there.value(node), beside.value(node), symbol, point.sample())
            for point, there in partition.points
            for span, beside in partition.intervals
            if point.low in (span.low, span.high)
        )
        if any(answer != answers[0] for answer in answers) or any(jumps):
            raise InputError(
                f"the best move in state {brief(self._state(node))} depends on {symbol}; ask one "
                f"of .pieces, or .at({symbol}=...)"
            )
        return answers[0]

    def _moves(self, node: int) -> tuple[Any, ...]:
        return tuple(self._agreed([piece._moves(node) for piece in self.pieces], node))

    def _choice(self, node: int) -> Any:
        return self._agreed([piece._choice(node) for piece in self.pieces], node)

    def _records(self) -> Iterator[dict[str, Any]]:
        for piece in self.pieces:
            for record in piece._records():
                yield {"range": piece._range()} | record


class _Pinned(Strategy):
    """The best play of a game with a symbol, at one value of it."""

    def __init__(self, arena: Arena, point: fmpq, values: Sequence[Any]) -> None:
        super().__init__(arena, arena.solve(values))
        self._point, self._values = point, values

    def _chances(self) -> Sequence[Answer]:
        return [publish(value) for value in self._values]

    def _restart(self, arena: Arena) -> Strategy:
        return cast(PiecewiseStrategy, best_play(arena)).at(publish(self._point))
