"""A game with choices."""

from __future__ import annotations

import functools
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Literal, NamedTuple

from exactprob.errors import InputError, brief, note
from exactprob.explore.available import available
from exactprob.explore.rewards import on_transitions
from exactprob.explore.rules import Rules
from exactprob.explore.source import Function, Submodel, Test
from exactprob.files import decoding
from exactprob.formats import gym, tables
from exactprob.formulas.reading import Quantity
from exactprob.kernels.arrays import Flags, flagged
from exactprob.model.states import State
from exactprob.numbers.reading import read_whole
from exactprob.questions.game import (
    Game,
    Goal,
    Starts,
    from_listing,
    from_source,
    read_discount,
    read_start,
    require_function,
    require_functions_if_given,
    states_in,
    total_reward,
)
from exactprob.questions.pieces import as_strategy
from exactprob.questions.strategy import Strategy, defined, given_by
from exactprob.questions.views import within_memory
from exactprob.solvers.modes import Exactly
from exactprob.solvers.objective import LongRunReward, OptimalPolicy, Reachability, TotalReward

_EITHER = "give either goal=, or one or both of payoff= and reward="


class _Aim(NamedTuple):
    """The arguments of `maximize` or `minimize`, once they are read."""

    direction: Literal[1, -1]
    goal: Test | None
    payoff: Function | None
    reward: Function | None
    within: int | None
    discount: Quantity | None
    average: bool


