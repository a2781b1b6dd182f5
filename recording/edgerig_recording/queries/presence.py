"""Which members of a run are up, kept current by reading only the newest frames."""

import json
from dataclasses import dataclass
from typing import Any

from edgerig_recording.reader import Reader

# A device's grant shows that it was heard, even while its older reports are still on their way.
_HEARD = {
    "device": "SELECT device, frame FROM states WHERE frame >= :since "
    "UNION ALL SELECT device, frame FROM grants WHERE frame >= :since",
    "worker": "SELECT worker, frame FROM worker_frames WHERE frame >= :since AND state != 'dead'",
}
_LAST_HEARD = """
SELECT {role}, MAX(frame) FROM ({heard} UNION ALL SELECT {role}, joined_frame FROM {role}s)
GROUP BY 1"""
_REBOOTED = """
SELECT {role}, MAX(frame) FROM (
    SELECT {role}, MIN(joined_frame) AS frame FROM {role}s GROUP BY {role}, boot
) GROUP BY 1 HAVING COUNT(*) > 1"""
_METERS = """
SELECT device, MAX(metered_j NOT NULL) FROM spending JOIN devices USING (device, boot)
WHERE frame = :since AND energy_source = 'measured' GROUP BY 1"""
_LAST_WITH_GATEWAY = "SELECT frame FROM frames WHERE status != 'absent' ORDER BY frame DESC LIMIT 1"


@dataclass(frozen=True)
class Member:
    role: str
    name: str
    down_since: int | None  # the first frame that it missed; None while it is up
    rebooted_in: int | None  # the frame of its latest reboot
    meter_works: bool | None  # None if it should have no meter, or did not say


class Presence:
    def __init__(self) -> None:
        self._heard: dict[tuple[str, str], int] = {}
        self._since = 0

    def members(self, reader: Reader) -> list[Member]:
        """Workers first. A member is down if it has not been heard from the last complete frame on.

        The reports of the frame after that one are recorded already, so a device is down once two
        in a row are missing. Frames in which no gateway ran count against nobody.
        """
        (last,) = reader.row(_LAST_WITH_GATEWAY) or (-1,)
        meters, members = _by_name(reader, _METERS, last), []
        for role in ("worker", "device"):
            sql = _LAST_HEARD.format(role=role, heard=_HEARD[role])
            rebooted = _by_name(reader, _REBOOTED.format(role=role), last)
            for name, frame in _by_name(reader, sql, self._since).items():
                heard = self._heard[role, name] = max(frame, self._heard.get((role, name), -1))
                down_since = heard + 1 if heard < last else None
                meter = bool(meters[name]) if role == "device" and name in meters else None
                members.append(Member(role, name, down_since, rebooted.get(name), meter))
        self._since = last
        return members


def _by_name(reader: Reader, sql: str, since: int) -> dict[str, Any]:
    """Fetched as one row, since beside a busy thread each row waits for the interpreter's lock."""
    pairs = f"WITH pairs(name, value) AS ({sql}) SELECT json_group_object(name, value) FROM pairs"
    return dict(json.loads(reader.value(pairs, {"since": since})))
