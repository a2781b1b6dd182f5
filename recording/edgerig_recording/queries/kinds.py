"""Totals for each kind of task, and what a what-if needs to make its tasks again."""

from collections.abc import Iterator
from typing import Any

from edgerig_recording.queries.task_groups import task_groups
from edgerig_recording.queries.totals import DONE
from edgerig_recording.reader import Reader

# A label counts only if the task carried that very input, which a real board might not.
_LABELLED = f"""
SELECT t.kind, TOTAL({DONE}) AS labelled,
    SUM({DONE} AND answer != '' AND label = answer + 0) AS correct
FROM tasks t
JOIN (SELECT kind, COUNT(*) AS inputs FROM labels GROUP BY 1) n ON n.kind = t.kind
JOIN labels l ON l.kind = t.kind AND l.position = reading % inputs AND l.digest = t.digest
GROUP BY 1
"""


def kind_sums(reader: Reader) -> dict[str, dict[str, Any]]:
    sql = f"""
        SELECT kind, SUM(tasks) AS tasks, SUM(tasks * ({DONE})) AS done,
            SUM(tasks * (outcome IN ('fog', 'cloud'))) AS offloaded, TOTAL(due) AS due,
            TOTAL(met) AS met, TOTAL(response_us * ({DONE})) AS response_us,
            0.0 AS labelled, NULL AS correct
        FROM {task_groups(reader)} GROUP BY 1"""
    sums = {record.pop("kind"): record for record in reader.records(sql)}
    for record in reader.records(_LABELLED) if reader.row("SELECT 1 FROM labels") else ():
        sums[record.pop("kind")].update(record)
    return sums


def kind_runners(reader: Reader) -> Iterator[tuple[str, str]]:
    """Each kind, with the hello or offer of each member that finished a task of it."""
    return reader.query(f"""
        SELECT kind, hello FROM devices JOIN {task_groups(reader)} USING (device, boot)
        WHERE outcome = 'local'
        UNION
        SELECT kind, offer FROM workers JOIN (
            SELECT DISTINCT kind, worker FROM placements JOIN completions USING (ticket)
            JOIN task_arrivals USING (device, boot, seq) WHERE outcome = 'done'
        ) USING (worker)""")


def task_inputs(reader: Reader, kind: str) -> dict[int, bytes]:
    return dict(reader.query("SELECT position, body FROM task_inputs WHERE kind = ?", (kind,)))


def device_tasks(reader: Reader, device: str) -> Iterator[Any]:
    """Each task once, even if a device that rebooted logged it again."""
    sql = """
        SELECT frame, arrival_us, reading, kind, size_bytes, result_bytes, cost FROM tasks
        WHERE device = ? GROUP BY frame, arrival_us, reading, kind ORDER BY 1, 2, 3"""
    return reader.query(sql, (device,))


def unheard_kinds(reader: Reader) -> Iterator[tuple[str, str, float, bool]]:
    """Each device and kind with unheard tasks, their weight, and whether any is an estimate."""
    return reader.query("""
        SELECT device, kind, MAX(weight), MAX(estimated) FROM tasks WHERE seq IS NULL
        GROUP BY 1, 2""")
