"""What was released keeps working, and what it stored keeps opening."""

import json
import pickle
from pathlib import Path

import pytest
import stored
import surface

import exactprob as ep

HERE = Path(__file__).parent
RELEASES = sorted(path.stem for path in HERE.glob("*.json"))
GAMES = [
    pytest.param(*entry, id=f"{path.stem}-{number}")
    for path in sorted(HERE.glob("*-games.pickle"))
    for number, entry in enumerate(pickle.loads(path.read_bytes()))
]


@pytest.fixture(scope="module")
def today():
    return surface.describe()


@pytest.fixture(params=RELEASES)
def released(request):
    return json.loads((HERE / f"{request.param}.json").read_text("utf-8"))


@pytest.mark.parametrize("part", ["names", "flags", "keys"])
def test_nothing_is_gone(released, today, part):
    assert released[part]
    assert set(released[part]) - set(today[part]) == set()


def test_exit_statuses_stay(today):
    before = json.loads((HERE / "7a6573e.json").read_text("utf-8"))["statuses"]
    assert {run[-1] for run in before} == {"0", "1", "2"}
    assert set(before) - set(today["statuses"]) == set()


def test_every_released_call_still_fits(released, today):
    for name, before in released["calls"].items():
        now = today["calls"][name]
        positional = [x for x in before if x[1] != "KEYWORD_ONLY"]
        assert [x[:2] for x in now[: len(positional)]] == [x[:2] for x in positional], name
        defaults = {x[0]: x[2] for x in now}
        assert all(x[2] in (None, defaults[x[0]]) for x in before), name
        added = [x for x in now if x[0] not in {y[0] for y in before}]
        assert all(x[2] is not None for x in added), name


@pytest.mark.parametrize("release", RELEASES)
def test_released_pickles_load_whole(release):
    pairs = pickle.loads((HERE / f"{release}.pickle").read_bytes())
    assert [repr(value) for _, value in pairs] == [text for text, _ in pairs]
    assert [value for _, value in pairs] == surface.results()[: len(pairs)]
    assert pairs[0][1].duration_variance == ep.ruin(5, 3, 2, 1, "0.7").duration_variance


@pytest.mark.parametrize(("data", "question", "text"), GAMES)
def test_a_released_pickle_answers_and_pickles_again(data, question, text):
    value = pickle.loads(data)
    assert stored.answer(value, question) == text
    assert stored.answer(pickle.loads(pickle.dumps(value)), question) == text


def test_a_released_csv_file_reads_back(command):
    saved = "a,b,c,d,p,a_wins,a_wins_decimal,floor_percent,error\n0,2,1,1,'1/2,'1/4,0.25,25,\n"
    done = command("ruin", "--input", "-", "--format", "json", stdin=saved)
    (row,) = json.loads(done.stdout)
    assert row["a_wins"]["exact"] == row["a_wins_input"] == "1/4"


def test_a_released_report_and_chain_load():
    report, chain = pickle.loads((HERE / "29a88a6-objects.pickle").read_bytes())
    assert (report.ok, report.to_dict()["failures"][0]["input"]) == (False, "1/3")
    assert "1 of 1 case failed" in str(report)
    assert (chain.mean_duration(), chain.probability({1}, within=1)) == (2, 0.5)
