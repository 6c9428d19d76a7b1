import math
from fractions import Fraction

import numpy as np
import pytest
from flint import fmpq

from exactprob.numbers.floats import as_meant


@pytest.mark.parametrize(
    ("number", "value", "case"),
    [
        (0.0, 0, "typed"),
        (-0.7, fmpq(-7, 10), "typed"),
        (np.float64(1e-30), fmpq(1, 10**30), "typed"),
        (0.333333333333333, fmpq(333333333333333, 10**15), "typed"),
        (1 - 0.7, fmpq(3, 10), "simplest"),
        ((1 / 3 - 1) / 2, fmpq(-1, 3), "simplest"),
        (1 / 99_991, fmpq(1, 99_991), "simplest"),
        (2.0**60, 2**60, "simplest"),
        (2.0**-40, fmpq(1, 2**40), "binary"),
    ],
)
def test_a_float_as_it_was_meant(number, value, case):
    assert as_meant(number) == (value, case)


@pytest.mark.parametrize("number", [2 / 100_019, 1 / 3 + 1e-12, math.sqrt(2)])
def test_a_float_near_no_simple_fraction_keeps_its_value(number):
    assert as_meant(number) == (fmpq(*Fraction(number).as_integer_ratio()), "binary")
