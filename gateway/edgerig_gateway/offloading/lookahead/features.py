"""What the planning network sees of each kind of task on each device.

Every feature compares two like quantities, so none depends on units or on the fleet's size. Some
come from slicing a frame in which energy has no price: this one, or the *usual* one, which has the
forecast's arrivals and the mean income, links and fog room of the last 32 frames.
"""

import math

import numpy as np
from numpy.typing import NDArray

from edgerig_gateway.offloading.compiled import compiled
from edgerig_gateway.offloading.contract import Floats
from edgerig_gateway.offloading.features import compare
from edgerig_gateway.offloading.lookahead.allocation import Allocation, allocate
from edgerig_gateway.offloading.lookahead.keeping import can_send
from edgerig_gateway.offloading.lookahead.task_problem import Demands, Devices, TaskProblem

# A device's need is the energy to compute all that is forecast for it in one frame.
PLANNING_FEATURES = (
    "energy",  # what it may spend now, against its need
    "energy_now",  # the same, against the need of this frame's tasks
    "fullness",  # the same, against its store's size
    "capacity",  # its store's size, against eight needs
    "recent_income",  # of the last four frames, against its need
    "usual_income",
    "unsteadiness",  # of the fleet's income
    "patient",  # the tasks that can wait for the next frame, against those that cannot
    "radio_need",  # the energy to send all that is forecast, against the usual income
    "recent_radio_need",  # the same, against the recent income and an eighth of the store
    "cores",  # the core time that it has, against what the forecast needs
    "computable",  # a task of this kind can be in time on the device
    "local_worth",  # against its worth if it is sent
    "radio_cost",  # the energy to send one, against the energy to compute it
    "kind_cost",  # its energy for its worth, against that of the device's other kinds
    "tasks",  # this frame's, against the forecast
    "slack",  # the frames that they can wait, against one
    "link",  # against its usual rate
    "last_link",
    "worst_link",
    "send_price",  # what a task must gain to be sent in this frame, against its worth
    "usual_send_price",
    "unserved",  # the share of the device's tasks that this frame leaves over
    "usual_unserved",
    "usual_kept",  # the share that the usual frame computes on the device
    "usual_spending",  # the energy that it takes, against the usual income
    "usual_load",  # the airtime or fog room that it takes, whichever is fuller
    "load",
    "size",  # a task's airtime, against the mean of those that the usual frame sends
)
_RECENT_FRAMES = 4


def planning_features(problem: TaskProblem) -> tuple[NDArray[np.int8], Floats]:
    """A row for each device and kind, in steps of 1/127, and a guess at the price of sending."""
    past = problem.past_fog_s, problem.past_income_j, problem.past_send_hz
    return _features(problem.demands, problem.devices, problem.airtime_s, *past)


def send_price_guess(problem: TaskProblem) -> Floats:
    """The guess of `planning_features`, without the rows."""
    past = problem.past_fog_s, problem.past_income_j, problem.past_send_hz
    return _guess(problem.demands, problem.devices, problem.airtime_s, *past)


def energy_unit_j(problem: TaskProblem) -> Floats:
    """The network gives the worth of a task's energy: to compute it, or else to send it."""
    return _energy_unit_j(problem.demands, problem.devices)


@compiled
def _energy_unit_j(demands: Demands, devices: Devices) -> Floats:
    units_j = np.empty(demands.shape)
    for device in range(demands.shape[0]):
        for kind in range(demands.shape[1]):
            demand = demands[device, kind]
            radio_j = demand.air_s * devices[device].radio_w
            units_j[device, kind] = 1e-30 + (
                demand.local_j if demand.local_s < math.inf else radio_j
            )
    return units_j


@compiled
def _guess(
    demands: Demands,
    devices: Devices,
    airtime_s: Floats,
    past_fog_s: Floats,
    past_income_j: Floats,
    past_send_hz: Floats,
) -> Floats:
    if demands.shape[1] == 1:  # the guess only puts a device's kinds in order
        return np.zeros(demands.shape)
    incomes_j, rates_hz = _spreads(past_income_j), _spreads(past_send_hz)
    usual_frame = _usual_frame(demands, devices, past_fog_s, incomes_j[1], rates_hz[1])
    return _free_slicings(demands, devices, airtime_s, past_fog_s[0], usual_frame)[1].send_price


