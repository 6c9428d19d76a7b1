"""What every builder asks of a state."""

from __future__ import annotations

from collections.abc import Hashable
from typing import TypeAlias

from exactprob.errors import InputError, brief

State: TypeAlias = Hashable


def require_hashable(state: object, name: str) -> None:
    try:
        hash(state)
    except TypeError:
        raise InputError(
            f"{name} {brief(state)} is not hashable; use tuples in place of lists"
        ) from None
