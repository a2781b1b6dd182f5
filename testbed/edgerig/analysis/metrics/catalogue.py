"""Every metric of a run. To add one, add a `Metric` with a `formula` to one of the sections.

The summary, the terminal, `--expect`, `compare`, `sweep`, the pages, the export's dictionary and
the manual all read this list.
"""

from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, Literal

from edgerig.analysis.metrics import units
from edgerig.analysis.metrics.devices import fairness, ratio
from edgerig.analysis.metrics.totals import RunTotals
from edgerig.analysis.metrics.units import (
    COUNT,
    FINE_MS,
    INDEX,
    JOULES,
    KBPS,
    MS,
    PERCENT,
    POINTS,
    Unit,
)
from edgerig.scenario.keys import nearest
from edgerig_protocol.errors import InputError
from edgerig_recording.queries.space import handover_count

Summary = Mapping[str, Any]

COUNTED_IF_SEEN = ("drop_reasons.", "faults.")  # a summary leaves out those that are 0
PER_KIND = "per_kind"


@dataclass(frozen=True)
class Metric:
    key: str  # a dot leads into a part of the summary, as in tasks.created
    label: str
    unit: Unit
    meaning: str
    better: Literal["higher", "lower"] | None = None
    _: KW_ONLY
    # With no formula, the metric is the entry of `RunTotals` that has the same key.
    formula: Callable[[RunTotals], float | None] | None = None
    real_time: bool = False  # it depends on the machine's load, so a virtual run does not repeat it

    @property
    def heading(self) -> str:
        return f"{self.label} ({self.unit.shown})" if self.unit.shown else self.label

    @property
    def total(self) -> bool:
        """Whether it grows with the length of the run."""
        return self.unit in (COUNT, JOULES) and self.key != "devices"

    def compute(self, run: RunTotals) -> float | None:
        return self.formula(run) if self.formula else run[self.key]

    def value(self, summary: Summary) -> float | None:
        *parts, name = self.key.split(".")
        for part in parts:
            summary = (by_kind(summary) if part == PER_KIND else summary.get(part)) or {}
        found: float | None = summary.get(name, 0 if self.key.startswith(COUNTED_IF_SEEN) else None)
        return found


