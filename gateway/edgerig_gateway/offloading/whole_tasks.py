"""The tasks that a device's energy really pays for.

A plan counts parts of tasks, but a device saves up for whole ones. What stays in its store must not
be predicted to be spent again in every frame.
"""

from functools import cache

import numpy as np

from edgerig_gateway.offloading.compiled import compiled
from edgerig_gateway.offloading.contract import Floats
from edgerig_gateway.offloading.sorting import ascending

_SLACK = 1e-6


@compiled
def computed_whole(
    demand: Floats, planned: Floats, affordable: Floats, task_bits: Floats
) -> tuple[Floats, Floats]:
    """Each device's mean tasks and bits, if it takes whole tasks of its cheapest kinds first.

    `demand` has the tasks, the bits and the local seconds that are kept, each by device and kind.
    `planned` and `affordable` count mean tasks, of `task_bits` each.
    """
    paid, paid_bits = planned.copy(), planned * task_bits
    for device in range(len(planned)):
        tasks, bits, local_s = demand[0, device], demand[1, device], demand[2, device]
        all_tasks = all_s = 0.0
        for kind in range(len(tasks)):
            all_tasks, all_s = all_tasks + tasks[kind], all_s + local_s[kind]
        if all_s == 0:
            continue
        # If it is short of time and not of energy, every kind loses the same part.
        part = planned[device] / all_tasks if planned[device] < affordable[device] - _SLACK else 1.0
        sizes = local_s / (tasks + 1e-30) / (all_s / all_tasks)  # in mean tasks
        paid[device] = paid_bits[device] = 0.0
        for kind in ascending(sizes):
            left = max(affordable[device] - paid[device], 0.0)
            count = min(part * tasks[kind], np.floor((left + _SLACK) / sizes[kind]))
            paid[device] += count * sizes[kind]
            paid_bits[device] += count * bits[kind] / (tasks[kind] + 1e-30)
    return paid, paid_bits


@cache
def load_whole_tasks() -> None:
    """So that the first frame does not wait for the compiler."""
    computed_whole(np.ones((3, 1, 1)), np.ones(1), np.ones(1), np.ones(1))
