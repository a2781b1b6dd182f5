"""What a reader must know before trusting a run's metrics."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

from edgerig.analysis.metrics.bottlenecks import RARE, bottlenecks
from edgerig.analysis.metrics.catalogue import Summary
from edgerig.analysis.metrics.energy_cautions import on_meters
from edgerig.analysis.metrics.kinds import unlike_listed_kinds
from edgerig.analysis.metrics.slow_methods import slow_method_notes
from edgerig.analysis.wording import first_of, unfinished
from edgerig_gateway.settings import SLOTS_SHARE
from edgerig_protocol.kernel import READING_BYTES
from edgerig_protocol.plugins import BUILT_IN_KERNEL
from edgerig_recording.queries import causes, members
from edgerig_recording.reader import Reader
from edgerig_recording.tables import LACKS_UNHEARD

_USUAL_LOSS = 0.01  # of grants. Any WiFi loses a few in fades, and the summary counts them.


def cautions(reader: Reader, summary: Summary) -> list[str]:
    return [*_frames(reader, summary), *shareable_cautions(reader, summary), *_gap_reasons(reader)]


def shareable_cautions(reader: Reader, summary: Summary) -> list[str]:
    """These quote no outside text, so they can go in a page that is shared."""
    flaws = [*_gaps(summary), *_tasks(reader, summary)]
    return [
        *_unheard_tasks(reader, summary),
        *_other_tasks(reader),
        *flaws,
        *bottlenecks(reader, summary, flawed=bool(flaws)),
        *on_meters(summary),
        *_assumed_times(reader, summary),
        *unstaged_fault_note(reader.meta["scenario"], reader.meta["gateway"]["frames"]),
    ]


def unlike_scenario(reader: Reader) -> dict[str, str]:
    """The devices that joined with other tasks than the scenario's, and how those differ."""
    if reader.meta["scenario"].get("task_kind"):
        return unlike_listed_kinds(reader)
    tasks, unlike = reader.meta["scenario"]["tasks"], {}
    wanted = tasks["repeat"], round(tasks["deadline_s"] * 1e6), tasks["window"] * READING_BYTES
    units = ("repeats", 1), ("s to the deadline", 1e6), ("bytes a task", 1)
    for name, *stated in members.stated_tasks(reader):
        if differences := [
            f"{found / per:,.10g} {unit}, not {asked / per:,.10g}"
            for (unit, per), found, asked in zip(units, stated, wanted, strict=True)
            if found != asked
        ]:
            unlike[name] = "; ".join(differences)
    return unlike


def _other_tasks(reader: Reader) -> Iterator[str]:
    if unlike := unlike_scenario(reader):
        name, differences = min(unlike.items())
        yield (
            f"Some devices have other tasks than the scenario's ({first_of(list(unlike), 4)}), and "
            f"the metrics include them. {name} has {differences}."
        )


def _unheard_tasks(reader: Reader, summary: Summary) -> Iterator[str]:
    if unheard := summary["drop_reasons"].get("unheard"):
        names = [each["device"] for each in summary["per_device"] if each["unheard_tasks"]]
        estimated = summary["estimated_tasks"]
        yield (
            f"{unheard:,} of {summary['tasks']['created']:,} tasks were at a device that was down "
            f"or not heard ({first_of(names, 4)}). They count as missed, and any energy that they "
            "used is not known."
            + f" {estimated:,} of them are estimated from the devices' rates."
            * bool(estimated)
        )
    if LACKS_UNHEARD in reader.meta and (names := members.not_always_heard(reader)):
        yield (
            f"Some devices were not heard in every frame ({first_of(names, 4)}). edgerig 0.1.0 "
            "did not record their tasks of those frames, so the share of deadlines met is too high."
        )


def _is_slotted(reader: Reader) -> bool:
    return bool(reader.meta["scenario"]["tasks"].get("start", "frame") == "frame")


