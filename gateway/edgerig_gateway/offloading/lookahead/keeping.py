"""How many tasks a device computes for itself."""

import math
from typing import Any

from edgerig_gateway.offloading.compiled import compiled
from edgerig_gateway.offloading.contract import Floats
from edgerig_gateway.offloading.lookahead.task_problem import Demands, Devices

# Local work is planned up to this share of the cores while the radio can take the rest.
_CORE_LOAD = 0.7
# Income that a store cannot hold is lost, so energy above this share of it is spent at any price.
FULL = 0.7


@compiled
def can_send(demand: Any) -> bool:
    return bool(demand.air_s < math.inf and demand.fog_s < math.inf)


@compiled
def keep(
    demands: Demands,
    devices: Devices,
    device: int,
    joule_worth: Floats,
    wait_worth: Floats,
    guess: Floats,
    sent: Floats,
    final: bool,
    local: Floats,
) -> None:
    """Fill one device's cores with what is not sent, while its energy lasts.

    Before the radio has been sold (not `final`), energy is set aside to send all the rest.
    """
    board, kinds = devices[device], demands.shape[1]
    energy_j = board.energy_j
    core_s = max(board.core_s * (1.0 if final else _CORE_LOAD) - board.busy_s, 0.0)
    for kind in range(kinds):
        demand, local[device, kind] = demands[device, kind], -1.0
        if can_send(demand):
            radio_j = demand.air_s * board.radio_w
            if final:
                energy_j -= sent[device, kind] * radio_j
            elif radio_j < demand.local_j:
                energy_j -= demand.tasks * radio_j
    for _ in range(kinds):
        first, most = -1, -math.inf
        for kind in range(kinds):
            if local[device, kind] < 0:
                demand, worth = demands[device, kind], joule_worth[device, kind]
                gain = demand.local_worth - worth * demand.local_j
                if can_send(demand) and not final:
                    sent_gain = demand.send_worth - worth * demand.air_s * board.radio_w
                    gain -= max(sent_gain - guess[device, kind], 0.0)
                use = max(demand.local_j / (board.energy_j + 1e-30), demand.local_s / board.core_s)
                if first < 0 or gain / use > most:
                    first, most = kind, gain / use if use < math.inf else -math.inf
        demand, tasks = demands[device, first], 0.0
        gain = demand.local_worth - joule_worth[device, first] * demand.local_j
        if demand.local_s < math.inf and demand.local_worth > 0:
            task_j, radio_j = demand.local_j, demand.air_s * board.radio_w
            if not final and can_send(demand) and radio_j < task_j:
                task_j -= radio_j
            left = demand.tasks - sent[device, first]
            if gain > 0:
                tasks = left - (demand.patient_tasks if gain < wait_worth[device, first] else 0)
            tasks = max(tasks, min(left, (energy_j - FULL * board.capacity_j + 1e-30) / task_j))
            tasks = min(tasks, (energy_j + 1e-30) / task_j, (core_s + 1e-30) / demand.local_s)
            tasks = max(tasks, 0.0)
            energy_j -= tasks * task_j
            core_s -= tasks * demand.local_s
        local[device, first] = tasks
