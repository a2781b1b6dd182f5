"""Faults' spans on a chart over frames: a numbered bar above it, and a line at each edge."""

from collections.abc import Iterator, Sequence
from typing import Any

from edgerig.analysis.faults.spans import FaultSpan
from edgerig.pages.escaping import text
from edgerig.pages.report.bins import Bins

Shape = dict[str, Any]

MOST_LANES = 5
MOST_OUTLINES = 20  # of members' rows, for one fault
_LANE_PX = 15
_MARGINS_PX = 80  # about what the axis and the legend take of a chart's height
_EDGE, _FILL = "#b0301c", "#fbe0d9"
_OUTLINE = {"color": "#e8291c", "width": 1.5}


def extent(bins: Bins, span: FaultSpan) -> tuple[float, float]:
    """On the frame axis, where frame n begins at n − ½."""
    low, high = bins.edges[[0, -1]].tolist()
    return max(low, span.start_s / bins.frame_s - 0.5), min(high, span.end_s / bins.frame_s - 0.5)


def mark_faults(bins: Bins, layout: dict[str, Any], rows: Sequence[str] = ()) -> None:
    """`rows` are the members of a map. Those that a fault hit get an outline."""
    if not bins.faults:
        return
    lanes = dict(zip(bins.faults, _lanes(bins), strict=True))
    count = max(lanes.values()) + 1
    layout["height"] += count * _LANE_PX
    lane = _LANE_PX / (layout["height"] - _MARGINS_PX)
    top = 1 - (count + 0.2) * lane
    layout["yaxis"] = {**layout["yaxis"], "domain": [0, top]}
    shapes = layout["shapes"] = []
    for number, span in bins.faults.items():
        x0, x1 = extent(bins, span)
        y1 = 1 - lanes[number] * lane
        box = {"type": "rect", "x0": x0, "x1": x1, "yref": "paper"}
        shapes.append(
            box
            | {"y0": y1 - 0.88 * lane, "y1": y1, "fillcolor": _FILL}
            | {"line": {"color": _EDGE, "width": 1}}
            | {"name": text(f"{number}. {span.label}")}
            | {"label": {"text": str(number), "font": {"size": 10}}}
        )
        dotted = {"color": _EDGE, "width": 1, "dash": "3px,3px"}
        shapes += [
            {"type": "line", "x0": x, "x1": x, "yref": "paper", "y0": 0, "y1": y1, "line": dotted}
            for x in (x0, x1)
            if bins.edges[0] < x < bins.edges[-1]
        ]
        members = {*span.devices, *span.workers}
        hit = [row for row, name in enumerate(rows) if name in members]
        shapes += [
            box | {"yref": "y", "y0": row - 0.5, "y1": row + 0.5, "line": _OUTLINE}
            for row in hit * (len(hit) <= MOST_OUTLINES)
        ]


def _lanes(bins: Bins) -> Iterator[int]:
    """The first lane that is free when each fault begins, or else the one that is free soonest."""
    number_width = 0.025 * bins.reader.frames
    free_from = [-float("inf")] * MOST_LANES
    for span in bins.faults.values():
        x0, x1 = extent(bins, span)
        free = (lane for lane, at in enumerate(free_from) if at <= x0)
        lane = next(free, free_from.index(min(free_from)))
        free_from[lane] = max(x1, x0 + number_width)
        yield lane
