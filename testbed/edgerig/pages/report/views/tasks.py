"""What became of the tasks, and how that compares with what was predicted."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from edgerig.analysis.metrics.catalogue import KIND_METRICS
from edgerig.pages.report import charts
from edgerig.pages.report.bins import Bins, Floats, round_up
from edgerig.pages.report.charts import BLACK, BLUE, DASHES, GREY, ORANGE, PLACE_COLOURS, RED, View
from edgerig_protocol.tasks import DEFAULT_KIND
from edgerig_recording.queries import timelines

_CURVE_STEPS = 1000  # up to the 99th percentile, at most
_OUTCOME_COLOURS = PLACE_COLOURS | {"dropped": BLACK, "unheard": RED, "pending": GREY}

_Histograms = dict[str, Counter[int]]  # for each place, its tasks by steps of response time


@dataclass(frozen=True)
class Flow:
    """Totals for each bin, from one pass over the tasks."""

    by_outcome: Mapping[str, Floats]  # by the bin in which they were created
    urgent: Floats  # without the unheard ones
    delivered_weighted_bits: Floats  # by the bin in which they ended

    @property
    def created(self) -> Floats:
        return np.asarray(np.sum(list(self.by_outcome.values()), axis=0))


def task_flow(bins: Bins) -> Flow:
    counts = {name: np.zeros_like(bins.sizes) for name in _OUTCOME_COLOURS}
    urgent, bits = np.zeros_like(bins.sizes), np.zeros_like(bins.sizes)
    rows = timelines.task_flow(bins.reader, bins.step)
    for created, ended, outcome, count, urgent_count, weighted_bits in rows:
        counts.get(outcome, counts["dropped"])[created] += count
        urgent[created] += urgent_count * (outcome != "unheard")
        if outcome in PLACE_COLOURS and ended is not None:  # an excerpt's may end after it
            bits[max(created, ended)] += weighted_bits
    return Flow(counts, urgent, bits)


def outcomes(bins: Bins, flow: Flow) -> View:
    about = "outcomes", "What became of the tasks"
    if not flow.created.any():
        return View(*about, "No task was created.")
    traces = [
        {
            "type": "bar",
            "name": name,
            "x": bins.centres.tolist(),
            "y": charts.numbers(counts / bins.sizes),
            "width": bins.sizes.tolist(),
            "marker": {"color": _OUTCOME_COLOURS[name], "line": {"width": 0}},
        }
        for name, counts in flow.by_outcome.items()
        if counts.any()
    ]
    figure = charts.over_time(bins, traces, "Tasks a frame")
    figure["layout"] |= {"barmode": "stack", "bargap": 0}
    caption = "Each task counts in the first frame in which it could run."
    if flow.by_outcome["unheard"].any():
        caption += " Unheard tasks were at a device when it failed, or came later. They missed."
    return View(*about, caption + bins.note, {"": figure})


def kind_table(summary: Mapping[str, Any]) -> Iterator[View]:
    if all(each["kind"] == DEFAULT_KIND for each in summary["per_kind"]):
        return
    metrics = [
        metric
        for metric in KIND_METRICS.values()
        if any(each[metric.key] is not None for each in summary["per_kind"])
    ]
    columns = {metric.heading: metric.unit.decimals for metric in metrics}
    rows = [
        [each["kind"], *(m.unit.scaled(each[m.key]) for m in metrics), each["time_source"]]
        for each in summary["per_kind"]
    ]
    caption = (
        "Run time says where the boards' profiles got the time of a task: stated by the scenario, "
        "calibrated on a real board, or assumed."
    )
    table = charts.Table({"Kind": None, **columns, "Run time": None}, rows)
    yield View("kinds", "Each kind of task", caption, table=table)


def responses(bins: Bins, summary: Mapping[str, Any]) -> View:
    about = "responses", "Response times"
    if summary["response_ms_p99"] is None:
        return View(*about, "No task was finished.")
    step_us = round_up(max(1, 1e3 * summary["response_ms_p99"] / _CURVE_STEPS))
    kinds: dict[str, _Histograms] = defaultdict(lambda: defaultdict(Counter))
    pooled: _Histograms = defaultdict(Counter)
    for kind, place, steps, count in timelines.response_histogram(bins.reader, step_us):
        kinds[kind][place][steps] = count
        pooled[place][steps] += count
    deadlines_ms = dict(timelines.deadlines_ms(bins.reader))
    names = [each["kind"] for each in summary["per_kind"]]
    figures = {"": _curves(pooled, step_us, [deadlines_ms.get(name) for name in names])}
    if len(names) > 1:
        figures = {"All kinds": figures[""]} | {
            name: _curves(kinds[name], step_us, [deadlines_ms.get(name)])
            for name in names
            if name in kinds
        }
    caption = f"From a task's arrival to its answer, in steps of {step_us / 1e3:g} ms."
    if dropped := summary["tasks"]["dropped"]:
        caption += f" Dropped tasks have no response time, and are left out: {dropped:,} in all."
    return View(*about, caption, figures)


def _curves(
    histograms: _Histograms, step_us: int, deadlines_ms: Sequence[float | None]
) -> charts.Figure:
    """The deadline is drawn only if all the tasks have the same one."""
    traces = []
    for (place, colour), dash in zip(PLACE_COLOURS.items(), DASHES, strict=False):
        if place in histograms:
            steps, counts = np.array([(0, 0), *sorted(histograms[place].items())]).T
            trace = {
                "name": f"{place} ({counts.sum():,})",
                "x": (steps * step_us / 1e3).tolist(),
                "y": charts.numbers(100 * counts.cumsum() / counts.sum()),
                "mode": "lines",
                "line": {"color": colour, "dash": dash, "shape": "hv", "width": 2},
                "showlegend": True,
            }
            traces.append(trace)
    end_ms = max(max(each) for each in histograms.values()) * step_us / 1e3
    ms, *others = set(deadlines_ms)
    if not others and ms is not None and ms < 3 * end_ms:  # a far one would squeeze the curves
        deadline = {"name": "deadline", "x": [ms, ms], "y": [0, 100], "mode": "lines"}
        traces.append(deadline | {"line": {"color": RED, "width": 1}})
        end_ms = max(end_ms, ms)
    x = charts.axis("Response time (ms)", autorangeoptions={"include": 1.03 * end_ms})
    return charts.figure(traces, x, charts.axis("Finished by then (%)", range=[0, 101]))


def delivery(bins: Bins, flow: Flow) -> View:
    (predicted_bps,) = bins.series(timelines.UTILITY)
    delivered_bps = flow.delivered_weighted_bits / (bins.sizes * bins.frame_s)
    traces = [
        charts.line(bins, "predicted", predicted_bps / 1e6, ORANGE, charts.DASH),
        charts.line(bins, "delivered", delivered_bps / 1e6, BLUE),
    ]
    return View(
        "delivery",
        "Predicted against delivered",
        "The utility that each decision promised, and the weighted bits of the tasks that were "
        "then finished. A prediction counts part of a task; delivery counts whole ones."
        + bins.note,
        {"": charts.over_time(bins, traces, "Weighted rate (Mbit/s)")},
    )


def delivery_by_device(summary: Mapping[str, Any]) -> Iterator[View]:
    devices = summary["per_device"]
    for name, keys, scale, result, unit in (
        ("work", ("predicted_bps", "delivered_bps"), 1e-3, "Delivered", "kbit/s"),
        ("energy", ("predicted_j", "energy_j"), 1, "Spent", "J above idle"),
    ):
        about = f"{name}-by-device", f"Each device's {name}: predicted against {result.lower()}"
        if any(each[key] for each in devices for key in keys):
            caption = "A point for each device, over all frames. On the line, the two agree."
            yield View(*about, caption, {"": _parity(devices, *keys, scale, result, unit)})
        else:
            yield View(*about, f"No {name} was predicted or {result.lower()}.")


def _parity(
    devices: list[dict[str, Any]], x: str, y: str, scale: float, result: str, unit: str
) -> charts.Figure:
    top = scale * max(each[key] or 0 for each in devices for key in (x, y))
    even = {"x": [0, top], "y": [0, top], "mode": "lines", "line": {"color": GREY, "width": 1}}
    traces: list[charts.Trace] = [even | {"showlegend": False, "hoverinfo": "skip"}]
    styles = {"modelled": (BLUE, "circle"), "measured": (RED, "diamond"), "mixed": (BLACK, "x")}
    styles["replayed"] = GREY, "square"
    for source, (colour, symbol) in styles.items():
        if alike := [d for d in devices if d["energy_source"] == source and d[y] is not None]:
            trace = {
                "name": f"{source} energy",
                "showlegend": y == "energy_j",
                "x": charts.numbers([scale * each[x] for each in alike]),
                "y": charts.numbers([scale * each[y] for each in alike]),
                "text": [charts.text(each["device"]) for each in alike],
                "mode": "markers",
                "marker": {"color": colour, "symbol": symbol, "size": 8, "opacity": 0.7},
                "hovertemplate": "%{text}: predicted %{x:.4g}, then %{y:.4g}<extra></extra>",
            }
            traces.append(trace)
    return charts.figure(
        traces, charts.axis(f"Predicted ({unit})"), charts.axis(f"{result} ({unit})")
    )
