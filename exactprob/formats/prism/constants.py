"""The values that the user gives to undefined constants."""

from __future__ import annotations

from collections.abc import Mapping

from exactprob.errors import InputError, brief, note
from exactprob.formats.prism.expressions import Constant, Place, Type
from exactprob.numbers.reading import read_number, read_whole


class Given:
    def __init__(self, constants: Mapping[str, object] | str | None) -> None:
        if isinstance(constants, str):
            constants = _split(constants)
        if constants is not None and not isinstance(constants, Mapping):
            raise InputError(
                f'constants must be a dict or text such as "N=64,p=0.7", not {brief(constants)}'
            )
        self._values = dict(constants or {})
        self._undefined: dict[str, None] = {}

    def __contains__(self, name: str) -> bool:
        return name in self._values

    def take(self, name: str, kind: Type, place: Place) -> Constant | None:
        """The value of a constant that is declared without one."""
        self._undefined[name] = None
        if name not in self._values:
            return None
        value, role = self._values[name], f"the constant {name}"
        if kind == "int":
            return Constant(kind, place, read_whole(value, role, None))
        if kind == "double":
            return Constant(kind, place, read_number(value, role))
        word = "" if type(value) is int else str(value).strip().lower()
        if word not in ("true", "false"):
            raise InputError(f"{role} must be true or false, not {brief(value)}")
        return Constant(kind, place, word == "true")

    def note_unused(self) -> None:
        """It is no error, as a file of properties that is read later may declare them."""
        for name in self._values:
            if name not in self._undefined:
                known = brief(", ".join(self._undefined)) if self._undefined else "none"
                note(
                    f"a value is given for {brief(name)}, but no such constant is declared; "
                    f"the undefined constants are {known}"
                )


def _split(text: str) -> dict[str, object]:
    values: dict[str, object] = {}
    for piece in filter(str.strip, text.split(",")):
        name, _, value = (part.strip() for part in piece.partition("="))
        if not name or not value:
            raise InputError(
                f"constants are written as N=64,p=0.7, with a point for decimals, "
                f"so {brief(piece)} cannot be read"
            )
        if name in values:
            raise InputError(f"the constant {brief(name)} is given twice")
        values[name] = value
    return values
