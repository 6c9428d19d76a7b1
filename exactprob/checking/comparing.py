"""Judge one answer against the exact one. Only exact arithmetic decides."""

from __future__ import annotations

import abc
import math
from collections.abc import Sequence
from fractions import Fraction
from typing import Literal, NamedTuple

from exactprob.checking.arguments import read_text
from exactprob.checking.values import INTEGER, is_integer, value_of
from exactprob.errors import InputError, brief
from exactprob.numbers.enclosure import Enclosure
from exactprob.numbers.exact import Exact, short
from exactprob.numbers.reading import exact, read_amount
from exactprob.numbers.rounding import readable
from exactprob.problems.entry import Percentages
from exactprob.questions.formula import publish

WRONG = "wrong answer"
NAN, INFINITE, OUT_OF_RANGE = "nan", "inf", "chance outside 0..1"
MISSING, EXTRA, UNREADABLE = "missing output", "extra output", "unreadable output"
CRASH, TIMEOUT, FLOOD = "crash", "timeout", "output limit"

# Both "integer" and "whole" must be equal, but only the first must be written as an integer.
AnswerKind = Literal["integer", "whole", "chance", "number", "text", "table"]
# One exact value: a number, an infinity, an enclosure or text.
Single = int | Fraction | float | Enclosure | str
# A right simulation is accused with a chance below this, over all cases together.
FALSE_ALARM = Fraction(1, 10**6)


class RandomAnswer(abc.ABC):
    """What a simulation must agree with. If it `is_drawn`, that takes many calls."""

    expected: str
    is_drawn = False

    @abc.abstractmethod
    def judge(self, answers: Sequence[object], risk: Fraction, standard: Standard) -> Judgement:
        """A right candidate gets a verdict with a chance of at most `risk`."""


Expected = Single | list[Single] | Percentages | RandomAnswer


class Sight(NamedTuple):
    """The largest errors that a simulation could pass with: in its mean, and in any chance."""

    bias: Fraction | None = None
    gap: Fraction | None = None
    draws: int | None = None


class Precision(NamedTuple):
    """A float format. `slack` is how far rounding may push a chance past 0 or 1."""

    name: str
    bits: int
    least_exponent: int
    slack: Fraction

    @property
    def least_normal(self) -> Fraction:
        return Fraction(2) ** self.least_exponent

    @property
    def largest(self) -> Fraction:
        return (2 - Fraction(2) ** (1 - self.bits)) * Fraction(2) ** (1 - self.least_exponent)

    def _rounded(self, value: Fraction) -> tuple[int, int]:
        """The mantissa and exponent of the nearest number with this many bits."""
        import mpmath

        nearest = mpmath.fdiv(value.numerator, value.denominator, prec=self.bits)
        negative, mantissa, exponent, _ = nearest._mpf_
        return -int(mantissa) if negative else int(mantissa), int(exponent)

    def nearest(self, value: Fraction) -> Fraction:
        mantissa, exponent = self._rounded(value)
        return mantissa * Fraction(2) ** exponent

    def ulp(self, value: Fraction) -> Fraction:
        """The spacing of floats at the value."""
        mantissa, exponent = self._rounded(value)
        leading = exponent + mantissa.bit_length() - 1 if value else self.least_exponent
        return Fraction(2) ** (max(leading, self.least_exponent) + 1 - self.bits)


PRECISIONS = {
    "float64": Precision("float64", 53, -1022, Fraction(1, 2**43)),
    "float32": Precision("float32", 24, -126, Fraction(1, 2**19)),
}


_DEFAULT_TOLERANCES = {"float64": ("1e-12", "1e-9"), "float32": ("1e-6", "1e-5")}


