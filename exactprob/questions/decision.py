"""A game with choices."""

from __future__ import annotations

from dataclasses import replace
from typing import Literal, NamedTuple

from exactprob.errors import InputError, brief
from exactprob.explore.source import Function, Test
from exactprob.files import decoding
from exactprob.formats import tables
from exactprob.formulas.reading import Quantity
from exactprob.model.states import State
from exactprob.numbers.reading import read_whole
from exactprob.questions.game import (
    Game,
    Goal,
    from_listing,
    read_discount,
    require_function,
    require_functions_if_given,
    total_reward,
)
from exactprob.questions.pieces import as_strategy
from exactprob.questions.strategy import Strategy, defined, given_by
from exactprob.questions.views import within_memory
from exactprob.solvers.objective import OptimalPolicy, Reachability, TotalReward


class _Aim(NamedTuple):
    """The arguments of `maximize` or `minimize`, once they are read."""

    direction: Literal[1, -1]
    goal: Test | None
    payoff: Function | None
    reward: Function | None
    within: int | None
    discount: Quantity | None


class Decision(Game):
    """A game in which the player chooses.

    `moves(state)` returns {move: (chance, next state) pairs}, empty when the game is over.
    Where `opponent(state)` is true, the move is chosen by someone who wants the opposite.
    `normalise` and `vectorised` are as for a Chain; a move whose weights are all 0 is not there.
    """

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

    @classmethod
    def from_simulation(
        cls, start: State, moves: Function, play: Function, *, opponent: Goal | None = None
    ) -> Decision:
        """`moves(state)` lists the moves, and `play(state, move)` draws the next state."""
        from exactprob.questions.stepping import from_draws

        require_function("moves", moves)
        game = from_draws(cls, start, "play", play, moves)
        game._opponent = None if opponent is None else game._test(opponent, "opponent")
        return game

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
        return self._best(1, goal, payoff, reward, within, discount)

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
        return self._best(-1, goal, payoff, reward, within, discount)

    def _best(
        self,
        direction: Literal[1, -1],
        goal: Goal | None,
        payoff: Function | None,
        reward: Function | None,
        within: object,
        discount: object,
    ) -> Strategy:
        require_functions_if_given(payoff=payoff, reward=reward)
        if (goal is None) == (payoff is None and reward is None):
            raise InputError("give either goal=, or one or both of payoff= and reward=")
        test = None if goal is None else self._test(goal, "goal")
        steps = None if within is None else read_whole(within, "within")
        aim = _Aim(direction, test, payoff, reward, steps, read_discount(discount))
        method = "maximize" if direction > 0 else "minimize"
        given = {"payoff": payoff, "reward": reward, "within": within, "discount": discount}
        return given_by(self._play(self._start, aim, ()), self, method, goal, **given)

    @within_memory()
    def _play(self, start: State, aim: _Aim, symbols: tuple[str, ...]) -> Strategy:
        submodel = self._submodel([start], [] if aim.goal is None else [aim.goal], aim.within)
        model = submodel.model.starting_at(submodel.model.initial, symbols)
        objective: Reachability | TotalReward = Reachability(submodel.goals, horizon=aim.within)
        if aim.goal is None:
            rewards = submodel.rewards(aim.reward, takes_move=True)
            objective = total_reward(submodel, aim.payoff, rewards, aim.within)
            objective = replace(objective, costly=aim.direction < 0 and aim.reward is not None)
        objective = replace(objective, discount=aim.discount, direction=aim.direction)
        if self._opponent is not None:
            objective = replace(objective, opponent=submodel.test(self._opponent, ~model.is_final))
        policy = self._solve(model, OptimalPolicy(objective))

        def restart(state: State, rounds_left: int) -> Strategy:
            """It keeps the game's symbols, so that it answers with formulas too."""
            return self._play(state, aim._replace(within=rounds_left), policy.model.symbols)

        return defined(as_strategy(submodel, policy, restart, self._mode))