_DELIVERED = (
    Metric("frames", "Frames", COUNT, "Complete frames. No other frame counts in any metric."),
    Metric("devices", "Devices", COUNT, "Devices that joined, or that had tasks."),
    Metric("tasks.created", "Tasks", COUNT, "All tasks: done, dropped and pending."),
    Metric("tasks.done_local", "Done locally", COUNT, "Tasks finished on their own device."),
    Metric("tasks.done_fog", "Done in the fog", COUNT, "Tasks finished by a fog worker."),
    Metric("tasks.done_cloud", "Done in the cloud", COUNT, "Tasks finished by a cloud worker."),
    Metric("tasks.dropped", "Dropped", COUNT, "Tasks with no answer. See `drop_reasons`.", "lower"),
    Metric("tasks.pending", "Pending", COUNT, "Tasks that had not ended when the run did."),
    Metric("estimated_tasks", "Estimated tasks", COUNT, "Unheard tasks estimated from a rate."),
    Metric(
        "deadline_met_ratio",
        "Deadlines met",
        PERCENT,
        "Of the tasks that fell due, those answered in time. A dropped or unheard task missed.",
        "higher",
        formula=lambda run: ratio(run["met"], run["due"]),
    ),
    Metric(
        "response_ms_mean",
        "Mean response of finished tasks",
        MS,
        "From a task's arrival to its answer, timed by its device. Finished tasks only, so a "
        "policy that drops more can look quicker.",
        "lower",
        formula=lambda run: ratio(run["response_us"] / 1e3, run["done"]),
    ),
    Metric(
        "response_ms_p50",
        "Median response of finished tasks",
        MS,
        "The median of the response time, by nearest rank. Finished tasks only.",
        "lower",
        formula=lambda run: run.response_ms[0.5],
    ),
    Metric(
        "response_ms_p99",
        "p99 response of finished tasks",
        MS,
        "The 99th percentile of the response time, by nearest rank. Finished tasks only.",
        "lower",
        formula=lambda run: run.response_ms[0.99],
    ),
    Metric(
        "backlog_tasks_mean",
        "Mean backlog",
        units.TASKS,
        "The queue length: tasks that wait at a device to be computed or sent. It is the mean over "
        "the devices' reports, one at the start of each frame.",
        "lower",
    ),
    Metric(
        "backlog_bits_mean",
        "Mean backlog size",
        units.KBITS,
        "The same mean, of those tasks' bits that are not yet sent.",
        "lower",
    ),
    Metric(
        "delivered_bps",
        "Delivered",
        KBPS,
        "Bits of finished tasks a second, in time or not.",
        "higher",
        formula=lambda run: ratio(run["delivered_bits"], run.duration_s),
    ),
    Metric(
        "delivered_weighted_bps",
        "Weighted delivered",
        KBPS,
        "Bits of finished tasks a second, each multiplied by its device's and its kind's weight.",
        "higher",
        formula=lambda run: ratio(run["weighted_bits"], run.duration_s),
    ),
    Metric(
        "accuracy",
        "Accuracy",
        PERCENT,
        "Of the finished tasks that have a label, those whose answer was the label.",
        "higher",
        formula=lambda run: ratio(run["correct"], run["labelled"]),
    ),
    Metric(
        "fairness",
        "Fairness of deadlines met",
        INDEX,
        "Jain's index of the devices' shares of deadlines met: 1 if all are equal, 1/n if only one "
        "device meets any. A failed device counts as not served.",
        "higher",
        formula=lambda run: fairness(run.devices),
    ),
)
_ENERGY = (
    Metric(key, label, JOULES, meaning, "lower")
    for key, label, meaning in (
        ("energy_j", "Device energy above idle", "For tasks, reports and grants, on all devices."),
        ("energy.devices.idle_j", "Device idle energy", "What the devices draw with no work."),
        ("energy.devices.active_j", "Device active energy", "As `energy_j`, but never null."),
        ("energy.devices.measured_j", "Measured energy", "The active energy from real meters."),
        ("energy.devices.modelled_compute_j", "Computing energy", "In frames with no metering."),
        ("energy.devices.modelled_radio_j", "Radio energy", "In frames with no metering."),
        (
            "energy.devices.modelled_control_j",
            "Control energy",
            "The part of the radio energy that is for reports and grants.",
        ),
        ("energy.devices.unexplained_j", "Unexplained energy", "Metered, but due to no task."),
        ("energy.fog.idle_j", "Fog idle energy", "Modelled, for awake and parked workers."),
        ("energy.fog.active_j", "Fog energy above idle", "Modelled, for the workers' busy cores."),
        ("energy.cloud.idle_j", "Cloud idle energy", "Modelled, for awake and parked workers."),
        ("energy.cloud.active_j", "Cloud energy above idle", "Modelled, for busy cores."),
    )
)
_PREDICTED = (
    Metric(
        "utility_bps",
        "Predicted utility",
        KBPS,
        "The mean over frames of the sum of weight × rate that each decision predicted. It counts "
        "parts of tasks, so it is above what is delivered.",
        "higher",
    ),
    Metric(
        "optimality",
        "Predicted per-frame optimality",
        INDEX._replace(decimals=4),
        "The mean of a decision's predicted utility ÷ that frame's optimum. Frames with no "
        "decision or no work are left out. A plan that splits a device's tasks and does better "
        "counts as 1.",
        "higher",
    ),
    Metric("optimality_worst", "Worst optimality", INDEX, "That of the worst frame.", "higher"),
)
_LINK_RATE = units.MBPS._replace(decimals=1)
_RADIO = (
    Metric(
        "radio.predicted_bps",
        "Predicted link rate",
        _LINK_RATE,
        "The task bits that were sent ÷ the airtime that their grants predicted for them.",
    ),
    Metric(
        "radio.delivered_bps",
        "Delivered link rate",
        _LINK_RATE,
        "The same bits ÷ the time that they took, with retries and other networks' load. Waits "
        "for other devices are left out.",
        "higher",
    ),
    Metric("radio.delivered_ratio", "Delivered of predicted", PERCENT, "The ratio of those rates."),
    Metric(
        "radio.overrun_ratio",
        "Overruns",
        PERCENT,
        "Of each sender's frames, those in which its bytes took over 10 % longer than predicted.",
        "lower",
    ),
    Metric("radio.retry_ratio", "Retries", PERCENT, "Of tasks' airtime, with collisions.", "lower"),
    Metric("radio.busy_ratio", "Channel busy", PERCENT, "With the fleet's frames or beacons."),
    Metric("radio.collisions", "Collisions", COUNT, "Times that stations sent at once.", "lower"),
    Metric("radio.lost_messages", "Lost messages", COUNT, "Given up after every retry.", "lower"),
)
_HEALTH = (
    Metric(
        "decision_ms_p50",
        "Median decision",
        FINE_MS,
        "The policy's real computing time for a frame, on either clock.",
        "lower",
        formula=lambda run: run.decision_ms[0.5],
        real_time=True,
    ),
    Metric(
        "decision_ms_p99",
        "p99 decision",
        FINE_MS,
        "The 99th percentile of the policy's real computing time, by nearest rank.",
        "lower",
        formula=lambda run: run.decision_ms[0.99],
        real_time=True,
    ),
    Metric(
        "slow_decisions",
        "Slow decisions",
        COUNT,
        "Decisions that took over 30 % of a frame. The virtual clock does not charge for them.",
        "lower",
        real_time=True,
    ),
    Metric("late_frames", "Late frames", COUNT, "With no decision by 30 % of the frame.", "lower"),
    Metric("undecided_frames", "Undecided frames", COUNT, "With no report or no gateway.", "lower"),
    Metric("missed_grants", "Missed grants", COUNT, "Times that a device had no grant.", "lower"),
    Metric(
        "handovers",
        "Handovers",
        COUNT,
        "Times that a device changed its access point. No policy can change them.",
        formula=lambda run: handover_count(run.reader),
    ),
    Metric("malformed", "Malformed messages", COUNT, "Messages dropped as invalid.", "lower"),
    Metric(
        "limits.airtime_short_ratio",
        "Airtime short",
        units.WHOLE_PERCENT,
        "Frames in which devices had the energy to send more than fitted.",
    ),
    Metric(
        "limits.energy_short_ratio",
        "Energy short",
        units.WHOLE_PERCENT,
        "Reports in which a device lacked the energy to compute its backlog.",
    ),
    Metric("limits.airtime", "Task airtime", PERCENT, "The mean share of a frame left for tasks."),
    Metric("limits.control_airtime", "Control airtime", PERCENT, "Taken by reports and grants."),
)
_FOG = (
    Metric("fog.offloaded", "Offloaded", COUNT, "Tasks that reached the gateway."),
    Metric("fog.answered", "Answered", COUNT, "Offloaded tasks that a worker answered."),
    Metric("fog.too_late", "Too late", COUNT, "Not run, as they could not be in time.", "lower"),
    Metric("fog.placed_again", "Placed again", COUNT, "Attempts after a task's first.", "lower"),
    Metric("fog.deadline_missed_ratio", "Fog misses", PERCENT, "Of offloaded tasks due.", "lower"),
    Metric("fog.makespan_ms", "Makespan", MS, "From the first task to the last answer.", "lower"),
    Metric(
        "fog.response_ms_mean",
        "Fog response of answered or too late tasks",
        MS._replace(decimals=1),
        "From a task's last byte to its answer, timed by the gateway. A task that was dropped as "
        "too late counts as a late answer.",
        "lower",
    ),
    *(
        Metric(
            f"fog.response_ms_p{rank}",
            f"Fog p{rank} of answered or too late tasks",
            MS._replace(decimals=1),
            f"The {rank}th percentile of the fog's response time, by nearest rank.",
            "lower",
        )
        for rank in (95, 99)
    ),
    Metric("fog.delay_ms_mean", "Fog delay", MS, "Time past the deadline; 0 if in time.", "lower"),
    Metric("fog.throughput_per_s", "Fog throughput", units.PER_S, "Answered ÷ makespan.", "higher"),
    Metric("fog.utilisation", "Fog utilisation", PERCENT, "Busy core time ÷ awake core time."),
    Metric(
        "fog.load_balance",
        "Load balance",
        INDEX,
        "1 − (highest − lowest utilisation) of the fog workers that were ever awake.",
        "higher",
    ),
    Metric(
        "fog.finish_balance",
        "Finish balance",
        INDEX,
        "1 − σ/μ of the times of the fog workers' last answers, and at least 0.",
        "higher",
    ),
    Metric("fog.parked_share", "Parked", units.WHOLE_PERCENT, "Of the fog workers' time."),
    Metric("fog.cloud_share", "Cloud share", PERCENT, "Of the answered tasks.", "lower"),
    Metric(
        "fog.dispatch_us_per_task",
        "Dispatch time",
        units.US,
        "The dispatcher's real computing time for a task. The virtual clock does not charge it.",
        "lower",
        real_time=True,
    ),
)
_DROPPED = (
    Metric(f"drop_reasons.{reason}", f"Dropped as {reason}", COUNT, meaning, "lower")
    for reason, meaning in {
        "deadline": "Tasks that were still waiting when they could no longer be in time.",
        "backlog_full": "Tasks that were the oldest in a full backlog.",
        "no_worker": "Tasks that found no worker with room.",
        "failed": "Tasks that made the kernel raise an error.",
        "too_late": "Tasks that were sent but not run, since their answer could not be in time.",
        "no_result": "Tasks that were sent, and got no answer.",
        "corrupt": "Tasks whose answer was for other bytes.",
        "device_lost": "Tasks held by a device that rebooted.",
        "unreported": "Tasks that ended in a page of the ledger that the device had to forget.",
        "unheard": "Tasks at a device that was down, out of reach or had not joined.",
    }.items()
)
_FAULT_KINDS = """chunk_lost clipped fleet_full late_report logs_lost malformed old_boot out_of_step
outside_slot overrun rebooted resumed silent unknown_bssid worker_lost"""
_FAULTS = (
    Metric(f"faults.{kind}", f"Fault {kind}", COUNT, f"Times the gateway noted `{kind}`.", "lower")
    for kind in _FAULT_KINDS.split()
)

