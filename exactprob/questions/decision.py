"""A game with choices."""

from __future__ import annotations

from exactprob.errors import InputError, brief
from exactprob.explore.source import Function, Test, symbols_in
from exactprob.files import decoding
from exactprob.formats import tables
from exactprob.model.states import State
from exactprob.numbers.reading import read_whole
from exactprob.questions.board import Objective, lay_out
from exactprob.questions.game import (
    Game,
    Goal,
    from_listing,
    read_discount,
    require_functions_if_given,
    within_memory,
)
from exactprob.questions.pieces import PiecewiseStrategy
from exactprob.questions.strategy import Strategy, defined, given_by
from exactprob.solvers.mdp import optimal


class Decision(Game):
    """A game in which the player chooses.

    `moves(state)` returns {move: (chance, next state) pairs}, empty when the game is over.
    Where `opponent(state)` is true, the move is chosen by someone who wants the opposite.
    `normalise` and `vectorised` are as for a Chain; a move whose weights are all 0 is not there.
    """

    _opponent: Test | None = None

    def __init__(
        self,
        start: State,
        moves: Function,
        *,
        opponent: Goal | None = None,
        normalise: bool = False,
        vectorised: bool = False,
    ) -> None:
        self._use_rules(start, "moves", moves, normalise, vectorised)
        self._opponent = None if opponent is None else self._test(opponent, "opponent")

    @classmethod
    def from_edges(cls, rows: object, start: State, *, normalise: bool = False) -> Decision:
        """A game from (from, move, to, chance) rows, or a DataFrame of them."""
        listing = tables.read_edges(rows, has_moves=True, normalise=normalise)
        return from_listing(cls, listing, start)

    @classmethod
    def from_file(
        cls,
        path: decoding.Location,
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
        return from_listing(cls, listing, start)

    def __repr__(self) -> str:
        return f"<Decision from {brief(self._start)}>"

    def maximize(
        self,
        goal: Goal | None = None,
        *,
        payoff: Function | None = None,
        reward: Function | None = None,
        within: object = None,
        discount: object = None,
    ) -> Strategy:
        """The play with the best chance of a goal, or the greatest expected total.

        The total is payoff(last state) plus reward(state, move) for each move. A deadline
        `within` ends the game wherever it is. Endless play gets its rewards, and no payoff.
        Move k, from 0, counts discount**k, and a payoff after n moves discount**n.
        """
        play = self._play(self._start, self._objective(1, goal, payoff, reward, within, discount))
        return given_by(
            play,
            self,
            "maximize",
            goal,
            payoff=payoff,
            reward=reward,
            within=within,
            discount=discount,
        )

    def minimize(
        self,
        goal: Goal | None = None,
        *,
        payoff: Function | None = None,
        reward: Function | None = None,
        within: object = None,
        discount: object = None,
    ) -> Strategy:
        """As `maximize`, but rewards are costs: play that may never end counts as infinite."""
        play = self._play(self._start, self._objective(-1, goal, payoff, reward, within, discount))
        return given_by(
            play,
            self,
            "minimize",
            goal,
            payoff=payoff,
            reward=reward,
            within=within,
            discount=discount,
        )

    def _objective(
        self,
        side: int,
        goal: Goal | None,
        payoff: Function | None,
        reward: Function | None,
        within: object,
        discount: object,
    ) -> Objective:
        require_functions_if_given(payoff=payoff, reward=reward)
        if (goal is None) == (payoff is None and reward is None):
            raise InputError("give either goal=, or one or both of payoff= and reward=")
        test = None if goal is None else self._test(goal, "goal")
        steps = None if within is None else read_whole(within, "within")
        return Objective(side, test, payoff, reward, steps, read_discount(discount), self._opponent)

    @within_memory()
    def _play(self, start: State, objective: Objective, symbols: tuple[str, ...] = ()) -> Strategy:
        """A restart keeps the game's symbols, so that it answers with formulas too."""
        tests = [] if objective.goal is None else [objective.goal]
        submodel = self._reach([start], tests, objective.within)
        submodel = submodel._replace(symbols=symbols_in((), [*submodel.symbols, *symbols]))
        board = lay_out(submodel, objective)
        self._require_numbers(board.symbols)

        def restart(state: State, rounds_left: int) -> Strategy:
            return self._play(state, objective._replace(within=rounds_left), board.symbols)

        if board.symbols:
            return PiecewiseStrategy(board, restart)
        play = optimal.solve(board.problem, self._mode, board.problem.sample())
        return defined(Strategy(board, play, restart, self._mode))
