"""Saving energy with the airtime and the workers that no deadline needs.

To a policy that counts deadlines, a task that its device can pay for is as good there as in the
fog. This last step of such a policy settles that tie for the way that takes less energy.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edgerig_gateway.offloading.compiled import compiled
from edgerig_gateway.offloading.contract import Floats, Observation, WorkerLoad
from edgerig_gateway.offloading.sorting import ascending

# Arrivals are uneven, so a channel and the workers keep this many standard deviations of their
# load free. A task that finds a channel full waits longer: for the next frame's grant.
_AIR_DEVIATIONS, _FOG_DEVIATIONS = 0.75, 0.5
_TINY = 1e-30

# What it means to send a mean task of one device and kind.
_SENDING = np.dtype(
    [
        ("saved_j", float),
        ("air_share", float),  # of its channel's airtime in this frame
        ("fog_share", float),  # of the free cores, or of the fog's room if that is less
        ("channel", np.int64),
    ]
)


def spare_energy(seen: Observation, kept: Floats, sent: Floats) -> tuple[Floats, Floats]:
    """Send tasks that were to be kept, those that save the most for their size first.

    `kept` and `sent` count tasks by device and kind, as does the result.
    """
    # The cloud is the dispatcher's last resort. It gets tasks only once the fog's queues are long.
    workers = [each for each in seen.workers if each.place == "fog"] or seen.workers
    if not workers:
        return kept, sent
    kinds, frame_s = seen.by_kind, seen.frame_s
    channel, channel_s = np.empty(len(kept), np.int64), np.empty(len(seen.channels))
    for place, (_, airtime, members) in enumerate(seen.channels):
        channel[members], channel_s[place] = place, airtime * frame_s
    costs = kinds.task_local_j, kinds.task_local_s, kinds.task_air_s, kinds.task_fog_s
    sending = _sending(
        np.array((*costs, kinds.task_deadline_s, kinds.queue_deadline_s)),
        np.array((seen.capacity_j, seen.radio_w, seen.idle_s)),
        np.array(_at_workers(workers, frame_s)),
        channel,
        channel_s,
        float(seen.fog_room_s),
        float(frame_s),
    )
    return _moved(kept, sent, sending)


def compile_sparing() -> None:
    """So that the first frame does not wait for the compiler."""
    tables = np.ones((6, 1, 1)), np.ones((3, 1)), np.ones((2, 1))
    sending = _sending(*tables, np.zeros(1, np.int64), np.ones(1), 1.0, 1.0)
    _moved(np.ones((1, 1)), np.ones((1, 1)), sending)


@compiled
def _sending(
    by_cell: Floats,
    by_device: Floats,
    by_kind: Floats,
    channel: NDArray[np.int64],
    channel_s: Floats,
    room_s: float,
    frame_s: float,
) -> NDArray[Any]:
    devices, kinds = by_cell.shape[1], by_cell.shape[2]
    sending = np.empty((devices, kinds), _SENDING)
    for device in range(devices):
        capacity_j, radio_w, idle_s = by_device[:, device]
        for kind in range(kinds):
            local_j, local_s, air_s, fog_s, deadline_s, first_s = by_cell[:, device, kind]
            (away_s, worker_share), cell = by_kind[:, kind], sending[device, kind]
            # A task must be back sooner than its device would finish it, or else have ample time:
            # to miss one grant, and then to take twice as long as is expected.
            left_s = min(deadline_s, first_s - idle_s)
            safe = air_s + away_s <= max(local_s, (left_s - frame_s) / 2)
            # What a task takes beyond a full store is a debt, and the radio cannot have that.
            cell.saved_j = min(local_j, capacity_j) - air_s * radio_w if safe else 0.0
            cell.air_share = air_s / (channel_s[channel[device]] + _TINY)
            cell.fog_share = max(worker_share, fog_s / min(room_s + _TINY, 1 / _TINY))
            cell.channel = channel[device]
    return sending


def _at_workers(workers: Sequence[WorkerLoad], frame_s: float) -> tuple[list[float], list[float]]:
    """For each kind: a task's least time there, and its share of the cores' free time."""
    away_s, shares = [], []
    waits_s = [each.queue_s * max(1 - each.cores / max(each.held, 1), 0) for each in workers]
    for kind in range(len(workers[0].task_s)):
        soonest_s, tasks = math.inf, _TINY
        for worker, wait_s in zip(workers, waits_s, strict=True):
            soonest_s = min(soonest_s, worker.link_s + wait_s + worker.task_s[kind])
            tasks += worker.cores * max(frame_s - wait_s, 0) / (worker.task_s[kind] + _TINY)
        away_s.append(soonest_s)
        shares.append(1 / tasks if soonest_s < math.inf else 0.0)  # or only the cloud can run it
    return away_s, shares


@compiled
def _moved(kept: Floats, sent: Floats, sending: NDArray[Any]) -> tuple[Floats, Floats]:
    kept, sent = kept.copy(), sent.copy()
    all_kept, all_sent, cells = kept.ravel(), sent.ravel(), sending.ravel()
    air, fog = np.zeros((len(kept), 2)), np.zeros(2)  # each load's mean and variance
    for place, cell in enumerate(cells):
        if all_sent[place] > 0:
            _add(air[cell.channel], all_sent[place], cell.air_share)
            _add(fog, all_sent[place], cell.fog_share)
    places, ranks, count = np.empty(len(cells), np.intp), np.empty(len(cells)), 0
    for place, cell in enumerate(cells):
        if cell.saved_j > 0 and min(all_kept[place], _fitting(cell, air, fog)) > 0:
            places[count], ranks[count] = place, (cell.air_share + cell.fog_share) / cell.saved_j
            count += 1
    for index in ascending(ranks[:count]):
        place = places[index]
        cell = cells[place]
        tasks = min(all_kept[place], _fitting(cell, air, fog))
        if tasks > 0:
            all_kept[place] -= tasks
            all_sent[place] += tasks
            _add(air[cell.channel], tasks, cell.air_share)
            _add(fog, tasks, cell.fog_share)
    return kept, sent


@compiled
def _add(load: Floats, tasks: float, share: float) -> None:
    """The variance is that of Poisson arrivals."""
    load[0] += tasks * share
    load[1] += tasks * share**2


@compiled
def _fitting(cell: Any, air: Floats, fog: Floats) -> float:
    """How many more of these tasks can be sent."""
    return min(
        _room(air[cell.channel], cell.air_share, _AIR_DEVIATIONS),
        _room(fog, cell.fog_share, _FOG_DEVIATIONS),
    )


@compiled
def _room(load: Floats, share: float, deviations: float) -> float:
    """The deviation is that of a full load: of such tasks, or of the present ones if larger."""
    deviation = math.sqrt(max(share, load[1] / (load[0] + _TINY)))
    return float(max(1 - load[0] - deviations * deviation, 0.0) / (share + _TINY))
