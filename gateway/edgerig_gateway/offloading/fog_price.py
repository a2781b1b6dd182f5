"""The price of the fog's room, which all channels share. docs/exact.md derives it.

At the price λ, a device that offloads keeps the part 1 − λ·φ of its value, where φ is the room that
a unit of value takes. Each channel is then a problem of airtime alone, which `slicing` solves.
"""

import math
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from edgerig_gateway.offloading.compiled import compiled
from edgerig_gateway.offloading.contract import Floats
from edgerig_gateway.offloading.curves import (
    UtilityCurves,
    discount,
    share_for,
    value_bps,
)
from edgerig_gateway.offloading.slicing import LOCAL, OPEN, Modes, clear, dual_bound

# What devices take at some prices: three rows, with a column for each device. PART is how far it
# offloads, from 0 to 1. Only an OPEN device, and only in the relaxed problem, can be in between.
Uptake: TypeAlias = NDArray[np.float64]
SHARE, VALUE, PART = 0, 1, 2

_TOLERANCE = 1e-10  # of the utility
_ROUND_DOWN = 1 - 1e-11  # keeps the work within the room in whatever order it is added up
_MOST_PRICES = 100


@compiled
def relax(
    curves: UtilityCurves, modes: Modes, room_s: float, taken: Uptake, gains: Floats
) -> tuple[float, float]:
    """The best uptake if OPEN devices may offload in part. Returns the dual bound and fog price.

    The shares fit the airtime and the room. `gains` is as in `dual_bound`.
    """
    count, local_bps = 0, 0.0
    places, senders, sender_modes = (
        np.empty(len(curves), np.intp),
        np.empty_like(curves),
        np.empty_like(modes),
    )
    for i in range(len(curves)):
        taken[SHARE, i] = taken[VALUE, i] = taken[PART, i] = gains[i] = 0.0
        if modes[i] == LOCAL:
            local_bps += curves[i].local_bps
        else:
            places[count], senders[count], sender_modes[count] = i, curves[i], modes[i]
            count += 1
    sender_gains = np.empty(count)
    best, bound, fog_price = _search(senders[:count], sender_modes[:count], room_s, sender_gains)
    for j in range(count):
        i, share, value = places[j], best[SHARE, j], best[VALUE, j]
        if room_s < math.inf and value < value_bps(curves[i], share) * (1 - 1e-13):
            share = min(share, share_for(curves[i], value))
        taken[SHARE, i], taken[VALUE, i], taken[PART, i] = share, value, best[PART, j]
        gains[i] = sender_gains[j]
    return local_bps + bound, fog_price


@compiled
def _search(
    curves: UtilityCurves, modes: Modes, room_s: float, gains: Floats
) -> tuple[Uptake, float, float]:
    """Keeps one uptake that overfills the room and one that fits. The next price is the one at
    which they are equally good; if nothing is better at it, a blend of the two is optimal."""
    count = len(curves)
    priced, prices = np.empty_like(curves), np.empty(count)
    over, under, trial = np.empty((3, count)), np.zeros((3, count)), np.empty((3, count))
    fog_price = under_bps = under_s = over_bps = over_s = 0.0
    for i in range(count):
        under_bps += curves[i].local_bps if modes[i] == OPEN else 0.0
    for attempt in range(_MOST_PRICES):
        bps, work_s = _take(curves, modes, fog_price, priced, prices, trial)
        excess_bps = (bps - under_bps) - fog_price * (work_s - under_s)
        if attempt and excess_bps <= _TOLERANCE * (under_bps + fog_price * (room_s - under_s)):
            break
        if work_s > room_s:
            over, trial, over_bps, over_s = trial, over, bps, work_s
        else:
            under, trial, under_bps, under_s = trial, under, bps, work_s
            if not attempt:
                break
        # A little more, so that rounding leaves nobody a gain whose value the price cancels.
        following = (1 + 1e-15) * max(0.0, over_bps - under_bps) / (over_s - under_s)
        if following == fog_price or attempt == _MOST_PRICES - 1:
            break
        fog_price = following

    bound, start = fog_price * room_s if fog_price else 0.0, 0
    while start < count:
        end = _channel_end(curves, start)
        airtime, price = curves[start].airtime, prices[start]
        bound += dual_bound(priced[start:end], modes[start:end], airtime, price, gains[start:end])
        start = end
    if not over_s:
        return under, bound, fog_price
    blend = max(0.0, room_s * _ROUND_DOWN - under_s) / (over_s - under_s)
    # Equal devices would each get a sliver of the blend, so they are served in turn if that is as
    # good: over all channels, or else in each.
    least_bps = (under_bps + blend * (over_bps - under_bps)) * (1 - _TOLERANCE)
    for by_channel in (False, True):
        if _in_turn(curves, modes, under, over, blend, by_channel, trial) >= least_bps:
            return trial, bound, fog_price
    for i in range(count):
        _blend(under, over, i, blend, trial)
    return trial, bound, fog_price


