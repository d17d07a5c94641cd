"""Runs that earlier versions stored. Their files are never made again: a migration must cope."""

import json
import zipfile
from pathlib import Path

import pytest

import sayso
from sayso.experiments.registry import IMPORTERS, KINDS
from sayso.store.schema import FORMAT_VERSION

HERE = Path(__file__).parent


def assert_as_stored(run):
    """A later version may add columns."""
    assert not run.partial
    for table in "metrics", "steps", "usage":
        then = json.loads(Path(f"run/{table}.json").read_text())
        now = json.loads(getattr(run, table).to_json(orient="records", double_precision=15))
        assert [
            {name: new[name] for name in old} for old, new in zip(then, now, strict=True)
        ] == then


def test_the_current_format_has_a_run_of_each_kind():
    kinds = {*(KINDS.keys() - IMPORTERS), *(f"imported-{what}" for what in IMPORTERS)}
    assert {file.stem for file in HERE.glob(f"format-{FORMAT_VERSION}/*.zip")} == kinds


@pytest.mark.parametrize(
    "file", sorted(HERE.glob("format-*/*.zip")), ids=lambda file: f"{file.parent.name}-{file.stem}"
)
def test_a_stored_run_opens_whole_with_its_figures_unchanged(cli, fake, file):
    with zipfile.ZipFile(file) as archive:
        archive.extractall("run")
    assert_as_stored(run := sayso.load("run"))
    assert run.metrics.value.notna().any()
    for command in "report run", "show run 0", "export run --to steps.csv":
        assert cli(*command.split()).status == 0
    assert len(sayso.score("run", progress=False).steps) == len(run.steps)
    assert_as_stored(sayso.load("run", scoring=1))