class Standard(NamedTuple):
    """An answer passes within any of the tolerances. With none it must be exact."""

    absolute: Fraction
    relative: Fraction
    precision: Precision
    was_asked_for: bool = False
    ulps: Fraction | None = None

    def allowance(self, expected: Fraction) -> Fraction:
        """The largest error that passes. It never falls as the value's size grows."""
        spacings = self.ulps * self.precision.ulp(expected) if self.ulps else Fraction(0)
        return max(self.absolute, self.relative * abs(expected), spacings)

    @property
    def error_name(self) -> str:
        """The error that was asked about."""
        if self.ulps is not None:
            return "ulp"
        return "relative" if self.relative and not self.absolute else "absolute"


def read_standard(
    abs_tol: object,
    rel_tol: object,
    precision: str,
    default: tuple[str, str] | None,
    max_ulps: object = None,
) -> Standard:
    """The defaults apply only if no tolerance is given. Without any, the precision decides."""
    if precision not in PRECISIONS:
        raise InputError(f"precision must be float64 or float32, not {brief(precision)}")

    def read(value: object, name: str) -> Exact:
        text = repr(float(value)) if isinstance(value, float) else value
        return exact(publish(read_amount(0 if value is None else text, name)))

    was_asked_for = any(given is not None for given in (abs_tol, rel_tol, max_ulps))
    if not was_asked_for:
        abs_tol, rel_tol = default or _DEFAULT_TOLERANCES[precision]
    absolute, relative = read(abs_tol, "abs_tol"), read(rel_tol, "rel_tol")
    ulps = None if max_ulps is None else read(max_ulps, "max_ulps")
    return Standard(absolute, relative, PRECISIONS[precision], was_asked_for, ulps)


class Judgement(NamedTuple):
    """No verdict is a pass, unless it is undecided. `pair` is the exact value and the one given.

    An answer of several values has a judgement of each as its `parts`. Only the judgement of a
    simulation has a `sight`.
    """

    verdict: str | None
    expected: str
    got: str
    detail: str = ""
    pair: tuple[Fraction, Fraction] | None = None
    kind: AnswerKind = "number"
    is_undecided: bool = False
    parts: tuple[Judgement, ...] = ()
    sight: Sight | None = None


def shown(expected: Expected, kind: AnswerKind) -> str:
    if isinstance(expected, RandomAnswer):
        return expected.expected
    if isinstance(expected, Percentages):
        return f"a table of {len(expected.rows)} rounds"
    if isinstance(expected, list):
        kinds: dict[bool, AnswerKind] = {True: "integer", False: "number"}
        return as_text(" ".join(shown(x, kinds[isinstance(x, int)]) for x in expected[:101]))
    if isinstance(expected, (float, str, Enclosure)):
        return as_text(expected)
    if kind in ("integer", "whole"):
        return short(expected)
    return readable(Fraction(expected), digits=17)


def as_text(got: object) -> str:
    try:
        text = short(got) if isinstance(got, (int, Fraction)) else str(got).strip()
    except ValueError:  # It holds an integer that is too long for str.
        text = brief(got)
    return text if len(text) <= 200 else text[:200] + "..."


def kind_by_value(expected: Expected, got: object, standard: Standard) -> AnswerKind:
    """How to compare, where no game says so.

    Two integers must be equal, whatever the tolerance. A float gets the tolerance, unless none was
    asked for and it is a wrong integer where the format has room for the right one.
    """
    if isinstance(expected, str):
        return "text"
    if is_integer(expected) and is_integer(got):
        return "integer"
    if isinstance(expected, int) and not standard.was_asked_for:
        value = value_of(got.strip() if isinstance(got, str) else got)
        if is_integer(value) and abs(expected) <= 2**standard.precision.bits:
            return "whole"
    return "number"


