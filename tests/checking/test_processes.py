import ctypes
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from exactprob.checking.processes import Supervisor

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux hands over orphans")

CHECK = [sys.executable, "-m", "exactprob", "check", "millionaire", "--cases", "1", "--"]
PR_GET_CHILD_SUBREAPER = 37


def wait_for(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def process_state():
    subreaper = ctypes.c_int()
    ctypes.CDLL(None).prctl(PR_GET_CHILD_SUBREAPER, ctypes.byref(subreaper), 0, 0, 0)
    return subreaper.value, [signal.getsignal(number) for number in signal.Signals]


def test_a_run_leaves_the_caller_as_it_was():
    before = process_state()
    command = ["sh", "-c", "setsid sleep 60 & sleep 0.1; echo $!"]
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as other:
        with Supervisor(command, 30) as supervisor, ThreadPoolExecutor(2) as pool:
            for run in pool.map(supervisor.run, [""] * 3):
                assert not Path("/proc", str(int(run.output))).exists()
            assert process_state() == before
        assert other.poll() is None


def test_output_can_go_to_a_child_of_the_same_shell(tmp_path):
    script = 'exec "$@" > >(tee log)'
    done = subprocess.run(
        ["bash", "-c", script, "-", *CHECK, "true"], cwd=tmp_path, capture_output=True
    )
    assert (done.returncode, b"missing output" in done.stdout) == (1, True)


def test_an_ignored_hangup_stays_ignored(tmp_path):
    program = ["sh", "-c", "touch started; until [ -e go ]; do sleep 0.02; done; kill -HUP $$"]
    with subprocess.Popen(
        ["nohup", *CHECK, *program], cwd=tmp_path, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE
    ) as process:
        wait_for((tmp_path / "started").exists)
        process.send_signal(signal.SIGHUP)
        (tmp_path / "go").touch()
        assert b"missing output" in process.communicate()[0]
    assert process.returncode == 1


def test_runs_die_even_if_the_checker_is_killed(tmp_path):
    program = ["sh", "-c", "setsid sleep 60 & echo $! > draft; mv draft pid; sleep 60"]
    with subprocess.Popen([*CHECK, *program], cwd=tmp_path) as process:
        wait_for((tmp_path / "pid").exists)
        process.kill()
    stray = (tmp_path / "pid").read_text().strip()
    wait_for(lambda: not os.path.exists(f"/proc/{stray}"))
