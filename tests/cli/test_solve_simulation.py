import json
import sys
import textwrap
import warnings

import pytest

from exactprob.cli.entry import exactprob
from exactprob.errors import ExactProbError

WALK = """
def walk(start, goal, p):
    steps = 0
    while 0 < start < goal:
        start += 1 if random.random() < p else -1
        steps += 1
    return start == goal, steps
"""
DIE = "def f():\n    return random.randint(1, N)\n"
PICK = "def f():\n    return random.choice(deck)\n"
COUNT = "def f():\n    global n\n    n += random.randint(0, 1)\n    return n\n"
TRIALS = "for i in range(10**9):\n    f()\n"
MAIN = "if __name__ == '__main__':\n"


@pytest.fixture
def solve(tmp_path, monkeypatch, capsys):
    """Gives the JSON that is printed, with the notes under "notes"."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])
    monkeypatch.setattr(sys, "meta_path", [*sys.meta_path])
    monkeypatch.setenv("MPLBACKEND", "Agg")

    def run(text, call="f()", *flags):
        data = text if isinstance(text, bytes) else f"import random\n{text}".encode()
        (tmp_path / "s.py").write_bytes(data)
        given = ["solve", "s.py", *(["--call", call] if call else []), "--format=json", *flags]
        with warnings.catch_warnings(record=True) as notes:
            warnings.simplefilter("always")
            exactprob.main(given, standalone_mode=False)
        printed = capsys.readouterr()
        assert not printed.err
        return json.loads(printed.out) | {"notes": "\n".join(str(x.message) for x in notes)}

    yield run
    sys.modules.pop("beside", None)


def test_as_a_process(command, tmp_path):
    (tmp_path / "w.py").write_text(f"import random\n{WALK}\nprint(walk(int(input()), 4, 0.5))\n")
    done = command("solve", "w.py", "--call", "walk(1, 4, 1/2)[0]")
    assert (done.stdout, done.stderr) == ("mean      1/4  (0.25)\nvariance  3/16  (0.1875)\n", "")
    assert "this is no sandbox" in " ".join(command("solve", "--help").stdout.split())


@pytest.mark.parametrize(
    ("call", "mean"),
    [
        ("f(-3)", "-3"),
        ("f(1_000_000)", "1000000"),
        ("f(18/38)", "9/19"),
        ("f(1/292_201_338)", "1/292201338"),
        ("f(x=[1, (2, -0.1)])[1][-1]", "-1/10"),
        ("f({'turns': 10**3})['turns']", "1000"),
        ("f(1 - p)", "1 - p"),
        ("f(2*N)", "12"),
        ("f(DECK)[0]", "7"),
        ("size({1, 2})", "2"),
        ("size(set())", "0"),
        ("apply(size, 'abc')", "3"),
        ("one", "1"),
    ],
)
def test_calls(solve, call, mean):
    text = "N, DECK = 6, [7]\nf = lambda x: x\nsize = lambda x: len(x)\none = lambda: 1\n"
    assert solve(text + "def apply(g, x): return g(x)", call)["mean"]["exact"] == mean


@pytest.mark.parametrize(
    "call", ["f(print(1))", "f(a.b)", "f(*[1])", "f(**{})", "f()()", "f(", "a.f()", "f()[i]", "1"]
)
def test_a_call_is_not_evaluated(solve, call):
    with pytest.raises(ExactProbError, match="cannot be read"):
        solve(DIE, call)


def test_a_symbol_wins_over_a_variable_of_the_file(solve):
    found = solve(f"p = 0.5\n{WALK}", "walk(1, 2, p)[0]")
    assert found["mean"]["exact"] == "p" and "p in --call is a symbol" in found["notes"]


LOADED = {
    "a constant under the guard": (f"{DIE}{MAIN}    N = 3\n    print(f())", "2"),
    "trials and prompts": (f"N = 3\n{DIE}k = input()\n{TRIALS}raise SystemExit", "2"),
    "a table": (f"deck = []\nfor i in range(4):\n    deck.append(i)\n{PICK}{TRIALS}", "3/2"),
    "an item": (f"deck = [0, 0]\ndeck[0] = 5\nprint(deck)\n{PICK}", "5/2"),
    "an alias": (f"deck = [0]\nother = deck\nother.append(1)\n{PICK}", "1/2"),
    "a holder": (f"deck = [0]\nrows = [deck]\nfor row in rows:\n    row += [1]\n{PICK}", "1/2"),
    "a filler": (f"deck = []\ndef fill(x):\n    x.append(4)\nfill(deck)\n{PICK}", "4"),
    "a setter": (f"def setup():\n    global N\n    N = 5\nsetup()\n{DIE}", "3"),
    "a decorator": (
        "deck = []\ndef listed(g):\n    deck.append(g())\n@listed\ndef g(): return 8\n" + PICK,
        "8",
    ),
    "a generator": (
        "import numpy as np\nrng = np.random.default_rng()\ndef f(): return rng.integers(4)",
        "3/2",
    ),
    "an object": (
        "class Die:\n    def __init__(self, n): self.n = n\n"
        "    def roll(self): return random.randint(K, self.n)\n"
        "die = Die(6)\nK = 2\ndef f(): return die.roll()\nprint(die.roll())",
        "4",
    ),
    "a counter": (f"n = 0\n{COUNT}{TRIALS}n = 0\n{TRIALS}", "1/2"),
    "a reset in the loop": (f"{COUNT}for i in range(10**9):\n    n = 3\n    f()", "7/2"),
    "a missing import": (f"import no_such_module, math\nN = math.isqrt(9)\n{DIE}", "2"),
    "a missing import in a branch": (
        "import no_such as x\ndef f(show=False):\n    if show: x.g()\n    return 1",
        "1",
    ),
    "a missing plotter": (
        "import plotly.no_such as x\ndef f():\n    x.bar([1]).show()\n"
        "    return random.randrange(2)",
        "1/2",
    ),
    "a fallback": (f"try:\n    from no_such import N\nexcept ImportError:\n    N = 3\n{DIE}", "2"),
    "an exit": (f"import sys\nif len(sys.argv) < 2:\n    sys.exit('usage')\nN = 3\n{DIE}", "2"),
    "a seed": (f"random.seed(1)\nrandom = random.Random(4)\nN = 3\n{DIE}", "2"),
    "a dataclass": (
        "from dataclasses import dataclass\n@dataclass\nclass A:\n    n: int = 3\n"
        "def f(): return random.randint(1, A().n)",
        "2",
    ),
    "an endless loop, which needs its source": (
        f"{MAIN}    import math\n    def f():\n        n = 1\n"
        "        while random.random() < math.sqrt(0.25):\n            n += 1\n        return n",
        "2",
    ),
}


@pytest.mark.parametrize(("text", "mean"), LOADED.values(), ids=LOADED)
def test_what_is_loaded(solve, text, mean):
    found = solve(text)
    assert (found["mean"]["exact"], found["notes"]) == (mean, "")


NOTED = {
    "defaults of arguments": (
        "import argparse\nparser = argparse.ArgumentParser()\n"
        f"parser.add_argument('-n', default=3)\nN = parser.parse_args().n\n{DIE}",
        "line 5: the script is given no arguments",
    ),
    "a prompt that replaces a constant": (
        f"N = 3\n{DIE}{MAIN}    x = input()\n    N = int(x)",
        "line 7 is not run, so N keeps its value from line 2",
    ),
    "a name that is used again": (f"N = 3\n{DIE}f()\nN = 9", "line 6 is not run"),
    "a count of trials": (f"N = 3\n{DIE}{TRIALS}    N += 1", "line 7 is not run"),
    "the guard's value": (f"N = 9\n{DIE}{MAIN}    N = 3", "line 6: this later N is used"),
    "a second version": (f"N = 9\n{DIE}f()\nN = 3\n{DIE}f()", "this later f is used"),
}


@pytest.mark.parametrize(("text", "note"), NOTED.values(), ids=NOTED)
def test_what_is_taken_with_a_note(solve, text, note):
    found = solve(text)
    assert found["mean"]["exact"] == "2" and note in found["notes"]


DRAWN = "depends on a random draw"
REFUSED = {
    "input": (f"N = int(input())\n{DIE}", "line 2: N comes from input"),
    "standard input": (f"import sys\nN = int(sys.stdin.readline())\n{DIE}", "N comes from input"),
    "an argument": (f"import sys\nN = int(sys.argv[1])\n{DIE}", "line 3: IndexError"),
    "a draw": (f"k = random.randint(1, 6)\nN = k + 1\n{DIE}", f"line 2: k {DRAWN}"),
    "a renamed draw": (f"from random import randint as r\nN = r(1, 1)\n{DIE}", DRAWN),
    "NumPy's draw": (f"from numpy.random import randint as r\nN = r(1, 9)\n{DIE}", DRAWN),
    "a shuffle": (f"deck = [1, 2]\nrandom.shuffle(deck)\n{PICK}", f"line 3: deck {DRAWN}"),
    "a shuffled alias": (f"deck = [1, 2]\nx = deck\nrandom.shuffle(x)\n{PICK}", DRAWN),
    "a shuffle in a helper": (
        "deck = [1, 2]\ndef mix(): random.shuffle(deck)\nmix()\n"
        "def f():\n    if not deck: mix()\n    return deck[0]",
        DRAWN,
    ),
    "a loop's variable": (f"{DIE}for N in (2, 3):\n    f()", "line 4: N comes from the script's"),
    "two values": (f"N = 2\n{DIE}f()\nN = 3\nf()", "line 6: N has different values"),
    "two tables": (f"deck = [1]\n{PICK}f()\ndeck[0] = 2\nf()", "different values"),
    "a main function": (
        f"N = 2\n{DIE}def main():\n    global N\n    N = 3\n    f()\nmain()",
        r"line 7: N is set by main\(\)",
    ),
    "a missing import": ("import no_such\ndef f(): return no_such.g()", "line 2: ModuleNotFound"),
    "a syntax error": ("def f(:", "s.py, line 2: SyntaxError"),
    "no such function": (WALK, r"no function f; its functions are walk\(start, goal, p\)"),
    "too few arguments": ("def f(x): pass", r"does not fit f\(x\)"),
    "no function": ("f = 3", "f is 3"),
}


@pytest.mark.parametrize(("text", "reason"), REFUSED.values(), ids=REFUSED)
def test_what_is_refused(solve, text, reason):
    with pytest.raises(ExactProbError, match=reason):
        solve(text)


@pytest.mark.parametrize("start", [b"\xef\xbb\xbf# \xc3\xa9", b"# coding: latin-1\r\n# \xe9"])
def test_encodings(solve, start):
    text = b"\r\nfrom __future__ import annotations\r\nimport random\r\n" + WALK.encode()
    assert solve(start + text, "walk(2, 4, 0.5)[1]")["mean"]["exact"] == "4"


def test_a_file_beside_it_runs_no_trials_either(solve, tmp_path):
    (tmp_path / "beside.py").write_text(f"import random\nN = 3\nK = int(input())\n{DIE}{TRIALS}")
    assert solve("import beside\ndef g(): return beside.f()", "g()")["mean"]["exact"] == "2"
    with pytest.raises(ExactProbError, match=r"beside\.py, line 3: K comes from input"):
        solve("from beside import K\ndef f(): return K")


def test_the_scripts_own_output_is_not_written(solve, tmp_path):
    saving = """
        NAME = "results.txt"
        def f(): return len(NAME)
        with open(NAME, "w") as file:
            file.write("done")
    """
    assert solve(textwrap.dedent(saving))["mean"]["exact"] == "11"
    assert not (tmp_path / "results.txt").exists()


def test_questions(solve):
    die = f"N = 3\n{DIE}"
    found = solve(die, "f()", "--distribution", "--quantile=0.9", "--mod=7")
    assert found["variance"] == {"exact": "2/3", "decimal": "0.666666666667", "residue": "3"}
    assert [(x["value"], x["cdf"]["exact"]) for x in found["distribution"]][-1] == ("3", "1")
    assert found["quantiles"][0]["value"]["exact"] == "3"
    assert solve(die, "f()", "--mod=7", "--no-exact")["variance"] == {"residue": "3"}
    assert solve(die, "f()", "--digits=5")["variance"]["low"].startswith("0.6666")
    assert solve(WALK, "walk(1, 3, p)[0]", "--solve=1/3")["solutions"][0]["exact"] == "1/2"


def test_a_result_that_is_no_number(solve):
    found = solve(f"deck = 'HHT'\n{PICK}")
    assert "mean" not in found
    assert {x["value"]: x["pmf"]["exact"] for x in found["distribution"]} == {
        "H": "2/3",
        "T": "1/3",
    }


@pytest.mark.parametrize("call", ["walk(1, 4, p)[0]", "walk(1, 4, 0.5)[1]"])
def test_plots(solve, tmp_path, call):
    pytest.importorskip("matplotlib")
    solve(WALK, call, "--plot=out.svg")
    assert (tmp_path / "out.svg").exists()


def test_flags_that_do_not_apply(solve):
    with pytest.raises(ExactProbError, match="--goal is for a table"):
        solve(DIE, "f()", "--goal=1")
    with pytest.raises(ExactProbError, match=r"needs --call; its functions are f\(\)"):
        solve(DIE, None)
    with pytest.raises(ExactProbError, match="--call is for a simulation"):
        exactprob.main(["solve", "a.csv", "--call=f()"], standalone_mode=False)
