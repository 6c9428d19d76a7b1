import json

import pytest

MODEL = """mdp
const int N;
const double p;
module m
  s : [0..N];
  [bold] s=0 -> p : (s'=N) + 1-p : (s'=1);
  [shy] s=0 -> 1/3 : (s'=N) + 2/3 : (s'=1);
  [] s>0 -> true;
endmodule
"""
BEST = ["--query", "Pmax=? [ F s=N ]"]


@pytest.fixture
def solve(command, tmp_path):
    (tmp_path / "m.nm").write_text(MODEL)
    (tmp_path / "m.props").write_text(
        '"best": Pmax=? [ F s=N ];\n"ends": P>=1 [ F s>0 ];\n"time": Tmin=? [ F s=N ];\n'
    )
    return lambda *more: command("solve", "m.nm", "--const", "N=2", *more)


def test_a_file_of_properties(solve):
    given = ["--const", "p=0.75", "--properties", "m.props"]
    found = json.loads(solve(*given, "--format", "json").stdout)
    assert (found["best"]["exact"], found["ends"], found["time"]["exact"]) == ("3/4", True, "inf")
    assert solve(*given).stdout == "best  3/4  (0.75)\nends  true\ntime  inf\n"


def test_a_policy_with_residues(solve):
    done = solve("--const=p=0.75", *BEST, "--policy", "--mod=7", "--no-exact", "--format=json")
    found = json.loads(done.stdout)
    assert found["value"] == {"residue": "6"}
    assert "bold" in found["policy"][0]["policy"]


def test_a_formula(solve):
    assert json.loads(solve(*BEST, "--solve=1/2", "--format=json").stdout)["solutions"] == [
        {"exact": "1/2", "decimal": "0.5"}
    ]


def test_flags_that_do_not_apply(solve, command):
    for done, message in (
        (solve(), "--query"),
        (solve(*BEST, "--goal", "1"), "--goal"),
        (command("solve", "game.csv", *BEST), ".prism"),
    ):
        assert (done.returncode, done.stdout) == (2, "")
        assert message in done.stderr


def test_a_property_named_like_a_note_keeps_its_answer(solve, tmp_path):
    (tmp_path / "m.props").write_text('"best": Pmax=? [ F s=N ]; "conditions": N=2')
    found = json.loads(solve("--properties", "m.props", "--format", "json").stdout)
    assert found['"conditions"'] is True
