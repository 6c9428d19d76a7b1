"""Say where and why a user's own code failed."""

from __future__ import annotations

import contextlib
import inspect
import sys
import traceback
from collections.abc import Callable, Iterator

from exactprob.errors import ExactProbError, InputError, UndefinedError, printable

_LONGEST_CAUSE = 300


def cause(error: BaseException) -> str:
    if isinstance(error, ExactProbError):
        return str(error)
    said = error.msg if isinstance(error, SyntaxError) else str(error)
    return printable(f"{type(error).__name__}: {said}".removesuffix(": ")[:_LONGEST_CAUSE])


def place(error: BaseException, file: str, default: int | None = None) -> str:
    """The file, and its innermost line that the error passed through."""
    frames = traceback.walk_tb(error.__traceback__)
    lines = [default, *(line for frame, line in frames if frame.f_code.co_filename == file)]
    if isinstance(error, SyntaxError) and error.filename == file:
        lines.append(error.lineno)
    return f"{file}, line {lines[-1]}" if lines[-1] else file


@contextlib.contextmanager
def blaming(
    function: Callable[..., object], file: str | None, what: Callable[[], str], skips: bool
) -> Iterator[None]:
    """What a problem `file` prints goes to stderr. If it `skips`, UndefinedError passes."""
    try:
        with contextlib.redirect_stdout(sys.stderr) if file else contextlib.nullcontext():
            yield
    except (Exception, SystemExit) as error:
        if skips and isinstance(error, UndefinedError):
            raise
        code = getattr(inspect.unwrap(function), "__code__", None)
        file = file or (code.co_filename if code else None)
        first = code.co_firstlineno if code and code.co_filename == file else None
        where = f"{place(error, file, first)}: " if file else ""
        raise InputError(f"{where}{what()}: {cause(error)}") from error
