"""Reading a stored run, also while it is being played."""

import io
import json
import sqlite3
from collections.abc import Callable, Container, Iterator
from contextlib import closing, contextmanager
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import pandas as pd

from sayso.agents.models.base import Reply
from sayso.core.errors import BadInput
from sayso.fidelity.records import Episode, Played, Step, Trial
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
    journalled,
    plain_errors,
)

_OF_FINISHED_TRIALS = """
SELECT json FROM {} WHERE trial IN (SELECT number FROM trials WHERE finished <= ?)
ORDER BY trial, place
"""


class StoredRun:
    """The run as it stood when this was made. Trials that finish later are not seen."""

    def __init__(self, path: Path, scoring: int | None = None) -> None:
        """With the number of a scoring, from 1, it is the run as that scoring saw it."""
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
            covered = [n for (n,) in db.execute("SELECT trials FROM scorings ORDER BY number")]
        self.scorings = self._scoring = len(covered)
        if scoring is not None:
            if not 1 <= scoring <= len(covered):
                raise BadInput(f"{path} has no scoring {scoring}: it has {len(covered)}, from 1.")
            self._scoring, self.finished = scoring, covered[scoring - 1]
        self.folder = self._file.parent

    @property
    def partial(self) -> bool:
        return self.finished < self.header.trials

    def steps(self) -> Iterator[Step]:
        """In the order of the trials' numbers, whichever finished first."""
        rows = self._rows(_OF_FINISHED_TRIALS.format("steps"), self.finished)
        return (STEP.validate_json(text) for (text,) in rows)

    def first_steps(self) -> Iterator[Step]:
        """Of each trial that has a step."""
        rows = self._rows("SELECT json FROM steps WHERE place = 0 ORDER BY trial")
        return (STEP.validate_json(text) for (text,) in rows)

    def trials(self, other_than: Container[int] = ()) -> Iterator[tuple[int, Trial]]:
        """Each with its number, in their order."""
        with plain_errors(self._file), closing(self._connect()) as db:
            query = "SELECT number FROM trials WHERE finished <= ? ORDER BY number"
            for (number,) in db.execute(query, [self.finished]).fetchall():
                if number not in other_than:
                    yield number, _trial(db, number)

    def trial(self, number: int) -> Trial:
        with plain_errors(self._file), closing(self._connect()) as db:
            return _trial(db, number)

    def numbers_of(self, names: Container[str]) -> list[int]:
        query = "SELECT trial, json_extract(json, '$.trial') FROM episodes WHERE place = 0"
        return sorted(number for number, name in self._rows(query) if name in names)

    def trials_named(self, names: Container[str]) -> Iterator[Trial]:
        others = set(range(self.header.trials)).difference(self.numbers_of(names))
        return (trial for _, trial in self.trials(other_than=others))

    @contextmanager
    def journal(self) -> Iterator[Callable[[str], Reply | None]]:
        """Gives the function that looks a reply up by its key."""
        with plain_errors(self._file), closing(self._connect()) as db:
            yield partial(journalled, db)

    def episodes(self) -> Iterator[Episode]:
        rows = self._rows(_OF_FINISHED_TRIALS.format("episodes"), self.finished)
        return (EPISODE.validate_json(text) for (text,) in rows)

    def usage(self) -> list[Usage]:
        """Of every reply received so far, also in trials that are not finished."""
        return [Usage(*row) for row in self._rows(USAGE)]

    def served_by(self, model: str) -> list[str]:
        return sorted(name for alias, name in self._served if alias == model and name)

    @cached_property
    def _served(self) -> list[tuple[Any, ...]]:
        return [
            *self._rows("SELECT DISTINCT model, json_extract(json, '$.served_by') FROM journal")
        ]

    def scoring(self) -> Scoring | None:
        """The latest or the chosen one, if it covers every finished trial."""
        query = "SELECT created, version, config, scores, metrics FROM scorings"
        query += " WHERE number = ? AND trials = ?"
        for created, version, config, *tables in self._rows(query, self._scoring, self.finished):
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
                number=self._scoring,
            )
        return None

    def _connect(self) -> sqlite3.Connection:
        # Not read-only: that would leave SQLite unable to recover a file whose writer was killed.
        return sqlite3.connect(
            f"{self._file.as_uri()}?mode=rw", uri=True, timeout=30, check_same_thread=False
        )

    def _rows(self, query: str, *values: int | str) -> Iterator[tuple[Any, ...]]:
        with plain_errors(self._file), closing(self._connect()) as db:
            yield from db.execute(query, values)


def _trial(db: sqlite3.Connection, number: int) -> Trial:
    query = "SELECT json FROM {} WHERE trial = ? ORDER BY place"
    steps: dict[str, list[Step]] = {}
    for (text,) in db.execute(query.format("steps"), [number]).fetchall():
        step = STEP.validate_json(text)
        steps.setdefault(step.episode, []).append(step)
    rows = db.execute(query.format("episodes"), [number]).fetchall()
    episodes = (EPISODE.validate_json(text) for (text,) in rows)
    return [Played(episode, tuple(steps.get(episode.episode, ()))) for episode in episodes]