@compiled
def _channel_end(curves: UtilityCurves, start: int) -> int:
    end = start + 1
    while end < len(curves) and curves[end].channel == curves[start].channel:
        end += 1
    return end


@compiled
def _take(
    curves: UtilityCurves,
    modes: Modes,
    fog_price: float,
    priced: UtilityCurves,
    prices: Floats,
    taken: Uptake,
) -> tuple[float, float]:
    """Clear each channel at this fog price. Returns the utility, and the room that it takes.

    Writes the discounted curves, and each channel's price at the place of its first device.
    """
    bps, work_s, start = 0.0, 0.0, 0
    while start < len(curves):
        end = _channel_end(curves, start)
        for i in range(start, end):
            priced[i] = curves[i]
            if fog_price:
                discount(priced[i], fog_price, modes[i] == OPEN)
        price = prices[start] = clear(
            priced[start:end], modes[start:end], curves[start].airtime, taken[SHARE][start:end]
        )
        for i in range(start, end):
            curve, share, wanted = curves[i], taken[SHARE, i], priced[i].wanted
            part = 1.0 if share > 0 else 0.0
            if modes[i] == OPEN and priced[i].reservation_price == price and 0 < share < wanted:
                part, share = share / wanted, wanted
            straight = min(curve.cap_bps, curve.top_price * share)
            value = part * (straight if 0 < share <= curve.knee else value_bps(curve, share))
            taken[VALUE, i], taken[PART, i] = value, part
            bps += value + ((1 - part) * curve.local_bps if modes[i] == OPEN else 0.0)
            work_s += value * curve.fog_s_per_bps
        start = end
    return bps, work_s


@compiled
def _blend(under: Uptake, over: Uptake, i: int, blend: float, taken: Uptake) -> None:
    for row in range(3):
        step = over[row, i] - under[row, i]
        taken[row, i] = over[row, i] if blend == 1 else under[row, i] + blend * step


@compiled
def _in_turn(
    curves: UtilityCurves,
    modes: Modes,
    under: Uptake,
    over: Uptake,
    blend: float,
    by_channel: bool,
    taken: Uptake,
) -> float:
    """An uptake of the blend's room, in which most devices are wholly as in `under` or in `over`.

    Returns its utility, or −1 if it does not fit the airtime.
    """
    bps, used, start = 0.0, 0.0, 0
    while start < len(curves):
        end = _channel_end(curves, start) if by_channel else len(curves)
        more_s = less_s = 0.0  # the room to hand to the first devices, and to take from the last
        for i in range(start, end):
            step_s = (over[VALUE, i] - under[VALUE, i]) * curves[i].fog_s_per_bps
            more_s += blend * max(step_s, 0.0)
            less_s += (1 - blend) * max(-step_s, 0.0)
        for i in range(start, end):
            curve, own = curves[i], blend
            step_s = (over[VALUE, i] - under[VALUE, i]) * curve.fog_s_per_bps
            if step_s > 0:
                own = min(1.0, more_s / step_s)
                more_s = max(0.0, more_s - step_s)
            elif step_s < 0:
                own = 1 - min(1.0, less_s / -step_s)
                less_s = max(0.0, less_s + step_s)
            _blend(under, over, i, own, taken)
            if i and curve.channel != curves[i - 1].channel:
                used = 0.0
            used += taken[SHARE, i]
            if used > curve.airtime * (1 - 1e-13):
                return -1.0
            bps += taken[VALUE, i]
            bps += (1 - taken[PART, i]) * curve.local_bps if modes[i] == OPEN else 0.0
        start = end
    return bps
