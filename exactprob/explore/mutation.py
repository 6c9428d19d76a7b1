"""Notice rules that change a state in place."""

from __future__ import annotations

import contextlib
import enum
import functools
import numbers
from collections.abc import Hashable, Iterable, Iterator
from typing import TypeVar

from exactprob.errors import InputError
from exactprob.model.states import at

T = TypeVar("T")


def is_frozen(state: object) -> bool:
    """Whether the state is surely immutable, through and through."""
    if isinstance(state, (tuple, frozenset)):
        return all(map(is_frozen, state))
    if getattr(getattr(state, "__dataclass_params__", None), "frozen", False):
        return all(is_frozen(getattr(state, name)) for name in getattr(state, "__match_args__", ()))
    return state is None or isinstance(state, (numbers.Number, str, bytes, enum.Enum))


def snapshot(state: object) -> object:
    """What a state holds now. Private attributes are left out, as they may be caches."""
    if is_frozen(state):
        return state
    if isinstance(state, (tuple, frozenset)):
        return [snapshot(part) for part in state]
    kind = type(state)
    slots = (name for base in kind.__mro__ for name in getattr(base, "__slots__", ()))
    names = [*getattr(state, "__dict__", ()), *slots]
    by_identity = kind.__hash__ is object.__hash__
    fields = {
        name: _copied(getattr(state, name, None))
        for name in names
        if not name.startswith("__")
        and (by_identity or not name.startswith("_"))
        and not isinstance(getattr(kind, name, None), functools.cached_property)
    }
    return hash(state), fields


def _copied(value: object) -> object:
    if isinstance(value, (list, set)):
        return [_copied(item) for item in value]
    return value if is_frozen(value) else None


class Watch:
    """Mutable states as they were when the rules were given them, or gave them."""

    def __init__(self, state: object) -> None:
        self._seen, self.place = [(state, snapshot(state))], at(state)

    def pairs(self, given: Iterable[T]) -> Iterator[T]:
        """The pairs, each noted as it comes: a generator may change a state and change it back."""
        for pair in given:
            if isinstance(pair, (tuple, list)) and pair[1:] and isinstance(pair[1], Hashable):
                with contextlib.suppress(TypeError):  # An unhashable state is reported later.
                    self._seen.append((pair[1], snapshot(pair[1])))
            yield pair

    def require_unchanged(self) -> None:
        if any(snapshot(state) != before for state, before in self._seen):
            raise InputError("the rules changed a state in place; make new states instead")
