"""What a candidate is checked against: a built-in game, a formula, or an exact function."""

from __future__ import annotations

import contextlib
import itertools
import math
import numbers
import operator
import random
from collections.abc import Callable, Iterable, Iterator, Mapping
from fractions import Fraction
from typing import SupportsIndex

from flint import fmpq

from exactprob import limits
from exactprob.algebra import roots
from exactprob.algebra.elements import univariate
from exactprob.algebra.rings import RationalFunction
from exactprob.checking import aiming
from exactprob.checking.arguments import (
    as_double,
    as_floats,
    copied,
    read_argument,
    read_numeric,
    read_text,
    written,
)
from exactprob.checking.comparing import AnswerKind, Expected, Standard, kind_by_value
from exactprob.checking.ranges import (
    DEFAULT_CASES,
    Arguments,
    Number,
    Numbers,
    Range,
    Trial,
    choose,
    numbers_of,
    read_ranges,
    within,
)
from exactprob.checking.values import is_integer
from exactprob.errors import ExactProbError, InputError, UndefinedError, brief
from exactprob.formulas import calculus
from exactprob.formulas.piecewise import Piecewise, function_of
from exactprob.games.four_coins import FourCoins
from exactprob.numbers.reading import exact
from exactprob.numbers.rounding import read_modulus, residue
from exactprob.problems.catalogue import GAMES
from exactprob.questions.formula import Answer, Formula, publish

PRINTS = ("percent", "chance")

_CHANCE = Range(Fraction(0), Fraction(1))
_CONTEST_RANGES = {
    "ruin": {
        "a": Range(0, 49),
        "b": Range(0, 49),
        "c": Range(0, 100),
        "d": Range(0, 100),
        "p": _CHANCE,
    },
    "four-coins": {},
    "millionaire": {"rounds": Range(1, 15), "p": _CHANCE, "money": Range(1, aiming.GOAL)},
}
_Aim = Callable[[list[Range]], Mapping[str, Iterable[Numbers]]]
_Draw = Callable[[list[Range], random.Random], Numbers]
_AIMS: dict[str, tuple[_Aim, _Draw]] = {
    "ruin": (aiming.ruin_cases, aiming.random_ruin),
    "four-coins": (lambda _: {"the table": [()]}, lambda *_: ()),
    "millionaire": (aiming.millionaire_cases, aiming.random_millionaire),
}


class Subject:
    kind: AnswerKind = "number"
    # Without a judge's tolerances, they follow the precision.
    default_tolerances: tuple[str, str] | None = None
    # The position of the chance among the arguments, if there is one.
    chance_at: int | None = None
    # Inputs that `cases` aimed at and had to leave out, with the reasons.
    left_out: tuple[tuple[str, str], ...] = ()

    def cases(self, count: int | None, seed: int) -> list[Trial]:
        raise InputError("to check against a function, give its inputs as cases=[...]")

    def read(self, argument: object) -> object:
        """An argument of a case that the user gave."""
        return read_numeric(argument)

    def value(self, arguments: Arguments) -> Expected:
        """The exact value that the answer is derived from. UndefinedError skips the case."""
        raise NotImplementedError

    def answer(self, value: Expected) -> Expected:
        return value

    def kind_of(self, expected: Expected, got: object, standard: Standard) -> AnswerKind:
        return kind_by_value(expected, got, standard) if self.kind == "number" else self.kind

    def text(self, arguments: Arguments) -> str:
        return " ".join(map(written, arguments))

    def given(self, arguments: Arguments) -> Arguments:
        """The arguments as a Python candidate gets them: ints, and floats for other numbers."""
        return tuple(map(as_floats, arguments))

    def size(self, arguments: Arguments) -> tuple[int, int]:
        """Smaller is simpler: the whole numbers' sum, then the length of the text."""
        return sum(abs(x) for x in arguments if type(x) is int), len(self.text(arguments))

    def smaller(self, arguments: Arguments) -> Iterator[Arguments]:
        return iter(())


def _rounder(value: Number, low: Number) -> list[Number]:
    """Simpler values that might fail too."""
    if not isinstance(value, int):
        return [Fraction(1, 2), *(Fraction(f"{float(value):.{n}f}") for n in range(1, 13))]
    digits = len(str(value))
    return [
        low,
        low + 1,
        value // 2,
        *(round(value, -n) for n in range(digits - 1, 0, -1)),
        value - 1,
    ]


