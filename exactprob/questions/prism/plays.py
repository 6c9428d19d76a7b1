"""The least and the greatest values of an mdp."""

from __future__ import annotations

from collections.abc import Sequence

from flint import fmpq

from exactprob.algebra.rings import variable
from exactprob.errors import InputError
from exactprob.formulas import conditions
from exactprob.formulas.piecewise import Case, Piecewise
from exactprob.kernels.arrays import flagged, ints, where
from exactprob.model.states import State
from exactprob.model.unrolling import unroll
from exactprob.questions.board import Board
from exactprob.questions.game import AnyAnswer, require_numbers
from exactprob.questions.pieces import PiecewiseStrategy
from exactprob.questions.prism.tasks import Task
from exactprob.questions.strategy import Strategy, values_at
from exactprob.solvers.mdp import optimal
from exactprob.solvers.mdp.problem import TotalRewardProblem
from exactprob.solvers.modes import Mode
from exactprob.sparse.values import Amounts

_UNIT = (">=", fmpq(0)), ("<=", fmpq(1))


def values(task: Task, side: int, mode: Mode) -> Sequence[AnyAnswer]:
    board, starts = _board(task, side), task.submodel.starts
    nodes = starts if board.timed is None else board.timed.nodes_at_first(starts)
    return values_at(_solved(board, task, mode), nodes)


def strategy(task: Task, side: int, mode: Mode) -> Strategy:
    return _solved(_board(task, side), task, mode)


def _solved(board: Board, task: Task, mode: Mode) -> Strategy:
    require_numbers(mode, board.symbols)

    def restart(state: State, rounds_left: int) -> Strategy:
        submodel = task.submodel._replace(starts=ints([board.position(state) or 0]))
        return strategy(
            task._replace(submodel=submodel, steps=rounds_left), board.problem.side, mode
        )

    if board.symbols:
        return PiecewiseStrategy(board, restart)
    return Strategy(
        board, optimal.solve(board.problem, mode, board.problem.sample()), restart, mode
    )


def _board(task: Task, side: int) -> Board:
    submodel, rewards, timed = task.submodel, task.rewards, None
    model, start = submodel.model, int(submodel.starts[0])
    if task.costly and _may_be_negative(rewards) and not model.topology.states.is_acyclic:
        raise InputError(
            "a reward may be negative, which an mdp with cycles allows only for C<=k and I=k"
        )
    if task.steps is not None:
        timed = unroll(model, submodel.starts, task.steps)
        model, start, finals = timed.model, 0, where(timed.model.is_final)
        last = task.last.take(timed.states[finals])
        rewards = rewards.take(timed.choices).replaced(model.moves[finals], last)
    opposed = flagged(model.size)
    return Board(
        submodel,
        timed,
        TotalRewardProblem(model, rewards, opposed, side, task.costly, start, timed is not None),
    )


def _may_be_negative(rewards: Amounts) -> bool:
    table = rewards.table
    used = flagged(len(table), rewards.numbers)
    if (table.nums[used[: len(table.nums)]] < 0).any():
        return True
    listed = (table.listed[i] for i in where(used[len(table.nums) :]).tolist())
    return any(
        _has_negative_value(x) if isinstance(x, Piecewise) else isinstance(x, fmpq) and x < 0
        for x in listed
    )


def _has_negative_value(function: Piecewise) -> bool:
    """While the symbols lie from 0 to 1, which is where a best play is given."""
    symbols = list(map(variable, function.symbols))
    unit = [conditions.where(x, relation, end) for x in symbols for relation, end in _UNIT]
    guards = (
        conditions.both(guard, *unit, conditions.where(value, "<"))
        for guard, value in function.cases
        if not isinstance(value, float)
    )
    cases = tuple(Case(guard, fmpq(0)) for guard in guards if guard is not None)
    return bool(cases) and Piecewise(function.symbols, cases).may_have_value()
