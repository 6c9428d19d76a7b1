"""What a cell looks like. This serves to recognise a layout, and never yields a chance."""

from __future__ import annotations

import functools
import math
import re
from collections.abc import Callable, Iterable, Sequence

from exactprob.errors import ExactProbError
from exactprob.formats.tables.labels import is_whole
from exactprob.numbers.exact import from_flint
from exactprob.numbers.reading import looks_numeric, read_number

ROUNDING = 0.025
WORD = re.compile(r"[^\W\d]\w*")

_NOTHING = ("", "0", "-", "–", "—")
_ARITHMETIC = re.compile(r"[-−+*/^(). \w]+")
_COMPLEMENT = re.compile(r"(?:^|\()\s*(?:1|[01]?\.[0-9]+|[0-9]+/[0-9]+)\s*[-−][\s(0-9.*]*[^\W\d]")
_PROSE = re.compile(r"[^\W\d]{2}(?:'s|[:,.])? +\w")
_NOTE = re.compile(r"(?i)#|(?:sources?|notes?)\s*:")

IsChance = Callable[[str], bool]


def is_nothing(cell: object) -> bool:
    return isinstance(cell, str) and cell in _NOTHING


def is_prose(cell: str) -> bool:
    return _PROSE.search(cell) is not None


def starts_a_note(cell: str) -> bool:
    return _NOTE.match(cell) is not None


def is_fraction(chance: str) -> bool:
    """Whether a chance is neither a whole number nor a lone symbol, which could be labels."""
    return not (is_nothing(chance) or is_whole(chance) or chance.isalnum())


def chance_test(cells: Iterable[str]) -> IsChance:
    """Tell chances from labels. A word is a symbol if it is p, q or r, or some cell is 1 - it."""
    complements = filter(_COMPLEMENT.search, set(cells))
    symbols = {word for cell in complements for word in WORD.findall(cell)} | set("pqr")

    @functools.cache
    def is_chance(cell: str) -> bool:
        if is_nothing(cell) or looks_numeric(cell):
            return True
        are_known = all(word in symbols or set(word) <= symbols for word in WORD.findall(cell))
        return are_known and _ARITHMETIC.fullmatch(cell) is not None

    return is_chance


def rough_size(cell: object) -> float:
    """A cell as a float, or NaN."""
    if is_nothing(cell):
        return 0.0
    try:
        size = float(str(cell))
    except ValueError:
        try:
            size = float(from_flint(read_number(cell, "a cell", "chance")))
        except (ExactProbError, OverflowError):
            return math.nan
    return size if abs(size) < 1e300 else math.nan


def rough_sum(cells: Iterable[object]) -> float:
    return math.fsum(map(rough_size, cells))


def are_wholes(sums: Sequence[float], tolerance: float = ROUNDING) -> bool:
    """Whether all sums but the zeros are near 1, or all near 100."""
    filled = [total for total in sums if total]
    return bool(filled) and any(
        all(math.isclose(total, whole, rel_tol=tolerance) for total in filled) for whole in (1, 100)
    )


def are_complete(rows: Iterable[Iterable[object]]) -> bool:
    return are_wholes([rough_sum(row) for row in rows])
