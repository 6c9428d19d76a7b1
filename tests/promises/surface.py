"""The public surface of whichever exactprob is imported.

At a release, save `describe()` as JSON and `results()`, each beside its repr, as a pickle, both
under the name of the commit.
"""

import inspect
import json
import tempfile
from pathlib import Path

from click.testing import CliRunner

import exactprob as ep
from exactprob.cli.entry import exactprob as command

FILES = {
    "chain.csv": "from,to,probability\na,b,1/2\na,c,1/4\na,a,1/4\n",
    "moves.csv": "from,move,to,probability\na,x,b,1/2\na,x,c,1/2\n",
    "games.csv": "a,b,c,d,p,result\n0,0,1,1,0.9,9\n",
}
RUNS = [
    "ruin 5 3 2 1 0.7 --duration --mod 7",
    "ruin 1 1 1 1 2p --solve 1/3",
    "ruin --input games.csv",
    "four-coins --rounds 1 --table",
    "millionaire 3 3/4 600000",
    "solve chain.csv --start a",
    "solve chain.csv --start a --within 2",
    "solve chain.csv --start a --goal b --duration",
    "solve moves.csv --start a --goal b --within 2",
    "check ruin --results games.csv",
]


def results():
    p = ep.symbol("p")
    games = [
        ep.ruin(5, 3, 2, 1, "0.7"),
        ep.ruin(3, 3, 0, 1, p),
        ep.four_coins(2, p, "r"),
        ep.millionaire(3, p * p, 600_000),
    ]
    coin = ep.Chain(0, {0: [(p, 1), (1 - p, 0)]}.get)
    best = ep.Decision(0, {0: {"go": [("1/3", 1), ("2/3", 2)]}}.get).maximize({1})
    answers = [games[0].a_wins, games[1].mean_duration, games[2].table(), games[3].wins]
    report = ep.check(lambda x: 0.5, lambda x: x, cases=["1/3"])
    return [
        *games,
        *answers,
        *report.failures,
        coin.mean_duration(),
        coin.after(2),
        best.table(),
        ep.exact("1e-30"),
    ]


def _examples():
    p = ep.symbol("p")
    game = ep.Decision(0, {0: {"go": [(p, 1), (1 - p, 2)]}}.get).maximize({1})
    report = ep.check(lambda n: 0, lambda n: n, cases=[1])
    return {
        "ruin": ep.ruin(1, 1, 1, 1, "1/2"),
        "four_coins": ep.four_coins(1),
        "round": ep.four_coins(1).table()[0],
        "millionaire": ep.millionaire(1, 1, 1),
        "best": game.at(1),
        "best in p": game,
        "piece": game.pieces[0],
        "choice": game.at(1).table()[0],
        "report": report,
        "failure": report.failures[0],
        **{name: getattr(ep, name) for name in ("Chain", "Decision", "Formula")},
    }


def _parameters(function):
    found = inspect.signature(function).parameters.values()
    return [[x.name, x.kind.name, None if x.default is x.empty else repr(x.default)] for x in found]


def _keys(value, path):
    yield path
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _keys(item, f"{path}.{key}")
    elif isinstance(value, list):
        for item in value:
            yield from _keys(item, path)


def _outputs():
    with tempfile.TemporaryDirectory() as folder:
        for name, text in FILES.items():
            Path(folder, name).write_text(text)
        for run in RUNS:
            words = [str(Path(folder, w)) if w in FILES else w for w in run.split()]
            text, table = (
                CliRunner().invoke(command, [*words, "--format", kind]).stdout
                for kind in ("json", "csv")
            )
            yield from _keys(json.loads(text), run)
            yield from (f"{run}: {column}" for column in table.splitlines()[0].split(","))


def describe():
    members = {name: getattr(ep, name) for name in ep.__all__}
    for owner, example in _examples().items():
        public = (name for name in dir(example) if not name.startswith("_"))
        members |= {f"{owner}.{name}": getattr(example, name) for name in public}
    calls = {
        name: _parameters(member)
        for name, member in members.items()
        if inspect.isfunction(member) or inspect.ismethod(member) or name in ("Chain", "Decision")
    }
    flags = [
        f"{name} {flag} {choice}".strip()
        for name, each in {"": command, **command.commands}.items()
        for option in each.params
        for flag in option.opts
        for choice in ("", *getattr(option.type, "choices", ()))
        if flag.startswith("-")
    ]
    return {"names": sorted(members), "calls": calls, "flags": flags, "keys": sorted({*_outputs()})}
