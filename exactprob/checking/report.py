"""What a check found."""

from __future__ import annotations

import dataclasses
from collections import Counter
from decimal import ROUND_CEILING, Context
from fractions import Fraction
from typing import TYPE_CHECKING

from exactprob.checking import plotting
from exactprob.checking.comparing import FALSE_ALARM, Judgement, Sight, Standard, is_underflow
from exactprob.checking.trials import Trial
from exactprob.errors import printable
from exactprob.files import escaping
from exactprob.numbers.rounding import readable
from exactprob.output import charts

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MOST_POINTS = 5_000
_SKIPS_SHOWN = 3
_LONGEST_INPUT, _LONGEST_COMMAND = 200, 2_000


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
                _one_line(self.input)
                + (f"  (shrunk from {_one_line(self.shrunk_from)})" if self.shrunk_from else ""),
            ],
            ["row", ", ".join(f"{name}={cell}" for name, cell in (self.columns or {}).items())],
            ["expected", self.expected],
            ["got", self.got or "(nothing)"],
            ["exact", self.exact if self.exact != self.expected else ""],
            *(["cause", cause] for cause in self.causes),
            [
                "reproduce",
                self.reproduce
                if len(self.reproduce) <= _LONGEST_COMMAND
                else "(too long to show; the JSON has it)",
            ],
        ]
        title = printable(self.verdict + (f": {self.detail}" if self.detail else ""))
        return title + "\n" + escaping.text_table([["", *line] for line in lines if line[1]])


def _one_line(text: str) -> str:
    line = text.replace("\n", " / ")
    return line if len(line) <= _LONGEST_INPUT else line[:_LONGEST_INPUT] + "..."


def counted(cases: int) -> str:
    return "1 case" if cases == 1 else f"{cases:,} cases"


def _rounded_up(size: Fraction) -> float:
    """To three digits."""
    return float(Context(prec=3, rounding=ROUND_CEILING).divide(size.numerator, size.denominator))


def _listed(title: str, skips: list[Skip]) -> str:
    lines = [title]
    for skip in skips[:_SKIPS_SHOWN]:
        lines.append(
            f"  {_one_line(skip.input)}: {skip.reason}" if skip.input else f"  {skip.reason}"
        )
    if len(skips) > _SKIPS_SHOWN:
        lines.append(f"  and {len(skips) - _SKIPS_SHOWN:,} more")
    return "\n".join(map(printable, lines))


