"""Sparse elimination without fractions, over any ring. It never fails, but may be slow.

The next pivot is the one with the least fill times size. On a band that takes every second
unknown, then every fourth, so the few large numbers appear only at the end.
"""

from __future__ import annotations

import heapq
from collections.abc import Sequence

from exactprob.algebra.elements import Element
from exactprob.costs.arithmetic import multiply_seconds
from exactprob.linear.exact.sccs.scc import Scc, Solution
from exactprob.progress import Task

# So few wanted unknowns can go last, which leaves no other to substitute back.
_FEW = 8


def solve(scc: Scc, wanted: Sequence[int]) -> Solution:
    work = Scc(scc.ring, list(scc.diagonal), [dict(row) for row in scc.rows], list(scc.constants))
    last = set(wanted) if len(wanted) <= _FEW else set()
    users, bits = scc.users(), scc.ring.bits
    sizes = [bits(entry) for entry in work.diagonal]

    def priority(k: int) -> tuple[bool, int, int]:
        return k in last, (len(users[k]) * len(work.rows[k]) + 1) * (sizes[k] + 64), k

    current: list[tuple[bool, int, int] | None] = [priority(k) for k in range(len(sizes))]
    heap = sorted(entry for entry in current if entry)
    order: list[int] = []
    with Task("eliminating unknowns", len(sizes)) as task:
        while heap:
            entry = heapq.heappop(heap)
            k = entry[2]
            if entry is not current[k]:
                continue
            current[k] = None
            order.append(k)
            for i in users[k]:
                _substitute(work, k, i)
                sizes[i] = bits(work.diagonal[i])
                task.update(len(order), 3 * len(work.rows[i]) * multiply_seconds(sizes[i]))
            for j in work.rows[k]:
                users[j] |= users[k]
                users[j] -= {j, k}
            for i in users[k].union(work.rows[k]):
                current[i] = entry = priority(i)
                heapq.heappush(heap, entry)
            if last and k not in last:
                work.rows[k] = {}
                work.diagonal[k] = work.constants[k] = work.ring.zero
    return _substitute_back(work, order[-len(last) :] if last else order, wanted)


def _substitute(work: Scc, k: int, i: int) -> None:
    """Replace x[k] in row i, and cancel the row's common factor."""
    ring, diagonal, rows, constants = work
    weight = rows[i].pop(k)
    shared = weight.gcd(diagonal[k])
    scale, weight = diagonal[k] // shared, weight // shared
    row = {j: entry * scale for j, entry in rows[i].items()}
    for j, entry in rows[k].items():
        row[j] = row[j] + entry * weight if j in row else entry * weight
    pivot = diagonal[i] * scale - row.pop(i, 0)
    if not pivot:
        raise ZeroDivisionError("the system is singular")
    constant = constants[i] * scale + constants[k] * weight
    diagonal[i], *entries, constants[i] = ring.cancelled([pivot, *row.values(), constant])
    rows[i] = row if diagonal[i] is pivot else dict(zip(row, entries, strict=True))


def _substitute_back(work: Scc, order: Sequence[int], wanted: Sequence[int]) -> Solution:
    """All unknowns share one denominator, which grows in the rare case that it has to."""
    nums: dict[int, Element] = {}
    den = work.ring.one
    with Task("substituting back", len(order)) as task:
        for k in reversed(order):
            num = sum((w * nums[j] for j, w in work.rows[k].items()), work.constants[k] * den)
            quotient, remainder = divmod(num, work.diagonal[k])
            if remainder:
                shared = num.gcd(work.diagonal[k])
                missing, quotient = work.diagonal[k] // shared, num // shared
                nums = {j: value * missing for j, value in nums.items()}
                den *= missing
            nums[k] = quotient
            task.update(len(nums))
    return [nums[i] for i in wanted], den
