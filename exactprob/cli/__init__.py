"""The command line: flags in, a library call, output out."""

from exactprob.cli.entry import main

__all__ = ["main"]
