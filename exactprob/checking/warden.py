"""A process that runs a program on request, and leaves nothing of it running. No sandbox.

Its standard input is a socket, with one line of JSON for each request and each reply. It has no
children but the one run, so all that it finds below itself may be killed. When the socket closes,
however its owner ended, it kills the run and leaves. It is started as a script, and imports only
the standard library.
"""

from __future__ import annotations

import contextlib
import ctypes
import json
import os
import selectors
import signal
import socket
import subprocess
import sys
import tempfile
import time
from typing import NamedTuple

MAX_OUTPUT = 1_000_000
LATE, FLOODED, UNSTARTED = "late", "flooded", "unstarted"

_PR_SET_CHILD_SUBREAPER = 36
_ERROR_TAIL = 2_000


class Outcome(NamedTuple):
    """`trouble` says why the program did not run to its own end; `status` counts only if it did."""

    output: str
    errors: str
    status: int
    trouble: str | None


def ending_signals() -> list[signal.Signals]:
    """The signals that would end this process. One that is ignored, as under nohup, stays so."""
    numbers = signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT
    return [number for number in numbers if signal.getsignal(number) != signal.SIG_IGN]


def _serve(channel: socket.socket) -> None:
    if sys.platform == "linux":
        # A descendant that leaves the run's group is handed to this process when its parent dies.
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    # With SIGCHLD ignored, as the owner may have it, a crash would read as status 0.
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    for number in ending_signals():
        signal.signal(number, lambda *_: channel.shutdown(socket.SHUT_RD))
    with contextlib.suppress(EOFError, ConnectionError), channel.makefile("rb") as requests:
        for request in requests:
            command, text, timeout = json.loads(request)
            outcome = _run(command, text, timeout, channel)
            channel.sendall(json.dumps(outcome).encode() + b"\n")


def _run(command: list[str], text: str, timeout: float, channel: socket.socket) -> Outcome:
    # A file for input cannot block, whether or not the program reads it.
    with tempfile.TemporaryFile() as source:
        source.write(text.encode())
        source.seek(0)
        try:
            process = subprocess.Popen(
                command,
                stdin=source,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                start_new_session=True,
            )
        except OSError as error:
            return Outcome("", error.strerror or str(error), 0, UNSTARTED)
    output, errors = bytearray(), bytearray()
    with process:
        try:
            trouble = _collect(process, output, errors, timeout, channel)
        finally:
            _kill_run(process)
    return Outcome(_decoded(output), _decoded(errors), process.returncode, trouble)


def _decoded(data: bytearray) -> str:
    return data.decode(errors="backslashreplace")


def _collect(
    process: subprocess.Popen[bytes],
    output: bytearray,
    errors: bytearray,
    timeout: float,
    channel: socket.socket,
) -> str | None:
    """Read until the program has ended and its pipes are dry; a child may hold them open."""
    assert process.stdout and process.stderr
    deadline, pause = time.monotonic() + timeout, 0.0002
    with selectors.DefaultSelector() as selector:
        selector.register(process.stdout, selectors.EVENT_READ, output)
        selector.register(process.stderr, selectors.EVENT_READ, errors)
        selector.register(channel, selectors.EVENT_READ)
        while True:
            ended = process.poll() is not None
            if ended:
                _kill_group(process.pid)
            was_active = _read_ready(selector, 0 if ended else pause)
            del errors[:-_ERROR_TAIL]
            if len(output) > MAX_OUTPUT:
                return FLOODED
            if ended and not was_active:
                return None
            if time.monotonic() > deadline:
                return None if ended else LATE
            # Closing its pipes is usually a program's last act, so look again soon after that.
            pause = 0.0002 if was_active else min(2 * pause, 0.02)


def _read_ready(selector: selectors.BaseSelector, seconds: float) -> bool:
    """Add what is ready to each pipe's buffer, and say whether anything was."""
    ready = selector.select(seconds)
    for key, _ in ready:
        if key.data is None:  # The owner sends nothing during a run, so it has hung up.
            raise EOFError
        if chunk := os.read(key.fd, 65536):
            key.data.extend(chunk)
        else:
            selector.unregister(key.fileobj)
    return bool(ready)


def _kill_run(process: subprocess.Popen[bytes]) -> None:
    """Kill the group, then every child, and then the children that this hands over."""
    _kill_group(process.pid)
    process.wait()
    while killed := [pid for pid in _children() if _kill(pid)]:
        for pid in killed:
            os.waitpid(pid, 0)


def _kill_group(leader: int) -> None:
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(leader, signal.SIGKILL)


def _kill(pid: int) -> bool:
    try:
        os.kill(pid, signal.SIGKILL)
    except (ProcessLookupError, PermissionError):
        return False
    return True


def _children() -> list[int]:
    if not _has_children():
        return []
    pids = [int(name) for name in os.listdir("/proc") if name.isdigit()]
    return [pid for pid in pids if _parent(pid) == os.getpid()]


def _parent(pid: int) -> int | None:
    try:
        with open(f"/proc/{pid}/stat", "rb") as stat:
            return int(stat.read().rpartition(b")")[2].split()[1])
    except (OSError, IndexError):
        return None


def _has_children() -> bool:
    if sys.platform != "linux":
        return False
    try:
        os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
    except ChildProcessError:
        return False
    return True


if __name__ == "__main__":
    with socket.socket(fileno=0) as _channel:
        _serve(_channel)
