"""What the built-in policies share: their base class, and the slicing of airtime as a service."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from numpy.typing import NDArray

from edgerig_gateway.offloading.channels import on_each_channel, parts
from edgerig_gateway.offloading.compiled import compiled
from edgerig_gateway.offloading.contract import Bools, Decision, Floats, Observation, Problem
from edgerig_gateway.offloading.curves import CURVE, UtilityCurves, fill_curves
from edgerig_gateway.offloading.fog_price import VALUE
from edgerig_gateway.offloading.problems import PaperConstants, paper_problem
from edgerig_gateway.offloading.sharing import best_bound, price_in_fog, slice_modes
from edgerig_gateway.offloading.slicing import LOCAL, OFFLOAD, Modes
from edgerig_protocol.errors import InputError

# Every bound is raised by this much, which covers rounding and the slicing's tolerance.
BOUND_MARGIN = 1e-9
_NO_FOG = np.empty(0)


def may_fill_fog(problem: Problem) -> bool:
    """Whether the devices could send more than the fog has room for, given airtime enough."""
    if problem.fog_s_per_bps is None or problem.fog_room_s == math.inf:
        return False
    if not problem.fog_room_s >= 0:
        raise InputError(f"fog_room_s is {problem.fog_room_s}; give 0 or more seconds")
    return not _most_work_s(problem.fog_s_per_bps, problem.cap_bps) <= problem.fog_room_s


@compiled
def _most_work_s(fog_s_per_bps: Floats, cap_bps: Floats) -> float:
    work_s = 0.0
    for i in range(min(len(fog_s_per_bps), len(cap_bps))):
        work_s += fog_s_per_bps[i] * cap_bps[i] if fog_s_per_bps[i] else 0.0
    return work_s


def _curves_of(problem: Problem) -> UtilityCurves:
    """For a problem of one channel."""
    airtime = float(problem.airtime)
    if not 0 <= airtime <= 1:
        raise InputError(f"airtime is {airtime}; give a share of the frame, from 0 to 1")
    curves = np.zeros(len(problem.snr_airtime), CURVE)
    faulty = fill_curves(
        curves,
        airtime,
        problem.weight,
        problem.local_bps,
        problem.cap_bps,
        problem.scale_bps,
        problem.snr_airtime,
        problem.snr_max,
        _NO_FOG if problem.fog_s_per_bps is None else problem.fog_s_per_bps,
    )
    if faulty >= 0:
        raise InputError(
            f"device {problem.devices[faulty]!r} has a weight, gain, energy, rate or cap that "
            "is missing, negative or too large; only a cap may be infinite"
        )
    return curves


def _ranking(curves: UtilityCurves, several_channels: bool) -> NDArray[np.intp]:
    if several_channels:
        return np.lexsort((-curves["reservation_price"], curves["channel"]))
    return (-curves["reservation_price"]).argsort(kind="stable")


@dataclass(frozen=True, slots=True)
class RankedDevices:
    """The devices' curves, highest reservation price first. Modes and shares follow this order.

    Several channels are ranked one after another. They are taken together only if `may_fill_fog`.
    """

    curves: UtilityCurves  # less the price of the fog, so that they show who should offload
    airtime: float
    order: NDArray[np.intp]  # where each curve's device is in the problem
    unpriced: UtilityCurves  # what decisions are worth
    room_s: float = math.inf  # infinite if the fog cannot fill
    bound_bps: float | None = None  # the dual bound, if it has been found
    rooms_s: tuple[float, ...] = ()  # what each of several channels should have of the room

    @staticmethod
    def of(problem: Problem) -> "RankedDevices":
        if not may_fill_fog(problem):
            curves = _curves_of(problem)
            order = _ranking(curves, False)
            curves = curves.take(order)
            return RankedDevices(curves, float(problem.airtime), order, curves)
        channels, room_s = problem.channels, float(problem.fog_room_s)
        curves = np.zeros(len(problem.devices), CURVE) if channels else _curves_of(problem)
        for place, (channel, part) in enumerate(zip(channels, parts(problem), strict=False)):
            curves[channel.members] = _curves_of(part)
            curves["channel"][channel.members] = place
        order = _ranking(curves, bool(channels))
        priced, taken = curves.take(order), np.empty((3, len(order)))
        bound_bps, fog_price = price_in_fog(priced, room_s, taken)
        rooms_s = (room_s,) * len(channels)
        if fog_price and channels:
            work_s = taken[VALUE] * priced["fog_s_per_bps"]
            rooms_s = tuple(np.bincount(priced["channel"], work_s, len(channels)).tolist())
        if fog_price:
            again = _ranking(priced, bool(channels))
            priced, order = priced.take(again), order[again]
        airtime = float(problem.airtime)
        return RankedDevices(priced, airtime, order, curves.take(order), room_s, bound_bps, rooms_s)

    def dual_bound_bps(self) -> float:
        return best_bound(self.unpriced, self.room_s) if self.bound_bps is None else self.bound_bps

    def sliced(self, modes: Modes, candidates: int = 1) -> Decision:
        """The decision that gives these modes their best shares."""
        shares = np.empty(len(modes))
        utility_bps = slice_modes(self.unpriced, modes, shares, self.room_s)
        return self.decision(modes, shares, utility_bps, candidates)

    def sliced_for(self, offload: Bools, candidates: int = 1) -> Decision:
        """Likewise, for a choice in the problem's order."""
        modes = np.where(offload, OFFLOAD, LOCAL).astype(np.int8)
        return self.sliced(modes[self.order], candidates)

    def decision(
        self,
        modes: Modes,
        shares: Floats,
        utility_bps: float,
        candidates: int,
        bound_bps: float | None = None,
    ) -> Decision:
        """Back to the problem's order, with the dual bound unless the caller proved its own."""
        if bound_bps is None:
            bound_bps = self.dual_bound_bps()
        offload, airtime = np.empty(len(modes), np.bool_), np.empty(len(modes))
        offload[self.order] = modes == OFFLOAD
        airtime[self.order] = shares
        return Decision(offload, airtime, utility_bps, bound_bps * (1 + BOUND_MARGIN), candidates)