def _known(value: Expected | Formula) -> Expected:
    if isinstance(value, Formula):
        raise InputError(f"each case must give a number for {', '.join(value.symbols)}")
    return value


def _chance(value: Answer) -> Fraction:
    chance = _known(value)
    assert isinstance(chance, Fraction)
    return chance


class GameSubject(Subject):
    default_tolerances = ("1e-6", "1e-6")

    def __init__(
        self,
        name: str,
        ranges: Mapping[str, object] | None = None,
        prints: str | None = None,
        modulus: object = None,
    ) -> None:
        self.name = name.replace("_", "-")
        if self.name not in GAMES:
            raise InputError(f"the game must be one of {', '.join(GAMES)}, not {brief(name)}")
        if prints not in (None, *PRINTS) or (prints == "percent" and self.name != "ruin"):
            raise InputError(f"prints must be chance, or for ruin percent, not {brief(prints)}")
        self.entry, defaults = GAMES[self.name], _CONTEST_RANGES[self.name]
        self.ranges = read_ranges(defaults, ranges, {"m": "rounds", "x": "money"})
        self.modulus = None if modulus is None else read_modulus(modulus)
        self.floors = self.name == "ruin" and prints != "chance" and modulus is None
        self.kind = "integer" if self.floors or self.modulus else "chance"
        self.chance_at = self.entry.arguments.index("p")
        if self.name == "four-coins" and prints is None and modulus is None:
            self.kind, self.chance_at, self.default_tolerances = "table", None, ("0", "0")

    def cases(self, count: int | None, seed: int) -> list[Trial]:
        aim, draw = _AIMS[self.name]
        # Ruin's answers grow with the money, and Millionaire's with the rounds.
        size = sum(int(r.high) for r in self.ranges[: 2 if self.name == "ruin" else 1])
        seconds = (count or DEFAULT_CASES) * (limits.size(size) / 20_000) ** 2
        limits.require("work", seconds, "answering the cases in these ranges")
        return choose(aim(self.ranges), lambda rng: draw(self.ranges, rng), self.size, count, seed)

    def value(self, arguments: Arguments) -> Expected:
        game = self.entry.make(*arguments)
        if self.kind == "table" and isinstance(game, FourCoins):
            return [(n, _chance(a), _chance(b), _chance(tie)) for n, a, b, tie in game.table()]
        value = self.entry.main_answer(game)
        assert isinstance(value, (Fraction, float, Formula))
        return _known(value)

    def answer(self, value: Expected) -> Expected:
        if self.modulus:
            return residue(value, self.modulus)
        if self.floors and isinstance(value, (int, Fraction)):
            return math.floor(100 * value)
        return value

    def given(self, arguments: Arguments) -> Arguments:
        return tuple(
            as_double(x) if i == self.chance_at else x
            for i, x in enumerate(super().given(arguments))
        )

    def size(self, arguments: Arguments) -> tuple[int, int]:
        if self.name == "millionaire":  # Round money is simple money.
            return int(numbers_of(arguments)[0]), len(self.text(arguments).rstrip("0"))
        return super().size(arguments)

    def smaller(self, arguments: Arguments) -> Iterator[Arguments]:
        case = numbers_of(arguments)
        for i, (value, (low, _)) in enumerate(zip(case, self.ranges, strict=True)):
            changed = ((*case[:i], x, *case[i + 1 :]) for x in _rounder(value, low))
            yield from (other for other in changed if within(other, self.ranges))


