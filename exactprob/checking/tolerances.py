"""The tolerance that written test data needs, in the words of each judge."""

from __future__ import annotations

from fractions import Fraction
from typing import NamedTuple

from exactprob.numbers.rounding import decimal

_WHOLE_DOUBLES = 2**53
_POLYGON_CHECKERS = {Fraction(1, 10**places): f"std::rcmp{places}.cpp" for places in (4, 6, 9)}


class Tolerance(NamedTuple):
    """A decimal passes within either size. `largest_whole` is among the answers that are ints."""

    absolute: Fraction
    relative: Fraction
    largest_whole: int | None = None

    @property
    def blurs_wholes(self) -> bool:
        """Whether a judge that reads every number as a double may pass a wrong whole number."""
        if self.largest_whole is None:
            return False
        room = max(self.absolute, self.relative * self.largest_whole)
        # Half of the gap between whole numbers is left for the judge's own rounding.
        return 2 * room >= 1 or self.largest_whole >= _WHOLE_DOUBLES

    def _sizes(self) -> dict[str, str]:
        sizes = {"absolute": self.absolute, "relative": self.relative}
        return {kind: _scientific(size) for kind, size in sizes.items() if size}

    def kattis_flags(self) -> str:
        if self.absolute == self.relative:
            return f"float_tolerance {_scientific(self.absolute)}"
        return " ".join(f"float_{kind}_tolerance {x}" for kind, x in self._sizes().items())

    def advice(self, layout: str, has_words: bool) -> str:
        """For oj and Polygon, whose own comparisons take one size for both kinds of error."""
        errors = " or ".join(f"{x} {kind}" for kind, x in self._sizes().items()) or "0"
        need = f"the decimals need a tolerance of {errors}"
        if self.blurs_wholes:
            need += ", and the whole numbers none"
        is_standard = self.absolute == self.relative and not self.blurs_wholes
        if layout == "oj":
            if is_standard:
                return f"{need}; run oj test --error {_scientific(self.absolute)}"
            return f"{need}; give oj test a checker of your own with --judge-command"
        if is_standard and not has_words and self.absolute in _POLYGON_CHECKERS:
            return f"{need}; choose the checker {_POLYGON_CHECKERS[self.absolute]}"
        return f"{need}; no standard checker does that, so add one of your own"


def _scientific(size: Fraction) -> str:
    exponent = len(str(size.numerator)) - len(str(size.denominator))
    if size < Fraction(10) ** exponent:
        exponent -= 1
    digits = decimal(size / Fraction(10) ** exponent, 15)
    return f"{digits.rstrip('0').rstrip('.')}e{exponent}"
