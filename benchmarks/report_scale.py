"""Scoring and reporting a run of 100,000 steps, beside one of 10,000 in the same run."""

import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from unittest import mock

import tomli_w
from playwright.sync_api import sync_playwright

import sayso
from benchmarks.targets import verdict
from sayso.agents.models import backends
from tests.fakes import MODEL, VERBOSE, FakeBackend, seeded_reply

SAYSO = Path(sys.executable).with_name("sayso")
HANDS_FOR_1000_STEPS = 90
WORDS = (Path(__file__).parents[1] / "docs" / "methods.md").read_text("utf-8").split()


def write_run(folder: Path, thousands: int) -> None:
    """Four model seats, each of whose replies has 100 words of prose before its fields."""
    backend, poker = FakeBackend(), {"hands": HANDS_FOR_1000_STEPS * thousands}
    backend.answer = lambda request: (
        " ".join(random.Random(request.seed).choices(WORDS, k=100))
        + "\n"
        + seeded_reply(request.seed)
    )
    poker["seats"] = [VERBOSE, {**VERBOSE, "strategy": "gto-mechanical"}] * 2
    (config := folder.with_suffix(".toml")).write_text(
        tomli_w.dumps({"models": {"m": MODEL}, "poker": poker})
    )
    with mock.patch.object(backends, "open_backend", return_value=backend):
        print(len(sayso.run(config, folder, progress=False).steps))


def measure(folder: Path, thousands: int) -> tuple[int, float, float]:
    """The steps, and the seconds and peak megabytes of `sayso score`, which writes the page."""
    # In a process of its own, since a child's peak starts from its parent's.
    made = [sys.executable, "-m", __spec__.name, str(folder), str(thousands)]
    steps, start = int(subprocess.check_output(made)), time.perf_counter()
    with subprocess.Popen([SAYSO, "score", folder], stdout=subprocess.DEVNULL) as process:
        _, status, used = os.wait4(process.pid, 0)
    assert status == 0
    return (
        steps,
        time.perf_counter() - start,
        used.ru_maxrss / 1024 ** (1 + (sys.platform == "darwin")),
    )


def seconds_to_open(page_file: Path) -> float:
    """Until every chart is drawn and the steps are listed."""
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        start = time.perf_counter()
        page.goto(page_file.as_uri())
        page.wait_for_selector("body[data-ready]")
        return time.perf_counter() - start


def main() -> int:
    with tempfile.TemporaryDirectory() as name:
        small, large = (measure(Path(name) / f"run-{n}", n) for n in (10, 100))
        page = Path(name) / "run-100" / "report.html"
        opening, size = seconds_to_open(page), page.stat().st_size / 1e6
    steps, seconds, megabytes = large
    assert steps >= 100_000, steps
    growth = (seconds / steps) / (small[1] / small[0])
    met = [
        verdict(
            "score and report", f"{seconds:.0f} s for {steps:,} steps (target 60)", seconds < 60
        ),
        verdict("peak memory", f"{megabytes:.0f} MB (target 1,000)", megabytes < 1000),
        verdict("opening the page", f"{opening:.1f} s, {size:.0f} MB (target 5 s)", opening < 5),
        verdict(
            "time a step",
            f"{growth:.2f}× that at {small[0]:,} steps, which take {small[1]:.0f} s (target 1.2×)",
            growth <= 1.2,
        ),
    ]
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(write_run(Path(sys.argv[1]), int(sys.argv[2])) if sys.argv[1:] else main())
