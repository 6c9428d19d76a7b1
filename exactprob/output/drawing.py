"""A chain's graph, as Graphviz source, which a notebook shows as a picture."""

from __future__ import annotations

from collections.abc import Sequence

from exactprob.files import escaping
from exactprob.formulas.chances import describe_quantity
from exactprob.model.model import Model

_MOST_LINES, _SECONDS = 1_000, 10


class Dot(str):
    __slots__ = ()

    def __reduce__(self) -> tuple[object, ...]:
        return str, (str(self),)

    def _repr_mimebundle_(self, **_: object) -> dict[str, str]:
        import shutil
        import subprocess

        program = shutil.which("dot")
        if program is None:
            return self._as_source("Install Graphviz to see this as a picture.")
        if self.count("\n") > _MOST_LINES:
            return self._as_source("This graph is too large to draw here.")
        try:
            done = subprocess.run(
                [program, "-Tsvg"],
                input=self.encode(),
                capture_output=True,
                timeout=_SECONDS,
                check=True,
            )
        except (OSError, subprocess.SubprocessError):
            return self._as_source("Graphviz could not draw this graph here.")
        return {"image/svg+xml": done.stdout.decode(), "text/plain": str(self)}

    def _as_source(self, reason: str) -> dict[str, str]:
        return {"text/plain": f"// {reason}\n{self}"}


def dot(model: Model, starts: Sequence[int]) -> str:
    lines = ["digraph chain {", "  rankdir=LR;"]
    for start in starts:
        lines += ["  start [shape=point];", f"  start -> {start};"]
    for i in range(model.size):
        border = ", peripheries=2" if model.is_final[i] else ""
        lines.append(f"  {i} [label={escaping.dot(escaping.label(model.state(i)))}{border}];")
    for i in range(model.size):
        for j, chance in model.successors(i).items():
            label = escaping.dot(describe_quantity(chance))
            lines.append(f"  {i} -> {j} [label={label}];")
    return Dot("\n".join([*lines, "}", ""]))
