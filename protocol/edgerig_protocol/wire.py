"""Messages to and from topics and payloads.

A topic is `edgerig/RIG/ROLE/NAME/DIRECTION/KIND`. A payload is JSON with the version in `v`,
except that a task's body or a model follows a packed little-endian header.
"""

import json
import re
import struct
from collections.abc import Mapping
from dataclasses import fields
from operator import attrgetter
from typing import Any, cast, get_args

from edgerig_protocol.checked import checked_converter
from edgerig_protocol.errors import InputError
from edgerig_protocol.machine import Malformed, Peer, Received
from edgerig_protocol.messages import (
    KINDS,
    ROUTES,
    VERSION,
    Chunk,
    Message,
    Push,
    ResultChunk,
    Role,
    TaskChunk,
    TimedWork,
    Work,
    WorkChunk,
)
from edgerig_protocol.tasks import Body

DEFAULT_RIG = "lab"
MAX_PAYLOAD_BYTES = 1024 * 1024
# Safe as it stands in a topic, a file name, a page and a spreadsheet cell.
NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,31}")
NAME_RULE = "use up to 32 letters, digits, dots, dashes or underscores, a letter or digit first"

# The version byte, then the message's fields before `data`.
HEADERS: dict[type[Message], struct.Struct] = {
    Chunk: struct.Struct("<BIIIi"),
    TaskChunk: struct.Struct("<BIIIiBIId"),
    ResultChunk: struct.Struct("<BII"),
    WorkChunk: struct.Struct("<BIII"),
    Work: struct.Struct("<BIIH"),
    TimedWork: struct.Struct("<BIIHi"),
    Push: struct.Struct("<BI??"),
}

_HEADER_FIELDS = {kind: attrgetter(*(f.name for f in fields(kind)[:-1])) for kind in HEADERS}

Binary = Chunk | TaskChunk | ResultChunk | Work | TimedWork | WorkChunk | Push

_converter = checked_converter()
_converter.register_structure_hook(Body, _converter.get_structure_hook(bytes))
_to_json = json.JSONEncoder(separators=(",", ":"), allow_nan=False, check_circular=False).encode


def check_rig(rig: str | None) -> None:
    if rig is not None and not NAME.fullmatch(rig):
        raise InputError(f"--rig {rig!r}: {NAME_RULE}")


def kind_of(message: Message) -> str:
    return type(message).__name__.lower()


def topic(rig: str, peer: Peer, direction: str, kind: str) -> str:
    return f"edgerig/{rig}/{peer.role}/{peer.name}/{direction}/{kind}"


def inbox(rig: str, peer: Peer | None) -> list[str]:
    """The topic filters of a peer or, for None, of the gateway."""
    if peer is not None:
        return [topic(rig, peer, "down", "+")]
    return [topic(rig, Peer(role, "+"), "up", "+") for role in get_args(Role)]


def header_of(message: Binary) -> bytes:
    kind = type(message)
    return HEADERS[kind].pack(VERSION, *_HEADER_FIELDS[kind](message))


def json_of(table: Mapping[str, Any]) -> bytes:
    """The payload of a message with these fields."""
    return _to_json({"v": VERSION, **table}).encode()


def encode(message: Message) -> bytes:
    if isinstance(message, Binary):
        return header_of(message) + bytes(message.data)
    return json_of(_converter.unstructure(message))


def decode(address: str, payload: bytes) -> Received | Malformed:
    """Read whatever arrived on a topic. This never raises."""
    parts = address.split("/")
    if len(parts) != 6 or not NAME.fullmatch(parts[3]):
        return Malformed("", "a topic with no valid sender")
    role, (name, direction, word) = cast(Role, parts[2]), parts[3:]
    kind = KINDS.get(word)
    if kind is None or kind not in ROUTES.get((role, direction), ()):
        return Malformed(name, "an unknown kind of message")
    if len(payload) > MAX_PAYLOAD_BYTES:
        return Malformed(name, f"{word}: over {MAX_PAYLOAD_BYTES} bytes")
    try:
        message = parse(kind, payload)
    except KeyError as error:
        return Malformed(name, f"{word}: {error} is missing")
    except Exception as error:  # cattrs passes on whatever a value of the wrong shape raises
        return Malformed(name, f"{word}: {error!s:.80}".encode("ascii", "replace").decode())
    return Received(Peer(role, name), message)


def parse(kind: type[Message], payload: bytes) -> Message:
    if header := HEADERS.get(kind):
        values = (*header.unpack_from(payload), payload[header.size :])
        table = dict(zip(("v", *(field.name for field in fields(kind))), values, strict=True))
    else:
        table = json.loads(payload)
    if table["v"] != VERSION:
        raise ValueError(f"protocol version {table['v']!r}, but this is {VERSION}")
    message: Message = _converter.structure(table, kind)
    return message
