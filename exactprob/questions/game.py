"""What chains and games with choices share: rules, a start, and the way that answers are given."""

from __future__ import annotations

import contextlib
import copy
import difflib
import functools
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import TypeAlias, TypeVar

import numpy as np

from exactprob import limits
from exactprob.errors import InputError, LimitError, UndefinedError, brief, note
from exactprob.explore.rules import Rules
from exactprob.explore.source import Explorer, Function, Source, Submodel, Test
from exactprob.files.escaping import label
from exactprob.formats.tables import Listing
from exactprob.formulas.reading import Quantity, read_chance_or_formula
from exactprob.model.states import State, require_hashable
from exactprob.numbers.enclosure import Enclosure
from exactprob.numbers.exact import Exact
from exactprob.numbers.reading import read_whole
from exactprob.numbers.rounding import read_modulus
from exactprob.questions.formula import Answer, publish
from exactprob.solvers.modes import Enclosed, Exactly, Found, Mode, Modulo, Undefined

G = TypeVar("G", bound="Game")

Goal: TypeAlias = Function | set[State] | frozenset[State]
# A residue is an int.
AnyAnswer: TypeAlias = Answer | int | Enclosure

_STATES_COMPARED = 20_000


@contextlib.contextmanager
def within_memory() -> Iterator[None]:
    """One large array may pass a cap between two looks at the memory."""
    try:
        yield
    except MemoryError:
        raise LimitError("this job ran out of memory; if ulimit -v caps it, raise that") from None


class Game:
    """Views are copies that differ in one field and share the explorer."""

    _start: State
    _explorer: Explorer
    _mode: Mode = Exactly()
    # For a table, which lists its states: the one that a user's spelling means.
    _find: Callable[[State, str], State] | None = None
    _listed: Collection[State] = ()

    def _use_rules(
        self,
        start: State,
        name: str,
        rules: Function,
        normalise: bool = False,
        vectorised: bool = False,
    ) -> None:
        require_hashable(start, "the start")
        require_function(name, rules)
        make: Callable[[], Source] = functools.partial(Rules, rules, name == "moves", normalise)
        if vectorised:
            from exactprob.explore.arrays.rules import ArrayRules

            make = functools.partial(ArrayRules, rules, name == "moves", start)
            make()  # It checks the start.
        self._start, self._explorer = start, Explorer(make)

    def modulo(self: G, modulus: object) -> G:
        """The game whose answers are the exact ones' residues, found without long fractions."""
        return self._view(_mode=modulo_mode(modulus))

    def enclosed(self: G, digits: object = 12) -> G:
        """The game whose answers are proved bounds, 10^-digits of their size apart at most."""
        return self._view(_mode=enclosed_mode(digits))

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

    @within_memory()
    def _reach(self, starts: Sequence[State], tests: Sequence[Test], depth: int | None) -> Submodel:
        submodel = self._explorer.explore(starts, tests, depth)
        for test in tests:
            self._warn_of_near_miss(test, submodel, is_whole=depth is None)
        return submodel

    def _warn_of_near_miss(self, test: Test, submodel: Submodel, is_whole: bool) -> None:
        """Rules list no states, so a goal that is never reached may be right. It may be a slip."""
        if self._find is not None or not isinstance(test.given, frozenset):
            return
        missing = {label(s).casefold(): s for s in test.given if submodel.source.find(s) is None}
        finals = submodel.model.origins[submodel.model.is_final][:_STATES_COMPARED]
        for numbers in (finals, submodel.model.origins[:_STATES_COMPARED]) if missing else ():
            for state in submodel.source.states(numbers):
                if state not in test.given and (key := label(state).casefold()) in missing:
                    note(f"the goal {brief(missing[key])} is never reached, but {brief(state)} is")
                    return
        names = sorted(state for state in missing.values() if isinstance(state, str))
        if names and is_whole:
            met = submodel.source.states(
                np.append(finals, submodel.model.origins[:_STATES_COMPARED])
            )
            texts = [s for s in met if isinstance(s, str) and s not in test.given]
            close = difflib.get_close_matches(names[0], texts, 1)
            if close or len(missing) == len(test.given):
                hint = f", but {brief(close[0])} is" if close else ""
                note(f"the goal {brief(names[0])} is never reached{hint}")

    def _require_numbers(self, symbols: Iterable[str]) -> None:
        require_numbers(self._mode, symbols)


def require_numbers(mode: Mode, symbols: Iterable[str]) -> None:
    if not isinstance(mode, Exactly) and (names := ", ".join(symbols)):
        raise InputError(f"a residue or an enclosure needs numbers; give {names} a value")


def read_discount(discount: object) -> Quantity | None:
    """None if nothing is discounted."""
    factor = None if discount is None else read_chance_or_formula(discount, "discount")
    return None if factor == 1 else factor


def modulo_mode(modulus: object) -> Mode:
    number = read_modulus(modulus)
    if number > 2**63:
        raise InputError(
            f"the modulus must be at most 2^63, not {brief(modulus)}; for a larger one, "
            "take the residue of the exact answer"
        )
    return Modulo(number)


def enclosed_mode(digits: object) -> Mode:
    count = read_whole(digits, "digits", least=1)
    limits.require("digits", limits.size(count), f"digits = {limits.count_text(count)}")
    return Enclosed(count)


def from_source(kind: type[G], make: Callable[[], Source], start: State, mode: Mode) -> G:
    game = kind.__new__(kind)
    vars(game).update(_start=start, _explorer=Explorer(make), _mode=mode)
    return game


def from_listing(kind: type[G], listing: Listing, start: State, *, warns: bool = True) -> G:
    """With `warns`, `each()` names the states of the table that it leaves out."""
    rules = listing.table.__getitem__ if listing.has_moves else listing.step
    make = functools.partial(Rules, rules, listing.has_moves, symbols=listing.symbols)
    game = from_source(kind, make, listing.find(start, "the start"), Exactly())
    vars(game).update(_find=listing.find, _listed=listing.table if warns else ())
    if listing.opponents:
        vars(game).update(_opponent=Test("opponent", frozenset(listing.opponents)))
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
