"""From a run's facts to its scores and metrics."""

from datetime import UTC, datetime
from importlib import metadata

import numpy as np
import pandas as pd

from sayso.experiments.base import Experiment
from sayso.fidelity.columns import CALL, IDENTITY, Row, facts, table_of
from sayso.fidelity.metrics import as_table
from sayso.fidelity.records import Step
from sayso.store.reader import StoredRun
from sayso.store.schema import Scoring

VERSION = metadata.version("sayso")

# A row takes ten times the room as a dict that it takes in a table.
_ROWS_A_PART = 1000


class Scorekeeper:
    """Takes trials in any order, so that a run can be scored while it waits for its models."""

    def __init__(self, experiment: Experiment) -> None:
        self._experiment = experiment
        self._columns = {**IDENTITY, **experiment.columns, **CALL}
        self._rows: list[Row] = []
        self._parts: list[pd.DataFrame] = []
        self._trial_of_row: list[int] = []

    def add(self, trial: int, step: Step) -> None:
        """A trial's steps come in their order."""
        self._rows.append({**facts(step), **self._experiment.score(step)})
        self._trial_of_row.append(trial)
        if len(self._rows) >= _ROWS_A_PART:
            self._close_part()

    def finish(self, stored: StoredRun) -> Scoring:
        """The scoring of the whole run. Stored trials that were not added are scored now."""
        for trial, steps in stored.trials(other_than=set(self._trial_of_row)):
            for step in steps:
                self.add(trial, step)
        self._close_part()
        scores, self._parts = pd.concat(self._parts, ignore_index=True), []
        order = np.argsort(self._trial_of_row, kind="stable")
        for name in scores.columns:  # one at a time, so that the table is never held twice
            scores[name] = scores[name].array.take(order)
        experiment = self._experiment
        return Scoring(
            created=datetime.now(UTC).isoformat(timespec="seconds"),
            version=VERSION,
            config=experiment.config.model_dump(mode="json"),
            trials=stored.finished,
            scores=scores,
            metrics=as_table(experiment.metrics(scores, stored.episodes()), experiment.grouping),
        )

    def _close_part(self) -> None:
        self._parts.append(table_of(self._rows, self._columns))
        self._rows = []
