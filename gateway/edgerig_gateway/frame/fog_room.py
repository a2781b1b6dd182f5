"""How much more work the workers can finish in time. docs/offloading.md gives the rules.

Work is counted in reference seconds: the time on one core of the first worker, as it advertises
itself. Other times are seconds from the frame's start.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from heapq import heapreplace
from typing import NamedTuple

import numpy as np

from edgerig_gateway.dispatch.backhaul import Backhaul
from edgerig_gateway.dispatch.worker_pool import PooledWorker
from edgerig_gateway.offloading.contract import Bools, Floats, KindTable
from edgerig_gateway.settings import GatewaySettings
from edgerig_protocol.board import Board
from edgerig_protocol.tasks import TaskKind, run_s

# In one frame of so many, a worker that has not been measured lately counts at its best speed.
RETRY_FRAMES = 10
# While a worker is parked, the others are offered this much more. That load is what wakes it.
WAKING_SHARE = 0.25
_LEAST_S = 1e-9


class Room(NamedTuple):
    room_s: float
    task_s: Floats  # by device and kind; inf if no worker could return it in time


class _KindLoad(NamedTuple):
    """The whole fleet's tasks of one kind that could be back in time."""

    column: int
    work_s: float
    task_s: float
    first_s: float  # when the first could reach a worker
    deadline_s: float  # from a task's arrival
    last_s: float  # the deadline of the last one that is sent in this frame


def reference_board(members: Sequence[PooledWorker]) -> Board | None:
    return members[0].node.offer.board if members else None


