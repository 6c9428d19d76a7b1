"""What a candidate is checked against: a built-in game, a formula, or an exact function."""

from __future__ import annotations

import contextlib
import itertools
import math
import random
from collections.abc import Callable, Iterable, Iterator, Mapping
from fractions import Fraction
from typing import Any

from flint import fmpq

from exactprob import limits
from exactprob.checking import aiming
from exactprob.checking.comparing import Kind
from exactprob.checking.ranges import (
    DEFAULT_CASES,
    Arguments,
    Case,
    Range,
    as_decimal,
    choose,
    places,
    read_ranges,
    within,
)
from exactprob.errors import ExactProbError, InputError, UndefinedError, brief
from exactprob.formats.catalogue import GAMES
from exactprob.formulas import algebra, roots
from exactprob.formulas.formula import Formula, publish
from exactprob.formulas.piecewise import function_of
from exactprob.numbers.exact import short
from exactprob.numbers.reading import exact
from exactprob.numbers.rounding import read_modulus, residue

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
_AIMS = {
    "ruin": (aiming.ruin_cases, aiming.random_ruin),
    "four-coins": (lambda _: {"the table": [()]}, lambda *_: ()),
    "millionaire": (aiming.millionaire_cases, aiming.random_millionaire),
}


class Subject:
    kind: Kind = "number"
    default_tolerances = ("1e-12", "1e-9")
    # The position of the chance among the arguments, if there is one.
    chance_at: int | None = None

    def cases(self, count: int | None, seed: int) -> list[Case]:
        raise InputError("to check against a function, give its inputs as cases=[...]")

    def value(self, arguments: Arguments) -> Any:
        """The exact value that the answer is derived from."""
        raise NotImplementedError

    def answer(self, value: Any) -> Any:
        return value

    def kind_of(self, expected: Any, got: Any) -> Kind:
        return self.kind

    def text(self, arguments: Arguments) -> str:
        return " ".join(map(_written, arguments))

    def given(self, arguments: Arguments) -> Arguments:
        """The arguments as a Python candidate gets them: ints, and floats for other numbers."""
        return tuple(float(x) if isinstance(x, Fraction) else x for x in arguments)

    def size(self, arguments: Arguments) -> tuple[int, int]:
        """Smaller is simpler: the whole numbers' sum, then the length of the text."""
        return sum(abs(x) for x in arguments if type(x) is int), len(self.text(arguments))

    def smaller(self, arguments: Arguments) -> Iterator[Arguments]:
        return iter(())


def _written(value: Any) -> str:
    if type(value) is int or not isinstance(value, Fraction):
        return brief(value)
    if places(value) is not None:
        return as_decimal(value)
    return repr(float(value)) if abs(value) < 1e300 and float(value) == value else short(value)


def _rounder(value: Any, low: Any) -> list[Any]:
    """Simpler values that might fail too."""
    if type(value) is not int:
        return [Fraction(1, 2), *(Fraction(f"{float(value):.{n}f}") for n in range(1, 13))]
    digits = len(str(value))
    return [
        low,
        low + 1,
        value // 2,
        *(round(value, -n) for n in range(digits - 1, 0, -1)),
        value - 1,
    ]


