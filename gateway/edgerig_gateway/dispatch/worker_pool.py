"""The workers: which are alive, and which are awake."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from edgerig_gateway.dispatch.contract import Node, Request, runs_kind
from edgerig_gateway.settings import MAX_WORKERS
from edgerig_protocol import wire
from edgerig_protocol.messages import Offer
from edgerig_protocol.tasks import TaskKind, run_s
from edgerig_recording.fog_rows import WorkerFrameRow, WorkerRow
from edgerig_recording.row_buffer import RowBuffer

MISSED_BEATS = 3
SMOOTHING = 0.1  # the weight of the newest task in a member's slowdown

WorkerState = Literal["awake", "waking", "parked", "dead"]


@dataclass(eq=False, slots=True)
class PooledWorker:
    node: Node
    heard_us: int
    counted_us: int  # the tallies below run up to here
    holds_a_task: bool = True  # its memory and its disk are large enough for one
    state: WorkerState = "awake"
    ready_us: int = 0  # when it will have woken
    wanted: bool = True  # else it is parked once it has drained
    slowdown: float = 1.0  # its measured time for a task, over the advertised one
    # By kind: the least that was measured, and at most 1.
    best_slowdowns: dict[str, float] = field(default_factory=dict)
    measured_us: float = -math.inf  # when it last finished a task
    busy_us: int = 0
    awake_us: int = 0
    parked_us: int = 0

    def measure(self, now_us: int, kind: str, run_us: int, advertised_us: int) -> None:
        self.measured_us = now_us
        slowdown = (run_us or 1) / (advertised_us or 1)
        self.slowdown += SMOOTHING * (slowdown - self.slowdown)
        self.best_slowdowns[kind] = min(slowdown, self.best_slowdowns.get(kind, 1))

    def can_run(self, kind: TaskKind) -> bool:
        return self.holds_a_task and runs_kind(self.node.offer, kind.name, kind.is_work)

    def task_s(self, kinds: Sequence[TaskKind | None]) -> tuple[float, ...]:
        """One core's time for a mean task of each kind, as measured; inf if it cannot run it."""
        board = self.node.offer.board
        return tuple(
            self.slowdown * run_s(board, kind.cost) if kind and self.can_run(kind) else math.inf
            for kind in kinds
        )

    def too_slow_for(self, request: Request, now_us: int) -> bool:
        """Whether its answer would be late even with no queue, at the best speed that it has shown.

        Until a task has been measured only the link counts, since a profile may be too slow.
        """
        run_us = self.node.run_us(request) * self.best_slowdowns.get(request.kind, 0)
        away_us = self.node.offer.link_us + (sum(self.node.trip(request)) if request.trips else 0)
        return now_us + away_us + run_us > request.deadline_us

    def expected_us(self, request: Request) -> int:
        """How long an answer would take, behind the tasks that it holds."""
        node = self.node
        turns = 1 + len(node.held) // node.cores
        away_us = node.offer.link_us + sum(node.trip(request))
        return away_us + round(turns * self.slowdown * node.run_us(request))

    def become(self, now_us: int, state: WorkerState) -> None:
        spent_us = max(0, now_us - max(self.counted_us, 0))
        if self.state == "parked":
            self.parked_us += spent_us
        elif self.state != "dead":
            self.awake_us += spent_us
        self.state, self.counted_us = state, now_us


class WorkerPool:
    def __init__(
        self, buffer: RowBuffer, tasks_per_core: int, task_memory_mb: float, task_disk_mb: float
    ) -> None:
        self._buffer, self._tasks_per_core = buffer, tasks_per_core
        self._task_memory_mb, self._task_disk_mb = task_memory_mb, task_disk_mb
        self.members: dict[str, PooledWorker] = {}  # by name, whatever order they joined in

    def join(self, now_us: int, name: str, offer: Offer, access_point: str | None = None) -> bool:
        """Add a worker, or a new boot of one that holds nothing any more."""
        if name not in self.members and len(self.members) >= MAX_WORKERS:
            self._buffer.fault(now_us, "", "fleet_full", f"the limit is {MAX_WORKERS} workers")
            return False
        board = offer.board
        node = Node(name, offer, board.cores * self._tasks_per_core, access_point=access_point)
        if member := self.members.get(name):  # its earlier boot's time in this frame still counts
            member.become(now_us, "awake")
            member.node, member.heard_us = node, now_us
            member.wanted, member.slowdown, member.best_slowdowns = True, 1.0, {}
        else:
            self.members[name] = PooledWorker(node, now_us, now_us)
            self.members = dict(sorted(self.members.items()))
        self.members[name].holds_a_task = (
            offer.memory_mb >= self._task_memory_mb and offer.disk_mb >= self._task_disk_mb
        )
        power_w = board.idle_w, board.core_w, offer.parked_w
        identity = name, offer.boot, self._buffer.frame, offer.place, board.name, board.cores
        self._buffer.add(WorkerRow(*identity, *power_w, wire.encode(offer).decode()))
        return True

    def newly_dead(self, now_us: int) -> list[PooledWorker]:
        return [
            member
            for member in self.members.values()
            if member.state != "dead"
            and now_us - member.heard_us > (MISSED_BEATS + 0.5) * member.node.offer.period_us
        ]

    def keep_awake(self, now_us: int, names: Collection[str], reserved_share: float) -> None:
        """Wake these fog workers and park the others. The cloud is always awake."""
        for name, member in self.members.items():
            if member.node.offer.place == "fog":
                member.wanted, member.node.reserved_share = name in names, reserved_share
        self._settle(now_us)

    def with_one_at_each_access_point(self, names: Collection[str]) -> set[str]:
        """Forecasts know nothing of places, and would park the only worker near some devices."""
        kept: dict[str, str] = {}
        for name in sorted(self.members, key=lambda name: name not in names):
            member = self.members[name]
            if member.node.access_point and member.state != "dead":
                kept.setdefault(member.node.access_point, name)
        return {*names, *kept.values()}

    def is_waking(self, name: str) -> bool:
        member = self.members.get(name)
        return member is not None and member.state == "waking"

    def usable(self, now_us: int) -> list[Node]:
        self._settle(now_us)
        members = self.members.values()
        return [member.node for member in members if member.state == "awake" and member.wanted]

    def close_frame(self, now_us: int, probabilities: Mapping[str, float]) -> None:
        self._settle(now_us)
        for name, member in self.members.items():
            member.become(now_us, member.state)
            node, times_us = member.node, (member.busy_us, member.awake_us, member.parked_us)
            identity = self._buffer.frame, name, node.offer.boot, member.state, len(node.held)
            self._buffer.add(WorkerFrameRow(*identity, *times_us, probabilities.get(name)))
            member.busy_us = member.awake_us = member.parked_us = 0

    def _settle(self, now_us: int) -> None:
        for member in self.members.values():
            if member.state == ("awake" if member.wanted else "parked"):
                continue
            if member.state == "parked" and member.wanted:
                member.become(now_us, "waking")
                member.ready_us = now_us + member.node.offer.wake_us
            if member.state == "waking" and member.ready_us <= now_us:
                member.become(now_us, "awake")
            if member.state == "awake" and not (member.wanted or member.node.held):
                member.become(now_us, "parked")
