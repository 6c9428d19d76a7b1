import json
from fractions import Fraction as F

import numpy as np
import pandas as pd
import pytest
import scipy.sparse

import exactprob as ep
from exactprob.errors import ExactProbWarning
from exactprob.formats.tables import read_edges, read_file, read_matrix

pytestmark = pytest.mark.filterwarnings("ignore::exactprob.errors.ExactProbWarning")


@pytest.fixture
def read(tmp_path):
    def read(text, name="a.csv", **options):
        (tmp_path / name).write_text(text.replace(" / ", "\n"), encoding="utf-8")
        return read_file(tmp_path / name, ["A"], **options)

    return read


def law(listing, state, move=None):
    pairs = listing.table[state][move]
    return {to: sum(chance for chance, target in pairs if target == to) for _, to in pairs}


@pytest.mark.parametrize("normalise", [False, True])
@pytest.mark.parametrize(
    ("text", "source", "target"),
    [
        ("rating,A,B,D / A,0.7,0.25,0.05 / B,0.2,0.5,0.3", "A", "B"),
        ("rating,A,B,D / A,70,25,5 / B,20,50,30", "A", "B"),
        (",A,B,D / A,70%,25%,5% / B,-,70%,30%", "A", "B"),
        ("rating,A,D / A,0.75,0.25", "A", "D"),
        ("regime,0.0,1.0 / 0,0.75,0.25 / 1,0.5,0.5", "0", "1"),
        ("0,1,2 / 1,0.75,0.25 / 2,0.5,0.5", "1", "2"),
        ("source,target,weight / A,A,0.75 / A,B,0.25", "A", "B"),
        ("from,to,count,probability / A,A,9,0.75 / A,B,1,0.25", "A", "B"),
        ("from,to,probability,die / A,B,1/8,1 / A,B,1/8,2 / A,A,3/4,rest", "A", "B"),
        (",To A,To B / From A,0.75,0.25 / From B,0.5,0.5", "A", "B"),
        ('"","V1","V2" / "1",0.75,0.25 / "2",0.5,0.5', "1", "2"),
        ('"V1" "V2" / "1" 0.75 0.25 / "2" 0.5 0.5', "1", "2"),
        ("0,0.75,0.25 / 1,0.5,0.5", "0", "1"),
        (",A,B / 0,0.75,0.25 / 1,0.5,0.5", "A", "B"),
        (",0,1 / A,0.75,0.25 / B,0.5,0.5", "A", "B"),
        (",state,A,B / 0,A,0.75,0.25 / 1,B,0.5,0.5", "A", "B"),
        (",A,B,remarks / A,0.75,0.25,mostly dry / B,0.5,0.5,", "A", "B"),
        (",A,B,Total / A,0.75,0.25,1 / B,0.5,0.5,1", "A", "B"),
        (",A,B / A,0.75,0.25 / B,0.5,0.5 / Total,1.25,0.75", "A", "B"),
        (",A,B,All / A,75,25,100 / B,50,50,100 / All,125,75,200", "A", "B"),
        (",A,All / A,0.75,0.25 / All,0.5,0.5", "A", "All"),
        (",A,B / A,0.75,0.25 / B,0.5,0.5 / Source: our own data", "A", "B"),
        (",A,A-,A+ / A,0.75,0.25,0 / A-,0,0.5,0.5", "A", "A-"),
        (",A,B / start,0.75,0.25 / A,0,1 / B,1,0", "start", "B"),
        ("| | A | B | / |---|:-:|--:| / | **A** | 0.75 | 0.25 | / | B | 0.5 | 0.5 |", "A", "B"),
        ("| from | to | p | / |---|---|---| / | A | B | 1/4 | / | A | A | 3/4 |", "A", "B"),
        ("3 2 / 0 1 0.25 / 0 2 0.75", "0", "1"),
        ("# Transitions (DTMC), exported / 3 2 / 0 1 0.25 go / 0 2 0.75 go", "0", "1"),
        ("S0,S1 / 0.75,0.25 / 1,0", "S0", "S1"),
        ("```csv / from,to,p / A,B,1/4 / A,A,3/4 / ```", "A", "B"),
        ("1-a,2-b / 0.75,0.25 / 1,0", "1-a", "2-b"),
        ("> P /      [,1] [,2] / [1,] 0.75 0.25 / [2,] 0.50 0.50", "1", "2"),
        ("##      [,1] [,2] / ## [1,] 0.75 0.25 / ## [2,] 0.50 0.50", "1", "2"),
        ("        A    B / [1,] 0.75 0.25 / [2,] 0.50 0.50", "A", "B"),
        ("  [,1] [,2] / A 0.75 0.25 / B 0.50 0.50", "A", "B"),
        ("P = /     0.7500    0.2500 /     0.5000    0.5000", "0", "1"),
        ("P = [0.75 0.25; 0.5 0.5];", "0", "1"),
        ("[[0.75 /   0.25] /  [0.5  0.5 ]]", "0", "1"),
        ("array([[0.75, 0.25], /        [0.5 , 0.5 ]])", "0", "1"),
        ("col_0,0,1 / row_0,, / 0,0.75,0.25 / 1,0.5,0.5", "0", "1"),
        (",p,p / to,A,B / from,, / A,0.75,0.25 / B,0.5,0.5", "A", "B"),
        ("Year,2020 / ,,To, / ,,A,B / From,A,0.75,0.25 / ,B,0.5,0.5", "A", "B"),
        (",A (%),B (%) / A,75,25 / B,50,50 / Notes / Source: a survey, 2020", "A", "B"),
        ("| | `A` | `B` | / |-|-|-| / | `A` | 0.75 | 0.25 | / | `B` | 0.5 | 0.5 |", "A", "B"),
        ("state,p,q,r / p,0.75,0.25,0 / q,0,0.5,0.5", "p", "q"),
        ("state,next,n / next,0.75,0.25 / n,0.5,0.5", "next", "n"),
        ("start,1,2 / 0,0.75,0.25 / 1,0.5,0.5 / 2,0.5,0.5", "0", "2"),
        ("start,1,2 / 0.75,0.25,0 / 0,0.5,0.5 / 0,0,1", "start", "1"),
        ("10,20,30 / 75,25,0 / 50,25,25 / 0,50,50", "10", "20"),
        ("10,75,25 / 20,50,50", "10", "20"),
        ("from,to,p / 1,2.0,0.25 / 1,1.0,0.75 / 2,1.0,1 / Source: ours", "1", "2"),
        ("dtmc / 0 1 0.25 / 0 2 0.75", "0", "1"),
    ],
)
def test_the_chance_is_a_quarter(read, text, source, target, normalise):
    assert law(read(text, normalise=normalise), source)[target] == F(1, 4)


