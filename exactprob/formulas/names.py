"""The names of symbols: where they came from, and how LaTeX writes them."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable, Sequence

from exactprob.errors import InputError, brief
from exactprob.files import escaping

_SMALL = "αβγδεζηθικλμνξρστυφχψω"
_CAPITAL = "ΓΔΘΛΞΠΣΥΦΨΩ"


def _command(letter: str) -> str:
    word = unicodedata.name(letter).split()[-1].replace("LAMDA", "LAMBDA")
    return word.capitalize() if letter.isupper() else word.lower()


_GREEK = {letter: _command(letter) for letter in _SMALL + "π" + _CAPITAL}
_GREEK |= {"ϑ": "vartheta", "ϕ": "phi", "ϵ": "epsilon", "ς": "varsigma", "µ": "mu"}


class Adopted(str):
    """The name of a user's sympy symbol, which is handed back when a formula goes to sympy."""

    original: object

    def __new__(cls, name: str, original: object = None) -> Adopted:
        self = super().__new__(cls, name)
        self.original = original
        return self


def merge_symbols(names: Iterable[str]) -> tuple[str, ...]:
    """The distinct names, sorted. Symbols that sympy tells apart must not share one."""
    merged: dict[str, str] = {}
    for name in names:
        known = merged.setdefault(name, name)
        if not isinstance(name, Adopted):
            continue
        if isinstance(known, Adopted) and known.original != name.original:
            raise InputError(
                f"two different sympy symbols are both called {brief(str(name))}; rename one"
            )
        merged[name] = name
    return tuple(sorted(merged.values()))


def latex_names(symbols: Sequence[str]) -> dict[str, str]:
    """Names such as p1 and p_1 would look alike, so the later one is spelt out, or primed."""
    looks: dict[str, str] = {}
    for symbol in sorted(symbols, key=lambda name: ("_" not in name, name.isascii(), name)):
        look = latex_name(symbol)
        if look in looks.values():
            look = _spelt_out(symbol)
        while look in looks.values():
            look = "{" + look + "'}"
        looks[symbol] = look
    return looks


def latex_name(symbol: str) -> str:
    if (letter := _letter(symbol)) is not None:
        return letter
    match = re.fullmatch(r"([^\W\d_]+)(?:_(\w+)|([0-9]+))", symbol)
    if match is None or (letter := _letter(match[1])) is None:
        return _spelt_out(symbol)
    index = match[2] or match[3]
    plain = index.isascii() and index.isalnum() and index not in _GREEK.values()
    return f"{letter}_{{{index if plain else latex_name(index)}}}"


def _letter(name: str) -> str | None:
    if name in _GREEK or name in _GREEK.values():
        return "\\" + _GREEK.get(name, name)
    return name if re.fullmatch("[A-Za-z]", name) else None


def _spelt_out(symbol: str) -> str:
    letters = (
        f"\\ensuremath{{\\{_GREEK[c]}}}" if c in _GREEK else escaping.latex(c) for c in symbol
    )
    return r"\textit{" + "".join(letters) + "}"
