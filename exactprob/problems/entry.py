"""What a built-in game's file provides: its command, and its rules as a contest problem."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from fractions import Fraction
from typing import TYPE_CHECKING, ClassVar, NamedTuple

from exactprob.errors import InputError, brief
from exactprob.games.result import Result
from exactprob.numbers.rounding import decimal
from exactprob.problems.ranges import Arguments, Numbers, Range, places, read_ranges
from exactprob.questions.formula import Formula

if TYPE_CHECKING:
    import random

    from exactprob.problems.problem import Problem
    from exactprob.questions.equations import Equations

_CHANCE_PLACES = 6


class Flag(NamedTuple):
    """An option of a game's command. With a `metavar` it gives the argument of its name.

    Without, it is a switch that adds `quantities` to the answers, or the `rows` of a table,
    or prints `equations` instead. Those are told the quantities that other switches asked for.
    """

    name: str
    help: str | None = None
    metavar: str | None = None
    default: str | None = None
    quantities: tuple[str, ...] = ()
    rows: Callable[[Result], list[dict[str, object]]] | None = None
    equations: Callable[[Result, tuple[str, ...]], Equations] | None = None


class Entry(NamedTuple):
    """`arguments` are the Python names. The first of the `quantities` is the main answer.

    `judged` gives the judge's output for a game, to so many places; `judge_help` describes it.
    """

    name: str
    make: Callable[..., Result]
    arguments: tuple[str, ...]
    required: tuple[str, ...]
    quantities: tuple[str, ...]
    summary: str
    help: str
    examples: tuple[str, ...]
    flags: tuple[Flag, ...]
    judged: Callable[[Result, int | None], str]
    judge_help: str
    contest: type[Contest]

    def main_answer(self, game: Result) -> object:
        return getattr(game, self.quantities[0])

    def answers(self, game: Result, extra: tuple[str, ...] = ()) -> dict[str, object]:
        symbolic = isinstance(self.main_answer(game), Formula)
        return {
            name: None if symbolic and name == "floor_percent" else getattr(game, name)
            for name in self.quantities + extra
        }


class Percentages(NamedTuple):
    """An answer that is a table: for each round its number, and a chance in each column."""

    header: str
    places: int
    columns: tuple[str, ...]
    rows: Sequence[tuple[int, Sequence[Fraction]]]


class Evidence(NamedTuple):
    """A failure. `got` is the number given, if any, and `found` the causes that need no game."""

    arguments: Arguments
    value: object
    got: Fraction | None
    is_right_for: Callable[[Arguments], bool]
    found: dict[str, str]


class Contest:
    """A game as one check sees it. Each game's subclass says where its programs go wrong."""

    default_ranges: ClassVar[Mapping[str, Range]] = {}
    aliases: ClassVar[Mapping[str, str]] = {}
    # The judge wants floor(100 * P), or else a table, unless it is asked for the chance.
    has_percent: ClassVar[bool] = False
    has_table: ClassVar[bool] = False
    # Causes that can be true of a failure by chance, so they need the other failures' support.
    circumstantial: ClassVar[tuple[str, ...]] = ()
    # The one of them that holds to a degree, which `measure` gives.
    measured: ClassVar[str | None] = None

    def __init__(
        self,
        entry: Entry,
        ranges: Mapping[str, object] | None,
        prints: str | None,
        modulus: int | None,
    ) -> None:
        if prints == "percent" and not self.has_percent:
            raise InputError(f"prints must be chance for {entry.name}, not {brief(prints)}")
        self.entry, self.modulus = entry, modulus
        self.ranges = read_ranges(self.default_ranges, ranges, self.aliases)
        self.floors = self.has_percent and prints != "chance" and modulus is None
        self.tabulates = self.has_table and prints is None and modulus is None

    def problem(self) -> Problem:
        from exactprob.problems.problem import Trimmed

        ranges = {
            name: _written(name, ends)
            for name, ends in zip(self.default_ranges, self.ranges, strict=True)
        }
        return Trimmed(lambda *case: self.value(case), ranges, modulus=self.modulus)

    def value(self, arguments: Arguments) -> object:
        return self.entry.main_answer(self.entry.make(*arguments))

    def aims(self) -> Mapping[str, Iterable[Numbers]]:
        raise NotImplementedError

    def draw(self, rng: random.Random) -> Numbers:
        raise NotImplementedError

    def extent(self) -> int:
        """What the length of the largest answer in the ranges is proportional to."""
        return 0

    def size(self, arguments: Arguments, text: str) -> tuple[int, int]:
        """Smaller is simpler."""
        return sum(abs(x) for x in arguments if type(x) is int), len(text)

    def causes(self, evidence: Evidence) -> dict[str, str]:
        return evidence.found

    def measure(self, arguments: Arguments) -> Fraction | float:
        raise NotImplementedError


def _written(name: str, ends: Range) -> tuple[str, str]:
    """A chance's ends are written with as many places as any of its cases has."""
    needed = (places(Fraction(end)) or 0 for end in ends)
    digits = max(ends.digits(_CHANCE_PLACES), *needed) if name == "p" else 0
    return decimal(ends.low, digits), decimal(ends.high, digits)
