"""A running task is never interrupted, so a long one can make an urgent one late."""

import math

import numpy as np

from edgerig_gateway.offloading.contract import Floats, Observation, WorkerLoad

_SMOOTHING = 0.2  # the weight of the newest frame


def held_up_worth(seen: Observation, worth: Floats) -> Floats | float:
    """For each device and kind, the worth of other kinds' tasks that one task on a core loses.

    Those are the ones that arrive while it runs, too early to wait for its end.
    """
    kinds = seen.by_kind
    if len(seen.kinds) == 1:
        return 0.0
    slack_s = kinds.task_deadline_s - kinds.task_local_s
    too_early_s = np.maximum(kinds.task_local_s[:, :, None] - slack_s[:, None, :], 0)
    too_early_s *= 1 - np.eye(len(seen.kinds))
    worth_a_second = worth * kinds.later_tasks / (seen.frame_s * seen.cores[:, None] ** 2)
    return np.asarray((too_early_s * worth_a_second[:, None, :]).sum(axis=2))


class FogChances:
    """For each kind, the recent chance that a task finds a worker's core free in time."""

    def __init__(self) -> None:
        self._chances: dict[str, float] = {}

    def next(self, seen: Observation) -> Floats | float:
        if len(seen.kinds) == 1:  # tasks that are all alike wait in turn, as the fog's room counts
            return 1.0
        deadlines_s = seen.by_kind.task_deadline_s.max(axis=0).tolist()
        for column, (kind, deadline_s) in enumerate(zip(seen.kinds, deadlines_s, strict=True)):
            now = max((_chance(each, column, deadline_s) for each in seen.workers), default=1.0)
            before = self._chances.get(kind, now)
            self._chances[kind] = before + _SMOOTHING * (now - before)
        return np.array([self._chances[kind] for kind in seen.kinds])


def _chance(worker: WorkerLoad, column: int, deadline_s: float) -> float:
    """With all cores busy, the wait for the first is taken to be exponential."""
    slack_s = deadline_s - worker.link_s - worker.task_s[column]
    if slack_s <= 0:
        return 0.0
    if worker.held < worker.cores or not worker.queue_s:
        return 1.0
    return 1 - math.exp(-slack_s * worker.held / worker.queue_s)
