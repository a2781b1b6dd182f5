"""The arrivals that a forecaster can be trained on."""

from typing import Any

from edgerig_recording.reader import Reader


def heard_stretches(reader: Reader) -> list[tuple[str, int, int, int]]:
    """The device, boot, first and last frame of each unbroken stretch of a ledger."""
    sql = """
        SELECT device, boot, MIN(frame), MAX(frame) FROM (
            SELECT *, frame - ROW_NUMBER() OVER (PARTITION BY device, boot ORDER BY frame)
                AS stretch
            FROM states WHERE frame < ?
        ) GROUP BY device, boot, stretch"""
    return list(reader.query(sql, (reader.frames,)))


def arrivals(reader: Reader, device: str, boot: int, first: int, last: int) -> list[Any]:
    sql = """
        SELECT arrival_us, size_bytes, weight, kind FROM task_arrivals
        WHERE device = ? AND boot = ? AND frame BETWEEN ? AND ? ORDER BY arrival_us"""
    return list(reader.query(sql, (device, boot, first, last)))
