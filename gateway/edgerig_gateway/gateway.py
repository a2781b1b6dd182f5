"""The gateway: it waits for its fleet or takes up a recorded run, then starts the frames."""

import logging
from collections.abc import Callable
from typing import cast

from edgerig_gateway.algorithms import Algorithms
from edgerig_gateway.devices.session import Session
from edgerig_gateway.frame.journal import Journal
from edgerig_gateway.frame.loop import Actions, Commit, FrameLoop
from edgerig_gateway.settings import MAX_DEVICES, MAX_WORKERS, GatewaySettings
from edgerig_gateway.snapshot import Snapshot
from edgerig_protocol import wire
from edgerig_protocol.errors import RunError
from edgerig_protocol.machine import (
    Action,
    Event,
    Exit,
    Interrupted,
    Malformed,
    Received,
    Send,
    SetTimer,
    Started,
    Timer,
)
from edgerig_protocol.messages import Hello, Models, Offer, Push, Rejoin, Report, Rollback, Show
from edgerig_recording.row_buffer import RowBuffer
from edgerig_recording.run_rows import FrameRow
from edgerig_recording.tables import Row

log = logging.getLogger(__name__)

LEAD_US = 300_000  # from the welcomes to frame 0
LEAD_US_A_DEVICE = 1_000
_MOST_JOINED = {"device": MAX_DEVICES, "worker": MAX_WORKERS}


class RecordedGateway:
    """What a driver runs: a gateway whose inputs are journaled and whose commits are written."""

    def __init__(
        self, gateway: "Gateway", commit: Callable[[list[Row]], None], journaled: bool = True
    ) -> None:
        self._gateway, self.commit, self._journaled = gateway, commit, journaled
        self._journal = Journal()
        self._inputs: list[tuple[int, Event]] = []  # encoded at the commit, not as they arrive

    def handle(self, now_us: int, event: Event) -> list[Action]:
        gateway = self._gateway
        if gateway.loop is None and self._is_repeated_join(event):
            return []
        if self._journaled:
            self._inputs.append((now_us, event))
        try:
            actions = gateway.handle(now_us, event)
        except RunError:
            if gateway.loop:
                self._commit_with_journal(gateway.buffer.take())
            raise
        return run_commits(actions, self._commit_with_journal) if actions else []

    def _commit_with_journal(self, rows: list[Row]) -> None:
        inputs, self._inputs = self._inputs, []
        self.commit(rows + self._journal.rows(inputs, self._gateway.snapshot))

    def _is_repeated_join(self, event: Event) -> bool:
        """Members that wait for the run say so four times a second, perhaps for hours."""
        return (
            isinstance(event, Received)
            and isinstance(event.message, Hello | Offer)
            and self._gateway.joined[event.peer.role].get(event.peer.name) == event
        )


def run_commits(actions: Actions, commit: Callable[[list[Row]], None]) -> list[Action]:
    """Carry out a `Commit`, and return the other actions, which are for the driver."""
    if actions and type(actions[0]) is Commit:
        commit(actions[0].rows)
        actions = actions[1:]
    return actions  # type: ignore[return-value]  # a commit is always the first action


