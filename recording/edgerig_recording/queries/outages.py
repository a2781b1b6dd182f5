"""Evidence of when members were down, and the tasks by which to judge what that cost."""

from collections.abc import Iterator

from edgerig_recording.queries.totals import DONE
from edgerig_recording.reader import Reader

Stretch = tuple[str, int, int]  # a name, the first frame, and the frame after the last


def unreported_stretches(reader: Reader) -> Iterator[Stretch]:
    """Frames with no ledger page from a device. Those before its first count if it had tasks."""
    sql = """
        WITH gapped AS (
            SELECT device FROM (SELECT device FROM devices UNION SELECT device FROM expected_tasks)
            LEFT JOIN (
                SELECT device, COUNT(DISTINCT frame) AS pages FROM states WHERE frame < ?1
                GROUP BY 1
            ) USING (device) WHERE COALESCE(pages, 0) < ?1
        ), heard AS (
            SELECT device, frame FROM states WHERE frame < ?1 AND device IN gapped
            UNION SELECT device, ?1 FROM gapped
            UNION SELECT device, MAX(0, MIN(joined_frame)) - 1 FROM devices
                WHERE device IN gapped GROUP BY 1 HAVING MIN(joined_frame) < 0
            UNION SELECT device, -1 FROM expected_tasks WHERE frame <= 1 AND device IN gapped
        )
        SELECT device, previous + 1, frame FROM (
            SELECT *, LAG(frame) OVER (PARTITION BY device ORDER BY frame) AS previous FROM heard
        ) WHERE frame > previous + 1"""
    return reader.query(sql, (reader.frames,))


def silences(reader: Reader) -> Iterator[Stretch]:
    """From the frame in which the gateway gave a device up, until it next reported in time."""
    sql = """
        SELECT name, frame, COALESCE((
            SELECT f.frame FROM frames f WHERE f.frame >= faults.frame AND (
                EXISTS (SELECT 1 FROM grants WHERE frame = f.frame AND device = name)
                OR f.status = 'late'
                    AND EXISTS (SELECT 1 FROM states WHERE frame = f.frame AND device = name)
            ) ORDER BY 1 LIMIT 1
        ), ?1) FROM faults WHERE kind = 'silent' AND frame < ?1"""
    return reader.query(sql, (reader.frames,))


def worker_losses(reader: Reader) -> Iterator[tuple[str, int, int | None]]:
    """Each loss's worker and time in µs, and the frame in which the worker was back, if it was."""
    sql = """
        SELECT name, time_us, (
            SELECT f.frame FROM frames f CROSS JOIN worker_frames w
                ON w.frame = f.frame AND w.worker = name
            WHERE f.frame >= faults.frame AND state != 'dead' ORDER BY 1 LIMIT 1
        ) FROM faults WHERE kind = 'worker_lost' AND frame < ?"""
    return reader.query(sql, (reader.frames,))


def undecided_stretches(reader: Reader) -> Iterator[Stretch]:
    """Named by their frames' status, `absent` or `late`."""
    return reader.query("""
        SELECT status, MIN(frame), MAX(frame) + 1 FROM (
            SELECT status, frame, frame - ROW_NUMBER() OVER (PARTITION BY status ORDER BY frame) run
            FROM frames WHERE status IN ('absent', 'late')
        ) GROUP BY status, run""")


def alarms(reader: Reader) -> Iterator[tuple[str, str, int]]:
    """The name, kind and time in µs of each note that a member had gone or had started again."""
    sql = """
        SELECT name, kind, time_us FROM faults
        WHERE kind IN ('silent', 'rebooted', 'worker_lost') AND frame < ? ORDER BY time_us"""
    return reader.query(sql, (reader.frames,))


def task_times(reader: Reader) -> Iterator[tuple[str, int, int, int]]:
    """Each task's device, arrival, deadline and response, which is -1 if it was not finished."""
    return reader.query(f"""
        SELECT device, arrival_us, deadline_us, CASE WHEN {DONE} THEN response_us ELSE -1 END
        FROM tasks""")
