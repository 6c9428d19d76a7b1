"""SciPy's sparse matrices, read entry by entry and never made dense."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from typing import Protocol, TypeGuard

import numpy as np
from numpy.typing import NDArray

from exactprob import limits
from exactprob.errors import InputError
from exactprob.formats.tables.draft import Draft, Spread
from exactprob.model.states import State


class Sparse(Protocol):
    shape: tuple[int, ...]
    nnz: int
    row: NDArray[np.int64]
    col: NDArray[np.int64]
    data: NDArray[np.float64]

    def tocoo(self) -> Sparse: ...


def is_sparse(value: object) -> TypeGuard[Sparse]:
    test = getattr(sys.modules.get("scipy.sparse"), "issparse", None)
    return test is not None and bool(test(value))


def size_of(matrix: Sparse) -> int:
    size = matrix.shape[0]
    if tuple(matrix.shape) != (size, size):
        raise InputError(f"the matrix must be square, but its shape is {matrix.shape}")
    limits.require("states", size, "this matrix")
    limits.require("transitions", matrix.nnz, "this matrix")
    return size


def draft_sparse(matrix: Sparse, names: Sequence[State], transpose: bool) -> Draft:
    entries = matrix.tocoo()
    sources, targets = (entries.col, entries.row) if transpose else (entries.row, entries.col)
    kept = np.flatnonzero(entries.data)
    order = kept[np.argsort(sources[kept], kind="stable")]
    sources, targets = sources[order], targets[order]
    # Large matrices repeat a few values, so each is read once.
    values, firsts, which = np.unique(entries.data[order], return_index=True, return_inverse=True)
    draft, line = Draft(is_matrix=True), "column" if transpose else "row"
    numbers = [
        draft.read(value, names[source], f"{line} {source}")
        for value, source in zip(values, sources[firsts].tolist(), strict=True)
    ]
    chances = [numbers[i] for i in which.tolist()]
    states = [names[i] for i in targets.tolist()]
    starts = np.searchsorted(sources, np.arange(len(names) + 1, dtype=np.int64)).tolist()
    draft.states.update(dict.fromkeys(names))
    places = (f"{line} {i}" for i in range(len(names)))
    spans = list(map(slice, starts, starts[1:]))
    spreads = map(Spread, places, map(chances.__getitem__, spans), map(states.__getitem__, spans))
    draft.spreads.update(zip(((name, None) for name in names), spreads, strict=True))
    return draft
