"""Choose the method for a block. Every method is exact, so the choice affects only the time.

| block                        | method      | why                                               |
|------------------------------|-------------|---------------------------------------------------|
| every unknown is the same    | none        | a sure outcome needs no arithmetic                |
| integers: a band or a ring   | shooting    | a few unknowns determine all the others           |
| tiny, or thin like a tree    | elimination | no fill, and nearly linear time in the answer     |
| integers, small              | dense       | done before SciPy would be imported               |
| integers, large              | refinement  | one factorisation in doubles, then linear steps   |
| one symbol, wide             | modular     | elimination's degrees grow far past the answer's  |
| several symbols              | elimination | the only method for them                          |

A method that gives up, or that would pass a limit, hands over to the next that fits.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence

from exactprob import limits
from exactprob.algebra.elements import Element
from exactprob.costs import engine as costs
from exactprob.errors import LimitError
from exactprob.linear.exact.sccs import dense, elimination, interpolation, transfer_matrix
from exactprob.linear.exact.sccs.scc import Block, Solution, pivots

Method = Callable[[Block, Sequence[int]], Solution | None]


def solve_block(block: Block, wanted: Sequence[int]) -> Solution:
    if uniform := _uniform(block):
        return [uniform[0]] * len(wanted), uniform[1]
    if not block.ring.symbols:
        limits.require_size(_job(block), _determinant_bits(block))
    refusal = None
    for method in _methods(block):
        if refusal is not None and method is elimination.solve and not _is_thin(block):
            break  # It would find out only after all the work that the limit allows.
        try:
            if solution := method(block, wanted):
                return solution
        except LimitError as error:
            refusal = refusal or error
    assert refusal is not None, "elimination never gives up"
    raise refusal


def _methods(block: Block) -> Iterator[Method]:
    size, symbols = len(block.rows), len(block.ring.symbols)
    if not symbols and size > costs.TINY_BLOCK:
        if size <= costs.SMALL_BLOCK and not _is_thin(block):
            yield _dense
        yield transfer_matrix.solve
        if not _is_thin(block):
            yield _refinement
            if size <= costs.DENSE_BLOCK:
                yield _dense
    if symbols == 1 and size > costs.SMALL_BLOCK_IN_A_SYMBOL and not _is_thin(block):
        yield interpolation.solve
    yield elimination.solve


def _job(block: Block) -> str:
    return f"a system of {len(block.rows):,} unknowns"


def _determinant_bits(block: Block) -> int:
    return sum(map(block.ring.bits, block.diagonal)) - len(block.diagonal)


def _dense(block: Block, wanted: Sequence[int]) -> Solution:
    seconds = costs.dense_seconds(len(block.rows), _determinant_bits(block))
    limits.require("work", seconds, _job(block))
    return dense.solve(block, wanted)


def _refinement(block: Block, wanted: Sequence[int]) -> Solution | None:
    from exactprob.linear.exact.sccs import numeric_lifting

    return numeric_lifting.solve(block, wanted)


def _uniform(block: Block) -> tuple[Element, Element] | None:
    """The value of every unknown, if it is one and the same."""
    ring = block.ring
    top, bottom = ring.zero, ring.zero
    for pivot, row, constant in zip(block.diagonal, block.rows, block.constants, strict=True):
        excess = pivot - sum(row.values(), ring.zero)
        if excess and not bottom:
            top, bottom = constant, excess
        if (constant * bottom != top * excess) if excess else constant:
            return None
    if not bottom:
        return ring.zero, ring.one
    shared = bottom.gcd(top)
    return top // shared, bottom // shared


def _is_thin(block: Block) -> bool:
    widest = costs.thin_pivot(len(block.rows))
    return all(len(pivot.users) * len(pivot.columns) <= widest for pivot in pivots(block))
