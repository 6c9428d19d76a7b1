"""Start the command, and turn every expected failure into one message and a status."""

from __future__ import annotations

import io
import os
import signal
import sys
import warnings
from typing import NoReturn

import click

from exactprob import __version__
from exactprob.cli import checks, games, options, solve
from exactprob.errors import ExactProbError, ExactProbWarning


@click.group(
    commands=[*games.COMMANDS, solve.solve, checks.check, checks.cases],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    invoke_without_command=True,
)
@click.version_option(__version__, prog_name="exactprob", message="%(prog)s %(version)s")
@options.limit
@click.pass_context
def exactprob(context: click.Context) -> None:
    """Exact answers for games of chance, as fractions or as formulas in p.

    \b
    Examples:
      exactprob ruin 5 3 2 1 0.7
      exactprob ruin 5 3 2 1 p --solve 1/2
      exactprob check ruin -- ./solution

    Exit status: 0 done, 1 the checked program failed, 2 bad input or past a limit.
    """
    if context.invoked_subcommand is None:
        click.echo(context.get_help())


def _show_note(message: Warning | str, *_: object, **__: object) -> None:
    options.complain(f"note: {message}")


def main() -> NoReturn:
    # Python would wait for a FLINT call to return before it noticed Ctrl-C.
    if signal.getsignal(signal.SIGINT) != signal.SIG_IGN:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    if hasattr(signal, "SIGPIPE"):
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    if isinstance(sys.stdout, io.TextIOWrapper):
        encoding = sys.stdout.encoding if sys.stdout.isatty() else "utf-8"
        sys.stdout.reconfigure(encoding=encoding, errors="backslashreplace", newline="\n")
    warnings.simplefilter("default", ExactProbWarning)
    warnings.showwarning = _show_note
    try:
        # On Windows click would expand p*p to the names of files.
        status = exactprob.main(
            prog_name="exactprob", standalone_mode=False, windows_expand_args=False
        )
        sys.stdout.flush()
        sys.exit(status or 0)
    except click.ClickException as error:
        options.complain(" ".join(error.format_message().split()))
    except ExactProbError as error:
        options.complain(str(error))
    except MemoryError:
        options.complain("this machine ran out of memory")
    except OSError as error:
        options.complain(f"input or output failed: {error.strerror}")
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # Or leaving would try to flush again.
    sys.exit(options.BAD_INPUT)