@pytest.mark.parametrize("normalise", [False, True])
@pytest.mark.parametrize(
    ("text", "message"),
    [
        (",1,2 / 0,0.75,0.25 / 1,0.5,0.5", "unlike '0', '2'"),
        ("Env,S,R / Sunny,0.75,0.25 / Rainy,0.5,0.5", "unlike 'R', 'Rainy', 'S', 'Sunny'"),
        ("x,dry,wet / dry,0.75,0.25 / wte,0.5,0.5", "unlike 'wet', 'wte'"),
        (",a,b / a,0.9,0.5 / b,0.1,0.5", "--transpose"),
        (",a,b / a,90,50 / b,10,50", "--transpose"),
        ("0.333,0.9,0 / 0.333,0.1,0 / 0.333,0,1", "--transpose"),
        ("from,to,p,zone / a,w,0.9,US / a,l,0.1,US / a,w,0.1,EU / a,l,0.9,EU", "repeated.*'zone'"),
        ("from,to,p,zone / a,w,0.9,US / a,l,0.1,US / a,x,1,EU", "'zone'"),
        (",A,B,n / A,0.75,0.25,40 / B,0.5,0.5,12", "column 'n'"),
        (",A,B,Summe / A,3,1,4 / B,1,1,2", "column 'Summe'"),
        (",A,B,Total / A,3,1,5 / B,1,1,2", "column 'Total'"),
        (",A,B / A,0.75,0.25,7 / B,0.5,0.5,3", "no label"),
        ("A,B,D / 0,0.5,0.5 / 1,0,0", "3 names over 2 rows"),
        ("0,1,2 / 0.2,0.3,0.5 / 0.5,0.5,0", "3 names over 2 rows"),
        ("0.2,0.3,0.5 / 0.5,0.25,0.25", "square matrix"),
        ("0,1,1 / 1,0,1 / 2,2,3", "more than one way"),
        ("3 3 / 0 1 0.25 / 0 2 0.75", "promises 3 transitions"),
        ("3 2 / 0 1 0.25 / 0 7 0.75", "no state 7"),
        ("from,to / a,b / a,c", "no column probability"),
        ("0,0,1 / 1,0,1", "more than one way"),
        ("start,1,2 / 0,1,3 / 1,2,0 / 2,5,1", "more than one way"),
        ("start,1,2 / 0,3,1 / 0,1,1 / 0,0,2", "more than one way"),
        ("0,1,2,3 / 1,5,4,0 / 2,1,1,1 / 3,0,0,9", "more than one way"),
        ("3 3 3 / 1 2 0.25 / 1 3 0.75 / 2 1 1", "line 1 seems to give sizes"),
        ("year,from,A,B / 2020,A,3,1 / 2020,B,1,1", "column 'year'"),
        ("y,from,A,B / 20,A,3,1 / 20,B,1,1 / 21,A,1,1 / 21,B,1,1", "2 rows .* labelled 'A'"),
        (",A,B / A,3,1 / B,1,1 / ,A,B / A,1,1 / B,1,1", "line 4 starts a second table"),
        (",A,B, / A,3,1,4 / B,1,1,2 / ,4,2,6", "line 4: the row has no label"),
        (",A,B,D / A,3,1,alpha / B,1,1,beta", "remarks or symbols"),
        (",A,B / A,3 (75%),1 (25%) / B,1,1", "two numbers"),
        (',A,B / A,"1,500",500 / B,5,5', "thousands"),
        (";A;B / A;1.500;500 / B;5;5", "thousands"),
        (",A,B / A,75%,25 / B,50,50", "percent sign"),
        ("from,to,count / A,B,1 / A,A,3 / A,Total,4", "'Total' seems to be a total"),
        ("ctmc / 0 1 3.5", "rates"),
    ],
)
def test_a_refusal_gives_the_cause_and_no_harmful_advice(read, text, message, normalise):
    with pytest.raises(ep.InputError, match=message) as caught:
        read(text, normalise=normalise)
    assert "normalise" not in str(caught.value)


