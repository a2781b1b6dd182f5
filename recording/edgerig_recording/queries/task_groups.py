"""One pass over a run's tasks, from which the totals of the run, its devices and its kinds come."""

from edgerig_recording.reader import Reader

_DUE = "deadline_us <= :frames * :frame_us"
_GROUPS = f"""
SELECT device, boot, kind, outcome, COUNT(*) AS tasks, TOTAL(estimated) AS estimated,
    TOTAL(size_bytes) AS size_bytes, TOTAL(size_bytes * weight) AS weighted_bytes,
    TOTAL(response_us) AS response_us, TOTAL(arrival_us + response_us > deadline_us) AS late,
    TOTAL({_DUE}) AS due, TOTAL({_DUE} AND arrival_us + response_us <= deadline_us) AS met
FROM tasks GROUP BY 1, 2, 3, 4
"""


def task_groups(reader: Reader) -> str:
    """The name of a table of sums, with a row for each device, boot, kind and outcome."""
    return reader.derived("task_groups", _GROUPS)
