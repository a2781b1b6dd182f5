"""What the shipped network sees of each device: where it stands in the queue for airtime.

The queue is in order of reservation price. Every feature compares two like quantities, so none
depends on units or on the fleet's size, and each lies in [−1, 1] without clipping. None of them is
the clearing price or comes from a slicing: placing the cut is the network's job.
"""

import math

import numpy as np
from numpy.typing import NDArray

from edgerig_gateway.offloading.compiled import compiled
from edgerig_gateway.offloading.curves import UtilityCurves, demand, value_bps
from edgerig_gateway.offloading.solver import RankedDevices

# The cut is the first device in the queue whose wanted share no longer fits, and the gap is the
# airtime that is left for it. Shares are compared with the frame's airtime unless said otherwise.
FEATURES = (
    "wanted_ahead",  # the shares that devices ahead want at their own reservation prices
    "wanted_through",  # the same, with this device
    "demand_ahead",  # an estimate of what they would want at this device's price
    "demand_through",
    "demand_at_cut",  # what they and this device would want at the cut's price
    "excess",  # demand beyond the airtime, in mean shares of a device
    "place",  # places behind the cut
    "wanted",  # its own share, against that mean share
    "price",  # its reservation price, against the cut's
    "local",  # what it gives up by offloading, against what it gains
    "gap_gain",  # what it would gain from the gap alone, against the most that any device would
    "gap_share",  # its own share, against the gap
    "gap_price",  # that best gain, against the gap's worth at its own reservation price
)
FEATURE_STEP = 1 / 127


def features(ranked: RankedDevices) -> NDArray[np.int8]:
    """One row for each curve, in steps of `FEATURE_STEP`. A device that cannot gain has zeros."""
    rows = np.zeros((len(ranked.curves), len(FEATURES)), np.int8)
    _fill(ranked.curves, ranked.airtime, rows)
    return rows


@compiled
def compare(this: float, that: float) -> int:
    """(this − that) / (this + that) as an int8: finest where the two are close."""
    this, that = max(this, 0.0), max(that, 0.0)
    return 0 if this == that else math.floor(127.5 - 254 / (this / that + 1))


@compiled
def _squash(count: float) -> int:
    """A signed number of devices as an int8: finest near zero."""
    return math.floor(127 * count / (abs(count) + 3) + 0.5)


@compiled
def _fill(curves: UtilityCurves, airtime: float, rows: NDArray[np.int8]) -> None:
    cut, gap = 0, airtime
    while cut < len(curves) and curves[cut].reservation_price > 0 and curves[cut].wanted <= gap:
        gap -= curves[cut].wanted
        cut += 1
    cut_price = curves[cut].reservation_price if cut < len(curves) else 0.0
    mean_share = airtime / (cut + 1)
    best_gain = 0.0
    for i in range(cut, len(curves)):
        best_gain = max(best_gain, value_bps(curves[i], gap) - curves[i].local_bps)

    wanted, at_cut, straight, curved = 0.0, 0.0, 0.0, 0.0
    for i in range(len(curves)):
        curve, row = curves[i], rows[i]
        if curve.reservation_price <= 0:
            break
        # At one price, offloaders of one weight send at one SNR: take this device's for all.
        ahead = straight + curved * curve.wanted / curve.snr_airtime
        ahead = max(min(ahead, at_cut), wanted)
        at_cut += demand(curve, cut_price)[0] if i < cut else curve.wanted
        row[0] = compare(wanted, airtime)
        row[1] = compare(wanted + curve.wanted, airtime)
        row[2] = compare(ahead, airtime)
        row[3] = compare(ahead + curve.wanted, airtime)
        row[4] = compare(at_cut, airtime)
        row[5] = _squash((ahead + curve.wanted / 2 - airtime) / mean_share)
        row[6] = _squash(float(i - cut))
        row[7] = compare(curve.wanted, mean_share)
        row[8] = compare(curve.reservation_price, cut_price)
        row[9] = compare(curve.local_bps, value_bps(curve, curve.wanted) - curve.local_bps)
        row[10] = compare(max(value_bps(curve, gap) - curve.local_bps, 0.0), best_gain)
        row[11] = compare(curve.wanted, gap)
        row[12] = compare(best_gain, curve.reservation_price * gap if gap > 0 else 0.0)
        wanted += curve.wanted
        if curve.wanted < curve.full:
            curved += curve.snr_airtime
        else:
            straight += curve.full
