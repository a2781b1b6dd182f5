"""Metrics against time, under a strip that shows when each fault began and ended."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, cast

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from edgerig.analysis.faults.spans import Interval, fault_spans, merged
from edgerig.analysis.metrics.catalogue import METRICS, Metric, metric_named
from edgerig.analysis.metrics.totals import RunTotals
from edgerig.experiments.figures import gaps, paper
from edgerig.experiments.figures.labels import Labels, distinct
from edgerig.experiments.figures.paper import PaperFigure
from edgerig.experiments.figures.recordings import Method, notes_on
from edgerig_protocol.errors import InputError
from edgerig_recording.queries import curves
from edgerig_recording.reader import Reader

OVER_TIME = (
    "deadline_met_ratio",
    "response_ms_mean",
    "delivered_bps",
    "delivered_weighted_bps",
    "backlog_tasks_mean",
    "backlog_bits_mean",
)
_BINS_PER_IN = 30
_MOST_FAULT_ROWS = 5  # with more, those of one kind share a row
_FAULT_ROW_IN = 0.13
_FAULT_LETTERS_PER_IN = 19
_Y_AXIS_IN = 0.8


class _Bin(defaultdict[str, Any]):
    """One bin's totals. They have the names of a run's, so the catalogue's formulas serve."""

    def __init__(self, sums: Mapping[str, Any], duration_s: float) -> None:
        super().__init__(float, {"backlog_tasks_mean": None, "backlog_bits_mean": None, **sums})
        self.duration_s = duration_s


def timeline(
    methods: Mapping[str, Method], keys: Sequence[str], labels: Labels, width_in: float
) -> PaperFigure:
    metrics = list(dict.fromkeys(map(metric_named, keys)))
    if other := [metric.key for metric in metrics if metric.key not in OVER_TIME]:
        raise InputError(f"a timeline cannot show {other[0]}; choose from {', '.join(OVER_TIME)}")
    styles = paper.line_styles(len(methods))
    names = distinct([labels.of(name) for name in methods])
    end_s = max(_duration_s(reader) for each in methods.values() for reader in each.readers())
    tables = [_table(method, end_s / (_BINS_PER_IN * width_in)) for method in methods.values()]
    known = [key for key in OVER_TIME if any(table[key].notna().any() for table in tables)]
    metrics = metrics or [METRICS[known[0]]]
    if empty := [metric.key for metric in metrics if metric.key not in known]:
        raise InputError(f"no run has a value for {empty[0]}; choose another with --metric")
    faults = _faults(dict(zip(names, methods.values(), strict=True)), labels)

    heights = [_FAULT_ROW_IN * len(faults)] * bool(faults) + [1.5] * len(metrics)
    figure = paper.new_figure(width_in, sum(heights) + 0.1 * len(heights) + 0.4)
    rows = figure.subplots(len(heights), sharex=True, height_ratios=heights, squeeze=False)[:, 0]
    panels: list[Axes] = list(rows[bool(faults) :])
    entries: dict[str, Artist] = {}
    for axes, metric in zip(panels, metrics, strict=True):
        for index, (name, table, style) in enumerate(zip(names, tables, styles, strict=True)):
            values = metric.unit.scale * table[metric.key].to_numpy()
            marks = _marks(values, (index + 0.5) / len(tables))
            (entries[name],) = axes.plot(table.index, values, label=name, markevery=marks, **style)
        paper.label_y(axes, labels.metric(metric))
        _from_zero(axes, metric)
    panels[-1].set(xlim=(0, end_s), xlabel=labels.of("x", default="Time (s)"))
    paper.plain_numbers(panels[-1].xaxis)
    if faults:
        _mark_faults(rows[0], panels, faults, width_in)
    figure.align_ylabels()
    paper.add_legend(figure, entries)
    bins = " or ".join(dict.fromkeys(f"{table.attrs['bin_s']:g} s" for table in tables))
    caption = (
        f"Each point covers {bins}. A task counts when it arrived, and its bits when it ended."
    )
    if any(len(method.paths) > 1 for method in methods.values()):
        caption += " A line is the mean over a method's seeds."
    if faults:
        caption += " The bars on top are faults: those that were staged, and any other outage."
    return paper.finish(figure, caption, notes_on(methods))