class Report:
    """`failures` starts with the few, shrunk, that `str(report)` shows.

    For a simulation, `detectable_bias` is the error in its mean past which every case fails, and
    `detectable_gap` that in the share of any one value, over at least `draws` calls a case.
    """

    # The class holds these, as a report from an earlier release lacks them.
    is_statistical = False
    detectable_bias: float | None = None
    detectable_gap: float | None = None
    draws: int | None = None
    _repeats = False

    def __init__(self, standard: Standard, names: tuple[str, ...] = ()) -> None:
        self.cases = self.failed = 0
        self.failures: list[Failure] = []
        self.skipped: list[Skip] = []
        self.undecided: list[Skip] = []
        self.warnings: list[str] = []
        self._names = names
        self._standard, self._examples = standard, 0
        self._families: Counter[str] = Counter()
        self._failed_families: Counter[str] = Counter()
        self._verdicts: Counter[str] = Counter()
        self._worst: dict[str, tuple[Fraction, str]] = {}
        self._points: list[tuple[tuple[object, ...], Fraction | None, bool]] = []
        self._tiny = self._underflows = 0

    def __setstate__(self, state: dict[str, object]) -> None:
        """A report from an earlier release lacks the newer fields."""
        newer: dict[str, object] = {
            "skipped": [],
            "undecided": [],
            "_underflows": 0,
            "_names": ("p",),
        }
        vars(self).update(newer | state)
        if "_names" not in state:  # Its points hold p alone.
            self._points = [((p,), error, failed) for p, error, failed in self._points]

    @property
    def ok(self) -> bool:
        """Whether something passed, and nothing failed or drew the same value over and over."""
        return self.cases > len(self.undecided) and not self.failed and not self._repeats

    def __bool__(self) -> bool:
        return self.ok

    def raise_if_failed(self) -> None:
        __tracebackhide__ = True
        if not self.ok:
            raise AssertionError(str(self))

    def _skip(self, text: str, reason: str) -> None:
        self.skipped.append(Skip(text, reason))

    def _count(self, case: Trial, text: str, judgement: Judgement) -> None:
        self.cases += 1
        self._families[case.family] += 1
        if judgement.sight is not None:
            self._see(judgement.sight)
            self._repeats |= judgement.is_undecided and judgement.sight.draws is not None
        if judgement.verdict:
            self.failed += 1
            self._failed_families[case.family] += 1
            self._verdicts[judgement.verdict] += 1
        elif judgement.is_undecided:
            reason = f"{judgement.got} may or may not be close enough to {judgement.expected}"
            self.undecided.append(Skip(text, judgement.detail or reason))
            return
        before = self._tiny, self._underflows
        errors = [self._measure(part, text) for part in judgement.parts or (judgement,)]
        self._tiny = min(self._tiny, before[0] + 1)
        self._underflows = min(self._underflows, before[1] + 1)
        error = max((error for error in errors if error is not None), default=None)
        failed = bool(judgement.verdict)
        if (failed or error is not None) and len(self._points) < _MOST_POINTS:
            self._points.append((case.arguments, error, failed))

    def _see(self, sight: Sight) -> None:
        self.is_statistical = True
        if sight.bias is not None:
            self.detectable_bias = max(self.detectable_bias or 0, _rounded_up(sight.bias))
        if sight.gap is not None:
            self.detectable_gap = max(self.detectable_gap or 0, _rounded_up(sight.gap))
        if sight.draws is not None:
            self.draws = min(self.draws or sight.draws, sight.draws)

    def _measure(self, judgement: Judgement, text: str) -> Fraction | None:
        """Note one value's errors, and give the one that was asked about."""
        if judgement.pair is None:
            return None
        kind, (expected, got) = judgement.kind, judgement.pair
        error = abs(got - expected)
        errors = {"absolute": error}
        is_exact = judgement.sight is None
        if is_exact and not judgement.verdict and is_underflow(expected, got, self._standard):
            self._underflows += 1
        elif is_exact:
            if expected:
                errors["relative"] = error / abs(expected)
            if kind not in ("integer", "whole"):
                errors["ulp"] = error / self._standard.precision.ulp(expected)
        if (
            is_exact
            and kind not in ("integer", "whole")
            and 0 < abs(expected) <= self._standard.absolute
        ):
            self._tiny += 1
        for name, size in errors.items():
            if name not in self._worst or size > self._worst[name][0]:
                self._worst[name] = Fraction(size), text
        return errors.get(self._error_name, None if error else error)

    @property
    def _error_name(self) -> str:
        return "absolute" if self.is_statistical else self._standard.error_name

    def _finish(self, examples: int) -> None:
        self._examples = examples
        if self.skipped:
            self.warnings.append(_listed(f"skipped {counted(len(self.skipped))}", self.skipped))
        if self.undecided:
            why = "" if self.is_statistical else ", as the enclosure is too wide"
            title = f"{counted(len(self.undecided))} undecided{why}"
            self.warnings.append(_listed(title, self.undecided))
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

    def to_dict(self) -> dict[str, object]:
        """The report as JSON values."""
        undecided = [dataclasses.asdict(case) for case in self.undecided]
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
            **({"undecided": undecided} if undecided else {}),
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
            **({"simulation": self._statistics()} if self.is_statistical else {}),
        }

    def _statistics(self) -> dict[str, float | None]:
        return {
            "false_alarm": float(FALSE_ALARM),
            "detectable_bias": self.detectable_bias,
            "detectable_gap": self.detectable_gap,
            "draws": self.draws,
        }

    def _power(self) -> str:
        sizes = {"the mean": self.detectable_bias, "the chance of a value": self.detectable_gap}
        seen = " or ".join(f"{x:g} in {name}" for name, x in sizes.items() if x is not None)
        calls = f"in {self.draws:,} draws a case, " if self.draws else ""
        promise = f"a right simulation fails with a chance below {readable(FALSE_ALARM)}"
        return f"{promise}\n{calls}a bias above {seen} could have been seen" if seen else promise

    def _headline(self) -> str:
        if not self.cases:
            return "no case could be checked"
        undecided = f"; {len(self.undecided):,} undecided" if self.undecided else ""
        if not self.failed:
            return f"{counted(self.cases - len(self.undecided))} passed{undecided}"
        verdicts = ", ".join(f"{count:,} {name}" for name, count in self._verdicts.most_common())
        return f"{self.failed:,} of {counted(self.cases)} failed: {verdicts}{undecided}"

    def __str__(self) -> str:
        parts = [self._headline(), *([self._power()] if self.is_statistical else [])]
        if self.failed and len(self._families) > 1:
            rows = [[f, str(self._failed_families[f]), str(n)] for f, n in self._families.items()]
            parts.append(escaping.text_table([["family", "failed", "cases"], *rows]))
        unit = {"ulp": f"{self._standard.precision.name} ulp"}
        worst = [
            [
                f"worst {unit.get(name, name)} error",
                readable(error, digits=3),
                f"at {_one_line(text)}" if text else "",
            ]
            for name, (error, text) in self._worst.items()
            if error
        ]
        if worst:
            parts.append(escaping.text_table(worst))
        parts += map(str, self.failures[: self._examples])
        return "\n\n".join(parts + [f"warning: {text}" for text in self.warnings])

    __repr__ = __str__

    def plot(
        self, file: charts.File = None, *, ax: Axes | None = None, overwrite: bool = False
    ) -> Figure:
        """Plot the error that was asked about, against the parameter that explains it best."""
        points = [plotting.Point(*point) for point in self._points]
        width = min((len(point.arguments) for point in points), default=0)
        names = [*self._names, *(f"argument {i + 1}" for i in range(len(self._names), width))]
        title = f"{self.failed:,} of {self.cases:,} cases failed"
        chart = plotting.chart(points, names[:width], self._error_name, title)
        return charts.draw(chart, file, overwrite, ax)
