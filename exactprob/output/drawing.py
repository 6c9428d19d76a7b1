"""A chain's graph, as Graphviz source."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from typing import cast

from exactprob.files import escaping
from exactprob.formulas.chances import describe_quantity, total_of
from exactprob.formulas.reading import Quantity
from exactprob.model.model import Model
from exactprob.output.graphviz import Dot


def dot(model: Model, starts: Sequence[int]) -> str:
    matrix, lines = model.matrix, ["digraph chain {", "  rankdir=LR;"]
    for start in starts:
        lines += ["  start [shape=point];", f"  start -> {start};"]
    for i in range(model.size):
        border = ", peripheries=2" if model.is_final[i] else ""
        lines.append(f"  {i} [label={escaping.dot(escaping.label(model.state(i)))}{border}];")
    for i in range(model.size):
        chances = defaultdict(list)
        for edge in range(*matrix.graph.indptr[i : i + 2]):
            chance = cast(Quantity, matrix.table.entry(matrix.chances[edge]))
            chances[matrix.graph.indices[edge]].append(chance)
        for j, parts in chances.items():
            lines.append(
                f"  {i} -> {j} [label={escaping.dot(describe_quantity(total_of(parts)))}];"
            )
    return Dot("\n".join([*lines, "}", ""]))
