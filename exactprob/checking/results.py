"""Check answers that were computed elsewhere, and stand in a file beside their inputs."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator

from flint import fmpq

from exactprob.checking.examining import Examination, Reply
from exactprob.checking.ranges import Trial
from exactprob.errors import ExactProbError, InputError
from exactprob.files.tables import Table
from exactprob.formulas.piecewise import Piecewise
from exactprob.numbers.reading import looks_numeric, read_number
from exactprob.problems.batch import Batch, Entered
from exactprob.problems.catalogue import Entry
from exactprob.questions.formula import publish

_OUTPUTS = ("expected", "verdict", "error")


def open_results(entry: Entry, table: Table) -> Batch:
    return Batch(entry, table, {}, _OUTPUTS, ("result",))


def holds_chances(batch: Batch) -> bool:
    """Whether the first results cannot be whole percentages: all up to 1, and some fractional."""
    values = []
    for text in batch.table.first_cells(batch.header, ["result"]):
        with contextlib.suppress(ExactProbError):
            values.append(read_number(text, "result", "chance"))
    return any(value.q != 1 for value in values) and all(value < 2 for value in values)


def judged_rows(batch: Batch, examination: Examination) -> Iterator[dict[str, object]]:
    """Each row with its verdict, or with what is wrong with its input."""
    for row in batch:
        outcome: dict[str, object] = dict.fromkeys(_OUTPUTS, "") | {"error": row.error or ""}
        try:
            if not row.error:
                judgement = examination.record(
                    *_read(row, examination), {"line": str(row.line)} | row.cells
                )
                outcome |= {"expected": judgement.expected, "verdict": judgement.verdict or "ok"}
        except ExactProbError as error:
            outcome["error"] = f"line {row.line}, {error}"
        yield row.cells | outcome


def _read(row: Entered, examination: Examination) -> tuple[Trial, Reply]:
    assert row.game is not None
    values = [value for value in row.game._arguments.values() if value is not None]
    if any(isinstance(value, Piecewise) for value in values):
        raise InputError("column p: a result can be checked only for a number, not a formula")
    text, whole = row.texts["result"], examination.subject.kind == "integer"
    got = (
        publish(read_number(text, "column result", "whole" if whole else "chance"))
        if looks_numeric(text)
        else text
    )
    arguments = tuple(publish(value) if isinstance(value, fmpq) else value for value in values)
    return Trial("row", arguments), Reply(got, "", as_written=text)
