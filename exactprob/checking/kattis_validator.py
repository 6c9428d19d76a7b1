"""An input validator: status 42 if standard input is a case within the ranges, and 43 if not.

It needs only Python 3.7. It finds the values, writes them out again, and wants the same bytes.
"""

from __future__ import annotations

import bisect
import re
import sys
from collections.abc import Iterator
from fractions import Fraction

# Each is name: (low, high, decimal places, length of the list). Text names another parameter.
# A number at an end counts units of the last place, so 25 with two places is 0.25.
RANGES: dict[str, tuple[int | str, int | str, int, int | str | None]] = {}
# Each piece is some literal text, and then the name of a parameter or None.
LAYOUT: list[tuple[str, str | None]] = []


class LayoutMatcher:
    """A list may come before its length, or without it, so there can be several readings."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.spaces = [match.start() for match in re.finditer(" ", text)]

    def readings(
        self, piece: int, at: int, spans: dict[str, slice], sizes: dict[str, int]
    ) -> Iterator[dict[str, slice]]:
        """Where each parameter may stand, if the layout goes on from this piece."""
        if piece == len(LAYOUT):
            if self.text[at:] in ("", "\n"):
                yield spans
            return
        literal, name = LAYOUT[piece]
        words = map(re.escape, re.findall(r"\S+|\n", literal))
        match = re.compile(" *".join(["", *words, ""])).match(self.text, at)
        if match is None:
            return
        start = match.end()
        if name is None:
            yield from self.readings(piece + 1, start, spans, sizes)
            return
        length = RANGES[name][3]
        for count in self.counts(length, start, sizes):
            for end in self.ends(piece, RANGES[name][2], start, count):
                known = dict(sizes)
                if isinstance(length, str):
                    known[length] = count
                elif length is None and not RANGES[name][2]:
                    known[name] = int(self.text[start:end])
                yield from self.readings(piece + 1, end, {**spans, name: slice(start, end)}, known)

    def counts(self, length: int | str | None, start: int, sizes: dict[str, int]) -> range:
        if isinstance(length, str) and length not in sizes:
            line = self.text[start:].partition("\n")[0]
            return range(line.count(" ") + 1, -1, -1)
        count = 1 if length is None else sizes[length] if isinstance(length, str) else length
        return range(max(count, 0), count + 1)

    def ends(self, piece: int, places: int, start: int, count: int) -> list[int]:
        """Where that many numbers may end."""
        if count == 0:
            return [start]
        if count > 1:
            last_space = bisect.bisect_left(self.spaces, start) + count - 2
            if last_space >= len(self.spaces):
                return []
            start = self.spaces[last_space] + 1
        match = re.compile(number_pattern(places)).match(self.text, start)
        if match is None:
            return []
        if places or not digit_may_follow(piece):
            return [match.end()]
        return list(range(match.end(), start + match[0].startswith("-"), -1))


def digit_may_follow(piece: int) -> bool:
    return any(not literal or literal[0].isdigit() for literal, _ in LAYOUT[piece + 1 : piece + 2])


def number_pattern(places: int) -> str:
    """No plus sign, no minus zero, no leading zero, and exactly these places."""
    fraction = rf"\.[0-9]{{{places}}}" if places else ""
    return rf"(?!-0(?![0-9.]*[1-9]))-?(?:0|[1-9][0-9]*){fraction}"


def written(words: dict[str, list[str]]) -> str:
    text = "".join(literal + (" ".join(words[name]) if name else "") for literal, name in LAYOUT)
    text = "\n".join(" ".join(line.split()) for line in text.split("\n"))
    return text + "\n" if text or RANGES else ""


def range_fault(words: dict[str, list[str]]) -> str | None:
    # A length that the input leaves out is that of its list.
    lengths = {r[3]: [str(len(words[n]))] for n, r in RANGES.items() if isinstance(r[3], str)}
    words = {**lengths, **words}
    for name, (low, high, places, length) in RANGES.items():
        if not all(map(re.compile(number_pattern(places)).fullmatch, words[name])):
            return f"{name} must be written plainly, with {places} decimal places"
        count = int(words[length][0]) if isinstance(length, str) else length
        if count is not None and len(words[name]) != count:
            return f"{name} must have {count} values"
        least, most = (
            Fraction(words[end][0]) * 10**places if isinstance(end, str) else end
            for end in (low, high)
        )
        ticks = [int(word.replace(".", "")) for word in words[name]]
        if ticks and not least <= min(ticks) <= max(ticks) <= most:
            return f"{name} is out of range"
    return None


def fault(text: str) -> str | None:
    """Why the text is not a case; None if it is one."""
    reason = None
    for spans in LayoutMatcher(text).readings(0, 0, {}, {}):
        words = {name: text[span].split() for name, span in spans.items()}
        if written(words) == text:
            reason = range_fault(words)
            if reason is None:
                return None
    return reason or "the input does not follow the layout"


def main() -> int:
    if hasattr(sys, "set_int_max_str_digits"):
        sys.set_int_max_str_digits(0)
    reason = fault(sys.stdin.buffer.read().decode("utf-8", "surrogateescape"))
    if reason is None:
        return 42
    print(reason, file=sys.stderr)
    return 43


if __name__ == "__main__":
    sys.exit(main())
