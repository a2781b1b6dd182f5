"""`planner`: a linear program over the coming frames, from the past and the forecast alone."""

import numpy as np

from edgerig_gateway.offloading.contract import WEIGHT_POWER, Floats, Observation, Plan, WeightPower
from edgerig_gateway.offloading.lookahead.allocation import Allocation
from edgerig_gateway.offloading.lookahead.features import send_price_guess, unsteadiness
from edgerig_gateway.offloading.lookahead.keeping import FULL
from edgerig_gateway.offloading.lookahead.orders import compile_plans, finished_plan
from edgerig_gateway.offloading.lookahead.task_problem import TaskProblem, TaskProblems
from edgerig_gateway.offloading.lookahead.worths import Worths, allocated
from edgerig_gateway.offloading.sparse_program import SparseProgram
from edgerig_protocol.errors import RunError

# The program's periods, in frames. The first is the frame to be decided.
PERIODS = np.array([1, 1, 1, 1, 2, 4, 8, 14])
# A task that is served a frame later counts this much, since the forecast may be wrong.
DISCOUNT = 0.99
# A task that waits a frame may not get its turn. It loses this share of its worth, divided by the
# frames that it can wait.
_WAITING_RISK = 0.22
# An unsteady income may stop. So a store's reserve is worth this many tasks for each task's energy
# that it holds for a frame.
_RESERVE_WORTH = 0.04
_LEAST_SEND_HZ = 1e-4  # a slower link counts as none


class Planner:
    """It slices as `irao` does, but solves for the worths that `irao` has a network guess."""

    def __init__(self, weight_power: WeightPower = WEIGHT_POWER) -> None:
        self._problems = TaskProblems(weight_power)
        compile_plans(_planned_tasks)

    def decide(self, observation: Observation) -> Plan:
        problem = self._problems.next(observation)
        return finished_plan(observation, problem, _planned_tasks(problem))


def _planned_tasks(problem: TaskProblem) -> Allocation:
    return allocated(problem, planned_worths(problem), send_price_guess(problem))


def planned_worths(problem: TaskProblem) -> Worths:
    """Maximise the worth of the tasks that are served over 32 frames, and give the dual prices."""
    from scipy.optimize import linprog

    demands, devices = problem.demands, problem.devices
    frames, discount = PERIODS[:, None, None], DISCOUNT ** (PERIODS.cumsum() - 1)[:, None, None]
    send_hz = _mirrored(problem.past_send_hz)
    sendable = (send_hz > _LEAST_SEND_HZ) & np.isfinite(demands["fog_s"])
    air_s = np.divide(1, send_hz, out=np.zeros(send_hz.shape), where=sendable)
    computable = np.isfinite(demands["local_s"])
    arrivals = frames * demands["later_tasks"]
    arrivals[0] = demands["tasks"]
    income_j = PERIODS[:, None] * _mirrored(problem.past_income_j - devices["control_j"]).clip(0)
    income_j[0] = devices["energy_j"]
    core_s = PERIODS[:, None] * devices["core_s"]
    core_s[0] = np.maximum(core_s[0] - devices["busy_s"], 0)

    program = SparseProgram()
    local = program.columns(np.where(computable, np.inf, 0), gain=discount * demands["local_worth"])
    sent = program.columns(np.where(sendable, np.inf, 0), gain=discount * demands["send_worth"])
    may_wait = np.ones(arrivals.shape) * demands["later_tasks"] * demands["slack_frames"]
    may_wait[0] = demands["patient_tasks"]
    risked = demands["worth"] * _WAITING_RISK / np.maximum(demands["slack_frames"], 0.5)
    waiting = program.columns(may_wait, gain=-discount * risked)
    # Energy is counted in each device's dearest task, to suit the solver's tolerances.
    local_j, radio_j = computable * demands["local_j"], air_s * devices["radio_w"][:, None]
    unit_j = np.maximum(local_j, radio_j[0]).max(axis=1, initial=1e-9)
    capacity = devices["capacity_j"] / unit_j
    reserve_share = FULL * unsteadiness(problem.past_income_j)
    upkeep = _RESERVE_WORTH * PERIODS
    upkeep[-1] += 1  # what is left of it in the end still pays for tasks
    upkeep = (discount[:, 0, 0] * upkeep)[:, None] * demands["worth"].max(axis=1)
    reserve = program.columns(reserve_share * capacity, gain=upkeep)
    surplus = program.columns((1 - reserve_share) * capacity, gain=np.zeros(income_j.shape))

    served = program.rows(arrivals)
    for way in (local, sent, waiting):
        program.add(served, way, 1)
    program.add(served[1:], waiting[:-1], -1)
    energy = program.rows(income_j / unit_j)
    program.add(energy[..., None], local, local_j / unit_j[:, None])
    program.add(energy[..., None], sent, radio_j / unit_j[:, None])
    for stored in (reserve, surplus):
        program.add(energy, stored, 1)
        program.add(energy[1:], stored[:-1], -1)
    program.add(program.rows(core_s)[..., None], local, np.where(computable, demands["local_s"], 0))
    airtime = program.rows(PERIODS[:, None] * problem.airtime_s)
    program.add(airtime[:, devices["channel"], None], sent, air_s)
    fog = program.rows(np.minimum(PERIODS * _mirrored(problem.past_fog_s), 1e12))
    program.add(fog[:, None, None], sent, np.where(sendable, demands["fog_s"], 0))

    limits, matrix, gains, lower, upper = program.arrays()
    solved = linprog(-gains, matrix, limits, bounds=np.column_stack((lower, upper)))
    if not solved.success:
        raise RunError(f"the planner's linear program failed: {solved.message}")
    prices = -solved.ineqlin.marginals
    wait_worth = (prices[served[1]] - risked).clip(0)
    joule_worth = (prices[energy[0]] / unit_j).clip(0)[:, None] * np.ones(demands.shape)
    return Worths(joule_worth, wait_worth)


def _mirrored(past: Floats) -> Floats:
    """The mean in each period, if n frames ahead is like n frames ago.

    That keeps what is known of the next frame, and the ups and downs that a store is there for.
    """
    future = past[np.arange(PERIODS.sum()) % len(past)]
    sums = np.add.reduceat(future, PERIODS.cumsum() - PERIODS)
    return np.asarray((sums.T / PERIODS).T)
