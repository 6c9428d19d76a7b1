"""Match the labels of a matrix's columns with those of its rows."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import NamedTuple

from exactprob.errors import InputError, brief
from exactprob.model.states import State
from exactprob.numbers.reading import looks_numeric

_WHOLE = re.compile(r"(-?[0-9]{1,99})(?:[.,]0*)?")
_FLOAT = re.compile(r"(-?[0-9]+)(?:[.,](?!000$)0+)?")
_SCIENTIFIC = re.compile(r"-?[0-9]\.[0-9]{1,30}[eE]\+[0-9]{2}")
_DIRECTION = re.compile(
    r"(?i)^(?:from|to|next|current)[\s_.:-]+|[\s_.]+\(?(?:from|to|next)\)?$"
    r"|\s*\(%\)$"
)
_NUMBERED = re.compile(r"([^0-9]*?)(-?[0-9]+)")
_TOTAL = re.compile(r"(?i)(?:(?:row|col|column|grand)[\s_.]*)?(?:totals?|sums?|all|Σ):?")

Spelling = Callable[[Sequence[str]], list[str]]


class Axes(NamedTuple):
    """The states of the rows and of the columns, with each state spelt one way."""

    side: list[str]
    top: list[str]

    @property
    def shared(self) -> int:
        return len(set(self.side) & set(self.top))

    @property
    def agree(self) -> bool:
        return sorted(self.side) == sorted(self.top)


def whole_name(text: str) -> State:
    return int(text) if re.fullmatch(r"0|-?[1-9][0-9]{0,99}", text) else text


def is_whole(label: str) -> bool:
    return _WHOLE.fullmatch(label) is not None


def is_total(label: str) -> bool:
    return _TOTAL.fullmatch(label) is not None


def require_no_total_row(cells: Sequence[object], place: str) -> None:
    """For an edge that lacks a cell."""
    if any(isinstance(cell, str) and is_total(cell) for cell in cells):
        raise InputError(f"{place} looks like a total row, not an edge; remove it")


def whole_of(label: str) -> str | None:
    """4 for 4, 4.0, 4,00 and 4.0e+00, as floats are spelt. But 4.000 may be thousands."""
    if _SCIENTIFIC.fullmatch(label):
        return whole_of(str(Fraction(label)))
    parts = _FLOAT.fullmatch(label)
    return parts[1] if parts else None


def are_labels(cells: Sequence[str]) -> bool:
    return len(set(cells)) == len(cells) > 0 and all(cells)


def is_counting(labels: Sequence[str]) -> bool:
    """Whether these are 0, 1, 2, ... or 1, 2, 3, ..., as programs label what has no names."""
    counted = [str(i) for i in range(len(labels) + 1)]
    return list(labels) in (counted[:-1], counted[1:])


def plain_label(label: str) -> str:
    """A label without case, spacing or a zero fraction. The signs of A- and -1 stay."""
    if whole := _WHOLE.fullmatch(label):
        return str(int(whole[1]))
    folded = unicodedata.normalize("NFKC", label).casefold()
    return re.sub(r"[\s_]+|(?<=\w)-(?=\w)|(?<=[a-z])\.(?=\w)", "", folded)


def _without_direction(labels: Sequence[str]) -> list[str]:
    return [_DIRECTION.sub("", label) or label for label in labels]


def _without_stem(labels: Sequence[str]) -> list[str]:
    """V1, V2 as 1, 2."""
    parts = [_NUMBERED.fullmatch(label) for label in labels]
    numbered = [part for part in parts if part]
    if len(numbered) < len(labels) or len({part[1] for part in numbered}) > 1:
        return list(labels)
    return [part[2] for part in numbered]


def are_numbered(labels: Sequence[str]) -> bool:
    """Whether these are 0, 1, 2, ... or X1, X2, X3, ..."""
    return is_counting(_without_stem(labels))


_SPELLINGS: tuple[Spelling, ...] = (list, _without_direction, _without_stem)


def match(side: Sequence[str], top: Sequence[str], may_count: bool) -> Axes:
    """The closest match. `may_count` lets mere numbers stand for the names on the other axis."""
    best = Axes(list(side), list(top))
    for respell in _SPELLINGS:
        rows, columns = respell(side), respell(top)
        if respell is _without_stem and not (may_count and (_is_bare(side) or _is_bare(top))):
            continue  # A1 is not B1, and a chance of 1 is not S1.
        axes = _as_rows_spell(rows, columns)
        if axes.shared > best.shared:
            best = axes
    if best.agree or len(side) != len(top):
        return best
    if may_count and is_counting(side) and not any(map(is_whole, top)):
        return Axes(list(top), list(top))
    is_default = is_counting([label.removeprefix("V") for label in top])
    are_words = not any(map(looks_numeric, _without_stem(side)))
    if may_count and is_default and are_words and len(top) > 1 and not best.shared:
        return Axes(list(side), list(side))
    return best


def _is_bare(labels: Sequence[str]) -> bool:
    return all(map(is_whole, labels))


def _as_rows_spell(side: list[str], top: list[str]) -> Axes:
    names = [plain_label(label) if is_whole(label) else label for label in side]
    spellings = {plain_label(name): name for name in names}
    keys = [plain_label(label) for label in top]
    if len(spellings) < len(set(side)) or len(set(keys)) < len(set(top)):
        return Axes(side, top)
    own = [key if is_whole(label) else label for key, label in zip(keys, top, strict=True)]
    return Axes(names, [spellings.get(key, label) for key, label in zip(keys, own, strict=True)])


def require_match(axes: Axes, place: str) -> None:
    """A column may lack its row, or a row its column. Both at once is a misspelling."""
    for labels, kind in ((axes.side, "rows"), (axes.top, "columns")):
        label, count = Counter(labels).most_common(1)[0] if labels else ("", 0)
        if count > 1:
            raise InputError(f"{place}: {count} {kind} of the matrix are labelled {brief(label)}")
    only_rows, only_columns = set(axes.side) - set(axes.top), set(axes.top) - set(axes.side)
    if only_rows and only_columns:
        odd = sorted(sorted(only_rows)[:4] + sorted(only_columns)[:4])
        raise InputError(
            f"{place}: each state of a matrix must label one row and one column, "
            f"unlike {', '.join(map(brief, odd))}"
        )