class Gateway:
    def __init__(
        self, settings: GatewaySettings, algorithms: Algorithms, snapshot: Snapshot | None = None
    ) -> None:
        self.settings, self._algorithms, self.snapshot = settings, algorithms, snapshot
        self.buffer = RowBuffer()
        self.loop: FrameLoop | None = None
        self.origin_us = 0  # the start of frame 0, on the driver's clock
        self.joined: dict[str, dict[str, Received]] = {"device": {}, "worker": {}}
        self._malformed: list[Malformed] = []
        self._interrupted = False

    @property
    def interrupted(self) -> bool:
        return self.loop.interrupted if self.loop else self._interrupted

    def handle(self, now_us: int, event: Event) -> Actions:
        if self.loop is None:
            return self._wait(now_us, event)
        actions = self.loop.handle(now_us - self.origin_us, event)
        return self._on_driver_clock(actions) if actions else actions

    def _wait(self, now_us: int, event: Event) -> Actions:
        settings, devices, workers = self.settings, self.joined["device"], self.joined["worker"]
        match event:
            case Started() if self.snapshot:
                return self._resume(now_us, self.snapshot)
            case Started() if settings.join_timeout_us is not None:
                return [SetTimer(now_us + settings.join_timeout_us, Timer("join"))]
            case Timer("join"):
                raise RunError(
                    f"{len(devices)} of {settings.expected_devices} devices and {len(workers)} of "
                    f"{settings.expected_workers} workers joined; check that the others use this "
                    "broker and rig name"
                )
            case Received(peer, Hello() as hello) if why := settings.refusal_of(peer.name, hello):
                raise RunError(why)
            case Received(peer, Hello() | Offer()):
                if len(self.joined[peer.role]) < _MOST_JOINED[peer.role]:
                    self.joined[peer.role][peer.name] = event
                if (
                    len(devices) >= settings.expected_devices
                    and len(workers) >= settings.expected_workers
                ):
                    return self._begin(now_us)
            case Received(peer, Report()):  # it is still in an earlier gateway's run
                return [Send(Rejoin(), peer)]
            case Received(peer, Push() | Rollback() | Show() as asked):
                return [Send(Models(asked.request, (), "the run has not begun; try again"), peer)]
            case Malformed() if len(self._malformed) < MAX_DEVICES:
                self._malformed.append(event)
            case Interrupted():
                self._interrupted = True
                return [Exit()]
        return []

    def _begin(self, now_us: int) -> Actions:
        log.info("%d devices and %d workers have joined", *map(len, self.joined.values()))
        lead_us = LEAD_US + LEAD_US_A_DEVICE * len(self.joined["device"])
        self.origin_us = now_us + lead_us
        self.loop = loop = FrameLoop(self.settings, self._algorithms, self.buffer, first_frame=0)
        actions: list[Action | Commit] = [*loop.start()]
        early: list[Event] = [role[name] for role in self.joined.values() for name in sorted(role)]
        for event in early + self._malformed:
            actions += loop.handle(-lead_us, event)
        return self._on_driver_clock([Commit(self.buffer.take()), *actions])

    def _resume(self, now_us: int, snapshot: Snapshot) -> Actions:
        """Devices kept counting frames while no gateway ran, so this one takes up their count."""
        settings, buffer = self.settings, self.buffer
        first_frame = max(snapshot.frames + 1, snapshot.run_us // settings.frame_us + 1)
        first_frame = min(first_frame, settings.frames or first_frame)
        log.info("resuming the run at frame %d", first_frame)
        self.origin_us = now_us - snapshot.run_us
        for frame in range(snapshot.frames, first_frame):
            buffer.add(FrameRow(frame, "absent", 0))
        buffer.turn_to(first_frame - 1)
        buffer.fault(snapshot.run_us, "", "resumed", f"no gateway ran from frame {snapshot.frames}")
        self.loop = loop = FrameLoop(settings, self._algorithms, buffer, first_frame)
        loop.fog_queue.next_ticket = snapshot.next_ticket
        for name, boot in snapshot.closed_boots:
            loop.sessions.close_boot(name, boot)
        for saved in snapshot.sessions:
            hello = cast(Hello, wire.parse(Hello, saved.hello.encode()))
            ledger = saved.next_log, saved.next_seq, dict(saved.open_tasks)
            session = Session(saved.name, hello, buffer.frame, *ledger, network=settings.network)
            loop.sessions.by_name[saved.name] = session
        return self._on_driver_clock([Commit(buffer.take()), *loop.start()])

    def _on_driver_clock(self, actions: Actions) -> Actions:
        for action in actions:
            if type(action) is SetTimer:  # each is new, so nothing else sees the change
                action.at_us += self.origin_us
        return actions