def _frames(reader: Reader, s: Summary) -> Iterator[str]:
    policy = s["policy"]
    if s["status"] != "finished":
        yield unfinished(s["status"])
    overruns = min(s["late_frames"], s["faults"].get("overrun", 0))
    slotted = _is_slotted(reader)
    effect = "nobody offloaded" if slotted else "the devices got no new orders"
    renewed = "" if slotted else " The gateway renewed any orders that they had."
    for count, why, then in (
        (overruns, f"{policy} had not decided in time", renewed),
        (s["late_frames"] - overruns, "the gateway was held up", ""),
        (s["undecided_frames"], "no report arrived in time, or no gateway ran", ""),
    ):
        if count:
            yield f"In {count} of {s['frames']} frames {effect}, because {why}.{then}"
    usual = _USUAL_LOSS * s["frames"] * s["devices"]
    if s["missed_grants"] > usual and not s["late_frames"] + s["undecided_frames"]:
        yield (
            f"{s['missed_grants']} times a device stayed local, because its report or its grant "
            "was lost or late."
        )
    run = {**s, **{f"fog.{key}": value for key, value in s["fog"].items()}}
    yield from slow_method_notes(f"{policy} and {s['dispatcher']}", [run])


def _gap_reasons(reader: Reader) -> Iterator[str]:
    reasons = Counter[str]()
    for labels, count in causes.probe_gaps(reader):
        reasons.update(dict.fromkeys(labels.split(";"), count))
    if common := [f"{why} ({n}×)" for why, n in reasons.most_common(3) if n > RARE * reader.frames]:
        yield f"Probes gave gaps: {'; '.join(common)}."


def _gaps(s: Summary) -> Iterator[str]:
    for key, lack in (
        ("rssi_gaps", "had no RSSI, and so could not offload,"),
        ("meter_gaps", "had no meter reading, and so modelled energy,"),
    ):
        often = {d["device"]: d[key] for d in s["per_device"] if d[key] > RARE * s["frames"]}
        if often:
            names = first_of(list(often), 4)
            yield f"{names} {lack} in up to {max(often.values())} of {s['frames']} frames."


def _tasks(reader: Reader, s: Summary) -> Iterator[str]:
    if failed := s["drop_reasons"].get("failed"):
        yield f"The kernel failed on {failed:,} tasks. `edgerig check FILE.py:CLASS` may show why."
    scenario = reader.meta["scenario"]
    usual_s, listed = scenario["tasks"]["deadline_s"], scenario.get("task_kind", ())
    deadline_s = min((kind["deadline_s"] or usual_s for kind in listed), default=usual_s)
    wait_s = (1 + SLOTS_SHARE) * s["frame_s"]
    if _is_slotted(reader) and deadline_s < wait_s and s["drop_reasons"].get("deadline"):
        yield (
            f"A task can wait {wait_s:g} s for its first chance, but a deadline_s is "
            f"{deadline_s:g}, so some are late under any policy. Make it two frames or more."
        )


def _assumed_times(reader: Reader, s: Summary) -> Iterator[str]:
    listed = reader.meta["scenario"].get("task_kind", ())
    unknown = {kind["name"] for kind in listed if kind["kernel"] != BUILT_IN_KERNEL}
    assumed = (
        each["kind"] for each in s["per_kind"] if each["time_source"] in ("assumed", "mixed")
    )
    if names := [name for name in assumed if name in unknown]:
        yield (
            f"The run time of {first_of(names, 4)} is assumed on some or all boards, for planning "
            "and on emulated boards. `edgerig calibrate --kernel` measures it on a real board."
        )


def unstaged_fault_note(scenario: Mapping[str, Any], frames: int | None) -> Iterator[str]:
    end_s = (frames or float("inf")) * scenario["frame_s"]
    if unstaged := [fault for fault in scenario["fault"] if fault["at_s"] >= end_s]:
        kind, at_s = unstaged[0]["kind"], unstaged[0]["at_s"]
        yield f"The {kind} fault at {at_s:g} s is past the run's end, and never happened."
