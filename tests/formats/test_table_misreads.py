"""Tables that look like something else, and numbers that were spelt by a program."""

import math
from fractions import Fraction as F

import pandas as pd
import pytest
import scipy.sparse

import exactprob as ep
from exactprob.errors import ExactProbWarning

THIRDS = [1 / 3, (1 - 1 / 3) / 2, (1 - 1 / 3) / 2]


@pytest.fixture
def read(tmp_path):
    def chain(text, start, name="a.csv", **options):
        (tmp_path / name).write_text(text.replace(" / ", "\n"))
        return ep.Chain.from_file(tmp_path / name, start, **options)

    return chain


def fan(chances):
    return [(0, end, chance) for end, chance in enumerate(chances, 1)]


@pytest.mark.parametrize("normalise", [False, True])
@pytest.mark.parametrize("name", ["a.tra", "a.txt"])
@pytest.mark.parametrize(
    ("heading", "cause"),
    [
        ("# Transitions (CTMC)", "line 1: a ctmc has rates"),
        ("# by PRISM / #transitions (ctmc)", "line 2: a ctmc has rates"),
        ("# Transitions (POMDP)", "a pomdp is another type"),
        ('# Reward structure "r" / # Transition rewards', "holds rewards"),
    ],
)
@pytest.mark.parametrize("body", ["3 2 / 0 1 40 / 0 2 60", "3 2 / 0 1 0.4 / 0 2 0.6"])
def test_the_heading_of_a_tra_file_is_heeded(read, heading, cause, body, name, normalise):
    with pytest.raises(ep.InputError, match=cause):
        read(f"{heading} / {body}", 0, name, normalise=normalise)


def test_rates_are_not_percentages(read):
    with pytest.raises(ep.InputError, match=r"sum to 100, not 1.*--rates"):
        read("3 2 / 0 1 40 / 0 2 60", 0, "a.tra")
    chain = read("# Transitions (DTMC) / 3 2 / 0 1 0.4 / 0 2 0.6", 0, "a.tra")
    assert chain.probability({1}) == F(2, 5)


@pytest.mark.parametrize(
    "text",
    [
        '"","X1","X2","X3","X4" / "1",0.9,0.1,0.4,0.6',
        '"X1" "X2" "X3" "X4" / "1" 0.9 0.1 0.4 0.6',
        '"","V1","V2","V3","V4" / "1",9,1,4,6 / "2",8,2,5,5',
        ",0,1,2,3 / 0,0.9,0.1,0.4,0.6 / 1,0.8,0.2,0.5,0.5",
    ],
)
def test_an_oblong_table_with_row_numbers_is_not_scaled(read, text):
    with pytest.raises(ep.InputError, match=r"no square matrix.*nothing labels its rows"):
        read(text, 1, normalise=True)


def test_an_oblong_frame_with_row_numbers_is_not_scaled():
    with pytest.raises(ep.InputError, match="no square matrix"):
        ep.Chain.from_matrix(pd.DataFrame([[0.9, 0.1, 0.4, 0.6]]), 0, normalise=True)


@pytest.mark.parametrize(
    "text",
    [
        '"","V1","V2","V3" / "1",0.5,0.25,0.25 / "2",0,0.5,0.5',
        ",1,2,3 / 1,2,1,1 / 2,0,3,3",
        "state,S1,S2,S3 / 1,2,1,1 / 2,0,3,3",
    ],
)
def test_final_states_need_no_rows(read, text):
    assert read(text, 1, normalise=True).probability({2}, within=1) == F(1, 4)


