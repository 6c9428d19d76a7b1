"""The commands that work from a problem: judge, check and cases."""

from __future__ import annotations

import contextlib
import json
import signal
import sys
from collections import deque
from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING, TypedDict

import click

from exactprob.checking import layouts, results
from exactprob.checking.answers import singles
from exactprob.checking.api import contest_subject, estimated_prints, read_seconds
from exactprob.checking.comparing import Single, Standard, read_standard
from exactprob.checking.examining import Examination
from exactprob.checking.game_subject import GameSubject
from exactprob.checking.problem_subject import ProblemSubject, inputs_of
from exactprob.checking.processes import Supervisor
from exactprob.checking.programs import ProgramCandidate
from exactprob.checking.report import counted
from exactprob.checking.sampling import read_sampling
from exactprob.checking.searching import examination_of
from exactprob.checking.tolerances import Tolerance
from exactprob.checking.trials import DEFAULT_CASES
from exactprob.checking.values import is_integer, value_of
from exactprob.checking.warden import ending_signals
from exactprob.cli import options
from exactprob.errors import InputError, UndefinedError, note, printable
from exactprob.files.decoding import read_lines
from exactprob.files.tables import Table
from exactprob.output.charts import require_drawable
from exactprob.output.showing import Style
from exactprob.problems import loading, scanning
from exactprob.problems.catalogue import GAMES
from exactprob.problems.entry import Entry
from exactprob.problems.problem import Problem
from exactprob.problems.space import Inputs

if TYPE_CHECKING:
    from typing_extensions import Unpack

_JUDGE_PLACES = 12
_PROBLEMS = f"PROBLEM is a Python file that defines `problem`, or one of {', '.join(GAMES)}."
_FORMATS = "\b\n" + "\n".join(f"{name:12} {entry.judge_help}" for name, entry in GAMES.items())


class _Choosing(TypedDict):
    problem: str
    budget: float | None
    abs_tol: str | None
    rel_tol: str | None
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
    trials: int | None
    draws: int | None
    code_jam: bool
    max_ulps: str | None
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
    click.argument("problem"),
    click.option(
        "--seed",
        metavar="S",
        default="0",
        callback=options.whole(None),
        help="For the random cases.",
    ),
    click.option(
        "--range", "ranges", metavar="NAME=LO..HI", multiple=True, help="Replace a range."
    ),
    click.option(
        "--prints",
        type=click.Choice(["percent", "chance"]),
        help="What an answer is: floor(100 * P), or the chance P itself.",
    ),
    click.option("--mod", metavar="M", help="An answer is the exact value modulo M."),
    click.option("--abs-tol", metavar="E", help="A decimal passes within this distance,"),
    click.option("--rel-tol", metavar="E", help="or this share.  [default: both 1e-6]"),
    click.option(
        "--budget",
        metavar="SECONDS",
        type=float,
        help="To find and answer a problem file's cases.  [default: 60]",
    ),
    options.force,
    options.limit,
)


def _subject(
    given: _Choosing, problem: Entry | Problem, prints: str | None = None
) -> GameSubject | ProblemSubject:
    ranges = options.assignments(given["ranges"], "--range")
    return contest_subject(
        problem, ranges, given["prints"] or prints, given["mod"], given["budget"]
    )


def _examination(given: _CheckOptions, subject: GameSubject | ProblemSubject) -> Examination:
    settings = given["abs_tol"], given["rel_tol"], given["precision"], subject.default_tolerances
    return examination_of(subject, read_standard(*settings, given["max_ulps"]))


