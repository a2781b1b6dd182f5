"""Takes offloaded tasks to workers, and their results back to devices."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import cast

from edgerig_gateway.dispatch.backhaul import Backhaul
from edgerig_gateway.dispatch.contract import Completion, Dispatcher, Node, Outcome, Request
from edgerig_gateway.dispatch.rounds import RoundResult, dispatch_round
from edgerig_gateway.dispatch.transfers import Transfers, Upload, reply
from edgerig_gateway.dispatch.worker_pool import PooledWorker, WorkerPool
from edgerig_protocol.machine import Action, Job, JobDone, SetTimer, Timer
from edgerig_protocol.messages import MAX_BODY_BYTES, Done, Offer, Result
from edgerig_protocol.tuples import make
from edgerig_recording.fog_rows import CompletionRow, PlacementRow
from edgerig_recording.row_buffer import RowBuffer

TASKS_AN_APPLICATION = 4
GIVE_UP_US = 5_000_000  # past its deadline, when a task that got no answer frees its room


@dataclass(frozen=True, slots=True)
class FogQueueSettings:
    batch_us: int  # tasks that arrive within this are placed together
    tasks_per_core: int  # running and queued
    task_memory_mb: float
    task_disk_mb: float
    runs_late_tasks: bool = False  # as in the RALA paper


class FogQueue:
    def __init__(
        self,
        settings: FogQueueSettings,
        dispatcher: Dispatcher,
        epoch: int,
        buffer: RowBuffer,
        backhaul: Backhaul | None = None,
    ) -> None:
        self._settings, self._dispatcher = settings, dispatcher
        self._epoch, self._buffer = epoch, buffer
        self._backhaul = backhaul
        self._returning: dict[int, list[Action]] = {}  # replies on the backhaul, by ticket
        self.pool = WorkerPool(
            buffer, settings.tasks_per_core, settings.task_memory_mb, settings.task_disk_mb
        )
        self.transfers = Transfers(epoch)
        self.next_ticket = 0
        self.computing_us = 0  # the dispatcher's, in this frame
        self._uploads: dict[int, Upload] = {}  # by ticket, until they are answered
        self._applications: dict[str, tuple[int, int]] = {}  # each device's newest, and its size
        self._waiting: list[Request] = []
        self._for_waking: list[Request] = []  # whose plan names a worker that is not up yet
        self._completions: list[Completion] = []  # that the dispatcher has yet to learn from
        self._probabilities: Mapping[str, float] = {}
        self._round_due = False  # its timer is set, or its job is running

    @property
    def open_tasks(self) -> int:
        return len(self._uploads)

    def offered(self, now_us: int, name: str, offer: Offer) -> tuple[bool, list[Action]]:
        """Take a heartbeat. True if it is from a worker that has just joined or come back."""
        member = self.pool.members.get(name)
        if member and member.node.offer.boot == offer.boot:
            member.heard_us, returned = now_us, member.state == "dead"
            if returned:
                member.become(now_us, "awake")
            return returned, []
        actions = self._lose(now_us, member, "it started again") if member else []
        access_point = self._backhaul.sites.get(name) if self._backhaul else None
        return self.pool.join(now_us, name, offer, access_point), actions

    def submit(self, now_us: int, upload: Upload) -> list[Action]:
        ticket, settings = self._new_ticket(upload), self._settings
        application, size = self._applications.get(upload.device, (ticket, 0))
        if size == TASKS_AN_APPLICATION:
            application, size = ticket, 0
        self._applications[upload.device] = application, size + 1
        memory_mb, disk_mb = upload.needs_mb or (settings.task_memory_mb, settings.task_disk_mb)
        if len(upload.body) > MAX_BODY_BYTES:
            memory_mb = max(memory_mb, len(upload.body) / 2**20)
        request = Request(
            ticket,
            application,
            len(upload.body),
            upload.repeat,
            memory_mb,
            disk_mb,
            now_us,
            upload.deadline_us,
            upload.urgent,
            upload.cost,
            upload.kind,
            upload.is_work,
            upload.target,
        )
        self._waiting.append(request)
        return self._call_round(now_us + settings.batch_us)

    def start_round(self, now_us: int) -> list[Action]:
        nodes, backhaul = [node.copy() for node in self.pool.usable(now_us)], self._backhaul
        actions: list[Action] = []
        requests: list[Request] = []
        for waiting in self._waiting:
            request = self._with_trips(now_us, waiting, nodes, backhaul) if backhaul else waiting
            if self.pool.is_waking(request.target) and now_us < request.deadline_us:
                self._for_waking.append(request)
            elif members := self._all_too_slow(now_us, request, nodes):
                self._record_placement(now_us, request, None)
                soonest_us = min(each.expected_us(request) for each in members)
                actions += self._drop_as_late(now_us, request, soonest_us)
            else:
                requests.append(request)
        self._waiting, self._round_due = [], bool(requests)
        if not requests:
            return actions
        run_round = partial(
            dispatch_round, self._dispatcher, self._completions, requests, nodes, now_us
        )
        self._completions = []
        return [*actions, Job("dispatch", requests[0].ticket, run_round)]

    def end_round(self, now_us: int, job: JobDone) -> list[Action]:
        result = cast(RoundResult, job.value)
        self._round_due, self._probabilities = False, result.probabilities
        self.computing_us += job.elapsed_us
        usable = {node.name: node for node in self.pool.usable(now_us)}
        actions: list[Action] = []
        for request, name in result.choices:
            node = usable.get(name) if name else None
            if name and not (node and node.fits(request)):  # it died or was parked meanwhile
                self._waiting.append(request)
            else:
                actions += self._send(now_us, request, node)
        return actions + self._call_round(now_us)

    def done(self, now_us: int, name: str, done: Done) -> list[Action]:
        member = self.pool.members.get(name)
        if member is None or done.epoch != self._epoch or done.ticket not in member.node.held:
            return []  # a repeat, or an answer that had been given up on
        member.heard_us = now_us
        times_us = done.wait_us, done.run_us
        if done.too_late:
            self._complete(now_us, member.node, done.ticket, "too_late", *times_us)
            return _refuse(self._uploads.pop(done.ticket), too_late=True)
        member.busy_us += done.run_us
        outcome: Outcome = "failed" if done.answer is None else "done"
        completion = self._complete(now_us, member.node, done.ticket, outcome, *times_us)
        upload = self._uploads.pop(done.ticket)
        if done.answer is None:
            return reply(upload, Result(upload.boot, upload.seq, "failed"))
        member.measure(now_us, completion.request.kind, done.run_us, completion.advertised_us)
        place = member.node.offer.place
        actions = reply(upload, Result(upload.boot, upload.seq, place, done.digest, done.answer))
        if self._backhaul and (back_us := self._backhaul.carry_result(now_us, upload, member.node)):
            self._returning[done.ticket] = actions
            return [SetTimer(now_us + back_us, Timer("backhaul", done.ticket))]
        return actions

    def crossed(self, now_us: int, ticket: int) -> list[Action]:
        """A task, or its result, has reached the far end of the backhaul."""
        if ticket in self._returning:
            return self._returning.pop(ticket)
        for member in self.pool.members.values():
            if placed := member.node.held.get(ticket):
                return self._hand_over(now_us, placed.request, member.node)
        return []  # its worker was lost meanwhile

    def watch(self, now_us: int) -> list[Action]:
        dead = self.pool.newly_dead(now_us)
        actions = [action for each in dead for action in self._lose(now_us, each, "it fell silent")]
        if self._for_waking:
            self._waiting, self._for_waking = self._for_waking + self._waiting, []
            actions += self._call_round(now_us)
        return actions

    def close_frame(self, now_us: int) -> None:
        for member in self.pool.members.values():
            for ticket, (request, _) in list(member.node.held.items()):
                if request.deadline_us + GIVE_UP_US < now_us:
                    self._complete(now_us, member.node, ticket, "timeout")
                    del self._uploads[ticket]
        self.pool.close_frame(now_us, self._probabilities)
        self._applications.clear()
        self.computing_us = 0

    def _new_ticket(self, upload: Upload) -> int:
        self._uploads[self.next_ticket] = upload
        self.next_ticket += 1
        return self.next_ticket - 1

    def _call_round(self, at_us: int) -> list[Action]:
        if self._round_due or not self._waiting:
            return []
        self._round_due = True
        return [SetTimer(at_us, Timer("dispatch"))]

    def _send(self, now_us: int, request: Request, node: Node | None) -> list[Action]:
        ticket, upload = request.ticket, self._uploads[request.ticket]
        if node is None:
            self._record_placement(now_us, request, None)
            del self._uploads[ticket]
            self._note_refusal(now_us, request)
            return _refuse(upload, too_late=False)
        member = self.pool.members[node.name]
        if self._too_late(now_us, request, member):  # the dispatcher chose badly, and is told so
            self._record_placement(now_us, request, node)
            times_us = now_us, now_us, node.run_us(request)
            self._completions.append(Completion(request, node.name, "too_late", *times_us))
            return self._drop_as_late(now_us, request, member.expected_us(request))
        there_us = self._backhaul.carry_task(now_us, upload, node) if self._backhaul else 0
        if there_us or request.trips:  # others of its round may have got on the backhaul first
            trip = node.trip(request)._replace(there_us=there_us)
            request = replace(request, trips={**request.trips, node.name: trip})
        self._record_placement(now_us, request, node, there_us)
        node.reserve(request, now_us)
        if there_us:
            return [SetTimer(now_us + there_us, Timer("backhaul", ticket))]
        return self._hand_over(now_us, request, node)

    def _hand_over(self, now_us: int, request: Request, node: Node) -> list[Action]:
        upload = self._uploads[request.ticket]
        if request.trips and (back_us := node.trip(request).back_us):
            upload = upload._replace(deadline_us=upload.deadline_us - back_us)
        timed = node.offer.timed_work and not self._settings.runs_late_tasks
        return self.transfers.start(now_us, node.name, request.ticket, upload, timed)

    def _all_too_slow(self, now_us: int, request: Request, nodes: list[Node]) -> list[PooledWorker]:
        """The workers that may take the task, if none of them could answer in time."""
        members = []
        for node in nodes:
            if node.may_take(request):
                members.append(self.pool.members[node.name])
                if not self._too_late(now_us, request, members[-1]):
                    return []
        return members

    def _with_trips(
        self, now_us: int, request: Request, nodes: list[Node], backhaul: Backhaul
    ) -> Request:
        upload = self._uploads[request.ticket]
        trips = backhaul.trips(now_us, upload, nodes)
        access_point = backhaul.access_point_of(upload.device)
        return replace(request, access_point=access_point, trips=trips)

    def _note_refusal(self, now_us: int, request: Request) -> None:
        """Name the kind, if the workers that the task may go to all lack its kernel."""
        nodes = [member.node for member in self.pool.members.values()]
        nodes = [node for node in nodes if node.is_target(request)]
        if nodes and not any(node.can_run(request) for node in nodes):
            why = f"it cannot run the task kind {request.kind!r}, and no other worker may take it"
            self._buffer.fault(now_us, nodes[0].name, "kind_refused", why)

    def _too_late(self, now_us: int, request: Request, member: PooledWorker) -> bool:
        return not self._settings.runs_late_tasks and member.too_slow_for(request, now_us)

    def _drop_as_late(self, now_us: int, request: Request, expected_us: int) -> list[Action]:
        self._buffer.add(CompletionRow(request.ticket, now_us, "too_late", None, expected_us))
        return _refuse(self._uploads.pop(request.ticket), too_late=True)

    def _record_placement(
        self, now_us: int, request: Request, node: Node | None, backhaul_us: int = 0
    ) -> None:
        ticket, upload = request.ticket, self._uploads[request.ticket]
        task = upload.device, upload.boot, upload.seq
        name, run_us = (node.name, node.run_us(request)) if node else (None, None)
        times_us = request.received_us, request.deadline_us, run_us, backhaul_us
        columns = ticket, now_us, self._buffer.frame, *task, name, *times_us
        self._buffer.add(make(PlacementRow, columns))

    def _lose(self, now_us: int, member: PooledWorker, why: str) -> list[Action]:
        """Place a dead worker's tasks again, under new tickets, so that a late answer is void."""
        node = member.node
        if member.state != "dead":
            self._buffer.fault(
                now_us, node.name, "worker_lost", f"{why}, with {len(node.held)} tasks"
            )
        member.become(now_us, "dead")
        self.transfers.cancel(node.name)
        for ticket in list(node.held):
            request = self._complete(now_us, node, ticket, "worker_lost").request
            ticket = self._new_ticket(self._uploads.pop(ticket))
            self._waiting.append(replace(request, ticket=ticket))
        return self._call_round(now_us)

    def _complete(
        self,
        now_us: int,
        node: Node,
        ticket: int,
        outcome: Outcome,
        wait_us: int | None = None,
        run_us: int | None = None,
    ) -> Completion:
        request, placed_us = node.release(ticket)
        times_us = placed_us, now_us, node.run_us(request), wait_us, run_us
        completion = make(Completion, (request, node.name, outcome, *times_us))
        self._completions.append(completion)
        self._buffer.add(make(CompletionRow, (ticket, now_us, outcome, wait_us, run_us)))
        return completion


def _refuse(upload: Upload, too_late: bool) -> list[Action]:
    return reply(upload, Result(upload.boot, upload.seq, "no_worker", too_late=too_late))
