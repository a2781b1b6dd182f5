"""How each device fared over the whole run, the worst first."""

from collections.abc import Iterator, Mapping, Sequence

from edgerig.analysis.faults.spans import FaultSpan
from edgerig.analysis.metrics.catalogue import Summary
from edgerig.analysis.wording import counted
from edgerig.analysis.worst_devices import REASONS, Device, misses, verdicts, worst_first
from edgerig.pages.report import charts
from edgerig.pages.report.charts import BLACK, BLUE, RED, Table, View

# Each column's key in the summary, its scale and its decimal places.
Columns = Mapping[str, tuple[str, float, int | None]]

_SERVICE: Columns = {
    "Device": ("device", 1, None),
    "Board": ("board", 1, None),
    "Tasks": ("tasks", 1, 0),
    "Deadlines met (%)": ("deadline_met_ratio", 100, 1),
    "Mean response (ms)": ("response_ms_mean", 1, 0),
    "Mean RSSI (dBm)": ("rssi_dbm_mean", 1, 1),
    "Short of energy (%)": ("energy_short_ratio", 100, 0),
    "Offload frames": ("offload_frames", 1, 0),
    "Frames not heard": ("unheard_frames", 1, 0),
    "Missed tasks": ("misses", 1, None),
}
_ACCOUNTS: Columns = {
    "Device": ("device", 1, None),
    "Predicted (kbit/s)": ("predicted_bps", 1e-3, 1),
    "Delivered (kbit/s)": ("delivered_bps", 1e-3, 1),
    "Predicted (J)": ("predicted_j", 1, 3),
    "Spent (J)": ("energy_j", 1, 3),
    "Energy is": ("energy_source", 1, None),
    "Unexplained (J)": ("unexplained_j", 1, 3),
    "Slots kept (%)": ("slot_adherence", 100, 1),
    "Missed grants": ("missed_grants", 1, 0),
    "Throttled frames": ("throttled_frames", 1, 0),
    "Meter gaps": ("meter_gaps", 1, 0),
    "RSSI gaps": ("rssi_gaps", 1, 0),
}
_GROUPS = {
    "not always heard": (BLACK, "x"),
    "mostly short of energy": (RED, "diamond"),
    "others": (BLUE, "circle"),
}


def worst(summary: Summary, spans: Sequence[FaultSpan]) -> Iterator[View]:
    about = "worst-devices", "Which devices fared worst, and why"
    if sentences := verdicts(summary, spans):
        yield View(
            *about, "The table under Devices lists every device and reason.", sentences=sentences
        )
    else:
        yield View(*about, "No task fell due or was finished.")
    yield _against_signal(summary)


def _group(device: Device) -> str:
    if device["unheard_frames"]:
        return "not always heard"
    return "mostly short of energy" if (device["energy_short_ratio"] or 0) > 0.5 else "others"


def _against_signal(summary: Summary) -> View:
    about = "met-by-signal", "Each device's deadlines met against its signal"
    devices = [
        each
        for each in worst_first(summary)
        if None not in (each["rssi_dbm_mean"], each["deadline_met_ratio"])
    ]
    if not devices:
        return View(*about, "No device had both an RSSI and a task that fell due.")
    traces = [
        {
            "name": group,
            "x": charts.numbers([each["rssi_dbm_mean"] for each in alike]),
            "y": charts.numbers([100 * each["deadline_met_ratio"] for each in alike]),
            "text": [charts.text(each["device"]) for each in alike],
            "mode": "markers",
            "marker": {"color": colour, "symbol": symbol, "size": 8, "opacity": 0.75},
            "hovertemplate": "%{text}: %{y:.1f} % at %{x:.0f} dBm<extra></extra>",
            "showlegend": any(_group(each) != "others" for each in devices),
        }
        for group, (colour, symbol) in _GROUPS.items()
        if (alike := [each for each in devices if _group(each) == group])
    ]
    name = {"text": charts.text(devices[0]["device"]), "arrowwidth": 1, "ax": 0, "bgcolor": "white"}
    at = {"x": devices[0]["rssi_dbm_mean"], "y": 100 * devices[0]["deadline_met_ratio"]}
    x = charts.axis("Mean RSSI (dBm)", rangemode="normal")
    y = charts.axis("Deadlines met (%)", range=[-4, 104])
    named = [name | at | {"ay": -22 if at["y"] < 15 else 22}] * bool(misses(devices[0]))
    figure = charts.figure(traces, x, y, annotations=named)
    caption = "A point for each device, over all frames."
    if left_out := len(summary["per_device"]) - len(devices):
        caption += f" Devices with no RSSI, or no task that fell due, are left out: {left_out:,}."
    return View(*about, caption, {"": figure})


def tables(summary: Summary) -> Iterator[View]:
    devices = [{**each, "misses": counted(misses(each)) or "none"} for each in worst_first(summary)]
    caption = (
        "The worst comes first; click a heading to sort. Short of energy: the share of its reports "
        "in which it could not pay to compute its tasks. A dash means not known."
    )
    found = {why for each in summary["per_device"] for why in misses(each)}
    if key := [f"{why}: {meaning}" for why, meaning in REASONS.items() if why in found]:
        caption += f" Why tasks missed – {'; '.join(key)}."
    yield View("per-device", "Each device", caption, table=_table(devices, _SERVICE))
    known = {
        heading: column
        for heading, column in _ACCOUNTS.items()
        if any(each[column[0]] is not None for each in devices)
    }
    about = "device-accounts", "Each device's work, energy and health"
    if devices:
        caption = "Energy is above idle. A dash means not known."
        yield View(*about, caption, table=_table(devices, known))


def _table(devices: Sequence[Device], columns: Columns) -> Table:
    rows = [
        [
            each[key] if places is None or each[key] is None else scale * each[key]
            for key, scale, places in columns.values()
        ]
        for each in devices
    ]
    return Table({heading: places for heading, (_, _, places) in columns.items()}, rows)
