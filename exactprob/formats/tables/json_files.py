"""A game in JSON: a dict of dicts, or `states` with a `matrix`. Numbers stay text until read."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator
from typing import NoReturn

from exactprob.errors import InputError, brief
from exactprob.files.decoding import Location, read_lines
from exactprob.files.tables import tidy
from exactprob.formats.tables.draft import Draft
from exactprob.formats.tables.edges import Edge, draft_edges
from exactprob.formats.tables.memory import draft_lists
from exactprob.model.states import State

_SHAPES = 'a dict of dicts, as {"a": {"b": 1}}, or "states" with a "matrix"'


def draft_json(
    path: Location, encoding: str | None, name: Callable[[str], State], transpose: bool
) -> Draft:
    document = _load("".join(read_lines(path, encoding)))
    if isinstance(document, list) and all(isinstance(row, list) for row in document):
        document = {"matrix": document}
    if not isinstance(document, dict) or not document:
        raise InputError(f"a JSON file must hold {_SHAPES}, not {brief(document)}")
    if isinstance(document.get("matrix"), list):
        return _matrix(document, document["matrix"], name, transpose)
    rows = {state: _dict(row, f"the key {brief(state)}") for state, row in document.items()}
    if any(isinstance(cell, dict) for row in rows.values() for cell in row.values()):
        draft = draft_edges(_moves(rows, name), has_moves=True)
    else:
        draft = Draft(is_matrix=True)
        draft.states = dict.fromkeys(map(name, rows))
        for outer, row in rows.items():
            for inner, cell in row.items():
                source, target = (inner, outer) if transpose else (outer, inner)
                draft.add(name(source), None, name(target), cell, f"the key {brief(outer)}")
    draft.states.update(dict.fromkeys(map(name, rows)))
    return draft


def _load(text: str) -> object:
    try:
        return json.loads(
            text, parse_float=str, parse_int=str, parse_constant=_refuse, object_pairs_hook=_unique
        )
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}"
        raise InputError(f"{place}: this is not JSON: {error.msg}") from None
    except RecursionError:
        raise InputError(f"the JSON is nested too deeply; it must hold {_SHAPES}") from None


def _refuse(constant: str) -> NoReturn:
    raise InputError(f"the file holds {constant}, which is neither a chance nor a rate")


def _unique(pairs: list[tuple[str, object]]) -> dict[str, object]:
    found: dict[str, object] = {}
    for key, value in pairs:
        if tidy(key) in found:
            raise InputError(f"the key {brief(key)} comes twice in one dict; keep one")
        found[tidy(key)] = value
    return found


def _dict(value: object, place: str) -> dict[str, object]:
    if value is not None and not isinstance(value, dict):
        raise InputError(f"{place} holds {brief(value)}, not a dict; the file must be {_SHAPES}")
    return value or {}


def _moves(rows: dict[str, dict[str, object]], name: Callable[[str], State]) -> Iterator[Edge]:
    for state, moves in rows.items():
        place = f"the key {brief(state)}"
        for move, spread in moves.items():
            if not isinstance(spread, dict) or not spread:
                raise InputError(
                    f"{place}: other keys hold moves, each a dict of chances, but {brief(move)} "
                    f"holds {brief(spread)}"
                )
            for target, chance in spread.items():
                yield Edge(name(state), move, name(target), chance, place)


def _matrix(
    document: dict[str, object], rows: list[object], name: Callable[[str], State], transpose: bool
) -> Draft:
    unread = [key for key in document if key not in ("states", "matrix")]
    if unread and "states" not in document:
        raise InputError(f'the "matrix" has no "states", but {brief(unread[0])} stands beside it')
    states = document.get("states", [str(i) for i in range(len(rows))])
    is_named = isinstance(states, list) and all(isinstance(state, str) for state in states)
    labels = (
        [name(tidy(state)) for state in states] if is_named and isinstance(states, list) else []
    )
    if not len(set(labels)) == len(labels) == len(rows):
        raise InputError(
            f'"states" must list {len(rows)} different names, one for each row of the "matrix", '
            f"not {brief(states)}"
        )
    draft = draft_lists(rows, labels, transpose)
    draft.notes += [f"the key {brief(key)} was left out" for key in unread]
    return draft
