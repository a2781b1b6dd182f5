"""The one HTML page, for reports, the dashboard, comparisons and studies.

It holds its own scripts, and its content-security policy lets a browser load nothing else.
"""

import base64
import hashlib
import json
import re
from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path
from string import Template
from typing import TYPE_CHECKING, Any

from plotly.colors import qualitative
from plotly.offline import get_plotlyjs

from edgerig.pages.escaping import text

if TYPE_CHECKING:
    from edgerig.experiments.document import Chart, Document, Series

# Plotly styles its elements inline, and draws maps and downloads as data and blob URLs.
_POLICY = (
    "default-src 'none'; base-uri 'none'; form-action 'none'; style-src 'unsafe-inline'; "
    "img-src data: blob:"
)
_LIVE_ASSETS = ("dashboard/live.css", "dashboard/live_card.js", "dashboard/live.js")
_STYLES: dict[str, dict[str, Any]] = {
    "line": {},
    "dashed": {"mode": "lines", "line": {"dash": "dash"}},
    "points": {"mode": "markers", "marker": {"size": 9}},
    "dots": {"mode": "markers", "marker": {"size": 5, "color": "#999999"}},
    "bars": {"type": "bar"},
}


def page(content: str | None) -> str:
    """A page of that JSON content or, with none, one that follows its server's /events."""
    assets = files("edgerig.pages")
    names = ("page.css", "page.js", *_LIVE_ASSETS * (content is None))
    style, script = (
        "".join((assets / name).read_text("utf-8") for name in names if name.endswith(suffix))
        for suffix in (".css", ".js")
    )
    scripts = {"plotly": get_plotlyjs(), "script": script}
    hashes = (hashlib.sha256(script.encode()).digest() for script in scripts.values())
    allowed = " ".join(f"'sha256-{base64.b64encode(each).decode()}'" for each in hashes)
    return Template((assets / "page.html").read_text("utf-8")).substitute(
        policy=f"{_POLICY}; script-src {allowed}" + "; connect-src 'self'" * (content is None),
        style=style,
        # With no "<" in it, no text can end the element that holds it.
        content=(content or "null").replace("<", "\\u003c"),
        **scripts,
    )


def write_document(path: Path, document: "Document") -> None:
    sections: dict[str, list[dict[str, Any]]] = {}
    for heading, part in document.sections.items():
        if not isinstance(part, Sequence):
            table = {"columns": dict.fromkeys(part.columns), "rows": part.to_numpy().tolist()}
            sections[heading] = [_card(heading, "") | {"table": table}]
        else:
            sections[heading] = [
                _card(heading, chart.title) | {"figures": {"": _figure(chart)}} for chart in part
            ]
    top = {"title": document.title, "subtitle": document.introduction, "notices": document.notes}
    content = json.dumps(top | {"labels": [], "tiles": [], "sections": sections}, allow_nan=False)
    path.write_text(page(content), encoding="utf-8")


def _card(heading: str, title: str) -> dict[str, Any]:
    name = re.sub(r"\W+", "-", f"{heading} {title}".lower()).strip("-")
    return {"name": name, "title": title, "caption": "", "figures": {}}


def _figure(chart: "Chart") -> dict[str, Any]:
    x: dict[str, Any] = {"title": {"text": text(chart.x_title)}}
    y: dict[str, Any] = {"title": {"text": text(chart.y_title)}, "tickformat": chart.y_format}
    if chart.log_y:
        y |= {"type": "log", "dtick": 1}
    if names := [text(name) for name in chart.y_names]:
        places = list(range(len(names)))
        y |= {"tickvals": places, "ticktext": names, "range": [len(names) - 0.4, -0.6]}
    layout = {"xaxis": x, "yaxis": y, "height": 400, "colorway": qualitative.D3}
    return {"data": [_trace(series) for series in chart.series], "layout": layout}


def _trace(series: "Series") -> dict[str, Any]:
    trace = {"name": text(series.name), "x": list(series.x), "y": list(series.y)}
    margins = {"error_x": series.x_margins, "error_y": series.y_margins}
    bars = {key: {"array": each, "thickness": 1} for key, each in margins.items() if each}
    return trace | bars | _STYLES[series.style]
