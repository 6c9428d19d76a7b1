"""Find out what a call is: a routine to run step by step, a draw, or native code."""

from __future__ import annotations

import functools
import types
from collections.abc import Callable, Hashable

from exactprob.errors import ExactProbError, InputError
from exactprob.explore.simulation import libraries, natives, prelude
from exactprob.explore.simulation.frames import (
    Closure,
    Constant,
    Frame,
    Instead,
)
from exactprob.explore.simulation.helpers import Helpers
from exactprob.explore.simulation.libraries import Disguise, module_of
from exactprob.explore.simulation.program.expressions import Unreadable
from exactprob.explore.simulation.program.steps import Kind, Value
from exactprob.explore.simulation.snapshot import Remembering
from exactprob.explore.simulation.values.cards import revealed
from exactprob.explore.simulation.values.columns import Column
from exactprob.explore.simulation.values.contents import whole
from exactprob.explore.simulation.values.histories import History, Text
from exactprob.explore.simulation.values.paths import Path, interrupt, need, refuse
from exactprob.explore.simulation.values.places import Place
from exactprob.explore.simulation.values.standins import (
    StandIn,
    is_a,
)
from exactprob.explore.simulation.values.tables import Counts, Table
from exactprob.explore.simulation.world import World

NOT_SUMMARISED = object()
_PACKAGE = __name__.rpartition(".")[0]


class Crash(BaseException):
    """The program raised an error that it does not catch."""

    def __init__(self, error: ExactProbError) -> None:
        self.error = error


def _is_ours(function: types.FunctionType) -> bool:
    return str(function.__globals__.get("__name__")).startswith(_PACKAGE)


_COLLECTIONS = (History, Table, Text, Counts, Column)


