"""A game with choices."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from exactprob.builders import exploring, tables
from exactprob.builders.exploring import Goal, State
from exactprob.errors import InputError, brief
from exactprob.files.decoding import Source
from exactprob.numbers.reading import read_whole
from exactprob.questions.strategy import Strategy, best_play
from exactprob.solvers.play.arena import Arena, Objective

Moves = Callable[[State], Mapping[Any, Iterable[tuple[Any, State]]] | None]
Payoff = Callable[[State], Any] | None
Reward = Callable[[State, Any], Any] | None


class Decision:
    """A game in which the player chooses.

    `moves(state)` returns {move: (chance, next state) pairs}, empty when the game is over.
    """

    def __init__(self, start: State, moves: Moves) -> None:
        exploring.require_rules(start, "moves", moves)
        self._start, self._moves = start, moves
        self._symbols: Iterable[str] = ()
        self._find: Callable[[State, str], State] | None = None

    @classmethod
    def from_edges(cls, rows: object, start: State, *, normalise: bool = False) -> Decision:
        """A game from (from, move, to, chance) rows, or a DataFrame of them."""
        return cls._listed(tables.read_edges(rows, has_moves=True, normalise=normalise), start)

    @classmethod
    def from_file(
        cls,
        path: Source,
        start: State,
        *,
        normalise: bool = False,
        encoding: str | None = None,
        sheet: str | None = None,
    ) -> Decision:
        """A game from a file of from,move,to,probability rows."""
        listing = tables.read_file(
            path, [start], normalise=normalise, encoding=encoding, sheet=sheet
        )
        if not listing.has_moves:
            raise InputError("the file has no move column; read it with Chain.from_file")
        return cls._listed(listing, start)

    @classmethod
    def _listed(cls, listing: tables.Listing, start: State) -> Decision:
        game = cls(listing.find(start, "the start"), listing.table.__getitem__)
        game._symbols, game._find = listing.symbols, listing.find
        return game

    def __repr__(self) -> str:
        return f"<Decision from {brief(self._start)}>"

    def maximize(
        self,
        goal: Goal | None = None,
        *,
        payoff: Payoff = None,
        reward: Reward = None,
        within: object = None,
    ) -> Strategy:
        """The play with the best chance of a goal, or the greatest expected total.

        The total is payoff(last state) plus reward(state, move) for each move. A deadline
        `within` ends the game wherever it is. Endless play gets its rewards, and no payoff.
        """
        return self._optimise(True, goal, payoff, reward, within)

    def minimize(
        self,
        goal: Goal | None = None,
        *,
        payoff: Payoff = None,
        reward: Reward = None,
        within: object = None,
    ) -> Strategy:
        """As `maximize`, but rewards are costs: play that may never end counts as infinite."""
        return self._optimise(False, goal, payoff, reward, within)

    def _optimise(
        self, maximize: bool, goal: Goal | None, payoff: Payoff, reward: Reward, within: object
    ) -> Strategy:
        exploring.require_callable(payoff=payoff, reward=reward)
        if (goal is None) == (payoff is None and reward is None):
            raise InputError("give either goal=, or one or both of payoff= and reward=")
        objective = Objective(
            maximize,
            None if goal is None else exploring.read_goal(goal, "goal", self._find),
            payoff,
            reward,
            None if within is None else read_whole(within, "within"),
        )
        arena = Arena(self._start, self._moves, self._symbols, objective)
        if self._find is None:
            exploring.warn_of_near_miss(goal, arena.graph.states)
        return best_play(arena)