@compiled
def _usual_frame(
    demands: Demands, devices: Devices, past_fog_s: Floats, income_j: Floats, send_hz: Floats
) -> tuple[Demands, Devices, float]:
    demands, devices = demands.copy(), devices.copy()
    for device in range(len(devices)):
        board = devices[device]
        board.energy_j, board.busy_s = max(income_j[device] - board.control_j, 0.0), 0.0
        for kind in range(demands.shape[1]):
            demand = demands[device, kind]
            demand.tasks = demand.later_tasks
            demand.expected_tasks = demand.patient_tasks = 0.0
            demand.air_s = 1 / send_hz[device * demands.shape[1] + kind]
    return demands, devices, _mean(past_fog_s)


@compiled
def _free_slicings(
    demands: Demands,
    devices: Devices,
    airtime_s: Floats,
    fog_s: float,
    usual_frame: tuple[Demands, Devices, float],
) -> tuple[Allocation, Allocation]:
    """Of the usual frame and of this one, if energy and waiting were worth nothing."""
    usual_demands, usual_devices, usual_fog_s = usual_frame
    free, unknown = np.zeros(demands.shape), np.full(demands.shape, math.inf)
    usual = allocate(usual_demands, usual_devices, airtime_s, usual_fog_s, free, free, unknown)
    return usual, allocate(demands, devices, airtime_s, fog_s, free, free, usual.send_price)


@compiled
def _features(
    demands: Demands,
    devices: Devices,
    airtime_s: Floats,
    past_fog_s: Floats,
    past_income_j: Floats,
    past_send_hz: Floats,
) -> tuple[NDArray[np.int8], Floats]:
    incomes_j, rates_hz = _spreads(past_income_j), _spreads(past_send_hz)
    usual_frame = _usual_frame(demands, devices, past_fog_s, incomes_j[1], rates_hz[1])
    (usual_demands, usual_devices, usual_fog_s), fog_s = usual_frame, past_fog_s[0]
    usual, now = _free_slicings(demands, devices, airtime_s, fog_s, usual_frame)
    loads, _ = _loads(demands, devices, now, airtime_s, fog_s)
    usual_loads, mean_air_s = _loads(usual_demands, devices, usual, airtime_s, usual_fog_s)

    unsteady, recent_incomes_j = (
        _unsteadiness(incomes_j),
        _spreads(past_income_j[:_RECENT_FRAMES])[1],
    )
    last_frame = min(1, len(past_send_hz) - 1)
    rows = np.empty((demands.size, len(PLANNING_FEATURES)), np.int8)
    for device in range(len(devices)):
        board, income_j = devices[device], usual_devices[device].energy_j
        recent_j = max(recent_incomes_j[device] - board.control_j, 0.0)
        tasks, left, need_j, _, _, _, _, _ = _totals(demands, devices, device, now)
        totals = _totals(usual_demands, devices, device, usual)
        later, usual_left, later_j, radio_j, core_s, kept, spent_j, worth = totals
        for kind in range(demands.shape[1]):
            demand, usual_air_s = demands[device, kind], usual_demands[device, kind].air_s
            row = device * demands.shape[1] + kind
            pairs = (
                (board.energy_j, later_j),
                (board.energy_j, need_j),
                (2 * board.energy_j, board.capacity_j),
                (board.capacity_j, 8 * later_j),
                (recent_j, later_j),
                (income_j, later_j),
                (unsteady, 1 - unsteady),
                (demand.patient_tasks, demand.tasks - demand.patient_tasks),
                (radio_j, income_j),
                (radio_j, recent_j + board.energy_j / 8),
                (board.core_s, core_s),
                (1.0, demand.local_s if demand.local_s == math.inf else 0.0),
                (demand.local_worth, demand.send_worth),
                (usual_air_s * board.radio_w, demand.local_j),
                (demand.local_j * worth, later_j * demand.worth),
                (demand.tasks, demand.later_tasks),
                (demand.slack_frames, 1.0),
                (past_send_hz[0, device, kind], 1 / usual_air_s),
                (past_send_hz[last_frame, device, kind], 1 / usual_air_s),
                (rates_hz[0, row], 1 / usual_air_s),
                (now.send_price[device, kind], demand.worth),
                (usual.send_price[device, kind], demand.worth),
                (4 * left, tasks),
                (4 * usual_left, later),
                (kept, later - kept),
                (spent_j, income_j),
                (usual_loads[board.channel], 1 - usual_loads[board.channel]),
                (loads[board.channel], 1 - loads[board.channel]),
                (usual_air_s, mean_air_s),
            )
            for column, (this, that) in enumerate(pairs):
                rows[row, column] = compare(this, that)
    return rows, now.send_price


