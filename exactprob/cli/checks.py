"""The commands that check programs and write test data. The checker loads only when they run."""

from __future__ import annotations

import contextlib
import json
import math
import os
import signal
import sys
from collections import deque
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, TypedDict

import click

from exactprob.cli import options
from exactprob.errors import InputError, brief, printable
from exactprob.files.tables import Table
from exactprob.output.charts import require_drawable
from exactprob.output.showing import Style
from exactprob.problems.catalogue import GAMES

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from exactprob.checking.examining import Examination
    from exactprob.checking.processes import Supervisor
    from exactprob.checking.subjects import GameSubject


class _Choosing(TypedDict):
    game: str
    seed: int
    ranges: tuple[str, ...]
    prints: str | None
    mod: str | None
    force: bool
    cases: int | None


class _CheckOptions(_Choosing):
    command: tuple[str, ...]
    timeout: float
    jobs: int | None
    code_jam: bool
    abs_tol: str | None
    rel_tol: str | None
    precision: str
    results: str | None
    format_: str
    plot: str | None
    encoding: str | None
    sheet: str | None


class _CasesOptions(_Choosing):
    out: str
    layout: str
    places: int | None


_choosing = options.together(
    click.argument("game", type=click.Choice(list(GAMES))),
    click.option(
        "--seed",
        metavar="S",
        default="0",
        callback=options.whole(None),
        help="For the random cases.",
    ),
    click.option(
        "--range", "ranges", metavar="NAME=LO..HI", multiple=True, help="Replace a contest range."
    ),
    click.option(
        "--prints",
        type=click.Choice(["percent", "chance"]),
        help="What a ruin answer is: floor(100 * P), as by default, or P itself.",
    ),
    click.option("--mod", metavar="M", help="An answer is the chance modulo M."),
    options.force,
    options.limit,
)


def _subject(given: _Choosing, prints: str | None = None) -> GameSubject:
    from exactprob.checking.subjects import GameSubject

    ranges = options.assignments(given["ranges"], "--range")
    return GameSubject(given["game"], ranges, given["prints"] or prints, given["mod"])


def _examination(given: _CheckOptions, subject: GameSubject) -> Examination:
    from exactprob.checking.comparing import read_standard
    from exactprob.checking.examining import Examination

    settings = given["abs_tol"], given["rel_tol"], given["precision"]
    return Examination(subject, read_standard(*settings, subject.default_tolerances))


@click.command(short_help="Check a program against the exact answers.")
@_choosing
@click.argument("command", nargs=-1, metavar="-- COMMAND...")
@click.option("--cases", metavar="N", callback=options.whole(1), help="How many.  [default: 300]")
@click.option(
    "--timeout", metavar="SECONDS", type=float, default=10, show_default=True, help="For one run."
)
@click.option(
    "--jobs",
    "-j",
    metavar="N",
    callback=options.whole(1),
    help="Runs at a time.  [default: the cores]",
)
@click.option("--code-jam", is_flag=True, help='Send a count and many cases; expect "Case #1: ".')
@click.option("--abs-tol", metavar="E", help="A decimal passes within this distance,")
@click.option("--rel-tol", metavar="E", help="or this share.  [default: both 1e-6]")
@click.option("--precision", type=click.Choice(["float64", "float32"]), default="float64")
@click.option("--results", metavar="FILE", help="Check a table's result column, not a program.")
@click.option(
    "--format",
    "format_",
    type=click.Choice(["text", "json", "csv"]),
    default="text",
    help="csv is for --results.",
)
@options.plot
@options.encoding
@options.sheet
def check(**given: Unpack[_CheckOptions]) -> int:
    """Run COMMAND on cases aimed at the usual faults, and explain any that it gets wrong.

    It gets one case on standard input, in the judge's format: "a b c d p" for ruin, nothing for
    four-coins, "M P X" for millionaire. It runs with your rights; this is no sandbox.

    \b
    Example:
      exactprob check ruin --range c=1..10 -- python solution.py
    """
    if bool(given["command"]) == (given["results"] is not None):
        raise InputError("give either a program after --, or --results FILE")
    if given["plot"] is not None:
        require_drawable(given["plot"], given["force"])
    if given["results"] is None:
        examination, bad_rows = _check_program(given), 0
    else:
        examination, bad_rows = _check_results(given, given["results"])
    report = examination.report
    if given["format_"] == "json":
        print(json.dumps(report.to_dict(), indent=2, ensure_ascii=False))
    elif given["format_"] == "text":
        print(report)
    if not report.cases and not bad_rows:
        raise InputError("every case was skipped, so nothing was checked")
    if given["plot"] is not None:
        report.plot(given["plot"], overwrite=given["force"])
    if bad_rows:
        return options.BAD_INPUT
    return 0 if report.ok else options.FAILED


