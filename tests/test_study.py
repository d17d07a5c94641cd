"""Every figure of the study's page is one that a run stored."""

import re

import pandas as pd
import pytest

import sayso
from tests.data import DATA, ROOT, needs_data

NUMBER = r"[+−]?[\d.]+"
ESTIMATE = re.compile(rf"({NUMBER})(?:%| points)? \[({NUMBER}), ({NUMBER})\]†?(?:, (\d+)/(\d+))?")
LOGS = {
    "decisions/arena.jsonl": "decisions",
    "thinking/haiku-4.5.jsonl.gz": "hints",
    "thinking/kimi-k2-thinking.jsonl.gz": "hints",
}
OWN_RUNS, PUBLIC_LOGS = (ROOT / "docs/study.md").read_text("utf-8").split("## Public logs")


def rounds_to(values, written):
    decimals = len(written.partition(".")[2])
    return (values - float(written.replace("−", "-"))).abs() <= 0.5001 / 10**decimals


def metrics_of(runs):
    return [sayso.load(run).metrics for run in runs]


def estimates_not_in(tables, text):
    metrics = pd.concat(tables, ignore_index=True)
    scale = metrics.unit.isin(["share", "difference"]).map({True: 100, False: 1})
    written = ESTIMATE.findall(text)
    assert len(written) >= 5

    def is_stored(value, low, high, k, n):
        fits = rounds_to(scale * metrics.value, value)
        fits &= rounds_to(scale * metrics.low, low) & rounds_to(scale * metrics.high, high)
        if k:
            fits &= (metrics.k == int(k)) & (metrics.n == int(n))
        return fits.any()

    return [estimate for estimate in written if not is_stored(*estimate)]


@pytest.mark.parametrize("text", [OWN_RUNS, (ROOT / "README.md").read_text("utf-8")], ids=len)
def test_the_figures_of_our_own_runs(text):
    finding = text.partition("```sh\nmake demo")[0]
    assert not estimates_not_in(metrics_of((ROOT / "study/results").iterdir()), finding)


@needs_data
def test_the_figures_of_public_logs(cli):
    runs = [f"run-{number}" for number in range(len(LOGS))]
    for run, (file, what) in zip(runs, LOGS.items(), strict=True):
        assert cli("import", what, str(DATA / file), "--out", run).status == 0
    read_by_a_model = pd.read_csv(ROOT / "study/gpt-4o-metrics.csv")
    assert not estimates_not_in([*metrics_of(runs), read_by_a_model], PUBLIC_LOGS)
