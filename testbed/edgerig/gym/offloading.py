"""Who offloads what: one step is one frame."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import fields
from typing import Any

import numpy as np
from gymnasium import spaces

from edgerig.gym.actions import CONTROLS, BinaryActions, PlanActions
from edgerig.gym.episode import Features, Observed, Question, RigEnv, Step
from edgerig.gym.tables import (
    COLUMNS,
    KIND_COLUMNS,
    MOST,
    WORKER_COLUMNS,
    features,
    kind_features,
    worker_features,
)
from edgerig.scenario.definition import Scenario
from edgerig.scenario.loading import Source
from edgerig_gateway.frame.outcomes import OutcomeTally
from edgerig_gateway.offloading.contract import FrameOutcome, Observation, Plan
from edgerig_gateway.offloading.reference import reference_solver
from edgerig_protocol.errors import InputError
from edgerig_protocol.tasks import DEFAULT_KIND
from edgerig_recording.run_rows import FrameRow
from edgerig_recording.tables import Row


def deadlines_met(outcome: FrameOutcome) -> float:
    """The weights of the tasks that finished in time."""
    return float((outcome.weight * outcome.met_tasks).sum())


def finished_mbit(outcome: FrameOutcome) -> float:
    """The weighted Mbit that were finished, in time or late."""
    return float((outcome.weight * (outcome.met_bits + outcome.late_bits)).sum() / 1e6)


class _Agent:
    def __init__(self) -> None:
        self.answer: Plan | None = None

    def decide(self, observation: Observation) -> Plan:
        answer, self.answer = self.answer, None
        if answer is None:
            raise Question(observation)
        return answer


class OffloadingEnv(RigEnv):
    """`controls` are the parts of a plan that the agent sets. With "binary", the action is a 0 or a
    1 for each device, and the observation is the devices' table alone."""

    _kind = "policy"

    def __init__(
        self,
        scenario: Source = None,
        set: Mapping[str, object] | None = None,
        *,
        controls: str | Sequence[str] = CONTROLS,
        reward: Callable[[FrameOutcome], float] = deadlines_met,
        optimum: bool = False,
    ) -> None:
        super().__init__(scenario, set, optimum)
        if self.scenario.decision_s == "measured":
            raise InputError("an agent's time cannot be measured here; give decision_s in seconds")
        self._reward = reward
        weights = {keys.name: keys.weight for keys in self.scenario.task_kind}
        self._kind_weights = weights or {DEFAULT_KIND: 1.0}
        self.devices = [keys.name for keys in self.scenario.all_devices()]
        self.kinds, self.workers = list(self._kind_weights), list(self.scenario.all_workers())
        self._places = {name: place for place, name in enumerate(self.devices)}
        devices, kinds = len(self.devices), len(self.kinds)
        shapes = {
            "devices": (devices, len(COLUMNS)),
            "kinds": (devices, kinds, len(KIND_COLUMNS)),
            "workers": (len(self.workers), len(WORKER_COLUMNS)),
        }
        tables: dict[str, spaces.Space[Any]] = {
            name: spaces.Box(0, MOST, shape, np.float32) for name, shape in shapes.items()
        }
        self._binary = controls == "binary"
        self._actions = (
            BinaryActions(devices)
            if self._binary
            else PlanActions(controls, devices, kinds, self.workers)
        )
        self.action_space = self._actions.space
        self.observation_space = tables["devices"] if self._binary else spaces.Dict(tables)

    def observe(self, seen: Observation) -> Any:
        """What the agent is shown. With `plan`, it lets a trained agent run as a policy."""
        devices = self._for_all_devices(features(seen), seen)
        if self._binary:
            return devices
        kinds = self._for_all_devices(kind_features(seen), seen)
        return {"devices": devices, "kinds": kinds, "workers": worker_features(seen, self.workers)}

    def plan(self, action: Any, seen: Observation) -> Plan:
        """The plan that an action stands for."""
        return self._actions.plan(action, seen, self._rows_of(seen))

    def step(self, action: Any) -> Step:
        self._running()
        self._agent.answer = self.plan(action, self._seen)
        return self._advance({})

    def _rows_of(self, seen: Observation) -> list[int]:
        return [self._places[name] for name in seen.devices]

    def _for_all_devices(self, values: Any, seen: Observation) -> Features:
        """Zeros for the devices that did not report."""
        table = np.zeros((len(self.devices), *values.shape[1:]), values.dtype)
        table[self._rows_of(seen)] = values
        return table

    def _new_stand_in(self, scenario: Scenario) -> object:
        self._agent, self._tally, self._frame = _Agent(), OutcomeTally(), -1
        return self._agent

    def _observe(self, seen: Observation) -> Observed:
        self._seen, self._frame = seen, seen.frame
        info: dict[str, Any] = {"frame": seen.frame}
        if self._optimum:
            best = reference_solver().decide(seen.problem)
            self._bound_bps = best.bound_bps
            offload: Any = self._for_all_devices(best.offload, seen)
            info["optimal_action"] = self._actions.offloading(offload)
            info |= {"optimum_bps": best.utility_bps, "bound_bps": best.bound_bps}
        return self.observe(seen), info

    def _settle(self, rows: list[Row]) -> tuple[float, dict[str, Any]]:
        self._tally.add(rows)
        frames = (row for row in rows if type(row) is FrameRow and row.frame == self._frame)
        row = next(frames, None)
        followed = row is not None and row.status == "decided"
        outcome = self._tally.take(self._frame, followed, self.devices, self._kind_weights)
        if row is None:  # before the first action
            return 0.0, {}
        parts = {each.name: getattr(outcome, each.name) for each in fields(outcome)}
        info = {"outcome": parts, "utility_bps": row.utility_bps}
        if self._optimum:
            info["optimality"] = _optimality(row.utility_bps, self._bound_bps)
        return float(self._reward(outcome)), info


def _optimality(utility_bps: float | None, bound_bps: float) -> float | None:
    """A plan that splits tasks can beat the bound, and then counts as optimal."""
    if utility_bps is None:
        return None
    return utility_bps / bound_bps if utility_bps < bound_bps else 1.0
