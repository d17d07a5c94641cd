"""A run as a process that is interrupted."""

import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing

import pytest

import sayso
from sayso.core.seeds import derive_seed
from tests.fakes import RANDOM, VERBOSE, served, write_config
from tests.mock_server import HANG

pytestmark = pytest.mark.usefixtures("folder")
SEATS = [VERBOSE, VERBOSE, VERBOSE, RANDOM]


def start(config, *flags):
    """With SIGINT ignored, as in the background of a batch script."""
    command = ["sh", "-c", 'trap "" INT; exec "$@"', "sh"]
    command += [sys.executable, "-m", "sayso", "run", config, "--out", "run", *flags]
    return subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)


def wait_for_calls(server, count, process):
    while len(server.received) < count:
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.002)


def journalled_seeds():
    with closing(sqlite3.connect("run/run.sqlite")) as db:
        return {derive_seed(0, key) % 2**31 for (key,) in db.execute("SELECT key FROM journal")}


@pytest.mark.parametrize("sent", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_waits_for_the_replies_in_flight(server, sent):
    server.delay = 0.5
    with start(write_config(SEATS, top=served(server, concurrency=6), hands=200)) as process:
        wait_for_calls(server, 9, process)
        with pytest.raises(sayso.BadInput, match="Another process"):
            sayso.run("c.toml", "run")
        process.send_signal(sent)
        assert process.wait(timeout=30) == 130
        assert "Traceback" not in process.stderr.read()
    assert journalled_seeds() == {each.body["seed"] for each in server.received}


def test_a_second_interrupt_does_not_wait(server):
    server.answer = lambda received: HANG
    with start(write_config(SEATS, top=served(server))) as process:
        wait_for_calls(server, 1, process)
        process.send_signal(signal.SIGINT)
        assert "Waiting for" in process.stderr.readline()
        process.send_signal(signal.SIGINT)
        assert process.wait(timeout=30) == 130
        assert "Traceback" not in process.stderr.read()
