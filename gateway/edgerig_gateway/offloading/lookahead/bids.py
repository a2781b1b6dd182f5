"""What each task would gain by being sent, over what else would become of it."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edgerig_gateway.offloading.compiled import compiled
from edgerig_gateway.offloading.contract import Floats
from edgerig_gateway.offloading.lookahead.keeping import FULL, can_send
from edgerig_gateway.offloading.lookahead.task_problem import Demands, Devices

# Tasks of one device and kind that gain the same.
_BID = np.dtype([("device", np.int64), ("kind", np.int64), ("tasks", float), ("gain", float)])
_MOST_BIDS = 5  # for one device and kind
# Waiting is worth at most this share of what sending gains, or airtime would stand idle.
_MOST_WAITING = 0.88
_NO_TASKS = 1e-9


@compiled
def bids_for(
    demands: Demands, devices: Devices, joule_worth: Floats, wait_worth: Floats, local: Floats
) -> NDArray[Any]:
    """Tasks are sent oldest first: those that would be lost, then those that could wait.

    Those in `local` bid too, but for the ones that a full store pays for. Airtime for a task that
    does not arrive is wasted, while waiting for it costs little. So a gain is scaled by the square
    of the chance that its task comes.
    """
    bids, count = np.empty(_MOST_BIDS * demands.size, _BID), 0
    for device in range(demands.shape[0]):
        board, kept_j = devices[device], 1e-30
        for kind in range(demands.shape[1]):
            kept_j += local[device, kind] * demands[device, kind].local_j
        paid_share = 1 - max(0.0, board.energy_j - FULL * board.capacity_j) / kept_j
        for kind in range(demands.shape[1]):
            demand, kept = demands[device, kind], local[device, kind]
            if not (can_send(demand) and demand.tasks > 0):
                continue
            worth, others = joule_worth[device, kind], demand.tasks - kept
            gain = demand.send_worth - worth * demand.air_s * board.radio_w
            waiting = min(wait_worth[device, kind], _MOST_WAITING * gain)
            coming_share = demand.expected_tasks / demand.tasks
            queued = min(np.rint(others * (1 - coming_share)), others)
            lost, coming, first = np.rint(others - demand.patient_tasks), others - queued, 0.0
            for end in (queued, queued + coming / 2, others):
                scale = 1.0
                if end > queued + _NO_TASKS:
                    scale = _chance(end - queued - coming / 4, coming) ** 2
                for last, fallback in ((min(lost, end), 0.0), (end, waiting)):
                    if last > first + _NO_TASKS:
                        count += _fill(
                            bids[count], device, kind, last - first, scale * (gain - fallback)
                        )
                        first = last
            if kept * paid_share > _NO_TASKS:
                scale = (1 - coming_share / 4) ** 2
                fallback = max(demand.local_worth - worth * demand.local_j, 0.0)
                count += _fill(
                    bids[count], device, kind, kept * paid_share, scale * (gain - fallback)
                )
    return bids[:count]


@compiled
def _fill(bid: Any, device: int, kind: int, tasks: float, gain: float) -> int:
    """Returns the number of bids made: none if it gains nothing."""
    bid.device, bid.kind, bid.tasks, bid.gain = device, kind, tasks, gain
    return int(gain > 0)


@compiled
def _chance(tasks: float, expected: float) -> float:
    """That more than so many tasks arrive: a smooth fit to the tail of Poisson's distribution."""
    tail = 1 / (1 + math.exp(1.7 * (tasks - expected) / math.sqrt(expected)))
    return min(tail, 1 - math.exp(-expected))
