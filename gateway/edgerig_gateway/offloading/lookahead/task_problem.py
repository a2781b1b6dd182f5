"""One frame counted in tasks, with what the recent past says of the frames after it."""

import math
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from edgerig_gateway.offloading.compiled import compiled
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
        tasks = kinds.present, kinds.queue_tasks, kinds.expected_tasks, kinds.later_tasks
        costs = kinds.task_local_j, kinds.task_local_s, kinds.task_air_s, kinds.task_fog_s
        stores = seen.energy_j, seen.capacity_j, seen.radio_w, seen.control_s
        demands, devices = _counted(
            np.array((*tasks, *costs, kinds.task_deadline_s, kinds.queue_deadline_s), np.float64),
            np.array((*stores, seen.cores, seen.idle_s, seen.busy_s), np.float64),
            float(frame_s),
        )
        worth = demands["worth"] = (seen.weight[:, None] * kinds.weight) ** self._weight_power
        in_time = demands["local_s"] < math.inf
        demands["local_worth"] = worth - held_up_worth(seen, worth * in_time)
        demands["send_worth"] = worth * self._chances.next(seen)
        for place, channel in enumerate(seen.channels):
            devices["channel"][channel.members] = place
        airtime_s = np.array([channel.airtime * frame_s for channel in seen.channels])

        income_j = np.where(np.isnan(seen.income_j), seen.energy_j, seen.income_j)
        self._remember((seen.devices, seen.kinds), seen.fog_room_s, income_j, 1 / demands["air_s"])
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


@compiled
def _counted(by_cell: Floats, by_device: Floats, frame_s: float) -> tuple[Demands, Devices]:
    """Every field but the worths and the channel."""
    count, kinds = by_cell.shape[1], by_cell.shape[2]
    demands, devices = np.empty((count, kinds), DEMAND), np.empty(count, DEVICE)
    for device in range(count):
        energy_j, capacity_j, radio_w, control_s, cores, idle_s, busy_s = by_device[:, device]
        board = devices[device]
        board.control_j, board.radio_w = control_s * radio_w, radio_w
        board.energy_j = max(energy_j - board.control_j, 0.0)
        board.capacity_j = max(capacity_j - board.control_j, 0.0)
        board.core_s, board.busy_s = cores * (frame_s - idle_s), busy_s
        paid_s = max(capacity_j, energy_j) / max(radio_w, 1e-30)
        for kind in range(kinds):
            demand, cell = demands[device, kind], by_cell[:, device, kind]
            present, queued, expected, later = cell[:4]
            local_j, local_s, air_s, fog_s, deadline_s, first_s = cell[4:]
            demand.tasks, demand.expected_tasks = queued + expected, expected
            demand.later_tasks = later
            # A report has only a queue's first deadline. The others are taken to be evenly spread.
            spare_s = deadline_s - (idle_s + (1 + _TURN_FRAMES) * frame_s)
            demand.patient_tasks = queued * _share(spare_s / max(deadline_s - first_s, 1e-9))
            demand.patient_tasks += expected * _share(1 + spare_s / frame_s)
            # A mean task arrives half a frame before the frame's end. If it must wait for the next
            # frame's start, that is a whole frame more.
            demand.slack_frames = max(deadline_s / frame_s - 0.5 - (idle_s > 0), 0.0)
            demand.local_j = min(local_j, board.capacity_j)  # a full store pays for any, on debt
            demand.local_s = local_s if present and idle_s + local_s <= deadline_s else math.inf
            demand.air_s = air_s if present else math.inf
            # The radio takes no debt, so a body must be paid for before its deadline.
            too_dear = paid_s * (demand.slack_frames + 1) < demand.air_s < math.inf
            demand.fog_s = math.inf if too_dear else fog_s
    return demands, devices


@compiled
def _share(value: float) -> float:
    return min(max(value, 0.0), 1.0)


def smallest_problem() -> TaskProblem:
    """One device with one task. Making it compiles what `TaskProblems` needs."""
    demands, devices = _counted(np.ones((10, 1, 1)), np.ones((7, 1)), 1.0)
    demands[:], devices[:] = 1, 1
    devices["channel"] = 0
    past = np.ones(1), np.ones((1, 1)), np.ones((1, 1, 1))
    return TaskProblem(demands, devices, np.ones(1), *past)
