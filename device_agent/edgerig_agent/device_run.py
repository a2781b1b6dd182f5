"""A device's frames: it reports in each, and computes and sends by its standing order.

With `start = "frame"` the same work passes a gate: tasks are admitted at the next frame's start,
cores start none before the slots begin, and an order lasts for its own frame.
"""

import math
from collections import deque
from operator import attrgetter

from edgerig_agent.clock import FrameClock
from edgerig_agent.emulated_link import EmulatedLink
from edgerig_agent.energy_store import EnergyStore
from edgerig_agent.feed import Arrival, Feed
from edgerig_agent.frame_costs import FrameCosts, to_nanojoules
from edgerig_agent.ledger import Ledger, Task
from edgerig_agent.pacing import OneSlot, Pacing, Turns
from edgerig_agent.probes.contract import Probes, Sample
from edgerig_agent.routing import Router
from edgerig_agent.settings import DeviceSettings
from edgerig_agent.task_executor import TaskExecutor
from edgerig_agent.task_sender import TaskSender
from edgerig_protocol.machine import (
    Action,
    Event,
    Exit,
    JobDone,
    JobFailed,
    Received,
    Send,
    SetTimer,
    Timer,
)
from edgerig_protocol.messages import (
    MAX_JOULES,
    Grant,
    Mode,
    Place,
    Queue,
    Report,
    Result,
    State,
    Welcome,
)
from edgerig_protocol.tasks import Kernels, TaskKind, run_s

RESULT_GRACE_FRAMES = 5  # past its deadline, after which a task's result is given up
# A gateway renews the orders as the slots begin. This share of a frame is for that to arrive.
RENEWAL_SHARE = 0.1
_JOB_ENDS = JobDone, JobFailed
_LEFT_BYTES = attrgetter("left_bytes")
_EMPTY_QUEUE = Queue(0, 0, 0, None)


