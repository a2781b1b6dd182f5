"""Which devices fared worst, and what the recording shows of the reasons."""

from collections.abc import Iterator, Mapping, Sequence
from statistics import median
from typing import Any

from edgerig.analysis.faults.spans import FaultSpan
from edgerig.analysis.metrics.catalogue import Summary
from edgerig.analysis.metrics.units import MS, PERCENT, WHOLE_PERCENT

Device = Mapping[str, Any]  # an entry of a summary's `per_device`

WEAK_DB = 6  # below the median device
OFTEN = 0.1  # of reports or frames

_MISSES = {
    "late": "answered too late",
    "deadline": "waited on the device until too late",
    "backlog_full": "pushed out of a full backlog",
    "no_worker": "found no worker with room",
    "failed": "made the kernel fail",
    "too_late": "reached a worker too late",
    "no_result": "sent but never answered",
    "corrupt": "answered for other bytes",
    "device_lost": "lost in a reboot",
    "unreported": "never reported",
    "unheard": "while it was down or not heard",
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
    if missed:
        reasons = ", ".join(f"{n:,} {_MISSES.get(why, why)}" for why, n in missed.items())
        yield f"Missed: {reasons}."
    if frames := device["unheard_frames"]:
        uncounted = ", and has no recorded tasks for them" * _lacks_unheard_tasks(device)
        yield f"It was not heard in {frames:,} of {summary['frames']:,} frames{uncounted}."
    if numbers := [str(number) for number, span in enumerate(spans, 1) if name in span.devices]:
        yield f"It was hit by fault{'s' * (len(numbers) > 1)} {', '.join(numbers[:5])}."
    # Signal and energy say nothing of tasks that came while it was off.
    while_running = sum(n for why, n in missed.items() if why not in _NOT_RUNNING)
    if while_running > OFTEN * sum(missed.values()):
        yield from _conditions(device, summary)


def _conditions(device: Device, summary: Summary) -> Iterator[str]:
    rssi_dbm, usual_dbm = device["rssi_dbm_mean"], _median(summary, "rssi_dbm_mean")
    heard_frames = summary["frames"] - device["unheard_frames"]
    if device["rssi_gaps"] > OFTEN * heard_frames:
        yield f"It had no RSSI, and so could not offload, in {device['rssi_gaps']:,} frames."
    if rssi_dbm is not None and usual_dbm is not None:
        weak = " weak:" * (rssi_dbm <= usual_dbm - WEAK_DB)
        levels = f"{rssi_dbm:.0f} dBm, and the median device's {usual_dbm:.0f} dBm."
        yield f"Its signal was{weak} {levels}".replace("-", "\N{MINUS SIGN}")
    short, to_send = device["energy_short_ratio"], device["energy_short_to_send_ratio"]
    if short is not None and max(short, to_send) >= OFTEN:
        yield (
            f"It was short of energy: it could not pay to compute its tasks in "
            f"{WHOLE_PERCENT.text(short)} of its reports, or to send them in "
            f"{WHOLE_PERCENT.text(to_send)}."
        )
    elif short is not None:
        yield "It was seldom short of energy."
    yield f"It was told to offload in {device['offload_frames']:,} of {heard_frames:,} frames."
    if device["missed_grants"] > OFTEN * heard_frames:
        yield f"It missed {device['missed_grants']:,} grants."
