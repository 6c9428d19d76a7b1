import json
import math
import signal
import subprocess
import sys
import time
from fractions import Fraction as F

import pytest

import exactprob as ep

MEAN = """\
from fractions import Fraction
import exactprob as ep
def answer(N, xs):
    print("thinking")
    return [Fraction(sum(xs), N), max(xs)]
problem = ep.Problem(answer, {"N": (1, 6), "xs": ep.Many((0, 99), "N")}, input="{N}\\n{xs}")
"""
AWK = 'NR==2{for(i=1;i<=NF;i++){s+=$i;if($i>m)m=$i}; printf "%.9f %d", s/NF, m FAULT}'


@pytest.fixture
def mean(tmp_path):
    (tmp_path / "mean.py").write_text(MEAN)
    return "mean.py"


def test_a_problem_file_is_checked_and_shrunk(command, mean):
    check = "check", mean, "--cases", 60, "--format", "json", "--", "awk"
    right = command(*check, AWK.replace("FAULT", ""))
    assert (right.returncode, json.loads(right.stdout)["cases"]) == (0, 60)
    wrong = command(*check, AWK.replace("FAULT", "+(NF>2)"))
    failure = json.loads(wrong.stdout)["failures"][0]
    assert (wrong.returncode, failure["input"]) == (1, "3\n0 0 0")
    assert "value 2 of 2" in failure["detail"]


def test_judge_results_and_cases_take_a_file(command, mean, tmp_path):
    done = command("judge", mean, "--places", 2, stdin="2\n1 2\n1\n7\n")
    assert done.stdout == "1.50 2\n7.00 7\n"
    assert "line 2" in command("judge", mean, stdin="2\n1 x\n").stderr
    rows = "N,xs,result\n2,1 2,1.5 2\n1,7,7 8\n"
    done = command("check", mean, "--results", "-", "--format", "csv", stdin=rows)
    assert [row.split(",")[4] for row in done.stdout.splitlines()[1:]] == ["ok", "wrong answer"]
    assert command("cases", mean, "--out", "out", "--mod", 101, "--cases", 9).returncode == 0
    assert all("." not in path.read_text() for path in tmp_path.glob("out/data/*/*.ans"))


@pytest.mark.parametrize(
    ("body", "valid", "said"),
    [
        ("return (", "None", "line 3: SyntaxError"),
        ("return n", "missing", "line 4: NameError"),
        ("return n // 0", "None", "line 3: the answer failed on"),
        ("return 0.5", "None", "not exact"),
        ("return n", "lambda n: n.x", "line 4: valid failed on"),
    ],
)
def test_a_fault_in_a_file_has_its_line(command, tmp_path, body, valid, said):
    problem = f"problem = ep.Problem(f, dict(n=(0, 9)), valid={valid})"
    (tmp_path / "bad.py").write_text(f"import exactprob as ep\ndef f(n):\n {body}\n{problem}\n")
    done = command("check", "bad.py", "--", "true")
    assert (done.returncode, "bad.py, line" in done.stderr, said in done.stderr) == (2, True, True)


@pytest.mark.parametrize(
    ("got", "failed", "undecided"), [("0.5", 0, 1), ("0.5011", 1, 0), ("0.501", 0, 1)]
)
def test_an_enclosure_never_accuses_falsely(got, failed, undecided):
    report = ep.check(lambda: got, lambda: ep.Enclosure("0.499", "0.501"), cases=[()])
    assert (report.failed, len(report.undecided), report.ok) == (failed, undecided, False)
    assert ep.check(lambda: "0.5", lambda: ep.Enclosure("0.499", "0.501"), cases=[()], abs_tol=1).ok


def test_residues():
    for answer in (lambda n: F(1, n), lambda n: pow(n, -1, 1009)):
        settings = {"ranges": {"n": (1, 1000)}, "modulus": 1009}
        report = ep.check(lambda n: pow(n, -1, 1009), answer, **settings)
        assert (report.ok, report.cases) == (True, 300)
        assert ep.check(lambda n: pow(n, -1, 1009) + 1009, answer, **settings).failures[0].causes


def test_ulps_and_a_formula_in_a_range():
    square, ranges = ep.symbol("p") ** 2, {"p": ("0.4", "0.6")}
    report = ep.check(lambda x: x * x, square, ranges=ranges, max_ulps=0.5)
    assert (report.ok, report.cases) == (True, 300)
    assert "near the worst error" in report.to_dict()["families"]
    assert not ep.check(lambda x: math.nextafter(x * x, 1), square, ranges=ranges, max_ulps=1).ok


def test_a_slow_oracle_keeps_to_its_budget():
    asked = []

    def slow(n):
        asked.append(n)
        time.sleep(0.02)
        return n

    report = ep.check(lambda n: n, slow, ranges={"n": (0, 10**6)}, budget=0.3)
    assert report.ok and "time budget" in report.warnings[0]
    assert {0, 10**6} <= set(asked) and len(set(asked)) == len(asked) < 40


def test_a_command_leaves_its_caller_alone():
    handler = signal.getsignal(signal.SIGINT)
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as child:
        assert ep.check(["cat"], lambda n: n, ranges={"n": (0, 9)}).cases == 10
        assert ep.check(["cat"], lambda xs: xs, cases=[([*range(50)],)]).ok
        assert child.poll() is None
        child.communicate(b"\n")
    assert signal.getsignal(signal.SIGINT) is handler
