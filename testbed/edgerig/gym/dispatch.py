"""Which worker runs a task: one step is one offloaded task."""

from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from heapq import heapreplace
from math import prod
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from edgerig.gym.episode import Observed, Question, RigEnv, Step
from edgerig.running.virtual_driver import LATENCY_US
from edgerig.scenario.definition import Scenario
from edgerig.scenario.loading import Source
from edgerig.world.fleet import build_workers
from edgerig.world.members import WorkerSpec
from edgerig_gateway.dispatch.contract import Completion, Node, Request
from edgerig_gateway.dispatch.rounds import last_resort
from edgerig_protocol.tasks import DEFAULT_KIND, run_s
from edgerig_recording.fog_rows import CompletionRow, PlacementRow
from edgerig_recording.tables import Row

COLUMNS = ("fits", "cloud", "held_per_core", "run_s", "link_s", "slowdown", "left_s", "urgent")
_MOST = 1e4


class _Agent:
    def __init__(self) -> None:
        self.answers: list[str | None] | None = None
        self.slowdowns: dict[str, float] = {}  # of each worker's latest task, as measured

    def learn(self, completion: Completion) -> None:
        if completion.run_us is not None:
            self.slowdowns[completion.node] = completion.run_us / max(completion.advertised_us, 1)

    def place(
        self, requests: Sequence[Request], fog: Sequence[Node], cloud: Sequence[Node], now_us: int
    ) -> Iterator[tuple[Request, Node | None]]:
        answers, self.answers = self.answers, None
        if answers is None:
            raise Question(requests, [node.copy() for node in (*fog, *cloud)], now_us)
        nodes = {node.name: node for node in (*fog, *cloud)}
        for request, name in zip(requests, answers, strict=True):
            yield request, nodes[name] if name else None


class _TrueQueue:
    """When a worker will really answer, by its secret speed. A crash to come is not foreseen."""

    def __init__(self, spec: WorkerSpec) -> None:
        self._spec, self._free_us = spec, [0] * spec.settings.board.cores

    def answer_us(self, node: Node, request: Request, now_us: int, take: bool = False) -> int:
        settings = self._spec.settings
        if not node.held:  # it has drained, or lost its tasks in a crash
            self._free_us = [0] * settings.board.cores
        there_us, back_us = node.trip(request)
        start_us = max(self._free_us[0], now_us + there_us + LATENCY_US + settings.link_us)
        slow = (it.factor for it in self._spec.faults if it.kind == "slow" and it.covers(start_us))
        seconds = run_s(settings.board, request.cost) * settings.slowdown
        end_us = start_us + round(int(seconds * 1e6) * prod(slow))
        if take and end_us + back_us <= request.deadline_us + LATENCY_US:  # else it is not started
            heapreplace(self._free_us, end_us)
        return end_us + LATENCY_US + back_us


class TaskOutcome(NamedTuple):
    """How an offloaded task ended. Times count from its arrival at the gateway."""

    worker: str | None  # None if it found none
    met: bool
    response_s: float  # for one that was dropped as too late, what it would have taken
    deadline_s: float  # of its kind


def response_cost(ended: Sequence[TaskOutcome]) -> float:
    """Minus the response seconds. A task that missed its deadline costs a deadline more."""
    return -sum(task.response_s + task.deadline_s * (not task.met) for task in ended)


