"""The text of a call. It is parsed, and never evaluated."""

from __future__ import annotations

import ast
import copy
import numbers
import warnings
from collections.abc import Mapping
from fractions import Fraction
from typing import NamedTuple

from exactprob.errors import InputError, brief
from exactprob.formulas.piecewise import Piecewise, Symbolic
from exactprob.formulas.reading import read_quantity
from exactprob.numbers.floats import as_meant

_EXAMPLE = "write one function of the file with literals or symbols, as in 'walk(1, 4, p)[0]'"
_LONGEST = 100_000
_ARITHMETIC = (
    *(ast.BinOp, ast.UnaryOp, ast.Name, ast.Load, ast.Constant),
    *(ast.Add, ast.Sub, ast.Mult, ast.Div, ast.Pow, ast.UAdd, ast.USub),
)


class Call(NamedTuple):
    function: str
    listed: list[ast.expr]
    named: dict[str, ast.expr]
    indices: list[object]

    def names(self) -> list[str]:
        """Those in its arguments."""
        parts = (x for node in (*self.listed, *self.named.values()) for x in ast.walk(node))
        return list(dict.fromkeys(x.id for x in parts if isinstance(x, ast.Name)))

    def arguments(self, known: Mapping[str, object]) -> tuple[list[object], dict[str, object]]:
        """A name that is not known is a symbol."""
        try:
            named = {name: _value(node, known) for name, node in self.named.items()}
            return [_value(node, known) for node in self.listed], named
        except TypeError as error:
            raise InputError(f"--call cannot be read: {error}") from None


def read_call(text: str) -> Call:
    if len(text) > _LONGEST:
        raise InputError(f"--call is longer than {_LONGEST:,} characters")
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            node = ast.parse(text.strip(), mode="eval").body
        indices: list[object] = []
        while isinstance(node, ast.Subscript):
            indices.insert(0, ast.literal_eval(node.slice))
            node = node.value
        match node:
            case ast.Name(function):
                return Call(function, [], {}, indices)
            case ast.Call(ast.Name(function), listed, keywords):
                named = {x.arg: x.value for x in keywords if x.arg}
                if len(named) == len(keywords) and all(map(_is_plain, [*listed, *named.values()])):
                    return Call(function, listed, named, indices)
    except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
        pass
    raise InputError(f"--call {brief(text)} cannot be read; {_EXAMPLE}")


def _is_plain(node: ast.expr | None) -> bool:
    match node:
        case ast.List(items) | ast.Tuple(items) | ast.Set(items):
            return all(map(_is_plain, items))
        case ast.Dict(keys, values):
            return all(map(_is_plain, [*keys, *values]))
        case ast.Constant() | ast.Call(ast.Name("set"), [], []):
            return True
    return node is not None and all(
        isinstance(x, _ARITHMETIC) and type(getattr(x, "value", 0)) in (int, float)
        for x in ast.walk(node)
    )


def _value(node: ast.expr, known: Mapping[str, object]) -> object:
    match node:
        case ast.Name(name) if name in known:
            return known[name]
        case ast.List(items):
            return [_value(x, known) for x in items]
        case ast.Tuple(items):
            return tuple(_value(x, known) for x in items)
        case ast.Set(items):
            return {_value(x, known) for x in items}
        case ast.Dict(keys, values):
            pairs = zip(keys, values, strict=True)
            return {_value(key, known): _value(x, known) for key, x in pairs if key}
        case ast.Constant() | ast.Call() | ast.UnaryOp(_, ast.Constant()):
            return ast.literal_eval(node)
    return _arithmetic(_WithNumbers(known).visit(copy.deepcopy(node)))


class _WithNumbers(ast.NodeTransformer):
    def __init__(self, known: Mapping[str, object]) -> None:
        self._known = known

    def visit_Name(self, node: ast.Name) -> ast.expr:
        if node.id not in self._known:
            return node
        value = self._known[node.id]
        if not isinstance(value, numbers.Real):
            raise InputError(f"--call does arithmetic on {node.id}, which is no number")
        exact = str(as_meant(value).value) + "/1" if isinstance(value, float) else str(value)
        return ast.parse(exact, mode="eval").body


def _arithmetic(node: ast.expr) -> object:
    """A number has the type that Python would give it, unless a float would lose its value."""
    found = read_quantity(ast.unparse(node), "--call")
    if isinstance(found, Piecewise):
        return Symbolic(found)
    parts = list(ast.walk(node))
    has_floats = any(isinstance(getattr(x, "value", x), (float, ast.Div)) for x in parts)
    if found.q == 1 and not has_floats:
        return int(found.p)
    exact = Fraction(int(found.p), int(found.q))
    is_safe = abs(exact) < 2**53 and as_meant(float(exact)).value == found
    return float(exact) if is_safe else exact
