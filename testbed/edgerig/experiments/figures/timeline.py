"""Metrics against time, under a strip that shows when each fault began and ended."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, cast

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from edgerig.analysis.metrics.catalogue import METRICS, Metric, metric_named
from edgerig.analysis.metrics.totals import RunTotals
from edgerig.experiments.figures import paper
from edgerig.experiments.figures.labels import Labels, distinct
from edgerig.experiments.figures.paper import PaperFigure
from edgerig.experiments.figures.recordings import Method, notes_on
from edgerig.scenario.members import FaultKeys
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
_FAULT_LETTERS = 30

Span = tuple[float, float]  # start and end, in seconds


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
    faults, fault_caption = _faults(dict(zip(names, methods.values(), strict=True)), labels)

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
        _mark_faults(rows[0], panels, faults, end_s)
    figure.align_ylabels()
    paper.add_legend(figure, entries)
    bins = " or ".join(dict.fromkeys(f"{table.attrs['bin_s']:g} s" for table in tables))
    caption = (
        f"Each point covers {bins}. A task counts when it arrived, and its bits when it ended."
    )
    if any(len(method.paths) > 1 for method in methods.values()):
        caption += " A line is the mean over a method's seeds."
    return paper.finish(figure, caption + fault_caption, notes_on(methods))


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
    gaps = np.pad(np.isnan(values), 1, constant_values=True)
    marked = ~gaps[1:-1] & gaps[:-2] & gaps[2:]
    every = math.ceil(len(values) / 6)
    marked[int(offset * every) :: every] = True
    return [int(index) for index in np.flatnonzero(marked)]


def _from_zero(axes: Axes, metric: Metric) -> None:
    top = 100 if metric.unit.shown == "%" else axes.dataLim.ymax if axes.dataLim.ymax > 0 else 1
    axes.set_ylim(-0.03 * top, 1.05 * top)


def _faults(methods: Mapping[str, Method], labels: Labels) -> tuple[dict[str, list[Span]], str]:
    """The rows of the strip: the faults that were staged or, with none, the failures seen."""
    staged, seen = defaultdict(list), defaultdict(list)
    for name, method in methods.items():
        for reader in method.readers():
            end_s, frame_s = _duration_s(reader), reader.frame_us / 1e6
            for fault in map(FaultKeys.model_validate, reader.meta["scenario"]["fault"]):
                if fault.at_s < end_s:
                    target = fault.target * (fault.kind != "broker")
                    span = fault.at_s, min(end_s, fault.until_s or end_s)
                    staged[fault.kind, target, span].append(name)
            for kind, member, frame in curves.failures_seen(reader):
                span = frame * frame_s, (frame + 1) * frame_s
                seen[kind.replace("_", " "), member, span].append(name)
    found = staged or seen
    few = len({(kind, target) for kind, target, _ in found}) <= _MOST_FAULT_ROWS
    rows: dict[str, list[Span]] = defaultdict(list)
    for (kind, target, span), names in found.items():
        title = labels.of(f"{kind} {target}".strip() if few else kind)
        whose = ", ".join(dict.fromkeys(names))
        rows[title if set(names) == set(methods) else f"{title} ({whose})"].append(span)
    what = "faults that the scenario staged" if staged else "failures, when the gateway saw them"
    return rows, f" The bars on top are the {what}." * bool(rows)


def _mark_faults(
    strip: Axes, panels: Sequence[Axes], faults: Mapping[str, Sequence[Span]], end_s: float
) -> None:
    for row, (title, spans) in enumerate(faults.items()):
        bars = [(start, end - start) for start, end in spans]
        strip.broken_barh(bars, (row - 0.45, 0.9), color="#bdbdbd", linewidth=0.4, label=title)
        # Its name goes where there is most room: before, on or after its bars.
        first, last = min(start for start, _ in spans), max(end for _, end in spans)
        places = [(first, first, -2, "right"), (end_s - last, last, 2, "left")]
        _, at, shift, side = max([*places, (last - first, first, 2, "left")])
        short = title if len(title) <= _FAULT_LETTERS else f"{title[: _FAULT_LETTERS - 1]}…"
        look: dict[str, Any] = {"ha": side, "va": "center_baseline", "fontsize": 6.5}
        strip.annotate(short, (at, row), (shift, 0), textcoords="offset points", **look)
    strip.set_ylim(len(faults) - 0.5, -0.5)
    strip.set_axis_off()
    spans = list({span for row in faults.values() for span in row})
    for axes in panels:
        for start, end in _merged(spans):
            axes.axvspan(start, end, color="#f0f0f0", linewidth=0, zorder=0)
        if len(spans) <= _MOST_FAULT_ROWS:
            for edge in {edge for span in spans for edge in span} - {0, end_s}:
                axes.axvline(edge, color="#999999", linewidth=0.4, zorder=1)


def _merged(spans: Sequence[Span]) -> list[Span]:
    merged: list[Span] = []
    for start, end in sorted(spans):
        if merged and start <= merged[-1][1]:
            start, end = merged[-1][0], max(end, merged.pop()[1])
        merged.append((start, end))
    return merged
