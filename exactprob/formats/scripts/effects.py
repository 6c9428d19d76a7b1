"""What a statement of a script may do when it runs, with the functions that it calls.

A method is known by its name alone, so a call of it stands for all the methods of that name.
"""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from exactprob.formats.scripts import names

_DRAWS = {
    *("random", "randint", "randrange", "choice", "choices", "shuffle", "sample", "uniform"),
    *("getrandbits", "randbelow", "gauss", "integers", "permutation", "permuted", "rand", "randn"),
    *("normal", "binomial", "geometric", "poisson", "multinomial", "exponential", "rvs"),
}
_ADDING = frozenset(("append", "extend", "add", "update", "appendleft"))
_CHANGING = _ADDING | {"pop", "popleft", "popitem", "remove", "setdefault", "add_argument"}
# These change their first argument.
_CHANGING_FIRST = {
    *("shuffle", "heapify", "heappush", "heappop", "insort", "setattr", "next"),
    *("fill_diagonal", "put", "copyto"),
}
_MAKING = ("__init__", "__post_init__", "__new__")


class Change(NamedTuple):
    """`adds` is for a counter or a log. `inside` is the function that does it, if one does.

    It `is_games` if a call of the function that is asked about makes it.
    """

    name: str
    line: int
    rebinds: bool
    adds: bool
    inside: ast.AST | None = None
    is_games: bool = False


@dataclass
class Effects:
    reads: set[str] = field(default_factory=set)
    changes: set[Change] = field(default_factory=set)
    # The names that it calls, or hands to a call.
    calls: set[str] = field(default_factory=set)
    draws: bool = False
    asks: bool = False
    shows: bool = False

    def include(self, other: Effects, is_game: bool) -> None:
        self.reads |= other.reads
        self.changes |= {x._replace(is_games=x.is_games or is_game) for x in other.changes}
        self.shows |= other.shows
        self.calls |= other.calls
        self.draws |= other.draws
        self.asks |= other.asks


