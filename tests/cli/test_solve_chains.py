"""The flags of `solve` for a textbook's questions about a chain."""

import json

import pytest
from click.testing import CliRunner

import exactprob as ep
from exactprob.cli.solve import solve

TWO = ",a,b\na,3/4,1/4\nb,1/2,1/2\n"
WALK = "from,to,probability\n" + "".join(f"{i},{i + j},1/2\n" for i in (1, 2, 3) for j in (-1, 1))
REPAIR = "from,to,rate\nup,down,2\ndown,up,3\n"
MACHINE = (
    "from,move,to,probability,reward\ngood,run,good,3/4,10\ngood,run,worn,1/4,10\n"
    "worn,limp,worn,1,5\nworn,repair,good,1,-2\n"
)
EARNING = "from,to,probability,reward\na,a,1/2,2\na,b,1/2,\nb,b,1,3\n"


@pytest.fixture
def run(tmp_path):
    def run(text, flags, format_="json"):
        (tmp_path / "game.csv").write_text(text)
        arguments = [str(tmp_path / "game.csv"), "--format", format_, *flags.split()]
        output = CliRunner().invoke(solve, arguments, catch_exceptions=False).stdout
        return json.loads(output) if format_ == "json" else output

    return run


@pytest.mark.parametrize(
    ("text", "flags", "path", "value"),
    [
        (TWO, "--long-run", "long_run a exact", "2/3"),
        (TWO, "--long-run --mod 7 --no-exact", "long_run a residue", "3"),
        (TWO, "--long-run --digits 4", "long_run b decimal", "0.3333"),
        (TWO, "--start a --return-time", "return_time exact", "3/2"),
        (TWO, "--each --return-time", "return_time b exact", "3"),
        (TWO, "--start a=1/2,b=1/2 --within 1", "after a exact", "5/8"),
        (TWO.replace("a", "b=1"), "--start b=1 --within 1", "after b exact", "1/4"),
        (TWO, "--start a --goal b --visits", "visits a exact", "4"),
        (WALK, "--start 1 --visits", "visits 1 exact", "3/2"),
        (REPAIR, "--rates --long-run", "long_run up exact", "3/5"),
        (REPAIR, "--rates --start up --within 1", "after down decimal", "0.397304821200"),
        (REPAIR, "--rates --start up --within t", "after down exact", "2/5 - 2*exp(-5*t)/5"),
        (
            REPAIR,
            "--rates --start up --goal down --within .5 --duration",
            "mean_duration exact",
            "1/2",
        ),
        (MACHINE, "--start good --average", "value exact", "38/5"),
        (MACHINE, "--start good --average --minimize", "average exact", "5"),
        (MACHINE, "--start good=1/2,worn=1/2 --within 1", "value exact", "15/2"),
        (EARNING, "--average", "average exact", "3"),
        (
            "x,y,z\na,b,1\n",
            "--start a --columns from=x,to=y,probability=z",
            "outcomes b exact",
            "1",
        ),
    ],
)
def test_answers_in_every_format(run, text, flags, path, value):
    found = run(text, flags)
    for key in path.split():
        found = found[key]
    assert found == value
    assert all(run(text, flags, format_) for format_ in ("text", "csv", "latex"))


def test_classes(run):
    assert run(WALK, "--classes") == {
        "classes": [
            {"states": ["1", "2", "3"], "recurrent": False, "period": "2"},
            {"states": ["0"], "recurrent": True, "period": "1"},
            {"states": ["4"], "recurrent": True, "period": "1"},
        ]
    }
    assert "1; 2; 3,false,2" in run(WALK, "--classes", "csv")
    assert all("period" in run(WALK, "--classes --each --visits", x) for x in ("text", "latex"))


@pytest.mark.parametrize(
    ("text", "flags", "message"),
    [
        (WALK, "--long-run", "depends on the start"),
        (WALK, "--visits", "--start"),
        (WALK, "--classes --mod 7", "no --mod"),
        (TWO, "--start a=1/2,b=1/4", "sum to 3/4"),
        (TWO, "--start a=1/2,a=1/2", "twice"),
        (TWO, "--start a=1/2,b", "NAME=VALUE"),
        (TWO, "--start a --average", "reward column"),
        (EARNING, "--start a --average --within 2", "takes no"),
        (MACHINE, "--start good --visits", "has moves"),
        (REPAIR, "--start up", "--rates"),
        (REPAIR, "--rates --start up --within 1 --mod 7", "no fractions"),
        (REPAIR, "--rates --start up --distribution", "density"),
    ],
)
def test_errors(run, text, flags, message):
    with pytest.raises(ep.InputError, match=message):
        run(text, flags)