@pytest.mark.parametrize(
    ("floats", "meant"),
    [
        (THIRDS, [F(1, 3)] * 3),
        ([1 - 0.9999, 0.9999], [F(1, 10000), F(9999, 10000)]),
        ([0.6000000000000123, 0.3999999999999877], [F(3, 5), F(2, 5)]),
        ([1 / 27, 1 - 0.9 - 1 / 27, "9/10"], [F(1, 27), F(17, 270), F(9, 10)]),
        ([1 / 200_003, 200_002 / 200_003], [F(1, 200_003), F(200_002, 200_003)]),
    ],
)
def test_floats_are_read_as_meant(floats, meant):
    with pytest.warns(ExactProbWarning, match="simplest fractions"):
        chain = ep.Chain.from_edges(fan(floats), 0)
    assert chain.outcomes() == dict(enumerate(meant, 1))


def test_floats_are_read_as_meant_from_every_source(read):
    rows = [[0.0, *THIRDS]] + [[0.0] * 4] * 3
    with pytest.warns(ExactProbWarning, match="simplest fractions"):
        chains = [
            ep.Chain.from_matrix(form(rows), 0)
            for form in (list, pd.DataFrame, scipy.sparse.csr_matrix)
        ]
        for form in ("{!r}", "{:.17g}", "{:.18e}"):
            chains.append(read(" / ".join(",".join(map(form.format, row)) for row in rows), 0))
    assert [chain.probability({1}) for chain in chains] == [F(1, 3)] * 6


def test_floats_that_mean_no_distribution_are_scaled():
    with pytest.warns(ExactProbWarning, match="were scaled"):
        chain = ep.Chain.from_edges(fan([1 / 3, 0.666666666667]), 0)
    assert chain.probability({1}) == F(3333333333333333, 10000000000003333)


def test_floats_near_no_fraction_keep_their_binary_values():
    first, second = math.sqrt(0.3), math.sqrt(0.1)
    with pytest.warns(ExactProbWarning, match="binary values"):
        chain = ep.Chain.from_edges(fan([first, second, 1 - first - second]), 0)
    assert chain.probability({3}) == 1 - F(first) - F(second)


def test_text_that_adds_up_is_taken_at_its_word():
    chain = ep.Chain.from_edges(fan(["0.6000000000000123", "0.3999999999999877"]), 0)
    assert chain.probability({1}) == F("0.6000000000000123")


def test_a_state_saved_as_a_float_is_found(read, command):
    chain = read("from,to,p / 1.0,4.0,0.25 / 1.0,0.0,0.75", 1)
    assert chain.probability({4}) == chain.probability({"4.00"}) == F(1, 4)
    assert "1/4" in command("solve", "a.csv", "--start", "1", "--goal", "4").stdout
    assert read("from,to,p / 1,4,0.25 / 1,0,0.75", "1.0").probability({4.0}) == F(1, 4)


@pytest.mark.parametrize("ends", ["4.000 / 1,0.5,x", "4.0 / 1,0.5,4.00"])
def test_a_state_in_doubt_is_not_found(read, ends):
    with pytest.raises(ep.InputError, match="not one of the states"):
        read(f"from,p,to / 1,0.5,{ends}", 1).probability({4})


@pytest.mark.parametrize("start", [1, "1"])
@pytest.mark.parametrize(
    "edges", ["1.0,2,1 / 2.0,3,1", "1,2.00,1 / 2,3.00,1", "1.0E+00,2.0,1 / 2.0E+00,3.0,1"]
)
def test_either_column_may_be_saved_as_floats(read, edges, start):
    assert read(f"from,to,p / {edges}", start).mean_duration() == 2


@pytest.mark.parametrize("last", ["Total,,2.00", ",Sum,2", "Grand total,2.00"])
@pytest.mark.parametrize("first", ["from,to,probability", "z,a,1"])
def test_a_total_row_is_named(read, first, last):
    with pytest.raises(ep.InputError, match="line 4 looks like a total row"):
        read(f"{first} / a,b,1 / b,c,1 / {last}", "a")


def test_a_total_row_of_a_frame_is_named():
    with pytest.raises(ep.InputError, match="row 1 looks like a total row"):
        ep.Chain.from_edges(pd.DataFrame([("a", "b", 1), ("Total", math.nan, 1)]), "a")
