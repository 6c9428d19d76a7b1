"""A chain's matrices, as sympy's. With rates, the generator takes the part of P - I."""

from __future__ import annotations

import sympy
from flint import fmpq
from sympy.polys.matrices import DomainMatrix

from exactprob.errors import InputError, LimitError
from exactprob.formulas import bridge
from exactprob.formulas.chances import quotient
from exactprob.formulas.piecewise import Piecewise
from exactprob.formulas.reading import as_function
from exactprob.kernels.arrays import positions
from exactprob.model.model import Model
from exactprob.numbers.exact import from_flint
from exactprob.numbers.rounding import residue
from exactprob.solvers.modes import Enclosed, Mode, Modulo, require_numbers
from exactprob.solvers.objective import FundamentalMatrix, TransitionMatrix

_MOST_STATES, _MOST_INVERTED, _MOST_WITH_SYMBOLS = 2_000, 300, 30


def matrix(model: Model, objective: TransitionMatrix, mode: Mode) -> sympy.Matrix:
    if isinstance(mode, Enclosed):
        raise InputError("a matrix is exact, so it does not go with enclosed()")
    require_numbers(mode, model.symbols)
    most = _MOST_STATES
    if isinstance(objective, FundamentalMatrix):
        most = _MOST_WITH_SYMBOLS if model.symbols else _MOST_INVERTED
    if model.size > most:
        raise LimitError(
            f"this matrix has {model.size:,} rows, and the most is {most:,}; visits() gives one "
            "row of the fundamental matrix at any size"
        )
    found = _generator(model, objective)
    if isinstance(objective, FundamentalMatrix):
        found = _fundamental(model, objective, found)
    elif objective.times is None:
        found += sympy.eye(model.size)
    if isinstance(mode, Modulo):
        return found.applyfunc(lambda x: residue(from_flint(fmpq(x.p, x.q)), mode.modulus))
    return found


def _generator(model: Model, objective: TransitionMatrix) -> sympy.Matrix:
    rows, times = positions(objective.order, model.size).tolist(), objective.times
    found = sympy.zeros(model.size)
    for state, row in enumerate(rows):
        for target, chance in model.successors(state).items():
            if times is not None:
                time = times.table.entry(times.numbers[state])
                assert isinstance(time, (fmpq, Piecewise))
                chance = quotient(chance, time)
            if target != state:
                found[row, rows[target]] = bridge.to_sympy(as_function(chance))
        found[row, row] = -sum(found.row(row))
    return found


def _fundamental(
    model: Model, objective: FundamentalMatrix, generator: sympy.Matrix
) -> sympy.Matrix:
    if generator.has(sympy.Piecewise):
        raise InputError("a chance is a formula in pieces; give its symbols a value")
    graph = model.matrix.graph
    if len(graph.sccs.closed) == 1:
        # Each row of W is the one vector w with w G = 0 whose entries sum to 1.
        null = DomainMatrix.from_Matrix(generator.T).to_field().nullspace().to_Matrix()
        inverted = sympy.ones(model.size, 1) * null / sum(null) - generator
    else:
        stays = (graph.is_closed | model.is_final)[objective.order]
        passing = [row for row in range(model.size) if not stays[row]]
        if not passing:
            raise InputError("this chain has several classes, and no transient state")
        inverted = -generator.extract(passing, passing)
    return DomainMatrix.from_Matrix(inverted).to_field().inv().to_Matrix()