@pytest.mark.parametrize(
    ("text", "source", "target"),
    [
        ("0,1,2 / 3,1,0 / 1,1,2", "1", "1"),
        ("0,1,2,3 / 1,0,3,0 / 2,3,0,1 / 3,0,1,0", "1", "0"),
        ("2,3,1 / 1,3,0 / 0,1,0", "1", "0"),
        ("1,2 / 1,3,1 / 2,0,2", "1", "2"),
        ("p,q,r / 1,0,3 / 0,0,1 / 0,3,1", "p", "p"),
    ],
)
def test_counts_with_few_labels(read, text, source, target):
    assert law(read(text, normalise=True), source)[target] == F(1, 4)


def test_counts_are_not_taken_for_edges_that_add_up_by_accident(read):
    with pytest.raises(ep.InputError, match="more than one way"):
        read("2,2,1 / 1,1,1 / 0,1,1", normalise=True)


def test_totals_are_no_state_of_a_transposed_matrix(read):
    options = {"normalise": True, "transpose": True}
    assert law(read(",A,B / A,3,1 / B,1,1 / Total,4,2", **options), "A")["B"] == F(1, 4)
    with pytest.raises(ep.InputError, match="row 'Summe'"):
        read(",A,B / A,3,1 / B,1,1 / Summe,4,2", **options)


