"""Causes of a wrong value that can be computed from it, the right value and the input."""

from __future__ import annotations

import itertools
import math
import struct
from collections.abc import Iterator
from fractions import Fraction

from exactprob.numbers.rounding import readable
from exactprob.problems.space import Inputs

_WORDS = (32, 64)
_LEAST_NORMAL = {"a double": Fraction(1, 2**1022), "a float32": Fraction(1, 2**126)}
_LEAST_STEP = {"a double": Fraction(1, 2**1074), "a float32": Fraction(1, 2**149)}
_SINGLE_ULP = Fraction(1, 2**23)
# Rounded digits are evidence of a float32 only if their last place is this share of a step or less.
_FINE = Fraction(1, 25)
_MOST_SINGLE_ULPS = 10_000
# A product this little past a word's end is no accident, where the input has been shrunk to it.
_JUST_PAST = Fraction(101, 100)
_MOST_FACTORS = 8


def explain(
    expected: Fraction | int, got: Fraction | float, inputs: Inputs, modulus: int | None
) -> dict[str, str]:
    found: dict[str, str] = {}
    if isinstance(got, float) and not math.isfinite(got):
        if abs(Fraction(expected)) >= 2**1024:
            found["overflow"] = "the exact value is too large for a double"
    elif modulus is not None and (Fraction(got) - expected) % modulus == 0:
        found["unreduced"] = f"the answer is right modulo {modulus}, but was left unreduced"
    else:
        found |= _wrapped(expected, Fraction(got), modulus)
        if modulus is None:
            found |= _underflow(expected, Fraction(got)) or _single(expected, Fraction(got))
    return found or _at_a_word_edge(inputs)


def _wrapped(expected: Fraction | int, got: Fraction, modulus: int | None) -> dict[str, str]:
    for bits in reversed(_WORDS):
        if got != expected and (got - expected) % 2**bits == 0 and abs(got) <= 2**bits:
            return {"overflow": f"the answer is the right one after an overflow at 2^{bits - 1}"}
    if modulus is not None and got < 0 and got.denominator == 1:
        bits = 31 if 2**31 <= (modulus - 1) ** 2 < 2**63 else 63
        if (modulus - 1) ** 2 >= 2**bits:
            return {
                "overflow": f"the answer is negative, and a product of residues can pass 2^{bits}"
            }
    return {}


def _underflow(expected: Fraction | int, got: Fraction) -> dict[str, str]:
    for name, least in _LEAST_NORMAL.items():
        is_lost = not got or abs(got - expected) <= _MOST_SINGLE_ULPS * _LEAST_STEP[name]
        if 0 < abs(Fraction(expected)) < least and abs(got) < least and is_lost:
            return {"underflow": f"underflow: the exact value is too small for {name}"}
    return {}


def _single(expected: Fraction | int, got: Fraction) -> dict[str, str]:
    """A short decimal, or a number of few bits, is near a float32 by its nature."""
    if not _LEAST_NORMAL["a float32"] < abs(got) < 2**127:
        return {}
    nearest = Fraction(struct.unpack("f", struct.pack("f", float(got)))[0])
    spacing = _SINGLE_ULP * Fraction(2) ** (math.frexp(float(got))[1] - 1)
    ulps, is_plain = abs(got - expected) / spacing, (nearest / spacing) % 256 == 0
    # Where the steps are small, most whole numbers, halves and quarters are float32s.
    is_plain |= got.denominator <= 4 and _FINE * spacing < 1
    if ulps > _MOST_SINGLE_ULPS or is_plain:
        return {}
    if got != nearest and not _is_rounded_from(got, nearest, _FINE * spacing):
        return {}
    what = "is a float32" if got == nearest else "has the digits of a float32"
    return {
        "single": f"single precision: the answer {what}, {readable(ulps, digits=2)} of its "
        "steps from the exact value"
    }


def _is_rounded_from(got: Fraction, value: Fraction, coarsest: Fraction) -> bool:
    """Whether `got` is the value rounded at some decimal place, of that size or finer."""
    unit = Fraction(1)
    while unit > coarsest:
        unit /= 10
    while 2 * abs(got - value) <= unit:
        if got % unit == 0:
            return True
        unit /= 10
    return False


def _at_a_word_edge(inputs: Inputs) -> dict[str, str]:
    for text, product in _products([x for x in inputs if isinstance(x, int) and x > 0]):
        for bits in _WORDS:
            if 2 ** (bits - 1) <= product <= 2 ** (bits - 1) * _JUST_PAST:
                return {
                    "overflow": f"{text} has just passed 2^{bits - 1}, where an integer overflows"
                }
    return {}


def _products(wholes: list[int]) -> Iterator[tuple[str, int]]:
    factors = {str(n): n for n in wholes[:_MOST_FACTORS]}
    if len(wholes) > 1:
        factors[f"({' + '.join(map(str, wholes))})"] = sum(wholes)
    for (text, n), power in itertools.product(factors.items(), (1, 2, 3, 4)):
        yield f"{text}^{power}" if power > 1 else text, n**power
    for first, second in itertools.combinations(wholes[:_MOST_FACTORS], 2):
        yield f"{first} * {second}", first * second
