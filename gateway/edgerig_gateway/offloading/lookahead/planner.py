"""`planner`: a linear program over the coming frames, from the past and the forecast alone."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from edgerig_gateway.offloading.contract import Floats, Observation, Plan
from edgerig_gateway.offloading.lookahead.orders import plan_for
from edgerig_gateway.offloading.lookahead.task_problem import TaskProblem, TaskProblems
from edgerig_gateway.offloading.lookahead.worths import Worths
from edgerig_protocol.errors import RunError

# The program's periods, in frames. The first is the frame to be decided.
PERIODS = np.array([1, 1, 1, 1, 2, 4, 8, 14])
# A task that is served a frame later counts this much, since the forecast may be wrong.
DISCOUNT = 0.99
# The share of its worth that a task loses for each frame that it waits: it may not get its turn.
_WAITING_RISK = 0.1
_LEAST_SEND_HZ = 1e-4  # a slower link counts as none


class Schedule(NamedTuple):
    """The frame to be decided. Each array has a row for each device and a column for each kind."""

    local: Floats  # tasks
    sent: Floats
    worths: Worths


class Planner:
    """Too slow for large fleets and short frames. `irao` learns from it."""

    def __init__(self) -> None:
        self._problems = TaskProblems()

    def decide(self, observation: Observation) -> Plan:
        problem = self._problems.next(observation)
        local, sent, _ = schedule(problem)
        return plan_for(problem, local, sent, observation.frame_s)


def schedule(problem: TaskProblem) -> Schedule:
    """Maximise the worth of the tasks that are served, over 32 frames."""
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

    program = _Program()
    local = program.variables(discount * demands["local_worth"], np.where(computable, np.inf, 0))
    sent = program.variables(discount * demands["send_worth"], np.where(sendable, np.inf, 0))
    may_wait = demands["later_tasks"] * demands["slack_frames"]
    waiting = program.variables(-_WAITING_RISK * discount * demands["worth"], may_wait)
    # Energy is counted in each device's dearest task, to suit the solver's tolerances.
    local_j, radio_j = computable * demands["local_j"], air_s * devices["radio_w"][:, None]
    unit_j = np.maximum(local_j, radio_j[0]).max(axis=1, initial=1e-9)
    stored = program.variables(np.zeros(income_j.shape), devices["capacity_j"] / unit_j)

    served = program.rows(arrivals)
    for way in (local, sent, waiting):
        program.add(served, way, 1)
    program.add(served[1:], waiting[:-1], -1)
    energy = program.rows(income_j / unit_j)
    program.add(energy[..., None], local, local_j / unit_j[:, None])
    program.add(energy[..., None], sent, radio_j / unit_j[:, None])
    program.add(energy, stored, 1)
    program.add(energy[1:], stored[:-1], -1)
    program.add(program.rows(core_s)[..., None], local, np.where(computable, demands["local_s"], 0))
    airtime = program.rows(PERIODS[:, None] * problem.airtime_s)
    program.add(airtime[:, devices["channel"], None], sent, air_s)
    fog = program.rows(np.minimum(PERIODS * _mirrored(problem.past_fog_s), 1e12))
    program.add(fog[:, None, None], sent, np.where(sendable, demands["fog_s"], 0))

    solved = linprog(**program.arguments())
    if not solved.success:
        raise RunError(f"the planner's linear program failed: {solved.message}")
    amounts, prices = solved.x.clip(0), -solved.ineqlin.marginals
    wait_worth = (prices[served[1]] - _WAITING_RISK * demands["worth"]).clip(0)
    joule_worth = np.broadcast_to((prices[energy[0]] / unit_j)[:, None], demands.shape)
    return Schedule(amounts[local[0]], amounts[sent[0]], Worths(joule_worth.clip(0), wait_worth))


def _mirrored(past: Floats) -> Floats:
    """The mean in each period, if n frames ahead is like n frames ago.

    That keeps what is known of the next frame, and the ups and downs that a store is there for.
    """
    future = past[np.arange(PERIODS.sum()) % len(past)]
    sums = np.add.reduceat(future, PERIODS.cumsum() - PERIODS)
    return np.asarray((sums.T / PERIODS).T)


class _Program:
    """A sparse linear program. Variables and rows are arrays of their numbers, of any shape."""

    def __init__(self) -> None:
        self._worth: list[Floats] = []
        self._most: list[Floats] = []
        self._limits: list[Floats] = []
        self._entries: list[list[Floats]] = []

    def variables(self, worth: Floats, most: ArrayLike) -> NDArray[np.intp]:
        self._most.append(np.broadcast_to(most, worth.shape).ravel().astype(float))
        return _numbered(self._worth, worth)

    def rows(self, limits: Floats) -> NDArray[np.intp]:
        return _numbered(self._limits, limits)

    def add(self, rows: ArrayLike, variables: ArrayLike, factors: ArrayLike) -> None:
        self._entries.append(
            [each.ravel() for each in np.broadcast_arrays(rows, variables, factors)]
        )

    def arguments(self) -> dict[str, object]:
        from scipy.sparse import csc_array

        worth, most, limits = map(np.concatenate, (self._worth, self._most, self._limits))
        rows, columns, factors = map(np.concatenate, zip(*self._entries, strict=True))
        return {
            "c": -worth,
            "A_ub": csc_array((factors, (rows, columns)), shape=(len(limits), len(worth))),
            "b_ub": limits,
            "bounds": np.column_stack((np.zeros(len(most)), most)),
        }


def _numbered(blocks: list[Floats], block: Floats) -> NDArray[np.intp]:
    first = sum(map(len, blocks))
    blocks.append(block.ravel())
    return first + np.arange(block.size).reshape(block.shape)
