"""The value of a property in the initial states, and of its parts wherever they are needed."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from typing import TypeAlias, cast

import numpy as np
from flint import fmpq

from exactprob.errors import InputError, note
from exactprob.explore.prism.source import Holds, PrismSource, initial_states
from exactprob.explore.source import Explorer, Submodel, Test
from exactprob.formats.prism import properties as paths
from exactprob.formats.prism.evaluating import Value, evaluate
from exactprob.formats.prism.expressions import Constant, Expression, Operation
from exactprob.formats.prism.operators import COMPARISONS
from exactprob.formats.prism.program import Program
from exactprob.formats.prism.properties import (
    BuiltInLabel,
    Filter,
    Path,
    Query,
    is_plain,
)
from exactprob.formulas.piecewise import Piecewise
from exactprob.kernels.arrays import Flags, Ints, counting, flagged, ints, where
from exactprob.model.model import Model
from exactprob.model.states import State
from exactprob.numbers.exact import from_flint
from exactprob.questions.formula import Formula
from exactprob.questions.pieces import as_strategy
from exactprob.questions.prism.objectives import Truth, depth_of, objective_of
from exactprob.questions.strategy import Strategy
from exactprob.questions.views import AnyAnswer, as_answer
from exactprob.solvers.modes import Exactly, Found, Mode, converted
from exactprob.solvers.objective import (
    Direction,
    LongRunReward,
    OptimalPolicy,
    Qualitative,
    Reachability,
    TotalReward,
)
from exactprob.solvers.solve import solve

# Some states of the whole model; or None for the initial ones, for which less may be explored.
Members: TypeAlias = Ints | None
Ordered: TypeAlias = Fraction | float


class Checker:
    """It keeps the `wanted` variables, and all if that is None."""

    def __init__(self, program: Program, wanted: frozenset[int] | None) -> None:
        self._program, self._starts = program, initial_states(program, wanted)
        self._explorer = Explorer(functools.partial(PrismSource, program, wanted))

    def answer(self, expression: Expression, mode: Mode) -> AnyAnswer:
        if expression.type == "bool":
            return bool(self._flags(expression, None).all())
        if len(self._starts) == 1 or isinstance(expression, Filter):
            return as_answer(self._values(expression, None, mode)[0])
        values = self._values(expression, None, Exactly())
        if not _are_equal(values):
            raise InputError(
                f"{expression.place}: the value differs between the initial states; "
                'choose one with filter(min, ..., "init") or filter(max, ..., "init")'
            )
        return as_answer(converted(values[0], mode))

    def strategy(self, query: Expression, mode: Mode) -> Strategy:
        if not self._program.has_choices:
            raise InputError("a dtmc has no choices, and so no policy")
        if not isinstance(query, Query) or query.bound is not None:
            raise InputError(
                f"{query.place}: a policy needs a query such as Pmax=? [ ... ] or Rmin=? [ ... ]"
            )
        direction, path = self._direction(query), query.path
        if isinstance(path, (paths.Always, paths.Next)) or (
            isinstance(path, paths.Until) and path.first
        ):
            raise InputError(
                f"{query.place}: no policy is given for G, X or a lower step bound; "
                "that of Pmax=? [ G a ] is that of Pmin=? [ F !a ]"
            )
        if len(self._starts) > 1:
            raise InputError("a policy is of one start, but the model has several initial states")
        # A policy may be asked about more rounds than the deadline has.
        submodel, truth = self._ground(path, None, None)
        model, objective = objective_of(submodel, path, truth, direction)
        assert not isinstance(objective, LongRunReward)

        def play(model: Model, aim: Reachability | TotalReward) -> Strategy:
            def restart(state: State, rounds_left: int) -> Strategy:
                start = ints([submodel.position(state) or 0])
                return play(model.starting_at(start), replace(aim, horizon=rounds_left))

            return as_strategy(submodel, solve(model, OptimalPolicy(aim), mode), restart, mode)

        return play(model, objective)

    @functools.cached_property
    def _whole(self) -> Submodel:
        return self._explorer.explore(self._starts, [], None)

    def _count(self, members: Members) -> int:
        return len(self._starts if members is None else members)

    def _at(self, members: Members, depth: int) -> Submodel:
        """With the members as its starts, and explored to this depth at least."""
        if members is None:
            return self._explorer.explore(self._starts, [], depth)
        return self._whole.starting_at(members)

    def _ground(self, path: Path, members: Members, depth: int | None) -> tuple[Submodel, Truth]:
        if members is None and all(map(is_plain, paths.operands_of(path))):
            submodel = self._explorer.explore(self._starts, _stops(path), depth)
            return submodel, functools.partial(_holds, submodel, submodel.model.origins)
        submodel = self._whole if members is None else self._whole.starting_at(members)
        return submodel, lambda operand: self._flags(operand, counting(submodel.model.size))

    def _flags(self, expression: Expression, members: Members) -> Flags:
        count = self._count(members)
        if not count:
            return flagged(0)
        if isinstance(expression, Query):
            return self._meets_bound(expression, members)
        if isinstance(expression, Filter):
            flags = self._flags(expression.asked, self._among(expression))
            return np.full(count, flags.all() if expression.operator == "forall" else flags.any())
        if isinstance(expression, BuiltInLabel):
            return self._labelled(expression, members)
        if paths.is_plain(expression):
            submodel = self._at(members, 0)
            return _holds(submodel, submodel.model.origins[submodel.model.initial], expression)
        assert isinstance(expression, Operation)
        if expression.operator == "!":
            return ~self._flags(expression.operands[0], members)
        if expression.operator in ("&", "|", "=>") and members is not None:
            return self._connected(expression, members)
        return np.array(self._evaluated(expression, members), np.bool_)

    def _labelled(self, label: BuiltInLabel, members: Members) -> Flags:
        if label.name == "deadlock":
            submodel = self._at(members, 1)
            return cast(PrismSource, submodel.source).deadlocks(
                submodel.model.origins[submodel.model.initial]
            )
        if members is None:
            return ~flagged(len(self._starts))
        return flagged(self._whole.model.size, self._whole.model.initial)[members]

    def _connected(self, operation: Operation, members: Ints) -> Flags:
        """An operand is asked only where the earlier ones leave the answer open."""
        deciding = operation.operator != "&"
        undecided = counting(len(members))
        for position, operand in enumerate(operation.operands):
            is_premise = operation.operator == "=>" and not position
            flags = self._flags(operand, members[undecided])
            undecided = undecided[flags if is_premise or not deciding else ~flags]
        remains = flagged(len(members), undecided)
        return ~remains if deciding else remains

    def _values(self, expression: Expression, members: Members, mode: Mode) -> Sequence[Found]:
        if isinstance(expression, Query):
            return solve(*self._objective(expression, members), mode)
        if isinstance(expression, Filter):
            return [self._extreme(expression, mode)] * self._count(members)
        exact = self._evaluated(expression, members)
        return [
            converted(x if isinstance(x, Piecewise) else from_flint(fmpq(x)), mode) for x in exact
        ]

    def _evaluated(self, expression: Expression, members: Members) -> list[Value]:
        """State by state, once the leaves are known."""
        columns = {leaf: self._column(leaf, members) for leaf in paths.leaves_of(expression)}
        states = self._starts if members is None else self._whole.states(members)
        names = {i: self._program.variables[i].name for i in expression.variables}
        variables = (
            {i: int(getattr(state, name)) for i, name in names.items()} for state in states
        )
        leaves = ({leaf: column[i] for leaf, column in columns.items()} for i in range(len(states)))
        return list(map(functools.partial(evaluate, expression), variables, leaves))

    def _column(self, leaf: Expression, members: Members) -> Sequence[Value]:
        if leaf.type == "bool":
            return [bool(flag) for flag in self._flags(leaf, members)]
        values = self._values(leaf, members, Exactly())
        if any(isinstance(value, float) for value in values):
            raise InputError(
                f"{leaf.place}: this reward is infinite, so it cannot be part of an expression; "
                "to compare it, write a bound such as R<=5 [ ... ]"
            )
        finite = cast(Sequence[Fraction | Piecewise], values)
        exact = [x if isinstance(x, Piecewise) else fmpq(*x.as_integer_ratio()) for x in finite]
        return [int(str(value)) for value in exact] if leaf.type == "int" else exact

    def _among(self, filter_: Filter) -> Members:
        if paths.is_init(filter_.among):
            return None
        members = where(self._flags(filter_.among, counting(self._whole.model.size)))
        if not len(members):
            raise InputError(f"{filter_.place}: no reachable state satisfies the filter")
        return members

    def _extreme(self, filter_: Filter, mode: Mode) -> Found:
        members = self._among(filter_)
        if self._count(members) == 1:
            return self._values(filter_.asked, members, mode)[0]
        values = self._values(filter_.asked, members, Exactly())
        if _are_equal(values):
            return converted(values[0], mode)
        choose = min if filter_.operator == "min" else max
        return converted(cast(Found, choose(_ordered(values, filter_))), mode)

    def _direction(self, query: Query) -> Direction:
        """A bound must hold for every policy."""
        if not self._program.has_choices:
            return None
        if isinstance(query.path, paths.LongRun):
            raise InputError(f"{query.place}: S is supported for a dtmc, but not for an mdp")
        if query.side is not None:
            return 1 if query.side == "max" else -1
        if query.bound is not None:
            return 1 if query.bound[0] in ("<", "<=") else -1
        raise InputError(
            f"{query.place}: in an mdp the value depends on the choices; "
            "ask for min or max, as in Pmax=? or Rmin=?"
        )

    def _objective(
        self, query: Query, members: Members
    ) -> tuple[Model, Reachability | TotalReward | LongRunReward]:
        direction = self._direction(query)
        submodel, truth = self._ground(query.path, members, depth_of(query.path))
        return objective_of(submodel, query.path, truth, direction)

    def _meets_bound(self, query: Query, members: Members) -> Flags:
        assert query.bound is not None
        holds, bound = COMPARISONS[query.bound[0]], from_flint(query.bound[1])
        model, objective = self._objective(query, members)
        if not isinstance(objective, Reachability) or bound not in (0, 1):
            values = _ordered(solve(model, objective, Exactly()), query)
            return np.array([holds(value, bound) for value in values], np.bool_)
        if symbols := ", ".join(model.symbols):
            note(f"a bound of 0 or 1 is decided for values of {symbols} that make no chance 0")
        is_equal = solve(model, Qualitative(objective, int(bound)), Exactly())
        return np.where(is_equal, holds(bound, bound), holds(Fraction(1, 2), bound))


def _stops(path: Path) -> list[Test]:
    """The tests that settle a path, so that nothing beyond them has to be explored."""
    ends: list[Expression] = []
    if isinstance(path, paths.Until) and not path.first:
        is_eventually = isinstance(path.meanwhile, Constant) and path.meanwhile.value
        ends = [path.goal] if is_eventually else [_negated(path.meanwhile), path.goal]
    elif isinstance(path, paths.Always) and not path.first:
        ends = [_negated(path.holds)]
    elif isinstance(path, paths.RewardUntil):
        ends = [path.goal]
    return [Test("goal", Holds(end)) for end in ends]


def _negated(expression: Expression) -> Expression:
    return Operation("bool", expression.place, "!", (expression,))


def _holds(submodel: Submodel, numbers: Ints, expression: Expression) -> Flags:
    if isinstance(expression, Constant):
        return np.full(len(numbers), bool(expression.value))
    return submodel.source.test(Test("property", Holds(expression)), numbers)


def _are_equal(values: Sequence[Found]) -> bool:
    first = as_answer(values[0])
    return all(as_answer(other) == first for other in values[1:])


def _ordered(values: Sequence[Found], asker: Expression) -> Sequence[Ordered]:
    for value in map(as_answer, values):
        if isinstance(value, Formula):
            raise InputError(
                f"{asker.place}: the value is a formula, so it cannot be compared; "
                f"give {', '.join(value.symbols)} a value, or ask with =? in one state"
            )
    return cast(Sequence[Ordered], values)
