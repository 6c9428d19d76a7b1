"""The public surface of whichever exactprob is imported.

At a release, run this file with the name of the commit. It saves `describe()` as JSON, `results()`
as a pickle, each beside its repr, and the games of stored.py.
"""

import inspect
import json
import pickle
import subprocess
import sys
import tempfile
from pathlib import Path

import stored
from click.testing import CliRunner

import exactprob as ep
from exactprob.cli.entry import exactprob as command

MADE_BY_USERS = ("Chain", "Decision", "Many", "Problem")
FILES = {
    "chain.csv": "from,to,probability\na,b,1/2\na,c,1/4\na,a,1/4\n",
    "moves.csv": "from,move,to,probability\na,x,b,1/2\na,x,c,1/2\n",
    "games.csv": "a,b,c,d,p,result\n0,0,1,1,0.9,9\n",
    "right.csv": "a,b,c,d,p,result\n0,2,1,1,0.5,25\n",
    "bad.csv": "a,b,c,d,p,result\n0,0,1,1,2,9\n",
    "halves.py": "import exactprob as ep\n"
    "problem = ep.Problem(lambda n: ep.exact(n) / 2, {'n': (1, 3)})\n",
    "halves.csv": "n,result\n1,0.5\n2,0.5\n",
    "link.props": '"sent": P=? [ F "sent" ]\n',
    **stored.FILES,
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
    "check ruin --results right.csv",
    "check halves.py --results halves.csv",
    "four-coins --rounds 2",
    "millionaire 3 p 600000",
    "solve chain.csv --each",
    "solve chain.csv --start a --goal b --within n",
    "solve chain.csv --start a --distribution --within 2",
    "solve chain.csv --start a --quantile 1/2",
    "solve chain.csv --start a --goal b --digits 6",
    "solve chain.csv --start a --goal b --mod 7 --no-exact",
    "solve edges.csv --start a --discount 1/2",
    "solve duel.csv --start a --minimize",
    "solve link.prism --const N=2 --properties link.props",
    "solve choice.prism --query Pmax=?[F(s=1)] --policy",
]
# These run as processes, for their exit statuses.
STATUS_RUNS = [
    "check ruin --results games.csv",
    "check ruin --results right.csv",
    "check halves.py --cases 1 -- false",
    "--version",
    "ruin 1 1 1 1 2",
    "ruin 1 1 1 1 1/2 --no-such-flag",
    "ruin 10000000000 10000000000 1 1 1/3",
    "ruin --input bad.csv",
    "solve absent.csv --start a",
    "solve link.prism --const N=2,loss=0.5 --query P>0.9[F(lost)]",
    "check ruin --results bad.csv",
    "cases halves.py --out package",
    "cases halves.py --out halves.py",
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
    chain = ep.Chain(2, stored.step)
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "choice.prism").write_text(stored.MDP)
        model = ep.read_prism(Path(folder, "choice.prism"))
    return {
        "duration": chain.duration(),
        "total": chain.total(stored.itself),
        "line": chain.duration().table(0)[0],
        "sequence": chain.probability({4}, within="n"),
        "equations": chain.equations(),
        "enclosure": chain.enclosed().mean_duration(),
        "model": model,
        "problem": ep.Problem(stored.itself, {"x": (1, 2)}),
        "many": ep.Many((1, 2), 3),
        "skip": ep.check(int, lambda n: 1 / ep.exact(n), cases=[7], modulus=7).skipped[0],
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


def _keys_and_columns(run, folder):
    words = [str(Path(folder, w)) if w in FILES else w for w in run.split()]
    text, table = (
        CliRunner().invoke(command, [*words, "--format", kind]).stdout for kind in ("json", "csv")
    )
    yield from _keys(json.loads(text), run)
    yield from (f"{run}: {column}" for column in table.splitlines()[0].split(","))


def _status(run, folder):
    words = [sys.executable, "-m", "exactprob", *run.split()]
    return subprocess.run(words, cwd=folder, capture_output=True).returncode


def _outputs():
    with tempfile.TemporaryDirectory() as folder:
        for name, text in FILES.items():
            Path(folder, name).write_text(text)
        return {
            "keys": sorted({key for run in RUNS for key in _keys_and_columns(run, folder)}),
            "statuses": [f"{run}: {_status(run, folder)}" for run in STATUS_RUNS],
        }


def describe():
    members = {name: getattr(ep, name) for name in ep.__all__}
    for owner, example in _examples().items():
        public = (name for name in dir(example) if not name.startswith("_"))
        members |= {f"{owner}.{name}": getattr(example, name) for name in public}
    calls = {
        name: _parameters(member)
        for name, member in members.items()
        if inspect.isfunction(member) or inspect.ismethod(member) or name in MADE_BY_USERS
    }
    flags = [
        f"{name} {flag} {choice}".strip()
        for name, each in {"": command, **command.commands}.items()
        for option in each.params
        for flag in option.opts
        for choice in ("", *getattr(option.type, "choices", ()))
        if flag.startswith("-")
    ]
    return {"names": sorted(members), "calls": calls, "flags": flags, **_outputs()}


if __name__ == "__main__":
    stem = Path(__file__).parent / sys.argv[1]
    Path(f"{stem}.json").write_text(json.dumps(describe(), indent=1) + "\n")
    Path(f"{stem}.pickle").write_bytes(pickle.dumps([(repr(x), x) for x in results()]))
    Path(f"{stem}-games.pickle").write_bytes(pickle.dumps(stored.pickles()))
