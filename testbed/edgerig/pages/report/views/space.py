"""The map: the access points, each device's path, and where it changed access point."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, cycle

from edgerig.pages.report import charts
from edgerig.pages.report.bins import Bins
from edgerig.pages.report.charts import Figure, Trace, View
from edgerig.scenario.loading import load_scenario
from edgerig.world.space.layout import sites_of
from edgerig.world.space.roaming import Site
from edgerig_recording.queries import space
from edgerig_recording.space_rows import PositionRow

MOST_POINTS = 20_000  # on the paths of all devices together
SINGLE_PATHS = 60  # devices whose path can be shown alone

Paths = Mapping[str, Sequence[PositionRow]]


def views(bins: Bins, devices: Sequence[str]) -> Iterator[View]:
    """None for a run with no access points and no mobility."""
    scenario = load_scenario(bins.reader.meta["scenario"])
    if not scenario.has_positions:
        return
    sites = sites_of(scenario)
    colours = dict(zip((site.name for site in sites), cycle(charts.COLOURS)))
    yield _map(bins, devices, sites, colours)
    yield _load(bins, colours)


def _map(
    bins: Bins, devices: Sequence[str], sites: Sequence[Site], colours: Mapping[str, str]
) -> View:
    step = math.ceil(bins.reader.frames * max(1, len(devices)) / MOST_POINTS)
    paths = defaultdict(list)
    for row in space.positions(bins.reader, step):
        if row.x_m is not None:
            paths[row.device].append(row)
    if not paths:
        return View("map", "Map", "No device has a position. Only emulated devices do.")
    figures = {"All devices": _figure(paths, sites, colours)}
    moved = [name for name in devices if len({(at.x_m, at.y_m) for at in paths.get(name, ())}) > 1]
    if len(paths) > 1:
        for name in moved[:SINGLE_PATHS]:
            figures[name] = _figure({name: paths[name]}, sites, colours)
    caption = (
        "Triangles are access points, and dots are the devices in the last frame. A path has the "
        "colour of the access point that served it. A cross is the first position after a handover."
    )
    return View("map", "Map", caption + f" One position in {step:,} frames." * (step > 1), figures)


def _figure(paths: Paths, sites: Sequence[Site], colours: Mapping[str, str]) -> Figure:
    lines: dict[str, list[PositionRow | None]] = defaultdict(list)  # None lifts the pen
    changes = []
    for rows in paths.values():
        for before, row in zip([None, *rows], rows, strict=False):
            if before is None or before.access_point != row.access_point:
                lines[row.access_point].append(None)
                if before:
                    lines[before.access_point].append(row)
                    changes.append(row)
            lines[row.access_point].append(row)
    opacity = 0.6 if len(paths) <= SINGLE_PATHS else 0.2
    traces = [
        _points(lines[name], mode="lines", line={"color": colour, "width": 1.2}, opacity=opacity)
        | {"hoverinfo": "skip"}
        for name, colour in colours.items()
        if name in lines
    ]
    ends = [rows[-1] for rows in paths.values()]
    dots = {"size": 7, "color": [colours.get(row.access_point, charts.GREY) for row in ends]}
    crosses = {"symbol": "x-thin", "size": 6, "line": {"width": 1.2, "color": charts.BLACK}}
    traces += [_labelled(changes, crosses), _labelled(ends, dots), _triangles(sites, colours)]
    x = {"title": {"text": "x (m)"}}
    y = {"title": {"text": "y (m)"}, "scaleanchor": "x"}
    return charts.figure(traces, x, y, height=480, showlegend=False, hovermode="closest")


def _points(rows: Sequence[PositionRow | None], **more: object) -> Trace:
    """To the centimetre, which keeps the page small."""
    x_m = [round(row.x_m or 0, 2) if row else None for row in rows]
    y_m = [round(row.y_m or 0, 2) if row else None for row in rows]
    return {"x": x_m, "y": y_m, **more}


def _labelled(rows: Sequence[PositionRow], marker: Mapping[str, object]) -> Trace:
    labels = [charts.text(f"{row.device} at {row.access_point}") for row in rows]
    return _points(rows, mode="markers", marker=marker, hovertext=labels, hoverinfo="text")


def _triangles(sites: Sequence[Site], colours: Mapping[str, str]) -> Trace:
    outline = {"width": 1.5, "color": charts.BLACK}
    return {
        "x": [site.point[0] for site in sites],
        "y": [site.point[1] for site in sites],
        "mode": "markers+text",
        "text": [f"{charts.text(site.name)}<br>channel {site.channel}" for site in sites],
        "textposition": "top center",
        "textfont": {"weight": "bold", "shadow": "auto"},
        "hoverinfo": "text",
        "marker": {
            "symbol": "triangle-up",
            "size": 16,
            "color": [*colours.values()],
            "line": outline,
        },
    }


def _load(bins: Bins, colours: Mapping[str, str]) -> View:
    reader, step, title = bins.reader, bins.step, "Devices at each access point"
    rows = chain(space.positions(reader, step), space.reported_access_points(reader, step))
    counts = Counter((row.access_point, row.frame) for row in rows)
    if not counts:
        return View("access-points", title, "No device reported its access point.")
    names = dict.fromkeys([*colours, *sorted(name for name, _ in counts)])
    frames = range(0, reader.frames, step)
    traces = [
        {
            "name": charts.text(name),
            "x": [bins.first_frame + frame for frame in frames],
            "y": [counts[name, frame] for frame in frames],
            "stackgroup": "devices",
            "line": {"color": colours.get(name, charts.GREY), "width": 1, "shape": "hv"},
        }
        for name in names
    ]
    figure = charts.over_time(bins, traces, "Devices", height=480)
    figure["layout"]["xaxis"] |= {"hoverformat": ",d"}  # single frames, and not bins
    caption = f"At the start of a frame. Handovers in all: {space.handover_count(reader):,}."
    return View("access-points", title, caption, {"Devices": figure})
