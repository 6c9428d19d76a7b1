"""The best play of a game with choices, as users read it."""

from __future__ import annotations

import contextlib
import functools
import itertools
import json
import math
import operator
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import NamedTuple, TypeVar

from exactprob.errors import InputError, brief
from exactprob.explore.induced import InducedChain
from exactprob.explore.source import Submodel
from exactprob.files import escaping
from exactprob.kernels.arrays import Ints, ints, where
from exactprob.model.states import State, require_hashable
from exactprob.numbers.enclosure import Enclosure
from exactprob.numbers.exact import Exact
from exactprob.numbers.reading import read_whole
from exactprob.output import charts, policies
from exactprob.output.charts import File
from exactprob.output.showing import Style
from exactprob.output.writing import write_file
from exactprob.questions import placing
from exactprob.questions.chain import Chain
from exactprob.questions.game import Starts, from_source
from exactprob.questions.views import AnyAnswer, as_answer, within_memory
from exactprob.solvers.modes import Exactly, Mode, Modulo
from exactprob.solvers.policies import Policy

S = TypeVar("S", bound="Strategy")
_ROWS_IN_A_REPR = 30


class Choice(NamedTuple):
    """One row of a policy."""

    state: State
    rounds_left: int | None
    policy: Hashable
    moves: tuple[Hashable, ...]
    value: AnyAnswer


# The best play from another state, with other rounds left.
Restart = Callable[[State, int], "Strategy"]


