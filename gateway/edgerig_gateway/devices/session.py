"""One boot of one device, and the gateway's copy of its task ledger."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice, takewhile

from edgerig_gateway.devices.orders import Order
from edgerig_gateway.devices.prediction import Prediction, predict
from edgerig_gateway.network import Network
from edgerig_gateway.settings import Channel
from edgerig_protocol.machine import Peer
from edgerig_protocol.messages import MAX_TASKS, Details, Hello, Log, Slot, State, usual_details
from edgerig_protocol.tasks import MAX_TASK_BYTES, TaskKind
from edgerig_protocol.tuples import make
from edgerig_recording.device_rows import (
    ArrivalRow,
    EndRow,
    HealthRow,
    InputRow,
    SpendingRow,
    StateRow,
)
from edgerig_recording.row_buffer import RowBuffer

DONE = frozenset({"local", "fog", "cloud"})
_NOISE_DB = 6.0  # a larger change of RSSI is believed at once
_NEW_READING_SHARE = 1 / 3
_KEPT_LINKS = 32  # drivers give whole dBm, so the same few levels come again and again
SMOOTHING_DB = _NOISE_DB - _NOISE_DB * _NEW_READING_SHARE  # from a smoothed RSSI to the last one


@dataclass(eq=False, slots=True)
class Session:
    name: str
    hello: Hello
    heard_frame: int  # the last that it reported for, or the one before its first
    next_log: int = 0
    next_seq: int = 0
    open_tasks: dict[int, int] = field(default_factory=dict)  # deadlines by seq, oldest first
    # From its newest log, which may be ahead of those that have been applied.
    state: State | None = None
    newest: Log | None = None
    report_us: int = 0  # when that arrived
    control_us: int = 0  # the airtime of that report and its grant
    level_dbm: float | None = None  # its RSSI with the noise smoothed out, on the WiFi link
    rate_factor: float = 1.0  # what its link has lately achieved, over what the curve gives
    # Called when a log's tasks have been opened, and before any of them is closed.
    on_tasks: "Callable[[Session], None] | None" = None
    silent: bool = False
    arrivals_us: list[int] = field(default_factory=list)  # that no forecast has seen
    arrival_kinds: list[int] = field(default_factory=list)  # of those, as places in `kinds`
    network: Network = field(default_factory=Network)
    reported_access_point: str | None = None  # the last that it named
    logged_frame: int = -1  # arrivals are known up to its start
    order: Order = field(default_factory=Order)  # the last that it was given
    slot: Slot | None = None  # of that order
    ordered: bool = False  # by this gateway, which may have taken over from another
    peer: Peer = field(init=False)
    starts_on_arrival: bool = field(init=False)
    kinds: tuple[TaskKind, ...] = field(init=False)
    kind_names: tuple[str, ...] = field(init=False)
    usual: Details = field(init=False)
    created_tasks: list[int] = field(init=False)  # by kind, since this gateway started
    _links: dict[float | None, Prediction] = field(init=False, default_factory=dict)  # by RSSI

    def __post_init__(self) -> None:
        self.peer, self.starts_on_arrival = Peer("device", self.name), self.hello.start == "arrival"
        self.kinds = self.hello.task_kinds
        self.kind_names = tuple(kind.name for kind in self.kinds)
        self.usual, self.created_tasks = usual_details(self.kinds), [0] * len(self.kinds)

    def smooth_rssi(self, rssi_dbm: float | None) -> None:
        """A small change is mostly noise or fading, which says little of the coming frame."""
        if rssi_dbm is None or self.level_dbm is None or abs(rssi_dbm - self.level_dbm) > _NOISE_DB:
            self.level_dbm = rssi_dbm
        else:
            self.level_dbm += _NEW_READING_SHARE * (rssi_dbm - self.level_dbm)

    def predicted_link(self, channel: Channel, rssi_dbm: float | None) -> Prediction:
        rssi_dbm = self.level_dbm or rssi_dbm
        if (link := self._links.get(rssi_dbm)) is None:
            if len(self._links) >= _KEPT_LINKS:
                self._links.clear()
            task_bytes = sum([kind.size_bytes for kind in self.kinds]) // len(self.kinds)
            link = self._links[rssi_dbm] = predict(channel, self.hello.board, rssi_dbm, task_bytes)
        if self.rate_factor == 1:
            return link
        return link._replace(wire_bps=link.wire_bps * self.rate_factor)

    def flaw_in(self, log: Log) -> str | None:
        """Why the log does not fit this device's kinds, if it does not."""
        if log.details and len(log.details) != len(log.created):
            return "details must have one entry for each created task"
        if log.details and any(details.kind >= len(self.kinds) for details in log.details):
            return "a task is of a kind that the hello does not list"
        if log.state and log.state.queues and len(log.state.queues) != len(self.kinds):
            return "queues must have one entry for each kind"
        return None

    @property
    def access_point(self) -> str | None:
        """The listed one that it counts as being at. None in a run that lists none."""
        return self.network.serving(self.name, self.reported_access_point)

    @property
    def channel(self) -> int:
        return self.network.channel_of(self.access_point)

    def take(self, now_us: int, logs: Sequence[Log], frame_us: int, buffer: RowBuffer) -> None:
        """Apply each log once, in order. One that skips ahead will be sent again."""
        if logs[0].number > self.next_log:  # the device has had to forget the ones between
            lost = logs[0].number - self.next_log
            buffer.fault(now_us, self.name, "logs_lost", f"{lost} frames of its ledger")
            self.next_log = logs[0].number
        for log in logs:
            if log.number == self.next_log:
                self.next_log, self.logged_frame = log.number + 1, log.frame
                self._record(log, buffer)
                self._open_tasks(log, frame_us, buffer)
                if self.on_tasks:
                    self.on_tasks(self)
                self._end_tasks(log, buffer)
        if self.newest is None or logs[-1].number > self.newest.number:
            self.newest, self.state = logs[-1], logs[-1].state
            self.heard_frame, self.report_us = logs[-1].frame, now_us
            if self.state and self.state.bssid and (named := self.network.named(self.state.bssid)):
                listed = self.network.channels
                if named != self.reported_access_point and listed and named not in listed:
                    why = f"no access point has the bssid {named}; add it to the scenario"
                    buffer.fault(now_us, self.name, "unknown_bssid", why)
                self.reported_access_point = named

    def clip_claims(self, most_backlog_bytes: int, most_budget_j: float) -> bool:
        """Hold its state to the scenario's limits and to its own ledger. True if it was over."""
        state = self.state
        if state is None:
            return False
        if self.newest and self.newest.number < self.next_log:
            task_bytes = MAX_TASK_BYTES if self.hello.kinds else self.hello.task_bytes
            most_backlog_bytes = min(most_backlog_bytes, len(self.open_tasks) * task_bytes)
        if self.starts_on_arrival:  # it can also spend the income that flows in during the frame
            most_budget_j += (state.income_j or 0.0) + 1e-9
        if state.backlog_bytes <= most_backlog_bytes and state.budget_j <= most_budget_j + 1e-9:
            return False
        kept = min(1.0, most_backlog_bytes / max(1, sum(each.size_bytes for each in state.queues)))
        self.state = replace(
            state,
            queues=tuple(q._replace(size_bytes=int(q.size_bytes * kept)) for q in state.queues),
            backlog_bytes=min(state.backlog_bytes, most_backlog_bytes),
            budget_j=min(state.budget_j, most_budget_j),
        )
        return True

    def close_tasks(self, seqs: Sequence[int], frame: int, reason: str, buffer: RowBuffer) -> None:
        for seq in seqs:
            del self.open_tasks[seq]
            buffer.add(EndRow(self.name, self.hello.boot, seq, max(frame, 0), reason, None, None))

    def first_deadline_us(self, backlog_tasks: int) -> int | None:
        """Of the waiting tasks, which are the newest: older open ones are away or running."""
        skipped = max(0, len(self.open_tasks) - backlog_tasks)
        return next(islice(self.open_tasks.values(), skipped, None), None)

    def _record(self, log: Log, buffer: RowBuffer) -> None:
        name, boot, frame, add = self.name, self.hello.boot, log.frame, buffer.add
        if state := log.state:
            access_point = self.network.named(state.bssid)
            add(InputRow(frame, name, state.rssi_dbm, state.income_j, state.weight, access_point))
            tasks, size_bytes = state.backlog_tasks, state.backlog_bytes
            add(StateRow(frame, name, boot, log.number, state.budget_j, tasks, size_bytes))
        if (spent := log.spent) and frame:
            radio_j, control_j = spent.radio_j, spent.control_j
            if control_j is None:  # the device left out its report and grant
                control_j = self.hello.board.sending_j(self.control_us)
                radio_j += control_j
            energy_j = spent.compute_j, radio_j, spent.metered_j
            sending = spent.sent_bytes, spent.clock_error_us
            columns = *energy_j, *sending, control_j, spent.idle_w, spent.correction_j
            add(SpendingRow(frame - 1, name, boot, spent.mode, *columns))
        if (health := log.health) and frame:
            load = health.cpu_share, health.memory_mb, health.temperature_c, health.throttled
            add(HealthRow(frame - 1, name, *load, health.rssi_age_us, ";".join(health.gaps)))

    def _open_tasks(self, log: Log, frame_us: int, buffer: RowBuffer) -> None:
        name, boot, add, start_us = self.name, self.hello.boot, buffer.add, log.frame * frame_us
        weight = log.state.weight if log.state else self.hello.weight or 0.0
        frame = max(0, log.frame - self.starts_on_arrival)
        seq, known = log.first, None
        for reading, age_us, digest in log.created:
            details = log.details[seq - log.first] if log.details else self.usual
            if details is not known:  # most tasks are like the one before
                index, size_bytes, result_bytes, cost = known = details
                kind = self.kinds[index]
                its_weight = weight * kind.weight
            if seq >= self.next_seq:
                arrival_us = start_us - age_us
                self.open_tasks[seq] = deadline_us = arrival_us + kind.deadline_us
                self.next_seq = seq + 1
                self.created_tasks[index] += 1
                self.arrivals_us.append(arrival_us)
                self.arrival_kinds.append(index)
                task = name, boot, seq, frame, reading, arrival_us, deadline_us
                needs = size_bytes, its_weight, digest, kind.name, result_bytes, cost
                add(make(ArrivalRow, task + needs))
            seq += 1

    def _end_tasks(self, log: Log, buffer: RowBuffer) -> None:
        name, boot, open_tasks = self.name, self.hello.boot, self.open_tasks
        frame = max(0, log.frame - 1)
        for seq, outcome, response_us, answer in log.ended:
            if open_tasks.pop(seq, None) is None:
                continue  # the first end wins
            if outcome in DONE and response_us is not None:
                text = " ".join(map(str, answer)) if answer else ""
                buffer.add(make(EndRow, (name, boot, seq, frame, outcome, response_us, text)))
            else:
                reason = "unreported" if outcome in DONE else outcome
                buffer.add(EndRow(name, boot, seq, frame, reason, None, None))
        # What is left ended in a log that was lost, or is more than any device may hold.
        held_from = log.held_from
        if len(open_tasks) > 2 * MAX_TASKS:
            held_from = max(held_from, next(islice(reversed(open_tasks), 2 * MAX_TASKS, None)))
        if next(iter(open_tasks), held_from) < held_from:
            unreported = list(takewhile(lambda seq: seq < held_from, open_tasks))
            self.close_tasks(unreported, frame, "unreported", buffer)
