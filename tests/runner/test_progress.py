"""What is shown while a run is in play."""

import io
import re
import time
from itertools import count

from rich.console import Console

import sayso
from sayso.agents.models import backends
from sayso.runner import progress
from tests.fakes import CALLER, VERBOSE, FakeBackend, write_config


def test_tokens_a_second_are_shown_before_any_episode_ends(monkeypatch):
    monkeypatch.setattr(progress, "SECONDS_BETWEEN_LINES", 0.01)
    shown = io.StringIO()
    deadline = time.monotonic() + 20
    with progress.showing_progress(Console(file=shown), 0, 4, "episodes", count().__next__):
        while "\n" not in shown.getvalue() and time.monotonic() < deadline:
            time.sleep(0.01)
    assert re.match(r"0/4 episodes, [\d,.]+ tokens/s\n", shown.getvalue())


def test_a_model_that_takes_long_to_load_says_so(folder, monkeypatch, capsys):
    def open_slowly(settings, share):
        time.sleep(0.3)
        return FakeBackend()

    monkeypatch.setattr(progress, "SECONDS_BETWEEN_LINES", 0.05)
    monkeypatch.setattr(backends, "open_backend", open_slowly)
    sayso.run(write_config([VERBOSE, CALLER], hands=2), "run")
    assert "Still downloading or loading, after 0:00:0" in capsys.readouterr().err
