"""Check answers that were computed elsewhere, and stand in a file beside their inputs."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator
from fractions import Fraction

from flint import fmpq

from exactprob.checking.comparing import Judgement
from exactprob.checking.examining import Examination, Reply
from exactprob.checking.trials import Trial
from exactprob.errors import ExactProbError, InputError
from exactprob.files.tables import Table, settle_row
from exactprob.formulas.piecewise import Piecewise
from exactprob.numbers.enclosure import Enclosure
from exactprob.numbers.reading import looks_numeric, read_number
from exactprob.problems.batch import Entered, GameFile
from exactprob.problems.entry import Entry
from exactprob.problems.problem import Problem
from exactprob.problems.scanning import checked
from exactprob.progress import track
from exactprob.questions.formula import publish

_OUTPUTS = ("expected", "verdict", "error")


def open_results(entry: Entry, table: Table) -> GameFile:
    return GameFile(entry, table, {}, _OUTPUTS, ("result",))


def holds_chances(batch: GameFile) -> bool:
    """Whether the first results cannot be whole percentages: all up to 1, and some fractional."""
    values = []
    for text in batch.table.first_cells(batch.header, ["result"]):
        with contextlib.suppress(ExactProbError):
            values.append(read_number(text, "result", "chance"))
    return any(value.q != 1 for value in values) and all(value < 2 for value in values)


def judged_rows(batch: GameFile, examination: Examination) -> Iterator[dict[str, object]]:
    """Each row with its verdict, or with what is wrong with its input."""
    for row in batch:
        outcome: dict[str, object] = dict.fromkeys(_OUTPUTS, "") | {"error": row.error or ""}
        try:
            if not row.error:
                judgement = examination.record(
                    *_read(row, examination), {"line": str(row.line)} | row.cells
                )
                outcome |= _outcome(judgement)
        except ExactProbError as error:
            outcome["error"] = f"line {row.line}, {error}"
        yield row.cells | outcome


def problem_rows(
    problem: Problem, table: Table, examination: Examination
) -> Iterator[dict[str, object]]:
    """The same for a user's problem. A cell holds a list as its values with spaces."""
    lengths = {parameter.length for parameter in problem.space.parameters}
    wanted = {name.casefold(): name for name in (*problem.space.names, "result")}
    if len(wanted) <= len(problem.space.names):
        raise InputError(
            "the parameters' names must differ from each other and from result, in any case"
        )
    header = table.require_header(wanted, [name for name in wanted.values() if name not in lengths])
    marks = table.decimal_marks(header, wanted)
    names = [name + "_input" * (name in _OUTPUTS) for name in header.names]
    for row in track(table.rows(header.delimiter, header.line), "reading rows"):
        cells = dict(zip(names, row.cells + [""] * len(names), strict=False))
        outcome: dict[str, object] = dict.fromkeys(_OUTPUTS, "")
        try:
            texts = {name: header.cells(row)[i] for name, i in header.columns.items()}
            case, reply = _read_case(
                problem, texts, lambda texts: settle_row(texts, marks), examination
            )
            outcome |= _outcome(examination.record(case, reply, {"line": str(row.line)} | cells))
        except ExactProbError as error:
            outcome["error"] = f"line {row.line}, {error}"
        yield cells | outcome


def _read_case(
    problem: Problem,
    texts: dict[str, str],
    settle: Callable[[dict[str, str]], dict[str, str]],
    examination: Examination,
) -> tuple[Trial, Reply]:
    lists = {p.name for p in problem.space.parameters if p.length is not None}
    result = texts.pop("result")
    values: dict[str, object] = {name: texts.pop(name).split() for name in lists}
    inputs = checked(problem, values | settle(texts))
    got: object = result
    if isinstance(examination.subject.value(inputs), (int, Fraction, Enclosure)) and looks_numeric(
        result
    ):
        whole = bool(examination.subject.modulus)
        got = publish(
            read_number(
                settle({"result": result})["result"],
                "column result",
                "whole" if whole else "chance",
            )
        )
    return Trial("row", inputs), Reply(got, "", as_written=result)


def _outcome(judgement: Judgement) -> dict[str, str]:
    passed = "undecided" if judgement.is_undecided else "ok"
    return {"expected": judgement.expected, "verdict": judgement.verdict or passed}


def _read(row: Entered, examination: Examination) -> tuple[Trial, Reply]:
    assert row.game is not None
    values = [value for value in row.game._arguments.values() if value is not None]
    if any(isinstance(value, Piecewise) for value in values):
        raise InputError("column p: a result can be checked only for a number, not a formula")
    text, whole = (
        row.texts["result"],
        bool(examination.subject.modulus or examination.subject.floors),
    )
    got = (
        publish(read_number(text, "column result", "whole" if whole else "chance"))
        if looks_numeric(text)
        else text
    )
    arguments = tuple(publish(value) if isinstance(value, fmpq) else value for value in values)
    return Trial("row", arguments), Reply(got, "", as_written=text)
