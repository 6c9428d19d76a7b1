"""What a check found."""

from __future__ import annotations

import dataclasses
from collections import Counter
from fractions import Fraction
from typing import TYPE_CHECKING

from exactprob.checking.comparing import AnswerKind, Judgement, Standard, is_underflow
from exactprob.errors import InputError, printable
from exactprob.files import escaping
from exactprob.numbers.rounding import readable
from exactprob.output import charts

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_POINTS = 5_000
_SKIPS_SHOWN = 3


@dataclasses.dataclass(frozen=True)
class Skip:
    """A case that was not checked. It counts neither as a pass nor as a failure."""

    input: str
    reason: str


@dataclasses.dataclass(frozen=True)
class Failure:
    """`arguments` are exact; `columns` are the cells of a row that came from a file."""

    input: str
    expected: str
    got: str
    verdict: str
    family: str
    exact: str
    detail: str
    causes: tuple[str, ...]
    reproduce: str
    arguments: tuple[object, ...] = dataclasses.field(repr=False)
    shrunk_from: str | None = None
    columns: dict[str, str] | None = None

    def __str__(self) -> str:
        lines = [
            [
                "input",
                self.input + (f"  (shrunk from {self.shrunk_from})" if self.shrunk_from else ""),
            ],
            ["row", ", ".join(f"{name}={cell}" for name, cell in (self.columns or {}).items())],
            ["expected", self.expected],
            ["got", self.got or "(nothing)"],
            ["exact", self.exact if self.exact != self.expected else ""],
            *(["cause", cause] for cause in self.causes),
            ["reproduce", self.reproduce],
        ]
        title = printable(self.verdict + (f": {self.detail}" if self.detail else ""))
        return title + "\n" + escaping.text_table([["", *line] for line in lines if line[1]])


def counted(cases: int) -> str:
    return "1 case" if cases == 1 else f"{cases:,} cases"