def test_a_slip_is_blamed_on_its_row_and_not_on_a_rare_final_state(read):
    with pytest.raises(
        ep.InputError, match=r"line 3, state 'B'.*1\.05\), not 1\. If these are rates"
    ):
        read("x,A,B,D / A,0.9,0.09,0.01 / B,0.2,0.79,0.06")


def test_transpose(read):
    assert law(read(",a,b / a,0.9,0.5 / b,0.1,0.5", transpose=True), "a")["b"] == F(1, 10)
    rows = [[0.9, 0.5], [0.1, 0.5]]
    for kind in (list, pd.DataFrame, scipy.sparse.csr_array):
        assert law(read_matrix(kind(rows), transpose=True), 0)[1] == F(1, 10)
    with pytest.raises(ep.InputError, match="only a matrix"):
        read("from,to,p / a,b,1", transpose=True)


def test_moves(read):
    listing = read("current_state,action,next_state,probability / A,go,B,1")
    assert listing.table == {"A": {"go": [(1, "B")]}, "B": {}}
    listing = read("3 2 3 / 0 0 1 0.25 bet / 0 0 2 0.75 bet / 0 1 2 1", "a.tra")
    assert law(listing, "0", "bet")["1"] == F(1, 4)
    assert law(listing, "0", "1") == {"2": 1}


def test_symbols_of_any_name_are_chances(read):
    assert read("alpha,1-alpha / beta,1-beta").symbols == {"alpha", "beta"}
    listing = read(",A,B,D / A,1-alpha,0,alpha / B,0,1-beta,beta", normalise=True)
    assert [target for _, target in listing.step("A")] == ["A", "D"]


@pytest.mark.parametrize("kind", [np.float64, np.float32])
def test_thirds_come_with_one_note(kind):
    with pytest.warns(ExactProbWarning, match="simplest fractions") as notes:
        listing = read_matrix(np.ones((3, 3), dtype=kind) / 3)
    assert [note.filename for note in notes] == [__file__]
    assert law(listing, 0) == dict.fromkeys(range(3), F(1, 3))
    assert listing.step(0)[0][0] is listing.step(2)[1][0]


@pytest.mark.parametrize("chance", ["0.50000000000000000001", "0.1234567890123456", "1e-16"])
def test_long_decimals_that_add_up_stay(chance):
    rest = f"0.{(1 - F(chance)) * 10**20}"
    assert law(read_matrix([[chance, rest], [0, 1]]), 0)[0] == F(chance)


def test_noise_is_scaled_and_more_is_refused_briefly():
    with pytest.warns(ExactProbWarning, match="scaled"):
        listing = read_matrix([["0.5", "0.5000000000001"], [0, 1]])
    assert law(listing, 0)[0] == F("0.5") / F("1.0000000000001")
    with pytest.raises(
        ep.InputError, match=r"^row 0, state 0: .* about 0\.5, not 1\. If these are r"
    ):
        read_matrix([[F(1, 2), F(1, 7**240)], [0, 1]])


def test_a_frame_goes_by_its_labels():
    frame = pd.DataFrame([[3, 1], [1, 1]], index=[1, 2], columns=[1, 2])
    for same in (frame, frame[[2, 1]], frame.rename(columns=str), frame.reset_index()):
        assert law(read_matrix(same, normalise=True), 1) == {1: F(3, 4), 2: F(1, 4)}
    assert law(read_matrix(frame[[2, 1]], ["a", "b"], normalise=True), "a")["b"] == F(1, 4)
    counts = pd.crosstab(pd.Series(list("aaaab")), pd.Series(list("aaabc")), margins=True)
    assert law(read_matrix(counts, normalise=True), "a") == {"a": F(3, 4), "b": F(1, 4)}


