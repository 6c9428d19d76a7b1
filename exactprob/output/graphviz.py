"""Graphviz source, which a notebook shows as a picture."""

from __future__ import annotations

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
