"""Puts rows into a recording's tables, and gets those of the packed tables back."""

import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import chain, islice
from typing import Any

from edgerig_protocol import wire
from edgerig_recording import task_types
from edgerig_recording.device_rows import ArrivalRow
from edgerig_recording.packing import DamagedBlockError, pack, unpack
from edgerig_recording.tables import Row, Schema

BLOCK_ROWS = 20_000
_MOST_PARAMETERS = 999  # in one statement, before SQLite 3.32


def create(db: sqlite3.Connection, table: Schema) -> None:
    for statement in table.create:
        db.execute(statement)


def store(db: sqlite3.Connection, table: Schema, rows: Sequence[Any]) -> None:
    if table.packed:
        blocks = [(pack(rows[at : at + BLOCK_ROWS]),) for at in range(0, len(rows), BLOCK_ROWS)]
        _insert(db, table.packed_name, blocks)
    elif table.row is ArrivalRow and rows:
        for name, parts in task_types.split(db, rows).items():
            _insert(db, name, parts)
    else:
        _insert(db, table.name, rows)


def store_from(db: sqlite3.Connection, table: Schema, source: str) -> None:
    """Move the rows of an ordinary table. Columns that it lacks get their defaults."""
    for rows in _in_blocks(table.row(*values) for values in db.execute(f"SELECT * FROM {source}")):
        store(db, table, rows)
    db.execute(f"DROP TABLE {source}")


def packed_rows(db: sqlite3.Connection, table: Schema) -> Iterator[Row]:
    """In the order written. A message in a row comes back as its bytes on the wire."""
    for (block,) in chain(db.execute(f"SELECT block FROM {table.packed_name} ORDER BY rowid")):
        try:
            rows = [
                table.row(*[wire.json_of(it) if type(it) is dict else it for it in values])
                for values in unpack(block)
            ]
        except (TypeError, ValueError):
            raise DamagedBlockError(f"a packed block holds no rows of {table.name}") from None
        yield from rows


def unpack_table(db: sqlite3.Connection, table: Schema) -> None:
    """Make a temporary table of the same name, for queries on this connection."""
    db.execute(table.create_unpacked)
    for rows in _in_blocks(packed_rows(db, table)):
        _insert(db, table.name, rows)


def _insert(db: sqlite3.Connection, name: str, rows: Sequence[Row]) -> None:
    """Many rows in each statement, which takes half the time of one statement for each."""
    if not rows:
        return
    width = len(rows[0])
    count = _MOST_PARAMETERS // width
    in_batches = len(rows) - len(rows) % count
    if in_batches:
        batches = ([*chain(*rows[at : at + count])] for at in range(0, in_batches, count))
        db.executemany(_statement(name, width, count), batches)
    db.executemany(_statement(name, width, 1), rows[in_batches:])


def _in_blocks(rows: Iterable[Row]) -> Iterator[list[Row]]:
    rest = iter(rows)
    while block := list(islice(rest, BLOCK_ROWS)):
        yield block


@cache
def _statement(name: str, width: int, count: int) -> str:
    row = f"({', '.join('?' * width)})"
    return f"INSERT OR IGNORE INTO {name} VALUES {', '.join([row] * count)}"
