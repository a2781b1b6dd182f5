"""When each fault began and ended: those that the scenario staged, and outages that it did not."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase

from edgerig.analysis.wording import first_of
from edgerig.scenario.definition import Scenario
from edgerig.scenario.members import FaultKeys
from edgerig_gateway.devices.sessions import SILENT_FRAMES
from edgerig_recording.queries import members, outages
from edgerig_recording.reader import Reader

Interval = tuple[float, float]  # in seconds
Names = tuple[str, ...]

_RETURN_S = 3.0  # the time that a member may need to reconnect, on top of the silent frames
_CUTS_OFF = ("crash", "reboot", "lose", "delay", "broker")
_LABELS = {
    "crash": "{who} crashed",
    "reboot": "{who} rebooted",
    "slow": "{who} ran {keys.factor:g} times slower",
    "lose": "{who} lost {keys.share:.0%} of messages",
    "delay": "{who} had {keys.share:.0%} of messages delayed by {keys.delay_s:g} s",
    "repeat": "{who} had {keys.share:.0%} of messages repeated",
    "broker": "the broker was down",
    "silent": "{who} not heard",
    "rebooted": "{who} rebooted",
    "worker_lost": "{who} lost",
    "absent": "no gateway ran",
    "late": "no decision came in time",
}


@dataclass(frozen=True)
class FaultSpan:
    """Times are seconds from the start of the run's frame 0."""

    kind: str  # a scenario's, or silent, rebooted, worker_lost, absent or late
    label: str
    start_s: float
    end_s: float  # the end of the recording, if it had not ended by then
    ended: bool
    staged: bool
    devices: Names = ()
    workers: Names = ()
    noticed_s: float | None = None  # when the gateway first noted that a member had gone

    @property
    def on_devices_only(self) -> bool:
        return bool(self.devices) and not self.workers

    @property
    def stops_devices(self) -> bool:
        return self.on_devices_only and self.kind in ("crash", "reboot", "rebooted")


def fault_spans(reader: Reader, first_frame: int = 0) -> list[FaultSpan]:
    """In the order in which they began. For an excerpt, give the frame at which it starts.

    An outage that a staged fault explains is not listed again.
    """
    frame_s = reader.frame_us / 1e6
    first_s, last_s = first_frame * frame_s, (first_frame + reader.frames) * frame_s
    return_s = _RETURN_S + (SILENT_FRAMES + 1) * frame_s
    alarms = [(name, kind, first_s + us / 1e6) for name, kind, us in outages.alarms(reader)]
    staged = list(_staged(reader, last_s))
    seen = [
        span
        for span in _seen(reader, first_frame, alarms)
        if not _explained(span, staged, frame_s, return_s)
    ]
    spans = []
    for span in (*staged, *_grouped(seen, frame_s)):
        if span.start_s < last_s and (span.end_s > first_s or span.start_s >= first_s):
            hit = {*span.devices, *span.workers}
            times_s = (
                at_s
                for name, _, at_s in alarms
                if (name in hit or span.kind == "broker")
                and span.start_s <= at_s <= span.end_s + return_s
            )
            noticed = span.kind in _CUTS_OFF or not span.staged
            spans.append(replace(span, noticed_s=next(times_s, None) if noticed else None))
    return sorted(spans, key=lambda span: (span.start_s, span.end_s))


def merged(intervals: Iterable[Interval]) -> list[Interval]:
    """Those that overlap or touch become one."""
    found: list[Interval] = []
    for start, end in sorted(intervals):
        if found and start <= found[-1][1] + 1e-9:
            found[-1] = found[-1][0], max(end, found[-1][1])
        else:
            found.append((start, end))
    return found


def some_of(names: Sequence[str]) -> str:
    return first_of(names, 3 if len(names) == 3 else 2)


def fault_label(kind: str, names: Sequence[str], keys: FaultKeys | None = None) -> str:
    template = _LABELS[kind]
    if keys and kind == "slow" and keys.factor < 1:
        template = "{who} took {keys.factor:g} of the usual time"
    return template.format(who=some_of(names), keys=keys)


