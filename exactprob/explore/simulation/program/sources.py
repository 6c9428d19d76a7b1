"""Find the syntax tree that a function was compiled from."""

from __future__ import annotations
import __future__

import ast
import contextlib
import functools
import linecache
import types
import warnings
from collections.abc import Iterator
from typing import NamedTuple, TypeAlias

Definition: TypeAlias = ast.FunctionDef | ast.Lambda

_MARKED_LINES = 10_000_000


class Found(NamedTuple):
    """`owner` is the class that the function stands in, which its private names depend on."""

    node: Definition
    owner: str


def definition_of(function: types.FunctionType) -> Found | None:
    """None unless the text compiles to the function's own code: a file may have been edited."""
    code = function.__code__
    linecache.checkcache(code.co_filename)
    text = "".join(linecache.getlines(code.co_filename, function.__globals__))
    flags = code.co_flags & __future__.annotations.compiler_flag
    with contextlib.suppress(SyntaxError, ValueError), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for is_cell in (False, True):
            for compiled, found in _compiled(text, flags, is_cell):
                if _first_line(found.node) == code.co_firstlineno and _is_same(compiled, code):
                    return found
    return None


@functools.lru_cache(maxsize=32)
def _compiled(text: str, flags: int, is_cell: bool) -> list[tuple[types.CodeType, Found]]:
    """A notebook compiles each statement of a cell alone, which may give other code."""
    tree, marked = ast.parse(text), ast.parse(text)
    by_line: dict[int, Found] = {}
    for found, (twin, _) in zip(_definitions(tree, ""), _definitions(marked, ""), strict=True):
        if isinstance(twin, ast.Lambda):  # Several may share a line, so each gets its own.
            twin.lineno = twin.end_lineno = _MARKED_LINES + len(by_line)
            twin.col_offset = twin.end_col_offset = 0
        by_line[_first_line(twin)] = found
    parts = [ast.Module([statement], []) for statement in marked.body] if is_cell else [marked]
    modules = (compile(part, "", "exec", flags, dont_inherit=True) for part in parts)
    return [
        (code, by_line[code.co_firstlineno])
        for module in modules
        for code in _inner_codes(module)
        if code.co_firstlineno in by_line
        and code.co_name == getattr(by_line[code.co_firstlineno].node, "name", "<lambda>")
    ]


def _definitions(node: ast.AST, owner: str) -> Iterator[Found]:
    if isinstance(node, (ast.FunctionDef, ast.Lambda)):
        yield Found(node, owner)
    for child in ast.iter_child_nodes(node):
        yield from _definitions(child, node.name if isinstance(node, ast.ClassDef) else owner)


def _first_line(node: Definition) -> int:
    return min(part.lineno for part in (node, *getattr(node, "decorator_list", ())))


def _inner_codes(code: types.CodeType) -> Iterator[types.CodeType]:
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield constant
            yield from _inner_codes(constant)


def _is_same(compiled: types.CodeType, code: types.CodeType) -> bool:
    # pytest rewrites the asserts of a test module, so only the name is left to go by.
    if any("@pytest_ar" in part.co_names for part in (code, *_inner_codes(code))):
        return compiled.co_name == code.co_name != "<lambda>"
    return _fingerprint(compiled) == _fingerprint(code)


def _fingerprint(code: object) -> object:
    if not isinstance(code, types.CodeType):
        return type(code), code
    constants = list(map(_fingerprint, code.co_consts))
    return code.co_code, code.co_names, code.co_varnames, code.co_freevars, constants
