"""The names that a piece of a script binds and reads, by its text alone."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)
DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
IMPORTS = (ast.Import, ast.ImportFrom)
_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
_NAMED = (*DEFINITIONS, ast.ExceptHandler, ast.MatchAs, ast.MatchStar)


def body_of(function: ast.AST) -> list[ast.AST]:
    assert isinstance(function, FUNCTIONS)
    return [*function.body] if isinstance(function.body, list) else [function.body]


def parameters(function: ast.AST) -> list[str]:
    assert isinstance(function, FUNCTIONS)
    given = function.args
    listed = (*given.posonlyargs, *given.args, given.vararg, *given.kwonlyargs, given.kwarg)
    return [parameter.arg for parameter in listed if parameter]


def run_at_once(*nodes: ast.AST) -> Iterator[ast.AST]:
    """The nodes and their parts, without the bodies of functions."""
    for node in nodes:
        yield node
        later = body_of(node) if isinstance(node, FUNCTIONS) else []
        yield from run_at_once(*(x for x in ast.iter_child_nodes(node) if x not in later))


def bound(*nodes: ast.AST) -> set[str]:
    """In the scope that the nodes stand in."""
    names = set[str]()
    for node in nodes:
        if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
            names.add(node.id)
        elif isinstance(node, ast.alias):
            names.add(node.asname or node.name.partition(".")[0])
        elif isinstance(node, _NAMED) and node.name:
            names.add(node.name)
        if isinstance(node, ast.AnnAssign) and node.value is None:
            continue
        if not isinstance(node, (*DEFINITIONS, ast.Lambda, ast.comprehension)):
            names |= bound(*ast.iter_child_nodes(node))
    return names


def own_names(function: ast.AST) -> set[str]:
    body = body_of(function)
    declared = {
        x for node in run_at_once(*body) if isinstance(node, ast.Global) for x in node.names
    }
    return bound(*body).union(parameters(function)) - declared


def read(nodes: Iterable[ast.AST], is_deep: bool) -> set[str]:
    """The names whose earlier values the nodes may use; if `is_deep`, when called later too."""
    names, assigned = set[str](), set[str]()
    for node in nodes:
        names |= _read(node, is_deep) - assigned
        if isinstance(node, (ast.Assign, *IMPORTS)) and not is_deep:
            assigned |= bound(node)
    return names


def _read(node: ast.AST, is_deep: bool) -> set[str]:
    match node:
        case ast.Name(name, ast.Load() | ast.Del()):
            return {name}
        case ast.AugAssign(ast.Name(name), _, value):
            return {name} | _read(value, is_deep)
        case ast.For(target, items, body, orelse):
            return read([items, target, *orelse], is_deep) | read(body, is_deep) - bound(target)
        case ast.With(items, body):
            return read(items, is_deep) | read(body, is_deep) - bound(*items)
        case ast.While(test, body, orelse) | ast.If(test, body, orelse):
            return read([test, *body], is_deep) | read(orelse, is_deep)
    later = body_of(node) if isinstance(node, FUNCTIONS) else []
    parts = (x for x in ast.iter_child_nodes(node) if x not in later)
    names = set[str]().union(*(_read(part, is_deep) for part in parts))
    if later and is_deep:
        names |= read(later, True) - own_names(node)
    if isinstance(node, _COMPREHENSIONS):
        names -= bound(*(loop.target for loop in node.generators))
        names |= _read(node.generators[0].iter, is_deep)
    return names


def held(node: ast.AST | None) -> set[str]:
    """The names whose objects an expression's value may be, contain, or be a part of."""
    match node:
        case ast.Name(name):
            return {name}
        case ast.Subscript(whole):
            return held(whole)
        case ast.Call(ast.Name(name) | ast.Attribute(_, name)) if name in _COPYING:
            return set()
        case ast.Call(ast.Attribute(owner, name), listed):
            parts: list[ast.AST] = [owner, *listed] if name == "asarray" else [owner]
        case None | ast.Compare() | ast.JoinedStr() | ast.Lambda():
            return set()
        case _:
            parts = list(ast.iter_child_nodes(node))
    return set[str]().union(*map(held, parts))


_COPYING = frozenset(("len", "range", "int", "float", "str", "sum", "round", "deepcopy", "open"))


def aliases(nodes: Iterable[ast.AST]) -> Iterator[tuple[str, set[str]]]:
    """Each name that is given a value, and the names that this value holds."""
    for node in nodes:
        match node:
            case ast.Assign(targets, value):
                yield from ((name, held(value)) for name in bound(*targets))
            case ast.For(target, value) | ast.comprehension(target, value):
                yield from ((name, held(value)) for name in bound(target))
            case ast.AnnAssign(target, _, given) | ast.NamedExpr(target, given):
                yield from ((name, held(given)) for name in bound(target))