class Functions:
    """Those that a script defines. A method's name starts with a dot."""

    def __init__(self, script: ast.Module, game: str | None) -> None:
        self._game = game
        self._named: dict[str, list[ast.AST]] = defaultdict(list)
        self._classes = set[str]()
        self._gather(script, "")
        self._effects = {node: Effects() for nodes in self._named.values() for node in nodes}
        self._changed_parameters: dict[ast.AST, set[Change]] = defaultdict(set)
        while any([self._update(function) for function in self._effects]):  # noqa: C419
            pass

    def _gather(self, node: ast.AST, prefix: str) -> None:
        for part in ast.iter_child_nodes(node):
            match part:
                case ast.FunctionDef(name):
                    self._named[prefix + name].append(part)
                    if prefix and name in _MAKING:
                        self._named[getattr(node, "name", "")].append(part)
                case ast.Assign([ast.Name(name)], ast.Lambda() as function):
                    self._named[prefix + name].append(function)
                case ast.ClassDef(name):
                    self._classes.add(name)
                    self._gather(part, ".")
                case ast.stmt() | ast.ExceptHandler():
                    self._gather(part, prefix)

    def _update(self, function: ast.AST) -> bool:
        """Whether more is known of it now."""
        own, body = names.own_names(function), names.body_of(function)
        found = self._of([x for node in body for x in ast.walk(node)])
        found.changes |= self._rebindings(body)
        direct = {x._replace(inside=function) for x in found.changes if x.inside is None}
        of_parameters = {x for x in direct if x.name in own and not x.rebinds}
        found.changes = {x for x in found.changes if x.inside} | {
            x for x in direct if x.name not in own
        }
        found.reads |= names.read(body, is_deep=True) - own
        is_new = (found, of_parameters) != (
            self._effects[function],
            self._changed_parameters[function],
        )
        self._effects[function], self._changed_parameters[function] = found, of_parameters
        return is_new

    def of(self, statement: ast.stmt) -> Effects:
        found = self._of(list(names.run_at_once(statement)))
        found.reads |= names.read([statement], is_deep=False)
        found.changes |= self._rebindings([statement])
        return found

    def _rebindings(self, nodes: list[ast.AST]) -> set[Change]:
        changes, parts = set[Change](), list(names.run_at_once(*nodes))
        for name in names.bound(*nodes):
            setters = [x for x in parts if _sets(x, name)]
            adds = all(map(_adds, setters)) and bool(setters)
            line = getattr((setters or nodes)[0], "lineno", 0)
            changes.add(Change(name, line, True, adds))
        return changes

    def _of(self, parts: list[ast.AST]) -> Effects:
        found, changed = Effects(), set[Change]()
        statements = {part.value for part in parts if isinstance(part, ast.Expr)}
        added_to = {part.target for part in parts if isinstance(part, ast.AugAssign)}
        for part in parts:
            match part:
                case ast.Subscript(whole, _, context) | ast.Attribute(whole, _, context):
                    if not isinstance(context, ast.Load):
                        changed.update(_changes(whole, part.lineno, part in added_to))
                case ast.AugAssign(ast.Name() as whole):  # A list grows in place.
                    changed.update(_changes(whole, part.lineno, True))
                case ast.Call():
                    changed.update(self._call(part, part in statements, found))
                case ast.FunctionDef() | ast.ClassDef():
                    for decorator in part.decorator_list:
                        call = ast.Call(decorator, [], [], lineno=part.lineno)
                        changed.update(self._call(call, False, found))
        aliases = list(names.aliases(parts))
        while more := {
            change._replace(name=other)
            for change in changed
            for name, others in aliases
            if name == change.name
            for other in others
            if other not in self._named and other not in self._classes
        }.difference(changed):
            changed |= more
        found.changes |= changed
        return found

    def _call(self, call: ast.Call, is_statement: bool, found: Effects) -> Iterator[Change]:
        """Add the callee's effects, and give the changes to what is handed to it."""
        receiver = call.func.value if isinstance(call.func, ast.Attribute) else None
        name = getattr(call.func, "attr", None) or getattr(call.func, "id", "")
        callees = self._named.get(f".{name}" if receiver else name, [])
        is_library = not callees or (receiver is not None and "random" in names.held(receiver))
        found.calls.add(name)
        if callees and name not in self._classes:
            found.calls.update(x.id for x in call.args if isinstance(x, ast.Name))
        found.draws |= is_library and name in _DRAWS
        found.asks |= is_library and name in ("input", "raw_input", "getpass")
        found.shows |= is_library and name in ("show", "savefig")
        if name in _CHANGING_FIRST and call.args:
            yield from _changes(call.args[0], call.lineno, False)
        if receiver and is_library and (is_statement or name in _CHANGING):
            yield from _changes(receiver, call.lineno, name in _ADDING)
        for callee in [] if is_library else callees:
            if not any(isinstance(x, ast.Yield) for x in names.run_at_once(*names.body_of(callee))):
                found.include(self._effects[callee], name == self._game)
            handed = self._handed(call, callee, receiver or (name in self._classes))
            for change in self._changed_parameters[callee]:
                for argument in handed.get(change.name, ()):
                    for made in _changes(argument, call.lineno, change.adds):
                        yield made._replace(is_games=change.is_games or name == self._game)

    @staticmethod
    def _handed(
        call: ast.Call, callee: ast.AST, receiver: ast.expr | bool
    ) -> dict[str, list[ast.expr]]:
        first = [receiver] if isinstance(receiver, ast.expr) else [ast.Constant(None)] * receiver
        listed, parameters = [*first, *call.args], names.parameters(callee)
        if any(isinstance(x, ast.Starred) for x in listed) or len(listed) > len(parameters):
            return dict.fromkeys(parameters, listed)
        handed = {name: [x] for name, x in zip(parameters, listed, strict=False)}
        return handed | {x.arg: [x.value] for x in call.keywords if x.arg}


def _changes(changed: ast.expr, line: int, adds: bool) -> Iterable[Change]:
    return (Change(name, line, False, adds) for name in names.held(changed))


def _sets(node: ast.AST, name: str) -> bool:
    if isinstance(node, ast.For):
        return name in names.bound(node.target)
    kinds = (ast.Assign, ast.AugAssign, ast.AnnAssign, ast.NamedExpr)
    return isinstance(node, kinds) and name in names.bound(node)


def _adds(node: ast.AST) -> bool:
    match node:
        case ast.Assign([ast.Name(name)], value):
            return name in names.read([value], is_deep=False)
    return isinstance(node, ast.AugAssign)
