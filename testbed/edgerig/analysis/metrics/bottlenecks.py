"""What made tasks miss their deadlines. A cause is named only if the recording shows it."""

import json
from collections.abc import Iterator

from edgerig.analysis.metrics.catalogue import Summary
from edgerig.analysis.wording import first_of
from edgerig_recording.queries import causes, reruns
from edgerig_recording.reader import Reader

RARE = 0.05  # of tasks, frames or reports


def bottlenecks(reader: Reader, summary: Summary, flawed: bool) -> list[str]:
    """`flawed` says that the inputs already explain the tasks that devices dropped."""
    found = [*_on_workers(reader, summary), *_no_energy(reader, summary)]
    if found or flawed:
        return found
    return list(_on_devices(reader, summary)) or list(_scarcity(summary))


def _many(count: int, s: Summary) -> bool:
    return bool(count > RARE * s["tasks"]["created"])


def _dropped_on_devices(s: Summary) -> int:
    return sum(s["drop_reasons"].get(reason, 0) for reason in ("deadline", "backlog_full"))


def _on_workers(reader: Reader, s: Summary) -> Iterator[str]:
    needs = reader.meta["scenario"]["tasks"]
    offers = {name: json.loads(text) for name, text in reruns.first_offers(reader).items()}
    small = [
        name
        for name, offer in offers.items()
        if any(offer[key] < needs[key] for key in ("memory_mb", "disk_mb"))
    ]
    if small:
        yield (
            "One task needs more memory or disk than these workers offer, so they ran none: "
            f"{first_of(small)}. Raise their memory_mb or disk_mb."
        )
    if not small or len(small) < len(offers):
        yield from _in_the_fog(reader, s)


def _in_the_fog(reader: Reader, s: Summary) -> Iterator[str]:
    sent = {cause: (count, left_us) for cause, count, left_us in causes.fog_misses(reader)}
    kept = dict(causes.kept_from_fog(reader))
    for cause in sorted(sent.keys() | kept.keys()):
        (count, left_us), held = sent.get(cause, (0, 0.0)), kept.get(cause, 0)
        if not _many(count + held, s):
            continue
        tasks = f"{count + held:,} of {s['tasks']['created']:,} tasks"
        if cause == "absent":
            yield f"There was no worker for {tasks}: none had joined, or all were down or parked."
        elif cause == "full":
            yield (
                f"The fog was full: {held:,} tasks were dropped on devices while it had no room "
                f"for them, and {count:,} that were sent found no room or waited too long. "
                "Add workers."
            )
        else:
            left = (
                f"; those sent came with {left_us / count / 1e3:,.0f} ms left on average"
                if count
                else ""
            )
            yield (
                f"Even an idle worker was too slow for {tasks}{left}. Use faster workers, or "
                "raise tasks.deadline_s, or the kind's."
            )


def _no_energy(reader: Reader, s: Summary) -> Iterator[str]:
    if not _many(_dropped_on_devices(s), s):
        return
    count, devices = causes.dropped_for_energy(reader)
    if _many(count, s) and s["limits"]["energy_short_ratio"]:
        yield (
            f"Energy ran out: {devices:,} of {s['devices']:,} devices dropped {count:,} tasks, and "
            "mostly could not pay to send even half of their backlog. Raise energy.income_w or "
            "energy.capacity_j."
        )


def _on_devices(reader: Reader, s: Summary) -> Iterator[str]:
    """Scarce airtime is what a policy is there to share out, so it needs no caution."""
    limits, dropped = s["limits"], _dropped_on_devices(s)
    if limits["airtime"] is None or limits["airtime_short_ratio"] >= RARE or not _many(dropped, s):
        return
    if _many(unseen := causes.dropped_on_arrival(reader), s):
        yield f"{unseen:,} tasks met a full backlog before any decision. Raise tasks.backlog."
    elif s["missed_grants"] <= RARE * s["frames"] * s["devices"]:
        yield (
            f"Devices dropped {dropped:,} tasks that they lacked the energy or time to compute, "
            "though there was airtime to send them."
        )


def _scarcity(s: Summary) -> Iterator[str]:
    limits = s["limits"]
    if limits["airtime"] is None:
        return
    ample_airtime = limits["airtime_short_ratio"] < RARE
    if not ample_airtime and limits["airtime"] <= limits["control_airtime"]:
        yield "Reports and grants took most of the airtime. Raise channel.airtime or frame_s."
    elif (s["deadline_met_ratio"] or 0) <= 1 - RARE:
        return  # advice on how to make a run harder would read as the cause of its misses
    elif limits["energy_short_ratio"] < RARE:
        yield (
            "Energy was hardly ever short and few deadlines were missed, so policies may well tie "
            "on deadlines met. Compare response times, or raise tasks.repeat or a kind's cycles."
        )
    elif ample_airtime:
        yield "Airtime was hardly ever short, so there was little to slice. Lower channel.airtime."
