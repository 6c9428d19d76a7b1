"""Take the calls out of an expression, keeping Python's order of evaluation."""

from __future__ import annotations

import abc
import ast
import copy
import itertools
from collections.abc import Sequence

from exactprob.explore.simulation.program import rewriting
from exactprob.explore.simulation.program.rewriting import assign, attribute, call, load
from exactprob.explore.simulation.program.scopes import COMPREHENSIONS, Scope
from exactprob.explore.simulation.program.sources import Definition
from exactprob.explore.simulation.program.steps import Handler, Kind, Label, Step

# The names by which a step's code gets at its frame's variables, and at the machine's helpers.
VARIABLES, HELPERS = "<variables>", "<helpers>"
_NEED_STEPS = (ast.Call, ast.NamedExpr, ast.Lambda, ast.Yield, ast.YieldFrom, *COMPREHENSIONS)


class Unreadable(Exception):
    """A construct that is not read. The text says why, and what to write instead."""

    def __init__(self, line: int, reason: str) -> None:
        self.line, self.reason = line, reason


def helper(name: str, *arguments: ast.expr) -> ast.Call:
    return call(attribute(load(HELPERS), name), *arguments)


def needs_steps(node: ast.AST) -> bool:
    return any(isinstance(part, _NEED_STEPS) for part in ast.walk(node))