class GameSubject(Subject):
    default_tolerances = ("1e-6", "1e-6")

    def __init__(
        self,
        name: str,
        ranges: Mapping[str, Any] | None = None,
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

    def cases(self, count: int | None, seed: int) -> list[Case]:
        aim, draw = _AIMS[self.name]
        # Ruin's answers grow with the money, and Millionaire's with the rounds.
        size = sum(r.high for r in self.ranges[: 2 if self.name == "ruin" else 1])
        seconds = (count or DEFAULT_CASES) * (limits.size(size) / 20_000) ** 2
        limits.require("work", seconds, "answering the cases in these ranges")
        return choose(aim(self.ranges), lambda rng: draw(self.ranges, rng), self.size, count, seed)

    def value(self, arguments: Arguments) -> Any:
        game = self.entry.make(*arguments)
        return game.table() if self.kind == "table" else getattr(game, self.entry.quantities[0])

    def answer(self, value: Any) -> Any:
        if self.modulus:
            return residue(value, self.modulus)
        return math.floor(100 * value) if self.floors else value

    def given(self, arguments: Arguments) -> Arguments:
        return tuple(
            float(x) if i == self.chance_at else x for i, x in enumerate(super().given(arguments))
        )

    def size(self, arguments: Arguments) -> tuple[int, int]:
        if self.name == "millionaire":  # Round money is simple money.
            return arguments[0], len(self.text(arguments).rstrip("0"))
        return super().size(arguments)

    def smaller(self, arguments: Arguments) -> Iterator[Arguments]:
        for i, (value, (low, _)) in enumerate(zip(arguments, self.ranges, strict=True)):
            changed = ((*arguments[:i], x, *arguments[i + 1 :]) for x in _rounder(value, low))
            yield from (other for other in changed if within(other, self.ranges))


class FormulaSubject(Subject):
    """The cases are doubles, so the candidate is asked about exactly the number that it gets."""

    chance_at = 0

    def __init__(self, formula: Formula) -> None:
        self.formula = formula

    def value(self, arguments: Arguments) -> Any:
        return self.formula(*arguments)

    def given(self, arguments: Arguments) -> Arguments:
        return tuple(map(float, arguments))

    def _defined(self, points: Iterable[tuple[float, ...]]) -> Iterator[Arguments]:
        for point in points:
            with contextlib.suppress(UndefinedError):
                if all(0 <= x <= 1 for x in point):
                    self.value(arguments := tuple(map(Fraction, point)))
                    yield arguments

    def cases(self, count: int | None, seed: int) -> list[Case]:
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
        spans = (span for whole, _ in function.pieces() if (span := whole.on_unit()))
        breakpoints = {end for span in spans for end in (span.low, span.high) if end is not None}
        zeros = {span.sample() for span in algebra.solutions(function, fmpq(0))}
        return {
            family: [
                float(publish(roots.approximate(x)))
                for x in roots.ascending(points)
                if x not in (0, 1)
            ]
            for family, points in (("breakpoint", breakpoints), ("near a zero", zeros))
        }

    def smaller(self, arguments: Arguments) -> Iterator[Arguments]:
        for i, value in enumerate(arguments):
            others = ((*arguments[:i], x, *arguments[i + 1 :]) for x in _rounder(value, 0))
            yield from self._defined(tuple(map(float, other)) for other in others)


def _around(centres: list[float]) -> Iterator[float]:
    """Each centre, then points at every scale beside it. Powers of ten do not divide evenly."""
    yield from centres
    for digits in (9, 12, 6, 15, 3, 10, 7, 13, 4, 2, 14, 11, 8, 5):
        for centre, side in itertools.product(centres, (1, -1)):
            yield float(f"{centre + side * 10.0**-digits:.15g}")
    yield from (math.nextafter(x, side) for x in centres if x for side in (0, 1))


class FunctionSubject(Subject):
    def __init__(self, oracle: Callable[..., Any]) -> None:
        self.oracle = oracle

    def value(self, arguments: Arguments) -> Any:
        try:
            value = self.oracle(*arguments)
            if type(value) is int or value in (math.inf, -math.inf):
                return value
            if isinstance(value, float):
                raise InputError(f"it returned the float {value}, which is not exact")
            return int(value) if hasattr(value, "__index__") else exact(value)
        except Exception as error:
            cause = error if isinstance(error, ExactProbError) else f"it raised {brief(error)}"
            raise InputError(
                f"the exact function failed on {self.text(arguments)}: {cause}"
            ) from error

    def kind_of(self, expected: Any, got: Any) -> Kind:
        """Two whole numbers are compared as integers, whatever the tolerance."""
        whole = hasattr(got, "__index__") or (isinstance(got, float) and got.is_integer())
        return "integer" if type(expected) is int and whole else "number"


def read_cases(cases: Iterable[Any]) -> list[Case]:
    """The user's cases: tuples of arguments, or single ones. Numbers become exact."""

    def read(value: Any) -> Any:
        if isinstance(value, bool) or type(value) is int:
            return value
        try:
            return int(value) if hasattr(value, "__index__") else exact(value)
        except (InputError, TypeError):
            return Fraction(value) if isinstance(value, float) and math.isfinite(value) else value

    listed = (case if isinstance(case, (tuple, list)) else (case,) for case in cases)
    return [Case("given", tuple(map(read, case))) for case in listed]
