"""Pictures of a chain: its graph, and how soon it ends."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import cast

from exactprob.builders.laws import describe_quantity, total_of
from exactprob.files import escaping
from exactprob.formulas.reading import Quantity
from exactprob.kernels.arrays import Flags
from exactprob.model.model import Model
from exactprob.output.charts import Chart, Series
from exactprob.solvers.chains import horizons, totals
from exactprob.solvers.chains.walk import Walk

_SHORTEST_CHART, _LONGEST_CHART = 10, 2_000


def dot(model: Model, starts: Sequence[int]) -> str:
    matrix, lines = model.matrix, ["digraph chain {", "  rankdir=LR;"]
    for start in starts:
        lines += ["  start [shape=point];", f"  start -> {start};"]
    for i in range(model.size):
        border = ", peripheries=2" if model.is_final[i] else ""
        lines.append(f"  {i} [label={escaping.dot(escaping.label(model.state(i)))}{border}];")
    for i in range(model.size):
        chances = defaultdict(list)
        for edge in range(*matrix.graph.first[i : i + 2]):
            chance = cast(Quantity, matrix.table.entry(matrix.chances[edge]))
            chances[matrix.graph.targets[edge]].append(chance)
        for j, parts in chances.items():
            lines.append(
                f"  {i} -> {j} [label={escaping.dot(describe_quantity(total_of(parts)))}];"
            )
    return "\n".join([*lines, "}", ""])


def finishing_chart(curves: Mapping[str, tuple[Walk, Flags]], steps: int | None) -> Chart:
    """Without a number of steps, the chart runs until 99% of the games that end have ended."""
    series = []
    for name, (walk, ends) in curves.items():
        chances = _until_most(walk, ends) if steps is None else _arrived(walk, ends, steps)
        steps = len(chances) - 1
        series.append(Series(name, list(enumerate(chances)), "steps"))
    label = "chance" if len(series) > 1 else "chance of having finished"
    return Chart("How soon the game ends", "steps", label, series, whole_x=True)


def _arrived(walk: Walk, ends: Flags, steps: int) -> list[Fraction]:
    return cast(list[Fraction], horizons.arrived_by_step(walk, ends, steps))


def _until_most(walk: Walk, ends: Flags) -> list[Fraction]:
    enough = cast(Fraction, totals.chance(walk, ends)[0]) * Fraction(99, 100)
    chances = _arrived(walk, ends, _SHORTEST_CHART)
    while chances[-1] < enough and len(chances) <= _LONGEST_CHART:
        chances = _arrived(walk, ends, min(2 * len(chances), _LONGEST_CHART))
    needed = sum(chance < enough for chance in chances)
    return chances[: max(needed, _SHORTEST_CHART) + 1]
