"""Keep the garbage collector out of the reading of a large table."""

from __future__ import annotations

import functools
import gc
from collections.abc import Callable
from typing import ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")


def paused(read: Callable[P, T]) -> Callable[P, T]:
    """A table makes millions of containers and no cycles. Scanning them would take most time."""

    # A frame of contextlib here would get the blame for the reader's warnings.
    @functools.wraps(read)
    def reading(*args: P.args, **options: P.kwargs) -> T:
        was_enabled = gc.isenabled()
        gc.disable()
        try:
            return read(*args, **options)
        finally:
            if was_enabled:
                gc.enable()

    return reading
