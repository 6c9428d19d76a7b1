"""What `solve` asks about a game in a table."""

from __future__ import annotations

import functools
import re
from collections.abc import Callable, Mapping
from typing import Final, NoReturn

from exactprob.cli.options import Output
from exactprob.cli.solve_options import SolveOptions, in_mode
from exactprob.errors import InputError, brief
from exactprob.formats.tables import Listing, read_file
from exactprob.model.states import State
from exactprob.numbers.reading import read_amount, read_whole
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

_STRUCTURE: Final = ("long_run", "classes", "visits", "return_time")


def solve(file: str, given: SolveOptions, output: Output) -> None:
    _require_fitting_flags(given, output)
    listing = read_file(
        file,
        [given["start"] or "", *given["goals"]],
        normalise=given["normalise"],
        encoding=output.encoding,
        sheet=given["sheet"],
        transpose=given["transpose"],
        rates=given["rates"],
        columns=_pairs(",".join(given["columns"]), "--columns") if given["columns"] else None,
    )
    goal = {listing.find(state, "the goal") for state in given["goals"]}
    if given["discount"] is not None and not goal and listing.read_rewards is None:
        raise InputError("--discount needs --goal, or a file with a reward column")
    if given["average"] and listing.read_rewards is None:
        raise InputError("--average needs a file with a reward column")
    document, draw = (_play if listing.has_moves else _of_chain)(listing, goal, given)
    name, main = next(iter(document.items()), ("", None))
    if isinstance(main, Formula):
        draw = functools.partial(main.plot, title=f"From {given['start']}", label=name)
    if output.format == "json" and (listing.has_moves or name in ("expected", "average")):
        document["value"] = main
    elif output.format != "json" and given["each"] and not listing.has_moves and document:
        document = _by_start(document)
    if given["classes"]:
        if document and output.format == "csv":
            raise InputError("a CSV file holds one table, so ask for --classes alone")
        document["classes"] = _classes(listing, given, is_json=output.format == "json")
    if _is_at_a_time(given) and not any(given[flag] for flag in ("duration", *_STRUCTURE)):
        output.style = output.style._replace(kind="enclosure")
    output.show(document, draw)


def _is_at_a_time(given: SolveOptions) -> bool:
    return given["rates"] and given["within"] is not None and not is_index(given["within"])


def _asks_of_play(given: SolveOptions) -> bool:
    """Whether a flag asks how one game goes, and not about the structure or the long run."""
    has_limit = given["within"] is not None or given["discount"] is not None
    is_of_steps = given["duration"] or given["distribution"] or given["quantiles"]
    return bool(given["goals"] or has_limit or is_of_steps)


def _require_fitting_flags(given: SolveOptions, output: Output) -> None:
    within, is_of_steps = given["within"], given["distribution"] or given["quantiles"]
    needs_start = _asks_of_play(given) or given["visits"] or given["return_time"]
    is_lasting = given["long_run"] or given["average"]
    has_start = given["start"] is not None or given["each"]
    if not has_start and (needs_start or not (is_lasting or given["classes"])):
        raise InputError("Missing option '--start'.")
    if given["each"] and is_of_steps:
        raise InputError(
            "--distribution and --quantile are of one start, so they do not go with --each"
        )
    if is_index(within) and (output.plot or given["distribution"]):
        raise InputError("--within with a name gives a formula, and no --plot or --distribution")
    if within is not None and not is_index(within):
        (read_amount if given["rates"] else read_whole)(within, "--within")
    if given["each"] and output.plot:
        raise InputError("--plot is of one start, so it does not go with --each")
    if given["average"] and _asks_of_play(given):
        raise InputError(
            "--average is of the long run, so it takes no --goal, --within, --discount, "
            "--duration, --distribution or --quantile"
        )
    if given["rates"] and is_of_steps:
        raise InputError("with --rates a time has a density, so no --distribution or --quantile")
    if _is_at_a_time(given) and given["mod"] is not None:
        raise InputError("with --rates, the chances at a time are no fractions, and have no --mod")
    is_in_mode = given["mod"] is not None or given["digits"] is not None
    if given["classes"] and is_in_mode and not (needs_start or is_lasting):
        raise InputError("--classes gives no fractions, so it takes no --mod or --digits")
    if is_of_steps and output.format == "csv" and (given["long_run"] or given["visits"]):
        raise InputError("a CSV file holds one table, so ask for that of the steps alone")


def _pairs(text: str, flag: str) -> dict[str, str]:
    """NAME=VALUE,NAME=VALUE. The headers of columns may hold commas, and so may states."""
    pattern = (
        r"([^,=]+)=(.+?)(?:,(?=[^,=]+=)|$)" if flag == "--columns" else r"(.+?)=([^,=]+)(?:,|$)"
    )
    if re.sub(pattern, "", text):
        raise InputError(f"{flag} takes NAME=VALUE,NAME=VALUE, not {brief(text)}")
    pairs: dict[str, str] = {}
    for name, value in re.findall(pattern, text):
        if name.strip() in pairs:
            raise InputError(f"{flag} names {brief(name.strip())} twice")
        pairs[name.strip()] = value.strip()
    return pairs


