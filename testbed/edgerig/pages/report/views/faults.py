"""What was made to go wrong, what the gateway saw go wrong, and the models that it swapped."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from edgerig.analysis.faults import sentences
from edgerig.analysis.faults.costs import FaultCost, fault_costs
from edgerig.analysis.faults.spans import FaultSpan
from edgerig.analysis.metrics.units import PERCENT
from edgerig.analysis.wording import counted
from edgerig.pages.report import charts
from edgerig.pages.report.bins import Bins
from edgerig.pages.report.charts import ORANGE, RED, Table, View
from edgerig.pages.report.fault_marks import extent
from edgerig_recording.queries import timelines

LISTED_FAULTS = 200
MARKED_SPANS = 12
_PERIODS = ("before", "during", "after")


def to_mark(spans: Sequence[FaultSpan]) -> dict[int, FaultSpan]:
    """By number. Of too many, the staged ones come first, and then the longest."""
    ranked = sorted(
        enumerate(spans, 1), key=lambda pair: (not pair[1].staged, pair[1].start_s - pair[1].end_s)
    )
    return dict(sorted(ranked[:MARKED_SPANS]))


def costs(bins: Bins, spans: Sequence[FaultSpan], live: bool) -> Iterator[View]:
    """None for a run with no fault."""
    if not spans:
        return
    found = fault_costs(bins.reader, spans, bins.first_frame, [each - 1 for each in bins.faults])
    numbered = dict(zip(bins.faults, found, strict=True))
    columns: dict[str, int | None] = {"Fault": None, "Tasks of": None}
    columns |= {f"Deadlines met {when} (%)": 1 for when in _PERIODS}
    columns |= {f"Mean response {when} (ms)": 0 for when in _PERIODS}
    table = Table(columns, [row for each in numbered.items() for row in _cost_rows(*each)])
    stories = [f"Fault {n}: {sentences.story(c, bins.frame_s, live)}" for n, c in numbered.items()]
    caption = (
        "Tasks count by when they arrived. A dash means that there were none. The cost is an "
        "estimate: the misses above the rate before the fault, or else after it. A fault's second "
        "row includes what other faults did meanwhile."
    )
    if len(numbered) < len(spans):
        caption += (
            f" These are {len(numbered)} of {len(spans):,} faults: staged ones first, then the "
            "longest. In Python, edgerig.load(...).fault_costs() gives all."
        )
    title = "When each fault began, and what it cost"
    yield View("fault-costs", title, caption, table=table, sentences=stories)


def _cost_rows(number: int, cost: FaultCost) -> Iterator[list[object]]:
    scopes = {sentences.whose_tasks(cost): cost.judged}
    if cost.fleet != cost.judged:
        scopes["all devices"] = cost.fleet
    for whose, figures in scopes.items():
        periods = [getattr(figures, when) for when in _PERIODS]
        met = (PERCENT.scaled(period.deadline_met_ratio) for period in periods)
        yield [f"{number}. {cost.span.label}", whose, *met, *(p.response_ms_mean for p in periods)]


def timeline(bins: Bins, live: bool) -> View:
    about = "faults", "Faults"
    seen = timelines.faults_seen(bins.reader, bins.step)
    if not (bins.faults or seen):
        return View(*about, "In these frames no fault was staged, and the gateway saw none.")
    centres = bins.centres.tolist()
    marks = {
        "name": "noted by the gateway",
        "x": [centres[index] for _, index, *_ in seen],
        "y": [charts.text(kind) for kind, *_ in seen],
        "text": [
            charts.text(f"{count:,} × {name or 'gateway'}" + " and others" * (senders > 1))
            for _, _, count, name, senders in seen
        ],
        "mode": "markers",
        "marker": {"color": charts.BLACK, "symbol": "diamond", "size": 8},
        "hovertemplate": "%{x}: %{text}<extra></extra>",
    }
    bars = [_bars(bins, staged, live) for staged in (True, False)]
    rows = [*map(_row, bins.faults.items()), *dict.fromkeys(kind for kind, *_ in seen)]
    traces = [trace | {"showlegend": True} for trace in (*bars, marks) if trace["x"]]
    y = charts.name_axis(rows) | {"showgrid": True}
    height = charts.rows_height(len(rows))
    figure = charts.figure(traces, charts.frame_axis(bins), y, height=height, barmode="overlay")
    caption = "The gateway notes the first fault of each kind from each sender in a frame."
    binned = f" A mark stands for a bin of {bins.step:,} frames." * (bins.step > 1)
    return View(*about, caption + binned, {"": figure})


def _row(numbered: tuple[int, FaultSpan]) -> str:
    """Short, so that a phone has room for the bar."""
    number, span = numbered
    names = span.devices + span.workers
    return f"{number}. {span.kind} {' '.join(names[:1])}{' …' * (len(names) > 1)}".strip()


def _bars(bins: Bins, staged: bool, live: bool) -> charts.Trace:
    chosen = {number: span for number, span in bins.faults.items() if span.staged == staged}
    extents = [extent(bins, span) for span in chosen.values()]
    colour = ORANGE if staged else RED
    return charts.spans(
        "staged by the scenario" if staged else "not staged",
        [*map(_row, chosen.items())],
        [start for start, _ in extents],
        [end - start for start, end in extents],
        width=0.5,
        marker={"color": colour, "line": {"color": colour, "width": 1}},
        hoverinfo="text",
        hovertext=[
            f"{charts.text(span.label)},<br>{sentences.when(span, bins.frame_s, live)}"
            for span in chosen.values()
        ],
    )


def fault_table(bins: Bins, counts: Mapping[str, int]) -> View:
    about = "fault-log", "Fault log"
    rows = timelines.latest_faults(bins.reader, bins.first_frame, LISTED_FAULTS)
    if not rows:
        return View(*about, "The gateway saw no fault.")
    cut = f" The last {LISTED_FAULTS} are listed." * (sum(counts.values()) > len(rows))
    columns = {"Frame": 0, "From": None, "Kind": None, "Detail": None}
    return View(*about, f"{counted(counts)}.{cut}", table=Table(columns, rows))


def model_table(bins: Bins, summary: Mapping[str, Any]) -> View:
    about = "models", "Models"
    if not summary["models"]:
        return View(*about, "No model was put to use.")
    rows = [
        (
            swap["frame"] + bins.first_frame,
            swap["action"],
            swap["kind"],
            swap["digest"] and swap["digest"][:12],
            swap["old_score"],
            swap["new_score"],
            f"refused: {swap['refusal']}" if swap["refusal"] else "in use from this frame",
        )
        for swap in summary["models"]
    ]
    columns = {"Frame": 0, "Action": None, "For": None, "SHA-256": None}
    columns |= {"Old score": 4, "New score": 4, "Result": None}
    return View(*about, "Every model of the whole run.", table=Table(columns, rows))
