import copy
import decimal
import math
import pickle
import sys
from fractions import Fraction as F

import numpy as np
import pytest
import sympy
from hypothesis import given
from hypothesis import strategies as st

import exactprob as ep
from exactprob.numbers.reading import read_chance, read_whole
from exactprob.numbers.rounding import readable


@pytest.mark.parametrize(
    "given",
    [
        *["0.7", ".7", "7/10", "70%", "70 %", "7e-1", " 0.7\t", "０．７", "0,7", "7 / 10", "+0.70"],
        *[0.7, F(7, 10), decimal.Decimal("0.7"), sympy.Rational(7, 10)],
        *[np.float64(0.7), np.float32(0.7)],
    ],
)
def test_seven_tenths(given):
    assert ep.exact(given) == F(7, 10)


@pytest.mark.parametrize(
    ("given", "value"),
    [
        ("½", F(1, 2)),
        ("1½", F(3, 2)),
        ("-1 1/2", F(-3, 2)),
        ("−3", -3),
        ("0,125", F(1, 8)),
        ("1.234,5", F(2469, 2)),
        ("1,234.5", F(2469, 2)),
        ("1 234,5", F(2469, 2)),
        ("1.234", F(617, 500)),
        ("12,34,567", 1234567),
        (np.int64(2**62), 2**62),
        (1e22, 10**22),
    ],
)
def test_other_spellings(given, value):
    assert ep.exact(given) == value


@pytest.mark.parametrize("text", ["1,000,000", "1_000_000", "1e6", "1000000.0", "1 000 000"])
def test_whole_numbers(text):
    assert read_whole(text, "n") == 10**6


def test_context_settles_a_comma():
    assert read_whole("1,000", "n") == 1000
    assert read_chance("1,000", "p") == 1
    with pytest.raises(ep.InputError, match="thousands or decimals"):
        ep.exact("1,000")


@pytest.mark.parametrize(
    "given",
    [
        *[True, np.True_, math.nan, math.inf, decimal.Decimal("NaN"), None, 1j, [1], b"1"],
        *["", ".", "nan", "inf", "1/0", "1,2,3", "1 2", "10²", "0x10", "1__0", "1 500/3000"],
    ],
)
def test_refused(given):
    with pytest.raises(ep.InputError):
        ep.exact(given)


def test_a_rounded_float_is_refused_with_advice():
    with pytest.raises(ep.InputError, match=r'"1/3".*Fraction\(x\)'):
        ep.exact(1 / 3)
    with pytest.raises(ep.InputError, match='"3/10"'):
        ep.exact(1 - 0.7)


@given(st.text() | st.text("0123456789.,/e%-_ ½", max_size=10))
def test_any_text_is_a_value_or_an_error(text):
    try:
        assert isinstance(ep.exact(text), F)
    except ep.ExactProbError as error:
        assert str(error)


@given(st.fractions())
def test_printed_fractions_read_back(value):
    assert ep.exact(str(ep.exact(value))) == value


MODES = {
    "half-even": decimal.ROUND_HALF_EVEN,
    "half-up": decimal.ROUND_HALF_UP,
    "floor": decimal.ROUND_FLOOR,
    "ceiling": decimal.ROUND_CEILING,
}


@pytest.mark.parametrize("mode", MODES)
@given(st.integers(-3000, 3000), st.sampled_from([1, 3, 8, 20, 200, 777]), st.integers(0, 4))
def test_rounding_agrees_with_the_decimal_module(mode, top, bottom, places):
    expected = (decimal.Decimal(top) / bottom).quantize(decimal.Decimal(10) ** -places, MODES[mode])
    assert ep.decimal(F(top, bottom), places, mode) == f"{expected + 0 or abs(expected):f}"


def test_extremes_are_never_bare():
    tiny = F(3, 10**400)
    assert ep.decimal(tiny) == "3e-400"
    assert ep.decimal(tiny, 3) == "0.000"
    assert F(ep.decimal(1 - tiny)) == 1 - tiny
    assert readable(1 - tiny) == "1 - 3e-400"
    assert ep.decimal(F(2, 3)) == "0.666666666667"
    assert ep.decimal(math.inf) == "inf"


def test_format_specifications_round_once():
    just_over = ep.exact("0.125") + F(1, 10**99)
    assert (
        f"{just_over:.2f} {ep.exact('1/8'):.2f} {just_over:.0%} {just_over:f}"
        == "0.13 0.12 13% 0.125000"
    )
    assert f"{ep.exact('2e-5000') / 3:.2e}|{ep.exact('1/3'):>5}" == "6.67e-5001|  1/3"


def test_residues():
    assert ep.residue("1/2", 998244353) == 499122177
    assert ep.residue("-1/3", 10) == 3
    for value, modulus in [("1/6", 9), (math.inf, 7), (1, 1)]:
        with pytest.raises(ep.ExactProbError):
            ep.residue(value, modulus)


def test_a_million_digits_print_and_pickle():
    limit = sys.get_int_max_str_digits()
    tiny = ep.exact("1e-1000000")
    assert str(tiny) == repr(tiny) == f"{tiny}" == "1/1" + "0" * 10**6
    assert str(1 - tiny).startswith("999")
    assert pickle.loads(pickle.dumps(tiny, 0)) == copy.deepcopy(tiny) == tiny
    assert sys.get_int_max_str_digits() == limit
