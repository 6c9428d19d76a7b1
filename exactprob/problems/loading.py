"""Find the problem that a command names: a built-in game, or the user's own Python file."""

from __future__ import annotations

import contextlib
import copy
import sys
from pathlib import Path
from types import ModuleType

from exactprob.errors import InputError, brief
from exactprob.problems.catalogue import GAMES
from exactprob.problems.entry import Entry
from exactprob.problems.problem import Problem, cause_of, place_of


def find(name: str) -> Entry | Problem:
    if name in GAMES:
        return GAMES[name]
    if not name.endswith(".py"):
        raise InputError(
            f"the problem must be a .py file or one of {', '.join(GAMES)}, not {brief(name)}"
        )
    problem = getattr(_imported(name), "problem", None)
    if not isinstance(problem, Problem):
        found = "" if problem is None else f", not {brief(problem)}"
        raise InputError(f"{name} must define problem = exactprob.Problem(...){found}")
    problem = copy.copy(problem)
    problem._file = name
    return problem


def read_source(file: str) -> bytes:
    """Python's compiler finds the encoding."""
    try:
        return Path(file).read_bytes()
    except OSError as error:
        raise InputError(f"cannot read {brief(file)}: {error.strerror}") from None


def _imported(file: str) -> ModuleType:
    """Like a script, it may import the files beside it. Its `__main__` block does not run."""
    source = read_source(file)
    module = sys.modules["__problem__"] = ModuleType("__problem__")
    module.__file__ = file
    sys.path.append(str(Path(file).resolve().parent))
    try:
        with contextlib.redirect_stdout(sys.stderr):
            exec(compile(source, file, "exec", dont_inherit=True), vars(module))
    except (Exception, SystemExit) as error:
        raise InputError(f"{place_of(error, file)}: {cause_of(error)}") from error
    return module
