"""Rates, named columns, JSON files, graphs and the rewards of edges."""

import math
import pickle
import random
from fractions import Fraction as F

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.sparse

import exactprob as ep
from exactprob.errors import ExactProbWarning

RATES = "from,to,rate\na,b,2\na,c,3\n"
PAGES = "current_page,next_page,share\nhome,cart,0.75\nhome,exit,0.25\n"
PAGE_COLUMNS = {"from": "current_page", "to": "next_page", "probability": "share"}


@pytest.fixture
def read(tmp_path):
    def read(text, start="a", name="game.csv", kind=ep.Chain, **options):
        (tmp_path / name).write_text(text)
        return kind.from_file(tmp_path / name, start, **options)

    return read


@pytest.mark.parametrize(
    ("text", "name"),
    [
        (RATES, "x.csv"),
        (RATES + "a,a,-5\n", "x.csv"),
        (RATES + "a,a,7\nb,b,1\n", "x.csv"),
        ("from,to,probability,rate\na,b,1,2\na,c,0,3\n", "x.csv"),
        *((f",a,b,c\na,{x},2,3\nb,0,0,0\nc,0,0,0\n", "x.csv") for x in ("-5", "", "0", "-", "*")),
        ('{"a": {"a": -5, "b": 2, "c": 3.0}}', "x.json"),
        ('{"states": ["a", "b", "c"], "matrix": [[null,2,3], [0,0,0], [0,0,"*"]]}', "x.json"),
    ],
)
def test_rates(read, text, name):
    chain = read(text, name=name, rates=True)
    assert (chain.probability({"b"}), chain.mean_duration()) == (F(2, 5), F(1, 5))


@pytest.mark.parametrize("text", ["ctmc\n0 1 2\n0 2 3\n1 1 1\n", "3 2\n0 1 2\n0 2 3\n"])
def test_rates_in_tra_files(read, text):
    assert read(text, 0, "x.tra", rates=True).mean_duration() == F(1, 5)
    with pytest.raises(ep.InputError, match="--rates"):
        read(text, 0, "x.tra")


@pytest.mark.parametrize("text", [RATES, ",a,b\na,-2,2\nb,3,-3\n", ",a,b\na,*,2\nb,3,*\n"])
def test_rates_are_never_guessed(read, text):
    with pytest.raises(ep.InputError, match="rates=True"):
        read(text)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (RATES + "b,c,-1\n", "line 4, state 'b': the rate to 'c', -1, is negative"),
        (RATES + "b,c,-r\n", "state 'b'.* is negative"),
        (RATES + "a,a,-4\n", "state 'a': the diagonal must be -5"),
        (",a,b\na,-2,2\nb,3,0\n", "line 3, state 'b': the diagonal must be -3"),
        (",a,b\na,2,2\nb,3,3\n", "line 2, state 'a': the diagonal"),
        (",a,b\na,-f,f\nb,r,-f\n", "state 'b': the diagonal must be -r"),
        (",a,b\na,-2,3\nb,2,-3\n", "--transpose"),
        ('from,to,rate\na,b,"1,500"\n', "thousands"),
        ("i,j,q\na,b,2\n", "may be a header"),
        ("from,move,to,rate\na,x,b,1\n", "has moves"),
    ],
)
def test_bad_rates(read, text, message):
    with pytest.raises(ep.InputError, match=message):
        read(text, rates=True)


@pytest.mark.filterwarnings("ignore::exactprob.errors.ExactProbWarning")
def test_a_generator_is_read_as_it_was_written(read):
    rng = random.Random(1)
    for size in [2, 3, 3, 4, 5] * 6:
        rows = np.array([[rng.randint(1, 9) for _ in range(size)] for _ in range(size)])
        np.fill_diagonal(rows, 0)
        generator = rows - np.diag(rows.sum(axis=1))
        text = "\n".join(",".join(map(str, row)) for row in generator)
        forms = (rows, generator, scipy.sparse.csr_matrix(generator), pd.DataFrame(generator))
        chains = [ep.Chain.from_matrix(form, 0, rates=True) for form in forms]
        for chain in [*chains, read(text, 0, rates=True)]:
            assert chain.matrix().tolist() == generator.tolist()


@pytest.mark.parametrize("mark", "*-")
def test_a_mark_on_the_diagonal_is_no_corner(read, mark):
    chain = read("*,0,3\n1,*,0\n3,0,*".replace("*", mark), 0, rates=True)
    assert chain.long_run() == {0: F(1, 2), 2: F(1, 2)}
    with pytest.raises(ep.InputError, match="more than one way"):
        read("*,2,1\n2,*,3\n1,0,*".replace("*", mark), 0, rates=True)


def test_a_diagonal_in_floats():
    with pytest.warns(ExactProbWarning, match="simplest"):
        chain = ep.Chain.from_matrix([[-(0.1 + 0.2), 0.1, 0.2], [0] * 3, [0] * 3], 0, rates=True)
    assert chain.mean_duration() == F(10, 3)


