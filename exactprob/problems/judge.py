"""The input and output of the contest judges."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from exactprob.errors import ExactProbError, InputError, brief
from exactprob.files.tables import settle_row
from exactprob.games.four_coins import four_coins
from exactprob.games.millionaire import Millionaire
from exactprob.games.result import Result
from exactprob.games.ruin.game import Ruin
from exactprob.numbers.reading import read_chance, read_whole
from exactprob.numbers.rounding import decimal
from exactprob.problems.catalogue import GAMES
from exactprob.progress import track

TABLE_HEADER = "Round   A wins    B wins    Tie"
TABLE_PLACES = 4
CHANCE_PLACES = 6


def four_coins_table(places: int | None = None) -> str:
    places = TABLE_PLACES if places is None else places
    width = max(places, TABLE_PLACES) + 6
    lines = [TABLE_HEADER.replace("wins", "wins" + " " * (width - 10))]
    for number, *chances in four_coins().table():
        cells = "".join(f"{decimal(100 * chance, places)}%".rjust(width) for chance in chances)
        lines.append(f"{number:5} {cells}")
    return "\n".join(lines) + "\n"


def answer(game: Result, places: int | None) -> str:
    """What the judge expects for one game of ruin or Millionaire."""
    if isinstance(game, Ruin):
        return str(game.floor_percent) if places is None else decimal(game.a_wins, places)
    assert isinstance(game, Millionaire)
    return decimal(game.wins, CHANCE_PLACES if places is None else places)


def numbered_input(lines: Sequence[str]) -> str:
    """Code Jam's input, which starts with the number of cases."""
    return "".join(f"{line}\n" for line in (len(lines), *lines))


def answers(name: str, lines: Iterable[str], places: int | None = None) -> str:
    """The whole output, so that a bad line leaves none. A lone first number is Code Jam's count."""
    entry, count, output = GAMES[name], None, list[str]()
    for number, line in enumerate(track(lines, "answering the cases"), 1):
        try:
            if not (words := line.replace("\x1a", "").split()):
                continue
            if len(words) == 1 and count is None and not output:
                count = read_whole(words[0], "the number of cases")
                continue
            if len(words) != len(entry.required):
                raise InputError(
                    f"expected the {len(entry.required)} numbers {' '.join(entry.required)}, "
                    f"not {brief(line.strip())}"
                )
            if len(output) == count:
                raise InputError(f"this is one case more than the {count} announced")
            arguments = settle_row(dict(zip(entry.required, words, strict=True)))
            read_chance(arguments["p"], "p")
            label = "" if count is None else f"Case #{len(output) + 1}: "
            output.append(f"{label}{answer(entry.make(**arguments), places)}\n")
        except ExactProbError as error:
            raise type(error)(f"line {number}: {error}") from None
    if count is None and not output:
        raise InputError(f"the input is empty; expected lines of {' '.join(entry.required)}")
    if count is not None and len(output) < count:
        raise InputError(f"the first line announces {count} cases, but only {len(output)} follow")
    return "".join(output)
