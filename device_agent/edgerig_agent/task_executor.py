"""Computes the tasks that a device keeps. Times count from the start of frame 0."""

import math
from dataclasses import dataclass
from typing import cast

from edgerig_agent.energy_store import EnergyStore
from edgerig_agent.ledger import Ledger, Task
from edgerig_agent.settings import DeviceSettings
from edgerig_protocol.board import Cost
from edgerig_protocol.machine import Job, JobDone, JobFailed
from edgerig_protocol.tasks import Kernels, TaskKind, computation, run_s


@dataclass(slots=True)
class _Running:
    cost: Cost  # as expected
    end_us: int


class TaskExecutor:
    def __init__(
        self,
        settings: DeviceSettings,
        kinds: tuple[TaskKind, ...],
        kernels: Kernels,
        ledger: Ledger,
        store: EnergyStore,
        job_name: str,
    ) -> None:
        self._settings, self._ledger, self._store = settings, ledger, store
        self._kernels = [None if kind.is_work else kernels[kind.name] for kind in kinds]
        self.job_name = job_name
        self.running: dict[int, _Running] = {}  # by seq
        self.clock_hz: float | None = None  # as ordered
        self.wake_us = math.inf  # when the store will afford the next task
        self.compute_j = 0.0
        self._budget_j = self._window_s = 0.0
        self._end_us = math.inf
        self._started = 0

    def open_frame(self, budget_j: float, window_s: float, end_us: float) -> None:
        """Tasks must end by `end_us`, but for a core's first, or a long one would never run."""
        self._budget_j, self._window_s, self._end_us = budget_j, window_s, end_us
        self._started = 0

    def busy_us(self, run_us: int) -> int:
        return sum(max(0, each.end_us - run_us) for each in self.running.values())

    def fill_cores(self, run_us: int) -> list[Job]:
        """Start the first tasks in the queue that can still end in time, and pay for them."""
        jobs: list[Job] = []
        self.wake_us, board, cores = math.inf, self._settings.board, self._settings.cores
        for task in self._ledger.in_order() if len(self.running) < cores else ():
            if task.offload or task.status != "waiting":
                continue
            seconds = run_s(board, task.cost)
            cost = board.local_cost(seconds, self._budget_j, self._window_s, self.clock_hz)
            end_us = run_us + int(cost.seconds * 1e6)
            if end_us > task.deadline_us:
                continue
            if end_us > self._end_us and self._started >= cores:
                break
            if not self._store.affords(cost.joules):
                self.wake_us = self._store.affords_at_us(cost.joules)
                break
            jobs.append(self._start(task, _Running(cost, end_us)))
            if len(self.running) >= cores:
                break
        return jobs

    def finish(self, run_us: int, outcome: JobDone | JobFailed) -> None:
        expected = self.running.pop(outcome.number).cost
        if not self._settings.emulated and isinstance(outcome, JobDone) and expected.seconds:
            # Settle up for a task that took more or less than its profile said.
            extra_j = expected.joules * (outcome.elapsed_us / 1e6 / expected.seconds - 1)
            self.compute_j = max(0.0, self.compute_j + extra_j)
            self._store.drain(extra_j)
        if task := self._ledger.held.get(outcome.number):
            if isinstance(outcome, JobDone):
                self._ledger.complete(task, "local", run_us, cast("tuple[int, ...]", outcome.value))
            else:
                self._ledger.drop(task, "failed")

    def _start(self, task: Task, running: _Running) -> Job:
        task.status, self.running[task.seq] = "running", running
        cost, emulated = running.cost, self._settings.emulated
        self._started += 1
        self.compute_j += cost.joules
        self._store.drain(cost.joules)
        kernel = self._kernels[task.details.kind]
        run = computation(kernel, task.body, task.cost, cost.seconds, emulated)
        return Job(self.job_name, task.seq, run, int(cost.seconds * 1e6) if emulated else 0)
