"""The trials of a plug-in: the situations that it must get through, and one attempt at each."""

import hashlib
import math
import struct
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from edgerig.running.prepared import prepare
from edgerig.running.recorder import why_failed
from edgerig.running.virtual_run import run_virtual
from edgerig.scenario.definition import Scenario
from edgerig.world.fleet import build_fleet
from edgerig_agent.plugin_probes import checked, given_keys
from edgerig_gateway.settings import MAX_AIRTIME
from edgerig_protocol.errors import RunError
from edgerig_protocol.kernel import COLUMNS, READING_BYTES
from edgerig_protocol.plugins import BUILT_IN_KERNEL, Kind, load_kernel, load_plugin
from edgerig_protocol.tasks import DEFAULT_KIND, MAX_KINDS
from edgerig_recording.queries import reruns
from edgerig_recording.queries.digests import decision_digest
from edgerig_recording.reader import Reader

_JOBS = {"policy": "decide", "dispatcher": "dispatch", "forecaster": "forecast"}
_PROBE_FRAMES = 50
_KERNEL_FRAMES = 3
_PAUSE_S = 0.1
USUAL = "the scenario"
_USUAL_FRAMES, _OTHER_FRAMES = 40, 12
_CLOUD = {"name": "cloud", "place": "cloud", "board": "server", "link_s": 0.08}
_EXTRA_KIND = {
    "name": "added-by-check",
    "devices": "dev-01",
    "rate_hz": 2,
    "size_bytes": {"exponential": 20_000},
    "cycles": 1e8,
    "weight": 2,
}


class Trial(NamedTuple):
    output: str  # a digest; empty if it need not repeat
    times_s: list[float]


def situations(kind: Kind, scenario: Scenario, folder: Path) -> Iterator[tuple[str, Scenario]]:
    """The user's scenario, then ways in which it goes wrong. Trace files go in `folder`."""
    yield USUAL, scenario.with_keys({"frames": min(scenario.frames, _USUAL_FRAMES)})
    if kind in ("probe", "kernel"):
        return
    # The situations have other devices, so the kinds cannot go by the devices' names.
    kinds = [keys.model_dump(mode="json") | {"devices": "*"} for keys in scenario.task_kind]
    plain = {"frames": _OTHER_FRAMES, "device": [], "fault": [], "task_kind": kinds}
    frame_s = scenario.frame_s
    other_start = "frame" if scenario.tasks.start == "arrival" else "arrival"
    # Tasks that start with the frame cannot use as much airtime.
    airtime = scenario.channel.airtime and min(scenario.channel.airtime, MAX_AIRTIME)
    gaps = folder / "gaps.csv"
    gaps.write_text(f"device,time_s,duration_s,rssi_dbm\nany,0,{4 * frame_s},-60\n", "utf-8")

    def away(target: str, at: int) -> dict[str, object]:
        return {"kind": "reboot", "target": target, "at_s": at * frame_s, "for_s": 5 * frame_s}

    changes: dict[str, dict[str, object]] = {
        "one device": {"devices": 1},
        "devices that come and go": {"fault": [away("dev-01", 0), away("dev-0[2-4]", 3)]},
        "workers that come and go": {"worker": None, "fault": [away("fog-*", 2), away("cloud", 4)]},
        "no fog": {"worker": [_CLOUD]},
        "one full worker and no cloud": {
            "worker": [{"name": "fog", "slowdown": 100}],
            "dispatch.tasks_per_core": 1,
        },
        "no airtime": {"channel.airtime": 0},
        "no energy": {"energy.income_w": 0, "energy.income_trace": None},
        "no tasks": _no_tasks(scenario, kinds),
        "one more kind of task, on one device": _one_more_kind(scenario, kinds),
        f"tasks.start = {other_start}": {"tasks.start": other_start, "channel.airtime": airtime},
        "gaps in RSSI": {
            "mobility": {},  # a device that moves takes no RSSI trace
            "channel.rssi_trace": gaps,
            "traces": {"past_end": "gap"},
        },
    }
    for name, keys in changes.items():
        yield name, scenario.with_keys(plain | keys)


