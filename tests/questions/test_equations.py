"""The systems behind answers, and the built-in games as chains and decisions."""

import itertools
import json
import random
import shutil
import subprocess
from fractions import Fraction

import pytest
import sympy
from click.testing import CliRunner

import exactprob as ep
from exactprob.cli.games import command
from exactprob.problems.catalogue import GAMES

ODD = [1, "1", -1, "-1", (1, 2), "1,2", (), "", " ", "a b", "a  b", "$%&#_{}^~\\", "é中α♠", "''\n"]
ODD += [((1, 2), 3), (1, (2, 3)), "x" * 99, "x" * 100, None, "None", Fraction(1, 2), frozenset({1})]


def path(states, p="p"):
    after = dict(itertools.pairwise(states))
    q = f"1 - {p}"
    return ep.Chain(states[0], lambda s: [(p, after[s]), (q, s)] if s in after else [])


def solved(system):
    (solution,) = sympy.solve(system, list(system.unknowns.values()), dict=True)
    return {state: solution[symbol] for state, symbol in system.unknowns.items()}


@pytest.mark.parametrize("seed", range(12))
def test_the_solution_is_the_answer(seed):
    rng = random.Random(seed)
    rows = {i: [("1/3", rng.randrange(7)), ("2/3", rng.randrange(7))] for i in range(5)}
    rows[5] = [(1, 5)] if seed % 2 else []
    chain = ep.Chain(0, lambda state: rows.get(state, []))
    for goal in (lambda state: state == 6, None):
        found = solved(chain.equations(goal))
        each = chain.each(found)
        right = each.probability(goal) if goal else each.mean_duration()
        assert found == {state: sympy.sympify(value) for state, value in right.items()}


def test_own_symbols_come_back_and_do_not_clash():
    p = sympy.Symbol("P_0", positive=True)
    game = ep.ruin(1, 0, 1, 1, p)
    system = game.chain().equations({"A wins"})
    assert list(system.unknowns) == [0, 1, "A wins", "B wins"]
    assert str(system).startswith("U_0 = P_0*U_{B wins} + (1 - P_0)*U_1")
    assert sympy.cancel(solved(system)[1] - sympy.sympify(game.a_wins)) == 0


def test_states_look_different():
    system = path(ODD).equations()
    assert len(set(system.unknowns.values())) == len(ODD) == len(str(system).splitlines())
    assert system._repr_latex_().isascii()


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="no LaTeX")
def test_latex_compiles(tmp_path):
    wide = ep.Chain(0, lambda state: [] if state else [("1/300", i + 1) for i in range(300)])
    body = "\n".join(chain.equations().latex() for chain in (path(ODD, "θ"), wide))
    (tmp_path / "a.tex").write_text(
        f"\\documentclass{{article}}\\begin{{document}}\n{body}\n\\end{{document}}"
    )
    done = subprocess.run(
        ["pdflatex", "-halt-on-error", "a.tex"], cwd=tmp_path, capture_output=True, input=b""
    )
    assert done.returncode == 0, done.stdout
    assert b"Overfull \\vbox" not in done.stdout


def test_long_systems_are_refused():
    with pytest.raises(ep.LimitError, match="too long"):
        path(range(2_001), "1/2").equations()
    done = CliRunner().invoke(command(GAMES["ruin"]), ["1e12", "5", "1", "1", "p", "--equations"])
    assert "too long" in str(done.exception)
    with pytest.raises(ep.LimitError):
        ep.millionaire(60, "1/2", 1, 3).decision()


def test_json():
    words = ["0", "0", "1", "1", "p", "--equations", "--format", "json"]
    rows = json.loads(CliRunner().invoke(command(GAMES["ruin"]), words).stdout)["equations"]
    assert rows[1] == {"state": "A wins", "unknown": "P_{A wins}", "equals": "1"}


@pytest.mark.parametrize("p", [0, 1, "2/3", "1/3", "p"])
def test_built_in_games_agree_with_the_engine(p):
    for c, d in itertools.product(range(3), repeat=2):
        game = ep.ruin(2, 1, c, d, p)
        assert game.chain().probability(lambda state: state == "A wins") == game.a_wins
        assert game.chain().mean_duration() == game.mean_duration
    halves = [[(Fraction(row, 2), column) for column in range(3)] for row in range(3)]
    for coins in (ep.four_coins(2, p), ep.four_coins(2, "1/4", p, halves)):
        assert coins.chain().probability(lambda s: s[0] == 0 and s[1] > 0) == coins.a_wins
    for rounds, money in itertools.product((0, 3), (0, 1, 4, 6, 7, 9)):
        game = ep.millionaire(rounds, p, money, 7)
        assert game.decision().maximize(lambda state: state[1] >= 7).value == game.wins
