"""Which fog workers to keep awake, and how much of their room to keep for urgent tasks."""

import math
from collections import defaultdict, deque
from collections.abc import Mapping, Sequence

import numpy as np

from edgerig_gateway.forecast.contract import (
    PLANNED_FRAMES,
    ArrivalForecast,
    Demand,
    FogWorker,
    Forecast,
    Provision,
)
from edgerig_gateway.forecast.requests import Floats
from edgerig_gateway.forecast.streams import Streams
from edgerig_protocol.tasks import TaskCost, run_s

Totals = tuple[float, float]  # of tasks
_ALL, _URGENT = 0, 1  # their places in it

MOST_RESERVED_SHARE = 0.5
_SHARE_FRAMES = 20  # over which the share of tasks that is offloaded is averaged
_ERROR_FRAMES = 64  # whose errors set the margin
# A parked worker must be this much quicker to displace one that is awake, or noise in measured
# speeds would swap equal workers for ever.
_DISPLACING_SPEEDUP = 1.5
# A worker that was parked for being slow is woken now and then, in case it has recovered.
_RECHECK_EVERY_FRAMES, _RECHECK_FRAMES = 30, 4


def mean_task_s(demand: Demand) -> dict[str, float]:
    """Each fog worker's time for a task of the mean cost."""
    mix: dict[TaskCost, float] = defaultdict(float)
    for device in demand.devices:
        for weight, cost in device.costs:
            mix[cost] += weight
    mix = mix or {TaskCost(1.0, "bits"): 1.0}
    times_s = {}
    for worker in demand.fog:
        total_s = sum(weight * run_s(worker.offer.board, cost) for cost, weight in mix.items())
        times_s[worker.name] = total_s / sum(mix.values()) * worker.slowdown
    return times_s


def enough_workers(
    fog: Sequence[FogWorker], task_s: Mapping[str, float], tasks: float, core_s: float
) -> list[FogWorker]:
    """The quickest workers, at least one, that run `tasks` if each core works for `core_s`."""

    def rank(worker: FogWorker) -> float:
        return task_s[worker.name] * (_DISPLACING_SPEEDUP if worker.state == "parked" else 1)

    chosen = []
    for worker in sorted(fog, key=rank):
        chosen.append(worker)
        tasks -= core_s * worker.offer.board.cores / max(task_s[worker.name], 1e-9)
        if tasks <= 0:
            break
    return chosen


def reserved_share(awake: Sequence[FogWorker], tasks: float, urgent_tasks: float) -> float:
    """Room for the urgent tasks that are expected, but no more than their share of the load."""
    if not (awake and urgent_tasks):
        return 0.0
    rooms = [worker.most_tasks for worker in awake]
    share = min(urgent_tasks / max(sum(rooms), tasks), MOST_RESERVED_SHARE)
    # In whole tasks of the smallest worker, which a fraction could close to all other tasks.
    return math.floor(share * min(rooms)) / min(rooms)


class ErrorMargin:
    """How many tasks more than forecast to provide for: a quantile of the latest errors.

    A forecast is a mean, and a worker too few costs much more than a worker too many.
    """

    def __init__(self, quantile: float) -> None:
        self._quantile = quantile
        self._waiting: deque[tuple[int, float]] = deque()  # forecasts, with the frame that tells
        self._errors: deque[float] = deque(maxlen=_ERROR_FRAMES)

    def after(self, demand: Demand, arrived: float, forecast: float | None, lead: int) -> float:
        """`arrived` is from this frame's reports, and `forecast` is for the frame `lead` ahead."""
        waiting = self._waiting
        while len(waiting) > 1 and waiting[1][0] <= demand.frame:
            waiting.popleft()
        if waiting:  # at first none is due yet, and the oldest stands in
            self._errors.append(arrived - waiting[0][1])
        if forecast is None or not self._quantile:
            waiting.clear()
            return 0.0
        waiting.append((demand.frame + lead + _start_on_arrival(demand), forecast))
        errors = sorted(self._errors) or [0.0]
        return max(0.0, errors[math.ceil(self._quantile * len(errors)) - 1])


