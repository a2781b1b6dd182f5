"""What a recorded run's policy saw, for the planning network to learn from."""

import os
from collections import deque
from collections.abc import Iterator
from typing import Any

from edgerig.running.recorded_run import recorded_scenario
from edgerig.running.replay.rerun import Rerun, gateway_for, journal_events
from edgerig_gateway.offloading.contract import Observation, Policy
from edgerig_gateway.offloading.lookahead.task_problem import TaskProblem, TaskProblems
from edgerig_gateway.registry import DISPATCHERS, FORECASTERS, POLICIES
from edgerig_recording.reader import Reader


class _Watched:
    def __init__(self, policy: Policy, seen: deque[Observation]) -> None:
        self._policy, self._seen = policy, seen

    def decide(self, observation: Observation) -> Any:
        self._seen.append(observation)
        return self._policy.decide(observation)


def recorded_task_problems(path: str | os.PathLike[str]) -> Iterator[TaskProblem]:
    """Each decided frame, in order, from running the journal through the gateway again."""
    seen: deque[Observation] = deque()
    problems, rerun = TaskProblems(), None
    with Reader(path) as reader:
        scenario = recorded_scenario(reader, _stand_ins(reader))
        for row, event in journal_events(reader):
            if row.kind == "started":
                gateway = gateway_for(reader, scenario, row, lambda each: _Watched(each, seen))
                rerun = Rerun(gateway, lambda rows: None)
            if rerun:
                rerun.feed(row.time_us, event)
            while seen:
                yield problems.next(seen.popleft())


def _stand_ins(reader: Reader) -> dict[str, object]:
    """A default takes the place of each plug-in, since a recording never loads code.

    The devices' reports are the recorded ones all the same. Only the fog's room and the forecast
    can differ.
    """
    scenario, keys = reader.meta["scenario"], dict[str, object]()
    if (
        "policy" in reader.meta["plugins"]
        or POLICIES[POLICIES.resolve(scenario["policy"])].most_devices
    ):
        keys |= {"policy": POLICIES.default, "policy_options": {}, "policy_model": None}
    if "dispatcher" in reader.meta["plugins"]:
        keys |= {"dispatcher": DISPATCHERS.default, "dispatcher_options": {}}
    if "forecaster" in reader.meta["plugins"] or scenario["forecast"]["method"] == "oracle":
        keys |= {"forecast.method": FORECASTERS.default, "forecast.options": {}}
    return keys
