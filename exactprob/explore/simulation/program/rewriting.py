"""Say some constructs in simpler ones, so that there are fewer to lower."""

from __future__ import annotations

import ast
import copy
from collections.abc import Callable, Iterator

from exactprob.explore.simulation.program.scopes import bound_name, own_nodes
from exactprob.explore.simulation.program.sources import Definition

ITEMS, GATHERED = ".items", ".gathered"
_SHOWING = frozenset(("str", "repr", "round", "format", "len", "int", "float", "abs"))
_SUMMING = ("sum", "min", "max")


def load(name: str) -> ast.Name:
    return ast.Name(name, ast.Load())


def assign(name: str, value: ast.expr) -> ast.Assign:
    return ast.Assign([ast.Name(name, ast.Store())], value, lineno=0)


def call(function: ast.expr, *arguments: ast.expr) -> ast.Call:
    return ast.Call(function, list(arguments), [])


def attribute(value: ast.expr, name: str) -> ast.Attribute:
    return ast.Attribute(value, name, ast.Load())


def function(name: str, parameter: str, body: list[ast.stmt]) -> ast.FunctionDef:
    definition = ast.parse("def f(x): pass").body[0]
    assert isinstance(definition, ast.FunctionDef)
    definition.name, definition.args.args[0].arg, definition.body = name, parameter, body
    return definition


def as_function(node: ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp) -> Definition:
    """A comprehension as a function of its first iterable."""
    gathered = load(GATHERED)
    inner: ast.stmt
    empty: ast.expr = ast.List([], ast.Load())
    if isinstance(node, ast.GeneratorExp):
        inner = ast.Expr(ast.Yield(node.elt))
    elif isinstance(node, ast.DictComp):
        pair = ast.Dict([node.key], [node.value])
        inner, empty = ast.Expr(call(attribute(gathered, "update"), pair)), ast.Dict([], [])
    elif isinstance(node, ast.SetComp):
        inner, empty = ast.Expr(call(attribute(gathered, "add"), node.elt)), ast.Set([])
    else:
        inner = ast.Expr(call(attribute(gathered, "append"), node.elt))
    for loop in reversed(node.generators):
        for test in reversed(loop.ifs):
            inner = ast.If(test, [inner], [])
        items = load(ITEMS) if loop is node.generators[0] else loop.iter
        inner = ast.For(loop.target, items, [inner], [], lineno=node.lineno)
    outer = [x.target.id for x in ast.walk(node) if isinstance(x, ast.NamedExpr)]
    body = [ast.Nonlocal(outer), assign(GATHERED, empty), inner, ast.Return(gathered)]
    return function("<comprehension>", ITEMS, body)


def without_with(node: ast.With, temporary: Callable[[], str]) -> list[ast.stmt]:
    """As the language reference explains `with`."""
    first, *others = node.items
    manager, error, is_open = temporary(), temporary(), temporary()
    nothing, leave = ast.Constant(None), attribute(load(manager), "__exit__")
    target = first.optional_vars or ast.Name(temporary(), ast.Store())
    handled = call(leave, attribute(load(error), "__class__"), load(error), nothing)
    on_error = [assign(is_open, ast.Constant(False)), ast.If(handled, [], [ast.Raise()])]
    on_exit = ast.If(load(is_open), [ast.Expr(call(leave, nothing, nothing, nothing))], [])
    body: list[ast.stmt] = (
        [ast.With(others, node.body, lineno=node.lineno)] if others else node.body
    )
    return [
        assign(manager, first.context_expr),
        ast.Assign([target], call(attribute(load(manager), "__enter__")), lineno=node.lineno),
        assign(is_open, ast.Constant(True)),
        ast.Try(body, [ast.ExceptHandler(None, error, on_error)], [], [on_exit]),
    ]


def with_error_named(clause: ast.ExceptHandler, error: str) -> list[ast.stmt]:
    """The body of `except ... as name`, after which Python deletes the name."""
    if clause.name is None or clause.name.startswith("."):
        return [assign(clause.name, load(error)), *clause.body] if clause.name else clause.body
    forget = [
        assign(clause.name, ast.Constant(None)),
        ast.Delete([ast.Name(clause.name, ast.Del())]),
    ]
    return [assign(clause.name, load(error)), ast.Try(clause.body, [], [], forget)]


