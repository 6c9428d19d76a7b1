"""Keep released pickles loading: they name classes by the modules that those were in."""

from __future__ import annotations

import importlib
import sys
from collections.abc import Hashable, Mapping
from types import ModuleType

# For each module that is gone, where each class or function that pickles name lives now.
_MOVED = {
    "formulas.formula": {"Formula": "questions.formula"},
    "formulas.rings": dict.fromkeys(("ring_in", "_restore"), "algebra.rings"),
    "formulas.roots": {"Algebraic": "algebra.roots"},
    "models": {},
    "models.chain": {"Chain": "questions.chain"},
    "models.decision": {"Decision": "questions.decision"},
    "models.strategy": {"Choice": "questions.strategy"},
    "models.transitions": {"Listing": "released"},
    "models.exploring": dict.fromkeys(("Graph", "_Numbering"), "released"),
    "models.laws": dict.fromkeys(("Laws", "Quantities"), "released"),
}


class _Cache(dict[Hashable, object]):
    """What a stored game had explored. It is dropped, and explored again when needed."""


Graph = _Numbering = Laws = Quantities = _Cache


class Listing:
    """The table of a stored game, whose `step` was the game's rules."""

    table: Mapping[Hashable, Mapping[Hashable, object]]

    def step(self, state: Hashable) -> object:
        return self.table[state].get(None)


class _Forwarder(ModuleType):
    def __getattr__(self, name: str) -> object:
        home = _MOVED[self.__name__.removeprefix("exactprob.")].get(name)
        if home is None:
            raise AttributeError(name)
        return getattr(importlib.import_module(f"exactprob.{home}"), name)


def forward_moved_modules() -> None:
    for old in _MOVED:
        sys.modules[f"exactprob.{old}"] = _Forwarder(f"exactprob.{old}")
