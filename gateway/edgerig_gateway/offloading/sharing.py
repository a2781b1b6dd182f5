"""Slicing within both limits, each channel's airtime and the fog's room, and their dual bound.

An infinite room goes with one channel, and leaves the airtime's price alone to be found.
"""

import math

import numpy as np

from edgerig_gateway.offloading.compiled import compiled
from edgerig_gateway.offloading.contract import Floats
from edgerig_gateway.offloading.curves import UtilityCurves, discount, value_bps
from edgerig_gateway.offloading.fog_price import PART, SHARE, Uptake, relax
from edgerig_gateway.offloading.slicing import LOCAL, OPEN, Modes, clear, dual_bound

_NUDGE = 1e-6  # of the fog's price: tells apart the devices that are indifferent at it


@compiled
def _share_out(curves: UtilityCurves, modes: Modes, shares: Floats, room_s: float) -> float:
    """Write the best shares for modes with none OPEN, and return the fog's price."""
    if not len(curves):
        return 0.0
    if room_s == math.inf:
        clear(curves, modes, curves[0].airtime, shares)
        return 0.0
    taken = np.empty((3, len(curves)))
    fog_price = relax(curves, modes, room_s, taken, shares)[1]
    for i in range(len(curves)):
        shares[i] = taken[SHARE, i]
    return fog_price


@compiled
def slice_modes(curves: UtilityCurves, modes: Modes, shares: Floats, room_s: float) -> float:
    """Write the best shares for modes with none OPEN, and return their utility."""
    _share_out(curves, modes, shares, room_s)
    utility = 0.0
    for i in range(len(curves)):
        utility += curves[i].local_bps if modes[i] == LOCAL else value_bps(curves[i], shares[i])
    return utility


@compiled
def settle(curves: UtilityCurves, modes: Modes, shares: Floats, room_s: float) -> float:
    """`slice_modes`, but an offloader whose share is worth no more than staying local stays."""
    while True:
        fog_price = _share_out(curves, modes, shares, room_s)
        utility, freed = 0.0, False
        for i in range(len(curves)):
            offloaded_bps = value_bps(curves[i], shares[i])
            utility += max(offloaded_bps, curves[i].local_bps)
            # One that can compute nothing loses nothing by waiting for room that others free.
            waits = fog_price > 0 and curves[i].local_bps == 0 and shares[i] == 0
            if offloaded_bps <= curves[i].local_bps and not waits:
                modes[i] = LOCAL
                freed = freed or shares[i] > 0
        if not freed:
            for i in range(len(curves)):
                modes[i] = modes[i] if shares[i] > 0 else LOCAL
            return utility


@compiled
def bound_modes(
    curves: UtilityCurves, modes: Modes, room_s: float, taken: Uptake, gains: Floats
) -> float:
    """`relax`, for any room. Of `taken`, the shares are set, and the part of a split device."""
    if room_s < math.inf or not len(curves):
        return relax(curves, modes, room_s, taken, gains)[0]
    airtime, shares = curves[0].airtime, taken[SHARE]
    price = clear(curves, modes, airtime, shares)
    for i in range(len(curves)):
        taken[PART, i] = 0.5 if curves[i].reservation_price == price and shares[i] > 0 else 0.0
    return dual_bound(curves, modes, airtime, price, gains)


@compiled
def best_bound(curves: UtilityCurves, room_s: float) -> float:
    """The lowest dual bound over all prices."""
    modes = np.empty(len(curves), np.int8)
    for i in range(len(curves)):
        modes[i] = OPEN
    return bound_modes(curves, modes, room_s, np.empty((3, len(curves))), np.empty(len(curves)))


@compiled
def price_in_fog(curves: UtilityCurves, room_s: float, taken: Uptake) -> tuple[float, float]:
    """Discount the curves by the fog's price of `best_bound`. Returns that bound and that price."""
    modes = np.empty(len(curves), np.int8)
    for i in range(len(curves)):
        modes[i] = OPEN
    bound, fog_price = relax(curves, modes, room_s, taken, np.empty(len(curves)))
    if fog_price:
        for i in range(len(curves)):
            discount(curves[i], fog_price * (1 - _NUDGE if taken[PART, i] else 1 + _NUDGE), True)
    return bound, fog_price
