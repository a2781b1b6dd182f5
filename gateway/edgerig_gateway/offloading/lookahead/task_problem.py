"""One frame counted in tasks, with what the recent past says of the frames after it."""

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from edgerig_gateway.offloading.contract import WEIGHT_POWER, Floats, Observation
from edgerig_gateway.offloading.lookahead.blocking import FogChances, held_up_worth

# One kind of task on one device. Times are those of a mean task; inf where it cannot be in time.
DEMAND = np.dtype(
    [
        ("tasks", float),  # queued, and expected in this frame
        ("expected_tasks", float),  # of those, the ones that have yet to arrive
        ("patient_tasks", float),  # and the ones that would still be in time in the next frame
        ("later_tasks", float),  # expected in each of the next frames
        ("worth", float),  # of meeting one deadline
        ("local_worth", float),  # less that of the urgent tasks that it would hold up
        ("send_worth", float),  # times the chance that a worker's core is free in time
        ("slack_frames", float),  # this many frames' arrivals can be left waiting at a frame's end
        ("local_j", float),
        ("local_s", float),
        ("air_s", float),
        ("fog_s", float),
    ]
)
DEVICE = np.dtype(
    [
        ("energy_j", float),  # that tasks may spend in this frame, its income included
        ("capacity_j", float),
        ("control_j", float),  # for each frame's report and grant
        ("core_s", float),  # in a whole frame
        ("busy_s", float),  # of that, what running tasks still need
        ("radio_w", float),
        ("channel", np.int64),  # its place in `airtime_s`
    ]
)
Demands: TypeAlias = NDArray[Any]  # a row for each device, and a column for each kind
Devices: TypeAlias = NDArray[Any]

PAST_FRAMES = 32
# A task can wait for the next frame only if it then has this share of a frame to get its turn.
_TURN_FRAMES = 0.75


@dataclass(frozen=True, slots=True)
class TaskProblem:
    """The arrays of the past have this frame first, and then up to 31 earlier ones."""

    demands: Demands
    devices: Devices
    airtime_s: Floats  # for each channel
    past_fog_s: Floats  # the fog's room
    past_income_j: Floats  # for each device
    past_send_hz: Floats  # for each device and kind: 1 / air_s


