"""The input and output of the contest judges."""

from __future__ import annotations

from collections.abc import Iterable

from exactprob.errors import ExactProbError, InputError, brief
from exactprob.files.tables import settle_row
from exactprob.numbers.reading import read_chance, read_whole
from exactprob.problems.catalogue import GAMES
from exactprob.progress import track


def require_announced(count: int | None, found: int, expected: str) -> None:
    """The input must hold a case, or else as many as its first line says."""
    if count is None and not found:
        raise InputError(f"the input is empty; expected {expected}")
    if count is not None and found < count:
        raise InputError(f"the first line announces {count} cases, but only {found} follow")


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
            output.append(f"{label}{entry.judged(entry.make(**arguments), places)}\n")
        except ExactProbError as error:
            raise type(error)(f"line {number}: {error}") from None
    require_announced(count, len(output), f"lines of {' '.join(entry.required)}")
    return "".join(output)
