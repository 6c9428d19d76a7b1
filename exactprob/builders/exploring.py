"""Turn the rules of a game into a graph, breadth first, as far as a question needs."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from exactprob import limits
from exactprob.algebra.elements import Element
from exactprob.algebra.rings import Ring, Scalar
from exactprob.builders.laws import Laws, Quantities
from exactprob.builders.states import Watch, is_frozen
from exactprob.builders.states import require_hashable as require_hashable
from exactprob.errors import ExactProbError, InputError, LimitError, brief, note
from exactprob.files.escaping import label
from exactprob.formulas.names import merge_symbols
from exactprob.formulas.piecewise import Piecewise
from exactprob.progress import Task

State = Any
Goal = Callable[[State], object]

_JOB = "exploring this game"


class _Numbering(dict[Hashable, int]):
    def __init__(self) -> None:
        self.states: list[State] = []

    def __missing__(self, state: Hashable) -> int:
        self[state] = number = len(self.states)
        self.states.append(state)
        return number


class Weights(NamedTuple):
    """For each option: where it leads, with what weights, and their total."""

    targets: Sequence[Sequence[int]]
    weights: list[Sequence[Element]]
    totals: list[Element]


class Graph:
    """The states, numbered from 0 at the start, and the options that each one has.

    State i has the options from first[i] up to first[i + 1]. In a chain that is option i alone,
    which has no targets if the game is over there. A goal state has no options either, and nor
    has a state at the depth where exploring stopped.
    """

    def __init__(self, start: State, symbols: Iterable[str]) -> None:
        self.numbers = _Numbering()
        self.states = self.numbers.states
        self.laws = Laws()
        self.first = [0]
        self.moves: list[Any] = []
        self.targets: list[Sequence[int]] = []
        self.law_of: list[int] = []
        self.goals: set[int] = set()
        self._symbols = tuple(symbols)
        self._watch: Watch | None = None
        self._transitions = 0
        self._most_pairs = limits.limit("states")
        self.numbers[start]

    def symbols(self, others: Iterable[object] = ()) -> tuple[str, ...]:
        values = itertools.chain(self.laws.chances.values, others)
        names = (name for v in values if isinstance(v, Piecewise) for name in v.symbols)
        return merge_symbols([*self._symbols, *names])

    def options(self, state: int) -> range:
        return range(self.first[state], self.first[state + 1])

    def pairs(self, option: int) -> Iterable[tuple[int, int]]:
        """The numbers of an option's chances, each with its target."""
        law = self.laws.laws[self.law_of[option]] if self.targets[option] else ()
        return zip(law, self.targets[option], strict=True)

    def weigh(self, ring: Ring, chances: Sequence[Scalar]) -> Weights:
        """The options when the chances have these values, without those that become zero."""
        laws = [*self.laws.weigh(ring, chances), ([], ring.one)]
        targets = self.targets
        if thinned := {n: ws for n, (ws, _) in enumerate(laws) if not all(ws)}:
            targets = [
                tuple(itertools.compress(row, thinned[law])) if law in thinned else row
                for row, law in zip(targets, self.law_of, strict=True)
            ]
            laws = [([w for w in weights if w], total) for weights, total in laws]
        return Weights(
            targets, [laws[n][0] for n in self.law_of], [laws[n][1] for n in self.law_of]
        )

    def add_option(self, given: Any) -> None:
        pairs = given if type(given) in (list, tuple) else self._listed(given)
        if not pairs:
            self.targets.append(())
            self.law_of.append(-1)
            return
        try:
            chances, states = zip(*pairs, strict=True)
        except (TypeError, ValueError):
            raise _malformed(pairs) from None
        known = len(self.laws.laws)
        law, kept = self.laws.read(chances)
        if law == known and not all(isinstance(pair, (tuple, list)) for pair in pairs):
            raise _malformed(pairs)
        if kept is not None:
            states = tuple(itertools.compress(states, kept))
        try:
            self.targets.append(tuple(map(self.numbers.__getitem__, states)))
        except TypeError:
            for state in states:
                require_hashable(state, "the next state")
            raise
        self.law_of.append(law)
        self._transitions += len(states)

    def _listed(self, given: Any) -> list[Any]:
        if given is None:
            return []
        if isinstance(given, (Mapping, str, bytes)) or not isinstance(given, Iterable):
            raise InputError(f"expected (chance, next state) pairs, not {brief(given)}")
        if self._watch is not None:
            given = self._watch.pairs(given)
        pairs = list(itertools.islice(given, self._most_pairs + 1))
        if len(pairs) > self._most_pairs:
            raise limits.refusal("states", "one step")
        return pairs

    def add_moves(self, given: Any) -> None:
        if not isinstance(given, Mapping):
            if given is None or (isinstance(given, (list, tuple)) and not given):
                return
            raise InputError(f"moves must return a dict of move: pairs, not {brief(given)}")
        for move, pairs in given.items():
            try:
                self.add_option(pairs)
                if not self.targets[-1]:
                    raise InputError("it has no (chance, next state) pairs")
            except InputError as error:
                raise InputError(f"move {brief(move)}: {error}") from None
            self.moves.append(move)

    def fill(
        self, rules: Callable[[State], Any], decision: bool, goal: Goal | None, depth: int | None
    ) -> None:
        add = self.add_moves if decision else self.add_option
        most_states, most_transitions = limits.limit("states"), limits.limit("transitions")
        level, level_end = 0, 1
        with Task(_JOB) as task:
            for number, state in enumerate(self.states):
                if number == level_end:
                    level, level_end = level + 1, len(self.states)
                if self._watch is not None or (number % 64 < 2 and not is_frozen(state)):
                    self._watch = Watch(state)
                    before = brief(state)
                reached = goal is not None and call(goal, "goal", state, convert=bool)
                if reached:
                    self.goals.add(number)
                try:
                    add(None if reached or level == depth else rules(state))
                    if self._watch is not None:
                        self._watch.require_unchanged(before)
                    if len(self.states) > most_states:
                        raise limits.refusal("states", _JOB)
                    if self._transitions > most_transitions:
                        raise limits.refusal("transitions", _JOB)
                    task.update(number)
                except Exception as error:
                    raise _located(error, "moves" if decision else "step", state) from error
                self.first.append(len(self.targets))


