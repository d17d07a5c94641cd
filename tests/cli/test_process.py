"""The command as a process of its own."""

import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import sayso
from tests.fakes import CALLER, write_config

pytestmark = pytest.mark.usefixtures("folder")
SAYSO = [sys.executable, "-m", "sayso"]


def imported_by(*arguments):
    command = [sys.executable, "-X", "importtime", *SAYSO[1:], *arguments]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stderr.splitlines()
    return {line.rpartition("|")[2].strip() for line in lines}


def test_help_imports_nothing_heavy():
    assert {"typer", "numpy", "pandas", "pydantic", "numba"} & imported_by("--help") == {"typer"}


def test_a_scripted_run_never_imports_torch():
    assert {"numba", "torch", "transformers"} & imported_by("run", write_config()) == {"numba"}


def test_a_policy_that_raises_exits_with_1_and_its_own_traceback():
    Path("mine.py").write_text("class Mine:\n    def act(self, turn):\n        return 1 / 0\n")
    config = write_config([{"policy": "mine.py:Mine"}, CALLER])
    done = subprocess.run([*SAYSO, "run", config], capture_output=True, text=True)
    assert done.returncode == 1
    assert done.stderr.count('File "') == 1
    assert 'mine.py", line 3, in act' in done.stderr


def test_ctrl_c_exits_with_130_and_keeps_finished_trials():
    command = [*SAYSO, "run", write_config(hands=1_000_000), "--out", "run"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        log = Path("run/run.sqlite-wal")
        while process.poll() is None and not (log.exists() and log.stat().st_size > 500_000):
            time.sleep(0.05)
        while_running = sayso.load("run")
        process.send_signal(signal.SIGINT)
        assert process.wait(timeout=60) == 130
        assert "Traceback" not in process.stderr.read()
    assert while_running.partial
    assert 0 < len(while_running.steps) <= len(sayso.load("run").steps)
