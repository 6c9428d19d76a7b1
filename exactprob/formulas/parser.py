"""Text such as 1 - p^2, read by recursive descent. It is never evaluated as Python."""

from __future__ import annotations

import re

from flint import fmpq

from exactprob.algebra.rings import require_product, variable
from exactprob.errors import InputError, LimitError, brief
from exactprob.formulas import calculus
from exactprob.formulas.piecewise import Piecewise, plain
from exactprob.numbers.reading import read_number

MAX_LENGTH = 10_000
MAX_DEPTH = 50
MAX_DEGREE = 2_000
MAX_DIGITS = 2_000_000

# Words for missing or special values must not pass as symbols.
_RESERVED = frozenset(
    {"nan", "snan", "inf", "infinity", "oo", "true", "false", "none", "null", "na", "pi"}
)
_MONTH = "(jan|feb|m[aä]r|apr|ma[iy]|ju[nl]|aug|sep|o[ck]t|nov|de[cz])[a-z]*"
_DATE = re.compile(
    rf"\d{{1,4}}([-/])\d\d?\1\d{{1,4}}|\d\d?[-/. ]+{_MONTH}([-/ ]\d+)?|{_MONTH}[-/ ]\d+",
    re.IGNORECASE,
)
_RAISED = "⁰¹²³⁴⁵⁶⁷⁸⁹"
_STACKED = (
    rf"[{_RAISED}]\s*(\^|\*\*|⁻)|[{_RAISED}]\s+[{_RAISED}]|(\^|\*\*)[-+\s]*[0-9]+\s*⁻?[{_RAISED}]"
)
_OPERATORS = str.maketrans({"−": "-", "–": "-", "×": "*", "·": "*", "÷": "/"})
_TOKEN = re.compile(
    r"\s*(?:(?P<number>(?:\d[\d_]*(?:[.,]\d+|\.)?|\.\d+)(?:[eE][-+]?\d+)?%?|[¼-¾⅐-⅞])"
    r"|(?P<name>[^\W\d_]\w*)|(?P<operator>\*\*|[-+*/^()]))"
)


def is_symbol_name(name: str) -> bool:
    return name.isidentifier() and name[0].isalpha() and name.lower() not in _RESERVED


def parse(text: str, name: str) -> Piecewise:
    parser = _Parser(text, name)
    result = parser.sum()
    if len(parser.tokens) > 1:
        raise parser.error(f"{brief(parser.tokens[-1][1])} is out of place")
    return result


class _Parser:
    def __init__(self, text: str, name: str) -> None:
        self.subject = f"{name} = {brief(text)}"
        self.name = name
        self.depth = 0
        self.digits = 0.0
        if len(text) > MAX_LENGTH:
            raise self.too_large(f"is longer than {MAX_LENGTH:,} characters")
        if _DATE.fullmatch(text.strip()):
            raise self.error("it looks like a date, which is what a spreadsheet makes of 1/2")
        if text.strip().lower() == "n/a":
            raise self.error("the value is missing")
        text = text.translate(_OPERATORS)
        if re.search(_STACKED, text):
            raise self.error("a raised exponent and a ^ need brackets between them")
        text = re.sub(f"⁻?[{_RAISED}]+", self.lower, text).strip()
        self.tokens: list[tuple[str, str]] = []
        at = 0
        while at < len(text):
            match = _TOKEN.match(text, at)
            if match is None:
                raise self.error(f"{brief(text[at:].lstrip()[0])} is not allowed")
            kind = str(match.lastgroup)
            self.tokens.append((kind, match[kind]))
            at = match.end()
        self.tokens.append(("end", ""))
        self.tokens.reverse()

    @staticmethod
    def lower(raised: re.Match[str]) -> str:
        """The space ends the exponent, so that the 3 of p²3 cannot join it."""
        return "^" + raised[0].translate(str.maketrans(_RAISED + "⁻", "0123456789-")) + " "

    def error(self, cause: str) -> InputError:
        return InputError(f"{self.subject} is neither a number nor a formula: {cause}")

    def too_large(self, cause: str) -> LimitError:
        return LimitError(
            f"{self.subject} {cause}, which is the limit for text. To go past it, build the "
            "formula in Python from exactprob.symbol"
        )

    def take(self, *operators: str) -> str | None:
        return self.tokens.pop()[1] if self.tokens[-1][1] in operators else None

    def charge(self, *factors: tuple[Piecewise, int]) -> None:
        """Count the size of the next result against the limits, before it is computed."""
        values = [(f.cases[0].value, exponent) for f, exponent in factors]
        finite = [(value, exponent) for value, exponent in values if not isinstance(value, float)]
        degree, digits = require_product(finite, self.subject)
        self.digits = max(self.digits, digits) + digits / 20
        if degree > MAX_DEGREE:
            raise self.too_large(f"has a degree above {MAX_DEGREE:,}")
        if self.digits > MAX_DIGITS:
            raise self.too_large(f"has more than {MAX_DIGITS:,} digits")

    def defined(self, result: Piecewise) -> Piecewise:
        if not result.cases:
            raise self.error("it divides by zero")
        return result

    def sum(self) -> Piecewise:
        left = self.product()
        while operator := self.take("+", "-"):
            right = self.product()
            if left.cases[0].guard or right.cases[0].guard:  # Denominators multiply.
                self.charge((left, 1), (right, 1))
            left = (calculus.add if operator == "+" else calculus.subtract)(left, right)
        return left

    def product(self) -> Piecewise:
        left, divided = self.signed(), False
        while True:
            operator = self.take("*", "/")
            if operator is None:
                kind, token = self.tokens[-1]
                if token != "(" and (kind != "name" or self.after_name):
                    return left
                if divided:
                    raise self.error("a product after / needs * or brackets, as in 1/(2p)")
            right = self.signed()
            self.charge((left, 1), (right, 1))
            divided = operator == "/"
            left = self.defined((calculus.divide if divided else calculus.multiply)(left, right))

    def signed(self) -> Piecewise:
        self.depth += 1
        if self.depth > MAX_DEPTH:
            raise self.too_large(f"is nested more than {MAX_DEPTH} deep")
        if operator := self.take("+", "-"):
            result = calculus.multiply(plain(fmpq(1 if operator == "+" else -1)), self.signed())
        else:
            result = self.power()
        self.depth -= 1
        return result

    def power(self) -> Piecewise:
        base = self.atom()
        if not self.take("^", "**"):
            return base
        exponent = self.signed()
        times = exponent.cases[0].value
        if exponent.symbols or not isinstance(times, fmpq) or times.q != 1:
            raise self.error("an exponent must be a whole number")
        self.charge((base, abs(int(times))))
        return self.defined(calculus.power(base, int(times)))

    def atom(self) -> Piecewise:
        kind, token = self.tokens.pop()
        if kind == "number":
            result = plain(read_number(token, self.name))
            self.charge((result, 1))
        elif kind == "name":
            if not is_symbol_name(token):
                raise self.error(f"{brief(token)} cannot name a symbol")
            if len(token) > 1 and self.tokens[-1][1] == "(":
                raise self.error(f"functions such as {brief(token)} are not supported")
            result = plain(variable(token))
        elif token == "(":
            result = self.sum()
            if not self.take(")"):
                raise self.error("a bracket is not closed")
        else:
            raise self.error(f"{brief(token)} is out of place" if token else "it ends too soon")
        self.after_name = kind == "name"
        return result
