"""Small stakes: the system is a linear recurrence, and leaves only `up` unknowns.

v(n - down) is the combination of v(-down), ..., v(up - 1) whose coefficients are those of X^n
modulo tails X^period - total X^down + heads. The first `down` of these values are known. The other
`up` follow from the `up` known values past the far end.
"""

from __future__ import annotations

from exactprob.algebra.elements import Element
from exactprob.games.ruin.band import Band
from exactprob.games.ruin.series import power_series, term
from exactprob.linear.exact.sccs.dense import solve_matrix
from exactprob.progress import Task


def solve(band: Band) -> tuple[Element, Element]:
    band = band if band.up <= band.down else band.mirrored()
    first = band.size + band.down
    with Task("solving ruin", first + band.down + band.start) as task:
        rows = [_power(band, first, task, 0)]
        start = _power(band, band.start + band.down, task, first)
        for n in range(first, first + band.up - 1):
            rows.append(_reduce(band, [band.ring.zero, *rows[-1]], _scale(band, n), n + 1))
        constants = [
            band.above * band.tails ** _scale(band, n) + sum(row[: band.down]) * -band.below
            for n, row in enumerate(rows, first)
        ]
        nums, den = _solve_series(band, [row[band.down :] for row in rows], constants)
    known = sum(start[: band.down]) * (band.below * den)
    num = sum((c * x for c, x in zip(start[band.down :], nums, strict=True)), known)
    return num, den * band.tails ** _scale(band, band.start + band.down)


def _scale(band: Band, n: int) -> int:
    """The power of `tails` that clears the remainder of X^n: each use lowers n by `up` or more."""
    return max(0, (n - band.period) // band.up + 1)


def _power(band: Band, n: int, task: Task, done: int) -> list[Element]:
    """The remainder of X^n, times tails^_scale(n)."""
    zero = band.ring.zero
    if n < band.period:
        return [zero] * n + [band.ring.one] + [zero] * (band.period - n - 1)
    half = [(i, c) for i, c in enumerate(_power(band, n // 2, task, done)) if c]
    square = [zero] * (2 * band.period - 1 + n % 2)
    for k, (i, c) in enumerate(half):
        square[2 * i + n % 2] = square[2 * i + n % 2] + c * c
        twice = c * 2
        for j, other in half[:k]:
            square[i + j + n % 2] = square[i + j + n % 2] + twice * other
        task.update(done + n * (1 + k / len(half)) / 2)
    return _reduce(band, square, 2 * _scale(band, n // 2), n)


def _reduce(band: Band, polynomial: list[Element], scale: int, n: int) -> list[Element]:
    """From X^n times tails^scale, at any degree, its remainder times tails^_scale(n)."""
    extra = _scale(band, len(polynomial) - 1)
    factor, minus_heads = band.tails**extra, -band.heads
    polynomial = [c * factor for c in polynomial]
    while len(polynomial) > band.period:
        if num := polynomial.pop():
            num, degree = num // band.tails, len(polynomial)
            polynomial[degree - band.up] = polynomial[degree - band.up] + num * band.total
            polynomial[degree - band.period] = polynomial[degree - band.period] + num * minus_heads
    surplus = scale + extra - _scale(band, n)
    factor = band.tails ** abs(surplus)
    return [c // factor if surplus > 0 else c * factor for c in polynomial]


def _solve_series(
    band: Band, matrix: list[list[Element]], constants: list[Element]
) -> tuple[list[Element], Element]:
    """Term by term: M[0] x[n] = b[n] - M[1] x[n - 1] - ... - M[n] x[0]."""
    leading = [[term(entry, 0) for entry in row] for row in matrix]
    found: list[list[Element]] = []
    den = band.ring.one
    for n in range(band.order):
        rest = [
            term(constant, n) * den
            - sum(term(m, n - k) * x for k in range(n) for m, x in zip(row, found[k], strict=True))
            for row, constant in zip(matrix, constants, strict=True)
        ]
        nums, factor = solve_matrix(band.ring, leading, rest)
        found = [*([x * factor for x in earlier] for earlier in found), nums]
        den = den * factor
    return [power_series(terms) for terms in zip(*found, strict=True)], den