SECTIONS = {
    "Delivered": _DELIVERED,
    "Energy": tuple(_ENERGY),
    "Predicted": _PREDICTED,
    "The emulated WiFi link": _RADIO,
    "Health of the run": _HEALTH,
    "Offloaded tasks": _FOG,
    "Why tasks were dropped": tuple(_DROPPED),
    "Faults": tuple(_FAULTS),
}
METRICS = {metric.key: metric for section in SECTIONS.values() for metric in section}

# These take a linear program, so a summary has them only on request.
BOUND = Metric(
    "deadline_met_bound",
    "Bound on deadlines met",
    PERCENT,
    "Of the tasks that fell due, the most that any schedule could have met in that world, even "
    "one that knows the future. No policy changes it.",
)
GAP = Metric(
    "deadline_met_gap",
    "Gap to the bound",
    POINTS,
    "`deadline_met_bound` − `deadline_met_ratio`. The best schedule's gap may be above 0 too.",
    "lower",
)
BOUND_METRICS = {metric.key: metric for metric in (BOUND, GAP)}

# Each entry of `per_kind` has these, computed from that kind's totals.
KIND_METRICS = {
    metric.key: metric
    for metric in (
        Metric("tasks", "Tasks", COUNT, "All tasks of the kind."),
        Metric("done", "Done", COUNT, "Those that were finished, anywhere."),
        Metric("offloaded", "Done by workers", COUNT, "Those finished in the fog or the cloud."),
        Metric("correct", "Correct", COUNT, "Those whose answer was their label, if they had one."),
        *map(METRICS.__getitem__, ("deadline_met_ratio", "response_ms_mean", "accuracy")),
    )
}


