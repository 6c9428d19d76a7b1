"""A linear system over states, written as text or as LaTeX."""

from __future__ import annotations

import itertools
import math
import re
from collections.abc import Sequence
from typing import NamedTuple

from flint import fmpq

from exactprob.files.escaping import tex_lines
from exactprob.formulas.printing import Printer
from exactprob.formulas.reading import Quantity, as_function
from exactprob.output.subscripts import Subscript

# An equation with more characters than this as text may not fit a line of a page.
_WIDEST_DISPLAY = 75


class Row(NamedTuple):
    """A right side: a constant, plus each chance times the unknown of that number."""

    constant: int | float
    terms: Sequence[tuple[Quantity, int]] = ()


class System(NamedTuple):
    """Unknown i is the letter with subscript i, and equals row i."""

    letter: str
    subscripts: Sequence[Subscript]
    rows: Sequence[Row]
    symbols: Sequence[str]

    def name(self, i: int, latex: bool = False) -> str:
        text = self.subscripts[i].text
        if latex:
            return f"{self.letter}_{{{self.subscripts[i].latex}}}"
        return f"{self.letter}_{text}" if text.isalnum() else f"{self.letter}_{{{text}}}"

    def sides(self, latex: bool = False) -> list[tuple[str, str]]:
        chances = {chance for row in self.rows for chance, _ in row.terms}
        factors = {chance: _factor(chance, self.symbols, latex) for chance in chances}
        infinity, sides = r"\infty" if latex else "inf", []
        for i, (constant, terms) in enumerate(self.rows):
            parts = [factors[chance] + self.name(j, latex) for chance, j in terms]
            if constant or not parts:
                parts.insert(0, infinity if constant == math.inf else str(constant))
            sides.append((self.name(i, latex), " + ".join(parts)))
        return sides

    def lines(self, latex: bool = False) -> list[str]:
        return [f"{left} = {right}" for left, right in self.sides(latex)]

    def page(self) -> str:
        """Each equation stands alone, so that TeX can break pages, and the lines of a long one."""
        displays = (
            rf"\[ {line} \]"
            if len(text) <= _WIDEST_DISPLAY
            else rf"\begin{{center}} $\displaystyle {line}$ \end{{center}}"
            for text, line in zip(self.lines(), self.lines(latex=True), strict=True)
        )
        return "\n".join(map(tex_lines, displays))

    def array(self) -> str:
        rows = (f"{left} & = & {right}" for left, right in self.sides(latex=True))
        return r"\begin{array}{rcl} " + " \\\\\n".join(rows) + r" \end{array}"


def _factor(chance: Quantity, symbols: Sequence[str], latex: bool) -> str:
    """The chance as it stands before an unknown: factored, unless it is like 1 - p^2."""
    if isinstance(chance, fmpq) and chance == 1:
        return ""
    function = as_function(chance)
    is_complement = re.fullmatch(r"1 - \S+", Printer(symbols).formula(function))
    form = "expanded" if is_complement else "factored"
    text = Printer(symbols, form).formula(function)
    written = Printer(symbols, form, "latex").formula(function) if latex else text
    if "\n" in text or text.startswith("-") or _is_sum(text):
        written = "(" + written.replace("\n", "; ") + ")"
    return written + (r" \, " if latex else "*")


def _is_sum(text: str) -> bool:
    depths = itertools.accumulate((c == "(") - (c == ")") for c in text)
    return any(c in "+-" and not depth for c, depth in zip(text, depths, strict=True))