class TaskProblems:
    """Makes each frame's problem, and remembers the frames before it."""

    def __init__(self, weight_power: float = WEIGHT_POWER) -> None:
        self._weight_power = weight_power
        self._names: tuple[tuple[str, ...], tuple[str, ...]] = (), ()
        self._fog_s, self._income_j = np.empty(0), np.empty((0, 0))
        self._send_hz = np.empty((0, 0, 0))
        self._chances = FogChances()

    def next(self, seen: Observation) -> TaskProblem:
        kinds, frame_s = seen.by_kind, seen.frame_s
        idle_s = seen.idle_s[:, None]
        demands = np.empty(kinds.present.shape, DEMAND)
        demands["tasks"] = kinds.queue_tasks + kinds.expected_tasks
        demands["expected_tasks"] = kinds.expected_tasks
        demands["patient_tasks"] = _patient_tasks(seen)
        demands["later_tasks"] = kinds.later_tasks
        worth = demands["worth"] = (seen.weight[:, None] * kinds.weight) ** self._weight_power
        # A mean task arrives half a frame before the frame's end. If it must wait for the next
        # frame's start, that is a whole frame more.
        demands["slack_frames"] = np.maximum(
            kinds.task_deadline_s / frame_s - 0.5 - (idle_s > 0), 0
        )
        control_j = seen.control_s * seen.radio_w
        capacity_j = np.maximum(seen.capacity_j - control_j, 0)
        # A full store pays for any task, on debt.
        demands["local_j"] = np.minimum(kinds.task_local_j, capacity_j[:, None])
        in_time = kinds.present & (idle_s + kinds.task_local_s <= kinds.task_deadline_s)
        demands["local_s"] = np.where(in_time, kinds.task_local_s, np.inf)
        demands["local_worth"] = worth - held_up_worth(seen, worth * in_time)
        demands["send_worth"] = worth * self._chances.next(seen)
        air_s = demands["air_s"] = np.where(kinds.present, kinds.task_air_s, np.inf)
        # The radio takes no debt, so a body must be paid for before its deadline.
        paid_s = np.maximum(seen.capacity_j, seen.energy_j) / np.maximum(seen.radio_w, 1e-30)
        too_dear = np.isfinite(air_s) & (air_s > paid_s[:, None] * (demands["slack_frames"] + 1))
        demands["fog_s"] = np.where(too_dear, np.inf, kinds.task_fog_s)

        devices = np.empty(len(seen.devices), DEVICE)
        devices["control_j"] = control_j
        devices["energy_j"] = np.maximum(seen.energy_j - control_j, 0)
        devices["capacity_j"] = capacity_j
        devices["core_s"] = seen.cores * (frame_s - seen.idle_s)
        devices["busy_s"] = seen.busy_s
        devices["radio_w"] = seen.radio_w
        for place, channel in enumerate(seen.channels):
            devices["channel"][channel.members] = place
        airtime_s = np.array([channel.airtime * frame_s for channel in seen.channels])

        income_j = np.where(np.isnan(seen.income_j), seen.energy_j, seen.income_j)
        self._remember((seen.devices, seen.kinds), seen.fog_room_s, income_j, 1 / air_s)
        return TaskProblem(demands, devices, airtime_s, self._fog_s, self._income_j, self._send_hz)

    def _remember(
        self,
        names: tuple[tuple[str, ...], tuple[str, ...]],
        fog_s: float,
        income_j: Floats,
        send_hz: Floats,
    ) -> None:
        if names != self._names:
            self._rearrange(names, income_j, send_hz)
        kept = PAST_FRAMES - 1
        self._fog_s = np.concatenate(([fog_s], self._fog_s[:kept]))
        self._income_j = np.concatenate((income_j[None], self._income_j[:kept]))
        self._send_hz = np.concatenate((send_hz[None], self._send_hz[:kept]))

    def _rearrange(
        self, names: tuple[tuple[str, ...], tuple[str, ...]], income_j: Floats, send_hz: Floats
    ) -> None:
        """A device that was not in the last frame is taken to have always been as it is now."""
        (devices, kinds), (old_devices, old_kinds) = names, self._names
        places = {name: place for place, name in enumerate(old_devices)}
        new = [place for place, name in enumerate(devices) if name in places]
        old = [places[devices[place]] for place in new]
        incomes_j, rates_hz = (
            np.repeat(each[None], len(self._fog_s), axis=0) for each in (income_j, send_hz)
        )
        incomes_j[:, new] = self._income_j[:, old]
        if kinds == old_kinds:
            rates_hz[:, new] = self._send_hz[:, old]
        self._names, self._income_j, self._send_hz = names, incomes_j, rates_hz


def _patient_tasks(seen: Observation) -> Floats:
    """A report has only a queue's first deadline. The others are taken to be evenly spread."""
    kinds, last_s = seen.by_kind, seen.by_kind.task_deadline_s
    next_s = seen.idle_s[:, None] + (1 + _TURN_FRAMES) * seen.frame_s
    spread_s = np.maximum(last_s - kinds.queue_deadline_s, 1e-9)
    queued = kinds.queue_tasks * ((last_s - next_s) / spread_s).clip(0, 1)
    coming = kinds.expected_tasks * (1 + (last_s - next_s) / seen.frame_s).clip(0, 1)
    return np.asarray(queued + coming)


def smallest_problem() -> TaskProblem:
    """One device with one task, of which every cost is 1."""
    devices = np.ones(1, DEVICE)
    devices["channel"] = 0
    past = np.ones(1), np.ones((1, 1)), np.ones((1, 1, 1))
    return TaskProblem(np.ones((1, 1), DEMAND), devices, np.ones(1), *past)