def _check_program(given: _CheckOptions) -> Examination:
    from exactprob.checking.processes import Supervisor
    from exactprob.checking.programs import Program
    from exactprob.checking.ranges import DEFAULT_CASES

    if not 0 < given["timeout"] < math.inf:
        raise InputError(f"--timeout must be above 0, not {brief(given['timeout'])}")
    if given["format_"] == "csv":
        raise InputError("--format csv goes with --results")
    if given["sheet"] is not None:
        raise InputError("--sheet goes with --results")
    if given["game"] == "four-coins" and (given["code_jam"] or given["plot"]):
        raise InputError("four-coins has one case and no input, so no --code-jam or --plot")
    subject = _subject(given)
    examination = _examination(given, subject)
    chosen = subject.cases(given["cases"] or DEFAULT_CASES, given["seed"])
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    jobs = min(given["jobs"] or cores or 1, 64)
    with Supervisor(given["command"], given["timeout"]) as supervisor, _closing_first(supervisor):
        examination.run(Program(supervisor, subject, jobs, given["code_jam"]), chosen)
    return examination


@contextlib.contextmanager
def _closing_first(supervisor: Supervisor) -> Iterator[None]:
    """Let a signal end the command only once the runs are dead, and not a moment before."""
    from exactprob.checking.warden import ending_signals

    def end(number: int, _: object) -> None:
        supervisor.close()
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)

    handlers = {number: signal.signal(number, end) for number in ending_signals()}
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)


def _check_results(given: _CheckOptions, path: str) -> tuple[Examination, int]:
    from exactprob.checking import results

    table = Table(path, given["encoding"], sheet=given["sheet"])
    batch = results.open_results(GAMES[given["game"]], table)
    chances = given["game"] != "ruin" or results.holds_chances(batch)
    examination = _examination(given, _subject(given, "chance" if chances else None))
    if given["game"] == "ruin" and chances and not given["prints"]:
        examination.report.warnings.append(
            "the results were read as chances, not as floor(100 * P)"
        )
    bad_rows = 0

    def rows() -> Iterator[dict[str, object]]:
        nonlocal bad_rows
        for row in results.judged_rows(batch, examination):
            if row["error"]:
                options.complain(str(row["error"]))
                bad_rows += 1
            yield row

    if given["format_"] == "csv":
        sys.stdout.writelines(Style().csv_lines(rows()))
    else:
        deque(rows(), maxlen=0)  # Judging the rows fills the report.
    if bad_rows:
        examination.report.warnings.append(f"{bad_rows:,} bad rows were not checked")
    elif not examination.report.cases:
        raise InputError("the file has a header but no rows, so there is nothing to check")
    examination.finish()
    return examination, bad_rows


@click.command(short_help="Write test data with exact answers.")
@_choosing
@click.option("--out", metavar="DIR", required=True)
@click.option(
    "--layout", type=click.Choice(["kattis", "oj", "polygon"]), default="kattis", show_default=True
)
@click.option(
    "--cases", metavar="N", callback=options.whole(1), help="How many, random ones included."
)
@options.places
def cases(**given: Unpack[_CasesOptions]) -> None:
    """Write the aimed cases of `check`, with their answers, for Kattis, online-judge-tools or
    Polygon. Chances have 12 places unless --places says otherwise.

    \b
    Example:
      exactprob cases millionaire --out problem --layout polygon
    """
    from exactprob.checking import layouts
    from exactprob.checking.report import counted

    subject = _subject(given)
    chosen = subject.cases(given["cases"], given["seed"])
    answered = layouts.answers(subject, chosen, given["places"])
    texts, folder = layouts.files(subject, answered, given["layout"]), Path(given["out"])
    if given["layout"] == "kattis":
        texts |= layouts.kattis_config(subject, given["places"], folder)
    layouts.write(texts, folder, given["force"])
    print(f"wrote {counted(len(answered))} to {printable(given['out'])}")