class Calls(Path):
    world: World

    def __init__(self, world: World, root: Place) -> None:
        super().__init__()
        self.world, self.root, self.helpers = world, root, Helpers(world)
        self.stack: list[Frame] = []
        # It may give a helper's result without running it, or else NOT_SUMMARISED.
        self.summarise: Callable[..., Value] | None = None
        self._closures: dict[types.FunctionType, Closure | None] = {}
        self._places: dict[Hashable, Place] = {}
        # How many calls from native code, and of cached functions, are in progress.
        self._native_depth = self._remembering = 0

    def where(self) -> str:
        for frame in reversed(self.stack):
            if frame.routine.file != prelude.__file__:
                return f"{frame.routine.file}, line {frame.routine.steps[frame.position].line}"
        return "the simulation"

    def site(self) -> Place | None:
        return None if self._native_depth else self._place_of_step("the draws of")

    def _place_of_step(self, what: str, *more: Hashable) -> Place:
        frame = self.stack[-1]
        key = frame.scope, frame.position, *more
        if key not in self._places:
            is_ours = frame.routine.file == prelude.__file__
            name = frame.scope.name if is_ours else f"{what} line {frame.step.line}"
            self._places[key] = self.root.child(key, name)
        return self._places[key]

    def is_for_a_list(self) -> bool:
        frame = self.stack[-1]
        following = frame.routine.steps[frame.position + 1]
        if following.kind is not Kind.CALL or frame.step.target not in following.reads:
            return False
        methods = (frame.variables.get(name) for name in following.reads)
        builtin = (x for x in methods if type(x) is types.BuiltinMethodType)
        return any(type(x.__self__) is list and x.__name__ == "append" for x in builtin)

    def is_catching(self) -> bool:
        handlers = (frame.routine.steps[frame.position].handler for frame in self.stack)
        return any(handler is not None and handler.catches for handler in handlers)

    def resolve(
        self, function: Value, arguments: tuple[Value, ...], named: dict[str, Value]
    ) -> Value:
        """The frame of a call that is read step by step; for any other call, its result."""
        while True:
            found = self._resolve(revealed(function), arguments, named)
            if type(found) is not Instead:
                return found
            function, arguments, named = found

    def _resolve(
        self, function: Value, arguments: tuple[Value, ...], named: dict[str, Value]
    ) -> Value:
        kind = type(function)
        if kind is types.MethodType and type(function.__self__) in _COLLECTIONS:
            if Frame in map(type, arguments):
                return Instead(prelude.consume, (function, *arguments), named)
            return function(*arguments, **named)
        if kind is types.FunctionType:
            return self._call_function(function, arguments, named)
        if kind is Closure:
            return function.frame(self._scope(function), arguments, named)
        if kind is Disguise:
            model = natives.model_of(function)
            return (
                model(*map(revealed, arguments), **named)
                if model
                else Instead(function.__wrapped__, arguments, named)
            )
        if kind is types.BuiltinFunctionType:
            return natives.call_library(function, arguments, named)
        if is_a(function, Constant):
            return function(*arguments, **named)
        is_users = self.world.snapshot.is_users
        if kind is types.MethodType and not is_a(function.__self__, libraries.GENERATORS):
            if is_users(function.__func__):
                return Instead(function.__func__, (function.__self__, *arguments), named)
        elif kind is functools.partial:
            return Instead(function.func, (*function.args, *arguments), function.keywords | named)
        elif kind is Remembering:
            self._remembering += 1
            result = function.cached(*map(whole, arguments), **named)
            self._remembering -= 1
            return result
        elif is_a(function, StandIn):
            return function(*arguments, **named)
        elif is_a(function, type) and is_users(function):
            return self._construct(function, arguments, named)
        elif is_users(function) and is_users(kind) and callable(function):
            return Instead(function.__call__, arguments, named)
        return natives.call_library(function, arguments, named)

    def _call_function(
        self, function: types.FunctionType, arguments: tuple[Value, ...], named: dict[str, Value]
    ) -> Value:
        if function not in self._closures:
            self._closures[function] = self._as_closure(function)
        closure = self._closures[function]
        if closure is None:
            if _is_ours(function) or self.world.snapshot.is_users(function):
                return function(*arguments, **named)
            return natives.call_library(function, arguments, named)
        if closure.defaults is not function.__defaults__ or closure.named_defaults:
            closure = Closure(
                closure.routine, closure.cells, function.__defaults__, function.__kwdefaults__
            )
        if self.summarise and not closure.routine.is_generator and not _is_ours(function):
            result = self.summarise(function, arguments, named)
            if result is not NOT_SUMMARISED:
                return result
        return closure.frame(self._scope(closure), arguments, named)

    def _as_closure(self, function: types.FunctionType) -> Closure | None:
        """None for a function that runs natively."""
        if module_of(function) != prelude.__name__:
            if not self.world.snapshot.is_users(function):
                return None
            if id(function) not in self.world.constants:
                need(functools.partial(self.world.include, function))
        try:
            routine = self.helpers.routines.of(function)
        except Unreadable as error:
            place = f"{function.__code__.co_filename}, line {error.line}"
            interrupt(Crash(InputError(f"{place}: {error.reason}")))
        if routine is None:
            return None
        cells = function.__closure__ or ()
        return Closure(routine, cells, function.__defaults__, function.__kwdefaults__)

    def _construct(
        self, kind: Value, arguments: tuple[Value, ...], named: dict[str, Value]
    ) -> Value:
        if issubclass(kind, libraries.GENERATORS):
            refuse("a generator of your own class may draw in any way; use random.Random")
        is_plain = kind.__new__ is object.__new__ and type(kind).__call__ is type.__call__
        if is_plain and isinstance(kind.__init__, types.FunctionType):
            return Instead(prelude.construct, (kind, *arguments), named)
        return kind(*arguments, **named)

    def _scope(self, closure: Closure) -> Place:
        """The prelude's functions serve many lines, each of which needs other things kept."""
        routine = closure.routine
        if routine.file == prelude.__file__ and self.stack:
            return self._place_of_step("the list of", routine)
        return self.root.child(
            routine,
            f"the list of line {max(step.line for step in routine.steps)}"
            if routine.name[0] == "<"
            else f"a value in {routine.name}",
        )