class Expressions(abc.ABC):
    """`value` adds the steps that an expression needs, and gives what is left to evaluate."""

    def __init__(self, scope: Scope, first_parameter: str, line: int) -> None:
        self.scope, self.first_parameter, self.line = scope, first_parameter, line
        self.steps: list[Step] = []
        self.handler: Handler | None = None
        self._numbers = itertools.count()

    @abc.abstractmethod
    def closure(self, node: Definition) -> ast.expr: ...

    @abc.abstractmethod
    def statements(self, nodes: Sequence[ast.stmt]) -> None: ...

    @abc.abstractmethod
    def before_yield(self) -> None: ...

    def emit(
        self, kind: Kind, node: ast.stmt | ast.expr, target: str = "", label: Label | None = None
    ) -> Step:
        self.steps.append(Step(kind, node, self.line, self.handler, target, label or Label()))
        return self.steps[-1]

    def jump(self, label: Label) -> None:
        self.emit(Kind.JUMP, ast.Pass(), label=label)

    def place(self, label: Label) -> Label:
        label.position = len(self.steps)
        return label

    def temporary(self) -> str:
        return f".{next(self._numbers)}"

    def kept(self, node: ast.expr) -> ast.expr:
        """The value as it is now, whatever later steps change."""
        if isinstance(node, ast.Constant) or (isinstance(node, ast.Name) and node.id[0] == "."):
            return node
        if isinstance(node, ast.Starred):
            return ast.Starred(self.kept(ast.Tuple([node], ast.Load())), ast.Load())
        if isinstance(node, ast.Slice):
            ends = (x or ast.Constant(None) for x in (node.lower, node.upper, node.step))
            node = helper("make_slice", *ends)
        self.emit(Kind.DO, assign(name := self.temporary(), node))
        return load(name)

    def before(self, value: ast.expr, later: Sequence[ast.expr]) -> ast.expr:
        """A value that Python has worked out before it turns to the later expressions."""
        return value if self.is_steady(value, later) else self.kept(value)

    def is_steady(self, value: ast.expr, later: Sequence[ast.expr]) -> bool:
        """Whether the steps of the later expressions leave it as it is."""
        if not any(map(needs_steps, later)):
            return True
        walruses = (x for node in later for x in ast.walk(node) if isinstance(x, ast.NamedExpr))
        is_plain = isinstance(value, ast.Name) and self.scope.is_plain(value.id)
        return is_plain and not any(walruses)

    def values(self, nodes: Sequence[ast.expr]) -> list[ast.expr]:
        return [self.before(self.value(node), nodes[i + 1 :]) for i, node in enumerate(nodes)]

    def branch(self, test: ast.expr, otherwise: Label) -> None:
        """Go on if the test holds. Each operand's truth is asked once, as Python asks it."""
        if isinstance(test, ast.BoolOp) and isinstance(test.op, ast.And):
            for operand in test.values:
                self.branch(operand, otherwise)
        elif isinstance(test, ast.BoolOp):
            holds = Label()
            for operand in test.values[:-1]:
                self.branch(operand, fails := Label())
                self.jump(holds)
                self.place(fails)
            self.branch(test.values[-1], otherwise)
            self.place(holds)
        elif not (isinstance(test, ast.Constant) and test.value):
            self.emit(Kind.UNLESS, self.value(test), label=otherwise)

    def value(self, node: ast.expr) -> ast.expr:
        self.line = getattr(node, "lineno", 0) or self.line
        match node:
            case ast.Call():
                return self._call(node)
            case ast.BoolOp(operator, [first, *others]) if needs_steps(node):
                return self._short_circuit(operator, first, others)
            case ast.IfExp(test, body, orelse) if needs_steps(node):
                name = self.temporary()
                self.statements([ast.If(test, [assign(name, body)], [assign(name, orelse)])])
                return load(name)
            case ast.Compare(left, [first, *others], [middle, *rights]) if others:
                return self._chained(node, left, first, middle, others, rights)
            case ast.NamedExpr(target, given):
                kept = self.kept(self.value(given))
                self.emit(Kind.DO, assign(target.id, kept))
                return kept
            case ast.Lambda():
                return self.closure(node)
            case ast.ListComp() | ast.SetComp() | ast.DictComp() | ast.GeneratorExp():
                items = self.kept(self.value(node.generators[0].iter))
                return self.value(call(self.closure(rewriting.as_function(node)), items))
            case ast.Yield(given):
                self.before_yield()
                self.emit(Kind.YIELD, self.value(given or ast.Constant(None)))
                return ast.Constant(None)
            case ast.YieldFrom() | ast.Await():
                raise Unreadable(self.line, "the value of this expression is not read; use a loop")
        return self._mediated(self.with_parts_lowered(node))

    def _short_circuit(
        self, operator: ast.boolop, first: ast.expr, others: list[ast.expr]
    ) -> ast.expr:
        name = self.temporary()
        rest: list[ast.stmt] = [
            assign(name, ast.BoolOp(operator, others) if others[1:] else others[0])
        ]
        is_and = isinstance(operator, ast.And)
        self.statements([assign(name, first)])
        self.statements([ast.If(load(name), rest if is_and else [], [] if is_and else rest)])
        return load(name)

    def _chained(
        self,
        node: ast.Compare,
        left: ast.expr,
        first: ast.cmpop,
        middle: ast.expr,
        others: list[ast.cmpop],
        rights: list[ast.expr],
    ) -> ast.expr:
        is_identity = any(isinstance(x, (ast.Is, ast.IsNot)) for x in node.ops)
        if not needs_steps(node) and not is_identity:
            return self.with_parts_lowered(node)
        left = self.kept(self.value(left))
        middle = self.kept(self.value(middle))
        second = ast.Compare(middle, others, rights)
        return self._short_circuit(ast.And(), ast.Compare(left, [first], [middle]), [second])

    def _call(self, node: ast.Call) -> ast.expr:
        line, node = self.line, copy.copy(node)
        match node:
            case ast.Call(ast.Name("super"), [], []) if "__class__" in self.scope.free:
                node.args = [load("__class__"), load(self.first_parameter)]
        # A mapping is spread before the later arguments can change it.
        keywords = [x.value if x.arg else ast.Dict([None], [x.value]) for x in node.keywords]
        function, *parts = self.values([node.func, *node.args, *keywords])
        listed, named = parts[: len(node.args)], parts[len(node.args) :]
        keywords_lowered = [
            ast.keyword(k.arg, x) for k, x in zip(node.keywords, named, strict=True)
        ]
        packed = helper("pack", function, *listed)
        packed.keywords, self.line = keywords_lowered, line
        return load(self.emit(Kind.CALL, packed, self.temporary()).target)

    def with_parts_lowered(self, node: ast.expr) -> ast.expr:
        node = copy.copy(node)
        if isinstance(node, ast.JoinedStr):
            return self._text(node)
        holes: list[tuple[list[ast.expr], int]] = []
        fields: dict[str, list[ast.expr]] = {}
        for name, part in ast.iter_fields(node):
            listed = fields[name] = list(part) if isinstance(part, list) else [part]
            holes += [(listed, i) for i, x in enumerate(listed) if isinstance(x, ast.expr)]
        if isinstance(node, ast.Dict):  # Each key comes just before its value.
            holes.sort(key=lambda hole: hole[1])
        if isinstance(node, ast.Dict) and len(node.keys) > 1:
            for i in (i for i, key in enumerate(node.keys) if key is None):
                fields["values"][i] = ast.Dict([None], [node.values[i]])
        lowered = self.values([listed[i] for listed, i in holes])
        for (listed, i), part in zip(holes, lowered, strict=True):
            listed[i] = part
        for name, listed in fields.items():
            setattr(node, name, listed if isinstance(getattr(node, name), list) else listed[0])
        return node

    def _text(self, node: ast.JoinedStr) -> ast.expr:
        """Each field is made text before the next is worked out, and may be left unknown."""
        text: ast.expr = ast.Constant("")
        for part in node.values:
            text = self.before(text, [part])
            if isinstance(part, ast.FormattedValue):
                shown, spec = self.values([part.value, part.format_spec or ast.Constant("")])
                part = helper("formatted", shown, ast.Constant(part.conversion), spec)
            text = ast.BinOp(text, ast.Add(), part)
        return text

    def _mediated(self, node: ast.expr) -> ast.expr:
        """Operations that a stand-in cannot answer for itself go through a helper."""
        match node:
            case ast.Subscript(ctx=ast.Load()):
                return helper("revealed", node)
            case ast.Compare(left, [ast.Is() | ast.IsNot()], [right]):
                same = helper("is_same", left, right)
                return same if isinstance(node.ops[0], ast.Is) else ast.UnaryOp(ast.Not(), same)
            case ast.BinOp(ast.Constant(str()) as template, ast.Mod(), values):
                return helper("interpolated", template, values)
        return node
