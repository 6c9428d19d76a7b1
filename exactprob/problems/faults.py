"""Say where and why a user's own code failed."""

from __future__ import annotations

import traceback

from exactprob.errors import ExactProbError, printable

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