def slice_for(problem: Problem, offload: Bools) -> Decision:
    """The decision in which these devices offload, with the best share of airtime for each."""
    if problem.channels and not may_fill_fog(problem):
        return on_each_channel(problem, slice_for, offload)
    return RankedDevices.of(problem).sliced_for(offload)


def channel_problems(problem: Problem) -> Sequence[Problem]:
    """A problem for each channel, with the part of the fog's room that the dual bound gives it."""
    shared = problem.channels and may_fill_fog(problem)
    return parts(problem, RankedDevices.of(problem).rooms_s if shared else None)


@cache
def load_slicing() -> None:
    """Compiles or loads the slicing, which a frame with a full fog would otherwise wait for."""
    problem = paper_problem(PaperConstants(), gain=[1e-5], energy_j=1e-5, weight=1.0)
    slice_for(replace(problem, fog_room_s=1.0, fog_s_per_bps=np.ones(1)), np.ones(1, np.bool_))


class Solver(ABC):
    """A policy that reads only the frame's problem, so `solve` can run it with no gateway."""

    joins_channels = False  # `solve` also takes several channels that compete for the fog

    def __init__(self) -> None:
        """Solves a small frame, so that the first real one does not wait for the compiler."""
        problem = paper_problem(PaperConstants(), gain=[1e-6, 1e-5], energy_j=1e-5, weight=1.0)
        self.solve(problem)
        load_slicing()

    def decide(self, observation: Observation | Problem) -> Decision:
        problem = observation if isinstance(observation, Problem) else observation.problem
        if not (problem.channels and may_fill_fog(problem)):
            return on_each_channel(problem, self.solve)
        if self.joins_channels:
            return self.solve(problem)
        ranked = RankedDevices.of(problem)
        chosen = on_each_channel(problem, self.solve, rooms_s=ranked.rooms_s)
        return ranked.sliced_for(chosen.offload, chosen.candidates)

    @abstractmethod
    def solve(self, problem: Problem) -> Decision:
        """`problem` has one channel, unless `joins_channels` is set."""
