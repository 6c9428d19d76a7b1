"""A path formula, laid out as a total to collect in a model."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from exactprob.explore.prism.source import PrismSource
from exactprob.explore.source import Submodel
from exactprob.formats.prism.expressions import Expression
from exactprob.formats.prism.properties import (
    Always,
    LongRun,
    Next,
    Path,
    RewardAt,
    RewardUntil,
    RewardWithin,
    Until,
)
from exactprob.kernels.arrays import Flags, counting, flagged, ints, joined, where
from exactprob.model.model import Model
from exactprob.model.unrolling import unroll
from exactprob.questions.prism.parts import items_of
from exactprob.sparse.values import Amounts

# Where an operand holds, among the states of the model.
Truth = Callable[[Expression], Flags]


class Task(NamedTuple):
    """Each choice has a reward, and a final state's is its payoff.

    After `steps`, if there is such a deadline, a state pays its amount of `last`. For a chance,
    the states that pay 1 are the reach's goals. If the task is `costly`, endless play is infinite.
    """

    submodel: Submodel
    rewards: Amounts
    last: Amounts
    steps: int | None
    costly: bool = False


def lay_out(submodel: Submodel, path: Path, truth: Truth) -> Task:
    """For `G` it is the task of breaking the condition."""
    assert not isinstance(path, LongRun)
    everywhere = ~flagged(submodel.model.size)
    if isinstance(path, Until):
        return _until(submodel, truth(path.meanwhile), truth(path.goal), path.first, path.last)
    if isinstance(path, Always):
        return _until(submodel, everywhere, ~truth(path.holds), path.first, path.last)
    if isinstance(path, Next):
        return _until(submodel, everywhere, truth(path.holds), 1, 1)
    nothing = Amounts.zero(submodel.model.size)
    if isinstance(path, RewardUntil):
        submodel = submodel._replace(model=_ending(submodel.model, truth(path.goal)))
        return Task(submodel, _rewards(submodel, path), nothing, None, costly=True)
    if isinstance(path, RewardWithin):
        return Task(submodel, _rewards(submodel, path), nothing, path.steps)
    last = _rewards(submodel, path).take(submodel.model.moves[:-1])
    return Task(submodel, Amounts.zero(submodel.model.matrix.size), last, path.step)


def depth_of(path: Path) -> int | None:
    """How many steps have to be explored."""
    if isinstance(path, (Until, Always)):
        return path.last
    if isinstance(path, RewardWithin):
        return path.steps
    if isinstance(path, RewardAt):
        return path.step + 1  # Only an expanded state has its reward.
    return 1 if isinstance(path, Next) else None


def _rewards(submodel: Submodel, path: RewardUntil | RewardWithin | RewardAt) -> Amounts:
    if path.rewards is None:
        return Amounts.one_where(~submodel.model.matrix.graph.is_empty)
    assert isinstance(submodel.source, PrismSource)
    return submodel.source.rewards(items_of(path), submodel.model)


def _ending(model: Model, ended: Flags) -> Model:
    return model.among(counting(model.size), ended) if (ended & ~model.is_final).any() else model


def _until(
    submodel: Submodel, meanwhile: Flags, goals: Flags, first: int, last: int | None
) -> Task:
    if first and first == last and meanwhile.all():
        return _chance(submodel._replace(goals=goals), last)
    ended = submodel._replace(model=_ending(submodel.model, goals | ~meanwhile), goals=goals)
    return _chance(
        _after(_ending(submodel.model, ~meanwhile), first, ended) if first else ended, last
    )


def _chance(submodel: Submodel, steps: int | None) -> Task:
    model = submodel.model
    paid = flagged(model.matrix.size, model.moves[where(submodel.goals & model.is_final)])
    return Task(submodel, Amounts.one_where(paid), Amounts.one_where(submodel.goals), steps)


def _after(waiting: Model, steps: int, then: Submodel) -> Submodel:
    """So many steps in one model, with no goal, and then on in another with the same states."""
    timed, model = unroll(waiting, then.starts, steps), then.model
    count = int(timed.layers[min(steps, len(timed.layers) - 1)])
    numbers = joined(counting(count) + model.size, timed.states[count:])
    choices = counting(int(timed.model.moves[count]))
    early = timed.model.matrix.take(choices).renumbered(numbers, model.size + count)
    whole = Model(
        joined(model.moves, timed.model.moves[1 : count + 1] + model.matrix.size),
        model.matrix.above(early),
        joined(model.origins, timed.model.origins[:count]),
        joined(model.labels, timed.model.labels[choices]),
        model.names,
    )
    starts = ints(numbers[timed.nodes_at_first(then.starts)])
    return then._replace(model=whole, starts=starts, goals=np.append(then.goals, flagged(count)))
