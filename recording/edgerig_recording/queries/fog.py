"""The offloaded tasks and the fog workers, as the gateway saw them in the complete frames."""

from typing import Any

from edgerig_recording.reader import Reader

_END_US = ":frames * :frame_us"
# One row for each offloaded task, however often it was placed. SQLite takes the bare columns from
# the row that gives a lone MIN or MAX. A task that was dropped as too late ends when its answer
# would have come, past its deadline.
_TASKS = f"""
WITH places AS (SELECT worker, place, MAX(rowid) FROM workers GROUP BY worker)
SELECT received_us, deadline_us, place, outcome, COUNT(*) AS attempts,
    MIN(CASE WHEN c.time_us >= {_END_US} THEN NULL WHEN outcome = 'done' THEN c.time_us
        WHEN outcome = 'too_late' THEN MAX(c.time_us + run_us, deadline_us + 1) END) AS ended_us
FROM placements p LEFT JOIN completions c USING (ticket) LEFT JOIN places USING (worker)
WHERE frame < :frames GROUP BY device, boot, seq
"""


def task_totals(reader: Reader) -> Any:
    """Tasks, attempts, ended, answered, in the cloud, makespan, response, delay, due and met."""
    sql = f"""
        SELECT COUNT(*), TOTAL(attempts), COUNT(ended_us),
            TOTAL(ended_us NOT NULL AND outcome = 'done'),
            TOTAL(ended_us NOT NULL AND outcome = 'done' AND place = 'cloud'),
            MAX(ended_us) - MIN(received_us), TOTAL(ended_us - received_us),
            TOTAL(MAX(ended_us - deadline_us, 0)),
            TOTAL(deadline_us < ?1), TOTAL(deadline_us < ?1 AND ended_us <= deadline_us)
        FROM {_offloaded_tasks(reader)}"""
    return reader.row(sql, (reader.frames * reader.frame_us,))


def slowest_responses_us(reader: Reader, count: int) -> list[int]:
    sql = f"""
        SELECT ended_us - received_us FROM {_offloaded_tasks(reader)}
        WHERE ended_us NOT NULL ORDER BY 1 DESC LIMIT ?"""
    return [us for (us,) in reader.query(sql, (count,))]


def _offloaded_tasks(reader: Reader) -> str:
    return reader.derived("offloaded_tasks", _TASKS)


def core_times_us(reader: Reader) -> list[tuple[float, float]]:
    """The busy and the awake core time of each fog worker that was ever awake."""
    sql = """
        SELECT TOTAL(busy_us), TOTAL(awake_us * cores)
        FROM worker_frames JOIN (SELECT DISTINCT worker, boot, cores, place FROM workers)
            USING (worker, boot)
        WHERE place = 'fog' AND frame < ? GROUP BY worker HAVING TOTAL(awake_us) > 0"""
    return list(reader.query(sql, (reader.frames,)))


def parked_share(reader: Reader) -> Any:
    sql = """
        SELECT TOTAL(parked_us) / TOTAL(awake_us + parked_us) FROM worker_frames
        WHERE frame < ? AND worker IN (SELECT worker FROM workers WHERE place = 'fog')"""
    return reader.value(sql, (reader.frames,))


def last_answers_us(reader: Reader) -> list[int]:
    sql = """
        SELECT COALESCE(last_us, 0) FROM (SELECT DISTINCT worker FROM workers WHERE place = 'fog')
        LEFT JOIN (
            SELECT worker, MAX(c.time_us) AS last_us
            FROM placements JOIN completions c USING (ticket)
            WHERE outcome = 'done' AND c.time_us < ? GROUP BY worker
        ) USING (worker)"""
    return [us for (us,) in reader.query(sql, (reader.frames * reader.frame_us,))]


def dispatch_us(reader: Reader) -> Any:
    return reader.value("SELECT TOTAL(dispatch_us) FROM frames")
