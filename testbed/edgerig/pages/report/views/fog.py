"""The workers: which were chosen, how busy they were, and the demand that was forecast."""

from collections.abc import Mapping, Sequence
from itertools import cycle
from typing import Any

import numpy as np

from edgerig.analysis.metrics.catalogue import METRICS
from edgerig.pages.report import charts
from edgerig.pages.report.bins import Bins, Floats
from edgerig.pages.report.charts import BLUE, COLOURS, DASHES, GREEN, ORANGE, PINK, Table, View
from edgerig.pages.report.views.tasks import Flow
from edgerig_recording.queries import timelines

_IN_TABLE = """offloaded answered placed_again deadline_missed_ratio response_ms_mean
response_ms_p99 cloud_share utilisation load_balance dispatch_us_per_task"""


def probabilities(bins: Bins, workers: Sequence[str], dispatcher: str) -> View:
    about = "probabilities", "The automata's probabilities"
    (chances,) = bins.maps(timelines.PROBABILITIES, workers)
    if np.isnan(chances).all():
        return View(*about, f"The dispatcher {dispatcher} gave no probabilities.")
    caption = (
        f"The chance that {dispatcher} gave each worker, among those that it could choose from, "
        "at the end of each frame."
    )
    return View(*about, caption + bins.note, {"": _each(bins, workers, chances, "Probability")})


def load(bins: Bins, workers: Sequence[str]) -> View:
    about = "workers", "Workers"
    busy, awake = bins.maps(timelines.WORKER_LOAD, workers)
    if np.isnan(busy).all():
        return View(*about, "No worker joined.")
    busy = _moved_back(busy, bins.sizes)
    figures = {
        "Busy": _each(bins, workers, busy, "Core time in use (%)"),
        "Awake": charts.heatmap(bins, workers, awake, "Awake or waking (%)", zmin=0, zmax=100),
    }
    caption = (
        "A task's core time counts in the frame in which it ended. What does not fit there counts "
        "in the frames before."
    )
    return View(*about, caption + bins.note, figures)


def _moved_back(busy: Floats, sizes: Floats) -> Floats:
    """A long task is recorded when it ends, so a bin can hold more than the cores can do."""
    busy, excess = busy.copy(), np.zeros(len(busy))
    for index in reversed(range(len(sizes))):
        busy[:, index] += excess / sizes[index]
        excess = np.fmax(busy[:, index] - 100, 0) * sizes[index]
    return np.minimum(busy, 100)


def _each(bins: Bins, workers: Sequence[str], values: Floats, unit: str) -> charts.Figure:
    """A line for each worker while each can have a colour of its own, and else a map."""
    if len(workers) > len(COLOURS):
        return charts.heatmap(bins, workers, values, unit, **charts.from_zero(values))
    traces = [
        charts.line(bins, *each) | {"showlegend": True}
        for each in zip(workers, values, COLOURS, cycle(DASHES), strict=False)
        if not np.isnan(each[1]).all()
    ]
    return charts.over_time(bins, traces, unit)


def forecast(bins: Bins, flow: Flow) -> View:
    about = "forecast", "Forecast against actual"
    tasks, urgent = bins.series(timelines.FORECASTS)
    if np.isnan(tasks).all():
        return View(*about, "No forecast was made for these frames. See forecast.method.")
    heard = flow.created - flow.by_outcome["unheard"]
    traces = [
        charts.line(bins, "actual", heard / bins.sizes, BLUE),
        charts.line(bins, "forecast", tasks, ORANGE, charts.DASH),
        charts.line(bins, "actual, urgent", flow.urgent / bins.sizes, GREEN),
        charts.line(bins, "forecast, urgent", urgent, PINK, charts.DOT),
    ]
    caption = "New tasks of the devices that were up. A forecast is at the frame that it was for."
    if bins.reader.meta["scenario"]["forecast"]["method"].strip().lower() == "reactive":
        caption += " The method reactive only carries the latest frame forward."
    return View(*about, caption + bins.note, {"": charts.over_time(bins, traces, "Tasks a frame")})


def fog_table(summary: Mapping[str, Any]) -> View:
    about, fog = ("offloaded", "Offloaded tasks"), summary["fog"]
    if not fog["offloaded"]:
        return View(*about, "No task reached the gateway.")
    metrics = [METRICS[f"fog.{name}"] for name in _IN_TABLE.split()]
    row = [metric.unit.scaled(metric.value(summary)) for metric in metrics]
    table = Table({metric.heading: metric.unit.decimals for metric in metrics}, [row])
    caption = (
        "Timed by the gateway, from a task's last byte to its answer. A task that was dropped as "
        "too late counts as a late answer. Other tasks with no answer have no response time."
    )
    return View(*about, caption, table=table)
