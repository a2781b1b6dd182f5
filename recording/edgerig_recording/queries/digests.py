"""Short hashes that show whether two runs met the same world, or made the same decisions."""

import hashlib
import json
from itertools import islice

import msgspec

from edgerig_protocol.tasks import DEFAULT_KIND
from edgerig_recording.reader import Reader

# Boots are left out, since they are drawn anew for every run.
_INPUTS = (
    "SELECT frame, device, rssi_dbm, income_j, weight FROM inputs WHERE frame < ? ORDER BY 1, 2"
)
_ARRIVALS = (
    "SELECT device, frame, reading, arrival_us, deadline_us, digest FROM task_arrivals "
    "WHERE frame < ? ORDER BY 1, 2, 3"
)
_KINDS = (
    "SELECT device, frame, kind, reading, result_bytes, cost FROM task_arrivals "
    f"WHERE frame < ? AND kind != '{DEFAULT_KIND}' ORDER BY 1, 2, 3, 4"
)
_GRANTS = (
    "SELECT frame, device, offload, start_us, length_us, size_bytes FROM grants "
    "WHERE frame < ? ORDER BY 1, 2"
)
_PLACEMENTS = "SELECT frame, device, seq, worker FROM placements WHERE frame < ? ORDER BY ticket"
_ORDERS = (
    "SELECT frame, device, shares, targets, clock_hz FROM grants "
    "WHERE frame < ? AND COALESCE(shares, targets, clock_hz) NOT NULL ORDER BY 1, 2"
)
# Of whole numbers and members' names, msgspec writes the same JSON as Python, less the spaces.
_ONLY_INTEGERS_AND_NAMES = _ARRIVALS, _GRANTS, _PLACEMENTS


def workload_digest(reader: Reader) -> str | None:
    """Of the inputs that reached the gateway. None if none did, since that fits any world."""
    digest = _digest(reader, (_INPUTS, _ARRIVALS, _KINDS))
    return None if digest == _digest(reader, ()) else digest


def decision_digest(reader: Reader) -> str:
    return _digest(reader, (_GRANTS, _PLACEMENTS, _ORDERS))


def _digest(reader: Reader, queries: tuple[str, ...]) -> str:
    digest = hashlib.sha256()
    for sql in queries:
        rows = reader.query(sql, (reader.frames,))
        while batch := list(islice(rows, 1024)):
            if sql in _ONLY_INTEGERS_AND_NAMES:
                digest.update(msgspec.json.encode(batch).replace(b",", b", "))
            else:
                digest.update(json.dumps(batch).encode())
    return digest.hexdigest()[:16]
