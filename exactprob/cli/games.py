"""The commands for the built-in games."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import click

from exactprob.cli import options
from exactprob.cli.options import Output
from exactprob.errors import ExactProbError, InputError, brief
from exactprob.files.decoding import read_lines
from exactprob.files.tables import Table, settle_row
from exactprob.formulas import doubles
from exactprob.games.degrees import degree_past
from exactprob.games.four_coins import FourCoins
from exactprob.games.result import Result
from exactprob.output import documents
from exactprob.problems import judge
from exactprob.problems.batch import Batch
from exactprob.problems.catalogue import GAMES, Entry

if TYPE_CHECKING:
    from typing_extensions import Unpack

# So that -1 reaches the game, whose message names the argument.
_SETTINGS = {"ignore_unknown_options": True, "help_option_names": ["--help"]}
_batch = options.together(
    click.option(
        "--input",
        "input_",
        metavar="FILE",
        help="A CSV file or a workbook with a game on each row; - for standard input.",
    ),
    options.sheet,
)


class _GameFlags(options.OutputOptions):
    input_: str | None
    sheet: str | None


class _GameCommand(click.Command):
    """A command whose arguments may start with a minus, as -theta+1 does."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        # If -h were a flag, click would find it among the letters of such an argument.
        return super().parse_args(ctx, ["--help" if arg == "-h" else arg for arg in args])


@click.command(cls=_GameCommand, context_settings=_SETTINGS, short_help="Ruin with unequal stakes.")
@click.argument("values", nargs=-1, metavar="A B C D P")
@click.option("--duration", is_flag=True, help="Also give the mean and variance of the tosses.")
@_batch
@options.output
def ruin(values: tuple[str, ...], duration: bool, **shared: Unpack[_GameFlags]) -> int:
    """Player A holds A and player B holds B. A coin shows heads with chance P. On heads A pays C to
    B; on tails B pays D to A. The first who owes a payment and cannot make it loses.

    floor_percent is floor(100 * a_wins). P may be a symbol or an expression, such as p or 1-p.

    \b
    Example:
      exactprob ruin 5 3 2 1 0.7
    """
    extra = ("mean_duration", "duration_variance") if duration else ()
    return _play(GAMES["ruin"], values, {}, shared, extra)


@click.command("four-coins", short_help="Four coins, over any number of rounds.")
@click.option("--rounds", metavar="N", default="20", show_default=True)
@click.option("--p", metavar="P", default="1/2", show_default=True, help="The chance of heads.")
@click.option("--p-b", metavar="P", help="The same for B's coins, if it differs.")
@click.option("--table", is_flag=True, help="Give the chances after every round.")
@_batch
@options.output
def four_coins(
    rounds: str, p: str, p_b: str | None, table: bool, **shared: Unpack[_GameFlags]
) -> int:
    """Each round A and B toss two coins each and score as below. The higher total wins.

    \b
    A's, B's points   B: HH    B: HT or TH   B: TT
    A: HH              1, 0     1, -1        2, -1
    A: HT or TH        0, 1     0,  0        1,  0
    A: TT             -1, 2     0,  0        0, -1

    \b
    Example:
      exactprob four-coins --rounds 3 --p 1/3 --table
    """
    named = {"rounds": rounds, "p": p} | ({} if p_b is None else {"p_b": p_b})
    return _play(GAMES["four-coins"], (), named, shared, table=table)


@click.command(
    cls=_GameCommand, context_settings=_SETTINGS, short_help="Millionaire, with best play."
)
@click.argument("values", nargs=-1, metavar="ROUNDS P MONEY")
@click.option("--goal", metavar="AMOUNT", default="1000000", show_default=True)
@_batch
@options.output
def millionaire(values: tuple[str, ...], goal: str, **shared: Unpack[_GameFlags]) -> int:
    """You hold MONEY. In each of ROUNDS rounds you stake any part of it, and gain the stake with
    chance P or else lose it. You win by ending with at least the goal.

    wins is the best chance of that, and stake is an optimal first stake.

    \b
    Example:
      exactprob millionaire 3 0.75 600000
    """
    return _play(GAMES["millionaire"], values, {"goal": goal}, shared)