def test_named_columns(read):
    frame = pd.DataFrame({"share": [0.75, 0.25], "next_page": ["cart", "exit"], "x": [4, 8]})
    frame["current_page"], frame["reward"] = "home", 1
    chain = ep.Chain.from_edges(frame, "home", columns=PAGE_COLUMNS | {"reward": "x"})
    assert chain.expected() == 5
    assert read(PAGES, "home", columns=PAGE_COLUMNS).probability({"cart"}) == F(3, 4)
    swapped = read("from,to,p\nb,a,1\n", columns={"from": "to", "to": "from"})
    assert swapped.probability({"b"}) == 1
    for columns, message in [
        (None, "--columns"),
        ({"from": "current_page"}, "no column for to or probability"),
        (PAGE_COLUMNS | {"to": "nxt"}, "no column 'nxt'"),
        ({"source": "x"}, "not 'source'"),
        ({"from": "share", "to": "share"}, "two roles"),
    ]:
        with pytest.raises(ep.InputError, match=message):
            read(PAGES, "home", columns=columns)


def test_json(read):
    text = '{"dry": {"dry": 0.75, "wet": 0.25}, "wet": {"dry": 1}}'
    assert read(text, "dry", "x.json").until({"wet"}).mean_duration() == 4
    long = '{"states": [1, 2], "matrix": [[0.99999999999999999999, 1e-20], [0, 1]]}'
    assert read(long, 1, "x.json").mean_duration() == 10**20
    assert read("[[0.5, 0.5], [0, 1]]", 0, "x.json").mean_duration() == 2
    moves = '{"a": {"x": {"b": "1/3", "c": "2/3"}, "y": {"b": 0.5, "c": 0.5}}, "b": {}}'
    assert read(moves, name="x.json", kind=ep.Decision).maximize({"b"}).value == F(1, 2)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"a": {"b": 0.5, "b": 0.5}}', "'b' comes twice"),
        ('{"a": {"b": NaN}}', "NaN"),
        ('{"a": {"b": true}}', "state 'a'"),
        ('{"a": [0.5, 0.5]}', "not a dict"),
        ('{"a": {"b": 1, "x": {"b": 1}}}', "other keys hold moves"),
        ('{"states": ["a"], "matrix": [[0, 1], [0, 1]]}', "2 different names"),
        ('{"labels": ["a"], "matrix": [[1]]}', 'no "states"'),
        ('{"a": {"a": 0.5, "b": 1}, "b": {"a": 0.5}}', "--transpose"),
        ('{"a": {"b": 1},}', "line 1, column"),
        ("[" * 100_000, "too deeply"),
    ],
    ids=range(10),
)
def test_bad_json(read, text, message):
    with pytest.raises(ep.InputError, match=message):
        read(text, name="x.json")


def test_graphs():
    assert ep.Chain.from_edges(nx.path_graph(3), 0).until({2}).mean_duration() == 4
    graph = nx.MultiGraph([(0, 1), (0, 1), (0, 0), (0, 2, {"weight": 2})])
    graph.add_node(3)
    assert ep.Chain.from_edges(graph, 0).after(1) == {0: F(1, 5), 1: F(2, 5), 2: F(2, 5)}
    assert ep.Chain.from_edges(graph, 3).mean_duration() == 0
    rated = nx.DiGraph([(0, 1, {"rate": 2, "reward": 5}), (0, 2, {"rate": 3})])
    chain = ep.Chain.from_edges(rated, 0, rates=True)
    assert (chain.mean_duration(), chain.expected()) == (F(1, 5), 2)
    with pytest.raises(ep.InputError, match="rates=True"):
        ep.Chain.from_edges(rated, 0)


def test_rewards_of_rows():
    chain = ep.Chain.from_edges(
        [("a", "b", "1/4", 4), ("a", "b", "1/4", 8), ("a", "c", "1/2")], "a"
    )
    assert (chain.expected(), chain.expected(reward=lambda _: 1)) == (3, 4)
    assert pickle.loads(pickle.dumps(chain)).total().pmf(8) == F(1, 4)
    assert ep.Chain.from_edges([(0, 0, 1, 3)], 0).expected(discount="1/2") == 6
    rows = [("a", "x", "b", 1, 3), ("a", "y", "b", 1, -math.inf)]
    assert ep.Decision.from_edges(rows, "a").maximize().value == 3


def test_a_reward_column_changes_no_chance(read):
    text = "from,to,probability,reward\na,a,1/2,2\na,b,1/2,\n"
    assert read(text).expected() == 2
    for loop in ("b,b,1,?\n", "b,b,1,3\n"):
        assert read(text + loop).outcomes() == {"b": 1}
    assert read(text + "b,b,1,3\n").expected(average=True) == 3
    with pytest.raises(ep.InputError, match="line 4"):
        read(text + "b,b,1,?\n").expected()
    moves = "from,move,to,probability,reward\na,x,b,1,3\na,y,b,1,inf\n"
    assert read(moves, kind=ep.Decision).minimize().value == 3
