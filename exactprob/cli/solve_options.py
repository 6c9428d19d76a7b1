"""The options of `solve`, which its PRISM half and its table half both read."""

from __future__ import annotations

from exactprob.cli.options import OutputOptions


class SolveOptions(OutputOptions):
    start: str | None
    goals: tuple[str, ...]
    within: str | None
    discount: str | None
    distribution: bool
    quantiles: tuple[str, ...]
    each: bool
    minimize: bool
    duration: bool
    normalise: bool
    transpose: bool
    sheet: str | None
    digits: int | None
    no_exact: bool
    constants: tuple[str, ...]
    query: str | None
    properties: str | None
    policy: bool
