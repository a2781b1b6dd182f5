"""Sends bodies to workers, and results to devices, in messages of a bounded size."""

from collections import deque
from dataclasses import dataclass
from typing import NamedTuple

from edgerig_gateway.dispatch.contract import ANY_WORKER
from edgerig_protocol.machine import Action, Peer, Send, SetTimer, Timer
from edgerig_protocol.messages import (
    MAX_BODY_BYTES,
    Assignment,
    Result,
    ResultChunk,
    TimedWork,
    Work,
    WorkChunk,
)
from edgerig_protocol.tasks import DEFAULT_KIND, Blank, Body, TaskCost
from edgerig_protocol.tuples import make

# Bodies leave for each worker no faster than gigabit Ethernet carries them, so that a large one
# neither piles up in the link's buffer nor holds the gateway's other messages back.
BYTES_PER_US = 125
BURST_US = MAX_BODY_BYTES // BYTES_PER_US


class Upload(NamedTuple):
    """An offloaded task whose body has reached the gateway."""

    device: str
    boot: int
    seq: int
    body: Body
    cost: TaskCost
    deadline_us: int
    urgent: bool
    needs_mb: tuple[float, float] | None = None  # memory and disk, in place of the settings'
    kind: str = DEFAULT_KIND
    is_work: bool = False
    result_bytes: int = 0
    target: str = ANY_WORKER

    @property
    def repeat(self) -> int:
        cost = self.cost
        repeat = round(cost.amount / (8 * len(self.body))) if cost.unit == "bits" else 1
        return 65_535 if repeat > 65_535 else repeat or 1

    @property
    def fits_one_message(self) -> bool:
        is_default = self.kind == DEFAULT_KIND and self.cost.unit == "bits" and not self.is_work
        return is_default and len(self.body) <= MAX_BODY_BYTES


def reply(upload: Upload, result: Result) -> list[Action]:
    """A result, behind as many bytes as the task's result has if it was computed."""
    device, size_bytes = make(Peer, ("device", upload.device)), upload.result_bytes
    if not size_bytes or result.outcome not in ("fog", "cloud"):
        return [Send(result, device)]
    parts = (min(MAX_BODY_BYTES, size_bytes - at) for at in range(0, size_bytes, MAX_BODY_BYTES))
    chunks = [ResultChunk(upload.boot, upload.seq, Blank(part)) for part in parts]
    return [*(Send(chunk, device) for chunk in chunks), Send(result, device)]


@dataclass(slots=True)
class _Transfer:
    ticket: int
    upload: Upload
    timed: bool  # the worker is told the deadline
    sent_bytes: int = 0


class Transfers:
    def __init__(self, epoch: int) -> None:
        self._epoch = epoch
        self._queues: dict[str, deque[_Transfer]] = {}  # by worker
        self._free_us: dict[str, int] = {}  # when each link will have carried what it was given
        self._timer_set = False

    def start(
        self, now_us: int, worker: str, ticket: int, upload: Upload, timed: bool
    ) -> list[Action]:
        if upload.fits_one_message:
            task, left_us = (self._epoch, ticket, upload.repeat), upload.deadline_us - now_us
            work = TimedWork(*task, left_us, upload.body) if timed else Work(*task, upload.body)
            return [Send(work, make(Peer, ("worker", worker)))]
        self._queues.setdefault(worker, deque()).append(_Transfer(ticket, upload, timed))
        return self._send_due(now_us)

    def go_on(self, now_us: int) -> list[Action]:
        self._timer_set = False
        return self._send_due(now_us)

    def cancel(self, worker: str) -> None:
        self._queues.pop(worker, None)

    def _send_due(self, now_us: int) -> list[Action]:
        actions: list[Action] = []
        for worker, queue in list(self._queues.items()):
            while queue and self._free_us.get(worker, now_us) < now_us + BURST_US:
                actions += self._next_chunk(now_us, worker, queue[0])
                if queue[0].sent_bytes == len(queue[0].upload.body):
                    queue.popleft()
            if not queue:
                del self._queues[worker]
        if self._queues and not self._timer_set:
            self._timer_set = True
            actions.append(SetTimer(now_us + BURST_US, Timer("transfer")))
        return actions

    def _next_chunk(self, now_us: int, worker: str, transfer: _Transfer) -> list[Action]:
        upload, offset, peer = transfer.upload, transfer.sent_bytes, Peer("worker", worker)
        data = upload.body[offset : offset + MAX_BODY_BYTES]
        transfer.sent_bytes += len(data)
        free_us = max(self._free_us.get(worker, now_us), now_us)
        self._free_us[worker] = free_us + len(data) // BYTES_PER_US
        chunk = Send(WorkChunk(self._epoch, transfer.ticket, offset, data), peer)
        if offset:
            return [chunk]
        task = upload.kind, upload.is_work, len(upload.body), upload.cost
        left_us = upload.deadline_us - now_us if transfer.timed else None
        return [Send(Assignment(self._epoch, transfer.ticket, *task, left_us), peer), chunk]