class Strategy:
    """An optimal way to play. With a deadline, `rounds_left` defaults to the whole deadline."""

    # The call that gave this play, and what it was made on.
    _origin: tuple[operator.methodcaller, object]

    def __init__(self, submodel: Submodel, best: Policy, restart: Restart, mode: Mode) -> None:
        self._submodel, self._best, self._mode = submodel, best, mode
        self._style = Style()
        if not isinstance(mode, Exactly):
            self._style = Style(kind="residue" if isinstance(mode, Modulo) else "enclosure")
        self._restart = functools.cache(restart)

    def __reduce__(self) -> tuple[object, ...]:
        """It is stored as its question, and solved again when it is loaded."""
        call, owner = self._origin
        return call, (owner,)

    def _require_defined(self, node: int) -> None:
        if objection := self._best.solution.objection(node):
            as_answer(objection)

    @functools.cached_property
    def value(self) -> AnyAnswer:
        """The best value from the start."""
        if (weights := self._submodel.model.weights) is None:
            return self._values(self._best.model.initial[:1])[0]
        with within_memory():
            return as_answer(self._best.mean(weights, self._mode))

    def value_at(self, state: State, rounds_left: object = None) -> AnyAnswer:
        strategy, node = self._find(state, rounds_left)
        return strategy._values(ints([node]))[0]

    def moves(self, state: State, rounds_left: object = None) -> tuple[Hashable, ...]:
        """Every move that is best now, given best play afterwards; none if the game is over."""
        strategy, node = self._find(state, rounds_left)
        return strategy._moves(node)

    def policy(self, state: State, rounds_left: object = None) -> Hashable:
        """One best move, such that always following these attains the value; None if over."""
        strategy, node = self._find(state, rounds_left)
        return strategy._policy(node)

    @within_memory()
    def _values(self, nodes: Ints) -> Sequence[AnyAnswer]:
        return [as_answer(result) for result in self._best.values(nodes)]

    def _moves(self, node: int) -> tuple[Hashable, ...]:
        self._require_defined(node)
        model, (_, ties) = self._best.model, self._best.solution.moves(ints([node]))
        choices = range(0) if model.is_final[node] else range(*model.moves[node : node + 2])
        return tuple(model.move(choice) for choice in choices if ties[choice])

    def _policy(self, node: int) -> Hashable:
        self._require_defined(node)
        model, (policy, _) = self._best.model, self._best.solution.moves(ints([node]))
        return None if model.is_final[node] else model.move(policy[node])

    def _find(self, state: State, rounds_left: object) -> tuple[Strategy, int]:
        require_hashable(state, "the state")
        position, timed = self._submodel.position(state), self._best.unrolled
        if position is None:
            raise InputError(f"the state {brief(state)} is not reached from the start")
        if timed is None:
            if rounds_left is not None:
                raise InputError(
                    "rounds_left needs a deadline; give within= to maximize or minimize"
                )
            return self, position
        left = timed.within if rounds_left is None else read_whole(rounds_left, "rounds_left")
        node = timed.node(position, left)
        # Play from the start may never have these rounds left here.
        return (self._restart(state, left), 0) if node is None else (self, node)

    def chain(self) -> Chain:
        """The game under `policy`. It ends at a goal, and at the deadline."""
        model, source = self._best.model, self._submodel.source
        induced = self._best.induced(self._submodel.earned)
        make = functools.partial(InducedChain, source, model.origins, *induced)
        start, weights = model.state(model.initial[0]), self._submodel.model.weights
        if weights is not None:
            chances = self._best.chances(weights)
            drawn = {
                model.state(i): x for i, x in zip(model.initial, chances, strict=True) if x != 0
            }
            start = Starts(tuple(drawn), tuple(drawn.values()))
        return from_source(Chain, make, start, self._mode)

    def table(self) -> list[Choice]:
        """A row for each state in which there is a move to make."""
        return list(self._choices(None))

    def _choices(self, most: int | None) -> Iterator[Choice]:
        best, model = self._best, self._best.model
        nodes = [k for k in where(~model.is_final).tolist() if not self._best.solution.objection(k)]
        with contextlib.suppress(TypeError):  # States with no order stay as they were found.
            nodes = sorted(nodes, key=lambda k: (-(best.rounds_left(k) or 0), model.state(k)))
        for k, value in zip(nodes, self._values(ints(nodes[:most])), strict=False):
            yield Choice(
                model.state(k), best.rounds_left(k), self._policy(k), self._moves(k), value
            )

    def _records(self, most: int | None = None) -> Iterator[dict[str, object]]:
        for row in self._choices(most):
            record: dict[str, object] = {"state": escaping.label(row.state)}
            if row.rounds_left is not None:
                record["rounds_left"] = str(row.rounds_left)
            record["policy"] = escaping.label(row.policy)
            yield record | {"moves": [escaping.label(m) for m in row.moves], "value": row.value}

    def to_csv(self, file: File = None, *, overwrite: bool = False) -> str:
        """The policy as CSV text, which is also saved if a file is given."""
        return _saved("".join(self._style.csv_lines(self._records())), file, overwrite)

    def to_json(self, file: File = None, *, overwrite: bool = False) -> str:
        """The value and the policy as JSON text, which is also saved if a file is given."""
        content = self._style.json({"value": self.value, "policy": list(self._records())})
        return _saved(json.dumps(content, indent=2, ensure_ascii=False) + "\n", file, overwrite)

    def plot(
        self,
        file: File = None,
        *,
        ax: charts.Axes | Sequence[charts.Axes] | None = None,
        overwrite: bool = False,
        rounds_left: object = None,
        states: Callable[[State], object] | None = None,
    ) -> charts.Figure:
        """Plot the value and the best moves, over states that are numbers or pairs of numbers.

        `states` gives the number or pair at which to draw a state, or None to leave it out.
        A named tuple names the axes.
        """
        charts.require_drawable(file, overwrite)
        note = self._plot_note()
        layout = placing.lay_out(self._best, states, rounds_left)
        nodes = ints([node for node in layout.places if not self._best.solution.objection(node)])
        if not len(nodes):
            self._require_defined(next(iter(layout.places)))
        places = (layout.places[node] for node in nodes.tolist())
        spots = list(map(policies.Spot, places, self._heights(nodes), self._best_moves(nodes)))
        note = ", ".join(filter(None, (note, layout.note)))
        return policies.draw(spots, layout.labels, note, file, overwrite, ax)

    def _plot_note(self) -> str:
        """What a plot's titles add. It refuses a best play whose values cannot be drawn."""
        if isinstance(self._mode, Modulo):
            raise InputError("residues cannot be plotted; ask the game without modulo()")
        return ""

    def _heights(self, nodes: Ints) -> list[float]:
        return [height(value) for value in self._values(nodes)]

    def _best_moves(self, nodes: Ints) -> Iterator[tuple[Hashable, ...]]:
        """For each node the policy's move, and then those that tie with it."""
        model, (policy, ties) = self._best.model, self._best.solution.moves(nodes)
        for node in nodes.tolist():
            if model.is_final[node]:
                yield ()
            else:
                tied = (k for k in range(*model.moves[node : node + 2]) if ties[k])
                yield tuple(map(model.move, dict.fromkeys((int(policy[node]), *tied))))

    def _short_grid(self) -> list[list[str]]:
        most = _ROWS_IN_A_REPR + 1
        grid = self._style.text_grid(itertools.islice(self._records(most), most))
        return grid if len(grid) <= most else [*grid[:-1], ["..."] * len(grid[0])]

    def __str__(self) -> str:
        return escaping.text_table(self._style.text_grid(self._records())) or "no moves to make"

    def __repr__(self) -> str:
        return f"value: {self._style.text(self.value)}\n" + escaping.text_table(self._short_grid())

    def _repr_html_(self) -> str:
        value = escaping.html_table([["value", self._style.text(self.value)]])
        return value + escaping.html_table(self._short_grid())


def given_by(strategy: S, owner: object, method: str, /, *values: object, **named: object) -> S:
    """The strategy, which remembers the call that gave it."""
    strategy._origin = operator.methodcaller(method, *values, **named), owner
    return strategy


def defined(strategy: Strategy) -> Strategy:
    """The strategy, unless its value from the start has no meaning."""
    is_drawn = strategy._submodel.model.weights is not None
    for start in strategy._best.model.initial[: None if is_drawn else 1]:
        strategy._require_defined(start)
    return strategy


def height(value: object) -> float:
    """A value as it is drawn: an enclosure at its middle, and no number as a gap."""
    if isinstance(value, Enclosure):
        return charts.to_float(value.low) / 2 + charts.to_float(value.high) / 2
    if isinstance(value, float):
        return value
    return charts.to_float(value) if isinstance(value, (Exact, int)) else math.nan


def records(strategy: Strategy) -> list[dict[str, object]]:
    """The policy's rows, as documents hold them."""
    return list(strategy._records())


def _saved(text: str, file: File, overwrite: bool) -> str:
    if file is not None:
        write_file(file, text.encode("utf-8", "backslashreplace"), overwrite)
    return text
