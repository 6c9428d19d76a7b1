"""A game as a checked table of its transitions."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import dataclass, field, replace

from exactprob.errors import InputError, brief
from exactprob.files.tables import tidy
from exactprob.formats.tables.labels import plain_label, whole_name, whole_of
from exactprob.model.states import State, require_hashable

Move = Hashable
# A third item is the transition's reward.
Pairs = list[tuple[object, State]] | list[tuple[object, State, object]]
Rewarded = dict[State, dict[Move, Pairs]]

_SHOWN = 8


class ChainTable(Mapping[State, dict[Move, Pairs]]):
    """A chain's chances and targets, paired only for the states that a question reaches."""

    def __init__(self, rows: dict[State, tuple[list[object], list[State]] | None]) -> None:
        self._rows = rows

    def __getitem__(self, state: State) -> dict[Move, Pairs]:
        row = self._rows[state]
        return {} if row is None else {None: list(zip(*row, strict=True))}

    def __iter__(self) -> Iterator[State]:
        return iter(self._rows)

    def __len__(self) -> int:
        return len(self._rows)


@dataclass
class Listing:
    """The moves of every state. A chain has the one move None, and a final state has none."""

    has_moves: bool
    table: Mapping[State, dict[Move, Pairs]] = field(default_factory=dict)
    symbols: set[str] = field(default_factory=set)
    opponents: frozenset[State] = frozenset()
    # The states whose player is left empty, and the line of each.
    unowned: dict[State, str] = field(default_factory=dict)
    # With a reward column: the reader of every move's transitions, loops of final states included.
    read_rewards: Callable[[], Rewarded] | None = None
    # The numbers are rates, and no state has one to itself unless it earns a reward.
    has_rates: bool = False

    def earning(self) -> Listing:
        """The game with rewards on its transitions. A bad cell is an error here, and no sooner.

        A state whose loops earn is not final.
        """
        if self.read_rewards is None:
            return self
        table = dict(self.table)
        for state, moves in self.read_rewards().items():
            if not table[state]:
                if not _earn(moves):
                    continue
                if len(moves) > 1 and state in self.unowned:
                    raise InputError(
                        f"{self.unowned[state]}, state {brief(state)}: its loops earn rewards, so "
                        "it needs a player"
                    )
            table[state] = moves
        return replace(self, table=table, read_rewards=None)

    def step(self, state: State) -> Pairs | None:
        return self.table[state].get(None)

    def find(self, state: State, name: str) -> State:
        """The state that is meant. 1, "1" and "1.0" stand for whichever of them is a state."""
        require_hashable(state, name)
        if state in self.table:
            return state
        text = tidy(state if isinstance(state, str) else brief(state))
        for spelling in (text, whole_name(text), tidy(str(state))):
            if spelling in self.table:
                return spelling
        if (whole := whole_of(text)) is not None:
            alike = [known for known in self.table if whole_of(str(known)) == whole]
            if len(alike) == 1:
                return alike[0]
        raise InputError(f"{name} {brief(state)} is not one of the states: {self._choices(text)}")

    def _choices(self, missed: str) -> str:
        known = ", ".join(map(brief, itertools.islice(self.table, _SHOWN))) or "there are none"
        if len(self.table) > _SHOWN:
            known += ", ..."
        wanted = plain_label(missed)
        for state in self.table:
            if plain_label(str(state)) == wanted:
                return f"{known}. Did you mean {brief(state)}?"
        return known


def _earn(moves: dict[Move, Pairs]) -> bool:
    return any(transition[2:] != (0,) for pairs in moves.values() for transition in pairs)
