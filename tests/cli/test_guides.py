"""Runs each guide's blocks in order. A block that opens with a file's name is saved as that."""

import re
import shlex
import subprocess
from pathlib import Path

import pytest

import sayso
from tests.data import ROOT

BLOCK = re.compile(r"^```(\w+)\n(.*?)^```", re.M | re.S)
FILE_NAME = re.compile(r"\{?# (\w+\.(?:py|toml|j2))(?: #\})?\n")
INSTALL_LINES = ("python3 -m venv ", ". .venv/bin/activate", "pip install ")
RELEASE = "3f2c507"

pytestmark = [pytest.mark.page, pytest.mark.usefixtures("fake")]


@pytest.fixture(autouse=True)
def _files_can_be_imported(folder, monkeypatch):
    monkeypatch.syspath_prepend(folder)


def run_commands(cli, block):
    for line in block.splitlines():
        if line.startswith(INSTALL_LINES):
            continue
        program, *arguments = shlex.split(line, comments=True)
        assert program == "sayso", line
        status, _, err = cli(*arguments)
        assert status == 0, (line, err)


def run_guide(cli, text):
    names = {}
    for language, block in BLOCK.findall(text):
        file = FILE_NAME.match(block)
        if file:
            Path(file[1]).write_text(block, "utf-8")
        elif language == "python":
            exec(block, names)
        elif language == "sh":
            run_commands(cli, block)
        else:
            assert language == "text"  # output, which is shown and not run
    assert list(Path("runs").glob("*/report.html"))


def as_released(path):
    shown = subprocess.run(["git", "show", f"{RELEASE}:{path}"], cwd=ROOT, capture_output=True)
    if shown.returncode:
        pytest.skip("needs the repository's history")
    return shown.stdout.decode()


@pytest.mark.parametrize("guide", ["tutorial", "policies", "environments", "analysis"])
def test_a_guide_runs_as_it_is_written(cli, guide):
    run_guide(cli, (ROOT / "docs" / f"{guide}.md").read_text("utf-8"))


@pytest.mark.slow
@pytest.mark.parametrize("guide", ["policies", "environments", "analysis"])
def test_a_guide_of_the_first_release_still_runs(cli, guide):
    run_guide(cli, as_released(f"docs/{guide}.md"))


@pytest.mark.slow
@pytest.mark.parametrize("example", ["bargaining", "cautious"])
def test_an_example_of_the_first_release_still_runs(cli, example):
    for name in f"{example}.py", f"{example}.toml":
        Path(name).write_text(as_released(f"examples/{name}"), "utf-8")
    run_commands(cli, f"sayso run {example}.toml")
    assert len(sayso.load(f"runs/{example}").steps)
