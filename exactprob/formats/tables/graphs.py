"""The graphs of networkx, which are recognised without importing it."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Iterator, Mapping
from typing import Protocol, TypeGuard

from exactprob.errors import InputError, brief
from exactprob.formats.tables.columns import EXTRAS, Columns
from exactprob.formats.tables.draft import Draft
from exactprob.formats.tables.edges import Edge, draft_edges
from exactprob.model.states import State, require_hashable

_ATTRIBUTES = {
    "probability": ("weight", "probability", "prob", "chance", "p"),
    "move": ("move", "action"),
    "reward": ("reward",),
    "player": ("player",),
}


class Graph(Protocol):
    nodes: Iterable[State]

    def edges(self, data: bool) -> Iterable[tuple[State, State, Mapping[str, object]]]: ...

    def is_directed(self) -> bool: ...


def is_graph(value: object) -> TypeGuard[Graph]:
    kind = getattr(sys.modules.get("networkx"), "Graph", None)
    return kind is not None and isinstance(value, kind)


def draft_graph(graph: Graph, has_moves: bool, columns: Columns) -> Draft:
    """An undirected edge goes both ways, and a loop counts once, as in the adjacency matrix."""
    names = _attributes(graph, columns)
    if has_moves != ("move" in names):
        raise InputError(
            "each edge of the graph needs the attribute move"
            if has_moves
            else "the graph's edges have moves; read it with Decision.from_edges"
        )
    extras = [role for role in EXTRAS if role in names]

    def edges() -> Iterator[Edge]:
        for source, target, data in graph.edges(data=True):
            cells = {role: data[name] for role, name in names.items() if name in data}
            place, move = f"the edge from {brief(source)} to {brief(target)}", cells.get("move")
            require_hashable(move, f"{place}: the move")
            if has_moves and move is None:
                raise InputError(f"{place} has no move")
            weight, rest = cells.get("probability", 1), tuple(cells.get(x, "") for x in extras)
            yield Edge(source, move, target, weight, place, rest)
            if not graph.is_directed() and source != target:
                yield Edge(target, move, source, weight, place, rest)

    draft = draft_edges(edges(), has_moves, extras)
    draft.states = dict.fromkeys(graph.nodes)
    return draft


def _attributes(graph: Graph, columns: Columns) -> dict[str, str]:
    """The attribute that has each role."""
    if columns.named.keys() & {"from", "to"}:
        raise InputError("a graph's edges have their own ends, so columns takes no from or to")
    present = dict.fromkeys(name for _, _, data in graph.edges(data=True) for name in data)
    for name in columns.named.values():
        if name not in present:
            raise InputError(f"no edge of the graph has the attribute {brief(name)}")
    if "rate" in present and "probability" not in columns.named:
        if columns.rates:
            return _attributes(graph, Columns(columns.named | {"probability": "rate"}))
        if present.keys().isdisjoint(_ATTRIBUTES["probability"]):
            raise InputError("the graph's edges have rates; read it with rates=True")
    free = present.keys() - set(columns.named.values())
    usual = {
        role: name for role, names in _ATTRIBUTES.items() for name in names[::-1] if name in free
    }
    return usual | columns.named
