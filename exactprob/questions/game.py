"""What chains and games with choices share: rules, a start, and the way that answers are given."""

from __future__ import annotations

import copy
import functools
from collections.abc import Callable, Iterable, Sequence
from typing import TypeAlias, TypeVar

from exactprob.builders.rules import Rules
from exactprob.builders.source import Explorer, Function, Reach, Source, Test
from exactprob.builders.states import State, require_hashable
from exactprob.builders.tables import Listing
from exactprob.errors import InputError, UndefinedError, brief, note
from exactprob.files.escaping import label
from exactprob.numbers.enclosure import Enclosure
from exactprob.numbers.exact import Exact
from exactprob.questions.formula import Answer, publish
from exactprob.solvers.modes import Exactly, Found, Mode, Undefined

G = TypeVar("G", bound="Game")

Goal: TypeAlias = Function | set[State] | frozenset[State]
# A residue is an int.
AnyAnswer: TypeAlias = Answer | int | Enclosure


class Game:
    """Views are copies that differ in one field and share the explorer."""

    _start: State
    _explorer: Explorer
    _mode: Mode = Exactly()
    # For a table, which lists its states: the one that a user's spelling means.
    _find: Callable[[State, str], State] | None = None

    def _use_rules(self, start: State, name: str, rules: Function, normalise: bool = False) -> None:
        require_hashable(start, "the start")
        require_function(name, rules)
        self._start = start
        self._explorer = Explorer(functools.partial(Rules, rules, name == "moves", normalise))

    def __setstate__(self, state: dict[str, object]) -> None:
        """A game that the first release stored holds its rules, and a graph that is of no use."""
        vars(self).update(state)
        for name in ("step", "moves"):
            if callable(rules := vars(self).pop(f"_{name}", None)):
                self._use_rules(self._start, name, rules)

    def _view(self: G, **changes: object) -> G:
        view = copy.copy(self)
        vars(view).update(changes)
        vars(view).pop("endless", None)
        return view

    def _test(self, goal: object, name: str) -> Test:
        if isinstance(goal, (set, frozenset)):
            return Test(name, frozenset(self._known(state, f"the {name}") for state in goal))
        if not callable(goal):
            raise InputError(
                f"{name} must be a function of the state or a set of states, not {brief(goal)}"
            )
        return Test(name, goal)

    def _known(self, state: State, name: str) -> State:
        require_hashable(state, name)
        return state if self._find is None else self._find(state, name)

    def _reach(self, starts: Sequence[State], tests: Sequence[Test], depth: int | None) -> Reach:
        reach = self._explorer.reach(starts, tests, depth)
        for test in tests:
            self._warn_of_near_miss(test, reach)
        return reach

    def _warn_of_near_miss(self, test: Test, reach: Reach) -> None:
        """Rules list no states, so a goal that is never reached may be right. It may be a slip."""
        if self._find is not None or not isinstance(test.given, frozenset):
            return
        missing = {label(s).casefold(): s for s in test.given if reach.source.find(s) is None}
        finals = reach.model.origins[reach.model.is_final][:_STATES_COMPARED]
        for numbers in (finals, reach.model.origins[:_STATES_COMPARED]) if missing else ():
            for state in reach.source.states(numbers):
                if state not in test.given and (key := label(state).casefold()) in missing:
                    note(f"the goal {brief(missing[key])} is never reached, but {brief(state)} is")
                    return

    def _require_numbers(self, symbols: Iterable[str]) -> None:
        if not isinstance(self._mode, Exactly) and (names := ", ".join(symbols)):
            raise InputError(f"a residue or an enclosure needs numbers; give {names} a value")


_STATES_COMPARED = 20_000


def from_source(kind: type[G], make: Callable[[], Source], start: State, mode: Mode) -> G:
    game = kind.__new__(kind)
    vars(game).update(_start=start, _explorer=Explorer(make), _mode=mode)
    return game


def from_listing(kind: type[G], listing: Listing, start: State) -> G:
    rules = listing.table.__getitem__ if listing.has_moves else listing.step
    make = functools.partial(Rules, rules, listing.has_moves, symbols=listing.symbols)
    game = from_source(kind, make, listing.find(start, "the start"), Exactly())
    vars(game).update(_find=listing.find)
    return game


def require_function(name: str, function: object) -> None:
    if not callable(function):
        raise InputError(f"{name} must be a function, not {brief(function)}")


def require_functions_if_given(**functions: object) -> None:
    for name, function in functions.items():
        if function is not None:
            require_function(name, function)


def as_answer(result: Found) -> AnyAnswer:
    if isinstance(result, Undefined):
        raise UndefinedError(result.reason)
    if isinstance(result, (Exact, int, Enclosure)):
        return result
    return publish(result)
