"""What airtime is worth to one device, and how much of it the device buys at a price.

docs/exact.md derives each formula. Values are weighted rates, in bits per second, and a price is
a value for the whole frame's airtime.
"""

import math
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from edgerig_gateway.offloading.compiled import compiled
from edgerig_gateway.offloading.contract import Floats

CURVE = np.dtype(
    [
        ("local_bps", float),
        ("cap_bps", float),
        ("scale_bps", float),
        ("snr_airtime", float),
        ("snr_max", float),
        ("knee", float),  # value is proportional to the share up to this one
        ("full", float),  # a larger share is of no use, or does not exist
        ("full_bps", float),  # the value of `full`
        ("top_price", float),  # from this price up, an offloader buys nothing
        ("reservation_price", float),  # from this price up, the device is better off local
        ("wanted", float),  # the share that it buys just below its reservation price
        ("fog_s_per_bps", float),  # the room that a unit of its value takes
        ("channel", np.int64),  # devices of one channel stand together
        ("airtime", float),  # of that channel
    ]
)
UtilityCurves: TypeAlias = NDArray[Any]
UtilityCurve: TypeAlias = (
    Any  # one record of `UtilityCurves`, whose fields compiled code reads as attributes
)

# Rounding must not leave a backlog's last bit unsent.
_ROUND_UP = 1 + 1e-13


@compiled
def value_bps(curve: UtilityCurve, share: float) -> float:
    """The weighted rate of a device that offloads in `share` of the frame."""
    if share <= 0:
        return 0.0
    snr = min(curve.snr_airtime / share, curve.snr_max)
    value: float = min(curve.cap_bps, curve.scale_bps * share * math.log1p(snr))
    return value


@compiled
def demand(curve: UtilityCurve, price: float) -> tuple[float, float]:
    """The share τ that maximises value − price·τ below the top price, and −d ln τ / d ln price."""
    if curve.knee >= curve.full or price <= 0:
        return curve.full, 0.0
    cost = price / curve.scale_bps
    snr = _best_snr(cost)
    share = curve.snr_airtime / snr
    if share >= curve.full:
        return curve.full, 0.0
    if share <= curve.knee:
        return curve.knee, 0.0
    return share, cost * (1 + 1 / snr) ** 2


@compiled
def _best_snr(cost: float) -> float:
    """Solve ln(1 + s) − s/(1 + s) = cost, which is y − 1 + e^−y = cost in y = ln(1 + s)."""
    if cost > 500:
        return math.inf
    if cost > 3:
        y = cost + 1 - math.exp(-cost - 1)
    else:
        p = math.sqrt(2 * cost)
        y = p * (1 + p * (1 / 6 + p * (1 / 36 + p * (1 / 270 + p * (1 / 4320 - p / 17010)))))
        if p < 0.05:  # the series is exact here, where the equation itself cancels badly
            return math.expm1(y)
    while True:  # Halley's method: the error after a step is below the step's cube
        snr = math.expm1(y)
        slope = snr / (1 + snr)
        miss = y - slope - cost
        step = -miss / (slope - 0.5 * miss / snr)
        if not abs(step) > 1e-4:
            return snr + (1 + snr) * step * (1 + step / 2)
        y += step


@compiled
def _share_at_cap(curve: UtilityCurve, cap_bps: float) -> float:
    """The share at which the curved part of the value meets `cap_bps`."""
    # In y = ln(1 + SNR) the equation is y = ln(1 + y/u). Newton's method descends to its root.
    u = cap_bps / (curve.scale_bps * curve.snr_airtime)
    if u >= 1 - 1e-13:
        return math.inf
    y = -2 * math.log(u)
    for _ in range(50):
        step = (y - math.log1p(y / u)) / (1 - 1 / (u + y))
        if not 1e-14 * y < step < y:
            break
        y -= step
    share: float = curve.snr_airtime / math.expm1(y)
    return share


