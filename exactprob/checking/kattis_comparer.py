"""An output validator: status 42 if standard input is the answer, and 43 if not.

The standard one gives its tolerance to every number, so it passes 1000000001 for 1000000000. This
one takes the same tolerance flags, but passes no other whole number for a whole one. It needs only
Python 3.7.
"""

from __future__ import annotations

import re
import sys
from fractions import Fraction
from pathlib import Path

INTEGER = re.compile(r"[-+]?[0-9]+")
NUMBER = re.compile(r"[-+]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]{1,4})?")
# A double holds every whole number up to this one.
WHOLE_DOUBLES = 2**53
# A word this much longer than the answer is not worth the time that reading it would take.
SPARE_DIGITS = 10_000


def tolerance(flags: list[str], kind: str) -> Fraction:
    names = ("float_tolerance", f"float_{kind}_tolerance")
    sizes = [Fraction(flags[i + 1]) for i, flag in enumerate(flags) if flag in names]
    return max(sizes, default=Fraction(0))


def matches(answer: str, word: str, absolute: Fraction, relative: Fraction) -> bool:
    if len(word) > len(answer) + SPARE_DIGITS:
        return False
    if not (NUMBER.fullmatch(answer) and NUMBER.fullmatch(word)):
        return answer.lower() == word.lower()
    expected, got = Fraction(answer), Fraction(word)
    is_whole_double = got.denominator == 1 and abs(expected) <= WHOLE_DOUBLES
    if INTEGER.fullmatch(answer) and (INTEGER.fullmatch(word) or is_whole_double):
        return got == expected
    return abs(got - expected) <= max(absolute, relative * abs(expected))


def fault(answers: list[str], words: list[str], flags: list[str]) -> str | None:
    """Why the words are not the answer; None if they are."""
    if len(words) != len(answers):
        return f"{len(words)} values, not {len(answers)}"
    absolute, relative = tolerance(flags, "absolute"), tolerance(flags, "relative")
    for i, answer in enumerate(answers):
        if not matches(answer, words[i], absolute, relative):
            return f"value {i + 1} is {words[i][:100]!a}, not {answer[:100]!a}"
    return None


def split(data: bytes) -> list[str]:
    return [word.decode("utf-8", "replace") for word in data.split()]


def main() -> int:
    if hasattr(sys, "set_int_max_str_digits"):
        sys.set_int_max_str_digits(0)
    _, _, answer_file, feedback, *flags = sys.argv
    reason = fault(split(Path(answer_file).read_bytes()), split(sys.stdin.buffer.read()), flags)
    if reason is None:
        return 42
    Path(feedback, "judgemessage.txt").write_text(reason + "\n")
    return 43


if __name__ == "__main__":
    sys.exit(main())
