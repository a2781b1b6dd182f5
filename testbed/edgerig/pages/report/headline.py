"""The top of the page. It puts the summary's metrics into words."""

from collections.abc import Iterator

from edgerig.analysis.metrics.catalogue import BOUND, Summary
from edgerig.analysis.metrics.units import MBPS
from edgerig.analysis.wording import fill, first_of, unfinished
from edgerig_protocol.systems import file_name


def title(s: Summary) -> str:
    workload = "a synthetic workload" if s["synthetic"] else file_name(s["workload"])
    return f"{s['policy']} and {s['dispatcher']} on {workload}"


def subtitle(s: Summary, name: str) -> str:
    return (
        f"{name} · {_count(s['devices'], 'device')} · {_count(s['frames'], 'frame')} of "
        f"{s['frame_s']:g} s · seed {s['seed']} · {s['clock']} clock"
    )


def labels(s: Summary) -> Iterator[str]:
    """What kind of evidence this is."""
    if s["what_if_of"]:
        yield "What-if: recorded inputs, modelled consequences"
    yield "Synthetic workload" if s["synthetic"] else "Recorded workload"
    if s["clock"] == "virtual":
        yield "Modelled time"
    for quantity, name in ("rssi", "RSSI"), ("income", "income"), ("energy", "energy use"):
        if source := s["sources"][quantity]:
            yield f"{source.capitalize()} {name}"


def notices(s: Summary, shown: range, run_frames: int, live: bool) -> Iterator[str]:
    # The reason for a failure is left out, since it may name the user's files.
    status = s["status"].partition(":")[0]
    if status != "finished" and not (status == "running" and live):
        yield unfinished(status) + " `edgerig summary` gives the reason." * (status != s["status"])
    if len(shown) < run_frames:
        yield (
            f"Every figure here is for frames {shown[0]:,} to {shown[-1]:,} alone, of "
            f"{run_frames:,}, and for the tasks that were created in them."
        )
    if missed := s["late_frames"] + s["undecided_frames"]:
        yield f"In {missed:,} of {s['frames']:,} frames the devices got no new orders."
    if starved := s["starved_devices"]:
        yield f"Starved, with under a tenth of their due tasks finished: {first_of(starved)}."


def tiles(s: Summary) -> list[tuple[str, str, str]]:
    """Each tile's name, value and note."""
    energy = f"above idle, {s['energy_source']}"
    if fog := s["energy"].get("fog"):
        energy += f"; fog {fog['idle_j'] + fog['active_j']:,.0f} J in all, modelled"
    due = "of tasks that fell due; dropped ones count as missed"
    if (most := BOUND.value(s)) is not None:
        due += f"; no schedule meets over {BOUND.unit.text(most, '–')}"
    tasks = (
        "{tasks.done_local} local, {tasks.done_fog} fog, {tasks.done_cloud} cloud, "
        "{tasks.dropped} dropped, {tasks.pending} pending"
    )
    optimum = "of the per-frame optimum; worst frame {optimality_worst}"
    late = f"{_count(s['late_frames'], 'late frame')}, {_count(s['missed_grants'], 'missed grant')}"
    short = "of frames; energy in {limits.energy_short_ratio} of reports"
    delivered = MBPS.text(s["delivered_bps"], "–")
    templates = [
        ("Deadlines met", "{deadline_met_ratio}", due),
        ("Delivered", delivered, "fairness {fairness} (Jain, of deadlines met)"),
        ("Mean response", "{response_ms_mean}", "p99 {response_ms_p99}, of finished tasks only"),
        ("Devices' energy", "{energy_j}", energy),
        ("Tasks", "{tasks.created}", tasks),
        ("Predicted optimality", "{optimality}", optimum),
        ("Median decision", "{decision_ms_p50}", "p99 {decision_ms_p99}; " + late),
        ("Airtime was short in", "{limits.airtime_short_ratio}", short),
    ]
    return [
        (name, fill(value, s, "–").replace(" ", "\N{NO-BREAK SPACE}"), fill(note, s, "–"))
        for name, value, note in templates
    ]


def _count(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
