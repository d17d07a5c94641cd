"""The one writer of a run. Each write is a transaction, so a kill leaves a file that opens."""

import json
import os
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

import filelock

from sayso.agents.models.base import Reply
from sayso.core.errors import BadInput, RunFailed
from sayso.fidelity.records import Played
from sayso.store.identity import resumed
from sayso.store.schema import (
    EPISODE,
    FILE_NAME,
    HEADER,
    REPLY,
    STEP,
    TABLES,
    USAGE,
    Header,
    Scoring,
    Usage,
    is_blank,
    journalled,
    plain_errors,
)

ROOM_FOR_A_REPLY = 100_000


class RunWriter:
    def __init__(self, db: sqlite3.Connection, file: Path) -> None:
        self._db, self._file, self.folder = db, file, file.parent
        self._reserve = file.with_name("run.reserve")

    def holds_nothing(self) -> bool:
        return not any(self._read(f"SELECT 1 FROM {t} LIMIT 1") for t in ("trials", "journal"))

    def admit(self, header: Header) -> Header:
        """The header with which this run would start or go on. A different run is refused."""
        if not self.holds_nothing():
            ((stored,),) = self._read("SELECT json FROM header")
            header = resumed(HEADER.validate_json(stored), header, self.folder)
        if (needed := max(self.finished_trials(), default=-1) + 1) > header.trials:
            raise BadInput(
                f"{self.folder} already holds {needed} trials, and the config asks for "
                f"{header.trials}. A run can grow, not shrink: choose another folder with --out."
            )
        return header

    def begin(self, header: Header) -> Header:
        header = self.admit(header)
        with self._transaction():
            self._db.execute("DELETE FROM header")
            self._db.execute("INSERT INTO header VALUES (?)", [HEADER.dump_json(header).decode()])
        return header

    def finished_trials(self) -> set[int]:
        return {number for (number,) in self._read("SELECT number FROM trials")}

    def add_trial(self, number: int, episodes: Sequence[Played]) -> None:
        texts = {
            "episodes": [EPISODE.dump_json(played.episode) for played in episodes],
            "steps": [STEP.dump_json(step) for played in episodes for step in played.steps],
        }
        with self._transaction():
            self._db.execute("INSERT INTO trials (number) VALUES (?)", [number])
            for table, records in texts.items():
                rows = [(number, place, text.decode()) for place, text in enumerate(records)]
                self._db.executemany(f"INSERT INTO {table} VALUES (?, ?, ?)", rows)

    def journalled(self, key: str) -> Reply | None:
        with plain_errors(self._file):
            return journalled(self._db, key)

    def has_reply(self, key: str) -> bool:
        with plain_errors(self._file):
            return bool(self._db.execute("SELECT 1 FROM journal WHERE key = ?", [key]).fetchone())

    def journal(self, key: str, reply: Reply, usage: Usage) -> None:
        tokens = usage.prompt_tokens, usage.reply_tokens, usage.estimated_calls
        row = key, usage.model, *tokens, REPLY.dump_json(reply).decode()

        def insert() -> None:
            with self._transaction():
                self._db.execute("INSERT INTO journal VALUES (?, ?, ?, ?, ?, ?)", row)

        try:
            insert()
        except RunFailed:
            insert()  # into the room that the reserve has just left; the run still stops
            raise

    def usage(self) -> list[Usage]:
        return [Usage(*row) for row in self._read(USAGE)]

    def reserve_room(self, replies: int) -> None:
        """Set disk space aside, so that the replies in flight can be kept if the disk fills."""
        try:
            # Random, because a file system may compress.
            self._reserve.write_bytes(os.urandom(ROOM_FOR_A_REPLY * (replies + 4)))
        except OSError as error:
            raise RunFailed(f"{self.folder}: {error.strerror}.") from None

    def free_reserve(self) -> None:
        self._reserve.unlink(missing_ok=True)

    def add_scoring(self, scoring: Scoring) -> None:
        about = scoring.created, scoring.version, json.dumps(scoring.config), scoring.trials
        tables = scoring.scores.to_parquet(), scoring.metrics.to_parquet()
        with self._transaction():
            self._db.execute("INSERT INTO scorings VALUES (NULL, ?, ?, ?, ?, ?, ?)", about + tables)

    def _read(self, query: str) -> list[sqlite3.Row]:
        with plain_errors(self._file):
            return self._db.execute(query).fetchall()

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        try:
            with plain_errors(self._file), self._db:
                yield
        except RunFailed:
            self.free_reserve()
            raise


@contextmanager
def writing(folder: Path) -> Iterator[RunWriter]:
    """Take the folder for this process. A run that ends with nothing in it leaves no file."""
    file, made = folder / FILE_NAME, not folder.exists()
    with ExitStack() as stack:
        if made:
            stack.callback(_remove_if_empty, folder)
        try:
            folder.mkdir(parents=True, exist_ok=True)
            stack.enter_context(filelock.FileLock(folder / "run.lock", blocking=False))
        except filelock.Timeout:
            raise BadInput(f"Another process is writing to {folder}. Wait, or stop it.") from None
        except OSError as error:
            raise BadInput(f"Cannot keep a run in the folder {folder}: {error.strerror}.") from None
        with plain_errors(file):
            # In a notebook, the run is played in a second thread while this one waits.
            db = stack.enter_context(closing(sqlite3.connect(file, 30, check_same_thread=False)))
            if is_blank(db, file):
                db.executescript(TABLES)
            db.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL")
        writer = RunWriter(db, file)
        try:
            yield writer
        finally:
            writer.free_reserve()
            empty = writer.holds_nothing()
            # One plain file can be copied, and read from a read-only folder. A reader may be in
            # the way, and then the last one to close it folds the log in.
            with suppress(sqlite3.OperationalError):
                db.executescript("PRAGMA busy_timeout = 0; PRAGMA journal_mode = DELETE")
            if empty:
                db.close()
                file.unlink()


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        if [path.name for path in folder.iterdir()] in ([], ["run.lock"]):
            (folder / "run.lock").unlink(missing_ok=True)
            folder.rmdir()
