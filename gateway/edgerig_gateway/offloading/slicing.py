"""Sharing out airtime by putting a price on it, and the upper bound that any price proves."""

import math
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from edgerig_gateway.offloading.compiled import compiled
from edgerig_gateway.offloading.contract import Floats
from edgerig_gateway.offloading.curves import UtilityCurve, UtilityCurves, demand, value_bps

# One mode for each device. An OPEN device offloads or not, whichever pays at the price.
Modes: TypeAlias = NDArray[np.int8]
LOCAL, OFFLOAD, OPEN = 0, 1, 2

_DEMAND_TOLERANCE = 1e-10
# Keeps the shares within the airtime in whatever order they are added up.
_ROUND_DOWN = 1 - 1e-12


@compiled
def _exit_price(curve: UtilityCurve, mode: int) -> float:
    """The price at which a device's demand drops to nothing."""
    if mode == LOCAL:
        return 0.0
    price: float = curve.top_price if mode == OFFLOAD else curve.reservation_price
    return price


@compiled
def clear(curves: UtilityCurves, modes: Modes, airtime: float, shares: Floats) -> float:
    """Find the price at which demand meets `airtime`, and write each device's share.

    Demand falls as the price rises, with a jump at each exit price. The search first bisects the
    jumps, then follows the smooth stretch between two of them by Newton's method.
    """
    jumps = np.empty(len(curves))
    jump_count, all_bps = 0, 0.0
    for i in range(len(curves)):
        exit_price = _exit_price(curves[i], modes[i])
        if exit_price > 0:
            all_bps += curves[i].full_bps
            jumps[jump_count] = exit_price
            jump_count += 1
    # Nobody pays more than their value, so demand at `high` is at most half of the airtime.
    price, low, high = 0.0, 0.0, 2 * all_bps / airtime
    firm = 0.0
    for attempt in range(10_000):
        firm, marginal, flexible, response = 0.0, 0.0, 0.0, 0.0
        for i in range(len(curves)):
            exit_price = _exit_price(curves[i], modes[i])
            shares[i] = 0.0
            if exit_price > 0 and exit_price >= price:
                share, elasticity = demand(curves[i], price)
                shares[i] = share
                if exit_price == price:
                    marginal += share
                else:
                    firm += share
                    if elasticity > 0:
                        flexible += share
                        response += share * elasticity
        if firm > airtime * (1 + _DEMAND_TOLERANCE):
            low = price
        elif price > 0 and firm + marginal < airtime * (1 - _DEMAND_TOLERANCE):
            high = price
        else:
            break
        jump_count = _keep_between(jumps, jump_count, low, high)
        if jump_count:
            following = jumps[jump_count // 2]
        else:
            following = _newton(price, flexible, response, airtime - (firm - flexible))
            if not low < following < high or (attempt > 40 and attempt % 2):
                following = math.sqrt(low) * math.sqrt(high) if low > 0 else high / 4
            if not low < following < high:
                break
        price = following

    # Devices at their exit price are indifferent, so they take what is left, in turn.
    usable = airtime * _ROUND_DOWN
    shrink, left = (usable / firm, 0.0) if firm > usable else (1.0, usable - firm)
    for i in range(len(curves)):
        if _exit_price(curves[i], modes[i]) == price:
            shares[i] = min(shares[i], left) if left > airtime * _DEMAND_TOLERANCE else 0.0
            left -= shares[i]
        else:
            shares[i] *= shrink
    return price


@compiled
def _keep_between(prices: Floats, count: int, low: float, high: float) -> int:
    kept = 0
    for i in range(count):
        prices[kept] = prices[i]
        kept += (low < prices[i]) & (prices[i] < high)
    return kept


@compiled
def _newton(price: float, flexible: float, response: float, room: float) -> float:
    """The price that should bring the demand `flexible` to `room`, or −1 if there is no telling."""
    if response <= 0 or room <= 0:
        return -1.0
    step = math.log(flexible / room) * flexible / response
    # ln(demand) is convex in the price and concave in its logarithm, so neither form overshoots.
    return price * (1 + step if step > 0 else math.exp(step))


@compiled
def dual_bound(
    curves: UtilityCurves, modes: Modes, airtime: float, price: float, gains: Floats
) -> float:
    """No way of closing the OPEN modes is worth more than this, whatever the price.

    Writes what each device that is not LOCAL gains by offloading at that price.
    """
    bound = price * airtime
    for i in range(len(curves)):
        curve = curves[i]
        profit = 0.0
        if modes[i] != LOCAL and price < curve.top_price:
            share = demand(curve, price)[0]
            profit = value_bps(curve, share) - price * share
        gains[i] = profit - curve.local_bps
        bound += profit if modes[i] == OFFLOAD else max(profit, curve.local_bps)
    return bound
