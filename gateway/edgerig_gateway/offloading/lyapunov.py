"""The drift-plus-penalty baseline, with task queues and a perturbed energy queue."""

from typing import Annotated, Any

import numpy as np
from annotated_types import Interval
from scipy.optimize import Bounds, LinearConstraint, milp

from edgerig_gateway.offloading.budgets import Budgets
from edgerig_gateway.offloading.contract import WEIGHT_POWER, Floats, Observation, Plan, WeightPower
from edgerig_gateway.offloading.sparing import compile_sparing
from edgerig_gateway.offloading.sparse_program import SparseProgram
from edgerig_protocol.errors import RunError

_LEAST_J = 1e-12


class Lyapunov:
    """In each frame it maximises Σ (Q + v·w − (θ − B)·e) · tasks, within the frame's budgets.

    The sum is over devices, kinds, and the two ways to serve a task. Q is the queue, w the weight,
    e the way's energy, B the energy at hand, and θ the level that the store is drawn to. Energy
    is counted in the device's mean local tasks, so that both queues have one unit.
    """

    def __init__(
        self,
        v: Annotated[float, Interval(ge=0, le=1e9)] = 3.0,
        theta: Annotated[float, Interval(ge=0, le=1e9)] = 20.0,
        core_load: Annotated[float, Interval(gt=0, le=10)] = 1.0,
        fog_load: Annotated[float, Interval(gt=0, le=10)] = 1.0,
        weight_power: WeightPower = WEIGHT_POWER,
    ) -> None:
        self._v, self._theta, self._terms = v, theta, (core_load, fog_load, weight_power)
        compile_sparing()

    def decide(self, observation: Observation) -> Plan:
        seen, budgets = observation, Budgets.of(observation, *self._terms)
        table = seen.by_kind
        kinds = np.maximum(table.present.sum(axis=1), 1)
        unit_j = np.maximum(budgets.local_j.sum(axis=1) / kinds, _LEAST_J)
        theta = np.minimum(self._theta, seen.capacity_j / unit_j)
        # The theory stops harvesting at θ. A real store goes on, which must not outweigh the queue.
        per_joule = (np.maximum(theta - seen.energy_j / unit_j, -1.0) / unit_j)[:, None]
        # A task that is expected counts as queued as far as it cannot wait for a later frame.
        urgent = seen.frame_s / np.maximum(table.task_deadline_s, seen.frame_s)
        worth = table.queue_tasks + urgent * table.expected_tasks + self._v * budgets.weight
        # Above θ, spending is rewarded only on the cores, where it leaves the air and the fog free.
        costs = per_joule * budgets.local_j, per_joule.clip(0) * budgets.radio_j
        gains = worth - np.stack(costs)
        kept, sent = best_tasks(budgets, gains)
        return budgets.plan(kept, sent, held=gains[0] < 0)


def best_tasks(budgets: Budgets, gains: Floats) -> Floats:
    """How many tasks to keep and to send for the greatest gain, by a linear program.

    `gains` and the result have a table of devices by kinds for each of the two ways.
    """
    if not gains.any():
        return np.zeros(gains.shape)
    seen, cell = budgets.seen, np.arange(budgets.tasks.size).reshape(budgets.tasks.shape)
    device = np.arange(len(seen.devices))[:, None]
    # For each resource: its limits, the one that a cell draws on, and the cost of each way.
    resources: tuple[tuple[Floats, Any, Any, Any], ...] = (
        (budgets.tasks.ravel(), cell, 1.0, 1.0),
        (seen.energy_j, device, budgets.local_j, budgets.radio_j),
        (budgets.core_s, device, seen.by_kind.task_local_s, 0.0),
        (budgets.channel_s, budgets.channel[:, None], 0.0, budgets.air_s),
        (np.array([budgets.room_s]), 0, 0.0, budgets.fog_s),
    )
    program, most = SparseProgram(), budgets.tasks * np.stack((budgets.can_keep, budgets.can_send))
    ways = program.columns(most, gain=gains / np.abs(gains).max())
    for limit, row, *costs in resources:
        # The solver's tolerance is absolute, and a task may cost microjoules.
        scale = max(float(np.max(cost)) for cost in costs) or 1.0
        rows = program.rows(limit / scale)
        for way, cost in zip(ways, costs, strict=True):
            program.add(rows[row], way, cost / scale)
    limits, matrix, worth, *bounds = program.arrays()
    result = milp(-worth, constraints=LinearConstraint(matrix, ub=limits), bounds=Bounds(*bounds))
    if result.x is None:
        raise RunError(f"lyapunov could not solve frame {seen.frame}: {result.message}")
    return np.asarray(result.x.reshape(gains.shape).clip(0, most))
