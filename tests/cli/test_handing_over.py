"""A colleague plays a stored run again, with none of its author's files."""

import json
import re
import shutil
import sqlite3
import sys
from pathlib import Path

import pytest
from pandas.testing import assert_frame_equal

import sayso
from tests.data import ROOT
from tests.fakes import CALLER, VERBOSE, play, seeded_reply, served, untimed, write_config
from tests.mock_server import completion

POLICY = """
from pathlib import Path
from handed_over.choice import ACTION

Path("was-run").touch()

class Mine:
    def act(self, turn):
        return ACTION

def big_pot(steps):
    return steps.pot > 50
"""


@pytest.fixture
def handed_over(server, folder, monkeypatch):
    """The author's run, in the colleague's working folder."""
    server.answer = lambda call: completion(seeded_reply(call.body["seed"]))
    author = folder / "author"
    (author / "lib/handed_over").mkdir(parents=True)
    (author / "study").mkdir()
    (author / "lib/mine.py").write_text(POLICY)
    (author / "lib/handed_over/choice.py").write_text("ACTION = 'call'")
    (author / "own.j2").write_text("Play well, in my own words. {{ state }}")
    monkeypatch.chdir(author / "study")
    monkeypatch.setattr(sys, "path", list(sys.path))
    seats = [{**VERBOSE, "template": str(author / "own.j2")}, {"policy": "../lib/mine.py:Mine"}]
    top = {**served(server), "scoring": {"metrics": "../lib/mine.py:big_pot"}}
    steps = untimed(play(seats, top=top))
    shutil.move("run", folder / "run")
    monkeypatch.chdir(folder)
    shutil.rmtree(author)
    monkeypatch.setenv("XDG_STATE_HOME", str(folder / "colleague"))
    server.received.clear()
    yield steps
    for name in ("handed_over", "handed_over.choice"):
        sys.modules.pop(name, None)


def test_code_and_urls_are_named_and_wait_for_consent(handed_over, server, cli, monkeypatch):
    status, _, err = cli("run", "run", "--out", "again")
    assert status == 2
    for named in ("../lib/mine.py:Mine", "handed_over/choice.py", server.url):
        assert named in err
    code, url = re.search(r"SAYSO_TRUST=(\S+)", err)[1].split(",")
    assert cli("run", "run", "--dry-run").status == 2
    monkeypatch.setenv("SAYSO_TRUST", url)
    assert cli("run", "run", "--out", "again").status == 2
    assert not server.received
    assert not [name for name in ("was-run", "again") if Path(name).exists()]

    monkeypatch.setenv("SAYSO_TRUST", code)
    assert "Play well, in my own words." in cli("run", "run", "--dry-run").out
    status, _, err = cli("run", "run", "--out", "again")
    assert (status, "differs" in err) == (0, False), err
    assert_frame_equal(untimed(sayso.load("again")), handed_over)
    assert cli("intervene", "again", "--out", "edited", "--steps", "1").status == 0


def test_ones_own_run_needs_no_consent_until_its_code_is_changed(folder, cli):
    Path("mine.py").write_text("class Mine:\n    def act(self, turn): return 'call'")
    play([{"policy": "mine.py:Mine"}, CALLER])
    Path("mine.py").unlink()
    status, _, err = cli("run", "run", "--out", "again", "--set", "seed=1")
    assert (status, "differs from the stored run in seed: 0 there, 1 here" in err) == (0, True)
    assert "name a new folder with --out" in cli("run", "run").err
    with_files({"mine.py": "raise SystemExit"})
    assert "asks to run this code" in cli("run", "run", "--out", "third").err


def with_files(files):
    db = sqlite3.connect("run/run.sqlite")
    with db:
        header = json.loads(db.execute("SELECT json FROM header").fetchone()[0])
        db.execute("UPDATE header SET json = ?", [json.dumps({**header, "files": files})])
    db.close()


def test_no_stored_file_is_written_outside_the_new_run(folder, cli):
    play()
    names = ["../../../a.txt", str(folder / "b.txt"), "x/../../../../c.txt", "..\\..\\..\\d.txt"]
    with_files(dict.fromkeys(names, "text"))
    assert cli("run", "run", "--out", "deep/er/again").status == 0
    written = list(Path().rglob("*.txt"))
    assert len(written) == 4
    assert all(file.is_relative_to("deep/er/again/source") for file in written)


def test_a_game_of_ones_own_is_played_again(fake, cli):
    for name in ("bargaining.py", "bargaining.toml"):
        shutil.copy(ROOT / "examples" / name, name)
    first = sayso.run("bargaining.toml", "run", overrides={"game.trials": 1}, progress=False)
    Path("bargaining.py").unlink()
    assert_frame_equal(untimed(sayso.run("run", "again", progress=False)), untimed(first))


def test_a_shipped_name_is_a_config_beside_a_run_of_that_name(cli):
    for _ in range(2):
        command = "run", "poker-reference", "--out=poker-reference", "--set=poker.hands=4"
        assert "differs" not in cli(*command).err
    sayso.run(write_config(), "other", progress=False)
    assert cli("run", "poker-reference", "--set=poker.hands=4").status == 0


def test_the_version_is_that_of_the_citation(cli):
    version = cli("--version").out.removeprefix("sayso ").strip()
    assert f"\nversion: {version}\n" in (ROOT / "CITATION.cff").read_text()
