"""Where each coordinate of a state lies in the words of its key."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from exactprob.kernels.arrays import Flags, LongGrid, Longs

_WORD_BITS = 62
# The mask of a coordinate that has a word to itself.
_WHOLE = -1


class Packing(NamedTuple):
    """Coordinate c is lows[c] + (key[words[c]] >> shifts[c] & masks[c]), up to highs[c]."""

    lows: Longs
    highs: Longs
    words: Longs
    shifts: Longs
    masks: Longs


def width_of(packing: Packing) -> int:
    return int(packing.words.max(initial=0)) + 1


def tight(ranges: Sequence[tuple[int, int]]) -> Packing:
    fields, word, used = [], 0, 0
    for low, high in ranges:
        bits = (high - low).bit_length()
        if used and used + bits > _WORD_BITS:
            word, used = word + 1, 0
        if bits > _WORD_BITS:
            fields.append((0, 2**63 - 1, word, 0, _WHOLE))
        else:
            fields.append((low, high, word, used, (1 << bits) - 1))
        used += bits
    return Packing(*np.array(fields, np.int64).reshape(-1, len(Packing._fields)).T.copy())


def roomy(ranges: Sequence[tuple[int, int]]) -> Packing:
    """Ranges that are only what was seen so far get the spare bits of their words, two at least."""

    def widened(spare: int) -> list[tuple[int, int]]:
        margins = [(high - low + 1) << spare for low, high in ranges]
        pairs = zip(ranges, margins, strict=True)
        return [(max(low - m, -(2**63)), min(high + m, 2**63 - 1)) for (low, high), m in pairs]

    spare, words = 1, width_of(tight(widened(1)))
    while spare < _WORD_BITS and width_of(tight(widened(spare + 1))) == words:
        spare += 1
    return tight(widened(spare))


def fits(packing: Packing, columns: LongGrid) -> Flags:
    inside = (columns >= packing.lows[:, None]) & (columns <= packing.highs[:, None])
    found: Flags = np.logical_and.reduce(inside | (packing.masks == _WHOLE)[:, None])
    return found


def pack(packing: Packing, columns: LongGrid) -> Longs:
    """The keys, end to end, of states that fit. There is a row of `columns` for each coordinate."""
    keys = np.zeros((columns.shape[1], width_of(packing)), np.int64)
    for column, low, _, word, shift, _ in zip(columns, *packing, strict=True):
        keys[:, word] |= (column - low) << shift
    return keys.reshape(-1)


def pack_if_fits(packing: Packing, columns: LongGrid) -> Longs | None:
    return pack(packing, columns) if fits(packing, columns).all() else None


def unpack(packing: Packing, keys: LongGrid) -> LongGrid:
    columns = keys.T.take(packing.words, 0)
    columns >>= packing.shifts[:, None]
    columns &= packing.masks[:, None]
    columns += packing.lows[:, None]
    return columns