def by_kind(summary: Summary) -> dict[str, Summary]:
    return {each["kind"]: each for each in summary.get(PER_KIND, ())}


def metric_named(key: str) -> Metric:
    """The metric for a key that a user typed. One kind's is `per_kind.NAME.KEY`."""
    if key.lower().startswith(PER_KIND):
        kind, _, name = key.partition(".")[2].partition(".")
        if (metric := KIND_METRICS.get(name.lower())) is None:
            raise InputError(
                f"unknown metric {key!r}; write {PER_KIND}.NAME.KEY, where KEY is one of "
                f"{', '.join(KIND_METRICS)}"
            )
        return replace(
            metric, key=f"{PER_KIND}.{kind}.{metric.key}", label=f"{kind}: {metric.label}"
        )
    if metric := (METRICS | BOUND_METRICS).get(key.lower()):
        return metric
    by_label = {metric.label.lower().replace(" ", "_"): name for name, metric in METRICS.items()}
    cut_short = next((name for name in METRICS if name.startswith(f"{key.lower()}_")), None)
    guess = by_label.get(key.lower()) or cut_short or nearest(key, METRICS | BOUND_METRICS)
    hint = f"did you mean {guess!r}?" if guess else f"choose from {', '.join(METRICS)}"
    raise InputError(f"unknown metric {key!r}; {hint}")
