"""The `player` column of an edge list."""

from __future__ import annotations

from exactprob.errors import InputError, brief
from exactprob.formats.tables.draft import Draft
from exactprob.model.states import State

# A column with gaps is saved as floats.
_PLAYERS = {"1": 1, "1.0": 1, "2": 2, "2.0": 2}

# For each state, the texts in its player cells, and the first line of each.
PlayerCells = dict[State, dict[str, str]]


def assign_players(draft: Draft, cells: PlayerCells) -> None:
    if not draft.has_moves:
        _require_no_players(cells)
        return
    live = {s for (s, _), spread in draft.spreads.items() if set(spread.targets) - {s}}
    for state, places in cells.items():
        written = {text: place for text, place in places.items() if text or state in live}
        if not written:
            draft.unowned[state] = places[""]
        elif _player(state, written) == 2:
            draft.opponents.add(state)


def _player(state: State, places: dict[str, str]) -> int:
    first = next(iter(places))
    for text, place in places.items():
        named = f"{place}, state {brief(state)}"
        if text not in _PLAYERS:
            found = brief(text) if text else "empty"
            raise InputError(f"{named}: the player must be 1, or 2 for the opponent, not {found}")
        if _PLAYERS[text] != _PLAYERS[first]:
            raise InputError(f"{named}: the player is {text}, but {first} in {places[first]}")
    return _PLAYERS[first]


def _require_no_players(cells: PlayerCells) -> None:
    """Without moves, a column of other text, such as names, means nothing to the game."""
    written = [(text, place) for places in cells.values() for text, place in places.items() if text]
    if written and all(text in _PLAYERS for text, _ in written):
        raise InputError(
            f"{written[0][1]}: a player column needs a move column; add one, or rename the column"
        )
