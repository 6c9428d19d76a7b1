"""The options of `solve`, which its parts for tables, PRISM and simulations read."""

from __future__ import annotations

from typing import TYPE_CHECKING, TypeVar

from exactprob.cli.options import OutputOptions

if TYPE_CHECKING:
    from exactprob.questions.chain import Chain
    from exactprob.questions.decision import Decision
    from exactprob.questions.prism.model import PrismModel

G = TypeVar("G", "Chain", "Decision", "PrismModel")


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
    long_run: bool
    classes: bool
    visits: bool
    return_time: bool
    average: bool
    rates: bool
    columns: tuple[str, ...]
    normalise: bool
    transpose: bool
    sheet: str | None
    digits: int | None
    no_exact: bool
    constants: tuple[str, ...]
    query: str | None
    properties: str | None
    policy: bool
    call: str | None


def in_mode(game: G, given: SolveOptions) -> G:
    if given["no_exact"]:
        return game.modulo(given["mod"])
    return game if given["digits"] is None else game.enclosed(given["digits"])
