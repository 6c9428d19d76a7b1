"""What a check found."""

from __future__ import annotations

import dataclasses
from collections import Counter
from fractions import Fraction
from typing import TYPE_CHECKING, Any

from exactprob.checking.comparing import Judgement, Kind, Standard
from exactprob.errors import InputError, printable
from exactprob.files import charts, escaping
from exactprob.numbers.rounding import readable

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_POINTS = 5_000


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
    arguments: tuple[Any, ...] = dataclasses.field(repr=False)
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


class Report:
    """`failures` starts with the few, shrunk, that `str(report)` shows."""

    def __init__(self, standard: Standard) -> None:
        self.cases = self.failed = 0
        self.failures: list[Failure] = []
        self.warnings: list[str] = []
        self._standard, self._examples = standard, 0
        self._families: Counter[str] = Counter()
        self._failed_families: Counter[str] = Counter()
        self._verdicts: Counter[str] = Counter()
        self._worst: dict[str, tuple[Fraction, str]] = {}
        self._points: list[tuple[Fraction, Fraction, bool]] = []
        self._tiny = 0

    @property
    def ok(self) -> bool:
        return not self.failed

    def __bool__(self) -> bool:
        return self.ok

    def raise_if_failed(self) -> None:
        __tracebackhide__ = True
        if not self.ok:
            raise AssertionError(str(self))

    def _count(self, family: str, text: str, place: Any, kind: Kind, judgement: Judgement) -> None:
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
        errors = {"absolute": error} | ({"relative": error / abs(expected)} if expected else {})
        if kind != "integer":
            errors["ulp"] = error / self._standard.precision.ulp(expected)
            self._tiny += 0 < abs(expected) <= self._standard.absolute
        for name, size in errors.items():
            if name not in self._worst or size > self._worst[name][0]:
                self._worst[name] = Fraction(size), text
        if isinstance(place, (int, Fraction)) and len(self._points) < _MOST_POINTS:
            self._points.append((Fraction(place), error, bool(judgement.verdict)))

    def _finish(self, examples: int) -> None:
        self._examples = examples
        if self._tiny:
            self.warnings.append(
                f"in {self._tiny} cases the true value is smaller than the tolerance "
                f"{readable(self._standard.absolute)}, so 0 would pass; use a relative one alone"
            )
        if len(self.failures) < self.failed:
            self.warnings.append(
                f"only {len(self.failures):,} failures are listed; --format csv lists every row"
            )

    def to_dict(self) -> dict[str, Any]:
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

    def __str__(self) -> str:
        cases = f"{self.cases:,} case" + "s" * (self.cases != 1)
        verdicts = ", ".join(f"{count:,} {name}" for name, count in self._verdicts.most_common())
        parts = [f"{cases} passed" if self.ok else f"{self.failed:,} of {cases} failed: {verdicts}"]
        if not self.ok and len(self._families) > 1:
            rows = [[f, str(self._failed_families[f]), str(n)] for f, n in self._families.items()]
            parts.append(escaping.text_table([["family", "failed", "cases"], *rows]))
        unit = {"ulp": f"{self._standard.precision.name} ulp"}
        worst = [
            [
                f"worst {unit.get(name, name)} error",
                readable(error, digits=3),
                f"at {text}" * bool(text),
            ]
            for name, (error, text) in self._worst.items()
            if error
        ]
        parts += [escaping.text_table(worst)] * bool(worst)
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
        label = "absolute error" + " (the lowest row includes all smaller)" * logarithmic
        title = f"{self.failed:,} of {self.cases:,} cases failed"
        return charts.draw(
            charts.Chart(title, "p", label, series, log_y=logarithmic), file, overwrite
        )
