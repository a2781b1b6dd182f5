"""Who offloaded, in which slots, and how good and how quick the decisions were."""

from collections.abc import Sequence

import numpy as np

from edgerig.pages.report import charts
from edgerig.pages.report.bins import Bins
from edgerig.pages.report.charts import BLACK, BLUE, GREY, ORANGE, RED, SKY, View
from edgerig_gateway.settings import SLOTS_SHARE
from edgerig_recording.queries import timelines

SLOT_FRAMES = 12  # whose slots can be shown
_UNDECIDED = "The policy decided no frame."
_LOCAL = "#fdf0d0"


def offloading(bins: Bins, devices: Sequence[str]) -> View:
    about = "offloading", "Who offloaded when"
    shares, airtime = bins.maps(timelines.GRANTS, devices)
    if np.isnan(shares).all():
        return View(*about, _UNDECIDED)
    scale = [[0, _LOCAL], [0.4, SKY], [1, BLUE]]  # with no grey between, which means no value
    percent = {"colorscale": scale, "zmin": 0, "zmax": 100}
    figures = {}
    (offloaded,) = bins.maps(timelines.OFFLOADED, devices)
    if not np.isnan(offloaded).all():
        figures["Tasks"] = charts.heatmap(bins, devices, offloaded, "Run by workers (%)", **percent)
    figures["Decision"] = charts.heatmap(bins, devices, shares, "Told to send (%)", **percent)
    if bins.step == 1:
        (trace,) = figures["Decision"]["data"]
        trace["colorscale"] = [[0, _LOCAL], [0.5, _LOCAL], [0.5, BLUE], [1, BLUE]]
        trace["colorbar"] |= {"title": {}, "tickvals": [25, 75], "ticktext": ["local", "send"]}
    unit, limits = "Share of the frame (%)", charts.from_zero(airtime)
    figures["Airtime"] = charts.heatmap(bins, devices, airtime, unit, colorscale=scale, **limits)
    caption = (
        "Tasks: the share of a device's finished tasks that workers ran. Decision: whether it was "
        "told to send any. A grey cell has no grant, or too few tasks that have ended."
    )
    return View(*about, caption + bins.note, figures)


def slots(bins: Bins) -> View:
    about = "slots", "Airtime slots"
    frames = timelines.frames_with_slots(bins.reader)
    picks = np.linspace(0, len(frames) - 1, min(len(frames), SLOT_FRAMES)).round().astype(int)
    slotted = bins.reader.meta["scenario"]["tasks"].get("start", "frame") == "frame"
    figures = {}
    for frame in (frames[pick] for pick in picks[::-1]):
        if rows := timelines.slots_ms(bins.reader, frame):
            label = f"Frame {frame + bins.first_frame:,}"
            figures[label] = _timetable(slotted, *zip(*rows, strict=True))
    if not figures:
        return View(*about, "No device was given a slot.")
    caption = "Each sender's slot in one frame, and when its bytes reached the gateway."
    if not slotted:
        caption = (
            "Each sender's airtime in one frame, and when its bytes reached the gateway. It spends "
            "that airtime in pieces over the frame, so only a bar's length counts."
        )
    sample = f" The menu has {len(figures)} of {len(frames):,} such frames, evenly spread."
    return View(*about, caption + sample * (len(figures) < len(frames)), figures)


def _timetable(
    slotted: bool,
    devices: Sequence[str],
    starts_ms: Sequence[float],
    lengths_ms: Sequence[float],
    firsts_ms: Sequence[float | None],
    lasts_ms: Sequence[float | None],
) -> charts.Figure:
    names = [charts.text(device) for device in devices]
    name, starts_ms = ("slot", starts_ms) if slotted else ("airtime", [0] * len(devices))
    granted = charts.spans(name, devices, starts_ms, lengths_ms, marker={"color": SKY})
    granted["hovertemplate"] = "%{y}: " + "%{base} to " * slotted + "%{x} ms<extra></extra>"
    arrived = {
        "name": "first to last chunk",
        "x": [ms for span in zip(firsts_ms, lasts_ms, strict=True) for ms in (*span, None)],
        "y": [name for name in names for _ in range(3)],
        "mode": "lines+markers",
        "line": {"color": BLACK, "width": 1.2},
        "marker": {"size": 5 if len(names) < 50 else 2},
    }
    x = charts.axis("Time into the frame (ms)", rangemode="normal")
    height = min(420, charts.rows_height(len(names)))
    return charts.figure([granted, arrived], x, charts.name_axis(devices), height=height)


def airtime(bins: Bins) -> View:
    about = "airtime", "Airtime"
    usable, control, decided = bins.series(timelines.AIRTIME)
    if np.isnan(usable).all():
        return View(*about, _UNDECIDED)
    (granted,) = np.nan_to_num(bins.series(timelines.GRANTED_AIRTIME))
    traces = [
        charts.line(bins, "granted", 100 * granted / decided, BLUE),
        charts.line(bins, "left for tasks", 100 * usable, ORANGE, charts.DASH),
        charts.line(bins, "reports and grants", 100 * control, GREY, charts.DOT),
    ]
    caption = "Reports and grants use the fleet's airtime first. The policy divides the rest."
    if len({each["channel"] for each in bins.reader.meta["scenario"].get("access_point", ())}) > 1:
        caption += " The channels are added up, so a share can pass 100 %."
    figure = charts.over_time(bins, traces, "Share of the frame (%)")
    return View(*about, caption + bins.note, {"": figure})


def gap(bins: Bins) -> View:
    about = "gap", "Predicted gap to the per-frame optimum"
    caption = (
        "How far each decision's predicted utility fell below the best for that frame alone. "
        "A policy that plans ahead leaves a gap on purpose. It does not say what was delivered."
    )
    if not (traces := _mean_and_worst(bins, timelines.GAP)):
        return View(*about, "No frame had both a decision and work to decide on.")
    figure = charts.over_time(bins, traces, "Below the optimum (%)")
    return View(*about, caption + bins.note, {"": figure})


def decision_time(bins: Bins) -> View:
    about = "decision-time", "Decision time"
    if not (traces := _mean_and_worst(bins, timelines.DECISION_MS)):
        return View(*about, _UNDECIDED)
    caption = (
        "The policy's real computing time, on either clock. Grants are due "
        f"{1e3 * SLOTS_SHARE * bins.frame_s:g} ms into the frame."
    )
    return View(*about, caption + bins.note, {"": charts.over_time(bins, traces, "Time (ms)")})


def _mean_and_worst(bins: Bins, series: timelines.Series) -> list[charts.Trace]:
    mean, worst = bins.series(series)
    if np.isnan(mean).all():
        return []
    if bins.step == 1:
        return [charts.line(bins, "each frame", mean, BLUE)]
    return [
        charts.line(bins, "mean", mean, BLUE),
        charts.line(bins, "worst", worst, RED, charts.DOT),
    ]
