"""Whole commands on one worker and on two, and in a single process."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import tomli_w

import sayso
from benchmarks.targets import verdict

SAMPLER = {
    "policy": f"{Path(__file__).with_name('sampling_policy.py')}:Sampler",
    "options": {"rollouts": 2000},
}
SEATS = [SAMPLER, {"policy": "reference"}, {"policy": "random"}, {"policy": "always-call"}]
WAYS = {"no worker": [], "one worker": ["--workers", "1"], "two workers": ["--workers", "2"]}


def main() -> bool:
    seconds, steps = {}, {}
    with tempfile.TemporaryDirectory() as folder:
        config = Path(folder, "c.toml")
        config.write_text(tomli_w.dumps({"poker": {"hands": 1000, "seats": SEATS}}))
        for way, flags in WAYS.items():
            out, start = Path(folder, way), time.perf_counter()
            command = [sys.executable, "-m", "sayso", "run", config, "--out", out, *flags]
            subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
            seconds[way] = time.perf_counter() - start
            steps[way] = sayso.load(out).steps.drop(columns="seconds")
    times = ", ".join(f"{way} {took:.1f} s" for way, took in seconds.items())
    ratio, alone = seconds["one worker"] / seconds["two workers"], steps["no worker"]
    return all(
        [
            verdict("same steps", f"{len(alone):,}", all(map(alone.equals, steps.values()))),
            verdict("two workers", f"{ratio:.2f}× one (target 1.6): {times}", ratio >= 1.6),
        ]
    )


if __name__ == "__main__":
    sys.exit(not main())
