"""Games and results to pickle at a release, each with a question to ask of it after loading.

Pickles name the functions below, so these and this module keep their names.
"""

import contextlib
import pickle
import tempfile
from pathlib import Path

import numpy as np
import sympy

import exactprob as ep
from exactprob.errors import ExactProbWarning

DTMC = """dtmc
const int N; const double loss;
formula left = N - done;
global tries : [0..9];
module sender
  done : [0..N]; lost : bool;
  [] left>0 & !lost -> 1-loss : (done'=min(done+1, N)) + loss : (lost'=true);
  [stop] left=0 | lost -> true;
endmodule
module twin = watcher [seen=heard] endmodule
module watcher seen : bool; [stop] true -> (seen'=true); endmodule
label "sent" = done=N;
rewards "steps" left>0 : lost ? 0 : 1; [stop] true : 2; endrewards
"""
MDP = """mdp
module m s : [0..2];
  [a] s=0 -> 1/2 : (s'=1) + 1/2 : (s'=2);
  [b] s=0 -> 1/4 : (s'=1) + 1/2 : (s'=0) + 1/4 : (s'=2);
  [c] s=0 -> 1/3 : (s'=1) + 2/3 : (s'=2);
  [] s>0 -> true;
endmodule
"""
PATHS = [
    "P=? [ G !lost ]",
    "P=? [ X lost ]",
    "S=? [ lost ]",
    "R=? [ F lost | left=0 ]",
    "R=? [ I=1 ]",
]
FILES = {
    "link.prism": DTMC,
    "choice.prism": MDP,
    "starts.prism": MDP + "init s<2 endinit\n",
    "edges.csv": "from,to,probability,reward\na,b,1/2,1\na,c,1/4,2\na,a,1/4,3\n",
    "matrix.csv": ",a,b,c\na,0.25,0.5,0.25\nb,0,1,0\nc,0,0,1\n",
    "duel.csv": "from,move,to,probability,player,reward\n"
    "a,x,d,1,1,1\na,y,b,1/3,1,0\na,y,c,2/3,1,0\nd,u,b,1,2,4\nd,v,b,1/2,2,2\nd,v,c,1/2,2,2\n",
    "chain.tra": "3 2\n0 1 0.25\n0 2 0.75\n",
}


def step(x):
    return [("1/3", x + 1), ("2/3", x - 1)] if 0 < x < 4 else []


def moves(x):
    return {b: [("2/5", x + b), ("3/5", x - b)] for b in range(1, min(x, 4 - x) + 1)}


def array_step(x):
    return [(1 * ((x > 0) & (x < 4)), x + 1), (2 * ((x > 0) & (x < 4)), x - 1)]


def array_moves(x):
    return {
        b: [(w * (np.minimum(x, 4 - x) >= b), x + s * b) for w, s in ((2, 1), (3, -1))]
        for b in (1, 2)
    }


def is_top(x):
    return x == 4


def itself(x):
    return x


def total(n, a):
    return sum(a)


def is_short(n, a):
    return n < 3


