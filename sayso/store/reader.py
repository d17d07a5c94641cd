"""Reading a stored run, also while it is being played."""

import io
import json
import sqlite3
from collections.abc import Container, Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import pandas as pd

from sayso.core.errors import BadInput
from sayso.fidelity.records import Episode, Step
from sayso.store.schema import (
    EPISODE,
    FILE_NAME,
    HEADER,
    STEP,
    USAGE,
    Header,
    Scoring,
    Usage,
    is_blank,
    plain_errors,
)

_OF_FINISHED_TRIALS = """
SELECT json FROM {} WHERE trial IN (SELECT number FROM trials WHERE finished <= ?)
ORDER BY trial, place LIMIT -1 OFFSET ?
"""


class StoredRun:
    """The run as it stood when this was made. Trials that finish later are not seen."""

    def __init__(self, path: Path) -> None:
        self._file = (path if path.is_file() else path / FILE_NAME).absolute()
        if not self._file.is_file():
            raise BadInput(f"There is no run at {path}: a run is a folder that holds {FILE_NAME}.")
        with plain_errors(self._file), closing(self._connect()) as db:
            db.execute("BEGIN")
            found = (
                None if is_blank(db, self._file) else db.execute("SELECT * FROM header").fetchone()
            )
            if not found:
                raise BadInput(f"{self._file} is empty: the run has not started.")
            self.header: Header = HEADER.validate_json(found[0])
            self.finished: int = db.execute("SELECT count(*) FROM trials").fetchone()[0]
            self._scorings: int = db.execute("SELECT count(*) FROM scorings").fetchone()[0]
        self.folder = self._file.parent

    @property
    def partial(self) -> bool:
        return self.finished < self.header.trials

    def steps(self, start: int = 0) -> Iterator[Step]:
        """In the order of the trials' numbers, whichever finished first."""
        rows = self._rows(_OF_FINISHED_TRIALS.format("steps"), self.finished, start)
        return (STEP.validate_json(text) for (text,) in rows)

    def trials(self, other_than: Container[int]) -> Iterator[tuple[int, list[Step]]]:
        """Each trial's number, with its steps."""
        with plain_errors(self._file), closing(self._connect()) as db:
            finished = db.execute("SELECT number FROM trials WHERE finished <= ?", [self.finished])
            for (number,) in finished.fetchall():
                if number not in other_than:
                    rows = db.execute(
                        "SELECT json FROM steps WHERE trial = ? ORDER BY place", [number]
                    )
                    yield number, [STEP.validate_json(text) for (text,) in rows]

    def episodes(self) -> Iterator[Episode]:
        rows = self._rows(_OF_FINISHED_TRIALS.format("episodes"), self.finished, 0)
        return (EPISODE.validate_json(text) for (text,) in rows)

    def usage(self) -> list[Usage]:
        """Of every reply received so far, also in trials that are not finished."""
        return [Usage(*row) for row in self._rows(USAGE)]

    def served_by(self, model: str) -> list[str]:
        query = "SELECT DISTINCT json_extract(json, '$.served_by') FROM journal WHERE model = ?"
        return sorted(name for (name,) in self._rows(query, model) if name)

    def scoring(self) -> Scoring | None:
        """The latest, if it covers every finished trial."""
        query = "SELECT created, version, config, scores, metrics FROM scorings"
        query += " WHERE number = ? AND trials = ?"
        for created, version, config, *tables in self._rows(query, self._scorings, self.finished):
            scores, metrics = (
                pd.read_parquet(io.BytesIO(blob), use_threads=False) for blob in tables
            )
            return Scoring(
                created=created,
                version=version,
                config=json.loads(config),
                trials=self.finished,
                scores=scores,
                metrics=metrics,
            )
        return None

    def _connect(self) -> sqlite3.Connection:
        # Not read-only: that would leave SQLite unable to recover a file whose writer was killed.
        return sqlite3.connect(f"{self._file.as_uri()}?mode=rw", uri=True, timeout=30)

    def _rows(self, query: str, *values: int | str) -> Iterator[tuple[Any, ...]]:
        with plain_errors(self._file), closing(self._connect()) as db:
            yield from db.execute(query, values)
