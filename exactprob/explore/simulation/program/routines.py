"""Compile each step with Python's own compiler, and find the variables that it still needs."""

from __future__ import annotations

import ast
import builtins
import copy
import types
from collections.abc import Callable, Iterable

from exactprob.explore.simulation.program import rewriting, sources
from exactprob.explore.simulation.program.expressions import HELPERS, VARIABLES
from exactprob.explore.simulation.program.rewriting import load
from exactprob.explore.simulation.program.scopes import (
    Scope,
    bound_name,
    own_nodes,
    parameters,
    scope_of,
)
from exactprob.explore.simulation.program.sources import Definition
from exactprob.explore.simulation.program.statements import Inner, Statements
from exactprob.explore.simulation.program.steps import Kind, Routine, Step, Tail, Value, Variables

STEP = "<step>"


class Routines:
    """The routines of one simulation. `helpers` is what the steps' code calls."""

    def __init__(self, helpers: object) -> None:
        self.inner: list[Routine] = []
        self._helpers = helpers
        self._known: dict[tuple[int, int], Routine | None] = {}
        self._held: list[object] = []  # So that their ids pass to no other objects.

    def of(self, function: types.FunctionType) -> Routine | None:
        """None for a function with no source."""
        code = function.__code__
        key = id(code), id(function.__globals__)
        if key not in self._known:
            found = sources.definition_of(function)
            routine = None
            if found is not None:
                node = rewriting.mangled(found.node, found.owner)
                routine = self._routine(node, code.co_freevars, function)
                routine.free = code.co_freevars
            self._known[key] = routine
            self._held.append((code, function.__globals__))
        return self._known[key]

    def _routine(self, node: Definition, outer: Iterable[str], home: types.FunctionType) -> Routine:
        scope, namespace = scope_of(node, outer), home.__globals__

        def lower_inner(inner: Definition) -> Inner:
            routine = self._routine(inner, [*scope.own, *scope.free], home)
            self.inner.append(routine)
            return Inner(len(self.inner) - 1, routine.free)

        def is_builtin(name: str) -> bool:
            real = getattr(builtins, name)
            given = namespace.get(name, real)
            if type(given).__name__ == "Disguise":  # As print is, while a simulation is read.
                given = given.__wrapped__
            return not scope.has(name) and given is real

        steps = Statements(node, scope, lower_inner, is_builtin).steps
        is_generator = any(isinstance(x, (ast.Yield, ast.YieldFrom)) for x in own_nodes(node))
        name, file = getattr(node, "name", "<lambda>"), home.__code__.co_filename
        binder, cells, free = _binder(node), scope.cells, scope.free
        routine = Routine(name, file, binder, cells, free, is_generator, steps)

        def compiled(part: ast.stmt | ast.expr) -> Callable[[Variables], Value]:
            return _compiled(part, scope, namespace, self._helpers)

        for position, step in enumerate(steps):
            step.run = compiled(step.node)
            if step.kind is Kind.CALL and step.handler is None and not is_generator:
                step.tail = _tail(steps, position, scope, compiled)
        _find_live(steps, scope)
        return routine


def _binder(node: Definition) -> types.CodeType:
    """The code of a function that takes the same arguments, and returns them by name."""
    given, names = copy.deepcopy(node.args), parameters(node)
    given.defaults, given.kw_defaults = [], [None] * len(given.kwonlyargs)
    by_name = ast.Dict([*map(ast.Constant, names)], [*map(load, names)])
    binder = ast.fix_missing_locations(ast.Expression(ast.Lambda(given, by_name)))
    code = compile(binder, STEP, "eval")
    return next(x for x in code.co_consts if isinstance(x, types.CodeType))


class _InFrame(ast.NodeTransformer):
    """Rewrite each variable as its entry in the frame."""

    def __init__(self, scope: Scope) -> None:
        self._scope = scope

    def visit_Name(self, node: ast.Name) -> ast.expr:
        if not self._scope.has(node.id):
            return node
        if self._scope.is_plain(node.id):
            return ast.Subscript(load(VARIABLES), ast.Constant(node.id), node.ctx)
        cell = ast.Subscript(load(VARIABLES), ast.Constant(node.id), ast.Load())
        return ast.Attribute(cell, "cell_contents", node.ctx)

    def visit_match_case(self, node: ast.match_case) -> ast.match_case:
        body = [*self.stored(ast.walk(node.pattern)), *map(self.visit, node.body)]
        return ast.match_case(node.pattern, None, body)

    def stored(self, binders: Iterable[ast.AST]) -> list[ast.stmt]:
        """Patterns and imports can only bind real names, which are then copied to the frame."""
        names = filter(None, map(bound_name, binders))
        targets = ((name, self.visit_Name(ast.Name(name, ast.Store()))) for name in names)
        return [ast.Assign([target], load(name), lineno=0) for name, target in targets]

    def statements(self, node: ast.stmt | ast.expr) -> list[ast.stmt]:
        if isinstance(node, (ast.Import, ast.ImportFrom)):
            return [node, *self.stored(node.names)]
        before: list[ast.stmt] = []
        if isinstance(node, ast.Match):
            names = {x.id for x in ast.walk(node.cases[0].pattern) if isinstance(x, ast.Name)}
            known = filter(self._scope.has, names)
            before = [rewriting.assign(name, self.visit_Name(load(name))) for name in known]
        node = self.visit(copy.deepcopy(node))
        return [*before, ast.Return(node) if isinstance(node, ast.expr) else node]


