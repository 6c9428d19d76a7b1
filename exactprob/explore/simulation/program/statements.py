"""Lower a function's statements to steps."""

from __future__ import annotations

import ast
from collections.abc import Callable, Sequence
from typing import NamedTuple

from exactprob.explore.simulation.program import rewriting
from exactprob.explore.simulation.program.expressions import (
    VARIABLES,
    Expressions,
    Unreadable,
    helper,
    needs_steps,
)
from exactprob.explore.simulation.program.rewriting import assign, load
from exactprob.explore.simulation.program.scopes import Scope, bound_name, parameters
from exactprob.explore.simulation.program.sources import Definition
from exactprob.explore.simulation.program.steps import Handler, Kind, Label

_NONE = ast.Constant(None)


class _Loop(NamedTuple):
    head: Label
    end: Label
    cleanups: int


class _Cleanup(NamedTuple):
    """A `finally` block, with the handler and the loops around its `try`."""

    body: list[ast.stmt]
    handler: Handler | None
    loops: int


class Inner(NamedTuple):
    """An inner function's number among the helpers' routines, and the variables it shares."""

    number: int
    free: tuple[str, ...]


class Statements(Expressions):
    def __init__(
        self,
        node: Definition,
        scope: Scope,
        lower_inner: Callable[[Definition], Inner],
        is_builtin: Callable[[str], bool],
    ) -> None:
        super().__init__(scope, next(iter(parameters(node)), ""), node.lineno)
        self._lower_inner, self._is_builtin = lower_inner, is_builtin
        self._loops: list[_Loop] = []
        self._cleanups: list[_Cleanup] = []
        self._errors: list[str] = []
        self.statements(node.body if isinstance(node.body, list) else [ast.Return(node.body)])
        self.emit(Kind.RETURN, _NONE)

    def closure(self, node: Definition) -> ast.expr:
        given = node.args
        named = [(p.arg, x) for p, x in zip(given.kwonlyargs, given.kw_defaults, strict=True) if x]
        by_name = ast.Dict([ast.Constant(name) for name, _ in named], [x for _, x in named])
        defaults = self.values([ast.Tuple(given.defaults, ast.Load()), by_name])
        inner = self._lower_inner(node)
        cells = (ast.Subscript(load(VARIABLES), ast.Constant(x), ast.Load()) for x in inner.free)
        shared = ast.Tuple(list(cells), ast.Load())
        return self.kept(helper("closure", ast.Constant(inner.number), shared, *defaults))

    def before_yield(self) -> None:
        """Python cleans up a generator that is dropped, at a time that only its collector knows."""
        if any(self._only_shown(x) != [] for cleanup in self._cleanups for x in cleanup.body):
            raise Unreadable(
                self.line, "a generator yields inside `with` or `finally`; return a list instead"
            )

    def statements(self, nodes: Sequence[ast.stmt]) -> None:
        for node in nodes:
            self.line = getattr(node, "lineno", 0) or self.line
            # Where errors are caught, even one in a printed text steers the program.
            is_caught = self.handler is not None and self.handler.catches
            is_empty = isinstance(node, (ast.Pass, ast.Global, ast.Nonlocal))
            shown = None if is_caught and not is_empty else self._only_shown(node)
            if shown is None:
                self._statement(node)
            else:
                for part in shown:
                    self.kept(self.value(part))

    def _only_shown(self, node: ast.stmt) -> list[ast.expr] | None:
        """For a statement that only prints: its parts that must run all the same."""
        parts: list[ast.expr]
        match node:
            case ast.Expr(ast.Call(ast.Name("print"), listed, named)) if self._is_builtin("print"):
                if any(keyword.arg in (None, "file") for keyword in named):
                    return None
                parts = [*listed, *(keyword.value for keyword in named)]
            case ast.If(test, body, orelse) if all(map(self._is_a_report, body + orelse)):
                parts = test.values if isinstance(test, ast.BoolOp) else [test]
                if any(x for part in parts[1:] for x in rewriting.effects(part, self._is_builtin)):
                    return None
            case ast.Pass() | ast.Global() | ast.Nonlocal() | ast.Expr(ast.Constant()):
                parts = []
            case _:
                return None
        return [x for part in parts for x in rewriting.effects(part, self._is_builtin)]

    def _is_a_report(self, node: ast.stmt) -> bool:
        """Skipping it keeps its guard, often on a trial's number, out of the state."""
        parts = self._only_shown(node)
        return parts is not None and all(rewriting.is_a_report(x, self._is_builtin) for x in parts)

    def _while(self, node: ast.While) -> None:
        """One that only counts is a loop over a range, and so may be a loop of trials."""
        end = Label()
        if ends := rewriting.counted_ends(node, self.scope.is_plain):
            rounds, otherwise = self.kept(helper("rounds", *ends)), Label()
            self.branch(rounds, otherwise)
            shared = (x for x in ends if isinstance(x, ast.Name) and not self.scope.is_plain(x.id))
            checks = [ast.Expr(helper("require_equal", x, self.kept(x))) for x in shared]
            each = ast.Name(self.temporary(), ast.Store())
            self._for(ast.For(each, rounds, [*node.body, *checks], node.orelse, lineno=node.lineno))
            self.jump(end)
            self.place(otherwise)
        head = self.place(Label())
        self.branch(node.test, done := Label())
        self._loop(head, node.body, done, node.orelse)
        self.place(end)

    def _statement(self, node: ast.stmt) -> None:
        match node:
            case ast.Expr(ast.YieldFrom(items)):
                each = ast.Name(name := self.temporary(), ast.Store())
                self._for(ast.For(each, items, [ast.Expr(ast.Yield(load(name)))], [], lineno=0))
            case ast.Expr(given):
                self.kept(self.value(given))
            case ast.Assign(targets, given):
                self._assign(targets, self.value(given))
            case ast.AnnAssign(target, _, given):
                self.statements([ast.Assign([target], given, lineno=0)] if given else [])
            case ast.AugAssign():
                self._augment(node)
            case ast.Delete(targets):
                for deleted in targets:
                    self.emit(Kind.DO, ast.Delete([self.with_parts_lowered(deleted)]))
            case ast.If(test, body, orelse):
                self.branch(test, otherwise := Label())
                self._either(body, otherwise, orelse)
            case ast.While():
                self._while(node)
            case ast.For():
                self._for(node)
            case ast.Break() | ast.Continue():
                loop = self._loops[-1]
                self._clean_up(loop.cleanups)
                self.jump(loop.end if isinstance(node, ast.Break) else loop.head)
            case ast.Return(given):
                result = self.value(given or _NONE)
                result = self.kept(result) if self._cleanups else result
                self._clean_up(0)
                self.emit(Kind.RETURN, result)
            case ast.FunctionDef():
                decorators = [self.kept(self.value(x)) for x in node.decorator_list]
                function = self.closure(node)
                for decorator in reversed(decorators):
                    function = self.value(rewriting.call(decorator, function))
                self.emit(Kind.DO, assign(node.name, function))
            case _:
                self._rarer_statement(node)

    def _rarer_statement(self, node: ast.stmt) -> None:
        match node:
            case ast.Raise(None) if self._errors:
                self.emit(Kind.DO, ast.Raise(load(self._errors[-1])))
            case ast.Raise(ast.expr() as error, cause):
                self.emit(Kind.DO, ast.Raise(*self.values([error, cause or _NONE])))
            case ast.Assert(test, message):
                error = rewriting.call(load("AssertionError"), *filter(None, [message]))
                self.statements([ast.If(test, [], [ast.Raise(error)])])
            case ast.Try():
                self._try(node)
            case ast.With():
                self.statements(rewriting.without_with(node, self.temporary))
            case ast.Match(subject, cases):
                self._match(self.kept(helper("whole", self.value(subject))), cases)
            case ast.Import(aliases) | ast.ImportFrom(_, aliases):
                self.emit(Kind.DO, node)
                for name in filter(None, map(bound_name, aliases)):
                    self.emit(Kind.DO, assign(name, helper("imported", load(name))))
            case ast.ClassDef():
                raise Unreadable(self.line, "a class is defined in a function; move it outside")
            case _:
                raise Unreadable(self.line, "this statement is not read; write it with plain ones")

    def _either(self, body: list[ast.stmt], otherwise: Label, orelse: list[ast.stmt]) -> None:
        self.statements(body)
        self.jump(end := Label())
        self.place(otherwise)
        self.statements(orelse)
        self.place(end)

    def _assign(self, targets: list[ast.expr], value: ast.expr) -> None:
        if any(map(needs_steps, targets)):
            value = self.kept(value)
        if not any(map(needs_steps, targets)):
            lowered = list(map(self.with_parts_lowered, targets))
            self.emit(Kind.DO, ast.Assign(lowered, value, lineno=0))
            return
        for target in targets:
            if isinstance(target, (ast.Tuple, ast.List)):
                self._unpack(target.elts, value)
            else:
                self.emit(Kind.DO, ast.Assign([self.with_parts_lowered(target)], value, lineno=0))

    def _unpack(self, targets: list[ast.expr], value: ast.expr) -> None:
        """Each target is worked out only when those before it have their values."""
        if any(isinstance(target, ast.Starred) for target in targets):
            raise Unreadable(self.line, "a starred assignment has a call on its left; move it out")
        names = [self.temporary() for _ in targets]
        self._assign([ast.Tuple([ast.Name(x, ast.Store()) for x in names], ast.Store())], value)
        for target, name in zip(targets, names, strict=True):
            self._assign([target], load(name))

    def _augment(self, node: ast.AugAssign) -> None:
        target = self.with_parts_lowered(node.target)
        assert isinstance(target, (ast.Name, ast.Attribute, ast.Subscript))
        is_steady = isinstance(target, ast.Name) and self.is_steady(target, [node.value])
        if is_steady or not needs_steps(node.value):
            self.emit(Kind.DO, ast.AugAssign(target, node.op, self.value(node.value)))
            return
        current: ast.expr
        if isinstance(target, ast.Name):
            current = load(target.id)
        elif isinstance(target, ast.Attribute):
            target.value = self.before(target.value, [node.value])
            current = rewriting.attribute(target.value, target.attr)
        else:
            target.value = self.before(target.value, [node.value])
            target.slice = self.before(target.slice, [node.value])
            current = ast.Subscript(target.value, target.slice, ast.Load())
        self.emit(Kind.DO, assign(name := self.temporary(), current))
        change = ast.AugAssign(ast.Name(name, ast.Store()), node.op, self.value(node.value))
        self.emit(Kind.DO, change)
        self.emit(Kind.DO, ast.Assign([target], load(name), lineno=0))

    def _for(self, node: ast.For) -> None:
        start = self.emit(Kind.ITERATE, self.value(node.iter), self.temporary())
        start.runs_to_its_end = rewriting.runs_to_its_end(node)
        head, done, item = self.place(Label()), Label(), self.temporary()
        self.emit(Kind.NEXT, load(start.target), item, done)
        self._assign([node.target], load(item))
        self._loop(head, node.body, done, node.orelse)

    def _loop(self, head: Label, body: list[ast.stmt], done: Label, orelse: list[ast.stmt]) -> None:
        line = self.line
        self._loops.append(_Loop(head, end := Label(), len(self._cleanups)))
        self.statements(body)
        self._loops.pop()
        self.line = line
        self.jump(head)
        self.place(done)
        self.statements(orelse)
        self.place(end)

    def _clean_up(self, left: int) -> None:
        """Run the `finally` blocks that a jump passes, each as if from outside its `try`."""
        cleanups, handler, loops = self._cleanups, self.handler, self._loops
        for depth in reversed(range(left, len(cleanups))):
            body, self.handler, loops_around = cleanups[depth]
            self._cleanups, self._loops = cleanups[:depth], loops[:loops_around]
            self.statements(body)
        self._cleanups, self.handler, self._loops = cleanups, handler, loops

    def _try(self, node: ast.Try) -> None:
        outer, end = self.handler, Label()
        catches = not node.finalbody or (outer is not None and outer.catches)
        handler = self.handler = Handler(Label(), self.temporary(), catches)
        if node.finalbody:
            self._cleanups.append(_Cleanup(node.finalbody, outer, len(self._loops)))
            inner = ast.Try(node.body, node.handlers, node.orelse, [])
            self.statements([inner] if node.handlers else node.body)
            self._cleanups.pop()
        else:
            self.statements(node.body)
        self.handler = outer
        self.statements(node.finalbody or node.orelse)
        self.jump(end)
        self.place(handler.label)
        self._errors.append(handler.variable)
        self.statements(node.finalbody)
        for clause in [] if node.finalbody else node.handlers:
            kinds = self.value(clause.type or load("BaseException"))
            self.emit(
                Kind.UNLESS, helper("is_a", load(handler.variable), kinds), label=(no := Label())
            )
            self.statements(rewriting.with_error_named(clause, handler.variable))
            self.jump(end)
            self.place(no)
        self.emit(Kind.DO, ast.Raise(load(self._errors.pop())))
        self.place(end)

    def _match(self, subject: ast.expr, cases: list[ast.match_case]) -> None:
        end = Label()
        for case in cases:
            name, no = self.temporary(), Label()
            self.emit(Kind.DO, assign(name, ast.Constant(False)))
            alone = ast.match_case(case.pattern, None, [assign(name, ast.Constant(True))])
            self.emit(Kind.DO, ast.Match(subject, [alone]))
            self.branch(ast.BoolOp(ast.And(), [load(name), case.guard or ast.Constant(True)]), no)
            self.statements(case.body)
            self.jump(end)
            self.place(no)
        self.place(end)