class DeviceRun:
    """A device's frames under one gateway epoch."""

    def __init__(
        self,
        settings: DeviceSettings,
        kinds: tuple[TaskKind, ...],
        feed: Feed,
        probes: Probes,
        kernels: Kernels,
        now_us: int,
        welcome: Welcome,
        link: EmulatedLink | None = None,
    ) -> None:
        self._settings, self._kinds, self._feed, self._probes = settings, kinds, feed, probes
        self.epoch, self._boot, self._frames = welcome.epoch, welcome.boot, welcome.frames
        self._slotted = settings.start == "frame"
        self._clock = FrameClock(now_us, welcome)
        self._ledger = ledger = Ledger(settings.backlog_tasks, kinds, settings.order)
        self._store = store = EnergyStore(settings.capacity_j)
        self._router = Router(len(kinds))
        # A job of an earlier run may still end, and its task's number means nothing here.
        self._executor = TaskExecutor(settings, kinds, kernels, ledger, store, f"task/{self.epoch}")
        self._sender = TaskSender(settings, self._boot, ledger, store, link)
        self._costs = FrameCosts(settings.board, store, self._executor, self._sender)
        self._frame = welcome.frame - (welcome.at_us <= 0)  # the one before its first
        self._frame_end_us = (self._frame + 1) * welcome.frame_us  # since the start of frame 0
        self._in_run = False  # its first frame has begun, and its last has not ended
        self._may_compute = False
        self._mode: Mode | None = None  # of this frame, once a grant has come or failed to
        self._order: Grant | None = None
        self._reported: tuple[int, int] | None = None  # the frame and time of the last report
        self._coming: deque[Arrival] = deque()  # later in this frame
        self._landing: dict[int, Result] = {}  # by seq, while an emulated link carries them
        self._pieces = 0  # numbers the timer of the chunk on the air
        self._wake_us = math.inf

    def synchronise(self, now_us: int, welcome: Welcome) -> list[Action]:
        self._clock, self._frames = FrameClock(now_us, welcome), welcome.frames
        self._frame_end_us = (self._frame + 1) * welcome.frame_us
        return [self._next_frame_timer()]

    def handle(self, now_us: int, event: Event) -> list[Action]:
        run_us = now_us - self._clock.origin_us
        if self._store.income_w:
            self._store.advance(min(run_us, self._frame_end_us))
        if type(event) is Timer:
            return self._timer_rang(now_us, event.name, event.number)
        if type(event) is Received:
            message = event.message
            if type(message) is Grant:
                return self._granted(now_us, message)
            if type(message) is Result and message.boot == self._boot:
                return self._answered(now_us, message)
        elif isinstance(event, _JOB_ENDS) and event.name == self._executor.job_name:
            self._executor.finish(run_us, event)
            return self._work(now_us)
        return []

    def _timer_rang(self, now_us: int, name: str, number: int) -> list[Action]:
        match name:
            case "send" if number == self._pieces:
                chunk = self._sender.release(now_us - self._clock.origin_us)
                return [Send(chunk), *self._work(now_us)] if chunk else self._work(now_us)
            case "wake" if now_us >= self._wake_us:  # else an earlier one took its place
                self._wake_us = math.inf
                return self._work(now_us)
            case "frame" if number == self._frame + 1:
                if now_us < self._clock.start_us(number):  # the estimate has moved since
                    return [self._next_frame_timer()]
                return self._open_frame(now_us)
            case "slots" if number == self._frame:
                self._may_compute = True
                if self._mode is None:
                    self._fall_back()
                return self._work(now_us)
            case "result" if number in self._landing:
                self._complete(now_us, self._landing.pop(number))
        return []

    def _next_frame_timer(self) -> SetTimer:
        return SetTimer(self._clock.origin_us + self._frame_end_us, Timer("frame", self._frame + 1))

    def _open_frame(self, now_us: int) -> list[Action]:
        if self._frames is not None and self._frame >= self._frames:
            return [Exit()]  # the gateway's stop was lost
        self._admit_due(self._frame_end_us)
        self._frame += 1
        self._frame_end_us += self._clock.frame_us
        clock, frame, frame_s = self._clock, self._frame, self._clock.frame_us / 1e6
        sample, spent = self._probes.sample(frame, frame_s), None
        if self._in_run:
            mode = self._mode or "fallback"
            spent = self._costs.close(sample, frame_s, mode, clock.error_us(now_us))
        else:
            self._costs.before_first_frame(sample, frame_s)
        self._in_run, self._mode = self._frames is None or frame < self._frames, None
        if self._slotted or not self._in_run:
            self._may_compute = False
            self._sender.stop()
        actions: list[Action] = [self._next_frame_timer()]
        state = self._take_stock(sample) if self._in_run else None
        self._ledger.write_log(frame, state, spent, sample.health)
        if self._in_run:
            grace_us = 0 if self._slotted else round(RENEWAL_SHARE * clock.frame_us)
            slots_us = clock.start_us(frame) + clock.slots_us + grace_us
            actions.append(SetTimer(slots_us, Timer("slots", frame)))
        if now_us < clock.origin_us + self._frame_end_us:  # else it is catching up after a stall
            self._reported = frame, now_us
            actions.append(Send(Report(self.epoch, self._boot, self._ledger.logs_to_send())))
        return actions if self._slotted else actions + self._work(now_us)

    def _take_stock(self, sample: Sample) -> State:
        ledger, store, clock = self._ledger, self._store, self._clock
        start_us, income_j = self._frame * clock.frame_us, sample.income_j or 0.0
        if self._slotted:
            for arrival in self._feed.arrivals(self._frame, clock.frame_us):
                self._router.route(ledger.admit(arrival, start_us))
            store.fill(income_j)
            budget_j, idle_us = store.budget_j, clock.slots_us
        else:
            self._coming += self._feed.arrivals(self._frame + 1, clock.frame_us)
            store.income_w, store.counted_us = income_j / clock.frame_us * 1e6, start_us
            budget_j, idle_us = min(max(0.0, store.level_j + income_j), MAX_JOULES), 0
        ledger.expire(start_us + idle_us)
        ledger.expire(start_us - RESULT_GRACE_FRAMES * clock.frame_us, "away", "no_result")
        ledger.shed_excess(spare_begun=not self._slotted)
        budget_j, end_us = (
            to_nanojoules(budget_j),
            self._frame_end_us if self._slotted else math.inf,
        )
        self._executor.open_frame(budget_j, (clock.frame_us - idle_us) / 1e6, end_us)
        waiting = ledger.having("waiting")
        by_kind = self._settings.kinds or not self._slotted
        return State(
            budget_j=budget_j,
            backlog_tasks=len(waiting),
            backlog_bytes=sum(map(_LEFT_BYTES, waiting)),
            weight=self._settings.weight,
            rssi_dbm=sample.rssi_dbm,
            income_j=sample.income_j,
            bssid=sample.bssid,
            queues=self._queues(waiting, start_us) if by_kind else (),
            busy_us=self._executor.busy_us(start_us) if by_kind else 0,
        )

    def _queues(self, waiting: list[Task], start_us: int) -> tuple[Queue, ...]:
        queues = []
        for kind in range(len(self._kinds)):
            tasks = [task for task in waiting if task.details.kind == kind]
            if not tasks:
                queues.append(_EMPTY_QUEUE)
                continue
            size_bytes = sum(map(_LEFT_BYTES, tasks))
            local_us = round(1e6 * sum(run_s(self._settings.board, task.cost) for task in tasks))
            first_us = min(tasks[0].deadline_us - start_us, 2**31 - 1)
            queues.append(Queue(len(tasks), size_bytes, min(local_us, 2**48), first_us))
        return tuple(queues)

    def _granted(self, now_us: int, grant: Grant) -> list[Action]:
        self._ledger.acknowledge(grant.ack)
        self._costs.control_us = grant.control_us or self._costs.control_us
        if self._reported and self._reported[0] == grant.frame:
            self._clock.observe(self._reported[1], now_us, grant)
        order = (self._order if grant.renews else None) if grant.missed else grant
        # In the slotted model a late grant's slot may have passed.
        is_open = self._mode is None or (self._mode == "fallback" and not self._slotted)
        if order is None or grant.frame != self._frame or not (self._in_run and is_open):
            # The clock may have moved a long way, and the timer that is set with it.
            return [self._next_frame_timer()]
        self._follow(order)
        self._may_compute |= not self._slotted
        return self._work(now_us)

    def _follow(self, order: Grant) -> None:
        slot, kinds = order.slot, len(self._kinds)
        self._order, self._mode = order, "offload" if slot else "local"
        shares = [*order.shares, *[1.0] * kinds][:kinds] if slot else [0.0] * kinds
        self._router.follow(shares, self._ledger.held.values())
        self._executor.clock_hz = order.clock_hz
        pacing: Pacing | None = None
        if slot and slot.size_bytes and slot.length_us:
            frame_us = self._clock.frame_us
            start_us = self._frame * frame_us
            pacing = (
                OneSlot(slot, start_us)
                if self._slotted
                else Turns(slot, order.turn, start_us, frame_us)
            )
        self._sender.allow(pacing)

    def _fall_back(self) -> None:
        """With no gateway no result will come either, so take back what was sent."""
        self._order, self._mode, self._executor.clock_hz = None, "fallback", None
        self._sender.stop()
        self._router.follow([0.0] * len(self._kinds), ())
        for task in self._ledger.having("away") + self._ledger.having("waiting"):
            if task.seq not in self._landing:
                task.status, task.left_bytes = "waiting", len(task.body)
                task.offload = task.begun = False

    def _admit_due(self, run_us: int) -> None:
        ledger, log_us = self._ledger, self._frame_end_us
        while self._coming and log_us - self._coming[0].age_us <= run_us:
            task = ledger.admit(self._coming.popleft(), log_us)
            self._router.route(task)
            if ledger.overfull:
                ledger.expire(task.arrival_us)
                ledger.shed_excess(spare_begun=True)

    def _work(self, now_us: int) -> list[Action]:
        """Take in what has arrived, and give the radio and every free core something to do."""
        if not self._in_run:
            return []
        executor, sender, zero_us = self._executor, self._sender, self._clock.origin_us
        run_us = now_us - zero_us
        if self._coming:
            self._admit_due(run_us)
        actions: list[Action] = []
        if sender.pacing and (piece := sender.plan(run_us)):
            at_us = piece.end_us if sender.waits_for_airtime else piece.start_us
            self._pieces += 1
            actions.append(SetTimer(zero_us + at_us, Timer("send", self._pieces)))
        if self._may_compute:
            actions += executor.fill_cores(run_us)
        if self._slotted:
            return actions
        slots_us = self._frame * self._clock.frame_us + self._clock.slots_us
        if run_us < slots_us and (executor.running or sender.on_air):
            self._costs.worked_early = True
        arrival_us = self._frame_end_us - self._coming[0].age_us if self._coming else math.inf
        wake_us = min(arrival_us, executor.wake_us, sender.wake_us)
        if wake_us < self._frame_end_us and (at_us := zero_us + int(wake_us)) < self._wake_us:
            self._wake_us = at_us
            actions.append(SetTimer(at_us, Timer("wake")))
        return actions

    def _answered(self, now_us: int, result: Result) -> list[Action]:
        task = self._ledger.held.get(result.seq)
        if task is None or result.seq in self._landing:
            return []
        if result.outcome == "no_worker" or result.outcome == "failed":
            if task.status == "away":
                self._ledger.drop(task, "too_late" if result.too_late else result.outcome)
        elif result.digest != task.digest:
            self._ledger.drop(task, "corrupt")
        elif task.result_us and self._sender.waits_for_airtime:
            self._landing[task.seq] = result
            return [SetTimer(now_us + task.result_us, Timer("result", task.seq))]
        else:
            self._complete(now_us, result)
        return []

    def _complete(self, now_us: int, result: Result) -> None:
        if task := self._ledger.held.get(result.seq):
            place: Place = "cloud" if result.outcome == "cloud" else "fog"
            self._ledger.complete(task, place, now_us - self._clock.origin_us, result.answer)
