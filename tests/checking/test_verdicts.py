import json
import math
from collections import namedtuple
from decimal import Decimal
from fractions import Fraction as F

import mpmath
import numpy as np
import programs
import pytest
import sympy

import exactprob as ep

p = ep.symbol("p")
N = 1_000_000_006
HUGE = "1" + "0" * 20_000


def verdict(got, expected, **settings):
    report = ep.check(lambda: got, lambda: expected, cases=[()], **settings)
    assert report.cases == 1
    return report.failures[0].verdict if report.failures else None


@pytest.mark.parametrize("expected", [N, str(N), F(N), np.int64(N), sympy.Integer(N), Decimal(N)])
@pytest.mark.parametrize("form", [int, str, " +{}\n".format, F, np.int64, np.array, sympy.Integer])
@pytest.mark.parametrize("settings", [{}, {"rel_tol": 1e-6}])
def test_integers_must_be_equal(expected, form, settings):
    assert verdict(form(N + 1), expected, **settings) == "wrong answer"
    assert verdict(form(N), expected, **settings) is None


def test_a_formula_with_a_whole_value():
    assert not ep.check(lambda x: str(N + 1), N * p, cases=[1]).ok


def test_truth_values():
    assert (verdict(True, True), verdict(1, True)) == (None, None)
    assert (verdict(False, True), verdict(True, 1)) == ("wrong answer", "unreadable output")


def test_huge_integers():
    assert verdict(HUGE, 10**20_000) is None
    assert verdict(HUGE, 10**20_000 + 1) == "wrong answer"
    assert verdict([10**20_000], 1) == "unreadable output"
    assert ep.check(lambda n: n + 1, lambda n: n, cases=[10**20_000]).failed == 1


@pytest.mark.parametrize("form", [float, np.longdouble, mpmath.mpf, sympy.Float, "{}.0".format])
def test_a_float_gets_the_tolerance_that_was_asked_for(form):
    assert verdict(form(N + 1), N, rel_tol=1e-8) is None
    assert verdict(form(N + 1), N) == verdict(form(N + 1), N, rel_tol=1e-10) == "wrong answer"


def test_a_float_need_not_equal_an_integer_that_it_cannot_hold():
    assert verdict(3.0**40, 3**40, rel_tol=1e-9) is verdict(3.0**40, 3**40) is None
    assert verdict(3.0**40, 3**40, rel_tol=0) == "wrong answer"


@pytest.mark.parametrize("text", ["5 500", "0011", "1 1/2", "1,2", "1_000", "10.100.200", "abc"])
def test_text_stays_text(text):
    seen = []
    assert ep.check(lambda x: seen.append(x) or x, lambda x: x, cases=[text]).ok
    assert seen == [text]


def test_text_is_compared_word_by_word():
    assert verdict("1500", "1 500") == "missing output"
    assert verdict("11", "0011") == verdict(11, "0011") == "wrong answer"
    assert verdict(f"1 {N + 1}", f"1 {N}") == "wrong answer"
    assert verdict("2\n0.333333333333", "2 1/3") is None


@pytest.mark.parametrize("form", [mpmath.mpf, sympy.Float, Decimal, np.longdouble, np.array])
def test_exact_values_are_read(form):
    assert ep.check(form, p, abs_tol=0).ok


def test_values_that_no_double_holds():
    assert verdict(mpmath.mpf(2) ** 5000, 2**5000, rel_tol=0) is None
    assert verdict(Decimal("1e400"), 10**400, rel_tol=0) is None
    assert verdict(sympy.Float("1e400", 30), 10**400, rel_tol=1e-25) is None
    assert verdict(np.float16(0.1), F(819, 8192), rel_tol=0) is None
    assert verdict(Decimal("1e999999999"), 1) == "unreadable output"
    assert verdict(np.complex128(1, 1), 1) == "unreadable output"
    assert "overflow" in str(ep.check(lambda: math.inf, lambda: 10**400, cases=[()]))


@pytest.mark.parametrize("form", [mpmath.mpf, sympy.Float, Decimal, np.float16, np.longdouble])
def test_special_values(form):
    assert (verdict(form("nan"), 1), verdict(form("inf"), 1)) == ("nan", "inf")
    assert verdict(form("inf"), math.inf) is verdict(form("0"), 0) is None


def test_default_tolerances_follow_the_precision():
    assert ep.check(np.float32, p, precision="float32").ok
    assert not ep.check(np.float32, p).ok
    assert not ep.check(lambda x: np.float32(x * 1.0001), p, precision="float32").ok


