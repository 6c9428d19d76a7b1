"""Run a program with bounded time and output, through wardens that clean up after it."""

from __future__ import annotations

import contextlib
import json
import os
import signal
import socket
import subprocess
import sys
import threading
from collections.abc import Sequence
from typing import NamedTuple

from exactprob.checking import warden
from exactprob.checking.comparing import CRASH, FLOOD, TIMEOUT
from exactprob.errors import ExactProbError, InputError, brief

_SECONDS_TO_LEAVE = 10


class Run(NamedTuple):
    output: str
    verdict: str | None
    detail: str


class _Warden:
    """This process's end of a warden, which does one run at a time."""

    def __init__(self) -> None:
        self._channel, theirs = socket.socketpair()
        self._channel.settimeout(None)
        theirs.settimeout(None)
        with theirs:
            # In a session of its own, it outlives a signal to the caller's group, and cleans up.
            self._process = subprocess.Popen(
                [sys.executable, "-I", "-S", warden.__file__],
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                start_new_session=True,
            )

    def run(self, command: Sequence[str], text: str, timeout: float) -> warden.Outcome:
        request = json.dumps([list(command), text, timeout]).encode() + b"\n"
        reply = b""
        with contextlib.suppress(ConnectionError), self._channel.makefile("rb") as replies:
            self._channel.sendall(request, getattr(socket, "MSG_NOSIGNAL", 0))
            reply = replies.readline()
        if not reply.endswith(b"\n"):
            raise ExactProbError(f"the process that watches {brief(command[0])} was stopped")
        return warden.Outcome(*json.loads(reply))

    def dismiss(self) -> None:
        """Hang up, and wait until it has killed its run and left."""
        with contextlib.suppress(OSError):
            self._channel.shutdown(socket.SHUT_RDWR)
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(_SECONDS_TO_LEAVE)

    def close(self) -> None:
        self.dismiss()
        self._channel.close()


class Supervisor:
    """Runs a command from any number of threads, with a warden for each run in progress.

    The caller's signal handlers and its other children are left alone.
    """

    def __init__(self, command: Sequence[str], timeout: float) -> None:
        if os.name != "posix":
            raise InputError(
                "checking a program needs Linux, macOS or WSL; check a Python function instead"
            )
        self.command, self.timeout = command, timeout
        self._idle: list[_Warden] = []
        self._busy: set[_Warden] = set()
        self._closed = False
        self._lock = threading.RLock()  # A signal handler may close in the thread that holds it.

    def __enter__(self) -> Supervisor:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """When this returns, nothing that the command started is running, and no run can start."""
        with self._lock:
            self._closed = True
            self.kill_runs()
            while self._idle:
                self._idle.pop().close()

    def kill_runs(self) -> None:
        with self._lock:
            for busy in list(self._busy):
                busy.dismiss()
            self._busy.clear()

    def run(self, text: str) -> Run:
        hired = self._hire()
        try:
            outcome = hired.run(self.command, text, self.timeout)
        except BaseException:
            hired.close()
            raise
        self._release(hired)
        return self._read(outcome)

    def _hire(self) -> _Warden:
        with self._lock:
            if self._closed:
                raise ExactProbError("the check was stopped")
            hired = self._idle.pop() if self._idle else _Warden()
            self._busy.add(hired)
            return hired

    def _release(self, hired: _Warden) -> None:
        with self._lock:
            if hired in self._busy:
                self._busy.remove(hired)
                self._idle.append(hired)
            else:  # It was dismissed just as its run ended.
                hired.close()

    def _read(self, outcome: warden.Outcome) -> Run:
        output = outcome.output.removeprefix("\ufeff")
        if outcome.trouble == warden.UNSTARTED:
            raise InputError(f"cannot run {brief(self.command[0])}: {outcome.errors}")
        if outcome.trouble == warden.LATE:
            return Run(output[:100], TIMEOUT, f"it was stopped after {self.timeout:g} s")
        if outcome.trouble == warden.FLOODED:
            return Run(output[:100], FLOOD, f"it was stopped after {warden.MAX_OUTPUT:,} bytes")
        if outcome.status:
            return Run(output[:100], CRASH, _how_it_ended(outcome.status, outcome.errors))
        return Run(output, None, "")


def _how_it_ended(status: int, errors: str) -> str:
    how = (
        f"exit status {status}" if status > 0 else f"signal {-status} ({signal.strsignal(-status)})"
    )
    last = errors.strip().rpartition("\n")[2]
    return f"{how}; it said {brief(last)}" if last else how
