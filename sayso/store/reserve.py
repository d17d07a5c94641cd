"""Room for the replies in flight, for when the run's disk fills."""

import os
import sqlite3
from contextlib import closing
from pathlib import Path

import platformdirs

from sayso.core.errors import RunFailed
from sayso.store.schema import ADD_REPLY, JOURNAL_TABLE, JournalRow

LEAST_ROOM_FOR_A_REPLY = 100_000
_SPARE_REPLIES = 4
_PAGES_AROUND_A_REPLY = 25_000


class Reserve:
    """A file that holds disk space, and gives it up when a write fails."""

    def __init__(self, file: Path) -> None:
        self._file = file
        self._replies, self._room_for_each = 0, LEAST_ROOM_FOR_A_REPLY

    def hold_for(self, replies: int) -> None:
        self._replies = replies + _SPARE_REPLIES
        self._grow()

    def allow_for(self, size: int) -> None:
        """Hold enough for every reply in flight to be somewhat larger than one of this size."""
        if self._replies and size + _PAGES_AROUND_A_REPLY > self._room_for_each:
            self._room_for_each = size + size // 4 + _PAGES_AROUND_A_REPLY
            self._grow()

    def free(self) -> None:
        self._replies = 0
        self._file.unlink(missing_ok=True)

    def _grow(self) -> None:
        try:
            with self._file.open("ab") as stream:
                while stream.tell() < self._replies * self._room_for_each:
                    # Random, because a file system may compress.
                    stream.write(os.urandom(LEAST_ROOM_FOR_A_REPLY))
        except OSError as error:
            raise RunFailed(f"{self._file.parent}: {error.strerror}.") from None


class Overflow:
    """Replies that not even the reserve had room for. They wait in the user's own state folder,
    which is often on another disk, until the run is resumed."""

    def __init__(self, run: str) -> None:
        """`run` is a fingerprint of the run's identity, which a move to a larger disk keeps."""
        self.file = platformdirs.user_state_path("sayso") / f"replies-{run}.sqlite"
        self.kept = self.lost = 0

    def keep(self, row: JournalRow) -> None:
        try:
            self.file.parent.mkdir(parents=True, exist_ok=True)
            with closing(sqlite3.connect(self.file)) as db, db:
                db.execute(JOURNAL_TABLE)
                db.execute(ADD_REPLY, row)
        except (OSError, sqlite3.Error):
            self.lost += 1
        else:
            self.kept += 1

    def waiting(self) -> list[JournalRow]:
        if not os.path.isfile(self.file):  # noqa: PTH113  # pathlib raises in a barred folder
            return []
        with closing(sqlite3.connect(self.file)) as db:
            db.execute(JOURNAL_TABLE)
            return [JournalRow(*row) for row in db.execute("SELECT * FROM journal")]