def _duration_s(reader: Reader) -> float:
    return reader.frames * reader.frame_us / 1e6


def _table(method: Method, least_bin_s: float) -> pd.DataFrame:
    """A column for each metric, and a row for the middle of each bin."""
    rows, middles_s = [], []
    for reader in method.readers():
        frame_s = reader.frame_us / 1e6
        step = math.ceil(least_bin_s / frame_s)
        sums = curves.sums_by_bin(reader, step)
        for index, first in enumerate(range(0, reader.frames, step)):
            length_s = min(step, reader.frames - first) * frame_s
            totals = cast(RunTotals, _Bin(sums.get(index, {}), length_s))
            rows.append([METRICS[key].compute(totals) for key in OVER_TIME])
            middles_s.append(first * frame_s + length_s / 2)
    table = pd.DataFrame(rows, middles_s, list(OVER_TIME), dtype=float).groupby(level=0).mean()
    table.attrs["bin_s"] = step * frame_s
    return table


def _marks(values: Any, offset: float) -> list[int]:
    """A few markers to tell lines apart, and one on each point that has no neighbour."""
    marked = gaps.alone(values)
    every = math.ceil(len(values) / 6)
    marked[int(offset * every) :: every] = True
    return [int(index) for index in np.flatnonzero(marked)]


def _from_zero(axes: Axes, metric: Metric) -> None:
    top = 100 if metric.unit.shown == "%" else axes.dataLim.ymax if axes.dataLim.ymax > 0 else 1
    axes.set_ylim(-0.03 * top, 1.05 * top)


def _faults(methods: Mapping[str, Method], labels: Labels) -> dict[str, list[Interval]]:
    """The rows of the strip. One that not every method met names those that did."""
    found = [
        (name, span)
        for name, method in methods.items()
        for reader in method.readers()
        for span in fault_spans(reader)
    ]
    few = len({span.label for _, span in found}) <= _MOST_FAULT_ROWS
    met_by: dict[tuple[str, Interval], dict[str, None]] = defaultdict(dict)
    for name, span in found:
        title = labels.of(span.label if few else span.kind.replace("_", " "))
        met_by[title, (span.start_s, span.end_s)][name] = None
    rows: dict[str, list[Interval]] = defaultdict(list)
    for (title, interval), names in met_by.items():
        whose = f" ({', '.join(names)})" * (len(names) < len(methods))
        rows[title + whose].append(interval)
    return rows


def _mark_faults(
    strip: Axes, panels: Sequence[Axes], faults: Mapping[str, Sequence[Interval]], width_in: float
) -> None:
    end_s = strip.get_xlim()[1]
    letters = (width_in - _Y_AXIS_IN) * _FAULT_LETTERS_PER_IN  # across the whole strip
    for row, (title, spans) in enumerate(faults.items()):
        bars = [(start, end - start) for start, end in merged(spans)]
        strip.broken_barh(bars, (row - 0.45, 0.9), color="#c4c4c4", linewidth=0.4, label=title)
        text = title if len(title) <= letters else f"{title[: int(letters) - 1]}…"
        first, last = min(start for start, _ in spans), max(end for _, end in spans)
        needed_s = len(text) / letters * end_s
        # Its name goes beside its bars if there is room, and otherwise over them.
        if needed_s <= first:
            at, shift, side = first, -2, "right"
        elif needed_s <= end_s - last:
            at, shift, side = last, 2, "left"
        else:
            at, shift, side = min(first, end_s - needed_s), 2, "left"
        look: dict[str, Any] = {"ha": side, "va": "center_baseline", "fontsize": 6.5}
        strip.annotate(text, (at, row), (shift, 0), textcoords="offset points", **look)
    strip.set_ylim(len(faults) - 0.5, -0.5)
    strip.set_axis_off()
    spans = list({span for row in faults.values() for span in row})
    for axes in panels:
        for start, end in merged(spans):
            axes.axvspan(start, end, color="#f0f0f0", linewidth=0, zorder=0)
        if len(spans) <= _MOST_FAULT_ROWS:
            for edge in sorted({edge for span in spans for edge in span} - {0, end_s}):
                axes.axvline(edge, color="#999999", linewidth=0.4, zorder=1)