class Report:
    """`failures` starts with the few, shrunk, that `str(report)` shows."""

    def __init__(self, standard: Standard) -> None:
        self.cases = self.failed = 0
        self.failures: list[Failure] = []
        self.skipped: list[Skip] = []
        self.warnings: list[str] = []
        self._standard, self._examples = standard, 0
        self._families: Counter[str] = Counter()
        self._failed_families: Counter[str] = Counter()
        self._verdicts: Counter[str] = Counter()
        self._worst: dict[str, tuple[Fraction, str]] = {}
        self._points: list[tuple[Fraction, Fraction, bool]] = []
        self._tiny = self._underflows = 0

    def __setstate__(self, state: dict[str, object]) -> None:
        """A report from an earlier release lacks the newer fields."""
        vars(self).update({"skipped": [], "_underflows": 0} | state)

    @property
    def ok(self) -> bool:
        """Whether something was checked, and nothing failed."""
        return self.cases > 0 and not self.failed

    def __bool__(self) -> bool:
        return self.ok

    def raise_if_failed(self) -> None:
        __tracebackhide__ = True
        if not self.ok:
            raise AssertionError(str(self))

    def _skip(self, text: str, reason: str) -> None:
        self.skipped.append(Skip(text, reason))

    def _count(
        self, family: str, text: str, place: object, kind: AnswerKind, judgement: Judgement
    ) -> None:
        self.cases += 1
        self._families[family] += 1
        if judgement.verdict:
            self.failed += 1
            self._failed_families[family] += 1
            self._verdicts[judgement.verdict] += 1
        if judgement.pair is None:
            return
        expected, got = judgement.pair
        error = abs(got - expected)
        errors = {"absolute": error}
        if not judgement.verdict and is_underflow(expected, got, self._standard):
            self._underflows += 1
        else:
            if expected:
                errors["relative"] = error / abs(expected)
            if kind not in ("integer", "whole"):
                errors["ulp"] = error / self._standard.precision.ulp(expected)
        if kind not in ("integer", "whole") and 0 < abs(expected) <= self._standard.absolute:
            self._tiny += 1
        for name, size in errors.items():
            if name not in self._worst or size > self._worst[name][0]:
                self._worst[name] = Fraction(size), text
        if isinstance(place, (int, Fraction)) and len(self._points) < _MOST_POINTS:
            self._points.append((Fraction(place), error, bool(judgement.verdict)))

    def _finish(self, examples: int) -> None:
        self._examples = examples
        if self.skipped:
            self.warnings.append(self._skips_warning())
        if self._underflows:
            precision = self._standard.precision
            self.warnings.append(
                f"underflow in {counted(self._underflows)}: the true value and the answer are "
                f"below {readable(precision.least_normal, digits=2)}, where {precision.name} "
                "cannot keep a relative tolerance. They pass, and their relative errors are "
                "left out"
            )
        if self._tiny:
            self.warnings.append(
                f"in {counted(self._tiny)} the true value is smaller than the tolerance "
                f"{readable(self._standard.absolute)}, so 0 would pass; use a relative one alone"
            )
        if len(self.failures) < self.failed:
            self.warnings.append(
                f"only {len(self.failures):,} failures are listed; --format csv lists every row"
            )

    def _skips_warning(self) -> str:
        lines = [f"skipped {counted(len(self.skipped))}"]
        lines += [f"  {skip.input}: {skip.reason}" for skip in self.skipped[:_SKIPS_SHOWN]]
        if len(self.skipped) > _SKIPS_SHOWN:
            lines.append(f"  and {len(self.skipped) - _SKIPS_SHOWN:,} more")
        return "\n".join(map(printable, lines))

    def to_dict(self) -> dict[str, object]:
        """The report as JSON values."""
        return {
            "cases": self.cases,
            "failed": self.failed,
            "failures": [
                {
                    name: v
                    for name, v in vars(failure).items()
                    if name != "arguments" and v is not None
                }
                for failure in self.failures
            ],
            "skipped": [dataclasses.asdict(skip) for skip in self.skipped],
            "underflows": self._underflows,
            "families": {
                family: {"cases": count, "failed": self._failed_families[family]}
                for family, count in self._families.items()
            },
            "verdicts": dict(self._verdicts),
            "worst": {
                name: {"error": readable(error, digits=6), "input": text}
                for name, (error, text) in self._worst.items()
            },
            "precision": self._standard.precision.name,
            "warnings": self.warnings,
        }

    def _headline(self) -> str:
        if not self.cases:
            return "no case could be checked"
        if self.ok:
            return f"{counted(self.cases)} passed"
        verdicts = ", ".join(f"{count:,} {name}" for name, count in self._verdicts.most_common())
        return f"{self.failed:,} of {counted(self.cases)} failed: {verdicts}"

    def __str__(self) -> str:
        parts = [self._headline()]
        if not self.ok and len(self._families) > 1:
            rows = [[f, str(self._failed_families[f]), str(n)] for f, n in self._families.items()]
            parts.append(escaping.text_table([["family", "failed", "cases"], *rows]))
        unit = {"ulp": f"{self._standard.precision.name} ulp"}
        worst = [
            [
                f"worst {unit.get(name, name)} error",
                readable(error, digits=3),
                f"at {text}" if text else "",
            ]
            for name, (error, text) in self._worst.items()
            if error
        ]
        if worst:
            parts.append(escaping.text_table(worst))
        parts += map(str, self.failures[: self._examples])
        return "\n\n".join(parts + [f"warning: {text}" for text in self.warnings])

    __repr__ = __str__

    def plot(self, file: charts.File = None, *, overwrite: bool = False) -> Figure:
        """Plot each case's absolute error against p."""
        if not self._points and self.ok:
            raise InputError("there is no error against p to plot, as the cases have no p")
        errors = [error for _, error, _ in self._points if error > 1e-300]
        logarithmic = bool(errors) and max(errors) > 1000 * min(errors)
        floor = max(min(errors, default=Fraction(0)), max(errors, default=Fraction(0)) / 10**20)
        series = [
            charts.Series(
                name,
                [
                    (p, max(e, floor) if logarithmic else e)
                    for p, e, f in self._points
                    if f == failed
                ],
                "points",
            )
            for name, failed in (("passed", False), ("failed", True))
        ]
        label = "absolute error"
        if logarithmic:
            label += " (the lowest row includes all smaller)"
        title = f"{self.failed:,} of {self.cases:,} cases failed"
        return charts.draw(
            charts.Chart(title, "p", label, series, log_y=logarithmic), file, overwrite
        )
