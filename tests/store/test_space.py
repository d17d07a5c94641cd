"""The space that a run takes, and what becomes of its replies when there is no more."""

import json
import random
import shutil
import sqlite3
import string
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

import sayso
from tests.dialogues import talk
from tests.fakes import VERBOSE, served, verbose_reply, write_config
from tests.mock_server import completion

pytestmark = pytest.mark.usefixtures("folder")
OWN_MOUNTS = ["unshare", "--user", "--map-root-user", "--mount"]
LETTERS = string.ascii_letters + string.digits + " .,"
HANZI = "".join(map(chr, range(0x4E00, 0x9FFF)))


def noise(seed, length, letters=LETTERS):
    """Text that hardly compresses."""
    return "".join(random.Random(seed).choices(letters, k=length))


def size_of(folder):
    return sum(file.stat().st_size for file in Path(folder).iterdir())


@pytest.mark.page
def test_a_dialogue_grows_with_its_replies(fake):
    fake.answer = lambda request: f"<think>{noise(request.seed, 20_000)}</think>No."
    for turns in 15, 60:
        talk([{"model": "t"}], str(turns), judges=[], keep_reasoning=True, turns=turns, rollouts=1)
    store = {turns: Path(f"{turns}/run.sqlite").stat().st_size for turns in (15, 60)}
    assert store[60] <= 5 * store[15]
    assert size_of("60") <= 5 * size_of("15")
    assert store[60] < 2 * 60 * 20_000
    assert len(sayso.load("60").steps.prompt.iloc[-1]) > 59 * 20_000


def play_on_a_small_disk(config, megabytes):
    """Then the run's folder is moved to `run`, as its user would move it."""
    Path("small").mkdir()
    script = f"""
        mount -t tmpfs -o size={megabytes}m tmpfs small || exit 77
        "$@" --out small/run
        status=$?; cp -r small/run run; exit $status
    """
    if not shutil.which("unshare") or subprocess.run([*OWN_MOUNTS, "true"]).returncode:
        pytest.skip("this machine lets no user mount a tmpfs")
    command = [*OWN_MOUNTS, "sh", "-c", script, "sh", sys.executable, "-m", "sayso", "run", config]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode == 77:
        pytest.skip("this machine lets no user mount a tmpfs")
    return done


def journalled():
    with closing(sqlite3.connect("run/run.sqlite")) as db:
        return db.execute("SELECT count(*) FROM journal").fetchone()[0]


def thinking_at_length(letters):
    def answer(received):
        return completion(verbose_reply(), reasoning=noise(received.body["seed"], 100_000, letters))

    return answer


def test_a_full_disk_loses_none_of_32_long_replies_in_flight(server):
    server.answer, server.delay = thinking_at_length(LETTERS), 0.5
    done = play_on_a_small_disk(write_config([VERBOSE] * 4, top=served(server), hands=200), 7)
    assert (done.returncode, server.busiest) == (1, 32), done.stderr
    assert journalled() == len(server.received) > 32
    assert f"{journalled()} replies are kept" in done.stderr


def test_replies_too_long_for_the_reserve_wait_on_another_disk(server):
    server.answer, server.delay = thinking_at_length(HANZI), 0.5
    config = write_config([VERBOSE] * 4, top=served(server), hands=32)
    done = play_on_a_small_disk(config, 5)
    assert f"{len(server.received) - journalled()} more replies wait" in done.stderr

    server.answer, server.delay = lambda received: completion('{"action": "fold"}'), 0
    run = sayso.run(config, "run", progress=False)
    asked = [json.dumps(received.body) for received in server.received]
    assert len(asked) == len(set(asked)) == run.usage.calls.sum()
