"""From a scenario's `[[task_kind]]` tables to each device's kinds, feed and kernels."""

import math
from array import array
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, replace
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING
from zlib import crc32

import numpy as np

from edgerig.scenario.definition import Scenario
from edgerig.scenario.kinds import TaskKindKeys, distribution_of
from edgerig.scenario.members import DeviceKeys
from edgerig.world.motes import most_within
from edgerig.world.task_files import TaskFiles, read_model_file, read_task_files
from edgerig_agent.feed import Feed, TraceFeed
from edgerig_agent.tasks.arrivals import Bursts, Logged, Periodic, Poisson, Process
from edgerig_agent.tasks.bodies import Windows
from edgerig_agent.tasks.kernels import KernelSource, model_timed_as, plugin_timed_as
from edgerig_agent.tasks.mixed_feed import MixedFeed, Source
from edgerig_protocol.errors import InputError
from edgerig_protocol.kernel import READING_BYTES
from edgerig_protocol.messages import MAX_TASKS
from edgerig_protocol.plugins import BUILT_IN_KERNEL
from edgerig_protocol.tasks import (
    DEFAULT_KIND,
    MAX_TASK_BYTES,
    WORK,
    TaskCost,
    TaskKind,
    repeats_cost,
)
from edgerig_recording.kind_rows import LabelRow

if TYPE_CHECKING:
    from edgerig_datasets.request_logs import RequestLog

_NEVER_S = 1e15  # the period of arrivals that do not repeat
_SAFE_DEVIATIONS = 6  # a frame's count of random arrivals stays this far below the limit
# A device's hello lists at least one kind. This is that of a device that no kind names.
_NO_TASKS = TaskKind("idle", WORK, 0, 1, TaskCost(1.0), rate_hz=0.0)


def kernel_sources(scenario: Scenario) -> dict[str, KernelSource]:
    """By the name of the kind. `work` needs no kernel."""
    if not scenario.task_kind:
        return {DEFAULT_KIND: scenario.tasks.kernel}
    return {
        keys.name: read_model_file(keys.model) if keys.model else keys.kernel
        for keys in scenario.task_kind
        if keys.kernel != WORK
    }


def _repeated_cost(scenario: Scenario, keys: TaskKindKeys, size_bytes: int) -> TaskCost:
    """Of a kernel that runs several times for each task."""
    repeat = keys.repeat or scenario.tasks.repeat
    is_built_in = keys.kernel == BUILT_IN_KERNEL
    timed_as = "" if is_built_in else plugin_timed_as(keys.kernel, size_bytes, repeat)
    return repeats_cost(size_bytes, repeat)._replace(timed_as=timed_as)


def deadline_us(scenario: Scenario, keys: TaskKindKeys) -> int:
    return round((keys.deadline_s or scenario.tasks.deadline_s) * 1e6)


@dataclass(frozen=True)
class _Listed:
    keys: TaskKindKeys
    files: TaskFiles
    logs: Mapping[str, "RequestLog"]


