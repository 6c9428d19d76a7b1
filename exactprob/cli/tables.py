"""What `solve` asks about a game in a table."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping

from exactprob.cli.options import Output
from exactprob.cli.solve_options import SolveOptions, in_mode
from exactprob.errors import InputError
from exactprob.formats.tables import Listing, read_file
from exactprob.model.states import State
from exactprob.numbers.reading import read_whole
from exactprob.output.showing import ClosedForm
from exactprob.questions.chain import Chain
from exactprob.questions.decision import Decision
from exactprob.questions.distribution import Distribution
from exactprob.questions.formula import Formula
from exactprob.questions.game import from_listing
from exactprob.questions.sequence import Sequence, is_index
from exactprob.questions.strategy import records

Document = dict[str, object]
ClosedForm.register(Sequence)
Drawing = Callable[..., object]


def solve(file: str, given: SolveOptions, output: Output) -> None:
    start, goals = given["start"], given["goals"]
    if start is None and not given["each"]:
        raise InputError("Missing option '--start'.")
    if given["each"] and (given["distribution"] or given["quantiles"]):
        raise InputError(
            "--distribution and --quantile are of one start, so they do not go with --each"
        )
    if is_index(given["within"]) and (output.plot or given["distribution"]):
        raise InputError("--within with a name gives a formula, and no --plot or --distribution")
    if given["within"] is not None and not is_index(given["within"]):
        read_whole(given["within"], "--within")
    if given["each"] and output.plot:
        raise InputError("--plot is of one start, so it does not go with --each")
    listing = read_file(
        file,
        [start or "", *goals],
        normalise=given["normalise"],
        encoding=output.encoding,
        sheet=given["sheet"],
        transpose=given["transpose"],
    )
    goal = {listing.find(state, "the goal") for state in goals}
    if given["discount"] is not None and not goal and listing.rewards is None:
        raise InputError("--discount needs --goal, or a file with a reward column")
    document, draw = (_play if listing.has_moves else _of_chain)(listing, goal, given)
    name, main = next(iter(document.items()))
    if isinstance(main, Formula):
        draw = functools.partial(main.plot, title=f"From {start}", label=name)
    if output.format == "json" and (listing.has_moves or name == "expected"):
        document["value"] = main
    elif output.format != "json" and given["each"] and not listing.has_moves:
        document = _by_start(document)
    output.show(document, draw)


def _play(listing: Listing, goal: set[State], given: SolveOptions) -> tuple[Document, Drawing]:
    has_aim = goal or listing.rewards is not None
    if not has_aim or given["duration"] or given["distribution"] or given["quantiles"]:
        raise InputError(
            "a file with a move column needs --goal or a reward column, and takes no --duration, "
            "--distribution or --quantile"
        )
    if given["start"] is None:
        raise InputError("a file with a move column needs --start; its policy lists every state")
    played = listing if goal else listing.earning()
    game = in_mode(from_listing(Decision, played, given["start"]), given)
    best = (game.minimize if given["minimize"] else game.maximize)(
        goal or None,
        reward=None if goal else listing.reward,
        within=given["within"],
        discount=given["discount"],
    )

    def draw(file: str, overwrite: bool) -> object:
        return best.chain().plot(
            file, goal=goal or None, steps=given["within"], overwrite=overwrite
        )

    name = "probability" if goal and given["discount"] is None else "expected"
    return {name: best.value, "policy": records(best)}, draw


def _chain(listing: Listing, given: SolveOptions) -> Chain:
    start = given["start"]
    first = next(iter(listing.table), None) if start is None else start
    # Beside --each, --start is given only to leave states out.
    chain = in_mode(from_listing(Chain, listing, first, warns=False), given)
    return chain.each(listing.table if start is None else None) if given["each"] else chain


def _main_answer(chain: Chain, listing: Listing, goal: set[State], given: SolveOptions) -> Document:
    """The answer about the goal or the rewards, if there are any."""
    within, discount = given["within"], given["discount"]
    if goal and discount is None:
        return {"probability": chain.probability(goal, within)}
    if goal:
        worth = chain.until(goal).expected(
            lambda state: int(state in goal), within=within, discount=discount
        )
        return {"expected": worth}
    if listing.rewards is None:
        return {}
    earning = _chain(listing.earning(), given)
    return {"expected": earning.expected(reward=listing.reward, within=within, discount=discount)}


def _of_chain(listing: Listing, goal: set[State], given: SolveOptions) -> tuple[Document, Drawing]:
    if given["minimize"]:
        raise InputError("--minimize needs a file with a move column")
    chain, within = _chain(listing, given), given["within"]
    document = _main_answer(chain, listing, goal, given)
    if not goal and within is not None:
        document["finished"] = chain.probability(lambda state: not listing.table[state], within)
    if given["duration"] or (not goal and within is None):
        timed = chain.until(goal) if goal else chain
        document["mean_duration"] = timed.mean_duration()
        document["duration_variance"] = timed.duration_variance()
    if not goal and within is None:
        document["endless"] = chain.endless
    is_of_steps = given["distribution"] or given["quantiles"]
    if not goal and within is None and not is_of_steps:
        document["outcomes"] = chain.outcomes()
    elif not goal and not is_of_steps:
        document["after"] = chain.after(within)
    if goal and isinstance(main := next(iter(document.values())), Sequence):
        document["recurrence"] = [
            {"term": str(k), "coefficient": c} for k, c in enumerate(main.recurrence, 1)
        ]
    if is_of_steps:
        steps = (chain.until(goal) if goal else chain).duration()
        assert isinstance(steps, Distribution)
        document |= _distribution(steps, given)
        if given["distribution"]:
            return document, functools.partial(steps.plot, last=within)
    return document, functools.partial(chain.plot, goal=goal or None, steps=within)


def _distribution(steps: Distribution, given: SolveOptions) -> Document:
    document: Document = {}
    if given["quantiles"]:
        document["quantiles"] = [
            {"share": q, "steps": steps.quantile(q)} for q in given["quantiles"]
        ]
    if given["distribution"]:
        lines = steps.table(given["within"])
        document["distribution"] = [line._asdict() | {"value": str(line.value)} for line in lines]
    return document


def _by_start(document: Document) -> Document:
    """One table, with a row for each start. Answers by state get a column for each state."""
    rows: dict[object, Document] = {}
    for name, answers in document.items():
        assert isinstance(answers, Mapping)
        spreads = [answer for answer in answers.values() if isinstance(answer, Mapping)]
        states = dict.fromkeys(state for spread in spreads for state in spread)
        for start, answer in answers.items():
            row = rows.setdefault(start, {"start": str(start)})
            row |= {f"{name} {state}": answer.get(state, 0) for state in states}
            if not spreads:
                row[name] = answer
    return {"each": list(rows.values())}