@dataclass(frozen=True, slots=True)
class Fog:
    """The workers as a frame is decided."""

    settings: GatewaySettings
    frame: int
    members: Sequence[PooledWorker]  # parked and dead ones too
    # Every device had lost the gateway too, so workers that fell silent are probably coming back.
    after_outage: bool = False

    def room(
        self,
        kinds: Sequence[TaskKind | None],
        table: KindTable,
        access_points: Sequence[str | None],
        on_arrival: Bools,
    ) -> Room:
        """`table.task_fog_s` has each task's reference seconds, whether it is in time or not."""
        workers = [each for each in self.members if each.state != "dead" or self.after_outage]
        reference = reference_board(self.members)
        if not (workers and reference):
            return Room(0.0, np.where(table.present, np.inf, 0.0))
        usual_s = [max(run_s(reference, kind.cost), _LEAST_S) if kind else 1 for kind in kinds]
        runs_s = [self._runs_s(each, kinds) for each in workers]
        ready_s = np.where(on_arrival, 0.0, self.settings.slots_us / 1e6)[:, None]
        ready_s = ready_s + table.task_air_s
        in_time = np.zeros(ready_s.shape, np.bool_)
        places = np.array(access_points) if self.settings.network.backhaul else None
        for place in {None} if places is None else set(access_points):
            away_s, core_s = self._quickest(place, kinds, workers, runs_s)
            back_s = ready_s + away_s + np.maximum(table.task_fog_s, _LEAST_S) / usual_s * core_s
            here = slice(None) if places is None else places == place
            in_time[here] = (back_s <= table.task_deadline_s)[here]
        task_s = np.where(in_time | ~table.present, table.task_fog_s, np.inf)
        loads = self._kind_loads(table, in_time & table.present, ready_s, on_arrival, usual_s)
        return Room(self._room_s(workers, runs_s, loads), task_s)

    def _is_retried(self, worker: PooledWorker) -> bool:
        if all(each.measured_us == -math.inf for each in self.members):
            return True
        stale_us = (self.frame - RETRY_FRAMES // 2) * self.settings.frame_us
        return self.frame % RETRY_FRAMES == 0 and worker.measured_us < stale_us

    def _runs_s(self, worker: PooledWorker, kinds: Sequence[TaskKind | None]) -> list[float]:
        """One core's time for a mean task of each kind."""
        runs_s = worker.task_s(kinds)
        if not self._is_retried(worker):
            return list(runs_s)
        best_case_s = []
        for kind, seconds in zip(kinds, runs_s, strict=True):
            if kind and seconds < math.inf:
                best = worker.best_slowdowns.get(kind.name)
                seconds *= min(1.0, (best or 1.0) / worker.slowdown)
                if best is None and seconds > kind.deadline_us / 1e6:  # its profile may be too slow
                    seconds = kind.deadline_us / 2e6
            best_case_s.append(seconds)
        return best_case_s

    def _quickest(
        self,
        access_point: str | None,
        kinds: Sequence[TaskKind | None],
        workers: Sequence[PooledWorker],
        runs_s: Sequence[Sequence[float]],
    ) -> Floats:
        """Two rows: each kind's time on the way and on a core, where it is back soonest."""
        network, quickest = self.settings.network, []
        wires = network.backhaul and Backhaul(network.backhaul, network.workers, lambda name: name)
        for column, kind in enumerate(kinds):
            options = []
            for worker, seconds in zip(workers, runs_s, strict=True):
                away_us = worker.node.offer.link_us
                if wires and kind and access_point:
                    away_us += wires.round_trip_us(access_point, kind, worker.node)
                options.append((away_us / 1e6, seconds[column]))
            quickest.append(min(options, key=sum))
        return np.array(quickest).reshape(-1, 2).T

    def _kind_loads(
        self,
        table: KindTable,
        in_time: Bools,
        ready_s: Floats,
        on_arrival: Bools,
        usual_s: Sequence[float],
    ) -> list[_KindLoad]:
        # A trace of each kind keeps the room meaningful in a frame with no demand.
        tasks = table.queue_tasks + table.expected_tasks + 1e-6
        work_s = (in_time * tasks * np.maximum(table.task_fog_s, _LEAST_S)).sum(axis=0)
        last_s = table.task_deadline_s + on_arrival[:, None] * self.settings.frame_s
        first_s = ready_s.min(axis=0, where=in_time, initial=np.inf)
        last_s = last_s.max(axis=0, where=in_time, initial=0.0)
        deadline_s = table.task_deadline_s.max(axis=0, where=in_time, initial=0.0)
        times_s = first_s.tolist(), deadline_s.tolist(), last_s.tolist()
        columns = zip(work_s.tolist(), usual_s, *times_s, strict=True)
        return [_KindLoad(column, *each) for column, each in enumerate(columns) if each[0]]

    def _room_s(
        self,
        workers: Sequence[PooledWorker],
        runs_s: Sequence[Sequence[float]],
        loads: Sequence[_KindLoad],
    ) -> float:
        awake_s = parked_s = 0.0
        for worker, seconds in zip(workers, runs_s, strict=True):
            if worker.state == "parked":
                parked_s += self._worker_room_s(worker, seconds, loads, 0.0)
                from_s = worker.node.offer.wake_us / 1e6
            else:
                from_s = (worker.ready_us - self.frame * self.settings.frame_us) / 1e6
            awake_s += self._worker_room_s(worker, seconds, loads, from_s)
        return awake_s + WAKING_SHARE * min(parked_s, awake_s or parked_s)

    def _worker_room_s(
        self,
        worker: PooledWorker,
        runs_s: Sequence[float],
        loads: Sequence[_KindLoad],
        from_s: float,
    ) -> float:
        link_s = worker.node.offer.link_us / 1e6
        served, work_s, tasks, own_s, weighted_last_s = 0, 0.0, 0.0, 0.0, 0.0
        start_s = soonest_last_s = math.inf
        for column, kind_work_s, task_s, first_s, deadline_s, last_s in loads:
            if first_s + link_s + runs_s[column] <= deadline_s:
                served += 1
                work_s += kind_work_s
                tasks += kind_work_s / task_s
                own_s += kind_work_s / task_s * runs_s[column]
                weighted_last_s += kind_work_s * last_s
                start_s, soonest_last_s = min(start_s, first_s), min(soonest_last_s, last_s)
        if not served:
            return 0.0
        next_s = start_s + self.settings.frame_s  # when the next frame's tasks begin to come
        # The queue that is left for them keeps the cores busy, and must not make them late.
        queue_s = (soonest_last_s - link_s - next_s) / 2
        end_s = min(weighted_last_s / work_s - link_s, next_s + max(own_s / tasks, queue_s))
        start_s = max(start_s, from_s)
        starts_s = [each if each > start_s else start_s for each in self._cores_free_s(worker)]
        free_s = sum([end_s - each for each in starts_s if each < end_s])
        room_s = free_s * work_s / max(own_s, _LEAST_S * work_s)
        # It has no use for the room that its own kinds do not fill.
        return room_s if served == len(loads) else min(room_s, work_s)

    def _cores_free_s(self, worker: PooledWorker) -> list[float]:
        """When each core will have run the tasks that it holds, but for those that are too late."""
        node, start_us = worker.node, self.frame * self.settings.frame_us
        # The tasks that it runs began no later than its last answer, unless they came after that.
        free_us = [worker.measured_us] * node.cores
        for place, (request, at_us) in enumerate(node.held.values()):
            end_us = max(free_us[0], at_us) + worker.slowdown * node.run_us(request)
            if place < node.cores or end_us + node.offer.link_us <= request.deadline_us:
                heapreplace(free_us, end_us)
        return [(each - start_us) / 1e6 for each in free_us]
