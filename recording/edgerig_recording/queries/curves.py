"""What the figures for papers draw from one recording."""

from typing import Any

from edgerig_recording.queries.totals import DONE
from edgerig_recording.reader import Reader

_DUE = "deadline_us <= :frames * :frame_us"


def responses(reader: Reader) -> list[dict[str, Any]]:
    """How many tasks there were of each kind and response time, by whether they fell due.

    The response time of a task with no answer is None.
    """
    return list(
        reader.records(f"""
        SELECT kind, {_DUE} AS due, CASE WHEN {DONE} THEN response_us END AS response_us,
            COUNT(*) AS tasks
        FROM tasks GROUP BY 1, 2, 3""")
    )


def sums_by_bin(reader: Reader, step: int) -> dict[int, dict[str, Any]]:
    """For bins of `step` frames, the run's totals under the names that its metrics use.

    A task counts in the bin in which it arrived, but its bits in that in which it ended. While
    a bin has a task that may yet be answered in time, `done` is 0: only its quick tasks have ended,
    so their mean would be too low.
    """
    queries = (
        f"""SELECT frame / :step AS bin, TOTAL({_DUE}) AS due,
            TOTAL({DONE}) * MIN(outcome != 'pending' OR {_DUE}) AS done,
            TOTAL({_DUE} AND arrival_us + response_us <= deadline_us) AS met,
            TOTAL(response_us * ({DONE})) AS response_us
        FROM tasks GROUP BY 1""",
        f"""SELECT MAX(frame, end_frame) / :step AS bin, TOTAL(8 * size_bytes) AS delivered_bits,
            TOTAL(8 * size_bytes * weight) AS weighted_bits
        FROM tasks WHERE {DONE} AND end_frame < :frames GROUP BY 1""",
        """SELECT frame / :step AS bin, AVG(backlog_tasks) AS backlog_tasks_mean,
            8 * AVG(backlog_bytes) AS backlog_bits_mean
        FROM states WHERE frame < :frames GROUP BY 1""",
    )
    bins: dict[int, dict[str, Any]] = {}
    for sql in queries:
        for record in reader.records(sql, {"step": step}):
            bins.setdefault(record.pop("bin"), {}).update(record)
    return bins
