"""Ask a chain a question, and where it has symbols, keep the answer to where it is right.

Where every chance is positive the graph is fixed, so one formula holds. Where a chance is zero
the graph changes, and the answer may jump: with one symbol those points are solved on their own.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple, cast

from flint import fmpq, fmpq_poly

from exactprob.algebra.elements import univariate
from exactprob.algebra.rings import (
    INTEGERS,
    RationalFunction,
    Scalar,
    ring_of,
    substitute,
    symbols_of,
    variable,
)
from exactprob.errors import InputError, brief
from exactprob.formulas.chances import describe_quantity
from exactprob.formulas.conditions import Guard, both, restrict, where
from exactprob.formulas.piecewise import (
    Piecewise,
    Value,
    assemble,
    combinations,
    may_hold,
    plain,
)
from exactprob.model.model import Model
from exactprob.solvers.dtmc.dtmc import Dtmc
from exactprob.solvers.modes import Exactly, Found, Mode, Undefined, as_value
from exactprob.solvers.objective import Chances, Objective, R, Values
from exactprob.sparse.values import ValueTable

# The value that each formula of a game has in some region.
Valuation = Mapping[Piecewise, Scalar]


class Region(NamedTuple):
    guard: Guard
    valuation: Valuation
    is_edge: bool


def formulas_in(*tables: ValueTable) -> list[Piecewise]:
    return list(dict.fromkeys(x for t in tables for x in t.listed if isinstance(x, Piecewise)))


def chosen(table: ValueTable, valuation: Valuation) -> ValueTable:
    return table.relisted(valuation[x] if isinstance(x, Piecewise) else x for x in table.listed)


def evaluate(
    model: Model,
    objective: Objective[R],
    mode: Mode,
    solver: Callable[[Dtmc, Objective[R]], Values | Chances],
) -> Values | Chances:
    """Solve in each region of the symbols, if there are any. A state that one lacks is 0 there."""
    if not model.symbols:
        return solver(Dtmc(model, mode, INTEGERS), objective)
    tables = [amounts.table for amounts in objective.amounts.values()]
    is_continuous = objective.is_continuous(model.matrix.graph.is_acyclic)
    guards, results = [], []
    for guard, valuation, _ in _regions(model, tables, is_continuous):
        there = model.with_chances(chosen(model.matrix.table, valuation))
        own = objective.with_tables(functools.partial(chosen, valuation=valuation))
        try:
            results.append(solver(Dtmc(there, Exactly(), ring_of(valuation.values())), own))
        except ZeroDivisionError:
            raise _impossible(model) from None
        guards.append(guard)
    if isinstance(results[0], dict):
        spreads = cast(list[Chances], results)
        keys = dict.fromkeys(key for found in spreads for key in found)
        return {
            k: _joined(model.symbols, guards, [x.get(k, fmpq(0)) for x in spreads]) for k in keys
        }
    columns = zip(*cast(list[Values], results), strict=True)
    return [_joined(model.symbols, guards, column) for column in columns]


def _joined(symbols: Sequence[str], guards: Sequence[Guard], results: Sequence[Found]) -> Found:
    cases: list[tuple[Guard | None, Value]] = []
    for guard, result in zip(guards, results, strict=True):
        if not isinstance(result, Undefined):
            value = as_value(result)
            function = value if isinstance(value, Piecewise) else plain(value)
            cases += [(both(guard, inner), part) for inner, part in function.cases]
    return assemble(symbols, cases) if cases else results[0]


def _regions(model: Model, amounts: list[ValueTable], continuous: bool) -> list[Region]:
    regions: list[Region] = []
    formulas, varying = formulas_in(model.matrix.table, *amounts), formulas_in(model.matrix.table)
    for guard, values in combinations(formulas):
        valuation = {
            f: x for f, x in zip(formulas, values, strict=True) if not isinstance(x, float)
        }
        if len(valuation) < len(formulas):
            continue
        chances = [valuation[f] for f in varying if valuation[f]]
        positive, allowed = (both(guard, *(where(c, r) for c in chances)) for r in (">", ">="))
        if positive is not None and allowed is not None and may_hold(positive):
            regions.append(Region(allowed if continuous else positive, valuation, False))
            if continuous:
                continue
        regions += _edges(allowed, valuation, chances)
    if all(region.is_edge for region in regions):
        raise _impossible(model)
    return regions


def near(formulas: Sequence[Piecewise], point: fmpq) -> Valuation:
    """The finite values that formulas in one symbol have around a point."""
    values = {formula: formula.value_near(point) for formula in formulas}
    return {f: x for f, x in values.items() if x is not None and not isinstance(x, float)}


def at_point(valuation: Valuation, point: Mapping[str, Scalar]) -> Valuation:
    values = {formula: substitute(value, point) for formula, value in valuation.items()}
    return {formula: value for formula, value in values.items() if value is not None}


def _edges(
    allowed: Guard | None, valuation: Valuation, chances: Sequence[Scalar]
) -> Iterator[Region]:
    """The rational points where a chance in one symbol is zero, and none is negative."""
    if len(symbols := symbols_of(chances)) != 1:
        return
    nums = [univariate(c.num) for c in chances if isinstance(c, RationalFunction)]
    for zero in {x for num in nums for x, _ in fmpq_poly(num).roots()}:
        point: dict[str, Scalar] = {symbols[0]: zero}
        rest = None if allowed is None else restrict(allowed, point)
        if (inner := both(rest, where(variable(symbols[0]), "=", zero))) is not None:
            yield Region(inner, at_point(valuation, point), True)


def _impossible(model: Model) -> InputError:
    """Name a state whose chances cannot all be positive; else the last one with a symbol."""
    indptr, table, suspect = model.matrix.graph.indptr, model.matrix.table, (0, "")
    seen = set()
    for state in range(model.size):
        distribution = tuple(model.matrix.chances[indptr[state] : indptr[state + 1]].tolist())
        functions = [
            f for number in distribution if isinstance(f := table.entry(number), Piecewise)
        ]
        if functions and distribution not in seen:
            seen.add(distribution)
            suspect = state, ", ".join(map(describe_quantity, functions))
            guards = (
                both(guard, *(where(x, ">") for x in xs if not isinstance(x, float)))
                for guard, xs in combinations(functions)
            )
            if not any(map(may_hold, guards)):
                break
    return InputError(
        f"at state {brief(model.state(suspect[0]))}: no value of the symbols makes the chances "
        f"{suspect[1]} positive together with the game's others, so one is negative"
    )
