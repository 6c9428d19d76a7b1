import ctypes
import math
import random
import shutil
import subprocess
from fractions import Fraction as F

import pytest

import exactprob as ep

p = ep.symbol("p")
FORMULAS = {
    "even ruin": lambda: ep.ruin(49, 49, 1, 1, p).a_wins,
    "uneven ruin": lambda: ep.ruin(48, 49, 2, 1, p).a_wins,
    "large stakes": lambda: ep.ruin(49, 40, 7, 12, p).a_wins,
    "variance": lambda: ep.ruin(30, 19, 1, 1, p).duration_variance,
    "a jump": lambda: ep.ruin(3, 3, 0, 1, p).a_wins,
    "a pole": lambda: ep.ruin(3, 3, 1, 0, p).mean_duration,
    "four coins": lambda: ep.four_coins(20, p).tie,
    "two coins": lambda: ep.four_coins(10, p, "p_b").a_wins,
    "pieces": lambda: ep.millionaire(15, p * p, 345_678).wins,
    "signs": lambda: (1 - 3 * p) ** 9 * 1000,
    "an inner pole": lambda: 1 / (1 - 3 * p),
    "a keyword": lambda: ep.symbol("lambda") / 3,
    "a constant": lambda: p - p,
}
seeded = random.Random(1)
POINTS = [0.0, 1.0, 0.5, 1e-300, 1 - 2**-53, 0.5 + 2**-53, math.sqrt(0.5), 1 / 3]
POINTS += [seeded.random() for _ in range(60)]


def python_function(formula, _):
    names = {}
    exec(formula.code("python"), names)
    return names["f"]


def c_function(formula, folder):
    if not shutil.which("cc"):
        pytest.skip("no C compiler")
    (folder / "f.c").write_text(formula.code("c"))
    flags = ["-std=c99", "-Wall", "-Werror", "-O2", "-shared", "-fPIC"]
    subprocess.run(["cc", *flags, "f.c", "-o", "f.so"], cwd=folder, check=True)
    function = ctypes.CDLL(str(folder / "f.so")).f
    function.restype, function.argtypes = ctypes.c_double, [ctypes.c_double] * len(formula.symbols)
    return function


@pytest.mark.parametrize("build", [python_function, c_function])
@pytest.mark.parametrize("name", FORMULAS)
def test_code_is_within_its_bound(name, build, tmp_path):
    formula = FORMULAS[name]()
    function = build(formula, tmp_path)
    for point in zip(*[POINTS, POINTS[::-1]][: len(formula.symbols)], strict=True):
        exact, found = formula(*map(F, point)), function(*point)
        assert found == exact or abs(F(found) - exact) <= F(1, 10**12) * max(1, abs(exact))


def test_code_has_no_value_outside_the_conditions(tmp_path):
    formula = ep.ruin(2, 2, 1, 1, 2 * p).a_wins
    assert math.isnan(c_function(formula, tmp_path)(0.75))
    with pytest.raises(ValueError, match="no value"):
        python_function(formula, tmp_path)(0.75)


def test_code_is_refused_where_doubles_cannot_hold_it():
    for formula in (ep.ruin(1000, 1000, 2, 1, p).a_wins, p * 10**400, F(1, 10**400) / p**2):
        with pytest.raises(ep.ExactProbError, match="doubles cannot"):
            formula.code("python")
