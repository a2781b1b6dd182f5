"""The tasks that arrive at a device whose ledger does not reach the gateway.

Demand belongs to the world, so a device that fails must not take its tasks out of the figures. When
a frame ends with no ledger page from a device, the tasks that it should have had are recorded. The
`tasks` view counts them as `unheard`, unless the page comes after all.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from itertools import groupby
from operator import attrgetter

from edgerig.running.prepared import PreparedRun
from edgerig.running.recorded_run import hello_of
from edgerig.world.members import DeviceSpec
from edgerig_agent.feed import Arrival
from edgerig_protocol.tasks import Blank, TaskKind, default_kind, digest_of
from edgerig_recording.device_rows import ArrivalRow, DeviceRow, ExpectedRow, SpendingRow, StateRow
from edgerig_recording.queries import reruns
from edgerig_recording.reader import Reader
from edgerig_recording.row_buffer import RowsByType, by_type
from edgerig_recording.run_rows import FrameRow

_CHECKED_TASKS = 8  # of each boot, before a device is trusted to play the scenario's schedule
_TIME_TOLERANCE_US = 1_000  # a device in C rounds differently
_RECALLED_FRAMES = 60  # of each device, from which a resumed gateway learns its rate again
_PAGE, _STREAM = attrgetter("device", "frame"), attrgetter("device", "kind")


@dataclass
class _Device:
    spec: DeviceSpec | None  # None if the scenario does not have it
    next_frame: int  # the first that has not been accounted for
    kinds: tuple[TaskKind, ...] = ()
    weight: float = 1.0
    on_arrival: bool = False  # the page at a frame's end logs its tasks, not the one at its start
    on_schedule: bool = True  # what was heard from it agrees with `spec.feed`
    checked_tasks: int = 0
    heard_frames: int = 0
    heard_tasks: dict[str, int] = field(default_factory=lambda: defaultdict(int))  # by kind
    pages: set[int] = field(default_factory=set)  # the frames heard, from `next_frame` on


class UnheardTasks:
    def __init__(self, run: PreparedRun) -> None:
        self._frame_us = run.settings.frame_us
        self._specs = {spec.name: spec for spec in run.fleet.devices}
        # Any device may fill a place that the scenario only counts. One that it names is expected.
        named = {keys.name for keys in run.scenario.device}
        self._devices = {name: _planned(s) for name, s in self._specs.items() if name in named}

    def catch_up(self, reader: Reader) -> None:
        """Take up a run whose gateway was killed."""
        self._hear(by_type(reruns.device_joins(reader)))
        for device in self._devices.values():
            device.next_frame = max(device.next_frame, reader.frames)
        self._hear(by_type(reruns.latest_ledger_rows(reader, _RECALLED_FRAMES)))

    def new_in(self, rows: RowsByType) -> list[ExpectedRow]:
        """The rows to commit together with these, so that a killed run has them too."""
        self._hear(rows)
        end = max((row.frame + 1 for row in rows[FrameRow]), default=0)
        expected: list[ExpectedRow] = []
        for name, device in self._devices.items() if end else ():
            for frame in range(device.next_frame, end):
                if frame in device.pages:
                    device.pages.remove(frame)
                else:
                    expected += self._expected(name, device, frame)
                device.next_frame = frame + 1
        return expected

    def _hear(self, rows: RowsByType) -> None:
        for row in rows[DeviceRow]:
            self._join(row)
        devices = self._devices
        starts = [row for row in rows[StateRow] if not devices[row.device].on_arrival]
        ends = [row for row in rows[SpendingRow] if devices[row.device].on_arrival]
        pages: dict[tuple[str, int], list[ArrivalRow]] = {_PAGE(row): [] for row in starts + ends}
        for page, alike in groupby(rows[ArrivalRow], _PAGE):
            pages.setdefault(page, []).extend(alike)
        for (name, kind_name), count in Counter(map(_STREAM, rows[ArrivalRow])).items():
            devices[name].heard_tasks[kind_name] += count
        for (name, frame), tasks in pages.items():
            device = devices[name]
            device.heard_frames += 1
            for kind in device.kinds if tasks else ():
                if kind.name == tasks[-1].kind:
                    device.weight = tasks[-1].weight / kind.weight
            if frame >= device.next_frame:
                device.pages.add(frame)
            if device.spec and device.on_schedule and device.checked_tasks < _CHECKED_TASKS:
                device.on_schedule = self._agrees(device, frame, tasks)
                device.checked_tasks += len(tasks)

    def _join(self, row: DeviceRow) -> None:
        hello, spec = hello_of(row.hello), self._specs.get(row.device)
        new = _planned(spec) if spec else _Device(None, next_frame=row.joined_frame + 1)
        device = self._devices.setdefault(row.device, new)
        device.kinds, device.on_arrival = hello.task_kinds, hello.start == "arrival"
        device.on_schedule = spec is not None and spec.feed.mote == hello.mote
        device.checked_tasks = 0

    def _agrees(self, device: _Device, frame: int, tasks: list[ArrivalRow]) -> bool:
        assert device.spec
        page = frame + device.on_arrival
        planned, start_us = device.spec.feed.arrivals(page, self._frame_us), page * self._frame_us
        return len(planned) == len(tasks) and all(
            abs(start_us - arrival.age_us - task.arrival_us) <= _TIME_TOLERANCE_US
            for arrival, task in zip(planned, tasks, strict=True)
        )

    def _expected(self, name: str, device: _Device, frame: int) -> Iterator[ExpectedRow]:
        page, spec = frame + device.on_arrival, device.spec
        if spec and (device.on_schedule or not device.heard_frames):
            is_known, estimated = True, spec.estimated or not device.on_schedule
            tasks = spec.feed.arrivals(page, self._frame_us)
            kinds = spec.settings.kinds or device.kinds[:1]
        else:
            is_known, estimated, kinds = False, True, device.kinds
            tasks = list(self._evenly_spread(device, frame))
        for number, task in enumerate(tasks):
            kind, arrival_us = kinds[task.kind], page * self._frame_us - task.age_us
            yield ExpectedRow(
                frame,
                name,
                number,
                reading=task.reading if is_known else None,
                arrival_us=arrival_us,
                deadline_us=arrival_us + kind.deadline_us,
                size_bytes=task.size_bytes if spec and spec.settings.kinds else kind.size_bytes,
                weight=device.weight * kind.weight,
                digest=digest_of(task.body) if is_known else None,
                estimated=estimated,
                kind=kind.name,
                result_bytes=kind.result_bytes if task.result_bytes is None else task.result_bytes,
                cost=(task.cost or kind.cost).amount,
                on_arrival=device.on_arrival,
            )

    def _evenly_spread(self, device: _Device, frame: int) -> Iterator[Arrival]:
        """Mean tasks of each kind, at the rate that was heard."""
        for index, kind in enumerate(device.kinds):
            rate = _rate([device] if device.heard_frames else self._devices.values(), kind.name)
            count = int((frame + 1) * rate) - int(frame * rate)
            for number in range(count):
                age_us = round(self._frame_us * (1 - (number + 0.5) / count))
                yield Arrival(0, age_us, Blank(kind.size_bytes), index)


def _planned(spec: DeviceSpec) -> _Device:
    own = spec.settings
    kinds = own.kinds or (default_kind(spec.feed.task_bytes, own.repeat, own.deadline_us),)
    return _Device(spec, 0, kinds, own.weight, own.start == "arrival")


def _rate(devices: Collection[_Device], kind: str) -> float:
    """Tasks of a kind in a frame at one device, as far as they were heard."""
    frames = sum(device.heard_frames for device in devices)
    return sum(device.heard_tasks[kind] for device in devices) / max(1, frames)
