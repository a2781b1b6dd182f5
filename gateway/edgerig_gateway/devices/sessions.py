"""The gateway's side of its talk with devices: hellos, reports, grants and chunks."""

from collections import OrderedDict, defaultdict
from collections.abc import Sequence
from operator import attrgetter

from edgerig_gateway.devices.achieved_rates import AchievedRates
from edgerig_gateway.devices.orders import Order, turns
from edgerig_gateway.devices.session import Session
from edgerig_gateway.devices.uploads import Uploads
from edgerig_gateway.dispatch.transfers import Upload
from edgerig_gateway.settings import MAX_DEVICES, GatewaySettings
from edgerig_protocol import wire
from edgerig_protocol.machine import Action, Peer, Send
from edgerig_protocol.messages import (
    Chunk,
    Grant,
    Hello,
    Rejoin,
    Report,
    Slot,
    TaskChunk,
    Turn,
    Welcome,
)
from edgerig_protocol.tuples import make
from edgerig_recording.device_rows import DeviceRow, GrantRow
from edgerig_recording.row_buffer import RowBuffer

SILENT_FRAMES = 3  # without a report, after which decisions no longer wait for a device
_REMEMBERED_BOOTS = 10 * MAX_DEVICES
_NEVER = -1
_FRAME = attrgetter("frame")
_MOST_OFFSET_US = 2**31 - 1