class ListedKinds:
    """Reads and checks the files of every kind once."""

    def __init__(self, scenario: Scenario) -> None:
        self._scenario, logs = scenario, cache(_read_logs)
        self._listed = [
            _Listed(
                keys,
                read_task_files(keys),
                logs(keys.trace) if keys.trace else {},
            )
            for keys in scenario.task_kind
        ]
        self._kinds: dict[str, TaskKind] = {}  # as some device has each
        self._floats: dict[int, array[float]] = {}  # so that devices share a log's times

    @property
    def need_motes(self) -> bool:
        return not self._listed or any(each.keys.needs_motes for each in self._listed)

    def labels(self) -> Iterator[LabelRow]:
        for each in self._listed:
            for position, label in enumerate(each.files.labels):
                assert each.files.inputs
                yield LabelRow(
                    each.keys.name, position, crc32(each.files.inputs.rows[position]), label
                )

    def described(self) -> dict[str, object]:
        """For the recording, once every device has its kinds."""
        scenario, all_keys = self._scenario, self._scenario.task_kind
        if not all_keys:
            return {}
        files = {
            keys.trace or (scenario.workload.data if keys.process == "readings" else None)
            for keys in all_keys
        }
        names = sorted(Path(file).name for file in files if file)
        synthetic = None in files  # the times of some tasks are made up
        described: dict[str, object] = {
            "label": "synthetic" if synthetic else ", ".join(names),
            "synthetic": synthetic,
            "kinds": [
                {
                    "name": each.keys.name,
                    "kind": asdict(self._kinds[each.keys.name]),
                    "inputs": len(each.files.inputs.rows) if each.files.inputs else None,
                    "model": sha256(each.files.model).hexdigest() if each.files.model else None,
                }
                for each in self._listed
            ],
        }
        if not self.need_motes:
            # In the seconds of `workload.speedup`, by which a forecaster is trained.
            scale = scenario.workload.speedup / scenario.traces.speedup
            laps_s = [log.lap_s * scale for each in self._listed for log in each.logs.values()]
            described["period_s"] = _NEVER_S if synthetic else max(laps_s)
            described["start_s"] = scenario.traces.start_s * scale
            described |= {"start_time_s": 0.0, "readings": {}}
        return described

    def of_device(
        self, place: int, device: DeviceKeys, readings: TraceFeed | None
    ) -> tuple[tuple[TaskKind, ...], Feed]:
        """`readings` are its mote's, if any kind needs them. The default kind is not listed."""
        if readings and not self._listed:
            return (), readings
        mote = readings.mote if readings else place + 1 if device.mote is None else device.mote
        own = [each for each in self._listed if each.keys.is_on(device.name)]
        sources = tuple(self._source(each, place, device, readings) for each in own)
        _check_rate(device.name, sources, self._scenario.frame_s)
        kinds = tuple(map(self._kind, own, sources)) or (_NO_TASKS,)
        self._kinds |= {kind.name: kind for kind in kinds if own}
        first_frame = int(self._scenario.tasks.start == "arrival")
        return kinds, MixedFeed(mote, kinds[0].size_bytes, sources, first_frame)

    def _kind(self, listed: _Listed, source: Source) -> TaskKind:
        keys = listed.keys
        is_steady = keys.process in ("periodic", "poisson")  # any other rate must be observed
        return TaskKind(
            keys.name,
            Path(keys.kernel).name[-120:],
            deadline_us(self._scenario, keys),
            round(source.size_bytes.mean),
            source.cost,
            round(source.result_bytes.mean),
            keys.weight,
            keys.rate_hz if is_steady else None,
        )

    def _source(
        self, listed: _Listed, place: int, device: DeviceKeys, readings: TraceFeed | None
    ) -> Source:
        scenario, keys, files = self._scenario, listed.keys, listed.files
        # By names and not by places, so that adding a device or a kind changes no other's tasks.
        stream = f"{scenario.seed}/{device.name}/{keys.name}"
        log = _log_for(listed.logs, place, device) if keys.trace else None
        played = _played(readings, scenario) if readings and keys.needs_motes else None
        source = Source(
            stream,
            self._process(keys, stream, log, played),
            files.inputs,
            distribution_of(keys.size_bytes or 1),
            distribution_of(keys.result_bytes),
            TaskCost(0.0),
            count=keys.count,
        )
        if keys.kernel == WORK:
            return self._with_work(source, keys, log)
        if files.inputs:
            size_bytes = len(files.inputs.rows[0])
        else:
            assert readings
            assert played
            window = keys.window or scenario.tasks.window
            size_bytes = window * READING_BYTES
            windows = Windows(readings.mote, readings.values, window)
            source = replace(source, bodies=windows, first_reading=played.row(0))
        if files.model:
            cycles = distribution_of(keys.cycles or files.assumed_cycles).mean
            cost = TaskCost(float(cycles), "cycles", model_timed_as(files.model))
        else:
            cost = _repeated_cost(scenario, keys, size_bytes)
        return replace(source, size_bytes=distribution_of(size_bytes), cost=cost)

    def _process(
        self, keys: TaskKindKeys, stream: str, log: "RequestLog | None", played: Logged | None
    ) -> Process:
        if log:
            how = self._scenario.traces
            if how.start_s >= log.lap_s:
                raise InputError(
                    f"traces.start_s = {how.start_s:g} is past the end of {keys.trace}; give less "
                    f"than {log.lap_s:.0f}"
                )
            times_s = self._shared(log.times_s)
            return Logged(times_s, log.lap_s, how.start_s, how.speedup, how.past_end == "loop")
        if keys.rate_hz is None:
            assert played
            return played
        if keys.on_s and keys.off_s:
            return Bursts(stream, keys.rate_hz, keys.on_s, keys.off_s)
        return (Periodic if keys.process == "periodic" else Poisson)(stream, keys.rate_hz)

    def _with_work(self, source: Source, keys: TaskKindKeys, log: "RequestLog | None") -> Source:
        """A stated size takes the place of a log's."""
        if log and keys.size_bytes is None:
            if log.sizes_bytes is None:
                raise InputError(
                    f"{keys.trace} has no sizes, so the task kind {keys.name} needs size_bytes"
                )
            if (largest := log.sizes_bytes.max()) > MAX_TASK_BYTES:
                raise InputError(
                    f"{keys.trace} has a request of {largest:,.0f} bytes, and the limit is "
                    f"{MAX_TASK_BYTES:,}"
                )
            mean = distribution_of(max(1.0, float(log.sizes_bytes.mean())))
            source = replace(source, size_bytes=mean, logged_sizes=self._shared(log.sizes_bytes))
        cycles = distribution_of(keys.cycles) if keys.cycles else None
        mean_cycles = (
            cycles.mean if cycles else 8 * source.size_bytes.mean * (keys.cycles_per_bit or 0)
        )
        cost = TaskCost(float(max(1, round(mean_cycles))))
        return replace(source, cost=cost, cycles=cycles, cycles_per_bit=keys.cycles_per_bit)

    def _shared(self, values: np.ndarray) -> "array[float]":
        if id(values) not in self._floats:
            self._floats[id(values)] = array("d", values.tobytes())
        return self._floats[id(values)]


