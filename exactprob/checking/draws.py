"""Judge a candidate that draws one value on each call, against the whole law."""

from __future__ import annotations

import bisect
import contextlib
import itertools
import math
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from fractions import Fraction

from exactprob.checking import bounds
from exactprob.checking.bounds import Span
from exactprob.checking.comparing import WRONG, Judgement, RandomAnswer, Sight, Standard, as_text
from exactprob.checking.estimates import last_place
from exactprob.checking.means import Mean, mean_of, show, show_ends, span_of
from exactprob.checking.values import is_integer, value_of
from exactprob.errors import InputError, LimitError, UndefinedError, brief
from exactprob.numbers.floats import as_meant
from exactprob.numbers.rounding import readable
from exactprob.questions.distribution import Distribution

IMPOSSIBLE = "impossible value"
# They share the risk equally: outliers, the mean, the chances one by one, and the shape.
_TESTS = 4
# The chance of each value beyond the table may cost a solve.
_MOST_ASKED = 200


class Law(RandomAnswer):
    """The tests are fixed by the table before any draw, and each has its proof in `bounds`."""

    is_drawn = True

    def __init__(self, distribution: Distribution) -> None:
        self.distribution = distribution
        self.mean: Mean | None = None
        self.is_numeric = _has_mean(distribution)
        if self.is_numeric:
            with contextlib.suppress(UndefinedError):
                self.mean = mean_of(distribution)
        chances = {_plain(row.value): span_of(row.pmf) for row in distribution.table()}
        self.chances = {value: span.shortened() for value, span in chances.items() if span.high}
        self._numbers = sorted(Fraction(x) for x in self.chances if isinstance(x, (int, Fraction)))
        self._spelt = {text: x for x in self.chances for text in _spellings(x)}
        self.expected = "draws" + (f" with mean {show(self.mean.span)}" if self.mean else "")

    def judge(self, answers: Sequence[object], risk: Fraction, standard: Standard) -> Judgement:
        share, drawn = risk / _TESTS, [hashable(got) for got in answers]
        counts: Counter[Hashable] = Counter()
        unlisted: dict[Hashable, Fraction] = {}
        blur = Fraction(0)
        for got, count in Counter(drawn).items():
            value, slack = self._read(got, standard)
            counts[value] += count
            if value not in self.chances:
                unlisted[value], blur = slack, blur + slack * count / len(drawn)
        likely = self.mean.likely(len(drawn), share) if self.mean else None
        # There are two events for each value, and one for those beyond the table.
        each = share / (2 * len(self.chances) + 1)
        bias = self.mean.reach(likely) + blur if self.mean and likely else None
        sight = Sight(bias, bounds.visible_gap(len(drawn), each), len(drawn))
        result = Judgement(None, self.expected, _commonest(counts), sight=sight)
        if fault := self._lone_fault(unlisted, share / len(drawn)):
            return result._replace(verdict=fault[0], detail=fault[1])
        detail = self._odd_chance(counts, each) or self._odd_shape(counts, share)
        if likely and not detail:
            detail = _odd_mean(counts, likely, blur)
        if detail and _repeats_itself(drawn):
            detail = (
                f"{detail}; but it repeats itself from call to call, so it is either wrong or "
                "seeds its generator on each call. Seed it once, and not from the clock"
            )
            return result._replace(detail=detail, is_undecided=True)
        return result._replace(verdict=WRONG if detail else None, detail=detail)

    def _read(self, got: Hashable, standard: Standard) -> tuple[Hashable, Fraction]:
        """The value that was meant, and how far rounding may have moved it."""
        if isinstance(got, str) and not self.is_numeric:
            value = got if got in self.chances else self._spelt.get(got.strip(), got.strip())
            return value, Fraction(0)
        number = value_of(got.strip()) if isinstance(got, str) else None
        if isinstance(got, str) and number is None:
            return self._spelt.get(got.strip(), got.strip()), Fraction(0)
        value = _plain(got if number is None else number)
        if value in self.chances or is_integer(got) or not isinstance(value, (int, Fraction)):
            return value, Fraction(0)
        rounded = Fraction(value)
        slack = standard.allowance(rounded) + (last_place(got) / 2 if isinstance(got, str) else 0)
        at = bisect.bisect(self._numbers, rounded)
        near = [x for x in self._numbers[max(at - 1, 0) : at + 1] if abs(x - rounded) <= slack]
        return min(near, key=lambda x: abs(x - rounded), default=rounded), slack

    def _lone_fault(
        self, unlisted: dict[Hashable, Fraction], risk: Fraction
    ) -> tuple[str, str] | None:
        """A verdict that one draw is enough for, so that it needs no independence."""
        likely = self.mean.likely(1, risk) if self.mean and unlisted else None
        for asked, (value, slack) in enumerate(unlisted.items()):
            # This comes first, as the chance of a value far out may take very long to find.
            if likely and isinstance(value, (int, Fraction)):
                is_far = likely.distance(Fraction(value)) > slack
                if is_far and self._is_out_of_reach(value):
                    return WRONG, f"it drew {_name(value)}, which is too far from the mean"
            if asked < _MOST_ASKED and self._is_impossible(value, slack):
                return IMPOSSIBLE, f"it drew {_name(value)}, which has chance 0"
        return None

    def _is_out_of_reach(self, value: int | Fraction) -> bool:
        """Whether the table would have to grow many times over to reach the value."""
        largest = max((abs(x) for x in self._numbers), default=Fraction(0))
        return abs(Fraction(value)) > 10 * largest + 100

    def _is_impossible(self, value: Hashable, slack: Fraction) -> bool:
        law = self.distribution
        if self.is_numeric and not isinstance(value, (int, Fraction)):
            return self.mean is not None or value not in (math.inf, -math.inf)
        # Text may be the spelling of a value beyond the table, and a rounded number may be one.
        is_spelling = isinstance(value, str) and not all(isinstance(x, str) for x in self.chances)
        if is_spelling or (slack and not self.is_numeric):
            return False
        try:
            if span_of(law.pmf(value)).high:
                return False
            if not slack or not isinstance(value, (int, Fraction)):
                return True
            return span_of(law.cdf(value + slack)).high <= span_of(law.cdf(value - 2 * slack)).low
        except (InputError, LimitError, UndefinedError):
            return False

    def _events(self, counts: Counter[Hashable]) -> Iterator[tuple[str, int, Span]]:
        """Each value, each run of them from the first, and the rest: with counts and chances."""
        for value, chance in self.chances.items():
            yield _name(value), counts[value], chance
        count, low, high = 0, Fraction(0), Fraction(0)
        for value, chance in self.chances.items():
            count, low, high = count + counts[value], low + chance.low, high + chance.high
            yield f"a value up to {_name(value)}", count, Span(low, min(high, Fraction(1)))
        yield "a value beyond the table", *self._rest(counts)

    def _rest(self, counts: Counter[Hashable]) -> tuple[int, Span]:
        low = sum((chance.low for chance in self.chances.values()), Fraction(0))
        high = sum((chance.high for chance in self.chances.values()), Fraction(0))
        count = sum(count for value, count in counts.items() if value not in self.chances)
        return count, Span(low, min(high, Fraction(1))).complement()

    def _odd_chance(self, counts: Counter[Hashable], risk: Fraction) -> str:
        draws = counts.total()
        for name, count, chance in self._events(counts):
            if bounds.is_unlikely(Fraction(count, draws), chance, draws, risk):
                return f"{count:,} of {draws:,} draws gave {name}, at a chance of {show(chance)}"
        return ""

    def _odd_shape(self, counts: Counter[Hashable], risk: Fraction) -> str:
        others, rest = self._rest(counts)
        listed = [counts[value] for value in self.chances]
        if bounds.is_misshapen([*listed, others], [*self.chances.values(), rest], risk):
            return f"the counts of the values in {counts.total():,} draws do not fit their chances"
        return ""