def _games(folder):
    """Each is (a game, a question in x)."""
    p, r = ep.symbol("p"), ep.symbol("r")
    chain, arrays = ep.Chain(2, step), ep.Chain(2, array_step, vectorised=True)
    coin = ep.Chain(0, {0: [(p, 1), (1 - p, 0)]}.get)
    table = ep.Chain.from_file(folder / "edges.csv", "a")
    rows = [["1/4", "1/2", "1/4"], [0, 1, 0], [0, 0, 1]]
    link = ep.read_prism(folder / "link.prism", constants={"N": 2, "loss": "1/10"})
    choice = ep.read_prism(folder / "choice.prism")
    played = ep.read_prism(folder / "choice.prism")
    yield played, "x.game.maximize(lambda s: s.s == 1).value"
    for game in (chain, arrays):
        for view in (game, game.until({3}), game.until(is_top), game.each([1, 2]), game.each()):
            yield view, "x.mean_duration()"
        yield game.modulo(101), "x.probability({4})"
        yield game.enclosed(6), "round(float(x.mean_duration()), 4)"
        yield game.duration(), "x.mean, x.median, x.table(2), x.pmf(4)"
        yield game.total(itself), "x.variance, x.cdf(3), x.table()"
    yield ep.Chain(2, step), "x.endless, x.outcomes()"
    yield ep.Chain(0, {0: [(1, 1), (2, 2)]}.get, normalise=True), "x.outcomes()"
    yield ep.Chain(0, {0: [(p * r, 1), (1 - p * r, 2)]}.get), "x.probability({1})(p=1, r='1/2')"
    yield coin, "x.mean_duration()"
    yield coin.duration(), "x.pgf()(p='1/2')"
    yield table, "x.mean_duration(), x.probability({'b'})"
    yield table.total(len), "x.cdf(1)"
    yield coin.total(itself), "x.pmf(1)"
    yield table.each(), "x.mean_duration()"
    yield table.duration(), "x.mean"
    yield ep.Chain.from_file(folder / "matrix.csv", "a"), "x.outcomes()"
    yield ep.Chain.from_file(folder / "chain.tra", 0), "x.outcomes()"
    yield ep.Chain.from_matrix(rows, start=0), "x.probability({1})"
    yield ep.Chain.from_matrix(np.array([[0.5, 0.5], [0, 1]]), start=0), "x.mean_duration()"
    yield ep.Chain.from_edges([("a", "b", p), ("a", "c", 1 - p)], "a"), "x.outcomes()"
    for game in (ep.Decision(1, moves), ep.Decision(1, array_moves, vectorised=True)):
        yield game, "x.maximize({4}).table()"
        yield game.modulo(101), "x.minimize({4}).value"
    yield (
        ep.Decision(1, moves).maximize({4}).chain(),
        "x.outcomes(), x.probability(lambda s: s > 1)",
    )
    timed = ep.Decision(1, array_moves, vectorised=True).maximize({4}, within=3)
    yield timed.chain(), "x.after(2), x.expected(lambda s: s)"
    yield timed.chain().total(itself), "x.table()"
    yield ep.Decision(2, moves, opponent=is_top), "x.maximize({4}, within=2).value"
    yield ep.Decision.from_file(folder / "duel.csv", "a"), "x.maximize({'b'}).value"
    yield (
        ep.Decision.from_file(folder / "duel.csv", "a"),
        "x.maximize(payoff=lambda s: int(s == 'c')).table()",
    )
    yield ep.Decision.from_edges([("a", "x", "b", 1)], "a"), "x.maximize({'b'}).policy('a')"
    yield link, "x.query('P=? [ F \"sent\" ]'), x.query('R{\"steps\"}=? [ C<=4 ]')"
    for text in PATHS:
        yield ep.read_prism(folder / "link.prism", constants="N=2,loss=0.5"), f"x.query({text!r})"
    yield link.game.duration(), "x.pmf(1)"
    yield link.modulo(101), "x.query('P=? [ F lost ]')"
    yield link.game, "x.probability(lambda s: s.lost), x.after(1)"
    yield ep.read_prism(folder / "link.prism", constants="N=2"), "x.query('P=? [ F lost ]')"
    yield (
        ep.read_prism(folder / "starts.prism"),
        "x.query('filter(min, Pmax=? [ F s=1 ], \"init\")')",
    )
    yield choice, "x.query('Pmin=? [ F s=1 ]'), x.strategy('Pmin=? [ F s=1 ]').table()"
    yield choice.game, "x.minimize(lambda s: s.s == 1).value"
    yield ep.ruin(5, 3, 2, 1, "0.7"), "x.a_wins, x.duration_variance"
    yield ep.ruin(2, 1, 1, 1, p), "x.mean_duration"
    yield ep.four_coins(2, "1/3"), "x.tie, x.table()"
    yield ep.millionaire(3, "3/4", 600_000), "x.wins, x.stake"
    ranges = {"n": (1, 3), "a": ep.Many(("0.0", "1.0"), "n")}
    problem = ep.Problem(total, ranges, input="{n}\n{a}", valid=is_short, samples=[(1, [1])])
    yield problem, "ep.check(lambda n, a: sum(a), x, cases=10).ok"


def _results(folder):
    p, chain = ep.symbol("p"), ep.Chain(2, step)
    coin = ep.Chain(0, {0: [(p, 1), (1 - p, 0)]}.get)
    link = ep.read_prism(folder / "link.prism", constants={"N": 2, "loss": "1/10"})
    game = ep.Decision(0, {0: {"go": [(p, 1), (1 - p, 2)]}}.get)
    halves = ep.Problem(lambda n: ep.exact(n) / 2, {"n": (1, 3)})
    yield ep.exact("1e-30"), "x * 10**30"
    yield chain.enclosed(6).mean_duration(), "x.low <= ep.exact('18/5') <= x.high"
    yield ep.millionaire(3, p * p, 600_000).wins, "x, x.conditions, x.derivative()('0.9')"
    yield ep.four_coins(1, p, "r").tie, "x.symbols, x(p='1/3', r='1/5')"
    yield ep.exact(1) / ep.symbol("x") + sympy.Symbol("y", positive=True), "x(x=2, y=1)"
    yield (p**5 + p).solve("1/2"), "round(float(x[0]), 6)"
    yield (p**61 + p).solve("1/2"), "round(float(x[0]), 6)"
    yield coin.probability({1}, within="n"), "x(3), x.recurrence, x"
    yield chain.duration().pmf(sympy.Symbol("k")), "x(4)"
    yield chain.duration().table(2), "x"
    yield chain.equations({4}), "list(x), x.unknowns, x.latex()"
    yield link.game.after(1), "[(s.done, s.lost, chance) for s, chance in x.items()]"
    yield game.maximize({1}).table(), "x"
    yield ep.four_coins(2).table(), "x"
    yield ep.Many((1, 5), "n"), "x"
    yield ep.check(lambda n: 1, halves), "x.ok, x.failed, x.failures[0].input, x.to_dict()['worst']"
    yield ep.check(lambda n: 1, lambda n: 1 / ep.exact(n), cases=[1, 7], modulus=7), "x, x.skipped"
    for error in (ep.ExactProbError, ep.InputError, ep.LimitError, ep.UndefinedError):
        yield error("why"), "type(x).__name__, x.args"
    yield ExactProbWarning("why"), "isinstance(x, UserWarning)"
    yield ep.WholeIntervalError("why"), "isinstance(x, ep.ExactProbError)"


def answer(value, question):
    return str(eval(question, {"x": value, "ep": ep}))


def pickles():
    """Each is (x pickled, a question, its answer). A game is there before and after it is asked."""
    found = []
    # Models remember the names of their files, which must not be those of one machine.
    with tempfile.TemporaryDirectory() as name, contextlib.chdir(name):
        folder = Path()
        for file, text in FILES.items():
            (folder / file).write_text(text)
        for value, question in [*_games(folder), *_results(folder)]:
            before, text = pickle.dumps(value), answer(value, question)
            found += [(data, question, text) for data in {before: 0, pickle.dumps(value): 0}]
    return found
