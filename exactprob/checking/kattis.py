"""What a Kattis package holds besides its data: problem.yaml, a validator and a statement."""

from __future__ import annotations

import json
import math
import re
from fractions import Fraction
from importlib import resources
from pathlib import Path

from exactprob.errors import note
from exactprob.numbers.rounding import decimal
from exactprob.problems.problem import Problem
from exactprob.problems.space import Parameter

_CONFIG = "problem.yaml"
_VALIDATOR = "input_validators/ranges.py"
_STATEMENT = "problem_statement/problem.en.tex"
_OUR_FLAGS = rb"(validator_flags:( float_\w*tolerance [0-9.]+e-?[0-9]+)+\n)?"
# YAML reads these as something other than text.
_KEYWORDS = ("true", "false", "yes", "no", "on", "off", "null", "y", "n")


def files(
    problem: Problem, name: str, tolerance: tuple[Fraction, Fraction] | None, folder: Path
) -> dict[str, str]:
    """The text of each file that is missing or out of date, by its path.

    Without a tolerance, Kattis compares answers as text.
    """
    texts = _config(name, tolerance, folder) | {_VALIDATOR: validator(problem)}
    if not any(folder.glob("*statement/problem*")):
        texts[_STATEMENT] = _statement(name)
    return {path: text for path, text in texts.items() if _held(folder / path) != text.encode()}


def _held(path: Path) -> bytes | None:
    return path.read_bytes() if path.is_file() else None


def _config(name: str, tolerance: tuple[Fraction, Fraction] | None, folder: Path) -> dict[str, str]:
    """Nothing, if the folder has a problem.yaml that the setter wrote."""
    is_plain = re.fullmatch(r"[A-Za-z][\w-]*", name, re.ASCII) and name.lower() not in _KEYWORDS
    title = name if is_plain else json.dumps(name)
    flags = "" if tolerance is None else f"validator_flags: {_flags(*tolerance)}\n"
    ours = rb"name: ([a-z-]+|" + re.escape(title.encode()) + rb")\n" + _OUR_FLAGS
    existing = _held(folder / _CONFIG)
    if not existing or re.fullmatch(ours, existing):
        return {_CONFIG: f"name: {title}\n{flags}"}
    if flags and not re.search(rb"float_\w*tolerance", existing):
        note(f"{_CONFIG} was kept, and has no tolerance; add the line {flags.strip()}")
    return {}


def _flags(absolute: Fraction, relative: Fraction) -> str:
    if absolute == relative:
        return f"float_tolerance {_scientific(absolute)}"
    sizes = {"absolute": absolute, "relative": relative}
    return " ".join(f"float_{kind}_tolerance {_scientific(x)}" for kind, x in sizes.items() if x)


def _scientific(size: Fraction) -> str:
    exponent = len(str(size.numerator)) - len(str(size.denominator))
    if size < Fraction(10) ** exponent:
        exponent -= 1
    digits = decimal(size / Fraction(10) ** exponent, 15)
    return f"{digits.rstrip('0').rstrip('.')}e{exponent}"


def _statement(name: str) -> str:
    """The name is cut down to letters and digits, which mean nothing to TeX."""
    title = " ".join(re.findall(r"[A-Za-z0-9]+", name)) or "Problem"
    return f"\\problemname{{{title}}}\n\n% Write the statement here.\n"


def validator(problem: Problem) -> str:
    """The source of kattis_validator.py, with its two tables filled in."""
    names = problem.space.names
    ranges = {parameter.name: _range(parameter) for parameter in problem.space.parameters}
    layout = [(literal, None if at is None else names[at]) for literal, at in problem.layout]
    tables = {"RANGES": ranges, "LAYOUT": layout}
    source = (resources.files("exactprob.checking") / "kattis_validator.py").read_text("utf-8")
    return "#!/usr/bin/env python3\n" + re.sub(
        r"(?m)^((RANGES|LAYOUT): .* = ).*$", lambda line: line[1] + ascii(tables[line[2]]), source
    )


def _range(parameter: Parameter) -> tuple[int | str, int | str, int, int | str | None]:
    low, high, scale = parameter.low, parameter.high, parameter.scale
    return (
        low if isinstance(low, str) else math.ceil(low * scale),
        high if isinstance(high, str) else math.floor(high * scale),
        parameter.places or 0,
        parameter.length,
    )