def judge(expected: Single, got: object, kind: AnswerKind, standard: Standard) -> Judgement:
    """`got` is a program's output, or a function's result."""
    result = Judgement(None, shown(expected, kind), as_text(got), kind=kind)
    if isinstance(expected, bool) and isinstance(got, bool):
        return result._replace(verdict=None if got == expected else WRONG)
    words = _words(got)
    count = len(expected.split()) if isinstance(expected, str) else 1
    if len(words) != count:
        return result._replace(verdict=EXTRA if len(words) > count else MISSING)
    if isinstance(expected, str):
        pairs = zip(expected.split(), words, strict=True)
        right = all(_is_same_word(ours, theirs, standard) for ours, theirs in pairs)
        return result._replace(verdict=None if right else WRONG)
    value = value_of(words[0])
    if value is None:
        return result._replace(verdict=UNREADABLE, detail="it is not a number")
    if isinstance(value, float):
        return _judge_special(result, expected, value, standard.precision)
    if isinstance(expected, float):
        return result._replace(verdict=WRONG)
    if isinstance(expected, Enclosure):
        return _judge_enclosed(result, expected, value, kind, standard)
    if kind == "integer" and isinstance(got, str) and not is_integer(got):
        return result._replace(verdict=UNREADABLE, detail="an integer was expected")
    pair = Fraction(expected), value
    return result._replace(verdict=_verdict(*pair, kind, standard), pair=pair)


def _words(got: object) -> Sequence[object]:
    if isinstance(got, str):
        return got.split()
    return [] if got is None else [got]


def _is_same_word(expected: str, got: object, standard: Standard) -> bool:
    """Words must be the same, but that a decimal among them gets the tolerance."""
    number, value = read_text(expected), value_of(got)
    if isinstance(number, str) or INTEGER.fullmatch(expected) or not isinstance(value, Fraction):
        return expected == (got if isinstance(got, str) else as_text(got))
    return _is_close(number, value, standard)


def _judge_special(
    result: Judgement, expected: Fraction | float | Enclosure, value: float, precision: Precision
) -> Judgement:
    if math.isnan(value):
        return result._replace(verdict=NAN)
    if isinstance(expected, float) and value == expected:
        return result
    if not isinstance(expected, (float, Enclosure)) and abs(expected) > precision.largest:
        detail = f"overflow, as the true value is past the largest {precision.name}"
        return result._replace(verdict=INFINITE, detail=detail)
    return result._replace(verdict=INFINITE)


def _verdict(
    expected: Fraction, value: Fraction, kind: AnswerKind, standard: Standard
) -> str | None:
    if _is_out_of_range(value, kind, standard):
        return OUT_OF_RANGE
    if kind in ("integer", "whole"):
        return None if value == expected else WRONG
    return None if _is_close(expected, value, standard) else WRONG


def _is_out_of_range(value: Fraction, kind: AnswerKind, standard: Standard) -> bool:
    slack = standard.precision.slack
    return kind == "chance" and not -slack <= value <= 1 + slack


def _is_close(expected: Fraction, value: Fraction, standard: Standard) -> bool:
    if abs(value - expected) <= standard.allowance(expected):
        return True
    return bool(standard.relative) and is_underflow(expected, value, standard)


def is_underflow(expected: Fraction, value: Fraction, standard: Standard) -> bool:
    """Whether a relative tolerance is missed below the normal floats, where none can be kept."""
    is_tiny = max(abs(expected), abs(value)) < standard.precision.least_normal
    return is_tiny and abs(value - expected) > standard.relative * abs(expected)


def _judge_enclosed(
    result: Judgement, expected: Enclosure, value: Fraction, kind: AnswerKind, standard: Standard
) -> Judgement:
    """A verdict must hold for every number in the enclosure. The error is the least possible."""
    low, high = Fraction(expected.low), Fraction(expected.high)
    nearest = min(max(value, low), high)
    least, most = max(low, -high, Fraction(0)), max(-low, high)
    result = result._replace(pair=(nearest, value))
    if _is_out_of_range(value, kind, standard):
        return result._replace(verdict=OUT_OF_RANGE)
    normal = standard.precision.least_normal
    underflows = bool(standard.relative) and abs(value) < normal
    if max(value - low, high - value) <= standard.allowance(least) or (
        underflows and most < normal
    ):
        return result
    if abs(value - nearest) <= standard.allowance(most) or (underflows and least < normal):
        return result._replace(is_undecided=True)
    return result._replace(verdict=WRONG)
