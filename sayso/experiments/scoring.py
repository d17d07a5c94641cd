"""From a run's facts to its scores and metrics."""

from collections import Counter, deque
from collections.abc import Iterator
from datetime import UTC, datetime
from importlib import metadata

import numpy as np
import pandas as pd

from sayso.experiments.asking import FromJournal
from sayso.experiments.base import Experiment
from sayso.experiments.own_metrics import own_columns
from sayso.fidelity.columns import CALL, LEADING, Columns, Row, facts, table_of
from sayso.fidelity.measurements import as_table
from sayso.fidelity.questions import NOT_JUDGED, Ask
from sayso.fidelity.records import Trial, steps_of
from sayso.store.reader import StoredRun
from sayso.store.schema import Scoring

VERSION = metadata.version("sayso")

# A row takes ten times the room as a dict that it takes in a table.
_ROWS_A_PART = 1000


def columns_of(experiment: Experiment) -> Columns:
    return {**LEADING, **experiment.scorer.columns, **CALL}


class Scorekeeper:
    """Takes trials in any order, so that a run can be scored while it waits for its models."""

    def __init__(self, experiment: Experiment) -> None:
        self._experiment = experiment
        self._scorer = experiment.scorer
        self._columns = columns_of(experiment)
        self._rows: list[Row] = []
        self._parts: list[pd.DataFrame] = []
        self._trial_of_row: list[int] = []
        self.no_vote: Counter[str | None] = Counter()
        """How often a judge gave none, by the reason."""

    def adding(self, number: int, trial: Trial, ask: Ask) -> Iterator[None]:
        """It yields after each step, so that its caller can let other work go first."""
        for step, row in zip(steps_of(trial), self._scorer.score(trial, ask), strict=True):
            if not row.keys() <= self._columns.keys():
                raise KeyError(
                    f"The scorer declares no column {row.keys() - self._columns.keys()}."
                )
            self._rows.append({**facts(step), **row})
            self._trial_of_row.append(number)
            if len(self._rows) >= _ROWS_A_PART:
                self._close_part()
            yield

    def finish(self, stored: StoredRun) -> Scoring:
        """The scoring of the whole run. Stored trials that were not added are scored now, with
        the judges' replies that the journal holds."""
        with stored.journal() as look_up:
            ask = FromJournal(self._experiment, look_up)
            for number, trial in stored.trials(other_than=set(self._trial_of_row)):
                deque(self.adding(number, trial, ask), maxlen=0)
        self.no_vote = ask.no_vote
        self._close_part()
        scores = pd.concat(self._parts, ignore_index=True)
        self._parts = []
        order = np.argsort(self._trial_of_row, kind="stable")
        for name in scores.columns:  # one at a time, so that the table is never held twice
            scores[name] = scores[name].array.take(order)
        for name, values in own_columns(self._experiment, scores, stored).items():
            scores[name] = values
        analysis = self._experiment.analysis
        measurements = list(analysis.measure(scores, stored.episodes()))
        return Scoring(
            created=datetime.now(UTC).isoformat(timespec="seconds"),
            version=VERSION,
            config=self._experiment.config.model_dump(mode="json"),
            trials=stored.finished,
            scores=scores,
            metrics=as_table(measurements, analysis.grouping),
            measurements=measurements,
            waiting=self.no_vote[NOT_JUDGED],
        )

    def _close_part(self) -> None:
        self._parts.append(table_of(self._rows, self._columns))
        self._rows = []
