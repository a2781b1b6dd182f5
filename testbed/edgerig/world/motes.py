"""The sensor readings of a run: each device plays one mote, from a file or synthetic."""

from array import array
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from edgerig.scenario.definition import Scenario
from edgerig.scenario.members import DeviceKeys
from edgerig_agent.feed import TraceFeed
from edgerig_datasets import synthetic
from edgerig_datasets.workload import DAY_S, MoteTrace, Workload
from edgerig_protocol.errors import InputError
from edgerig_protocol.messages import MAX_TASKS


def play_motes(
    scenario: Scenario, listed: Sequence[DeviceKeys]
) -> tuple[list[TraceFeed], dict[str, object]]:
    """Each device's readings, and their description for the recording."""
    workload = _workload(scenario, listed)
    traces = _assign_motes(workload, listed)
    start_s = scenario.start_s
    if scenario.workload.start_s is not None and start_s >= workload.duration_s:
        raise InputError(
            f"workload.start_s = {start_s:g} is past the end of {workload.label}; it counts from "
            f"the first reading, so give less than {workload.duration_s:.0f}"
        )
    start_s %= workload.duration_s
    described = {
        "label": workload.label,
        "synthetic": workload.synthetic,
        "period_s": workload.duration_s,
        "start_s": start_s,
        "start_time_s": workload.start_time_s,
        "readings": {str(trace.mote): len(trace.times_s) for trace in traces},
    }
    return [_feed(scenario, trace, workload.duration_s, start_s) for trace in traces], described


def most_within(times_s: np.ndarray, lap_s: float, span_s: float) -> int:
    """The most times of a looping log that any span of this length holds."""
    laps, rest_s = divmod(span_s, lap_s)
    looped_s = times_s, times_s + lap_s
    within = sum(each.searchsorted(times_s + rest_s, "right") for each in looped_s)
    return int(laps * len(times_s) + (within - times_s.searchsorted(times_s)).max())


def _may_exceed(times_s: np.ndarray, lap_s: float, span_s: float, count: int) -> bool:
    """False only if `most_within` is `count` at most. This needs no search."""
    looped_s = np.append(times_s, times_s[:count] + lap_s)
    return len(times_s) <= count or bool((looped_s[count:] <= times_s + span_s).any())


def _workload(scenario: Scenario, listed: Sequence[DeviceKeys]) -> Workload:
    if scenario.workload.data is not None:
        from edgerig_datasets.workload_cache import intel_workload  # other runs start sooner

        return intel_workload(Path(scenario.workload.data).expanduser())
    named = {keys.mote for keys in listed if keys.mote is not None}
    period_s = synthetic.DAYS * DAY_S
    motes = sorted(named | set(range(1, len(listed) + 1)))
    traces = tuple(synthetic.synthetic_mote(mote, scenario.seed, period_s) for mote in motes)
    return Workload("synthetic", True, period_s, 0.0, traces)


def _assign_motes(workload: Workload, listed: Sequence[DeviceKeys]) -> list[MoteTrace]:
    by_id, motes = {trace.mote: trace for trace in workload.motes}, workload.motes
    traces = []
    for place, keys in enumerate(listed):
        if keys.mote is not None and keys.mote not in by_id:
            raise InputError(f"device {keys.name}: {workload.label} has no mote {keys.mote}")
        if keys.mote is None and place >= len(motes):
            raise InputError(
                f"{workload.label} has {len(motes)} motes, too few for {len(listed)} devices; "
                f"pass --devices {len(motes)} or fewer, or leave out --data for synthetic data"
            )
        traces.append(motes[place] if keys.mote is None else by_id[keys.mote])
    return traces


def _feed(scenario: Scenario, trace: MoteTrace, period_s: float, start_s: float) -> TraceFeed:
    speedup, times_s = scenario.workload.speedup, trace.times_s
    span_s = speedup * scenario.frame_s
    # Listed kinds are limited together.
    is_checked = not scenario.task_kind and _may_exceed(times_s, period_s, span_s, MAX_TASKS)
    if is_checked and (most := most_within(times_s, period_s, span_s)) > MAX_TASKS:
        raise InputError(
            f"at workload.speedup = {speedup:g}, mote {trace.mote} makes up to {most} tasks in a "
            f"frame, and the limit is {MAX_TASKS}; lower it, or frame_s"
        )
    values = trace.values.astype("<f4").tobytes()
    window = scenario.tasks.window
    return TraceFeed(
        trace.mote, array("d", times_s.tobytes()), values, period_s, start_s, speedup, window
    )
