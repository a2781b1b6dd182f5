"""A run's summary, for people."""

from collections.abc import Mapping
from typing import Any

from rich.table import Table

from edgerig.analysis.metrics.catalogue import KIND_METRICS, Summary
from edgerig.analysis.metrics.units import COUNT, KBPS, MBPS, PERCENT, Unit
from edgerig.analysis.wording import counted, fill, first_of
from edgerig.cli.terminal import out
from edgerig_protocol.systems import quoted
from edgerig_protocol.tasks import DEFAULT_KIND

SHOWN_DEVICES = 24
_MILLIJOULES = Unit("joule", "mJ", 1e3)
_KIND_COLUMNS = {
    "tasks": "Tasks",
    "offloaded": "Offloaded",
    "deadline_met_ratio": "Deadlines met",
    "response_ms_mean": "Response",
    "accuracy": "Accuracy",
}
_DEVICE_COLUMNS = {
    "deadline_met_ratio": ("Deadlines\nmet", PERCENT),
    "predicted_bps": ("kbit/s\npredicted", KBPS),
    "delivered_bps": ("\ndone", KBPS),
    "predicted_j": ("mJ\npredicted", _MILLIJOULES),
    "energy_j": ("\nspent", _MILLIJOULES),
    "slot_adherence": ("Slots\nkept", PERCENT),
    "missed_grants": ("Missed\ngrants", COUNT),
    "throttled_frames": ("Throt-\ntled", COUNT),
    "meter_gaps": ("Meter\ngaps", COUNT),
}


def show_summary(summary: Summary) -> None:
    out.print(_title(summary), style="bold", soft_wrap=True)
    table = Table.grid(padding=(0, 2))
    table.add_column(style="bold", no_wrap=True)
    for label, template in _metric_rows(summary).items():
        if template:
            table.add_row(label, fill(template, summary))
    for label, text in _event_rows(summary).items():
        if text:
            table.add_row(label, text)
    out.print(table)
    if any(each["kind"] != DEFAULT_KIND for each in summary["per_kind"]):
        out.print("", _kinds_table(summary))
    for caution in summary["cautions"]:
        out.print(f"! {caution}", style="yellow")


def show_devices(summary: Summary, all_of_them: bool) -> None:
    devices = summary["per_device"]
    if len(devices) > SHOWN_DEVICES and not all_of_them:
        devices = sorted(devices, key=lambda each: each["deadline_met_ratio"] or 0)[:SHOWN_DEVICES]
        out.print(f"\nThe {SHOWN_DEVICES} devices that met the fewest deadlines (--all shows all):")
    table = Table(box=None, pad_edge=False, padding=(0, 1, 0, 0), header_style="bold")
    table.add_column("\nDevice", overflow="fold")
    for heading, _ in _DEVICE_COLUMNS.values():
        table.add_column(heading, justify="right", overflow="fold")
    for each in devices:
        cells = {key: unit.number(each[key]) for key, (_, unit) in _DEVICE_COLUMNS.items()}
        cells["energy_j"] += {"measured": "", "mixed": "~"}.get(each["energy_source"], "*")
        for key in ("deadline_met_ratio", "slot_adherence"):
            cells[key] = PERCENT.text(each[key])
        table.add_row(each["device"], *cells.values())
    out.print("", table, "Energy is above idle.   * modelled   ~ partly modelled   - not known")


def show_next(summary: Summary) -> None:
    path = quoted(summary["recording"])
    other = "exact" if summary["policy"] == "all-local" else "all-local"
    out.print(f"\nRecording: {summary['recording']}\nNext:", soft_wrap=True)
    out.print(f"  edgerig report {path} --out report.html", soft_wrap=True)
    out.print(f"  edgerig replay {path} --policy {other}", soft_wrap=True)


