"""What a report draws: values over time, in bins of `step` frames."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from edgerig_recording.queries.totals import DONE
from edgerig_recording.reader import Reader


class Series(NamedTuple):
    table: str
    aggregates: tuple[str, ...]
    member: str = "NULL"  # the column that splits it into a row for each device or worker
    frame: str = "frame"


# Rounded, because the optimum is raised by about 1e-9 to cover the solver's own rounding.
_GAP = "ROUND(100 * (1 - utility_bps / NULLIF(bound_bps, 0)), 5)"
GAP = Series("frames", (f"AVG({_GAP})", f"MAX({_GAP})"))
DECISION_MS = Series("frames", ("AVG(decision_us / 1e3)", "MAX(decision_us / 1e3)"))
UTILITY = Series("frames", ("AVG(utility_bps)",))
AIRTIME = Series("frames", ("AVG(airtime)", "AVG(control_airtime)", "NULLIF(COUNT(airtime), 0)"))
GRANTED_AIRTIME = Series("grants", ("TOTAL(airtime)",))
FORECASTS = Series("forecasts", ("AVG(tasks)", "AVG(urgent_tasks)"), frame="for_frame")
GRANTS = Series("grants", ("100 * AVG(offload)", "100 * AVG(airtime)"), "device")
STATES = Series("states", ("1e3 * AVG(budget_j)", "AVG(backlog_tasks)"), "device")
INPUTS = Series("inputs", ("AVG(rssi_dbm)", "1e3 * AVG(income_j)"), "device")
HEALTH = Series("health", ("AVG(temperature_c)", "100 * AVG(cpu_share)"), "device")
# At a run's end only the quick tasks have ended, so a bin with many pending has no value.
_SETTLED = "CASE WHEN AVG(outcome = 'pending') < 0.1 THEN {} END"
_MET = "COALESCE(arrival_us + response_us <= deadline_us, 0)"
SERVICE = Series(
    "(SELECT *, MAX(0, arrival_us) / :frame_us AS arrived FROM tasks)",
    (
        _SETTLED.format(f"100 * AVG(CASE WHEN deadline_us <= :frames * :frame_us THEN {_MET} END)"),
        _SETTLED.format(f"AVG(CASE WHEN {DONE} THEN response_us / 1e3 END)"),
    ),
    frame="arrived",
)
_BY_WORKERS = f"100 * AVG(CASE WHEN {DONE} THEN outcome != 'local' END)"
OFFLOADED = Series("tasks", (_SETTLED.format(_BY_WORKERS),), "device")
PROBABILITIES = Series("worker_frames", ("AVG(probability)",), "worker")
WORKER_LOAD = Series(
    "worker_frames JOIN (SELECT DISTINCT worker, boot, cores FROM workers) USING (worker, boot)",
    ("AVG(1e2 * busy_us / cores / :frame_us)", "AVG(1e2 * awake_us / :frame_us)"),
    "worker",
)


def binned(reader: Reader, series: Series, step: int) -> Iterator[Any]:
    """Rows of the bin, the member and each aggregate."""
    table, aggregates, member, frame = series
    sql = f"""
        SELECT {frame} / :step, {member}, {", ".join(aggregates)} FROM {table}
        WHERE {frame} >= 0 AND {frame} < :frames GROUP BY 1, 2"""
    return _rows(reader, sql, step)


def task_flow(reader: Reader, step: int) -> Iterator[Any]:
    """Bin of creation, bin of the end, outcome, tasks, urgent tasks and weighted bits."""
    sql = """
        SELECT frame / :step, CASE WHEN end_frame < :frames THEN end_frame / :step END, outcome,
            COUNT(*), TOTAL(weight >= 1), TOTAL(8 * size_bytes * weight)
        FROM tasks GROUP BY 1, 2, 3"""
    return _rows(reader, sql, step)


def faults_seen(reader: Reader, step: int) -> list[Any]:
    """Kind, bin, count, first sender and count of senders."""
    sql = """
        SELECT kind, MAX(0, MIN(frame, :frames - 1)) / :step, COUNT(*), MIN(name),
            COUNT(DISTINCT name)
        FROM faults GROUP BY 1, 2"""
    return list(_rows(reader, sql, step))


def latest_faults(reader: Reader, first_frame: int, count: int) -> list[Any]:
    sql = "SELECT frame + ?, name, kind, detail FROM faults ORDER BY rowid DESC LIMIT ?"
    return list(reader.query(sql, (first_frame, count)))[::-1]


def response_histogram(reader: Reader, step_us: int) -> Iterator[tuple[str, str, int, int]]:
    """Kind, outcome, steps of response time, and tasks."""
    sql = f"""
        SELECT kind, outcome, (response_us + ?1 - 1) / ?1, COUNT(*) FROM tasks WHERE {DONE}
        GROUP BY 1, 2, 3"""
    return reader.query(sql, (step_us,))


def deadlines_ms(reader: Reader) -> list[tuple[str, float]]:
    """Each kind whose tasks all had the same time to their deadline, and that time."""
    sql = """
        SELECT kind, MIN(deadline_us - arrival_us) / 1e3 FROM task_arrivals GROUP BY 1
        HAVING MIN(deadline_us - arrival_us) = MAX(deadline_us - arrival_us) ORDER BY 2"""
    return list(reader.query(sql))


def frames_with_slots(reader: Reader) -> list[int]:
    return [frame for (frame,) in reader.query("SELECT frame FROM frames WHERE offloaders > 0")]


def slots_ms(reader: Reader, frame: int) -> list[Any]:
    sql = """
        SELECT device, start_us / 1e3, length_us / 1e3, first_us / 1e3, last_us / 1e3
        FROM grants LEFT JOIN slots USING (frame, device) WHERE frame = ? AND start_us NOT NULL
        ORDER BY start_us"""
    return list(reader.query(sql, (frame,)))


def _rows(reader: Reader, sql: str, step: int) -> Iterator[Any]:
    return reader.query(sql, {"step": step, "frames": reader.frames, "frame_us": reader.frame_us})
