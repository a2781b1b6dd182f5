"""Stores what many tasks have in common once. `task_arrivals` is a view that puts it back."""

import sqlite3
from collections.abc import Sequence
from operator import sub

from edgerig_recording.device_rows import ArrivalRow

CREATE = (
    """CREATE TABLE task_types (type INTEGER PRIMARY KEY, allowed_us INTEGER, size_bytes INTEGER,
        weight REAL, kind TEXT, result_bytes INTEGER, cost REAL)""",
    """CREATE TABLE typed_arrivals (device TEXT, boot INTEGER, seq INTEGER, frame INTEGER,
        reading INTEGER, arrival_us INTEGER, digest INTEGER, type INTEGER,
        PRIMARY KEY (device, boot, seq)) WITHOUT ROWID""",
    """CREATE VIEW task_arrivals AS
        SELECT device, boot, seq, frame, reading, arrival_us,
            arrival_us + allowed_us AS deadline_us, size_bytes, weight, digest, kind, result_bytes,
            cost
        FROM typed_arrivals LEFT JOIN task_types USING (type)""",
)


def split(
    db: sqlite3.Connection, rows: Sequence[ArrivalRow]
) -> dict[str, list[tuple[object, ...]]]:
    """The rows of the two tables. Each commit has types of its own, so none is looked up."""
    *task, arrival_us, deadline_us, size_bytes, weight, digest, kind, result_bytes, cost = zip(
        *rows, strict=True
    )
    allowed_us = map(sub, deadline_us, arrival_us)
    types = list(zip(allowed_us, size_bytes, weight, kind, result_bytes, cost, strict=True))
    (first,) = db.execute("SELECT COALESCE(MAX(type) + 1, 0) FROM task_types").fetchone()
    numbers = {each: number for number, each in enumerate(dict.fromkeys(types), first)}
    return {
        "task_types": [(number, *each) for each, number in numbers.items()],
        "typed_arrivals": list(
            zip(*task, arrival_us, digest, map(numbers.get, types), strict=True)
        ),
    }
