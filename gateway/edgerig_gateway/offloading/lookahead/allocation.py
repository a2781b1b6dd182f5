"""Slicing for tasks: how many of each kind a device computes and sends, given what later is worth.

A task that is served now is worth its weight, less the price of the energy that it takes. A task
that is not sent falls back on the device's cores, on waiting, or on nothing. Airtime and the fog go
first to the tasks that gain most over their fallback, for what they take of the two.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from edgerig_gateway.offloading.compiled import compiled
from edgerig_gateway.offloading.contract import Floats
from edgerig_gateway.offloading.lookahead.task_problem import Demands, Devices

# Tasks of one device and kind that gain the same by being sent.
_BID = np.dtype([("device", np.int64), ("kind", np.int64), ("tasks", float), ("gain", float)])
# Arrivals are uneven, so a resource that is planned to be full makes some tasks late. Local work is
# planned up to this share of the cores while the radio can take the rest,
_CORE_LOAD = 0.7
# and a task is sent only if it gains this share of its worth, times the square of the load.
_RISK = 0.1
# When the fog is full, these weights of the fog against airtime are tried, and the best is kept.
_FOG_WEIGHTS = (0.0, 1.0, 0.5, 0.8)


class Allocation(NamedTuple):
    """Tasks for each device and kind."""

    local: Floats
    sent: Floats
    # For each device and kind, the gain that a task needed to be sent. 0 where there was room.
    send_price: Floats


@compiled
def allocate(
    demands: Demands,
    devices: Devices,
    airtime_s: Floats,
    fog_s: float,
    joule_worth: Floats,
    wait_worth: Floats,
    guess: Floats,
) -> Allocation:
    """`guess` is a guess at `send_price`, by which a device's kinds share its cores and energy."""
    local, sent, price = np.zeros(demands.shape), np.zeros(demands.shape), np.zeros(demands.shape)
    for device in range(len(devices)):
        _keep(demands, devices, device, joule_worth, wait_worth, guess, sent, False, local)
    bids = _bids(demands, devices, joule_worth, wait_worth, local)
    best, trial, trial_price = -1.0, np.empty(demands.shape), np.empty(demands.shape)
    for fog_weight in _FOG_WEIGHTS:
        gain, fog_full = _sell(
            bids, demands, devices, airtime_s, fog_s, fog_weight, trial, trial_price
        )
        if gain > best:
            best, sent, trial, price, trial_price = gain, trial, sent, trial_price, price
        if not fog_full and fog_weight == 0:
            break
    for device in range(len(devices)):
        _keep(demands, devices, device, joule_worth, wait_worth, guess, sent, True, local)
    return Allocation(local, sent, price)


@compiled
def can_send(demand: Any) -> bool:
    return bool(demand.air_s < math.inf and demand.fog_s < math.inf)


@compiled
def _keep(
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
        if demand.local_s < math.inf and gain > 0:
            task_j, radio_j = demand.local_j, demand.air_s * board.radio_w
            if not final and can_send(demand) and radio_j < task_j:
                task_j -= radio_j
            tasks = demand.tasks - sent[device, first]
            if gain < wait_worth[device, first]:
                tasks -= _may_wait(demand)
            tasks = min(tasks, (energy_j + 1e-30) / task_j, (core_s + 1e-30) / demand.local_s)
            tasks = max(tasks, 0.0)
            energy_j -= tasks * task_j
            core_s -= tasks * demand.local_s
        local[device, first] = tasks


@compiled
def _may_wait(demand: Any) -> float:
    tasks: float = min(demand.tasks, demand.later_tasks * demand.slack_frames)
    return tasks


@compiled
def _bids(
    demands: Demands, devices: Devices, joule_worth: Floats, wait_worth: Floats, local: Floats
) -> NDArray[Any]:
    """Up to three for each device and kind, one for each fallback."""
    bids, count = np.empty(3 * demands.size, _BID), 0
    for device in range(demands.shape[0]):
        for kind in range(demands.shape[1]):
            demand, kept = demands[device, kind], local[device, kind]
            if not can_send(demand):
                continue
            waiting = min(_may_wait(demand), demand.tasks - kept)
            worth = joule_worth[device, kind]
            sent_gain = demand.send_worth - worth * demand.air_s * devices[device].radio_w
            for tasks, fallback in (
                (demand.tasks - kept - waiting, 0.0),
                (waiting, wait_worth[device, kind]),
                (kept, demand.local_worth - worth * demand.local_j),
            ):
                if tasks > 1e-9:
                    bid = bids[count]
                    bid.device, bid.kind, bid.tasks = device, kind, tasks
                    bid.gain = sent_gain - fallback
                    count += 1
    return bids[:count]


@compiled
def _sell(
    bids: NDArray[Any],
    demands: Demands,
    devices: Devices,
    airtime_s: Floats,
    fog_s: float,
    fog_weight: float,
    sent: Floats,
    price: Floats,
) -> tuple[float, bool]:
    """Serve the bids, best first. Returns their gain, and whether the fog turned any away."""
    sizes, ranks = np.empty(demands.shape), np.empty(len(bids))
    for device in range(demands.shape[0]):
        for kind in range(demands.shape[1]):
            demand, sent[device, kind] = demands[device, kind], 0.0
            sizes[device, kind] = (1 - fog_weight) * demand.air_s / (
                airtime_s[devices[device].channel] + 1e-30
            ) + fog_weight * demand.fog_s / (fog_s + 1e-30)
    for index in range(len(bids)):
        ranks[index] = -bids[index].gain / (sizes[bids[index].device, bids[index].kind] + 1e-30)
    used_s, used_j = np.zeros(len(airtime_s)), np.zeros(len(devices))
    cut = np.zeros(len(airtime_s))  # the gain, for its size, of each channel's best bid left over
    total, fog_used_s, fog_full = 0.0, 0.0, False
    for index in ranks.argsort(kind="mergesort"):
        bid = bids[index]
        if bid.gain <= 0:
            break
        demand, board = demands[bid.device, bid.kind], devices[bid.device]
        channel, radio_j = board.channel, demand.air_s * board.radio_w
        load = min(1.0, math.sqrt(bid.gain / (_RISK * demand.worth)))
        wanted = min(bid.tasks, (board.energy_j - used_j[bid.device]) / radio_j)
        by_air = (load * airtime_s[channel] - used_s[channel]) / demand.air_s
        by_fog = (load * fog_s - fog_used_s + 1e-30) / demand.fog_s
        tasks = max(0.0, min(wanted, by_air, by_fog))
        if tasks < wanted:
            cut[channel] = max(cut[channel], -ranks[index])
            fog_full |= by_fog < by_air
        sent[bid.device, bid.kind] += tasks
        used_s[channel] += tasks * demand.air_s
        used_j[bid.device] += tasks * radio_j
        fog_used_s += tasks * demand.fog_s
        total += tasks * bid.gain
    for device in range(demands.shape[0]):
        for kind in range(demands.shape[1]):
            sendable = can_send(demands[device, kind])
            price[device, kind] = (
                cut[devices[device].channel] * sizes[device, kind] if sendable else math.inf
            )
    return total, fog_full
