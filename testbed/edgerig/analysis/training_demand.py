"""The demand that a forecast is trained on: a trace's, or that which runs recorded."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from edgerig.running.recorded_run import hello_of
from edgerig.scenario.definition import Scenario
from edgerig_datasets.intel import read_intel
from edgerig_datasets.request_logs import read_request_logs
from edgerig_datasets.synthetic import synthetic_mote
from edgerig_datasets.workload import DAY_S, Workload
from edgerig_protocol.errors import InputError
from edgerig_protocol.kernel import READING_BYTES
from edgerig_recording.device_rows import DeviceRow
from edgerig_recording.queries.demand import arrivals, heard_stretches
from edgerig_recording.reader import Reader
from edgerig_trainer.forecast.demand import Demand, Series

# Past any fleet's own, so that no synthetic run plays what a model was trained on.
_SYNTHETIC_MOTES = range(1_000_001, 1_000_053)
_SYNTHETIC_S = 5 * DAY_S


def from_trace(data: Path | None, seed: int) -> Demand:
    """An Intel file, or the synthetic workload."""
    if data:
        return from_workload(read_intel(data).workload)
    motes = tuple(synthetic_mote(mote, seed, _SYNTHETIC_S) for mote in _SYNTHETIC_MOTES)
    return from_workload(Workload("synthetic", True, _SYNTHETIC_S, 0.0, motes))


def from_workload(workload: Workload) -> Demand:
    """Each mote as a device of the default scenario, as a trace holds no sizes or urgency."""
    default = Scenario.model_validate({})
    size_bits = 8 * READING_BYTES * default.tasks.window * default.tasks.repeat
    one_in = round(1 / default.fleet.urgent_share)
    series = (
        Series(trace.times_s, size_bits, place % one_in == 0, 0.0, workload.duration_s)
        for place, trace in enumerate(workload.motes, 1)
    )
    return Demand(workload.label, tuple(series))


def from_request_log(path: Path) -> Demand:
    """A file of arrivals from `edgerig data import`."""
    logs = read_request_logs(path).values()
    return Demand(path.name, tuple(Series(log.times_s, 1, False, 0.0, log.lap_s) for log in logs))


def from_recordings(paths: Sequence[Path], by_kind: bool = False) -> Demand:
    """Runs on their trace's clock, with each stretch of each mote once.

    A trace loops, and runs may play the same stretch of it. A second copy would put the answers
    to the test into the training time.
    """
    series: list[Series] = []
    taken: dict[object, list[tuple[float, float]]] = {}
    workloads, speedup = set(), None
    frame_s = None
    for path in paths:
        with Reader(path) as reader:
            workload, speedup = reader.meta["workload"], _speedup(reader)
            frame_s = speedup * reader.frame_us / 1e6
            workloads.add(workload["label"])
            # A synthetic mote is another for each seed.
            trace = workload["period_s"], reader.meta["seed"] if workload["synthetic"] else None
            for mote, whole in _recorded(reader, by_kind):
                spans = taken.setdefault((trace, mote, whole.kind), [])
                series += _not_yet_taken(whole, spans, workload["period_s"])
    if not series:
        raise InputError(f"{paths[0]} holds no task; give a recording of a run that made some")
    names = paths[0].name if len(paths) == 1 else f"{len(paths)} recordings"
    return Demand(f"{names} ({', '.join(sorted(workloads))})", tuple(series), speedup, frame_s)


def _speedup(reader: Reader) -> float:
    return float(reader.meta["scenario"]["workload"]["speedup"])


def _recorded(reader: Reader, by_kind: bool) -> Iterator[tuple[int, Series]]:
    speedup, frame_us = _speedup(reader), reader.frame_us
    # The trace's `start_s` is one frame before frame 0.
    origin_s = reader.meta["workload"]["start_s"] + frame_us / 1e6 * speedup
    boots = {(row.device, row.boot): hello_of(row.hello) for row in reader.rows(DeviceRow)}
    for device, boot, first, last in heard_stretches(reader):
        found = arrivals(reader, device, boot, first, last)
        if not found:
            continue
        rows, kinds = np.array([row[:3] for row in found]), np.array([row[3] for row in found])
        # A class model sees a device's tasks together, at their mean size.
        hello, size_bytes, weight = boots[device, boot], round(rows[:, 1].mean()), rows[:, 2].mean()
        lead = int(hello.start == "arrival")  # its frames hold their own arrivals
        start_s, end_s = (
            origin_s + frame * frame_us / 1e6 * speedup for frame in (first - 1 + lead, last + lead)
        )
        times_s = origin_s + rows[:, 0] / 1e6 * speedup
        whole = Series(times_s, 8 * size_bytes * hello.repeat, weight >= 1, start_s, end_s)
        if by_kind:
            for kind in np.unique(kinds).tolist():
                yield hello.mote, replace(whole, times_s=times_s[kinds == kind], kind=kind)
        else:
            yield hello.mote, whole


def _not_yet_taken(
    whole: Series, taken: list[tuple[float, float]], period_s: float
) -> list[Series]:
    """The parts of `whole` that no earlier lap or run played. `taken` holds spans of one lap."""
    parts = []
    for lap in range(int(whole.start_s // period_s), int(whole.end_s // period_s) + 1):
        lap_s = lap * period_s
        start_s, end_s = max(whole.start_s - lap_s, 0), min(whole.end_s - lap_s, period_s)
        for next_s, after_s in [*sorted(taken), (end_s, end_s)]:
            if start_s < (until_s := min(next_s, end_s)):
                taken.append((start_s, until_s))
                moved_s = whole.times_s - lap_s
                parts.append(replace(whole, times_s=moved_s, start_s=start_s, end_s=until_s))
            start_s = max(start_s, after_s)
    return parts
