"""Name the variables that make a simulation's states many."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Sequence

from exactprob.explore.simulation.freezing import Freezer
from exactprob.explore.simulation.program.steps import Value
from exactprob.explore.simulation.thawing import Frozen, Thawer, Token
from exactprob.explore.simulation.values.places import WHOLE, Place
from exactprob.explore.simulation.world import World

_SAMPLED, _NAMED = 200, 3


class _Recorder(Freezer):
    def __init__(self, world: World, root: Place, seen: dict[str, set[Hashable]]) -> None:
        super().__init__(world, root)
        self._seen = seen

    def token(self, value: Value, place: Place) -> Token:
        token = super().token(value, place)
        self._seen[place.name].add(value if type(value) in (int, float) else token)
        return token


def growing_variables(states: Sequence[Frozen], world: World, root: Place) -> str:
    seen: dict[str, set[Hashable]] = defaultdict(set)
    sample = states[:: len(states) // _SAMPLED + 1]
    places = [root.child(i) for i in world.named]
    for state in sample:
        values = Thawer(world.constants).thaw(state)
        _Recorder(world, root, seen).freeze(
            zip(values, places + [WHOLE] * len(values), strict=False)
        )
    if sample and len(sample[-1].tokens) > len(sample[0].tokens) + 10:
        return "the recursion gets ever deeper"
    seen.pop("", None)
    most = max(map(len, seen.values()), default=0)
    names = sorted(
        (x for x in seen if len(seen[x]) > max(most // 4, 2)), key=lambda x: -len(seen[x])
    )
    if not names:
        return "one step has too many outcomes"
    return f"the game has too many states, and what grows is {', '.join(names[:_NAMED])}"
