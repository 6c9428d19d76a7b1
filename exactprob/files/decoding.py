"""The lines of a text file, whatever its encoding and line ends."""

from __future__ import annotations

import codecs
import contextlib
import io
import os
import re
import sys
from collections.abc import Iterator, Sequence
from typing import BinaryIO

from exactprob.errors import InputError, brief
from exactprob.files.surveying import MAX_BYTES

Location = str | os.PathLike[str]

MAX_LINE = 10_000_000

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_CODE_PAGES = (*(f"cp{n}" for n in (1252, 1250, 1251, *range(1253, 1259))), "cp874")
_CODE_PAGES += ("cp932", "cp936", "cp949", "cp950")
_UNDECODED = re.compile("[\udc80-\udcff]")
# Western words have an accent here and there. Other scripts come as runs of high bytes.
_OTHER_SCRIPT = re.compile(rb"[\x80-\xff]{4}|(?<![A-Za-z])[\x80-\xff]{2,}(?![A-Za-z])")


def read_lines(source: Location, encoding: str | None = None) -> Iterator[str]:
    """The lines of a file, or of standard input for "-", each ending in at most one \\n."""
    for piece in read_content(source, encoding):
        if isinstance(piece, bytes):
            raise InputError("this is a workbook or an archive, not text")
        yield piece


def read_content(
    source: Location, encoding: str | None = None, names: Sequence[str] = ()
) -> Iterator[str | bytes]:
    """The lines of a text file, or else the bytes of an archive in one piece.

    A file that is not Unicode is read in the Windows code page that spells one of `names`.
    """
    if encoding is not None and (not isinstance(encoding, str) or "\0" in encoding):
        raise InputError(f"the encoding must be a name such as 'cp1252', not {brief(encoding)}")
    try:
        with _open(source) as file:
            head = file.read(4) if file.isatty() else file.read(65536)
            if head.startswith(b"PK\x03\x04"):
                yield head + file.read(MAX_BYTES)
            else:
                foreign = [name for name in names if not name.isascii()]
                yield from _decode(head, file, encoding, foreign)
    except OSError as error:
        raise InputError(f"cannot read {brief(os.fspath(source))}: {error.strerror}") from None


def _open(source: Location) -> contextlib.AbstractContextManager[BinaryIO]:
    if not isinstance(source, (str, os.PathLike)):
        raise InputError(f"the path must be text or a Path, not {brief(source)}")
    if "\0" in os.fsdecode(source):
        raise InputError(f"the path {brief(os.fspath(source))} holds a NUL character")
    if source == "-" and sys.stdin is None:
        raise InputError("standard input is closed")
    return contextlib.nullcontext(sys.stdin.buffer) if source == "-" else open(source, "rb")


class _Replay(io.RawIOBase):
    """A stream with its first bytes put back, as a pipe cannot seek."""

    def __init__(self, head: bytes, rest: BinaryIO) -> None:
        self._head, self._read = head, getattr(rest, "read1", rest.read)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: memoryview) -> int:  # type: ignore[override]
        data = self._head[: len(buffer)] or self._read(len(buffer))
        self._head = self._head[len(buffer) :]
        buffer[: len(data)] = data
        return len(data)


def _wide_encoding(head: bytes) -> str | None:
    if head.startswith(b"\xd0\xcf\x11\xe0"):
        raise InputError("this is an .xls or a locked workbook; save it as .xlsx or CSV first")
    for mark, name in _MARKS:
        if head.startswith(mark):
            return name
    even, odd = head[::2].count(0), head[1::2].count(0)
    return (
        None
        if 4 * abs(even - odd) < max(len(head), 1)
        else f"utf-16-{'be' if even > odd else 'le'}"
    )


def _decode(
    head: bytes, file: BinaryIO, encoding: str | None, names: Sequence[str]
) -> Iterator[str]:
    chosen = encoding or _wide_encoding(head)
    try:
        stream = io.BufferedReader(_Replay(head, file))
        text = io.TextIOWrapper(stream, chosen or "utf-8", None if chosen else "surrogateescape")
    except LookupError:
        raise InputError(f"there is no text encoding called {brief(encoding)}") from None
    page: str | None = None
    number = 0
    try:
        for number, line in enumerate(iter(lambda: text.readline(MAX_LINE + 1), ""), 1):
            if len(line) > MAX_LINE:
                raise InputError(f"line {number} is longer than {MAX_LINE:,} characters")
            if "\0" in line:
                raise InputError(f"line {number} holds a NUL byte, so this is not a text file")
            if not chosen and not line.isascii():
                raw = line.encode("utf-8", "surrogateescape")
                if page is None:
                    page = (
                        _code_page(head + raw, names, number)
                        if _UNDECODED.search(line)
                        else "utf-8"
                    )
                line = raw.decode(page)
            yield line.removeprefix("\ufeff")
    except UnicodeError:
        place = f"the text after line {number}" if chosen else f"line {number}"
        raise InputError(
            f"{place} is not valid {chosen or page}; name the file's encoding with --encoding"
        ) from None


def _code_page(sample: bytes, names: Sequence[str], number: int) -> str:
    if names:
        for page in _CODE_PAGES:
            text = sample.decode(page, "ignore")
            if all(name in text for name in names):
                return page
    if _OTHER_SCRIPT.search(sample):
        raise InputError(
            f"line {number} is not UTF-8, and its Windows code page cannot be told from its bytes; "
            "name it, as in --encoding cp1251, or save the file as UTF-8"
        )
    return "cp1252"
