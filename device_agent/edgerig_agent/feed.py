"""Where a device's tasks come from: one mote's trace, sped up and looping."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from edgerig_protocol.kernel import READING_BYTES
from edgerig_protocol.tasks import Body, TaskCost
from edgerig_protocol.tuples import make


class Arrival(NamedTuple):
    reading: int  # its number in its kind's source
    age_us: int  # before the start of the frame that first sees it
    body: Body  # a `work` task's is `Blank`
    kind: int = 0  # its place in `DeviceSettings.kinds`
    result_bytes: int | None = None  # None is its kind's mean, as for the cost
    cost: TaskCost | None = None

    @property
    def size_bytes(self) -> int:
        return len(self.body)


class Feed(Protocol):
    @property
    def mote(self) -> int: ...

    @property
    def task_bytes(self) -> int: ...

    def arrivals(self, frame: int, frame_us: int) -> Sequence[Arrival]:
        """The tasks that came in during the frame before `frame`, of all kinds, oldest first.

        A run of N frames has those of frames 0 to N − 1 if tasks start in the next frame, and
        those of frames 1 to N if they start on arrival.
        """
        ...


@dataclass(frozen=True, slots=True)
class TraceFeed:
    """Each reading makes one task, whose body is the window of readings that ends with it.

    Readings are numbered on across laps.
    """

    mote: int
    times_s: Sequence[float]  # sorted, each in [0, period_s)
    values: bytes  # READING_BYTES for each time
    period_s: float
    start_s: float  # the trace's time one frame before frame 0
    speedup: float
    window: int

    @property
    def task_bytes(self) -> int:
        return self.window * READING_BYTES

    def readings(self, first_frame: int, end_frame: int, frame_us: int) -> range:
        """The readings that frames [first_frame, end_frame) see first."""
        begin_s, end_s = (self._trace_s(frame, frame_us) for frame in (first_frame, end_frame))
        return range(self._readings_before(begin_s), self._readings_before(end_s))

    def arrivals(self, frame: int, frame_us: int) -> list[Arrival]:
        before_s, now_s = self._trace_s(frame, frame_us), self._trace_s(frame + 1, frame_us)
        times_s, count, arrivals = self.times_s, len(self.times_s), []
        values, window, speedup = memoryview(self.values), self.window, self.speedup
        for reading in range(self._readings_before(before_s), self._readings_before(now_s)):
            age_s = now_s - reading // count * self.period_s - times_s[reading % count]
            age_us = round(age_s / speedup * 1e6) if age_s > 0 else 0
            body = window_of(values, window, reading)
            arrivals.append(make(Arrival, (reading, age_us, body, 0, None, None)))
        return arrivals

    def _trace_s(self, frame: int, frame_us: int) -> float:
        return self.start_s + frame * frame_us / 1e6 * self.speedup

    def _readings_before(self, trace_s: float) -> int:
        lap, within_s = divmod(trace_s, self.period_s)
        return int(lap) * len(self.times_s) + bisect_left(self.times_s, within_s)


def window_of(values: bytes | memoryview, window: int, reading: int) -> bytes | memoryview:
    """The body that ends with a reading. One that reaches back before the first takes the last."""
    size, total = window * READING_BYTES, len(values)
    end = (reading + 1 - window) * READING_BYTES % total + size
    if end <= total:
        return values[end - size : end]
    laps, rest = divmod(end - total, total)
    return b"".join((values[end - size :], *[values] * laps, values[:rest]))