@compiled
def share_for(curve: UtilityCurve, bps: float) -> float:
    """The least share that is worth `bps`, which is within the cap."""
    if bps <= 0:
        return 0.0
    straight: float = bps / curve.top_price
    return straight if 0 < straight <= curve.knee else _share_at_cap(curve, bps)


@compiled
def discount(curve: UtilityCurve, fog_price: float, may_stay: bool) -> None:
    """Take the price of its room off its value. Only one that may stay local is reserved anew."""
    kept = max(0.0, 1 - fog_price * curve.fog_s_per_bps)
    curve.reservation_price = curve.wanted = 0.0
    if kept == 0:
        curve.top_price = curve.cap_bps = curve.scale_bps = curve.full_bps = 0.0
        return
    curve.top_price *= kept
    curve.cap_bps *= kept
    curve.scale_bps *= kept
    curve.full_bps *= kept
    if may_stay:
        _reserve(curve)


@compiled
def _derive(curve: UtilityCurve, airtime: float) -> None:
    """Fill in the fields that follow from the first five, which start as zero."""
    if min(airtime, curve.cap_bps, curve.scale_bps, curve.snr_airtime, curve.snr_max) <= 0:
        return
    curve.top_price = curve.scale_bps * math.log1p(curve.snr_max)
    knee = curve.snr_airtime / curve.snr_max
    if value_bps(curve, airtime) < curve.cap_bps:
        curve.full = airtime
    elif knee > 0 and curve.top_price * knee >= curve.cap_bps:
        curve.full = min(airtime, _ROUND_UP * curve.cap_bps / curve.top_price)
    else:
        curve.full = min(airtime, _ROUND_UP * _share_at_cap(curve, curve.cap_bps))
    curve.knee = min(knee, curve.full)
    curve.full_bps = value_bps(curve, curve.full)
    _reserve(curve)


@compiled
def _reserve(curve: UtilityCurve) -> None:
    """Set the reservation price and the wanted share, if offloading can pay."""
    if curve.full_bps <= curve.local_bps:
        return
    if curve.local_bps == 0:
        curve.reservation_price, curve.wanted = curve.top_price, curve.knee
        return
    # The steepest line from (0, local) to the curve touches it where 1 + SNR = q.
    q = curve.scale_bps * curve.snr_airtime / curve.local_bps
    tangent = curve.snr_airtime / (q - 1) if q > 1 else math.inf
    curve.wanted = min(max(tangent, curve.knee), curve.full)
    curve.reservation_price = (value_bps(curve, curve.wanted) - curve.local_bps) / curve.wanted


@compiled
def fill_curves(
    curves: UtilityCurves,
    airtime: float,
    weight: Floats,
    local_bps: Floats,
    cap_bps: Floats,
    scale_bps: Floats,
    snr_airtime: Floats,
    snr_max: Floats,
    fog_s_per_bps: Floats,
) -> int:
    """Fill zeroed `curves`. Returns the first device with an impossible number, or else −1.

    `fog_s_per_bps` may be empty.
    """
    count = len(curves)
    for column in (len(weight), len(local_bps), len(cap_bps), len(scale_bps), len(snr_max)):
        if column != count:
            return 0
    if len(fog_s_per_bps) and len(fog_s_per_bps) != count:
        return 0
    for i in range(count):
        curves[i].airtime, fog_s = airtime, fog_s_per_bps[i] if len(fog_s_per_bps) else 0.0
        for number in (weight[i], local_bps[i], scale_bps[i], snr_airtime[i], fog_s):
            if not 0 <= number < 1e100:
                return i
        if not (cap_bps[i] >= 0 and snr_max[i] >= 0):
            return i
        if weight[i] > 0:
            curve = curves[i]
            curve.local_bps = weight[i] * local_bps[i]
            curve.cap_bps = weight[i] * cap_bps[i]
            curve.scale_bps = weight[i] * scale_bps[i]
            curve.snr_airtime = snr_airtime[i]
            curve.snr_max = snr_max[i]
            curve.fog_s_per_bps = fog_s / weight[i]
            _derive(curve, airtime)
    return -1