def _no_tasks(scenario: Scenario, kinds: list[dict[str, Any]]) -> dict[str, object]:
    """A log of requests cannot be slowed down, so it stops after its first."""
    rare = [kind | ({"rate_hz": 1e-6} if kind["rate_hz"] else {"count": 1}) for kind in kinds]
    plays_readings = not kinds or any(keys.process == "readings" for keys in scenario.task_kind)
    return {"task_kind": rare} | ({"workload.speedup": 1e-6} if plays_readings else {})


def _one_more_kind(scenario: Scenario, kinds: list[dict[str, Any]]) -> dict[str, object]:
    usual = kinds[: MAX_KINDS - 1] or [{"name": DEFAULT_KIND, "kernel": scenario.tasks.kernel}]
    return {"task_kind": [*usual, _EXTRA_KIND], "tasks.kernel": BUILT_IN_KERNEL}


def attempt(kind: Kind, name: str, scenario: Scenario, backwards: bool) -> Trial | str:
    """The trial, or why it failed. `backwards` gives a kernel its tasks in the other order."""
    try:
        with redirect_stdout(sys.stderr):
            if kind == "probe":
                return _probe(name, scenario)
            if kind == "kernel":
                return _kernel(name, scenario, backwards)
            return _in_a_run(kind, scenario)
    except (Exception, SystemExit) as error:
        return why_failed(error)


def _in_a_run(kind: Kind, scenario: Scenario) -> Trial:
    with TemporaryDirectory() as folder:
        run = prepare(scenario, Path(folder, "check.db"))
        run_virtual(run)
        with Reader(run.out) as reader:
            times_s = [us / 1e6 for us in reruns.job_times_us(reader, _JOBS[kind])]
            forecasts = list(reruns.ordered_rows(reader, "forecasts"))
            return Trial(_digest([decision_digest(reader), forecasts]), times_s)


def _probe(name: str, scenario: Scenario) -> Trial:
    probe = load_plugin(name, "probe").make(scenario.seed)
    keys = given_keys(probe)
    calls = (partial(probe.sample, frame, scenario.frame_s) for frame in range(_PROBE_FRAMES))
    given, times_s = _timed(calls)
    readings = [checked(each, keys) for each in given]
    if silent := [key for key in keys if all(each[key] is None for each in readings)]:
        raise RunError(f"it gave no {silent[0]} in {_PROBE_FRAMES} frames, only gaps")
    measured = getattr(probe, "source", None) == "measured"
    return Trial("" if measured else _digest(readings), times_s)


def _kernel(name: str, scenario: Scenario, backwards: bool) -> Trial:
    # The tasks of the kind that has this kernel or, if none has, the default tasks.
    own = [keys for keys in scenario.task_kind if Path(keys.kernel).name == Path(name).name]
    kind = own[0] if own else None
    window = (kind and kind.window) or scenario.tasks.window
    repeat = (kind and kind.repeat) or scenario.tasks.repeat
    scenario = scenario.model_copy(update={"task_kind": tuple(own[:1])})
    having = [it for it in build_fleet(scenario).devices if not kind or kind.is_on(it.name)]
    bodies = [
        bytes(task.body)
        for device in having[:12]
        for frame in range(_KERNEL_FRAMES)
        for task in device.feed.arrivals(frame, scenario.frame_us)
    ]
    if not (kind and kind.inputs):
        # Real windows hold such stretches: a sensor that repeats a value, and one that gives none.
        for values in ((20, 40, 0, 2.7), (math.nan, 40, 0, 2.7), (math.nan,) * COLUMNS):
            bodies.append(struct.pack("<4f", *values) * window)
        bodies.append(bodies[0][:-READING_BYTES] + bodies[-1][:READING_BYTES])
    kernel, step = load_kernel(name), -1 if backwards else 1
    answers, times_s = _timed(partial(kernel, body) for body in bodies[::step])
    for index, body in enumerate(bodies[::step]):
        # Times the repeats, one short pause of a busy machine would look like a slow kernel.
        if scenario.tasks.deadline_s / repeat < times_s[index] < _PAUSE_S:
            times_s[index] = min(times_s[index], *_timed([partial(kernel, body)] * 2)[1])
    return Trial(_digest(answers[::step]), [each * repeat for each in times_s])


def _timed(calls: Iterable[Callable[[], object]]) -> tuple[list[object], list[float]]:
    values, times_s = [], []
    for call in calls:
        began_s = time.perf_counter()
        values.append(call())
        times_s.append(time.perf_counter() - began_s)
    return values, times_s


def _digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()