def _compiled(
    node: ast.stmt | ast.expr, scope: Scope, namespace: dict[str, Value], helpers: object
) -> Callable[[Variables], Value]:
    body = _InFrame(scope).statements(node)
    written = sorted({x for x in map(bound_name, ast.walk(node)) if x and not scope.has(x)})
    step = rewriting.function(STEP, VARIABLES, [ast.Global(written), *body] if written else body)
    module = ast.Module([rewriting.function("", HELPERS, [step, ast.Return(load(STEP))])], [])
    for part in ast.walk(module):
        vars(part).update(lineno=1, end_lineno=1, col_offset=0, end_col_offset=0)
    code = next(x for x in compile(module, STEP, "exec").co_consts if isinstance(x, types.CodeType))
    run: Callable[[Variables], Value] = types.FunctionType(code, namespace)(helpers)
    return run


def _find_live(steps: list[Step], scope: Scope) -> None:
    """A variable is live where some path reads it before writing it."""
    written = []
    for step in steps:
        step.reads = frozenset(filter(scope.has, _names_read(step.node)))
        is_certain = not isinstance(step.node, ast.Match)
        bound = filter(None, map(bound_name, ast.walk(step.node))) if is_certain else ()
        written.append({step.target, *bound})
    live = [frozenset[str]() for _ in range(len(steps) + 1)]
    is_changing = True
    while is_changing:
        is_changing = False
        for position in reversed(range(len(steps))):
            step = steps[position]
            after = frozenset[str]().union(*(live[x] for x in _successors(step, position)))
            after -= written[position]
            if step.handler is not None:
                after |= live[step.handler.label.position] - {step.handler.variable}
            before = after | step.reads
            is_changing |= before != live[position]
            live[position] = before
            step.live, step.live_while_waiting = tuple(sorted(before)), tuple(sorted(after))


def _names_read(node: ast.AST) -> Iterable[str]:
    for part in ast.walk(node):
        match part:
            case ast.Name(name, ast.Load() | ast.Del()) | ast.AugAssign(ast.Name(name)):
                yield name
            case ast.Subscript(ast.Name(holder), ast.Constant(str(name))) if holder == VARIABLES:
                yield name


def _successors(step: Step, position: int) -> list[int]:
    if step.kind is Kind.RETURN or isinstance(step.node, ast.Raise):
        return []
    if step.kind is Kind.JUMP:
        return [step.label.position]
    return [position + 1, step.label.position] if step.label.position >= 0 else [position + 1]


def _tail(
    steps: list[Step],
    position: int,
    scope: Scope,
    compiled: Callable[[ast.expr], Callable[[Variables], Value]],
) -> Tail | None:
    """Follow the call's result through sums to a return, if nothing else is done on the way."""
    holder, changed = steps[position].target, set[str]()
    added: list[ast.expr] = []
    position += 1
    for _ in steps:
        step = steps[position]
        position = step.label.position if step.kind is Kind.JUMP else position + 1
        match step.kind, step.node:
            case Kind.JUMP, _:
                continue
            case Kind.RETURN, ast.Constant() as constant:
                return None if added else Tail(lambda _: (), constant)
            case Kind.RETURN, ast.expr() as total:
                target = ""
            case Kind.DO, ast.Assign([ast.Name(target)], total) if scope.is_plain(target):
                pass
            case Kind.DO, ast.AugAssign(ast.Name(target), ast.Add(), more) if scope.is_plain(
                target
            ):
                total = ast.BinOp(load(target), ast.Add(), more)
            case _:
                return None
        terms = _terms(total)
        others = [x for x in terms if not (isinstance(x, ast.Name) and x.id == holder)]
        names = [getattr(x, "id", "") for x in others if not isinstance(x, ast.Constant)]
        if len(others) != len(terms) - 1 or any(
            x in changed or not scope.is_plain(x) for x in names
        ):
            return None
        added += others
        if not target:
            return Tail(compiled(ast.Tuple(added, ast.Load())), None)
        changed |= {holder, target}
        holder = target
    return None


def _terms(node: ast.expr) -> list[ast.expr]:
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add):
        return [*_terms(node.left), *_terms(node.right)]
    return [node]