def mangled(node: Definition, owner: str) -> Definition:
    """With the names that Python gives to a class's private members."""
    node = copy.deepcopy(node)
    for part in ast.walk(node) if owner.strip("_") else ():
        for field in ("attr", "id", "arg"):
            name = getattr(part, field, None) or ""
            is_private = name.startswith("__") and not name.endswith("__")
            if is_private and not isinstance(part, ast.keyword):
                setattr(part, field, f"_{owner.lstrip('_')}{name}")
    return node


def is_a_report(node: ast.expr, is_builtin: Callable[[str], bool]) -> bool:
    """Whether it only looks at values or the clock, as a line of progress does."""
    for part in ast.walk(node):
        match part:
            case ast.Call(ast.Name(name)) if name in (*_SHOWING, *_SUMMING) and is_builtin(name):
                pass
            case ast.Call(ast.Attribute(ast.Name("time"), "time" | "perf_counter")):
                pass
            case ast.Call(ast.Attribute(ast.Constant(str()), "format")):
                pass
            case ast.Call() | ast.NamedExpr() | ast.Yield() | ast.YieldFrom():
                return False
    return True


def effects(node: ast.expr, is_builtin: Callable[[str], bool]) -> Iterator[ast.expr]:
    """The parts of a printed expression that may do more than make text."""
    parts: list[ast.AST]
    match node:
        case ast.Call(ast.Name(name), _, []) if name in _SHOWING and is_builtin(name):
            parts = [*node.args]
        case ast.Call(ast.Attribute(ast.Constant(str()), "format"), arguments, keywords):
            parts = [*arguments, *(keyword.value for keyword in keywords)]
        case ast.Name() | ast.Constant() | ast.JoinedStr() | ast.FormattedValue() | ast.Tuple():
            parts = list(ast.iter_child_nodes(node))
        case ast.Compare(ops=[ast.In() | ast.NotIn()], comparators=[ast.Name()]):
            yield node  # It may use up an iterator.
            return
        case ast.BinOp() | ast.UnaryOp() | ast.Compare(ops=[_]):
            parts = list(ast.iter_child_nodes(node))
        case _:
            yield ast.List([node], ast.Load()) if isinstance(node, ast.Starred) else node
            return
    for part in parts:
        if isinstance(part, ast.expr):
            yield from effects(part, is_builtin)


def counted_ends(loop: ast.While, is_plain: Callable[[str], bool]) -> list[ast.expr] | None:
    """For a loop that only counts up to a bound, or down: its low end, its high end, and 1 or 0
    for whether it runs when they are equal."""
    match loop.test:
        case ast.Compare(low, [ast.Lt() | ast.LtE() as relation], [high]):
            pass
        case ast.Compare(high, [ast.Gt() | ast.GtE() as relation], [low]):
            pass
        case _:
            return None
    names = [x.id for x in (low, high) if isinstance(x, ast.Name)]
    nodes = list(own_nodes(function("", "", loop.body)))
    are_simple = all(isinstance(x, (ast.Name, ast.Constant)) for x in (low, high))
    is_straight = runs_to_its_end(loop) and not any(isinstance(x, ast.Continue) for x in nodes)
    if not are_simple or not is_straight or sum(bound_name(x) in names for x in nodes) != 1:
        return None
    for end, sign in ((low, "+"), (high, "-")):
        name = end.id if isinstance(end, ast.Name) and is_plain(end.id) else None
        spellings = (f"{name} {sign}= 1", f"{name} = {name} {sign} 1")
        simple = (x for x in loop.body if isinstance(x, (ast.Assign, ast.AugAssign)))
        if name and any(ast.unparse(x) in spellings for x in simple):
            is_inclusive = isinstance(relation, (ast.LtE, ast.GtE))
            return [low, high, ast.Constant(int(is_inclusive))]
    return None


def runs_to_its_end(loop: ast.For | ast.While) -> bool:
    """Whether no break, return or yield leaves the loop before its last item."""

    def breaks(node: ast.AST) -> bool:
        inside = node.orelse if isinstance(node, (ast.For, ast.While)) else None
        parts = ast.iter_child_nodes(node) if inside is None else inside
        return isinstance(node, ast.Break) or any(map(breaks, parts))

    nodes = own_nodes(function("", "", loop.body))
    leaves = any(isinstance(node, (ast.Return, ast.Yield, ast.YieldFrom)) for node in nodes)
    return not leaves and not any(map(breaks, loop.body))
