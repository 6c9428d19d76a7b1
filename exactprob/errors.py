"""Every error that exactprob raises on purpose."""

import reprlib
import sys
import warnings


class ExactProbError(Exception):
    """The base of every error raised on purpose."""


class InputError(ExactProbError, ValueError):
    """An argument, a line of a file or the rules of a game cannot be used."""


class LimitError(ExactProbError):
    """The job is past a limit; the message says how to raise it."""


class UndefinedError(ExactProbError, ArithmeticError):
    """The question has no answer, or a formula was used outside its conditions."""


class WholeIntervalError(ExactProbError):
    """An equation holds on a whole interval, so its solutions cannot be listed."""


class _Brief(reprlib.Repr):
    def __init__(self) -> None:
        super().__init__()
        self.maxstring = self.maxother = self.maxlong = 80
        self.maxtuple = self.maxlist = 12

    def repr_int(self, x: int, level: int) -> str:
        if x.bit_length() > 4000:
            return f"<{'a negative' if x < 0 else 'an'} integer of {x.bit_length():,} bits>"
        return super().repr_int(x, level)


def brief(value: object) -> str:
    """A user's value for a message: short, and with no control characters."""
    return printable(_Brief().repr(value))


def printable(text: str) -> str:
    """The text with every character that could steer a terminal written as an escape."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() or c in "\xa0\u3000" else repr(c)[1:-1] for c in text)


class ExactProbWarning(UserWarning):
    """Input was read in a way that its owner should know about."""


# The library calls itself through decorators of the last two.
_NOT_THE_USERS = ("exactprob.", "contextlib", "functools")


def note(message: str) -> None:
    """Warn at the user's own line. The command prints the message as one line."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__name__", "").startswith(_NOT_THE_USERS):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, ExactProbWarning, stacklevel=level)