class Decision(Game):
    """A game in which the player chooses.

    `moves(state)` returns {move: (chance, next state) pairs}, empty when the game is over.
    A third item in a pair is the reward of that transition.
    Where `opponent(state)` is true, the move is chosen by someone who wants the opposite.
    `normalise` and `vectorised` are as for a Chain; a move whose weights are all 0 is not there.
    """

    def __init__(
        self,
        start: object,
        moves: Function,
        *,
        opponent: Goal | None = None,
        normalise: bool = False,
        vectorised: bool = False,
    ) -> None:
        self._use_rules(start, "moves", moves, normalise, vectorised)
        self._opponent = None if opponent is None else self._test(opponent, "opponent")

    @classmethod
    def from_edges(
        cls,
        rows: object,
        start: object,
        *,
        normalise: bool = False,
        columns: Mapping[str, str] | None = None,
    ) -> Decision:
        """A game from (from, move, to, chance) rows, or a DataFrame of them."""
        listing = tables.read_edges(rows, has_moves=True, normalise=normalise, columns=columns)
        return from_listing(cls, listing, start)

    @classmethod
    def from_file(
        cls,
        path: decoding.Location,
        start: object,
        *,
        normalise: bool = False,
        encoding: str | None = None,
        sheet: str | None = None,
        columns: Mapping[str, str] | None = None,
    ) -> Decision:
        """A game from a file of from,move,to,probability rows."""
        listing = tables.read_file(
            path,
            states_in(start),
            normalise=normalise,
            encoding=encoding,
            sheet=sheet,
            columns=columns,
        )
        if not listing.has_moves:
            raise InputError("the file has no move column; read it with Chain.from_file")
        return from_listing(cls, listing, start)

    @classmethod
    def from_simulation(
        cls, start: object, moves: Function, play: Function, *, opponent: Goal | None = None
    ) -> Decision:
        """`moves(state)` lists the moves, and `play(state, move)` draws the next state."""
        from exactprob.questions.stepping import from_draws

        require_function("moves", moves)
        game = from_draws(cls, start, "play", play, moves)
        game._opponent = None if opponent is None else game._test(opponent, "opponent")
        return game

    @classmethod
    def from_gym(cls, env: object, start: State | None = None) -> Decision:
        """A tabular gymnasium environment, with its rewards, its ends and, by default, its start.

        Wrappers count for nothing: give a time limit as `within`.
        """
        first = read_start(gym.read_start(env) if start is None else start)
        table = gym.read_table(env, first.states if isinstance(first, Starts) else [first])
        return from_source(cls, functools.partial(Rules, table.__getitem__, True), first, Exactly())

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
        average: bool = False,
    ) -> Strategy:
        """The play with the best chance of a goal, or the greatest expected total.

        The total is payoff(last state) plus reward(state, move) for each move, plus the rewards
        of the transitions. A move whose reward is -inf is not available. A deadline `within`
        ends the game wherever it is. Endless play gets its rewards, and no payoff.
        Move k, from 0, counts discount**k, and a payoff after n moves discount**n.

        With `average` it is the greatest mean reward per step in the long run, in which a finished
        game earns nothing.
        """
        given = {"payoff": payoff, "reward": reward, "within": within, "discount": discount}
        return self._best(1, goal, average=average, **given)

    def minimize(
        self,
        goal: Goal | None = None,
        *,
        payoff: Function | None = None,
        reward: Function | None = None,
        within: object = None,
        discount: object = None,
        average: bool = False,
    ) -> Strategy:
        """As `maximize`, but rewards are costs: play that may never end counts as infinite.

        A move whose reward is inf is not available.
        """
        given = {"payoff": payoff, "reward": reward, "within": within, "discount": discount}
        return self._best(-1, goal, average=average, **given)

    def _best(self, direction: Literal[1, -1], goal: Goal | None, **given: Any) -> Strategy:
        payoff, reward, within = given["payoff"], given["reward"], given["within"]
        require_functions_if_given(payoff=payoff, reward=reward)
        average = bool(given["average"])
        if average and any(x is not None for x in (goal, payoff, within, given["discount"])):
            raise InputError("average=True takes no goal, payoff, within or discount")
        if goal is not None and (payoff is not None or reward is not None):
            raise InputError(_EITHER)
        test = None if goal is None else self._test(goal, "goal")
        steps = None if within is None else read_whole(within, "within")
        aim = _Aim(
            direction, test, payoff, reward, steps, read_discount(given["discount"]), average
        )
        method = "maximize" if direction > 0 else "minimize"
        game = self if goal is not None else self._earning(bool(payoff or reward))
        return given_by(game._play(self._start, aim, ()), self, method, goal, **given)

    @within_memory()
    def _play(self, start: State, aim: _Aim, symbols: tuple[str, ...]) -> Strategy:
        explored = self._submodel([start], [] if aim.goal is None else [aim.goal], aim.within)
        submodel, objective = self._objective(explored, aim)
        model = submodel.model.starting_at(submodel.model.initial, symbols)
        policy = self._solve(model, OptimalPolicy(objective))

        def restart(state: State, rounds_left: int) -> Strategy:
            """It keeps the game's symbols, so that it answers with formulas too."""
            return self._play(state, aim._replace(within=rounds_left), policy.model.symbols)

        return defined(as_strategy(submodel, policy, restart, self._mode))

    def _objective(
        self, explored: Submodel, aim: _Aim
    ) -> tuple[Submodel, Reachability | TotalReward | LongRunReward]:
        """With the part of the game that it is about."""
        opposed = self._opposed(explored)
        if aim.goal is not None:
            chance = Reachability(explored.goals, horizon=aim.within, discount=aim.discount)
            return explored, replace(chance, direction=aim.direction, opponent=opposed)
        if aim.average and opposed.any():
            raise InputError("average=True is for one player, but this game has an opponent")
        has_rewards = aim.reward is not None or _earns(explored)
        if not has_rewards and aim.payoff is None:
            _refuse_nothing_to_gain(explored, aim)
        maximizes = opposed != (aim.direction > 0)
        submodel, rewards = available(explored, aim.reward, maximizes, aim.within)
        if aim.average:
            return submodel, LongRunReward(rewards, aim.direction)
        return submodel, replace(
            total_reward(submodel, aim.payoff, rewards, aim.within),
            discount=aim.discount,
            direction=aim.direction,
            opponent=opposed if submodel is explored else self._opposed(submodel),
            costly=aim.direction < 0 and has_rewards,
        )

    def _opposed(self, submodel: Submodel) -> Flags:
        if self._opponent is None:
            return flagged(submodel.model.size)
        return submodel.test(self._opponent, ~submodel.model.is_final)


def _earns(submodel: Submodel) -> bool:
    return on_transitions(submodel.earned, submodel.model) is not None


def _refuse_nothing_to_gain(submodel: Submodel, aim: _Aim) -> None:
    """Transitions past a deadline may have rewards, which makes the question a fair one."""
    if submodel.earned is not None:
        return
    if aim.within is None or submodel.source.store().expanded.all():
        advice = "give reward=" if aim.average else _EITHER
        raise InputError(f"{advice}; no transition of this game has a reward")
    if aim.within:
        note(f"no transition before the deadline has a reward; did you mean to {_EITHER}?")
