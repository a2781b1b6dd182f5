"""The gateway's inputs, to and from rows of the journal."""

import json
from collections.abc import Iterable
from dataclasses import replace
from typing import Any, cast

import cattrs

from edgerig_gateway.snapshot import Snapshot
from edgerig_protocol import wire
from edgerig_protocol.machine import (
    Event,
    Interrupted,
    JobDone,
    JobFailed,
    Malformed,
    Peer,
    Received,
    Started,
    Timer,
)
from edgerig_protocol.messages import KINDS, Chunk, Message, Offer, Role, TaskChunk
from edgerig_protocol.tasks import Blank
from edgerig_protocol.tuples import make
from edgerig_recording.run_rows import JournalRow
from edgerig_recording.tables import Row

_WORDS = {kind: word for word, kind in KINDS.items()}


class Journal:
    """One for writing or one for reading, since a heartbeat that repeats is stored once."""

    def __init__(self) -> None:
        self._offers: dict[str, Message] = {}

    def rows(self, inputs: Iterable[tuple[int, Event]], snapshot: Snapshot | None) -> list[Row]:
        """A message's payload is left as the message, which packs better than its JSON does."""
        return [
            make(JournalRow, self._columns(now_us, event, snapshot)) for now_us, event in inputs
        ]

    def _columns(self, now_us: int, event: Event, snapshot: Snapshot | None) -> tuple[Any, ...]:
        """A job's value is not kept: replay works it out again, which is the check."""
        match event:
            case Received():
                return self._message_columns(now_us, event)
            case Timer():
                return now_us, "timer", None, event.name, event.number, None
            case JobDone():
                return now_us, "job_done", None, event.name, event.number, b"%d" % event.elapsed_us
            case JobFailed(name, number, reason):
                return now_us, "job_failed", None, name, number, reason.encode(errors="replace")
            case Malformed(sender, reason):
                return now_us, "malformed", None, sender, None, reason.encode()
            case Started():
                payload = json.dumps(cattrs.unstructure(snapshot)).encode() if snapshot else None
                return now_us, "started", None, None, None, payload
        return now_us, "interrupted", None, None, None, None

    def _message_columns(self, now_us: int, event: Received) -> tuple[Any, ...]:
        (role, name), message = event.peer, event.message
        kind = _WORDS[type(message)]
        if type(message) is Chunk or type(message) is TaskChunk:
            return now_us, kind, role, name, len(message.data), wire.header_of(message)
        if type(message) is Offer:
            if (last := self._offers.get(name)) is message or last == message:
                return now_us, kind, role, name, None, None
            self._offers[name] = message
        payload = wire.encode(message) if type(message) in wire.HEADERS else message
        return now_us, kind, role, name, None, payload

    def event(self, row: JournalRow) -> Event:
        name, number, payload = row.name or "", row.number or 0, row.payload or b""
        match row.kind:
            case "timer":
                return Timer(name, number)
            case "job_done":
                return JobDone(name, number, None, int(payload))
            case "job_failed":
                return JobFailed(name, number, payload.decode())
            case "malformed":
                return Malformed(name, payload.decode())
            case "started":
                return Started()
            case "interrupted":
                return Interrupted()
            case "offer":
                if payload:
                    self._offers[name] = wire.parse(Offer, payload)
                message = self._offers[name]
            case "chunk" | "taskchunk":
                chunk = cast(Chunk | TaskChunk, wire.parse(KINDS[row.kind], payload + b"\0"))
                message = replace(chunk, data=Blank(number))
            case _:
                message = wire.parse(KINDS[row.kind], payload)
        return Received(Peer(cast(Role, row.role), name), message)


def snapshot_in(row: JournalRow) -> Snapshot | None:
    """What a gateway was started from."""
    return cattrs.structure(json.loads(row.payload), Snapshot) if row.payload else None
