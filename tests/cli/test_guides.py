"""Each guide's blocks, in their order: a block that opens with a file's name is saved as that."""

import re
import shlex
from pathlib import Path

import pytest

from tests.data import ROOT


@pytest.mark.page
@pytest.mark.parametrize("guide", ["policies", "environments", "analysis"])
def test_a_guide_runs_as_it_is_written(cli, guide, monkeypatch):
    monkeypatch.syspath_prepend(".")
    text, names = (ROOT / "docs" / f"{guide}.md").read_text("utf-8"), {}
    blocks = re.findall(r"^```(\w+)\n(.*?)^```", text, re.M | re.S)
    for language, block in blocks:
        if file := re.match(r"# (\w+\.(?:py|toml))\n", block):
            Path(file[1]).write_text(block)
        elif language == "python":
            exec(block, names)
        else:
            assert language == "sh"
            for line in block.splitlines():
                status, _, err = cli(*shlex.split(line, comments=True)[1:])
                assert status == 0, (line, err)
    assert list(Path("runs").glob("*/report.html"))
