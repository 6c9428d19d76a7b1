"""Pictures of a chain: its graph, and how soon it ends."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping

from flint import fmpq

from exactprob.builders.exploring import Graph
from exactprob.builders.laws import describe_quantity, total_of
from exactprob.files import escaping
from exactprob.numbers.exact import Exact, from_flint
from exactprob.output.charts import Chart, Series
from exactprob.solvers.chains.walk import Walk

_LONGEST_CHART = 2_000


def dot(graph: Graph) -> str:
    lines = ["digraph chain {", "  rankdir=LR;", "  start [shape=point];", "  start -> 0;"]
    for i, state in enumerate(graph.states):
        border = "" if graph.targets[i] else ", peripheries=2"
        lines.append(f"  {i} [label={escaping.dot(escaping.label(state))}{border}];")
    for i in range(len(graph.states)):
        chances = defaultdict(list)
        for number, j in graph.pairs(i):
            chances[j].append(graph.laws.chances.values[number])
        for j, parts in chances.items():
            lines.append(
                f"  {i} -> {j} [label={escaping.dot(describe_quantity(total_of(parts)))}];"
            )
    return "\n".join([*lines, "}", ""])


def finishing_chart(walks: Mapping[str, tuple[Walk, set[int]]], steps: int | None) -> Chart:
    """Without a number of steps, the chart runs until 99% of the games that end have ended."""
    series = []
    for name, (walk, ends) in walks.items():
        enough = None if steps is not None else walk.collected(walk.indicator(ends)) * fmpq(99, 100)
        chances = list(_arrived(walk, ends, _LONGEST_CHART if steps is None else steps, enough))
        steps = len(chances) - 1 if steps is None else steps
        points = [*enumerate(chances), (steps, chances[-1])]
        series.append(Series(name, points, "steps"))
    label = "chance" if len(series) > 1 else "chance of having finished"
    return Chart("How soon the game ends", "steps", label, series, whole_x=True)


def _arrived(walk: Walk, ends: set[int], steps: int, enough: object) -> Iterator[Exact]:
    for step, (mass, bottom) in enumerate(walk.distributions(steps, estimate=enough is None)):
        chance = fmpq(sum(top for i, top in mass.items() if i in ends), bottom)
        yield from_flint(chance)
        if isinstance(enough, fmpq) and chance >= enough and step >= 10:
            return
