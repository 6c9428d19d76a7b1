"""How a question is answered: exactly, modulo a number, or within proved bounds."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple, Protocol, TypeAlias, cast

from flint import fmpq

from exactprob import limits
from exactprob.algebra.ratios import Ratio, fractions
from exactprob.algebra.rings import INTEGERS, RationalFunction, Ring, Scalar
from exactprob.errors import InputError, LimitError
from exactprob.formulas import calculus
from exactprob.formulas.piecewise import Piecewise, Value, plain
from exactprob.linear.arithmetics import Arithmetic, N
from exactprob.linear.arithmetics.intervals import Intervals
from exactprob.linear.arithmetics.ratios import Ratios
from exactprob.linear.arithmetics.residues import NotInvertible, Residues
from exactprob.linear.verified.floats import DOUBLES, FloatFormat, Imprecise
from exactprob.numbers.enclosure import Enclosure, ends
from exactprob.numbers.exact import Exact
from exactprob.numbers.rounding import residue
from exactprob.sparse.values import Amounts


class Undefined(NamedTuple):
    """In place of one value among many, where there is none."""

    reason: str


# A finite value as a mode gives it. The only floats are inf and -inf.
Finite: TypeAlias = Exact | Scalar | int | Enclosure
Found: TypeAlias = Finite | float | Piecewise | Undefined

_DOUBLE_DIGITS, _DOUBLED_DIGITS, _SPARE_DIGITS = 14, 28, 20
_DOUBLINGS = 6
_DIGITS_FOR_A_COMPLEMENT = 12


class Question(Protocol):
    def __call__(self, arithmetic: Arithmetic[N], /) -> Sequence[N]: ...


class Mode(Protocol):
    def values(self, question: Question, ring: Ring) -> Sequence[Finite]: ...


@dataclass(frozen=True)
class Exactly:
    def values(self, question: Question, ring: Ring) -> Sequence[Finite]:
        return finished(question(Ratios(ring, advises=True)), ring)


def finished(ratios: Sequence[Ratio], ring: Ring) -> Sequence[Finite]:
    return [ratio.reduced() for ratio in ratios] if ring.symbols else fractions(ratios)


@dataclass(frozen=True)
class Modulo:
    """Where the work meets a factor of the modulus, the exact answer says if there is a residue."""

    modulus: int

    def values(self, question: Question, ring: Ring) -> Sequence[Finite]:
        try:
            return [number.value for number in question(Residues(self.modulus))]
        except NotInvertible as error:
            cause = str(error)
        try:
            return [residue(value, self.modulus) for value in fractions(question(Ratios(INTEGERS)))]
        except LimitError as error:
            raise LimitError(
                f"{cause} shares a factor with the modulus {self.modulus}, so the residue has to "
                f"come from the exact answer; but {error}"
            ) from None


@dataclass(frozen=True)
class Enclosed:
    """The precision rises until every enclosure is narrow. The exact answer is the last resort."""

    digits: int

    def precisions(self) -> Iterator[FloatFormat]:
        if self.digits <= _DOUBLE_DIGITS:
            yield DOUBLES
        if self.digits <= _DOUBLED_DIGITS:
            yield FloatFormat(doubled=True)
        for doubling in range(_DOUBLINGS + 1):
            length = (self.digits + _SPARE_DIGITS) << doubling
            limits.require("digits", length, f"an enclosure of {self.digits:,} digits")
            yield FloatFormat(length)

    def values(self, question: Question, ring: Ring) -> Sequence[Finite]:
        tried_exactly = False
        for precision in self.precisions():
            arithmetic = Intervals(precision, self.digits)
            try:
                with precision.in_use():
                    found = question(arithmetic)
            except Imprecise:
                continue
            wide = [x for x in found if not x.is_narrow(arithmetic.scale)]
            if not wide:
                return [interval.enclosure for interval in found]
            # No precision narrows an enclosure of exactly 0 enough.
            if precision.digits and not tried_exactly and not any(x.size for x in wide):
                tried_exactly = True
                with contextlib.suppress(LimitError):
                    return self._exactly(question)
        return self._exactly(question)

    def _exactly(self, question: Question) -> list[Enclosure]:
        values = (ratio.reduced() for ratio in question(Ratios(INTEGERS)))
        return [Enclosure(value, value, self.digits) for value in values]


def constant(mode: Mode, value: int | fmpq) -> Finite:
    return mode.values(lambda arithmetic: [arithmetic.number(fmpq(value))], INTEGERS)[0]


def as_value(result: Found) -> Value | Piecewise:
    """An exact result, in the types that formulas are made of."""
    if isinstance(result, Fraction):
        return fmpq(result.numerator, result.denominator)
    assert isinstance(result, (fmpq, RationalFunction, float, Piecewise))
    return result


def require_numbers(mode: Mode, symbols: Iterable[str]) -> None:
    if not isinstance(mode, Exactly) and (names := ", ".join(symbols)):
        raise InputError(f"a residue or an enclosure needs numbers; give {names} a value")


def converted(exact: Found, mode: Mode) -> Found:
    """An exact result, as the mode gives it."""
    if isinstance(exact, Piecewise):
        require_numbers(mode, exact.symbols)
    if isinstance(mode, Exactly) or not isinstance(exact, (int, Fraction)):
        return exact
    return constant(mode, fmpq(exact.numerator, exact.denominator))


def add(mode: Mode, first: Found, second: Found) -> Found:
    """Of two finite results."""
    if isinstance(first, Piecewise) and isinstance(second, Piecewise):
        return calculus.add(first, second)
    total = cast(int, first) + cast(int, second)
    return total % mode.modulus if isinstance(mode, Modulo) else total


def mixed(mode: Mode, weights: Amounts, values: Sequence[Found]) -> Found:
    """The mean of some results, with these chances."""
    if undefined := [x for x in values if isinstance(x, Undefined)]:
        return undefined[0]
    chances = [weights.table.entry(number) for number in weights.numbers.tolist()]
    if isinstance(mode, Exactly) or float in map(type, values):
        total = plain(fmpq(0))
        for chance, value in zip(chances, values, strict=True):
            if isinstance(mode, Exactly) or isinstance(value, float):
                term = calculus.multiply(_as_function(chance), _as_function(as_value(value)))
                total = calculus.add(total, term)
        if not total.cases:
            return Undefined("the mean over the starts is undefined: one has inf, and one -inf")
        return total if total.symbols else total.cases[0].value
    mean: Found = constant(mode, 0)
    for chance, value in zip(chances, values, strict=True):
        mean = add(mode, mean, cast(int, constant(mode, cast(fmpq, chance))) * cast(int, value))
    return mean


def _as_function(value: Value | Piecewise) -> Piecewise:
    return value if isinstance(value, Piecewise) else plain(value)


def complements(chances: Callable[[Mode], Sequence[Found]], mode: Mode) -> list[Found]:
    """One minus each chance."""
    if isinstance(mode, Modulo):
        return [(1 - cast(int, residue)) % mode.modulus for residue in chances(mode)]
    if isinstance(mode, Enclosed):
        # The subtraction loses digits near 1. Where it loses too many, the exact answer is taken.
        close = chances(Enclosed(mode.digits + _DIGITS_FOR_A_COMPLEMENT))
        bounds = [ends(1 - cast(Enclosure, chance)) for chance in close]
        if all((high - low) * 10 ** (mode.digits + 1) <= low for low, high in bounds):
            return [Enclosure(low, high, mode.digits) for low, high in bounds]
    exact = cast(Sequence[Exact | Piecewise], chances(Exactly()))
    rests = (calculus.complement(x) if isinstance(x, Piecewise) else 1 - x for x in exact)
    return [converted(cast(Found, rest), mode) for rest in rests]
