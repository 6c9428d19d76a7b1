"""A game with choices under a policy, as the source of a chain."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from functools import cached_property

import numpy as np

from exactprob.errors import InputError, brief
from exactprob.explore.source import Function, Source, Stops, Store, Test
from exactprob.kernels.arrays import Flags, Ints, counting, flagged, ints
from exactprob.model.model import Model
from exactprob.model.states import State
from exactprob.sparse.matrix import Matrix
from exactprob.sparse.values import Amounts


class InducedChain(Source):
    """Node i is the parent's state origins[i]. With a deadline, many nodes share a state."""

    def __init__(
        self,
        parent: Source,
        origins: Ints,
        matrix: Matrix,
        symbols: tuple[str, ...],
        rewards: Amounts | None = None,
    ) -> None:
        self._parent, self._origins, self.symbols = parent, origins, symbols
        nodes = counting(len(origins))
        model = Model(counting(len(nodes) + 1), matrix, nodes, nodes, self)
        earned = rewards and Matrix(matrix.graph, *rewards)
        self._store = Store(model, ~flagged(len(nodes)), earned)

    def __len__(self) -> int:
        return len(self._origins)

    def state(self, number: int) -> State:
        return self._parent.state(int(self._origins[number]))

    def states(self, numbers: Ints) -> list[State]:
        return self._parent.states(self._origins[numbers])

    def move(self, number: int) -> Hashable:
        return None

    @cached_property
    def _first_nodes(self) -> dict[int | None, int]:
        origins, nodes = np.unique(self._origins, return_index=True)
        return dict(zip(origins.tolist(), nodes.tolist(), strict=True))

    def find(self, state: State) -> int | None:
        return self._first_nodes.get(self._parent.find(state))

    def number(self, states: Sequence[State]) -> Ints:
        nodes = [self.find(state) for state in states]
        if None in nodes:
            missing = states[nodes.index(None)]
            raise InputError(f"the policy does not cover the state {brief(missing)}")
        return ints([node for node in nodes if node is not None])

    def aliases(self, numbers: Ints) -> Ints:
        _, firsts, kinds = np.unique(self._origins[numbers], return_index=True, return_inverse=True)
        return ints(firsts[kinds])

    def grow(self, pending: Ints, stops: Stops, depth: int | None) -> None:
        """Every node is expanded from the start."""

    def store(self) -> Store:
        return self._store

    def test(self, test: Test, numbers: Ints) -> Flags:
        return self._parent.test(test, self._origins[numbers])

    def amounts(self, function: Function, name: str, numbers: Ints, moves: Ints | None) -> Amounts:
        return self._parent.amounts(function, name, self._origins[numbers], None)
