"""What the device asks of its probes."""

from dataclasses import dataclass
from typing import Protocol

from edgerig_protocol.messages import Health, Sources


@dataclass(slots=True)
class Sample:
    """The readings at the start of a frame. A missing reading is None, never zero."""

    rssi_dbm: float | None
    income_j: float | None  # over the previous frame
    metered_j: float | None = None  # the whole board, over the previous frame
    health: Health | None = None
    idle_w: float | None = None  # the board's draw in the previous frame, until its slots began
    bssid: str | None = None  # of the access point that it is connected to
    between_work_w: float | None = None  # its draw in that frame while it neither computed nor sent


class Probes(Protocol):
    @property
    def sources(self) -> Sources: ...

    def sample(self, frame: int, frame_s: float) -> Sample:
        """Called once a frame, on the event loop: it must not block."""
        ...
