import csv
import io
import json
import os
import shutil
import signal
import subprocess
import sys
from fractions import Fraction as F

import programs
import pytest
import sympy

import exactprob as ep

RUIN = "ruin", 5, 3, 2, 1


def as_json(command, *arguments, **options):
    done = command(*arguments, "--format", "json", **options)
    assert (done.returncode, done.stderr) == (0, "")
    return json.loads(done.stdout)


def test_text(command):
    lines = [line.split() for line in command(*RUIN, "0.7").stdout.splitlines()]
    assert lines[0] == ["a_wins", "6569100/598439953", "(0.0109770411669)"]
    assert lines[3] == ["floor_percent", "1"]
    assert command("--version").stdout == f"exactprob {ep.__version__}\n"
    assert "Example" in command("four-coins", "--help").stdout


def test_json(command):
    found = as_json(command, *RUIN, "70%", "--places", 3, "--rounding", "floor", "--mod", 7)
    residue = str(6569100 * pow(598439953, -1, 7) % 7)
    assert found["a_wins"] == {"exact": "6569100/598439953", "decimal": "0.010", "residue": residue}
    assert as_json(command, "ruin", 1, 1, 0, 0, 0, "--duration")["mean_duration"]["exact"] == "inf"
    assert as_json(command, "millionaire", 3, "0.75", "600,000")["wins"]["exact"] == "27/32"
    assert as_json(command, "four-coins", "--table")["table"][0]["tie"]["exact"] == "3/8"


def test_only_text_is_shortened(command):
    big = "ruin", 5000, 5000, 2, 1, "0.7"
    text, whole = command(*big).stdout, str(ep.ruin(*big[1:]).a_wins)
    assert len(text) < 1000
    assert "shortened" in text
    assert as_json(command, *big)["a_wins"]["exact"] == whole
    assert whole in command(*big, "--format", "csv").stdout
    assert whole in command(*big, "--full").stdout


@pytest.mark.parametrize("form", ["expanded", "factored", "pq"])
@pytest.mark.parametrize("name", ["p", "E", "lambda"])
def test_sympy_reads_json_formulas(command, form, name):
    found = as_json(command, "millionaire", 3, f"{name}^3", 600_000, "--form", form)
    formula = sympy.sympify(found["wins"]["exact"])
    for x in (F(1, 3), F(9, 10)):
        assert formula.subs(sympy.Symbol(name), x) == ep.millionaire(3, x**3, 600_000).wins


def test_solving_for_p(command):
    (root,) = as_json(command, *RUIN, "p", "--solve", "1/2", "--places", 200)["solutions"]
    assert root["decimal"][:190] == str(sympy.sympify(root["exact"]).evalf(210))[:190]
    assert "whole_interval  0 <= p < 1" in command("ruin", 3, 3, 0, 1, "p", "--solve", 1).stdout
    assert "solutions: none" in command(*RUIN, "p", "--solve", 2).stdout
    assert command(*RUIN, "p", "--format", "python").stdout.startswith("def f(p):")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("ruin -1 3 2 1 0.7", "a must be at least 0"),
        ("ruin 5 3 2 1 1.5", "p must be a chance"),
        ("ruin 5 3 2", "d, p is missing"),
        ("ruin 5 3 2 1 0.7 --plces 3", "--plces"),
        ("ruin 5 3 2 1 0.7 --places x", "--places"),
        ("ruin 5 3 2 1 0.7 --rounding up", "--rounding"),
        ("ruin 5 3 2 1 0.7 --solve 1/2", "needs a formula"),
        ("ruin 5 3 2 1 p --mod 7", "needs a number"),
        ("ruin 5 3 2 1 0.7 --plot a.txt", ".png, .svg or .pdf"),
        ("ruin 5 3 2 1 0.7 --plot no/a.png", "cannot write"),
        ("ruin --input missing.csv", "cannot read"),
        ("four-coins --mod 10", "no inverse"),
        ("millionaire 3 1/2 600,000", "ambiguous"),
        ("check ruin --range e=1..2 -- true", "no range 'e'"),
        ("check ruin", "either a program"),
        ("poker", "poker"),
    ],
)
def test_bad_input_gets_one_line(command, arguments, message):
    done = command(*arguments.split())
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert message in done.stderr


