"""The fog or cloud worker: it offers its cores, and runs what it is sent in order of arrival.

It does not start a task whose answer would come after the deadline.
"""

from collections import defaultdict, deque
from dataclasses import dataclass, replace
from itertools import count
from typing import cast

from edgerig_agent.pace import Pace
from edgerig_agent.settings import WorkerSettings
from edgerig_protocol.machine import (
    Action,
    Event,
    Exit,
    Interrupted,
    Job,
    JobDone,
    JobFailed,
    Received,
    Send,
    SetTimer,
    Started,
    Timer,
)
from edgerig_protocol.messages import (
    Assignment,
    Done,
    Message,
    Offer,
    Stop,
    TimedWork,
    Work,
    WorkChunk,
)
from edgerig_protocol.tasks import (
    DEFAULT_KIND,
    Body,
    Kernels,
    PartialBody,
    computation,
    digest_of,
    repeats_cost,
    run_s,
)


@dataclass(slots=True)
class _Held:
    task: Assignment
    body: Body
    upload_us: int  # from its assignment to its body's last byte
    advertised_s: float  # on one core
    advertised_us: float  # the same, and at least 1
    pace: Pace  # of its kind
    queued_us: int = 0
    started_us: int = 0


@dataclass(slots=True)
class _Incoming:
    task: Assignment
    assigned_us: int
    body: PartialBody | None  # None once it is whole


class Worker:
    def __init__(self, settings: WorkerSettings, boot: int, kernels: Kernels) -> None:
        self._settings, self._kernels = settings, kernels
        self._offer = Offer(
            boot=boot,
            place=settings.place,
            board=settings.board,
            memory_mb=settings.memory_mb,
            disk_mb=settings.disk_mb,
            link_us=settings.link_us,
            period_us=settings.heartbeat_us,
            parked_w=settings.parked_w,
            wake_us=settings.wake_us,
            timed_work=True,
            assignments=True,
            kinds=tuple(kernels),
        )
        self._paces = defaultdict[str, Pace](Pace)  # a profile errs differently for each kind
        self._numbers = count()
        self._incoming: _Incoming | None = None
        self._on_link: dict[int, _Held] = {}
        self._queue: deque[_Held] = deque()
        self._running: dict[int, _Held] = {}

    def handle(self, now_us: int, event: Event) -> list[Action]:
        match event:
            case Received():
                return self._take_message(now_us, event.message)
            case Timer() if event.name == "link":
                return self._enqueue(now_us, self._on_link.pop(event.number))
            case JobDone() | JobFailed():
                done = Send(self._finish(now_us, event))
                return [done, *self._fill_cores(now_us)] if self._queue else [done]
            case Started() | Timer("offer"):
                again = SetTimer(now_us + self._settings.heartbeat_us, Timer("offer"))
                return [Send(self._offer), again]
            case Interrupted():
                return [Exit()]
        return []

    def _take_message(self, now_us: int, message: Message) -> list[Action]:
        match message:
            case TimedWork() | Work():
                return self._received(now_us, _assignment(message), message.data, 0)
            case Assignment():
                return self._assigned(now_us, message)
            case WorkChunk():
                return self._add_chunk(now_us, message)
            case Stop():
                return [Exit()]
        return []

    def _assigned(self, now_us: int, task: Assignment) -> list[Action]:
        before = self._incoming
        if before and before.task == task:
            return []  # a repeat
        self._incoming = _Incoming(task, now_us, PartialBody(task.size_bytes, task.is_work))
        return [_failure(before.task)] if before and before.body else []

    def _add_chunk(self, now_us: int, chunk: WorkChunk) -> list[Action]:
        incoming = self._incoming
        if incoming is None or incoming.body is None:
            return []
        task, received_bytes = incoming.task, incoming.body.received_bytes
        if (chunk.epoch, chunk.ticket) != (
            task.epoch,
            task.ticket,
        ) or chunk.offset < received_bytes:
            return []
        if chunk.offset > received_bytes:  # a part was lost
            incoming.body = None
            return [_failure(task)]
        if (body := incoming.body.add(chunk.data)) is None:
            return []
        incoming.body = None
        return self._received(now_us, task, body, now_us - incoming.assigned_us)

    def _received(self, now_us: int, task: Assignment, body: Body, upload_us: int) -> list[Action]:
        if not (task.is_work or task.kind in self._kernels):
            return [_failure(task)]
        seconds = run_s(self._settings.board, task.cost)
        held = _Held(
            task, body, upload_us, seconds, max(1.0, 1e6 * seconds), self._paces[task.kind]
        )
        if not self._settings.emulated:
            return self._enqueue(now_us, held)
        number = next(self._numbers)
        self._on_link[number] = held
        return [SetTimer(now_us + self._settings.link_us, Timer("link", number))]

    def _enqueue(self, now_us: int, held: _Held) -> list[Action]:
        held.queued_us = now_us
        self._queue.append(held)
        return self._fill_cores(now_us)

    def _fill_cores(self, now_us: int) -> list[Action]:
        actions: list[Action] = []
        while self._queue and len(self._running) < self._settings.board.cores:
            held, number = self._queue.popleft(), next(self._numbers)
            held.started_us = now_us
            if self._too_late(now_us, held):
                run_us = held.pace.expected_us(held.advertised_us)
                actions.append(Send(replace(_done(held, run_us, None), too_late=True)))
            else:
                self._running[number] = held
                actions.append(self._job(number, held))
        return actions

    def _too_late(self, now_us: int, held: _Held) -> bool:
        if held.task.left_us is None:
            return False
        run_us = held.pace.least_us(now_us, held.advertised_us)
        passed_us = self._settings.link_us + held.upload_us + now_us - held.queued_us
        return passed_us + run_us > held.task.left_us

    def _job(self, number: int, held: _Held) -> Job:
        settings, task, seconds = self._settings, held.task, held.advertised_s
        kernel = None if task.is_work else self._kernels[task.kind]
        run = computation(kernel, held.body, task.cost, seconds, settings.emulated)
        modelled_us = int(seconds * settings.slowdown * 1e6) if settings.emulated else 0
        return Job("task", number, run, modelled_us)

    def _finish(self, now_us: int, outcome: JobDone | JobFailed) -> Done:
        held = self._running.pop(outcome.number)
        run_us = now_us - held.started_us
        if isinstance(outcome, JobFailed):
            return _done(held, run_us, None)
        held.pace.measure(now_us, run_us, held.advertised_us)
        return _done(held, run_us, cast("tuple[int, ...]", outcome.value))


def _assignment(work: Work | TimedWork) -> Assignment:
    size_bytes, left_us = len(work.data), work.left_us if isinstance(work, TimedWork) else None
    cost = repeats_cost(size_bytes, work.repeat)
    return Assignment(work.epoch, work.ticket, DEFAULT_KIND, False, size_bytes, cost, left_us)


def _failure(task: Assignment) -> Send:
    return Send(Done(task.epoch, task.ticket, 0, 0, 0))


def _done(held: _Held, run_us: int, answer: tuple[int, ...] | None) -> Done:
    task, wait_us = held.task, held.started_us - held.queued_us
    return Done(task.epoch, task.ticket, digest_of(held.body), wait_us, run_us, answer)
