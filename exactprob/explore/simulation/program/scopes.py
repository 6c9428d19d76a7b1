"""Which function each name belongs to."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from exactprob.explore.simulation.program.sources import Definition

COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)


class Scope(NamedTuple):
    """Any other name is global, or is a temporary, which starts with a dot."""

    own: frozenset[str]
    cells: tuple[str, ...]
    free: tuple[str, ...]

    def has(self, name: str) -> bool:
        return name in self.own or name in self.free or name.startswith(".")

    def is_plain(self, name: str) -> bool:
        """Whether only this function's own statements can change the variable."""
        return self.has(name) and name not in self.cells and name not in self.free


def scope_of(node: Definition, outer: Iterable[str]) -> Scope:
    own = _own_names(node)
    inner = (_outer_names(x) for x in own_nodes(node) if isinstance(x, _FUNCTIONS + COMPREHENSIONS))
    shared = frozenset[str]().union(*inner)
    free = _outer_names(node).intersection(outer) - _declared(node, ast.Global)
    return Scope(own, tuple(sorted(own & shared)), tuple(sorted(free - own)))


def parameters(node: Definition) -> list[str]:
    given = node.args
    listed = (*given.posonlyargs, *given.args, given.vararg, *given.kwonlyargs, given.kwarg)
    return [parameter.arg for parameter in listed if parameter is not None]


def own_nodes(node: Definition) -> Iterator[ast.AST]:
    """Those of its body. An inner function is among them, but not that one's body."""
    pending: list[ast.AST] = [*node.body] if isinstance(node.body, list) else [node.body]
    while pending:
        yield (part := pending.pop())
        if isinstance(part, _FUNCTIONS):
            pending += [part.args, *getattr(part, "decorator_list", ())]
        elif isinstance(part, ast.comprehension):
            pending += [part.iter, *part.ifs]
        else:
            pending += ast.iter_child_nodes(part)


def bound_name(node: ast.AST) -> str | None:
    if isinstance(node, ast.Name):
        return None if isinstance(node.ctx, ast.Load) else node.id
    if isinstance(node, ast.alias):
        return node.asname or node.name.partition(".")[0]
    if isinstance(node, ast.MatchMapping):
        return node.rest
    named = (ast.FunctionDef, ast.ClassDef, ast.ExceptHandler, ast.MatchAs, ast.MatchStar)
    return node.name if isinstance(node, named) else None


def _declared(node: Definition, kind: type[ast.Global | ast.Nonlocal]) -> set[str]:
    return {name for x in own_nodes(node) if isinstance(x, kind) for name in x.names}


def _own_names(node: Definition) -> frozenset[str]:
    bound = {name for part in own_nodes(node) if (name := bound_name(part))}
    declared = _declared(node, ast.Global) | _declared(node, ast.Nonlocal)
    return frozenset(bound.union(parameters(node)) - declared)


def _outer_names(node: ast.AST) -> frozenset[str]:
    """The names that it may take from around it. A few too many do no harm."""
    names = {x.id for x in ast.walk(node) if isinstance(x, ast.Name)}
    names |= {name for x in ast.walk(node) if isinstance(x, ast.Nonlocal) for name in x.names}
    return frozenset(names | {"__class__"} if "super" in names else names)
