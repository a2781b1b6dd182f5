"""The planning network: what the planner would say that energy and waiting are worth."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from edgerig_gateway.models.runtime import LiteRtNetwork
from edgerig_gateway.offloading.contract import Floats
from edgerig_gateway.offloading.lookahead.allocation import Allocation, allocate
from edgerig_gateway.offloading.lookahead.features import (
    energy_unit_j,
    planning_features,
    send_price_guess,
)
from edgerig_gateway.offloading.lookahead.task_problem import TaskProblem


class Worths(NamedTuple):
    """Each has a row for each device and a column for each kind."""

    joule: Floats  # of a joule that stays in the store
    waiting: Floats  # of a task that is left for the next frame

    def outputs(self, problem: TaskProblem) -> Floats:
        """As the network gives them, from 0 to 1. At 0.5, a task is worth just its energy."""
        worth = np.maximum(problem.demands["worth"], 1e-30)
        energy = self.joule * energy_unit_j(problem).clip(max=1e30)
        return np.stack((energy / (energy + worth), (self.waiting / worth).clip(0, 1)), axis=-1)


def planned_tasks(problem: TaskProblem, network: LiteRtNetwork | None) -> Allocation:
    """With no network, neither stored energy nor waiting is worth anything."""
    if network is None:
        free = np.zeros(problem.demands.shape)
        return allocated(problem, Worths(free, free), send_price_guess(problem))
    rows, guess = planning_features(problem)
    return allocated(problem, _worths(problem, network.run(rows)), guess)


def allocated(problem: TaskProblem, worths: Worths, guess: Floats) -> Allocation:
    room = problem.airtime_s, problem.past_fog_s[0]
    return allocate(problem.demands, problem.devices, *room, *worths, guess)


def _worths(problem: TaskProblem, stored: NDArray[np.int8]) -> Worths:
    worth = problem.demands["worth"]
    outputs = ((stored + 128.0) / 256).reshape(*worth.shape, 2)  # the grid of an int8 sigmoid
    energy = outputs[..., 0]
    return Worths(worth * energy / ((1 - energy) * energy_unit_j(problem)), worth * outputs[..., 1])
