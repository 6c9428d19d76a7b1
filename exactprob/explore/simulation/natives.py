"""Call a function that is not read step by step: model it, skip it, refuse it, or run it."""

from __future__ import annotations

import random
from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from exactprob.errors import InputError
from exactprob.explore.simulation import draws, numpy_draws
from exactprob.explore.simulation.libraries import (
    Disguise,
    Effect,
    effect_of,
    module_of,
    name_of,
)
from exactprob.explore.simulation.program.steps import Value
from exactprob.explore.simulation.pure_calls import call_pure, is_surely_pure
from exactprob.explore.simulation.values.cards import revealed
from exactprob.explore.simulation.values.paths import refusal, refuse
from exactprob.explore.simulation.values.standins import Ignored, Unknown

_Arguments: TypeAlias = tuple[Value, ...]
_Named: TypeAlias = dict[str, Value]
_PYTHONS, _NUMPYS = Disguise(random.Random()), Disguise(np.random.default_rng())
_LEGACY = Disguise(np.random.RandomState())


def call_library(function: Value, arguments: _Arguments, named: _Named) -> Value:
    """The result, or another call that is to be made `Instead`."""
    effect = Effect.PURE if is_surely_pure(function) else effect_of(function)
    if effect is Effect.PURE:
        return call_pure(function, arguments, named)
    name = name_of(function)
    if effect is Effect.DRAWS:
        return _draw(function, name, tuple(map(revealed, arguments)), named)
    if effect is Effect.SHOWS:
        return _show(function, name, arguments)
    if effect is Effect.CLOCK:
        return Ignored(refusal(f"{name}() {effect.value}, and that matters; count steps instead"))
    if effect is Effect.INPUT:
        refuse(f"{name}() {effect.value}; pass the answer as an argument, or draw it")
    return refuse(
        f"{module_of(function)}.{name}() {effect.value}; draw with random or numpy.random, and "
        "work out anything else before the call"
    )


def model_of(function: Disguise) -> Callable[..., Value] | None:
    """Of a draw that is read. It is kept with the disguise, as draws are called all the time."""
    known = vars(function)
    if "<model>" not in known:
        real = function.__wrapped__
        known["<model>"] = _model(real) if effect_of(real) is Effect.DRAWS else None
    model: Callable[..., Value] | None = known["<model>"]
    return model


def _model(function: Value) -> Callable[..., Value] | None:
    owner = getattr(function, "__self__", None)
    package = module_of(function if owner is None else type(owner)).partition(".")[0]
    models = {"numpy": numpy_draws.MODELS, "random": draws.MODELS, "secrets": draws.MODELS}
    return models.get(package, {}).get(name_of(function))


def _draw(function: Value, name: str, arguments: _Arguments, named: _Named) -> Value:
    owner = getattr(function, "__self__", None)
    is_numpy = module_of(type(owner) if owner else function).startswith("numpy")
    if name == "seed":
        return None
    if isinstance(function, type) or name == "default_rng":
        return _LEGACY if name == "RandomState" else _NUMPYS if is_numpy else _PYTHONS
    if owner is not None and module_of(type(owner)).partition(".")[0] not in ("random", "numpy"):
        refuse("a generator of your own class may draw in any way; use random.Random")
    if model := _model(function):
        return model(*arguments, **named)
    if "state" in name or name in ("spawn", "permuted", "bytes", "randbytes"):
        refuse(f"{name}() is not read; draw with randint, choice, shuffle or sample")
    return Unknown(
        refusal(
            f"the value of {name}() matters here, and it has no finite set of outcomes with "
            "rational chances; draw whole numbers instead, as with randint or choices"
        )
    )


def _show(function: Value, name: str, arguments: _Arguments) -> Value:
    if module_of(function).startswith("tqdm") and arguments:
        return range(*arguments) if "range" in name else arguments[0]
    if name == "subplots":
        return (Ignored(_refuse_the_unshown),) * 2
    return None if name in ("print", "sleep") else Ignored(_refuse_the_unshown)


def _refuse_the_unshown() -> None:
    raise InputError("the game depends on a plot, a log or a progress bar, which are not run")
