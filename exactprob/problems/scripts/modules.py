"""Load some names of a script as a module, with the files beside it that it imports."""

from __future__ import annotations

import importlib.abc
import importlib.machinery
import linecache
import os
import sys
import types
from collections.abc import Collection
from pathlib import Path

from exactprob.errors import InputError, note
from exactprob.problems.scripts import missing
from exactprob.problems.scripts.files import Script
from exactprob.problems.scripts.statements import Loading

_MODULE = "__script__"


def load(script: Script, wanted: Collection[str]) -> dict[str, object]:
    """The values of the wanted names. Like a script, it may import the files beside it."""
    folder = Path(script.file).resolve().parent
    sys.path.insert(0, str(folder))
    sys.meta_path.insert(0, siblings := _Siblings(folder))
    os.environ.setdefault("MPLBACKEND", "Agg")
    module = sys.modules[_MODULE] = types.ModuleType(_MODULE)
    module.__file__ = script.file
    linecache.checkcache(script.file)
    loading = Loading(script, module, wanted)
    for name in wanted:
        if problem := loading.problem_with(name):
            raise InputError(problem)
    for text in dict.fromkeys([*siblings.notes, *loading.notes_on(wanted)]):
        note(text)
    return {name: vars(module)[name] for name in wanted}


class _Siblings(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    """A file beside the script may have experiments too, so it is loaded in the same way."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.notes: list[str] = []

    def find_spec(
        self, name: str, *_: object, **__: object
    ) -> importlib.machinery.ModuleSpec | None:
        file = self._folder.joinpath(*name.split(".")).with_suffix(".py")
        if name in sys.builtin_module_names or not file.is_file():
            return None
        return importlib.machinery.ModuleSpec(name, self, origin=str(file))

    def exec_module(self, module: types.ModuleType) -> None:
        assert module.__spec__ is not None
        module.__file__ = file = str(module.__spec__.origin)
        script = Script(file, None)
        wanted = script.outline.bound() - {"*"}
        loading = Loading(script, module, wanted)
        self.notes += loading.notes_on(script.outline.definitions())
        problems = {name: why for name in wanted if (why := loading.problem_with(name))}

        def refuse(name: str) -> object:
            raise InputError(problems[name]) if name in problems else AttributeError(name)

        for name in problems:
            if not missing.is_refused(vars(module).get(name)):
                vars(module).pop(name, None)
        vars(module).setdefault("__getattr__", refuse)
