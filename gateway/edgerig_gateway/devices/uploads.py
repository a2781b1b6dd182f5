"""Putting task bodies together from chunks, and keeping count of who sent when."""

from dataclasses import dataclass, field

from edgerig_gateway.devices.session import Session
from edgerig_protocol.messages import Chunk, Details, TaskChunk
from edgerig_protocol.tasks import Body, PartialBody
from edgerig_recording.device_rows import SlotRow
from edgerig_recording.row_buffer import RowBuffer

_DELAY_FRAMES = 3  # for which a slot's bytes are still taken, since WiFi can hold packets back
_MOST_PARTIAL = 4  # a device sends one task at a time, so earlier ones were given up


@dataclass(slots=True)
class _Sender:
    boot: int
    allowances: dict[int, int] = field(default_factory=dict)  # bytes not yet sent, by frame
    partial: dict[int, PartialBody] = field(default_factory=dict)  # by seq
    whole: set[int] = field(default_factory=set)  # in this frame


@dataclass(slots=True)
class _Arrived:
    size_bytes: int
    first_us: int
    last_us: int


class Uploads:
    def __init__(self, buffer: RowBuffer, frame_us: int) -> None:
        self._buffer, self._frame_us = buffer, frame_us
        self._senders: dict[str, _Sender] = {}
        self._slots: dict[str, _Arrived] = {}  # in this frame

    def allow(self, session: Session, size_bytes: int) -> None:
        sender = self._senders.get(session.name)
        if sender is None or sender.boot != session.hello.boot:
            sender = self._senders[session.name] = _Sender(session.hello.boot)
        sender.allowances[self._buffer.frame] = size_bytes

    def add(
        self, now_us: int, session: Session, chunk: Chunk | TaskChunk
    ) -> tuple[Body, Details] | None:
        """The task's body and details, once this chunk makes it whole."""
        name, size, seq = session.name, len(chunk.data), chunk.seq
        sender = self._senders.get(name)
        if sender is None or sender.boot != chunk.boot:
            self._buffer.fault(now_us, name, "outside_slot", "it sent a task with no grant")
            return None
        details = session.usual
        if isinstance(chunk, TaskChunk):
            details = Details(chunk.kind, chunk.size_bytes, chunk.result_bytes, chunk.cost)
        if details.kind >= len(session.kinds):
            self._buffer.fault(now_us, name, "malformed", "a chunk of a kind that the hello lacks")
            return None
        body = sender.partial.get(seq)
        held_bytes = body.received_bytes if body else 0
        if seq in sender.whole or 0 < chunk.offset < held_bytes:
            return None  # a repeat
        if chunk.offset == 0 and held_bytes == size:
            return None
        if not self._charge(sender, size):
            self._buffer.fault(now_us, name, "outside_slot", "it sent more than it was granted")
            return None
        self._note_arrival(now_us, name, size)
        sender.partial.pop(seq, None)
        is_work = session.kinds[details.kind].is_work
        if chunk.offset == 0 and size == details.size_bytes and not is_work:
            sender.whole.add(seq)
            return chunk.data, details
        if body is None or chunk.offset == 0:  # it may have taken the task back, and begun again
            body = PartialBody(details.size_bytes, is_work)
        if chunk.offset != body.received_bytes or chunk.offset + size > body.size_bytes:
            self._buffer.fault(now_us, name, "chunk_lost", f"task {seq} has a part missing")
            return None
        if (whole := body.add(chunk.data)) is None:
            sender.partial[seq] = body
            if len(sender.partial) > _MOST_PARTIAL:
                del sender.partial[next(iter(sender.partial))]
            return None
        sender.whole.add(seq)
        return whole, details

    def close_frame(self) -> None:
        frame = self._buffer.frame
        for name, came in self._slots.items():
            self._buffer.add(SlotRow(frame, name, came.size_bytes, came.first_us, came.last_us))
        self._slots.clear()
        for sender in self._senders.values():
            sender.allowances.pop(frame - _DELAY_FRAMES, None)
            sender.whole.clear()

    def _charge(self, sender: _Sender, size: int) -> bool:
        if sum(sender.allowances.values()) < size:
            return False
        for frame, left in sender.allowances.items():
            if left >= size:
                sender.allowances[frame] = left - size
                break
            sender.allowances[frame], size = 0, size - left
        return True

    def _note_arrival(self, now_us: int, name: str, size: int) -> None:
        at_us = now_us - self._buffer.frame * self._frame_us
        if came := self._slots.get(name):
            came.size_bytes, came.last_us = came.size_bytes + size, at_us
        else:
            self._slots[name] = _Arrived(size, at_us, at_us)
