import io
import sys
from contextlib import redirect_stderr, redirect_stdout
from typing import NamedTuple

import pytest

from sayso.cli import main


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def cli(folder, monkeypatch):
    """Runs a command in this process. An error that the command lets through fails the test."""

    def call(*arguments):
        monkeypatch.setattr(sys, "argv", ["sayso", *arguments])
        out, err = io.TextIOWrapper(io.BytesIO(), "utf-8"), io.StringIO()
        with redirect_stdout(out), redirect_stderr(err), pytest.raises(SystemExit) as exited:
            main()
        out.seek(0)
        return Outcome(exited.value.code, out.read(), err.getvalue())

    return call
