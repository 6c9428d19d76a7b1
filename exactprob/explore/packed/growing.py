"""Arrays that grow at their end."""

from __future__ import annotations

from typing import Generic, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

T = TypeVar("T", bound=np.generic)


class Growing(Generic[T]):
    """The first `count` items are in use. What `view` gave out never changes or moves."""

    def __init__(self, dtype: type[T], first: ArrayLike = ()) -> None:
        self._items: NDArray[T] = np.array(first, dtype)
        self.count, self._is_shared = len(self._items), False

    def room(self, more: int) -> NDArray[T]:
        """The whole array, with room for more. Write to it before the next call."""
        needed = self.count + more
        if self._is_shared and more:
            self._items, self._is_shared = self._items[: self.count].copy(), False
        if needed > len(self._items):
            try:  # In place, the system can move the pages without copying them.
                self._items.resize(needed + needed // 16 + 64)
            except ValueError:  # NumPy refuses while anything else can see the array.
                larger = np.zeros(needed + needed // 2, self._items.dtype)
                larger[: self.count] = self._items[: self.count]
                self._items = larger
        return self._items

    def extend(self, items: NDArray[T]) -> None:
        self.room(len(items))[self.count : self.count + len(items)] = items
        self.count += len(items)

    def assign(self, places: NDArray[np.int32], items: ArrayLike) -> None:
        self.room(1)[places] = items

    def view(self) -> NDArray[T]:
        self._is_shared = True
        return self._items[: self.count]
