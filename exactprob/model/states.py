"""A state as the user gave it, and errors that name one."""

from __future__ import annotations

from collections.abc import Hashable
from typing import TypeAlias

from exactprob.errors import ExactProbError, InputError, LimitError, brief

State: TypeAlias = Hashable


def require_hashable(state: object, name: str) -> None:
    try:
        hash(state)
    except TypeError:
        raise InputError(
            f"{name} {brief(state)} is not hashable; use tuples in place of lists"
        ) from None


def located(error: Exception, function: str, place: str) -> ExactProbError:
    """An error in a user's function, or in what it gave, with the place named."""
    if isinstance(error, MemoryError):
        return LimitError(f"{place}: this machine ran out of memory")
    if isinstance(error, LimitError):
        return LimitError(f"{place}: {error}")
    cause = error if isinstance(error, InputError) else f"{function} raised {brief(error)}"
    return InputError(f"{place}: {cause}")


def at(state: object) -> str:
    return f"at state {brief(state)}"