def _has_mean(distribution: Distribution) -> bool:
    """Whether the values are numbers. Symbols and residues are refused."""
    try:
        mean = distribution.mean
    except InputError:
        return False
    except UndefinedError:
        return True
    if not isinstance(mean, float):
        span_of(mean)
    return True


def _odd_mean(counts: Counter[Hashable], likely: Span, blur: Fraction) -> str:
    terms = (x * count for x, count in counts.items() if isinstance(x, (int, Fraction)))
    mean = Fraction(sum(terms), counts.total())
    if likely.distance(mean) <= blur:
        return ""
    return (
        f"the mean of {counts.total():,} draws is {readable(mean, digits=6)}, "
        f"and should be from {show_ends(likely)}"
    )


def _repeats_itself(drawn: Sequence[Hashable]) -> bool:
    """Whether the value changes far less often than it would if the same draws were shuffled.

    This only ever withholds a verdict, so it adds no risk.
    """
    changes = sum(before != after for before, after in itertools.pairwise(drawn))
    unequal_pairs = len(drawn) ** 2 - sum(count**2 for count in Counter(drawn).values())
    return 2 * changes * len(drawn) <= unequal_pairs


def hashable(got: object) -> Hashable:
    if type(got) in (int, float, str):
        return got
    if hasattr(got, "tolist"):
        got = got.tolist()
    if isinstance(got, (list, tuple)):
        return tuple(map(hashable, got))
    if isinstance(got, set):
        return frozenset(got)
    return got if isinstance(got, Hashable) else brief(got)


def _plain(value: object) -> Hashable:
    """Numbers become exact, at any depth, with floats read as meant."""
    if isinstance(value, (list, tuple)):
        return tuple(map(_plain, value))
    if isinstance(value, float) and math.isfinite(value):
        return Fraction(str(as_meant(value).value))
    number = None if isinstance(value, (str, bool)) else value_of(value)
    return hashable(value) if number is None else number


def _spellings(value: Hashable) -> set[str]:
    """How a program may print a value, beside a number's digits."""
    if isinstance(value, tuple):
        return {_name(value), " ".join(map(str, value))}
    if value in (0, 1):
        return {str(int(bool(value))), str(bool(value)), str(bool(value)).lower()}
    return {str(value)}


def _name(value: object) -> str:
    if isinstance(value, tuple):
        return f"({', '.join(map(_name, value))}{',' * (len(value) == 1)})"
    return as_text(value) if isinstance(value, (int, Fraction)) else brief(value)


def _commonest(counts: Counter[Hashable]) -> str:
    listed = ", ".join(f"{_name(value)} ({count:,})" for value, count in counts.most_common(5))
    return as_text(listed + ", ..." * (len(counts) > 5))
