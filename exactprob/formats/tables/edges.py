"""Read a list of edges whose columns are known, the `player` column among them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from exactprob import limits
from exactprob.errors import InputError, brief
from exactprob.files.tables import header_key
from exactprob.formats.tables.draft import Draft, RewardCell
from exactprob.formats.tables.labels import is_total, whole_of
from exactprob.formats.tables.listing import Move
from exactprob.formats.tables.sums import NOISE, are_counts, is_near
from exactprob.formulas.chances import total_of
from exactprob.formulas.reading import Quantity
from exactprob.model.states import State
from exactprob.progress import track

# A column with gaps is saved as floats.
_PLAYERS = {"1": 1, "1.0": 1, "2": 2, "2.0": 2}

# For each state, the texts in its player cells, and the first line of each.
PlayerCells = dict[State, dict[str, str]]


class Edge(NamedTuple):
    """`extras` are the cells of the other columns, player and reward among them."""

    source: State
    move: Move
    target: State
    chance: object
    place: str
    extras: tuple[object, ...] = ()


def draft_edges(edges: Iterable[Edge], has_moves: bool, extra_names: Sequence[str] = ()) -> Draft:
    draft, most = Draft(has_moves), limits.limit("transitions")
    extras: dict[tuple[State, Move], list[tuple[str, ...]]] = defaultdict(list)
    players: PlayerCells = defaultdict(dict)
    of_player, of_reward = _called("player", extra_names), _called("reward", extra_names)
    if has_moves and len(of_player) > 1:
        raise InputError("the header has two columns for player")
    others = {name: i for i, name in enumerate(extra_names) if i not in of_reward}
    for count, edge in enumerate(track(edges, "reading edges")):
        if count >= most:
            raise limits.refusal("transitions", "this table")
        draft.add(edge.source, edge.move, edge.target, edge.chance, edge.place)
        if not extra_names:
            continue
        key, line = (edge.source, edge.move), edge.place.partition(",")[0]
        for i in of_player:
            players[edge.source].setdefault(str(edge.extras[i]), line)
        if len(extras[key]) < len(draft.spreads[key].targets):
            extras[key].append(tuple(str(edge.extras[i]) for i in others.values()))
            if of_reward:
                cell = RewardCell(line, tuple(edge.extras[i] for i in of_reward))
                draft.rewards.setdefault(key, []).append(cell)
    for key, cells in extras.items():
        columns = zip(*cells, strict=True)
        _require_one_game(draft, key, dict(zip(others, columns, strict=False)))
    _require_no_totals(draft)
    _join_spellings(draft)
    if players:
        _assign_players(draft, players)
    return draft


def _called(column: str, names: Sequence[str]) -> list[int]:
    return [i for i, name in enumerate(names) if header_key(name) == column]


def _require_no_totals(draft: Draft) -> None:
    """Refuse the margin of a melted table, which scaling would turn into a state."""
    names = {state for state in draft.states if isinstance(state, str) and is_total(state)}
    for (state, _), spread in draft.spreads.items() if names else ():
        values = [draft.values[number] for number in spread.chances]
        for i, target in enumerate(spread.targets):
            is_sum = target in names and values[i] == total_of(values[:i] + values[i + 1 :])
            if is_sum and not _is_complete(values):
                raise InputError(
                    f"{spread.place}, state {brief(state)}: the edge to {brief(target)} seems "
                    "to be a total; remove it"
                )


def _join_spellings(draft: Draft) -> None:
    """A column that was saved as floats has 2.0 for the state 2."""
    sources = {state for state, _ in draft.spreads}
    ends = {s: whole for s in draft.states.keys() - sources if (whole := whole_of(str(s)))}
    if not ends:
        return
    alike: dict[str | None, list[State]] = defaultdict(list)
    for source in sources:
        alike[whole_of(str(source))].append(source)
    joined: dict[State, State] = {}
    for end, whole in ends.items():
        # A program that gives both 2 and "2" tells them apart.
        if len(alike[whole]) == 1 and str(alike[whole][0]) != str(end):
            joined[end] = alike[whole][0]
    for spread in draft.spreads.values():
        spread.targets[:] = [joined.get(target, target) for target in spread.targets]
    for state in joined:
        del draft.states[state]


def _require_one_game(
    draft: Draft, key: tuple[State, Move], extras: dict[str, tuple[str, ...]]
) -> None:
    """Refuse a table in which an extra column tells several games apart, as scaling mixes them."""
    spread = draft.spreads[key]
    values = [draft.values[number] for number in spread.chances]
    if _is_complete(values):
        return
    has_repeats = len(set(spread.targets)) < len(spread.targets)
    # The column with the fewest values is the likeliest to name the games.
    for name, cells in sorted(extras.items(), key=lambda item: len(set(item[1]))):
        groups: dict[str, list[Quantity]] = defaultdict(list)
        for cell, value in zip(cells, values, strict=True):
            groups[cell].append(value)
        are_games = not are_counts(values) and all(map(_is_complete, groups.values()))
        if len(groups) > 1 and (has_repeats or are_games):
            fault = "edges are repeated" if has_repeats else "there are several sets of chances"
            raise InputError(
                f"{spread.place}, state {brief(key[0])}: {fault}, for different values of the "
                f"column {brief(name)}. Keep the rows of one value, or call the column move if "
                "a player chooses it"
            )


def _is_complete(values: list[Quantity]) -> bool:
    total = total_of(values)
    return total == 1 or is_near(total, 1, NOISE) or is_near(total, 100, NOISE)


def _assign_players(draft: Draft, cells: PlayerCells) -> None:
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
