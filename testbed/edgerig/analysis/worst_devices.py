"""Which devices fared worst, and what the recording shows of the reasons."""

from collections.abc import Iterator, Mapping, Sequence
from statistics import median
from typing import Any

from edgerig.analysis.faults.spans import FaultSpan
from edgerig.analysis.metrics.catalogue import Summary
from edgerig.analysis.metrics.units import MS, PERCENT, WHOLE_PERCENT
from edgerig.analysis.wording import first_of

Device = Mapping[str, Any]  # an entry of a summary's `per_device`

WEAK_DB = 6  # below the median device
OFTEN = 0.25  # of reports or frames

REASONS = {  # each follows a count of tasks
    "late": "got a late answer",
    "deadline": "waited on the device until too late",
    "backlog_full": "fell out of a full backlog",
    "no_worker": "found no worker with room",
    "failed": "made the kernel fail",
    "too_late": "could not start on a worker in time",
    "no_result": "got no answer from a worker",
    "corrupt": "got a wrong answer",
    "device_lost": "vanished in a reboot",
    "unreported": "ended without a report",
    "unheard": "were at the device when it was down or not heard",
}
_NOT_RUNNING = ("unheard", "device_lost", "unreported")


def misses(device: Device) -> dict[str, int]:
    """Its late answers and its drops by reason, the most common first."""
    counts = {"late": device["late_tasks"], **device["drop_reasons"]}
    return {why: n for why, n in sorted(counts.items(), key=lambda pair: -pair[1]) if n}


def worst_first(summary: Summary) -> list[Device]:
    """By deadlines met, and then by response time."""

    def rank(device: Device) -> tuple[float, float]:
        met = 1 if device["deadline_met_ratio"] is None else device["deadline_met_ratio"]
        if _lacks_unheard_tasks(device):
            met *= 1 - device["unheard_frames"] / summary["frames"]
        return met, -(device["response_ms_mean"] or 0)

    return sorted(summary["per_device"], key=rank)


def verdicts(summary: Summary, spans: Sequence[FaultSpan], most: int = 3) -> list[str]:
    """A few sentences for each of the worst devices. A device that missed nothing gets none."""
    ranked = worst_first(summary)
    if poor := [each for each in ranked if misses(each) or each["unheard_frames"]]:
        return [
            " ".join(_verdict(each, summary, spans, worst=each is poor[0])) for each in poor[:most]
        ]
    if not (timed := [each for each in ranked if each["response_ms_mean"] is not None]):
        return []
    return [
        f"No device missed a deadline. {timed[0]['device']} had the slowest answers: "
        f"{MS.text(timed[0]['response_ms_mean'])} on average, against "
        f"{MS.text(_median(summary, 'response_ms_mean'))} for the median device."
    ]


def _lacks_unheard_tasks(device: Device) -> bool:
    """As in a recording of 0.1.0, where the share of deadlines met says nothing of an outage."""
    return bool(device["unheard_frames"]) and not device["unheard_tasks"]


def _median(summary: Summary, key: str) -> float | None:
    values = [each[key] for each in summary["per_device"] if each[key] is not None]
    return median(values) if values else None


def _verdict(
    device: Device, summary: Summary, spans: Sequence[FaultSpan], worst: bool
) -> Iterator[str]:
    name, met, missed = device["device"], device["deadline_met_ratio"], misses(device)
    who = f"{name} fared worst: it" if worst else name
    usual = PERCENT.text(_median(summary, "deadline_met_ratio"))
    if met is None:
        yield f"{who} had no recorded task that fell due."
    else:
        against = f", against {usual} for the median device" * (worst and summary["devices"] > 1)
        yield f"{who} met {PERCENT.text(met)} of its deadlines{against}."
    total = sum(missed.values())
    if len(missed) > 1:
        main = [f"{n:,} {REASONS.get(why, why)}" for why, n in list(missed.items())[:2]]
        yield f"Of its {total:,} missed tasks, {', and '.join(main)}."
    elif missed:
        (why,) = missed
        tasks = f"All {total:,} of its missed tasks" if total > 1 else "Its one missed task"
        yield f"{tasks} {REASONS.get(why, why)}."
    if frames := device["unheard_frames"]:
        uncounted = ", and has no recorded tasks for them" * _lacks_unheard_tasks(device)
        yield f"It was not heard in {frames:,} of {summary['frames']:,} frames{uncounted}."
    if numbers := [str(number) for number, span in enumerate(spans, 1) if name in span.devices]:
        yield f"See fault{'s' * (len(numbers) > 1)} {first_of(numbers, 4)}."
    # Signal and energy say nothing of tasks that came while it was off.
    if missed and next(iter(missed)) not in _NOT_RUNNING:
        yield from list(_handicaps(device, summary)) or _no_handicap(device)


def _handicaps(device: Device, summary: Summary) -> Iterator[str]:
    rssi_dbm, usual_dbm = device["rssi_dbm_mean"], _median(summary, "rssi_dbm_mean")
    heard_frames = summary["frames"] - device["unheard_frames"]
    if device["rssi_gaps"] > OFTEN * heard_frames:
        yield f"It had no RSSI, and so could not offload, in {device['rssi_gaps']:,} frames."
    if rssi_dbm is not None and usual_dbm is not None and rssi_dbm <= usual_dbm - WEAK_DB:
        levels = f"{rssi_dbm:.0f} dBm, against {usual_dbm:.0f} dBm for the median device"
        yield f"Its signal was weak: {levels}.".replace("-", "\N{MINUS SIGN}")
    shortages = {"compute": "energy_short_ratio", "send": "energy_short_to_send_ratio"}
    if short := [
        f"to {work} its tasks in {WHOLE_PERCENT.text(device[key])} of its reports"
        for work, key in shortages.items()
        if (device[key] or 0) >= OFTEN
    ]:
        yield f"It lacked the energy {', and '.join(short)}."
    if device["missed_grants"] > OFTEN * heard_frames:
        yield f"It missed its grant in {device['missed_grants']:,} frames."
    kept_waiting = next(iter(misses(device))) in ("deadline", "backlog_full")
    if kept_waiting and device["offload_frames"] < (1 - OFTEN) * heard_frames:
        yield f"It was told to offload in {device['offload_frames']:,} of {heard_frames:,} frames."


def _no_handicap(device: Device) -> list[str]:
    known = None not in (device["rssi_dbm_mean"], device["energy_short_ratio"])
    return ["Its signal was not unusually weak, and it mostly had enough energy."] * known
