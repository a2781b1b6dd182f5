"""What an offloading policy is given and what it returns."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, NamedTuple, Protocol, runtime_checkable

import numpy as np
from annotated_types import Interval
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Bools = NDArray[np.bool_]

LATER_FRAMES = 6  # that `KindTable.later_tasks` looks ahead

# For policies that count tasks: a task is worth its weight to this power.
WEIGHT_POWER = 0.25
WeightPower = Annotated[float, Interval(ge=0, le=4)]


class SharedChannel(NamedTuple):
    """A WiFi channel and the devices on it, at whichever access point."""

    number: int
    airtime: float  # the share of the frame that their shares may add up to
    members: NDArray[np.intp]  # their places in `devices`


@dataclass(frozen=True, slots=True)
class Problem:
    """One frame: maximise Σ weight·rate, where the offloaders' shares τ sum to `airtime` at most.

    A device that stays local has the rate `local_bps`. One that offloads has

        min(cap_bps, scale_bps · τ · ln(1 + min(snr_airtime / τ, snr_max)))

    The offloaders' rates also take room in the fog: Σ fog_s_per_bps·rate is `fog_room_s` at most.

    Arrays hold one number per device, and any cap may be infinite. `edgerig_gateway.offloading.
    problems` fills them in for each kind of board.
    """

    devices: tuple[str, ...]
    airtime: float
    weight: Floats
    local_bps: Floats
    cap_bps: Floats
    scale_bps: Floats
    snr_airtime: Floats
    snr_max: Floats
    # The raw inputs, for policies that learn from them. The fields above already account for them.
    gain: Floats
    energy_j: Floats
    # Only with several. Each then has its own limit on Σ τ, and `airtime` is the least of them.
    channels: tuple[SharedChannel, ...] = ()
    # All channels share the fog. In the paper it has no limit.
    fog_room_s: float = math.inf
    fog_s_per_bps: Floats | None = None


@dataclass(frozen=True, slots=True)
class Decision:
    """Who offloads, each one's share of the frame, and how good that is predicted to be."""

    offload: Bools
    airtime: Floats
    utility_bps: float
    # No decision is worth more. Policies prove it more or less tightly, so none is scored by it.
    bound_bps: float
    candidates: int  # decisions that were sliced to find this one


class WorkerLoad(NamedTuple):
    """A worker's queue, and its speed as the gateway has measured it."""

    name: str
    place: str  # fog or cloud
    cores: int
    held: int  # tasks queued or running
    queue_s: float  # the whole computing time of those tasks, divided among its cores
    slowdown: float  # its measured time for a task, over the advertised one
    link_s: float  # the round trip that it advertises
    task_s: tuple[float, ...]  # one core's time for a mean task of each kind; inf if it cannot
    access_point: str | None = None  # that it sits at


class KindTable(NamedTuple):
    """Each array has a row for each device and a column for each kind of task."""

    present: Bools  # the device has this kind. Where it has not, the numbers are 0
    queue_tasks: Floats  # waiting, and not running or away
    queue_bits: Floats
    queue_local_s: Floats  # to compute them all, on one of its cores at the full clock
    queue_deadline_s: Floats  # from the frame's start to the first deadline; inf with no task
    expected_tasks: Floats  # that will arrive and may start in this frame
    later_tasks: Floats  # the same for the `LATER_FRAMES` after this one, as a mean for one frame
    # A mean task.
    task_bits: Floats
    result_bits: Floats
    task_local_s: Floats
    task_deadline_s: Floats
    weight: Floats  # multiplies the device's
    task_local_j: Floats  # to compute it. A board that scales its clock spreads its budget
    task_fog_s: Floats  # what it takes of `fog_room_s`; inf if no worker could return it in time
    task_air_s: Floats  # its airtime, with its result and overhead; inf with no link


