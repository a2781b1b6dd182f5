"""A greedy baseline that takes tasks by deadline, while energy, airtime and the fog last."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from annotated_types import Interval
from scipy.special import pdtrc

from edgerig_gateway.offloading.budgets import Budgets
from edgerig_gateway.offloading.contract import WEIGHT_POWER, Floats, Observation, Plan, WeightPower
from edgerig_gateway.offloading.sparing import compile_sparing

_MOST_BATCHES = 4  # of one kind's waiting tasks on a device, and as many of its expected ones
_LEAST = 1e-9


@dataclass(slots=True)
class _Batch:
    """Tasks of one kind on one device, with about the same deadline."""

    deadline_s: float  # from the frame's start
    cell: tuple[int, int]  # the device and the kind
    tasks: float  # that have no place yet
    chance: float  # that they will be there


class EarliestDeadline:
    """Devices keep what they can pay for, then send what fits, then spend their reserve.

    `reserve` is a share of the store. Tasks are sent in order of deadline × cost^`thrift`, where
    the cost is a task's share of the airtime plus its share of the fog, over its weight and
    the chance that it comes.
    """

    def __init__(
        self,
        reserve: Annotated[float, Interval(ge=0, le=1)] = 0.5,
        thrift: Annotated[float, Interval(ge=0, le=10)] = 8.0,
        core_load: Annotated[float, Interval(gt=0, le=10)] = 0.6,
        fog_load: Annotated[float, Interval(gt=0, le=10)] = 1.3,
        weight_power: WeightPower = WEIGHT_POWER,
    ) -> None:
        self._reserve, self._thrift, self._terms = (
            reserve,
            thrift,
            (core_load, fog_load, weight_power),
        )
        compile_sparing()

    def decide(self, observation: Observation) -> Plan:
        budgets = Budgets.of(observation, *self._terms)
        batches = sorted(_batches(observation), key=lambda batch: batch.deadline_s)
        placing = _Placing(budgets)
        # Sending is paid for too, so the reserve is never less than that.
        sending_j = (budgets.tasks * budgets.radio_j).sum(axis=1)
        placing.keep(batches, np.maximum(self._reserve * observation.capacity_j, sending_j))
        cost = budgets.air_s / np.maximum(budgets.channel_s[budgets.channel], _LEAST)[:, None]
        cost += budgets.fog_s / max(budgets.room_s, _LEAST)
        cost /= np.maximum(budgets.weight, _LEAST)

        def turn(batch: _Batch) -> float:
            return batch.deadline_s * math.pow(cost[batch.cell] / batch.chance, self._thrift)

        placing.send(sorted(batches, key=turn))
        placing.keep(batches, np.zeros(len(sending_j)))
        return budgets.plan(placing.kept, placing.sent)


def _batches(seen: Observation) -> Iterator[_Batch]:
    """A report has only a queue's first deadline. The others are taken to be evenly spread."""
    kinds = seen.by_kind
    for device, kind in np.argwhere(kinds.present).tolist():
        cell = device, kind
        new_s = float(kinds.task_deadline_s[cell])
        first_s = min(float(kinds.queue_deadline_s[cell]), new_s)
        waiting, expected = float(kinds.queue_tasks[cell]), float(kinds.expected_tasks[cell])
        for part, tasks in _parts(waiting):
            yield _Batch(first_s + part * (new_s - first_s), cell, tasks, 1.0)
        for part, tasks in _parts(expected):
            chance = float(pdtrc(math.floor(part * expected + tasks / 2), expected))  # by Poisson
            yield _Batch(new_s + part * seen.frame_s, cell, tasks, max(chance, _LEAST))


def _parts(tasks: float) -> list[tuple[float, float]]:
    """For each batch: the share of the tasks that come before it, and its own tasks."""
    count = min(math.ceil(tasks), _MOST_BATCHES)
    return [(place / count, tasks / count) for place in range(count)]


class _Placing:
    """The tasks that have a place so far, and what is left of each budget."""

    def __init__(self, budgets: Budgets) -> None:
        self._budgets, seen = budgets, budgets.seen
        self.kept, self.sent = np.zeros((2, *budgets.tasks.shape))
        self._energy_j, self._core_s = seen.energy_j.copy(), budgets.core_s.copy()
        self._channel_s, self._room_s = budgets.channel_s.copy(), budgets.room_s

    def keep(self, batches: Iterable[_Batch], reserve_j: Floats) -> None:
        budgets = self._budgets
        for batch in batches:
            cell, device = batch.cell, batch.cell[0]
            joules, seconds = budgets.local_j[cell], budgets.seen.by_kind.task_local_s[cell]
            if batch.tasks and budgets.can_keep[cell] and seconds <= batch.deadline_s:
                spare_j = self._energy_j[device] - reserve_j[device]
                tasks = _take(batch, (spare_j, joules), (self._core_s[device], seconds))
                self.kept[cell] += tasks
                self._energy_j[device] -= tasks * joules
                self._core_s[device] -= tasks * seconds

    def send(self, batches: Iterable[_Batch]) -> None:
        budgets, workers = self._budgets, self._budgets.seen.workers
        quickest_s = [
            min((worker.link_s + worker.task_s[kind] for worker in workers), default=0.0)
            for kind in range(len(budgets.seen.kinds))
        ]
        for batch in batches:
            cell, (device, kind) = batch.cell, batch.cell
            joules, air_s, fog_s = budgets.radio_j[cell], budgets.air_s[cell], budgets.fog_s[cell]
            in_time = air_s + quickest_s[kind] <= batch.deadline_s
            if batch.tasks and budgets.can_send[cell] and in_time:
                channel = budgets.channel[device]
                tasks = _take(
                    batch,
                    (self._energy_j[device], joules),
                    (self._channel_s[channel], air_s),
                    (self._room_s, fog_s),
                )
                self.sent[cell] += tasks
                self._energy_j[device] -= tasks * joules
                self._channel_s[channel] -= tasks * air_s
                self._room_s -= tasks * fog_s


def _take(batch: _Batch, *budgets: tuple[float, float]) -> float:
    """Take as many tasks from the batch as fit. A budget is what is left, and a task's cost."""
    tasks = max(0.0, min([batch.tasks, *(left / cost for left, cost in budgets if cost > 0)]))
    batch.tasks -= tasks
    return tasks
