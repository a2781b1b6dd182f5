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
from edgerig_gateway.offloading.lookahead.bids import bids_for
from edgerig_gateway.offloading.lookahead.keeping import can_send, keep
from edgerig_gateway.offloading.lookahead.task_problem import Demands, Devices
from edgerig_gateway.offloading.sorting import ascending

# Arrivals are uneven, so a channel or a fog that is planned to be full makes some tasks late. A
# task is sent only if it gains this share of its worth, times the square of the load.
_RISK = 0.1
# When the fog is full, its weight against airtime is bisected, and the best of the tries is kept.
_TRIES = 6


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
        keep(demands, devices, device, joule_worth, wait_worth, guess, sent, False, local)
    bids = bids_for(demands, devices, joule_worth, wait_worth, local)
    best, trial, trial_price = -1.0, np.empty(demands.shape), np.empty(demands.shape)
    fog_weight, low, high = 0.0, 0.0, 1.0
    for _ in range(_TRIES):
        gain, fog_full = _sell(
            bids, demands, devices, airtime_s, fog_s, fog_weight, trial, trial_price
        )
        if gain > best:
            best, sent, trial, price, trial_price = gain, trial, sent, trial_price, price
        if not fog_full and fog_weight == 0:
            break
        low, high = (fog_weight, high) if fog_full else (low, fog_weight)
        fog_weight = (low + high) / 2
    for device in range(len(devices)):
        keep(demands, devices, device, joule_worth, wait_worth, guess, sent, True, local)
    return Allocation(local, sent, price)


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
    """Serve the bids, best first. Returns their gain, and whether the fog ran out first."""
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
    for index in ascending(ranks):
        bid = bids[index]
        demand, board = demands[bid.device, bid.kind], devices[bid.device]
        channel, radio_j = board.channel, demand.air_s * board.radio_w
        load = min(1.0, math.sqrt(bid.gain / (_RISK * demand.worth)))
        paid_for = (board.energy_j - used_j[bid.device]) / radio_j
        if 2 * radio_j < board.capacity_j:  # a part of a body is of no use, so it saves up
            sent_before = sent[bid.device, bid.kind]
            paid_for = np.floor(sent_before + paid_for) - sent_before
        wanted = min(bid.tasks, paid_for)
        by_air = (load * airtime_s[channel] - used_s[channel]) / demand.air_s
        by_fog = (load * fog_s - fog_used_s + 1e-30) / demand.fog_s
        tasks = max(0.0, min(wanted, by_air, by_fog))
        if tasks < wanted:
            fog_full |= cut[channel] == 0 and by_fog < by_air
            cut[channel] = max(cut[channel], -ranks[index])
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