class DispatchEnv(RigEnv):
    """`reward` is given the tasks that ended since the last step."""

    _kind = "dispatcher"

    def __init__(
        self,
        scenario: Source = None,
        set: Mapping[str, object] | None = None,
        *,
        reward: Callable[[Sequence[TaskOutcome]], float] = response_cost,
        optimum: bool = False,
    ) -> None:
        super().__init__(scenario, set, optimum)
        self._reward, usual_s = reward, self.scenario.tasks.deadline_s
        self._deadlines_s = {
            keys.name: keys.deadline_s or usual_s for keys in self.scenario.task_kind
        } or {DEFAULT_KIND: usual_s}
        if "method" not in self.scenario.forecast.model_fields_set:  # parking would leave no choice
            self.scenario = self.scenario.with_keys({"forecast.method": "none"})
        self.workers = list(self.scenario.all_workers())
        self.action_space = spaces.Discrete(len(self.workers))
        self.observation_space = spaces.Box(0, _MOST, (len(self.workers), len(COLUMNS)), np.float32)

    def _new_stand_in(self, scenario: Scenario) -> object:
        self._agent, self._placed = _Agent(), dict[int, PlacementRow]()
        self._kind_of: dict[int, str] = {}  # by ticket
        self._queues = {spec.name: _TrueQueue(spec) for spec in build_workers(scenario)}
        return self._agent

    def step(self, action: np.int64) -> Step:
        self._running()
        if not self.action_space.contains(np.asarray(action)[()]):
            raise ValueError(f"an action is a worker's number, from 0 to {len(self.workers) - 1}")
        request, node = self._requests.popleft(), self._nodes.get(self.workers[action])
        if node is None or not node.fits(request):
            node = last_resort(list(self._nodes.values()), request)
        taken: dict[str, Any] = {}
        if node:
            answer_us = self._queues[node.name].answer_us(node, request, self._now_us, take=True)
            node.reserve(request, self._now_us)
            taken = {"worker": node.name, "response_s": (answer_us - request.received_us) / 1e6}
        self._answers.append(node.name if node else None)
        if not self._requests:
            self._agent.answers = self._answers
            return self._advance(taken)
        table, info = self._show(self._observe_next_task())
        return table, 0.0, False, False, taken | {"outcome": []} | info

    def _observe(self, requests: list[Request], nodes: list[Node], now_us: int) -> Observed:
        self._requests, self._now_us = deque(requests), now_us
        self._kind_of |= {request.ticket: request.kind for request in requests}
        self._nodes = {node.name: node for node in nodes}
        self._answers: list[str | None] = []
        return self._observe_next_task()

    def _observe_next_task(self) -> Observed:
        request, now_us = self._requests[0], self._now_us
        table = np.zeros((len(self.workers), len(COLUMNS)))
        table[:, -2:] = (request.deadline_us - now_us) / 1e6, request.urgent
        answers_us = {}
        for place, name in enumerate(self.workers):
            if node := self._nodes.get(name):
                load = node.fits(request), node.offer.place == "cloud", len(node.held) / node.cores
                link_us = node.offer.link_us + sum(node.trip(request))
                times_s = node.run_us(request) / 1e6, link_us / 1e6
                table[place, :-2] = *load, *times_s, self._agent.slowdowns.get(name, 1)
                if self._optimum and node.fits(request):
                    answers_us[place] = self._queues[name].answer_us(node, request, now_us)
        info: dict[str, Any] = {"action_mask": table[:, 0].astype(np.int8)}
        if answers_us:
            best = info["optimal_action"] = min(answers_us, key=answers_us.__getitem__)
            info["optimum_s"] = (answers_us[best] - request.received_us) / 1e6
        return table.clip(0, _MOST).astype(np.float32), info

    def _settle(self, rows: list[Row]) -> tuple[float, dict[str, Any]]:
        ended = []
        for row in rows:
            if type(row) is PlacementRow and row.worker is None:
                ended.append(TaskOutcome(None, False, 0.0, self._deadline_s(row)))
            elif type(row) is PlacementRow:
                self._placed[row.ticket] = row
            elif type(row) is CompletionRow and (placed := self._placed.pop(row.ticket, None)):
                ended_us, deadline_s = row.time_us, self._deadline_s(placed)
                if row.outcome == "too_late":  # it costs about what its late answer would have
                    ended_us = max(ended_us + (row.run_us or 0), placed.deadline_us)
                if row.outcome != "worker_lost":  # else it is placed again, and counts then
                    met = row.outcome == "done" and ended_us <= placed.deadline_us
                    response_s = (ended_us - placed.received_us) / 1e6
                    ended.append(TaskOutcome(placed.worker, met, response_s, deadline_s))
        return float(self._reward(ended)), {"outcome": ended}

    def _deadline_s(self, placed: PlacementRow) -> float:
        """A task that the agent was never asked about is charged the longest deadline."""
        kind = self._kind_of.pop(placed.ticket, "")
        return self._deadlines_s.get(kind) or max(self._deadlines_s.values())
