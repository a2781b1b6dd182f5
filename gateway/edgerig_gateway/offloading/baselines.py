"""The paper's baselines. Each slices its choice optimally, so they differ in the choice alone."""

import numpy as np

from edgerig_gateway.offloading.compiled import compiled
from edgerig_gateway.offloading.contract import Decision, Floats, Problem
from edgerig_gateway.offloading.curves import UtilityCurves
from edgerig_gateway.offloading.sharing import slice_modes
from edgerig_gateway.offloading.slicing import LOCAL, Modes
from edgerig_gateway.offloading.solver import RankedDevices, Solver, slice_for
from edgerig_gateway.registry import check_fleet


class AllLocal(Solver):
    """Nobody offloads: the paper's NO."""

    def solve(self, problem: Problem) -> Decision:
        return slice_for(problem, np.full(len(problem.devices), False))


class AllOffload(Solver):
    """Everybody offloads, even if no airtime is left for them: the paper's EO."""

    def solve(self, problem: Problem) -> Decision:
        return slice_for(problem, np.full(len(problem.devices), True))


class Random(Solver):
    """Each device offloads on the toss of a coin: the paper's RO."""

    def __init__(self, seed: int = 0) -> None:
        self._rng = np.random.default_rng(seed)
        super().__init__()

    def solve(self, problem: Problem) -> Decision:
        coins = self._rng.integers(2, size=len(problem.devices), dtype=np.int8)
        return slice_for(problem, coins == 1)


class CoordinateDescent(Solver):
    """From all-local, make the best single switch until none helps: the paper's CDAO."""

    joins_channels = True

    def solve(self, problem: Problem) -> Decision:
        check_fleet("coordinate-descent", len(problem.devices))
        ranked, count = RankedDevices.of(problem), len(problem.devices)
        modes = np.full(count, LOCAL, np.int8)
        slicings = _descend(ranked.unpriced, modes, np.empty(count), ranked.room_s)
        return ranked.sliced(modes, slicings)


class Exhaustive(Solver):
    """Slice every one of the 2^N decisions: the paper's EAO."""

    joins_channels = True

    def solve(self, problem: Problem) -> Decision:
        check_fleet("exhaustive", len(problem.devices))
        ranked, count = RankedDevices.of(problem), len(problem.devices)
        modes, shares = np.full(count, LOCAL, np.int8), np.empty(count)
        utility_bps = _enumerate(ranked.unpriced, modes, shares, ranked.room_s)
        return ranked.decision(modes, shares, utility_bps, 2**count, bound_bps=utility_bps)


@compiled
def _descend(curves: UtilityCurves, modes: Modes, shares: Floats, room_s: float) -> int:
    """Leave a local optimum in `modes`, and return the number of slicings."""
    best, slicings = slice_modes(curves, modes, shares, room_s), 1
    while True:
        switch = -1
        for i in range(len(modes)):
            modes[i] ^= 1
            utility = slice_modes(curves, modes, shares, room_s)
            modes[i] ^= 1
            if utility > best * (1 + 1e-10):
                best, switch = utility, i
        slicings += len(modes)
        if switch < 0:
            return slicings
        modes[switch] ^= 1


@compiled
def _enumerate(curves: UtilityCurves, modes: Modes, shares: Floats, room_s: float) -> float:
    """Leave the best of all decisions in `modes` and `shares`, and return its utility."""
    best, winner = -1.0, 0
    for bits in range(1 << len(modes)):
        _spell(bits, modes)
        utility = slice_modes(curves, modes, shares, room_s)
        if utility > best * (1 + 1e-10):
            best, winner = utility, bits
    _spell(winner, modes)
    return slice_modes(curves, modes, shares, room_s)


@compiled
def _spell(bits: int, modes: Modes) -> None:
    for i in range(len(modes)):
        modes[i] = (bits >> i) & 1
