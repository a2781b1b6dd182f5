"""From planned numbers of tasks to a plan: a share to offload, and airtime."""

import math

import numpy as np

from edgerig_gateway.offloading.compiled import compiled
from edgerig_gateway.offloading.contract import Floats, Plan
from edgerig_gateway.offloading.lookahead.allocation import can_send
from edgerig_gateway.offloading.lookahead.task_problem import Demands, Devices, TaskProblem

_ROUND_DOWN = 1 - 1e-12


def plan_for(problem: TaskProblem, local: Floats, sent: Floats, frame_s: float) -> Plan:
    fog_s = problem.past_fog_s[0]
    shares, air_s = _orders(problem.demands, problem.devices, problem.airtime_s, fog_s, local, sent)
    return Plan(shares, air_s / frame_s)


@compiled
def _orders(
    demands: Demands,
    devices: Devices,
    airtime_s: Floats,
    fog_s: float,
    local: Floats,
    sent: Floats,
) -> tuple[Floats, Floats]:
    """More tasks may come than are expected, so senders share the airtime that is left over.

    Each gets it in proportion to the airtime of its tasks and one more, as far as the fog has room.
    """
    shares, air_s = np.zeros(demands.shape), np.zeros(len(devices))
    wanted_s, fog_wanted_s = np.zeros(len(devices)), np.zeros(len(airtime_s))
    spare_s, all_wanted_s = airtime_s.copy(), np.zeros(len(airtime_s))
    for device in range(len(devices)):
        channel = devices[device].channel
        for kind in range(demands.shape[1]):
            demand, away = demands[device, kind], sent[device, kind]
            share = shares[device, kind] = _share(demands, device, kind, local, sent)
            if share > 0 and can_send(demand) and (away > 0 or demand.tasks == 0):
                air_s[device] += away * demand.air_s
                fog_s -= away * demand.fog_s
                wanted_s[device] += (away + share) * demand.air_s
                fog_wanted_s[channel] += (away + share) * demand.fog_s
        spare_s[channel] -= air_s[device]
        all_wanted_s[channel] += wanted_s[device]
    most = max(fog_s, 0.0) / (fog_wanted_s.sum() + 1e-30)
    for device in range(len(devices)):
        channel = devices[device].channel
        if wanted_s[device] > 0:
            more = min(max(spare_s[channel], 0.0) / all_wanted_s[channel], most)
            air_s[device] = (air_s[device] + more * wanted_s[device]) * _ROUND_DOWN
    return shares, air_s


@compiled
def _share(demands: Demands, device: int, kind: int, local: Floats, sent: Floats) -> float:
    """A device cannot be told to leave a task, so one that is planned nowhere must still queue."""
    demand, kept, away = demands[device, kind], local[device, kind], sent[device, kind]
    if kept + away > 1e-6:
        if away <= 1e-6:
            return round(1 - kept / demand.tasks, 3) if sent[device].sum() <= 1e-6 else 0.0
        left = demand.tasks - kept - away
        return round(1 - (kept + left * kept / (kept + away)) / demand.tasks, 3)
    if demand.local_s == math.inf:  # the cores pass over it, while the radio would send it
        return 1.0 if demand.tasks == 0 and can_send(demand) else 0.0
    return 1.0 if can_send(demand) or sent[device].sum() <= 1e-6 else 0.0
