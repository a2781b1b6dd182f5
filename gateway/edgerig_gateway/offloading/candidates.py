"""The paper's way from priorities to a decision: K thresholds, each sliced, and an adaptive K."""

import math

import numpy as np

from edgerig_gateway.offloading.compiled import compiled
from edgerig_gateway.offloading.contract import Decision, Floats
from edgerig_gateway.offloading.curves import UtilityCurves
from edgerig_gateway.offloading.sharing import settle, slice_modes
from edgerig_gateway.offloading.slicing import LOCAL, OFFLOAD, Modes
from edgerig_gateway.offloading.solver import BOUND_MARGIN, RankedDevices

UPDATE_FRAMES = 32


class ThresholdSearch:
    """Every 32 frames, K becomes one more than the largest winning index among them.

    With `settled`, an offloader whose share is worth no more than staying local stays local, and
    the search ends at a candidate that meets the bound. The paper does neither.
    """

    def __init__(self, *, settled: bool, fewest: int = 1) -> None:
        self._settled, self._fewest = settled, fewest
        self._limit: float = math.inf
        self._winners: list[int] = []

    def decide(self, ranked: RankedDevices, priorities: Floats, most: int) -> Decision:
        """The best of at most `most` candidates. Priorities are 0 to 1, in the ranked order."""
        modes, shares = np.empty(len(priorities), np.int8), np.empty(len(priorities))
        count = int(max(1, min(self._limit, most)))
        limits, bound_bps = (ranked.unpriced, ranked.curves, ranked.room_s), ranked.dual_bound_bps()
        utility_bps, winner, sliced = _best_candidate(
            *limits, priorities, count, self._settled, bound_bps, modes, shares
        )
        self._winners.append(winner)
        if len(self._winners) == UPDATE_FRAMES:
            self._limit = max(self._fewest, 1 + max(self._winners))
            self._winners.clear()
        return ranked.decision(modes, shares, utility_bps, sliced, bound_bps)


@compiled
def _best_candidate(
    curves: UtilityCurves,
    priced: UtilityCurves,
    room_s: float,
    priorities: Floats,
    count: int,
    settled: bool,
    bound_bps: float,
    best_modes: Modes,
    best_shares: Floats,
) -> tuple[float, int, int]:
    """The first threshold is 0.5. Each later one steps over the nearest priority not yet passed.

    Returns the best utility, its candidate's index from 1, and the number of candidates sliced.
    """
    modes, shares = np.empty(len(curves), np.int8), np.empty(len(curves))
    best, winner, sliced = -1.0, 0, 0
    lowest = highest = threshold = 0.5
    while sliced < count and not (settled and best * (1 + BOUND_MARGIN) >= bound_bps):
        above, below = math.inf, -math.inf
        for i in range(len(curves)):
            priority = priorities[i]
            if settled and priced[i].reservation_price <= 0:
                # One that the fog's price shuts out may use what is left, if it loses nothing.
                modes[i] = OFFLOAD if curves[i].local_bps == 0 < curves[i].full_bps else LOCAL
                continue
            modes[i] = OFFLOAD if priority > threshold else LOCAL
            above = min(above, priority if priority > highest else math.inf)
            below = max(below, priority if priority <= lowest else -math.inf)
        if settled:
            utility = settle(curves, modes, shares, room_s)
        else:
            utility = slice_modes(curves, modes, shares, room_s)
        sliced += 1
        if utility > best * (1 + 1e-9):
            best, winner = utility, sliced
            for i in range(len(curves)):
                best_modes[i], best_shares[i] = modes[i], shares[i]
        if above - 0.5 < 0.5 - below:
            threshold = highest = above
        elif below > -math.inf:
            threshold = lowest = np.nextafter(below, -math.inf)
        else:
            break
    return best, winner, sliced
