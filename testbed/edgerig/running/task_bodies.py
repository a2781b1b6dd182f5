"""Keeps what tasks carried, each part once, so that a recording needs none of the user's files."""

import struct
import zlib
from collections import deque
from collections.abc import Iterable, Iterator

from edgerig.world.fleet import Fleet
from edgerig.world.members import DeviceSpec
from edgerig.world.recorded_inputs import RecordedFeed
from edgerig_agent.feed import TraceFeed, window_of
from edgerig_agent.tasks.bodies import Bodies, Inputs, Windows
from edgerig_agent.tasks.mixed_feed import MixedFeed
from edgerig_gateway.models.swaps import digest_of
from edgerig_protocol.kernel import READING_BYTES
from edgerig_protocol.tasks import DEFAULT_KIND
from edgerig_protocol.tuples import make
from edgerig_recording.device_rows import ArrivalRow, ExpectedRow, ReadingRow
from edgerig_recording.kind_rows import TaskInputRow
from edgerig_recording.row_buffer import RowsByType, by_type
from edgerig_recording.run_rows import ModelRow
from edgerig_recording.tables import Row

MOST_AT_ONCE = 20_000
TASK_MODEL = "task"  # the kind of model that a `tflite` task runs
_READING = struct.Struct("<4f")

Task = ArrivalRow | ExpectedRow


def first_rows(fleet: Fleet) -> list[Row]:
    """The tasks' models and labels, for a recording's first commit."""
    sources = {source for member in fleet.members for source in member.kernels.values()}
    models = sorted(source for source in sources if isinstance(source, bytes))
    return [*(ModelRow(digest_of(model), TASK_MODEL, model) for model in models), *fleet.labels]


class TaskBodies:
    def __init__(self, devices: Iterable[DeviceSpec]) -> None:
        self._bodies = {
            (device.name, kind): bodies
            for device in devices
            for kind, bodies in _bodies_by_kind(device)
            if bodies
        }
        # For each device and kind, the latest run of readings that are kept.
        self._spans: dict[tuple[str, str], tuple[int, int]] = {}
        self._kept_inputs: set[tuple[str, int]] = set()
        self._stretches: deque[list[Task]] = deque()  # whose bodies are still to be kept

    def new_in(self, rows: RowsByType, all_of_them: bool) -> RowsByType:
        """A large fleet's first windows are spread over several commits, or they would stall it.

        Nothing is kept of a task with another digest: a real board is playing other data than the
        gateway was given.
        """
        self._stretches += _stretches(rows[ArrivalRow] + rows[ExpectedRow])
        kept = by_type(())
        while self._stretches and (all_of_them or sum(map(len, kept.values())) < MOST_AT_ONCE):
            tasks = self._stretches.popleft()
            bodies = self._bodies.get((tasks[0].device, tasks[0].kind))
            if isinstance(bodies, Windows):
                kept[ReadingRow] += self._readings(tasks[0], tasks[-1], bodies)
            elif isinstance(bodies, Inputs):
                kept[TaskInputRow] += (row for task in tasks for row in self._input(task, bodies))
        return kept

    def _input(self, task: Task, inputs: Inputs) -> Iterator[TaskInputRow]:
        position = (task.reading or 0) % len(inputs.rows)
        key, body = (task.kind, position), inputs.rows[position]
        if key not in self._kept_inputs and zlib.crc32(body) == task.digest:
            self._kept_inputs.add(key)
            yield TaskInputRow(*key, body)

    def _readings(self, oldest: Task, newest: Task, windows: Windows) -> list[Row]:
        """Those in the windows of a stretch of tasks, which are given by its two ends."""
        key, values = (newest.device, newest.kind), windows.values
        count = len(values) // READING_BYTES
        first, end = (oldest.reading or 0) + 1 - windows.window, (newest.reading or 0) + 1
        begun, kept = self._spans.get(key, (first, first))
        if kept - begun >= count or any(
            zlib.crc32(window_of(values, windows.window, task.reading or 0)) != task.digest
            for task in (oldest, newest)
        ):
            return []
        if not begun <= first <= kept:
            begun = kept = first
        self._spans[key] = begun, max(kept, end)
        positions = [reading % count for reading in range(kept, min(end, kept + count))]
        mote, unpack = windows.mote, _READING.unpack_from
        return [
            make(ReadingRow, (mote, at, *unpack(values, at * READING_BYTES))) for at in positions
        ]


def _stretches(tasks: Iterable[Task]) -> list[list[Task]]:
    """Tasks of one device and kind whose readings follow one another, in lists."""
    stretches: list[list[Task]] = []
    by_next_reading: dict[tuple[str, str, int], list[Task]] = {}
    for task in tasks:
        if (reading := task.reading) is None:
            continue
        if (stretch := by_next_reading.pop((task.device, task.kind, reading), None)) is None:
            stretches.append(stretch := [])
        stretch.append(task)
        by_next_reading[task.device, task.kind, reading + 1] = stretch
    return stretches


def _bodies_by_kind(device: DeviceSpec) -> Iterable[tuple[str, Bodies]]:
    feed, names = device.feed, [kind.name for kind in device.settings.kinds] or [DEFAULT_KIND]
    if isinstance(feed, MixedFeed):
        return zip(names, (source.bodies for source in feed.sources), strict=False)
    if isinstance(feed, RecordedFeed):
        return zip(names, feed.bodies, strict=True)
    if isinstance(feed, TraceFeed):
        return [(DEFAULT_KIND, Windows(feed.mote, feed.values, feed.window))]
    return ()
