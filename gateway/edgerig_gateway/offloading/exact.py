"""The optimum with a proof: branch and bound on the dual bound. docs/exact.md derives it."""

import math
from dataclasses import replace

import numpy as np

from edgerig_gateway.offloading.channels import on_each_channel
from edgerig_gateway.offloading.compiled import compiled
from edgerig_gateway.offloading.contract import Decision, Floats, Problem
from edgerig_gateway.offloading.curves import UtilityCurve, UtilityCurves, value_bps
from edgerig_gateway.offloading.fog_price import PART, SHARE
from edgerig_gateway.offloading.problems import fog_work_s
from edgerig_gateway.offloading.sharing import bound_modes, settle
from edgerig_gateway.offloading.slicing import LOCAL, OFFLOAD, OPEN, Modes
from edgerig_gateway.offloading.solver import BOUND_MARGIN, RankedDevices, Solver, may_fill_fog

# A node costs time in proportion to the fleet, so the default budget is this over the fleet's size.
_DEVICE_NODES = 1_000_000
_MIN_NODES = 50
_FOG_NODE_COST = 8  # a node that must find the fog's price too costs about this many others


class Exact(Solver):
    """`bound_bps` is within 3e-9 of `utility_bps` unless the node budget ran out first.

    What then lies between the two is the gap that remains. `candidates` counts the nodes.
    """

    joins_channels = True

    def __init__(self, node_budget: int | None = None) -> None:
        if node_budget is not None and node_budget < 1:
            raise ValueError(f"node_budget is {node_budget}; it must be at least 1")
        self._node_budget = node_budget
        super().__init__()

    def solve(self, problem: Problem) -> Decision:
        if may_fill_fog(problem):  # the best decision for an unlimited fog is the best if it fits
            decision = on_each_channel(replace(problem, fog_room_s=math.inf), self.solve)
            if fog_work_s(problem, decision.airtime) <= problem.fog_room_s:
                return decision
        ranked = RankedDevices.of(problem)
        count, node_cost = len(ranked.curves), 1 if ranked.room_s == math.inf else _FOG_NODE_COST
        budget = self._node_budget or max(_MIN_NODES, _DEVICE_NODES // max(count * node_cost, 1))
        modes, shares = np.zeros(count, np.int8), np.empty(count)
        bound_bps, nodes = _search(ranked.unpriced, ranked.room_s, budget, modes)
        utility_bps = settle(ranked.unpriced, modes, shares, ranked.room_s)
        return ranked.decision(modes, shares, utility_bps, nodes, max(bound_bps, utility_bps))


@compiled
def _search(
    curves: UtilityCurves, room_s: float, budget: int, best_modes: Modes
) -> tuple[float, int]:
    """Depth first. Leaves the best modes found; returns the proven bound and the nodes visited."""
    count = len(curves)
    depth = min(count, budget) + 2
    stack, parent_bounds = np.empty((depth, count), np.int8), np.empty(depth)
    gains, taken = np.empty(count), np.empty((3, count))
    for i in range(count):
        if curves[i].reservation_price <= 0:
            stack[0, i] = LOCAL
        else:
            stack[0, i] = OPEN if curves[i].local_bps > 0 else OFFLOAD
    parent_bounds[0] = math.inf
    top, nodes, best, unexplored = 0, 0, 0.0, 0.0
    while top >= 0:
        modes = stack[top]
        if parent_bounds[top] <= best * (1 + BOUND_MARGIN) or nodes == budget:
            unexplored = max(unexplored, parent_bounds[top])
            top -= 1
            continue
        nodes += 1
        bound = bound_modes(curves, modes, room_s, taken, gains)
        best = _keep_if_better(curves, taken[SHARE], best, best_modes)
        slack = bound - best * (1 + BOUND_MARGIN)

        split = -1  # an OPEN device that got only what was left
        for i in range(count):
            if modes[i] == OPEN:
                if 0 < taken[PART, i] < 1:
                    split = i
                elif abs(gains[i]) >= slack:  # going against its gain cannot beat `best`
                    modes[i] = OFFLOAD if gains[i] > 0 else LOCAL
        if slack <= 0 or split < 0:
            unexplored = max(unexplored, bound)
            top -= 1
            continue

        for i in range(count):
            stack[top + 1, i] = modes[i]
            if modes[i] == OPEN and _dominates(curves[split], curves[i], room_s < math.inf):
                modes[i] = LOCAL
        stack[top + 1, split] = OFFLOAD
        parent_bounds[top] = parent_bounds[top + 1] = bound
        top += 1
    return max(best * (1 + BOUND_MARGIN), unexplored), nodes


@compiled
def _keep_if_better(curves: UtilityCurves, shares: Floats, best: float, best_modes: Modes) -> float:
    """Any shares make a decision: each device offloads if its share beats staying local."""
    utility = 0.0
    for i in range(len(curves)):
        utility += max(value_bps(curves[i], shares[i]), curves[i].local_bps)
    if utility <= best:
        return best
    for i in range(len(curves)):
        best_modes[i] = OFFLOAD if value_bps(curves[i], shares[i]) > curves[i].local_bps else LOCAL
    return utility


@compiled
def _dominates(one: UtilityCurve, other: UtilityCurve, fog_counts: bool) -> bool:
    """Whether `one` could take `other`'s place as an offloader at no loss. True of itself."""
    return bool(
        one.local_bps <= other.local_bps
        and one.cap_bps >= other.cap_bps
        and one.scale_bps >= other.scale_bps
        and one.snr_airtime >= other.snr_airtime
        and one.snr_max >= other.snr_max
        and one.channel == other.channel
        and (one.fog_s_per_bps <= other.fog_s_per_bps or not fog_counts)
    )