class FogProvisioner:
    """Plans the frame that a worker woken now would first serve.

    Every method shares this, so that they differ in their forecast alone. With no forecast, or
    none yet, it reacts: it plans for the load that has just been granted, and reserves nothing.
    """

    def __init__(
        self, forecast: Forecast | None, utilisation: float, error_quantile: float = 0
    ) -> None:
        self._forecast, self._utilisation = forecast, utilisation
        self._margin = ErrorMargin(error_quantile)
        self._plans: deque[float] = deque()  # fog tasks, for each frame up to the one planned
        # Each frame's tasks that arrived, and that were granted.
        self._arrived: deque[Totals] = deque(maxlen=_SHARE_FRAMES)
        self._granted: deque[Totals] = deque(maxlen=_SHARE_FRAMES)

    def provide(self, demand: Demand) -> Provision:
        wake_us = max((worker.offer.wake_us for worker in demand.fog), default=0)
        lead = max(1, math.ceil(wake_us / demand.frame_us))
        self._arrived.append(_totals(demand, [len(each.arrivals_us) for each in demand.devices]))
        self._granted.append((demand.granted_tasks, demand.granted_urgent_tasks))
        forecast, tasks, urgent_tasks = None, None, None
        if self._forecast:
            ahead = np.array([*range(PLANNED_FRAMES), lead - 1, lead])
            forecast = self._forecast.arrivals(demand, ahead)
        else:
            tasks, urgent_tasks = self._arrived[-1]
        share, urgent_share = self._offloaded_share(_ALL), self._offloaded_share(_URGENT)
        load, urgent_load = demand.granted_tasks, 0.0
        if forecast:
            tasks, urgent_tasks = _totals(demand, _starting_at_lead(demand, forecast))
            load, urgent_load = tasks * share, urgent_tasks * urgent_share
        margin = self._margin.after(demand, self._arrived[-1][0], tasks if forecast else None, lead)
        self._plans.append(load + margin * share)
        while len(self._plans) > lead:
            self._plans.popleft()

        # A worker parked now could not be back for any of the planned frames. For this frame's
        # own load it is too late to wake one, and not too late to keep one.
        ready = [each for each in demand.fog if each.state == "awake" or not each.offer.wake_us]
        now_tasks = demand.granted_tasks + sum(worker.held for worker in demand.fog)
        task_s, core_s = mean_task_s(demand), self._utilisation * demand.frame_us / 1e6
        awake = {
            worker.name: worker
            for fog, peak in ((demand.fog, max(self._plans)), (ready, now_tasks))
            for worker in enough_workers(fog, task_s, peak, core_s)
        }
        reserved = reserved_share(list(awake.values()), load, urgent_load)
        if demand.frame % (_RECHECK_EVERY_FRAMES + lead) < _RECHECK_FRAMES + lead:
            awake |= {
                worker.name: worker
                for worker in _worth_rechecking(demand.fog, list(awake.values()))
            }
        if forecast is None and demand.frame == 0 and _start_on_arrival(demand):
            awake = {worker.name: worker for worker in demand.fog}  # no task has been seen yet
        return Provision(
            demand.frame + lead, tasks, urgent_tasks, frozenset(awake), reserved, forecast
        )

    def _offloaded_share(self, which: int) -> float:
        """A forecast is of arrivals, and the policy sends only some of those to the fog."""
        arrived = sum([totals[which] for totals in self._arrived])
        granted = sum([totals[which] for totals in self._granted])
        return min(granted / max(arrived, 1), 1) if arrived > 0 else 1


def _start_on_arrival(demand: Demand) -> bool:
    return any(device.starts_on_arrival for device in demand.devices)


def _starting_at_lead(demand: Demand, forecast: ArrivalForecast) -> Floats:
    """By device. In the slotted model, a frame starts the tasks that arrived in the one before."""
    streams = Streams(demand.devices)
    tasks = np.where(streams.starts_on_arrival, forecast.tasks[:, -1], forecast.tasks[:, -2])
    by_device = np.bincount(streams.devices, np.nan_to_num(tasks), len(demand.devices))
    return np.asarray(by_device, dtype=np.float64)


def _worth_rechecking(fog: Sequence[FogWorker], awake: Sequence[FogWorker]) -> list[FogWorker]:
    """Those measured to be slow that, at their advertised speed, would displace an awake one."""
    slowest_s = max((each.offer.board.run_s(1, 1) * each.slowdown for each in awake), default=0)
    return [
        worker
        for worker in fog
        if worker.slowdown > _DISPLACING_SPEEDUP
        and worker.offer.board.run_s(1, 1) * _DISPLACING_SPEEDUP < slowest_s
    ]


def _totals(demand: Demand, by_device: Floats | Sequence[int]) -> Totals:
    tasks = np.asarray(by_device, dtype=np.float64)
    urgent = np.array([device.urgent for device in demand.devices], dtype=np.bool_)
    return float(tasks.sum()), float(tasks[urgent].sum())
