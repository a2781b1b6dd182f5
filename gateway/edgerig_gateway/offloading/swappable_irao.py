"""`irao` in a running gateway: it plans ahead, and its model can be changed meanwhile."""

import math
from collections import deque
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from statistics import fmean

from edgerig_gateway.models.file import ModelFile
from edgerig_gateway.offloading.contract import (
    WEIGHT_POWER,
    Decision,
    Floats,
    Observation,
    Plan,
    Problem,
    WeightPower,
)
from edgerig_gateway.offloading.irao import Irao
from edgerig_gateway.offloading.lookahead.allocation import Allocation
from edgerig_gateway.offloading.lookahead.orders import compile_plans, finished_plan
from edgerig_gateway.offloading.lookahead.planner import planned_worths
from edgerig_gateway.offloading.lookahead.scoring import agreement
from edgerig_gateway.offloading.lookahead.task_problem import TaskProblem, TaskProblems
from edgerig_gateway.offloading.lookahead.worths import Worths, planned_tasks
from edgerig_gateway.offloading.scoring import optima_bps, optimality

RECENT_FRAMES = 64
_MOST_JUDGED = 2000  # devices times frames, since the planner is slow


class SwappableIrao:
    """Two options are for ablations. Without `network`, stored energy and waiting are worth
    nothing. Without `fog_price`, the fog is taken to be unlimited."""

    margin = 0.0005  # of the mean score

    def __init__(
        self,
        irao: Irao,
        network: bool = True,
        fog_price: bool = True,
        weight_power: WeightPower = WEIGHT_POWER,
    ) -> None:
        self._irao, self.model = irao, irao.model
        self._network, self._fog_price = network, fog_price
        self._problems = TaskProblems(weight_power)
        self._recent: deque[tuple[Problem, TaskProblem]] = deque(maxlen=RECENT_FRAMES)
        compile_plans(self._tasks)

    def decide(self, observation: Observation) -> Plan | Decision:
        if not self._fog_price:
            observation = replace(observation, fog_room_s=math.inf)
        problem = self._problems.next(observation)
        self._recent.append((observation.problem, problem))
        if self._network and self._irao.planning_network is None:
            return self._irao.decide(observation)
        return finished_plan(observation, problem, self._tasks(problem))

    def _tasks(self, problem: TaskProblem) -> Allocation:
        return planned_tasks(problem, self._irao.planning_network if self._network else None)

    def load(self, model: ModelFile) -> Irao:
        return Irao(model)

    def judge(self) -> Callable[[Irao], float | None]:
        """A model's score is the mean of its two networks' scores."""
        working = [each for each in self._recent if each[0].cap_bps.any()]
        if not working:
            return lambda irao: None
        step = math.ceil(sum(len(frame.devices) for frame, _ in working) / _MOST_JUDGED)
        frames, problems = [frame for frame, _ in working], [each for _, each in working[::step]]

        @cache  # found once for both models, and in their job, off the event loop
        def references() -> tuple[Floats, list[Worths]]:
            return optima_bps(frames), list(map(planned_worths, problems))

        def score(irao: Irao) -> float:
            optima, worths = references()
            planning = agreement(irao.planning_network, problems, worths)
            return fmean((optimality(irao, frames, optima).mean(), planning.mean()))

        return score

    def use(self, model: ModelFile, loaded: Irao) -> None:
        self._irao, self.model = loaded, model
