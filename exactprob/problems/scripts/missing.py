"""What takes the place of a module that a script imports, and that is not installed."""

from __future__ import annotations

import ast

import numpy as np

from exactprob.errors import InputError
from exactprob.explore.simulation.values.standins import Ignored, Unknown
from exactprob.formats.scripts import names

_PLOTTING = ("matplotlib", "pylab", "seaborn", "plotly")
_PLOTS = ("plot", "hist", "bar", "figure", "title", "xlabel", "ylabel", "legend", "show", "savefig")
# They are compiled here, so that they count as the script's own code.
_PROGRESS_BARS = {
    "tqdm": "lambda items, *_, **__: items",
    "trange": "lambda *ends, **_: range(*ends)",
}


def stand_ins(
    node: ast.Import | ast.ImportFrom, script: ast.Module, reason: str
) -> dict[str, object]:
    """A plot is passed over, and so is a progress bar. Any other use is refused for the reason."""

    def refuse() -> None:
        raise InputError(reason)

    found: dict[str, object] = {}
    for alias in node.names:
        package = (getattr(node, "module", None) or alias.name).partition(".")[0]
        (name,) = names.bound(alias)
        if package in _PLOTTING and name == "*":
            found |= dict.fromkeys(_PLOTS, Ignored(refuse))
        elif (
            package == "tqdm" and isinstance(node, ast.ImportFrom) and alias.name in _PROGRESS_BARS
        ):
            found[name] = eval(_PROGRESS_BARS[alias.name], {"__name__": "__progress__"})
        elif package in _PLOTTING and not (package == "pylab" and _uses_numpy(script, alias)):
            found[name] = Ignored(refuse)
        else:
            found[name] = Unknown(refuse)
    return found


def is_refused(value: object) -> bool:
    return type(value) is Unknown


def _uses_numpy(script: ast.Module, alias: ast.alias) -> bool:
    """pylab has NumPy's functions as well, and those do more than plot."""
    used = {
        x.attr
        for x in ast.walk(script)
        if isinstance(x, ast.Attribute) and names.held(x.value) & names.bound(alias)
    }
    return any(hasattr(np, x) or hasattr(np.random, x) for x in (*used, alias.name))