def _start(listing: Listing, text: str) -> object:
    """A state that is really called a=1 comes before the distribution."""
    try:
        return listing.find(text, "the start")
    except InputError:
        if "=" not in text:
            raise
    return _pairs(text, "--start")


def _play(listing: Listing, goal: set[State], given: SolveOptions) -> tuple[Document, Drawing]:
    if flag := next((flag for flag in _STRUCTURE if given[flag]), None):
        raise InputError(f"--{flag.replace('_', '-')} is for a chain, and this file has moves")
    has_aim = goal or listing.read_rewards is not None
    if not has_aim or given["duration"] or given["distribution"] or given["quantiles"]:
        raise InputError(
            "a file with a move column needs --goal or a reward column, and takes no --duration, "
            "--distribution or --quantile"
        )
    if given["start"] is None:
        raise InputError("a file with a move column needs --start; its policy lists every state")
    played = listing if goal else listing.earning()
    game = in_mode(from_listing(Decision, played, _start(listing, given["start"])), given)
    best = (game.minimize if given["minimize"] else game.maximize)(
        goal or None,
        # The rewards are on the transitions, of which the start may reach none.
        reward=None if goal else lambda state, move: 0,
        within=given["within"],
        discount=given["discount"],
        average=given["average"],
    )

    def draw(file: str, overwrite: bool) -> object:
        return best.chain().plot(
            file, goal=goal or None, steps=given["within"], overwrite=overwrite
        )

    name = "probability" if goal and given["discount"] is None else "expected"
    return {"average" if given["average"] else name: best.value, "policy": records(best)}, draw


def _from_everywhere(listing: Listing) -> Chain:
    if not listing.table:
        raise InputError("the file has no states")
    return from_listing(Chain, listing, next(iter(listing.table))).each(listing.table)


def _chain(listing: Listing, given: SolveOptions) -> Chain:
    if given["start"] is None and given["each"]:
        return in_mode(_from_everywhere(listing), given)
    start = _any_start(listing) if given["start"] is None else _start(listing, given["start"])
    chain = in_mode(from_listing(Chain, listing, start, warns=False), given)
    # Beside --each, --start is given only to leave states out.
    return chain.each() if given["each"] else chain


def _any_start(listing: Listing) -> State:
    """Every start has the same long run if there is just one recurrent class."""
    recurrent = [each.states for each in _from_everywhere(listing).classes() if each.recurrent]
    if len(recurrent) > 1:
        raise InputError(
            f"the chain has {len(recurrent):,} recurrent classes, so its long run depends on the "
            "start; give --start or --each"
        )
    return next(state for state in listing.table if state in recurrent[0])


def _classes(listing: Listing, given: SolveOptions, is_json: bool) -> list[Document]:
    """Those of the whole file, or with a start those that it reaches."""
    if given["start"] is None:
        chain = _from_everywhere(listing)
    else:
        chain = from_listing(Chain, listing, _start(listing, given["start"]))
    rows = {state: row for row, state in enumerate(listing.table)}
    no_period = None if is_json else "none"
    return [
        {
            "states": [str(state) for state in sorted(states, key=rows.__getitem__)],
            "recurrent": recurrent if is_json else str(recurrent).lower(),
            "period": no_period if period is None else str(period),
        }
        for states, recurrent, period in chain.classes()
    ]


def _of_chain(listing: Listing, goal: set[State], given: SolveOptions) -> tuple[Document, Drawing]:
    if given["minimize"]:
        raise InputError("--minimize needs a file with a move column")
    document: Document = {}
    draw: Drawing = _refuse_plot
    if given["average"]:
        document["average"] = _chain(listing.earning(), given).expected(average=True)
    elif _asks_of_play(given) or not any(given[flag] for flag in _STRUCTURE):
        document, draw = _of_play(listing, goal, given)
    if given["return_time"]:
        document["return_time"] = _chain(listing, given).return_time()
    if given["long_run"]:
        document["long_run"] = _chain(listing, given).long_run()
    if given["visits"]:
        chain = _chain(listing, given)
        document["visits"] = (chain.until(goal) if goal else chain).visits()
    return document, draw


def _refuse_plot(file: str, overwrite: bool) -> NoReturn:
    raise InputError("--plot needs a formula here; give a symbol such as p for a chance")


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
    if listing.read_rewards is None:
        return {}
    return {"expected": _chain(listing.earning(), given).expected(within=within, discount=discount)}


def _of_play(listing: Listing, goal: set[State], given: SolveOptions) -> tuple[Document, Drawing]:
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