class DeviceSessions:
    def __init__(self, settings: GatewaySettings, buffer: RowBuffer) -> None:
        self._settings, self._buffer = settings, buffer
        self.by_name: dict[str, Session] = {}
        self._closed: OrderedDict[tuple[str, int], None] = OrderedDict()  # ended boots
        self.uploads = Uploads(buffer, settings.frame_us)
        self.rates = AchievedRates()
        self._committed: dict[Session, int] = {}  # logs, as of the last grants

    def hello(self, now_us: int, name: str, hello: Hello) -> list[Action]:
        if self._admit(now_us, name, hello) is None:
            return []
        return [self.welcome(now_us, Peer("device", name), hello.boot)]

    def welcome(self, now_us: int, peer: Peer, boot: int) -> Send:
        settings = self._settings
        frame = max(0, now_us // settings.frame_us)
        timing = frame, now_us - frame * settings.frame_us, settings.frame_us, settings.slots_us
        return Send(Welcome(settings.epoch, boot, *timing, frames=settings.frames), peer)

    def report(
        self, now_us: int, name: str, report: Report, open_frame: int
    ) -> tuple[list[Action], int]:
        """The reply, and the frame reported for. `open_frame` is the first still undecided."""
        settings, session = self._settings, self.by_name.get(name)
        if session is None or session.hello.boot != report.boot:
            closed = self._is_closed(now_us, name, report.boot)
            return [] if closed else [Send(Rejoin(), Peer("device", name))], _NEVER
        peer, last_frame = session.peer, max(map(_FRAME, report.logs))
        ahead = last_frame > now_us // settings.frame_us + 1
        if report.epoch != settings.epoch or ahead:
            if ahead and report.epoch == settings.epoch:
                self._buffer.fault(now_us, name, "out_of_step", f"it reported frame {last_frame}")
            return [self.welcome(now_us, peer, report.boot)], _NEVER
        for log in report.logs:
            if flaw := session.flaw_in(log):
                self._buffer.fault(now_us, name, "malformed", f"report: {flaw}")
                return [], _NEVER
        newest = session.newest
        session.take(now_us, report.logs, settings.frame_us, self._buffer)
        if session.newest is newest:  # a repeat, or overtaken
            return [], _NEVER
        if state := session.state:
            if settings.channel.link == "wifi":
                session.smooth_rssi(state.rssi_dbm)
            control_s = session.predicted_link(settings.channel, state.rssi_dbm).control_s
            session.control_us = round(control_s * 1e6)
        if session.clip_claims(settings.most_backlog_bytes, settings.most_budget_j):
            self._buffer.fault(now_us, name, "clipped", "it claimed too much backlog or energy")
        if session.heard_frame >= open_frame and settings.channel.link == "wifi":
            self.rates.reported(now_us - session.heard_frame * settings.frame_us)
        if session.heard_frame >= open_frame or session.state is None:
            return [], session.heard_frame
        self._buffer.fault(now_us, name, "late_report", f"for frame {session.heard_frame}")
        if now_us - session.heard_frame * settings.frame_us > _MOST_OFFSET_US:
            return [self.welcome(now_us, peer, report.boot)], session.heard_frame
        return [self._missed(now_us, session)], session.heard_frame

    def mark_committed(self) -> None:
        """The logs so far are about to be committed, so later grants may acknowledge them."""
        self._committed = {each: each.next_log for each in self.by_name.values()}

    def acknowledge(self, now_us: int, reporters: Sequence[Session]) -> list[Action]:
        return [self._missed(now_us, each) for each in reporters if each in self._committed]

    def answer(
        self, now_us: int, reporters: Sequence[Session], grants: Sequence[GrantRow]
    ) -> list[Action]:
        """The frame's grants. They acknowledge the logs that have been committed."""
        if not grants:
            return [self._renewal(now_us, session) for session in reporters]
        granted = [
            (session, row)
            for session, row in zip(reporters, grants, strict=True)
            if self.by_name[session.name] is session  # else it has rebooted since
        ]
        airtime_us: dict[int, dict[str, int]] = defaultdict(dict)  # by channel, then by device
        takes_turns = self._settings.channel.access == "slots"
        for session, row in granted:
            if takes_turns and session.starts_on_arrival and row.offload and row.length_us:
                airtime_us[session.channel][session.name] = row.length_us
        shared: dict[str, Turn] = {}
        for senders in airtime_us.values():
            shared |= turns(senders, self._settings.frame_us)
        return [self._order(now_us, each, row, shared.get(each.name)) for each, row in granted]

    def chunk(self, now_us: int, name: str, chunk: Chunk | TaskChunk) -> Upload | None:
        session = self.by_name.get(name)
        if session is None:
            return None
        if self._settings.channel.link == "wifi" and chunk.boot == session.hello.boot:
            self.rates.arrived(now_us, session, chunk.seq, chunk.left_us, len(chunk.data))
        if (whole := self.uploads.add(now_us, session, chunk)) is None:
            return None
        body, details = whole
        kind = session.kinds[details.kind]
        cost = kind.cost if details is session.usual else kind.cost._replace(amount=details.cost)
        deadline_us = now_us + min(chunk.left_us, kind.deadline_us)
        urgent = session.state is not None and session.state.weight * kind.weight >= 1
        task = name, chunk.boot, chunk.seq, body, cost, deadline_us, urgent, None
        target = session.order.target(details.kind)
        return make(Upload, (*task, kind.name, kind.is_work, details.result_bytes, target))

    def _admit(self, now_us: int, name: str, hello: Hello) -> Session | None:
        """A new boot closes the one before it, and with it the tasks that it held."""
        buffer, known = self._buffer, self.by_name.get(name)
        if known and known.hello.boot == hello.boot:
            return known
        if self._is_closed(now_us, name, hello.boot):
            return None
        if refusal := self._settings.refusal_of(name, hello):
            buffer.fault(now_us, name, "kind_refused", refusal)
            return None
        if known:
            buffer.fault(now_us, name, "rebooted", f"{len(known.open_tasks)} tasks lost")
            known.close_tasks(list(known.open_tasks), buffer.frame, "device_lost", buffer)
            self.close_boot(name, known.hello.boot)
        elif len(self.by_name) >= MAX_DEVICES:
            buffer.fault(now_us, "", "fleet_full", f"the limit is {MAX_DEVICES} devices")
            return None
        session = Session(name, hello, heard_frame=buffer.frame, network=self._settings.network)
        self.by_name[name] = session
        sources = hello.sources.rssi, hello.sources.income, hello.sources.energy
        board, text = hello.board, wire.encode(hello).decode()
        identity = name, hello.boot, buffer.frame, hello.mote
        buffer.add(DeviceRow(*identity, board.name, board.idle_w, *sources, text))
        return session

    def access_point_of(self, name: str) -> str | None:
        return self.by_name[name].access_point

    def close_boot(self, name: str, boot: int) -> None:
        self._closed[name, boot] = None
        if len(self._closed) > _REMEMBERED_BOOTS:
            self._closed.popitem(last=False)

    def _is_closed(self, now_us: int, name: str, boot: int) -> bool:
        if (name, boot) not in self._closed:
            return False
        self._buffer.fault(now_us, name, "old_boot", "two devices may be using this name")
        return True

    def awaited(self, now_us: int, frame: int) -> set[str]:
        """The live devices that have yet to report for `frame`."""
        names = set()
        for name, session in self.by_name.items():
            silent = frame - session.heard_frame > SILENT_FRAMES
            if silent and not session.silent:
                self._buffer.fault(now_us, name, "silent", f"since frame {session.heard_frame}")
            session.silent = silent
            if not silent and session.heard_frame < frame:
                names.add(name)
        return names

    def reporters(self, frame: int) -> list[Session]:
        """By name, so that a decision does not depend on whose report came first."""
        return [
            session
            for _, session in sorted(self.by_name.items())
            if session.heard_frame == frame and session.state is not None
        ]

    def _order(self, now_us: int, session: Session, row: GrantRow, turn: Turn | None) -> Send:
        order, slot = Order.of(row), None
        if row.offload:
            slot = Slot(row.start_us or 0, row.length_us or 0, row.size_bytes or 0)
            self.uploads.allow(session, slot.size_bytes)
        session.order, session.slot, session.ordered = order, slot, True
        shares = order.shares if slot and order.shares and min(order.shares) < 1 else ()
        timing = self._timing(now_us, session, row.frame)
        grant = Grant(*timing, slot, False, session.control_us, shares, order.clock_hz, turn)
        return Send(grant, session.peer)

    def _renewal(self, now_us: int, session: Session) -> Send:
        """Nobody gets a new order, so the standing ones still fit the channel together."""
        renews = session.starts_on_arrival and session.ordered
        if renews and session.slot:
            self.uploads.allow(session, session.slot.size_bytes)
        return self._missed(now_us, session, renews)

    def _missed(self, now_us: int, session: Session, renews: bool = False) -> Send:
        timing = self._timing(now_us, session, session.heard_frame)
        grant = Grant(*timing, missed=True, control_us=session.control_us, renews=renews)
        return Send(grant, session.peer)

    def _timing(self, now_us: int, session: Session, frame: int) -> tuple[int, int, int, int]:
        """A grant's frame, its two times and its acknowledgement."""
        start_us = frame * self._settings.frame_us
        rx_us = min(session.report_us - start_us, _MOST_OFFSET_US)
        tx_us = min(now_us - start_us, _MOST_OFFSET_US)
        return frame, rx_us, tx_us, self._committed.get(session, 0)
