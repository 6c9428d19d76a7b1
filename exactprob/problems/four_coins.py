"""Four coins as a command and a contest problem, whose one answer is a table."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from fractions import Fraction
from typing import TYPE_CHECKING

from exactprob.errors import InputError
from exactprob.games.four_coins import FourCoins, four_coins
from exactprob.games.result import Result, number
from exactprob.numbers.rounding import decimal
from exactprob.problems.cases import Arguments, Numbers
from exactprob.problems.entry import Contest, Entry, Flag, Percentages
from exactprob.questions.formula import Answer, Formula

if TYPE_CHECKING:
    import random

_HELP = """\
Each round A and B toss two coins each and score as below. The higher total wins.

\b
A's, B's points   B: HH    B: HT or TH   B: TT
A: HH              1, 0     1, -1        2, -1
A: HT or TH        0, 1     0,  0        1,  0
A: TT             -1, 2     0,  0        0, -1"""

_HEADER = "Round   A wins    B wins    Tie"
_PLACES = 4


class _FourCoinsContest(Contest):
    has_table = True

    def aims(self) -> Mapping[str, Iterable[Numbers]]:
        return {"the table": [()]}

    def draw(self, rng: random.Random) -> Numbers:
        return ()

    def value(self, arguments: Arguments) -> object:
        if not self.tabulates:
            return super().value(arguments)
        rows = [(n, [*map(_chance, chances)]) for n, *chances in four_coins(*arguments).table()]
        return Percentages(_HEADER, _PLACES, ("A wins", "B wins", "tie"), rows)


def _chance(value: Answer) -> Fraction:
    if isinstance(value, Formula):
        raise InputError(f"each case must give a number for {', '.join(value.symbols)}")
    return Fraction(number(value))


def _judged(game: Result, places: int | None) -> str:
    assert isinstance(game, FourCoins)
    places = _PLACES if places is None else places
    width = max(places, _PLACES) + 6
    lines = [_HEADER.replace("wins", "wins" + " " * (width - 10))]
    for played, *chances in game.table():
        cells = "".join(f"{decimal(100 * chance, places)}%".rjust(width) for chance in chances)
        lines.append(f"{played:5} {cells}")
    return "\n".join(lines)


def _round_by_round(game: Result) -> list[dict[str, object]]:
    assert isinstance(game, FourCoins)
    return [row._asdict() | {"round": str(row.round)} for row in game.table()]


ENTRY = Entry(
    name="four-coins",
    make=four_coins,
    arguments=("rounds", "p", "p_b"),
    required=(),
    quantities=("a_wins", "b_wins", "tie"),
    summary="Four coins, over any number of rounds.",
    help=_HELP,
    examples=("--rounds 3 --p 1/3 --table",),
    flags=(
        Flag("rounds", metavar="N", default="20"),
        Flag("p", "The chance of heads.", "P", "1/2"),
        Flag("p_b", "The same for B's coins, if it differs.", "P"),
        Flag("table", "Give the chances after every round.", rows=_round_by_round),
    ),
    judged=_judged,
    judge_help="no input; prints the table of 20 rounds",
    contest=_FourCoinsContest,
)
