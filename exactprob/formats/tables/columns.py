"""What the columns of an edge list are called: the usual names, and those that a user gives."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Mapping, Sequence

from exactprob.errors import InputError, brief
from exactprob.files.tables import header_key

REQUIRED = ("from", "to", "probability")
# These are read beside an edge, by their names.
EXTRAS = ("reward", "player")
FLAG = "--columns from=A,to=B,probability=C or columns="

_USUAL = {
    "from": ("from", "source", "from state", "state"),
    "to": ("to", "target", "to state", "next", "next state"),
    "probability": ("probability", "prob", "chance", "p"),
    "move": ("move", "action"),
}
_RARE = {
    "from": (
        *("current", "current state", "source state", "start state", "state from"),
        *("src", "origin", "previous", "previous state", "prev", "prev state"),
    ),
    "to": ("target state", "end state", "state to", "new state", "dst", "dest", "destination"),
    "probability": (
        *("transition probability", "transition prob", "probabilities", "proba", "pr"),
        *("weight", "count", "frequency", "freq", "percent", "percentage", "value", "n"),
        *("probability (%)", "probability %"),
    ),
}
_RATES = ("rate", "rates", "transition rate", "intensity")
_ROLES = (*REQUIRED, "rate", "move", *EXTRAS)


class Columns:
    """`named` maps a role to the header that the user gave it. A rate has a chance's role."""

    def __init__(self, given: object = None, rates: bool = False) -> None:
        given = {} if given is None else given
        if not isinstance(given, Mapping):
            raise InputError(f"columns must be a dict such as {{'from': 'A'}}, not {brief(given)}")
        if unknown := [role for role in given if role not in _ROLES]:
            raise InputError(f"a column can be {', '.join(_ROLES)}, but not {brief(unknown[0])}")
        if "rate" in given and "probability" in given:
            raise InputError("name a column for the probability or for the rate, not for both")
        if "rate" in given and not rates:
            raise InputError("a rate column needs --rates or rates=True")
        self.rates = rates
        self.named = {"probability" if r == "rate" else r: str(name) for r, name in given.items()}
        if len(set(map(header_key, self.named.values()))) < len(self.named):
            raise InputError(f"one column is given two roles in {brief(dict(given))}")

    def spellings(self) -> Iterator[dict[str, str]]:
        """Ever wider maps from a header to its role, so `count` beside `probability` is extra."""
        own = {header_key(name): role for role, name in self.named.items()}
        usuals = [_USUAL | {"probability": _RATES}, _USUAL] if self.rates else [_USUAL]
        for usual, count in itertools.product(usuals, range(len(_RARE) + 1)):
            for widened in itertools.combinations(_RARE, count):
                names = [*usual.items(), *((role, _RARE[role]) for role in widened)]
                free = [(role, known) for role, known in names if role not in self.named]
                yield {header_key(name): role for role, known in free for name in known} | own

    def extra_name(self, written: str) -> str:
        """A column that the user calls the reward takes that name from any other."""
        key = header_key(written)
        for role in EXTRAS:
            if role in self.named and header_key(self.named[role]) == key:
                return role
        return f"{written} (not used)" if key in self.named else written

    def require_among(self, names: Sequence[str], holder: str) -> None:
        keys = set(map(header_key, names))
        for name in self.named.values():
            if header_key(name) not in keys:
                raise InputError(f"{holder} has no column {brief(name)}, only {brief(list(names))}")
