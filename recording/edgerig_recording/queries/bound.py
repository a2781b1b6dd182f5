"""What the bound on a run's deadlines needs to know."""

from collections import defaultdict
from typing import NamedTuple

from edgerig_recording.reader import Reader


class DueTask(NamedTuple):
    frame: int
    arrival_us: int
    deadline_us: int
    size_bytes: int
    result_bytes: int
    kind: str
    cost: float | None


def due_tasks(reader: Reader) -> dict[str, list[DueTask]]:
    """By device, in an order that does not depend on which of them were heard."""
    sql = f"""
        SELECT device, {", ".join(DueTask._fields)} FROM tasks WHERE deadline_us <= ?
        ORDER BY device, arrival_us, kind, reading"""
    tasks = defaultdict(list)
    for device, *values in reader.query(sql, (reader.frames * reader.frame_us,)):
        tasks[device].append(DueTask(*values))
    return tasks


def due_and_met(reader: Reader) -> tuple[int, int]:
    sql = """
        SELECT COUNT(*), TOTAL(arrival_us + response_us <= deadline_us) FROM tasks
        WHERE deadline_us <= ?"""
    due, met = reader.row(sql, (reader.frames * reader.frame_us,))
    return due, int(met)


def real_devices(reader: Reader) -> set[str]:
    """Only a real board reports its health or measures its signal."""
    sql = (
        "SELECT device FROM health UNION SELECT device FROM devices WHERE rssi_source = 'measured'"
    )
    return {device for (device,) in reader.query(sql)}


def missed_a_frame(reader: Reader, device: str) -> bool:
    sql = "SELECT COUNT(*) FROM spending WHERE device = ? AND frame < ? AND mode != 'fallback'"
    return bool(reader.value(sql, (device, reader.frames)) < reader.frames)


def least_slowdowns(reader: Reader) -> dict[str, float]:
    """By worker, the least run time over the advertised one. Both were rounded to microseconds."""
    sql = """
        SELECT worker, MIN((run_us + 2.0) / expected_run_us)
        FROM placements JOIN completions USING (ticket)
        WHERE outcome = 'done' AND expected_run_us > 0 GROUP BY 1"""
    return dict(reader.query(sql))