@click.command(
    "judge",
    short_help="Answer a contest judge's input.",
    help=f"""Read a judge's input on standard input, and print the judge's output.

{_PROBLEMS} A file's cases are read in its own layout, and its decimals have {_JUDGE_PLACES} places.

{_FORMATS}

A first line with only the number of cases selects Code Jam's "Case #1: " output.

\b
Example:
  echo 1 3 | exactprob judge problem.py""",
)
@click.argument("name", metavar="PROBLEM")
@click.option(
    "--code-jam", is_flag=True, help="The first number is a count, though a case could start so."
)
@options.places
@options.encoding
@options.limit
def judge_command(name: str, code_jam: bool, places: int | None, encoding: str | None) -> None:
    problem = loading.find(name)
    if isinstance(problem, Problem):
        lines = read_lines("-", encoding) if problem.space.names else ()
        text = "\n".join(line.rstrip("\r\n") for line in lines)
        sys.stdout.write(_judged(problem, text.replace("\x1a", ""), code_jam, places))
    elif problem.required:
        sys.stdout.write(scanning.judge_game(name, read_lines("-", encoding), places))
    else:
        print(problem.judged(problem.make(), places))


def _judged(problem: Problem, text: str, code_jam: bool, places: int | None) -> str:
    """The whole output, so that a bad case leaves none."""
    subject = contest_subject(problem, None, None, None, None)
    standard = read_standard(
        None if places is None else 0, None, "float64", subject.default_tolerances
    )
    inputs, numbered = scanning.read_input(problem, text, code_jam)
    digits = _JUDGE_PLACES if places is None else places
    return "".join(
        f"Case #{number}: " * numbered + subject.answer_text(case, digits, standard)
        for number, case in enumerate(inputs, 1)
    )


@click.command(
    short_help="Check a program against the exact answers.",
    help=f"""Run COMMAND on cases aimed at the usual faults, and explain any that it gets wrong.

{_PROBLEMS} COMMAND gets one case on standard input, in the format of `exactprob judge`. It runs
with your rights; this is no sandbox.

\b
Examples:
  exactprob check problem.py --range n=1..10 -- ./solution
  exactprob check {next(iter(GAMES))} -- python solution.py""",
)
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
@click.option(
    "--trials",
    metavar="N",
    callback=options.whole(1),
    help="The program is a simulation, and prints the mean of N trials.",
)
@click.option(
    "--draws",
    metavar="N",
    callback=options.whole(1),
    help="Runs for each case whose answer is a Distribution, if a run draws one value.",
)
@click.option("--max-ulps", metavar="N", help="A decimal passes within so many spacings of floats.")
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
    if report.is_statistical and not report.ok and not report.failed:
        raise InputError("the simulation could not be judged; the warning says why")
    if report.cases == len(report.undecided) and not bad_rows:
        raise InputError("every case was undecided; give the enclosures more digits")
    if given["plot"] is not None:
        report.plot(given["plot"], overwrite=given["force"])
    if bad_rows:
        return options.BAD_INPUT
    return 0 if report.ok else options.FAILED


def _check_program(given: _CheckOptions) -> Examination:
    timeout = read_seconds(given["timeout"], "--timeout")
    if given["format_"] == "csv":
        raise InputError("--format csv goes with --results")
    if given["sheet"] is not None:
        raise InputError("--sheet goes with --results")
    problem, sampling = (
        loading.find(given["problem"]),
        read_sampling(given["trials"], given["draws"]),
    )
    prints = estimated_prints(problem, given["prints"], given["mod"]) if sampling.trials else None
    subject = _subject(given, problem, prints)
    subject.sampling = sampling
    if not subject.problem.space.names and (given["code_jam"] or given["plot"]):
        raise InputError(
            f"{given['problem']} has one case and no input, so no --code-jam or --plot"
        )
    examination = _examination(given, subject)
    with Supervisor(given["command"], timeout) as supervisor, _closing_first(supervisor):
        program = ProgramCandidate(supervisor, subject, given["jobs"], given["code_jam"])
        examination.examine(program, given["cases"] or DEFAULT_CASES, given["seed"])
    return examination


@contextlib.contextmanager
def _closing_first(supervisor: Supervisor) -> Iterator[None]:
    """Let a signal end the command only once the runs are dead, and not a moment before."""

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