def _kinds_table(summary: Summary) -> Table:
    table = Table(box=None, pad_edge=False, header_style="bold")
    table.add_column("Kind", overflow="fold")
    for heading in _KIND_COLUMNS.values():
        table.add_column(heading, justify="right", overflow="fold")
    table.add_column("Run time")
    for each in summary["per_kind"]:
        cells = (KIND_METRICS[key].unit.text(each[key]) for key in _KIND_COLUMNS)
        table.add_row(each["kind"], *cells, each["time_source"] or "-")
    return table


def _title(summary: Summary) -> str:
    workload = "a synthetic workload" if summary["synthetic"] else summary["workload"]
    clock = "modelled what-if" if summary["what_if_of"] else f"{summary['clock']} clock"
    return (
        f"{summary['policy']} and {summary['dispatcher']} on {workload}: "
        f"{summary['devices']} devices, {summary['frames']} frames of {summary['frame_s']:g} s, "
        f"seed {summary['seed']}, {clock}"
    )


def _metric_rows(s: Summary) -> dict[str, str]:
    """Templates for `fill`. An empty row is not shown."""
    reasons = f" ({counted(s['drop_reasons'])})" if s["drop_reasons"] else ""
    energy = f"devices {{energy_j}} above idle ({s['energy_source']})"
    if s["energy"]["devices"]["unexplained_j"]:
        energy += ", and {energy.devices.unexplained_j} that no task explains"
    if fog := s["energy"].get("fog"):
        energy += f"; fog {fog['idle_j'] + fog['active_j']:,.0f} J in all (modelled)"
    parked = f"workers parked {{fog.parked_share}} of the time, by {s['forecast']}"
    optimality = "{optimality} of the per-frame optimum, predicted; worst frame {optimality_worst}"
    starved = first_of(s["starved_devices"]) or "none"
    return {
        "Deadlines met": "{deadline_met_ratio}",
        "Delivered": f"{MBPS.text(s['delivered_bps'])} of finished tasks",
        "Tasks": "{tasks.created} = {tasks.done_local} local + {tasks.done_fog} fog + "
        "{tasks.done_cloud} cloud + {tasks.dropped} dropped"
        + reasons
        + " + {tasks.pending} pending",
        "Response": "{response_ms_mean} mean, {response_ms_p99} p99, of finished tasks only",
        "Energy": energy,
        "Fog": parked if s["fog"]["parked_share"] else "",
        "Fairness": "{fairness} (Jain, of deadlines met); starved: " + starved,
        "Optimality": "" if s["optimality"] is None else optimality,
        "Utility": f"{MBPS.text(s['utility_bps'])} predicted, "
        f"{MBPS.number(s['delivered_weighted_bps'])} delivered (both weighted)",
        "Decisions": "{decision_ms_p50} median, {decision_ms_p99} p99; "
        "{late_frames} late frames, {missed_grants} missed grants",
        "Scarce": "airtime in {limits.airtime_short_ratio} of frames, "
        "energy in {limits.energy_short_ratio} of reports",
    }


def _event_rows(s: Summary) -> dict[str, str]:
    rssi, income = (s["sources"][name] or "unknown" for name in ("rssi", "income"))
    guests = [f"{role} {name}" for role in ("device", "worker") for name in s["guests"][f"{role}s"]]
    return {
        "Inputs": f"RSSI {rssi}, income {income}",
        "Handovers": f"{s['handovers']:,}" if s["handovers"] else "",
        "Model swaps": first_of([_swap(each) for each in s["models"] if each["action"] != "start"]),
        "Not in the scenario": first_of(guests),
        "Faults": counted(s["faults"]),
    }


def _swap(swap: Mapping[str, Any]) -> str:
    kind = swap["kind"] or "model"
    if swap["refusal"]:
        return f"{kind} {swap['action']} refused at frame {swap['frame']}"
    done = "pushed" if swap["action"] == "push" else "rolled back"
    return f"{kind} {done} at frame {swap['frame']}"
