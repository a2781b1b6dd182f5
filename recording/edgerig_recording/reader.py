"""Reading a recording, finished or still being written. Opening one runs none of its code."""

import json
import logging
import os
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeVar, cast

from edgerig_protocol.errors import InputError
from edgerig_recording.journal_files import connect_to_read
from edgerig_recording.migrations import READABLE_VERSIONS, migrated_copy
from edgerig_recording.packing import DamagedBlockError
from edgerig_recording.storing import packed_rows, unpack_table
from edgerig_recording.tables import (
    APPLICATION_ID,
    COLUMNS,
    FORMAT_VERSION,
    TABLE_OF_ROW,
    TABLES,
    Row,
)

if TYPE_CHECKING:
    import pandas as pd

log = logging.getLogger(__name__)

R = TypeVar("R", bound=Row)
Parameters = Sequence[object] | Mapping[str, object]

_NO_DAMAGE = ("SQLITE_BUSY", "SQLITE_CANTOPEN", "SQLITE_FULL", "SQLITE_IOERR", "SQLITE_NOMEM")
_DTYPES = {
    (int, False): "int64",
    (int, True): "Int64",
    (bool, False): "bool",
    (bool, True): "boolean",
    (float, False): "float64",
    (float, True): "float64",
}


class Reader:
    """Everything read through one `Reader` is from one moment of the run."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path)
        self._temporary: set[str] = set()  # the tables that have been unpacked or derived
        if not self.path.is_file():
            found = "is a folder" if self.path.is_dir() else "does not exist"
            raise InputError(f"{path} {found}; give a recording that `edgerig run` wrote")
        # A connection that stayed open would keep the recording from becoming one file.
        with ExitStack() as on_failure:
            self._open(on_failure)
            on_failure.pop_all()

    def _open(self, on_failure: ExitStack) -> None:
        path = self.path
        foreign = InputError(f"{path} is not an edgerig recording; give one that `run` wrote")
        try:
            self._db = connect_to_read(path)
            on_failure.callback(self.close)
            self._db.execute("BEGIN")
            (application,) = self._db.execute("PRAGMA application_id").fetchone()
            (version,) = self._db.execute("PRAGMA user_version").fetchone()
        except sqlite3.Error as error:
            if error.sqlite_errorname == "SQLITE_NOTADB":
                raise foreign from None
            raise InputError(f"cannot read the recording {path}: {error}") from None
        if application != APPLICATION_ID:
            raise foreign
        if version not in READABLE_VERSIONS:
            raise InputError(
                f"{path} has recording format {version}, and this edgerig reads up to "
                f"{FORMAT_VERSION}; upgrade edgerig"
            )
        if version != FORMAT_VERSION:
            log.info("Reading a converted copy of %s, which has format %d", path, version)
            with self._intact(), closing(self._db) as stored:
                self._db = migrated_copy(stored)
        self.meta: dict[str, Any] = {
            key: json.loads(value) for key, value in self.query("SELECT key, value FROM meta")
        }
        # Complete frames. Some tables also hold the beginning of the next one.
        self.frames: int = self.value("SELECT COALESCE(MAX(frame) + 1, 0) FROM frames")
        self.frame_us: int = self.meta["gateway"]["frame_us"]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._db.close()

    def query(self, sql: str, parameters: Parameters = ()) -> Iterator[Any]:
        with self._intact():
            # Through `chain`, so that an abandoned query does not touch a closed database.
            yield from chain(self._db.execute(sql, parameters))

    def row(self, sql: str, parameters: Parameters = ()) -> Any:
        with self._intact():
            return self._db.execute(sql, parameters).fetchone()

    def value(self, sql: str, parameters: Parameters = ()) -> Any:
        return self.row(sql, parameters)[0]

    def record(self, sql: str, **parameters: object) -> dict[str, Any]:
        return next(self.records(sql, parameters))

    def records(self, sql: str, parameters: Mapping[str, object] = {}) -> Iterator[dict[str, Any]]:
        """Each row by column name. The query may also use :frames and :frame_us."""
        with self._intact():
            run = {"frames": self.frames, "frame_us": self.frame_us}
            cursor = self._db.execute(sql, {**run, **parameters})
            names = [column[0] for column in cursor.description]
            for values in cursor:
                yield dict(zip(names, values, strict=True))

    def unpacked(self, name: str) -> str:
        """A table's name, for a query. A packed table is unpacked, whole, when first asked for."""
        if name in TABLES and TABLES[name].packed and name not in self._temporary:
            with self._intact():
                unpack_table(self._db, TABLES[name])
            self._temporary.add(name)
        return name

    def derived(self, name: str, sql: str) -> str:
        """The name of a temporary table of a query's rows. It runs once, as in `records`."""
        if name not in self._temporary:
            run = {"frames": self.frames, "frame_us": self.frame_us}
            self.row(f"CREATE TEMP TABLE {name} AS {sql}", run)
            self._temporary.add(name)
        return name

    def rows(self, kind: type[R], clause: str = "", *parameters: object) -> Iterator[R]:
        """A table's rows, by key or in the order written. `clause` is SQL, never a user's text."""
        table = TABLE_OF_ROW[kind]
        if table.packed and not (table.key or clause):
            with self._intact():
                yield from cast(Iterator[R], packed_rows(self._db, table))
            return
        for values in self.query(f"SELECT * FROM {self.unpacked(table.name)} {clause}", parameters):
            yield kind(*values)

    def complete_rows(self, name: str) -> Iterator[Row]:
        """A table, or `tasks`, over the complete frames. Faults and swaps are never cut."""
        by_frame = any(column.name == "frame" for column in COLUMNS[name])
        cut = by_frame and name not in ("faults", "swaps")
        where = f"WHERE frame < {self.frames}" if cut else ""
        return self.query(f"SELECT * FROM {self.unpacked(name)} {where}")

    def table(self, name: str) -> "pd.DataFrame":
        """The same rows as a DataFrame. Missing values are NaN or NA."""
        import pandas as pd

        kinds = {c.name: _DTYPES.get((c.kind, c.nullable)) for c in COLUMNS[name]}
        table = pd.DataFrame(list(self.complete_rows(name)), columns=list(kinds))
        return table.astype({column: kind for column, kind in kinds.items() if kind})

    @contextmanager
    def _intact(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.DatabaseError, DamagedBlockError) as error:
            if getattr(error, "sqlite_errorname", "").startswith(_NO_DAMAGE):
                raise InputError(f"cannot read the recording {self.path}: {error}") from None
            raise InputError(f"{self.path} is damaged ({error}); copy it again") from None