def unsteadiness(past_income_j: Floats) -> float:
    """0 if each device's income has been constant, up to 1 if half of them have seen it stop.

    A fleet shares its weather, so a device whose own income has been steady heeds the others.
    """
    return _unsteadiness(_spreads(past_income_j))


@compiled
def _unsteadiness(incomes_j: Floats) -> float:
    falls = 0.0
    for device in range(incomes_j.shape[1]):
        falls += 1 - (incomes_j[0, device] + 1e-30) / (incomes_j[2, device] + 1e-30)
    return min(1.0, 2 * falls / float(incomes_j.shape[1]))


@compiled
def _spreads(past: Floats) -> Floats:
    """Three rows: the least, the mean and the most over the frames, for each number of a frame."""
    frames = past.ravel().reshape(len(past), -1)
    spreads = np.empty((3, frames.shape[1]))
    least, mean, most = spreads[0], spreads[1], spreads[2]
    least[:], mean[:], most[:] = math.inf, 0.0, -math.inf
    for frame in range(len(frames)):
        for place in range(frames.shape[1]):
            value = frames[frame, place]
            least[place], most[place] = min(least[place], value), max(most[place], value)
            mean[place] += value
    for place in range(len(mean)):
        mean[place] /= len(frames)
    return spreads


@compiled
def _mean(values: Floats) -> float:
    total = 0.0
    for value in values:
        total += value
    return total / len(values)


@compiled
def _totals(
    demands: Demands, devices: Devices, device: int, allocation: Allocation
) -> tuple[float, float, float, float, float, float, float, float]:
    """Over one device's kinds: tasks; those left over; the energy to compute all, and to send all;
    the core time for all; tasks kept; the energy that the allocation takes; the worth of all."""
    tasks = left = local_j = radio_j = core_s = kept = spent_j = worth = 0.0
    for kind in range(demands.shape[1]):
        demand = demands[device, kind]
        local, sent = allocation.local[device, kind], allocation.sent[device, kind]
        send_j = demand.air_s * devices[device].radio_w if can_send(demand) else 0.0
        computable = demand.local_s < math.inf
        tasks += demand.tasks
        left += demand.tasks - local - sent
        local_j += demand.tasks * (demand.local_j if computable else send_j)
        radio_j += demand.tasks * send_j
        core_s += demand.tasks * demand.local_s if computable else 0.0
        kept += local
        spent_j += local * demand.local_j + sent * send_j
        worth += demand.tasks * demand.worth
    return tasks, left, local_j, radio_j, core_s, kept, spent_j, worth


@compiled
def _loads(
    demands: Demands, devices: Devices, allocation: Allocation, airtime_s: Floats, fog_s: float
) -> tuple[Floats, float]:
    """How full each channel is, or the fog if that is fuller; and a sent task's mean airtime."""
    used_s, fog_used_s, tasks = np.zeros(len(airtime_s)), 0.0, 1e-30
    for device in range(demands.shape[0]):
        for kind in range(demands.shape[1]):
            sent = allocation.sent[device, kind]
            if sent > 0:
                used_s[devices[device].channel] += sent * demands[device, kind].air_s
                fog_used_s += sent * demands[device, kind].fog_s
                tasks += sent
    mean_air_s = _mean(used_s) * len(used_s) / tasks
    for channel in range(len(used_s)):
        air_load = used_s[channel] / (airtime_s[channel] + 1e-30)
        used_s[channel] = max(air_load, fog_used_s / (fog_s + 1e-30))
    return used_s, mean_air_s