@click.command("judge", short_help="Answer a contest judge's input.")
@click.argument("game", type=click.Choice(list(GAMES)))
@options.places
@options.encoding
@options.limit
def judge_command(game: str, places: int | None, encoding: str | None) -> None:
    """Read a judge's input on standard input, and print the judge's output.

    \b
    ruin         lines of a b c d p; prints floor(100 * P), or with --places P itself
    four-coins   no input; prints the table of 20 rounds
    millionaire  lines of M P X; prints the chance to 6 places

    A first line with only the number of cases selects Code Jam's "Case #1: " output.

    \b
    Example:
      echo 3 0.75 600000 | exactprob judge millionaire
    """
    if game == "four-coins":
        sys.stdout.write(judge.four_coins_table(places))
    else:
        sys.stdout.write(judge.answers(game, read_lines("-", encoding), places))


COMMANDS = [ruin, four_coins, millionaire, judge_command]


def _play(
    entry: Entry,
    values: Sequence[str],
    named: dict[str, str],
    shared: _GameFlags,
    extra: tuple[str, ...] = (),
    table: bool = False,
) -> int:
    if unknown := next((value for value in values if value.startswith("--")), None):
        raise InputError(f"there is no option {brief(unknown)}; see exactprob {entry.name} --help")
    output = Output(shared)
    if shared["input_"] is not None:
        if values or table or output.plot or output.solve or output.format in options.CODE_FORMATS:
            raise InputError(
                "--input goes with no arguments, --table, --plot, --solve or code format"
            )
        source = Table(shared["input_"], output.encoding, sheet=shared["sheet"])
        names = (*entry.quantities, *extra, "error")
        return _play_batch(Batch(entry, source, named, names), extra, output)
    if shared["sheet"] is not None:
        raise InputError("--sheet needs a workbook, given with --input")
    if len(values) != len(entry.required):
        missing = entry.required[len(values) :]
        cause = f"{', '.join(missing)} is missing" if missing else f"{brief(values[-1])} is extra"
        raise InputError(f"{entry.name} takes {' '.join(entry.required).upper()}, but {cause}")
    game = entry.make(**settle_row(dict(zip(entry.required, values, strict=True)) | named))
    if output.format in options.CODE_FORMATS:
        _require_low_degree(game)
        document = {entry.quantities[0]: entry.main_answer(game)}
    else:
        rows = _round_by_round(game) if table and isinstance(game, FourCoins) else None
        document = entry.answers(game, extra) | {"table": rows}
    output.show(document, game.plot)
    return 0


def _require_low_degree(game: Result) -> None:
    degree = degree_past(game, doubles.HIGHEST_DEGREE)
    if degree is not None:
        raise doubles.refusal(f"its degree, {degree:,} or more, is too high")


def _round_by_round(game: FourCoins) -> list[dict[str, object]]:
    return [
        {"round": str(row.round), "a_wins": row.a_wins, "b_wins": row.b_wins, "tie": row.tie}
        for row in game.table()
    ]


def _play_batch(batch: Batch, extra: tuple[str, ...], output: Output) -> int:
    status, entry = 0, batch.entry
    if sys.stdout.isatty():  # The rows are the progress, and a bar would be torn up by them.
        os.environ["EXACTPROB_PROGRESS"] = "0"

    def records() -> Iterator[dict[str, object]]:
        nonlocal status
        for row in batch:
            answers: dict[str, object] = dict.fromkeys(entry.quantities + extra)
            problem = row.error
            try:
                if row.game is not None:
                    answers = output.style.checked(entry.answers(row.game, extra))
            except ExactProbError as error:
                problem = f"line {row.line}: {error}"
            if problem is not None:
                options.complain(problem)
                status = options.BAD_INPUT
            yield row.cells | answers | {"error": problem}

    sys.stdout.writelines(documents.stream(records(), output.format, output.style))
    return status
