"""Puts rows into a recording's tables, and gets those of the packed tables back."""

import json
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import chain, islice

from edgerig_recording.packing import DamagedBlockError, pack, unpack
from edgerig_recording.tables import Row, Schema

BLOCK_ROWS = 20_000
_MOST_PARAMETERS = 999  # in one statement, before SQLite 3.32
_to_json = json.JSONEncoder(separators=(",", ":")).encode


def store(db: sqlite3.Connection, table: Schema, rows: Sequence[Row]) -> None:
    if not table.packed:
        insert(db, table, rows)
        return
    for first in range(0, len(rows), BLOCK_ROWS):
        block = pack(rows[first : first + BLOCK_ROWS])
        db.execute(f"INSERT INTO {table.packed_name} VALUES (?)", (block,))


def insert(db: sqlite3.Connection, table: Schema, rows: Sequence[Row]) -> None:
    """Many rows in each statement, which takes half the time of one statement for each."""
    width = len(table.columns)
    count = _MOST_PARAMETERS // width
    in_batches = len(rows) - len(rows) % count
    if in_batches:
        values, step = list(chain.from_iterable(rows)), count * width
        batches = (values[at : at + step] for at in range(0, in_batches * width, step))
        db.executemany(_statement(table.name, width, count), batches)
    db.executemany(_statement(table.name, width, 1), rows[in_batches:])


def packed_rows(db: sqlite3.Connection, table: Schema) -> Iterator[Row]:
    """In the order written. A dictionary in a row comes back as the bytes of its JSON."""
    for (block,) in chain(db.execute(f"SELECT block FROM {table.packed_name} ORDER BY rowid")):
        try:
            rows = [
                table.row(*[_to_json(it).encode() if type(it) is dict else it for it in values])
                for values in unpack(block)
            ]
        except TypeError:
            raise DamagedBlockError(f"a packed block holds no rows of {table.name}") from None
        yield from rows


def unpack_table(db: sqlite3.Connection, table: Schema) -> None:
    """Make a temporary table of the same name, for queries on this connection."""
    db.execute(table.create_unpacked)
    for rows in _in_blocks(packed_rows(db, table)):
        insert(db, table, rows)


def pack_table(db: sqlite3.Connection, table: Schema) -> None:
    """Move the rows of an ordinary table of this name, as format 1 has, into its blocks."""
    for rows in _in_blocks(db.execute(f"SELECT * FROM {table.name}")):
        store(db, table, rows)
    db.execute(f"DROP TABLE {table.name}")


def _in_blocks(rows: Iterable[Row]) -> Iterator[list[Row]]:
    rest = iter(rows)
    while block := list(islice(rest, BLOCK_ROWS)):
        yield block


@cache
def _statement(name: str, width: int, count: int) -> str:
    row = f"({', '.join('?' * width)})"
    return f"INSERT OR IGNORE INTO {name} VALUES {', '.join([row] * count)}"
