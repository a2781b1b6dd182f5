"""Brings a recording of an earlier format up to today's."""

import sqlite3

from edgerig_recording.storing import create, store_from
from edgerig_recording.tables import FORMAT_VERSION, LACKS_UNHEARD, TABLES, TASKS_VIEW

# For each earlier format, the SQL that gives its rows their meaning in the next one. New tables and
# columns need none: they are added first, empty or with the default of their row type.
_STEPS: dict[int, tuple[str, ...]] = {
    1: (f"INSERT INTO meta VALUES ('{LACKS_UNHEARD}', 'true')",),
}
_ORDINARY_IN_FORMAT_1 = ("journal", "readings", "task_arrivals")
READABLE_VERSIONS = (*_STEPS, FORMAT_VERSION)


def migrated_copy(db: sqlite3.Connection) -> sqlite3.Connection:
    """A temporary copy in today's format, so that reading never changes a user's file."""
    copy = sqlite3.connect("", isolation_level=None, check_same_thread=False)
    db.backup(copy)
    migrate(copy)
    return copy


def migrate(db: sqlite3.Connection) -> None:
    """In place, in one transaction. The meta key `migrated_from` keeps the first format."""
    (version,) = db.execute("PRAGMA user_version").fetchone()
    if version == FORMAT_VERSION:
        return
    with db:
        db.execute("BEGIN IMMEDIATE")
        db.execute("DROP VIEW tasks")
        _add_tables_and_columns(db, version)
        db.execute(TASKS_VIEW)
        for step in range(version, FORMAT_VERSION):
            for statement in _STEPS[step]:
                db.execute(statement)
        db.execute("INSERT OR IGNORE INTO meta VALUES ('migrated_from', ?)", (str(version),))
        db.execute(f"PRAGMA user_version = {FORMAT_VERSION}")


def _add_tables_and_columns(db: sqlite3.Connection, version: int) -> None:
    for table in TABLES.values():
        if version == 1 and table.name in _ORDINARY_IN_FORMAT_1:
            db.execute(f"ALTER TABLE {table.name} RENAME TO earlier")
            create(db, table)
            store_from(db, table, "earlier")
            continue
        name = table.packed_name if table.packed else table.name
        stored = {row[1] for row in db.execute(f"PRAGMA table_info({name})")}
        if not stored:
            create(db, table)
        if table.packed or not stored:
            continue
        for column in table.columns:
            if column.name not in stored:
                db.execute(f"ALTER TABLE {table.name} ADD COLUMN {column.definition}")
                if column.default is not None:
                    db.execute(f"UPDATE {table.name} SET {column.name} = ?", (column.default,))
