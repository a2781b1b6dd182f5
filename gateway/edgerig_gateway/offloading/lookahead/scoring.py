"""Judging a planning network against the planner."""

from collections.abc import Sequence

import numpy as np

from edgerig_gateway.models.runtime import LiteRtNetwork
from edgerig_gateway.offloading.contract import Floats
from edgerig_gateway.offloading.lookahead.allocation import Allocation
from edgerig_gateway.offloading.lookahead.features import send_price_guess
from edgerig_gateway.offloading.lookahead.task_problem import TaskProblem
from edgerig_gateway.offloading.lookahead.worths import Worths, allocated, planned_tasks


def agreement(
    network: LiteRtNetwork | None, problems: Sequence[TaskProblem], planned: Sequence[Worths]
) -> Floats:
    """For each frame, 1 less what it loses against the planner, as a share of the tasks' worth.

    Both are valued at the planner's worths of energy and of waiting.
    """
    scores = []
    for problem, worths in zip(problems, planned, strict=True):
        best = allocated(problem, worths, send_price_guess(problem))
        lost = _value(problem, worths, best) - _value(
            problem, worths, planned_tasks(problem, network)
        )
        at_stake = (problem.demands["tasks"] * problem.demands["worth"]).sum()
        scores.append(1 - np.clip(lost / at_stake, 0, 1) if at_stake else 1.0)
    return np.array(scores)


def _value(problem: TaskProblem, worths: Worths, allocation: Allocation) -> float:
    demands, (local, sent, _) = problem.demands, allocation
    air_s = sent * np.where(sent > 0, demands["air_s"], 0)
    used_j = local * demands["local_j"] + air_s * problem.devices["radio_w"][:, None]
    left = demands["tasks"] - local - sent
    waiting = np.minimum(left, demands["patient_tasks"])
    served = local * demands["local_worth"] + sent * demands["send_worth"]
    return float((served + waiting * worths.waiting - used_j * worths.joule).sum())
