"""Totals for each device, over the complete frames."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from edgerig_recording.queries.outages import unreported_stretches
from edgerig_recording.queries.task_groups import task_groups
from edgerig_recording.queries.totals import DONE
from edgerig_recording.reader import Reader

SLOT_TOLERANCE_US = 10_000  # for the way through the broker, which the gateway cannot take off

_DEVICE_FAILED = "outcome IN ('unheard', 'device_lost', 'unreported')"
_TASKS = f"""
SELECT device, SUM(tasks) AS created, TOTAL(tasks * ({DONE})) AS done,
    TOTAL(8 * size_bytes * ({DONE})) AS delivered_bits,
    TOTAL(response_us * ({DONE})) AS response_us, TOTAL(late * ({DONE})) AS late,
    TOTAL(tasks * (outcome = 'unheard')) AS unheard, TOTAL(estimated) AS estimated_tasks,
    TOTAL(due) AS due, TOTAL(due * ({_DEVICE_FAILED})) AS due_while_failed, TOTAL(met) AS met
FROM {{groups}} GROUP BY device
"""
_GRANTS = """
SELECT device, TOTAL(predicted_bps) * :frame_us / 1e6 AS predicted_bits,
    TOTAL(predicted_j) AS predicted_j, TOTAL(offload) AS offload_frames
FROM grants WHERE frame < :frames GROUP BY device
"""
_SPENDING = """
SELECT device, TOTAL(mode = 'fallback') AS missed_grants
FROM spending WHERE frame < :frames GROUP BY device
"""
_SLOTS = f"""
SELECT device, COUNT(*) AS slots, TOTAL(first_us >= start_us - {SLOT_TOLERANCE_US}
    AND last_us <= start_us + length_us + {SLOT_TOLERANCE_US}) AS kept_slots
FROM slots LEFT JOIN grants USING (frame, device) WHERE frame < :frames GROUP BY device
"""
_HEALTH = """
SELECT device, TOTAL(throttled) AS throttled_frames, COUNT(throttled) AS watched_frames
FROM health WHERE frame < :frames GROUP BY device
"""
_GAPS = """
SELECT device, TOTAL(rssi_dbm IS NULL) AS rssi_gaps, TOTAL(rssi_dbm) AS rssi_dbm,
    COUNT(rssi_dbm) AS rssi_readings
FROM inputs WHERE frame < :frames GROUP BY device
"""
_SHORTAGES = """
SELECT device, COUNT(energy_short) AS problems, TOTAL(energy_short) AS energy_short,
    TOTAL(link_bps > 0 AND demand_bits * radio_w > energy_j * link_bps) AS energy_short_to_send
FROM problems WHERE frame < :frames AND energy_short NOT NULL GROUP BY device
"""


def device_sums(reader: Reader) -> dict[str, dict[str, float]]:
    """Each device's sums by name. A sum with no rows behind it is 0."""
    sums = defaultdict[str, dict[str, float]](lambda: defaultdict(float))
    tasks = _TASKS.format(groups=task_groups(reader))
    for sql in (tasks, _GRANTS, _SPENDING, _SLOTS, _HEALTH, _GAPS, _SHORTAGES):
        for record in reader.records(sql):
            sums[record.pop("device")].update(record)
    for device, first, end in unreported_stretches(reader):
        sums[device]["unheard_frames"] += end - first
    return sums


def device_outcomes(reader: Reader) -> dict[str, dict[str, int]]:
    """How many of each device's tasks had each outcome."""
    counts = defaultdict[str, dict[str, int]](dict)
    sql = f"SELECT device, outcome, SUM(tasks) FROM {task_groups(reader)} GROUP BY 1, 2"
    for device, outcome, count in reader.query(sql):
        counts[device][outcome] = count
    return counts


def modelled_energy(reader: Reader) -> Iterator[dict[str, Any]]:
    return reader.records("""
        SELECT device, COUNT(*) AS frames, TOTAL(idle_w) * (:frame_us / 1e6) AS idle_j,
            TOTAL(compute_j) AS compute_j, TOTAL(radio_j) AS radio_j, TOTAL(control_j) AS control_j,
            SUM(energy_source != 'modelled' AND metered_j IS NULL) AS meter_gaps
        FROM spending JOIN devices USING (device, boot) WHERE frame < :frames GROUP BY device""")


def metered_frames(reader: Reader) -> dict[str, list[list[float | None]]]:
    """Every frame of each device that has at least one meter reading."""
    sql = """
        SELECT device, frame, metered_j, compute_j, radio_j, COALESCE(control_j, 0), quiet_w
        FROM spending
        WHERE frame < ?1
            AND device IN (SELECT device FROM spending WHERE metered_j NOT NULL AND frame < ?1)
        ORDER BY frame"""
    frames = defaultdict(list)
    for device, *values in reader.query(sql, (reader.frames,)):
        frames[device].append(values)
    return frames


def local_tasks(reader: Reader) -> dict[str, list[tuple[str, float, float]]]:
    """The kind, cost and end in seconds of each task that a metered device computed itself."""
    sql = """
        SELECT device, kind, COALESCE(cost, 1), (arrival_us + response_us) / 1e6 FROM tasks
        WHERE outcome = 'local'
            AND device IN (SELECT device FROM spending WHERE metered_j NOT NULL)"""
    tasks = defaultdict(list)
    for device, kind, cost, end_s in reader.query(sql):
        tasks[device].append((kind, cost, end_s))
    return tasks
