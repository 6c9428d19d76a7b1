"""The command for a game in a file."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import click

from exactprob.cli import options
from exactprob.errors import InputError
from exactprob.questions.formula import Formula


@click.command(short_help="Solve a game given as a table in a file.")
@click.argument("file")
@click.option("--start", metavar="STATE", required=True)
@click.option("--goal", "goals", metavar="STATE", multiple=True, help="May be given many times.")
@click.option("--within", metavar="N", callback=options.whole(), help="A deadline, in steps.")
@click.option("--minimize", is_flag=True, help="With moves: make the goal as unlikely as possible.")
@click.option(
    "--duration",
    is_flag=True,
    help="With a goal: also the mean and variance of the steps until it, or the end.",
)
@click.option(
    "--normalise", "--normalize", is_flag=True, help="Scale each state's chances to sum to 1."
)
@click.option(
    "--transpose", is_flag=True, help="The matrix has a column for each state that is left."
)
@options.sheet
@options.output
def solve(
    file: str,
    start: str,
    goals: tuple[str, ...],
    within: int | None,
    minimize: bool,
    duration: bool,
    normalise: bool,
    transpose: bool,
    sheet: str | None,
    **shared: Any,
) -> None:
    """FILE holds from,to,probability rows, or a square matrix with or without labels, as text
    or in a workbook; or it is a .tra file. A chance may be a fraction, a percentage or an
    expression in p. A state with no rows is final.

    With --goal it gives the chance of reaching a goal; without, the outcomes and the duration. With
    a move column the player chooses, and it gives the best chance and the policy.

    \b
    Example:
      exactprob solve game.csv --start deuce --goal win
    """
    from exactprob.builders.tables import read_file
    from exactprob.questions.chain import Chain
    from exactprob.questions.decision import Decision
    from exactprob.questions.game import from_listing
    from exactprob.questions.strategy import records

    output = options.Output(shared)
    listing = read_file(
        file,
        [start, *goals],
        normalise=normalise,
        encoding=output.encoding,
        sheet=sheet,
        transpose=transpose,
    )
    goal = {listing.find(state, "the goal") for state in goals}.__contains__
    draw: Callable[..., object] | None = None
    if listing.has_moves:
        if not goals or duration:
            raise InputError("a file with a move column needs --goal, and takes no --duration")
        game = from_listing(Decision, listing, start)
        best = (game.minimize if minimize else game.maximize)(goal, within=within)
        document = {"probability": best.value, "policy": records(best)}
        document |= {"value": best.value} if output.format == "json" else {}
        if output.plot and not isinstance(best.value, Formula):
            draw = functools.partial(best.chain().plot, goal=goal, steps=within)
    elif minimize:
        raise InputError("--minimize needs a file with a move column")
    else:
        chain = from_listing(Chain, listing, start)
        document = {"probability": chain.probability(goal, within)} if goals else {}
        if duration or (not goals and within is None):
            timed = chain.until(goal) if goals else chain
            document["mean_duration"] = timed.mean_duration()
            document["duration_variance"] = timed.duration_variance()
        if not goals and within is None:
            document |= {"endless": chain.endless, "outcomes": chain.outcomes()}
        elif not goals:
            finished = chain.probability(lambda state: not listing.table[state], within)
            document = {"finished": finished, **document, "after": chain.after(within)}
        draw = functools.partial(chain.plot, goal=goal if goals else None, steps=within)
    name, main = next(iter(document.items()))
    if isinstance(main, Formula) or draw is None:
        draw = functools.partial(Formula.plot, main, title=f"From {start}", label=name)
    output.show(document, draw)