def test_judge(command):
    assert command("judge", "four-coins").stdout == programs.rounded_table() + "\n"
    assert (
        command("judge", "ruin", stdin="\ufeff0 0 1 1 0.9\r\n\r\n 49  49 1 1 0.1 ").stdout
        == "10\n99\n"
    )
    assert command("judge", "millionaire", stdin="3 0.75 600000\n").stdout == "0.843750\n"
    numbered = command("judge", "millionaire", "--places", 2, stdin="2\n1 0.5 500000\n0 1 5\n")
    assert numbered.stdout == "Case #1: 0.50\nCase #2: 0.00\n"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1 0.5 5\n\n1 0.5\n", "line 3"),
        ("1 p 5", "line 1: p must be a number"),
        ("2\n1 0.5 5", "only 1 follow"),
        ("1\n1 0.5 5\n1 0.5 5", "line 3"),
        ("", "empty"),
    ],
)
def test_judge_names_the_bad_line(command, text, message):
    done = command("judge", "millionaire", stdin=text)
    assert (done.returncode, done.stdout, message in done.stderr) == (2, "", True)


def test_batch_keeps_every_row_and_column(command):
    text = "note,a,b,c,d,p,a_wins\n=1+1,0,2,1,1,1/2,x\nbad,0,2,1,1,n/a,\n"
    text += "wide,0,2,1,1,0,5,7\nlast,0,0,1,1,0.9\n"
    done = command("ruin", "--input", "-", "--format", "csv", stdin=text)
    rows = list(csv.DictReader(io.StringIO(done.stdout)))
    assert [(row["note"], row["a_wins"], row["error"][:16]) for row in rows] == [
        ("'=1+1", "'1/4", ""),
        ("bad", "", "line 3, column p"),
        ("wide", "", "line 4, column 8"),
        ("last", "'1/10", ""),
    ]
    assert (done.returncode, done.stderr.count("\n"), rows[0]["a_wins_input"]) == (2, 2, "x")
    assert all(None not in row and None not in row.values() for row in rows)
    (row,) = as_json(command, "four-coins", "--input", "-", "--rounds", 1, stdin="P\n0,5\n")
    assert row["a_wins"]["exact"] == "7/16"


DEUCE = "from,to,probability\nd,a,p\nd,b,1-p\na,won,p\na,d,1-p\nb,d,p\nb,lost,1-p\n"


def test_solve(command):
    solve = "solve", "-", "--start", "d"
    found = as_json(command, *solve, "--goal", "won", stdin=DEUCE)
    assert ep.symbol()(found["probability"]["exact"]) == ep.symbol()("p^2/(p^2 + (1-p)^2)")
    numbers = DEUCE.replace("1-p", "40%").replace(",p\n", ",3/5\n")
    found = as_json(command, *solve, stdin=numbers)
    assert (found["outcomes"]["won"]["exact"], found["mean_duration"]["exact"]) == ("9/13", "50/13")
    assert as_json(command, *solve, "--within", 2, stdin=numbers)["finished"]["exact"] == "13/25"
    assert "not one of the states" in command(*solve, "--goal", "win", stdin=DEUCE).stderr


def test_solve_from_each_start(command):
    numbers = DEUCE.replace("1-p", "40%").replace(",p\n", ",3/5\n")
    found = as_json(command, "solve", "-", "--each", "--goal", "won", stdin=numbers)["probability"]
    assert {start: x["exact"] for start, x in found.items()} == {
        "d": "9/13",
        "a": "57/65",
        "b": "27/65",
        "won": "1",
        "lost": "0",
    }
    found = as_json(command, "solve", "-", "--each", "--start", "won", stdin=numbers)
    assert found["outcomes"] == {"won": {"won": {"exact": "1", "decimal": "1"}}}
    table = command("solve", "-", "--each", "--format", "csv", stdin=numbers).stdout
    assert next(csv.DictReader(io.StringIO(table)))["outcomes lost"] == "'4/13"
    assert "--start" in command("solve", "-", stdin=numbers).stderr


