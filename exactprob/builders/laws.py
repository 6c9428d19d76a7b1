"""Read and check the chances of a step. Games repeat a few lists, so each is read once."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from fractions import Fraction
from typing import Any

from flint import fmpq

from exactprob.algebra.elements import Element
from exactprob.algebra.rings import Ring, Scalar
from exactprob.errors import InputError
from exactprob.formulas.piecewise import Piecewise, Symbolic, bind, function_of
from exactprob.formulas.printing import Printer, describe
from exactprob.formulas.reading import Quantity, as_function, read_quantity
from exactprob.numbers.reading import Kind

# The number of a list of chances, and which of the chances as given are not zero, unless all.
Law = tuple[int, Sequence[bool] | None]

_REMEMBERED = 256


def _key(value: Any) -> Any:
    """Equal keys mean equal readings. The type keeps True from 1, and 0.1 from its binary value."""
    if type(value) is Fraction:
        return value.as_integer_ratio()
    return function_of(value) if isinstance(value, Symbolic) else (type(value), value)


class Quantities:
    """Distinct numbers and formulas, numbered in the order they came."""

    def __init__(self) -> None:
        self.values: list[Quantity] = []
        self._numbers: dict[Hashable, int] = {}

    def add(self, given: object, name: str, kind: Kind = "number") -> int:
        key = _key(given)
        try:
            return self._numbers[key]
        except (KeyError, TypeError):
            self.values.append(read_quantity(given, name, kind))
        self._numbers[key] = len(self.values) - 1
        return len(self.values) - 1


def total_of(chances: Sequence[Quantity]) -> Quantity:
    if all(isinstance(chance, fmpq) for chance in chances):
        return sum(chances, fmpq(0))
    total = bind([as_function(chance) for chance in chances], lambda *xs: [((), sum(xs))])
    constant = total.sole_value()
    return constant if isinstance(constant, fmpq) else total


def describe_quantity(value: Quantity) -> str:
    return describe(value) if isinstance(value, fmpq) else Printer(()).formula(value, short=True)


def require_distribution(chances: Sequence[Quantity], advice: str = "") -> None:
    for chance in chances:
        if isinstance(chance, fmpq) and chance < 0:
            raise InputError(f"the chance {describe(chance)} is negative")
        if isinstance(chance, Piecewise) and any(isinstance(v, float) for _, v in chance.cases):
            raise InputError("a chance is infinite")
    total = total_of(chances)
    if total != 1:
        raise InputError(f"the chances sum to {describe_quantity(total)}, not 1{advice}")


class Laws:
    """The distinct lists of chances of a game, each as numbers into `chances`."""

    def __init__(self) -> None:
        self.chances = Quantities()
        self.laws: list[tuple[int, ...]] = []
        self._by_value: dict[Hashable, Law] = {}
        # The chances are held with their law, so that their ids cannot pass to other objects.
        self._by_identity: dict[tuple[int, ...], tuple[Law, Sequence[object]]] = {}

    def read(self, given: Sequence[Any]) -> Law:
        identities = tuple(map(id, given))
        if known := self._by_identity.get(identities):
            return known[0]
        try:
            key: Hashable = tuple(map(Fraction.as_integer_ratio, given))
        except AttributeError:  # Not all of them are fractions.
            key = tuple(map(_key, given))
        try:
            law = self._by_value[key]
        except (KeyError, TypeError):
            law = self._add(given)
            self._by_value[key] = law
        if len(self._by_identity) < _REMEMBERED:
            self._by_identity[identities] = law, given
        return law

    def _add(self, given: Sequence[object]) -> Law:
        numbers = [self.chances.add(chance, "a chance", "chance") for chance in given]
        values = [self.chances.values[number] for number in numbers]
        require_distribution(values)
        kept = [(v.sole_value() if isinstance(v, Piecewise) else v) != 0 for v in values]
        self.laws.append(tuple(number for number, keep in zip(numbers, kept, strict=True) if keep))
        return len(self.laws) - 1, None if all(kept) else kept

    def weigh(self, ring: Ring, chances: Sequence[Scalar]) -> list[tuple[list[Element], Element]]:
        """Each law as weights over a total, when the chances have these values."""
        parts = [ring.split(chance) for chance in chances]
        return [ring.align([parts[number] for number in law]) for law in self.laws]