def explore(
    start: State,
    rules: Callable[[State], Any],
    symbols: Iterable[str],
    *,
    decision: bool = False,
    goal: Goal | None = None,
    depth: int | None = None,
) -> Graph:
    """Raises an error that names the state for any fault in the rules."""
    graph = Graph(start, symbols)
    try:
        graph.fill(rules, decision, goal, depth)
    except LimitError:
        vars(graph).clear()  # The traceback would keep a huge graph alive.
        raise
    if len(graph.states) == 1 and (graph.goals or depth == 0):
        # No step was needed, yet a game with a symbol should answer with a formula.
        with contextlib.suppress(ExactProbError):
            graph._symbols = explore(start, rules, symbols, decision=decision, depth=1).symbols()
    return graph


def _malformed(pairs: Sequence[object]) -> InputError:
    bad = next((p for p in pairs if not isinstance(p, (tuple, list)) or len(p) != 2), pairs)
    return InputError(f"expected a (chance, next state) pair, not {brief(bad)}")


def _located(error: Exception, function: str, state: State) -> ExactProbError:
    if isinstance(error, MemoryError):
        return LimitError(f"at state {brief(state)}: this machine ran out of memory")
    if isinstance(error, LimitError):
        return LimitError(f"at state {brief(state)}: {error}")
    cause = error if isinstance(error, InputError) else f"{function} raised {brief(error)}"
    return InputError(f"at state {brief(state)}: {cause}")


def call(
    function: Callable[..., Any], name: str, state: State, *more: Any, convert: Callable[[Any], Any]
) -> Any:
    """A user's function at a state, with the state named if it fails."""
    try:
        return convert(function(state, *more))
    except Exception as error:
        raise _located(error, name, state) from error


def amount(
    amounts: Quantities, function: Callable[..., Any] | None, name: str, state: State, *more: Any
) -> int:
    """The number, among the amounts, of a payoff or a reward; with no function, of zero."""
    if function is None:
        return amounts.add(0, name)

    def read(value: object) -> int:
        return amounts.add(int(value) if isinstance(value, bool) else value, f"the {name}")

    number: int = call(function, name, state, *more, convert=read)
    return number


def require_callable(**functions: object) -> None:
    for name, function in functions.items():
        if function is not None:
            _require_function(name, function)


def require_rules(start: State, name: str, rules: object) -> None:
    require_hashable(start, "the start")
    _require_function(name, rules)


def _require_function(name: str, function: object) -> None:
    if not callable(function):
        raise InputError(f"{name} must be a function, not {brief(function)}")


def warn_of_near_miss(goal: object, states: Iterable[State]) -> None:
    """Rules list no states, so a goal that is never reached may be right. It may be a slip too."""
    if not isinstance(goal, (set, frozenset)):
        return
    reached = list(states)
    missing = {label(state).casefold(): state for state in goal.difference(reached)}
    for state in reached if missing else ():
        if state not in goal and (key := label(state).casefold()) in missing:
            note(f"the goal {brief(missing[key])} is never reached, but {brief(state)} is")
            return


def read_goal(goal: object, name: str, find: Callable[[State, str], State] | None) -> Goal:
    """A test of states. A set stands for its members, which `find` looks up in a table."""
    if isinstance(goal, (set, frozenset)):
        if find is not None:
            goal = {find(state, f"the {name}") for state in goal}
        return goal.__contains__
    if not callable(goal):
        raise InputError(
            f"{name} must be a function of the state or a set of states, not {brief(goal)}"
        )
    return goal


def name_loop(states: Sequence[State], members: Sequence[int]) -> str:
    shown = ", ".join(brief(states[i]) for i in members[:5])
    return f"the loop through {shown}" + (f" and {len(members) - 5:,} more" * (len(members) > 5))
