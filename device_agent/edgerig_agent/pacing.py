"""When a device's bytes may be on the air. Times count from the start of frame 0."""

import math
from typing import Protocol

from edgerig_protocol.messages import Slot, Turn

Span = tuple[int, int, int]  # its bytes, its start and its end


class Pacing(Protocol):
    """The airtime of one grant. `used_bytes` counts against it, and may start as a debt."""

    byte_us: float
    allowed_bytes: int
    used_bytes: int

    def next_span(self, from_us: int, size_bytes: int) -> Span:
        """The first stretch for up to this many bytes. Asking does not use it."""
        ...

    def sent_by_us(self, from_us: int, size_bytes: int) -> float:
        """When all of these bytes would have been sent."""
        ...


class OneSlot:
    """The slotted model: bytes follow one another from the start of the slot."""

    def __init__(self, slot: Slot, frame_start_us: int) -> None:
        self.byte_us = slot.length_us / slot.size_bytes
        self.allowed_bytes, self.used_bytes = slot.size_bytes, 0
        self._start_us = frame_start_us + slot.start_us

    def next_span(self, from_us: int, size_bytes: int) -> Span:
        first, end = self.used_bytes, self.used_bytes + size_bytes
        start_us, byte_us = self._start_us, self.byte_us
        return size_bytes, start_us + int(first * byte_us), start_us + int(end * byte_us)

    def sent_by_us(self, from_us: int, size_bytes: int) -> float:
        return self._start_us + (self.used_bytes + size_bytes) * self.byte_us


class Turns:
    """The slot's airtime is an allowance, to be used in the device's turns until the next grant.

    With no turn, it may be used at any time.
    """

    def __init__(self, slot: Slot, turn: Turn | None, frame_start_us: int, frame_us: int) -> None:
        self.byte_us = slot.length_us / slot.size_bytes
        self.allowed_bytes, self.used_bytes = slot.size_bytes, 0
        self._turn = turn if turn and turn.length_us < turn.period_us else None
        self._renewal_us, self._frame_us = frame_start_us + frame_us, frame_us

    def next_span(self, from_us: int, size_bytes: int) -> Span:
        if turn := self._turn:
            into_us = (from_us - turn.start_us) % turn.period_us
            if into_us and into_us + self.byte_us > turn.length_us:
                from_us, into_us = from_us + turn.period_us - into_us, 0
            size_bytes = min(size_bytes, max(1, int((turn.length_us - into_us) / self.byte_us)))
        return size_bytes, from_us, from_us + math.ceil(size_bytes * self.byte_us)

    def sent_by_us(self, from_us: int, size_bytes: int) -> float:
        """If the order stands: what is past the allowance waits for those of later frames."""
        soonest_us = self._after_us(from_us, size_bytes)
        beyond = self.used_bytes + size_bytes - self.allowed_bytes
        if beyond <= 0:
            return soonest_us
        frames, last = divmod(beyond - 1, self.allowed_bytes)
        return max(soonest_us, self._after_us(self._renewal_us + frames * self._frame_us, last + 1))

    def _after_us(self, from_us: int, size_bytes: int) -> float:
        air_us, turn = size_bytes * self.byte_us, self._turn
        if turn is None:
            return from_us + air_us
        into_us = (from_us - turn.start_us) % turn.period_us
        air_us += min(into_us, turn.length_us)
        gaps = math.ceil(air_us / turn.length_us) - 1
        return from_us - into_us + air_us + gaps * (turn.period_us - turn.length_us)
