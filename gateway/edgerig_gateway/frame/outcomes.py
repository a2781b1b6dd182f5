"""What the devices' ledgers say over time: how tasks ended, and how fast they come."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from operator import attrgetter

import numpy as np

from edgerig_gateway.devices.session import DONE, Session
from edgerig_gateway.offloading.contract import FrameOutcome
from edgerig_protocol.messages import MAX_TASKS
from edgerig_recording.device_rows import ArrivalRow, EndRow, InputRow, SpendingRow
from edgerig_recording.tables import Row

# A frame's arrivals count this much less with each later frame, so a rate covers about 8 frames.
RATE_DECAY = 7 / 8


@dataclass(slots=True)
class _Sums:
    """Fields of `FrameOutcome`, for one device and kind."""

    arrived_tasks: int = 0
    met_tasks: int = 0
    late_tasks: int = 0
    dropped_tasks: int = 0
    offloaded_tasks: int = 0
    response_s: float = 0.0
    met_bits: int = 0
    late_bits: int = 0

    def add_end(self, task: ArrivalRow, end: EndRow) -> None:
        if end.outcome not in DONE or end.response_us is None:
            self.dropped_tasks += 1
            return
        self.offloaded_tasks += end.outcome != "local"
        self.response_s += end.response_us / 1e6
        if task.arrival_us + end.response_us <= task.deadline_us:
            self.met_tasks += 1
            self.met_bits += 8 * task.size_bytes
        else:
            self.late_tasks += 1
            self.late_bits += 8 * task.size_bytes


_SUMS = [each.name for each in fields(_Sums)]
_values_of = attrgetter(*_SUMS)


class OutcomeTally:
    """Sums what devices have reported since the last `take`."""

    def __init__(self) -> None:
        self._open: dict[tuple[str, int, int], ArrivalRow] = {}
        self._sums = defaultdict[tuple[str, str], _Sums](_Sums)  # by device and kind
        self._energy_j: defaultdict[str, float] = defaultdict(float)
        self._weights: dict[str, float] = {}

    def add(self, rows: Iterable[Row]) -> None:
        for row in rows:
            if type(row) is ArrivalRow:
                self._open[row.device, row.boot, row.seq] = row
                self._sums[row.device, row.kind].arrived_tasks += 1
            elif type(row) is EndRow:
                if task := self._open.pop((row.device, row.boot, row.seq), None):
                    self._sums[task.device, task.kind].add_end(task, row)
            elif type(row) is InputRow:
                self._weights[row.device] = row.weight
            elif type(row) is SpendingRow:
                used_j = row.compute_j + row.radio_j + (row.correction_j or 0)
                self._energy_j[row.device] += max(0.0, used_j)

    def take(
        self, frame: int, followed: bool, devices: Sequence[str], kinds: Mapping[str, float]
    ) -> FrameOutcome:
        """`kinds` gives their weights. What other devices have reported waits for a later call."""
        cells = [
            _values_of(self._sums.pop((d, k), None) or _Sums()) for d in devices for k in kinds
        ]
        table = np.array(cells, np.float64).T.reshape(len(_SUMS), len(devices), len(kinds))
        sums = dict(zip(_SUMS, table, strict=True))
        energy_j = np.array([self._energy_j.pop(name, np.nan) for name in devices])
        weight = np.outer([self._weights.get(name, 0.0) for name in devices], [*kinds.values()])
        return FrameOutcome(
            frame, followed, (*devices,), (*kinds,), weight=weight, energy_j=energy_j, **sums
        )


@dataclass(slots=True)
class _Recent:
    """Sums in which older frames count less."""

    frames: float = 0.0
    tasks: dict[str, float] = field(default_factory=dict)  # by kind
    stated_frames: float = 1.0  # a kind's stated rate counts as one frame before the first
    from_start: bool = False  # it reported in frame 0


class ArrivalRates:
    def __init__(self, frame_s: float) -> None:
        self._frame_s = frame_s
        self._recent: defaultdict[str, _Recent] = defaultdict(_Recent)

    def add(self, rows: Iterable[Row]) -> None:
        for row in rows:
            if type(row) is EndRow:
                continue
            if type(row) is ArrivalRow:
                tasks, kind = self._recent[row.device].tasks, row.kind
                tasks[kind] = tasks.get(kind, 0) + 1
            elif type(row) is SpendingRow:  # one for each frame, before that frame's arrivals
                recent = self._recent[row.device]
                recent.frames = recent.frames * RATE_DECAY + 1
                recent.stated_frames *= RATE_DECAY
                for kind in recent.tasks:
                    recent.tasks[kind] *= RATE_DECAY
            elif type(row) is InputRow and row.frame == 0:
                self._recent[row.device].from_start = True

    def expected(
        self, sessions: Iterable[Session], forecast: Mapping[str, Sequence[Sequence[float]]]
    ) -> dict[str, list[tuple[float, float]]]:
        """Each device's `expected_tasks` and `later_tasks`, kind by kind.

        They are its `forecast` if it has one, and else its recent rates.
        """
        expected = {}
        for session in sessions:
            pairs = forecast.get(session.name) or [(n, n) for n in self._tasks_a_frame(session)]
            most_now = MAX_TASKS if session.starts_on_arrival else 0
            expected[session.name] = [(min(n, most_now), min(m, MAX_TASKS)) for n, m in pairs]
        return expected

    def _tasks_a_frame(self, session: Session) -> list[float]:
        recent, rates = self._recent[session.name], []
        for kind in session.kinds:
            tasks, frames = recent.tasks.get(kind.name, 0.0), recent.frames
            if recent.from_start and not session.starts_on_arrival:
                frames += recent.stated_frames  # that report held the arrivals of frame −1
            if kind.rate_hz is not None:
                tasks += recent.stated_frames * kind.rate_hz * self._frame_s
                frames += recent.stated_frames
            # With nothing to go on, one task is expected, so that the first plan provides for it.
            rates.append(round(tasks / frames, 9) if frames else 1.0)
        return rates
