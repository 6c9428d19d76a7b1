"""Ask a chain a question, and where it has symbols, keep the answer to where it is right.

Where every chance is positive the graph is fixed, so one formula holds. Where a chance is zero
the graph changes, and the answer may jump: with one symbol those points are solved on their own.
"""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from flint import fmpq

from exactprob.algebra.rings import (
    INTEGERS,
    RationalFunction,
    Scalar,
    ring_of,
    substitute,
    symbols_of,
    variable,
)
from exactprob.builders.exploring import Graph
from exactprob.builders.laws import describe_quantity
from exactprob.errors import InputError, UndefinedError, brief
from exactprob.formulas.conditions import Guard, both, restrict, where
from exactprob.formulas.piecewise import Case, Piecewise, Value, assemble, combinations, plain
from exactprob.formulas.reading import Quantity
from exactprob.solvers.chains.walk import Walk

# From a walk and the values of some amounts, named results. A missing name means 0.
Question = Callable[[Walk, Sequence[Scalar]], Mapping[Any, Value | Piecewise]]


class Region(NamedTuple):
    guard: Guard
    values: list[Scalar]
    is_edge: bool


def ask(
    graph: Graph, question: Question, amounts: Sequence[Quantity] = (), continuous: bool = False
) -> dict[Any, Value | Piecewise]:
    """A `continuous` answer is a polynomial in the chances, and holds where they are zero too."""
    count = len(graph.laws.chances.values)

    def answer(values: Sequence[Any]) -> Mapping[Any, Value | Piecewise]:
        ring = ring_of(values) if symbols else INTEGERS
        return question(Walk(ring, graph.weigh(ring, values[:count])), values[count:])

    quantities, symbols = [*graph.laws.chances.values, *amounts], graph.symbols(amounts)
    if not symbols:
        return dict(answer(quantities))
    results = []
    for guard, values, is_edge in _regions(graph, quantities, count, continuous):
        try:
            with contextlib.suppress(*[UndefinedError] * is_edge):
                results.append((guard, answer(values)))
        except ZeroDivisionError:
            raise _impossible(graph) from None
    names = dict.fromkeys(name for _, result in results for name in result)
    return {name: assemble(symbols, _cases(results, name)) for name in names}


def _cases(
    results: Sequence[tuple[Guard, Mapping[Any, Value | Piecewise]]], name: object
) -> Iterator[tuple[Guard | None, Value]]:
    for guard, result in results:
        value = result.get(name, fmpq(0))
        for inner, part in (value if isinstance(value, Piecewise) else plain(value)).cases:
            yield both(guard, inner), part


def _regions(
    graph: Graph, quantities: Sequence[Quantity], count: int, continuous: bool
) -> list[Region]:
    regions: list[Region] = []
    for guard, chosen in combinations([q for q in quantities if isinstance(q, Piecewise)]):
        if any(isinstance(value, float) for value in chosen):
            continue
        rest = iter(chosen)
        values: list[Any] = [next(rest) if isinstance(q, Piecewise) else q for q in quantities]
        chances = [c for c in values[:count] if c]
        positive, allowed = (both(guard, *(where(c, r) for c in chances)) for r in (">", ">="))
        if positive is not None and allowed is not None and _is_possible(positive):
            regions.append(Region(allowed if continuous else positive, values, False))
            if continuous:
                continue
        regions += _edges(allowed, values, chances)
    if all(region.is_edge for region in regions):
        raise _impossible(graph)
    return regions


def _is_possible(guard: Guard) -> bool:
    return Piecewise((), (Case(guard, fmpq(0)),)).may_have_value()


def _edges(
    allowed: Guard | None, values: Sequence[Scalar], chances: Sequence[Scalar]
) -> Iterator[Region]:
    """The rational points where a chance in one symbol is zero, and none is negative."""
    if len(symbols := symbols_of(chances)) != 1:
        return
    varying = [c for c in chances if isinstance(c, RationalFunction)]
    for zero in {x for c in varying for x in _rational_roots(c)}:
        point: dict[str, Any] = {symbols[0]: zero}
        rest = None if allowed is None else restrict(allowed, point)
        if (inner := both(rest, where(variable(symbols[0]), "=", zero))) is not None:
            there: list[Any] = [substitute(value, point) for value in values]
            yield Region(inner, there, True)


def _rational_roots(chance: RationalFunction) -> list[fmpq]:
    return [fmpq(-f[0], f[1]) for f, _ in chance.top.factor()[1] if f.degree() == 1]


def _impossible(graph: Graph) -> InputError:
    """Name a state whose chances cannot all be positive; else the last one with a symbol."""
    values, suspect = graph.laws.chances.values, (0, "")
    for number, law in enumerate(graph.laws.laws):
        functions = [f for i in law if isinstance(f := values[i], Piecewise)]
        if functions:
            suspect = number, ", ".join(map(describe_quantity, functions))
            guards = (
                both(guard, *(where(x, ">") for x in xs if not isinstance(x, float)))
                for guard, xs in combinations(functions)
            )
            if not any(guard is not None and _is_possible(guard) for guard in guards):
                break
    state = graph.states[graph.law_of.index(suspect[0])]
    return InputError(
        f"at state {brief(state)}: no value of the symbols makes the chances {suspect[1]} "
        "positive together with the game's others, so one is negative"
    )
