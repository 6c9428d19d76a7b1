"""Run a program with bounded time and output, and leave nothing of it running. No sandbox."""

from __future__ import annotations

import contextlib
import ctypes
import os
import selectors
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Sequence
from pathlib import Path
from types import FrameType
from typing import Any, NamedTuple

from exactprob.checking.comparing import CRASH, FLOOD, TIMEOUT
from exactprob.errors import InputError, brief

MAX_OUTPUT = 1_000_000

_PR_SET_CHILD_SUBREAPER = 36
_ERROR_TAIL = 2_000


class Run(NamedTuple):
    output: str
    verdict: str | None
    detail: str


class Supervisor:
    """While it is entered, it owns this process's children and its ending signals.

    Each run leads a session of its own, so its descendants can be killed together. On Linux, one
    that leaves the session is handed to this process when its parent dies, and is killed too.
    """

    def __init__(self, command: Sequence[str], timeout: float) -> None:
        if os.name != "posix":
            raise InputError("checking a program needs Linux, macOS or WSL; use exactprob.check")
        self.command, self.timeout = command, timeout
        self._leaders: set[int] = set()
        self._lock = threading.RLock()
        self._handlers: dict[int, Any] = {}

    def __enter__(self) -> Supervisor:
        if sys.platform == "linux":
            ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT):
            self._handlers[number] = signal.signal(number, self._interrupt)
        return self

    def __exit__(self, *_: object) -> None:
        self._kill_strays()
        for number, handler in self._handlers.items():
            signal.signal(number, handler)

    def _interrupt(self, number: int, _: FrameType | None) -> None:
        with self._lock:  # Held to the end, so that no thread starts another run.
            self.kill_runs()
            self._kill_strays()
            signal.signal(number, signal.SIG_DFL)
            signal.raise_signal(number)

    def kill_runs(self) -> None:
        with self._lock:
            for leader in self._leaders:
                _kill_group(leader)

    def _kill_strays(self) -> None:
        """Kill every child, and then the children that this hands over."""
        with self._lock:
            while strays := _children():
                for pid in strays:
                    with contextlib.suppress(ProcessLookupError, PermissionError):
                        os.kill(pid, signal.SIGKILL)
                for pid in strays:
                    with contextlib.suppress(ChildProcessError):
                        os.waitpid(pid, 0)

    def run(self, text: str) -> Run:
        # A file for input cannot block, whether or not the program reads it.
        with tempfile.TemporaryFile() as source:
            source.write(text.encode())
            source.seek(0)
            with self._lock:
                try:
                    process = subprocess.Popen(
                        self.command,
                        stdin=source,
                        stdout=subprocess.PIPE,
                        stderr=subprocess.PIPE,
                        start_new_session=True,
                    )
                except OSError as error:
                    raise InputError(
                        f"cannot run {brief(self.command[0])}: {error.strerror}"
                    ) from None
                self._leaders.add(process.pid)
        with process:
            try:
                output, errors, stopped = self._collect(process)
            finally:
                with self._lock:
                    _kill_group(process.pid)
                    process.wait()
                    self._leaders.discard(process.pid)
                    if not self._leaders:
                        self._kill_strays()
        shown = output.decode(errors="backslashreplace").removeprefix("\ufeff")
        if stopped:
            limit = f"{self.timeout:g} s" if stopped == TIMEOUT else f"{MAX_OUTPUT:,} bytes"
            return Run(shown[:100], stopped, f"it was stopped after {limit}")
        if process.returncode:
            return Run(shown[:100], CRASH, _how_it_ended(process.returncode, errors))
        return Run(shown, None, "")

    def _collect(self, process: subprocess.Popen[bytes]) -> tuple[bytes, bytes, str | None]:
        """Read until the program has ended and its pipes are dry; a child may hold them open."""
        assert process.stdout and process.stderr
        output, errors = bytearray(), bytearray()
        deadline, pause = time.monotonic() + self.timeout, 0.0002
        with selectors.DefaultSelector() as selector:
            selector.register(process.stdout, selectors.EVENT_READ, output)
            selector.register(process.stderr, selectors.EVENT_READ, errors)
            while True:
                ended = process.poll() is not None
                if ended:
                    _kill_group(process.pid)
                ready = selector.select(0 if ended else 0.02) if selector.get_map() else []
                for key, _ in ready:
                    if chunk := os.read(key.fd, 65536):
                        key.data.extend(chunk)
                    else:
                        selector.unregister(key.fileobj)
                del errors[:-_ERROR_TAIL]
                late = time.monotonic() > deadline
                if len(output) > MAX_OUTPUT:
                    return bytes(output), bytes(errors), FLOOD
                if late or (ended and not ready):
                    return bytes(output), bytes(errors), None if ended else TIMEOUT
                if not ready and not selector.get_map():
                    time.sleep(pause := min(2 * pause, 0.02))


def _kill_group(leader: int) -> None:
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(leader, signal.SIGKILL)


def _children() -> list[int]:
    found = []
    for stat in Path("/proc").glob("[0-9]*/stat") if _has_children() else ():
        with contextlib.suppress(OSError, IndexError):
            if int(stat.read_bytes().rpartition(b")")[2].split()[1]) == os.getpid():
                found.append(int(stat.parent.name))
    return found


def _has_children() -> bool:
    if sys.platform != "linux":
        return False
    try:
        os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
    except ChildProcessError:
        return False
    return True


def _how_it_ended(status: int, errors: bytes) -> str:
    how = (
        f"exit status {status}" if status > 0 else f"signal {-status} ({signal.strsignal(-status)})"
    )
    last = errors.decode(errors="backslashreplace").strip().rpartition("\n")[2]
    return f"{how}; it said {brief(last)}" if last else how
