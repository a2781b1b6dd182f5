"""The Prometheus metrics. Counters cover the whole run, and gauges its latest frames."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from prometheus_client import generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, InfoMetricFamily, Metric

from edgerig.analysis.metrics.catalogue import METRICS
from edgerig.pages.dashboard.status import Status, age_s
from edgerig_recording.queries import members
from edgerig_recording.queries.tally import Tally
from edgerig_recording.reader import Reader

Latest = tuple[Reader, Mapping[str, Any]]  # an excerpt of the latest frames, and its summary

# Each metric's name in Prometheus, where times are in seconds.
_RECENT = {
    "frames": "frames",
    "deadline_met_ratio": "deadline_met_ratio",
    "delivered_bps": "delivered_bits_per_second",
    "utility_bps": "utility_bits_per_second",
    "optimality": "optimality_ratio",
    "fairness": "fairness_ratio",
    "response_ms_mean": "response_mean_seconds",
    "response_ms_p99": "response_p99_seconds",
    "decision_ms_p99": "decision_p99_seconds",
    "energy_j": "energy_joules",
    "missed_grants": "missed_grants",
}
# Each gauge's table, column and meaning. Its label is the first word of its name.
_LAST_FRAME = {
    "device_budget_joules": ("states", "budget_j", "The level of its energy store."),
    "device_backlog_tasks": ("states", "backlog_tasks", "Tasks waiting."),
    "device_rssi_dbm": ("inputs", "rssi_dbm", "The access point's signal."),
    "device_offloading": ("grants", "offload", "1 if it was told to send."),
    "device_airtime_ratio": ("grants", "airtime", "Its share of the frame."),
    "device_temperature_celsius": ("health", "temperature_c", "Of a real board's processor."),
    "worker_awake": ("worker_frames", "state", "0 if parked, waking or dead."),
    "worker_held_tasks": ("worker_frames", "held", "Tasks placed on it and not yet ended."),
}
_UP = {
    "device": "0 if its last two reports are missing.",
    "worker": "0 if its heartbeats have stopped. A parked worker is up.",
}


@dataclass(frozen=True)
class _Metrics:
    families: Iterable[Metric]

    def collect(self) -> Iterable[Metric]:
        return self.families


def exposition(tally: Tally, latest: Latest | None) -> bytes:
    """A metric that is not known has no sample; it is never 0."""
    return generate_latest(_Metrics([*_counters(tally), *(_gauges(*latest) if latest else ())]))


def status_exposition(status: Status | None) -> bytes:
    """The gauges that are as fresh as the status line."""
    return generate_latest(_Metrics(_status_gauges(status) if status else ()))


def _status_gauges(status: Status) -> Iterator[Metric]:
    meaning = "Since the gateway last wrote to the recording. It grows while a run is stalled."
    yield GaugeMetricFamily("edgerig_recording_age_seconds", meaning, age_s(status.written_unix_s))
    up = {
        role: GaugeMetricFamily(f"edgerig_{role}_up", meaning, labels=[role])
        for role, meaning in _UP.items()
    }
    meaning = "0 if its power meter gave no reading for the last frame."
    meters = GaugeMetricFamily("edgerig_device_meter_up", meaning, labels=["device"])
    for member in status.members:
        up[member.role].add_metric([member.name], member.down_since is None)
        if member.meter_works is not None:
            meters.add_metric([member.name], member.meter_works)
    yield from (*up.values(), meters)


def _counters(tally: Tally) -> Iterator[Metric]:
    ended = dict.fromkeys(("local", "fog", "cloud", "deadline"), 0) | tally.tasks
    # An unheard task is no counter's, since it may yet be reported as done.
    pending, unheard = ended.pop("pending", 0), ended.pop("unheard", 0)
    frames = dict.fromkeys(("decided", "late"), 0) | tally.frames
    for name, meaning, label, counts in (
        ("frames", "Complete frames.", "status", frames),
        ("tasks_ended", "Done in local, fog or cloud, or else why dropped.", "outcome", ended),
        ("faults", "What the gateway saw go wrong.", "kind", tally.faults),
    ):
        family = CounterMetricFamily(f"edgerig_{name}", meaning, labels=[label])
        for value, count in counts.items():
            family.add_metric([value], count)
        yield family
    yield CounterMetricFamily("edgerig_tasks_created", "Ended, pending or unheard.", tally.created)
    yield GaugeMetricFamily("edgerig_tasks_pending", "Created and not yet ended.", pending)
    yield GaugeMetricFamily("edgerig_tasks_unheard", "At a device that was not heard.", unheard)


def _gauges(reader: Reader, summary: Mapping[str, Any]) -> Iterator[Metric]:
    about = {key: summary[key] for key in ("policy", "dispatcher", "workload", "clock")}
    about |= {f"{name}_source": source or "" for name, source in summary["sources"].items()}
    about["energy_source"] = summary["energy_source"]
    about["what_if"] = str(bool(summary["what_if_of"])).lower()
    yield InfoMetricFamily("edgerig_run", "What is running, and on which inputs.", about)
    for key, name in _RECENT.items():
        if (value := summary[key]) is not None:
            scale = 1e-3 if name.endswith("_seconds") else 1
            yield GaugeMetricFamily(f"edgerig_recent_{name}", METRICS[key].meaning, scale * value)
    for name, (table, column, meaning) in _LAST_FRAME.items():
        label = name.partition("_")[0]
        family = GaugeMetricFamily(f"edgerig_{name}", meaning, labels=[label])
        for who, reading in members.in_last_frame(reader, label, table, column).items():
            if reading is not None:
                family.add_metric([who], reading == "awake" if column == "state" else reading)
        yield family
