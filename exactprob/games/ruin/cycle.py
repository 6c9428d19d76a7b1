"""Large stakes: A's money runs through its residues modulo the period in a fixed order.

So it is enough to solve for the m states, about size/period, that share the start's residue. A
path of one period from the i-th to the j-th of them has `down + j - i` tails. After a change of
scale by (heads/tails)^i its weight is the same for all, tau = heads^up tails^down, which leaves
(total^period I - tau A) y = b, where the integer matrix A counts paths. The characteristic
polynomial of A then gives the determinant, and by Cayley-Hamilton a row of the adjugate.
"""

from __future__ import annotations

from collections.abc import Iterator

from flint import fmpz_mat, fmpz_poly

from exactprob import limits
from exactprob.algebra.elements import Element
from exactprob.algebra.sums import Triple, homogeneous, nested_sum
from exactprob.games.ruin.band import Band
from exactprob.progress import track


def solve(band: Band) -> tuple[Element, Element]:
    counts, exits, discount = _one_period(band)
    m, start = len(exits), band.start // band.period
    scaled = [b * (band.tails**j * band.heads ** (m - 1 - j)) for j, b in enumerate(exits)]
    characteristic = counts.charpoly().coeffs()[::-1]
    unit = fmpz_mat(1, m, [int(j == start) for j in range(m)])
    row, sums = unit, []
    for coefficient in track(characteristic[1:], "solving ruin", m):
        sums.append(band.ring.dot(scaled, row.entries()))
        row = row * counts + unit * coefficient
    tau = band.heads**band.up * band.tails**band.down
    scale = band.tails**start * band.heads ** (m - 1 - start)
    return homogeneous(sums, tau, discount), homogeneous(characteristic, tau, discount) * scale


def _one_period(band: Band) -> tuple[fmpz_mat, list[Element], Element]:
    """The path counts, the value of leaving within a period, and total^period."""

    def residue_class(step: int) -> range:
        return range((band.start + step * band.up) % band.period, band.size, band.period)

    home, none = residue_class(0), fmpz_poly()
    paths = {x: fmpz_poly([0] * j + [1]) for j, x in enumerate(home)}
    exits, discount = dict.fromkeys(home, band.ring.zero), band.ring.one
    for step in track(range(band.period - 1, -1, -1), "solving ruin", band.period):
        states, below, above = residue_class(step), discount * band.below, discount * band.above
        paths = {x: paths.get(x - band.down, none) + paths.get(x + band.up, none) for x in states}
        exits = {
            x: exits.get(x - band.down, below) * band.heads
            + exits.get(x + band.up, above) * band.tails
            for x in states
        }
        discount = discount * band.total
    counts = fmpz_mat([[paths[x][j] for j in range(len(home))] for x in home])
    return counts, [exits[x] for x in home], discount


def path_length(band: Band) -> int:
    """With fewer states than the period, one move at most stays in play: the game is one path."""
    x, (up, period, size) = band.start, (band.up, band.period, band.size)
    for length in range(1, limits.limit("states") + 1):
        if (x := (x + up) % period) >= size:
            return length
    raise limits.refusal("states", "this game of ruin")


def solve_path(band: Band, length: int) -> tuple[Element, Element]:
    def steps() -> Iterator[Triple]:
        for step in track(range(length), "solving ruin", length):
            x = (band.start + step * band.up) % band.period
            lost, won = x < band.down, x + band.up >= band.size
            leaving = band.heads * band.below if lost else band.ring.zero
            if won:
                leaving = leaving + band.tails * band.above
            yield leaving, band.tails if lost else band.heads, band.total

    return nested_sum(steps()), band.total**length
