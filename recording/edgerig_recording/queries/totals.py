"""Totals over the complete frames of a whole run."""

import math
from itertools import islice
from typing import Any

from edgerig_recording.queries.task_groups import task_groups
from edgerig_recording.reader import Reader

PLACES = ("local", "fog", "cloud")  # the outcomes of a finished task
DONE = f"outcome IN {PLACES}"
QUANTILES = (0.99, 0.5)  # highest first


def faults_by_kind(reader: Reader) -> dict[str, int]:
    return dict(reader.query("SELECT kind, COUNT(*) FROM faults GROUP BY 1"))


def finished_tasks(reader: Reader) -> dict[str, Any]:
    return reader.record(f"""
        SELECT COALESCE(SUM(tasks), 0) AS done, TOTAL(response_us) AS response_us,
            8 * TOTAL(weighted_bytes) AS weighted_bits
        FROM {task_groups(reader)} WHERE {DONE}""")


def decisions(reader: Reader, budget_us: int) -> dict[str, Any]:
    sql = """
        SELECT COUNT(decision_us) AS decisions, AVG(utility_bps) AS utility_bps,
            CASE WHEN COUNT(bound_bps) = COUNT(utility_bps)
                THEN AVG(utility_bps / NULLIF(bound_bps, 0)) END AS optimality,
            CASE WHEN COUNT(bound_bps) = COUNT(utility_bps)
                THEN MIN(utility_bps / NULLIF(bound_bps, 0)) END AS optimality_worst,
            COUNT(CASE WHEN status = 'late' THEN 1 END) AS late_frames,
            COUNT(CASE WHEN status IN ('empty', 'absent') THEN 1 END) AS undecided_frames,
            COUNT(CASE WHEN decision_us > :budget_us THEN 1 END) AS slow_decisions,
            COALESCE(SUM(malformed), 0) AS malformed
        FROM frames"""
    return reader.record(sql, budget_us=budget_us)


def backlogs(reader: Reader) -> dict[str, Any]:
    return reader.record("""
        SELECT AVG(backlog_tasks) AS backlog_tasks_mean, 8 * AVG(backlog_bytes) AS backlog_bits_mean
        FROM states WHERE frame < :frames""")


def limits(reader: Reader) -> dict[str, Any]:
    return reader.record("""
        SELECT AVG(airtime_short) AS airtime_short_ratio,
            TOTAL(energy_short) / SUM(reports) AS energy_short_ratio,
            AVG(airtime) AS airtime, AVG(control_airtime) AS control_airtime
        FROM frames WHERE airtime NOT NULL""")


def worker_energy(reader: Reader, place: str) -> dict[str, Any]:
    """Both values are None if that place had no worker."""
    sql = """
        SELECT SUM(awake_us * idle_w + parked_us * parked_w) / 1e6 AS idle_j,
            SUM(busy_us * core_w) / 1e6 AS active_j
        FROM worker_frames JOIN (
            SELECT DISTINCT worker, boot, idle_w, core_w, parked_w FROM workers WHERE place = :place
        ) USING (worker, boot)
        WHERE frame < :frames"""
    return reader.record(sql, place=place)


def response_quantiles_ms(reader: Reader, count: int) -> dict[float, float | None]:
    return _quantiles_ms(reader, f"SELECT response_us FROM tasks WHERE {DONE}", count)


def decision_quantiles_ms(reader: Reader, count: int) -> dict[float, float | None]:
    return _quantiles_ms(reader, "SELECT decision_us FROM frames", count)


def _quantiles_ms(reader: Reader, sql: str, count: int) -> dict[float, float | None]:
    """By nearest rank among `count` values, so each is one that was seen. One sort gives all."""
    quantiles: dict[float, float | None] = dict.fromkeys(QUANTILES)
    slowest, rank = reader.query(f"{sql} ORDER BY 1 DESC"), count + 1
    for share in QUANTILES if count else ():
        wanted = math.ceil(share * count)
        if wanted < rank:
            (time_us,), rank = next(islice(slowest, rank - wanted - 1, None)), wanted
        quantiles[share] = time_us / 1e3
    return quantiles
