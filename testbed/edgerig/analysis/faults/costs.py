"""What each fault cost: the tasks before it, during it and after it."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass
from itertools import count

import numpy as np
from numpy.typing import NDArray

from edgerig.analysis.faults.spans import FaultSpan
from edgerig.analysis.metrics.devices import ratio
from edgerig_recording.queries import outages
from edgerig_recording.reader import Reader
from edgerig_recording.tables import LACKS_UNHEARD

LEAST_WINDOW_FRAMES = 10
LEAST_RECOVERY_FRAMES = 2  # a member needs a hello and a report to be back
_UNRECORDED = ("crash", "reboot", "rebooted", "silent")  # 0.1.0 kept no tasks of such times

Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class Period:
    """Metrics of some tasks, defined as in the summary."""

    tasks: int
    due: int
    missed: int
    deadline_met_ratio: float | None
    response_ms_mean: float | None


@dataclass(frozen=True)
class Periods:
    before: Period  # tasks that arrived early enough to be over when the fault began
    during: Period  # tasks that arrived while it lasted
    after: Period  # tasks that arrived after it had ended, and after a time to recover

    @property
    def calm(self) -> Period:
        """What the fault is compared with."""
        return self.before if self.before.due else self.after


@dataclass(frozen=True)
class FaultCost:
    span: FaultSpan
    # The devices that it hit. For any other fault, all that had no fault of their own near it.
    judged: Periods
    left_out: tuple[str, ...]  # the devices that had one
    fleet: Periods
    exposed: Period  # the judged tasks that were open during it or its recovery
    # Their misses beyond the rate of the calm period. None if there is nothing to compare with, or
    # they were not recorded.
    extra_missed: float | None
    overlaps: tuple[int, ...]  # places in the list of spans of other faults that share its cost

    def row(self) -> dict[str, object]:
        """Flat, for a table."""
        periods = {
            f"{prefix}{key}_{when}": value
            for prefix, figures in (("", self.judged), ("fleet_", self.fleet))
            for when, period in asdict(figures).items()
            for key, value in period.items()
        }
        more = {"left_out": self.left_out, "overlaps": self.overlaps}
        return asdict(self.span) | {"extra_missed": self.extra_missed} | more | periods


class _Tasks:
    def __init__(self, reader: Reader, first_s: float) -> None:
        self._numbers = numbers = defaultdict[str, int](count().__next__)
        self.lack_unheard = LACKS_UNHEARD in reader.meta
        self._first_us = round(first_s * 1e6)
        rows = outages.task_times(reader)
        table = np.fromiter(((numbers[name], *times) for name, *times in rows), (np.int64, 4))
        self._device, self.arrival_us, self.deadline_us, self._response_us = table.T
        self._due = self.deadline_us <= reader.frames * reader.frame_us
        self._done = self._response_us >= 0
        self._met = self._done & (self.arrival_us + self._response_us <= self.deadline_us)
        # A task that arrives this long before a fault is over when the fault begins.
        longest_us = (self.deadline_us - self.arrival_us), self._response_us
        self.lifetime_s = min(int(each.max(initial=0)) for each in longest_us) / 1e6
        self.recovery_s = max(self.lifetime_s, LEAST_RECOVERY_FRAMES * reader.frame_us / 1e6)

    def us(self, run_s: float) -> int:
        return round(run_s * 1e6) - self._first_us

    def of(self, devices: Collection[str]) -> Mask:
        return np.isin(self._device, [self._numbers[name] for name in devices])

    def arriving(self, from_s: float, to_s: float) -> Mask:
        inside: Mask = (self.arrival_us >= self.us(from_s)) & (self.arrival_us < self.us(to_s))
        return inside

    def period(self, chosen: Mask) -> Period:
        due = int((chosen & self._due).sum())
        met = int((chosen & self._due & self._met).sum())
        responses_us = self._response_us[chosen & self._done]
        mean_ms = ratio(int(responses_us.sum()) / 1e3, len(responses_us))
        return Period(int(chosen.sum()), due, due - met, ratio(met, due), mean_ms)


def fault_costs(
    reader: Reader,
    spans: Sequence[FaultSpan],
    first_frame: int = 0,
    places: Iterable[int] | None = None,
) -> list[FaultCost]:
    """For a recording's `fault_spans`, or for those at some places in that list.

    The windows before and after a fault are as long as the fault, and at least ten frames. They
    stop where another fault on the same tasks begins or ends.
    """
    if not spans:
        return []
    frame_s = reader.frame_us / 1e6
    tasks = _Tasks(reader, first_frame * frame_s)
    chosen = range(len(spans)) if places is None else places
    return [_cost(tasks, spans, place, LEAST_WINDOW_FRAMES * frame_s) for place in chosen]


def _cost(tasks: _Tasks, spans: Sequence[FaultSpan], place: int, least_s: float) -> FaultCost:
    span = spans[place]
    length_s = max(span.end_s - span.start_s, least_s)
    from_s = span.start_s - tasks.lifetime_s - length_s
    to_s = span.end_s + tasks.recovery_s + length_s
    near = {
        index: other
        for index, other in enumerate(spans)
        if index != place and other.start_s < to_s and other.end_s + tasks.recovery_s > from_s
    }
    left_out: set[str] = set()
    if span.on_devices_only:
        judged, hit = tasks.of(span.devices), set(span.devices)
        shared = {i: s for i, s in near.items() if not s.on_devices_only or hit & set(s.devices)}
    else:
        left_out = {name for each in near.values() if each.on_devices_only for name in each.devices}
        judged = ~tasks.of(left_out)
        shared = {index: other for index, other in near.items() if not other.on_devices_only}
        if not judged.any():
            left_out, judged, shared = set(), ~judged, near
    figures = _periods(tasks, judged, span, shared.values(), from_s, to_s)
    fleet = _periods(tasks, np.ones_like(judged), span, shared.values(), from_s, to_s)
    next_s = (other.start_s for other in shared.values() if other.start_s >= span.end_s)
    recovered_s = min([span.end_s + tasks.recovery_s, *next_s])
    start_us, end_us = tasks.us(span.start_s), tasks.us(recovered_s)
    is_open = (tasks.deadline_us > start_us) & (tasks.arrival_us < end_us)
    exposed = tasks.period(judged & is_open)
    extra = _extra_missed(exposed, figures)
    if tasks.lack_unheard and span.devices and (span.kind in _UNRECORDED):
        extra = None
    overlaps = tuple(_overlaps(span, shared))
    return FaultCost(span, figures, tuple(sorted(left_out)), fleet, exposed, extra, overlaps)


def _periods(
    tasks: _Tasks,
    whose: Mask,
    span: FaultSpan,
    others: Collection[FaultSpan],
    from_s: float,
    to_s: float,
) -> Periods:
    starts_s = [other.start_s for other in others]
    ends_s = [other.end_s for other in others if other.ended]
    # Periods are cut by arrival alone. A cut by each task's end would favour the quick ones.
    from_s = max(
        [from_s]
        + [at_s for at_s in starts_s if at_s < span.start_s]
        + [at_s + tasks.recovery_s for at_s in ends_s if at_s <= span.start_s]
    )
    to_s = min(
        [to_s]
        + [at_s - tasks.lifetime_s for at_s in starts_s if at_s >= span.end_s]
        + [at_s for at_s in ends_s if at_s > span.end_s]
    )
    before = tasks.arriving(from_s, span.start_s - tasks.lifetime_s)
    after = tasks.arriving(span.end_s + tasks.recovery_s, to_s)
    during = tasks.arriving(span.start_s, span.end_s)
    return Periods(*(tasks.period(whose & when) for when in (before, during, after)))


def _extra_missed(exposed: Period, figures: Periods) -> float | None:
    calm = figures.calm
    if not (calm.due and exposed.due):
        return None
    return exposed.missed - exposed.due * calm.missed / calm.due


def _overlaps(span: FaultSpan, others: dict[int, FaultSpan]) -> Iterator[int]:
    """A fault that was in force from before to the end is part of both figures, and drops out."""
    for index, other in others.items():
        meets = other.start_s < span.end_s and other.end_s > span.start_s
        throughout = other.start_s < span.start_s and other.end_s >= span.end_s
        # Nothing can add to the misses of a device that is off.
        if meets and not throughout and (other.stops_devices or not span.stops_devices):
            yield index