def _judged_rows(
    given: _CheckOptions, path: str
) -> tuple[Examination, Iterator[dict[str, object]]]:
    problem = loading.find(given["problem"])
    table = Table(path, given["encoding"], sheet=given["sheet"])
    if isinstance(problem, Problem):
        subject = _subject(given, problem)
        examination = _examination(given, subject)
        return examination, results.problem_rows(subject.problem, table, examination)
    batch, has_percent = results.open_results(problem, table), problem.contest.has_percent
    chances = not has_percent or results.holds_chances(batch)
    examination = _examination(given, _subject(given, problem, "chance" if chances else None))
    if has_percent and chances and not given["prints"]:
        examination.report.warnings.append(
            "the results were read as chances, not as floor(100 * P)"
        )
    return examination, results.judged_rows(batch, examination)


def _check_results(given: _CheckOptions, path: str) -> tuple[Examination, int]:
    if given["trials"] or given["draws"]:
        raise InputError("--trials and --draws go with a program, not with --results")
    examination, judged = _judged_rows(given, path)
    bad_rows = 0

    def rows() -> Iterator[dict[str, object]]:
        nonlocal bad_rows
        for row in judged:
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


@click.command(
    "cases",
    short_help="Write test data with exact answers.",
    help=f"""Write the aimed cases of `check`, with their answers, for Kattis, online-judge-tools or
Polygon. Decimals have enough places for the tolerance, unless --places says otherwise.

{_PROBLEMS}

\b
Example:
  exactprob cases problem.py --out data --layout polygon""",
)
@_choosing
@click.option("--out", metavar="DIR", required=True)
@click.option(
    "--layout", type=click.Choice(["kattis", "oj", "polygon"]), default="kattis", show_default=True
)
@click.option(
    "--cases", metavar="N", callback=options.whole(1), help="How many, random ones included."
)
@options.places
def cases_command(**given: Unpack[_CasesOptions]) -> None:
    subject = _subject(given, loading.find(given["problem"]))
    standard = read_standard(
        given["abs_tol"], given["rel_tol"], "float64", subject.default_tolerances
    )
    trials = subject.cases(given["cases"], given["seed"])
    chosen = [(family, inputs_of(case)) for family, case in trials]
    cases = [inputs for _, inputs in chosen]
    if isinstance(subject, ProblemSubject):
        for warning in subject.shortfalls(cases, given["cases"]):
            note(warning)

    def answer_text(inputs: Inputs, places: int) -> str:
        if isinstance(subject, GameSubject) and subject.kind == "table":
            entry = subject.contest.entry
            return entry.judged(entry.make(*inputs), given["places"]) + "\n"
        return subject.answer_text(inputs, places, standard)

    tolerance = _tolerance(subject, cases, standard)
    name, folder = Path(given["problem"]).stem, Path(given["out"])
    target = layouts.Target(name, given["layout"], folder, given["force"])
    count = layouts.write_cases(
        subject.problem, chosen, answer_text, tolerance, given["places"], target
    )
    print(f"wrote {counted(count)} to {printable(given['out'])}")


def _tolerance(
    subject: GameSubject | ProblemSubject, cases: list[Inputs], standard: Standard
) -> Tolerance | None:
    """None if no answer has decimals."""
    if subject.modulus or subject.floors:
        return None
    values: list[Single] = []
    for inputs in cases:
        with contextlib.suppress(UndefinedError):
            values += (x for single in singles(subject.value(inputs)) for x in _parts(single))
    if all(isinstance(x, (int, str)) for x in values):
        return None
    largest_whole = max((abs(x) for x in values if isinstance(x, int)), default=None)
    return Tolerance(standard.absolute, standard.relative, largest_whole)


def _parts(single: Single) -> list[Single]:
    """The numbers within a text are judged as numbers."""
    return [*map(_word_value, single.split())] if isinstance(single, str) else [single]


def _word_value(word: str) -> Single:
    value = value_of(word)
    if not isinstance(value, Fraction):
        return word
    return int(value) if is_integer(word) else value


COMMANDS = {"judge": judge_command, "check": check, "cases": cases_command}
