"""Games and best plays are shared between threads, and stored."""

import pickle
import subprocess
import sys

import pytest

import exactprob as ep

THREADS = """
import gc, resource, sys
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction as F
import flint, mpmath
import exactprob as ep

resource.setrlimit(resource.RLIMIT_AS, (6 * 2**30, 6 * 2**30))
sys.setswitchinterval(1e-6)

def together(ask, items):
    with ThreadPoolExecutor(4) as pool:
        return list(pool.map(ask, items))

def step(s):
    return [(1, (s[0] + 1, s[1])), (1, (s[0], s[1] + 1))]

steps = [9, 40, 3, 70, 25, 100, 12, 130]
for how in [{"vectorised": True}] * 4 + [{"normalise": True}]:
    chain = ep.Chain((0, 0), step, **how)
    means = together(lambda k: chain.expected(payoff=lambda s: s[0], within=k), steps)
    assert means == [F(k, 2) for k in steps], means

def coin():
    return ep.Chain(0, lambda x: [("1/3", x), ("2/3", 1 - x)] if x < 2 else [])

chain = coin()
found = together(lambda digits: chain.enclosed(digits).after(10**12)[0], range(20, 400, 10))
assert all(abs(x.low - F(1, 2)) < 1e-20 for x in found)

def race():
    return ep.Chain(0, lambda x: [("1/2", x + 1), ("1/2", x)] if x < 4 else [])

for make in (lambda: race().duration(), lambda: race().total(reward=lambda x: x)):
    shared, values = make(), [(7 * k) % 40 for k in range(40)]
    assert together(shared.cdf, values) == [make().cdf(k) for k in values]

def moves(x):
    return {b: [("2/5", x + b), ("3/5", x - b)] for b in range(1, min(x, 60 - x) + 1)}

game = ep.Decision(1, moves)
exact, best = game.maximize({60}), game.enclosed(20).maximize({60})
assert all(together(lambda x: exact.value_at(x) in best.value_at(x), range(1, 60)))
print(flint.ctx.prec, mpmath.mp.prec, gc.isenabled())
"""


def test_threads_share_a_game():
    done = subprocess.run([sys.executable, "-c", THREADS], capture_output=True, timeout=200)
    assert (done.stdout, done.stderr) == (b"53 53 True\n", b"")


def stakes(x, p="2/5"):
    lose = 1 - ep.symbol() if p == "p" else "3/5"
    return {b: [(p, x + b), (lose, x - b)] for b in range(1, min(x, 5 - x) + 1)}


def stakes_in_p(x):
    return stakes(x, "p")


@pytest.mark.parametrize(
    "make",
    [
        lambda: ep.Decision(3, stakes).maximize({5}),
        lambda: ep.Decision(3, stakes).modulo(101).minimize(payoff=abs, within=3, discount="1/2"),
        lambda: ep.Decision(3, stakes).enclosed(9).maximize({5}),
        lambda: ep.Decision(3, stakes_in_p).maximize({5}),
        lambda: ep.Decision(3, stakes_in_p).maximize({5}).pieces[1],
        lambda: ep.Decision(3, stakes_in_p).maximize({5}).at(p="1/3"),
    ],
)
def test_a_best_play_pickles(make):
    best = make()
    loaded = pickle.loads(pickle.dumps(best))
    assert (type(loaded), loaded.to_json()) == (type(best), best.to_json())
    assert pickle.loads(pickle.dumps(best.chain())).outcomes() == best.chain().outcomes()


def test_a_best_play_of_a_prism_model_pickles(tmp_path):
    path = tmp_path / "choice.prism"
    path.write_text(
        "mdp module m s:[0..2]; [a] s=0 -> 0.5:(s'=1) + 0.5:(s'=2); [b] s=0 -> (s'=2); "
        "[] s>0 -> true; endmodule"
    )
    best = ep.read_prism(path).strategy("Pmax=? [ F s=1 ]")
    assert pickle.loads(pickle.dumps(best)).to_json() == best.to_json()
