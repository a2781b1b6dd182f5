"""What a view is, and the Plotly figures that views are made of."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from edgerig.experiments.figures.gaps import alone
from edgerig.pages.escaping import text as text
from edgerig.pages.report.bins import Bins, Floats
from edgerig.pages.report.fault_marks import mark_faults

Figure = dict[str, Any]  # Plotly's JSON, whose validating classes would take most of a refresh
Trace = dict[str, Any]

# Okabe and Ito's colours, which stay apart under the common kinds of colour blindness.
BLUE, ORANGE, GREEN, PINK = "#0072b2", "#e69f00", "#009e73", "#cc79a7"
SKY, RED, BLACK, GREY = "#56b4e9", "#d55e00", "#222222", "#999999"
COLOURS = (BLUE, ORANGE, GREEN, PINK, SKY, RED, BLACK)
DASH, DOT = "6px,2px", "2px,2px"
DASHES = ("solid", DASH, DOT, "7px,2px,2px,2px")
PLACE_COLOURS = {"local": SKY, "fog": BLUE, "cloud": ORANGE}

_NO_DATA = "#c4c4c4"


@dataclass(frozen=True)
class Table:
    columns: Mapping[str, int | None]  # each heading's decimal places; None for text
    rows: Sequence[Sequence[object]]


@dataclass(frozen=True)
class View:
    """With no figure, table or sentence, its caption says why it has no data."""

    name: str  # its anchor, and the name of its SVG file
    title: str
    caption: str
    figures: Mapping[str, Figure] = field(default_factory=dict)  # to choose from, by label
    table: Table | None = None
    sentences: Sequence[str] = ()


def numbers(values: ArrayLike, digits: int = 6) -> list[float | None]:
    """With that many significant digits, and null for NaN."""
    floats = np.asarray(values, dtype=np.float64).tolist()
    return [float(f"{value:.{digits}g}") if value == value else None for value in floats]


def figure(
    traces: Sequence[Trace], x: Mapping[str, Any], y: Mapping[str, Any], **more: Any
) -> Figure:
    return {"data": list(traces), "layout": {"xaxis": x, "yaxis": y, "height": 300, **more}}


def axis(title: str, **more: Any) -> dict[str, Any]:
    return {"title": {"text": title}, "rangemode": "tozero", **more}


def name_axis(names: Sequence[str]) -> dict[str, Any]:
    """A row for each name, from the top down."""
    return {
        "type": "category",
        "categoryarray": [text(name) for name in names],
        "range": [len(names) - 0.5, -0.5],
        "showgrid": False,
        "tickfont": {"size": 11},
    }


def rows_height(rows: int) -> int:
    return min(600, max(300, 80 + 13 * rows))


def frame_axis(bins: Bins) -> dict[str, Any]:
    whole = {"dtick": 1} if bins.reader.frames < 8 else {}
    span = [bins.edges[0], bins.edges[-1]]
    title = f"Frame ({bins.frame_s:g} s each)" + f", in bins of {bins.step:,}" * (bins.step > 1)
    # Hovering names a bin's frames. No tick has a decimal, so the ticks keep their own text.
    names = dict(zip((f"{centre:.1f}" for centre in bins.centres), bins.labels, strict=True))
    return axis(title, range=span, tickformat=",d", hoverformat=".1f", labelalias=names, **whole)


def line(bins: Bins, name: str, values: Floats, colour: str, dash: str = "solid") -> Trace:
    return {
        "name": text(name),
        "x": bins.centres.tolist(),
        "y": numbers(values),
        "mode": "lines+markers" if alone(values).any() else "lines",
        "marker": {"size": 4},
        "line": {"color": colour, "dash": dash, "width": 1.6},
    }


def over_time(bins: Bins, traces: Sequence[Trace], title: str, height: int = 300) -> Figure:
    chart = figure(traces, frame_axis(bins), axis(title), height=height, hovermode="x unified")
    mark_faults(bins, chart["layout"])
    return chart


def heatmap(bins: Bins, names: Sequence[str], values: Floats, unit: str, **more: Any) -> Figure:
    trace = {
        "type": "heatmap",
        "x": bins.edges.tolist(),
        "y": [text(name) for name in names],
        "z": [numbers(row, 3) for row in values],
        "colorscale": "Viridis",
        "colorbar": {"title": {"text": unit, "side": "right"}, "thickness": 12, "outlinewidth": 0},
        "hoverongaps": False,
        "hovertemplate": f"%{{x}}<br>%{{y}}: %{{z}}<extra>{unit}</extra>",
        **more,
    }
    x = frame_axis(bins) | {"showgrid": False}
    height = rows_height(len(names))
    chart = figure([trace], x, name_axis(names), height=height, plot_bgcolor=_NO_DATA)
    mark_faults(bins, chart["layout"], names)
    return chart


def from_zero(values: Floats) -> dict[str, float]:
    """A colour scale's range, which Plotly would centre on a constant."""
    return {"zmin": 0, "zmax": float(np.nanmax(values, initial=0)) or 1}


def spans(
    name: str, rows: Sequence[str], starts: Sequence[float], lengths: Sequence[float], **more: Any
) -> Trace:
    """Horizontal bars, each in a named row."""
    bars = {"y": [text(row) for row in rows], "base": starts, "x": lengths}
    return {"type": "bar", "orientation": "h", "name": name, **bars, **more}
