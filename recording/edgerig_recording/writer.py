"""Writing a recording: one writer, and one transaction for each frame."""

import json
import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from threading import Thread

from edgerig_protocol.errors import InputError, RunError
from edgerig_recording.journal_files import close_whole, connect, remove_journal_files
from edgerig_recording.migrations import migrate
from edgerig_recording.row_buffer import RowsByType, by_type
from edgerig_recording.storing import create, store
from edgerig_recording.tables import (
    APPLICATION_ID,
    FORMAT_VERSION,
    TABLE_OF_ROW,
    TABLES,
    TASKS_VIEW,
    Row,
)

_CHECKPOINT_ROWS = 10_000
_MOST_WAL_PAGES = 25_000  # if the checkpoints fall so far behind, a commit waits for one


class Writer:
    """Where other commands could use its path, the caller holds a claim on it."""

    def __init__(
        self, path: Path, meta: Mapping[str, object] | None, scratch: bool = False
    ) -> None:
        """Start a recording at `path`, in place of any file there. With no `meta`, add to one,
        which is first brought to today's format.

        A `scratch` file is read once after it is closed, so it need not outlive a kill.
        """
        self.path, self._place, self._scratch = path, path.resolve(), scratch
        self._checkpointer: Thread | None = None
        self._unchecked_rows = 0
        self._closed = False
        try:
            if meta is not None:
                self._place.unlink(missing_ok=True)
                remove_journal_files(self._place)
            self._db = connect(self._place, "rw" if meta is None else "rwc")
            self._db.execute(f"PRAGMA journal_mode = {'MEMORY' if scratch else 'WAL'}")
            # A killed process loses nothing committed. A power cut may lose the last few frames.
            self._db.execute(f"PRAGMA synchronous = {'OFF' if scratch else 'NORMAL'}")
            self._db.execute(f"PRAGMA wal_autocheckpoint = {_MOST_WAL_PAGES}")
            if meta is None:
                migrate(self._db)
        except (OSError, sqlite3.Error) as error:
            reason = getattr(error, "strerror", None) or error
            raise InputError(f"cannot write the recording {path}: {reason}") from None
        if meta is not None:
            with self._transaction():
                self._db.execute(f"PRAGMA application_id = {APPLICATION_ID}")
                self._db.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
                for table in TABLES.values():
                    create(self._db, table)
                self._db.execute(TASKS_VIEW)
                self._put_meta(meta)

    def commit(self, rows: Iterable[Row]) -> None:
        self.commit_by_type(by_type(rows))

    def commit_by_type(self, rows: RowsByType) -> None:
        with self._transaction():
            for kind, alike in rows.items():
                store(self._db, TABLE_OF_ROW[kind], alike)
        self._unchecked_rows += sum(map(len, rows.values()))
        busy = self._checkpointer and self._checkpointer.is_alive()
        if self._unchecked_rows >= _CHECKPOINT_ROWS and not (busy or self._scratch):
            self._unchecked_rows, self._checkpointer = 0, Thread(target=self._checkpoint)
            self._checkpointer.start()

    def note(self, **meta: object) -> None:
        with self._transaction():
            self._put_meta(meta)

    def close(self, compact: bool = False) -> None:
        """Leave one file, which opens from a read-only folder too.

        `compact` writes it again with full pages, which saves a tenth of its size.
        """
        if self._closed:
            return
        self._closed = True
        if self._checkpointer:
            self._checkpointer.join()
        try:
            close_whole(self._db, self._place, compact)
        except (OSError, sqlite3.Error, InputError, RunError) as error:
            raise RunError(
                f"cannot write {self.path} ({error}); together with its -wal file, it is whole up "
                "to its last complete frame"
            ) from None

    def _checkpoint(self) -> None:
        """It waits for the disk, which on an SD card can take longer than a frame."""
        with suppress(sqlite3.Error), closing(connect(self._place, "rw")) as db:
            db.execute("PRAGMA wal_checkpoint(PASSIVE)")

    def _put_meta(self, meta: Mapping[str, object]) -> None:
        values = [(key, json.dumps(value, allow_nan=False)) for key, value in meta.items()]
        self._db.executemany("INSERT OR REPLACE INTO meta VALUES (?, ?)", values)

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        try:
            with self._db:
                self._db.execute("BEGIN IMMEDIATE")
                yield
        except sqlite3.OperationalError as error:
            raise RunError(
                f"cannot write {self.path} ({error}); it is whole up to its last complete frame"
            ) from None