def test_solve_gives_enclosures_and_residues(command):
    numbers = DEUCE.replace("1-p", "40%").replace(",p\n", ",3/5\n")
    solve = "solve", "-", "--start", "d", "--goal", "won"
    found = as_json(command, *solve, "--digits", 20, stdin=numbers)["probability"]
    assert found["decimal"] == "0.69230769230769230769"
    assert F(found["low"]) <= F(9, 13) <= F(found["high"])
    assert (
        command(*solve, "--digits", 9, "--places", 3, stdin=numbers).stdout
        == "probability  0.692\n"
    )
    residues = "--mod", "1e9+7", "--no-exact"
    assert as_json(command, *solve, *residues, stdin=numbers) == {
        "probability": {"residue": str(ep.residue("9/13", 10**9 + 7))}
    }
    refused = command(*solve, "--within", "1e18", stdin=numbers)
    assert (refused.returncode, "--mod M --no-exact" in refused.stderr) == (2, True)
    table = command(*solve, "--within", "1e18", *residues, "--format", "csv", stdin=numbers).stdout
    assert table.startswith("probability_residue\n")
    assert "goes with --mod" in command(*solve, "--no-exact", stdin=numbers).stderr


def test_solve_with_moves(command):
    text = "from,move,to,probability\ns,A,w,.3\ns,A,l,.1\ns,A,s,.6\ns,B,w,.5\ns,B,l,.5\n"
    solve = "solve", "-", "--start", "s", "--goal", "w"
    found = as_json(command, *solve, stdin=text)
    assert (found["probability"]["exact"], found["policy"][0]["policy"]) == ("3/4", "A")
    assert as_json(command, *solve, "--minimize", stdin=text)["probability"]["exact"] == "1/2"
    assert len(as_json(command, *solve, "--within", 3, stdin=text)["policy"]) == 3
    assert (
        "5/8 < p"
        in command(
            *solve,
            stdin=text.replace(".3", "0.4*(1-p)")
            .replace(".1", "0.4*p")
            .replace("w,.5", "w,3/8")
            .replace(".5", "5/8"),
        ).stdout
    )


NAMES = ["=1+1", 'a"b', "$x_1$", "[red]", "\\input{x}%", "a\x1b[2Jb", "x\ny", "1/2", "<b>&"]


def awkward_file():
    text = io.StringIO()
    csv.writer(text).writerows([("from", "to", "probability"), *(("s", n, "1/9") for n in NAMES)])
    return text.getvalue()


def test_names_stay_text(command, tmp_path):
    solve = "solve", "-", "--start", "s"
    assert list(as_json(command, *solve, stdin=awkward_file())["outcomes"]) == NAMES
    text = command(*solve, stdin=awkward_file()).stdout
    assert "[red]" in text
    assert "\x1b" not in text
    rows = list(
        csv.reader(io.StringIO(command(*solve, "--format", "csv", stdin=awkward_file()).stdout))
    )
    assert [row[1] for row in rows[4:]] == ["'=1+1", *NAMES[1:-2], "'1/2", "<b>&"]
    figure = ep.symbol().plot(tmp_path / "a.svg", title=r"$\nosuchmacro$ 胜")
    assert figure.axes[0].get_xlabel() == "p"