def _staged(reader: Reader, last_s: float) -> Iterator[FaultSpan]:
    table = reader.meta["scenario"]
    if not table["fault"]:
        return
    wanted = table.keys() & {"devices", "device", "worker", "access_point", "mobility"}
    scenario = Scenario.model_validate({key: table[key] for key in wanted})
    # Only an emulated member that took part can be made to fail.
    devices = [keys.name for keys in scenario.all_devices() if not keys.external]
    workers = [name for name, keys in scenario.all_workers().items() if not keys.external]
    joined = {*members.names(reader, "device"), *members.names(reader, "worker")}
    devices, workers = ([name for name in names if name in joined] for names in (devices, workers))
    for keys in map(FaultKeys.model_validate, table["fault"]):
        hit_devices, hit_workers = (
            tuple(
                name for name in names if keys.kind != "broker" and fnmatchcase(name, keys.target)
            )
            for names in (devices, workers)
        )
        if hit_devices or hit_workers or keys.kind == "broker":
            label = fault_label(keys.kind, hit_devices + hit_workers, keys)
            end_s = min(last_s, keys.until_s or last_s)
            span = keys.at_s, end_s, end_s < last_s
            yield FaultSpan(keys.kind, label, *span, True, hit_devices, hit_workers)


def _seen(
    reader: Reader, first_frame: int, alarms: Sequence[tuple[str, str, float]]
) -> Iterator[FaultSpan]:
    """A span for each outage of each member, and of the gateway."""
    frame_s = reader.frame_us / 1e6

    def seconds(frame: float) -> float:
        return (first_frame + frame) * frame_s

    def span(
        kind: str, start_s: float, end_s: float, devices: Names = (), workers: Names = ()
    ) -> FaultSpan:
        label = fault_label(kind, devices + workers)
        last_s = seconds(reader.frames)
        times = max(0, start_s), min(end_s, last_s), end_s < last_s
        return FaultSpan(kind, label, *times, False, devices, workers)

    gaps, boots_s = defaultdict(list), defaultdict(list)
    for name, first, end in outages.unreported_stretches(reader):
        gaps[name].append((seconds(first), seconds(end)))
    for name, given_up, end in outages.silences(reader):
        gaps[name].append((seconds(given_up - SILENT_FRAMES), seconds(end)))
    for name, kind, at_s in alarms:
        if kind == "rebooted":
            boots_s[name].append(at_s)
            frame = at_s // frame_s  # a quick reboot leaves no other gap
            gaps[name].append((frame * frame_s, (frame + 1) * frame_s))
    for name, intervals in gaps.items():
        for start_s, end_s in merged(intervals):
            rebooted = any(start_s <= at_s <= end_s for at_s in boots_s[name])
            yield span("rebooted" if rebooted else "silent", start_s, end_s, devices=(name,))
    for name, lost_us, back in outages.worker_losses(reader):
        end_s = seconds(reader.frames if back is None else back + 1)
        yield span("worker_lost", seconds(0) + lost_us / 1e6, end_s, workers=(name,))
    for status, first, end in outages.undecided_stretches(reader):
        if status == "absent" or end - first >= SILENT_FRAMES:
            yield span(status, seconds(first), seconds(end))


def _explained(
    seen: FaultSpan, staged: Sequence[FaultSpan], frame_s: float, return_s: float
) -> bool:
    """Whether staged faults kept that member from the gateway for all of the outage."""
    names = {*seen.devices, *seen.workers}
    causes = merged(
        (each.start_s - frame_s, each.end_s + return_s)
        for each in staged
        if each.kind in _CUTS_OFF
        and names
        and (each.kind == "broker" or not names.isdisjoint(each.devices + each.workers))
    )
    return any(start_s <= seen.start_s and seen.end_s <= end_s for start_s, end_s in causes)


def _grouped(spans: Iterable[FaultSpan], frame_s: float) -> Iterator[FaultSpan]:
    """Members that went and came back together, to within a frame, had one fault."""
    groups: list[list[FaultSpan]] = []
    recent: list[list[FaultSpan]] = []
    within_s = 1.001 * frame_s
    for span in sorted(spans, key=lambda each: (each.start_s, each.devices, each.workers)):
        recent = [group for group in recent if span.start_s - group[0].start_s <= within_s]
        for group in recent:
            first = group[0]
            alike = (first.kind, first.ended) == (span.kind, span.ended)
            if alike and abs(first.end_s - span.end_s) <= within_s:
                group.append(span)
                break
        else:
            groups.append([span])
            recent.append(groups[-1])
    for group in groups:
        devices = tuple(sorted({name for each in group for name in each.devices}))
        workers = tuple(sorted({name for each in group for name in each.workers}))
        label = fault_label(group[0].kind, devices + workers)
        end_s = max(each.end_s for each in group)
        yield replace(group[0], label=label, end_s=end_s, devices=devices, workers=workers)
