"""A path formula, as an objective."""

from __future__ import annotations

from collections.abc import Callable

from flint import fmpq

from exactprob.algebra.rings import variable
from exactprob.errors import InputError
from exactprob.explore.prism.source import PrismSource
from exactprob.explore.source import Submodel
from exactprob.formats.prism import properties as paths
from exactprob.formats.prism.expressions import Expression
from exactprob.formats.prism.properties import Path
from exactprob.formulas import conditions
from exactprob.formulas.piecewise import Piecewise, may_hold
from exactprob.kernels.arrays import Flags
from exactprob.model.model import Model
from exactprob.solvers.objective import Direction, LongRunReward, Reachability, TotalReward
from exactprob.sparse.values import Amounts

# Where an operand holds, among the states of the model.
Truth = Callable[[Expression], Flags]
_UNIT = (">=", fmpq(0)), ("<=", fmpq(1))


def objective_of(
    submodel: Submodel, path: Path, truth: Truth, direction: Direction
) -> tuple[Model, Reachability | TotalReward | LongRunReward]:
    """And the model that it is about, in which play ends where rewards stop counting."""
    model = submodel.model
    match path:
        case paths.LongRun(holds):
            return model, LongRunReward(Amounts.one_where(truth(holds)))
        case paths.Until(meanwhile, goal, first, last):
            avoid = ~truth(meanwhile)
            return model, Reachability(truth(goal), avoid, first, last, direction=direction)
        case paths.Always(holds, first, last):
            broken = ~truth(holds)
            return model, Reachability(broken, None, first, last, None, direction, is_negated=True)
        case paths.Next(holds):
            return model, Reachability(truth(holds), None, 1, 1, direction=direction)
        case paths.RewardUntil(_, goal):
            model = model.ending(truth(goal))
    rewards = Amounts.one_where(~model.matrix.graph.is_empty)
    if path.rewards is not None:
        assert isinstance(submodel.source, PrismSource)
        rewards = submodel.source.rewards(paths.items_of(path), model)
    if isinstance(path, paths.RewardWithin):
        return model, TotalReward(rewards, Amounts.zero(model.size), path.steps, None, direction)
    if isinstance(path, paths.RewardAt):
        nothing, terminal = Amounts.zero(model.matrix.size), rewards.take(model.moves[:-1])
        return model, TotalReward(nothing, terminal, path.step, None, direction)
    if direction and _may_be_negative(rewards) and not model.topology.states.is_acyclic:
        raise InputError(
            "a reward may be negative, which an mdp with cycles allows only for C<=k and I=k"
        )
    return model, TotalReward(rewards, direction=direction, costly=True)


def depth_of(path: Path) -> int | None:
    """How many steps have to be explored."""
    if isinstance(path, (paths.Until, paths.Always)):
        return path.last
    if isinstance(path, paths.RewardWithin):
        return path.steps
    if isinstance(path, paths.RewardAt):
        return path.step + 1  # Only an expanded state has its reward.
    return 1 if isinstance(path, paths.Next) else None


def _may_be_negative(rewards: Amounts) -> bool:
    return any(
        _has_negative_value(x) if isinstance(x, Piecewise) else isinstance(x, fmpq) and x < 0
        for x in map(rewards.table.entry, rewards.used())
    )


def _has_negative_value(function: Piecewise) -> bool:
    """While the symbols lie from 0 to 1, which is where a best play is given."""
    symbols = list(map(variable, function.symbols))
    unit = [conditions.where(x, relation, end) for x in symbols for relation, end in _UNIT]
    finite = ((guard, x) for guard, x in function.cases if not isinstance(x, float))
    return any(may_hold(conditions.both(g, *unit, conditions.where(x, "<"))) for g, x in finite)
