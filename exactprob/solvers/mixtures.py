"""A start that is drawn is one more state, and one more step, before the game."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import cast

import numpy as np
from flint import fmpq

from exactprob.algebra.rings import Scalar, variable
from exactprob.formulas.piecewise import Piecewise
from exactprob.kernels.arrays import Floats, joined
from exactprob.model.model import Model
from exactprob.solvers import objective as goals
from exactprob.solvers.modes import Found, Mode, mixed
from exactprob.solvers.objective import Chances, Objective, R, Values
from exactprob.sparse.values import Amounts


def from_mixture(
    model: Model, objective: Objective[R], solve: Callable[[Model, Objective[R]], object]
) -> object:
    """The step that draws the start earns nothing and takes no time, so its trace is removed."""
    horizon = getattr(objective, "horizon", None)
    found = solve(model.from_one_start(), _one_step_later(objective, model.size))
    if isinstance(objective, goals.Sketch):
        return (at[:-1] for at in itertools.islice(cast(Iterator[Floats], found), 1, None))
    if isinstance(objective, goals.Termination) and objective.kind == "table":
        return [x for i, x in enumerate(cast(Values, found)) if i % (objective.horizon + 2)]
    if isinstance(found, dict):
        chances = {key: x for key, x in cast(Chances, found).items() if key[1] < model.size}
        return {key: _earlier(x, horizon) for key, x in chances.items()}
    return (
        [_earlier(x, horizon) for x in cast(Values, found)] if isinstance(horizon, str) else found
    )


def mixed_results(mode: Mode, weights: Amounts, found: Values | Chances) -> Values | Chances:
    """For results that are linear in the start, where no step can be added."""
    if not isinstance(found, dict):
        return [mixed(mode, weights, found)]
    positions = range(len(weights.numbers))
    return {
        (0, state): mixed(mode, weights, [found.get((i, state), fmpq(0)) for i in positions])
        for state in {state for _, state in found}
    }


def _one_step_later(objective: Objective[R], size: int) -> Objective[R]:
    changed: dict[str, object] = {}
    for name, value in vars(objective).items():
        if isinstance(value, Amounts):
            changed[name] = value.followed_by(Amounts.zero(1))
        elif isinstance(value, np.ndarray):
            changed[name] = joined(value, [size]) if name == "aliases" else np.append(value, False)
        elif name == "horizon" and isinstance(value, int):
            changed[name] = value + 1
    return replace(objective, **changed)


def _earlier(result: Found, horizon: object) -> Found:
    """A generating function of the horizons has the variable once too often."""
    if not isinstance(horizon, str):
        return result
    if isinstance(result, Piecewise):
        return result._replace(
            cases=tuple(
                x._replace(value=cast(Scalar, x.value) / variable(horizon)) for x in result.cases
            )
        )
    return cast(Scalar, result) / variable(horizon)
