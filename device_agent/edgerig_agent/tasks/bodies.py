"""What a task carries: sensor readings, one of a user's inputs, or only a size."""

from collections.abc import Sequence
from dataclasses import dataclass

from edgerig_agent.feed import window_of
from edgerig_protocol.tasks import Blank, Body


@dataclass(frozen=True, slots=True)
class Windows:
    mote: int
    values: bytes  # all of the mote's readings
    window: int


@dataclass(frozen=True, slots=True)
class Inputs:
    rows: Sequence[bytes]  # all of one size


Bodies = Windows | Inputs | None


def body_of(bodies: Bodies, reading: int, size_bytes: int) -> Body:
    """`reading` is the task's number in its source, counted on across laps."""
    if bodies is None:
        return Blank(size_bytes)
    if isinstance(bodies, Inputs):
        return bodies.rows[reading % len(bodies.rows)]
    return window_of(memoryview(bodies.values), bodies.window, reading)