class FormulaSubject(Subject):
    """The cases are doubles, so the candidate is asked about exactly the number that it gets."""

    chance_at = 0

    def __init__(self, formula: Formula) -> None:
        self.formula = formula

    def value(self, arguments: Arguments) -> Expected:
        return _known(self.formula(*arguments))

    def given(self, arguments: Arguments) -> Arguments:
        return tuple(map(as_double, arguments))

    def _defined(self, points: Iterable[tuple[float, ...]]) -> Iterator[Arguments]:
        for point in points:
            with contextlib.suppress(UndefinedError):
                if all(0 <= x <= 1 for x in point):
                    self.value(arguments := tuple(map(Fraction, point)))
                    yield arguments

    def cases(self, count: int | None, seed: int) -> list[Trial]:
        width = len(self.formula.symbols)
        centres = {"end": [0.0, 1.0], "near 1/2": [0.5]} | (self._landmarks() if width == 1 else {})
        # Formulas for unequal stakes cancel where the game is fair, at a simple fraction.
        centres["near a simple fraction"] = [1 / 3, 2 / 3, 1 / 4, 3 / 4, 2 / 5, 3 / 5]
        aimed = {
            family: list(self._defined((x,) * width for x in _around(points)))
            for family, points in centres.items()
        }
        aimed["corner"] = list(
            self._defined(itertools.islice(itertools.product((0.0, 1.0, 0.5), repeat=width), 81))
        )

        def draw(rng: random.Random) -> Arguments:
            tries = (tuple(rng.random() for _ in range(width)) for _ in range(1000))
            for arguments in self._defined(tries):
                return arguments
            raise InputError("the formula has almost no values from 0 to 1; give cases=[...]")

        return choose(aimed, draw, self.size, count, seed)

    def _landmarks(self) -> dict[str, list[float]]:
        function = function_of(self.formula)
        spans = (span for span, _ in function.unit_pieces())
        breakpoints = {end for span in spans for end in (span.low, span.high) if end is not None}
        try:
            zeros = {span.sample() for span in calculus.solutions(function, fmpq(0))}
        except UndefinedError as error:
            # The open end is a breakpoint too, so the doubles beside it are still tried.
            self.left_out = (("a zero at an open end", str(error)),)
            zeros = set(_isolated_zeros(function))
        return {
            family: [
                float(publish(roots.approximate(x)))
                for x in roots.ascending(points)
                if x not in (0, 1)
            ]
            for family, points in (("breakpoint", breakpoints), ("near a zero", zeros))
        }

    def smaller(self, arguments: Arguments) -> Iterator[Arguments]:
        case = numbers_of(arguments)
        for i, value in enumerate(case):
            others = ((*case[:i], x, *case[i + 1 :]) for x in _rounder(value, 0))
            yield from self._defined(tuple(map(float, other)) for other in others)


def _isolated_zeros(function: Piecewise) -> Iterator[roots.Real]:
    for span, value in function.unit_pieces():
        if isinstance(value, RationalFunction):
            zeros = roots.real_roots(univariate(value.top), (fmpq(0), fmpq(1)))
            yield from (x for x in zeros if x in span)


def _around(centres: list[float]) -> Iterator[float]:
    """Each centre, then points at every scale beside it. Powers of ten do not divide evenly."""
    yield from centres
    for digits in (9, 12, 6, 15, 3, 10, 7, 13, 4, 2, 14, 11, 8, 5):
        for centre, side in itertools.product(centres, (1, -1)):
            yield float(f"{centre + side * 10.0**-digits:.15g}")
    yield from (math.nextafter(x, side) for x in centres if x for side in (0, 1))


class FunctionSubject(Subject):
    def __init__(self, oracle: Callable[..., object]) -> None:
        self.oracle = oracle

    def read(self, argument: object) -> object:
        return read_argument(argument)

    def value(self, arguments: Arguments) -> Expected:
        try:
            return _read_answer(self.oracle(*copied(arguments)))
        except UndefinedError:
            raise
        except Exception as error:
            cause = error if isinstance(error, ExactProbError) else f"it raised {brief(error)}"
            raise InputError(
                f"the exact function failed on {self.text(arguments)}: {cause}"
            ) from error


def _read_answer(value: object) -> Expected:
    """What an exact function returned."""
    if isinstance(value, str):
        number = read_text(value)
        return int(number) if isinstance(number, Fraction) and is_integer(value) else number
    if isinstance(value, bool):
        return value
    if isinstance(value, SupportsIndex):
        return operator.index(value)
    for infinity in (math.inf, -math.inf):
        if value == infinity:
            return infinity
    is_numpy_float = isinstance(value, numbers.Real) and hasattr(value, "dtype")
    if isinstance(value, float) or is_numpy_float:
        raise InputError(f"it returned the float {value}, which is not exact")
    return exact(value)
