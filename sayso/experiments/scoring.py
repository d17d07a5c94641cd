"""From a run's facts to its scores and metrics."""

from collections.abc import Iterable
from datetime import UTC, datetime
from importlib import metadata

import pandas as pd

from sayso.experiments.base import Experiment
from sayso.fidelity.columns import CALL, IDENTITY, facts, table_of
from sayso.fidelity.metrics import as_table
from sayso.fidelity.records import Step
from sayso.store.reader import StoredRun
from sayso.store.schema import Scoring

VERSION = metadata.version("sayso")


def score_steps(steps: Iterable[Step], experiment: Experiment) -> pd.DataFrame:
    rows = ({**facts(step), **experiment.score(step)} for step in steps)
    return table_of(rows, {**IDENTITY, **experiment.columns, **CALL})


def score_run(stored: StoredRun, experiment: Experiment) -> Scoring:
    scores = score_steps(stored.steps(), experiment)
    return Scoring(
        created=datetime.now(UTC).isoformat(timespec="seconds"),
        version=VERSION,
        config=experiment.config.model_dump(mode="json"),
        trials=stored.finished,
        scores=scores,
        metrics=as_table(experiment.metrics(scores, stored.episodes()), experiment.grouping),
    )
