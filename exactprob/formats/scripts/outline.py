"""A script's top level as a row of parts, and those of them that some names depend on."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from typing import NamedTuple

from exactprob.formats.scripts import names
from exactprob.formats.scripts.effects import Effects, Functions

_GUARDS = ("__name__ == '__main__'", "'__main__' == __name__", "__name__ in '__main__'")


class Part(NamedTuple):
    """A statement of the top level, or of a loop of trials, which is taken apart."""

    node: ast.stmt
    effects: Effects
    is_guarded: bool
    is_repeated: bool
    # It stands for the head of a loop of trials, and binds that loop's variables.
    is_loop: bool = False

    @property
    def defines(self) -> bool:
        return isinstance(self.node, names.DEFINITIONS + names.IMPORTS)

    @property
    def imports(self) -> list[ast.Import | ast.ImportFrom]:
        return [x for x in names.run_at_once(self.node) if isinstance(x, names.IMPORTS)]


class Outline:
    """`function` is the one that will be called. With none, the script is an imported module."""

    def __init__(self, script: ast.Module, function: str | None) -> None:
        self._function, self._functions = function, Functions(script, function)
        self.parts = list(self._parts(script.body, is_guarded=False, is_repeated=False))
        self._modules = names.bound(*(x for part in self.parts for x in part.imports))
        self._needs: dict[str, set[str]] = defaultdict(set)
        for part in self.parts:
            # A library's function is no method that changes its module.
            part.effects.changes -= {
                x for x in part.effects.changes if x.name in _LIBRARIES and not x.rebinds
            }
            for name in (x.name for x in part.effects.changes):
                self._needs[name] |= self._kept_by(part)
        self._pass_on_needs()

    def _pass_on_needs(self) -> None:
        """A value may hold the code of any value that it was made from."""
        is_growing = True
        while is_growing:
            is_growing = False
            for part in (x for x in self.parts if not self.is_trial(x)):
                passed = set[str]().union(*(self._needs[x] for x in part.effects.reads))
                for change in part.effects.changes:
                    is_growing |= not passed <= self._needs[change.name]
                    self._needs[change.name] |= passed

    def _parts(self, body: list[ast.stmt], is_guarded: bool, is_repeated: bool) -> Iterator[Part]:
        for node in body:
            effects = self._functions.of(node)
            match node:
                case ast.If(test, inner, orelse) if ast.unparse(test) in _GUARDS:
                    yield from self._parts(inner if self._function else orelse, True, is_repeated)
                case ast.Import(aliases) if len(aliases) > 1:  # One of them may be missing.
                    alone = [ast.copy_location(ast.Import([x]), node) for x in aliases]
                    yield from self._parts([*alone], is_guarded, is_repeated)
                case ast.For() | ast.While() if self._function in effects.calls:
                    head = ast.copy_location(_head(node), node)
                    yield Part(head, self._functions.of(head), is_guarded, True, is_loop=True)
                    yield from self._parts(node.body + node.orelse, is_guarded, True)
                case _:
                    yield Part(node, effects, is_guarded, is_repeated)

    def _kept_by(self, part: Part) -> set[str]:
        """The names that its value may look up later: those in its functions, and what it holds."""
        if self.is_trial(part):
            return set()
        later = names.read([part.node], is_deep=True)
        is_code = any(isinstance(x, (*names.FUNCTIONS, ast.ClassDef)) for x in ast.walk(part.node))
        return later if is_code else later & self.definitions()

    def is_trial(self, part: Part) -> bool:
        """Whether it runs the function."""
        return self._function in part.effects.calls and not part.defines

    def definitions(self) -> set[str]:
        """The names of its functions and classes."""
        nodes = (part.node for part in self.parts)
        return {x.name for x in nodes if isinstance(x, names.DEFINITIONS)}

    def bound(self) -> set[str]:
        return {x.name for part in self.parts for x in part.effects.changes if x.rebinds}

    def reach(
        self, wanted: Iterable[str], is_data: Callable[[str], bool] | None = None
    ) -> set[str]:
        """These names, and all that their code may look up when it is called. Data has no code."""
        found, pending = set[str](), list(wanted)
        while pending:
            if (name := pending.pop()) not in found:
                found.add(name)
                pending += () if is_data and is_data(name) else self._needs.get(name, ())
        return found

    def parts_for(self, wanted: Collection[str]) -> set[int]:
        """The positions of the parts that may make or change the names' values. Some may not."""
        needed, chosen = {*self.reach(wanted), "*", "sys"}, set[int]()
        pairs = list(names.aliases(names.run_at_once(*(part.node for part in self.parts))))
        while True:
            # What holds a needed object may change it, but need not be bound for any other reason.
            holders = set(needed)
            while (
                more := {name for name, held in pairs if held & holders - self._modules} - holders
            ):
                holders |= more
            new = {
                position
                for position, part in enumerate(self.parts)
                if any(x.name in (needed if x.rebinds else holders) for x in part.effects.changes)
            } - chosen
            if not new:
                return chosen
            chosen |= new
            for part in (self.parts[position] for position in new):
                if not self.is_trial(part):
                    needed |= self.reach(part.effects.reads)


_LIBRARIES = frozenset(("random", "np", "numpy", "plt", "pylab", "matplotlib", "time", "logging"))


def _head(loop: ast.For | ast.While) -> ast.stmt:
    if isinstance(loop, ast.While):
        return ast.Expr(loop.test)
    return ast.For(loop.target, loop.iter, [ast.Pass()], [], lineno=loop.lineno)