def _played(readings: TraceFeed, scenario: Scenario) -> Logged:
    """The readings that the default kind would have."""
    lead_s = scenario.frame_s * readings.speedup * (scenario.tasks.start == "arrival")
    return Logged(readings.times_s, readings.period_s, readings.start_s + lead_s, readings.speedup)


def _read_logs(file: str) -> Mapping[str, "RequestLog"]:
    from edgerig_datasets.request_logs import read_request_logs  # loads pandas

    return read_request_logs(Path(file).expanduser())


def _log_for(logs: Mapping[str, "RequestLog"], place: int, device: DeviceKeys) -> "RequestLog":
    names = sorted(logs)
    if device.trace_name and device.trace_name not in logs and len(logs) > 1:
        raise InputError(
            f"device {device.name}: the log of arrivals has no trace {device.trace_name!r}; it has "
            f"{', '.join(names[:8])}"
        )
    return logs.get(device.trace_name or device.name) or logs[names[place % len(names)]]


def _check_rate(device: str, sources: tuple[Source, ...], frame_s: float) -> None:
    sure = random = 0.0
    for process in (source.process for source in sources):
        if isinstance(process, Logged):
            sure += most_within(
                np.asarray(process.times_s), process.lap_s, process.speedup * frame_s
            )
        elif isinstance(process, Periodic):
            sure += math.ceil(process.rate_hz * frame_s)
        else:
            random += process.peak_rate_hz * frame_s
    if (most := sure + random + _SAFE_DEVIATIONS * math.sqrt(random)) > MAX_TASKS:
        raise InputError(
            f"{device} could get {most:,.0f} tasks in one frame, and the limit is {MAX_TASKS:,}; "
            "lower the rates of its kinds, or frame_s"
        )
