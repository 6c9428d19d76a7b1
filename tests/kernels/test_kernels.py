import math
import os
import random
import signal
import subprocess
import sys

import numpy as np
import pytest

from exactprob.kernels import words
from exactprob.kernels.compiling import Kernel


def _products(a: "Longs", b: "Longs", modulus: "int", found: "Longs"):  # noqa: F821
    for i in range(len(a)):
        found[3 * i] = product(a[i], b[i], modulus)
        found[3 * i + 1] = inverse(a[i], modulus)
        found[3 * i + 2] = mix(a[i], -b[i])


product, inverse, mix = words.product, words.inverse, words.mix
products = Kernel(_products)


@pytest.mark.parametrize("modulus", [2, 6, 998244353, 2**50 - 27, 2**50 + 1, 2**61 - 1, 2**63 - 1])
def test_words_agree_with_unbounded_integers(engine, modulus):
    rng = random.Random(modulus)
    a, b = ([modulus - 1, 0, 1] + [rng.randrange(modulus) for _ in range(2000)] for _ in range(2))
    found = np.zeros(3 * len(a), np.int64)
    products(np.array(a, np.int64), np.array(b, np.int64), modulus, found)
    assert found[::3].tolist() == [x * y % modulus for x, y in zip(a, b, strict=True)]
    assert found[1::3].tolist() == [
        pow(x, -1, modulus) if math.gcd(x, modulus) == 1 else 0 for x in a
    ]
    assert found[2::3].tolist() == [mix(x, -y) for x, y in zip(a, b, strict=True)]


def python(script, **options):
    return subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, **options)


def test_a_small_job_never_imports_numba():
    script = """
import sys, exactprob as ep
ep.Chain(1, lambda x: [(0.5, x - 1), (0.5, x + 1)] if 0 < x < 500 else []).mean_duration()
moves = lambda x: {b: [(0.4, x + b), (0.6, x - b)] for b in range(min(x, 50 - x) + 1)}
ep.Decision(9, moves).maximize({50})
print(sorted({"numba", "scipy", "sympy"} & set(sys.modules)))
"""
    assert python(script).stdout == "[]\n"


def test_kernels_run_where_no_cache_can_be_written():
    script = """
import numba.core.caching as caching, numpy as np
caching.CacheImpl._locator_classes = []
from exactprob.kernels import compiling
from exactprob.linear.graph import spans
compiling._loaders.clear()
compiling.expect(1e9)
print(spans(np.array([0, 2, 5], np.int32), np.array([1], np.int32))[1], compiling.is_on)
"""
    assert python(script).stdout == "[2 3 4] True\n"


@pytest.mark.parametrize("engine", ["compiled"], indirect=True)
def test_ctrl_c_and_progress_reach_compiled_work(engine):
    script = """
import numpy as np
from flint import fmpq
from exactprob.kernels import compiling
from exactprob.kernels.arrays import ints
from exactprob.linear import graph, stepping, system, table
compiling.expect(1e9)
loop = graph.Graph(ints([0, 1]), ints([0]), 1)
matrix = system.Matrix(loop, ints([0]), table.ValueTable([fmpq(1)]))
stepping.fixed(stepping.Flow(matrix, None, 10**15, ints([0])), np.ones(1), np.ones(1))
"""
    ours, theirs = os.openpty()
    terminal = os.environ | {"TERM": "xterm"}
    with subprocess.Popen([sys.executable, "-c", script], stderr=theirs, env=terminal) as process:
        os.close(theirs)
        seen = b""
        while b"taking steps" not in seen:
            seen += os.read(ours, 1000)
        process.send_signal(signal.SIGINT)
        assert process.wait(20) == -signal.SIGINT
    os.close(ours)
