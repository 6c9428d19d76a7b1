"""Choose the cases to put to a candidate."""

from __future__ import annotations

import itertools
import math
import random
from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

from exactprob import limits
from exactprob.problems.cases import Arguments, in_turn

DEFAULT_CASES = 300
GIVEN, SAMPLE, RANDOM = "given", "sample", "random"


class Trial(NamedTuple):
    """One case to put to a candidate."""

    family: str
    arguments: Arguments


def choose(
    aimed: Mapping[str, Iterable[Arguments]],
    draw: Callable[[random.Random], Arguments | None],
    size: Callable[[Arguments], tuple[int, ...]],
    count: int | None,
    seed: int,
    aimed_share: float = 0.9,
) -> list[Trial]:
    """Aimed cases, small ones first, then random ones; with no count, the aimed ones alone.

    The aimed cases do not depend on the seed. If there is no room for all, each family gets its
    share, from its start.
    """
    families: dict[Arguments, str] = {}
    for family, arguments in in_turn([(f, x) for x in group] for f, group in aimed.items()):
        families.setdefault(arguments, family)
    limits.require("memory", limits.size(count or 0) * 1e-3, "this many cases")
    room = None if count is None else math.ceil(count * aimed_share)
    chosen = {x: families[x] for x in sorted(itertools.islice(families, room), key=size)}
    rng = random.Random(seed)
    for _ in range(20 * (count or 0)):
        if len(chosen) == count:
            break
        if (drawn := draw(rng)) is not None:
            chosen.setdefault(drawn, RANDOM)
    return [Trial(family, arguments) for arguments, family in chosen.items()]
