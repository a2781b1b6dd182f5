"""Evidence of why tasks missed their deadlines."""

from collections.abc import Iterator
from typing import Any

from edgerig_recording.queries.task_groups import task_groups
from edgerig_recording.reader import Reader


def fog_misses(reader: Reader) -> Iterator[tuple[str, int, float]]:
    """Each cause (`full`, `slow` or `absent`), its tasks, and the sum of the time they had left."""
    # `idle_end_us` is when the answer would have come with no queue at the worker.
    sql = """
        WITH attempts AS (
            SELECT frame, worker, outcome, deadline_us, c.time_us,
                deadline_us - received_us AS left_us,
                c.time_us - wait_us + run_us * (outcome = 'too_late') AS idle_end_us
            FROM placements LEFT JOIN completions c USING (ticket) WHERE frame < ?
        )
        SELECT CASE
            WHEN outcome NOT NULL
                THEN CASE WHEN idle_end_us <= deadline_us THEN 'full' ELSE 'slow' END
            WHEN frame IN (SELECT frame FROM worker_frames WHERE state = 'awake') THEN 'full'
            ELSE 'absent' END, COUNT(*), TOTAL(left_us)
        FROM attempts
        WHERE worker IS NULL OR outcome = 'too_late'
            OR (outcome = 'done' AND time_us > deadline_us)
        GROUP BY 1"""
    return reader.query(sql, (reader.frames,))


def kept_from_fog(reader: Reader) -> Iterator[tuple[str, int]]:
    """Each cause, as in `fog_misses`, and the tasks that devices dropped with it in their way."""
    # A fog is full if it lacks room for what devices cannot compute, and the plan takes most of
    # that room. Devices offload all or nothing, so even the best plan may leave some. Until a
    # task has finished, the room is only a guess.
    sql = """
        WITH filled AS (
            SELECT frame FROM problems JOIN grants g USING (frame, device)
            WHERE frame * ?1 > (SELECT MIN(time_us) / 1e6 FROM completions WHERE outcome = 'done')
            GROUP BY frame
            HAVING TOTAL(fog_s_per_bit * MAX(demand_bits - local_bps * ?1, 0)) > MAX(fog_room_s)
                AND TOTAL(fog_s_per_bit * MIN(demand_bits, g.link_bps * g.airtime * ?1))
                    >= 0.7 * MAX(fog_room_s)
        )
        SELECT CASE
            WHEN fog_s_per_bit NOT NULL THEN 'full'
            WHEN frame IN (SELECT frame FROM worker_frames WHERE state = 'awake') THEN 'slow'
            ELSE 'absent' END, COUNT(*)
        FROM tasks JOIN problems USING (frame, device)
        WHERE outcome IN ('deadline', 'backlog_full')
            AND (fog_s_per_bit IS NULL AND link_bps > 0 OR frame IN filled)
        GROUP BY 1"""
    return reader.query(sql, (reader.frame_us / 1e6,))


def dropped_for_energy(reader: Reader) -> Any:
    """The dropped tasks, and the count, of devices that mostly could not pay to send half their
    backlog. Short of that, energy and airtime limit a weak link together."""
    sql = f"""
        WITH radios AS (
            SELECT device, MAX(json_extract(hello, '$.board.radio_w')) AS radio_w
            FROM devices GROUP BY 1
        ), poor AS (
            SELECT device FROM states JOIN grants USING (frame, device) JOIN radios USING (device)
            WHERE backlog_bytes > 0 AND link_bps > 0 AND frame < ?
            GROUP BY device
            HAVING AVG(2 * budget_j * link_bps < 8 * backlog_bytes * radio_w) > 0.5
        )
        SELECT COALESCE(SUM(tasks), 0), COUNT(DISTINCT device) FROM {task_groups(reader)}
        WHERE outcome IN ('deadline', 'backlog_full') AND device IN poor"""
    return reader.row(sql, (reader.frames,))


def dropped_on_arrival(reader: Reader) -> Any:
    sql = "SELECT COUNT(*) FROM tasks WHERE outcome = 'backlog_full' AND end_frame < frame"
    return reader.value(sql)


def probe_gaps(reader: Reader) -> Iterator[tuple[str, int]]:
    """Each list of reasons for missing readings, and how often it was reported."""
    sql = "SELECT gaps, COUNT(*) FROM health WHERE gaps != '' AND frame < ? GROUP BY 1"
    return reader.query(sql, (reader.frames,))
