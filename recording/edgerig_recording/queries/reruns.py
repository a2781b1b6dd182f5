"""What a run's inputs were, for replaying it, resuming it or training on it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from edgerig_recording.device_rows import ArrivalRow, DeviceRow, SpendingRow, StateRow
from edgerig_recording.problem_rows import ProblemRow
from edgerig_recording.reader import Reader
from edgerig_recording.run_rows import JournalRow
from edgerig_recording.tables import TABLES, Row

Grouped = dict[Any, list[Any]]  # the other columns of each row, by the first


def journal(reader: Reader) -> Iterator[JournalRow]:
    return reader.rows(JournalRow)


def ordered_rows(reader: Reader, table: str) -> Iterator[Row]:
    """By the table's key or, if it has none, in the order written."""
    order = ", ".join(TABLES[table].key) or "rowid"
    return reader.query(f"SELECT * FROM {reader.unpacked(table)} ORDER BY {order}")


def job_times_us(reader: Reader, job: str) -> list[int]:
    rows = (row for row in journal(reader) if row.kind == "job_done" and row.name == job)
    return [int(row.payload or 0) for row in rows]


def first_model_digests(reader: Reader) -> dict[str, str]:
    """By kind, the models that the run began with."""
    sql = "SELECT kind, digest FROM swaps WHERE action = 'start' ORDER BY rowid DESC"
    return dict(reader.query(sql))


def model_of_kind(reader: Reader, kind: str) -> dict[str, bytes]:
    return dict(reader.query("SELECT kind, content FROM models WHERE kind = ?", (kind,)))


def model_content(reader: Reader, digest: str) -> bytes | None:
    row = reader.row("SELECT content FROM models WHERE digest = ?", (digest,))
    return row[0] if row else None


def device_joins(reader: Reader) -> Iterator[DeviceRow]:
    return reader.rows(DeviceRow, "ORDER BY rowid")


def first_offers(reader: Reader) -> dict[str, str]:
    sql = "SELECT worker, offer, MIN(rowid) FROM workers GROUP BY 1"
    return {name: offer for name, offer, _ in reader.query(sql)}


def latest_ledger_rows(reader: Reader, frames: int) -> list[Row]:
    """The states, spending and arrivals of each device's last so many frames."""
    latest = """
        JOIN (SELECT device, MAX(frame) AS last FROM states GROUP BY 1) USING (device)
        WHERE frame > last - ?"""
    states = reader.query(f"SELECT states.* FROM states {latest}", (frames,))
    tasks = reader.query(f"SELECT task_arrivals.* FROM task_arrivals {latest}", (frames,))
    spent = reader.query(f"SELECT spending.* FROM spending {latest}", (frames,))
    return [
        *map(StateRow._make, states),
        *map(SpendingRow._make, spent),
        *map(ArrivalRow._make, tasks),
    ]


def problem_rows(reader: Reader) -> Iterator[ProblemRow]:
    """Those of the complete frames, by frame and channel. Format 1 has none."""
    return reader.rows(ProblemRow, "WHERE frame < ? ORDER BY frame, channel, device", reader.frames)


def granted_reports(reader: Reader) -> Iterator[Any]:
    """Frame, device, boot and the fields of `State`, for each report that got a grant."""
    return reader.query("""
        SELECT frame, device, boot, budget_j, backlog_tasks, backlog_bytes, weight, rssi_dbm
        FROM grants JOIN states USING (frame, device) JOIN inputs USING (frame, device)
        GROUP BY frame, device ORDER BY frame, device""")


def device_inputs(reader: Reader) -> Iterator[tuple[int, str, float | None, float | None, float]]:
    sql = "SELECT frame, device, rssi_dbm, income_j, weight FROM inputs WHERE frame < ?"
    return reader.query(f"{sql} ORDER BY frame", (reader.frames,))


def mote_readings(reader: Reader, mote: int) -> list[tuple[float, ...]]:
    columns = "position, temperature, humidity, light, voltage"
    sql = f"SELECT {columns} FROM {reader.unpacked('readings')} WHERE mote = ?"
    return list(reader.query(sql, (mote,)))


def boot_spans(reader: Reader) -> Grouped:
    """By device, the first and last frame that it reported in each boot."""
    sql = """
        SELECT device, MIN(frame), MAX(frame) FROM states WHERE frame < ?
        GROUP BY device, boot ORDER BY 1, 2"""
    return _grouped(reader.query(sql, (reader.frames,)))


def frames_without_grant(reader: Reader) -> dict[str, list[int]]:
    """By device. Frames in which the policy was too slow to grant anything are left out."""
    sql = """
        SELECT device, frame FROM spending WHERE mode = 'fallback' AND frame < ?
        AND frame NOT IN (SELECT frame FROM faults WHERE kind = 'overrun') ORDER BY 1, 2"""
    grouped = _grouped(reader.query(sql, (reader.frames,)))
    return {device: [frame for (frame,) in rows] for device, rows in grouped.items()}


def frames_without_worker(reader: Reader, worker: str) -> list[int]:
    sql = """
        SELECT frame FROM frames WHERE status != 'absent' AND frame NOT IN
        (SELECT frame FROM worker_frames WHERE worker = ? AND state != 'dead') ORDER BY 1"""
    return [frame for (frame,) in reader.query(sql, (worker,))]


def worker_slowdowns(reader: Reader, window_frames: int) -> Grouped:
    """By worker, each window's number and its measured run time over the advertised one."""
    sql = """
        SELECT worker, frame / ?, TOTAL(run_us) / TOTAL(expected_run_us)
        FROM placements JOIN completions USING (ticket)
        WHERE outcome = 'done' AND expected_run_us > 0 GROUP BY 1, 2 ORDER BY 1, 2"""
    return _grouped(reader.query(sql, (window_frames,)))


def worker_round_trips_us(reader: Reader) -> dict[str, float]:
    sql = """
        SELECT worker, AVG(c.time_us - p.time_us - backhaul_us - wait_us - run_us)
        FROM placements p JOIN completions c USING (ticket) WHERE outcome = 'done' GROUP BY 1"""
    return dict(reader.query(sql))


def _grouped(rows: Iterable[Any]) -> Grouped:
    grouped: Grouped = defaultdict(list)
    for first, *others in rows:
        grouped[first].append(others)
    return dict(grouped)
