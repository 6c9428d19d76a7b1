"""Load what one function of a Monte Carlo script needs, and run none of its experiments.

The parts of the top level are taken in order. One that draws, asks, fails or runs the function is
left out, and what it would have set is `unsettled`, as is all that is made from that. It is an
error only if the function needs such a name in the end.
"""

from __future__ import annotations

import ast
import contextlib
import types
from collections.abc import Collection, Iterable, Sequence

from exactprob.errors import InputError
from exactprob.explore.simulation.libraries import is_installed
from exactprob.formats.scripts import names
from exactprob.formats.scripts.effects import Change
from exactprob.formats.scripts.outline import Part
from exactprob.problems.problem import cause_of, place_of
from exactprob.problems.scripts import missing
from exactprob.problems.scripts.contents import changeable_parts, is_data
from exactprob.problems.scripts.files import Script
from exactprob.problems.scripts.hushing import ASKS, DRAWS, Stopped, hushed, without_draws

_AS_CONSTANT = "give it one constant value at the top level, or make it a parameter"


class Loading:
    def __init__(self, script: Script, module: types.ModuleType, wanted: Collection[str]) -> None:
        self._script, self._outline, self._space = script, script.outline, vars(module)
        self._needed = script.outline.reach(wanted)
        self._notes: list[tuple[str, str]] = []
        # The reason for each unsettled name, and those of them that come from input.
        self._unsettled, self._asked = dict[str, str](), set[str]()
        # The names that an experiment has used, and the parts that have set each name.
        self._tried, self._setters = set[str](), dict[str, list[Part]]()
        parts, chosen = self._outline.parts, self._outline.parts_for(wanted)
        titles = [getattr(part.node, "name", "") for part in parts]
        defined_at = max(
            (i for i, x in enumerate(titles) if x and x == script.function), default=-1
        )
        for position, part in enumerate(parts):
            if position in chosen:
                self._take(part, parts[position + 1 :])
            if position > defined_at:  # Earlier experiments are of another version.
                self._tried |= self._used_in_experiment(part)

    def problem_with(self, name: str) -> str | None:
        """A missing module is one only when it is used."""
        reached = self._reach([name])
        for other, reason in self._unsettled.items():
            if other == name or (
                other in reached and not missing.is_refused(self._space.get(other))
            ):
                return reason
        return None if name in self._space else f"{self._script.file} does not define {name}"

    def notes_on(self, wanted: Iterable[str]) -> list[str]:
        reached = self._reach(wanted)
        return [text for name, text in self._notes if name in reached or not name]

    def _reach(self, wanted: Iterable[str]) -> set[str]:
        space = self._space
        return self._outline.reach(wanted, lambda name: name in space and is_data(space[name]))

    def _at(self, line: int) -> str:
        return f"{self._script.file}, line {line}"

    def _used_in_experiment(self, part: Part) -> set[str]:
        plays = part.effects.draws and part.effects.calls & self._outline.definitions()
        if not (self._outline.is_trial(part) or plays):
            return set()
        return self._reach(part.effects.reads) & self._needed

    def _take(self, part: Part, later: Sequence[Part]) -> None:
        effects, changes = part.effects, self._with_sharers(part.effects.changes)
        inherited = [name for name in self._unsettled if name in effects.reads]
        if effects.asks or self._asked.intersection(inherited):
            self._asked.update(x.name for x in changes if not x.is_games)
            self._leave_out(part, changes, ASKS)
        elif self._outline.is_trial(part) or part.is_loop or self._counts_trials(part):
            self._leave_out(part, changes, "the script's own trials")
        elif effects.draws or effects.shows:
            self._leave_out(part, changes, DRAWS if effects.draws else "a plot")
        elif not part.defines and any(map(self._is_late, changes)):
            for change in changes:
                self._leave_out_late(part, change, later)
        elif inherited:
            self._unsettle(changes, self._unsettled[inherited[0]])
        elif changes or "sys" in effects.reads:  # It may add to the path of imports.
            self._run(part, changes)

    def _counts_trials(self, part: Part) -> bool:
        """Whether it adds, in a loop of trials, to something that the loop does not reset."""
        changes = part.effects.changes if part.is_repeated else set()
        reset = {x.name for x in changes if x.rebinds and not x.adds}
        reset |= {name for name, setters in self._setters.items() if setters[-1].is_repeated}
        return any(x.adds and x.name not in reset for x in changes)

    def _with_sharers(self, changes: Collection[Change]) -> list[Change]:
        """An object is changed under each of its names."""
        found, space = set(changes), self._space
        for change in changes:
            if not change.rebinds and (parts := changeable_parts(space.get(change.name))):
                others = (x for x in self._needed if parts & changeable_parts(space.get(x)))
                found.update(change._replace(name=name) for name in others)
        # Only what can change in place does so; and a method of a module leaves it as it is.
        kept = (
            x
            for x in found
            if x.rebinds
            or isinstance(space.get(x.name), (type, types.FunctionType))
            or (
                isinstance(space.get(x.name), types.ModuleType)
                and not is_installed(space[x.name].__name__)
            )
            or changeable_parts(space.get(x.name))
        )
        return sorted(kept, key=lambda change: change[:4])

    def _is_late(self, change: Change) -> bool:
        return change.name in self._tried and change.name in self._setters

    def _unsettle(self, changes: Collection[Change], reason: str) -> None:
        for change in changes:
            self._unsettled.setdefault(change.name, reason)

    def _run(self, part: Part, changes: Collection[Change]) -> None:
        is_seeding = bool(part.effects.calls & {"seed"}) or part.imports
        watch = contextlib.nullcontext() if is_seeding else without_draws([*self._space.values()])
        try:
            with hushed(self._script.file):
                code = self._script.compiled(part.node)
                with watch:
                    exec(code, self._space)
        except Stopped as stop:
            for change in changes:
                self._unsettle([change], self._comes_from(change, str(stop)))
        except (Exception, SystemExit) as error:
            place = place_of(error, self._script.file, part.node.lineno)
            reason = f"{place}: {cause_of(error)}"
            if isinstance(error, SystemExit):
                reason = (
                    f"{place}: the script exits here, as it is given no arguments; {_AS_CONSTANT}"
                )
            elif isinstance(error, InputError):
                reason = str(error)
            if isinstance(part.node, names.IMPORTS) and isinstance(error, ImportError):
                self._space |= missing.stand_ins(part.node, self._script.tree, reason)
                changes = [x for x in changes if missing.is_refused(self._space.get(x.name))]
            self._unsettle(changes, reason)
        else:
            self._has_run(part, changes)

    def _has_run(self, part: Part, changes: Collection[Change]) -> None:
        words = {getattr(x, "attr", getattr(x, "id", "")) for x in names.run_at_once(part.node)}
        if words & {"argv", "parse_args", "parse_known_args"} and not part.defines:
            self._notes.append(
                ("", f"{self._at(part.node.lineno)}: the script is given no arguments")
            )
        for change in (x for x in changes if x.rebinds):
            name, earlier = change.name, self._setters.get(change.name, [])
            is_redefined = isinstance(part.node, names.DEFINITIONS)
            is_overridden = earlier and part.is_guarded and not earlier[-1].is_guarded
            if earlier and not part.imports and (is_redefined or is_overridden):
                self._notes.append((name, f"{self._at(change.line)}: this later {name} is used"))
            self._setters[name] = [*earlier, part]
            # A branch or a loop may have left the name as it was.
            if part.defines or isinstance(part.node, (ast.Assign, ast.AnnAssign)):
                self._unsettled.pop(name, None)
                self._asked.discard(name)

    def _comes_from(self, change: Change, cause: str) -> str:
        place, function = self._at(change.line), getattr(change.inside, "name", None)
        if cause == DRAWS:
            return (
                f"{place}: {change.name} depends on a random draw that is made as the script "
                "loads; move the draw into the function"
            )
        source = f"is set by {function}(), which is not run" if function else f"comes from {cause}"
        return f"{place}: {change.name} {source}; {_AS_CONSTANT}"

    def _leave_out(self, part: Part, changes: Collection[Change], cause: str) -> None:
        """One call starts as the first trial does, so the game's own changes are passed over."""
        is_trial = self._outline.is_trial(part) or part.is_repeated
        for change in (x for x in changes if not x.is_games):
            is_tally = change.adds and (is_trial or self._is_in_a_helper(change))
            is_replayed = (is_trial or change.name in self._tried) and self._is_in_a_helper(change)
            has_value = change.name in self._setters
            if has_value and (is_tally or is_replayed or self._has_default(part, change, cause)):
                self._note_first_value(change)
            else:
                self._unsettle([change], self._comes_from(change, cause))

    def _is_in_a_helper(self, change: Change) -> bool:
        """Whether a function that the game may call makes the change."""
        homes = (x.node for x in self._outline.parts if names.bound(x.node) & self._needed)
        return any(change.inside in ast.walk(home) for home in homes if change.inside)

    def _has_default(self, part: Part, change: Change, cause: str) -> bool:
        """A module's constant, which a prompt under its main guard may replace."""
        is_prompt = cause == ASKS and part.is_guarded and change.rebinds
        value, setter = self._space.get(change.name), self._setters[change.name][-1]
        return is_prompt and not setter.is_guarded and type(value) in (int, float) and bool(value)

    def _note_first_value(self, change: Change) -> None:
        first = self._setters[change.name][-1].node.lineno
        kept = f"{change.name} keeps its value from line {first}"
        self._notes.append((change.name, f"{self._at(change.line)} is not run, so {kept}"))

    def _varied(self) -> set[str]:
        return {name for name, parts in self._setters.items() if len(parts) > 1} | {
            *self._unsettled
        }

    def _leave_out_late(self, part: Part, change: Change, later: Sequence[Part]) -> None:
        """The script changes a name after an experiment has used it."""
        name, text = change.name, ast.dump(part.node)
        is_reset = any(ast.dump(x.node) == text for x in self._setters.get(name, ()))
        if is_reset and not change.adds and not part.effects.reads & self._varied():
            return
        is_used_again = part.is_repeated or any(name in self._used_in_experiment(x) for x in later)
        is_cleared = "clear" in part.effects.calls and not self._space.get(name, True)
        if self._is_late(change) and not is_used_again:
            self._note_first_value(change)
        elif not is_cleared:
            reason = f"{name} has different values in the script's own experiments; {_AS_CONSTANT}"
            self._unsettle([change], f"{self._at(change.line)}: {reason}")
