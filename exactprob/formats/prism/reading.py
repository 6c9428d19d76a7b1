"""Read a PRISM model from its file, and properties about it."""

from __future__ import annotations

import itertools
import os
import re
from collections.abc import Container, Mapping, Sequence

from exactprob.errors import InputError, LimitError, brief, printable
from exactprob.files.decoding import Location, read_lines
from exactprob.files.surveying import MAX_BYTES
from exactprob.formats.prism.asking import PropertyScope
from exactprob.formats.prism.constants import Given
from exactprob.formats.prism.definitions import Definitions, add_labels, in_order, require_new
from exactprob.formats.prism.expressions import Expression, Place
from exactprob.formats.prism.flattening import flatten
from exactprob.formats.prism.parsing import parse
from exactprob.formats.prism.program import Program
from exactprob.formats.prism.properties import BuiltInLabel, Property
from exactprob.formats.prism.tokens import Node, model_tokens, property_tokens
from exactprob.formats.prism.typecheck import Scope, parts
from exactprob.progress import without_collections


class Reader:
    """A model, with the names that its properties may use."""

    def __init__(self, program: Program, scope: Scope, given: Given) -> None:
        self.program = program
        self._scope, self._given = scope, given

    def note_unused_constants(self) -> None:
        self._given.note_unused()

    def property(self, text: str) -> Property:
        found = self._read(re.split(r"\r\n?|\n", text), "the property")
        if len(found) != 1:
            raise InputError(f"expected one property, but {brief(text)} holds {len(found)}")
        return found[0]

    def properties(self, path: Location) -> list[Property]:
        lines, file = _load(path)
        found = self._read(lines, file)
        if not found:
            raise InputError(f"{file} holds no property")
        return found

    def _read(self, lines: Sequence[str], file: str) -> list[Property]:
        declarations = parse(property_tokens(lines, file, self._scope.names), "properties", file)
        labels: dict[str, Expression] = dict(self.program.labels)
        labels["init"] = BuiltInLabel("bool", Place(file, 1, 1), "init")
        labels["deadlock"] = BuiltInLabel("bool", Place(file, 1, 1), "deadlock")
        scope = PropertyScope(self._scope, labels, self.program.rewards)
        Definitions(declarations, scope, self._given, allows_symbols=False)
        self.note_unused_constants()
        add_labels(declarations, scope, labels)
        ends = [node.place for node in declarations[1:]]
        ends.append(Place(file, len(lines) + 1, 1))
        named = _named(declarations, scope, labels)
        found: list[Property] = []
        taken = set(named)
        for node, end in zip(declarations, ends, strict=False):
            if node.type != "property":
                continue
            if name := _title(node):
                found.append(Property(name, named[name]))
            else:
                name = _unlike(_text(lines, node.place, end), taken)
                taken.add(name)
                found.append(Property(name, scope.expression(node.children[-1])))
        return found


def read_model(path: Location, constants: Mapping[str, object] | str | None = None) -> Reader:
    given = Given(constants)
    lines, file = _load(path)
    with without_collections():
        program, scope = flatten(parse(model_tokens(lines, file), "model", file), given, file)
    return Reader(program, scope, given)


def _load(path: Location) -> tuple[list[str], str]:
    """The lines of a file, and its name for messages."""
    try:
        lines = _lines(path, None)
    except InputError as error:
        if "--encoding" not in str(error) or path == "-" or not os.path.isfile(path):
            raise
        # The language is ASCII, so the code page matters only to comments.
        lines = _lines(path, "latin-1")
    return lines, printable(os.fsdecode(path))


def _lines(path: Location, encoding: str | None) -> list[str]:
    lines, size = [], 0
    try:
        for line in read_lines(path, encoding):
            size += len(line)
            if size > MAX_BYTES:
                raise LimitError(f"{brief(os.fspath(path))} is longer than {MAX_BYTES:,} bytes")
            lines.append(line)
    except InputError as error:
        if str(error).startswith(("cannot read", "the path")):
            raise
        raise InputError(f"{printable(os.fsdecode(path))}: {error}") from None
    return lines


def _named(
    declarations: Sequence[Node], scope: Scope, labels: dict[str, Expression]
) -> dict[str, Expression]:
    """The properties that have names, which may name each other in any order."""
    nodes: dict[str, Node] = {}
    for node in declarations:
        if node.type == "property" and (name := _title(node)):
            require_new(name, node.place, nodes, "the property")
            nodes[name] = node
    # As in PRISM, a label hides a property of the same name.
    mentions = {name: _quoted(node.children[-1]) - labels.keys() for name, node in nodes.items()}
    named: dict[str, Expression] = {}
    for name in in_order(nodes, mentions):
        named[name] = scope.expression(nodes[name].children[-1])
        labels.setdefault(name, named[name])
    return named


def _quoted(body: Node) -> set[str]:
    """The names in quotation marks, but for those of reward structures."""
    structures = {part.children[1] for part in parts(body) if part.type == "choice"}
    return {p.text[1:-1] for p in parts(body) if p.type == "STRING" and p not in structures}


def _unlike(name: str, taken: Container[str]) -> str:
    numbered = (f"{name} ({count})" for count in itertools.count(2))
    return next(each for each in itertools.chain([name], numbered) if each not in taken)


def _title(node: Node) -> str:
    return node.children[0].text[1:-1] if len(node.children) == 2 else ""


def _text(lines: Sequence[str], start: Place, end: Place) -> str:
    """What lies between two places, on one line and without comments."""
    pieces = list(lines[start.line - 1 : end.line])
    if end.line <= len(lines):
        pieces[-1] = pieces[-1][: end.column - 1]
    pieces[0] = pieces[0][start.column - 1 :]
    return " ".join(word for piece in pieces for word in piece.partition("//")[0].split())