@dataclass(frozen=True, slots=True)
class Observation:
    """Arrays hold one number for each of `devices`: those that reported in time, by name."""

    frame: int
    frame_s: float
    devices: tuple[str, ...]
    # The share of the frame that offloaders may divide. With several channels it is the least of
    # theirs, so any division of it is valid. To use all the airtime, divide that of each channel.
    airtime: float
    channels: tuple[SharedChannel, ...]  # those that have a device
    access_points: tuple[str | None, ...]  # each device's; None if the scenario has no positions
    weight: Floats
    rssi_dbm: Floats  # NaN in a gap
    gain: Floats
    energy_j: Floats  # what it may spend
    income_j: Floats  # what it reported for this frame, which is part of `energy_j`; NaN if unknown
    capacity_j: Floats  # the size of its store
    backlog_tasks: Floats
    backlog_bits: Floats
    deadline_s: Floats  # from the frame's start to its most urgent deadline; inf with no backlog
    demand_bits: Floats  # the backlog and the expected arrivals
    link_bps: Floats  # task bits a second while it sends
    radio_w: Floats
    local_bps: Floats  # what it can compute on its energy, whatever its backlog
    local_j_per_bit: Floats
    control_s: Floats  # the airtime of its report and grant, which it pays for from later income
    cores: Floats  # that it computes on
    idle_s: Floats  # at the frame's start, in which it starts no task; 0 if they start on arrival
    busy_s: Floats  # the core time that its running tasks still need
    clock_hz: Floats  # its full clock
    chip_coefficient: Floats  # a clock of f Hz draws this times f³ watts; NaN if it cannot scale
    kinds: tuple[str, ...]
    by_kind: KindTable
    # The frame before, by each device's own account.
    last_offloaded: Bools
    last_done_tasks: Floats
    last_dropped_tasks: Floats
    last_energy_j: Floats
    workers: tuple[WorkerLoad, ...]  # those that can take tasks
    # The work that they can still take on in this frame and finish in time, in seconds of one
    # reference core. `by_kind.task_fog_s` is in the same unit.
    fog_room_s: float
    forecast_tasks: float | None  # expected arrivals in a coming frame, over all devices
    problem: Problem  # all of the above that the utility depends on, as the solvers read it


@dataclass(frozen=True, slots=True)
class Slots:
    """A policy's own slicing: each device's share of the frame. One with 0 computes locally."""

    airtime: ArrayLike


Target = str | None
Targets = Target | Sequence[Target] | Sequence[Sequence[Target]] | NDArray[np.str_ | np.object_]


@dataclass(frozen=True, slots=True)
class Plan:
    """What each device does until the next plan.

    `offload` is the share of tasks to offload, from 0 to 1. `worker` is a worker's name, "fog" or
    "cloud"; None leaves the choice to the dispatcher. Each of the two is one value for all, one for
    each device, a table of devices by kinds, or a dictionary from kinds' names to one of the first
    two. `airtime` is each device's share of the frame; without it, edgerig slices the airtime.
    `clock_hz` is for boards that can scale their clock; NaN leaves it to the board.
    """

    offload: ArrayLike | Mapping[str, ArrayLike]
    airtime: ArrayLike | None = None
    worker: Targets | Mapping[str, Targets] = None
    clock_hz: ArrayLike | None = None


@dataclass(frozen=True, slots=True)
class FrameOutcome:
    """What devices reported after a plan. A task counts in the frame in which it ended.

    `devices` and `kinds` are those of the plan's observation. Every array but `energy_j` has a row
    for each device and a column for each kind.
    """

    frame: int  # of the plan
    followed: bool  # False if the plan came too late to be sent
    devices: tuple[str, ...]
    kinds: tuple[str, ...]
    arrived_tasks: Floats
    met_tasks: Floats  # finished by their deadline
    late_tasks: Floats  # finished after it
    dropped_tasks: Floats
    offloaded_tasks: Floats  # of the met and the late ones, those that a worker ran
    response_s: Floats  # summed over the met and the late ones
    met_bits: Floats
    late_bits: Floats
    weight: Floats  # the device's times the kind's
    energy_j: Floats  # above idle; NaN for a device that has not reported since


class Policy(Protocol):
    """The one contract, for built-in policies and for users' own. Only `decide` is required."""

    def decide(self, observation: Observation) -> Plan | ArrayLike | Slots | Decision:
        """A `Plan`, or a short form: True for each device that offloads all, or `Slots`."""
        ...


@runtime_checkable
class LearningPolicy(Policy, Protocol):
    """A policy that is told what became of its plans."""

    def on_outcome(self, outcome: FrameOutcome) -> None:
        """Called once for each plan, just before the next `decide`."""
        ...
