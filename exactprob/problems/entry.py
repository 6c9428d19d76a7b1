"""What a built-in game's file provides: its command, and its rules as a contest problem."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from fractions import Fraction
from typing import TYPE_CHECKING, ClassVar, NamedTuple

from exactprob.errors import InputError, brief
from exactprob.games.result import Result
from exactprob.numbers.enclosure import Enclosure
from exactprob.numbers.reading import read_chance, read_whole
from exactprob.numbers.rounding import decimal
from exactprob.problems.cases import Arguments, Numbers, Numeral, places, places_to_split
from exactprob.questions.formula import publish

if TYPE_CHECKING:
    import random

    from exactprob.questions.equations import Equations

SPECIAL_CHANCES = ("0.5", "0", "1", "0.49", "0.51", "0.499999", "0.500001", "0.01", "0.99")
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
        symbolic = not isinstance(self.main_answer(game), (Fraction, Enclosure))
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

    default_ranges: ClassVar[Mapping[str, tuple[Numeral, Numeral]]] = {}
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
        from exactprob.problems.problem import Trimmed  # Playing a game does not need it.

        if prints == "percent" and not self.has_percent:
            raise InputError(f"prints must be chance for {entry.name}, not {brief(prints)}")
        self.entry, self.modulus = entry, modulus
        self.floors = self.has_percent and prints != "chance" and modulus is None
        self.tabulates = self.has_table and prints is None and modulus is None
        self.problem = Trimmed(
            lambda *case: self.value(case), self._ranges(ranges or {}), modulus=modulus
        )
        # No range of a game depends on another, so any earlier arguments will do.
        self.slots = [self.problem.space.slot([0] * at) for at in range(len(self.default_ranges))]

    def _ranges(self, given: Mapping[str, object]) -> dict[str, tuple[str, str]]:
        ranges = dict(self.default_ranges)
        for written, ends in given.items():
            name = self.aliases.get(str(written).lower(), str(written).lower())
            if name not in ranges:
                known = ", ".join(ranges) or "none"
                raise InputError(
                    f"there is no range {brief(written)}; this game's ranges are: {known}"
                )
            ranges[name] = _read_ends(name, ends)
        return {name: _written(name, *ends) for name, ends in ranges.items()}

    def value(self, arguments: Arguments) -> object:
        return self.entry.main_answer(self.entry.make(*arguments))

    def aims(self) -> Mapping[str, Iterable[Numbers]]:
        """Cases by family. Those outside the ranges are left out afterwards."""
        raise NotImplementedError

    def draw(self, rng: random.Random) -> Numbers:
        raise NotImplementedError

    def extent(self) -> int:
        """What the length of the largest answer in the ranges is proportional to."""
        return 0

    def size(self, arguments: Arguments, text: str) -> tuple[int, int] | None:
        """Smaller is simpler. None leaves it to the usual order."""
        return None

    def causes(self, evidence: Evidence) -> dict[str, str]:
        return evidence.found

    def measure(self, arguments: Arguments) -> Fraction | float:
        raise NotImplementedError


def _read_ends(name: str, ends: object) -> tuple[Numeral, Numeral]:
    """A game knows which of its arguments is the chance, however the ends are written."""
    pair = ends.split("..") if isinstance(ends, str) else ends
    if not isinstance(pair, (tuple, list)) or len(pair) != 2:
        raise InputError(f"the range of {name} must be LOW..HIGH, not {brief(ends)}")
    low, high = (
        publish(read_chance(x, name)) if name == "p" else read_whole(x, name) for x in pair
    )
    if low > high or places(low) is None or places(high) is None:
        raise InputError(
            f"the range of {name} must go from a short decimal up to another, not {brief(ends)}"
        )
    return low, high


def _written(name: str, low: Numeral, high: Numeral) -> tuple[str, str]:
    """A chance's ends are written with as many places as any of its cases has."""
    needed = places_to_split(high - low, _CHANCE_PLACES), places(low) or 0, places(high) or 0
    digits = max(needed) if name == "p" else 0
    return decimal(low, digits), decimal(high, digits)
