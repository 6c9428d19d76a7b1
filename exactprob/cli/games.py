"""The commands for the built-in games."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING

import click

from exactprob.cli import options
from exactprob.cli.options import Output
from exactprob.errors import ExactProbError, InputError, brief
from exactprob.files.tables import Table, settle_row
from exactprob.formulas import doubles
from exactprob.games.degrees import degree_past
from exactprob.games.result import Result
from exactprob.output import documents
from exactprob.problems.entry import Entry, Flag

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from exactprob.problems.batch import GameFile
    from exactprob.questions.equations import Equations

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


def command(entry: Entry) -> click.Command:
    """The command that a game's entry describes."""

    def run(values: tuple[str, ...] = (), **given: Unpack[_GameFlags]) -> int:
        return _play(entry, values, given)

    made = options.together(*map(_option, entry.flags), _batch, options.output)(run)
    text = f"{entry.help}\n\n\b\nExample:\n  exactprob {entry.name} {entry.examples[0]}"
    if not entry.required:
        return click.command(entry.name, help=text, short_help=entry.summary)(made)
    made = click.argument("values", nargs=-1, metavar=" ".join(entry.required).upper())(made)
    return click.command(
        entry.name, _GameCommand, context_settings=_SETTINGS, help=text, short_help=entry.summary
    )(made)


def _option(flag: Flag) -> Callable[[Callable[..., int]], Callable[..., int]]:
    name = "--" + flag.name.replace("_", "-")
    if flag.metavar is None:
        return click.option(name, is_flag=True, help=flag.help)
    return click.option(
        name, metavar=flag.metavar, default=flag.default, show_default=True, help=flag.help
    )


def _play(entry: Entry, values: Sequence[str], shared: _GameFlags) -> int:
    own = [(flag, dict(shared)[flag.name]) for flag in entry.flags]
    named = {flag.name: value for flag, value in own if isinstance(value, str)}
    switches = [flag for flag, value in own if value is True]
    extra = tuple(name for flag in switches for name in flag.quantities)
    table = next((flag.rows for flag in switches if flag.rows), None)
    system = next((flag.equations for flag in switches if flag.equations), None)
    if unknown := next((value for value in values if value.startswith("--")), None):
        raise InputError(f"there is no option {brief(unknown)}; see exactprob {entry.name} --help")
    output = Output(shared)
    if system:
        _require_plain_output(shared)
    if shared["input_"] is not None:
        from exactprob.problems.batch import GameFile

        if values or table or output.plot or output.solve or output.format in options.CODE_FORMATS:
            raise InputError(
                "--input goes with no arguments, --table, --plot, --solve or code format"
            )
        source = Table(shared["input_"], output.encoding, sheet=shared["sheet"])
        names = (*entry.quantities, *extra, "error")
        return _play_batch(GameFile(entry, source, named, names), extra, output)
    if shared["sheet"] is not None:
        raise InputError("--sheet needs a workbook, given with --input")
    if len(values) != len(entry.required):
        missing = entry.required[len(values) :]
        cause = f"{', '.join(missing)} is missing" if missing else f"{brief(values[-1])} is extra"
        raise InputError(f"{entry.name} takes {' '.join(entry.required).upper()}, but {cause}")
    game = entry.make(**settle_row(dict(zip(entry.required, values, strict=True)) | named))
    if system:
        sys.stdout.write(_written(system(game, extra), output))
        return 0
    if output.format in options.CODE_FORMATS:
        _require_low_degree(game)
        document = {entry.quantities[0]: entry.main_answer(game)}
    else:
        rows = table(game) if table else None
        document = entry.answers(game, extra) | {"table": rows}
    output.show(document, game.plot)
    return 0


def _require_plain_output(shared: _GameFlags) -> None:
    others = {
        "--input": shared["input_"] is not None,
        "--plot": shared["plot"] is not None,
        "--solve": shared["solve"] is not None,
        "--mod": shared["mod"] is not None,
        "--places": shared["places"] is not None,
        f"--format {shared['format_']}": shared["format_"] in options.CODE_FORMATS,
    }
    if clash := next((name for name, is_given in others.items() if is_given), None):
        raise InputError(f"--equations prints a system and no answer, so it takes no {clash}")


def _written(system: Equations, output: Output) -> str:
    if output.format == "text":
        return f"{system}\n"
    if output.format == "latex":
        return system.latex() + "\n"
    return documents.render(system._document(), output.format, output.style)


def _require_low_degree(game: Result) -> None:
    degree = degree_past(game, doubles.HIGHEST_DEGREE)
    if degree is not None:
        raise doubles.refusal(f"its degree, {degree:,} or more, is too high")


def _play_batch(batch: GameFile, extra: tuple[str, ...], output: Output) -> int:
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