@pytest.mark.skipif(not shutil.which("dot"), reason="no Graphviz")
def test_graphviz_reads_dot():
    chain = ep.Chain(0, lambda s: [("1/18", name) for name in NAMES * 2] if s == 0 else [])
    done = subprocess.run(["dot", "-Tsvg"], input=chain.dot(), capture_output=True, text=True)
    assert (done.returncode, done.stderr, done.stdout.count(">1/9<")) == (0, "", 9)
    assert "a&quot;b" in done.stdout


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="no LaTeX")
def test_latex_compiles(command, tmp_path):
    runs = [
        "ruin 3000 3000 2 1 0.7 --duration --mod 998244353",
        "ruin 3 3 0 1 p --duration",
        "ruin 5 3 2 1 my_bias --form pq --solve 1/2",
        "four-coins --rounds 2 --p θ --p-b p_b --table --form factored",
        "millionaire 3 p^2 600000",
        "solve - --start s",
    ]
    parts = [
        command(*run.split(), "--format", "latex", stdin=awkward_file()).stdout for run in runs
    ]
    assert all(parts)
    source = "\n".join([r"\documentclass{article}\begin{document}", *parts, r"\end{document}"])
    (tmp_path / "a.tex").write_text(source, "utf-8")
    done = subprocess.run(
        ["pdflatex", "-halt-on-error", "a.tex"], cwd=tmp_path, capture_output=True, input=b""
    )
    assert done.returncode == 0, done.stdout[-600:]


def test_plots_hold_exact_points():
    def line(figure):
        assert figure.axes[0].get_xlabel()
        assert figure.axes[0].get_ylabel()
        return [tuple(point) for point in figure.axes[0].lines[0].get_xydata()]

    assert line(ep.ruin(1, 1, 1, 1, 0.5).plot()) == [(0, 0.25), (1, 0.5), (2, 0.75)]
    assert line(ep.four_coins(1).plot()) == [(1, 7 / 16)]
    assert line(ep.millionaire(1, 0.75, 1, 4).plot()) == [(0, 0), (2, 0.75), (4, 1)]
    toss = ep.Chain(0, lambda s: [] if s else [(0.5, 0), (0.5, 1)])
    assert line(toss.plot(steps=2))[:3] == [(0, 0), (1, 0.5), (2, 0.75)]
    pieces = ep.millionaire(3, "p", 600_000).plot()
    assert (0.75, 27 / 32) in line(pieces)
    assert [text.get_text() for text in pieces.axes[0].texts] == ["p = 1/2"]


def test_a_plot_never_replaces_a_file_unasked(command, tmp_path):
    (tmp_path / "a.png").write_text("mine")
    assert command(*RUIN, "p", "--plot", "a.png").returncode == 2
    assert (tmp_path / "a.png").read_text() == "mine"
    assert command(*RUIN, "p", "--plot", "a.png", "--force").returncode == 0
    assert [path.read_bytes()[1:4] for path in tmp_path.iterdir()] == [b"PNG"]


def test_without_matplotlib_the_message_says_how_to_get_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    with pytest.raises(ep.ExactProbError, match=r"pip install .*\[plot\]"):
        ep.four_coins().plot()


def test_a_simple_game_loads_no_heavy_library(command):
    imports = command(
        *RUIN, "0.7", env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}
    ).stderr.split()
    assert "flint" in imports
    assert not {"sympy", "numpy", "scipy", "rich", "mpmath", "matplotlib"} & set(imports)


def start(*arguments, **options):
    return subprocess.Popen([sys.executable, "-m", "exactprob", *arguments], **options)


def test_a_closed_pipe_is_quiet():
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with start("four-coins", "--rounds", "300", "--table", "--format", "csv", **pipes) as process:
        process.stdout.close()
        assert process.stderr.read() == b""


def test_progress_shows_on_a_terminal_and_ctrl_c_ends_it():
    ours, theirs = os.openpty()
    terminal = os.environ | {"TERM": "xterm"}
    with start("four-coins", "--rounds", "200000", stderr=theirs, env=terminal) as process:
        os.close(theirs)
        seen = b""
        while b"adding up the rounds" not in seen:
            seen += os.read(ours, 1000)
        process.send_signal(signal.SIGINT)
        assert process.wait(20) == -signal.SIGINT
    os.close(ours)
    assert b"\x1b[?25l" not in seen, "the cursor was hidden"
