"""Folding SQLite's `-wal` file into a recording, so that the recording is one whole file.

A run writes in WAL mode, which lets others read along. A file in that mode lacks its latest
frames, and SQLite cannot open it in a read-only folder.
"""

import logging
import re
import sqlite3
import sys
import time
from contextlib import closing, suppress
from pathlib import Path

from edgerig_protocol.errors import InputError
from edgerig_protocol.outputs import SQLITE_SUFFIXES, claim, replacing
from edgerig_recording.tables import APPLICATION_ID

log = logging.getLogger(__name__)

Stamp = tuple[tuple[int, int, int], ...]

_WAL_MODE = slice(18, 20), b"\2\2"  # where the file's header says so, and how
_NO_LOCKS = "win32-none" if sys.platform == "win32" else "unix-none"
_READERS_WAIT_S = 5


def connect(path: Path, mode: str) -> sqlite3.Connection:
    # SQLite takes no host in a URI, so a share of Windows is file:////server/share.
    uri = re.sub("^file://(?!/)", "file:////", f"{path.resolve().as_uri()}?mode={mode}")
    return sqlite3.connect(uri, uri=True, isolation_level=None, check_same_thread=False)


def connect_to_read(path: Path) -> sqlite3.Connection:
    """What a killed run left is made whole first. A whole file is never changed."""
    place = path.resolve()
    wal = Path(f"{place}-wal")
    if _has_content(wal) or _has_content(Path(f"{place}-journal")):
        # It is read as it is if its run goes on, if it is open elsewhere, or if it is read-only.
        with suppress(InputError, sqlite3.Error), claim(place, force=True):
            _recover(place)
    if not wal.exists() and _is_in_wal_mode(place):
        # Whole, and open nowhere. SQLite would still make its two files beside it, or fail to.
        return connect(place, "ro&immutable=1")
    db = connect(place, "ro")
    try:
        db.execute("PRAGMA schema_version")
    except sqlite3.Error as error:
        db.close()
        if error.sqlite_errorname != "SQLITE_CANTOPEN" or Path(f"{place}-shm").exists():
            raise
        # A read-only folder has no room for the index of the `-wal` file. With no index there is
        # no writer either, so it is safe to take no locks and to keep the index in memory.
        db = connect(place, f"ro&vfs={_NO_LOCKS}")
        db.execute("PRAGMA locking_mode = EXCLUSIVE")
    return db


def close_whole(db: sqlite3.Connection, path: Path, compact: bool) -> None:
    """Close the writer's connection, and leave one file whoever else has it open."""
    with closing(db):
        if _leave_wal_mode(db):
            if compact:
                with suppress(sqlite3.OperationalError):  # no room for a copy, or a new reader
                    db.execute("VACUUM")
            return
        if sys.platform == "win32":  # it lets no copy take the name of an open file
            return _outwait_readers(db, path)
        # Readers keep SQLite from that. They go on with the old file, and a copy takes its name.
        with replacing(path) as draft, closing(sqlite3.connect(draft)) as copy:
            db.backup(copy)
            copy.execute("PRAGMA journal_mode = DELETE")
        remove_journal_files(path)


def remove_journal_files(path: Path) -> None:
    for suffix in SQLITE_SUFFIXES:
        Path(f"{path.resolve()}{suffix}").unlink(missing_ok=True)


def stamp_of(recording: Path) -> Stamp:
    """It changes when the recording is written to. The file is not opened."""
    stamp = []
    for path in recording, Path(f"{recording}-wal"):
        # A reader alone makes an empty log, which is no change.
        with suppress(OSError):
            if (found := path.stat()).st_size:
                stamp.append((found.st_ino, found.st_size, found.st_mtime_ns))
    return tuple(stamp)


def _recover(place: Path) -> None:
    if _has_content(Path(f"{place}-wal")):
        with closing(connect(place, "ro")) as db:
            if db.execute("PRAGMA application_id").fetchone() != (APPLICATION_ID,):
                return  # another program's database
    log.info("Recovering %s, whose run did not close it", place)
    with closing(connect(place, "rw")) as db:
        _leave_wal_mode(db)


def _leave_wal_mode(db: sqlite3.Connection) -> bool:
    """False if another connection is open."""
    db.execute("PRAGMA busy_timeout = 0")
    db.execute("PRAGMA wal_checkpoint(PASSIVE)")
    try:
        db.execute("PRAGMA journal_mode = DELETE")
    except sqlite3.OperationalError as error:
        if error.sqlite_errorname.startswith("SQLITE_BUSY"):
            return False
        raise
    return True


def _outwait_readers(db: sqlite3.Connection, path: Path) -> None:
    give_up_s = time.monotonic() + _READERS_WAIT_S
    while not _leave_wal_mode(db):
        if time.monotonic() > give_up_s:
            log.warning("%s is open in another program; close that before you copy the file", path)
            return
        time.sleep(0.02)


def _has_content(path: Path) -> bool:
    with suppress(OSError):
        return path.stat().st_size > 0
    return False


def _is_in_wal_mode(place: Path) -> bool:
    where, mark = _WAL_MODE
    with suppress(OSError), place.open("rb") as file:
        return file.read(where.stop)[where] == mark
    return False
