"""The registry of built-in games. Each one's file is imported when it is first needed."""

from __future__ import annotations

import importlib
from collections.abc import Iterator, Mapping

from exactprob.problems.entry import Entry

# A game's file is named after it, and defines ENTRY.
_NAMES = ("ruin", "four-coins", "millionaire")


class _Games(Mapping[str, Entry]):
    def __getitem__(self, name: str) -> Entry:
        if name not in _NAMES:
            raise KeyError(name)
        entry: Entry = importlib.import_module(f"{__package__}.{name.replace('-', '_')}").ENTRY
        return entry

    def __iter__(self) -> Iterator[str]:
        return iter(_NAMES)

    def __len__(self) -> int:
        return len(_NAMES)


GAMES = _Games()
