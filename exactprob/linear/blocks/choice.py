"""Choose the method for a block. Every method is exact, so the choice affects only the time.

| block                        | method      | why                                               |
|------------------------------|-------------|---------------------------------------------------|
| every unknown is the same    | none        | a sure outcome needs no arithmetic                |
| thin: a band, a tree, a ring | elimination | no fill, and nearly linear time in the answer     |
| integers, small              | dense       | done before SciPy would be imported               |
| integers, large              | refinement  | one factorisation in doubles, then linear steps   |
| ... too ill-conditioned      | dense, or elimination past its size                             |
| one symbol, wide             | modular     | elimination's degrees grow far past the answer's  |
| several symbols              | elimination | the only method for them                          |
"""

from __future__ import annotations

from collections.abc import Sequence

from exactprob import limits
from exactprob.algebra.elements import Element
from exactprob.linear.blocks import dense, elimination
from exactprob.linear.blocks.block import Block, Solution, pivots

_TINY = 12
_SMALL = 120
_SMALL_IN_A_SYMBOL = 50
_DENSE_FALLBACK = 700


def solve_block(block: Block, wanted: Sequence[int]) -> Solution:
    size, symbols = len(block.rows), len(block.ring.symbols)
    if uniform := _uniform(block):
        return [uniform[0]] * len(wanted), uniform[1]
    if not symbols:
        bits = sum(entry.bit_length() - 1 for entry in block.diagonal)
        limits.require_size(f"a system of {size:,} unknowns", bits)
    if size <= (_SMALL_IN_A_SYMBOL if symbols else _TINY) or symbols > 1 or _is_thin(block):
        return elimination.solve(block, wanted)
    if symbols:
        from exactprob.linear.blocks import modular

        return modular.solve(block, wanted)
    if size > _SMALL:
        from exactprob.linear.blocks import refinement

        if solution := refinement.solve(block, wanted):
            return solution
    if size > _DENSE_FALLBACK:
        return elimination.solve(block, wanted)
    limits.require("work", 1e-12 * (size * bits) ** 1.5, f"a system of {size:,} unknowns")
    return dense.solve(block, wanted)


def _uniform(block: Block) -> tuple[Element, Element] | None:
    """The value of every unknown, if it is one and the same."""
    top, bottom = None, None
    for pivot, row, constant in zip(block.diagonal, block.rows, block.constants, strict=True):
        excess = pivot - sum(row.values())
        if excess and bottom is None:
            top, bottom = constant, excess
        if (constant * bottom != top * excess) if excess else constant:
            return None
    if bottom is None:
        return block.ring.zero, block.ring.one
    shared = bottom.gcd(top)
    return top // shared, bottom // shared


def _is_thin(block: Block) -> bool:
    """Refinement is quadratic in the size, so a larger block may be wider and still count."""
    widest = min(64, max(12, len(block.rows) // 100))
    return all(len(pivot.users) * len(pivot.columns) <= widest for pivot in pivots(block))
