"""A game with choices."""

from __future__ import annotations

from dataclasses import replace
from typing import Literal, NamedTuple

from exactprob.errors import InputError, brief, note
from exactprob.explore.available import available
from exactprob.explore.rewards import on_transitions
from exactprob.explore.source import Function, Submodel, Test
from exactprob.files import decoding
from exactprob.formats import tables
from exactprob.formulas.reading import Quantity
from exactprob.kernels.arrays import Flags, flagged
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

_EITHER = "give either goal=, or one or both of payoff= and reward="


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
    A third item in a pair is the reward of that transition.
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

        The total is payoff(last state) plus reward(state, move) for each move, plus the rewards
        of the transitions. A move whose reward is -inf is not available. A deadline `within`
        ends the game wherever it is. Endless play gets its rewards, and no payoff.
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
        """As `maximize`, but rewards are costs: play that may never end counts as infinite.

        A move whose reward is inf is not available.
        """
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
        if goal is not None and (payoff is not None or reward is not None):
            raise InputError(_EITHER)
        test = None if goal is None else self._test(goal, "goal")
        steps = None if within is None else read_whole(within, "within")
        aim = _Aim(direction, test, payoff, reward, steps, read_discount(discount))
        method = "maximize" if direction > 0 else "minimize"
        given = {"payoff": payoff, "reward": reward, "within": within, "discount": discount}
        return given_by(self._play(self._start, aim, ()), self, method, goal, **given)

    @within_memory()
    def _play(self, start: State, aim: _Aim, symbols: tuple[str, ...]) -> Strategy:
        submodel = self._submodel([start], [] if aim.goal is None else [aim.goal], aim.within)
        objective: Reachability | TotalReward = Reachability(submodel.goals, horizon=aim.within)
        opposed = self._opposed(submodel)
        if aim.goal is None:
            has_rewards = aim.reward is not None or _earns(submodel)
            if not has_rewards and aim.payoff is None:
                _refuse_nothing_to_gain(submodel, aim.within)
            maximizes = opposed != (aim.direction > 0)
            part, rewards = available(submodel, aim.reward, maximizes, aim.within)
            submodel, opposed = part, opposed if part is submodel else self._opposed(part)
            objective = total_reward(submodel, aim.payoff, rewards, aim.within)
            objective = replace(objective, costly=aim.direction < 0 and has_rewards)
        objective = replace(
            objective, discount=aim.discount, direction=aim.direction, opponent=opposed
        )
        model = submodel.model.starting_at(submodel.model.initial, symbols)
        policy = self._solve(model, OptimalPolicy(objective))

        def restart(state: State, rounds_left: int) -> Strategy:
            """It keeps the game's symbols, so that it answers with formulas too."""
            return self._play(state, aim._replace(within=rounds_left), policy.model.symbols)

        return defined(as_strategy(submodel, policy, restart, self._mode))

    def _opposed(self, submodel: Submodel) -> Flags:
        if self._opponent is None:
            return flagged(submodel.model.size)
        return submodel.test(self._opponent, ~submodel.model.is_final)


def _earns(submodel: Submodel) -> bool:
    return on_transitions(submodel.earned, submodel.model) is not None


def _refuse_nothing_to_gain(submodel: Submodel, within: int | None) -> None:
    """Transitions past a deadline may have rewards, which makes the question a fair one."""
    if submodel.earned is not None:
        return
    if within is None or submodel.source.store().expanded.all():
        raise InputError(f"{_EITHER}; no transition of this game has a reward")
    if within:
        note(f"no transition before the deadline has a reward; did you mean to {_EITHER}?")
