"""The built-in games as commands and files know them. A new game needs an entry here."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from exactprob.games.four_coins import four_coins
from exactprob.games.millionaire import millionaire
from exactprob.games.result import Result
from exactprob.games.ruin.game import ruin
from exactprob.questions.formula import Formula


class Entry(NamedTuple):
    """`arguments` are the Python names. The first of the `quantities` is the main answer."""

    name: str
    make: Callable[..., Result]
    arguments: tuple[str, ...]
    required: tuple[str, ...]
    quantities: tuple[str, ...]

    def main_answer(self, game: Result) -> object:
        return getattr(game, self.quantities[0])

    def answers(self, game: Result, extra: tuple[str, ...] = ()) -> dict[str, object]:
        symbolic = isinstance(self.main_answer(game), Formula)
        return {
            name: None if symbolic and name == "floor_percent" else getattr(game, name)
            for name in self.quantities + extra
        }


GAMES = {
    entry.name: entry
    for entry in (
        Entry(
            "ruin", ruin, (*"abcdp",), (*"abcdp",), ("a_wins", "b_wins", "endless", "floor_percent")
        ),
        Entry("four-coins", four_coins, ("rounds", "p", "p_b"), (), ("a_wins", "b_wins", "tie")),
        Entry(
            "millionaire",
            millionaire,
            ("rounds", "p", "money", "goal"),
            ("rounds", "p", "money"),
            ("wins", "stake"),
        ),
    )
}
