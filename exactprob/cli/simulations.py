"""What `solve` asks about a function of a script."""

from __future__ import annotations

import ast
import inspect
import operator
import re

from exactprob.cli.options import Output
from exactprob.cli.solve_options import SolveOptions
from exactprob.errors import InputError, UndefinedError, brief, note
from exactprob.explore.simulation.results import NoNumberError
from exactprob.files.escaping import label
from exactprob.formats.scripts.calls import Call, read_call
from exactprob.numbers.reading import read_chance
from exactprob.problems.scripts.files import Script
from exactprob.problems.scripts.modules import load
from exactprob.questions.distribution import Distribution
from exactprob.questions.formula import Formula
from exactprob.questions.simulated import from_simulation

Document = dict[str, object]
# Such a name is a symbol even if the file gives it a value.
_SHORT_NAME = re.compile(r"[^\W\d_](\d+|_\w)?")


def solve(file: str, given: SolveOptions, output: Output) -> None:
    if given["call"] is None:
        raise InputError(f"a .py file needs --call; {_functions(Script(file, ''))}")
    for share in given["quantiles"]:
        read_chance(share, "the quantile")
    result = _result(file, read_call(given["call"]))
    if given["no_exact"]:
        result = result.modulo(given["mod"])
    elif given["digits"] is not None:
        result = result.enclosed(given["digits"])
    document = _moments(result, given)
    if given["quantiles"]:
        document["quantiles"] = [
            {"share": share, "value": result.quantile(share)} for share in given["quantiles"]
        ]
    mean = document.get("mean")
    if given["distribution"] or mean is None:
        document["distribution"] = [
            {"value": label(line.value), "pmf": line.pmf, "cdf": line.cdf}
            for line in result.table()
        ]

    def draw(picture: str, overwrite: bool) -> object:
        if isinstance(mean, Formula):
            return mean.plot(picture, title=str(given["call"]), label="mean", overwrite=overwrite)
        return result.plot(picture, overwrite=overwrite)

    output.show(document, draw)


def _moments(result: Distribution, given: SolveOptions) -> Document:
    """Nothing for a result that is no number, whose table is the answer."""
    try:
        return {"mean": result.mean, "variance": result.variance}
    except NoNumberError:
        if given["quantiles"]:
            raise
    except UndefinedError as error:
        if not given["distribution"]:
            raise
        note(str(error))
    return {}


def _result(file: str, call: Call) -> Distribution:
    script = Script(file, call.function)
    if not {call.function, "*"} & script.outline.bound():
        raise InputError(f"{file} has no function {call.function}; {_functions(script)}")
    of_the_file = [name for name in call.names() if _is_the_files(name, script)]
    values = load(script, [call.function, *of_the_file])
    function = values[call.function]
    if not callable(function):
        raise InputError(f"{call.function} is {brief(function)}, which is no function")
    listed, named = call.arguments({name: values[name] for name in of_the_file})
    if inspect.isfunction(function):
        signature = inspect.signature(function, follow_wrapped=False)
        try:
            signature.bind(*listed, **named)
        except TypeError as error:
            raise InputError(f"--call does not fit {call.function}{signature}: {error}") from None
    result = from_simulation(function, *listed, **named)
    for index in call.indices:
        result = result.map(operator.itemgetter(index))
    return result


def _is_the_files(name: str, script: Script) -> bool:
    """Or else it is a symbol. Where it could be either, a note says which it is."""
    outline = script.outline
    if name not in outline.bound():
        return False
    if name.isupper() or name in outline.definitions():
        return True
    if _SHORT_NAME.fullmatch(name):
        is_global = name in outline.reach([script.function or ""])
        rest = f"; the function's global {name} keeps the file's value" if is_global else ""
        note(f"{name} in --call is a symbol, not the {name} of {script.file}{rest}")
        return False
    note(f"{name} in --call has its value from {script.file}; for a symbol, write p")
    return True


def _functions(script: Script) -> str:
    nodes = (part.node for part in script.outline.parts)
    listed = {x.name: ast.unparse(x.args) for x in nodes if isinstance(x, ast.FunctionDef)}
    if not listed:
        return "it defines no function, so put one trial into a function that returns its result"
    return "its functions are " + ", ".join(f"{name}({given})" for name, given in listed.items())
