"""Tell that a game's main formula has a high degree, from one number instead of the formula.

Let f = N/D in lowest terms have degree n. The denominator of f(1/t) divides the integer
t^n D(1/t). Writing D as a product over its roots shows that this is at most M (t + 1)^n in size,
where M is the Mahler measure of D. So a long denominator proves a large n. A measure is
multiplicative and at least 1, so that of any multiple of D will do for M.
"""

from __future__ import annotations

from flint import fmpq

from exactprob import limits
from exactprob.algebra.rings import RationalFunction, substitute
from exactprob.formulas.piecewise import Piecewise
from exactprob.games.result import Result
from exactprob.numbers.exact import Exact

# t is the prime 2^31 - 1, so little is likely to cancel, and t + 1 has this logarithm.
_PROBE_BITS = 31
_PROBE = fmpq(1, 2**_PROBE_BITS - 1)


def degree_past(game: Result, highest: int) -> int | None:
    """A degree above `highest` that the main formula is proved to reach on [0, 1], or None."""
    chances = {name: x for name, x in game._arguments.items() if isinstance(x, Piecewise)}
    distinct = set(chances.values())
    if len(distinct) != 1:
        return None
    # The degree of a composition is the product of the degrees.
    inner, growth = _chance_degree(distinct.pop()), game._growth()
    if not highest < inner * growth.degree <= limits.limit("degree"):
        return None  # Past the limit, the game itself is refused at once.
    value: Exact = getattr(game._with(**dict.fromkeys(chances, _PROBE)), game._shown[0])
    unexplained_bits = value.denominator.bit_length() - 1 - growth.measure_bits
    outer = -(-unexplained_bits // _PROBE_BITS)
    return inner * outer if inner * outer > highest else None


def _chance_degree(chance: Piecewise) -> int:
    """The degree of a chance that is one formula on [0, 1] and dips below 1/2; else 0."""
    if len(chance.symbols) != 1:
        return 0
    ends = fmpq(0), fmpq(1)
    for span, value in chance.unit_pieces():
        if isinstance(value, RationalFunction) and all(end in span for end in ends):
            at_ends = (substitute(value, {chance.symbols[0]: end}) for end in ends)
            if any(isinstance(x, fmpq) and 2 * x < 1 for x in at_ends):
                return value.ring.degrees(value.num, value.den)[0]
    return 0
