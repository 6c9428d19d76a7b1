"""States as subscripts: short, in their natural order, and all different to the eye."""

from __future__ import annotations

import itertools
import numbers
import re
import unicodedata
from collections.abc import Hashable, Iterator, Sequence
from fractions import Fraction
from typing import NamedTuple

from exactprob.errors import printable
from exactprob.files import escaping
from exactprob.formulas.names import latex_name

_LONGEST = 40
# All of these work in mathematics, with no package, and in Jupyter.
_SIGNS = (
    {c: "\\" + c for c in "#$%&_{}"}
    | {c: "{" + c + "}" for c in "+-*/=<>:'"}
    | {" ": r"\;", "\\": r"{\backslash}", "^": r"{\wedge}", "~": r"{\sim}"}
    | {"♠": r"{\spadesuit}", "♥": r"{\heartsuit}", "♦": r"{\diamondsuit}", "♣": r"{\clubsuit}"}
)
_ACCENTS = {
    "\u0300": "grave",
    "\u0301": "acute",
    "\u0302": "hat",
    "\u0303": "tilde",
    "\u0304": "bar",
    "\u0308": "ddot",
    "\u030c": "check",
}

_Rank = tuple[int, Fraction, str, tuple["_Rank", ...]]


class Subscript(NamedTuple):
    text: str
    latex: str


def natural_order(states: Sequence[Hashable]) -> list[int]:
    """The positions of the states: numbers, then tuples, then text, then the rest as they came."""
    return sorted(range(len(states)), key=lambda i: _rank(states[i]))


def _rank(state: object) -> _Rank:
    if isinstance(state, numbers.Rational):
        return 0, Fraction(int(state.numerator), int(state.denominator)), "", ()
    if isinstance(state, float) and abs(state) < float("inf"):
        return 0, Fraction(state), "", ()
    if isinstance(state, tuple):
        return 1, Fraction(0), "", tuple(map(_rank, state))
    if not isinstance(state, str):
        return 3, Fraction(0), "", ()
    if re.fullmatch("-?[0-9]{1,99}", state):
        return 2, Fraction(int(state)), "", ()
    # With its numbers padded, s2 comes before s10.
    padded = re.sub("[0-9]+", lambda digits: digits[0].zfill(20), state)
    return 2, Fraction(10**99), padded, ()


def subscripts(states: Sequence[Hashable]) -> list[Subscript]:
    """A state that would look like an earlier one is quoted, or else numbered."""
    found: list[Subscript] = []
    taken: set[str] = set()
    spellings: dict[tuple[str, bool], Iterator[str]] = {}
    for state in states:
        key = _shortened(printable(_label(state))), isinstance(state, str)
        choices = spellings.setdefault(key, _spellings(*key))
        text = next(text for text in choices if _look(text) not in taken)
        taken.add(_look(text))
        found.append(Subscript(text, _latex(text)))
    return found


def _label(state: object, is_inner: bool = False) -> str:
    if isinstance(state, tuple):
        items = ",".join(_label(item, is_inner=True) for item in state)
        return f"({items})" if is_inner or len(state) < 2 else items
    if isinstance(state, frozenset):
        return "{" + ",".join(_label(item, True) for item in sorted(state, key=_rank)) + "}"
    return escaping.label(state)


def _shortened(text: str) -> str:
    return text if len(text) <= _LONGEST else text[: _LONGEST - 3] + "..."


def _spellings(text: str, is_text: bool) -> Iterator[str]:
    if text and text == text.strip():
        yield text
    if is_text:
        yield f'"{text}"'
    yield from (f"{text}#{n}" for n in itertools.count(2))


def _look(text: str) -> str:
    """What a reader can tell apart, which leaves out spaces."""
    return _latex("".join(unicodedata.normalize("NFKC", text).split()))


def _latex(text: str) -> str:
    written = "".join(map(_character, unicodedata.normalize("NFC", text)))
    return rf"\mathrm{{{written}}}" if any(map(str.isalpha, text)) else written


def _character(character: str) -> str:
    if character.isascii() or character in _SIGNS:
        return _SIGNS.get(character, character)
    base, *marks = list(unicodedata.normalize("NFD", character))
    if base.isascii() and base.isalpha() and len(marks) == 1 and marks[0] in _ACCENTS:
        return rf"\{_ACCENTS[marks[0]]}{{{base}}}"
    if re.fullmatch(r"\\[A-Za-z]+", greek := latex_name(character)):
        return "{" + greek + "}"
    return f"[U{{+}}{ord(character):04X}]"