def test_frames_as_pandas_reshapes_them():
    edges = pd.Series({("a", "a"): 0.75, ("a", "b"): 0.25, ("b", "c"): 1.0})
    frame = edges.unstack()
    for same in (frame, frame.astype("Float64"), edges.to_frame("p").unstack()):
        assert law(read_matrix(same), "a") == {"a": F(3, 4), "b": F(1, 4)}
    assert law(read_edges(edges, has_moves=False), "a")["b"] == F(1, 4)
    with pytest.raises(ep.InputError, match="row 0: a chance is NaN"):
        read_matrix(frame.replace(0.25, np.nan), normalise=True)
    with pytest.raises(ep.InputError, match="is a matrix"):
        read_edges(frame.reindex(list("abc")).fillna(0), has_moves=False, normalise=True)


def test_given_labels_stand_for_those_of_a_frame():
    frame = pd.DataFrame([[3, 1], [1, 1]], columns=[1, 2])
    assert law(read_matrix(frame, ["x", "y"], normalise=True), "x")["y"] == F(1, 4)


def test_masked_cells_are_not_read():
    with pytest.raises(ep.InputError, match="masked"):
        read_matrix(np.ma.masked_equal([[9, 1], [1, 1]], 9), normalise=True)


def test_edges_in_memory():
    rows = [(0, 1, 0.25), (0, 2, "3/4")]
    frame = pd.DataFrame(rows, columns=["source", "target", "p"])
    for given in (rows, iter(rows), pd.DataFrame(rows), frame[["p", "target", "source"]]):
        assert law(read_edges(given, has_moves=False), 0) == {1: F(1, 4), 2: F(3, 4)}
    assert law(read_edges([(0, "go", 1, 1)], has_moves=True), 0, "go") == {1: 1}
    with pytest.raises(ep.InputError, match=r"row 0 must be \(from, move"):
        read_edges(rows, has_moves=True)
    with pytest.raises(ep.InputError, match="move column"):
        read_edges(frame.assign(action="go"), has_moves=False)


def test_a_sparse_matrix_is_never_dense():
    size = 100_000
    listing = read_matrix(scipy.sparse.eye(size, k=1, format="csc"))
    assert (law(listing, 5), listing.table[size - 1]) == ({6: 1}, {})


def test_find(read):
    assert read("1,b,1").find(1, "the goal") == "1"
    assert read_matrix([[0, 1], [0, 1]]).find("1", "the goal") == 1
    with pytest.raises(ep.InputError, match="Did you mean 'b'"):
        read("1,b,1").find("B", "the goal")


@pytest.mark.parametrize(
    ("path", "options", "message"),
    [("a\0.csv", {}, "NUL"), (__file__, {"encoding": 5}, "encoding"), (3.5, {}, "path")],
)
def test_bad_arguments(path, options, message):
    with pytest.raises(ep.InputError, match=message):
        read_file(path, [0], **options)


def test_the_duration_runs_until_the_goal(command):
    text = "from,to,probability\ndry,dry,3/4\ndry,wet,1/4\nwet,dry,1"
    flags = "--start", "dry", "--goal", "wet", "--duration", "--format", "json"
    found = json.loads(command("solve", "-", *flags, stdin=text).stdout)
    assert (found["mean_duration"]["exact"], found["duration_variance"]["exact"]) == ("4", "12")


def test_an_argument_with_an_h_is_no_call_for_help(command):
    assert "theta" in command("ruin", 1, 1, 1, 1, "-theta+1").stdout
    assert "theta" in command("millionaire", 1, "-theta+1", 500_000).stdout
    assert command("ruin", "-h").stdout.startswith("Usage")
