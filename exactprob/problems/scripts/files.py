"""A script's file, parsed, whose statements are compiled one at a time."""

from __future__ import annotations
import __future__

import ast
import types
import warnings

from exactprob.errors import InputError
from exactprob.formats.scripts.outline import Outline
from exactprob.problems.loading import read_source
from exactprob.problems.problem import cause_of, place_of


class Script:
    """A parsed file. `function` is the one that will be called, if the file is not imported."""

    def __init__(self, file: str, function: str | None) -> None:
        self.file, self.function = file, function
        source = read_source(file)
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                whole = compile(source, file, "exec", dont_inherit=True)
                self.tree = ast.parse(source, file)
            self.outline = Outline(self.tree, function)
        except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
            raise InputError(f"{place_of(error, file)}: {cause_of(error)}") from None
        self._flags = whole.co_flags & __future__.annotations.compiler_flag

    def compiled(self, node: ast.stmt) -> types.CodeType:
        """To the code that it has in the whole file, which depends on what names are imported."""
        imports = [x for part in self.outline.parts for x in part.imports if not _is_future(x)]
        unreached = ast.If(ast.Constant(False), [*imports, ast.Pass()], [])
        module = ast.Module([node] if _is_future(node) else [unreached, node], [])
        ast.fix_missing_locations(module)
        code: types.CodeType = compile(module, self.file, "exec", self._flags, dont_inherit=True)
        return code


def _is_future(node: ast.stmt) -> bool:
    return isinstance(node, ast.ImportFrom) and node.module == "__future__"
