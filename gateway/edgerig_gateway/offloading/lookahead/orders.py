"""From planned numbers of tasks to a plan: a share to offload, and airtime."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from edgerig_gateway.offloading.compiled import compiled
from edgerig_gateway.offloading.contract import Floats, Observation, Plan
from edgerig_gateway.offloading.lookahead.allocation import Allocation
from edgerig_gateway.offloading.lookahead.keeping import can_send
from edgerig_gateway.offloading.lookahead.task_problem import (
    Demands,
    Devices,
    TaskProblem,
    smallest_problem,
)
from edgerig_gateway.offloading.sparing import compile_sparing, spare_energy

_NO_TASKS = 1e-6
_ROUND_DOWN = 1 - 1e-12


def finished_plan(seen: Observation, problem: TaskProblem, allocation: Allocation) -> Plan:
    local, sent = spare_energy(seen, allocation.local, allocation.sent)
    return plan_for(problem, local, sent, seen.frame_s)


def compile_plans(allocate: Callable[[TaskProblem], Allocation]) -> None:
    """So that the first frame does not wait for the compiler."""
    problem = smallest_problem()
    local, sent, _ = allocate(problem)
    plan_for(problem, local, sent, 1.0)
    compile_sparing()


def plan_for(problem: TaskProblem, local: Floats, sent: Floats, frame_s: float) -> Plan:
    shares, air_s = _orders(problem.demands, problem.devices, problem.airtime_s, local, sent)
    return Plan(shares, air_s / frame_s)


@compiled
def _orders(
    demands: Demands, devices: Devices, airtime_s: Floats, local: Floats, sent: Floats
) -> tuple[Floats, Floats]:
    """More tasks may come than are expected, so senders share the airtime that is left over.

    Each gets it in proportion to the airtime of its tasks and one more.
    """
    shares = np.zeros(demands.shape)
    air_s, wanted_s = np.zeros(len(devices)), np.zeros(len(devices))
    used_s, all_wanted_s = np.zeros(len(airtime_s)), np.zeros(len(airtime_s))
    for device in range(len(devices)):
        sends = False
        for kind in range(demands.shape[1]):
            sends |= sent[device, kind] > _NO_TASKS
        for kind in range(demands.shape[1]):
            demand, away = demands[device, kind], sent[device, kind]
            share = shares[device, kind] = _share(demand, local[device, kind], away, sends)
            if share > 0 and can_send(demand) and (away > 0 or demand.tasks < 1):
                air_s[device] += away * demand.air_s
                wanted_s[device] += (away + share) * demand.air_s
        used_s[devices[device].channel] += air_s[device]
        all_wanted_s[devices[device].channel] += wanted_s[device]
    for device in range(len(devices)):
        channel = devices[device].channel
        if wanted_s[device] > 0:
            more = max(airtime_s[channel] - used_s[channel], 0.0) / all_wanted_s[channel]
            air_s[device] = (air_s[device] + more * wanted_s[device]) * _ROUND_DOWN
    return shares, air_s


@compiled
def _share(demand: Any, kept: float, away: float, sends: bool) -> float:
    """A device cannot be told to leave a task, so one that is planned nowhere must still queue.

    It queues for a radio with no airtime if it can, where it takes nothing from other tasks.
    """
    if away > _NO_TASKS:
        return round(away / (kept + away), 3)
    if demand.fog_s == math.inf:  # nothing is gained by waiting for the radio
        return 0.0
    if kept > _NO_TASKS:
        return 0.0 if sends else float(round(1 - kept / demand.tasks, 3))
    if demand.local_s == math.inf:  # the cores pass over it, while the radio would send it
        return 1.0 if demand.tasks < 1 and can_send(demand) else 0.0
    return 1.0 if can_send(demand) or not sends else 0.0