Pair = namedtuple("Pair", "first second")


@pytest.mark.parametrize(
    ("argument", "pick"),
    [
        ([0.3, 0.6], lambda x: x[0]),
        (["3/10", "1"], lambda x: x[0]),
        (((1, [Decimal("0.3")]),), lambda x: x[0][1][0]),
        ({"007": {"p": 0.3}}, lambda x: x["007"]["p"]),
        ({0.3: 1}, min),
        ({0.3, 0.6}, min),
        (Pair(0.3, "a"), lambda x: x.first),
        (np.array([[0.3, 1 / 3]]), lambda x: x[0, 0]),
        ([0.6, np.float32(0.3)], list.pop),
    ],
)
def test_numbers_are_converted_inside_containers(argument, pick):
    exact, floats = [], []
    report = ep.check(
        lambda x: floats.append(pick(x)) or floats[-1],
        lambda x: exact.append(pick(x)) or exact[-1],
        cases=[(argument,)],
    )
    assert (report.ok, exact, floats) == (True, [F(3, 10)], [0.3])


def test_a_failure_shows_its_containers():
    report = ep.check(lambda x, grid: 0.0, lambda x, grid: x[0], cases=[([0.3], ["10", "11"])])
    assert report.failures[0].input == "[0.3] ['10', '11']"


def test_underflow_is_named():
    report = ep.check(lambda x: x**100, p**100, rel_tol=1e-12)
    assert (report.ok, "underflow" in str(report)) == (True, True)
    assert float(report.to_dict()["worst"]["relative"]["error"]) < 1e-12
    assert not ep.check(lambda x: 0.0, p**100, rel_tol=1e-12).ok


def test_cases_without_a_residue_are_skipped():
    report = ep.check(lambda *_: 0, "ruin", modulus=7)
    assert report.failed and report.cases + len(report.skipped) == 300
    assert "no residue modulo 7" in report.to_dict()["skipped"][0]["reason"]
    report = ep.check(lambda n: 4, lambda n: ep.residue(F(1, n), 7), cases=[2, 7])
    assert (report.ok, report.cases, [skip.input for skip in report.skipped]) == (True, 1, ["7"])


@pytest.mark.parametrize(
    ("oracle", "case"),
    [(lambda x: x, "1e400"), (p, 10**400), (lambda x: x[0], ([F(10**400)],)), (1 / p, 0)],
)
def test_skipping_every_case_is_no_pass(oracle, case):
    report = ep.check(lambda x: x, oracle, cases=[case])
    assert (bool(report), report.cases, report.failed, len(report.skipped)) == (False, 0, 0, 1)
    with pytest.raises(AssertionError, match="no case could be checked"):
        report.raise_if_failed()


def test_the_command_with_every_case_skipped(command):
    ranges = [f"--range={text}" for text in ("rounds=1..1", "p=0.5..0.5", "money=500000..500000")]
    done = command("check", "millionaire", *ranges, "--mod", 2, "--format", "json", "--", "true")
    assert (done.returncode, len(json.loads(done.stdout)["skipped"])) == (2, 1)
    assert command("cases", "millionaire", *ranges, "--mod", 2, "--out", "out").returncode == 2


def test_a_zero_at_an_irrational_open_end():
    x = 2 * p * p
    rules = {0: [(x, 1), (1 - x, 2)]}
    formula = ep.Chain(0, lambda state: rules.get(state, [])).probability({2})
    report = ep.check(lambda x: 1 - 2 * x * x, formula)
    assert (report.ok, report.cases) == (True, 300)


def test_a_game_reads_its_cases_as_numbers():
    assert ep.check(programs.closed_form, "millionaire", cases=[(3, "0,75", "600 000")]).cases


def test_kattis_gets_the_tolerance(command, tmp_path):
    arguments = "cases", "millionaire", "--cases", 5, "--out", ".", "--force"
    config = tmp_path / "problem.yaml"
    command(*arguments)
    assert config.read_text() == "name: millionaire\nvalidator_flags: float_tolerance 1e-6\n"
    command(*arguments, "--places", 3)
    assert "float_tolerance 1e-3" in config.read_text()
    assert "no answer" in command(*arguments, "--cases", 40, "--mod", 2).stderr
    assert "tolerance" not in config.read_text()
    config.write_text("name: Mine\n")
    assert "float_tolerance 1e-6" in command(*arguments).stderr
    assert config.read_text() == "name: Mine\n"
