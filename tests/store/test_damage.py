"""A damaged file gives its own figures or a plain error, never a traceback or other figures."""

import random
import shutil
import zipfile
from pathlib import Path

import pytest

import sayso
from tests.data import ROOT
from tests.fakes import CALLER, VERBOSE, play, seeded_reply

pytestmark = pytest.mark.usefixtures("folder")
FILE = Path("run/run.sqlite")


@pytest.mark.parametrize("missing", [1, 100, 4096])
def test_a_file_that_lacks_its_end(cli, missing):
    with zipfile.ZipFile(ROOT / "tests/stored/format-1/poker.zip") as archive:
        archive.extractall("run")
    FILE.write_bytes(damaged := FILE.read_bytes()[:-missing])
    for command in "report", "show", "score":
        status, _, err = cli(command, "run")
        assert (status, "run.sqlite is damaged" in err) == (2, True)
    assert FILE.read_bytes() == damaged


def test_a_misspelt_key_in_the_header(cli, fake):
    play([VERBOSE, CALLER], hands=2)
    FILE.write_bytes(FILE.read_bytes().replace(b'"timeout"', b'"tileout"'))
    status, _, err = cli("report", "run")
    assert (status, "run.sqlite is damaged" in err) == (2, True)


def test_a_flipped_bit_never_changes_a_step_or_a_figure(fake):
    run = play([VERBOSE, CALLER], hands=4)
    steps, metrics, whole = run.steps, run.metrics, FILE.read_bytes()
    in_use = [place for place, byte in enumerate(whole) if byte]
    rng, refused = random.Random(0), 0
    for place in rng.sample(in_use, 120):
        flipped = bytes([whole[place] ^ 1 << rng.randrange(8)])
        FILE.write_bytes(whole[:place] + flipped + whole[place + 1 :])
        try:
            opened = sayso.load("run")
            assert (opened.steps.equals(steps), opened.metrics.equals(metrics)) == (True, True)
        except sayso.BadInput:
            refused += 1
    assert refused > 40


def test_a_copy_without_its_log_says_what_it_lacks(cli, fake):
    def copy_while_it_plays(request):
        Path("copy").mkdir(exist_ok=True)
        shutil.copy(FILE, "copy")
        return seeded_reply(request.seed)

    fake.answer = copy_while_it_plays
    play([VERBOSE, CALLER], hands=2)
    status, _, err = cli("report", "copy")
    assert (status, "run.sqlite-wal" in err, "not started" in err) == (2, True, False)


def test_a_copy_whose_log_held_only_its_latest_trials_warns(cli, fake):
    def fail_at_the_sixth(request):
        if len(fake.requests) > 5:
            shutil.copytree("run", "copy", ignore=lambda *_: ["run.sqlite-wal"], dirs_exist_ok=True)
            raise sayso.RunFailed("gone")
        return seeded_reply(request.seed)

    fake.answer = fail_at_the_sixth
    for _ in range(2):
        with pytest.raises(sayso.RunFailed):
            play([VERBOSE, CALLER], top={"concurrency": 1})
    assert "run.sqlite-wal" in cli("report", "copy").out
    assert "run.sqlite-wal" not in cli("report", "run").out
